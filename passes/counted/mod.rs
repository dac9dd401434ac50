//! What `vectorize`, `partial-unroll` and `loop-idiom` share: each puts faster code in front of a counted loop.
//!
//! ```text
//! do body while (++i < n)   =>   if (there are enough iterations, no index wraps and no arrays overlap)
//!                                    do the most of them quickly
//!                                do body while (++i < n)      // the rest, if there is any
//! ```
//!
//! The old loop stays for whatever the tests turn away. So the new code may assume what the IR cannot
//! promise, and needs none of the loop's exits.

mod fixed;
mod front;
mod overlap;

use rustc_hash::{FxBuildHasher, FxHashSet};

use irtool::analysis::{Assumptions, Evolution, Induction, Loop, Loops, Polynomial, TripCount};
use irtool::prelude::*;

pub use front::{Front, Stage};
pub use overlap::Overlap;

/// Why a loop stays as it is.
pub type Refusal = &'static str;

/// The most instructions in a loop that is looked at.
const MAX_SIZE: usize = 250;

/// An innermost loop that tests at the bottom, and whose every exit is taken after a known number of iterations.
pub struct Counted {
    /// Each after those that lead to it. The header comes first, and the latch last.
    pub blocks: Vec<Block>,
    /// Its preheader.
    entry: Block,
    results: FxHashSet<Value>,
    /// Those that every iteration runs.
    pub certain: FxHashSet<Block>,
    exits: Vec<Exit>,
    /// What the loop computes or loads alike in every iteration, in order, and the results of that.
    fixed: Vec<Inst>,
    fixed_values: FxHashSet<Value>,
    pub counters: Vec<Induction>,
    /// The other phis of the header that are not fixed.
    pub carried: Vec<Inst>,
    /// The loads and stores, in order.
    pub accesses: Vec<Transfer>,
    pub streams: Vec<Stream>,
    assumptions: Assumptions,
    /// Whether what follows the loop needs no value of it but those that its phis would get next.
    can_skip_rest: bool,
}

struct Exit {
    block: Block,
    /// The one of its targets that is in the loop.
    stays: usize,
    /// Nothing if its condition is fixed.
    counter: Option<Counter>,
}

/// A test that holds while `first + n * step` compares with `limit` as `cond` says.
struct Counter {
    first: Polynomial,
    step: Polynomial,
    cond: IntCond,
    limit: Value,
    count: TripCount,
    assumptions: Assumptions,
}

/// A load or a store.
#[derive(Clone, Copy)]
pub struct Transfer {
    pub inst: Inst,
    pub is_store: bool,
    pub ty: Type,
    /// Its stream, if its address is affine, and how far it is from that.
    pub place: Option<(usize, i64)>,
}

/// Addresses that move together.
pub struct Stream {
    start: Polynomial,
    step: Polynomial,
    /// The step, if it is a constant.
    pub stride: Option<i64>,
    /// What the addresses are offsets from.
    origin: Value,
}

/// Plans each innermost loop, and says with a remark why it passes over any. Then lets `rebuild` put its
/// code in front of each, and says how many there were.
pub fn rewrite_loops<Plan>(
    func: &mut Function,
    cx: &mut Context,
    verb: &str,
    plan: impl Fn(&Function, &Loops, Loop, &Symbols) -> Result<Plan, Refusal>,
    rebuild: impl Fn(&mut Function, &Plan, &mut IdSet<Value>),
) -> usize {
    let loops = func.loops();
    if innermost(&loops).any(|id| check_body(func, loops.blocks(id)).is_ok()) {
        transform::insert_preheaders(func);
    } else if !cx.wants_remarks() {
        return 0;
    }
    let (loops, mut plans) = (func.loops(), Vec::new());
    for id in innermost(&loops) {
        let end = func.terminator(loops.latches(id)[0]).expect("a latch branches");
        match plan(func, &loops, id, cx.symbols()) {
            Ok(plan) => {
                cx.remark(func, end, format_args!("the loop is {verb}"));
                plans.push(plan);
            }
            Err(reason) => cx.remark(func, end, format_args!("the loop is not {verb}: {reason}")),
        }
    }
    if !plans.is_empty() {
        let mut variables = IdSet::new();
        plans.iter().for_each(|plan| rebuild(func, plan, &mut variables));
        transform::repair_ssa(func, &variables);
    }
    plans.len()
}

