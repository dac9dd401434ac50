//! Constants and addresses that are made once, ahead of a tight loop.

use regalloc2::VReg;

use super::Lower;
use crate::analysis::Loop;
use crate::exec::codegen::Layout;
use crate::exec::codegen::inst::Bank;
use crate::exec::codegen::target::*;
use crate::ir::{Block, Constant, Function, IdMap, IdSet, Op, Symbol};
use crate::transform::preheader;

/// What a register can be filled with from nothing.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Invariant {
    Int(u64),
    Float(Constant),
    Vector(u128),
    /// This far into the fixed stack slots.
    Slot(i32),
    Address(Symbol, i32),
    /// The page of such an address.
    Page(Symbol, i32),
}

/// What to make where.
#[derive(Default)]
pub(super) struct Invariants {
    /// For each hot block of an innermost loop without calls, the loop's preheader.
    preheaders: IdMap<Block, Option<Block>>,
    /// What such a block is to make, and the registers under which the loop knows that.
    ahead: IdMap<Block, Vec<(Invariant, VReg)>>,
}

impl Invariants {
    pub fn new(func: &Function, layout: &Layout) -> Self {
        // Registers made now would not be kept across a `setjmp`, as `prepare` has the others.
        if layout.aligned.iter().next().is_none() || func.calls_returns_twice() {
            return Self::default();
        }
        let loops = func.loops();
        let hot = layout.order.iter().filter(|&&block| !layout.is_cold(block));
        let innermost =
            |block| loops.innermost(block).filter(|&id| layout.aligned.contains(loops.header(id)));
        let in_loops: Vec<_> = hot.filter_map(|&it| Some((it, innermost(it)?))).collect();
        let calls = |block: Block| func.block_insts(block).any(|inst| func.op(inst).is_call());
        let calling: IdSet<Loop> =
            in_loops.iter().filter(|it| calls(it.0)).map(|it| it.1).collect();
        let mut by_loop = IdMap::<Loop, Option<Block>>::new();
        let is_tight =
            |&id: &Loop| layout.aligned.contains(loops.header(id)) && !calling.contains(id);
        loops.iter().filter(is_tight).for_each(|id| by_loop[id] = preheader(func, &loops, id));
        let mut preheaders = IdMap::new();
        in_loops.into_iter().for_each(|(block, id)| preheaders[block] = by_loop[id]);
        Self { preheaders, ahead: IdMap::new() }
    }
}

impl<T: Target> Lower<'_, T>
where
    Self: Select<T>,
{
    /// A register that holds `invariant`.
    pub fn invariant(&mut self, invariant: Invariant) -> VReg {
        self.ahead_of_loop(invariant).unwrap_or_else(|| self.make(invariant))
    }

    /// The same, if the instruction at hand is in a loop that has room for it.
    pub fn ahead_of_loop(&mut self, invariant: Invariant) -> Option<VReg> {
        let root = self.selector.root;
        // A phi needs a register of its own anyway.
        let preheader = self.invariants.preheaders[self.func.block_of(root)];
        let ahead =
            &mut self.invariants.ahead[preheader.filter(|_| self.func.op(root) != Op::Jump)?];
        if let Some(&(_, register)) = ahead.iter().find(|it| it.0 == invariant) {
            return Some(register);
        }
        let is_float = matches!(invariant, Invariant::Float(_) | Invariant::Vector(_));
        let class = if is_float { Bank::Float } else { Bank::Int }.class();
        let limit = T::MAX_AHEAD[usize::from(is_float)];
        (ahead.iter().filter(|it| it.1.class() == class).count() < limit).then_some(())?;
        let register = self.selector.temp(class);
        ahead.push((invariant, register));
        Some(register)
    }

    /// Makes what the loop has asked for, if `block` is its preheader.
    pub(super) fn before_jump(&mut self, block: Block) {
        if self.invariants.ahead[block].is_empty() {
            return;
        }
        for (invariant, known_as) in std::mem::take(&mut self.invariants.ahead[block]) {
            let made = self.make(invariant);
            self.selector.rename(known_as, made);
        }
    }
}
