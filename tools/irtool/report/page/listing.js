// Shows lines of IR, with a diff's marks and with names that can be clicked, or lines of machine code.
//
// Lines stay plain text until they come near the screen, so that a long function opens at once and
// the browser's search still finds all of it.

/** @import { Block, Row } from "./data.js" */
import { functionNumbers, isLabelLine, linkTo } from "./data.js";
import { exact, html, setChildren } from "./dom.js";

const LINE_HEIGHT = 19;
const CHUNK = 100;
const TOKEN = /([%@]?"(?:[^"\\]|\\.)*"|[%@]?-?[\w.$]+)/;

export class Listing {
  /**
   * @param {Row[]} rows
   * @param {(name: string | null) => void} choose Called with the value or label that is clicked.
   * @param {number | null} step The step at which a link shows another function.
   */
  constructor(rows, choose, step = null) {
    this.rows = rows;
    this.step = step;
    this.labels = new Set(rows.filter((row) => isLabelLine(row.text)).map((row) => row.text.slice(0, -1)));
    /** @type {string | null} */
    this.chosen = null;
    /** The row that was last gone to or clicked. */
    this.cursor = -1;
    this.marker = html("div", { class: "marker", hidden: "" });
    this.element = html("div", { class: "listing", tabindex: 0, style: `--line: ${LINE_HEIGHT}px` });
    this.element.addEventListener("click", ({ target }) => {
      if (!(target instanceof HTMLElement) || !getSelection()?.isCollapsed) return;
      this.mark(Number(target.closest(".row")?.getAttribute("data-row") ?? this.cursor));
      if (!target.closest("a")) choose(target.dataset.name ?? null);
    });
    this.addChunks();
  }

  addChunks() {
    /** @type {Map<Element, number>} */
    const starts = new Map();
    for (let start = 0; start < this.rows.length; start += CHUNK) {
      const lines = this.rows.slice(start, start + CHUNK).map((row) => row.text);
      const style = `height: ${lines.length * LINE_HEIGHT}px`;
      starts.set(html("div", { class: "plain", style }, lines.join("\n")), start);
    }
    /** @type {IntersectionObserverCallback} */
    const decorate = (entries, observer) => {
      for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
        const start = starts.get(target) ?? 0;
        const lines = this.rows.slice(start, start + CHUNK).map((row) => this.drawRow(row));
        lines.forEach((line, at) => (line.dataset.row = String(start + at)));
        target.replaceChildren(...lines);
        target.className = "";
        observer.unobserve(target);
      }
    };
    const observer = new IntersectionObserver(decorate, { root: this.element, rootMargin: "1000px" });
    for (const chunk of starts.keys()) observer.observe(chunk);
    this.element.append(setChildren(html("div", { class: "sheet" }), [...starts.keys(), this.marker]));
  }

  /** @param {Row} row */
  drawRow({ text, change, twin, block, note }) {
    const line = html("div", { class: `row ${change}` });
    const shared = new Set(twin?.split(TOKEN));
    for (const { word, kind } of this.tokenize(text)) {
      line.append(kind ? this.drawToken(word, kind, twin !== undefined && !shared.has(word)) : word);
    }
    if (block?.count !== undefined && startsBlock(text, block)) {
      line.append(html("span", { class: "count", style: `--heat: ${block.heat}` }, `×${exact(block.count)}`));
    }
    if (note) line.append(html("span", { class: "aside" }, note()));
    return line;
  }

  /**
   * @param {string} word
   * @param {string} kind
   * @param {boolean} differs Whether the line's twin lacks it.
   */
  drawToken(word, kind, differs) {
    const callee = kind === "symbol" ? unquote(word.slice(1)) : "";
    const token = functionNumbers.has(callee) ? html("a", { href: linkTo(callee, this.step) }, word) : html("span", {}, word);
    token.className = differs ? `${kind} differs` : kind;
    if (kind === "value" || kind === "label") token.dataset.name = word;
    if (token.dataset.name === this.chosen) token.classList.add("lit");
    return token;
  }

  /**
   * Splits a line into words, and the text between them, which has no kind.
   * @param {string} line
   */
  tokenize(line) {
    if (isLabelLine(line)) return [{ word: line.slice(0, -1), kind: "label" }, { word: ":", kind: "" }];
    let awaitsOpcode = !line.startsWith("    ");
    return line.split(TOKEN).map((word, at) => {
      let kind = at % 2 ? this.kindOf(word) : "";
      if (kind && kind !== "value" && awaitsOpcode) [kind, awaitsOpcode] = ["opcode", false];
      return { word, kind };
    });
  }

  /** @param {string} word */
  kindOf(word) {
    if (word.startsWith("%")) return "value";
    if (word.startsWith("@")) return "symbol";
    if (/^(-?\d|-?inf$|nan$|true$|false$|null$)/.test(word)) return "constant";
    if (/^([if]\d+|ptr|void)$/.test(word)) return "type";
    return this.labels.has(word) ? "label" : "word";
  }

  /**
   * Lights up a value or label, and gives the rows that define it and those that use it.
   * @param {string | null} name
   */
  light(name) {
    this.chosen = name;
    for (const token of this.element.querySelectorAll("[data-name]")) {
      token.classList.toggle("lit", token.getAttribute("data-name") === name);
    }
    /** @type {{definitions: Row[], uses: Row[]}} */
    const found = { definitions: [], uses: [] };
    for (const row of name === null ? [] : this.rows.filter((row) => row.text.includes(name))) {
      const tokens = this.tokenize(row.text);
      const opcode = this.endOfResults(row.text, tokens);
      tokens.forEach(({ word, kind }, at) => {
        const isMeant = word === name && (kind === "value" || kind === "label");
        if (isMeant && row.change !== "removed") found[at < opcode ? "definitions" : "uses"].push(row);
      });
    }
    return found;
  }

  /**
   * All that stands before the opcode is defined, and so is all that is not indented.
   * @param {string} line
   * @param {{word: string, kind: string}[]} tokens
   */
  endOfResults(line, tokens) {
    return line.startsWith(" ") ? tokens.findIndex(({ kind }) => kind === "opcode") : Infinity;
  }

  /**
   * Scrolls to the next row that fits, going round at the end.
   * @param {(row: Row, at: number) => boolean} fits
   */
  goToNext(fits) {
    const next = this.rows.findIndex((row, at) => at > this.cursor && fits(row, at));
    const found = next < 0 ? this.rows.findIndex(fits) : next;
    if (found < 0) return undefined;
    this.mark(found);
    const { scrollTop, clientHeight } = this.element;
    const top = found * LINE_HEIGHT;
    if (top < scrollTop || top > scrollTop + clientHeight * 0.7) {
      this.element.scrollTop = top - clientHeight / 4;
    }
    return this.rows[found];
  }

  /** @param {number} row It becomes the current one, or none does if it is negative. */
  mark(row) {
    this.cursor = row;
    this.marker.hidden = row < 0;
    this.marker.style.top = `${row * LINE_HEIGHT}px`;
  }

  /** @param {Block} block */
  goToBlock(block) {
    this.goToNext((row) => row.block === block && startsBlock(row.text, block));
  }

  goToNextChange() {
    return this.goToNext((row, at) => row.change !== "same" && (this.rows[at - 1]?.change ?? "same") === "same");
  }
}

