// Shows the plan in #data, one model at a time. A chosen tensor is marked in the maps and in every table.

const plan = JSON.parse(byId("data").textContent);
const tables = Object.fromEntries(
  ["peak", "state", "budgets", "layers", "groups", "tensors"].map((id) => [id, new Table(id)]),
);
const NAME = { label: "Name", key: "name", choose: showInMap };
let model, maps = [], live, curve;

function fillList(id, texts) {
  byId(id).replaceChildren(...texts.map((text) => element("li", text)));
}

function choose(owner, details = []) {
  byId("chosen").hidden = owner === null;
  for (const table of [tables.peak, tables.state, tables.tensors]) table.mark(owner);
  for (const map of maps) Object.assign(map, { chosen: owner }).draw();
  if (owner === null) return;
  const { name, full } = model.owners[owner];
  byId("chosen-about").replaceChildren(...lines([name, ...details, ...(full ? [`In full: ${full}`] : [])]));
  byId("to-table").hidden = !model.tensors.some((row) => row.owner === owner);
}

function showInMap({ owner, name }) {
  const isOwn = (block) => block[0] === owner, holders = maps.filter((map) => map.arena.blocks.some(isOwn));
  const count = holders.reduce((sum, map) => sum + map.arena.blocks.filter(isOwn).length, 0);
  const sharing = name === model.owners[owner].name ? [] : [`${name} lies in its bytes`];
  for (const map of holders) map.reset();
  choose(owner, [`${grouped(count)} block${count === 1 ? "" : "s"}`, ...sharing]);
  (holders[0]?.chart.root ?? byId("maps")).scrollIntoView({ block: "center" });
}

function showInTable() {
  const marked = () => byId("tensors").querySelector("[aria-selected=true]");
  if (!marked()) {
    byId("filter").value = "";
    filterTensors();
  }
  marked().scrollIntoView({ block: "center", inline: "start" });
  marked().querySelector("button").focus({ preventScroll: true });
}

function filterTensors() {
  const wanted = byId("filter").value.toLowerCase();
  tables.tensors.filter((row) => [row.name, row.full ?? ""].some((text) => text.toLowerCase().includes(wanted)));
}

function liveOverTime() {
  const { x: times, y: sizes } = model.live;
  return {
    x: timeAxis(model),
    paint: (chart) => times.slice(1).forEach((end, i) => chart.block(times[i], end, 0, sizes[i], BLUE)),
    describe: (x) => [`${grouped(sizes[times.findLastIndex((time) => time <= x)])} bytes`],
  };
}

function liveBySteps() {
  const { ops, planned, unplanned, peak } = model;
  return {
    x: { title: "step", range: [0.5, Math.max(ops.length, 1) + 0.5] },
    paint(chart) {
      for (const [sizes, colour] of [[unplanned, GREY], [planned, BLUE]]) {
        sizes.forEach((size, i) => chart.block(i + 0.5, i + 1.5, 0, size, colour));
      }
      if (peak.step) chart.upright(peak.step, INK, [2, 3]);
    },
    describe(x) {
      const i = Math.round(x) - 1;
      if (!ops[i]) return [];
      return [`step ${i + 1}: ${ops[i]}`, `${grouped(planned[i])} bytes`, `${grouped(unplanned[i])} ${plan.baseline}`];
    },
  };
}

function showLive() {
  const y = { title: "bytes", range: [0, Math.max(largest(model.unplanned), model.peak.bytes, 1) * 1.05] };
  byId("live-about").textContent = plan.isList ? "" : `The most in each step: blue as planned, grey ${plan.baseline}.`;
  live = new Chart(byId("live"), { y, ...(plan.isList ? liveOverTime() : liveBySteps()) });
  live.draw();
}

