//! The hand-written code between Rust, C and compiled functions, for AArch64.
//!
//! Each instruction has a line of its own, as Apple's assembler takes `;` for a comment.

use std::arch::{asm, naked_asm};
use std::mem::offset_of;

use dynasmrt::aarch64::Aarch64Relocation;
use dynasmrt::{DynasmApi, DynasmLabelApi, VecAssembler, dynasm};

use super::code::{on_stack_check, on_trap};
use super::exception::personality;
use super::long_jump::{JumpBuffer, finish_setjmp};
use super::stub::{Record, on_stub};
use super::words::{Arguments, Returned};
use crate::exec::codegen::{Convention, room};
use crate::exec::system::Registers;

/// Where the second half of a stub starts.
pub const STUB_FALLBACK: usize = 12;
/// The registers that `setjmp` saves: `x19` to `x30`, `d8` to `d15` and the stack pointer.
pub const JUMP_WORDS: usize = 21;
/// Those that [`ask_owner`] saves: `x29`, `x30`, and `x19` to `x28`.
pub const CALLER_WORDS: usize = 12;
/// How far below the arguments on the stack it keeps the return address.
pub const RETURN_ADDRESS_DEPTH: usize = 88;
/// The DWARF number of `x21`, in which [`guard`] keeps its landing.
pub const LANDING_REGISTER: i32 = 21;
/// How an unwind table refers to a personality. Apple's linker wants it to go through a word.
const PERSONALITY_ENCODING: u8 = if cfg!(target_vendor = "apple") { 0x9b } else { 0x1b };

/// Appends a stub. Its second half passes the record in `x17`.
pub fn stub(code: &mut Vec<u8>, _start: usize, record: usize) {
    let mut stub = VecAssembler::<Aarch64Relocation>::new(0);
    dynasm!(stub
        ; .arch aarch64
        ; ldr x17, >record
        ; ldr x16, [x17, offset_of!(Record, target) as u32]
        ; br x16
        ; ldr x17, >record
        ; ldr x16, [x17, offset_of!(Record, enter) as u32]
        ; br x16
        ; record:
        ; .u64 record as u64
    );
    code.extend(stub.finalize().expect("the label is defined"));
}

/// Code that jumps to the first of `words`, with their address in the last float argument.
pub fn thunk(words: &[usize]) -> Vec<u8> {
    let mut code = VecAssembler::<Aarch64Relocation>::new(0);
    dynasm!(code
        ; .arch aarch64
        ; adr x17, >words
        ; fmov d7, x17
        ; ldr x16, [x17]
        ; br x16
        ; words:
    );
    words.iter().for_each(|&word| code.push_u64(word as u64));
    code.finalize().expect("the label is defined")
}

/// The control and status registers of the floating-point instructions.
#[derive(Clone, Copy)]
pub struct FloatEnvironment {
    control: u64,
    status: u64,
}

impl FloatEnvironment {
    pub const DEFAULT: Self = Self { control: 0, status: 0 };

    /// Makes this the thread's, and gives the one before.
    pub fn install(self) -> Self {
        let mut before = Self::DEFAULT;
        // SAFETY: the values are ones that the registers have held.
        unsafe {
            asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) before.control, out(reg) before.status);
            asm!("msr fpcr, {}", "msr fpsr, {}", in(reg) self.control, in(reg) self.status);
        }
        before
    }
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

/// Starts a function and its unwind table, with a frame record at the bottom of `$size` bytes.
macro_rules! enter_frame {
    ($size:literal) => {
        concat!(
            ".cfi_startproc\n",
            concat!("stp x29, x30, [sp, -", $size, "]!\n"),
            "mov x29, sp\n",
            concat!(".cfi_def_cfa x29, ", $size, "\n"),
            concat!(".cfi_offset x29, -", $size, "\n"),
            concat!(".cfi_offset x30, 8 - ", $size),
        )
    };
}

/// Hands a call to the owner of the record in `x17`, who either answers it or says where it should go.
#[unsafe(naked)]
pub unsafe extern "C" fn ask_owner() {
    naked_asm!(
        enter_frame!(96),
        "stp x19, x20, [sp, 16]",
        "stp x21, x22, [sp, 32]",
        "stp x23, x24, [sp, 48]",
        "stp x25, x26, [sp, 64]",
        "stp x27, x28, [sp, 80]",
        "sub sp, sp, {size}",
        arguments!("st", "sp"),
        "add x0, x29, 96",
        "str x0, [sp, {stack}]",
        "mov x0, sp",
        "mov x1, x17",
        "mov x2, x29",
        "bl {on_stub}",
        "mov x16, x0",
        arguments!("ld", "sp"),
        "mov sp, x29",
        "ldp x29, x30, [sp], 96",
        "cbz x16, 2f",
        "br x16",
        "2: ret",
        ".cfi_endproc",
        size = const size_of::<Registers>(),
        stack = const offset_of!(Registers, stack),
        on_stub = sym on_stub,
    )
}

