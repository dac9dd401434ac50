//! A changed function as edits to the one that was sent.
//!
//! Most passes change a few instructions. The host then builds no function anew, and keeps its analyses.

use super::decode::{self, pick};
use super::dialect::Dialect;
use super::encode;
use super::wire::{self, Edit, Fault};
use crate::ir::{Change, Function, Id, IdMap, Inst, Numbering, Op, Position, Value};

/// The plugin's numbers for its instructions. Those of values and blocks are their ids.
#[derive(Clone, Default)]
pub struct InstNumbers {
    /// An instruction that was sent, and has stayed in its place, has its id as its number.
    inserted: IdMap<Inst, Option<u32>>,
    count: u32,
}

impl InstNumbers {
    /// For a function that has just been decoded.
    pub fn of(func: &Function) -> Self {
        Self { inserted: IdMap::new(), count: func.inst_bound() as u32 }
    }

    fn get(&self, inst: Inst) -> u32 {
        self.inserted[inst].unwrap_or(inst.index() as u32)
    }

    fn add(&mut self, inst: Inst) {
        self.inserted[inst] = Some(self.count);
        self.count += 1;
    }
}

/// The edits that lead from `old` to `new`, if edits can say that. `numbers` are then those of `new`.
pub fn encode<'a>(
    old: &Function,
    new: &'a Function,
    numbers: &mut InstNumbers,
    dialect: &Dialect,
) -> Option<wire::Edits<'a>> {
    let changes = new.changes_since(old)?;
    let mut ops = encode::Ops::default();
    let edit = |change: &Change| match *change {
        Change::Remove(inst) => Edit::Remove(numbers.get(inst)),
        Change::SetOperand(inst, index) => Edit::SetOperand {
            inst: numbers.get(inst),
            index: index as u32,
            value: new.operands(inst)[index].index() as u32,
        },
        Change::Insert(inst, before) => Edit::Insert(Box::new(wire::Insertion {
            block: new.block_of(inst).index() as u32,
            before: before.map(|it| numbers.get(it)),
            inst: instruction(new, inst, ops.number(new.op(inst))),
            call: new.position(inst).and_then(|it| Some(new.debug_info().call_of(it)? as u32)),
        })),
    };
    let list = changes.iter().map(edit).collect();
    for change in changes {
        if let Change::Insert(inst, _) = change {
            numbers.add(inst);
        }
    }
    let values = (old.value_bound()..new.value_bound()).map(Value::from_index);
    Some(wire::Edits {
        ops: ops.list.iter().map(|&op| encode::op(new, op, dialect)).collect(),
        values: values.map(|value| encode::value(new, value)).collect(),
        list,
    })
}

fn instruction(func: &Function, inst: Inst, op: u32) -> wire::Inst {
    fn indexes(ids: &[impl Id]) -> wire::Indexes {
        ids.iter().map(|id| id.index() as u32).collect()
    }
    wire::Inst {
        op,
        operands: indexes(func.operands(inst)),
        blocks: indexes(func.block_operands(inst)),
        results: indexes(func.results(inst)),
        position: func.position(inst).map(Position::place),
    }
}

/// Makes the edits, and adds what is new to `numbering`. Any edits give a fault, or IR that the verifier can judge.
pub fn apply(
    func: &mut Function,
    numbering: &mut Numbering,
    edits: &wire::Edits,
) -> Result<(), Fault> {
    let ops: Vec<_> = decode::all(&edits.ops, |op| decode::op(func, op))?;
    for value in &edits.values {
        numbering.values.push(decode::value(func, value, None)?);
    }
    let mut inserted = Vec::new();
    for edit in &edits.list {
        match *edit {
            Edit::Remove(inst) => func.remove(present(func, numbering, inst)?),
            Edit::SetOperand { inst, index, value } => {
                let inst = present(func, numbering, inst)?;
                func.operands(inst).get(index as usize).ok_or(MISPLACED)?;
                func.set_operand(inst, index as usize, pick(&numbering.values, value)?);
            }
            Edit::Insert(ref insertion) => inserted.push(insert(func, numbering, &ops, insertion)?),
        }
    }
    // Not sooner: to insert and remove a second definition would leave a register without its first.
    numbering.insts.extend(inserted);
    Ok(())
}

const MISPLACED: Fault = Fault::Malformed("an edit names a place that is not in the function");

fn present(func: &Function, numbering: &Numbering, number: u32) -> Result<Inst, Fault> {
    numbering
        .insts
        .get(number as usize)
        .copied()
        .filter(|&inst| func.has_inst(inst))
        .ok_or(MISPLACED)
}

fn insert(
    func: &mut Function,
    numbering: &Numbering,
    ops: &[Op],
    wire::Insertion { block, before, inst, call }: &wire::Insertion,
) -> Result<Inst, Fault> {
    let op = pick(ops, inst.op)?;
    let operands = decode::picks(&numbering.values, &inst.operands)?;
    let targets = decode::picks(&numbering.blocks, &inst.blocks)?;
    let results = decode::picks(&numbering.values, &inst.results)?;
    let position = decode::position(inst.position).map(|it| it.within(call.map(|it| it as usize)));
    let block = pick(&numbering.blocks, *block)?;
    let next = before.map(|number| present(func, numbering, number)).transpose()?;
    if next.is_some_and(|next| func.block_of(next) != block) {
        return Err(MISPLACED);
    }
    let inst = func.insert((block, next), op, &operands, &targets, &results);
    func.set_position(inst, position);
    Ok(inst)
}

#[cfg(test)]
mod tests;
