//! From columns to a function. Any numbers give a fault, or a function that the verifier can judge.

use std::mem::take;

use super::{Columns, ENTRY_NOT_FIRST, STRAY_ID, Word};
use crate::ir::function::compact::with_room;
use crate::ir::function::{BlockData, Function, InstData, ValueData};
use crate::ir::op_numbers::Field;
use crate::ir::{Block, Constant, Id, Inst, Op, Position, Symbol, Type, Value, ValueKind};

type Result<T> = std::result::Result<T, &'static str>;

const MISFIT: &str = "the lists of a function do not fit together";

impl Function {
    /// Gives a new function its body, in which each id is the number that it has in the `columns`. After a fault the
    /// function is only good for dropping.
    pub(crate) fn fill(&mut self, mut columns: Columns) -> Result<()> {
        let ends = columns.name_ends.iter().map(|row| numbers(row)[0]);
        if !self.names.replace(&columns.names, ends)
            || columns.name_ends.len() != columns.types.len() + columns.layout.len()
        {
            return Err(MISFIT);
        }
        self.call_signatures = take(&mut columns.signatures);
        self.fill_registers(&columns.types)?;
        self.fill_constants(&columns)?;
        self.fill_blocks(&columns)?;
        self.fill_insts(&columns)?;
        let (values, blocks) = (self.values.len(), self.blocks.len());
        self.operands.fill(ids(&columns.operands, values)?, with_room(values));
        self.block_operands.fill(ids(&columns.targets, blocks)?, with_room(blocks));
        Ok(())
    }

    /// Has a new function that is going to be [filled](Self::fill) use the memory of `old`.
    pub(crate) fn reuse(&mut self, old: Function) {
        self.values = old.values;
        self.blocks = old.blocks;
        self.names = old.names;
        self.insts = old.insts;
        self.positions = old.positions;
        self.operands = old.operands;
        self.block_operands = old.block_operands;
    }

    /// Makes each value a register, for now.
    fn fill_registers(&mut self, types: &[u8]) -> Result<()> {
        let params = self.signature.params().iter().map(|param| param.ty as u8);
        if types.iter().copied().max().is_some_and(|last| usize::from(last) >= Type::ALL.len())
            || !params.eq(types.iter().copied().take(self.params.len()))
        {
            return Err(MISFIT);
        }
        let register =
            |(&ty, name)| ValueData::Register { ty: Type::ALL[ty as usize], def: None, name };
        restart(&mut self.values, types.len());
        self.values.extend(types.iter().zip(self.names.ids_from(0)).map(register));
        Ok(())
    }

    fn fill_constants(&mut self, columns: &Columns) -> Result<()> {
        self.interned.reserve(columns.constants.len() + columns.addresses.len());
        for [number, low, high] in columns.constants.iter().map(numbers) {
            let value = self.free_register(number)?;
            let bits = u64::from(low) | u64::from(high) << 32;
            let constant = Constant::from_bits(self.ty(value), bits);
            self.values[value.index()] =
                ValueData::Constant { ty: constant.ty(), bits: constant.bits() };
            if self.interned.insert(ValueKind::Constant(constant), value).is_some() {
                return Err(MISFIT);
            }
        }
        for [number, symbol] in columns.addresses.iter().map(numbers) {
            let value = self.free_register(number)?;
            let symbol = Symbol::from_number(symbol).ok_or(MISFIT)?;
            self.values[value.index()] = ValueData::Symbol { ty: Type::Ptr, symbol };
            self.interned.insert(ValueKind::Symbol(symbol), value);
        }
        Ok(())
    }

    fn free_register(&self, number: u32) -> Result<Value> {
        let index = number as usize;
        let is_register = matches!(self.values.get(index), Some(ValueData::Register { .. }));
        (is_register && index >= self.params.len()).then(|| Value::from_index(index)).ok_or(MISFIT)
    }

