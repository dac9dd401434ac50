//! The extension `debug`: the directories of files, and each function's subprogram and inlined calls.
//!
//! A position is three numbers, with line zero for none. A call is its index plus one, or zero for none.

use std::sync::Arc;

use super::dialect::Dialect;
use super::wire::{self, Argument, Fault};
use crate::ir::{DebugInfo, Function, InlinedCall, Position, Subprogram, Symbols};

pub const WORD: &str = "debug";

const MALFORMED: Fault = Fault::Malformed("the debug information is damaged");

pub fn encode_directories(symbols: &Symbols, dialect: &Dialect) -> Vec<wire::Extension<'static>> {
    let directories = symbols.file_table().directories().filter(|_| dialect.knows_debug_info());
    directories.map(|(file, it)| extension(wire::FILE, &[file], &[Argument::Text(it)])).collect()
}

pub fn encode(func: &Function, dialect: &Dialect) -> Vec<wire::Extension<'static>> {
    let info = func.debug_info();
    if info.is_empty() || !dialect.knows_debug_info() {
        return Vec::new();
    }
    let own = info.subprogram.iter().map(|it| extension(wire::FUNCTION, &[], &subprogram(it)));
    let calls = (0..).zip(&info.calls).map(|(index, InlinedCall { callee, position })| {
        let mut arguments = subprogram(callee);
        arguments.extend(place(*position).into_iter().chain([call(*position, info)]));
        extension(wire::INLINED_CALL, &[index], &arguments)
    });
    let positions = (!info.calls.is_empty()).then(|| {
        let calls: Vec<_> = func.insts().map(|inst| call(func.position(inst), info)).collect();
        extension(wire::POSITIONS, &[], &calls)
    });
    own.chain(calls).chain(positions).collect()
}

fn extension(record: &'static str, path: &[u32], list: &[Argument]) -> wire::Extension<'static> {
    let path = wire::Indexes::from_slice(path);
    wire::Extension { word: WORD, is_required: false, record, path, payload: wire::payload(list) }
}

fn subprogram(it: &Subprogram) -> Vec<Argument<'_>> {
    let names = [&*it.symbol, it.name.as_deref().unwrap_or("")].map(Argument::Text);
    names.into_iter().chain(place(it.position)).collect()
}

fn place(position: Option<Position>) -> [Argument<'static>; 3] {
    let place: [u32; 3] = position.map(Position::place).unwrap_or_default().into();
    place.map(|number| Argument::Number(number.into()))
}

fn call(position: Option<Position>, info: &DebugInfo) -> Argument<'static> {
    Argument::Number(position.and_then(|it| info.call_of(it)).map_or(0, |call| call as u64 + 1))
}

/// The directory of each of `count` files.
pub fn decode_directories(
    count: usize,
    extensions: &[wire::Extension],
) -> Result<Vec<Option<String>>, Fault> {
    let mut directories = vec![None; count];
    for sent in extensions.iter().filter(|it| (it.word, it.record) == (WORD, wire::FILE)) {
        let (&[file], &[Argument::Text(text)]) = (&*sent.path, &*sent.arguments()?) else {
            return Err(MALFORMED);
        };
        *directories.get_mut(file as usize).ok_or(MALFORMED)? = Some(text.to_owned());
    }
    Ok(directories)
}

pub fn decode(func: &mut Function, extensions: &[wire::Extension]) -> Result<(), Fault> {
    let mut info = DebugInfo::NONE;
    for sent in extensions.iter().filter(|it| it.word == WORD) {
        let mut reader = Reader(sent.arguments()?.into_iter());
        match sent.record {
            wire::FUNCTION => info.subprogram = Some(reader.subprogram()?),
            wire::INLINED_CALL => {
                let callee = reader.subprogram()?;
                let position = reader.place()?;
                info.add_call(callee, reader.within(position)?);
            }
            wire::POSITIONS => {
                for inst in func.inst_list() {
                    func.set_position(inst, reader.within(func.position(inst))?);
                }
            }
            _ => {}
        }
    }
    func.set_debug_info(info);
    Ok(())
}

struct Reader<'a>(std::vec::IntoIter<Argument<'a>>);

impl<'a> Reader<'a> {
    fn subprogram(&mut self) -> Result<Arc<Subprogram>, Fault> {
        let symbol = self.text()?.into();
        let name = Some(self.text()?).filter(|name| !name.is_empty()).map(Into::into);
        Ok(Arc::new(Subprogram { symbol, name, position: self.place()? }))
    }

    fn place(&mut self) -> Result<Option<Position>, Fault> {
        Ok(Position::new(self.number()?, self.number()?, self.number()?))
    }

    fn within(&mut self, position: Option<Position>) -> Result<Option<Position>, Fault> {
        let call = (self.number()? as usize).checked_sub(1);
        Ok(position.map(|it| it.within(call)))
    }

    fn number(&mut self) -> Result<u32, Fault> {
        let Some(Argument::Number(number)) = self.0.next() else { return Err(MALFORMED) };
        number.try_into().map_err(|_| MALFORMED)
    }

    fn text(&mut self) -> Result<&'a str, Fault> {
        let Some(Argument::Text(text)) = self.0.next() else { return Err(MALFORMED) };
        Ok(text)
    }
}
