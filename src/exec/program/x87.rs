//! `x87` for the interpreters. They run the same instructions as machine code, so the control word counts.

use crate::ir::X87;

/// # Safety
/// The operands must be at `address`.
#[cfg(target_arch = "x86_64")]
pub(super) unsafe fn perform(mode: X87, address: u64) {
    macro_rules! run {
        ($($line:literal),*) => {
            // SAFETY: the caller vouches for the memory, and the x87's stack is left empty.
            unsafe {
                std::arch::asm!(
                    $($line),*, x = in(reg) address,
                    out("st(0)") _, out("st(1)") _, out("st(2)") _, out("st(3)") _,
                    out("st(4)") _, out("st(5)") _, out("st(6)") _, out("st(7)") _,
                    options(nostack),
                )
            }
        };
    }
    macro_rules! binary {
        ($line:literal) => {
            run!("fld tbyte ptr [{x}]", "fld tbyte ptr [{x} + 16]", $line, "fstp tbyte ptr [{x}]")
        };
    }
    match mode {
        X87::Add => binary!("faddp"),
        X87::Sub => binary!("fsubp"),
        X87::Mul => binary!("fmulp"),
        X87::Div => binary!("fdivp"),
        X87::Sqrt => run!("fld tbyte ptr [{x}]", "fsqrt", "fstp tbyte ptr [{x}]"),
        X87::FromF64 => run!("fld qword ptr [{x}]", "fstp tbyte ptr [{x}]"),
        X87::FromI64 => run!("fild qword ptr [{x}]", "fstp tbyte ptr [{x}]"),
        X87::ToF32 => run!("fld tbyte ptr [{x}]", "fstp dword ptr [{x}]"),
        X87::ToF64 => run!("fld tbyte ptr [{x}]", "fstp qword ptr [{x}]"),
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub(super) unsafe fn perform(_: X87, _: u64) {
    unreachable!("a module that needs the x87 is not loaded")
}
