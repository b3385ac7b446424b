// The sections of the page, and what ties the filters to them.

function commandLine(command) {
  const code = html("code", {}, command);
  const copy = async (event) => {
    getSelection().selectAllChildren(code);
    // The clipboard is closed to pages served over plain HTTP, and then the selection has to do.
    const copied = await navigator.clipboard?.writeText(command).then(() => true, () => false);
    event.target.textContent = copied ? "Copied" : "Selected";
  };
  return html("div", { class: "command" }, code, html("button", { type: "button", click: copy }, "Copy"));
}

function inputsOf({ counterexample, saved }, open) {
  if (!counterexample) return false;
  if (!saved) return html("p", { class: "note" }, `The inputs are in ${counterexample}, which this page does not hold.`);
  const file = { download: counterexample.split("/").pop(), href: `data:application/json,${encodeURIComponent(saved.text)}` };
  return html("details", { open: open && "" },
    html("summary", {}, `Inputs: ${counterexample}`),
    html("pre", {}, saved.text),
    saved.whole ? html("a", file, "Save this case") : html("p", { class: "note" }, "The file holds the rest."));
}

function failureCard(result, index) {
  return html("div", { class: `finding ${result.status}` },
    html("b", {}, result.status),
    html("code", {}, result.id),
    ` ${result.direction}${result.where ? `, ${result.where}` : ""}`,
    html("pre", {}, (result.diagnostic ?? []).join("\n")),
    result.excuse && html("p", {}, `Does not fail the gate: ${result.excuse}`),
    commandLine(result.command),
    !result.tape && inputsOf(result, index === 0 && result.order === 0));
}

function showList(section, title, items, render, first) {
  section.hidden = items.length === 0;
  replaceContent(section, html("h2", {}, title), paged(items, render, first));
}

function showFailures(results) {
  const failures = results.filter((result) => isFailure(result.status)).sort((a, b) => a.order - b.order);
  const excused = failures.filter((result) => result.status === "excused").length;
  const title = counted(failures.length - excused, "failure") + (excused > 0 ? `, and ${whole(excused)} excused` : "");
  showList(byId("failures"), title, failures, failureCard, 3);
}

function showRun(report) {
  const assumptions = byId("assumptions");
  assumptions.hidden = report.assumptions.length === 0;
  replaceContent(assumptions,
    html("summary", {}, `These results rest on ${counted(report.assumptions.length, "assumption")} about the hardware`),
    html("ul", {}, report.assumptions.map((assumption) => html("li", {}, assumption))));
  const objection = ({ kind, id, message }) =>
    html("div", { class: "finding" }, html("b", {}, kind), html("code", {}, id), html("pre", {}, message));
  const title = `${counted(report.objections.length, "objection")} from the baseline or the waivers`;
  showList(byId("objections"), title, report.objections, objection, 5);
}

function resultLine(result) {
  const measures = `${counted(result.cases, "case")}, ${counted(result.elements, "element")}, error / bound ${brief(result.ratio)}`;
  const sharpness = Object.keys(result.sharpness).map((name) => `; ${name} would fail at ${sharpnessOf([result], name)}`);
  return html("div", { class: "result" },
    html("code", {}, result.id),
    html("p", { class: "note" }, `${result.direction}: ${result.status}; ${measures}`, sharpness),
    result.diagnostic && html("pre", {}, result.diagnostic.join("\n")));
}

/** The charts of the results that pass the filters and lie in the matrix's selection. */
class Detail {
  tensor = "";
  metric = "ratio";

  constructor(section, axes, onWiden) {
    Object.assign(this, { section, axes, onWiden });
  }

