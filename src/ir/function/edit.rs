//! Edits to instructions. Each takes constant time per operand, and keeps the uses known.

use super::{Form, Function, InstData, Position};
use crate::ir::{Block, Id, Inst, Op, Value};

impl Function {
    /// Makes every reader of `old` read `new` instead.
    pub fn replace_all_uses(&mut self, old: Value, new: Value) {
        self.revision += u64::from(old != new && self.use_count(old) > 0);
        self.operands.replace_all(old, new);
    }

    /// Makes every reader of the result of `inst` read `value` instead, and removes `inst`.
    pub fn replace_with_value(&mut self, inst: Inst, value: Value) {
        self.replace_all_uses(self.result(inst), value);
        self.remove(inst);
    }

    /// Changes the operation and operands of `inst`. Its results and targets stay.
    pub fn rewrite(&mut self, inst: Inst, op: Op, operands: &[Value]) {
        let data = &mut self.insts[inst.index()];
        self.operands.clear(&mut data.operands);
        for &operand in operands {
            self.operands.push(inst, &mut data.operands, operand);
        }
        self.set_op(inst, op);
    }

    /// Changes the operation of `inst` alone.
    pub fn set_op(&mut self, inst: Inst, op: Op) {
        let old = std::mem::replace(&mut self.insts[inst.index()].op, op);
        self.insts[inst.index()].effects = op.effects_with_attrs();
        self.census.count(old, -1);
        self.census.count(op, 1);
        self.edited(old.is_terminator() != op.is_terminator());
    }

    /// Changes one operand of `inst`.
    #[inline]
    pub fn set_operand(&mut self, inst: Inst, index: usize, value: Value) {
        if self.operands(inst)[index] != value {
            self.operands.set(self.insts[inst.index()].operands, index, value);
            self.edited(false);
        }
    }

    /// Replaces each operand of `inst` by `map` of it.
    pub fn map_operands(&mut self, inst: Inst, mut map: impl FnMut(&mut Self, Value) -> Value) {
        for index in 0..self.operands(inst).len() {
            let value = map(self, self.operands(inst)[index]);
            self.set_operand(inst, index, value);
        }
    }

    /// Makes `inst` write another register.
    pub fn set_result(&mut self, inst: Inst, index: usize, register: Value) {
        self.forget_def(self.results(inst)[index], inst);
        if self.insts[inst.index()].has_several_results {
            self.result_lists.entry(inst).or_default()[index] = register;
        }
        if index == 0 {
            self.insts[inst.index()].result = Some(register);
        }
        self.set_def(register, Some(inst));
        self.edited(false);
    }

    /// Records where `inst` came from.
    #[inline]
    pub fn set_position(&mut self, inst: Inst, position: Option<Position>) {
        self.positions[inst.index()] = position;
    }

    /// Removes `inst`. Nothing may still read its results when the pass ends. Removing a terminator
    /// leaves the phis of its targets alone, for a new terminator to take its place.
    pub fn remove(&mut self, inst: Inst) {
        self.unlink(inst);
        let data = &mut self.insts[inst.index()];
        self.operands.clear(&mut data.operands);
        self.block_operands.clear(&mut data.blocks);
        self.census.count(data.op, -1);
        self.forget_defs(inst);
    }

    /// Makes `inst` write no register.
    pub(crate) fn clear_results(&mut self, inst: Inst) {
        self.forget_defs(inst);
        let data = &mut self.insts[inst.index()];
        (data.result, data.has_several_results) = (None, false);
    }

    /// Removes `inst` if it [is dead](Self::is_dead), and then what only it kept alive. Says how many
    /// instructions went.
    #[inline]
    pub fn remove_if_dead(&mut self, inst: Inst) -> usize {
        if self.has_inst(inst) && self.is_dead(inst) { self.remove_dead(inst) } else { 0 }
    }

    fn remove_dead(&mut self, inst: Inst) -> usize {
        let mut pending = smallvec::SmallVec::<[Inst; 8]>::from_slice(&[inst]);
        let mut removed = 0;
        while let Some(inst) = pending.pop() {
            if self.has_inst(inst) && self.is_dead(inst) {
                pending.extend(self.operands(inst).iter().filter_map(|&operand| self.def(operand)));
                self.remove(inst);
                removed += 1;
            }
        }
        removed
    }

