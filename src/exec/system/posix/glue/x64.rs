//! The hand-written code between Rust, C and compiled functions, for x86-64.

use std::arch::{asm, naked_asm};
use std::mem::offset_of;

use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynasmApi, DynasmLabelApi, VecAssembler, dynasm};

use super::code::{on_stack_check, on_trap};
use super::exception::personality;
use super::long_jump::{JumpBuffer, finish_setjmp};
use super::stub::{Record, STUB_SIZE, on_stub};
use super::words::{Arguments, Returned};
use crate::exec::codegen::{Convention, room};
use crate::exec::system::Registers;

/// Where the second half of a stub starts.
pub const STUB_FALLBACK: usize = 6;
/// The registers that `setjmp` saves: six callee-saved ones, the stack pointer and the return address.
pub const JUMP_WORDS: usize = 8;
/// Those that [`ask_owner`] saves: the same, but for the stack pointer.
pub const CALLER_WORDS: usize = 7;
/// How far below the arguments on the stack it keeps the return address.
pub const RETURN_ADDRESS_DEPTH: usize = 8;
/// The DWARF number of `r13`, in which [`guard`] keeps its landing.
pub const LANDING_REGISTER: i32 = 13;

/// Appends a stub that will stand at `start`. Its second half passes the record in `r11`.
pub fn stub(code: &mut Vec<u8>, start: usize, record: usize) {
    let distance = |field: usize, end: usize| (record + field).wrapping_sub(start + end) as i32;
    let mut stub = VecAssembler::<X64Relocation>::new(0);
    dynasm!(stub
        ; .arch x64
        ; jmp QWORD [rip + distance(offset_of!(Record, target), STUB_FALLBACK)]
        ; lea r11, [rip + distance(0, STUB_FALLBACK + 7)]
        ; jmp QWORD [r11 + offset_of!(Record, enter) as i32]
        ; .align STUB_SIZE, 0xcc
    );
    code.extend(stub.finalize().expect("the stub has no labels"));
}

/// Code that jumps to the first of `words`, with their address in the last float argument.
pub fn thunk(words: &[usize]) -> Vec<u8> {
    let mut code = VecAssembler::<X64Relocation>::new(0);
    dynasm!(code
        ; .arch x64
        ; lea r11, [>words]
        ; movq xmm7, r11
        ; jmp QWORD [r11]
        ; .align 8
        ; words:
    );
    words.iter().for_each(|&word| code.push_u64(word as u64));
    code.finalize().expect("the label is defined")
}

/// The control and status register of the floating-point instructions that Rust uses.
#[derive(Clone, Copy)]
pub struct FloatEnvironment(u32);

impl FloatEnvironment {
    pub const DEFAULT: Self = Self(0x1f80);

    /// Makes this the thread's, and gives the one before.
    pub fn install(self) -> Self {
        let mut before = 0u32;
        // SAFETY: both operands are words, and the value is one that the register has held.
        unsafe { asm!("stmxcsr [{}]; ldmxcsr [{}]", in(reg) &raw mut before, in(reg) &self.0) };
        Self(before)
    }
}

/// Saves the argument registers, and `rax`, in a [`Registers`] at the stack pointer.
macro_rules! save_arguments {
    () => {
        "mov [rsp], rdi;      mov [rsp + 8], rsi;  mov [rsp + 16], rdx
         mov [rsp + 24], rcx; mov [rsp + 32], r8;  mov [rsp + 40], r9
         movaps [rsp + 48], xmm0;  movaps [rsp + 64], xmm1;  movaps [rsp + 80], xmm2
         movaps [rsp + 96], xmm3;  movaps [rsp + 112], xmm4; movaps [rsp + 128], xmm5
         movaps [rsp + 144], xmm6; movaps [rsp + 160], xmm7; mov [rsp + {float_count}], rax"
    };
}

/// Loads the argument registers, and `rax`, from the [`Registers`] that `r10` points to.
///
/// A vector is loaded in halves, as it was stored: one wide load would wait for both stores to retire.
macro_rules! load_arguments {
    () => {
        "mov rdi, [r10];      mov rsi, [r10 + 8];  mov rdx, [r10 + 16]
         mov rcx, [r10 + 24]; mov r8, [r10 + 32];  mov r9, [r10 + 40]
         movq xmm0, [r10 + 48];  movq xmm1, [r10 + 64];  movq xmm2, [r10 + 80]
         movq xmm3, [r10 + 96];  movq xmm4, [r10 + 112]; movq xmm5, [r10 + 128]
         movq xmm6, [r10 + 144]; movq xmm7, [r10 + 160]; mov rax, [r10 + {float_count}]
         movhps xmm0, [r10 + 56];  movhps xmm1, [r10 + 72];  movhps xmm2, [r10 + 88]
         movhps xmm3, [r10 + 104]; movhps xmm4, [r10 + 120]; movhps xmm5, [r10 + 136]
         movhps xmm6, [r10 + 152]; movhps xmm7, [r10 + 168]"
    };
}

