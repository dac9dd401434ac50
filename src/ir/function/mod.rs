//! A function's storage, and the questions it answers about its blocks and instructions.

mod cache;
mod calls;
mod changes;
mod columns;
mod compact;
mod edges;
mod edit;
mod effects;
mod handlers;
mod hints;
mod inlining;
mod names;
mod pool;
mod values;

use std::iter::successors;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) use cache::DependsOn;
pub(crate) use changes::Change;
pub(crate) use columns::{Columns, ENTRY_NOT_FIRST, Numbering, Numbers, Rows, STRAY_ID};
pub use handlers::{Clause, Handlers};
pub use hints::Hints;
pub use names::Labels;
pub use values::ValueKind;

use super::{
    Attrs, Block, DebugInfo, Declaration, Effects, Id, Inst, Op, Position, Signature, Type, Value,
    those,
};
use names::{Name, Names};
use pool::{Pool, Span};
use values::ValueData;

/// The body of a function: blocks of instructions over values.
///
/// Ids stay valid through edits and are not reused, but a pipeline may number them afresh between two
/// passes. Analyses such as [`Function::dom_tree`] are computed on demand, and again after an edit has
/// outdated them.
///
/// Edits check nothing; [`Function::verify`] does. A method may panic if it is given an id from another
/// function, or one that has been removed.
#[derive(Clone, Debug)]
pub struct Function {
    name: Arc<str>,
    signature: Signature,
    form: Form,
    params: Vec<Value>,

    values: Vec<ValueData>,
    interned: FxHashMap<ValueKind, Value>,
    insts: Vec<InstData>,
    positions: Vec<Option<Position>>,
    debug_info: Option<Arc<DebugInfo>>,
    hints: hints::Table,
    blocks: Vec<BlockData>,
    last_block: Block,

    operands: Pool<Value>,
    /// The targets of terminators, and the predecessors that phis name.
    block_operands: Pool<Block>,
    /// The results of instructions that have several.
    result_lists: FxHashMap<Inst, SmallVec<[Value; 4]>>,
    call_signatures: Vec<Signature>,
    names: Names,

    census: Census,
    revision: u64,
    cache: cache::Cache,
}

/// Whether registers may be assigned more than once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Form {
    /// Each register has one definition, which dominates its uses.
    Ssa,
    /// A register, a parameter too, may be assigned many times, and is zero until it is. No phis.
    NonSsa,
}

#[derive(Clone, Copy, Debug)]
struct InstData {
    op: Op,
    operands: Span,
    blocks: Span,
    /// The first, if it has several.
    result: Option<Value>,
    has_several_results: bool,
    has_hints: bool,
    /// What `op` alone says. Nearly every pass asks it of every instruction.
    effects: Effects,
    /// `None` once removed.
    block: Option<Block>,
    prev: Option<Inst>,
    next: Option<Inst>,
}

#[derive(Clone, Copy, Debug, Default)]
struct BlockData {
    first: Option<Inst>,
    last: Option<Inst>,
    prev: Option<Block>,
    next: Option<Block>,
    name: Option<Name>,
    removed: bool,
}

/// How many instructions there are of the kinds that are asked about for every function.
#[derive(Clone, Copy, Debug, Default)]
struct Census {
    fused: i32,
    slots: i32,
    returning_twice: i32,
    lifetime_markers: i32,
    describing_frame: i32,
    invokes: i32,
    tail_calls: i32,
    /// Those that name a C ABI.
    bound_calls: i32,
}

impl Census {
    #[inline]
    fn count(&mut self, op: Op, change: i32) {
        let is_seldom = op.is_fused() | op.describes_frame() | op.is_lifetime_marker();
        let is_odd_call = op.may_name_callee() | returns_twice(op) | is_bound(op);
        if is_seldom | matches!(op, Op::Alloca(..)) | is_odd_call {
            self.count_kinds(op, change);
        }
    }

    fn count_kinds(&mut self, op: Op, change: i32) {
        self.fused += change * i32::from(op.is_fused());
        self.slots += change * i32::from(matches!(op, Op::Alloca(..)));
        self.lifetime_markers += change * i32::from(op.is_lifetime_marker());
        self.describing_frame += change * i32::from(op.describes_frame());
        self.invokes += change * i32::from(matches!(op, Op::Invoke(..)));
        self.tail_calls += change * i32::from(op.is_tail_call());
        self.returning_twice += change * i32::from(returns_twice(op));
        self.bound_calls += change * i32::from(is_bound(op));
    }
}

#[inline]
fn returns_twice(op: Op) -> bool {
    op.attrs().contains(Attrs::RETURNS_TWICE)
}

#[inline]
fn is_bound(op: Op) -> bool {
    op.attrs().abi() != Attrs::NONE
}

impl Function {
    /// A function in SSA form, with its parameters and an empty entry block.
    pub fn new(name: &str, signature: Signature) -> Self {
        Self::with_shared_name(name.into(), signature)
    }

