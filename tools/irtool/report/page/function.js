// The view of one function: the steps that changed it, its text on the left and its graph on the right.

/** @import { Block, Details, Row } from "./data.js" */
import { index, linkTo, readDetails, rebuild } from "./data.js";
import { button, counted, duration, exact, html, signed } from "./dom.js";
import { Drawing } from "./graph.js";
import { AssemblyListing, Listing } from "./listing.js";
import { traceList } from "./traces.js";

/** A larger graph is drawn only on request, so that stepping through the passes stays quick. */
const MANY_BLOCKS = 1000;

/** The tabs that were chosen last, which stay from one step and function to the next. */
const chosenTabs = { text: "Diff", graph: "Control flow" };

/**
 * @typedef {object} Viewpoint Where the reader is in a function.
 * @property {string | null} [chosen] The value or label that is lit.
 * @property {number} [scale] That of the graph, if the reader has zoomed it.
 * @property {string} [tab]
 * @property {{cursor: number, text: [number, number], graph: [number, number]}} [scrolled]
 */

export class FunctionView {
  /**
   * @param {HTMLElement} parent
   * @param {number} number The function's.
   * @param {number} step It is shown as this step left it.
   * @param {Viewpoint} viewpoint
   */
  constructor(parent, number, step, { chosen = null, scale, tab, scrolled }) {
    this.name = index.functions[number].name;
    this.chosen = chosen;
    chosenTabs.text = tab ?? chosenTabs.text;
    this.details = readDetails(number);
    this.at = Math.max(0, this.details.versions.findLastIndex((version) => version.step <= step));
    this.version = rebuild(this.details, this.at);
    /** @type {Listing | null} */
    this.listing = null;
    /** @type {Drawing | null} */
    this.drawing = null;
    this.status = html("footer", { role: "status" });
    this.textPane = html("section");
    this.graphPane = html("section");
    const steps = stepStrip(this.name, this.details, this.at);
    const panes = html("div", { class: "panes" }, this.textPane, this.graphPane);
    parent.replaceChildren(this.heading(), steps, ...this.errors(), panes, this.status);
    steps.querySelector("[aria-current]")?.scrollIntoView({ inline: "nearest" });
    this.showText();
    this.showGraph(false, scale);
    if (scrolled) this.scrollTo(scrolled);
  }

  /** @returns {Required<Omit<Viewpoint, "scale">> & Viewpoint} */
  viewpoint() {
    /** @type {(element: Element | undefined) => [number, number]} */
    const offsets = (element) => [element?.scrollLeft ?? 0, element?.scrollTop ?? 0];
    const { listing, drawing, chosen } = this;
    const scrolled = { cursor: listing?.cursor ?? -1, text: offsets(listing?.element), graph: offsets(drawing?.element) };
    return { chosen, scale: drawing?.isZoomed ? drawing.scale : undefined, tab: chosenTabs.text, scrolled };
  }

  /** @param {NonNullable<Viewpoint["scrolled"]>} scrolled */
  scrollTo({ cursor, text, graph }) {
    this.listing?.mark(cursor);
    this.listing?.element.scrollTo(...text);
    this.drawing?.element.scrollTo(...graph);
  }

  /** The keys then scroll the text. */
  focus() {
    this.textPane.querySelector(":scope > [tabindex]")?.closest("div")?.focus({ preventScroll: true });
  }

  /** The step at which other functions are shown as they were when this version was made. */
  linkedStep() {
    const { versions } = this.details;
    return this.at === versions.length - 1 ? null : versions[this.at].step;
  }

  heading() {
    const { step, pass, size } = this.details.versions[this.at];
    const when = pass === null ? "as it was read" : `after step ${step}, ${index.passes[pass].name}`;
    const shape = `${counted(size, "instruction")} in ${counted(this.version.blocks.length, "block")}`;
    const back = button("←", "The step before (left arrow)", () => this.stepBy(-1));
    const on = button("→", "The next step (right arrow)", () => this.stepBy(1));
    [back.disabled, on.disabled] = [this.at === 0, this.at === this.details.versions.length - 1];
    const summary = html("span", {}, `${when}: ${size ? shape : "removed"}`);
    return html("header", {}, html("h1", {}, `@${this.name}`), summary, back, on);
  }

