// Draws the plan in #data. Names are only ever put into text nodes.
"use strict";

const COLOURS = `#4e79a7 #f28e2b #59a14f #b07aa1 #76b7b2 #edc948 #ff9da7 #9c755f #a0cbe8 #8cd17d
  #d37295 #499894 #ffbe7d #79706e #b6992d #d4a6c8 #5b53a4 #d7b5a6 #2f6b3c`.split(/\s+/);
const INK = "#1f2933", RED = "#c62828", GREY = "#cbd2d9";
const MAX_OUTLINED = 3000; // more outlines than this are slow, and hide what they surround
const MAX_ROWS = 1000;
const FAR_BUDGET = 2; // a budget over this many arenas would flatten the charts

const byId = (id) => document.getElementById(id);
const plan = JSON.parse(byId("data").textContent);
const grouped = new Intl.NumberFormat("en-US").format;
const largest = (values) => values.reduce((a, b) => Math.max(a, b), 0);
let model;

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function fillList(id, texts) {
  byId(id).replaceChildren(...texts.map((text) => element("li", text)));
}

function table(id, header, rows) {
  const isNumber = header.map((_, i) => rows.every((row) => typeof row[i] !== "string"));
  const head = element("tr"), body = element("tbody"), rest = element("p");

  function fill() {
    body.replaceChildren(...rows.slice(0, MAX_ROWS).map((row) => {
      const line = element("tr");
      line.append(...row.map((value, i) => isNumber[i]
        ? element("td", value === null ? "" : grouped(value), "number")
        : element("td", value, value.length < 20 ? "short" : "")));
      return line;
    }));
    rest.textContent = rows.length > MAX_ROWS ? `The first ${grouped(MAX_ROWS)} of ${grouped(rows.length)} rows.` : "";
  }

  header.forEach((label, i) => {
    const cell = head.appendChild(element("th", "", isNumber[i] ? "number" : ""));
    const collator = new Intl.Collator("en", { numeric: true });
    const compare = isNumber[i] ? (a, b) => (a ?? -1) - (b ?? -1) : collator.compare;
    cell.append(element("button", label));
    cell.onclick = () => {
      const falls = cell.ariaSort ? cell.ariaSort === "ascending" : isNumber[i];
      for (const other of head.children) other.ariaSort = null;
      cell.ariaSort = falls ? "descending" : "ascending";
      rows = [...rows].sort((a, b) => compare(a[i], b[i]) * (falls ? -1 : 1));
      fill();
    };
  });
  const whole = element("table");
  whole.appendChild(element("thead")).append(head);
  whole.append(body);
  byId(id).replaceChildren(whole, rest);
  fill();
}

function draw(id, traces, layout) {
  const axis = { automargin: true, zeroline: false, gridcolor: "#eef1f4", ticks: "outside", tickcolor: GREY, tickformat: ",~f" };
  Plotly.newPlot(id, traces, {
    font: { family: "system-ui, sans-serif", size: 12, color: INK },
    margin: { l: 90, r: 16, t: 26, b: 44 },
    legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom" },
    ...layout,
    xaxis: { ...axis, showgrid: false, ...layout.xaxis },
    yaxis: { ...axis, ...layout.yaxis },
  }, { displayModeBar: false, responsive: true, showTips: false });
}

function rule(axis, at, color, dash) {
  const other = axis === "x" ? "y" : "x";
  const ends = { [`${axis}0`]: at, [`${axis}1`]: at, [`${other}0`]: 0, [`${other}1`]: 1 };
  return { type: "line", [`${other}ref`]: "paper", ...ends, line: { color, dash, width: 1.5 } };
}

function label(text, place, color = INK) {
  return { text, showarrow: false, font: { color }, bgcolor: "rgba(255,255,255,0.8)", ...place };
}

// The x axis that the first two charts share, with the groups shaded and the peak marked.
function overTime(peakX) {
  const end = model.live.x.at(-1) || 1;
  const text = !plan.isList ? "step" : model.start === "0" ? "time" : `time after ${model.start}`;
  const shades = model.groups.map(([first, last]) => ({
    type: "rect", layer: "below", yref: "paper", x0: first - 0.5, x1: last + 0.5, y0: 0, y1: 1,
    fillcolor: "rgba(78,121,167,0.09)", line: { width: 2, color: "#fff" },
  }));
  return {
    xaxis: { title: { text }, range: [0, end], minallowed: 0, maxallowed: end, ...(end <= 20 && { dtick: 1 }) },
    shapes: [...shades, rule("x", peakX, INK, "dot")],
  };
}

