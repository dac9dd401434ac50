//! `llvm.aarch64.*`: NEON, CRC-32 and the usual cryptography, as Arm's manual defines the instructions.

mod crypto;
mod float;
mod integer;
mod memory;
mod shift;

use super::super::emit::{Emitter, Operand};
use super::super::types::Ty;
use super::{Lowered, look_in};

pub(super) fn intrinsic(emit: &mut Emitter, name: &str, args: &[Operand], result: &Ty) -> Lowered {
    // The forms for scalars mean what those for vectors do.
    let groups = ["neon.scalar.", "neon.", "sisd.", "crypto."];
    let name = groups.iter().find_map(|group| name.strip_prefix(group)).unwrap_or(name);
    let tables = [memory::table, integer::table, shift::table, float::table, crypto::table];
    look_in(&tables, emit, name, args, result)
}

/// Whether a name such as `sqadd` or `uqadd` is of the signed instruction, and the rest of it.
fn split_sign(name: &str) -> Option<(bool, &str)> {
    Some((name.starts_with('s'), name.strip_prefix(['s', 'u'])?))
}

/// The width of the lanes of `result`, which the tables may take for an integer's.
fn lane_bits(result: &Ty) -> u32 {
    result.lane().bits().max(8)
}
