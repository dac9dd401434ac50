//! The state of the processor that intrinsics read, taken from the C library.

use super::super::abi::Abi;
use super::super::types::Ty;
use super::{Emitter, Operand};
use crate::Result;
use crate::ir::{Access, Attrs, Op};

impl Emitter<'_> {
    /// What stands in for a counter of cycles: the time in nanoseconds.
    pub fn clock(&mut self) -> Result<Operand> {
        const TIME_UTC: i64 = 1;
        let time = self.scratch(16);
        let args = [Operand::new(Ty::Ptr, time), self.int(32, TIME_UTC)];
        self.call_c("timespec_get", &args, &Ty::Int(32), Attrs::NONE)?;
        let fields = self.load(&Ty::Int(128), time, Access::Plain)?.parts;
        let whole = self.op(Op::Mul, fields[0], 1_000_000_000);
        Ok(Operand::new(Ty::I64, self.op(Op::Add, whole, fields[1])))
    }

    /// C's `FLT_ROUNDS`: 0 towards zero, 1 to the nearest, 2 up, 3 down.
    pub fn rounding_mode(&mut self) -> Result<Operand> {
        let (position, modes) = match self.unit.target.abi() {
            Abi::SystemV => (10, 0b00_10_11_01),
            Abi::Aapcs64 | Abi::Apple => (22, 0b00_11_10_01),
        };
        let field = self.call_bound("fegetround", &[])?.value();
        let twice = self.op(Op::Lshr, field, position - 1);
        let modes = self.int(32, modes).value();
        let mode = self.op(Op::Lshr, modes, twice);
        Ok(Operand::new(Ty::Int(32), self.op(Op::And, mode, 3)))
    }

    /// Calls a function that returns an `int`, and whose numbers or structures depend on the machine.
    pub fn call_bound(&mut self, name: &str, operands: &[Operand]) -> Result<Operand> {
        let mark = self.unit.target.binding();
        self.marks.extend(self.symbols.find(name).map(|callee| (callee, mark)));
        self.call_c(name, operands, &Ty::Int(32), Attrs::NONE)
    }
}