// One filled path for each colour: thousands of separate shapes would be slow.
function rectangles() {
  const { owner, left, right, offset, size } = model.regions;
  const mode = owner.length <= MAX_OUTLINED ? "lines" : "none";
  const traces = COLOURS.map((fillcolor) => ({
    x: [], y: [], mode, fill: "toself", fillcolor, line: { width: 0.5, color: fillcolor, simplify: false },
  }));
  owner.forEach((number, i) => {
    const { x, y } = traces[number % traces.length], top = offset[i] + size[i];
    x.push(left[i], right[i], right[i], left[i], left[i], null);
    y.push(offset[i], offset[i], top, top, offset[i], null);
  });
  return traces;
}

function drawMap() {
  const { xaxis, shapes } = overTime(model.peak.x);
  const side = model.peak.x < xaxis.range[1] / 2 ? "left" : "right";
  const peak = { x: model.peak.x, xanchor: side, yref: "paper", y: 1, yanchor: "bottom" };
  const annotations = [label(`peak: ${grouped(model.peak.bytes)} bytes live`, peak)];
  const showsBudget = plan.budget !== null && plan.budget <= FAR_BUDGET * plan.arena;
  const top = Math.max(plan.arena, showsBudget ? plan.budget : 0, 1) * 1.07;
  if (plan.kept.length) {
    const band = { xref: "paper", x0: 0, x1: 1, y0: plan.placed, y1: plan.arena };
    shapes.unshift({ type: "rect", layer: "below", ...band, fillcolor: GREY, line: { width: 0 } });
    annotations.push(label(plan.kept.join(", "), { xref: "paper", x: 0.5, y: (plan.placed + plan.arena) / 2 }));
  }
  if (showsBudget) shapes.push(rule("y", plan.budget, RED, "dash"));
  if (plan.budget !== null) {
    const place = showsBudget ? { y: plan.budget, yanchor: "bottom" } : { yref: "paper", y: 1, yanchor: "top" };
    const text = `budget: ${grouped(plan.budget)}${showsBudget ? "" : ", above this chart"}`;
    annotations.push(label(text, { xref: "paper", x: 1, xanchor: "right", ...place }, RED));
  }
  const yaxis = { title: { text: "offset in bytes", standoff: 12 }, range: [0, top], minallowed: 0, maxallowed: top };
  draw("map", rectangles(), { xaxis, yaxis, shapes, annotations, showlegend: false, hovermode: false });
}

function showTip(event) {
  const { xaxis, yaxis } = byId("map")._fullLayout, box = byId("map").getBoundingClientRect();
  const across = event.clientX - box.left - xaxis._offset, down = event.clientY - box.top - yaxis._offset;
  const x = xaxis.p2d(across), y = yaxis.p2d(down), { owner, left, right, offset, size } = model.regions;
  const i = owner.findIndex((_, n) => left[n] <= x && x < right[n] && offset[n] <= y && y < offset[n] + size[n]);
  const tip = byId("tip");
  tip.hidden = i < 0 || across < 0 || across > xaxis._length || down < 0 || down > yaxis._length;
  if (tip.hidden) return;
  const lines = [model.names[owner[i]] || "(unnamed)", `${grouped(size[i])} bytes at offset ${grouped(offset[i])}`];
  const step = Math.round(x), group = model.groups.find(([first, last]) => first <= step && step <= last);
  const op = model.ops[step - 1];
  if (op) lines.push(group ? `steps ${group[0]} to ${group[1]}` : `step ${step}: ${op}`);
  tip.replaceChildren(...lines.map((line) => element("div", line)));
  tip.style.left = `${Math.max(Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20), 0)}px`;
  tip.style.top = `${Math.max(Math.min(event.clientY + 14, innerHeight - tip.offsetHeight), 0)}px`;
}

function drawLive() {
  const area = (name, color, points) => ({ name, mode: "none", fill: "tozeroy", fillcolor: color, ...points });
  const bySteps = (y) => ({
    x: [0.5, ...y.map((_, i) => i + 1), y.length + 0.5], y: [y[0], ...y, y.at(-1)], line: { shape: "hvh" },
    text: [model.ops[0], ...model.ops, model.ops.at(-1)], hovertemplate: "%{y:,} bytes at %{text}",
  });
  const traces = plan.isList
    ? [area("live", COLOURS[0], { ...model.live, line: { shape: "hv" }, hovertemplate: "%{y:,} bytes" })]
    : [area(plan.baseline, GREY, bySteps(model.unplanned)), area("planned", COLOURS[0], bySteps(model.planned))];
  const top = Math.max(largest(model.unplanned), model.peak.bytes, 1) * 1.05;
  const yaxis = { title: { text: "bytes", standoff: 12 }, range: [0, top] };
  draw("live", traces, { ...overTime(model.peak.step ?? model.peak.x), yaxis, hovermode: "x unified" });
}

