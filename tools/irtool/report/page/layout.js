// Places a directed graph in layers: Sugiyama, Tagawa and Toda, "Methods for Visual Understanding of
// Hierarchical System Structures".
//
// An edge that crosses layers gets a waypoint in each. All edges to one block share their waypoints,
// which keeps a function with hundreds of error exits quick to place and possible to read.

/**
 * @typedef {object} Place A node, or a waypoint if it has no width.
 * @property {number} width
 * @property {number} layer
 * @property {number} x Its middle.
 * @property {number} order Its position in the layer.
 * @property {Place[]} above
 * @property {Place[]} below
 *
 * @typedef {object} Route
 * @property {number} from
 * @property {number} to
 * @property {number} branch Which of the successors of `from` this is.
 * @property {boolean} isBack Whether it leads upwards, or to its own node.
 * @property {Place[]} places From top to bottom. It ends at `to`, or where it joins another route.
 */

const NODE_GAP = 22;
const WAYPOINT_GAP = 12;

/**
 * @param {number[][]} successors
 * @param {number[]} widths
 */
export function layOut(successors, widths) {
  const nodes = widths.map((width) => newPlace(width, 0));
  const order = reversePostorder(successors);
  order.forEach((node, rank) => (nodes[node].order = rank));
  for (const from of order) {
    for (const to of successors[from].filter((to) => nodes[to].order > nodes[from].order)) {
      nodes[to].layer = Math.max(nodes[to].layer, nodes[from].layer + 1);
    }
  }
  const routes = route(successors, nodes);
  const layers = fillLayers(nodes);
  untangle(layers);
  straighten(layers);
  const places = layers.flat();
  const left = places.reduce((left, place) => Math.min(left, place.x - place.width / 2), Infinity);
  for (const place of places) place.x -= left;
  const width = places.reduce((right, place) => Math.max(right, place.x + place.width / 2), 0);
  return { nodes, routes, width, depth: layers.length };
}

/**
 * @param {number} width
 * @param {number} layer
 * @returns {Place}
 */
function newPlace(width, layer) {
  return { width, layer, x: 0, order: 0, above: [], below: [] };
}

/**
 * Unreachable nodes come first, so that their edges lead downwards too.
 * @param {number[][]} successors
 */
function reversePostorder(successors) {
  const [seen, postorder] = [new Set(), /** @type {number[]} */ ([])];
  successors.forEach((_, root) => {
    const stack = seen.has(root) ? [] : [{ node: root, next: 0 }];
    seen.add(root);
    for (let top; (top = stack.at(-1)); ) {
      const node = successors[top.node][top.next++];
      if (node === undefined) {
        postorder.push(top.node);
        stack.pop();
      } else if (!seen.has(node)) {
        seen.add(node);
        stack.push({ node, next: 0 });
      }
    }
  });
  return postorder.reverse();
}

/**
 * @param {number[][]} successors
 * @param {Place[]} nodes
 * @returns {Route[]}
 */
function route(successors, nodes) {
  /** @type {Map<number, Place>[]} For each target, its waypoint in each layer. */
  const waypoints = nodes.map(() => new Map());
  /** @type {(from: number, to: number, branch: number) => Route} */
  const connect = (from, to, branch) => {
    const isBack = nodes[to].order <= nodes[from].order;
    const places = [nodes[from]];
    for (let last = nodes[from]; last !== nodes[to]; ) {
      const layer = last.layer + (isBack ? -1 : 1);
      const shared = waypoints[to].get(layer);
      const next = layer === nodes[to].layer ? nodes[to] : (shared ?? newPlace(0, layer));
      if (isBack) link(next, last);
      else link(last, next);
      places.push((last = next));
      if (shared) break;
      if (next !== nodes[to]) waypoints[to].set(layer, next);
    }
    if (isBack) places.reverse();
    return { from, to, branch, isBack, places };
  };
  return successors.flatMap((targets, from) =>
    [...new Set(targets)].map((to, branch) => connect(from, to, branch)),
  );
}

/**
 * @param {Place} upper
 * @param {Place} lower
 */
function link(upper, lower) {
  if (!upper.below.includes(lower)) {
    upper.below.push(lower);
    lower.above.push(upper);
  }
}

/**
 * A walk in depth-first order draws a tree without crossings, and is a good start for the rest.
 * @param {Place[]} nodes
 */
function fillLayers(nodes) {
  /** @type {Place[][]} */
  const layers = [];
  const seen = new Set();
  const stack = nodes.filter((node) => node.layer === 0).reverse();
  for (let place; (place = stack.pop()); ) {
    if (seen.has(place)) continue;
    seen.add(place);
    place.order = (layers[place.layer] ??= []).push(place) - 1;
    for (const next of place.below.toReversed()) stack.push(next);
  }
  return layers;
}

