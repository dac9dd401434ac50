//! routes SIZE: builds that many road networks, and finds their paths, trees, components and flows.

use std::error::Error;

use petgraph::algo::{self, dominators};
use petgraph::data::Element;
use petgraph::graph::{DiGraph, NodeIndex};

const SIDE: usize = 32;

/// A node is a place on a grid, and an edge has a length.
type Roads = DiGraph<(usize, usize), usize>;

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1);
        (self.0 >> 33) as usize % limit
    }

    fn place(&mut self) -> NodeIndex {
        NodeIndex::new(self.below(SIDE * SIDE))
    }

    /// A grid in which some roads are one-way or missing.
    fn roads(&mut self) -> Roads {
        let mut roads = Roads::new();
        for number in 0..SIDE * SIDE {
            let (x, y) = (number % SIDE, number / SIDE);
            let here = roads.add_node((x, y));
            let neighbours = [(x > 0).then(|| number - 1), (y > 0).then(|| number - SIDE)];
            for there in neighbours.into_iter().flatten().map(NodeIndex::new) {
                for (from, to) in [(here, there), (there, here)] {
                    if self.below(4) > 0 {
                        roads.add_edge(from, to, 10 + self.below(20));
                    }
                }
            }
        }
        roads
    }
}

/// The sum of the distances from `start`, on some of which A* must agree with Dijkstra.
fn distances(roads: &Roads, start: NodeIndex, random: &mut Random) -> usize {
    let all = algo::dijkstra(roads, start, None, |road| *road.weight());
    for _ in 0..4 {
        let goal = random.place();
        let (x, y) = roads[goal];
        let estimate = |at: NodeIndex| 10 * (roads[at].0.abs_diff(x) + roads[at].1.abs_diff(y));
        let found = algo::astar(roads, start, |at| at == goal, |road| *road.weight(), estimate);
        assert_eq!(found.map(|(length, _)| length), all.get(&goal).copied());
    }
    all.values().sum()
}

fn tree_length(roads: &Roads) -> usize {
    let lengths = algo::min_spanning_tree(roads).map(|element| match element {
        Element::Edge { weight, .. } => weight,
        Element::Node { .. } => 0,
    });
    lengths.sum()
}

fn main() -> Result<(), Box<dyn Error>> {
    let size: usize = std::env::args().nth(1).ok_or("the argument is a size")?.parse()?;
    let mut random = Random(1);
    let (mut distance, mut tree, mut flow, mut gated, mut components) = (0, 0, 0, 0, 0);
    for _ in 0..size {
        let roads = random.roads();
        let start = random.place();
        distance += distances(&roads, start, &mut random);
        tree += tree_length(&roads);
        let opposite = NodeIndex::new(SIDE * SIDE - 1 - start.index());
        flow += algo::ford_fulkerson(&roads, start, opposite).0;
        let gates = dominators::simple_fast(&roads, start);
        let parents = roads.node_indices().filter_map(|at| gates.immediate_dominator(at));
        gated += parents.filter(|&parent| parent != start).count();
        let count = algo::tarjan_scc(&roads).len();
        let order = algo::toposort(&algo::condensation(roads, true), None);
        assert_eq!(order.map(|order| order.len()), Ok(count));
        components += count;
    }
    println!("distances of {distance}, trees of {tree}, and flows of {flow}");
    println!("{components} components, and {gated} places behind another");
    let ring = DiGraph::<(), f64>::from_edges([(0, 1, 1.0), (1, 2, -3.0), (2, 0, 1.5)]);
    let cycle = algo::toposort(&ring, None).err().ok_or("a ring was sorted")?;
    let negative = algo::bellman_ford(&ring, 0.into()).err().ok_or("a ring had shortest paths")?;
    let length: f64 = ring.edge_weights().sum();
    println!("{cycle:?} and {negative:?}, of length {length}");
    Ok(())
}
