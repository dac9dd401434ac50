//! Which function of which module some IR or bytecode is.

use std::sync::Arc;

use crate::exec::system::{Place, Unwind};
use crate::ir::{Position, Symbol, Symbols, Trap};

/// Machine code needs none, so a module's symbols are freed when all its functions have been compiled.
#[derive(Clone)]
pub(crate) struct Origin {
    pub symbols: Arc<Symbols>,
    pub symbol: Symbol,
    pub name: Arc<str>,
}

impl Origin {
    /// The file, line and column of `position`, or else of the function.
    pub(super) fn location(&self, position: Option<Position>) -> Option<(&str, u32, u32)> {
        let at = position.or(self.symbols[self.symbol].position())?;
        Some((self.symbols.files().get(at.file() as usize)?, at.line(), at.column()))
    }

    pub fn place(&self, position: Option<Position>) -> Place {
        let location =
            self.location(position).map(|(file, line, column)| (file.into(), line, column));
        Place { function: self.name.clone(), location }
    }

    #[cold]
    pub fn trap(&self, trap: Trap, position: Option<Position>) -> Unwind {
        self.place(position).trap(trap).into()
    }
}
