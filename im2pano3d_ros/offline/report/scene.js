// The 3D view. `report` is the record that page.py writes.
const report = JSON.parse(document.getElementById("data").textContent);
const [OBSERVED, PREDICTED] = [1, 2];
const unpack = (text, Kind = Uint8Array) => new Kind(Uint8Array.from(atob(text), (each) => each.charCodeAt(0)).buffer);
const rgb = (color) => `rgb(${color})`;
const styleColor = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
const rays = unpack(report.rays, Int16Array);
const [rows, columns] = report.shape;

// Gives the colour that a panorama has at each vertex.
async function sampler(url) {
  const picture = Object.assign(new Image(), { src: url });
  await picture.decode();
  const context = new OffscreenCanvas(picture.width, picture.height).getContext("2d", { willReadFrequently: true });
  context.drawImage(picture, 0, 0);
  const { data } = context.getImageData(0, 0, picture.width, picture.height);
  return (vertex) => {
    const at = 4 * report.stride * (Math.floor(vertex / columns) * picture.width + (vertex % columns));
    return [data[at], data[at + 1], data[at + 2]];
  };
}

function mesh(name, lighting) {
  const lightposition = { x: -1e4, y: 3e4, z: 1e5 };
  return { type: "mesh3d", name, x: [], y: [], z: [], i: [], j: [], k: [], vertexcolor: [], hoverinfo: "skip", lighting: { specular: 0, fresnel: 0, facenormalsepsilon: 0, vertexnormalsepsilon: 0, ...lighting }, lightposition };
}

function addVertex(trace, [x, y, z], color) {
  trace.x.push(x), trace.y.push(y), trace.z.push(z), trace.vertexcolor.push(rgb(color));
  return trace.x.length - 1;
}

function addQuad(trace, [a, b, c, d]) {
  trace.i.push(a, a), trace.j.push(b, c), trace.k.push(c, d);
}

function surface(name, kind, { center, floor, millimetres, quads, ground }, colorAt) {
  const trace = mesh(name, kind === OBSERVED ? { ambient: 0.95, diffuse: 0.2 } : { ambient: 0.7, diffuse: 0.35 });
  const ranges = unpack(millimetres, Uint16Array);
  const numbers = new Int32Array(ranges.length).fill(-1);
  const vertex = (index) => {
    if (numbers[index] < 0) {
      const [x, y, z] = center.map((from, axis) => from + (rays[3 * index + axis] / 32767) * (ranges[index] / 1000));
      numbers[index] = addVertex(trace, [x, y, Math.min(z, floor + report.cut)], colorAt(index, z - floor));
    }
    return numbers[index];
  };
  unpack(quads).forEach((own, here) => {
    const right = here + 1 - (here % columns === columns - 1 ? columns : 0);
    if (own === kind) addQuad(trace, [here, here + columns, right + columns, right].map(vertex));
  });
  const strips = kind === OBSERVED ? unpack(ground, Float32Array) : [];
  for (let at = 0; at < strips.length; at += 12) {
    addQuad(trace, [0, 3, 6, 9].map((corner) => addVertex(trace, strips.subarray(at + corner, at + corner + 3), report.groundColor)));
  }
  return trace;
}

function voxels({ hidden, surface: { floor } }, byClass) {
  const trace = { ...mesh("completed", { ambient: 0.55, diffuse: 0.45 }), flatshading: true };
  if (!hidden) return trace;
  const steps = unpack(hidden.steps);
  const corner = (at) => {
    const [x, y, z] = hidden.low.map((from, axis) => from + hidden.side * steps[at + axis]);
    // The floor's own voxels are sunk, so that they fill the panorama's floor and do not cover it.
    return [x, y, z < floor + hidden.side ? Math.min(z, floor - 0.03) : z];
  };
  unpack(hidden.labels).forEach((label, face) => {
    const color = byClass ? report.classColors[label] : report.hiddenColor;
    addQuad(trace, [0, 3, 6, 9].map((at) => addVertex(trace, corner(12 * face + at), color)));
  });
  return trace;
}

