//! The AArch64 target, for Linux and for Apple's systems.

mod abi;
mod disassemble;
pub(crate) mod elf;
mod emit;
mod encode;
mod frame;
mod glue;
mod inst;
mod jump;
mod lower;
mod registers;

pub(crate) use abi::{Registers, VaList};
pub(super) use disassemble::{COMMENT, disassemble};
pub(super) use frame::pushed_bytes;
pub(crate) use glue::*;
pub(super) use inst::{Condition, Inst};
pub(crate) use jump::{Reach, pad, relocate};
pub(super) use lower::{Address, Choices};
pub(super) use registers::*;

/// The alignment of each function: the size of the pieces in which code is fetched.
pub(crate) const CODE_ALIGN: usize = 16;
/// The most bytes that are spent on aligning a loop.
pub(super) const LOOP_PADDING: u32 = 4;
/// A jump reaches across a function of this many bytes.
pub(super) const MAX_CODE: usize = 128 << 20;
