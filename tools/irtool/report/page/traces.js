// Shows the traces of a function: the exits of each, and its IR before and after the trace passes.

/** @import { Trace } from "./data.js" */
import { functionNumbers, linkToBlock } from "./data.js";
import { bar, button, counted, exact, html, setChildren, table } from "./dom.js";
import { plainListing, unquote } from "./listing.js";

/** A trace through an interpreter has thousands of exits, and most are never taken. */
const EXITS_LISTED = 20;

/** @param {Trace[]} traces */
export function traceList(traces) {
  // A trace that grew was compiled again, so the last is the one that ran in the end.
  const sections = traces.map((trace, number) => traceSection(trace, number === traces.length - 1));
  return setChildren(html("div", { class: "traces", tabindex: 0 }), sections);
}

/**
 * @param {Trace} trace
 * @param {boolean} isOpen
 */
function traceSection({ name, isWholeLoop, position, notes, exits, recorded, optimized }, isOpen) {
  const total = exits.reduce((sum, exit) => sum + exit.taken, 0);
  const how = isWholeLoop ? "a whole loop" : "recorded";
  const what = `${position === null ? how : `from position ${position}`}, ${counted(exits.length, "exit")}`;
  const summary = [html("code", {}, `@${name}`), html("small", {}, ` ${what}, left ${counted(total, "time")}`)];
  /** @type {(line: string) => (() => Node) | undefined} */
  const noteOn = (line) => {
    // A trace returns the number of its exit. Once exits are merged, only their labels have it.
    const exit = exits[Number(/^(?:exit| {2}ret i32 )(\d+):?$/.exec(line)?.[1])];
    return exit && (() => html("span", {}, "goes on at ", targetLink(exit.target)));
  };
  return fold(summary, isOpen, () => [
    ...notes.map((note) => html("p", {}, `Note: ${note}.`)),
    exitTable(exits, total, EXITS_LISTED),
    fold(["Optimized"], true, () => [plainListing(optimized, noteOn)]),
    fold(["As recorded"], false, () => [plainListing(recorded, noteOn)]),
  ]);
}

/**
 * The exits that are taken most.
 * @param {Trace["exits"]} exits
 * @param {number} total
 * @param {number} count
 * @returns {HTMLElement}
 */
function exitTable(exits, total, count) {
  const listed = [...exits.entries()].sort(([, a], [, b]) => b.taken - a.taken).slice(0, count);
  const rows = listed.map(([number, { kind, target, taken }]) =>
    [String(number), kind, targetLink(target), exact(taken), bar(taken / total)],
  );
  const element = html("div", {}, table([">Exit", "When", "Goes on at", ">Taken", ""], rows));
  const showAll = () => element.replaceWith(exitTable(exits, total, Infinity));
  if (exits.length > count) element.append(button(`Show all ${exact(exits.length)}`, "The rest are taken less", showAll));
  return element;
}

/** @param {string} target As in `done in @squares`. */
function targetLink(target) {
  const [, label, printed] = /^(.*?) in @(.*)$/s.exec(target) ?? [];
  const name = printed === undefined || functionNumbers.has(printed) ? printed : unquote(printed);
  const text = html("code", {}, target);
  return functionNumbers.has(name) ? html("a", { href: linkToBlock(name, label) }, text) : text;
}

/**
 * A section whose contents are made when it is first opened.
 * @param {(Node | string)[]} summary
 * @param {boolean} isOpen
 * @param {() => Node[]} contents
 */
function fold(summary, isOpen, contents) {
  const section = html("details", {}, html("summary", {}, ...summary));
  section.addEventListener("toggle", () => section.append(...contents()), { once: true });
  section.open = isOpen;
  return section;
}
