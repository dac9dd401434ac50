//! Which function of which module some IR or bytecode is.

use std::sync::Arc;

use crate::exec::system::{Places, Unwind, trap_error};
use crate::ir::{Function, Position, Symbol, Symbols, Trap};

/// Machine code needs none, so a module's symbols are freed when all its functions have been compiled.
#[derive(Clone)]
pub(crate) struct Origin {
    pub symbols: Arc<Symbols>,
    pub symbol: Symbol,
    pub name: Arc<str>,
    start: Option<Position>,
}

impl Origin {
    pub fn new(symbols: Arc<Symbols>, symbol: Symbol, name: Arc<str>, func: &Function) -> Self {
        let in_source = func.debug_info().subprogram.as_ref().and_then(|it| it.position);
        let start = in_source.or(symbols[symbol].position());
        Self { symbols, symbol, name, start }
    }

    /// Where the function was declared: in its source, if it has debug information.
    pub fn start(&self) -> Option<Position> {
        self.start
    }

    /// The file, line and column of `position`, or else of the function.
    pub(super) fn location(&self, position: Option<Position>) -> Option<(&str, u32, u32)> {
        self.symbols.file_table().location(position.or(self.start())?)
    }

    /// `func` is the function in any of its forms.
    pub fn places(&self, func: &Function) -> Places {
        Places {
            function: self.name.clone(),
            start: self.start(),
            files: self.symbols.file_table().clone(),
            debug_info: func.shared_debug_info(),
        }
    }

    #[cold]
    pub fn trap(&self, trap: Trap, position: Option<Position>) -> Unwind {
        trap_error(trap, &self.name, self.location(position)).into()
    }

    /// The trap for a call of the function that finds no room for its frame.
    #[cold]
    pub fn overflow(&self) -> Unwind {
        let error = self.trap(Trap::StackOverflow, None);
        error.with_frames(|stack| stack.push(&self.name, self.location(None)))
    }
}
