//! What the backend produces.

use super::{Cfi, HandlerTable, Line};
use crate::ir::{Position, Symbol, Trap};

/// The machine code of one function, with its constants and jump tables. It starts at offset zero.
#[derive(Default)]
pub(crate) struct Code {
    pub bytes: Vec<u8>,
    /// How many of the last bytes are constants and jump tables.
    pub data_len: u32,
    pub relocations: Vec<Relocation>,
    pub traps: Vec<TrapSite>,
    /// In order. Only code for an engine has any.
    pub calls: Vec<ReturnPoint>,
    pub cfi: Cfi,
    /// Only there if the function catches exceptions.
    pub handlers: Option<HandlerTable>,
    /// What starts at each offset, in order. Empty unless [`Options::notes`](super::Options) is set.
    pub notes: Vec<(u32, Note)>,
    /// In order. Empty unless [`Options::lines`](super::Options) is set.
    pub lines: Vec<Line>,
}

pub(crate) enum Note {
    /// The code for this IR.
    Source(String),
    Constant,
    /// A constant that must be aligned to its 16 bytes.
    Vector,
    Table,
}

/// A place in the code that holds the distance to something outside it.
#[derive(Clone, Copy)]
pub(crate) struct Relocation {
    pub offset: u32,
    pub reference: Reference,
    pub addend: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reference {
    /// A symbol that the module defines.
    Address(Symbol),
    /// A word that holds the address of a symbol that may be elsewhere.
    Slot(Symbol),
    /// A word through which a function is called. Whoever links the call may make it direct.
    Callee(Symbol),
    /// What the dynamic loader finds a thread-local symbol by. Only standalone code has this.
    ThreadLocal(Symbol),
    /// A word that holds the address of a helper.
    Helper(Helper),
}

/// What compiled code calls without the IR naming it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Helper {
    Trap,
    CheckStack,
    Memmove,
    Memset,
    Fma,
    Fmaf,
    /// Gives the address of this thread's copy of a global.
    ThreadAddress,
    Resume,
}

impl Helper {
    pub const ALL: [Self; 8] = [
        Self::Trap,
        Self::CheckStack,
        Self::Memmove,
        Self::Memset,
        Self::Fma,
        Self::Fmaf,
        Self::ThreadAddress,
        Self::Resume,
    ];

    /// Its name in the C library, unless it is part of an engine.
    pub fn c_name(self) -> Option<&'static str> {
        match self {
            Self::Trap | Self::CheckStack => None,
            Self::Memmove => Some("memmove"),
            Self::Memset => Some("memset"),
            Self::Fma => Some("fma"),
            Self::Fmaf => Some("fmaf"),
            Self::ThreadAddress => Some("__tls_get_addr"),
            Self::Resume => Some("_Unwind_Resume"),
        }
    }
}

/// A call that has a position, by the offset that it returns to.
#[derive(Clone, Copy)]
pub(crate) struct ReturnPoint {
    pub offset: u32,
    pub position: Position,
}

/// A call of [`Helper::Trap`], by the offset that it would return to.
#[derive(Clone, Copy)]
pub(crate) struct TrapSite {
    pub offset: u32,
    pub trap: Trap,
    pub position: Option<Position>,
}
