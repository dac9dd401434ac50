//! The AArch64 target, for Linux and for Apple's systems.

mod disassemble;
mod emit;
mod encode;
mod exit;
mod frame;
mod inst;
mod jump;
mod link;
mod lower;
mod operand;
mod registers;
mod selected;
mod simd;
mod support;

use regalloc2::PReg;

use super::cfi::Dwarf;
use super::frame::Needs;
use super::listing::Labels;
use super::target::{Elf, Registers, Target};
use super::{Convention, Reference, Relocation};
use crate::ir::{self, Function, Symbols};

type Lower<'f> = super::lower::Lower<'f, A64>;
type Emitter<'a> = super::emit::Emitter<'a, A64>;

/// Every CPU has all the instructions that are used, so there is only the convention to choose.
#[derive(Clone, Copy)]
pub(crate) struct A64(Convention);

impl A64 {
    pub const LINUX: Self = Self(Convention::Aapcs64);
    pub const APPLE: Self = Self(Convention::Apple);
}

impl Target for A64 {
    type Inst = selected::Selected<regalloc2::VReg>;
    type Condition = operand::Condition;
    type Reach = jump::Reach;
    type Address = selected::Address<regalloc2::VReg>;
    type EmitState = Option<emit::LastTransfer>;

    const REGISTERS: Registers = registers::REGISTERS;
    const ELF: Elf = link::ELF;
    const DWARF: Dwarf = registers::DWARF;
    const CODE_ALIGN: usize = 16;
    const LOOP_PADDING: u32 = 4;
    const MAX_AHEAD: [usize; 2] = [8, 16];
    const MAX_CODE: usize = 128 << 20;
    const COMMENT: &str = "//";

    fn convention(self) -> Convention {
        self.0
    }

    fn supports(self, func: &Function, inst: ir::Inst, _: &Symbols) -> bool {
        support::supports(func, inst)
    }

    fn addresses_frame(inst: &Self::Inst) -> bool {
        use selected::Address::Frame;
        use selected::Selected::{Access, FrameAddress};
        matches!(inst, FrameAddress { .. } | Access { address: Frame { .. }, .. })
    }

    fn pushed_bytes(saved: &[PReg], needs: &Needs) -> u32 {
        frame::pushed_bytes(saved, needs)
    }

    fn record_offset(_: u32) -> i32 {
        0
    }

    fn pad(bytes: &mut Vec<u8>, len: usize) {
        bytes.extend(inst::Inst::Nop.encode().to_le_bytes().repeat(len / 4));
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
