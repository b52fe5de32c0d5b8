// Shows the moment that the slider is at. `report` is the record that page.py writes.
const element = (id) => document.getElementById(id);
const report = JSON.parse(element("data").textContent);
const [time, controls, play, view] = ["time", "controls", "play", "view"].map(element);
const percent = (share) => `${Math.round(100 * share)}%`;
const metres = (values, between = ", ") => values.map((value) => value.toFixed(1)).join(between);
const gl = view.getContext("webgl2", { antialias: false, depth: false, preserveDrawingBuffer: true });
const viewer = gl && new Viewer(view, gl, report, placeTags);
element("no-webgl").hidden = Boolean(gl);

// The control that shows each layer of the 3D view, where it has another name.
const SWITCHES = { floors: "walls", path: "robot", view: "robot" };
const isOn = (layer) => controls.elements[SWITCHES[layer] ?? layer].checked;

async function drawModel(moment, index) {
  const meshes = Object.entries({ ...moment.layers, measured: report.surface ?? moment.layers.measured });
  const cut = Number(controls.elements.cut.value);
  const layers = meshes
    .filter(([name]) => isOn(name))
    .map(([name, mesh]) => ({ mesh, cut: name === "objects" ? 1e6 : cut, solid: name === "walls" }));
  const tags = moment.tags.filter((tag) => controls.elements.names.checked && isOn(tag.layer));
  element("tags").replaceChildren(
    ...tags.map(({ layer, text, at, is_guess, span_m }) =>
      Object.assign(document.createElement("span"), { textContent: text, className: `${layer} ${is_guess ? "guess" : ""}`, at, span_m }),
    ),
  );
  await viewer.show([{ mesh: report.ground, cut }, ...layers], controls.elements.paint.value, index);
}

// Each goes to the first place near its point that is clear, and is hidden if there is none or its thing looks too small.
function placeTags() {
  const frame = view.getBoundingClientRect();
  const taken = [...document.querySelectorAll("#model .inset")].map((inset) => {
    const { x, y, width, height } = inset.getBoundingClientRect();
    return [x + width / 2 - frame.x, y + height / 2 - frame.y, width, height];
  });
  const tags = [...element("tags").children].map((tag) => [tag, tag.offsetWidth + 2, tag.offsetHeight + 2]);
  for (const [tag, width, height] of tags) {
    const [atX, atY] = viewer.project(tag.at);
    const isClear = ([x, y]) => taken.every(([a, b, w, h]) => 2 * Math.abs(a - x) >= w + width || 2 * Math.abs(b - y) >= h + height);
    const isLarge = tag.span_m * viewer.pixelsPerMetre() > report.leastNamed * Math.min(frame.width / 1200, 1);
    const place = isLarge && report.nudges.map(([across, down]) => [atX + across * width, atY + down * height]).find(isClear);
    tag.style.visibility = place ? "" : "hidden";
    if (!place) continue;
    taken.push([...place, width, height]);
    tag.style.translate = `${Math.round(place[0] - width / 2)}px ${Math.round(place[1] - height / 2)}px`;
  }
}

function writeText(moment) {
  const { nextView, checked } = moment;
  const texts = {
    seconds: `${moment.seconds.toFixed(1)} of ${report.moments.at(-1).seconds.toFixed(1)} s`,
    "observed-share": percent(moment.observedShare),
    "floor-measured": `${moment.floorArea[0].toFixed(0)} m²`,
    "floor-guessed": `${moment.floorArea[1].toFixed(0)} m²`,
    room: `${moment.room[0]}, ${percent(moment.room[1])}`,
    "object-count": moment.objects.length,
    "next-view": nextView
      ? `Next view: (${metres(nextView.slice(0, 2))}) m, yaw ${nextView[2].toFixed(2)} rad, gain ${nextView[3].toFixed(1)} m².`
      : `There is no next view: ${moment.noViewReason}`,
    score: checked && `At ${checked.seconds.toFixed(1)} s, the guess was ${checked.mean_m.toFixed(2)} m off on average.`,
  };
  for (const [id, text] of Object.entries(texts)) element(id)?.replaceChildren(text);
  for (const caption of document.querySelectorAll("[data-place]")) {
    const place = moment.places[caption.dataset.place];
    if (!place) continue;
    const found = `${place.seen ? "seen" : "perhaps"} at (${metres(place.at.slice(0, 2))}), ${percent(place.chance)}`;
    caption.textContent = place.chance < 0.1 ? "unlikely here" : found;
  }
}

function listObjects(objects) {
  const body = element("objects").tBodies[0];
  body.replaceChildren();
  for (const each of [...objects].sort((a, b) => b.confidence - a.confidence)) {
    const row = body.insertRow();
    const swatch = document.createElement("i");
    swatch.style.background = each.color;
    row.insertCell().append(swatch, each.name);
    for (const text of [each.id, percent(each.confidence), percent(each.observed_share), metres(each.center), metres(each.size, " × ")]) {
      row.insertCell().append(text);
    }
  }
}

async function draw() {
  const index = Number(time.value);
  const moment = report.moments[index];
  const pictures = { ...moment.pictures, misses: moment.checked?.picture };
  writeText(moment);
  listObjects(moment.objects);
  for (const picture of document.querySelectorAll("[data-picture]")) picture.src = pictures[picture.dataset.picture] ?? "data:,";
  [...element("plan").children].forEach((plan, number) => (plan.hidden = number !== index));
  element("now")?.setAttribute("transform", `translate(${moment.seconds * element("now").dataset.scale})`);
  if (viewer) await drawModel(moment, index);
  document.body.dataset.shown = index;
}

// One drawing at a time, and one more for all that changed meanwhile.
let drawing = Promise.resolve();
let queued = false;
function redraw() {
  delete document.body.dataset.shown;
  if (!queued) drawing = drawing.then(() => ((queued = false), draw())).catch(reportError);
  queued = true;
  return drawing;
}

let playing = null;
play.addEventListener("click", async () => {
  const run = (playing = playing ? null : Symbol());
  play.textContent = run ? "Pause" : "Play";
  for (let index = time.value === time.max ? 0 : +time.value + 1; run && run === playing; index++) {
    time.value = index;
    await Promise.all([redraw(), new Promise((done) => setTimeout(done, 900))]);
    if (index >= time.max && run === playing) play.click();
  }
});
time.addEventListener("input", redraw);
controls.addEventListener("input", redraw);
redraw();
