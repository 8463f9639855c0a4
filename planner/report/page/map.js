// One arena, as offset against time. A mouse zooms by dragging. A finger scrolls the page until the map is zoomed.

const COLOURS = `#4e79a7 #f28e2b #59a14f #b07aa1 #76b7b2 #edc948 #ff9da7 #9c755f #a0cbe8 #8cd17d
  #d37295 #499894 #ffbe7d #79706e #b6992d #d4a6c8 #5b53a4 #d7b5a6 #2f6b3c`.split(/\s+/);
const SHADE = "rgba(78,121,167,0.09)";
const FADED = 0.2;
const FAR_BUDGET = 2; // a budget over this many arenas would flatten the map
const DRAG_PIXELS = 6, FINGER_PIXELS = 12, MAX_ZOOM = 10000;

function groupAt(model, x) {
  return model.groups.find(({ first, last }) => first - 0.5 <= x && x < last + 0.5);
}

// Step numbers, but within a group, whose width stands for time, only its range.
function timeTicks(model) {
  return ([low, high], count) => {
    const alone = (step) => step >= 1 && step <= model.ops.length && !groupAt(model, step);
    const steps = roundTicks([low, high], 2 * count).filter(alone).map((step) => [step, `${step}`]);
    const groups = model.groups.filter(({ first, last }) => low < last + 0.5 && first - 0.5 < high);
    const middle = ({ first, last }) => (Math.max(first - 0.5, low) + Math.min(last + 0.5, high)) / 2;
    const ranges = groups.map((group) => [middle(group), `${group.first}–${group.last}`]);
    return [...steps, ...ranges].sort((a, b) => a[0] - b[0]);
  };
}

function timeAxis(model) {
  const range = [0, model.live.x.at(-1) || 1];
  if (plan.isList) return { range, title: model.start === "0" ? "time" : `time after ${model.start}` };
  return { range, title: model.groups.length ? "step; within a group, time" : "step", ticks: timeTicks(model) };
}

function shadeGroups(chart, model) {
  const gap = (chart.view.x[1] - chart.view.x[0]) / (chart.right - chart.left);
  for (const { first, last } of model.groups) chart.block(first - 0.5 + gap, last + 0.5 - gap, ...chart.view.y, SHADE);
}

class ArenaMap {
  // `choose(owner, lines)` is told of a click, with null for one beside every block.
  constructor(parent, model, arena, choose) {
    Object.assign(this, { model, arena, choose, chosen: null });
    this.showsBudget = arena.budget !== null && arena.budget <= FAR_BUDGET * arena.size;
    const top = Math.max(arena.size, this.showsBudget ? arena.budget : 0, 1) * 1.07;
    const whole = parent.appendChild(element("div", "", "map")), tools = whole.appendChild(element("div", "", "tools"));
    this.zoomOut = Object.assign(button("−", () => this.zoom(2)), { ariaLabel: "Zoom out" });
    this.resetter = button("Reset", () => this.reset());
    const zoomIn = Object.assign(button("+", () => this.zoom(0.5)), { ariaLabel: "Zoom in" });
    tools.append(element("h3", arena.title), zoomIn, this.zoomOut, this.resetter);
    this.chart = new Chart(whole.appendChild(element("div", "", "chart")), {
      x: timeAxis(model),
      y: { title: "offset", range: [0, top] },
      paint: (chart) => this.paint(chart),
      describe: (x, y) => this.describe(this.blockNear(x, y, 0), x),
    });
    Object.assign(this.chart.root, {
      onpointerdown: (event) => this.press(event),
      onpointermove: (event) => this.move(event),
      onpointerup: (event) => this.release(event),
      onpointercancel: () => this.endDrag(),
      onclick: null,
      ondblclick: () => { if (!this.isTouched) this.reset(); },
    });
  }

  draw() {
    const { view, axes, root } = this.chart;
    this.isZoomed = ["x", "y"].some((side) => view[side][1] - view[side][0] < axes[side].range[1]);
    root.classList.toggle("zoomed", this.isZoomed);
    this.zoomOut.disabled = this.resetter.disabled = !this.isZoomed;
    this.chart.draw();
  }

