//! The paths on which the guest only moves on to a later instruction. They close no loop, so they need not count.
//!
//! This is a guess. A wrong one costs time, or keeps a loop from being traced, but changes no result.

use super::guest::Site;
use crate::ir::{Block, Function, IdSet, Inst, Op, Value};
use crate::transform;

/// The limits on the blocks before a hint that are copied: their size, and how many in a row.
const MAX_COST: usize = 8;
const MAX_DEPTH: usize = 3;

/// Whether the position has only advanced, at the end of a block.
pub(super) enum Forward {
    Always,
    Unknown,
    /// Only by way of these predecessors.
    From(Vec<(Block, Forward)>),
}

/// A pointer and an offset from it.
type Address = (Value, i64);

pub(super) struct Advances<'a> {
    func: &'a Function,
    positions: IdSet<Value>,
    /// Where the interpreter keeps its position, if that is in memory.
    home: Option<Address>,
    /// The blocks by whose end something may have been stored there that is no advance.
    disturbed: IdSet<Block>,
}

impl<'a> Advances<'a> {
    /// Each position hint of `func` must start a block.
    pub fn new(func: &'a Function, sites: &[Site]) -> Self {
        let position = |site: &Site| uncast(func, func.operands(site.call)[0]);
        let positions = sites.iter().map(position).collect();
        let mut this = Self { func, positions, home: None, disturbed: IdSet::new() };
        this.home = sites.iter().find_map(|site| this.find_home(position(site), site));
        if this.home.is_some() {
            this.disturbed = this.find_disturbed(sites);
        }
        this
    }

    /// For the block that leads to the hint `call`.
    pub fn before(&self, call: Inst) -> Forward {
        let head = self.func.single_predecessor(self.func.block_of(call));
        self.at_end(head.expect("the block was split"), self.func.operands(call)[0], MAX_DEPTH)
    }

    fn at_end(&self, block: Block, position: Value, depth: usize) -> Forward {
        let func = self.func;
        if self.is_ahead(position, !self.disturbed.contains(block)) {
            return Forward::Always;
        }
        if depth == 0
            || func.successors(block).len() != 1
            || transform::duplication_cost(func, block, MAX_COST).is_none()
            || func.block_insts(block).any(|inst| func.effects(inst).writes_memory())
        {
            return Forward::Unknown;
        }
        let position = uncast(func, position);
        let phi = func.def(position).filter(|&it| func.block_of(it) == block);
        let phi = phi.filter(|&it| func.op(it) == Op::Phi);
        let arrival = |&from: &Block| {
            let input = phi.and_then(|phi| func.phi_input(phi, from));
            (from, self.at_end(from, input.unwrap_or(position), depth - 1))
        };
        let mut sources: Vec<_> = func.cfg().predecessors(block).iter().map(arrival).collect();
        sources.retain(|(_, it)| !matches!(it, Forward::Unknown));
        if sources.is_empty() { Forward::Unknown } else { Forward::From(sources) }
    }

    /// Whether `value` is the latest position plus something.
    fn is_ahead(&self, value: Value, trusts_home: bool) -> bool {
        let func = self.func;
        let (mut seen, mut pending) = (IdSet::new(), vec![value]);
        while let Some(value) = pending.pop().map(|it| uncast(func, it)) {
            match func.def_view(value) {
                _ if !seen.insert(value) => {}
                Some((Op::Add | Op::Ptradd, &[base, step])) if func.as_int(step) > Some(0) => {
                    pending.extend(Some(base).filter(|&it| !self.is_position(it)))
                }
                Some((Op::Phi, inputs) | (Op::Select, [_, inputs @ ..])) => pending.extend(inputs),
                Some((Op::Load(_), &[address])) if trusts_home && self.is_home(address) => {}
                _ => return false,
            }
        }
        true
    }

    fn is_position(&self, value: Value) -> bool {
        let value = uncast(self.func, value);
        let is_loaded = || matches!(self.func.def_view(value), Some((Op::Load(_), _)));
        self.positions.contains(value) && !(self.home.is_some() && is_loaded())
    }

    fn is_home(&self, address: Value) -> bool {
        self.home == Some(split_address(self.func, address))
    }

    /// The address that `position` is loaded from, if it is the same in each step.
    fn find_home(&self, position: Value, site: &Site) -> Option<Address> {
        let func = self.func;
        let sources = match func.def_view(position)? {
            (Op::Phi, inputs) => inputs,
            _ => std::slice::from_ref(&position),
        };
        sources.iter().find_map(|&source| {
            let (Op::Load(_), &[address]) = func.def_view(source)? else { return None };
            let (base, offset) = split_address(func, address);
            let varies =
                func.def(base).is_some_and(|def| site.reached.contains(func.block_of(def)));
            (!varies).then_some((base, offset))
        })
    }

    fn find_disturbed(&self, sites: &[Site]) -> IdSet<Block> {
        let func = self.func;
        let hinted: IdSet<_> = sites.iter().map(|site| func.block_of(site.call)).collect();
        let disturbs = |inst| match func.view(inst) {
            (Op::Store(_), &[value, address]) => {
                self.is_home(address) && !self.is_ahead(value, true)
            }
            (op, _) => {
                op.is_call()
                    && func.effects(inst).writes_memory()
                    && sites.iter().all(|site| site.call != inst)
            }
        };
        let is_source = |&it: &Block| it == func.entry() || func.block_insts(it).any(disturbs);
        let mut pending: Vec<_> = func.blocks().filter(is_source).collect();
        let mut disturbed = IdSet::new();
        while let Some(block) = pending.pop() {
            if disturbed.insert(block) {
                pending.extend(func.successors(block).iter().filter(|&&it| !hinted.contains(it)));
            }
        }
        disturbed
    }
}

fn uncast(func: &Function, mut value: Value) -> Value {
    while let Some((_, &[source])) = func.def_view(value).filter(|(op, _)| op.is_cast()) {
        value = source;
    }
    value
}

/// Takes the constant offsets off `address`.
pub(super) fn split_address(func: &Function, mut address: Value) -> Address {
    let mut offset = 0i64;
    while let Some((Op::Ptradd, &[base, step])) = func.def_view(address)
        && let Some(step) = func.as_int(step)
    {
        (address, offset) = (base, offset.wrapping_add(step));
    }
    (address, offset)
}
