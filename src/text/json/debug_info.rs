//! The keys `source`, `inlined` and `within`, in both directions.

use std::sync::Arc;

use super::read::{Places, Raw, convert};
use super::write::place;
use super::{Place, Text};
use crate::ir::{DebugInfo, InlinedCall, Position, Subprogram, Symbols};
use crate::text::json;
use crate::text::syntax::Source;
use crate::{Error, Result};

pub(super) fn write_subprogram<'a>(it: &'a Subprogram, symbols: &Symbols) -> json::Subprogram<'a> {
    json::Subprogram {
        symbol: Some(Text::from(&*it.symbol)),
        name: it.name.as_deref().map(Text::from),
        at: place(it.position, symbols),
    }
}

pub(super) fn write_call<'a>(call: &'a InlinedCall, symbols: &Symbols) -> json::InlinedCall<'a> {
    json::InlinedCall {
        callee: Some(write_subprogram(&call.callee, symbols)),
        at: place(call.position, symbols),
        within: call.position.and_then(Position::call),
    }
}

/// Like `at`, these keys count only in a document that has `files`.
pub(super) fn read<'t>(
    source: Source<'t>,
    places: Places,
    own: Option<Raw<'t>>,
    calls: &[Raw<'t>],
) -> Result<DebugInfo> {
    let mut info = DebugInfo::NONE;
    let Places::Stated(files) = places else { return Ok(info) };
    let read_own = |raw| convert(source, raw, |it| read_subprogram(it, files));
    info.subprogram = own.map(read_own).transpose()?;
    for &raw in calls {
        convert(source, raw, |call: json::InlinedCall| {
            let callee = call.callee.ok_or_else(|| Error::new("`callee` is missing"))?;
            let position = within(stated(call.at, files)?, call.within, &info)?;
            Ok(info.add_call(read_subprogram(callee, files)?, position))
        })?;
    }
    Ok(info)
}

fn read_subprogram(entry: json::Subprogram, files: &[u32]) -> Result<Arc<Subprogram>> {
    Ok(Arc::new(Subprogram {
        symbol: entry.symbol.ok_or_else(|| Error::new("`symbol` is missing"))?.into(),
        name: entry.name.map(Into::into),
        position: stated(entry.at, files)?,
    }))
}

/// What an `at` says. `files` holds the module's number for each of the document's.
pub(super) fn stated(at: Option<Place>, files: &[u32]) -> Result<Option<Position>> {
    let Some((file, line, column)) = at else { return Ok(None) };
    match files.get(file as usize) {
        Some(&file) => Ok(Position::new(file, line, column)),
        None => Err(Error::new(format!("`at` names file {file}, which `files` lacks"))),
    }
}

/// Puts `position` within one of the calls of `info`.
pub(super) fn within(
    position: Option<Position>,
    call: Option<usize>,
    info: &DebugInfo,
) -> Result<Option<Position>> {
    match call {
        Some(call) if call >= info.calls.len() => Err(Error::new(format!(
            "`within` names call {call}, which is no earlier one of `inlined`"
        ))),
        _ => Ok(position.map(|it| it.within(call))),
    }
}