    fn with_shared_name(name: Arc<str>, signature: Signature) -> Self {
        let mut func = Self {
            name,
            signature: Signature::default(),
            form: Form::Ssa,
            params: Vec::new(),
            values: Vec::new(),
            interned: FxHashMap::default(),
            insts: Vec::new(),
            positions: Vec::new(),
            debug_info: None,
            hints: None,
            blocks: vec![BlockData::default()],
            last_block: Block::from_index(0),
            operands: Pool::new(),
            block_operands: Pool::new(),
            result_lists: FxHashMap::default(),
            call_signatures: Vec::new(),
            names: Names::default(),
            census: Census::default(),
            revision: 0,
            cache: cache::Cache::default(),
        };
        func.params = signature.params().iter().map(|param| func.add_register(param.ty)).collect();
        func.signature = signature;
        func
    }

    /// An empty body with the name and the signature of a declared function.
    pub(crate) fn declared_as(declared: &Declaration) -> Self {
        Self::with_shared_name(
            declared.name.clone(),
            declared.signature().cloned().unwrap_or_default(),
        )
    }

    /// Makes room for about so many more instructions, to save growing in steps.
    pub(crate) fn reserve(&mut self, insts: usize) {
        self.values.reserve(insts);
        self.insts.reserve(insts);
        self.positions.reserve(insts);
        self.blocks.reserve(insts / 5);
        self.interned.reserve(insts / 8);
        self.operands.reserve(insts * 3 / 2, insts);
        self.block_operands.reserve(insts / 3, insts / 5);
        self.names.reserve(insts);
    }

    /// The name, without its `@`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How the function is called.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// The registers that hold the arguments.
    pub fn params(&self) -> &[Value] {
        &self.params
    }

    /// Whether registers may be assigned more than once.
    #[inline]
    pub fn form(&self) -> Form {
        self.form
    }

    /// A number that every edit changes.
    pub(crate) fn revision(&self) -> u64 {
        self.revision
    }

    /// Whether any instruction is fused.
    pub fn has_fused(&self) -> bool {
        self.census.fused > 0
    }

    /// Whether any instruction is an `alloca`.
    #[inline]
    pub fn has_slots(&self) -> bool {
        self.census.slots > 0
    }