  paint(chart) {
    const { model, arena } = this, middle = (chart.left + chart.right) / 2;
    shadeGroups(chart, model);
    if (arena.kept.length) chart.block(...chart.view.x, arena.placed, arena.size, GREY);
    for (const [owner, left, right, offset, size] of arena.blocks) {
      chart.pen.globalAlpha = this.chosen === null || owner === this.chosen ? 1 : FADED;
      chart.block(left, right, offset, offset + size, COLOURS[owner % COLOURS.length]);
    }
    chart.pen.globalAlpha = 1;
    const keptAt = (arena.placed + arena.size) / 2;
    if (arena.kept.length && chart.shows("y", keptAt)) chart.text(arena.kept.join(", "), middle, chart.down(keptAt) + 4);
    chart.upright(model.peak.x, INK, [2, 3]);
    if (chart.shows("x", model.peak.x)) {
      const clear = chart.left + (model.peak.label.length * LETTER_WIDTH) / 2 - 12;
      chart.text(model.peak.label, Math.max(chart.across(model.peak.x), clear), chart.top - 5);
    }
    if (arena.budget === null) return;
    const budget = `budget: ${grouped(arena.budget)}`;
    chart.line(chart.view.x.map((x) => [x, arena.budget]), RED, [6, 4]);
    if (chart.shows("y", arena.budget)) chart.text(budget, chart.right - 4, chart.down(arena.budget) - 4, "end", RED);
    else if (!this.showsBudget) chart.text(`${budget}, above this chart`, chart.right - 4, chart.top + 12, "end", RED);
  }

  // The block at a place, or else the nearest within that many pixels.
  blockNear(x, y, pixels) {
    const chart = this.chart, across = chart.across(x), down = chart.down(y);
    let nearest;
    for (const block of this.arena.blocks) {
      const [, left, right, offset, size] = block;
      const distance = Math.max(
        chart.across(left) - across, across - chart.across(right),
        chart.down(offset + size) - down, down - chart.down(offset), 0,
      );
      if (distance <= pixels) [nearest, pixels] = [block, distance];
    }
    return nearest;
  }

  describe(block, x) {
    if (!block) return [];
    const [owner, , , offset, size] = block, step = Math.round(x), op = this.model.ops[step - 1];
    const group = groupAt(this.model, x);
    const when = group ? `while steps ${group.first} to ${group.last} take turns` : `step ${step}: ${op}`;
    return [this.model.owners[owner].name, `${grouped(size)} bytes at offset ${grouped(offset)}`, ...(op ? [when] : [])];
  }

  // Moves a range as little as keeps it within its axis.
  show(view) {
    for (const side of ["x", "y"]) {
      const end = this.chart.axes[side].range[1], [low, high] = [...view[side]].sort((a, b) => a - b);
      const length = Math.min(Math.max(high - low, end / MAX_ZOOM), end);
      const start = Math.min(Math.max(low, 0), end - length);
      this.chart.view[side] = [start, start + length];
    }
    this.draw();
  }

  reset() {
    this.show({ x: this.chart.axes.x.range, y: this.chart.axes.y.range });
  }

  // About the last click, if that is in view.
  zoom(factor) {
    const scaled = (side) => {
      const [low, high] = this.chart.view[side], half = ((high - low) * factor) / 2;
      const centre = this.focus && this.chart.shows(side, this.focus[side]) ? this.focus[side] : (low + high) / 2;
      return [centre - half, centre + half];
    };
    this.show({ x: scaled("x"), y: scaled("y") });
  }

  press(event) {
    const from = this.chart.place(event);
    if (event.button || !event.isPrimary || !from.isInside) return;
    this.isTouched = event.pointerType === "touch";
    this.drag = { from };
    this.chart.root.setPointerCapture(event.pointerId);
  }

  move(event) {
    const { chart, drag } = this, to = chart.place(event);
    byId("tip").hidden = true;
    if (!drag) return event.pointerType === "touch" ? undefined : chart.showTip(event);
    const { from } = drag, across = to.across - from.across, down = to.down - from.down;
    drag.hasMoved ||= Math.hypot(across, down) > (this.isTouched ? FINGER_PIXELS : DRAG_PIXELS);
    if (!drag.hasMoved || !event.isPrimary) return;
    if (this.isTouched) {
      const shifted = (side) => chart.view[side].map((end) => end + from[side] - to[side]);
      if (this.isZoomed) this.show({ x: shifted("x"), y: shifted("y") });
      return;
    }
    drag.box ??= chart.root.appendChild(element("div", "", "box"));
    const [left, top] = [Math.min(from.across, to.across), Math.min(from.down, to.down)];
    drag.box.style.cssText = `left: ${left}px; top: ${top}px; width: ${Math.abs(across)}px; height: ${Math.abs(down)}px`;
  }

  release(event) {
    const { chart, drag } = this, to = chart.place(event);
    this.endDrag();
    if (drag?.box) {
      const { from } = drag, isWide = Math.abs(to.across - from.across) > DRAG_PIXELS;
      const isTall = Math.abs(to.down - from.down) > DRAG_PIXELS;
      this.show({ x: isWide ? [from.x, to.x] : chart.view.x, y: isTall ? [from.y, to.y] : chart.view.y });
    } else if (drag && !drag.hasMoved) {
      const block = this.blockNear(to.x, to.y, this.isTouched ? FINGER_PIXELS : 1);
      this.focus = to;
      this.choose(block ? block[0] : null, this.describe(block, to.x).slice(1));
    }
  }

  endDrag() {
    this.drag?.box?.remove();
    this.drag = null;
  }
}
