//! Instruction selection for AArch64.
//!
//! Only a comparison changes the flags, so operands may be made between it and their use.

mod build;
mod flags;
mod float;
mod int;
mod invariant;
mod memory;
mod vector;
