//! Making a function count what it does.
//!
//! The counts are plain additions to memory. Threads that race may lose some, which costs less than to lock.

use std::sync::atomic::{AtomicU64, Ordering};

use super::Observed;
use crate::ir::{Block, Builder, Constant, Function, Inst, IntCond, Op, Symbol, Type, Value};

/// A call through a pointer has three words: the callee that leads in a majority vote, its lead, and how often
/// the call went to whichever was leading.
const WORDS_PER_CALL: usize = 3;

/// The words that one function's code writes. They must outlive it.
pub(crate) struct Counters {
    blocks: Vec<Block>,
    calls: Vec<Inst>,
    words: Box<[AtomicU64]>,
}

impl Counters {
    pub fn new(func: &Function) -> Self {
        let (blocks, calls) = (func.block_list(), Vec::from_iter(calls_through_pointers(func)));
        let words =
            (0..blocks.len() + WORDS_PER_CALL * calls.len()).map(|_| AtomicU64::new(0)).collect();
        Self { blocks, calls, words }
    }

    /// A copy of the function for which they were made, that counts in them.
    pub fn instrument(&self, func: &Function) -> Function {
        let mut copy = func.clone();
        for (index, &block) in self.blocks.iter().enumerate() {
            let mut build = copy.prepend(block);
            let one = build.int(Type::I64, 1);
            add_to(&mut build, self.address(index), one);
        }
        for (index, &call) in self.calls.iter().enumerate() {
            let words =
                [0, 1, 2].map(|at| self.address(self.blocks.len() + WORDS_PER_CALL * index + at));
            vote(&mut copy.before(call), func.operands(call)[0], words);
        }
        copy
    }

    fn address(&self, index: usize) -> Constant {
        Constant::from_bits(Type::Ptr, self.words[index].as_ptr().expose_provenance() as u64)
    }

    /// Forgets what has been counted.
    pub fn clear(&self) {
        self.words.iter().for_each(|word| word.store(0, Ordering::Relaxed));
    }

    /// Adds the counts to `seen`. `function_at` names the function at an address.
    pub fn add_to(&self, seen: &mut Observed, function_at: impl Fn(usize) -> Option<Symbol>) {
        let read = |word: &AtomicU64| word.load(Ordering::Relaxed);
        let (blocks, calls) = self.words.split_at(self.blocks.len());
        self.blocks.iter().zip(blocks).for_each(|(&block, word)| seen.blocks[block] += read(word));
        for (&call, words) in self.calls.iter().zip(calls.chunks(WORDS_PER_CALL)) {
            let hits = read(&words[2]);
            let Some(callee) = (hits > 0).then(|| function_at(read(&words[0]) as usize)).flatten()
            else {
                continue;
            };
            match seen.targets.iter_mut().find(|it| it.0 == call) {
                Some((_, known, count)) if *known == callee => *count += hits,
                Some(known) if known.2 < hits => *known = (call, callee, hits),
                Some(_) => {}
                None => seen.targets.push((call, callee, hits)),
            }
        }
    }
}

pub(super) fn calls_through_pointers(func: &Function) -> impl Iterator<Item = Inst> {
    func.insts().filter(|&inst| {
        matches!(func.view(inst), (Op::CallIndirect(..) | Op::Invoke(..), &[callee, ..]) if func.is_register(callee))
    })
}

fn add_to(build: &mut Builder, address: Constant, amount: Value) {
    let address = build.func().constant(address);
    let old = build.load(Type::I64, address);
    let new = build.binary(Op::Add, old, amount);
    build.store(new, address);
}

/// Boyer and Moore's vote, without a branch.
fn vote(build: &mut Builder, callee: Value, [leader, lead, hits]: [Constant; 3]) {
    let (old_leader, old_lead) = (build.load(Type::Ptr, leader), build.load(Type::I64, lead));
    let is_open = build.icmp(IntCond::Sle, old_lead, 0);
    let new_leader = build.select(is_open, callee, old_leader);
    build.store(new_leader, leader);
    let agrees = build.icmp(IntCond::Eq, callee, new_leader);
    let one = build.int(Type::I64, 1);
    let change = build.select(agrees, one, -1);
    add_to(build, lead, change);
    let is_hit = build.icmp(IntCond::Eq, callee, old_leader);
    let hit = build.cast(Op::Zext, is_hit, Type::I64);
    add_to(build, hits, hit);
}
