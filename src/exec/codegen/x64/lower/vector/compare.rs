//! Comparisons of lanes. For integers, the hardware has only "equal" and the signed "greater".

use regalloc2::VReg;

use crate::exec::codegen::inst::Size;
use crate::exec::codegen::target::*;
use crate::exec::codegen::vector::known;
use crate::exec::codegen::vector::shuffle::Shuffle;
use crate::exec::codegen::x64::Lower;
use crate::exec::codegen::x64::packed::*;
use crate::ir::{FloatCond, IntCond, Value};

impl Lower<'_> {
    pub(super) fn compare_int_lanes(&mut self, cond: IntCond, x: Value, y: Value) -> Mask {
        use IntCond::*;
        let size = self.lane_size(x);
        let (x, y) = if matches!(cond, Slt | Sge | Ult | Uge) { (y, x) } else { (x, y) };
        let is_negated = matches!(cond, Ne | Sle | Sge | Ule | Uge);
        if matches!(cond, Eq | Ne) {
            return Mask { register: self.equal_lanes(x, y), is_negated };
        }
        let [x, y] = [x, y].map(|value| self.reg(value));
        match self.available(PMINU, size).filter(|_| !cond.is_signed()) {
            Some(minimum) => {
                let least = self.sse(minimum, x, y);
                Mask { register: self.sse(PCMPEQ.of(size), least, x), is_negated: !is_negated }
            }
            None => Mask { register: self.greater_lanes(cond.is_signed(), size, x, y), is_negated },
        }
    }

    pub(super) fn compare_float_lanes(&mut self, cond: FloatCond, x: Value, y: Value) -> Mask {
        let ty = self.func.ty(x);
        let [x, y] = [x, y].map(|value| self.reg(value));
        Mask { register: self.float_mask(ty, cond, x, y), is_negated: false }
    }

    fn equal_lanes(&mut self, x: Value, y: Value) -> VReg {
        if let Some(opcode) = self.available(PCMPEQ, self.lane_size(x)) {
            return self.packed_commuting(opcode, x, y);
        }
        let halves = self.packed_commuting(PCMPEQ.of(Size::Dword), x, y);
        let others = self.shuffle(Shuffle::of(Size::Dword, |at| at ^ 1), [halves, halves]);
        self.sse(PAND, others, halves)
    }

    pub(super) fn greater_lanes(&mut self, signed: bool, size: Size, x: VReg, y: VReg) -> VReg {
        let [x, y] = [x, y]
            .map(|it| if signed { it } else { self.with_constant(PXOR, it, known::signs(size)) });
        if let Some(opcode) = self.available(PCMPGT, size) {
            return self.sse(opcode, x, y);
        }
        // Where the upper halves are equal, those of the difference are all ones just if it borrowed.
        let difference = self.sse(PSUB.of(size), y, x);
        let are_equal = self.sse(PCMPEQ.of(Size::Dword), x, y);
        let by_lower = self.sse(PAND, difference, are_equal);
        let by_upper = self.sse(PCMPGT.of(Size::Dword), x, y);
        let upper = self.sse(POR, by_upper, by_lower);
        self.shuffle(Shuffle::of(Size::Dword, |at| at | 1), [upper, upper])
    }
}
