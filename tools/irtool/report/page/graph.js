// Draws a control-flow graph or a dominator tree as SVG, to be dragged and zoomed.

/** @import { Block, GraphNode } from "./data.js" */
/** @import { Place, Route } from "./layout.js" */
import { brief, counted, exact, html, setChildren, svg } from "./dom.js";
import { layOut } from "./layout.js";

const HEIGHT = 36;
const PITCH = 72;
const MARGIN = 32;
const LONGEST_LABEL = 24;

export class Drawing {
  /**
   * @param {Block[]} blocks
   * @param {GraphNode[]} graph
   * @param {boolean} isTree
   * @param {(block: Block) => void} choose Called when a block is clicked.
   */
  constructor(blocks, graph, isTree, choose) {
    const successors = isTree ? dominatorChildren(graph) : graph.map(([next]) => next);
    const { nodes, routes, width, depth } = layOut(successors, blocks.map(widthOf));
    this.width = width + 2 * MARGIN;
    this.height = (depth - 1) * PITCH + HEIGHT + 2 * MARGIN;
    this.scale = 1;
    /** Whether the reader has chosen the scale. */
    this.isZoomed = false;
    this.boxes = new Map(blocks.map((block, number) => [block, drawBlock(block, nodes[number])]));
    for (const [block, box] of this.boxes) box.addEventListener("click", () => choose(block));
    const edges = routes.map((route) => drawEdge(route, !isTree && graph[route.from][2]));
    this.picture = svg("svg", { viewBox: `${-MARGIN} ${-MARGIN} ${this.width} ${this.height}` });
    setChildren(this.picture, [...edges, ...this.boxes.values()]);
    this.element = html("div", { class: "drawing", tabindex: 0 }, this.picture);
    this.followPointer();
  }

  followPointer() {
    let dragged = 0;
    this.element.addEventListener("pointerdown", () => (dragged = 0));
    this.element.addEventListener("pointermove", ({ buttons, movementX, movementY }) => {
      if (buttons !== 1) return;
      dragged += Math.hypot(movementX, movementY);
      this.element.scrollBy(-movementX, -movementY);
    });
    // A drag that starts on a block does not choose it.
    this.element.addEventListener("click", (event) => dragged > 4 && event.stopPropagation(), true);
    this.element.addEventListener("wheel", (event) => {
      if (!event.ctrlKey) return;
      event.preventDefault();
      this.zoom(event.deltaY < 0 ? 1.1 : 1 / 1.1, event);
    });
  }

  /**
   * Shows all of it, unless that takes a scale below `least`.
   * @param {number} least
   */
  fit(least) {
    const { clientWidth, clientHeight } = this.element;
    const scale = Math.min(1.15, clientWidth / this.width, clientHeight / this.height);
    this.zoom(Math.max(least, scale) / this.scale);
    this.isZoomed = false;
  }

  /**
   * What is under the pointer, or else in the middle, stays there.
   * @param {number} factor
   * @param {{clientX: number, clientY: number}} [pointer]
   */
  zoom(factor, pointer) {
    const { element, picture } = this;
    const [frame, before] = [element.getBoundingClientRect(), picture.getBoundingClientRect()];
    const x = pointer?.clientX ?? frame.left + element.clientWidth / 2;
    const y = pointer?.clientY ?? frame.top + element.clientHeight / 2;
    this.scale *= factor;
    this.isZoomed = true;
    picture.setAttribute("width", String(Math.floor(this.width * this.scale)));
    picture.setAttribute("height", String(Math.floor(this.height * this.scale)));
    const after = picture.getBoundingClientRect();
    element.scrollBy(after.left + (x - before.left) * factor - x, after.top + (y - before.top) * factor - y);
  }

  /** @param {Block | undefined} block */
  reveal(block) {
    if (block) this.boxes.get(block)?.scrollIntoView({ block: "center", inline: "center" });
  }

  /** @param {Set<Block | undefined>} blocks */
  light(blocks) {
    for (const [block, box] of this.boxes) box.classList.toggle("lit", blocks.has(block));
  }
}

