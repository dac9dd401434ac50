//! A function as flat lists, for a plugin that numbers operations and types as we do.

use std::sync::Arc;

use super::bytes::NotWire;
use super::decode::{self, Decoded};
use super::dialect::Dialect;
use super::encode;
use super::wire::{self, Fault};
use crate::ir::{
    Columns, DebugInfo, Form, Function, InlinedCall, Linkage, Numbering, Op, Position, Rows,
    Subprogram,
};

/// Goes up with each change to the bytes of columns, or to what they mean.
const REVISION: u32 = 2;

/// Columns cross only if this is the same on both sides. So they are no part of the ABI.
pub fn vocabulary() -> String {
    let linkages = Vec::from_iter(Linkage::ALL.iter().map(|it| it.name())).join(" ");
    format!("{REVISION} {linkages} {}", Op::vocabulary())
}

/// Lends the columns of `func` to `write`.
pub fn encode(
    func: &Function,
    write: impl FnOnce(wire::Columns) -> Vec<u8>,
) -> (Vec<u8>, Numbering) {
    let ((columns, numbering), info) = (func.columns(), func.debug_info());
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
        source: info.subprogram.as_deref().map(source),
        inlined_calls: info.calls.iter().map(inlined_call).collect(),
        hints: encode::hints(func, &numbering, Dialect::quickest()),
    };
    (write(sent), numbering)
}

/// The function gets the memory of `spare`.
pub fn decode(sent: &wire::Columns, spare: Option<Function>) -> Result<Decoded, Fault> {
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
    func.set_debug_info(debug_info(sent));
    decode::hints(&mut func, &sent.hints)?;
    Ok(Decoded { func, are_values_numbers: true })
}

fn source(it: &Subprogram) -> wire::Source<'_> {
    let position = it.position.map(Position::place);
    wire::Source { symbol: &it.symbol, name: it.name.as_deref(), position }
}

fn inlined_call(call: &InlinedCall) -> (wire::Source<'_>, [u32; 3]) {
    (source(&call.callee), Position::to_words(call.position))
}

fn debug_info(sent: &wire::Columns) -> DebugInfo {
    let subprogram = |it: &wire::Source| {
        Arc::new(Subprogram {
            symbol: it.symbol.into(),
            name: it.name.map(Into::into),
            position: decode::position(it.position),
        })
    };
    let calls = Vec::with_capacity(sent.inlined_calls.len());
    let mut info = DebugInfo { subprogram: sent.source.as_ref().map(subprogram), calls };
    for (callee, position) in &sent.inlined_calls {
        info.add_call(subprogram(callee), Position::from_words(*position));
    }
    info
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
