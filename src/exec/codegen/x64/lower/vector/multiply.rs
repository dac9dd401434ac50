//! Products of lanes.

use regalloc2::VReg;

use crate::exec::codegen::inst::Size;
use crate::exec::codegen::operation::Shift;
use crate::exec::codegen::target::*;
use crate::exec::codegen::vector::known;
use crate::exec::codegen::vector::shuffle::Shuffle;
use crate::exec::codegen::x64::Lower;
use crate::exec::codegen::x64::encode::Opcode;
use crate::exec::codegen::x64::packed::*;
use crate::ir::{Op, Value, Widening};

impl Lower<'_> {
    pub(super) fn multiply_lanes(&mut self, x: Value, y: Value) -> VReg {
        let size = self.lane_size(x);
        // `pmaddwd` adds the product of the upper words, which is zero if one of them is.
        let fit_words =
            |x, y| known::fits(self.func, x, 15, false) && known::fits(self.func, y, 16, true);
        if size == Size::Dword && (fit_words(x, y) || fit_words(y, x)) {
            return self.packed_commuting(PMADDWD, x, y);
        }
        if size == Size::Dword
            && let Some((how, factors)) = known::widened_alike(self.func, [x, y])
        {
            return self.widened_words_product(how, factors);
        }
        match size {
            Size::Word => self.packed_commuting(PMULLW, x, y),
            Size::Dword if self.target.sse4 => self.packed_commuting(PMULLD, x, y),
            Size::Qword => self.multiply_quadwords(x, y),
            Size::Byte | Size::Dword => {
                let factors = [x, y].map(|value| self.reg(value));
                self.multiply_registers(size, factors)
            }
        }
    }

    pub(super) fn multiply_registers(&mut self, size: Size, [x, y]: [VReg; 2]) -> VReg {
        match size {
            Size::Byte => {
                let low_bytes = known::splat(Size::Word, 0xff);
                let even = self.sse(PMULLW, x, y);
                let even = self.with_constant(PAND, even, low_bytes);
                let x = self.shift_by_constant(Shift::Lshr, Size::Word, x, 8);
                let y = self.with_constant(PAND, y, !low_bytes);
                let odd = self.sse(PMULLW, x, y);
                self.sse(POR, even, odd)
            }
            Size::Word => self.sse(PMULLW, x, y),
            Size::Dword if self.target.sse4 => self.sse(PMULLD, x, y),
            Size::Dword => self.halves_of_products(PMULUDQ, 0, [x, y]),
            Size::Qword => self.long_multiplication([(x, true), (y, true)]),
        }
    }

    /// Interleaves the lower and the upper halves of the products.
    fn widened_words_product(&mut self, how: Widening, factors: [Value; 2]) -> VReg {
        let [x, y] = factors.map(|value| self.reg(value));
        let lower = self.sse(PMULLW, x, y);
        let upper = self.sse(if how.cast() == Op::Sext { PMULHW } else { PMULHUW }, x, y);
        self.sse(if how.is_high() { PUNPCKH } else { PUNPCKL }.of(Size::Word), lower, upper)
    }

    pub(super) fn high_products(&mut self, signed: bool, x: Value, y: Value) -> VReg {
        if self.lane_size(x) == Size::Word {
            return self.packed_commuting(if signed { PMULHW } else { PMULHUW }, x, y);
        }
        let factors = [x, y].map(|value| self.reg(value));
        self.halves_of_products(if signed { PMULDQ } else { PMULUDQ }, 1, factors)
    }

    /// The lower `half` (0) or the upper (1) of four products. `opcode` gives those of the even lanes.
    fn halves_of_products(&mut self, opcode: Opcode, half: u8, [x, y]: [VReg; 2]) -> VReg {
        let [odd_x, odd_y] =
            [x, y].map(|it| self.shuffle(Shuffle::of(Size::Dword, |at| at | 1), [it, it]));
        let products = [self.sse(opcode, x, y), self.sse(opcode, odd_x, odd_y)];
        let halves = self.shuffle(Shuffle::of(Size::Dword, |at| 2 * at + half), products);
        self.shuffle(Shuffle::of(Size::Dword, |at| at % 2 * 2 + at / 2), [halves, halves])
    }

    /// `pmuludq` and `pmuldq` read just the low halves, so whatever cleared the others is left out.
    fn multiply_quadwords(&mut self, x: Value, y: Value) -> VReg {
        let halves = |signed| [x, y].map(|value| known::low_halves(self.func, value, signed));
        match (halves(false), halves(true)) {
            ([Some(x), Some(y)], _) => self.packed_commuting(PMULUDQ, x, y),
            (_, [Some(x), Some(y)]) if self.target.sse4 => self.packed_commuting(PMULDQ, x, y),
            ([low_x, low_y], _) => {
                let factors = [(x, low_x), (y, low_y)]
                    .map(|(whole, low)| (self.reg(low.unwrap_or(whole)), low.is_none()));
                self.long_multiplication(factors)
            }
        }
    }

    /// Each factor comes with whether its upper halves count.
    fn long_multiplication(&mut self, [x, y]: [(VReg, bool); 2]) -> VReg {
        let size = Size::Qword;
        let mut crossed = None;
        for ((factor, _), (other, _)) in [(x, y), (y, x)].into_iter().filter(|(it, _)| it.1) {
            let upper = self.shift_by_constant(Shift::Lshr, size, factor, 32);
            let product = self.sse(PMULUDQ, upper, other);
            crossed = Some(crossed.map_or(product, |sum| self.sse(PADD.of(size), sum, product)));
        }
        let low = self.sse(PMULUDQ, x.0, y.0);
        let Some(crossed) = crossed else { return low };
        let high = self.shift_by_constant(Shift::Shl, size, crossed, 32);
        self.sse(PADD.of(size), low, high)
    }
}
