// The 3D view: an orthographic WebGL renderer for meshes whose light is already in their colours.

// The inverse of `_packed` in packing.py.
async function unpack(text, width) {
  const deflated = Uint8Array.from(atob(text), (each) => each.charCodeAt(0));
  const stream = new Blob([deflated]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const count = bytes.length / 4;
  const values = new Int32Array(count);
  for (let at = 0; at < count; at++) {
    const zigzag = bytes[at] | (bytes[at + count] << 8) | (bytes[at + 2 * count] << 16) | (bytes[at + 3 * count] << 24);
    values[at] = ((zigzag >>> 1) ^ -(zigzag & 1)) + (at < width ? 0 : values[at - width]);
  }
  return values;
}

const MESH_SHADERS = [
  `layout(location = 0) in vec3 millimetres;
   layout(location = 1) in vec3 rgb;
   layout(location = 2) in float firstMoment;
   uniform mat3 axes;
   uniform vec3 middle, scale;
   uniform float lowerTo;
   out vec3 color;
   out vec2 heightAndMoment;
   void main() {
     vec3 point = vec3(millimetres.xy / 1000., min(millimetres.z / 1000., lowerTo));
     gl_Position = vec4((point * axes - middle) * scale, 1);
     color = rgb / 255.;
     heightAndMoment = vec2(point.z, firstMoment);
   }`,
  `in vec3 color;
   in vec2 heightAndMoment;
   uniform vec2 limits;
   out vec4 pixel;
   void main() {
     if (any(greaterThan(heightAndMoment, limits))) discard;
     pixel = vec4(color, 1);
   }`,
];

// Ambient occlusion, as in raster.py: a pixel is darker if it lies behind the mean of its neighbours on opposite sides.
const SHADE_SHADERS = [
  `out vec2 at;
   void main() {
     at = 2. * vec2(gl_VertexID & 1, gl_VertexID >> 1);
     gl_Position = vec4(2. * at - 1., 0, 1);
   }`,
  `in vec2 at;
   uniform highp sampler2D colors, depths;
   uniform vec3 scale;
   out vec4 pixel;
   float metres(vec2 offset) { return textureLod(depths, at + offset, 0.).r * 2. / scale.z; }
   void main() {
     vec2 size = vec2(textureSize(depths, 0));
     float shadow = 0., own = metres(vec2(0)), turn = 1.57 * mod(gl_FragCoord.x, 2.) + .79 * mod(gl_FragCoord.y, 2.);
     for (float k = .5; k < 10. && own * scale.z < 1.999; k++) {
       vec2 offset = round(.02 * k * scale.xy * size * vec2(cos(2.4 * k + turn), sin(2.4 * k + turn))) / size;
       float behind = own - (metres(offset) + metres(-offset)) / 2.;
       if (all(lessThan(abs(offset), min(at, 1. - at)))) shadow += clamp(behind / .15, 0., 1.) / (1. + behind * behind);
     }
     pixel = vec4(texture(colors, at).rgb * (1. - .04 * shadow), 1);
   }`,
];

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

class Viewer {
  // `start` has the first view's `yaw` and `elevation`, the `outline` that it must hold, and the `background`.
  constructor(canvas, gl, start, onDraw) {
    Object.assign(this, { canvas, gl, start, onDraw, meshes: new Map(), shown: [] });
    [this.meshProgram, this.shadeProgram] = [MESH_SHADERS, SHADE_SHADERS].map((sources) => this.compile(sources));
    this.textures = [gl.createTexture(), gl.createTexture()];
    this.target = gl.createFramebuffer();
    this.reach = Math.max(...start.outline.map((point) => Math.hypot(...point))) + 10;
    this.resetView();
    this.listen();
  }

  resetView() {
    Object.assign(this, { yaw: this.start.yaw, elevation: this.start.elevation, zoom: 1 });
    const axes = this.axes();
    const spans = axes.map((axis) => this.start.outline.map((point) => dot(point, axis)));
    this.extent = spans.map((span) => Math.max(...span) - Math.min(...span));
    const [right, down] = spans.map((span) => (Math.max(...span) + Math.min(...span)) / 2);
    // The point on the floor that is in the middle of the view.
    this.pivot = [0, 0, 0];
    this.pan(right, down);
  }

  // Right, down and ahead.
  axes() {
    const [cy, sy, ce, se] = [this.yaw, this.elevation].flatMap((angle) => [Math.cos(angle), Math.sin(angle)]);
    return [[sy, -cy, 0], [-cy * se, -sy * se, -ce], [cy * ce, sy * ce, -se]];
  }

  pan(right, down) {
    const [cy, sy, back] = [Math.cos(this.yaw), Math.sin(this.yaw), down / Math.sin(this.elevation)];
    this.pivot[0] += right * sy - back * cy;
    this.pivot[1] += -right * cy - back * sy;
  }

  pixelsPerMetre() {
    return 0.96 * this.zoom * Math.min(this.canvas.clientWidth / this.extent[0], this.canvas.clientHeight / this.extent[1]);
  }

  // Where a point is in the view, in CSS pixels.
  project(point) {
    const size = [this.canvas.clientWidth, this.canvas.clientHeight];
    return size.map((side, k) => side / 2 + (dot(point, this.axes()[k]) - dot(this.pivot, this.axes()[k])) * this.pixelsPerMetre());
  }

  // Each of `layers` has a packed `mesh`. It is cut off above `cut`, or if it is `solid`, lowered to there.
  async show(layers, paint, moment) {
    const load = async (layer) => {
      if (!this.meshes.has(layer.mesh)) this.meshes.set(layer.mesh, await this.upload(layer.mesh));
      const { paints, count } = this.meshes.get(layer.mesh);
      return { ...layer, count, vertices: paints[paint] ?? paints.source };
    };
    Object.assign(this, { shown: await Promise.all(layers.map(load)), moment });
    this.draw();
  }

  async upload(mesh) {
    const { gl } = this;
    const buffer = async (kind, text, width, Type = Float32Array) => {
      const [values, made] = [new Type(await unpack(text, width)), gl.createBuffer()];
      gl.bindBuffer(kind, made);
      gl.bufferData(kind, values, gl.STATIC_DRAW);
      return { made, width, length: values.length };
    };
    const faces = await buffer(gl.ELEMENT_ARRAY_BUFFER, mesh.faces, 3, Uint32Array);
    const points = await buffer(gl.ARRAY_BUFFER, mesh.millimetres, 3);
    const moments = mesh.firstMoment && (await buffer(gl.ARRAY_BUFFER, mesh.firstMoment, 1));
    const paints = {};
    for (const [name, text] of Object.entries(mesh.paints)) {
      const attributes = [points, await buffer(gl.ARRAY_BUFFER, text, 3), moments].filter(Boolean);
      gl.bindVertexArray((paints[name] = gl.createVertexArray()));
      gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, faces.made);
      attributes.forEach(({ made, width }, location) => {
        gl.bindBuffer(gl.ARRAY_BUFFER, made);
        gl.enableVertexAttribArray(location);
        gl.vertexAttribPointer(location, width, gl.FLOAT, false, 0, 0);
      });
      gl.bindVertexArray(null);
    }
    return { paints, count: faces.length };
  }

  draw() {
    const { gl, canvas } = this;
    this.fitCanvas();
    const axes = this.axes();
    const scale = [canvas.clientWidth, -canvas.clientHeight].map((side) => (2 * this.pixelsPerMetre()) / side);
    scale.push(1 / (this.reach + Math.hypot(...this.pivot)));

    gl.bindFramebuffer(gl.FRAMEBUFFER, this.target);
    gl.enable(gl.DEPTH_TEST), gl.enable(gl.CULL_FACE), gl.depthFunc(gl.LEQUAL);
    gl.clearColor(...this.start.background.map((part) => part / 255), 1);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    let uniform = this.use(this.meshProgram);
    gl.uniformMatrix3fv(uniform("axes"), false, axes.flat());
    gl.uniform3fv(uniform("middle"), axes.map((axis) => dot(this.pivot, axis)));
    gl.uniform3fv(uniform("scale"), scale);
    for (const { vertices, count, cut, solid } of this.shown) {
      gl.uniform1f(uniform("lowerTo"), solid ? cut : 1e6);
      gl.uniform2f(uniform("limits"), solid ? 1e6 : cut, this.moment + 0.5);
      gl.bindVertexArray(vertices);
      gl.drawElements(gl.TRIANGLES, count, gl.UNSIGNED_INT, 0);
    }
    gl.bindVertexArray(null);

    gl.bindFramebuffer(gl.FRAMEBUFFER, null);
    uniform = this.use(this.shadeProgram);
    gl.uniform1i(uniform("depths"), 1);
    gl.uniform3fv(uniform("scale"), scale);
    gl.drawArrays(gl.TRIANGLES, 0, 3);
    this.onDraw();
  }

  // It has twice the pixels of its place on the page, and the browser's shrinking smooths the edges.
  fitCanvas() {
    const { gl, canvas } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => clamp(2 * side, 1, 4096));
    if (canvas.width === width && canvas.height === height) return;
    Object.assign(canvas, { width, height });
    gl.viewport(0, 0, width, height);
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.target);
    const kinds = [
      [gl.RGBA8, gl.RGBA, gl.UNSIGNED_BYTE, gl.COLOR_ATTACHMENT0],
      [gl.DEPTH_COMPONENT24, gl.DEPTH_COMPONENT, gl.UNSIGNED_INT, gl.DEPTH_ATTACHMENT],
    ];
    kinds.forEach(([stored, format, type, attachment], unit) => {
      gl.activeTexture(gl.TEXTURE0 + unit);
      gl.bindTexture(gl.TEXTURE_2D, this.textures[unit]);
      gl.texImage2D(gl.TEXTURE_2D, 0, stored, width, height, 0, format, type, null);
      for (const filter of [gl.TEXTURE_MIN_FILTER, gl.TEXTURE_MAG_FILTER]) gl.texParameteri(gl.TEXTURE_2D, filter, gl.NEAREST);
      gl.framebufferTexture2D(gl.FRAMEBUFFER, attachment, gl.TEXTURE_2D, this.textures[unit], 0);
    });
  }

  compile(sources) {
    const { gl } = this;
    const program = gl.createProgram();
    [gl.VERTEX_SHADER, gl.FRAGMENT_SHADER].forEach((kind, k) => {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, `#version 300 es\nprecision highp float;\n${sources[k]}`);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    });
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS)) throw new Error(gl.getProgramInfoLog(program));
    return program;
  }

  use(program) {
    this.gl.useProgram(program);
    return (name) => this.gl.getUniformLocation(program, name);
  }

  listen() {
    const { canvas } = this;
    let frame = 0;
    const drawSoon = () => (cancelAnimationFrame(frame), (frame = requestAnimationFrame(() => this.draw())));
    const on = (name, handle) => canvas.addEventListener(name, (event) => handle(event) === false || drawSoon());
    on("pointerdown", (event) => (canvas.setPointerCapture(event.pointerId), false));
    on("contextmenu", (event) => (event.preventDefault(), false));
    on("dblclick", () => this.resetView());
    on("pointermove", ({ buttons, shiftKey, movementX, movementY }) => {
      if (!buttons) return false;
      if (buttons > 1 || shiftKey) return this.pan(-movementX / this.pixelsPerMetre(), -movementY / this.pixelsPerMetre());
      this.yaw -= movementX / 200;
      this.elevation = clamp(this.elevation + movementY / 200, 0.15, Math.PI / 2);
    });
    // Until the view is clicked, the wheel scrolls the page past it.
    on("wheel", (event) => {
      if (document.activeElement !== canvas && !event.ctrlKey) return false;
      event.preventDefault();
      this.zoom = clamp(this.zoom * Math.exp(-Math.sign(event.deltaY) / 8), 0.3, 40);
    });
    new ResizeObserver(() => this.shown.length && drawSoon()).observe(canvas);
  }
}
