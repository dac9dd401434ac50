//! From a function to the bytes of a `wire::Function`, a field at a time.

use crate::ir::{Block, Form, Function, Id, Inst, Numbering, Numbers, Position, Value};
use crate::pass::plugin::bytes::{Fields, Writer};
use crate::pass::plugin::dialect::Dialect;
use crate::pass::plugin::encode::{Ops, hints, op, signature, value};
use crate::pass::plugin::{debug_info, wire};

/// About what an instruction takes, and as much again for its result and its operation.
const INST_SIZE: usize = 16;

pub fn encode(func: &Function, dialect: &Dialect) -> (Vec<u8>, Numbering) {
    let (numbering, layout) = Numbering::of(func, |_| {});
    let (code, ops) = code(func, &numbering, &layout);
    let mut out = Writer::with_capacity(2 * INST_SIZE * numbering.insts.len() + 256);
    out.text(func.name());
    out.record(&signature(func.signature()));
    out.number((func.form() == Form::Ssa).into());
    out.number(ops.list.len() as u32);
    for &each in &ops.list {
        write_op(&mut out, &op(func, each, dialect));
    }
    out.number(numbering.values.len() as u32);
    for &each in &numbering.values {
        write_value(&mut out, func, each);
    }
    out.number(numbering.blocks.len() as u32);
    for &block in &numbering.blocks {
        out.text(func.block_name(block).unwrap_or(""));
    }
    out.0.extend_from_slice(&code.0);
    let mut extensions = debug_info::encode(func, dialect);
    extensions.extend(hints(func, &numbering, dialect));
    (wire::finish(out, dialect.version, &extensions), numbering)
}

/// The blocks with their instructions.
fn code(func: &Function, numbering: &Numbering, layout: &[(Block, usize)]) -> (Writer, Ops) {
    let values = Numbers::new(&numbering.values);
    let blocks = Numbers::new(&numbering.blocks);
    let mut ops = Ops::with_capacity(numbering.insts.len().min(56));
    let mut out = Writer::with_capacity(INST_SIZE * numbering.insts.len());
    out.number(numbering.blocks.len() as u32);
    let mut rest = &numbering.insts[..];
    for &(block, size) in layout {
        out.number(blocks.get(block));
        out.number(size as u32);
        for &inst in &rest[..size] {
            write_inst(&mut out, func, inst, ops.number(func.op(inst)), [&values, &blocks]);
        }
        rest = &rest[size..];
    }
    (out, ops)
}

#[inline(always)]
fn write_inst(out: &mut Writer, func: &Function, inst: Inst, op: u32, numbers: [&Numbers; 2]) {
    /// The operation, three lengths, and an optional position.
    const FIXED: usize = 8;
    let [values, blocks] = numbers;
    let operands = func.operands(inst);
    let targets = func.block_operands(inst);
    let results = func.results(inst);
    out.fields(FIXED + operands.len() + targets.len() + results.len(), 0, |out| {
        out.number(op);
        write_ids(out, operands, values);
        write_ids(out, targets, blocks);
        write_ids(out, results, values);
        write_position(out, func.position(inst));
    });
}

#[inline(always)]
fn write_ids(out: &mut Fields, ids: &[impl Id], numbers: &Numbers) {
    out.number(ids.len() as u32);
    for &id in ids {
        out.index(numbers.get(id));
    }
}

#[inline(always)]
fn write_position(out: &mut Fields, position: Option<Position>) {
    out.number(position.is_some().into());
    if let Some(position) = position {
        out.number(position.file());
        out.number(position.line());
        out.number(position.column());
    }
}

fn write_op(out: &mut Writer, op: &wire::Op) {
    out.text(op.name);
    out.number(op.mode.is_some().into());
    if let Some(mode) = op.mode {
        out.text(mode);
    }
    out.number(op.attrs.len() as u32);
    for attr in &op.attrs {
        out.text(attr);
    }
    match op.detail {
        wire::Detail::None => out.number(wire::NO_DETAIL.into()),
        ref other => out.record(other),
    }
}

#[inline]
fn write_value(out: &mut Writer, func: &Function, each: Value) {
    match value(func, each) {
        wire::Value::Register { ty, name } => out.fields(3, ty.len() + name.len(), |out| {
            out.number(wire::REGISTER.into());
            out.text(ty);
            out.text(name);
        }),
        other => out.record(&other),
    }
}
