// Making elements, and writing numbers. Text only ever enters the document as text nodes.

/** @typedef {Record<string, string | number>} Attributes */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {...(Node | string)} children
 */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {...(Node | string)} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * Like `replaceChildren`, for more children than a call can take.
 * @template {Element} T
 * @param {T} parent
 * @param {Node[]} children
 */
export function setChildren(parent, children) {
  parent.replaceChildren();
  for (const child of children) parent.append(child);
  return parent;
}

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
export function byId(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * @param {string} text
 * @param {string} title
 * @param {() => void} action
 */
export function button(text, title, action) {
  const element = html("button", { title }, text);
  element.addEventListener("click", action);
  return element;
}

/**
 * A table whose cells are right-aligned where the heading starts with `>`.
 * @param {string[]} headings
 * @param {(Node | string)[][]} rows
 */
export function table(headings, rows) {
  /** @type {(tag: "th" | "td", cells: (Node | string)[]) => HTMLElement} */
  const row = (tag, cells) => {
    const align = headings.map((heading) => ({ class: heading.startsWith(">") ? "number" : "" }));
    return html("tr", {}, ...cells.map((cell, column) => html(tag, align[column], cell)));
  };
  const head = row("th", headings.map((heading) => heading.replace(/^>/, "")));
  const body = setChildren(html("tbody"), rows.map((cells) => row("td", cells)));
  return html("table", {}, html("thead", {}, head), body);
}

/**
 * @param {number} share From 0 to 1.
 * @param {string} kind
 */
export function bar(share, kind = "") {
  const width = `width: ${100 * (share || 0)}%`;
  return html("span", { class: `bar ${kind}` }, html("span", { style: width }));
}

const EXACT = new Intl.NumberFormat("en");
const BRIEF = new Intl.NumberFormat("en", { notation: "compact" });

/** @param {number} count */
export const exact = (count) => EXACT.format(count);

/** @param {number} count */
export const brief = (count) => BRIEF.format(count);

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${exact(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} change */
export const signed = (change) => ["−", "±", "+"][Math.sign(change) + 1] + exact(Math.abs(change));

/** @param {number} micros */
export function duration(micros) {
  if (micros < 1e3) return `${Math.round(micros)} µs`;
  return micros < 1e6 ? `${(micros / 1e3).toFixed(1)} ms` : `${(micros / 1e6).toFixed(2)} s`;
}
