// What irtool wrote into the page, and the versions of a function that follow from it.

import { byId } from "./dom.js";

/**
 * @typedef {object} Index
 * @property {string} title
 * @property {string} pipeline
 * @property {string[]} notes
 * @property {string | null} ending The error with which the program stopped.
 * @property {[name: string, block: number, count: number][]} hottestBlocks
 * @property {{text: string, step: number | null, function: string | null} | null} fault
 * @property {{name: string, micros: number, runs: number, changes: number, growth: number}[]} passes
 * @property {Entry[]} functions
 *
 * @typedef {object} Entry
 * @property {string} name
 * @property {number} before Instructions.
 * @property {number} after
 * @property {[step: number, pass: number][]} changes
 * @property {number | null} blocksRun
 * @property {number} traces
 *
 * @typedef {object} Details
 * @property {Version[]} versions
 * @property {{step: number, text: string}[]} proofs Each text starts with its verdict.
 * @property {number[] | null} counts For the blocks of the last version.
 * @property {string | null} assembly
 * @property {Trace[]} traces
 *
 * @typedef {object} Version
 * @property {number} step
 * @property {number | null} pass None for the input.
 * @property {number} micros
 * @property {boolean} isShared Whether that is the time for the whole module.
 * @property {number} size
 * @property {[kept: number, removed: number, added: string[]][]} edits
 * @property {GraphNode[] | null} graph None if it has not changed.
 * @property {string | null} error
 *
 * @typedef {[successors: number[], idom: number | null, forks: boolean]} GraphNode
 *
 * @typedef {object} Trace
 * @property {string} name
 * @property {boolean} isWholeLoop
 * @property {string | null} position That of the guest, if it follows one.
 * @property {string[]} notes
 * @property {string} recorded
 * @property {string} optimized
 * @property {{kind: string, target: string, taken: number}[]} exits
 *
 * @typedef {object} Row A line of a listing.
 * @property {string} text
 * @property {"same" | "added" | "removed"} change
 * @property {string} [twin] The line that it replaces, or that replaces it.
 * @property {Block} [block] The block that holds it, unless that is gone.
 * @property {() => Node} [note] Makes what stands after it.
 *
 * @typedef {object} Block
 * @property {string} label
 * @property {number} size
 * @property {boolean} isChanged
 * @property {number} [count]
 * @property {number} heat From 0 to 1.
 */

/** @type {Index} */
export const index = JSON.parse(byId("index", HTMLScriptElement).text);

export const functionNumbers = new Map(index.functions.map(({ name }, number) => [name, number]));

/**
 * @param {number} number
 * @returns {Details}
 */
export const readDetails = (number) => JSON.parse(byId(`function${number}`, HTMLScriptElement).text);

/**
 * The address of a function, as it was after a step or at the end.
 * @param {string} name
 * @param {number | null} [step]
 */
export function linkTo(name, step = null) {
  return `#${new URLSearchParams(step === null ? { name } : { name, step: String(step) })}`;
}

/**
 * The address of a block in the last version of a function.
 * @param {string} name
 * @param {string} label
 */
export const linkToBlock = (name, label) => `#${new URLSearchParams({ name, block: label })}`;

/**
 * One version of a function: its lines with those that it removed, its blocks and their edges.
 * @param {Details} details
 * @param {number} number
 */
export function rebuild({ versions, counts }, number) {
  /** @type {Row[]} */
  let rows = [];
  /** @type {GraphNode[]} */
  let graph = [];
  for (const version of versions.slice(0, number + 1)) {
    rows = applyEdits(rows.filter((row) => row.change !== "removed"), version);
    graph = version.graph ?? graph;
  }
  const blocks = findBlocks(rows);
  if (versions[number].step > 0) markChanged(blocks, rows);
  if (counts && number === versions.length - 1) addCounts(blocks, counts);
  return { rows, blocks, graph };
}

/**
 * @param {Row[]} old
 * @param {Version} version
 */
function applyEdits(old, { edits, step }) {
  /** @type {Row[][]} */
  const runs = [];
  let at = 0;
  /** @type {(count: number, change: Row["change"]) => Row[]} */
  const take = (count, change) => old.slice(at, (at += count)).map(({ text }) => ({ text, change }));
  for (const [kept, count, lines] of edits) {
    const [same, removed] = [take(kept, "same"), take(count, "removed")];
    /** @type {Row[]} */
    const added = lines.map((text) => ({ text, change: step === 0 ? "same" : "added" }));
    pairUp(removed, added);
    runs.push(same, removed, added);
  }
  runs.push(take(old.length, "same"));
  return runs.flat();
}

/**
 * Finds the lines that were only edited: those that still start with the same result or opcode.
 * @param {Row[]} removed
 * @param {Row[]} added
 */
function pairUp(removed, added) {
  /** @type {(row: Row) => string} */
  const start = (row) => row.text.trimStart().split(" ", 1)[0];
  const candidates = new Map(removed.map((row) => [start(row), row]));
  for (const row of added) {
    const twin = candidates.get(start(row));
    if (twin && !twin.twin) [row.twin, twin.twin] = [twin.text, row.text];
  }
}

/** @param {string} line */
export const isLabelLine = (line) => line.endsWith(":") && !line.startsWith(" ");

/**
 * Also tells each row its block.
 * @param {Row[]} rows
 */
function findBlocks(rows) {
  /** @type {Block[]} */
  const blocks = [];
  for (const row of rows) {
    const isPresent = row.change !== "removed";
    if (isPresent && isLabelLine(row.text)) {
      blocks.push({ label: row.text.slice(0, -1), size: 0, isChanged: false, heat: 0 });
    }
    const block = blocks.at(-1);
    if (!block || row.text === "}") continue;
    if (isPresent) row.block = block;
    // The cases of a long switch are indented further.
    if (isPresent && /^ {2}\S/.test(row.text)) block.size += 1;
  }
  return blocks;
}

/**
 * Compares each block with the one of the same label before. A diff's lines may be paired across blocks.
 * @param {Block[]} blocks
 * @param {Row[]} rows
 */
function markChanged(blocks, rows) {
  const [before, after] = ["added", "removed"].map((absent) => {
    /** @type {Map<string, string>} */
    const texts = new Map();
    let label = "";
    for (const { text } of rows.filter((row) => row.change !== absent && row.text !== "}")) {
      if (isLabelLine(text)) label = text.slice(0, -1);
      texts.set(label, `${texts.get(label) ?? ""}${text}\n`);
    }
    return texts;
  });
  for (const block of blocks) block.isChanged = before.get(block.label) !== after.get(block.label);
}

/**
 * @param {Block[]} blocks
 * @param {number[]} counts
 */
function addCounts(blocks, counts) {
  const most = counts.reduce((most, count) => Math.max(most, count), 1);
  blocks.forEach((block, number) => {
    block.count = counts[number];
    block.heat = Math.sqrt(block.count / most);
  });
}
