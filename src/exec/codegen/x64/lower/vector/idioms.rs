//! Instructions for which the IR has no opcode, found again in the sequences that their intrinsics become.

use regalloc2::VReg;

use crate::exec::codegen::inst::Size;
use crate::exec::codegen::vector::known::{self, shifted};
use crate::exec::codegen::x64::Lower;
use crate::exec::codegen::x64::encode::{Immediate, Opcode, Sse};
use crate::exec::codegen::x64::packed::*;
use crate::ir::{FloatCond, Function, Op, Type, Value};

impl Lower<'_> {
    /// `x < 2^31 ? fptosi(x) : INT_MIN` is `cvttps2dq`, and after a `rint` it is `cvtps2dq`.
    pub(super) fn find_conversion(
        &mut self,
        mask: Value,
        [whole, least]: [Value; 2],
    ) -> Option<VReg> {
        let func = self.func;
        let [x] = operands(func, whole, Op::Fptosi)?;
        let [compared, limit] = operands(func, mask, Op::Fcmp(FloatCond::Olt))?;
        let bounds = [known::floats(2f32.powi(31)), known::signs(Size::Dword)];
        let has_bounds = [limit, least].map(|it| known::bits(func, it)) == bounds.map(Some);
        if func.ty(x) != Type::F32x4 || compared != x || !has_bounds {
            return None;
        }
        let (opcode, x) = operands(func, x, Op::Rint).map_or((CVTTPS2DQ, x), |[x]| (CVTPS2DQ, x));
        let x = self.reg(x);
        Some(self.packed_unary(opcode, x, Immediate::NONE))
    }

    /// `cvttpd2dq` saturates only downwards, so NaNs are cleared and the rest is capped first.
    pub(super) fn doubles_to_signed(&mut self, doubles: [Value; 2]) -> VReg {
        let most = known::splat(Size::Qword, f64::from(i32::MAX).to_bits());
        let [low, high] = doubles.map(|value| {
            let x = self.reg(value);
            let is_number = self.float_mask(Type::F64x2, FloatCond::Ord, x, x);
            let number = self.sse(PAND, is_number, x);
            let capped = self.with_constant(Opcode::float(Sse::Min, Type::F64x2), number, most);
            self.packed_unary(CVTTPD2DQ, capped, Immediate::NONE)
        });
        self.sse(PUNPCKL.of(Size::Qword), low, high)
    }

    /// `pmaddubsw`, if the terms of a saturated sum are the products of the even and of the odd bytes.
    pub(super) fn find_byte_products(&mut self, even: Value, odd: Value) -> Option<VReg> {
        let func = self.func;
        let [even_x, even_y] = operands(func, even, Op::Mul)?;
        let [odd_x, odd_y] = operands(func, odd, Op::Mul)?;
        let x = shifted(func, odd_x, Op::Lshr, 8)?;
        let y = shifted(func, odd_y, Op::Ashr, 8)?;
        let [masked, mask] = operands(func, even_x, Op::And)?;
        let extended = shifted(func, shifted(func, even_y, Op::Ashr, 8)?, Op::Shl, 8)?;
        let fits = func.ty(x) == Type::I16x8
            && [masked, extended] == [x, y]
            && known::bits(func, mask) == Some(known::splat(Size::Word, 0xff));
        (fits && self.target.sse4).then(|| self.packed(PMADDUBSW, x, y))
    }

    /// `pmulhrsw`, if the `halves` to be narrowed are signed products over 2^15, rounded.
    pub(super) fn find_rounded_products(&mut self, halves: [Value; 2]) -> Option<VReg> {
        let func = self.func;
        let product = |rounded| {
            let [twice, half] = operands(func, rounded, Op::Sub)?;
            shifted(func, half, Op::Ashr, 1).filter(|&it| it == twice)?;
            shifted(func, twice, Op::Ashr, 14)
        };
        let (signed, [x, y]) =
            known::word_factors(func, [product(halves[0])?, product(halves[1])?])?;
        (signed && self.target.sse4).then(|| self.packed_commuting(PMULHRSW, x, y))
    }
}

/// The operands of `value`, if `op` made it.
fn operands<const N: usize>(func: &Function, value: Value, op: Op) -> Option<[Value; N]> {
    func.def_view(value).filter(|it| it.0 == op)?.1.try_into().ok()
}
