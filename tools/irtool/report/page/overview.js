// The first view: what went wrong if anything did, and the time and effect of each pass.

/** @import { Entry } from "./data.js" */
import { functionNumbers, index, linkTo, linkToBlock, readDetails, rebuild } from "./data.js";
import { bar, counted, duration, exact, html, signed, table } from "./dom.js";

const LISTED = 10;

export function overview() {
  const { title, pipeline, notes, ending, functions, passes } = index;
  const [before, after] = [total(functions, (it) => it.before), total(functions, (it) => it.after)];
  const time = duration(total(passes, (pass) => pass.micros));
  const summary = `${counted(functions.length, "function")}, ${exact(before)} → ${counted(after, "instruction")}, ${time} in passes`;
  return html(
    "article",
    {},
    html("h1", {}, title),
    html("p", {}, summary),
    html("p", {}, html("code", {}, pipeline.replaceAll(",", ", ") || "no passes")),
    ...notes.map((note) => html("p", { class: "note" }, note)),
    ...(ending ? [html("pre", { class: "fault" }, `The program stopped with an error.\n${ending}`)] : []),
    ...faultSection(),
    ...(passes.length ? [html("h2", {}, "Passes"), passTable()] : []),
    ...functionSection(),
    ...blockSection(),
  );
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} measure
 */
function total(items, measure) {
  return items.reduce((sum, item) => sum + measure(item), 0);
}

function faultSection() {
  const { fault } = index;
  if (!fault) return [];
  const section = [html("pre", { class: "fault" }, fault.text)];
  const name = fault.function ?? index.functions.find((it) => it.changes.some(([step]) => step === fault.step))?.name;
  if (name === undefined || !functionNumbers.has(name)) return section;
  const link = html("a", { href: linkTo(name, fault.step) }, `Go to @${name} at step ${fault.step}`);
  return [html("p", {}, link), ...section];
}

function passTable() {
  const slowest = Math.max(...index.passes.map((pass) => pass.micros));
  const largest = Math.max(...index.passes.map((pass) => Math.abs(pass.growth)));
  const rows = index.passes.map(({ name, micros, runs, changes, growth }) => [
    html("code", {}, name),
    exact(runs),
    exact(changes),
    duration(micros),
    bar(micros / slowest),
    signed(growth),
    bar(Math.abs(growth) / largest, growth < 0 ? "shrinks" : "grows"),
  ]);
  return table(["Pass", ">Runs", ">Changes", ">Time", "", ">Instructions", ""], rows);
}

/** The functions that ran most, or else the largest. */
function functionSection() {
  const hasRun = index.functions.some((entry) => entry.blocksRun);
  /** @type {(entry: Entry) => number} */
  const weight = (entry) => (hasRun ? entry.blocksRun ?? 0 : entry.after);
  const top = index.functions.filter(weight).sort((a, b) => weight(b) - weight(a)).slice(0, LISTED);
  const rows = top.map((entry) => [
    html("a", { href: linkTo(entry.name) + (hasRun ? "&hottest" : "") }, html("code", {}, `@${entry.name}`)),
    exact(entry.before),
    exact(entry.after),
    ...(hasRun ? [exact(entry.traces), exact(weight(entry))] : []),
    bar(weight(entry) / weight(top[0])),
  ]);
  const headings = ["Function", ">Size before", ">After", ...(hasRun ? [">Traces", ">Blocks run"] : []), ""];
  return rows.length ? [html("h2", {}, hasRun ? "Busiest functions" : "Largest functions"), table(headings, rows)] : [];
}

function blockSection() {
  const { hottestBlocks } = index;
  const names = [...new Set(hottestBlocks.map(([name]) => name))];
  const blocksOf = new Map(names.map((name) => {
    const details = readDetails(functionNumbers.get(name) ?? 0);
    return [name, rebuild(details, details.versions.length - 1).blocks];
  }));
  const rows = hottestBlocks.map(([name, number, count]) => {
    const label = blocksOf.get(name)?.[number]?.label ?? "";
    const link = html("a", { href: linkToBlock(name, label) }, html("code", {}, `${label} in @${name}`));
    return [link, exact(count), bar(count / hottestBlocks[0][2])];
  });
  return rows.length ? [html("h2", {}, "Hottest blocks"), table(["Block", ">Runs", ""], rows)] : [];
}