  show(results, scope) {
    Object.assign(this, { results, scope });
    const tensors = new Set();
    for (const result of results) for (const name of Object.keys(result.tensors)) tensors.add(name);
    if (!tensors.has(this.tensor)) this.tensor = "";
    const total = totalsOf(results, this.tensor, this.axes);
    const facts = [
      ["Results", whole(results.length)],
      ["Cases", whole(total.cases)],
      ["Elements", whole(total.elements)],
      ["Vacuous", percent(total.vacuous, total.elements)],
      ["Worst ratio", brief(total.ratio)],
      ["Worst ULP", brief(total.ulp)],
      ["Least relative error that would fail: best / typical", sharpnessOf(results, this.tensor)],
    ];
    const ops = new Set(results.map((result) => result.op));
    replaceContent(this.section,
      html("div", { class: "heading" },
        html("h2", {}, Object.values(scope).join(" / ") || (ops.size === 1 ? [...ops][0] : "All that is shown")),
        scope.op && html("button", { type: "button", click: this.onWiden }, "Show all"),
        this.picker("tensor", "Result", [["", "all"], ...[...tensors].sort().map((name) => [name, name])])),
      html("dl", {}, facts.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value)))),
      html("div", { class: "charts" },
        histogram(total.ratios, "ratio", "Elements by error / bound", "Log scales. Right of the dashed line fails."),
        histogram(total.ulps, "ulp", "Elements by error in ULP", "Log scales. Vacuous elements are left out.")),
      this.plots([...total.plots.values()], ops.size),
      html("details", { id: "results" },
        html("summary", {}, `${counted(results.length, "result")}, worst first`),
        paged(results.toSorted(worstFirst), resultLine, 20)));
  }

  /** Two ops may give an axis the same name and another meaning, so plots are of one op. */
  plots(plots, ops) {
    if (plots.length === 0) return false;
    const title = html("h3", {}, "Error against input");
    if (ops > 1) return html("div", { class: "heading" }, title, html("p", { class: "note" }, "Choose one op to see it."));
    const metrics = Object.entries(METRICS).map(([key, { name }]) => [key, name]);
    plots.sort((a, b) => b.axes.length - a.axes.length);
    return [
      html("div", { class: "heading" }, title, !plots.every(isCurve) && this.picker("metric", "Show", metrics)),
      html("div", { class: "charts" }, plots.map((plot) => plotFigures(plot, this.metric))),
    ];
  }

  picker(field, label, choices) {
    const change = (event) => {
      this[field] = event.target.value;
      this.show(this.results, this.scope);
      byId(field).focus();
    };
    const options = choices.map(([value, name]) => html("option", { value, selected: value === this[field] && "" }, name));
    return html("label", {}, `${label} `, html("select", { id: field, change }, options));
  }
}

/** The filters live in the address too, so that a view can be linked to. */
function setUpFilters(form, results, onChange) {
  for (const select of form.querySelectorAll("select")) {
    const groups = Map.groupBy(results, (result) => result[select.name]);
    for (const value of [...groups.keys()].sort()) {
      select.append(html("option", { value }, `${value} (${whole(groups.get(value).length)})`));
    }
  }
  const apply = () => {
    const chosen = [...new FormData(form)].filter(([, value]) => value);
    onChange(Object.fromEntries(chosen));
    history.replaceState(null, "", `#${new URLSearchParams(chosen)}`);
  };
  const load = (fragment) => {
    const given = new URLSearchParams(fragment);
    for (const field of form.querySelectorAll("[name]")) {
      field.value = given.get(field.name) ?? "";
      if (field.selectedIndex < 0) field.value = "";
    }
    apply();
  };
  form.addEventListener("input", apply);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("reset", () => load(""));
  addEventListener("hashchange", () => load(location.hash.slice(1)));
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === form.elements.text) return;
    event.preventDefault();
    form.elements.text.focus();
  });
  load(location.hash.slice(1));
}

function toggleTheme() {
  const { style } = document.documentElement;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
}

async function main() {
  byId("theme").addEventListener("click", toggleTheme);
  const report = prepare(await unpack(byId("data").textContent));
  let shown = report.results;
  const detail = new Detail(byId("detail"), report.axes, () => matrix.select({}));
  const matrix = new Matrix(byId("matrix"), (scope) => detail.show(filtered(shown, scope), scope));
  const order = byId("order");
  if (!report.results.some((result) => isFailure(result.status))) order.value = "name";
  order.addEventListener("change", () => matrix.show(shown, order.value, matrix.selection));
  byId("matrix-legend").append(legend("ratio",
    ["failing", "fails"], ["doubtful", "excused, or another convention"], ["blank", "open or unsupported"]));
  showRun(report);
  setUpFilters(byId("filters"), report.results, (filter) => {
    shown = filtered(report.results, filter);
    byId("shown").textContent = `${whole(shown.length)} of ${counted(report.results.length, "result")}`;
    showFailures(shown);
    showTapes(shown);
    matrix.show(shown, order.value, {});
    detail.show(shown, {});
  });
  byId("loading").hidden = true;
  document.querySelector("main").hidden = false;
}

main().catch((error) => {
  byId("loading").textContent = `This browser could not show the results (${error}); report.json holds the same data.`;
  throw error;
});
