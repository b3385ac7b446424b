// Histograms, heat maps and curves.

/** `steps` are the upper ends of the colour levels after level 0. */
const METRICS = {
  ratio: {
    name: "error / bound",
    firstExponent: -11,
    steps: [1 / 64, 1 / 16, 1 / 4, 1 / 2, 1],
    labels: ["0", "≤ 1/64", "≤ 1/16", "≤ 1/4", "≤ 1/2", "≤ 1"],
  },
  ulp: {
    name: "error in ULP",
    firstExponent: -1,
    steps: [0.5, 4, 64, 1024, Infinity],
    labels: ["0", "≤ 1/2", "≤ 4", "≤ 64", "≤ 1024", "more"],
  },
};
const FRAME = { width: 300, height: 160, left: 42, right: 292, top: 10, bottom: 122 };

function levelOf(value, metric) {
  if (value === 0) return "level0";
  const step = METRICS[metric].steps.findIndex((limit) => value <= limit);
  return step < 0 ? "failing" : `level${step + 1}`;
}

function legend(metric, ...extras) {
  const entries = [...METRICS[metric].labels.map((label, level) => [`level${level}`, label]), ...extras];
  return html("div", { class: "legend" }, entries.map(([name, label]) => html("span", {}, html("i", { class: name }), label)));
}

function figure(attributes, title, note, ...content) {
  return html("figure", attributes, html("figcaption", {}, html("b", {}, title), html("span", {}, note)), content);
}

const text = (x, y, anchor, words) => svg("text", { x, y, "text-anchor": anchor }, words);
const rule = (y, label, name = "grid") => [
  svg("line", { class: name, x1: FRAME.left, x2: FRAME.right, y1: y, y2: y }),
  text(FRAME.left - 4, y + 3.5, "end", label),
];
function frame(description, axisName, ...content) {
  const attributes = { viewBox: `0 0 ${FRAME.width} ${FRAME.height}`, role: "img", "aria-label": description };
  return svg("svg", attributes, ...content, text((FRAME.left + FRAME.right) / 2, FRAME.height - 6, "middle", axisName));
}

/** A logarithmic axis over whole decades, with a separate floor for 0. */
function decades(low, high) {
  const floor = FRAME.bottom - 14;
  const heightOf = (value) =>
    value === 0 ? FRAME.bottom : floor - ((floor - FRAME.top) * (Math.log10(value) - low)) / (high - low);
  const rules = rule(FRAME.bottom, "0");
  for (let power = high; power >= low; power -= Math.ceil((high - low) / 5)) {
    rules.push(...rule(heightOf(10 ** power), brief(Number(`1e${power}`))));
  }
  return { heightOf, rules };
}

const powerOfTwo = (exponent) => (exponent < 0 ? `1/${2 ** -exponent}` : String(2 ** exponent));

function histogram(counts, metric, title, note) {
  const { name, firstExponent } = METRICS[metric];
  const all = counts.reduce((sum, count) => sum + count);
  const attributes = { id: `${metric}-histogram` };
  if (all === 0) return figure(attributes, title, "No element of the selection has one.");
  const { heightOf, rules } = decades(0, Math.max(1, Math.ceil(Math.log10(Math.max(...counts)))));
  const step = (FRAME.right - FRAME.left) / (BINS + 1);
  const edge = (bin) => powerOfTwo(firstExponent + bin - 1);
  const describe = (bin) => {
    const range = bin === 0 ? "exactly 0" : bin === BINS - 1 ? `above ${edge(bin - 1)}` : `up to ${edge(bin)}`;
    return `${range}: ${counted(counts[bin], "element")} (${percent(counts[bin], all)})`;
  };
  // Exact zeros stand apart, since no logarithmic axis has a place for them.
  const leftOf = (bin) => FRAME.left + step * (bin === 0 ? 0 : bin + 1);
  const bars = counts.map((count, bin) => {
    const kind = bin === 0 ? "zero" : metric === "ratio" && bin === BINS - 1 ? "over" : "";
    const y = heightOf(count);
    const box = { class: `mark ${kind}`, x: leftOf(bin) + 1, y, width: step - 2, height: FRAME.bottom - y };
    return count > 0 && svg("rect", box, svg("title", {}, describe(bin)));
  });
  const ticks = (metric === "ratio" ? [2, 6, 9, 12] : [1, 3, 6, 9, 12]).map((bin) => {
    const x = leftOf(bin + 1);
    const limit = metric === "ratio" && bin === BINS - 2;
    const line = { class: limit ? "limit" : "grid", x1: x, x2: x, y1: FRAME.top, y2: FRAME.bottom + 4 };
    return [svg("line", line), text(x, FRAME.bottom + 15, "middle", edge(bin))];
  });
  const description = counts.flatMap((count, bin) => (count > 0 ? [describe(bin)] : [])).join("; ");
  const zero = text(FRAME.left + step / 2, FRAME.bottom + 15, "middle", "0");
  return figure(attributes, title, note, frame(description, `${name}; the end bins are open`, rules, ticks, zero, bars));
}

