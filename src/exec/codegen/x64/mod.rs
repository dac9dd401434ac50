//! The x86-64 target, for the System V ABI.

mod disassemble;
mod emit;
mod encode;
mod exit;
mod frame;
mod inst;
mod jump;
mod link;
mod lower;
mod packed;
mod registers;
mod saturate;
mod support;

use regalloc2::PReg;

use super::cfi::Dwarf;
use super::frame::Needs;
use super::listing::Labels;
use super::target::{Elf, Registers, Target};
use super::{Convention, Reference, Relocation};
use crate::ir::{self, Function, Symbols};

type Lower<'f> = super::lower::Lower<'f, X64>;
type Emitter<'a> = super::emit::Emitter<'a, X64>;

/// The extensions that may be used.
#[derive(Clone, Copy)]
pub(crate) struct X64 {
    popcnt: bool,
    /// SSE3, SSSE3, SSE4.1 and SSE4.2.
    sse4: bool,
    avx: bool,
    avx2: bool,
    fma: bool,
    /// BMI1, BMI2 and `lzcnt`, which came together.
    bmi: bool,
}

impl X64 {
    /// The levels of the System V ABI: `x86-64`, `x86-64-v2` and `x86-64-v3`.
    pub const BASELINE: Self =
        Self { popcnt: false, sse4: false, avx: false, avx2: false, fma: false, bmi: false };
    pub const V2: Self = Self { popcnt: true, sse4: true, ..Self::BASELINE };
    pub const V3: Self = Self { avx: true, avx2: true, fma: true, bmi: true, ..Self::V2 };

    /// Those of this machine's CPU.
    #[cfg(target_arch = "x86_64")]
    pub fn detect() -> Self {
        use std::is_x86_feature_detected as has;
        let bmi = has!("bmi1") && has!("bmi2") && has!("lzcnt");
        let sse4 = has!("sse3") && has!("ssse3") && has!("sse4.1") && has!("sse4.2");
        Self {
            popcnt: has!("popcnt"),
            sse4,
            avx: has!("avx"),
            avx2: has!("avx2"),
            fma: has!("fma"),
            bmi,
        }
    }

    #[cfg(not(target_arch = "x86_64"))]
    pub fn detect() -> Self {
        Self::BASELINE
    }
}

impl Target for X64 {
    type Inst = inst::Inst;
    type Condition = inst::Condition;
    type Reach = jump::Reach;
    type Address = lower::Address;
    type EmitState = ();

    const REGISTERS: Registers = registers::REGISTERS;
    const ELF: Elf = link::ELF;
    const DWARF: Dwarf = registers::DWARF;
    const CODE_ALIGN: usize = 32;
    const LOOP_PADDING: u32 = 9;
    const MAX_AHEAD: [usize; 2] = [3, 8];
    const MAX_CODE: usize = 1 << 30;
    const COMMENT: &str = "#";

    fn convention(self) -> Convention {
        Convention::SystemV
    }

    fn supports(self, func: &Function, inst: ir::Inst, symbols: &Symbols) -> bool {
        support::supports(self, func, inst, symbols)
    }

    fn addresses_frame(inst: &inst::Inst) -> bool {
        use inst::{Base, Inst, Memory};
        matches!(inst, Inst::Plain { memory: Some(Memory { base: Base::Frame(_), .. }), .. })
    }

    fn pushed_bytes(saved: &[PReg], _: &Needs) -> u32 {
        8 * (saved.len() as u32 + 1)
    }

    fn record_offset(pushed: u32) -> i32 {
        pushed as i32 - 16
    }

    fn pad(bytes: &mut Vec<u8>, len: usize) {
        jump::pad(bytes, len);
    }

    fn relocate(bytes: &mut [u8], start: u64, relocation: &Relocation, address: u64) -> bool {
        link::relocate(bytes, start, relocation, address)
    }

    fn disassemble(
        bytes: &[u8],
        relocations: &[Relocation],
        labels: &mut Labels,
        name: impl Fn(Reference) -> String,
    ) -> Vec<(u64, String)> {
        disassemble::disassemble(bytes, relocations, labels, name)
    }
}