/// Starts a function that keeps its frame in `rbp`, and its unwind table.
macro_rules! enter_frame {
    () => {
        ".cfi_startproc
         push rbp; mov rbp, rsp; .cfi_def_cfa rbp, 16; .cfi_offset rbp, -16"
    };
}

/// Hands a call to the owner of the record in `r11`, who either answers it or says where it should go.
#[unsafe(naked)]
pub unsafe extern "C" fn ask_owner() {
    naked_asm!(
        enter_frame!(),
        "push rbx; push r12; push r13; push r14; push r15",
        "sub rsp, {size} + 8",
        save_arguments!(),
        "lea rax, [rbp + 16]; mov [rsp + {stack}], rax",
        "mov rdi, rsp; mov rsi, r11; lea rdx, [rbp - 40]; call {on_stub}",
        "test rax, rax; jnz 2f",
        "cmp byte ptr [rsp + {x87_results}], 1; jb 4f; je 3f",
        "fld tbyte ptr [rsp + 16]; 3: fld tbyte ptr [rsp]; 4:",
        "mov rax, [rsp]; mov rdx, [rsp + 8]; movq xmm0, [rsp + 48]; movq xmm1, [rsp + 64]",
        "movq xmm2, [rsp + 80]; movq xmm3, [rsp + 96]; movhps xmm0, [rsp + 56]",
        "movhps xmm1, [rsp + 72]; movhps xmm2, [rsp + 88]; movhps xmm3, [rsp + 104]; leave; ret",
        "2: mov r11, rax; mov r10, rsp",
        load_arguments!(),
        "leave; jmp r11",
        ".cfi_endproc",
        size = const size_of::<Registers>(),
        stack = const offset_of!(Registers, stack),
        float_count = const offset_of!(Registers, float_count),
        x87_results = const offset_of!(Registers, x87_results),
        on_stub = sym on_stub,
    )
}

/// Traps unless the stack has room for `r11` more bytes. Keeps the argument registers.
#[unsafe(naked)]
pub unsafe extern "C" fn check_stack() {
    naked_asm!(
        enter_frame!(),
        "sub rsp, {size}; and rsp, -16",
        save_arguments!(),
        "mov rdi, [rbp + 8]; mov rsi, r11; call {on_stack_check}",
        "mov r10, rsp",
        load_arguments!(),
        "leave; ret",
        ".cfi_endproc",
        size = const size_of::<Registers>(),
        float_count = const offset_of!(Registers, float_count),
        on_stack_check = sym on_stack_check,
    )
}

/// Reports the trap that is listed for the return address.
#[unsafe(naked)]
pub unsafe extern "C" fn trap() {
    naked_asm!(enter_frame!(), "mov rdi, [rbp + 8]; and rsp, -16; call {}; ud2", ".cfi_endproc", sym on_trap)
}

