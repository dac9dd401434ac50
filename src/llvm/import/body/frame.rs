//! The intrinsics about a function's frame: its addresses, and `__builtin_setjmp`.

use super::super::emit::Operand;
use super::super::types::Ty;
use super::Body;
use crate::ir::{Attrs, Op, Type, Value};
use crate::{Error, Result};

/// The size of a frame record, which ends with the return address.
const RECORD: i64 = 16;
/// More than any C library's `jmp_buf` takes.
const JMP_BUF: u64 = 512;
/// Of the five words that `__builtin_setjmp` gets, the front end leaves this one to the backend.
const OWN_WORD: i64 = 8;

impl Body<'_> {
    /// Lowers `llvm.<family>`, if that is one of them.
    pub(super) fn frame_intrinsic(
        &mut self,
        family: &str,
        args: &[Operand],
    ) -> Result<Option<Operand>> {
        let address = match (family, args) {
            ("frameaddress", [level]) => match self.level(level)? {
                0 => self.describe_frame(Op::FrameAddress, 0),
                // No chain of frames is kept. This is at least further out with each level.
                level => self.describe_frame(Op::CallerStack, RECORD * (level - 1)),
            },
            ("returnaddress", [level]) => match self.level(level)? {
                0 => self.describe_frame(Op::ReturnAddress, 0),
                _ => self.emit.func.int(Type::Ptr, 0),
            },
            ("addressofreturnaddress", []) => self.describe_frame(Op::FrameAddress, RECORD - 8),
            ("sponentry" | "eh.dwarf.cfa", _) => self.describe_frame(Op::CallerStack, 0),
            ("eh.sjlj.setjmp", [buffer]) => return self.builtin_setjmp(buffer).map(Some),
            ("eh.sjlj.longjmp", [buffer]) => return self.builtin_longjmp(buffer).map(Some),
            _ => return Ok(None),
        };
        Ok(Some(Operand::new(Ty::Ptr, address)))
    }

    fn level(&self, level: &Operand) -> Result<i64> {
        level.expect(&Ty::Int(32))?;
        let constant = self.emit.func.as_constant(level.value());
        constant
            .map(|it| it.bits() as i64)
            .ok_or_else(|| Error::new("the level must be a constant"))
    }

    fn describe_frame(&mut self, op: Op, offset: i64) -> Value {
        let address = self.emit.build().value(op, Type::Ptr, &[]);
        self.emit.offset(address, offset)
    }

    /// Calls C's `_setjmp` on a slot of this frame, to which the small `buffer` then points.
    fn builtin_setjmp(&mut self, buffer: &Operand) -> Result<Operand> {
        let word = self.own_word(buffer)?;
        let slot = self.emit.scratch(JMP_BUF);
        self.emit.build().store(slot, word);
        let args = [Operand::new(Ty::Ptr, slot)];
        self.emit.call_c("_setjmp", &args, &Ty::Int(32), Attrs::RETURNS_TWICE)
    }

    fn builtin_longjmp(&mut self, buffer: &Operand) -> Result<Operand> {
        let word = self.own_word(buffer)?;
        let slot = self.emit.build().load(Type::Ptr, word);
        let args = [Operand::new(Ty::Ptr, slot), self.emit.int(32, 1)];
        self.emit.call_c("_longjmp", &args, &Ty::Void, Attrs::NORETURN)
    }

    fn own_word(&mut self, buffer: &Operand) -> Result<Value> {
        buffer.expect(&Ty::Ptr).map(|()| self.emit.offset(buffer.value(), OWN_WORD))
    }
}