fn innermost(loops: &Loops) -> impl Iterator<Item = Loop> + use<> {
    let outer: IdSet<Loop> = loops.iter().filter_map(|id| loops.parent(id)).collect();
    loops.iter().filter(move |&id| !outer.contains(id))
}

/// Gives the number of instructions.
fn check_body(func: &Function, blocks: &[Block]) -> Result<usize, Refusal> {
    let mut size = 0;
    for inst in blocks.iter().flat_map(|&block| func.block_insts(block)) {
        size += 1;
        match func.op(inst) {
            _ if size > MAX_SIZE => return Err("it is too large"),
            Op::Phi | Op::Jump | Op::Br | Op::Load(Access::Plain) | Op::Store(Access::Plain) => {}
            op if op.is_call() => return Err("it makes a call"),
            op if op.is_division() || func.is_speculatable(inst) => {}
            _ => return Err("it has an instruction with other effects than a plain load or store"),
        }
    }
    Ok(size)
}

impl Counted {
    /// With `fixes_loads`, a load from an invariant address is taken to give the same value throughout. The
    /// [overlaps](Self::overlaps) then include that.
    pub fn find(
        func: &Function,
        loops: &Loops,
        id: Loop,
        fixes_loads: bool,
    ) -> Result<Self, Refusal> {
        let mut this = Self::outline(func, loops, id)?;
        let evolution = Evolution::new(func, loops, id);
        this.find_fixed_and_exits(func, loops, id, fixes_loads)?;
        for phi in func.phis(this.header()).filter(|phi| !this.fixed.contains(phi)) {
            match evolution.induction(func.result(phi)).filter(|it| !func.ty(it.value).is_vector())
            {
                Some(counter) => this.counters.push(counter),
                None => this.carried.push(phi),
            }
        }
        Vec::from_iter(this.insts(func))
            .into_iter()
            .for_each(|it| this.add_access(func, evolution, it));
        this.can_skip_rest = this.has_only_next_values_used(func, loops, id);
        Ok(this)
    }

    fn outline(func: &Function, loops: &Loops, id: Loop) -> Result<Self, Refusal> {
        let (blocks, header) = (loops.blocks(id), loops.header(id));
        let size = check_body(func, blocks)?;
        let is_outside = |block: &Block| !loops.contains(id, *block);
        let (Some(entry), &[latch]) = (transform::preheader(func, loops, id), loops.latches(id))
        else {
            return Err("it has several back edges");
        };
        let (cfg, tree) = (func.cfg(), func.dom_tree());
        let is_reentered = |&block: &Block| {
            cfg.predecessors(block)
                .iter()
                .any(|&from| is_outside(&from) || cfg.closes_cycle(from, block))
        };
        if blocks[1..].iter().any(is_reentered) || !func.successors(latch).iter().any(is_outside) {
            return Err("it does not test at its bottom");
        }
        if is_short(func, header, latch) {
            return Err("its branch weights say that it is short");
        }
        let insts = blocks.iter().flat_map(|&block| func.block_insts(block));
        let mut results = FxHashSet::with_capacity_and_hasher(size, FxBuildHasher);
        results.extend(insts.flat_map(|inst| func.results(inst)));
        Ok(Self {
            blocks: blocks.to_vec(),
            entry,
            results,
            certain: blocks.iter().copied().filter(|&it| tree.dominates(it, latch)).collect(),
            exits: Vec::new(),
            fixed: Vec::new(),
            fixed_values: FxHashSet::default(),
            counters: Vec::new(),
            carried: Vec::new(),
            accesses: Vec::new(),
            streams: Vec::new(),
            assumptions: Assumptions::default(),
            can_skip_rest: false,
        })
    }

