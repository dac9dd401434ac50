//! The hand-written code between Rust, C and compiled functions.
//!
//! Each instruction has a line of its own, as Apple's assembler takes `;` for a comment.

use std::arch::naked_asm;
use std::ffi::c_void;
use std::mem::offset_of;

use crate::exec::runtime::abi::Registers;
use crate::exec::runtime::long_jump::{JumpBuffer, finish_setjmp};
use crate::exec::runtime::{on_stack_check, on_stub, on_trap};

pub(crate) const STUB_SIZE: usize = 32;
/// Where the second half of a stub starts.
pub(crate) const STUB_FALLBACK: usize = 12;
/// The registers that `setjmp` saves: `x19` to `x30`, `d8` to `d15` and the stack pointer.
pub(crate) const JUMP_WORDS: usize = 21;

const BR_X16: u32 = 0xd61f_0200;

/// The stubs, from `start` on, for symbols with these numbers and slots.
pub(crate) fn stubs(
    start: usize,
    slots: impl Iterator<Item = (usize, usize)>,
    shared: usize,
) -> Vec<u8> {
    let stub = |(at, (symbol, slot)): (usize, (usize, usize))| -> [u32; STUB_SIZE / 4] {
        let pages = (slot >> 12).wrapping_sub(at >> 12) as u32;
        [
            0x9000_0010 | (pages & 3) << 29 | (pages >> 2 & 0x7_ffff) << 5, // adrp x16
            0xf940_0210 | (slot as u32 % 0x1000 / 8) << 10,                 // ldr x16, [x16]
            BR_X16,
            0x5280_0011 | (symbol as u32 & 0xffff) << 5, // movz w17
            0x72a0_0011 | (symbol as u32 >> 16) << 5,    // movk w17, lsl 16
            0x1400_0000 | ((shared - (at + 20)) / 4) as u32, // b
            0,
            0,
        ]
    };
    (start..).step_by(STUB_SIZE).zip(slots).flat_map(stub).flat_map(u32::to_le_bytes).collect()
}

/// The code to which every stub's second half jumps, with the symbol's number in `w17`.
pub(crate) fn shared_stub(runtime: usize) -> Vec<u8> {
    // `ldr x9` and `ldr x16`, each from the word that is 16 or 20 bytes on.
    let code = [0x5800_0089, 0x5800_00b0, BR_X16, 0].into_iter().flat_map(u32::to_le_bytes);
    let words = [runtime, enter_runtime as *const () as usize];
    code.chain(words.into_iter().flat_map(usize::to_le_bytes)).collect()
}

/// Stores (`st`) or loads (`ld`) the argument registers of the [`Registers`] that `$base` points to.
macro_rules! arguments {
    ($how:literal, $base:literal) => {
        concat!(
            concat!($how, "p q0, q1, [", $base, "]\n"),
            concat!($how, "p q2, q3, [", $base, ", 32]\n"),
            concat!($how, "p q4, q5, [", $base, ", 64]\n"),
            concat!($how, "p q6, q7, [", $base, ", 96]\n"),
            concat!($how, "p x0, x1, [", $base, ", 128]\n"),
            concat!($how, "p x2, x3, [", $base, ", 144]\n"),
            concat!($how, "p x4, x5, [", $base, ", 160]\n"),
            concat!($how, "p x6, x7, [", $base, ", 176]\n"),
            concat!($how, "r x8, [", $base, ", 192]"),
        )
    };
}

/// The same for the 160 bytes of registers that a call must keep, with the return address.
macro_rules! kept_registers {
    ($how:literal, $base:literal) => {
        concat!(
            concat!($how, "p x29, x30, [", $base, "]\n"),
            concat!($how, "p x19, x20, [", $base, ", 16]\n"),
            concat!($how, "p x21, x22, [", $base, ", 32]\n"),
            concat!($how, "p x23, x24, [", $base, ", 48]\n"),
            concat!($how, "p x25, x26, [", $base, ", 64]\n"),
            concat!($how, "p x27, x28, [", $base, ", 80]\n"),
            concat!($how, "p d8, d9, [", $base, ", 96]\n"),
            concat!($how, "p d10, d11, [", $base, ", 112]\n"),
            concat!($how, "p d12, d13, [", $base, ", 128]\n"),
            concat!($how, "p d14, d15, [", $base, ", 144]"),
        )
    };
}

