//! Instruction selection for x86-64.
//!
//! Making an operand may change the flags. So each routine gets all its operands first, then compares,
//! and then at once uses the flags. The allocator only adds moves in between, which keep them.

mod build;
mod flags;
mod float;
mod int;
mod memory;

pub(crate) use build::Address;

use crate::exec::codegen::lower::Lower;
use crate::exec::codegen::{Layout, Options};
use crate::ir::{Block, Function};

/// The extensions that may be used.
pub(crate) struct Choices {
    avx: bool,
    /// BMI1, BMI2, `lzcnt` and `popcnt`, which came together.
    bits: bool,
}

impl Choices {
    pub fn new(_: &Function, _: &Layout, options: Options) -> Self {
        use std::is_x86_feature_detected as has;
        let extends = !options.baseline_cpu;
        Self {
            avx: extends && has!("avx"),
            bits: extends && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt"),
        }
    }
}

impl Lower<'_> {
    /// Nothing is made ahead of a loop, as an instruction can hold most constants and addresses.
    pub fn before_jump(&mut self, _: Block) {}
}
