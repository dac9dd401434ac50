//! The memory of a thread's last request, for its next. It is still in the cache, and a plugin's allocator may be slow.

use std::cell::Cell;

use crate::ir::Function;

/// A thread is not to hold on to the memory of a huge function.
const MAX_INSTS: usize = 1 << 16;

#[derive(Clone, Copy)]
pub enum Spare {
    /// The function that the pass edited.
    Edited,
    /// The copy with which that was compared.
    Earlier,
}

thread_local! {
    /// A thread that is ending has none.
    static SPARES: [Cell<Option<Function>>; 2] = const { [Cell::new(None), Cell::new(None)] };
}

impl Spare {
    pub fn take(self) -> Option<Function> {
        SPARES.try_with(|spares| spares[self as usize].take()).ok()?
    }

    pub fn put(self, func: Function) {
        if func.inst_bound() <= MAX_INSTS {
            _ = SPARES.try_with(|spares| spares[self as usize].set(Some(func)));
        }
    }
}
