// The plan, and the errors in hindsight.
const CHART = { displayModeBar: false, responsive: true };
const FONT = { family: "system-ui, sans-serif", size: 12, color: "#5b6270" };

function line2d(points, more) {
  return { type: "scatter", mode: "lines", x: points.map((each) => each[0]), y: points.map((each) => each[1]), hoverinfo: "skip", ...more };
}

function footprint({ corners, label, name, id, confidence, observed }) {
  const color = report.classColors[label];
  const line = { color: rgb(color), width: 2, dash: observed ? "solid" : "dot" };
  const hover = { hoverinfo: "text", hoveron: "fills", text: `${name} ${id}, ${Math.round(100 * confidence)}%` };
  return line2d([0, 1, 2, 3, 0].map((corner) => corners[corner]), { line, fill: "toself", fillcolor: `rgba(${color},0.2)`, ...hover });
}

function viewCone([x, y, yaw]) {
  const color = styleColor("--next");
  const arc = [-3, -2, -1, 0, 1, 2, 3].map((step) => [x + Math.cos(yaw + step / 5), y + Math.sin(yaw + step / 5)]);
  return [
    line2d([[x, y], ...arc, [x, y]], { fill: "toself", fillcolor: `${color}55`, line: { width: 0 } }),
    line2d([[x, y]], { name: "next view", mode: "markers", marker: { color, size: 9 } }),
  ];
}

function drawPlan({ plan, cell, path, objects, nextView }) {
  const color = styleColor("--path");
  const traces = [
    { type: "image", source: plan.picture, x0: plan.low[0] + cell / 2, y0: plan.low[1] + cell / 2, dx: cell, dy: cell, hoverinfo: "skip" },
    ...objects.map(footprint),
    line2d(path, { name: "path", line: { color, width: 2 } }),
    line2d(path.slice(-1), { mode: "markers", marker: { color, size: 12, line: { color: "#fff", width: 2 } } }),
    ...(nextView ? viewCone(nextView) : []),
  ];
  // The same for every moment, so that the plan grows in place.
  const [xaxis, yaxis] = [0, 1].map((axis) => {
    const ends = report.moments.flatMap((each) => [each.plan.low[axis], each.plan.high[axis]]);
    return { range: [Math.min(...ends), Math.max(...ends)], constrain: "range", showgrid: false, zeroline: false, ticksuffix: " m" };
  });
  const plot_bgcolor = document.getElementById("plan").dataset.background;
  const layout = { xaxis, yaxis: { ...yaxis, scaleanchor: "x" }, plot_bgcolor, font: FONT, showlegend: false, uirevision: true, margin: { l: 40, r: 0, t: 0, b: 22 } };
  return Plotly.react("plan", traces, layout, CHART);
}

function drawScores(now) {
  const scored = report.moments.filter((each) => each.score);
  const series = (name, key, line) =>
    line2d(scored.map((each) => [each.seconds, each.score[key]]), { name, mode: "lines+markers", line, hovertemplate: "%{y:.2f} m", hoverinfo: undefined });
  const traces = [
    series("True mean error", "mean_m", { color: styleColor("--path") }),
    series("Expected", "expected_m", { color: rgb(report.guessColor), dash: "dash" }),
  ];
  const layout = {
    xaxis: { ticksuffix: " s", zeroline: false, fixedrange: true },
    yaxis: { ticksuffix: " m", rangemode: "tozero", fixedrange: true },
    shapes: [{ type: "line", x0: now.seconds, x1: now.seconds, yref: "paper", y0: 0, y1: 1, line: { color: "#9aa1ad", width: 1 } }],
    legend: { orientation: "h", y: 1.12 },
    font: FONT,
    margin: { l: 46, r: 10, t: 10, b: 26 },
  };
  return Plotly.react("scores", traces, layout, CHART);
}
