//! The edits that lead from an earlier copy of a function to the function.

use std::iter::zip;
use std::sync::Arc;

use super::{BlockData, Function, Position, ValueData};
use crate::ir::{Block, Id, IdSet, Inst, Signature};

/// One step. An instruction that has moved, or changed in more than its operands, is removed and
/// inserted, in either order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Change {
    /// An instruction of the earlier copy.
    Remove(Inst),
    /// The operand of this index.
    SetOperand(Inst, usize),
    /// An instruction of the function, before one of the earlier copy or at the end of its block.
    Insert(Inst, Option<Inst>),
}

impl Function {
    /// A copy in the memory of `spare`. It knows no uses, and only serves as the earlier one for
    /// [`changes_since`](Self::changes_since), or as a spare again.
    pub(crate) fn copy_for_changes(&self, spare: Option<Self>) -> Self {
        let mut spare = spare.unwrap_or_else(|| Self::new("", Signature::default()));
        spare.values.clone_from(&self.values);
        spare.insts.clone_from(&self.insts);
        spare.positions.clone_from(&self.positions);
        spare.blocks.clone_from(&self.blocks);
        self.operands.copy_items_to(&mut spare.operands);
        self.block_operands.copy_items_to(&mut spare.block_operands);
        self.names.copy_to(&mut spare.names);
        // A new field is either copied with the rest, or has to be named here.
        Self {
            name: self.name.clone(),
            signature: self.signature.clone(),
            debug_info: self.debug_info.clone(),
            hints: self.hints.clone(),
            result_lists: self.result_lists.clone(),
            call_signatures: self.call_signatures.clone(),
            values: spare.values,
            insts: spare.insts,
            positions: spare.positions,
            blocks: spare.blocks,
            operands: spare.operands,
            block_operands: spare.block_operands,
            names: spare.names,
            params: Vec::new(),
            interned: Default::default(),
            cache: Default::default(),
            ..*self
        }
    }

    /// The steps that make `old` equal to this function, once it has the values that are new. `None` if
    /// there are none, as when a block, a name or a hint has changed.
    ///
    /// It compares, and so is right for any two functions.
    pub(crate) fn changes_since(&self, old: &Function) -> Option<Vec<Change>> {
        if !self.has_frame_of(old) {
            return None;
        }
        let operands = self.operands.rewritten_since(&old.operands);
        let targets = self.block_operands.rewritten_since(&old.block_operands);
        let rewritten = operands.chain(targets).collect();
        let mut search =
            Search { old, new: self, rewritten, inserted: IdSet::new(), changes: Vec::new() };
        self.blocks().for_each(|block| search.block(block));
        let is_plain = |inst| self.extensions(inst).is_empty();
        search.inserted.iter().all(is_plain).then_some(search.changes)
    }

    /// Whether all that no [`Change`] describes is as in `old`.
    fn has_frame_of(&self, old: &Function) -> bool {
        let debug_info = |func: &Function| func.debug_info.as_ref().map(Arc::as_ptr);
        (&self.name, &self.signature, self.form) == (&old.name, &old.signature, old.form)
            && debug_info(self) == debug_info(old)
            && self.blocks.len() == old.blocks.len()
            && self.values.len() >= old.values.len()
            && self.call_signatures.starts_with(&old.call_signatures)
            && self.names.starts_with(&old.names)
            && self.hints == old.hints
            && zip(&self.blocks, &old.blocks).all(|(new, old)| is_same_block(new, old))
            && zip(&self.values, &old.values).all(|(&new, &old)| is_same_value(new, old))
    }
}

#[inline]
fn is_same_block(new: &BlockData, old: &BlockData) -> bool {
    new.next == old.next && new.name == old.name && new.removed == old.removed
}

#[inline]
fn is_same_value(new: ValueData, old: ValueData) -> bool {
    match (new, old) {
        (ValueData::Register { ty, name, .. }, ValueData::Register { def, .. }) => {
            ValueData::Register { ty, name, def } == old
        }
        _ => new == old,
    }
}

struct Search<'a> {
    old: &'a Function,
    new: &'a Function,
    /// Each instruction with a slot that holds something else in `old`.
    rewritten: IdSet<Inst>,
    inserted: IdSet<Inst>,
    changes: Vec<Change>,
}

impl Search<'_> {
    /// Walks both versions of `block` side by side.
    fn block(&mut self, block: Block) {
        let (mut before, mut now) = (self.old.first_inst(block), self.new.first_inst(block));
        loop {
            while let Some(inst) = now.filter(|&it| now == before && self.is_untouched(it)) {
                before = self.old.next_inst(inst);
                now = self.new.next_inst(inst);
            }
            match (before, now) {
                (Some(old), Some(new)) if old == new && self.differs_only_in_operands(new) => {
                    self.operands(new);
                    before = self.old.next_inst(old);
                    now = self.new.next_inst(new);
                }
                (Some(old), _) if now.is_none_or(|new| new == old) || self.has_left(old, block) => {
                    self.changes.push(Change::Remove(old));
                    before = self.old.next_inst(old);
                }
                (_, Some(new)) => {
                    self.changes.push(Change::Insert(new, before));
                    self.inserted.insert(new);
                    now = self.new.next_inst(new);
                }
                (_, None) => return,
            }
        }
    }

    /// Whether the rest of the new `block` is without `inst`.
    fn has_left(&self, inst: Inst, block: Block) -> bool {
        !self.new.has_inst(inst) || self.new.block_of(inst) != block || self.inserted.contains(inst)
    }

    /// Sees that most instructions are the same without a loop over their operands.
    #[inline]
    fn is_untouched(&self, inst: Inst) -> bool {
        let (old, new) = (&self.old.insts[inst.index()], &self.new.insts[inst.index()]);
        (old.operands, old.blocks, old.result) == (new.operands, new.blocks, new.result)
            && !(self.rewritten.contains(inst) | old.has_several_results | new.has_several_results)
            && self.has_same_op_and_position(inst)
    }

    fn differs_only_in_operands(&self, inst: Inst) -> bool {
        let Self { old, new, .. } = self;
        self.has_same_op_and_position(inst)
            && old.operands(inst).len() == new.operands(inst).len()
            && old.results(inst) == new.results(inst)
            && old.block_operands(inst) == new.block_operands(inst)
    }

    #[inline]
    fn has_same_op_and_position(&self, inst: Inst) -> bool {
        let position = |func: &Function| func.position(inst).map(Position::identity);
        self.old.op(inst) == self.new.op(inst) && position(self.old) == position(self.new)
    }

    fn operands(&mut self, inst: Inst) {
        let (old, new) = (self.old.operands(inst), self.new.operands(inst));
        for index in 0..old.len() {
            if old[index] != new[index] {
                self.changes.push(Change::SetOperand(inst, index));
            }
        }
    }
}