    /// Moves `inst` to just before `next`, which may be in another block.
    pub fn move_before(&mut self, inst: Inst, next: Inst) {
        self.unlink(inst);
        self.link(inst, self.block_of(next), Some(next));
    }

    /// Moves `inst` to the end of `block`.
    pub fn move_to_end(&mut self, inst: Inst, block: Block) {
        self.unlink(inst);
        self.link(inst, block, None);
    }

    /// Declares the function's form. The instructions must obey it by the time they are verified.
    pub fn set_form(&mut self, form: Form) {
        if std::mem::replace(&mut self.form, form) == form {
            return;
        }
        for inst in self.inst_list() {
            for index in 0..self.results(inst).len() {
                self.set_def(self.results(inst)[index], Some(inst));
            }
        }
        self.edited(false);
    }

    pub(crate) fn rename(&mut self, name: &str) {
        self.name = name.into();
    }

    /// Makes an instruction and puts it in `block`, before `next` or at the end.
    #[inline]
    pub(crate) fn insert(
        &mut self,
        (block, next): (Block, Option<Inst>),
        op: Op,
        operands: &[Value],
        blocks: &[Block],
        results: &[Value],
    ) -> Inst {
        let inst = Inst::from_index(self.insts.len());
        self.define(inst, results);
        let data = InstData {
            op,
            operands: self.operands.allocate(inst, operands),
            blocks: self.block_operands.allocate(inst, blocks),
            result: results.first().copied(),
            has_several_results: results.len() > 1,
            has_hints: false,
            effects: op.effects_with_attrs(),
            block: Some(block),
            prev: self.point_at(inst, block, next),
            next,
        };
        self.insts.push(data);
        self.positions.push(None);
        self.census.count(op, 1);
        inst
    }

    /// For a new instruction, which itself records only the first of its `results`.
    #[inline(always)]
    pub(super) fn define(&mut self, inst: Inst, results: &[Value]) {
        for &result in results {
            self.set_def(result, Some(inst));
        }
        if results.len() > 1 {
            self.result_lists.insert(inst, results.into());
        }
    }

    #[inline]
    fn link(&mut self, inst: Inst, block: Block, next: Option<Inst>) {
        let prev = self.point_at(inst, block, next);
        let data = &mut self.insts[inst.index()];
        (data.block, data.prev, data.next) = (Some(block), prev, next);
    }

    /// Makes the neighbours of a place lead to `inst`, and gives the one before it.
    #[inline(always)]
    fn point_at(&mut self, inst: Inst, block: Block, next: Option<Inst>) -> Option<Inst> {
        let prev = match next {
            Some(next) => self.insts[next.index()].prev.replace(inst),
            None => self.blocks[block.index()].last.replace(inst),
        };
        match prev {
            Some(prev) => self.insts[prev.index()].next = Some(inst),
            None => self.blocks[block.index()].first = Some(inst),
        }
        self.edited(next.is_none());
        prev
    }

    #[inline]
    fn unlink(&mut self, inst: Inst) {
        let block = self.block_of(inst);
        let InstData { prev, next, .. } = self.insts[inst.index()];
        match prev {
            Some(prev) => self.insts[prev.index()].next = next,
            None => self.blocks[block.index()].first = next,
        }
        match next {
            Some(next) => self.insts[next.index()].prev = prev,
            None => self.blocks[block.index()].last = prev,
        }
        self.insts[inst.index()].block = None;
        self.edited(next.is_none());
    }

    #[inline]
    fn forget_defs(&mut self, inst: Inst) {
        for index in 0..self.results(inst).len() {
            self.forget_def(self.results(inst)[index], inst);
        }
    }

    /// Another instruction may have taken over the register already.
    #[inline]
    fn forget_def(&mut self, register: Value, inst: Inst) {
        if self.form != Form::Ssa || self.def(register) == Some(inst) {
            self.set_def(register, None);
        }
    }

    #[inline]
    pub(super) fn edited(&mut self, edges_too: bool) {
        self.revision += 1;
        self.cache.clear_if(edges_too);
    }
}