function drawCurve() {
  byId("curve-section").hidden = !plan.curve.length;
  if (!plan.curve.length) return;
  const unit = plan.countsCycles ? "estimated cycles" : "added multiply-accumulates";
  const least = plan.curve.at(-1)[2], tickformat = plan.countsCycles ? ".3~s" : ".1~%";
  const percent = (cost) => `+${(100 * (plan.countsCycles ? cost / (least || 1) - 1 : cost)).toFixed(1)}%`;
  const hovertemplate = `%{x:,} bytes, %{y:${tickformat}}<extra></extra>`;
  const x = plan.curve.map((point) => point[1]), y = plan.curve.map((point) => point[2]);
  byId("curve-about").textContent = plan.curve.length > 1
    ? "Each point is a plan, made with the budget in the table. A budget gets the fastest plan that fits."
    : "The smallest plan is also the fastest.";
  draw("curve", [
    { name: "plans", x, y, mode: "lines+markers", line: { shape: "hv", color: COLOURS[0] }, hovertemplate },
    { name: "this plan", x: [plan.arena], y: [plan.cost], mode: "markers", hovertemplate,
      marker: { symbol: "circle-open", size: 15, color: COLOURS[1], line: { width: 2 } } },
  ].map((trace) => ({ ...trace, cliponaxis: false })), {
    xaxis: { title: { text: "arena in bytes" }, range: [0, Math.max(largest(x), plan.arena) * 1.1] },
    yaxis: { title: { text: unit }, range: [0, Math.max(largest(y), plan.cost, 0.01) * 1.15], tickformat },
    shapes: plan.budget === null ? [] : [rule("x", plan.budget, RED, "dash")],
  });
  table("budgets", ["Budget", "Arena", "Work"], plan.curve.map(([budget, arena, cost]) =>
    [`--arena ${budget % 1024 ? budget : `${budget / 1024}k`}`, arena, percent(cost)]));
}

function showTensors() {
  const [header, ...rows] = model.table, wanted = byId("filter").value.toLowerCase();
  table("tensors", header, rows.filter((row) => row[0].toLowerCase().includes(wanted)));
}

function showGroups() {
  byId("groups-section").hidden = !model.groups.length;
  table("groups", ["From step", "To step", "Operators", "Calls", "Live bytes", "With whole tensors"],
    model.groups.map(([first, last, calls]) => {
      const own = (values) => values.slice(first - 1, last), ops = own(model.ops);
      const counts = [...new Set(ops)].map((op) => `${ops.filter((other) => other === op).length} ${op}`);
      return [first, last, counts.join(", "), calls, largest(own(model.planned)), largest(own(model.unplanned))];
    }));
}

function showModel() {
  model = plan.models[byId("model").selectedIndex];
  drawMap();
  drawLive();
  byId("peak-place").textContent = `${model.peak.place}.`;
  table("peak", ["Name", "Bytes"], model.peak.live);
  showGroups();
  showTensors();
}

function showPlan() {
  byId("title").textContent = plan.title;
  Object.assign(byId("verdict"), { textContent: plan.verdict, className: plan.fits ? "" : "over" });
  byId("facts").append(...plan.facts.flatMap(([term, text]) => [element("dt", term), element("dd", text)]));
  byId("misfit").hidden = plan.fits;
  byId("reason").textContent = plan.reason;
  fillList("remedies", plan.remedies);
  byId("notes-section").hidden = !plan.notes.length;
  fillList("notes", plan.notes);
  byId("tensors-title").textContent = plan.isList ? "Buffers" : "Tensors";
  byId("tensors-about").hidden = plan.isList;
  byId("chooser").hidden = plan.models.length < 2;
  byId("model").append(...plan.models.map((each) => element("option", each.name)));
  const peaks = plan.models.map((each) => each.peak.bytes);
  byId("model").selectedIndex = peaks.indexOf(largest(peaks));
  byId("model").onchange = showModel;
  byId("filter").oninput = showTensors;
  byId("map").onmousemove = showTip;
  byId("map").onmouseleave = () => { byId("tip").hidden = true; };
  showModel();
  drawCurve();
}

showPlan();
