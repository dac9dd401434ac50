//! What each vector operation computes, as scalar code.

use smallvec::smallvec;

use crate::ir::{Builder, IntCond, IntoValue, Lanes, Narrowing, Op, Type, Value};

/// Builds scalar code, and computes at once what has constant operands.
pub(super) struct Scalars<'f>(pub Builder<'f>);

impl Scalars<'_> {
    /// The lanes of a vector. A scalar is one lane.
    pub fn lanes_of(&mut self, value: Value) -> Lanes {
        let func = self.0.func();
        let ty = func.ty(value);
        if !ty.is_vector() {
            return smallvec![value];
        }
        match (func.as_constant(value), func.def_view(value)) {
            (Some(it), _) => (0..ty.lanes()).map(|index| func.constant(it.lane(index))).collect(),
            (_, Some((Op::Vector, lanes))) => lanes.into(),
            _ => (0..ty.lanes() as u8).map(|index| self.0.extract(value, index)).collect(),
        }
    }

    /// The lanes of the result, of type `ty`, that `op` gives for the lanes of its operands.
    pub fn compute(&mut self, op: Op, ty: Type, operands: &[Lanes]) -> Lanes {
        let (lane, count) = (ty.lane(), ty.lanes() as usize);
        match (op, operands) {
            (Op::Copy, [x]) => x.clone(),
            (Op::Vector, _) => operands.iter().map(|lane| lane[0]).collect(),
            (Op::Splat, [x]) => smallvec![x[0]; count],
            (Op::Extract(index), [x]) => smallvec![x[usize::from(index)]],
            (Op::Insert(index), [x, new]) => {
                let mut lanes = x.clone();
                lanes[usize::from(index)] = new[0];
                lanes
            }
            (Op::Shuffle, [x, y, indices @ ..]) => {
                let both = [&x[..], y].concat();
                let func = self.0.func();
                let index = |index: &Lanes| func.as_int(index[0]).expect("an index is a constant");
                indices.iter().map(|it| both[index(it) as usize]).collect()
            }
            (Op::Swizzle, [x, indices]) => self.swizzle(x, indices),
            (Op::Bitcast, [x]) => self.reinterpret(x, lane),
            (Op::Bitmask, [x]) => smallvec![self.bitmask(x)],
            (Op::Reduce(how), [x]) => smallvec![self.reduce(how.op(), x)],
            (Op::Widen(how), [x]) => {
                let half = if how.is_high() { &x[count..] } else { &x[..count] };
                half.iter().map(|&it| self.value(how.cast(), lane, &[it])).collect()
            }
            (Op::Narrow(how), [x, y]) => {
                x.iter().chain(y).map(|&it| self.narrow(how, it, lane)).collect()
            }
            (Op::Dot | Op::Sad, [x, y]) => {
                let terms: Lanes = x.iter().zip(y).map(|(&a, &b)| self.term(op, a, b)).collect();
                terms.chunks(x.len() / count).map(|group| self.reduce(Op::Add, group)).collect()
            }
            (Op::Load(_), [address]) => (0..count)
                .map(|index| {
                    let address = self.lane_address(address[0], lane, index);
                    self.0.value(op, lane, &[address])
                })
                .collect(),
            _ => (0..count)
                .map(|index| {
                    // The condition of a `select` is the same for every lane.
                    let of_lane = operands.iter().map(|lanes| lanes[index % lanes.len()]);
                    self.one_lane(op, lane, &of_lane.collect::<Lanes>())
                })
                .collect(),
        }
    }

    pub fn store(&mut self, op: Op, lanes: &[Value], address: Value) {
        let ty = self.ty(lanes[0]);
        for (index, &lane) in lanes.iter().enumerate() {
            let address = self.lane_address(address, ty, index);
            self.0.effect(op, &[lane, address]);
        }
    }

    /// The same bits, as lanes of type `to`.
    pub fn reinterpret(&mut self, lanes: &[Value], to: Type) -> Lanes {
        let ints: Lanes = lanes.iter().map(|&lane| self.as_int(lane)).collect();
        let (from, int) = (self.ty(ints[0]).bits(), int_like(to));
        let mut result = Lanes::new();
        if from < to.bits() {
            for group in ints.chunks((to.bits() / from) as usize) {
                result.push(self.pack(group, int));
            }
        } else {
            for whole in ints {
                for shift in (0..from).step_by(to.bits() as usize) {
                    let part = self.shifted(Op::Lshr, whole, shift);
                    result.push(self.cast(Op::Trunc, part, int));
                }
            }
        }
        result.iter().map(|&lane| self.cast(Op::Bitcast, lane, to)).collect()
    }

    /// One lane, cut out of the half of `vector` that holds it.
    #[cfg(feature = "exec")]
    pub fn lane_by_words(&mut self, vector: Value, index: u8) -> Value {
        let lane = self.ty(vector).lane();
        let start = u32::from(index) * lane.bits();
        let words = self.0.cast(Op::Bitcast, vector, Type::I64x2);
        let word = self.0.extract(words, (start / 64) as u8);
        let shifted = self.shifted(Op::Lshr, word, start % 64);
        let bits = self.cast(Op::Trunc, shifted, int_like(lane));
        self.cast(Op::Bitcast, bits, lane)
    }

    /// An operation whose lanes have nothing to do with each other.
    fn one_lane(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        match (op, operands) {
            (Op::Icmp(_) | Op::Fcmp(_), &[x, y]) => {
                let holds = self.binary(op, x, y);
                self.cast(Op::Sext, holds, ty)
            }
            (Op::Blend, &[mask, x, y]) => {
                let (x, y) = (self.as_int(x), self.as_int(y));
                let different = self.binary(Op::Xor, x, y);
                let changed = self.binary(Op::And, different, mask);
                let bits = self.binary(Op::Xor, y, changed);
                self.cast(Op::Bitcast, bits, ty)
            }
            (Op::Smin, &[x, y]) => self.first_if(IntCond::Slt, x, y),
            (Op::Smax, &[x, y]) => self.first_if(IntCond::Sgt, x, y),
            (Op::Umin, &[x, y]) => self.first_if(IntCond::Ult, x, y),
            (Op::Umax, &[x, y]) => self.first_if(IntCond::Ugt, x, y),
            (Op::SaddSat | Op::UaddSat | Op::SsubSat | Op::UsubSat, &[x, y]) => {
                self.saturating(op, x, y)
            }
            (Op::Uavg, &[x, y]) => {
                let either = self.binary(Op::Or, x, y);
                let different = self.binary(Op::Xor, x, y);
                let half = self.binary(Op::Lshr, different, 1);
                self.binary(Op::Sub, either, half)
            }
            _ => self.value(op, ty, operands),
        }
    }

    fn saturating(&mut self, op: Op, x: Value, y: Value) -> Value {
        let ty = self.ty(x);
        let (wrapping, test, limit) = match op {
            Op::UaddSat => (Op::Add, Op::UaddOverflow, self.0.int(ty, -1)),
            Op::UsubSat => (Op::Sub, Op::UsubOverflow, self.0.int(ty, 0)),
            Op::SaddSat => (Op::Add, Op::SaddOverflow, self.signed_limit(x)),
            _ => (Op::Sub, Op::SsubOverflow, self.signed_limit(x)),
        };
        let wrapped = self.binary(wrapping, x, y);
        let overflows = self.binary(test, x, y);
        self.value(Op::Select, ty, &[overflows, limit, wrapped])
    }

    /// The end of the signed range on the side of `x`.
    fn signed_limit(&mut self, x: Value) -> Value {
        let ty = self.ty(x);
        let sign = self.shifted(Op::Ashr, x, ty.bits() - 1);
        self.binary(Op::Xor, sign, (ty.mask() >> 1) as i64)
    }

    fn narrow(&mut self, how: Narrowing, x: Value, to: Type) -> Value {
        let Some(range) = how.range(to) else {
            return self.cast(if to.is_float() { Op::Fptrunc } else { Op::Trunc }, x, to);
        };
        let from = self.ty(x);
        let [low, high] = range.map(|bound| self.0.int(from, bound));
        let raised = self.first_if(IntCond::Sgt, x, low);
        let clamped = self.first_if(IntCond::Slt, raised, high);
        self.cast(Op::Trunc, clamped, to)
    }

    /// What one pair of lanes adds to a sum of `dot` or `sad`.
    fn term(&mut self, op: Op, x: Value, y: Value) -> Value {
        if op == Op::Dot {
            let [x, y] = [x, y].map(|it| self.cast(Op::Sext, it, Type::I32));
            return self.binary(Op::Mul, x, y);
        }
        let greater = self.first_if(IntCond::Ugt, x, y);
        let lesser = self.first_if(IntCond::Ult, x, y);
        let distance = self.binary(Op::Sub, greater, lesser);
        self.cast(Op::Zext, distance, Type::I64)
    }

    fn swizzle(&mut self, bytes: &[Value], indices: &[Value]) -> Lanes {
        let halves = self.reinterpret(bytes, Type::I64);
        let zero = self.0.int(Type::I8, 0);
        let pick = |&index: &Value| {
            let is_low = self.binary(Op::Icmp(IntCond::Ult), index, 8);
            let half = self.value(Op::Select, Type::I64, &[is_low, halves[0], halves[1]]);
            let wide = self.cast(Op::Zext, index, Type::I64);
            let count = self.binary(Op::Shl, wide, 3);
            let shifted = self.binary(Op::Lshr, half, count);
            let byte = self.cast(Op::Trunc, shifted, Type::I8);
            let is_inside = self.binary(Op::Icmp(IntCond::Ult), index, 16);
            self.value(Op::Select, Type::I8, &[is_inside, byte, zero])
        };
        indices.iter().map(pick).collect()
    }

    fn bitmask(&mut self, lanes: &[Value]) -> Value {
        let sign = |&lane: &Value| {
            let bits = self.as_int(lane);
            self.binary(Op::Icmp(IntCond::Slt), bits, 0)
        };
        let signs: Lanes = lanes.iter().map(sign).collect();
        self.pack(&signs, Type::I32)
    }

    /// Integers side by side in one of type `to`, the first lowest.
    fn pack(&mut self, parts: &[Value], to: Type) -> Value {
        let width = self.ty(parts[0]).bits();
        let place = |(&part, index): (&Value, u32)| {
            let wide = self.cast(Op::Zext, part, to);
            self.shifted(Op::Shl, wide, index * width)
        };
        let placed: Lanes = parts.iter().zip(0..).map(place).collect();
        self.reduce(Op::Or, &placed)
    }

    fn reduce(&mut self, op: Op, lanes: &[Value]) -> Value {
        let ty = self.ty(lanes[0]);
        lanes[1..].iter().fold(lanes[0], |total, &lane| self.one_lane(op, ty, &[total, lane]))
    }

    fn first_if(&mut self, cond: IntCond, x: Value, y: Value) -> Value {
        let (holds, ty) = (self.binary(Op::Icmp(cond), x, y), self.ty(x));
        self.value(Op::Select, ty, &[holds, x, y])
    }

    fn lane_address(&mut self, base: Value, lane: Type, index: usize) -> Value {
        if index == 0 { base } else { self.0.ptradd(base, index as i64 * i64::from(lane.bytes())) }
    }

    fn shifted(&mut self, op: Op, x: Value, count: u32) -> Value {
        if count == 0 { x } else { self.binary(op, x, i64::from(count)) }
    }

    fn as_int(&mut self, x: Value) -> Value {
        let int = int_like(self.ty(x));
        self.cast(Op::Bitcast, x, int)
    }

    fn cast(&mut self, op: Op, x: Value, to: Type) -> Value {
        if self.ty(x) == to { x } else { self.value(op, to, &[x]) }
    }

    fn binary(&mut self, op: Op, x: Value, y: impl IntoValue) -> Value {
        let ty = self.ty(x);
        let y = y.into_value(self.0.func(), ty);
        self.value(op, op.result_type(ty), &[x, y])
    }

    fn value(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let func = self.0.func();
        let constants: Option<Lanes<_>> = operands.iter().map(|&it| func.as_constant(it)).collect();
        match constants.and_then(|constants| op.eval(ty, &constants)) {
            Some(Ok(constant)) => func.constant(constant),
            _ => self.0.value(op, ty, operands),
        }
    }

    fn ty(&mut self, value: Value) -> Type {
        self.0.func().ty(value)
    }
}

fn int_like(lane: Type) -> Type {
    Type::int(lane.bits()).expect("there is an integer as wide as each lane")
}
