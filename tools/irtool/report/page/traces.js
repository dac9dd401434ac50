// Shows the traces of a function: the exits of each, and its IR before and after the trace passes.

/** @import { Trace } from "./data.js" */
import { bar, counted, exact, html, setChildren, table } from "./dom.js";
import { plainListing } from "./listing.js";

/** @param {Trace[]} traces */
export function traceList(traces) {
  // A trace that grew was compiled again, so the last is the one that ran in the end.
  const sections = traces.map((trace, number) => traceSection(trace, number === traces.length - 1));
  return setChildren(html("div", { class: "traces" }), sections);
}

/**
 * @param {Trace} trace
 * @param {boolean} isOpen
 */
function traceSection({ name, isWholeLoop, exits, recorded, optimized }, isOpen) {
  const total = exits.reduce((sum, exit) => sum + exit.taken, 0);
  const what = `${isWholeLoop ? "a whole loop" : "recorded"}, ${counted(exits.length, "exit")}`;
  const summary = [html("code", {}, `@${name}`), html("small", {}, ` ${what}, left ${counted(total, "time")}`)];
  const rows = exits.map(({ kind, target, taken }, number) =>
    [String(number), kind, html("code", {}, target), exact(taken), bar(taken / total)],
  );
  return fold(summary, isOpen, () => [
    table([">Exit", "When", "Goes on at", ">Taken", ""], rows),
    fold(["Optimized"], true, () => [plainListing(optimized)]),
    fold(["As recorded"], false, () => [plainListing(recorded)]),
  ]);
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