/**
 * Sorts each layer by the mean position of its neighbours, and keeps the best order that turns up.
 * @param {Place[][]} layers
 */
function untangle(layers) {
  let [best, fewest] = [layers.map((layer) => [...layer]), crossings(layers)];
  for (let sweep = 0; sweep < 8 && fewest > 0; sweep++) {
    const side = sweep % 2 ? "below" : "above";
    for (const layer of side === "above" ? layers : layers.toReversed()) {
      sortLayer(layer, side);
    }
    const count = crossings(layers);
    if (count < fewest) [best, fewest] = [layers.map((layer) => [...layer]), count];
  }
  best.forEach((layer, number) => (layers[number] = layer));
}

/**
 * A place with no neighbour on that side stays where it is.
 * @param {Place[]} layer
 * @param {"above" | "below"} side
 */
function sortLayer(layer, side) {
  /** @type {(places: Place[]) => number} */
  const mean = (places) => places.reduce((sum, place) => sum + place.order, 0) / places.length;
  const movable = layer.filter((place) => place[side].length > 0);
  const sorted = movable.map((place) => ({ place, key: mean(place[side]) }));
  sorted.sort((a, b) => a.key - b.key);
  movable.map((place) => place.order).forEach((order, rank) => {
    layer[order] = sorted[rank].place;
    layer[order].order = order;
  });
}

/** @param {Place[][]} layers */
function crossings(layers) {
  let count = 0;
  layers.slice(0, -1).forEach((layer, number) => {
    // How many edges so far end at each position of the next layer.
    const arrivals = new Array(layers[number + 1].length).fill(0);
    for (const { below } of layer) {
      for (const { order } of below) {
        for (let right = order + 1; right < arrivals.length; right++) count += arrivals[right];
      }
      for (const { order } of below) arrivals[order] += 1;
    }
  });
  return count;
}

/**
 * Moves each place towards its neighbours. Waypoints pull hardest, so that long edges run straight.
 * @param {Place[][]} layers
 */
function straighten(layers) {
  for (const layer of layers) settle(layer, layer.map(() => ({ x: 0, weight: 1 })));
  for (let sweep = 0; sweep < 40; sweep++) {
    for (const layer of sweep % 2 ? layers.toReversed() : layers) {
      // Looking one way at first carries a shift through all layers in one sweep.
      const sides = sweep >= 5 ? BOTH_SIDES : [BOTH_SIDES[sweep % 2]];
      settle(layer, layer.map((place) => wish(place, sides)));
    }
  }
}

/** @type {("above" | "below")[]} */
const BOTH_SIDES = ["above", "below"];

/**
 * Where a place would like to be, and how much.
 * @param {Place} place
 * @param {("above" | "below")[]} sides
 */
function wish(place, sides) {
  let [sum, weight] = [place.x * 0.01, 0.01];
  for (const side of sides) {
    for (const other of place[side]) {
      const pull = !place.width && !other.width ? 12 : place.width && other.width ? 1 : 0.3;
      sum += pull * other.x;
      weight += pull;
    }
  }
  return { x: sum / weight, weight };
}

/**
 * Grants the wishes as nearly as the order and the gaps allow, by pooling adjacent violators.
 * @param {Place[]} layer
 * @param {{x: number, weight: number}[]} wishes
 */
function settle(layer, wishes) {
  /** @type {{start: number, x: number, weight: number}[]} */
  const pools = [];
  const offsets = [0];
  layer.forEach((place, start) => {
    if (start > 0) offsets.push(offsets[start - 1] + distance(layer[start - 1], place));
    let pool = { start, x: wishes[start].x - offsets[start], weight: wishes[start].weight };
    for (let last; (last = pools.at(-1)) && last.x > pool.x; pools.pop()) {
      const weight = last.weight + pool.weight;
      pool = { start: last.start, x: (last.x * last.weight + pool.x * pool.weight) / weight, weight };
    }
    pools.push(pool);
  });
  pools.forEach(({ start, x }, number) => {
    const end = pools[number + 1]?.start ?? layer.length;
    for (let at = start; at < end; at++) layer[at].x = x + offsets[at];
  });
}

/**
 * @param {Place} left
 * @param {Place} right
 */
function distance(left, right) {
  return (left.width + right.width) / 2 + (left.width || right.width ? NODE_GAP : WAYPOINT_GAP);
}
