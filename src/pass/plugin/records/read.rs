//! From the bytes of a `wire::Function` to a function, a field at a time.

use crate::ir::{Attrs, Block, ENTRY_NOT_FIRST, Function, Op, Position, Value};
use crate::pass::plugin::bytes::Reader;
use crate::pass::plugin::decode::{Decoded, header, named_op, pick, value, with_detail, word};
use crate::pass::plugin::wire::{self, Extended, Fault, Version};

type Result<T> = std::result::Result<T, Fault>;

pub fn decode(version: Version, bytes: &[u8]) -> Result<Extended<'_, Decoded>> {
    let mut reader = Reader(bytes);
    let mut func = header(reader.text()?, &reader.record()?, reader.flag()?)?;
    let count = reader.length()?;
    let mut ops = Vec::with_capacity(count);
    for _ in 0..count {
        ops.push(read_op(&mut func, &mut reader)?);
    }
    let values = read_values(&mut func, &mut reader)?;
    let blocks = read_blocks(&mut func, &mut reader)?;
    let rest = read_code(&mut func, reader, &ops, &values, &blocks)?;
    let are_values_numbers = values.len() == func.value_bound();
    Ok((Decoded { func, are_values_numbers }, wire::ending(version, rest)?))
}

fn read_op(func: &mut Function, reader: &mut Reader) -> Result<Op> {
    let name = reader.text()?;
    let mode = if reader.flag()? { Some(reader.text()?) } else { None };
    let mut attrs = Attrs::NONE;
    for _ in 0..reader.length()? {
        attrs = attrs | word(reader.text()?, Attrs::from_name)?;
    }
    let detail =
        if reader.variant(wire::NO_DETAIL) { wire::Detail::None } else { reader.record()? };
    with_detail(func, named_op(name, mode)?, attrs, &detail)
}

fn read_values(func: &mut Function, reader: &mut Reader) -> Result<Vec<Value>> {
    let count = reader.length()?;
    // Few functions have more instructions than this.
    func.reserve(count + count / 2);
    let mut values = Vec::with_capacity(count);
    for index in 0..count {
        if index >= func.params().len()
            && let Some(ty) = reader.common_register()
        {
            let register = func.add_register(ty);
            func.set_value_name(register, reader.text()?);
            values.push(register);
            continue;
        }
        let sent = match reader.variant(wire::REGISTER) {
            true => wire::Value::Register { ty: reader.text()?, name: reader.text()? },
            false => reader.record()?,
        };
        values.push(value(func, &sent, func.params().get(index).copied())?);
    }
    Ok(values)
}

fn read_blocks(func: &mut Function, reader: &mut Reader) -> Result<Vec<Block>> {
    let count = reader.length()?;
    let mut blocks = Vec::with_capacity(count);
    for index in 0..count {
        let block = if index == 0 { func.entry() } else { func.add_block() };
        func.set_block_name(block, reader.text()?);
        blocks.push(block);
    }
    Ok(blocks)
}

/// Gives the bytes that follow.
fn read_code<'a>(
    func: &mut Function,
    mut reader: Reader<'a>,
    ops: &[Op],
    values: &[Value],
    blocks: &[Block],
) -> Result<Reader<'a>> {
    let mut operands = Vec::with_capacity(16);
    let mut targets = Vec::new();
    let mut results = Vec::new();
    let mut previous = None;
    for _ in 0..reader.length()? {
        let block = pick(blocks, reader.number()?)?;
        place_block(func, block, previous.replace(block))?;
        for _ in 0..reader.length()? {
            let op = pick(ops, reader.number()?)?;
            read_picks(&mut reader, values, &mut operands)?;
            read_picks(&mut reader, blocks, &mut targets)?;
            read_picks(&mut reader, values, &mut results)?;
            let inst = func.insert((block, None), op, &operands, &targets, &results);
            if reader.flag()? {
                let position = Position::new(reader.number()?, reader.number()?, reader.number()?);
                func.set_position(inst, position);
            }
        }
    }
    Ok(reader)
}

fn place_block(func: &mut Function, block: Block, previous: Option<Block>) -> Result<()> {
    match (previous, block == func.entry()) {
        (None, true) => {}
        (Some(previous), false) if func.next_block(previous) == Some(block) => {}
        (Some(previous), false) => func.move_block_after(block, previous),
        _ => return Err(Fault::Malformed(ENTRY_NOT_FIRST)),
    }
    Ok(())
}

#[inline(always)]
fn read_picks<T: Copy>(reader: &mut Reader, list: &[T], picked: &mut Vec<T>) -> Result<()> {
    picked.clear();
    for _ in 0..reader.length()? {
        picked.push(pick(list, reader.index()?)?);
    }
    Ok(())
}