function showCurve() {
  const points = plan.curve, percent = (share) => `${share < 0 ? "" : "+"}${(100 * share).toFixed(1)}%`;
  byId("curve-section").hidden = !points.length;
  if (!points.length) return;
  const more = plan.countsCycles ? "more cycles than the fastest" : "added multiply-accumulates";
  const option = (size) => `--arena ${size % 1024 ? size : `${size / 1024}k`}`;
  const knee = `More than ${grouped(points.at(-1).budget)} bytes gains nothing.`;
  byId("curve-about").textContent = `Each budget has been planned, and fits. ${knee}`;
  tables.budgets.show([
    { label: "Budget", key: "budget", show: option },
    { label: "Cycles", key: "cycles" },
    { label: plan.countsCycles ? "Slower" : "Added work", key: "excess", show: percent },
  ], points);
  byId("curve").hidden = points.length < 2;
  const shown = [...points, ...(plan.fits ? [{ budget: plan.budget ?? plan.arena, excess: plan.excess }] : [])];
  const low = points[0].budget, high = points.at(-1).budget, pad = (high - low) * 0.06 || 1;
  const nearest = (x) => points.reduce((a, b) => (Math.abs(a.budget - x) <= Math.abs(b.budget - x) ? a : b));
  curve = new Chart(byId("curve"), {
    x: { title: "budget in bytes", range: [Math.max(low - pad, 0), high + pad] },
    y: {
      title: more,
      range: [0, Math.max(largest(shown.map((point) => point.excess)), 0.01) * 1.15],
      ticks: (view, count) => roundTicks(view, count, 0.001).map((share) => [share, percent(share).replace(".0", "")]),
    },
    paint(chart) {
      const ends = [...points.slice(1).map((point) => point.budget), high + pad];
      chart.line(points.flatMap(({ budget, excess }, i) => [[budget, excess], [ends[i], excess]]), BLUE);
      for (const { budget, excess } of points) chart.dot(budget, excess, 3.5, BLUE);
      for (const { budget, excess } of shown.slice(points.length)) {
        const x = Math.min(budget, high + pad);
        chart.dot(x, excess, 7, "none", ORANGE);
        chart.text("this plan", chart.across(x), chart.down(excess) - 12);
      }
    },
    describe: (x) => [option(nearest(x).budget), `${percent(nearest(x).excess)} ${more}`],
  });
  curve.draw();
}

function showState() {
  byId("state-section").hidden = !model.state.length && !model.window;
  byId("state-title").textContent = model.window ? "The sliding window" : "State";
  byId("state-about").textContent = model.window
    ? "An invocation takes only the new rows. Rings of history keep earlier ones, and the rest is computed again."
    : "These outlive each invocation, so they lie above the working memory.";
  byId("window").replaceChildren(...(model.window ?? []).map(([text, share]) => {
    const meter = element("div", text);
    meter.style.setProperty("--share", `${100 * share}%`);
    return meter;
  }));
  const place = [{ label: "Arena", key: "arena" }, { label: "Offset", key: "offset" }];
  tables.state.show([NAME, { label: "Bytes", key: "bytes", bar: true }, ...place], model.state);
}

function showLayers() {
  const share = (total) => (value) => `${grouped(value)} (${((100 * value) / (total || 1)).toFixed(1)}%)`;
  byId("layers-section").hidden = !model.layers.length;
  const total = (key) => model.layers.reduce((sum, layer) => sum + layer[key], 0);
  tables.layers.show([
    { label: "Operator", key: "label" },
    { label: "Cycles", key: "cycles", bar: true, show: share(total("cycles")) },
    { label: "Flash", key: "flash", bar: true, show: share(total("flash")) },
    { label: "Live bytes", key: "live" },
    { label: "Steps", key: "step", show: (_, row) => row.steps },
    { label: "Output", key: "name" },
  ], model.layers);
}

function showTables() {
  byId("peak-place").textContent = `${model.peak.place}.`;
  tables.peak.show([NAME, { label: "Bytes", key: "bytes", bar: true }], model.peak.live);
  byId("groups-section").hidden = !model.groups.length;
  const labelled = (labels) => Object.entries(labels).map(([key, label]) => ({ key, label }));
  tables.groups.show(labelled({
    first: "From step", last: "To step", calls: "Calls", live: "Live bytes", whole: "With whole tensors", ops: "Operators",
  }), model.groups);
  const life = plan.isList ? { lower: "Lower", upper: "Upper" } : { lower: "From step", upper: "To step" };
  const rest = { bytes: "Bytes", resident: "Most in RAM", arena: "Arena", offset: "Offset", type: "Type", shape: "Shape" };
  tables.tensors.show([NAME, ...labelled({ ...rest, ...life })], model.tensors);
}

function showModel() {
  model = plan.models[byId("model").selectedIndex];
  byId("axis-about").hidden = !model.groups.length;
  byId("map-title").textContent = model.arenas.length > 1 ? "The arenas" : "The arena";
  byId("maps").replaceChildren();
  maps = model.arenas.map((arena) => new ArenaMap(byId("maps"), model, arena, choose));
  showLive();
  showState();
  showLayers();
  showTables();
  filterTensors();
  choose(null);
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
  showModel();
  showCurve();
}

// A browser may put back what the controls held, after Back, without an event.
function followControls() {
  if (model !== plan.models[byId("model").selectedIndex]) showModel();
  filterTensors();
}

showPlan();
byId("model").onchange = showModel;
byId("filter").oninput = filterTensors;
byId("to-table").onclick = showInTable;
byId("clear").onclick = () => choose(null);
addEventListener("pageshow", () => setTimeout(followControls));
addEventListener("scroll", () => { byId("tip").hidden = true; });
addEventListener("resize", () => [...maps, live, curve].forEach((chart) => chart?.draw()));
