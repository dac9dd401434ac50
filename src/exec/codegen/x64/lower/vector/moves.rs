//! Moving lanes: into a vector, out of it, and to another width.

use regalloc2::{Operand, RegClass, VReg};

use crate::exec::codegen::inst::{Bank, Size};
use crate::exec::codegen::lower::Invariant;
use crate::exec::codegen::operation::Shift;
use crate::exec::codegen::target::*;
use crate::exec::codegen::vector::known;
use crate::exec::codegen::vector::shuffle::Shuffle;
use crate::exec::codegen::x64::Lower;
use crate::exec::codegen::x64::encode::{self, Immediate, Opcode};
use crate::exec::codegen::x64::lower::build::Rm;
use crate::exec::codegen::x64::packed::*;
use crate::exec::codegen::x64::support::converted_doubles;
use crate::ir::{Access, Lanes, Narrowing, Op, Type, Value, Widening};

impl SelectLaneMoves for Lower<'_> {
    fn vector_constant(&mut self, bits: u128) -> VReg {
        if bits == 0 {
            return self.float_zero();
        }
        self.invariant(Invariant::Vector(bits))
    }

    fn store_vector(&mut self, _: Access, value: Value, pointer: Value) {
        let value = self.reg(value);
        let address = self.address(pointer);
        self.store_16_bytes(value, address);
    }

    fn int_to_vector(&mut self, size: Size, x: VReg) -> VReg {
        self.packed_unary(Opcode::MOVD.sized(size), x, Immediate::NONE)
    }

    fn gather(&mut self, lanes: &[Value]) -> VReg {
        let size = self.size(lanes[0]);
        let variable = lanes.iter().filter(|&&it| self.func.as_constant(it).is_none());
        if self.available(PINSR, size).is_some() || variable.count() <= 1 {
            return self.insert_each(lanes);
        }
        // Joins neighbours, and then pairs of those, and so on.
        let mut parts: Lanes<VReg> = lanes.iter().map(|&it| self.in_first_lane(it).0).collect();
        for &size in &Size::ALL[size as usize..] {
            parts = parts.chunks(2).map(|it| self.sse(PUNPCKL.of(size), it[0], it[1])).collect();
        }
        parts[0]
    }

    fn splat(&mut self, x: Value) -> VReg {
        let mut size = self.size(x);
        if self.target.avx2 {
            let first = match self.selector.load_of(x) {
                Some(pointer) => self.address(pointer).into(),
                None => Rm::from(self.in_first_lane(x).0),
            };
            return self.packed_unary(VPBROADCAST.of(size), first, Immediate::NONE);
        }
        let (mut first, _) = self.in_first_lane(x);
        if size == Size::Byte && !self.target.sse4 {
            first = self.sse(PUNPCKL.of(size), first, first);
            size = Size::Word;
        }
        self.shuffle(Shuffle::of(size, |_| 0), [first, first])
    }

    fn extract_lane(&mut self, vector: Value, lane: u8) -> VReg {
        let ty = self.func.ty(vector).lane();
        let size = Size::of(ty);
        let x = self.reg(vector);
        let index = Immediate::byte(lane.into());
        let to_front = |this: &mut Self| this.shuffle(Shuffle::to_front(size, lane), [x, x]);
        match (Bank::of(ty), size) {
            (Bank::Float, _) => to_front(self),
            (Bank::Int, Size::Word) => self.produce(RegClass::Int, PEXTRW, x.into(), index),
            (Bank::Int, Size::Dword | Size::Qword) if lane == 0 || !self.target.sse4 => {
                let first = to_front(self);
                self.float_bits(first, size)
            }
            (Bank::Int, _) if self.target.sse4 => {
                let result = self.selector.temp(RegClass::Int);
                let def = Rm::Reg(Operand::reg_def(result));
                self.plain(PEXTR_TO.of(size), &[], x.into(), def, index);
                result
            }
            (Bank::Int, _) => {
                let index = Immediate::byte((lane / 2).into());
                let word = self.produce(RegClass::Int, PEXTRW, x.into(), index);
                match lane % 2 {
                    0 => self.zero_extend(ty, word),
                    _ => self.shift_by(encode::Shift::Shr, Size::Dword, word, 8),
                }
            }
        }
    }

    fn insert(&mut self, vector: VReg, x: Value, lane: u8) -> VReg {
        let ty = self.func.ty(x);
        let size = Size::of(ty);
        if let Some(opcode) = self.available(PINSR, size).filter(|_| ty.is_int()) {
            let x = self.rm(x, size);
            return self.sse_with(opcode, vector, x, Immediate::byte(lane.into()));
        }
        let (first, _) = self.in_first_lane(x);
        if ty == Type::F32 && self.target.sse4 {
            return self.sse_with(INSERTPS, vector, first, Immediate::byte(i32::from(lane) << 4));
        }
        let shuffle = Shuffle::of(size, |at| if at == lane { size.lanes() } else { at });
        self.shuffle(shuffle, [vector, first])
    }

    fn shuffle(&mut self, shuffle: Shuffle, inputs: [VReg; 2]) -> VReg {
        self.any_shuffle(shuffle, inputs)
    }

    /// `pshufb` gives zero only for an index from 128 on, and ignores the three bits below that one.
    fn swizzle(&mut self, x: Value, indices: Value) -> VReg {
        let ignored = known::splat(Size::Byte, 0x70);
        let known_bits = |value| known::bits(self.func, value);
        let may_be_set = match self.func.def_view(known::uncast(self.func, indices)) {
            Some((Op::And, &[raw, mask])) if known_bits(mask) == Some(!ignored) => {
                return self.packed(PSHUFB, x, raw);
            }
            Some((Op::And, &[_, mask])) => known_bits(mask),
            _ => known_bits(indices),
        };
        if may_be_set.is_some_and(|bits| bits & ignored == 0) {
            return self.packed(PSHUFB, x, indices);
        }
        let [x, indices] = [x, indices].map(|value| self.reg(value));
        let indices = self.with_constant(PADDUS.of(Size::Byte), indices, ignored);
        self.sse(PSHUFB, x, indices)
    }

    fn bitmask(&mut self, x: Value) -> VReg {
        let size = self.lane_size(x);
        let x = self.reg(x);
        match size {
            Size::Byte => self.unary(PMOVMSKB, x),
            Size::Word => {
                let zero = self.float_zero();
                let bytes = self.sse(PACKSS.of(Size::Byte), x, zero);
                self.unary(PMOVMSKB, bytes)
            }
            Size::Dword => self.unary(MOVMSKPS, x),
            Size::Qword => self.unary(MOVMSKPD, x),
        }
    }

    fn widen(&mut self, how: Widening, x: Value) -> VReg {
        let size = self.lane_size(x);
        let x = self.reg(x);
        let unpack = if how.is_high() { PUNPCKH } else { PUNPCKL }.of(size);
        let opcode = match how {
            Widening::Flow | Widening::Fhigh => CVTPS2PD,
            Widening::Slow | Widening::Shigh if self.target.sse4 => PMOVSX.of(size),
            Widening::Ulow if self.target.sse4 => PMOVZX.of(size),
            Widening::Ulow | Widening::Uhigh => {
                let zero = self.float_zero();
                return self.sse(unpack, x, zero);
            }
            Widening::Slow | Widening::Shigh => {
                let zero = self.float_zero();
                let signs = self.sse(PCMPGT.of(size), zero, x);
                return self.sse(unpack, x, signs);
            }
        };
        let half = self.half_to_front(how, x);
        self.packed_unary(opcode, half, Immediate::NONE)
    }

    fn narrow(&mut self, how: Narrowing, x: Value, y: Value) -> VReg {
        let size = self.lane_size(x);
        if let Some(doubles) = converted_doubles(self.func, self.selector.root) {
            return self.doubles_to_signed(doubles);
        }
        let family = match how {
            Narrowing::Wrap => {
                if let Some(products) = self.find_rounded_products([x, y]) {
                    return products;
                }
                let inputs = [x, y].map(|value| self.reg(value));
                return self.truncate_lanes(size, inputs);
            }
            Narrowing::Float => return self.narrow_floats(x, y),
            Narrowing::Ssat => PACKSS,
            Narrowing::Usat => PACKUS,
        };
        match self.available(family, size.half()) {
            Some(opcode) => self.packed(opcode, x, y),
            None => self.pack_unsigned_words(x, y),
        }
    }
}

