//! Room for the arguments of a tail call that has more on the stack than its function got.
//!
//! In the C ABI the caller owns that memory, so it cannot grow. Such a call is therefore made as a plain
//! call once, with room to spare, and a marker after it that says how much. The marker is code that does
//! nothing. Each later tail call finds it at its return address, and uses that room.
//!
//! A chain of tail calls so keeps at most four frames, as the room is a power of two.

use super::Convention;
use crate::ir::Signature;

/// The most room that any tail call needs.
pub(crate) const MAX: u32 = Signature::MAX_TAIL_ARGUMENTS;
/// With less, an assembler would choose another encoding for the marker on x86-64.
const MIN: u32 = 128;

/// How much room is made for so many bytes of arguments.
pub(super) fn for_arguments(bytes: u32) -> u32 {
    bytes.next_power_of_two().max(MIN)
}

/// The first word is always the same, and the second rises with the room.
pub(crate) const fn marker(convention: Convention, room: u32) -> [u32; 2] {
    const MOVK_XZR: u32 = 0xf280_001f;
    match convention {
        // `nopl room(%rdi,%rdx,8)`
        Convention::SystemV => [0xd784_1f0f, room],
        // `movk xzr, 0x7a11, lsl 48` and `movk xzr, room`
        Convention::Aapcs64 | Convention::Apple => {
            [MOVK_XZR | 3 << 21 | 0x7a11 << 5, MOVK_XZR | room << 5]
        }
    }
}
