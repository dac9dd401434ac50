//! A function's body as flat lists of numbers, which is the quickest way to hand it to a plugin.
//!
//! Both directions work on whole lists. A loop over each instruction's few operands would end in a mispredicted
//! branch, and those would take most of the time.

mod build;
mod flatten;
mod numbering;

use std::borrow::Cow;

use crate::ir::Signature;
pub(crate) use numbering::{Numbering, Numbers};

/// Faults that a function may arrive with, as columns or in any other way.
pub(crate) const STRAY_ID: &str =
    "an instruction names a block or value that is not in the function";
pub(crate) const ENTRY_NOT_FIRST: &str = "the entry block is not first";

/// A `u32`, lowest byte first.
type Word = [u8; 4];

/// Rows of `N` words each.
pub(crate) type Rows<'a, const N: usize> = Cow<'a, [[Word; N]]>;

/// Values, blocks and instructions have the numbers of a [`Numbering`].
pub(crate) struct Columns<'a> {
    /// Those of the calls that have one, in the order of their first use.
    pub signatures: Vec<Signature>,
    /// That of each value, as its index in `Type::ALL`.
    pub types: Cow<'a, [u8]>,
    /// A value, and the low and the high half of its bits.
    pub constants: Rows<'a, 3>,
    /// A value, and the symbol whose address it is.
    pub addresses: Rows<'a, 2>,
    /// Those of all values and then of all blocks, end to end.
    pub names: Cow<'a, [u8]>,
    pub name_ends: Rows<'a, 1>,
    /// A block and how many instructions it has, in the order in which they are printed.
    pub layout: Rows<'a, 2>,
    /// The opcode and its two fields; how many operands, targets and results; the
    /// [bits](crate::ir::Position::to_words) of its position.
    pub insts: Rows<'a, 9>,
    /// Those of all instructions, end to end.
    pub operands: Rows<'a, 1>,
    pub targets: Rows<'a, 1>,
    pub results: Rows<'a, 1>,
}