/// Calls `address` with the arguments in `registers`, and leaves the results there. It offers all the
/// [`room`] that a tail call can need.
#[unsafe(naked)]
pub unsafe extern "C" fn call_with_registers(address: usize, registers: &mut Registers) {
    naked_asm!(
        enter_frame!(),
        "push rsi; mov r11, rdi; mov r10, rsi",
        "mov rcx, [r10 + {stack_size}]; sub rsp, rcx; sub rsp, {room}",
        "and rsp, [r10 + {stack_mask}]",
        "mov rsi, [r10 + {stack}]; jrcxz 3f",
        "2: mov rax, [rsi + rcx - 8]; mov [rsp + rcx - 8], rax; sub rcx, 8; jnz 2b",
        "3:",
        load_arguments!(),
        "call r11; .long {tag}, {marked_room}; mov r10, [rbp - 8]",
        "mov [r10], rax; mov [r10 + 8], rdx; movaps [r10 + 48], xmm0; movaps [r10 + 64], xmm1",
        "movaps [r10 + 80], xmm2; movaps [r10 + 96], xmm3",
        "cmp byte ptr [r10 + {x87_results}], 1; jb 4f",
        "fstp tbyte ptr [r10]; je 4f; fstp tbyte ptr [r10 + 16]",
        "4: leave; ret",
        ".cfi_endproc",
        x87_results = const offset_of!(Registers, x87_results),
        stack = const offset_of!(Registers, stack),
        stack_size = const offset_of!(Registers, stack_size),
        stack_mask = const offset_of!(Registers, stack_mask),
        room = const room::MAX,
        tag = const room::marker(Convention::HOST, room::MAX)[0],
        marked_room = const room::marker(Convention::HOST, room::MAX)[1],
        float_count = const offset_of!(Registers, float_count),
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
            "call {}",
            sym guard,
            inout("r12") address => address_or_zero,
            inout("r13") landing => _,
            inout("r14") new_stack => _,
            lateout("r15") _,
            in("rdi") ints[0], in("rsi") ints[1], in("rdx") ints[2],
            in("rcx") ints[3], in("r8") ints[4], in("r9") ints[5],
            in("xmm0") floats[0], in("xmm1") floats[1], in("xmm2") floats[2], in("xmm3") floats[3],
            in("xmm4") floats[4], in("xmm5") floats[5], in("xmm6") floats[6],
            lateout("rax") out.ints[0], lateout("rdx") out.ints[1],
            lateout("xmm0") out.floats[0], lateout("xmm1") out.floats[1],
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
        ".cfi_personality 0x1b, {personality}",
        // The frame's address is the landing's second word, plus the size of a `Caller`.
        ".cfi_escape 0x0f, 5, 0x7d, 8, 0x06, 0x23, 56",
        ".cfi_offset rbp, -16; .cfi_offset rbx, -24; .cfi_offset r12, -32",
        ".cfi_offset r13, -40; .cfi_offset r14, -48; .cfi_offset r15, -56",
        "push rbp; push rbx",
        "mov [r13], rsp; mov rbx, rsp; test r14, r14; jz 3f; mov rsp, r14",
        // There is no caller, as on any new stack. Unless told so, gdb reports a corrupt stack.
        "2: .cfi_remember_state; .cfi_undefined rip",
        "and rsp, -16; call r12; mov rsp, rbx; pop rbx; pop rbp; ret",
        "3: .cfi_restore_state",
        "mov r15, [r13 + 8]; cmp qword ptr [r15 + 48], 0; je 2b",
        "and rsp, -16; call r12; mov rsp, rbx; pop rbx; pop rbp; ret",
        ".cfi_endproc",
        personality = sym personality,
    )
}

/// Calls `address` with `argument`. Its unwind table says that its caller is that of the [`guard`] which
/// saved `stack_pointer`, so a backtrace from there goes on past that landing.
#[unsafe(naked)]
pub unsafe extern "C" fn call_past_guard(argument: *mut (), address: usize, stack_pointer: usize) {
    naked_asm!(
        ".cfi_startproc",
        "push rbx; mov rbx, rdx",
        ".cfi_def_cfa rbx, 24; .cfi_offset rbp, -16; .cfi_offset rbx, -24",
        "call rsi; pop rbx; ret",
        ".cfi_endproc",
    )
}

/// Calls `address`, which never returns. This has no unwind table, so unwinding ends here.
#[unsafe(naked)]
pub unsafe extern "C" fn call_at_end_of_stack(argument: usize, address: usize) {
    naked_asm!("push rax; call rsi; ud2")
}

#[unsafe(naked)]
pub unsafe extern "C" fn return_from_guarded(stack_pointer: usize) -> ! {
    naked_asm!("xor r12d, r12d; mov rsp, rdi; pop rbx; pop rbp; ret")
}

#[unsafe(naked)]
pub unsafe extern "C" fn setjmp(buffer: *mut JumpBuffer) -> i32 {
    naked_asm!("xor esi, esi; jmp {}", sym sigsetjmp)
}

#[unsafe(naked)]
pub unsafe extern "C" fn bsd_setjmp(buffer: *mut JumpBuffer) -> i32 {
    naked_asm!("mov esi, 1; jmp {}", sym sigsetjmp)
}

#[unsafe(naked)]
pub unsafe extern "C" fn sigsetjmp(buffer: *mut JumpBuffer, keep_signals: i32) -> i32 {
    naked_asm!(
        "mov [rdi], rbx; mov [rdi + 8], rbp; mov [rdi + 16], r12",
        "mov [rdi + 24], r13; mov [rdi + 32], r14; mov [rdi + 40], r15",
        "lea rax, [rsp + 8]; mov [rdi + 48], rax; mov rax, [rsp]; mov [rdi + 56], rax",
        "jmp {}",
        sym finish_setjmp,
    )
}

/// Returns `value` from the `setjmp` that saved `state`.
#[unsafe(naked)]
pub unsafe extern "C" fn long_jump(state: &[usize; JUMP_WORDS], value: i32) -> ! {
    naked_asm!(
        "mov rbx, [rdi]; mov rbp, [rdi + 8]; mov r12, [rdi + 16]",
        "mov r13, [rdi + 24]; mov r14, [rdi + 32]; mov r15, [rdi + 40]",
        "mov eax, esi; mov rdx, [rdi + 56]; mov rsp, [rdi + 48]; jmp rdx",
    )
}