/**
 * In machine code, the label is in a comment.
 * @param {string} line
 * @param {Block} block
 */
function startsBlock(line, { label }) {
  return line === `${label}:` || line.endsWith(` ${label}:`);
}

/**
 * The name that a printed one stands for.
 * @param {string} printed
 */
export function unquote(printed) {
  if (!printed.startsWith('"')) return printed;
  /** @type {Record<string, string | undefined>} */
  const escapes = { "%": "%25", "\\n": "\n", "\\t": "\t", '\\"': '"', "\\\\": "\\" };
  // The other escapes are bytes of UTF-8, which is just what an address holds.
  const encoded = printed.slice(1, -1).replace(/%|\\([0-9A-F]{2}|.)/g, (it) => escapes[it] ?? `%${it.slice(1)}`);
  return decodeURIComponent(encoded);
}

/**
 * A listing that is no diff, and lights up its own values.
 * @param {string} text
 * @param {(line: string) => Row["note"]} noteOn
 */
export function plainListing(text, noteOn) {
  /** @type {Listing} */
  const listing = new Listing(
    text.trimEnd().split("\n").map((text) => ({ text, change: "same", note: noteOn(text) })),
    (name) => listing.light(name),
  );
  return listing.element;
}

/** Assembly text. Its comments hold the IR, and so say where each block starts. */
export class AssemblyListing extends Listing {
  /**
   * @param {string} text
   * @param {Block[]} blocks
   * @param {(name: string | null) => void} choose
   */
  constructor(text, blocks, choose) {
    const byLabel = new Map(blocks.map((block) => [block.label, block]));
    /** @type {Block | undefined} */
    let block;
    /** @type {Row[]} */
    const rows = text.trimEnd().split("\n").map((text) => {
      const label = /^\s*(?:#|\/\/) (\S.*):$/.exec(text)?.[1];
      if (label !== undefined) block = byLabel.get(label);
      return { text, change: "same", block };
    });
    super(rows, choose);
    this.element.classList.add("assembly");
  }

  /** @param {string} line */
  tokenize(line) {
    const start = /^\s*(?:#|\/\/)/.exec(line)?.[0];
    if (start === undefined) return [{ word: line, kind: "" }];
    const kindOf = (/** @type {string} */ word) => (word.startsWith("%") ? "value" : "comment");
    return line.split(TOKEN).map((word) => ({ word, kind: word ? kindOf(word) : "" }));
  }

  /**
   * @param {string} _
   * @param {{word: string, kind: string}[]} tokens
   */
  endOfResults(_, tokens) {
    return tokens.findIndex(({ word }) => word === " = ");
  }
}
