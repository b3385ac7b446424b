// The data: unpacking, filtering and totals. It touches no element.

/** Worst first. "excused" is a failure that is waived, or known to the baseline. */
const STATUSES = ["crash", "fail", "excused", "convention", "pass", "unconstrained", "unsupported"];
const BINS = 14;

async function unpack(base64) {
  const letters = atob(base64);
  const bytes = new Uint8Array(letters.length);
  for (let i = 0; i < bytes.length; ++i) bytes[i] = letters.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

/** Errors that are not finite are written as strings. */
const magnitude = (value) => (typeof value === "string" ? Infinity : value);
const failsGate = (status) => status === "fail" || status === "crash";
const isFailure = (status) => failsGate(status) || status === "excused";

/** Adds to each result what the page groups it by. */
function prepare({ report, failures, cases }) {
  for (const result of report.results) {
    const [variant = "", suite = ""] = result.id.slice(result.op.length + 1).split("/");
    const excused = result.verdict === "waived" || (failsGate(result.verdict) && result.excuse);
    Object.assign(result, { variant, suite, status: excused ? "excused" : result.verdict });
    result.rank = STATUSES.indexOf(result.status);
    result.ratio = magnitude(result.max_ratio);
    result.lowerId = result.id.toLowerCase();
  }
  failures.forEach(({ index, command }, order) => Object.assign(report.results[index], { command, order }));
  for (const saved of cases) report.results[saved.index].saved = saved;
  return report;
}

function containsInOrder(text, pieces) {
  let at = 0;
  return pieces.every((piece) => {
    const found = text.indexOf(piece, at);
    at = found + piece.length;
    return found >= 0;
  });
}

/** A missing or empty field of `filter` allows anything. */
function filtered(results, filter) {
  const globs = (filter.text ?? "").toLowerCase().split(/\s+/).map((word) => word.split("*"));
  const fields = ["op", "variant", "suite", "direction", "status"].filter((field) => filter[field]);
  return results.filter(
    (result) =>
      fields.every((field) => result[field] === filter[field]) &&
      globs.every((pieces) => containsInOrder(result.lowerId, pieces)),
  );
}

/** The worst status and ratio of some results. An excused failure's ratio counts too. */
function worstOf(results) {
  let rank = STATUSES.length - 1;
  let ratio = 0;
  for (const result of results) {
    rank = Math.min(rank, result.rank);
    ratio = Math.max(ratio, result.ratio);
  }
  return { rank, status: STATUSES[rank], ratio };
}
const worstFirst = (a, b) => a.rank - b.rank || (a.ratio === b.ratio ? 0 : b.ratio - a.ratio);

function addPlot(plots, plot, axes) {
  const key = plot.axes.join();
  if (!plots.has(key)) plots.set(key, { axes: plot.axes.map((index) => axes[index]), cells: new Map() });
  const { cells } = plots.get(key);
  for (const [x, y, elements, ratio, ulp] of plot.cells) {
    const place = y * 65536 + x;
    if (!cells.has(place)) cells.set(place, { x, y, elements: 0, ratio: 0, ulp: 0 });
    const cell = cells.get(place);
    cell.elements += elements;
    cell.ratio = Math.max(cell.ratio, magnitude(ratio));
    cell.ulp = Math.max(cell.ulp, magnitude(ulp));
  }
}

/** "best / typical", of one tensor of the results or of all. It pools them as the terminal does. */
function sharpnessOf(results, only) {
  const parts = results
    .flatMap((result) => Object.entries(result.sharpness))
    .filter(([name]) => !only || name === only)
    .map(([, { best, typical, elements }]) => ({ best: magnitude(best), typical: magnitude(typical), elements }))
    .sort((a, b) => a.typical - b.typical || 0);
  let rest = parts.reduce((sum, part) => sum + part.elements, 0) / 2;
  const median = parts.find((part) => (rest -= part.elements) < 0);
  const best = parts.reduce((least, part) => Math.min(least, part.best), Infinity);
  return median ? `${brief(best)} / ${brief(median.typical)}` : "-";
}

/** Totals over one tensor of the results, or over all of them if `only` is empty. */
function totalsOf(results, only, axes) {
  const empty = () => new Array(BINS).fill(0);
  const total = { cases: 0, elements: 0, vacuous: 0, ulp: 0, ratio: 0, ulps: empty(), ratios: empty() };
  total.plots = new Map();
  for (const result of results) {
    total.cases += result.cases;
    for (const [name, tensor] of Object.entries(result.tensors)) {
      if (only && name !== only) continue;
      total.elements += tensor.elements;
      total.vacuous += tensor.vacuous;
      total.ulp = Math.max(total.ulp, magnitude(tensor.max_ulp));
      total.ratio = Math.max(total.ratio, magnitude(tensor.max_ratio));
      tensor.ulps.forEach((count, bin) => (total.ulps[bin] += count));
      tensor.ratios.forEach((count, bin) => (total.ratios[bin] += count));
      for (const plot of tensor.plots ?? []) addPlot(total.plots, plot, axes);
    }
  }
  return total;
}
