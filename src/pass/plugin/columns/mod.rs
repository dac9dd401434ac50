//! A function as flat lists, for a plugin that numbers operations and types as we do.

use super::bytes::{NotWire, Writer};
use super::decode::{self, Decoded};
use super::dialect::Dialect;
use super::encode;
use super::wire::{self, Extended, Fault, Version};
use crate::ir::{Columns, Form, Function, Linkage, Numbering, Op, Rows};

/// Goes up with each change to the bytes of columns, or to what they mean.
const REVISION: u32 = 1;

/// Columns cross only if this is the same on both sides. So they are no part of the ABI.
pub fn vocabulary() -> String {
    let linkages = Vec::from_iter(Linkage::ALL.iter().map(|it| it.name())).join(" ");
    format!("{REVISION} {linkages} {}", Op::vocabulary())
}

pub fn encode(func: &Function) -> (Vec<u8>, Numbering) {
    let (columns, numbering) = func.columns();
    let sent = wire::Columns {
        name: func.name(),
        signature: encode::signature(func.signature()),
        is_ssa: func.form() == Form::Ssa,
        signatures: columns.signatures.iter().map(encode::signature).collect(),
        lists: [
            &columns.types,
            bytes(&columns.constants),
            bytes(&columns.addresses),
            &columns.names,
            bytes(&columns.name_ends),
            bytes(&columns.layout),
            bytes(&columns.insts),
            bytes(&columns.operands),
            bytes(&columns.targets),
            bytes(&columns.results),
        ],
    };
    let hints = encode::hints(func, &numbering, Dialect::quickest());
    let mut out = Writer::with_capacity(wire::encoded_size(&(&sent, &hints)));
    out.record(&sent);
    (wire::finish(out, Version::NEWEST, &hints), numbering)
}

/// The function gets the memory of `spare`.
pub fn decode(bytes: &[u8], spare: Option<Function>) -> Result<Extended<'_, Decoded>, Fault> {
    let (sent, extensions) = wire::from_extended::<wire::Columns>(Version::NEWEST, bytes)?;
    let [types, constants, addresses, names, name_ends, layout, code @ ..] = sent.lists;
    let [insts, operands, targets, results] = code;
    let mut func = decode::header(sent.name, &sent.signature, sent.is_ssa)?;
    spare.into_iter().for_each(|spare| func.reuse(spare));
    let columns = Columns {
        signatures: decode::all(&sent.signatures, decode::signature)?,
        types: types.into(),
        constants: rows(constants)?,
        addresses: rows(addresses)?,
        names: names.into(),
        name_ends: rows(name_ends)?,
        layout: rows(layout)?,
        insts: rows(insts)?,
        operands: rows(operands)?,
        targets: rows(targets)?,
        results: rows(results)?,
    };
    func.fill(columns).map_err(Fault::Malformed)?;
    Ok((Decoded { func, are_values_numbers: true }, extensions))
}

fn bytes<'a, const N: usize>(rows: &'a Rows<N>) -> &'a [u8] {
    rows.as_flattened().as_flattened()
}

fn rows<const N: usize>(bytes: &[u8]) -> Result<Rows<'_, N>, Fault> {
    let (words, []) = bytes.as_chunks() else { return Err(NotWire.into()) };
    let (rows, []) = words.as_chunks() else { return Err(NotWire.into()) };
    Ok(rows.into())
}

#[cfg(test)]
mod tests;