  errors() {
    const { step, error } = this.details.versions[this.at];
    const text = isBlamed(this.name, step) ? index.fault?.text.split("\n\n")[0] : error;
    if (text) return [html("pre", { class: "fault" }, text)];
    const proof = proofOf(this.details, step);
    if (!proof || proof.verdict === "proved") return [];
    return [html("pre", { class: proof.verdict === "wrong" ? "fault" : "fault note" }, proof.text)];
  }

  /** @param {number} count */
  stepBy(count) {
    const version = this.details.versions[this.at + count];
    if (version) location.replace(linkTo(this.name, version.step));
  }

  showText() {
    const { assembly, traces } = this.details;
    const names = ["Diff", "IR", ...(assembly ? ["Machine code"] : []), ...(traces.length ? ["Traces"] : [])];
    const { tab, bar } = tabBar(names, "text", () => this.showText());
    /** @type {(name: string | null) => void} */
    const choose = (name) => this.choose(name, true);
    if (tab === "Machine code" || tab === "Traces") {
      bar.append(html("small", {}, "after the last step"));
      this.listing = tab === "Traces" ? null : new AssemblyListing(assembly ?? "", this.version.blocks, choose);
    } else {
      const rows = tab === "Diff" ? this.version.rows : withoutChanges(this.version.rows);
      this.listing = new Listing(rows, choose, this.linkedStep());
    }
    this.textPane.replaceChildren(bar, this.listing?.element ?? traceList(traces));
    this.choose(this.chosen);
    this.focus();
    const rows = this.listing?.rows ?? [];
    const [added, removed] = ["added", "removed"].map((it) => rows.filter((row) => row.change === it).length);
    if (added + removed > 0) {
      const tally = html("small", {}, html("ins", {}, `+${exact(added)}`), " ", html("del", {}, `−${exact(removed)}`));
      bar.append(tally, button("Next change", "Scroll to the next change (n)", () => this.nextChange()));
      this.listing?.goToNextChange();
    }
  }

  nextChange() {
    const row = this.listing?.goToNextChange();
    this.drawing?.reveal(row?.block);
  }

  /**
   * @param {boolean} isAskedFor
   * @param {number} [scale]
   */
  showGraph(isAskedFor, scale) {
    const { blocks, graph } = this.version;
    const { tab, bar } = tabBar(["Control flow", "Dominator tree"], "graph", () => this.showGraph(true));
    if (graph.length === 0 || (blocks.length > MANY_BLOCKS && !isAskedFor)) {
      const draw = button(`Draw ${counted(blocks.length, "block")}`, "This takes a moment", () => this.showGraph(true));
      this.graphPane.replaceChildren(bar, html("p", { class: "empty" }, graph.length ? draw : "Nothing to draw."));
      return;
    }
    const isTree = tab === "Dominator tree";
    const drawing = (this.drawing = new Drawing(blocks, graph, isTree, (block) => this.goToBlock(block)));
    bar.append(
      html("small"),
      button("−", "Zoom out", () => drawing.zoom(1 / 1.3)),
      button("+", "Zoom in", () => drawing.zoom(1.3)),
      button("Fit", "Show all of it", () => drawing.fit(0)),
    );
    const hottest = blocks.reduce((best, block) => (block.heat > best.heat ? block : best));
    if (hottest.count) bar.append(button("Hottest", "Go to the block that ran most (h)", () => this.goToHottest()));
    this.graphPane.replaceChildren(bar, drawing.element, legend(isTree, blocks));
    if (scale === undefined) drawing.fit(0.75);
    else drawing.zoom(scale);
    drawing.reveal(blocks.find((block) => block.isChanged) ?? blocks[0]);
    this.choose(this.chosen);
  }

  /** @param {Block} block */
  goToBlock(block) {
    this.choose(block.label);
    this.listing?.goToBlock(block);
    this.drawing?.light(new Set([block]));
    this.focus();
  }

  /** @param {(block: Block) => boolean} fits */
  reveal(fits) {
    const block = this.version.blocks.find(fits);
    if (!block) return;
    if (!this.listing) {
      chosenTabs.text = "IR";
      this.showText();
    }
    this.goToBlock(block);
    this.drawing?.reveal(block);
  }

  goToHottest() {
    this.reveal((block) => block.heat === 1);
  }

