// Draws a tape: a strip of all its steps, and below it some of them with the arrays that join them.

const STEP_STATES = {
  wrong: "the gradient first goes wrong here",
  cause: "has a part in that",
  spoiled: "wrong too, or passes a fault on",
  "not-judged": "not judged",
  sampled: "right on a sample",
  right: "right",
  idle: "no gradient passes",
};
const SHOWN_STEPS = 17;
const ROW = 26;
const MARGIN = 120;

/** For each step, the last earlier one to write each array that it takes. */
function flowsOf(steps) {
  const writers = new Map();
  return steps.map(({ reads = [], writes = [] }, index) => {
    const sources = [...new Set([...reads, ...writes])].filter((name) => writers.has(name));
    const flows = sources.map((name) => ({ name, from: writers.get(name) }));
    for (const name of writes) writers.set(name, index);
    return flows;
  });
}

/** One bar for each run of steps in one state. Those that matter most are drawn last, and never too thin to see. */
function tapeStrip(steps, first, onChoose) {
  const runs = [];
  steps.forEach(({ state }, index) => {
    if (runs.at(-1)?.state !== state) runs.push({ state, index, count: 0 });
    runs.at(-1).count += 1;
  });
  const order = Object.keys(STEP_STATES);
  runs.sort((a, b) => order.indexOf(b.state) - order.indexOf(a.state));
  const bar = (index, count, attributes) => {
    const width = Math.max(count, steps.length / 200);
    return svg("rect", { x: Math.min(index, steps.length - width), width, ...attributes });
  };
  const click = (event) => {
    const box = event.currentTarget.getBoundingClientRect();
    onChoose(Math.floor(((event.clientX - box.left) / box.width) * steps.length));
  };
  return svg("svg", { class: "strip", viewBox: `0 0 ${steps.length} 10`, preserveAspectRatio: "none", click, role: "img", "aria-label": "All steps" },
    runs.map(({ state, index, count }) => bar(index, count, { class: state, y: 0, height: 8 })),
    bar(first, Math.min(SHOWN_STEPS, steps.length), { class: "shown", y: 9, height: 1 }));
}

function tapeRows(steps, flows, first) {
  const shown = steps.slice(first, first + SHOWN_STEPS);
  const middle = (index) => (index - first + 0.5) * ROW;
  const arc = (to, { name, from }) => {
    const start = Math.max(middle(from), -ROW);
    const bulge = MARGIN - 16 - Math.min(MARGIN - 8, 12 + 14 * (to - from));
    const d = `M${MARGIN - 16},${start} C${bulge},${start} ${bulge},${middle(to)} ${MARGIN - 16},${middle(to)}`;
    return svg("path", { d }, svg("title", {}, `${name}: from step ${from + 1} to step ${to + 1}`));
  };
  const row = ({ name, place, reads = [], writes = [], state }, offset) =>
    html("li", { class: state, "aria-current": state === "wrong" && "step" },
      html("span", { class: "note" }, whole(first + offset + 1)),
      html("b", {}, name),
      html("code", {}, place),
      html("span", { class: "note", title: `${reads.join(", ")} → ${writes.join(", ")}` },
        reads.join(", "), writes.length > 0 && ` → ${writes.join(", ")}`),
      html("span", { class: "state" }, STEP_STATES[state]));
  return html("div", { class: "rows" },
    svg("svg", { width: MARGIN, height: shown.length * ROW, "aria-hidden": "true" },
      shown.map((_, offset) => flows[first + offset].map((flow) => arc(first + offset, flow))),
      shown.map(({ state }, offset) => svg("circle", { class: state, cx: MARGIN - 16, cy: middle(first + offset), r: state === "wrong" ? 8 : 5 }))),
    html("ol", {}, shown.map(row)));
}

function tapeCard({ id, status, tape: steps }) {
  const flows = flowsOf(steps);
  const card = html("div", { class: "tape" });
  function show(centre) {
    const first = Math.max(0, Math.min(centre - (SHOWN_STEPS >> 1), steps.length - SHOWN_STEPS));
    const move = (label, by, isAtEnd) =>
      html("button", { type: "button", disabled: isAtEnd && "", click: () => show(first + (SHOWN_STEPS >> 1) + by) }, label);
    replaceContent(card,
      html("div", { class: "heading" },
        html("h3", {}, html("code", {}, id), ` ${status}, ${counted(steps.length, "step")}`),
        steps.length > SHOWN_STEPS && html("span", {},
          move("Earlier", -SHOWN_STEPS, first === 0), " ", move("Later", SHOWN_STEPS, first + SHOWN_STEPS >= steps.length))),
      tapeStrip(steps, first, show),
      tapeRows(steps, flows, first));
  }
  const marked = ["wrong", "not-judged"].map((wanted) => steps.findLastIndex(({ state }) => state === wanted));
  show(marked.find((index) => index >= 0) ?? 0);
  return card;
}

function showTapes(results) {
  const tapes = results.filter((result) => result.tape).sort((a, b) => a.rank - b.rank);
  showList(byId("tapes"), `${counted(tapes.length, "tape")}; the backward pass runs from the last step to the first`, tapes, tapeCard, 2);
}
