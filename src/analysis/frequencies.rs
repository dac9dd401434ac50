//! How often each block runs: Wu and Larus, "Static Branch Frequency and Program Profile Analysis".
//!
//! One unit of *mass* enters a loop's header and flows along the edges. If a share `p` of it comes back,
//! the loop runs `1 / (1 - p)` times. The loop around it then sees one node, with the loop's exits as edges.

use smallvec::SmallVec;

use super::{Cfg, Loop, Loops};
use crate::ir::{Attrs, Block, Function, IdMap, IdSet, IntCond, Op, Type};

/// Without weights, an edge is this likely beside an ordinary one. So a loop runs eight times.
const LEAVES_LOOP: f64 = 1.0 / 7.0;
const IS_COLD: f64 = 1.0 / 16384.0;
/// Two addresses are mostly unequal, and a number is mostly positive: Ball and Larus, "Branch Prediction for Free".
const IS_ODD: f64 = 0.6;
/// For a loop that never ends.
const MAX_ITERATIONS: f64 = 1e9;
/// Keeps the products of a deep nest finite.
const MAX_FREQUENCY: f64 = 1e100;

type Edges = SmallVec<[(Block, f64); 2]>;

/// An estimate of how often each block runs in one call. It follows the [weights](Function::weights) of
/// branches. Without them, a loop runs eight times, and a path to a trap or a `cold` call hardly ever.
///
/// ```
/// let source = "
///     func @spin(%again: i1) {
///     entry:
///       jump loop
///     loop:
///       br %again, loop, done !weights(3, 1)
///     done:
///       ret
///     }";
/// let module = irtool::text::parse(source, "spin.ir")?;
/// let func = module.find_function("spin").unwrap();
/// let [_, header, done] = func.block_list()[..] else { panic!() };
/// let frequencies = func.frequencies();
/// assert_eq!([frequencies.of(header), frequencies.of(done)], [4.0, 1.0]);
/// assert_eq!(frequencies.probability(header, done), 0.25);
/// # Ok::<(), irtool::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Frequencies {
    blocks: IdMap<Block, f64>,
    edges: Chances,
}

/// How likely each edge is to be taken from its source. Those of one source are in a row, sorted by target.
#[derive(Clone, Debug)]
struct Chances {
    edges: Vec<(Block, f64)>,
    rows: IdMap<Block, (u32, u32)>,
}

impl Chances {
    fn new(func: &Function, loops: &Loops) -> Self {
        let cfg = func.cfg();
        let cold = cold_blocks(func, &cfg);
        let mut all =
            Self { edges: Vec::with_capacity(2 * func.block_bound()), rows: IdMap::new() };
        all.rows.reserve(func.block_bound());
        for &block in cfg.reverse_postorder() {
            let start = all.edges.len() as u32;
            add_probabilities(func, loops, &cold, block, &mut all.edges);
            all.rows[block] = (start, all.edges.len() as u32);
        }
        all
    }

    #[inline]
    fn from(&self, block: Block) -> &[(Block, f64)] {
        let (start, end) = self.rows[block];
        &self.edges[start as usize..end as usize]
    }
}

impl Frequencies {
    pub(super) fn new(func: &Function) -> Self {
        let (cfg, loops) = (func.cfg(), func.loops());
        let edges = Chances::new(func, &loops);
        let (mut mass, mut blocks) = (IdMap::new(), IdMap::<Block, f64>::new());
        [&mut mass, &mut blocks].into_iter().for_each(|map| map.reserve(func.block_bound()));
        let (mut members, mut outermost) =
            (IdMap::<Loop, Vec<Block>>::new(), Vec::with_capacity(func.block_bound()));
        for &block in cfg.reverse_postorder() {
            around(&loops, block).map_or(&mut outermost, |id| &mut members[id]).push(block);
        }
        let mut flow = Flow { loops: &loops, edges: &edges, mass, exits: IdMap::new() };
        let mut iterations = IdMap::<Loop, f64>::new();
        for id in loops.iter() {
            iterations[id] = flow.through_loop(id, &members[id]);
        }
        flow.mass[func.entry()] = 1.0;
        flow.through(None, &[], &outermost);

        for &block in cfg.reverse_postorder() {
            let entries = around(&loops, block).map_or(1.0, |id| blocks[loops.header(id)]);
            let repeats = headed_by(&loops, block).map_or(1.0, |id| iterations[id]);
            blocks[block] = (entries * flow.mass[block] * repeats).min(MAX_FREQUENCY);
        }
        Self { blocks, edges }
    }

    /// How often `block` runs, where the entry runs once. Zero if it cannot be reached.
    pub fn of(&self, block: Block) -> f64 {
        self.blocks[block]
    }

    /// How likely `from` is to go on to `to`, from 0 to 1.
    pub fn probability(&self, from: Block, to: Block) -> f64 {
        let edges = self.edges.from(from);
        edges.binary_search_by_key(&to, |edge| edge.0).map_or(0.0, |at| edges[at].1)
    }
}

struct Flow<'a> {
    loops: &'a Loops,
    edges: &'a Chances,
    /// What reaches each block in one iteration of the loop [around] it.
    mass: IdMap<Block, f64>,
    exits: IdMap<Loop, Edges>,
}

