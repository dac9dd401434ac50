//! What can be compared between two functions that share no ids, each boiled down to a hash.

use std::hash::{BuildHasher, Hash, Hasher};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};

use super::Channel;
use crate::ir::weights::Edge;
use crate::ir::{
    Block, Function, IdMap, IdSet, Inst, Labels, Op, Symbol, Symbols, Value, ValueKind,
};
use crate::text::mode_of;

/// How many definitions deep an operand is looked at.
const DEPTH: usize = 2;

pub(super) struct Clues<'a> {
    pub func: &'a Function,
    symbols: &'a Symbols,
    /// The names that were printed, if the function travelled so.
    labels: Option<Labels<'a>>,
    has_positions: bool,
    /// The blocks from the oldest on, an order that a plugin keeps.
    pub blocks: Vec<Block>,
    /// Each block's place in that order, if the pass left the control flow alone.
    ranks: Option<IdMap<Block, usize>>,
}

pub(super) fn hash(clue: impl Hash) -> u64 {
    FxBuildHasher.hash_one(clue)
}

impl<'a> Clues<'a> {
    pub fn of_both(
        old: (&'a Function, &'a Symbols),
        new: (&'a Function, &'a Symbols),
        channel: Channel,
    ) -> [Self; 2] {
        let mut both = [old, new].map(|(func, symbols)| Self::new(func, symbols, channel));
        if !both[0].flow().eq(both[1].flow()) {
            both.iter_mut().for_each(|clues| clues.ranks = None);
        }
        both
    }

    fn new(func: &'a Function, symbols: &'a Symbols, channel: Channel) -> Self {
        let blocks: Vec<_> = func.blocks().collect::<IdSet<_>>().iter().collect();
        let mut ranks = IdMap::new();
        blocks.iter().enumerate().for_each(|(rank, &block)| ranks[block] = rank);
        Self {
            func,
            symbols,
            labels: (channel != Channel::Wire).then(|| func.labels()),
            has_positions: channel != Channel::Text,
            blocks,
            ranks: Some(ranks),
        }
    }

    /// Each block with the set of its successors.
    fn flow(&self) -> impl Iterator<Item = (Option<u64>, Vec<Option<u64>>)> {
        self.blocks.iter().map(|&block| {
            let mut next: Vec<_> =
                self.func.successors(block).iter().map(|&to| self.block(to)).collect();
            next.sort_unstable();
            (self.block(block), next)
        })
    }

    /// What tells `block` from others, if anything does.
    pub fn block(&self, block: Block) -> Option<u64> {
        let name = match &self.labels {
            Some(labels) => Some(labels.block(block)),
            None => self.func.block_name(block),
        };
        let rank = self.ranks.as_ref().map(|ranks| ranks[block]);
        (name.is_some() || rank.is_some()).then(|| hash((name, rank)))
    }

    /// The position of `inst` and the name of its result, if it has either.
    pub fn origin(&self, inst: Inst) -> Option<u64> {
        let position = self.func.position(inst).filter(|_| self.has_positions);
        let place = position.map(|position| (position.line(), position.column()));
        let name = self.func.results(inst).first().and_then(|&result| self.name(result));
        (place.is_some() || name.is_some()).then(|| hash((place, name)))
    }

    fn name(&self, register: Value) -> Option<&str> {
        match &self.labels {
            // A result that has neither a name nor a use may not have been printed.
            Some(labels) if self.func.use_count(register) > 0 => Some(labels.value(register)),
            _ => self.func.value_name(register),
        }
    }

    /// The opcode and the callee. All branches with several targets are of one kind.
    pub fn kind(&self, inst: Inst) -> u64 {
        match self.func.op(inst) {
            op if op.is_terminator() && self.func.block_operands(inst).len() > 1 => hash("br"),
            Op::Call(callee, _) => self.symbol(callee),
            op => hash(op.name()),
        }
    }

    /// What `inst` computes from what.
    pub fn computation(&self, inst: Inst) -> u64 {
        self.computation_to(DEPTH, inst, self.func.operands(inst))
    }

    fn computation_to(&self, depth: usize, inst: Inst, operands: &[Value]) -> u64 {
        let op = self.func.op(inst);
        let mut hasher = FxHasher::default();
        (self.kind(inst), op.name(), mode_of(op)).hash(&mut hasher);
        operands.iter().for_each(|&operand| hasher.write_u64(self.value(depth, operand)));
        hasher.finish()
    }

    fn value(&self, depth: usize, value: Value) -> u64 {
        match self.func.kind(value) {
            ValueKind::Constant(constant) => hash(constant),
            ValueKind::Symbol(symbol) => self.symbol(symbol),
            ValueKind::Register => {
                let definition = self.func.def(value).filter(|_| depth > 0).map(|def| {
                    // A wide phi or call must not make each of its users slow.
                    let operands = self.func.operands(def);
                    self.computation_to(depth - 1, def, &operands[..operands.len().min(3)])
                });
                hash((self.func.ty(value), self.name(value), definition))
            }
        }
    }

    fn symbol(&self, symbol: Symbol) -> u64 {
        hash(self.symbols[symbol].name())
    }

    /// The edges of `branch`, unless its targets cannot be told apart.
    pub fn edges(&self, branch: Inst) -> Option<Vec<Edge<u64, u64>>> {
        let mut owners = FxHashMap::default();
        let edge = |(index, &block)| {
            let target = self.block(block)?;
            let case = self.func.case_of(branch, index).map(|case| self.value(0, case));
            (*owners.entry(target).or_insert(block) == block).then_some(Edge { target, case })
        };
        self.func.block_operands(branch).iter().enumerate().map(edge).collect()
    }
}