    fn add_access(&mut self, func: &Function, evolution: Evolution, inst: Inst) {
        let (is_store, ty, address) = match func.view(inst) {
            (Op::Load(_), &[address]) => (false, func.ty(func.result(inst)), address),
            (Op::Store(_), &[value, address]) => (true, func.ty(value), address),
            _ => return,
        };
        let place = evolution.affine_assuming(address, &mut self.assumptions).map(|affine| {
            let offset = |(index, stream): (usize, &Stream)| {
                let offset = affine.start.minus(&stream.start).as_int()?;
                (stream.step == affine.step && is_small(offset)).then_some((index, offset))
            };
            self.streams.iter().enumerate().find_map(offset).unwrap_or_else(|| {
                let origin = func.origin(address);
                let origin = evolution.induction(origin).map_or(origin, |it| func.origin(it.start));
                let stride = affine.step.as_int().filter(|&it| is_small(it));
                self.streams.push(Stream {
                    start: affine.start,
                    step: affine.step,
                    stride,
                    origin,
                });
                (self.streams.len() - 1, 0)
            })
        });
        self.accesses.push(Transfer { inst, is_store, ty, place });
    }

    fn has_only_next_values_used(&self, func: &Function, loops: &Loops, id: Loop) -> bool {
        let next: Vec<_> = func.phis(self.header()).map(|phi| self.next(func, phi)).collect();
        let mut others =
            self.results.iter().filter(|it| !next.contains(it) && !self.is_fixed(**it));
        let latch = self.latch();
        let is_early_exit = |block| {
            let source = func.single_predecessor(block);
            source.is_some_and(|it| it != latch && loops.contains(id, it))
        };
        let is_after = |user: Inst, value| match func.block_of(user) {
            block if loops.contains(id, block) => false,
            _ if func.op(user) == Op::Phi => func.phi_inputs(user).any(|(from, input)| {
                input == value && (from == latch || !loops.contains(id, from))
            }),
            block => !is_early_exit(block),
        };
        !others.any(|&value| func.users(value).any(|user| is_after(user, value)))
    }

    pub fn header(&self) -> Block {
        self.blocks[0]
    }

    pub fn latch(&self) -> Block {
        self.blocks[self.blocks.len() - 1]
    }

    pub fn insts(&self, func: &Function) -> impl Iterator<Item = Inst> {
        self.blocks.iter().flat_map(|&block| func.block_insts(block))
    }

    /// What a phi of the header takes from the latch.
    pub fn next(&self, func: &Function, phi: Inst) -> Value {
        func.phi_input(phi, self.latch()).expect("the latch leads to the header")
    }

    pub fn defines(&self, value: Value) -> bool {
        self.results.contains(&value)
    }

    /// Whether the loop defines `value` alike in every iteration.
    pub fn is_fixed(&self, value: Value) -> bool {
        self.fixed_values.contains(&value)
    }

    /// Where the new code goes on from `block`, if that has an exit.
    pub fn way_on(&self, func: &Function, block: Block) -> Option<Block> {
        let exit = self.exits.iter().find(|exit| exit.block == block)?;
        Some(func.successors(block)[exit.stays])
    }

    /// The most iterations, if an exit's count is a constant.
    pub fn known_count(&self) -> Option<u64> {
        self.exits.iter().filter_map(|exit| exit.counter.as_ref()?.count.as_constant()).min()
    }

    pub fn stride(&self, access: &Transfer) -> Option<i64> {
        self.streams[access.place?.0].stride
    }
}

/// Whether weights say that it has fewer than four iterations, as they do of what is left behind here.
fn is_short(func: &Function, header: Block, latch: Block) -> bool {
    let weights = func.terminator(latch).and_then(|branch| func.weights(branch));
    let back = usize::from(func.successors(latch)[0] != header);
    weights.is_some_and(|weights| weights[back] / 3 < weights[1 - back])
}

/// So small that sums and products of a few such do not overflow.
fn is_small(bytes: i64) -> bool {
    bytes.unsigned_abs() < 1 << 24
}
