//! Operands, and the few patterns of instruction from which all else is built.

use regalloc2::{Operand, RegClass, VReg};
use smallvec::SmallVec;

use crate::exec::codegen::inst::Size;
use crate::exec::codegen::lower::Lower;
use crate::exec::codegen::target::encode::{
    Extension, FIELDS, R31, Transfer, bitfield, with_immediate, with_mask, word,
};
use crate::exec::codegen::target::inst::Inst;
use crate::ir::{Op, Type, Value};

/// Stands for the register that reads as zero. Beside an immediate or an extension, there is none.
pub(super) const ZERO: VReg = VReg::invalid();

/// A word that says all about its second operand, but for the register if there is one.
pub(super) type Form = (u32, Option<VReg>);

/// Operands from IR values.
impl Lower<'_> {
    /// Like [`low`](Self::low), and [`ZERO`] for an integer that is.
    pub(super) fn low_or_zero(&mut self, value: Value) -> VReg {
        let is_zero = self.func.as_constant(value).is_some_and(|it| it.bits() == 0);
        if is_zero { ZERO } else { self.low(value) }
    }

    /// The addition, subtraction or comparison `word` with the low bits of `y`.
    pub(super) fn arithmetic(&mut self, word: u32, y: Value) -> Form {
        let constant = self.func.as_constant(y);
        if let Some(word) = constant.and_then(|it| with_immediate(word, it.signed())) {
            return (word, None);
        }
        match self.extended(y) {
            Some((narrow, extension, shift)) => (extension.on(word, shift), Some(self.low(narrow))),
            None => self.shifted(word, y),
        }
    }

    /// The same for a logical operation.
    pub(super) fn logical(&mut self, word: u32, y: Value) -> Form {
        let immediate = self.func.as_constant(y).and_then(|mask| with_mask(word, mask.bits()));
        immediate.map_or_else(|| self.shifted(word, y), |word| (word, None))
    }

    pub(super) fn shifted(&mut self, word: u32, y: Value) -> Form {
        let (kind, y, count) = match self.shift_of(y) {
            Some((Op::Shl, x, count) | (_, x, count @ 0)) => (0, x, count),
            Some((Op::Lshr, x, count)) => (1, x, count),
            Some((_, x, count)) => (2, x, count),
            None => (0, y, 0),
        };
        (word | kind << 22 | count << 10, Some(self.low(y)))
    }

    /// `value` as a shift by a constant, if it fills a register and nothing else needs it.
    pub(super) fn shift_of(&self, value: Value) -> Option<(Op, Value, u32)> {
        let bits = self.func.ty(value).bits();
        match self.selector.sole_use(value)? {
            (op @ (Op::Shl | Op::Lshr | Op::Ashr), &[x, count]) if bits >= 32 => {
                Some((op, x, self.func.as_int(count)? as u32 & (bits - 1)))
            }
            _ => None,
        }
    }

    /// `value` as the low bits of another, extended and then shifted left a little.
    fn extended(&self, value: Value) -> Option<(Value, Extension, u32)> {
        let (value, shift) = match self.shift_of(value) {
            Some((Op::Shl, x, count @ ..=4)) => (x, count),
            _ => (value, 0),
        };
        let (narrow, from, signed) = self.extension_of(value)?;
        Some((narrow, Extension::new(from, signed), shift))
    }

    /// What `value` extends, from which size, and whether by its sign. Only if that takes an instruction.
    pub(super) fn extension_of(&self, value: Value) -> Option<(Value, Size, bool)> {
        let func = self.func;
        match self.selector.sole_use(value)? {
            (_, &[x]) if func.ty(x) == Type::I1 => None,
            (Op::Sext, &[x]) => Some((x, self.size(x), true)),
            (Op::Zext, &[x]) => {
                matches!(func.def_view(x), Some((Op::Trunc, _))).then(|| (x, self.size(x), false))
            }
            (Op::And, &[x, mask]) => {
                let mask = func.as_constant(mask)?.bits();
                let part =
                    [Type::I8, Type::I16, Type::I32].into_iter().find(|it| it.mask() == mask);
                Some((x, Size::of(part?), false)).filter(|_| self.shift_of(x).is_none())
            }
            _ => None,
        }
    }

    /// The operands of a commutative operation, with second the one that can be part of the instruction.
    pub(super) fn commuted(&self, x: Value, y: Value) -> (Value, Value) {
        let gain = |value: Value| match self.func.as_constant(value) {
            Some(_) => 2,
            None => u8::from(self.shift_of(value).is_some() || self.extension_of(value).is_some()),
        };
        if gain(x) > gain(y) { (y, x) } else { (x, y) }
    }
}