// `points` are [x, y, z], and an empty one breaks the line.
function line3d(points, color, more = {}) {
  const [x, y, z] = [0, 1, 2].map((axis) => points.map((point) => point[axis] ?? null));
  return { type: "scatter3d", mode: "lines", x, y, z, hoverinfo: "skip", ...more, line: { color, width: 4, ...more.line } };
}

function boxes(objects) {
  return [true, false].map((observed) => {
    const chosen = objects.filter((each) => each.observed === observed);
    const points = chosen.flatMap((each) => report.edges.flatMap(([a, b]) => [each.corners[a], each.corners[b], []]));
    const colors = chosen.flatMap((each) => Array(3 * report.edges.length).fill(rgb(report.classColors[each.label])));
    return line3d(points, colors, { name: "objects", line: { dash: observed ? "solid" : "dash" } });
  });
}

function nameTag({ name, observed, center, size }) {
  const [x, y, z] = [center[0], center[1], center[2] + size[2] / 2];
  return { x, y, z, text: observed ? name : `${name}?`, showarrow: false, yshift: 8, bgcolor: "#14161cb0", font: { color: "#fff", size: 11 } };
}

function robot({ path, nextView, surface: { floor } }) {
  const ball = (point, color) => line3d([point], color, { mode: "markers", marker: { color, size: 6 } });
  const trail = path.map(([x, y]) => [x, y, floor + 0.1]);
  const traces = [line3d(trail, styleColor("--path")), ball(trail.at(-1) ?? [], styleColor("--path"))];
  if (!nextView) return traces;
  const [x, y, yaw] = nextView;
  const ray = [0, 0.7].map((ahead) => [x + ahead * Math.cos(yaw), y + ahead * Math.sin(yaw), floor + 0.15]);
  return [...traces, line3d(ray, styleColor("--next"), { line: { width: 7 } }), ball(ray[0], styleColor("--next"))];
}

// A cube round most of the room, since a few far points would shrink it to a corner of the view.
function axes(traces, floor) {
  const spans = ["x", "y"].map((axis) => {
    const sorted = Float32Array.from(traces.flatMap((trace) => trace[axis].filter((_, index) => index % 7 === 0))).sort();
    return [0.004, 0.996].map((share) => sorted[Math.floor(share * sorted.length)] ?? 0);
  });
  const half = Math.max(...spans.map(([low, high]) => high - low), 4) / 2 + 0.5;
  const [xaxis, yaxis, zaxis] = [...spans, [floor, floor]].map(([low, high]) => {
    return { visible: false, range: [(low + high) / 2 - half, (low + high) / 2 + half] };
  });
  return { xaxis, yaxis, zaxis, aspectmode: "cube" };
}

async function drawScene(moment, controls) {
  const paint = controls.paint.value;
  const colorAt = await sampler(moment.pictures[paint === "source" ? "composite" : paint]);
  // Lighter with height, so that shapes stand out.
  const guess = (_, height) => report.guessColor.map((part) => Math.round(part * Math.min(0.6 + 0.25 * height, 1.05)));
  const room = [
    surface("observed", OBSERVED, moment.surface, colorAt),
    surface("predicted", PREDICTED, moment.surface, paint === "source" ? guess : colorAt),
  ];
  const layers = [...room, voxels(moment, paint === "labels"), ...boxes(moment.objects)];
  for (const layer of layers) layer.visible = controls[layer.name].checked && layer.x.length > 0;
  const camera = { eye: { x: 0, y: -0.8, z: 1.12 }, center: { x: 0, y: -0.02, z: 0 } };
  const annotations = controls.objects.checked ? moment.objects.filter((each) => each.in_view).map(nameTag) : [];
  const layout = {
    margin: { l: 0, r: 0, t: 0, b: 0 },
    paper_bgcolor: "#14161c",
    showlegend: false,
    uirevision: true,
    scene: { ...axes(room, moment.surface.floor), hovermode: false, camera, annotations },
  };
  await Plotly.react("view", [...layers, ...robot(moment)], layout, { displayModeBar: false, responsive: true });
}
