//! Products of lanes. There is no instruction for lanes of 64 bits, but there are long products.

use regalloc2::VReg;

use crate::exec::codegen::a64::Lower;
use crate::exec::codegen::a64::simd::{Binary, Half, Narrow, RightShift, Simd, Unary, Update};
use crate::exec::codegen::inst::Size;
use crate::exec::codegen::operation::Shift;
use crate::exec::codegen::vector::known;
use crate::ir::{Op, Value};

impl Lower<'_> {
    pub(super) fn multiply_lanes(&mut self, x: Value, y: Value) -> VReg {
        let lane = self.lane_size(x);
        if let Some((half, factors)) = self.narrow_factors(x, y) {
            return self.simd_binary(Binary::LongProduct(half), lane.half(), factors);
        }
        if lane < Size::Qword {
            return self.combine_lanes(Binary::Mul, [x, y]);
        }
        // The products of a low and a high half count only in the high half of the result.
        let [x, y] = [x, y].map(|value| self.reg(value));
        let swapped = self.simd_unary(Unary::Rev64, Size::Dword, y);
        let crossed = self.simd_binary(Binary::Mul, Size::Dword, [x, swapped]);
        let crossed = self.simd_unary(Unary::Uaddlp, Size::Dword, crossed);
        let high = self.simd_shift(Shift::Shl, lane, crossed, 32);
        let [x, y] = [x, y].map(|it| self.low_words(it, None));
        let half = Half { signed: false, is_high: false };
        self.simd_update(
            Update::AddLongProduct { half, subtracts: false },
            Size::Dword,
            [high, x, y],
        )
    }

    /// `addend + product` or `addend - product` in one instruction, if there is one and nothing else needs the product.
    pub(super) fn add_product(
        &mut self,
        subtracts: bool,
        addend: Value,
        product: Value,
    ) -> Option<VReg> {
        let (Op::Mul, &[x, y]) = self.selector.sole_use(product)? else { return None };
        let lane = self.lane_size(x);
        let (op, lane, [x, y]) = match self.narrow_factors(x, y) {
            Some((half, factors)) => {
                (Update::AddLongProduct { half, subtracts }, lane.half(), factors)
            }
            None if lane == Size::Qword => return None,
            None => (Update::AddProduct { subtracts }, lane, [x, y].map(|value| self.reg(value))),
        };
        let addend = self.reg(addend);
        Some(self.simd_update(op, lane, [addend, x, y]))
    }

    /// The operands of a long product that is `x * y`, if there is one.
    fn narrow_factors(&mut self, x: Value, y: Value) -> Option<(Half, [VReg; 2])> {
        let func = self.func;
        if let Some(factors) = self.widened_factors(x, y) {
            return Some(factors);
        }
        let halves = |signed| {
            Some((
                signed,
                [known::low_halves(func, x, signed)?, known::low_halves(func, y, signed)?],
            ))
        };
        let is_wide = self.lane_size(x) == Size::Qword;
        let (signed, factors) = [false, true].into_iter().filter(|_| is_wide).find_map(halves)?;
        Some((Half { signed, is_high: false }, factors.map(|value| self.low_words_of(value))))
    }

    /// [`low_words`](Self::low_words) of a vector of any type.
    fn low_words_of(&mut self, value: Value) -> VReg {
        if let Some((Half { is_high: false, .. }, narrow)) = self.widened(value)
            && self.lane_size(narrow) == Size::Dword
        {
            return self.reg(narrow);
        }
        let is_wide = self.lane_size(value) == Size::Qword;
        let (wide, shift) = self.narrowed_shift(Narrow::Xtn, value).filter(|_| is_wide).unzip();
        let wide = self.reg(wide.unwrap_or(value));
        self.low_words(wide, shift)
    }

    /// The low 32 bits of both lanes, side by side.
    fn low_words(&mut self, rn: VReg, shift: Option<RightShift>) -> VReg {
        self.simd(|rd| Simd::Narrow {
            op: Narrow::Xtn,
            shift,
            lane: Size::Dword,
            rd,
            old: None,
            rn,
        })
    }
}