/// Instructions on registers.
impl Lower<'_> {
    fn plain(&mut self, mut word: u32, result: Option<VReg>, inputs: &[VReg]) {
        let mut operands: SmallVec<[Operand; 4]> =
            result.map(Operand::reg_def).into_iter().collect();
        let mut fields = operands.len() as u8;
        for (index, &input) in (1..).zip(inputs) {
            if input == ZERO {
                word |= u32::from(R31) << FIELDS[index];
            } else {
                fields |= 1 << index;
                operands.push(Operand::reg_use(input));
            }
        }
        self.selector.emit(Inst::Plain(word, fields), operands);
    }

    /// An instruction that gives an integer.
    pub(super) fn op(&mut self, word: u32, inputs: &[VReg]) -> VReg {
        let result = self.selector.temp(RegClass::Int);
        self.plain(word, Some(result), inputs);
        result
    }

    pub(super) fn float_op(&mut self, word: u32, inputs: &[VReg]) -> VReg {
        let result = self.selector.temp(RegClass::Float);
        self.plain(word, Some(result), inputs);
        result
    }

    /// An instruction that only sets the flags.
    pub(super) fn compare(&mut self, word: u32, inputs: &[VReg]) {
        self.plain(word, None, inputs);
    }

    pub(super) fn op_with(&mut self, x: VReg, (word, y): Form) -> VReg {
        match y {
            Some(y) => self.op(word, &[x, y]),
            None => self.op(word, &[x]),
        }
    }

    pub(super) fn compare_with(&mut self, x: VReg, (word, y): Form) {
        match y {
            Some(y) => self.compare(word, &[x, y]),
            None => self.compare(word, &[x]),
        }
    }

    /// An addition, subtraction or comparison with a number.
    pub(super) fn with_number(&mut self, word: u32, number: i64) -> Form {
        let immediate = with_immediate(word, number);
        immediate.map_or_else(|| (word, Some(self.constant(number as u64))), |word| (word, None))
    }

    pub(super) fn offset(&mut self, base: VReg, offset: i32) -> VReg {
        if offset == 0 {
            return base;
        }
        let form = self.with_number(word!(add x0, x0, x0), offset.into());
        self.op_with(base, form)
    }

    /// The bits of `x` from `first` to `last`, zero-extended.
    pub(super) fn extract(&mut self, x: VReg, first: u32, last: u32) -> VReg {
        match (first, last) {
            (0, 31) => self.op(word!(orr w0, w0, w0), &[ZERO, x]),
            (_, ..32) => {
                self.op(bitfield(word!(ubfm w0, w0, 0, 0), Size::Dword, first, last), &[x])
            }
            _ => self.op(bitfield(word!(ubfm w0, w0, 0, 0), Size::Qword, first, last), &[x]),
        }
    }

    /// The same, sign-extended to `size`.
    pub(super) fn extract_signed(&mut self, size: Size, x: VReg, first: u32, last: u32) -> VReg {
        self.op(bitfield(word!(sbfm w0, w0, 0, 0), size, first, last), &[x])
    }

    /// The low bits of `x` as a `ty`, zero-extended.
    pub fn zero_extend(&mut self, ty: Type, x: VReg) -> VReg {
        if ty.bits() == 64 { x } else { self.extract(x, 0, ty.bits() - 1) }
    }

    pub fn truncated(&mut self, value: Value, to: Type) -> VReg {
        self.low_bits(value, to.bits())
    }

    pub(super) fn low_bits(&mut self, value: Value, width: u32) -> VReg {
        let (x, first) = match self.shift_of(value) {
            Some((Op::Lshr, x, count)) => (x, count),
            _ => (value, 0),
        };
        let (x, end) = (self.low(x), self.func.ty(value).bits().min(first + width));
        self.extract(x, first, end - 1)
    }

    /// Sign-extends a `value` that is narrower than `to`, and no constant.
    pub fn widen_signed(&mut self, value: Value, to: Size) -> VReg {
        if let Some(pointer) = self.selector.load_of(value) {
            let (from, address) = (self.size(value), self.address_for(pointer, self.size(value)));
            return self.load_by(Transfer::load_signed(from, to), RegClass::Int, address);
        }
        let x = self.low(value);
        self.extract_signed(to, x, 0, self.func.ty(value).bits() - 1)
    }
}
