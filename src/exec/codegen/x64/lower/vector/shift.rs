//! Shifts and rotations of lanes. The hardware does not take a count modulo the width.

use regalloc2::VReg;

use crate::exec::codegen::inst::Size;
use crate::exec::codegen::operation::{Rotation, Shift};
use crate::exec::codegen::target::*;
use crate::exec::codegen::vector::known::{self, Count};
use crate::exec::codegen::vector::shuffle::Shuffle;
use crate::exec::codegen::x64::Lower;
use crate::exec::codegen::x64::encode::{Alu, Opcode};
use crate::exec::codegen::x64::lower::build::Source;
use crate::exec::codegen::x64::packed::*;
use crate::ir::{Constant, Value};

impl Lower<'_> {
    pub(super) fn shift_lanes(&mut self, shift: Shift, x: Value, count: Value) -> VReg {
        let size = self.lane_size(x);
        let last = size.bits() - 1;
        let x = self.reg(x);
        match Count::of(self.func, count) {
            Count::Constant(count) => self.shift_by_constant(shift, size, x, count),
            Count::Splat(count) => {
                let count = self.low(count);
                let count = self.alu(Alu::And, Size::Dword, count, Source::Immediate(last as i32));
                let count = self.int_to_vector(Size::Dword, count);
                self.shift_by_vector(shift_by_register, shift, size, [x, count])
            }
            Count::Lanes if self.target.avx2 && size >= Size::Dword => {
                let mask = known::splat(size, last.into());
                let count = if let Some(bits) = known::bits(self.func, count) {
                    self.vector_constant(bits & mask)
                } else {
                    let count = self.reg(count);
                    self.with_constant(PAND, count, mask)
                };
                self.shift_by_vector(shift_by_lanes, shift, size, [x, count])
            }
            Count::Lanes => {
                let lane = self.func.ty(count).lane();
                let counts = known::bits(self.func, count).expect("`supports` wants constants");
                let power = |at| Constant::from_bits(lane, 1 << ((counts >> at) as u32 & last));
                let powers = known::joined((0..128).step_by(size.bits() as usize).map(power));
                let powers = self.vector_constant(powers);
                self.multiply_registers(size, [x, powers])
            }
        }
    }

    pub(super) fn shift_by_constant(
        &mut self,
        shift: Shift,
        size: Size,
        x: VReg,
        count: u32,
    ) -> VReg {
        match (shift, size) {
            _ if count == 0 => x,
            (Shift::Ashr, Size::Byte | Size::Qword) => {
                let shifted = self.shift_by_constant(Shift::Lshr, size, x, count);
                let signs = self.vector_constant(known::signs(size) >> count);
                self.extend_signs(size, shifted, signs)
            }
            // Shifts words, and clears what came over from the other byte.
            (_, Size::Byte) => {
                let kept = if shift == Shift::Shl { 0xff << count } else { 0xff >> count };
                let shifted = self.shift_by_constant(shift, Size::Word, x, count);
                self.with_constant(PAND, shifted, known::splat(size, kept))
            }
            _ => self.shift_immediate(shift_by_immediate(shift, size), x, count),
        }
    }

    fn shift_by_vector(
        &mut self,
        opcode: fn(Shift, Size) -> Opcode,
        shift: Shift,
        size: Size,
        [x, count]: [VReg; 2],
    ) -> VReg {
        if (shift, size) != (Shift::Ashr, Size::Qword) {
            return self.sse(opcode(shift, size), x, count);
        }
        let signs = self.vector_constant(known::signs(size));
        let [shifted, signs] = [x, signs].map(|it| self.sse(opcode(Shift::Lshr, size), it, count));
        self.extend_signs(size, shifted, signs)
    }

    /// Copies the bit of each lane that `signs` marks to those above it, which are zero.
    fn extend_signs(&mut self, size: Size, x: VReg, signs: VReg) -> VReg {
        let flipped = self.sse(PXOR, x, signs);
        self.sse(PSUB.of(size), flipped, signs)
    }

    pub(super) fn rotate_lanes(&mut self, rotation: Rotation, x: Value, count: Value) -> VReg {
        let size = self.lane_size(x);
        let left = self.left_rotation(rotation, count);
        let x = self.reg(x);
        if left.is_multiple_of(if self.target.sse4 { 8 } else { 16 }) {
            return self.shuffle(Shuffle::rotation(size, (left / 8) as u8), [x, x]);
        }
        let high = self.shift_by_constant(Shift::Shl, size, x, left);
        let low = self.shift_by_constant(Shift::Lshr, size, x, size.bits() - left);
        self.sse(POR, high, low)
    }
}