    /// Every `alloca`, in order. The search ends at the last.
    pub fn slots(&self) -> impl Iterator<Item = Inst> + '_ {
        let slots = self.insts().filter(|&inst| matches!(self.op(inst), Op::Alloca(..)));
        slots.take(self.census.slots as usize)
    }

    /// The block where the function starts. It has no predecessors.
    #[inline]
    pub fn entry(&self) -> Block {
        Block::from_index(0)
    }

    /// The blocks, in the order in which they are printed.
    #[inline]
    pub fn blocks(&self) -> impl Iterator<Item = Block> + '_ {
        successors(Some(self.entry()), |&block| self.next_block(block))
    }

    /// The block printed after `block`.
    #[inline]
    pub fn next_block(&self, block: Block) -> Option<Block> {
        self.blocks[block.index()].next
    }

    /// Whether `block` is in the function, and not removed.
    pub fn has_block(&self, block: Block) -> bool {
        self.blocks.get(block.index()).is_some_and(|data| !data.removed)
    }

    /// Every instruction, block by block.
    #[inline]
    pub fn insts(&self) -> impl Iterator<Item = Inst> + '_ {
        let (mut next_block, mut next) = (Some(self.entry()), None::<Inst>);
        std::iter::from_fn(move || {
            while next.is_none() {
                let block = &self.blocks[next_block?.index()];
                (next, next_block) = (block.first, block.next);
            }
            next.inspect(|&inst| next = self.next_inst(inst))
        })
    }

    /// The instructions whose operation is wanted, from the oldest on. This is quicker than to go by the
    /// blocks, which costs a mispredicted branch for each.
    #[inline]
    pub(crate) fn find_insts(&self, is_wanted: impl Fn(Op) -> bool) -> Vec<Inst> {
        let data = |inst: Inst| &self.insts[inst.index()];
        those(self.insts.len(), |inst| data(inst).block.is_some() & is_wanted(data(inst).op))
    }

    /// The instructions of `block`, in order.
    #[inline]
    pub fn block_insts(&self, block: Block) -> impl Iterator<Item = Inst> + '_ {
        successors(self.first_inst(block), |&inst| self.next_inst(inst))
    }

    /// The instructions of `block`, last first.
    #[inline]
    pub fn block_insts_rev(&self, block: Block) -> impl Iterator<Item = Inst> + '_ {
        successors(self.blocks[block.index()].last, |&inst| self.prev_inst(inst))
    }

    /// A copy of [`blocks`](Self::blocks), to walk while editing.
    pub fn block_list(&self) -> Vec<Block> {
        let mut list = Vec::with_capacity(self.blocks.len());
        list.extend(self.blocks());
        list
    }

    /// A copy of [`insts`](Self::insts), to walk while editing.
    pub fn inst_list(&self) -> Vec<Inst> {
        let mut list = Vec::with_capacity(self.insts.len());
        self.insts().for_each(|inst| list.push(inst));
        list
    }

    /// A copy of [`block_insts`](Self::block_insts), to walk while editing.
    pub fn block_inst_list(&self, block: Block) -> Vec<Inst> {
        let mut list = Vec::with_capacity(16);
        self.block_insts(block).for_each(|inst| list.push(inst));
        list
    }

    /// The first instruction of `block`.
    #[inline]
    pub fn first_inst(&self, block: Block) -> Option<Inst> {
        self.blocks[block.index()].first
    }

    /// The instruction that ends `block`, unless the block is unfinished.
    #[inline]
    pub fn terminator(&self, block: Block) -> Option<Inst> {
        self.blocks[block.index()].last.filter(|it| self.insts[it.index()].effects.ends_block())
    }

    /// The instruction after `inst` in its block.
    #[inline]
    pub fn next_inst(&self, inst: Inst) -> Option<Inst> {
        self.insts[inst.index()].next
    }

    /// The instruction before `inst` in its block.
    #[inline]
    pub fn prev_inst(&self, inst: Inst) -> Option<Inst> {
        self.insts[inst.index()].prev
    }

    /// Whether `inst` is in the function, and not removed.
    #[inline]
    pub fn has_inst(&self, inst: Inst) -> bool {
        self.insts.get(inst.index()).is_some_and(|data| data.block.is_some())
    }

    /// The block that holds `inst`.
    #[inline]
    pub fn block_of(&self, inst: Inst) -> Block {
        self.insts[inst.index()].block.expect("the instruction has been removed")
    }

    /// What `inst` does.
    #[inline]
    pub fn op(&self, inst: Inst) -> Op {
        self.insts[inst.index()].op
    }

    /// The values that `inst` reads, in the order that its [`Op`] documents.
    #[inline]
    pub fn operands(&self, inst: Inst) -> &[Value] {
        self.operands.get(self.insts[inst.index()].operands)
    }

    /// The operation and its operands, to `match` on.
    #[inline]
    pub fn view(&self, inst: Inst) -> (Op, &[Value]) {
        (self.op(inst), self.operands(inst))
    }

    /// The blocks that `inst` names: a terminator's targets, or a phi's predecessors.
    #[inline]
    pub fn block_operands(&self, inst: Inst) -> &[Block] {
        self.block_operands.get(self.insts[inst.index()].blocks)
    }

    /// The registers that `inst` writes. Only a call can have more than one.
    #[inline]
    pub fn results(&self, inst: Inst) -> &[Value] {
        let data = &self.insts[inst.index()];
        if data.has_several_results { self.result_list(inst) } else { data.result.as_slice() }
    }

    #[cold]
    fn result_list(&self, inst: Inst) -> &[Value] {
        &self.result_lists[&inst]
    }

    /// The first register that `inst` writes. Panics if there is none.
    #[inline]
    pub fn result(&self, inst: Inst) -> Value {
        self.insts[inst.index()].result.expect("the instruction has no result")
    }

    /// Where `inst` came from.
    #[inline]
    pub fn position(&self, inst: Inst) -> Option<Position> {
        self.positions[inst.index()]
    }

    /// The type written after the opcode of a well-formed instruction with a plain list of operands.
    #[inline]
    pub(crate) fn written_type(&self, inst: Inst) -> Option<Type> {
        let Some(layout) = self.op(inst).shape().layout() else {
            let is_list = matches!(self.op(inst), Op::Vector | Op::Shuffle);
            return self.results(inst).first().filter(|_| is_list).map(|&result| self.ty(result));
        };
        layout.written(self.operands(inst), self.results(inst)).map(|value| self.ty(value))
    }

    /// One more than the greatest index of a [`Value`], to size a table by.
    pub(crate) fn value_bound(&self) -> usize {
        self.values.len()
    }

    /// One more than the greatest index of an [`Inst`].
    pub(crate) fn inst_bound(&self) -> usize {
        self.insts.len()
    }

    /// One more than the greatest index of a [`Block`].
    pub(crate) fn block_bound(&self) -> usize {
        self.blocks.len()
    }

    /// Whether an instruction names a value or a block that is not in the function.
    pub(crate) fn has_stray_ids(&self) -> bool {
        self.operands.used_from(self.values.len()).next().is_some()
            || self.block_operands.used_from(0).any(|block| !self.has_block(block))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_stay_small() {
        assert_eq!(size_of::<Op>(), 8);
        assert_eq!(size_of::<InstData>(), 44);
        assert_eq!(size_of::<ValueData>(), 16);
        assert_eq!(size_of::<Option<Position>>(), 12);
    }
}