impl Flow<'_> {
    /// Finds the exits of a loop, and how often it runs once it is entered.
    fn through_loop(&mut self, id: Loop, members: &[Block]) -> f64 {
        let header = self.loops.header(id);
        let leaving = self.through(Some(id), self.edges.from(header), members);
        let (back, exits): (Edges, Edges) = leaving.into_iter().partition(|&(to, _)| to == header);
        let returning: f64 = back.iter().map(|(_, mass)| mass).sum();
        let iterations = 1.0 / (1.0 - returning).max(1.0 / MAX_ITERATIONS);
        self.exits[id] = merged(exits.into_iter().map(|(to, mass)| (to, mass * iterations)));
        iterations
    }

    /// Lets mass flow from `start` through the members of a loop, or of none. Gives what goes elsewhere.
    fn through(&mut self, id: Option<Loop>, start: &[(Block, f64)], members: &[Block]) -> Edges {
        let mut leaving = Edges::new();
        let mut send = |mass: &mut IdMap<Block, f64>, edges: &[(Block, f64)], amount: f64| {
            for &(to, share) in edges {
                match around(self.loops, to) == id {
                    true => mass[to] += amount * share,
                    false => leaving.push((to, amount * share)),
                }
            }
        };
        send(&mut self.mass, start, 1.0);
        for &block in members {
            let inner = headed_by(self.loops, block).map(|it| std::mem::take(&mut self.exits[it]));
            let amount = self.mass[block];
            send(&mut self.mass, inner.as_deref().unwrap_or(self.edges.from(block)), amount);
        }
        leaving
    }
}

#[inline]
fn headed_by(loops: &Loops, block: Block) -> Option<Loop> {
    loops.innermost(block).filter(|&id| loops.header(id) == block)
}

/// The smallest loop that holds `block`, other than one that it heads.
#[inline]
fn around(loops: &Loops, block: Block) -> Option<Loop> {
    headed_by(loops, block).map_or(loops.innermost(block), |id| loops.parent(id))
}

fn add_probabilities(
    func: &Function,
    loops: &Loops,
    cold: &IdSet<Block>,
    block: Block,
    edges: &mut Vec<(Block, f64)>,
) {
    let targets = func.successors(block);
    if targets.len() < 2 {
        return edges.extend(targets.first().map(|&only| (only, 1.0)));
    }
    let stated = func.terminator(block).and_then(|branch| func.weights(branch));
    let stated = stated.filter(|weights| weights.iter().any(|&weight| weight > 0));
    let leaves = |to| loops.innermost(block).is_some_and(|id| !loops.contains(id, to));
    let odd = odd_target(func, block);
    let weight = |index: usize, to: Block| match (stated, odd) {
        (Some(weights), _) => f64::from(weights[index]),
        _ if cold.contains(to) || odd == Some((index, IS_COLD)) => IS_COLD,
        _ if leaves(to) => LEAVES_LOOP,
        (_, Some((odd, weight))) if odd == index && !leaves(targets[1 - odd]) => weight,
        _ => 1.0,
    };
    let start = edges.len();
    edges.extend(targets.iter().enumerate().map(|(index, &to)| (to, weight(index, to))));
    let total: f64 = edges[start..].iter().map(|(_, weight)| weight).sum();
    edges[start..].iter_mut().for_each(|(_, weight)| *weight /= total);
    match &mut edges[start..] {
        [first, second] if first.0 < second.0 => {}
        [first, second] if first.0 > second.0 => std::mem::swap(first, second),
        _ => {
            let row = merged(edges.drain(start..));
            edges.extend(row);
        }
    }
}

/// The side of a `br` that its condition makes the less likely, and its weight.
fn odd_target(func: &Function, block: Block) -> Option<(usize, f64)> {
    let (Op::Br, &[condition]) = func.view(func.terminator(block)?) else { return None };
    let (Op::Icmp(cond), &[x, y]) = func.def_view(condition)? else { return None };
    let is_exception =
        |def| matches!(func.op(def), Op::Invoke(..)) && func.invoke_results(def).1[0] == x;
    let is_special = func.ty(x) == Type::Ptr || matches!(func.as_int(y), Some(0 | -1));
    Some(match cond {
        IntCond::Eq | IntCond::Ne if func.def(x).is_some_and(is_exception) => {
            (usize::from(cond == IntCond::Eq), IS_COLD)
        }
        _ if !is_special || matches!(func.def_view(x), Some((Op::And, _))) => return None,
        IntCond::Eq | IntCond::Slt => (0, IS_ODD),
        IntCond::Ne | IntCond::Sgt => (1, IS_ODD),
        _ => return None,
    })
}

/// The blocks from which every path meets a `cold` call, a trap or an exception.
fn cold_blocks(func: &Function, cfg: &Cfg) -> IdSet<Block> {
    let is_cold = |op: Op| {
        let attrs = op.attrs();
        let is_marked = attrs.contains(Attrs::COLD) | attrs.contains(Attrs::NORETURN);
        is_marked | matches!(op, Op::Trap(_) | Op::Unreachable | Op::Resume)
    };
    let mut cold: IdSet<_> = func.find_insts(is_cold).iter().map(|&it| func.block_of(it)).collect();
    if cold.iter().next().is_none() {
        return cold;
    }
    for &block in cfg.reverse_postorder().iter().rev() {
        // What a cycle's header leads to is not known yet.
        let is_known_cold = |&to: &Block| cold.contains(to) && !cfg.closes_cycle(block, to);
        let next = cfg.successors(block);
        if !next.is_empty() && next.iter().all(is_known_cold) {
            cold.insert(block);
        }
    }
    cold
}

/// One edge for each target, sorted.
fn merged(edges: impl Iterator<Item = (Block, f64)>) -> Edges {
    let mut edges = Edges::from_iter(edges);
    edges.sort_by_key(|&(to, _)| to);
    edges.dedup_by(|next, first| {
        first.1 += if next.0 == first.0 { next.1 } else { 0.0 };
        next.0 == first.0
    });
    edges
}
