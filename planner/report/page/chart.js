// A plot: shapes on a canvas, which takes thousands of them, under an SVG that holds the axes and the text.

const INK = "#1f2933", RED = "#c62828", GREY = "#cbd2d9", BLUE = "#4e79a7", ORANGE = "#f28e2b";
const MARGIN = { top: 24, right: 14, bottom: 40 };
const LETTER_WIDTH = 7, TICK_ROOM = { x: 70, y: 32 };

function roundTicks([low, high], count, least = 1) {
  const rough = Math.max((high - low) / Math.max(count, 1), least), unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => unit * factor >= rough), first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

// An axis has a `title` and a `range`, and may give its own `ticks(view, count)` as pairs of place and text.
// `paint` draws the content. `describe(x, y)` gives the lines of the tip at a place.
class Chart {
  constructor(root, { x, y, paint, describe }) {
    Object.assign(this, { root, axes: { x, y }, paint, describe, view: { x: x.range, y: y.range } });
    this.canvas = element("canvas");
    this.svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
    root.replaceChildren(this.canvas, this.svg);
    root.onpointermove = root.onclick = (event) => this.showTip(event);
    root.onpointerleave = (event) => { if (event.pointerType !== "touch") byId("tip").hidden = true; };
  }

  across(x) {
    const [low, high] = this.view.x;
    return this.left + ((x - low) / (high - low)) * (this.right - this.left);
  }

  down(y) {
    const [low, high] = this.view.y;
    return this.bottom - ((y - low) / (high - low)) * (this.bottom - this.top);
  }

  // Where a pointer is: in pixels, and in the axes' units, kept within the plot.
  place(event) {
    const box = this.root.getBoundingClientRect(), across = event.clientX - box.left, down = event.clientY - box.top;
    const shares = [(across - this.left) / (this.right - this.left), (this.bottom - down) / (this.bottom - this.top)];
    const within = ([low, high], share) => low + (high - low) * Math.min(Math.max(share, 0), 1);
    const isInside = shares.every((share) => share >= 0 && share <= 1);
    return { x: within(this.view.x, shares[0]), y: within(this.view.y, shares[1]), across, down, isInside };
  }

  showTip(event) {
    const { x, y, isInside } = this.place(event), tip = byId("tip"), texts = isInside ? this.describe(x, y) : [];
    tip.hidden = !texts.length;
    tip.replaceChildren(...lines(texts));
    tip.style.left = `${Math.max(Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20), 0)}px`;
    tip.style.top = `${Math.max(Math.min(event.clientY + 14, innerHeight - tip.offsetHeight), 0)}px`;
  }

  ticks(side, pixels) {
    const plain = (view, count) => roundTicks(view, count).map((value) => [value, grouped(value)]);
    return (this.axes[side].ticks ?? plain)(this.view[side], pixels / TICK_ROOM[side]);
  }

  draw() {
    const { clientWidth: width, clientHeight: height } = this.root;
    const left = 12 + LETTER_WIDTH * Math.max(grouped(Math.round(this.axes.y.range[1])).length, 6);
    Object.assign(this, { width, left, right: width - MARGIN.right, top: MARGIN.top, bottom: height - MARGIN.bottom });
    Object.assign(this.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    this.pen = this.canvas.getContext("2d");
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.svg.replaceChildren();
    this.drawAxes();
    this.pen.beginPath();
    this.pen.rect(this.left, this.top, this.right - this.left, this.bottom - this.top);
    this.pen.clip();
    this.paint(this);
  }

  drawAxes() {
    for (const [y, text] of this.ticks("y", this.bottom - this.top)) {
      this.line([[this.view.x[0], y], [this.view.x[1], y]], "#e9edf1", [], 1);
      this.text(text, this.left - 6, this.down(y) + 4, "end");
    }
    let taken = -Infinity;
    for (const [x, text] of this.ticks("x", this.right - this.left)) {
      const half = (text.length * LETTER_WIDTH) / 2;
      if (this.across(x) - half < taken) continue;
      this.text(text, this.across(x), this.bottom + 16);
      taken = this.across(x) + half + LETTER_WIDTH;
    }
    this.text(this.axes.x.title, (this.left + this.right) / 2, this.bottom + 34);
    this.text(this.axes.y.title, 0, 12, "start");
  }

  // At a place in pixels. Centred text is moved as far as it must be to stay whole.
  text(text, across, down, anchor = "middle", colour = INK) {
    const node = this.svg.appendChild(document.createElementNS(this.svg.namespaceURI, "text"));
    node.textContent = text;
    const half = anchor === "middle" ? node.getComputedTextLength() / 2 : 0;
    const x = Math.max(Math.min(across, this.width - half), half);
    for (const [name, value] of Object.entries({ x, y: down, "text-anchor": anchor, color: colour })) {
      node.setAttribute(name, value);
    }
  }

  // However small, it covers a pixel.
  block(x0, x1, y0, y1, colour) {
    const [left, right] = [x0, x1].map((x) => Math.round(this.across(x)));
    const [bottom, top] = [y0, y1].map((y) => Math.round(this.down(y)));
    this.pen.fillStyle = colour;
    this.pen.fillRect(left, top, Math.max(right - left, 1), Math.max(bottom - top, 1));
  }

  line(points, colour, dashes = [], lineWidth = 1.5) {
    Object.assign(this.pen, { strokeStyle: colour, lineWidth }).setLineDash(dashes);
    this.pen.beginPath();
    for (const [x, y] of points) this.pen.lineTo(this.across(x), this.down(y));
    this.pen.stroke();
  }

  upright(x, colour, dashes) {
    this.line(this.view.y.map((y) => [x, y]), colour, dashes);
  }

  dot(x, y, r, fill, stroke = "none") {
    const node = this.svg.appendChild(document.createElementNS(this.svg.namespaceURI, "circle"));
    const attributes = { cx: this.across(x), cy: this.down(y), r, fill, stroke, "stroke-width": 2 };
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  }

  shows(side, value) {
    return this.view[side][0] <= value && value <= this.view[side][1];
  }
}
