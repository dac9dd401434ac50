//! Random expressions.

use super::{FLOATS, Generator, INTS};
use crate::ir::{FloatCond, IntCond, Op, Type, Value};

/// The integer type that is as wide as a float type.
pub fn int_like(float: Type) -> Type {
    if float == Type::F32 { Type::I32 } else { Type::I64 }
}

impl Generator<'_> {
    /// A tree of operations, at most `depth` deep.
    pub fn expression(&mut self, ty: Type, depth: u32) -> Value {
        if depth == 0 || self.rng.one_in(5) {
            return self.operand(ty);
        }
        let value = match (ty, self.rng.below(12)) {
            (_, 0) => {
                let condition = self.expression(Type::I1, depth - 1);
                let [x, y] = self.pair(ty, depth - 1);
                self.build().select(condition, x, y)
            }
            (Type::Ptr, _) => self.pointer(),
            (_, 1) => self.load(ty),
            _ if ty.is_vector() => self.vector_operation(ty, depth - 1),
            (_, 3) if self.program.has_vectors && ty != Type::I1 => {
                self.scalar_of_vector(ty, depth - 1)
            }
            (Type::I1, 4..) => self.comparison(depth - 1),
            (_, 2) if self.fuses => {
                let ([x, y], z) = (self.pair(ty, depth - 1), self.operand(ty));
                self.build().value(Op::MulAdd, ty, &[x, y, z])
            }
            (Type::F32 | Type::F64, _) => self.float_operation(ty, depth - 1),
            _ => self.int_operation(ty, depth - 1),
        };
        self.at_hand.push(value);
        value
    }

    /// A variable, a constant, or something computed a moment ago.
    pub fn operand(&mut self, ty: Type) -> Value {
        let recent = self.at_hand.iter().rev().filter(|&&value| self.func.ty(value) == ty);
        let recent: Vec<_> = recent.take(3).copied().collect();
        match self.rng.below(8) {
            0 if ty != Type::Ptr => self.constant(ty),
            1 if ty.is_int() => self.resize(self.hash, ty),
            2..5 if !recent.is_empty() => self.rng.pick(&recent),
            _ => {
                let variable = self.variable(ty);
                self.read(variable)
            }
        }
    }

    pub fn constant(&mut self, ty: Type) -> Value {
        self.func.constant(self.rng.constant(ty))
    }

    /// Some integer with no bits outside `mask`.
    pub fn index(&mut self, ty: Type, mask: i64) -> Value {
        let from = self.rng.pick(&[Type::I32, ty]);
        let any = self.operand(from);
        let masked = self.build().binary(Op::And, any, mask);
        self.resize(masked, ty)
    }

    pub fn resize(&mut self, value: Value, to: Type) -> Value {
        let op = match self.func.ty(value) {
            from if from == to => return value,
            from if from.bits() > to.bits() => Op::Trunc,
            _ => self.rng.pick(&[Op::Zext, Op::Sext]),
        };
        self.build().cast(op, value, to)
    }

    /// Two operands. The second is often a constant, since that is what rewrite rules look for.
    pub fn pair(&mut self, ty: Type, depth: u32) -> [Value; 2] {
        let x = self.expression(ty, depth);
        let y = match ty != Type::Ptr && self.rng.one_in(2) {
            true => self.constant(ty),
            false => self.expression(ty, depth.saturating_sub(1)),
        };
        if self.rng.one_in(6) { [y, x] } else { [x, y] }
    }

    fn int_operation(&mut self, ty: Type, depth: u32) -> Value {
        use Op::*;
        let op = match self.rng.below(16) {
            0..6 => self.rng.pick(&[Add, Add, Sub, Mul, And, Or, Xor]),
            6..8 => self.rng.pick(&[Shl, Lshr, Ashr]),
            8 => self.rng.pick(&[Rotl, Rotr, Smulh, Umulh]),
            9 => return self.division(ty, depth),
            10 => {
                let (op, x) = (self.rng.pick(&[Ctpop, Ctlz, Cttz, Bswap]), self.operand(ty));
                return self.build().unary(op, x);
            }
            11 => return self.int_from_elsewhere(ty, depth),
            _ => {
                let from = self.rng.pick(&INTS);
                let x = self.expression(from, depth);
                return self.resize(x, ty);
            }
        };
        let [x, y] = self.pair(ty, depth);
        self.build().binary(op, x, y)
    }

    fn division(&mut self, ty: Type, depth: u32) -> Value {
        let op = self.rng.pick(&[Op::Sdiv, Op::Udiv, Op::Srem, Op::Urem]);
        let [x, mut y] = self.pair(ty, depth);
        if self.program.may_trap && self.rng.one_in(8) {
            return self.build().binary(op, x, y);
        }
        if ty == Type::I1 {
            return x;
        }
        if self.func.as_int(y).is_none_or(|divisor| matches!(divisor, 0 | -1)) {
            let mut build = self.build();
            let next = build.binary(Op::Add, y, 1);
            let is_safe = build.icmp(IntCond::Ugt, next, 1);
            y = build.select(is_safe, y, 3);
        }
        self.build().binary(op, x, y)
    }

    /// From a float, or from the distance between two pointers.
    fn int_from_elsewhere(&mut self, ty: Type, depth: u32) -> Value {
        if self.rng.one_in(4) {
            let [x, y] = self.related_pointers().map(|p| self.build().cast(Op::Ptrtoint, p, ty));
            return self.build().binary(Op::Sub, x, y);
        }
        let from = self.rng.pick(&FLOATS);
        let x = self.expression(from, depth);
        match self.rng.pick(&[Op::Fptosi, Op::Fptoui, Op::Bitcast]) {
            Op::Bitcast => {
                let bits = self.bits_of(x);
                self.resize(bits, ty)
            }
            op => self.build().cast(op, x, ty),
        }
    }

    fn float_operation(&mut self, ty: Type, depth: u32) -> Value {
        let (op, from) = match self.rng.below(12) {
            0 => (self.rng.pick(&[Op::Fneg, Op::Fabs, Op::Sqrt]), ty),
            1 if ty == Type::F32 => (Op::Fptrunc, Type::F64),
            1 => (Op::Fpext, Type::F32),
            2 | 3 => (self.rng.pick(&[Op::Sitofp, Op::Uitofp]), self.rng.pick(&INTS)),
            4 if self.rng.one_in(2) => (Op::Bitcast, int_like(ty)),
            5 => (self.rng.pick(&[Op::Floor, Op::Ceil, Op::Ftrunc, Op::Rint]), ty),
            6 => {
                let op = self.rng.pick(&[Op::Fmin, Op::Fmax, Op::Fma]);
                let mut operands = self.pair(ty, depth).to_vec();
                operands.extend((op == Op::Fma).then(|| self.operand(ty)));
                return self.build().value(op, ty, &operands);
            }
            _ => {
                let op = self.rng.pick(&[Op::Fadd, Op::Fsub, Op::Fmul, Op::Fdiv]);
                let [x, y] = self.pair(ty, depth);
                return self.build().binary(op, x, y);
            }
        };
        let x = self.expression(from, depth);
        self.build().cast(op, x, ty)
    }

    fn comparison(&mut self, depth: u32) -> Value {
        let (op, [x, y]) = self.test(depth);
        self.build().binary(op, x, y)
    }

    /// A comparison or an overflow test, with its operands.
    pub fn test(&mut self, depth: u32) -> (Op, [Value; 2]) {
        use IntCond::*;
        use Op::*;
        let (int, float) = (self.rng.pick(&INTS), self.rng.pick(&FLOATS));
        match self.rng.below(16) {
            0 => (Icmp(self.rng.pick(&[Eq, Ne])), self.pair(Type::Ptr, depth)),
            1 => (Icmp(self.rng.pick(&[Eq, Ult, Ule, Ugt, Uge])), self.related_pointers()),
            2 => {
                let signed = self.rng.pick(&[SaddOverflow, SsubOverflow, SmulOverflow]);
                let unsigned = self.rng.pick(&[UaddOverflow, UsubOverflow, UmulOverflow]);
                (self.rng.pick(&[signed, unsigned]), self.pair(int, depth))
            }
            3..6 => (Fcmp(self.rng.pick(FloatCond::ALL)), self.pair(float, depth)),
            _ => (Icmp(self.rng.pick(IntCond::ALL)), self.pair(int, depth)),
        }
    }
}
