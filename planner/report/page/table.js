// Tables that sort by value, and keep their order when their rows change. Text is only ever put into text nodes.

const MAX_ROWS = 1000;
const byId = (id) => document.getElementById(id);
const grouped = new Intl.NumberFormat("en-US").format;
const largest = (values) => values.reduce((a, b) => Math.max(a, b), 0);
const collator = new Intl.Collator("en", { numeric: true });

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function button(text, onclick) {
  return Object.assign(element("button", text), { onclick });
}

function lines(texts) {
  return texts.map((text) => element("div", text));
}

// A column has a `label`, and the `key` of its value in a row. It may say how to `show` a number, ask for a `bar`, or
// hold the row's name, which leads to `choose(row)` if the row has an `owner`.
class Table {
  constructor(id) {
    this.root = byId(id);
    this.chosen = null;
  }

  show(columns, rows) {
    const isKnown = ({ key }) => !rows.length || rows.some((row) => row[key] != null);
    this.columns = columns.filter(isKnown).map((column) => ({
      ...column,
      isNumber: rows.every((row) => typeof row[column.key] !== "string"),
      most: column.bar && largest(rows.map((row) => row[column.key] ?? 0)),
    }));
    this.rows = rows;
    const whole = element("table");
    this.head = whole.createTHead().insertRow();
    this.body = whole.createTBody();
    this.rest = element("p");
    for (const column of this.columns) {
      const cell = this.head.appendChild(element("th", "", column.isNumber ? "number" : ""));
      cell.append(button(column.label, () => this.sortBy(column)));
    }
    this.root.replaceChildren(whole, this.rest);
    this.fill();
  }

  sortBy({ key, isNumber }) {
    this.order = { key, falls: this.order?.key === key ? !this.order.falls : isNumber };
    this.fill();
  }

  filter(test) {
    this.test = test;
    this.fill();
  }

  mark(owner) {
    this.chosen = owner;
    if (this.rows) this.fill();
  }

  sorted() {
    const { key, falls } = this.order ?? {}, column = this.columns.find((each) => each.key === key);
    const rows = this.rows.filter(this.test ?? (() => true));
    if (!column) return rows;
    const compare = column.isNumber ? (a, b) => (a ?? -1) - (b ?? -1) : collator.compare;
    return rows.sort((a, b) => compare(a[key], b[key]) * (falls ? -1 : 1));
  }

  fill() {
    const rows = this.sorted(), isChosen = (row) => this.chosen !== null && row.owner === this.chosen;
    this.columns.forEach(({ key }, i) => {
      const direction = this.order?.falls ? "descending" : "ascending";
      this.head.children[i].ariaSort = key === this.order?.key ? direction : null;
    });
    this.body.replaceChildren(...rows.filter((row, i) => i < MAX_ROWS || isChosen(row)).map((row) => {
      const line = Object.assign(element("tr"), { ariaSelected: isChosen(row) || null });
      line.append(...this.columns.map((column) => this.cell(column, row)));
      return line;
    }));
    const first = `The first ${grouped(MAX_ROWS)} of ${grouped(rows.length)} rows.`;
    this.rest.textContent = rows.length > MAX_ROWS ? first : rows.length ? "" : "None.";
  }

  cell({ key, isNumber, show = grouped, most, choose }, row) {
    const value = row[key];
    if (key === "name") {
      const cell = Object.assign(element("td", "", "name"), { title: row.full ?? "" });
      cell.append(choose && row.owner != null ? button(value, () => choose(row)) : element("span", value));
      return cell;
    }
    if (!isNumber) return element("td", value ?? "");
    const cell = element("td", value == null ? "" : show(value, row), most ? "number bar" : "number");
    if (most) cell.style.setProperty("--share", `${(100 * value) / most}%`);
    return cell;
  }
}
