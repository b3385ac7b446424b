// Builds elements. Text only ever becomes a text node, so no name in a report can become markup.

const byId = (id) => document.getElementById(id);

/** Control characters, and those that reorder text, shown as escapes. */
function visible(text) {
  return text.replace(/[\0-\t\v-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, (letter) => {
    const code = letter.charCodeAt(0);
    return (code < 256 ? "\\x" : "\\u") + code.toString(16).padStart(2, "0");
  });
}

/** An attribute that is a function is a listener. Attributes and children that are false are left out. */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false) element.setAttribute(name, value);
  }
  for (const child of children.flat(2)) {
    if (child) element.append(typeof child === "string" ? visible(child) : child);
  }
  return element;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function replaceContent(element, ...children) {
  element.replaceChildren();
  fill(element, {}, children);
}

/** Shows `first` items, and more each time that its button is pressed. */
function paged(items, render, first, step = 50) {
  const list = html("div", { class: "items" });
  let shown = 0;
  const more = html("button", { type: "button", class: "more", click: () => show(step) });
  function show(count) {
    list.append(...items.slice(shown, (shown += count)).map(render));
    more.textContent = `Show more (${whole(items.length - shown)} left)`;
    more.hidden = shown >= items.length;
  }
  show(first);
  return [list, more];
}

const WHOLE = new Intl.NumberFormat("en-US");
const whole = (count) => WHOLE.format(count);
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (part, all) => `${((100 * part) / Math.max(all, 1)).toFixed(1)}%`;

/** Two digits, rounded up, so that a ratio just above 1 never reads as 1. */
function brief(value) {
  if (!Number.isFinite(value)) return "∞";
  if (value === 0) return "0";
  let rounded = Number(value.toPrecision(2));
  if (rounded < value) rounded = Number((rounded + 10 ** (Math.floor(Math.log10(value)) - 1)).toPrecision(2));
  return rounded >= 0.01 && rounded < 1e4 ? String(rounded) : rounded.toExponential(1).replace(/\.0|\+/g, "");
}