  /**
   * Lights up a value or a label, in the text and in the graph.
   * @param {string | null} name
   */
  choose(name, reveals = false) {
    this.chosen = name;
    const { definitions, uses } = this.listing?.light(name) ?? { definitions: [], uses: [] };
    const rows = name?.startsWith("%") ? [...definitions, ...uses] : definitions;
    this.drawing?.light(new Set(rows.map((row) => row.block)));
    if (reveals) this.drawing?.reveal(rows[0]?.block);
    if (name === null || !this.listing) {
      this.status.replaceChildren("Click a value to see its uses, or a block to find it. ← and → step through the passes.");
      return;
    }
    /** @type {(text: string, targets: Row[]) => Node[]} */
    const jump = (text, targets) => {
      const wanted = new Set(targets);
      const action = () => {
        const row = this.listing?.goToNext((row) => wanted.has(row));
        this.drawing?.reveal(row?.block);
      };
      return wanted.size ? [button(text, "Scroll to it", action)] : [];
    };
    const isBlock = this.version.blocks.some((block) => block.label === name);
    const summary = definitions.length + uses.length ? `has ${counted(uses.length, "use")}` : isBlock ? "" : "is gone";
    this.status.replaceChildren(html("code", {}, name), ` ${summary}`);
    this.status.append(...jump("Definition", definitions), ...jump("Next use", uses));
  }
}

/**
 * @param {string} name
 * @param {number} step
 */
function isBlamed(name, step) {
  return index.fault?.step === step && (index.fault.function ?? name) === name;
}

/**
 * What `-prove` says of a step.
 * @param {Details} details
 * @param {number} step
 */
function proofOf({ proofs }, step) {
  const text = proofs.find((proof) => proof.step === step)?.text;
  return text ? { verdict: text.split(":", 1)[0], text } : null;
}

/**
 * @param {Row[]} rows
 * @returns {Row[]}
 */
function withoutChanges(rows) {
  return rows.filter((row) => row.change !== "removed").map(({ text, block }) => ({ text, block, change: "same" }));
}

/**
 * A link for each version, with its size, the time of its pass and any verdict on it.
 * @param {string} name
 * @param {Details} details
 * @param {number} current
 */
function stepStrip(name, details, current) {
  const { versions } = details;
  const largest = Math.max(...versions.map((version) => version.size));
  const links = versions.map(({ step, pass, size, micros, isShared, error }, at) => {
    const title = pass === null ? "input" : index.passes[pass].name;
    const time = isShared ? "whole module" : duration(micros);
    const detail = pass === null ? `${exact(size)} inst` : `${signed(size - (versions[at - 1]?.size ?? 0))} · ${time}`;
    const link = html("a", { href: linkTo(name, step), title, style: `--size: ${size / largest}` });
    link.append(html("b", {}, title.replace(/<.*/s, "")), html("small", {}, detail));
    const verdict = proofOf(details, step)?.verdict;
    if (verdict) link.append(html("small", { class: verdict }, verdict));
    link.classList.toggle("blamed", error !== null || verdict === "wrong" || isBlamed(name, step));
    if (at === current) link.setAttribute("aria-current", "step");
    return link;
  });
  return html("div", { class: "steps" }, ...links);
}

/**
 * Gives a row of tabs, and the one to show.
 * @param {string[]} names
 * @param {keyof typeof chosenTabs} pane
 * @param {() => void} redraw
 */
function tabBar(names, pane, redraw) {
  const tab = names.includes(chosenTabs[pane]) ? chosenTabs[pane] : names[0];
  const tabs = names.map((name) => {
    const element = html("button", { class: "tab", "aria-pressed": String(name === tab) }, name);
    element.addEventListener("click", () => {
      chosenTabs[pane] = name;
      redraw();
    });
    return element;
  });
  return { tab, bar: html("div", { class: "tabs" }, ...tabs) };
}

/**
 * @param {boolean} isTree
 * @param {Block[]} blocks
 */
function legend(isTree, blocks) {
  const keys = isTree ? [] : [["true", "true"], ["false", "false"], ["back", "back edge"]];
  if (blocks.some((block) => block.isChanged)) keys.push(["changed", "changed"]);
  if (blocks[0].count !== undefined) keys.push(["hot", "runs often"]);
  return html("div", { class: "legend" }, ...keys.map(([key, text]) => html("span", { class: key }, text)));
}
