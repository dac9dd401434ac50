//! Moving lanes: into a vector, out of it, and to another width.

use regalloc2::VReg;

use crate::exec::codegen::a64::Lower;
use crate::exec::codegen::a64::inst::{Conversion, Inst};
use crate::exec::codegen::a64::simd::{Binary, Half, Narrow, Origin, Simd, Unary};
use crate::exec::codegen::inst::{Bank, Size};
use crate::exec::codegen::lower::Invariant;
use crate::exec::codegen::operation::Shift;
use crate::exec::codegen::target::*;
use crate::exec::codegen::vector::known;
use crate::exec::codegen::vector::needed::needed;
use crate::exec::codegen::vector::shuffle::Shuffle;
use crate::ir::{Access, Constant, Narrowing, Op, Value, Widening};

impl SelectLaneMoves for Lower<'_> {
    fn vector_constant(&mut self, bits: u128) -> VReg {
        self.invariant(Invariant::Vector(bits))
    }

    fn store_vector(&mut self, access: Access, value: Value, pointer: Value) {
        let value = self.reg(value);
        let address = self.address_for(pointer, 16);
        self.apart(access, |this| this.store_16_bytes(value, address));
    }

    fn int_to_vector(&mut self, size: Size, x: VReg) -> VReg {
        self.convert(Conversion::FromBits, size, size, x)
    }

    fn gather(&mut self, lanes: &[Value]) -> VReg {
        self.insert_each(lanes)
    }

    fn splat(&mut self, x: Value) -> VReg {
        let lane = self.size(x);
        let (rn, from) = self.origin(x);
        self.simd(|rd| Simd::Duplicate { lane, rd, rn, from })
    }

    fn extract_lane(&mut self, vector: Value, index: u8) -> VReg {
        let lane = self.lane_size(vector);
        let x = self.reg(vector);
        match Bank::of(self.func.ty(vector).lane()) {
            Bank::Int => self.lane_to_int(lane, x, index),
            Bank::Float => self.shuffle(Shuffle::to_front(lane, index), [x, x]),
        }
    }

    fn insert(&mut self, old: VReg, x: Value, index: u8) -> VReg {
        let lane = self.size(x);
        let (rn, from) = self.origin(x);
        self.simd(|rd| Simd::Insert { lane, rd, old, index, rn, from })
    }

    fn shuffle(&mut self, shuffle: Shuffle, inputs: [VReg; 2]) -> VReg {
        self.any_shuffle(shuffle, inputs)
    }

    fn swizzle(&mut self, x: Value, indices: Value) -> VReg {
        self.combine_lanes(Binary::Tbl, [x, indices])
    }

    /// Gives each negative lane its own bit, and adds them up.
    fn bitmask(&mut self, x: Value) -> VReg {
        let lane = self.lane_size(x);
        let int = self.func.ty(x).compared().lane();
        let weights = (0..lane.lanes()).map(|at| Constant::from_bits(int, 1 << (at % 8)));
        let weights = self.vector_constant(known::joined(weights));
        let mut signs = self.reg(x);
        if !matches!(self.func.def_view(x), Some((Op::Icmp(_) | Op::Fcmp(_), _))) {
            signs = self.simd_shift(Shift::Ashr, lane, signs, lane.bits() - 1);
        }
        let mut bits = self.simd_binary(Binary::And, lane, [signs, weights]);
        if lane == Size::Byte {
            // The bits of the second eight bytes belong in the upper halves of words.
            let upper = self.simd(|rd| Simd::Window { rd, rn: bits, rm: bits, start: 8 });
            bits = self.simd_binary(Binary::Zip { is_second: false }, lane, [bits, upper]);
        }
        let lane = lane.clamp(Size::Word, Size::Dword);
        let total = self.simd_unary(Unary::Addv, lane, bits);
        self.lane_to_int(lane, total, 0)
    }

    fn widen(&mut self, how: Widening, x: Value) -> VReg {
        let is_high = how.is_high();
        let op = match how {
            Widening::Slow | Widening::Shigh => {
                Unary::Extend { half: Half { signed: true, is_high }, count: 0 }
            }
            Widening::Ulow | Widening::Uhigh => {
                Unary::Extend { half: Half { signed: false, is_high }, count: 0 }
            }
            Widening::Flow | Widening::Fhigh => Unary::Fcvtl { is_high },
        };
        self.on_lanes(op, x)
    }

    fn narrow(&mut self, how: Narrowing, x: Value, y: Value) -> VReg {
        let wide = self.lane_size(x);
        let is_half = known::bits(self.func, y) == Some(0)
            || needed(self.func, self.func.result(self.selector.root)) >> 8 == 0;
        let shifts = |value| self.narrowed_shift(Narrow::Xtn, value).is_some();
        let op = match how {
            Narrowing::Wrap if is_half || shifts(x) && shifts(y) => Narrow::Xtn,
            Narrowing::Wrap => {
                let inputs = [x, y].map(|value| self.reg(value));
                return self.truncate_lanes(wide, inputs);
            }
            Narrowing::Ssat => Narrow::Sqxtn,
            Narrowing::Usat => Narrow::Sqxtun,
            Narrowing::Float => Narrow::Fcvtn,
        };
        let mut narrowed = |value, old| {
            let (source, shift) = self.narrowed_shift(op, value).unzip();
            let rn = self.reg(source.unwrap_or(value));
            self.simd(|rd| Simd::Narrow { op, shift, lane: wide.half(), rd, old, rn })
        };
        let low = narrowed(x, None);
        if is_half { low } else { narrowed(y, Some(low)) }
    }
}

impl Lower<'_> {
    pub(super) fn lane_to_int(&mut self, lane: Size, rn: VReg, index: u8) -> VReg {
        self.define(Bank::Int, |rd| Inst::Simd(Simd::Extract { lane, rd, rn, index }))
    }

    /// A register that holds the scalar `x`, and where. A lane can stay in its vector.
    fn origin(&mut self, x: Value) -> (VReg, Origin) {
        match (self.func.def_view(x), Bank::of(self.func.ty(x))) {
            (Some((Op::Extract(index), &[vector])), _) => (self.reg(vector), Origin::Lane(index)),
            (_, Bank::Int) => (self.low(x), Origin::IntRegister),
            (_, Bank::Float) => (self.reg(x), Origin::Lane(0)),
        }
    }
}
