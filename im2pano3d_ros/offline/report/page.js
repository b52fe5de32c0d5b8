// Shows the moment that the slider is at.
const element = (id) => document.getElementById(id);
const [time, controls, play] = ["time", "controls", "play"].map(element);
const percent = (share) => `${Math.round(100 * share)}%`;
const metres = (values, between = ", ") => values.map((value) => value.toFixed(1)).join(between);

function writeText(moment, checked) {
  const { nextView } = moment;
  const texts = {
    seconds: `${moment.seconds.toFixed(1)} of ${report.moments.at(-1).seconds.toFixed(1)} s`,
    "observed-share": percent(moment.observedShare),
    room: `${moment.room[0]}, ${percent(moment.room[1])}`,
    "object-count": moment.objects.length,
    "next-view": nextView
      ? `Next view: (${metres(nextView.slice(0, 2))}) m, yaw ${nextView[2].toFixed(2)} rad, gain ${nextView[3].toFixed(1)} m².`
      : `There is no next view: ${moment.noViewReason}`,
    score:
      checked &&
      `At ${checked.seconds.toFixed(1)} s: ${checked.score.mean_m.toFixed(2)} m off on average and ${percent(checked.score.close_share)} within ` +
        `${element("score").dataset.close} m, over the ${percent(checked.score.checked_share)} of the panorama that was seen later.`,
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
    swatch.style.background = rgb(report.classColors[each.label]);
    row.insertCell().append(swatch, each.name);
    const state = each.in_view ? "" : "remembered";
    for (const text of [each.id, percent(each.confidence), percent(each.observed_share), metres(each.center), metres(each.size, " × "), state]) {
      row.insertCell().append(text);
    }
  }
}

async function draw() {
  const index = time.value;
  const moment = report.moments[index];
  // Nothing is seen after the last moment, so hindsight shows the nearest one that could be checked.
  const apart = (each) => Math.abs(each.seconds - moment.seconds);
  const [checked] = report.moments.filter((each) => each.score).sort((a, b) => apart(a) - apart(b));
  const pictures = { ...moment.pictures, misses: checked?.pictures.misses };
  writeText(moment, checked);
  listObjects(moment.objects);
  for (const picture of document.querySelectorAll("[data-picture]")) picture.src = pictures[picture.dataset.picture];
  await Promise.all([drawPlan(moment), checked && drawScores(checked), drawScene(moment, controls)]);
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
controls.addEventListener("change", redraw);
redraw();
