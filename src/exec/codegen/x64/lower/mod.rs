//! Instruction selection for x86-64.
//!
//! Making an operand may change the flags. So each routine gets all its operands first, then compares,
//! and then at once uses the flags. The allocator only adds moves in between, which keep them.

mod build;
mod flags;
mod float;
mod int;
mod memory;
mod round;
mod vector;
mod x87;

pub(crate) use build::Address;