/** The largest size in a bin of a size axis. */
const sizeAt = (bin) => (bin === 0 ? "0" : bin > 14 ? `2^${bin - 1}` : String(2 ** (bin - 1)));
const labelAt = (axis, bin) => axis.labels[bin] ?? `≤ ${sizeAt(bin)}`;
const describeCell = (cell) =>
  `${counted(cell.elements, "element")}; largest error / bound ${brief(cell.ratio)}; largest error ${brief(cell.ulp)} ULP`;

function binsOn(axis, used) {
  const first = axis.labels.length > 0 ? 0 : Math.min(...used);
  const count = axis.labels.length || Math.max(...used) - first + 1;
  return Array.from({ length: count }, (_, i) => first + i);
}

function heatMap([across, down], cells, metric) {
  const columns = binsOn(across, cells.map((cell) => cell.x));
  const rows = down ? binsOn(down, cells.map((cell) => cell.y)).reverse() : [0];
  const square = (x, y) => {
    const cell = cells.find((each) => each.x === x && each.y === y);
    if (!cell) return html("td", { class: "blank", title: "no element" }, "\u00a0");
    const level = cell.ratio > 1 ? "failing" : levelOf(cell[metric], metric);
    return html("td", { class: level, title: describeCell(cell) }, brief(cell[metric]));
  };
  const row = (y, index) =>
    html("tr", {},
      down && index === 0 && html("th", { class: "axis upright", rowspan: rows.length }, html("span", {}, down.name)),
      down && html("th", { scope: "row" }, labelAt(down, y)),
      columns.map((x) => square(x, y)));
  const corner = () => down && html("th", { colspan: 2 });
  return html("div", { class: "scroll" }, html("table", { class: "heat" },
    rows.map(row),
    html("tr", {}, corner(), columns.map((x) => html("th", { scope: "col" }, labelAt(across, x)))),
    html("tr", {}, corner(), html("th", { class: "axis", colspan: columns.length }, across.name))));
}

function curve(axis, cells, metric) {
  const bins = binsOn(axis, cells.map((cell) => cell.x));
  const powers = cells.map((cell) => Math.log10(cell[metric])).filter(Number.isFinite);
  const high = Math.ceil(Math.max(0, ...powers));
  const { heightOf, rules } = decades(Math.floor(Math.min(high - 1, ...powers)), high);
  const xOf = (bin) => FRAME.left + ((FRAME.right - FRAME.left) * (bin - bins[0] + 0.5)) / bins.length;
  const yOf = (cell) => Math.max(heightOf(cell[metric]), FRAME.top - 6);
  const sorted = cells.toSorted((a, b) => a.x - b.x);
  const describe = (cell) => `${axis.name} ${labelAt(axis, cell.x)}: ${describeCell(cell)}`;
  const dot = (cell) =>
    svg("circle", { class: cell.ratio > 1 ? "mark over" : "mark", cx: xOf(cell.x), cy: yOf(cell), r: 3.5 },
      svg("title", {}, describe(cell)));
  // The line breaks where a bin is empty: nothing was measured there.
  const stroke = (cell, i) => `${sorted[i - 1]?.x === cell.x - 1 ? "L" : "M"}${xOf(cell.x)},${yOf(cell)}`;
  const ticks = bins.filter((_, i) => i % Math.ceil(bins.length / 7) === 0);
  return frame(sorted.map(describe).join(". "), `${axis.name}, rounded up to a power of two`,
    rules,
    metric === "ratio" && rule(heightOf(1), "", "limit"),
    ticks.map((bin) => text(xOf(bin), FRAME.bottom + 15, "middle", sizeAt(bin))),
    svg("path", { class: "trace", d: sorted.map(stroke).join("") }),
    sorted.map(dot));
}

const isCurve = ({ axes }) => axes.length === 1 && axes[0].labels.length === 0;

/** A heat map of one metric, or a curve for each. */
function plotFigures(plot, metric) {
  const { axes } = plot;
  const cells = [...plot.cells.values()];
  const titleOf = (key) => `Largest ${METRICS[key].name} ${axes.length === 1 ? `against ${axes[0].name}` : "in each bin"}`;
  const elements = counted(cells.reduce((sum, cell) => sum + cell.elements, 0), "element");
  if (isCurve(plot)) {
    return Object.keys(METRICS).map((key) =>
      figure({ class: `${key}-curve` }, titleOf(key), `${elements}. Log scales.`, curve(axes[0], cells, key)));
  }
  return figure({ class: "wide" }, titleOf(metric), elements, heatMap(axes, cells, metric),
    legend(metric, ["failing", "out of bounds"], ["blank", "no element"]));
}
