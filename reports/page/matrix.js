// The table of ops and variants, by suite and direction.

const VARIANTS_AT_FIRST = 20;
const STATUS_MARKS = {
  crash: ["failing", "crash"],
  fail: ["failing", "FAIL"],
  excused: ["doubtful", "exc."],
  convention: ["doubtful", "conv."],
  unconstrained: ["blank", "open"],
  unsupported: ["blank", "n/a"],
};

class Matrix {
  /** `onSelect` gets a filter: an op, perhaps a variant, perhaps a suite and a direction. */
  constructor(table, onSelect) {
    this.table = table;
    this.onSelect = onSelect;
    this.limits = new Map(); // How many variants each op shows, once the reader has chosen.
    table.addEventListener("keydown", (event) => this.move(event));
    table.addEventListener("focusin", (event) => this.makeTabStop(event.target));
  }

  show(results, order, selection) {
    Object.assign(this, { results, order, selection });
    const suites = [...Map.groupBy(results, (result) => result.suite).keys()].sort();
    const directions = ["forward", "adjoint"].filter((name) => results.some((result) => result.direction === name));
    this.columns = suites.flatMap((suite) => directions.map((direction) => ({ suite, direction })));
    const ops = this.ordered(Map.groupBy(results, (result) => result.op));
    const head = html("thead", {},
      html("tr", {}, html("th"), suites.map((suite) => html("th", { colspan: directions.length }, suite))),
      html("tr", {}, html("th", { class: "corner" }, "op (variants)"), this.columns.map(({ direction }) =>
        html("th", { title: direction }, direction === "forward" ? "fwd" : "adj"))));
    const body = html("tbody", {}, ops.map((op, index) => this.rowsOf(op, ops.length <= 2 || (index === 0 && failsGate(op.status)))));
    replaceContent(this.table, results.length > 0 ? [head, body] : html("caption", {}, "No result matches the filters."));
    this.makeTabStop(this.table.querySelector("button"));
  }

  ordered(groups) {
    const rows = Array.from(groups, ([name, results]) => ({ name, results, ...worstOf(results) }));
    const byName = (a, b) => (a.name < b.name ? -1 : 1);
    return rows.sort(this.order === "worst" ? (a, b) => worstFirst(a, b) || byName(a, b) : byName);
  }

  rowsOf(op, openAtFirst) {
    const variants = Map.groupBy(op.results, (result) => result.variant);
    const limit = this.limits.get(op.name) ?? (openAtFirst ? VARIANTS_AT_FIRST : 0);
    const toggle = html("button", {
      class: "toggle", tabindex: -1, "aria-expanded": String(limit > 0), "aria-label": `Variants of ${op.name}`,
      click: (event) => this.setLimit(op.name, limit > 0 ? 0 : VARIANTS_AT_FIRST, event.target),
    }, limit > 0 ? "▾" : "▸");
    const count = html("small", { title: counted(variants.size, "variant") }, `(${whole(variants.size)})`);
    const rows = [this.row("op", { op: op.name }, op.results, toggle, [op.name, count])];
    if (limit === 0) return rows;
    for (const { name, results } of this.ordered(variants).slice(0, limit)) {
      rows.push(this.row("variant", { op: op.name, variant: name }, results, false, name));
    }
    if (variants.size > limit) {
      const click = (event) => this.setLimit(op.name, limit + 200, event.target);
      const more = html("button", { tabindex: -1, click }, `Show more (${whole(variants.size - limit)} left)`);
      rows.push(html("tr", { class: "rest" }, html("th", {}, more)));
    }
    return rows;
  }

  row(kind, scope, results, toggle, label) {
    const cell = (column) => {
      const inside = results.filter((each) => each.suite === column.suite && each.direction === column.direction);
      if (inside.length === 0) return html("td");
      const { status, ratio } = worstOf(inside);
      const [level, mark] = STATUS_MARKS[status] ?? [levelOf(ratio, "ratio"), brief(ratio)];
      const title = `${column.suite}, ${column.direction}: ${counted(inside.length, "result")}, at worst ${status}`;
      return html("td", { class: level }, this.chooser({ ...scope, ...column }, { title }, mark));
    };
    const name = html("th", { scope: "row" }, html("div", {}, toggle, this.chooser(scope, { class: "name" }, label)));
    return html("tr", { class: kind }, name, this.columns.map(cell));
  }

  chooser(scope, attributes, label) {
    const click = (event) => {
      this.select(scope);
      event.currentTarget.setAttribute("aria-current", "true");
    };
    const current = JSON.stringify(scope) === JSON.stringify(this.selection);
    return html("button", { ...attributes, tabindex: -1, "aria-current": current && "true", click }, label);
  }

  select(scope) {
    this.table.querySelector("[aria-current]")?.removeAttribute("aria-current");
    this.selection = scope;
    this.onSelect(scope);
  }

  setLimit(op, limit, button) {
    const row = button.closest("tr").rowIndex;
    this.limits.set(op, limit);
    this.show(this.results, this.order, this.selection);
    this.table.rows[row].querySelector("button").focus();
  }

  /** The table is one stop for Tab, however many buttons it has. */
  makeTabStop(button) {
    this.table.querySelector('[tabindex="0"]')?.setAttribute("tabindex", -1);
    button?.setAttribute("tabindex", 0);
  }

  move(event) {
    const cell = event.target.closest("td, th");
    const row = cell.parentElement;
    const buttons = [...row.querySelectorAll("button")];
    const beside = (step) => buttons[buttons.indexOf(event.target) + step];
    const inRow = (other) =>
      other?.cells[cell.cellIndex]?.querySelector("button:last-child") ?? other?.querySelector("button");
    const targets = {
      ArrowLeft: beside(-1),
      ArrowRight: beside(1),
      ArrowUp: inRow(row.previousElementSibling),
      ArrowDown: inRow(row.nextElementSibling),
    };
    if (!(event.key in targets)) return;
    event.preventDefault();
    targets[event.key]?.focus();
  }
}
