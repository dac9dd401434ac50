//! Floats to integers, with the IR's meaning where the hardware gives up.

#![expect(clippy::useless_conversion, reason = "`dynasm!` converts every register number")]

use dynasmrt::{DynasmApi, dynasm};

use super::Emitter;
use super::encode::{Alu, Immediate, Opcode, Place, Sse};
use super::inst::{Base, Condition, Memory, Saturation};
use super::packed::{MOVMSKPD, MOVMSKPS};
use crate::exec::codegen::assembler::Mark;
use crate::exec::codegen::inst::Size;
use crate::exec::codegen::target::BranchCondition;

impl Emitter<'_> {
    /// The hardware gives the least integer for a NaN and for whatever does not fit. Then the sign decides.
    pub(super) fn saturate(&mut self, from: Size, range: Saturation, [x, result]: [u8; 2]) {
        let done = self.asm.new_label();
        let width = match range {
            Saturation::Signed(size) => size,
            Saturation::Unsigned(_) => Size::Qword,
        };
        self.simple(Opcode::scalar(Sse::ToInt, from).sized(width), result, Place::Register(x));
        let fits = self.test_converted(range, result);
        self.asm.reach(fits, done);
        dynasm!(self.asm.bytes ; .arch x64 ; xor Rd(result), Rd(result));
        self.simple(Opcode::scalar(Sse::Ucomi, from), x, Place::Register(x));
        self.asm.reach(Condition::PARITY, done);
        self.simple(if from.is_wide() { MOVMSKPD } else { MOVMSKPS }, result, Place::Register(x));
        // All ones if it is positive, and else zero.
        dynasm!(self.asm.bytes ; .arch x64 ; and Rd(result), BYTE 1 ; dec Rq(result));
        match range {
            Saturation::Signed(size) if size.is_wide() => {
                dynasm!(self.asm.bytes ; .arch x64 ; btc Rq(result), 63)
            }
            Saturation::Signed(_) => dynasm!(self.asm.bytes ; .arch x64 ; btc Rd(result), 31),
            Saturation::Unsigned(most) => {
                dynasm!(self.asm.bytes ; .arch x64 ; and Rd(result), most as i32)
            }
        }
        self.asm.mark(Mark::Label(done));
    }

    /// Gives the condition under which `result` is right as it is.
    fn test_converted(&mut self, range: Saturation, result: u8) -> Condition {
        match range {
            Saturation::Signed(size) if size.is_wide() => {
                dynasm!(self.asm.bytes ; .arch x64 ; cmp Rq(result), BYTE 1)
            }
            Saturation::Signed(_) => dynasm!(self.asm.bytes ; .arch x64 ; cmp Rd(result), BYTE 1),
            Saturation::Unsigned(most) => {
                let bound = Memory { base: Base::Constant(most.into()), scale: 0, offset: 0 };
                let compare = Opcode::alu(Alu::Cmp).sized(Size::Qword);
                self.with_memory(compare, (result, 0), bound, &[], Immediate::NONE);
                return Condition::BELOW_EQUAL;
            }
        }
        Condition::OVERFLOW.negated()
    }
}
