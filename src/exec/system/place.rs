//! What to report about a function. This can outlive its module.

use std::sync::Arc;

use crate::call_stack::CallStack;
use crate::exec::codegen::{ReturnPoint, TrapSite};
use crate::ir::{DebugInfo, Files, Position, Trap};
use crate::{Error, ErrorKind};

/// All that it takes to turn a function's positions into text.
#[derive(Clone)]
pub(crate) struct Places {
    pub function: Arc<str>,
    /// Stands in for an instruction that has no position.
    pub start: Option<Position>,
    pub files: Arc<Files>,
    pub debug_info: Option<Arc<DebugInfo>>,
}

impl Places {
    /// The file, line and column.
    pub fn location(&self, position: Option<Position>) -> Option<(&str, u32, u32)> {
        self.files.location(position.or(self.start)?)
    }

    /// Adds the frame of the instruction at `position`, after those of the inlined calls around it.
    pub fn add_frames(&self, mut position: Option<Position>, stack: &mut CallStack) {
        if let Some(info) = &self.debug_info {
            for call in info.calls_around(position).map(|index| &info.calls[index]) {
                stack.push(&call.callee.symbol, self.location(position));
                position = call.position;
            }
        }
        stack.push(&self.function, self.location(position));
    }
}

/// The error, without its stack.
#[cold]
pub(crate) fn trap_error(trap: Trap, function: &str, location: Option<(&str, u32, u32)>) -> Error {
    let error = Error::new(format!("trap: {trap} in `@{function}`"));
    let error = error.with_kind(ErrorKind::Trap(trap));
    location.into_iter().fold(error, |error, (file, line, column)| error.at(file, line, column))
}

/// Where a piece of machine code came from.
pub(crate) struct CodeInfo {
    pub places: Places,
    pub kind: CodeKind,
    pub traps: Box<[TrapSite]>,
    pub calls: Box<[ReturnPoint]>,
}

#[derive(Clone)]
pub(crate) enum CodeKind {
    Function,
    /// With the indexes of the inlined calls that are real ones in the VM.
    Trace(Box<[usize]>),
    /// The engine's own, which is in no stack.
    Glue,
}

impl CodeInfo {
    pub fn of_glue(name: &str) -> Self {
        let places =
            Places { function: name.into(), start: None, files: Arc::default(), debug_info: None };
        Self { places, kind: CodeKind::Glue, traps: Box::default(), calls: Box::default() }
    }

    /// The trap of the call that returns to `offset`. Where none is listed, the stack ran out.
    pub fn trap_before(&self, offset: usize) -> Error {
        let site = self.trap_site(offset);
        let position = site.and_then(|site| site.position);
        let function = self.traced_callee(position).unwrap_or(&self.places.function);
        let trap = site.map_or(Trap::StackOverflow, |site| site.trap);
        trap_error(trap, function, self.places.location(position))
    }

    /// Adds the frames of the call that returns to `offset`.
    pub fn add_frames(&self, offset: usize, stack: &mut CallStack) {
        if let CodeKind::Glue = self.kind {
            return;
        }
        let position = match self.calls.binary_search_by_key(&offset, |it| it.offset as usize) {
            Ok(index) => Some(self.calls[index].position),
            Err(_) => self.trap_site(offset).and_then(|site| site.position),
        };
        if position != Some(Position::HANDED_OVER) {
            self.places.add_frames(position, stack);
        }
    }

    fn trap_site(&self, offset: usize) -> Option<&TrapSite> {
        self.traps.iter().find(|site| site.offset as usize == offset)
    }

    /// The function that the VM would be in at `position`, unless it is the trace's own.
    fn traced_callee(&self, position: Option<Position>) -> Option<&str> {
        let CodeKind::Trace(traced) = &self.kind else { return None };
        let info = self.places.debug_info.as_ref()?;
        let call = info.calls_around(position).find(|call| traced.contains(call))?;
        Some(&info.calls[call].callee.symbol)
    }
}
