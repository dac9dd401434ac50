//! What to report about machine code. It owns its text, so it can outlive the module.

use std::sync::Arc;

use crate::ir::Trap;
use crate::{Error, ErrorKind};

/// A point in a function.
#[derive(Clone)]
pub(crate) struct Place {
    pub function: Arc<str>,
    /// The file, line and column.
    pub location: Option<(Arc<str>, u32, u32)>,
}

impl Place {
    #[cold]
    pub fn trap(&self, trap: Trap) -> Error {
        let error = Error::new(format!("trap: {trap} in `@{}`", self.function));
        let error = error.with_kind(ErrorKind::Trap(trap));
        match &self.location {
            Some((file, line, column)) => error.at(file, *line, *column),
            None => error,
        }
    }
}

/// Where a piece of machine code came from.
pub(crate) struct CodeInfo {
    pub start: Place,
    pub is_trace: bool,
    /// Each call that reports a trap, by the offset that it would return to.
    pub traps: Box<[(u32, Trap, Place)]>,
}

impl CodeInfo {
    /// The trap of the call that returns to `offset`. Where none is listed, the stack ran out.
    pub fn trap_before(&self, offset: usize) -> Error {
        match self.traps.iter().find(|site| site.0 as usize == offset) {
            Some((_, trap, place)) => place.trap(*trap),
            None => self.start.trap(Trap::StackOverflow),
        }
    }
}