/// Hands a call to the runtime, which either answers it or says where it should go.
#[unsafe(naked)]
unsafe extern "C" fn enter_runtime() {
    naked_asm!(
        "stp x29, x30, [sp, -16]!",
        "mov x29, sp",
        "sub sp, sp, {size}",
        arguments!("st", "sp"),
        "add x0, x29, 16",
        "str x0, [sp, {stack}]",
        "mov x0, sp",
        "mov w1, w17",
        "mov x2, x9",
        "bl {on_stub}",
        "mov x16, x0",
        arguments!("ld", "sp"),
        "mov sp, x29",
        "ldp x29, x30, [sp], 16",
        "cbz x16, 2f",
        "br x16",
        "2: ret",
        size = const size_of::<Registers>(),
        stack = const offset_of!(Registers, stack),
        on_stub = sym on_stub,
    )
}

/// Traps unless the stack has room for `x9` more bytes. Keeps the argument registers.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn check_stack() {
    naked_asm!(
        "stp x29, x30, [sp, -16]!",
        "mov x29, sp",
        "sub sp, sp, {size}",
        arguments!("st", "sp"),
        "mov x0, x30",
        "mov x1, x9",
        "bl {on_stack_check}",
        arguments!("ld", "sp"),
        "mov sp, x29",
        "ldp x29, x30, [sp], 16",
        "ret",
        size = const size_of::<Registers>(),
        on_stack_check = sym on_stack_check,
    )
}

/// Reports the trap that is listed for the return address.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn trap() {
    naked_asm!("mov x0, x30", "bl {}", "udf 0", sym on_trap)
}

/// Calls `address` with the arguments in `registers`, and leaves the results there.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn call_with_registers(address: usize, registers: &mut Registers) {
    naked_asm!(
        "stp x29, x30, [sp, -32]!",
        "mov x29, sp",
        "str x1, [sp, 16]",
        "mov x16, x0",
        "mov x17, x1",
        "ldp x9, x10, [x17, {stack}]",
        // Aligned enough for any by-value argument that C's own types need.
        "sub x11, sp, x10",
        "and sp, x11, -64",
        "cbz x10, 3f",
        "2: subs x10, x10, 8",
        "ldr x11, [x9, x10]",
        "str x11, [sp, x10]",
        "b.ne 2b",
        "3:",
        arguments!("ld", "x17"),
        "blr x16",
        "ldr x17, [x29, 16]",
        "stp q0, q1, [x17]",
        "stp q2, q3, [x17, 32]",
        "stp x0, x1, [x17, 128]",
        "mov sp, x29",
        "ldp x29, x30, [sp], 32",
        "ret",
        stack = const offset_of!(Registers, stack),
    )
}

/// Calls `function(data)`, on `new_stack` unless that is zero. First writes a stack pointer with which
/// [`return_from_guarded`] makes this call return at once.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn call_guarded(
    data: *mut c_void,
    function: extern "C" fn(*mut c_void),
    stack_pointer: *mut usize,
    new_stack: usize,
) {
    naked_asm!(
        "sub sp, sp, 160",
        kept_registers!("st", "sp"),
        "mov x29, sp",
        "str x29, [x2]",
        "cbz x3, 2f",
        "mov sp, x3",
        "2: blr x1",
        "mov x0, x29",
        "b {}",
        sym return_from_guarded,
    )
}

#[unsafe(naked)]
pub(crate) unsafe extern "C" fn return_from_guarded(stack_pointer: usize) -> ! {
    naked_asm!(kept_registers!("ld", "x0"), "add sp, x0, 160", "ret")
}

#[unsafe(naked)]
pub(crate) unsafe extern "C" fn setjmp(buffer: *mut JumpBuffer) -> i32 {
    naked_asm!("mov w1, 0", "b {}", sym sigsetjmp)
}

#[unsafe(naked)]
pub(crate) unsafe extern "C" fn bsd_setjmp(buffer: *mut JumpBuffer) -> i32 {
    naked_asm!("mov w1, 1", "b {}", sym sigsetjmp)
}

#[unsafe(naked)]
pub(crate) unsafe extern "C" fn sigsetjmp(buffer: *mut JumpBuffer, keep_signals: i32) -> i32 {
    naked_asm!(
        kept_registers!("st", "x0"),
        "mov x2, sp",
        "str x2, [x0, 160]",
        "b {}",
        sym finish_setjmp,
    )
}

/// Returns `value` from the `setjmp` that saved `state`.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn long_jump(state: &[usize; JUMP_WORDS], value: i32) -> ! {
    naked_asm!(kept_registers!("ld", "x0"), "ldr x2, [x0, 160]", "mov sp, x2", "mov w0, w1", "ret")
}