/// Traps unless the stack has room for `x9` more bytes. Keeps the argument registers.
#[unsafe(naked)]
pub unsafe extern "C" fn check_stack() {
    naked_asm!(
        enter_frame!(16),
        "sub sp, sp, {size}",
        arguments!("st", "sp"),
        "mov x0, x30",
        "mov x1, x9",
        "bl {on_stack_check}",
        arguments!("ld", "sp"),
        "mov sp, x29",
        "ldp x29, x30, [sp], 16",
        "ret",
        ".cfi_endproc",
        size = const size_of::<Registers>(),
        on_stack_check = sym on_stack_check,
    )
}

/// Reports the trap that is listed for the return address.
///
/// A caller that has not saved its own return address passes that in `x17`. So for the unwinder these
/// two registers change places.
#[unsafe(naked)]
pub unsafe extern "C" fn trap() {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_return_column x17",
        "stp x29, x30, [sp, -32]!",
        "str x17, [sp, 16]",
        "mov x29, sp",
        ".cfi_def_cfa x29, 32",
        ".cfi_offset x29, -32",
        ".cfi_offset x17, -24",
        ".cfi_offset x30, -16",
        "mov x0, x30",
        "bl {}",
        "udf 0",
        ".cfi_endproc",
        sym on_trap,
    )
}

/// Calls `address` with the arguments in `registers`, and leaves the results there. It offers all the
/// [`room`] that a tail call can need.
#[unsafe(naked)]
pub unsafe extern "C" fn call_with_registers(address: usize, registers: &mut Registers) {
    naked_asm!(
        enter_frame!(32),
        "str x1, [sp, 16]",
        "mov x16, x0",
        "mov x17, x1",
        "ldp x9, x10, [x17, {stack}]",
        "ldr x12, [x17, {stack_mask}]",
        "sub x11, sp, x10",
        "sub x11, x11, {room}",
        "and x11, x11, x12",
        "mov sp, x11",
        "cbz x10, 3f",
        "2: subs x10, x10, 8",
        "ldr x11, [x9, x10]",
        "str x11, [sp, x10]",
        "b.ne 2b",
        "3:",
        arguments!("ld", "x17"),
        "blr x16",
        ".long {tag}",
        ".long {marked_room}",
        "ldr x17, [x29, 16]",
        "stp q0, q1, [x17]",
        "stp q2, q3, [x17, 32]",
        "stp x0, x1, [x17, 128]",
        "mov sp, x29",
        "ldp x29, x30, [sp], 32",
        "ret",
        ".cfi_endproc",
        stack = const offset_of!(Registers, stack),
        stack_mask = const offset_of!(Registers, stack_mask),
        room = const room::MAX,
        tag = const room::marker(Convention::HOST, room::MAX)[0],
        marked_room = const room::marker(Convention::HOST, room::MAX)[1],
    )
}

/// Calls `address`, on `new_stack` unless that is zero. First writes to `landing` a stack pointer with
/// which [`return_from_guarded`] makes this call give `None` at once.
///
/// # Safety
/// A function that takes these arguments must be there, and nothing else may use the new stack.
#[inline(always)]
pub unsafe fn call_guarded(
    address: usize,
    Arguments { ints, floats, .. }: Arguments,
    landing: *const usize,
    new_stack: usize,
) -> Option<Returned> {
    let mut out = Returned::default();
    let address_or_zero: usize;
    // SAFETY: the caller vouches for the call. Every register that `guard` does not save is listed.
    unsafe {
        asm!(
            "bl {}",
            sym guard,
            inout("x20") address => address_or_zero,
            inout("x21") landing => _,
            inout("x22") new_stack => _,
            lateout("x23") _, lateout("x24") _, lateout("x25") _,
            lateout("x26") _, lateout("x27") _, lateout("x28") _,
            in("x0") ints[0], in("x1") ints[1], in("x2") ints[2],
            in("x3") ints[3], in("x4") ints[4], in("x5") ints[5],
            in("d0") floats[0], in("d1") floats[1], in("d2") floats[2], in("d3") floats[3],
            in("d4") floats[4], in("d5") floats[5], in("d6") floats[6],
            lateout("x0") out.ints[0], lateout("x1") out.ints[1],
            lateout("d0") out.floats[0], lateout("d1") out.floats[1],
            clobber_abi("C"),
        );
    }
    (address_or_zero != 0).then_some(out)
}

