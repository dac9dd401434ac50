// Shows lines of IR, with a diff's marks and with names that can be clicked.
//
// Lines stay plain text until they come near the screen, so that a long function opens at once and
// the browser's search still finds all of it.

/** @import { Row } from "./data.js" */
import { functionNumbers, isLabelLine, linkTo } from "./data.js";
import { exact, html, setChildren } from "./dom.js";

const LINE_HEIGHT = 19;
const CHUNK = 100;
const TOKEN = /([%@]?"(?:[^"\\]|\\.)*"|[%@]?-?[\w.$]+)/;

export class Listing {
  /**
   * @param {Row[]} rows
   * @param {(name: string | null) => void} choose Called with the value or label that is clicked.
   */
  constructor(rows, choose) {
    this.rows = rows;
    this.labels = new Set(rows.filter((row) => isLabelLine(row.text)).map((row) => row.text.slice(0, -1)));
    /** @type {string | null} */
    this.chosen = null;
    /** The row that was last gone to. */
    this.cursor = -1;
    this.element = html("div", { class: "listing", tabindex: 0, style: `--line: ${LINE_HEIGHT}px` });
    this.element.addEventListener("click", ({ target }) => {
      const isSelecting = !getSelection()?.isCollapsed;
      if (target instanceof HTMLElement && !isSelecting) choose(target.dataset.name ?? null);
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
        target.replaceChildren(...this.rows.slice(start, start + CHUNK).map((row) => this.drawRow(row)));
        target.className = "";
        observer.unobserve(target);
      }
    };
    const observer = new IntersectionObserver(decorate, { root: this.element, rootMargin: "1000px" });
    for (const chunk of starts.keys()) observer.observe(chunk);
    this.element.append(setChildren(html("div", { class: "sheet" }), [...starts.keys()]));
  }

  /** @param {Row} row */
  drawRow({ text, change, twin, block }) {
    const line = html("div", { class: `row ${change}` });
    const shared = new Set(twin?.split(TOKEN));
    for (const { word, kind } of this.tokenize(text)) {
      line.append(kind ? this.drawToken(word, kind, twin !== undefined && !shared.has(word)) : word);
    }
    if (block?.count !== undefined && isLabelLine(text)) {
      line.append(html("span", { class: "count", style: `--heat: ${block.heat}` }, `×${exact(block.count)}`));
    }
    return line;
  }

  /**
   * @param {string} word
   * @param {string} kind
   * @param {boolean} differs Whether the line's twin lacks it.
   */
  drawToken(word, kind, differs) {
    const callee = kind === "symbol" ? unquote(word.slice(1)) : "";
    const token = functionNumbers.has(callee) ? html("a", { href: linkTo(callee) }, word) : html("span", {}, word);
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
      // All that stands before the opcode is defined, and so is all that is not indented.
      const opcode = row.text.startsWith(" ") ? tokens.findIndex(({ kind }) => kind === "opcode") : Infinity;
      tokens.forEach(({ word, kind }, at) => {
        const isMeant = word === name && (kind === "value" || kind === "label");
        if (isMeant && row.change !== "removed") found[at < opcode ? "definitions" : "uses"].push(row);
      });
    }
    return found;
  }

  /**
   * Scrolls to the next row that fits, going round at the end.
   * @param {(row: Row, at: number) => boolean} fits
   */
  goToNext(fits) {
    const next = this.rows.findIndex((row, at) => at > this.cursor && fits(row, at));
    this.cursor = next < 0 ? this.rows.findIndex(fits) : next;
    const { scrollTop, clientHeight } = this.element;
    const top = this.cursor * LINE_HEIGHT;
    if (top < scrollTop || top > scrollTop + clientHeight * 0.7) {
      this.element.scrollTop = top - clientHeight / 4;
    }
    return this.rows[this.cursor];
  }

  goToNextChange() {
    return this.goToNext((row, at) => row.change !== "same" && (this.rows[at - 1]?.change ?? "same") === "same");
  }
}

/**
 * The name that a printed one stands for.
 * @param {string} printed
 */
function unquote(printed) {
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
 */
export function plainListing(text) {
  /** @type {Listing} */
  const listing = new Listing(
    text.trimEnd().split("\n").map((text) => ({ text, change: "same" })),
    (name) => listing.light(name),
  );
  return listing.element;
}

/**
 * Assembly text, with its comments set back.
 * @param {string} text
 */
export function assemblyListing(text) {
  const lines = text.trimEnd().split("\n");
  const chunks = [];
  for (let start = 0; start < lines.length; start += CHUNK) {
    const spans = lines.slice(start, start + CHUNK).map((line) => {
      return html("span", { class: /^\s*#/.test(line) ? "comment" : "" }, `${line}\n`);
    });
    chunks.push(html("div", { class: "plain", style: `height: ${spans.length * LINE_HEIGHT}px` }, ...spans));
  }
  const sheet = setChildren(html("div", { class: "sheet" }), chunks);
  return html("div", { class: "listing assembly", tabindex: 0, style: `--line: ${LINE_HEIGHT}px` }, sheet);
}
