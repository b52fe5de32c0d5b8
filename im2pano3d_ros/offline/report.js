const scene = JSON.parse(document.getElementById("scene-data").textContent);
const controls = document.getElementById("controls");
const bytes = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
const styleColor = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();

function cloud(name) {
  const xyz = new Float32Array(bytes(scene[name].xyz).buffer);
  const rgb = bytes(scene[name].rgb);
  const labels = bytes(scene[name].labels);
  const [x, y, z] = [0, 1, 2].map((axis) => xyz.subarray(axis * labels.length, (axis + 1) * labels.length));
  const paint = (label, index) => {
    if (controls.paint.value === "class") return scene.classColors[label];
    const camera = Array.from(rgb.subarray(3 * index, 3 * index + 3));
    if (name === "observed" && camera.some(Boolean)) return camera;
    // With no colour of their own, points get lighter with height, so that shapes stand out.
    const lift = 50 * Math.max(z[index] - scene.floorZ, 0);
    return (name === "observed" ? [110, 105, 100] : [115, 55, 190]).map((part) => Math.min(255, Math.round(part + lift)));
  };
  const color = Array.from(labels, (label, index) => `rgb(${paint(label, index)})`);
  return { type: "scatter3d", mode: "markers", x, y, z, marker: { size: 2.2, color }, visible: controls[name].checked };
}

function onFloor(points, color, markedIndex) {
  return {
    type: "scatter3d",
    mode: "lines+markers",
    x: points.map((point) => point[0]),
    y: points.map((point) => point[1]),
    z: points.map(() => scene.floorZ + 0.1),
    line: { color, width: 4 },
    marker: { color, opacity: 1, line: { width: 0 }, size: points.map((_, index) => (index === markedIndex ? 12 : 0)) },
  };
}

function draw() {
  const traces = [cloud("observed"), cloud("predicted"), onFloor(scene.path, "#ffffff", scene.path.length - 1)];
  if (scene.nextView) {
    const [x, y, yaw] = scene.nextView;
    traces.push(onFloor([[x, y], [x + 0.7 * Math.cos(yaw), y + 0.7 * Math.sin(yaw)]], styleColor("--next"), 0));
  }
  const hidden = { visible: false };
  const camera = { eye: { x: 0, y: -1.15, z: 1.55 }, center: { x: 0, y: 0, z: -0.15 } };
  const layout = {
    margin: { l: 0, r: 0, t: 0, b: 0 },
    paper_bgcolor: "#14161c",
    showlegend: false,
    hovermode: false,
    uirevision: true,
    scene: { aspectmode: "data", xaxis: hidden, yaxis: hidden, zaxis: hidden, hovermode: false, camera },
  };
  Plotly.react("scene", traces, layout, { displayModeBar: false, responsive: true });
}

controls.addEventListener("change", draw);
draw();