impl Lower<'_> {
    /// A vector that starts with the half of `x` that is to be widened.
    pub(super) fn half_to_front(&mut self, how: Widening, x: VReg) -> VReg {
        self.shuffle(Shuffle::to_front(Size::Qword, how.is_high().into()), [x, x])
    }

    /// `cvtpd2ps` clears the upper half.
    fn narrow_floats(&mut self, x: Value, y: Value) -> VReg {
        let is_half = known::bits(self.func, y) == Some(0);
        let mut narrowed = |value| {
            let wide = self.reg(value);
            self.packed_unary(CVTPD2PS, wide, Immediate::NONE)
        };
        let low = narrowed(x);
        if is_half {
            return low;
        }
        let high = if x == y { low } else { narrowed(y) };
        self.sse(PUNPCKL.of(Size::Qword), low, high)
    }

    /// `packusdw` for SSE2: moves what is not negative into the signed range, and back.
    fn pack_unsigned_words(&mut self, x: Value, y: Value) -> VReg {
        let [x, y] = [x, y].map(|value| {
            let wide = self.reg(value);
            let is_negative = self.shift_by_constant(Shift::Ashr, Size::Dword, wide, 31);
            let raised = self.sse(PANDN, is_negative, wide);
            self.with_constant(PSUB.of(Size::Dword), raised, known::splat(Size::Dword, 0x8000))
        });
        let packed = self.sse(PACKSS.of(Size::Word), x, y);
        self.with_constant(PXOR, packed, known::signs(Size::Word))
    }
}