/// The part of [`call_guarded`] that moves the stack. Its unwind table says that its caller is the one
/// that the landing names.
#[unsafe(naked)]
pub unsafe extern "C" fn guard() {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_personality {encoding}, {personality}",
        // The frame's address is the landing's second word, plus the size of a `Caller`.
        ".cfi_escape 0x0f, 5, 0x85, 8, 0x06, 0x23, 96",
        ".cfi_offset x29, -96",
        ".cfi_offset x30, -88",
        ".cfi_offset x19, -80",
        ".cfi_offset x20, -72",
        ".cfi_offset x21, -64",
        ".cfi_offset x22, -56",
        ".cfi_offset x23, -48",
        ".cfi_offset x24, -40",
        ".cfi_offset x25, -32",
        ".cfi_offset x26, -24",
        ".cfi_offset x27, -16",
        ".cfi_offset x28, -8",
        "stp x29, x30, [sp, -32]!",
        "str x19, [sp, 16]",
        "mov x29, sp",
        "str x29, [x21]",
        "cbz x22, 3f",
        "mov sp, x22",
        // There is no caller, as on any new stack. Unless told so, gdb reports a corrupt stack.
        "2:",
        ".cfi_remember_state",
        ".cfi_undefined x30",
        "blr x20",
        "b 4f",
        "3:",
        ".cfi_restore_state",
        "ldr x23, [x21, 8]",
        "ldr x23, [x23, 8]",
        "cbz x23, 2b",
        "blr x20",
        "4: mov sp, x29",
        "ldr x19, [sp, 16]",
        "ldp x29, x30, [sp], 32",
        "ret",
        ".cfi_endproc",
        encoding = const PERSONALITY_ENCODING,
        personality = sym personality,
    )
}

/// Calls `address` with `argument`. Its unwind table says that its caller is that of the [`guard`] which
/// saved `stack_pointer`, so a backtrace from there goes on past that landing.
#[unsafe(naked)]
pub unsafe extern "C" fn call_past_guard(argument: *mut (), address: usize, stack_pointer: usize) {
    naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, -32]!",
        "str x19, [sp, 16]",
        "mov x29, sp",
        "mov x19, x2",
        ".cfi_def_cfa x19, 32",
        ".cfi_offset x29, -32",
        ".cfi_offset x30, -24",
        ".cfi_offset x19, -16",
        "blr x1",
        "ldr x19, [sp, 16]",
        "ldp x29, x30, [sp], 32",
        "ret",
        ".cfi_endproc",
    )
}

/// Calls `address`, which never returns. This has no unwind table, so unwinding ends here.
#[unsafe(naked)]
pub unsafe extern "C" fn call_at_end_of_stack(argument: usize, address: usize) {
    naked_asm!("blr x1", "udf 0")
}

#[unsafe(naked)]
pub unsafe extern "C" fn return_from_guarded(stack_pointer: usize) -> ! {
    naked_asm!("mov x20, 0", "mov sp, x0", "ldr x19, [sp, 16]", "ldp x29, x30, [sp], 32", "ret")
}

#[unsafe(naked)]
pub unsafe extern "C" fn setjmp(buffer: *mut JumpBuffer) -> i32 {
    naked_asm!("mov w1, 0", "b {}", sym sigsetjmp)
}

#[unsafe(naked)]
pub unsafe extern "C" fn bsd_setjmp(buffer: *mut JumpBuffer) -> i32 {
    naked_asm!("mov w1, 1", "b {}", sym sigsetjmp)
}

#[unsafe(naked)]
pub unsafe extern "C" fn sigsetjmp(buffer: *mut JumpBuffer, keep_signals: i32) -> i32 {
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
pub unsafe extern "C" fn long_jump(state: &[usize; JUMP_WORDS], value: i32) -> ! {
    naked_asm!(kept_registers!("ld", "x0"), "ldr x2, [x0, 160]", "mov sp, x2", "mov w0, w1", "ret")
}
