//! The hand-written code between Rust, C and compiled functions.

use std::arch::naked_asm;
use std::ffi::c_void;
use std::mem::offset_of;

use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynasmApi, VecAssembler, dynasm};

use crate::exec::runtime::abi::Registers;
use crate::exec::runtime::long_jump::{JumpBuffer, finish_setjmp};
use crate::exec::runtime::{on_stack_check, on_stub, on_trap};

pub(crate) const STUB_SIZE: usize = 32;
/// Where the second half of a stub starts.
pub(crate) const STUB_FALLBACK: usize = 6;
/// The registers that `setjmp` saves: six callee-saved ones, the stack pointer and the return address.
pub(crate) const JUMP_WORDS: usize = 8;

/// The stubs, from `start` on, for symbols with these numbers and slots.
pub(crate) fn stubs(
    start: usize,
    slots: impl Iterator<Item = (usize, usize)>,
    shared: usize,
) -> Vec<u8> {
    let mut code = VecAssembler::<X64Relocation>::new(start);
    for (index, (symbol, slot)) in slots.enumerate() {
        let distance =
            |to: usize, end: usize| to.wrapping_sub(start + index * STUB_SIZE + end) as i32;
        dynasm!(code
            ; .arch x64
            ; jmp QWORD [rip + distance(slot, STUB_FALLBACK)]
            ; mov r11d, symbol as i32
            ; jmp DWORD distance(shared, STUB_FALLBACK + 11)
            ; .align STUB_SIZE, 0xcc
        );
    }
    code.finalize().expect("the stubs have no labels")
}

/// The code to which every stub's second half jumps, with the symbol's number in `r11`.
pub(crate) fn shared_stub(runtime: usize) -> Vec<u8> {
    let mut code = VecAssembler::<X64Relocation>::new(0);
    dynasm!(code
        ; .arch x64
        ; mov r10, QWORD runtime as i64
        ; jmp QWORD [rip]
        ; .u64 enter_runtime as *const () as u64
    );
    code.finalize().expect("the stub has no labels")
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
macro_rules! load_arguments {
    () => {
        "mov rdi, [r10];      mov rsi, [r10 + 8];  mov rdx, [r10 + 16]
         mov rcx, [r10 + 24]; mov r8, [r10 + 32];  mov r9, [r10 + 40]
         movq xmm0, [r10 + 48];  movq xmm1, [r10 + 64];  movq xmm2, [r10 + 80]
         movq xmm3, [r10 + 96];  movq xmm4, [r10 + 112]; movq xmm5, [r10 + 128]
         movq xmm6, [r10 + 144]; movq xmm7, [r10 + 160]; mov rax, [r10 + {float_count}]"
    };
}

/// Hands a call to the runtime, which either answers it or says where it should go.
#[unsafe(naked)]
unsafe extern "C" fn enter_runtime() {
    naked_asm!(
        "push rbp; mov rbp, rsp; sub rsp, {size}",
        save_arguments!(),
        "lea rax, [rbp + 16]; mov [rsp + {stack}], rax",
        "mov rdi, rsp; mov esi, r11d; mov rdx, r10; call {on_stub}",
        "test rax, rax; jnz 2f",
        "mov rax, [rsp]; mov rdx, [rsp + 8]; movq xmm0, [rsp + 48]; movq xmm1, [rsp + 64]",
        "movq xmm2, [rsp + 80]; movq xmm3, [rsp + 96]; leave; ret",
        "2: mov r11, rax; mov r10, rsp",
        load_arguments!(),
        "leave; jmp r11",
        size = const size_of::<Registers>(),
        stack = const offset_of!(Registers, stack),
        float_count = const offset_of!(Registers, float_count),
        on_stub = sym on_stub,
    )
}

/// Traps unless the stack has room for `r11` more bytes. Keeps the argument registers.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn check_stack() {
    naked_asm!(
        "push rbp; mov rbp, rsp; sub rsp, {size}; and rsp, -16",
        save_arguments!(),
        "mov rdi, [rbp + 8]; mov rsi, r11; call {on_stack_check}",
        "mov r10, rsp",
        load_arguments!(),
        "leave; ret",
        size = const size_of::<Registers>(),
        float_count = const offset_of!(Registers, float_count),
        on_stack_check = sym on_stack_check,
    )
}

/// Reports the trap that is listed for the return address.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn trap() {
    naked_asm!("mov rdi, [rsp]; and rsp, -16; call {}; ud2", sym on_trap)
}

/// Calls `address` with the arguments in `registers`, and leaves the results there.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn call_with_registers(address: usize, registers: &mut Registers) {
    naked_asm!(
        "push rbp; mov rbp, rsp; push rsi; mov r11, rdi; mov r10, rsi",
        // Aligned enough for any by-value argument that C's own types need.
        "mov rcx, [r10 + {stack_size}]; sub rsp, rcx; and rsp, -64",
        "mov rsi, [r10 + {stack}]; jrcxz 3f",
        "2: mov rax, [rsi + rcx - 8]; mov [rsp + rcx - 8], rax; sub rcx, 8; jnz 2b",
        "3:",
        load_arguments!(),
        "call r11; mov r10, [rbp - 8]",
        "mov [r10], rax; mov [r10 + 8], rdx; movq [r10 + 48], xmm0; movq [r10 + 64], xmm1",
        "movq [r10 + 80], xmm2; movq [r10 + 96], xmm3; leave; ret",
        stack = const offset_of!(Registers, stack),
        stack_size = const offset_of!(Registers, stack_size),
        float_count = const offset_of!(Registers, float_count),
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
        "push rbp; push rbx; push r12; push r13; push r14; push r15; push rax",
        "mov [rdx], rsp; mov rbx, rsp; test rcx, rcx; cmovnz rsp, rcx",
        "call rsi; mov rdi, rbx; jmp {}",
        sym return_from_guarded,
    )
}

#[unsafe(naked)]
pub(crate) unsafe extern "C" fn return_from_guarded(stack_pointer: usize) -> ! {
    naked_asm!("lea rsp, [rdi + 8]; pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp; ret")
}

#[unsafe(naked)]
pub(crate) unsafe extern "C" fn setjmp(buffer: *mut JumpBuffer) -> i32 {
    naked_asm!("xor esi, esi; jmp {}", sym sigsetjmp)
}

#[unsafe(naked)]
pub(crate) unsafe extern "C" fn bsd_setjmp(buffer: *mut JumpBuffer) -> i32 {
    naked_asm!("mov esi, 1; jmp {}", sym sigsetjmp)
}

#[unsafe(naked)]
pub(crate) unsafe extern "C" fn sigsetjmp(buffer: *mut JumpBuffer, keep_signals: i32) -> i32 {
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
pub(crate) unsafe extern "C" fn long_jump(state: &[usize; JUMP_WORDS], value: i32) -> ! {
    naked_asm!(
        "mov rbx, [rdi]; mov rbp, [rdi + 8]; mov r12, [rdi + 16]",
        "mov r13, [rdi + 24]; mov r14, [rdi + 32]; mov r15, [rdi + 40]",
        "mov eax, esi; mov rdx, [rdi + 56]; mov rsp, [rdi + 48]; jmp rdx",
    )
}