/** @param {GraphNode[]} graph */
function dominatorChildren(graph) {
  /** @type {number[][]} */
  const children = graph.map(() => []);
  graph.forEach(([, idom], block) => idom !== null && children[idom].push(block));
  return children;
}

/** @param {Block} block */
function captions({ label, size, count }) {
  const name = label.length > LONGEST_LABEL ? `${label.slice(0, LONGEST_LABEL - 1)}…` : label;
  return [name, count === undefined ? `${size} inst` : `${size} inst · ×${brief(count)}`];
}

/** @param {Block} block */
function widthOf(block) {
  const [name, detail] = captions(block);
  return 18 + Math.max(7.3 * name.length, 5.6 * detail.length);
}

/**
 * @param {Block} block
 * @param {Place} place
 */
function drawBlock(block, { x, layer, width }) {
  const [name, detail] = captions(block);
  const runs = block.count === undefined ? "" : `, run ${exact(block.count)} times`;
  const state = `${block.isChanged ? "changed" : ""} ${block.count === 0 ? "cold" : ""}`;
  return svg(
    "g",
    { class: `block ${state}`, transform: `translate(${x} ${layer * PITCH})`, style: `--heat: ${block.heat}` },
    svg("title", {}, `${block.label}: ${counted(block.size, "instruction")}${runs}`),
    svg("rect", { x: -width / 2, width, height: HEIGHT, rx: 6 }),
    svg("text", { y: 15 }, name),
    svg("text", { y: 29, class: "detail" }, detail),
  );
}

/**
 * @param {Route} route
 * @param {boolean} forks Whether its block goes one of two ways.
 */
function drawEdge({ places, isBack, branch, from, to }, forks) {
  const kind = forks ? ["true", "false"][branch] : "";
  const [line, head] = places.length === 1 ? selfLoop(places[0]) : curve(places, isBack);
  return svg(
    "g",
    { class: `edge ${kind} ${isBack ? "back" : ""}`, "data-edge": `${from} ${to}` },
    svg("path", { d: line }),
    svg("path", { d: head, class: "head" }),
  );
}

/** @param {Place} place */
function selfLoop({ x, layer, width }) {
  const [right, y] = [x + width / 2, layer * PITCH];
  return [`M${right} ${y + 28} c22 4 22 -22 5 -20`, `M${right} ${y + 9} l7 -4.5 v8 z`];
}

/**
 * The line through the places, and the arrowhead at its target.
 * @param {Place[]} places
 * @param {boolean} isBack
 */
function curve(places, isBack) {
  const last = places.length - 1;
  const xs = places.map(({ x, width }, at) => {
    // An edge meets a node on the side that it comes from, and a back edge beside its forward twin.
    const lean = (places[at === 0 ? 1 : at - 1].x - x) / 4 + (isBack ? 12 : 0);
    return x + Math.max(-width / 3, Math.min(width / 3, lean));
  });
  let line = "";
  for (let at = 1; at <= last; at++) {
    const [upper, lower] = [places[at - 1], places[at]];
    // It leaves room for the arrowhead, and keeps to its lane while there are nodes beside it.
    const leave = upper.layer * PITCH + (upper.width ? HEIGHT + (isBack ? 6 : 0) : HEIGHT * 0.75);
    const arrive = lower.layer * PITCH + (lower.width ? (isBack ? 0 : -6) : HEIGHT * 0.25);
    const middle = (leave + arrive) / 2;
    line += at === 1 ? `M${xs[0]} ${leave}` : `V${leave}`;
    line += `C${xs[at - 1]} ${middle} ${xs[at]} ${middle} ${xs[at]} ${arrive}`;
  }
  const { width, layer } = places[isBack ? 0 : last];
  const head = isBack ? `M${xs[0]} ${layer * PITCH + HEIGHT} l4 7` : `M${xs[last]} ${layer * PITCH} l4 -7`;
  return [line, width ? `${head} h-8 z` : ""];
}
