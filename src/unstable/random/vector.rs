//! Random expressions that make and read vectors.

use super::Generator;
use crate::ir::{FloatCond, IntCond, Narrowing, Op, Reduction, Type, Value, Widening};

const VECTORS: [Type; 6] =
    [Type::I8x16, Type::I16x8, Type::I32x4, Type::I64x2, Type::F32x4, Type::F64x2];

impl Generator<'_> {
    pub fn vector_type(&mut self) -> Type {
        self.rng.pick(&VECTORS)
    }

    pub fn vector_operation(&mut self, ty: Type, depth: u32) -> Value {
        match self.rng.below(16) {
            0 => self.assembly(ty),
            1 | 2 => self.rearrangement(ty, depth),
            3 => self.blend(ty, depth),
            4 => {
                let from = self.vector_type();
                let x = self.exact(from, depth);
                if from == ty { x } else { self.build().cast(Op::Bitcast, x, ty) }
            }
            5 | 6 => self.resizing(ty, depth),
            7 => self.conversion(ty, depth),
            _ if ty.lane().is_float() => self.float_lanes(ty, depth),
            8 => self.mask(ty, depth),
            _ => self.int_lanes(ty, depth),
        }
    }

    /// A lane, a reduction or a mask of signs.
    pub fn scalar_of_vector(&mut self, ty: Type, depth: u32) -> Value {
        let vector = Type::vector(ty).expect("there is a vector of each number");
        let (op, from) = match self.rng.below(3) {
            0 if ty == Type::I32 => (Op::Bitmask, self.vector_type()),
            1 if ty.is_int() => (Op::Reduce(self.rng.pick(Reduction::ALL)), vector),
            _ => (Op::Extract(self.lane_index(vector)), vector),
        };
        let x = self.exact(from, depth);
        self.build().unary(op, x)
    }

    /// The bits of a vector, with one pattern for all NaNs.
    pub fn halves(&mut self, vector: Value) -> [Value; 2] {
        let mut words = self.without_nan(vector);
        if self.func.ty(words) != Type::I64x2 {
            words = self.build().cast(Op::Bitcast, words, Type::I64x2);
        }
        [0, 1].map(|half| self.build().extract(words, half))
    }

    /// An expression all of whose bits are specified.
    fn exact(&mut self, ty: Type, depth: u32) -> Value {
        let x = self.expression(ty, depth);
        self.without_nan(x)
    }

    fn lane_index(&mut self, ty: Type) -> u8 {
        self.rng.below(ty.lanes().into()) as u8
    }

    /// A vector of constants, of any scalars, or of the lanes of another.
    fn assembly(&mut self, ty: Type) -> Value {
        let (kind, other) = (self.rng.below(4), self.operand(ty));
        let lane = |_| match kind {
            0 => self.constant(ty.lane()),
            1 => {
                let index = self.lane_index(ty);
                self.build().extract(other, index)
            }
            _ => self.operand(ty.lane()),
        };
        let lanes: Vec<_> = (0..ty.lanes()).map(lane).collect();
        if kind == 3 { self.build().splat(ty, lanes[0]) } else { self.build().vector(ty, &lanes) }
    }

    fn rearrangement(&mut self, ty: Type, depth: u32) -> Value {
        let [x, y] = self.pair(ty, depth);
        let (count, start) = (ty.lanes() as u8, self.lane_index(ty));
        // Beside any order, those that machines have instructions for.
        let indices: Vec<u8> = match self.rng.below(8) {
            0 | 1 => {
                let lane = self.operand(ty.lane());
                return self.build().insert(x, lane, start);
            }
            2 => (start..start + count).collect(),
            3 => (0..count).map(|it| it / 2 + it % 2 * count + start % 2 * count / 2).collect(),
            4 => (0..count).map(|it| 2 * it + start % 2).collect(),
            5 => (0..count).map(|_| self.lane_index(ty)).collect(),
            _ => (0..count).map(|_| self.rng.below((2 * count).into()) as u8).collect(),
        };
        self.build().shuffle(x, y, &indices)
    }

    fn blend(&mut self, ty: Type, depth: u32) -> Value {
        let mask = match self.rng.one_in(2) {
            true => self.mask(ty.compared(), depth),
            false => self.operand(ty.compared()),
        };
        let [x, y] = [depth, 0].map(|depth| self.exact(ty, depth));
        self.build().value(Op::Blend, ty, &[mask, x, y])
    }

    fn mask(&mut self, ty: Type, depth: u32) -> Value {
        let (op, from) = match floats_like(ty).filter(|_| self.rng.one_in(2)) {
            Some(floats) => (Op::Fcmp(self.rng.pick(FloatCond::ALL)), floats),
            None => (Op::Icmp(self.rng.pick(IntCond::ALL)), ty),
        };
        self.of_pair(op, from, depth)
    }

    /// From lanes of half or twice the width.
    fn resizing(&mut self, ty: Type, depth: u32) -> Value {
        use Narrowing::*;
        use Widening::*;
        let is_float = ty.lane().is_float();
        if let Some(wide) = ty.widened().filter(|_| ty.narrowed().is_none() || self.rng.one_in(2)) {
            let how = if is_float { Float } else { self.rng.pick(&[Wrap, Ssat, Usat]) };
            return self.of_pair(Op::Narrow(how), wide, depth);
        }
        let modes: &[_] = if is_float { &[Flow, Fhigh] } else { &[Slow, Shigh, Ulow, Uhigh] };
        let op = Op::Widen(self.rng.pick(modes));
        let x =
            self.expression(ty.narrowed().expect("it has no wider lanes, or was chosen"), depth);
        self.build().unary(op, x)
    }

    /// Between integers and floats, or by an operation that only one type has.
    fn conversion(&mut self, ty: Type, depth: u32) -> Value {
        let (ops, from) = match (ty, floats_like(ty)) {
            (Type::F32x4 | Type::F64x2, _) => ([Op::Sitofp, Op::Uitofp], ty.compared()),
            (_, Some(floats)) if self.rng.one_in(2) => ([Op::Fptosi, Op::Fptoui], floats),
            (Type::I8x16, _) => {
                let [x, any] = self.pair(ty, depth);
                let mask = self.rng.pick(&[-1, 15, 31, 0x8f]);
                let indices = self.build().binary(Op::And, any, mask);
                return self.build().binary(Op::Swizzle, x, indices);
            }
            (Type::I32x4, _) => return self.of_pair(Op::Dot, Type::I16x8, depth),
            (Type::I64x2, _) => return self.of_pair(Op::Sad, Type::I8x16, depth),
            _ => return self.int_lanes(ty, depth),
        };
        let (op, x) = (self.rng.pick(&ops), self.expression(from, depth));
        self.build().cast(op, x, ty)
    }

    fn int_lanes(&mut self, ty: Type, depth: u32) -> Value {
        use Op::*;
        let op = match self.rng.below(8) {
            0 => {
                let (op, x) =
                    (self.rng.pick(&[Ctpop, Ctlz, Cttz, Bswap]), self.expression(ty, depth));
                return self.build().unary(op, x);
            }
            1 | 2 => self.rng.pick(&[Shl, Lshr, Ashr, Rotl, Rotr]),
            3 => self.rng.pick(&[Smin, Smax, Umin, Umax, Smulh, Umulh]),
            4 => self.rng.pick(&[SaddSat, UaddSat, SsubSat, UsubSat, Uavg]),
            _ => self.rng.pick(&[Add, Sub, Mul, And, Or, Xor]),
        };
        self.of_pair(op, ty, depth)
    }

    fn float_lanes(&mut self, ty: Type, depth: u32) -> Value {
        use Op::*;
        let (op, count) = match self.rng.below(8) {
            0 => (Fma, 3),
            1..4 => (self.rng.pick(&[Fneg, Fabs, Sqrt, Floor, Ceil, Ftrunc, Rint]), 1),
            _ => (self.rng.pick(&[Fadd, Fsub, Fmul, Fdiv, Fmin, Fmax]), 2),
        };
        let operands: Vec<_> = (0..count).map(|_| self.expression(ty, depth)).collect();
        self.build().value(op, ty, &operands)
    }

    fn of_pair(&mut self, op: Op, ty: Type, depth: u32) -> Value {
        let [x, y] = self.pair(ty, depth);
        self.build().binary(op, x, y)
    }
}

/// The vector of floats whose mask is `ints`.
fn floats_like(ints: Type) -> Option<Type> {
    [Type::F32x4, Type::F64x2].into_iter().find(|floats| floats.compared() == ints)
}
