// The list of functions, and the view that the address asks for.

/** @import { Entry } from "./data.js" */
/** @import { Viewpoint } from "./function.js" */
import { functionNumbers, index, linkTo } from "./data.js";
import { brief, byId, html, setChildren } from "./dom.js";
import { FunctionView } from "./function.js";
import { overview } from "./overview.js";

/** More than this many functions are slow to list, and nobody scrolls through them. */
const MOST_LISTED = 5000;

/** @type {Record<string, (a: Entry, b: Entry) => number>} */
const ORDERS = {
  module: () => 0,
  name: (a, b) => a.name.localeCompare(b.name),
  size: (a, b) => b.after - a.after,
  heat: (a, b) => (b.blocksRun ?? 0) - (a.blocksRun ?? 0),
};

const main = byId("main", HTMLElement);
const list = byId("functions", HTMLElement);
const search = byId("search", HTMLInputElement);
const changedBy = byId("changed-by", HTMLSelectElement);
const sortBy = byId("order", HTMLSelectElement);

/** @type {FunctionView | null} */
let view = null;

function listFunctions() {
  const typed = search.value.trim().replace(/^@/, "");
  const wanted = typed.toLowerCase();
  /** @type {(entry: Entry) => number} */
  const exactness = ({ name }) => Number(name === typed) + Number(name.toLowerCase() === wanted);
  const entries = index.functions
    .filter((entry) => entry.name.toLowerCase().includes(wanted))
    .filter((entry) => changedBy.value === "" || chosenStep(entry) !== undefined)
    .sort((a, b) => exactness(b) - exactness(a) || ORDERS[sortBy.value](a, b));
  setChildren(list, entries.slice(0, MOST_LISTED).map(functionLink));
  if (entries.length === 0) list.append(html("p", { class: "empty" }, "No function matches."));
  if (entries.length > MOST_LISTED) list.append(html("p", { class: "empty" }, "Search to find the rest."));
  markCurrent();
}

/**
 * The first step in which the chosen pass changed the function.
 * @param {Entry} entry
 */
function chosenStep(entry) {
  return entry.changes.find(([, pass]) => String(pass) === changedBy.value)?.[0];
}

/** @param {Entry} entry */
function functionLink(entry) {
  const { name, before, after } = entry;
  const attributes = { href: linkTo(name, chosenStep(entry)), title: name, class: after ? "" : "gone" };
  return html("a", attributes, html("code", {}, name), html("small", {}, `${brief(before)} → ${brief(after)}`));
}

function markCurrent() {
  list.querySelector("[aria-current]")?.removeAttribute("aria-current");
  const link = [...list.children].find((link) => link.getAttribute("title") === view?.name);
  link?.setAttribute("aria-current", "page");
  link?.scrollIntoView({ block: "nearest" });
}

function showAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  const name = address.get("name");
  const number = name === null ? undefined : functionNumbers.get(name);
  // From step to step, what is lit and the zoom stay. Going back, all is as it was left.
  const { chosen, scale } = view?.name === name ? view.viewpoint() : { chosen: null, scale: undefined };
  /** @type {Viewpoint | null} */
  const left = history.state;
  const step = Number(address.get("step") ?? Infinity);
  view = number === undefined ? null : new FunctionView(main, number, step, left ?? { chosen, scale });
  if (!view) main.replaceChildren(overview());
  if (!left && address.has("block")) view?.reveal((block) => block.label === address.get("block"));
  if (!left && address.has("hottest")) view?.goToHottest();
  document.title = `${view ? `@${view.name}` : index.title} · irtool report`;
  markCurrent();
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
  /** @type {Record<string, (() => void) | undefined>} */
  const actions = {
    ArrowLeft: () => view?.stepBy(-1),
    ArrowRight: () => view?.stepBy(1),
    n: () => view?.nextChange(),
    h: () => view?.goToHottest(),
    Escape: () => view?.choose(null),
    "/": () => search.focus(),
  };
  const action = actions[event.key];
  if (action && !isTyping && !event.altKey && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    action();
  }
}

byId("title", HTMLElement).textContent = index.title.replace(/.*\//, "");
changedBy.append(...index.passes.map(({ name }, value) => html("option", { value }, name)));
if (index.functions.some((entry) => entry.blocksRun)) sortBy.append(html("option", { value: "heat" }, "By heat"));
for (const control of [search, changedBy, sortBy]) control.addEventListener("input", listFunctions);
search.addEventListener("keydown", ({ key }) => {
  if (key !== "Enter") return;
  list.querySelector("a")?.click();
  search.blur();
  view?.focus();
});
addEventListener("click", ({ target }) => {
  if (target instanceof Element && target.closest("a")) history.replaceState(view?.viewpoint() ?? null, "");
});
addEventListener("keydown", onKey);
addEventListener("hashchange", showAddress);
listFunctions();
showAddress();
