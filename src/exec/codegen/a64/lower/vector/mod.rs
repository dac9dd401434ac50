//! NEON instructions.

mod arithmetic;
mod long;
mod moves;
mod multiply;
mod shuffle;

use regalloc2::VReg;

use crate::exec::codegen::a64::Lower;
use crate::exec::codegen::a64::inst::Inst;
use crate::exec::codegen::a64::simd::{Binary, RightShift, Simd, Unary, Update};
use crate::exec::codegen::inst::{Bank, Size};
use crate::exec::codegen::operation::Shift;

impl Lower<'_> {
    /// Emits what `build` makes of a new vector register, and gives that register.
    pub(super) fn simd(&mut self, build: impl FnOnce(VReg) -> Simd<VReg>) -> VReg {
        self.define(Bank::Float, |rd| Inst::Simd(build(rd)))
    }

    pub(super) fn simd_unary(&mut self, op: Unary, lane: Size, rn: VReg) -> VReg {
        self.simd(|rd| Simd::Unary { op, lane, rd, rn })
    }

    pub(super) fn simd_binary(&mut self, op: Binary, lane: Size, [rn, rm]: [VReg; 2]) -> VReg {
        self.simd(|rd| Simd::Binary { op, lane, rd, rn, rm })
    }

    pub(super) fn simd_update(&mut self, op: Update, lane: Size, [old, rn, rm]: [VReg; 3]) -> VReg {
        self.simd(|rd| Simd::Update { op, lane, rd, old, rn, rm })
    }

    fn simd_shift(&mut self, shift: Shift, lane: Size, rn: VReg, count: u32) -> VReg {
        let count = count as u8;
        match shift {
            _ if count == 0 => rn,
            Shift::Shl => self.simd(|rd| Simd::ShiftLeft { count, lane, rd, rn }),
            Shift::Lshr | Shift::Ashr => {
                let shift = RightShift { signed: shift == Shift::Ashr, count, rounds: false };
                self.simd(|rd| Simd::ShiftRight { shift, lane, rd, rn })
            }
        }
    }
}