    /// Leaves each with the first and the last instruction that it is going to have.
    fn fill_blocks(&mut self, columns: &Columns) -> Result<()> {
        if columns.layout.first().is_none_or(|row| numbers(row)[0] != 0) {
            return Err(ENTRY_NOT_FIRST);
        }
        let unplaced = |name| BlockData { name, removed: true, ..BlockData::default() };
        restart(&mut self.blocks, columns.layout.len());
        self.blocks.extend(self.names.ids_from(self.values.len()).map(unplaced));
        let (mut prev, mut start) = (None, 0);
        for [number, size] in columns.layout.iter().map(numbers) {
            let fits = size as usize <= columns.insts.len() - start;
            let data = self.blocks.get_mut(number as usize).filter(|it| it.removed && fits);
            let (data, end) = (data.ok_or(MISFIT)?, start + size as usize);
            (data.removed, data.prev) = (false, prev);
            if size > 0 {
                data.first = Some(Inst::from_index(start));
                data.last = Some(Inst::from_index(end - 1));
            }
            self.last_block = Block::from_index(number as usize);
            if let Some(prev) = prev.replace(self.last_block) {
                self.blocks[prev.index()].next = Some(self.last_block);
            }
            start = end;
        }
        if start == columns.insts.len() { Ok(()) } else { Err(MISFIT) }
    }

    /// Their operands get slots, but are not yet in them.
    fn fill_insts(&mut self, columns: &Columns) -> Result<()> {
        check_counts(columns)?;
        let results: Vec<Value> = ids(&columns.results, self.values.len())?.collect();
        self.operands.restart(with_room(columns.operands.len()));
        self.block_operands.restart(with_room(columns.targets.len()));
        restart(&mut self.insts, columns.insts.len());
        restart(&mut self.positions, columns.insts.len());
        let (mut rows, mut results) = (&columns.insts[..], &results[..]);
        for [block, size] in columns.layout.iter().map(numbers) {
            let (block, mut prev) = (Block::from_index(block as usize), None);
            for row in rows.split_off(..size as usize).ok_or(MISFIT)? {
                prev = Some(self.push_inst(numbers(row), block, prev, &mut results)?);
            }
            prev.inspect(|last| self.insts[last.index()].next = None);
        }
        Ok(())
    }

    /// Takes its own from the `results`, and expects another instruction to follow.
    #[inline(always)]
    fn push_inst(
        &mut self,
        row: [u32; 9],
        block: Block,
        prev: Option<Inst>,
        results: &mut &[Value],
    ) -> Result<Inst> {
        let [opcode, first, second, operands, targets, result_count, position @ ..] = row;
        let op = Op::from_numbers([opcode, first, second]).ok_or(MISFIT)?;
        if op.signature().is_some_and(|id| !self.has_signature(id)) {
            return Err(MISFIT);
        }
        let inst = Inst::from_index(self.insts.len());
        let results = results.split_off(..result_count as usize).ok_or(MISFIT)?;
        self.define(inst, results);
        self.census.count(op, 1);
        self.positions.push(Position::from_words(position));
        self.insts.push(InstData {
            op,
            operands: self.operands.claim(inst, operands),
            blocks: self.block_operands.claim(inst, targets),
            result: results.first().copied(),
            has_several_results: results.len() > 1,
            has_hints: false,
            effects: op.effects_with_attrs(),
            block: Some(block),
            prev,
            next: Some(Inst::from_index(inst.index() + 1)),
        });
        Ok(inst)
    }
}

/// The instructions must have as many operands, targets and results as there are.
fn check_counts(columns: &Columns) -> Result<()> {
    let mut totals = [0; 3];
    for [_, _, _, counts @ .., _, _, _] in columns.insts.iter().map(numbers) {
        totals = std::array::from_fn(|index| totals[index] + u64::from(counts[index]));
    }
    let lists = [&columns.operands, &columns.targets, &columns.results];
    if totals == lists.map(|list| list.len() as u64) { Ok(()) } else { Err(MISFIT) }
}

fn restart<T>(list: &mut Vec<T>, len: usize) {
    list.clear();
    list.reserve(with_room(len));
}

#[inline(always)]
fn numbers<const N: usize>(row: &[Word; N]) -> [u32; N] {
    std::array::from_fn(|index| u32::from_le_bytes(row[index]))
}

fn ids<K: Id>(rows: &[[Word; 1]], bound: usize) -> Result<impl Iterator<Item = K>> {
    let all = || rows.iter().map(|row| numbers(row)[0]);
    match all().max().is_none_or(|last| (last as usize) < bound) {
        true => Ok(all().map(|number| K::from_index(number as usize))),
        false => Err(STRAY_ID),
    }
}
