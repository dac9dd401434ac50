//! Instructions that take or give a vector. No rule for scalars applies to them.

use irtool::ir::Narrowing;
use irtool::prelude::*;

use super::Folder;

/// Through how many instructions a lane is followed.
const DEPTH: usize = 20;

impl Folder<'_> {
    /// `ty` is the type of the result.
    pub(super) fn vector(&mut self, inst: Inst, ty: Type) -> Option<Value> {
        if let Some(lanes) = transform::evaluate_lanes(self.func, inst) {
            let is_canonical =
                self.func.op(inst) == Op::Vector && as_one_constant(ty, &lanes).is_none();
            return (!is_canonical).then(|| self.known_vector(ty, &lanes));
        }
        match self.func.view(inst) {
            (Op::Bitcast, &[x]) => match self.unary_def(x)? {
                (Op::Bitcast, a) if self.func.ty(a) == ty => Some(a),
                (Op::Bitcast, a) => Some(self.cast(Op::Bitcast, a, ty)),
                _ => None,
            },
            (Op::Extract(lane), &[x]) => self.extract(x, lane),
            (Op::Insert(lane), &[into, x]) => self.insert(into, x, lane),
            (Op::Vector, lanes) => self.gather(ty, &Vec::from(lanes)),
            (Op::Splat, &[x]) => self.rearranged(ty, &vec![x; ty.lanes() as usize]),
            (Op::Shuffle, _) => self.shuffle(inst),
            (op @ Op::Narrow(way @ (Narrowing::Ssat | Narrowing::Usat)), &[x, y]) => {
                let bare = [x, y].map(|it| self.before_clamp(it, ty.lane(), way).unwrap_or(it));
                (bare != [x, y]).then(|| self.binary(op, bare[0], bare[1]))
            }
            (Op::Blend, &[mask, x, y]) => match self.func.as_constant(mask).map(Constant::bits) {
                Some(0) => Some(y),
                Some(u64::MAX) => Some(x),
                _ => (x == y).then_some(x),
            },
            (op, &[x, y]) if !self.func.is_register(x) && self.func.is_register(y) => {
                Some(self.binary(op.swapped()?, y, x))
            }
            (op, &[x, y]) => self.lane_identity(op, x, y),
            _ => None,
        }
    }

    /// The value of type `ty` with these lanes.
    pub(super) fn known_vector(&mut self, ty: Type, lanes: &[Constant]) -> Value {
        if let Some(constant) = as_one_constant(ty, lanes) {
            return self.func.constant(constant);
        }
        let lanes: Vec<_> = lanes.iter().map(|&lane| self.func.constant(lane)).collect();
        self.emit(|build| build.vector(ty, &lanes))
    }

    /// What `value` is the minimum or maximum of, with a bound that a saturation to `narrow` has too.
    fn before_clamp(&mut self, value: Value, narrow: Type, way: Narrowing) -> Option<Value> {
        let least = if way == Narrowing::Ssat { -1 << (narrow.bits() - 1) } else { 0 };
        let (op, x, bound) = self.binary_def(value)?;
        let own = match op {
            Op::Narrow(Narrowing::Ssat) if self.is_used_once(value) => {
                let bare = [x, bound].map(|it| self.before_clamp(it, narrow, way).unwrap_or(it));
                return (bare != [x, bound]).then(|| self.binary(op, bare[0], bare[1]));
            }
            Op::Smax => least,
            Op::Smin => least + narrow.mask() as i64,
            _ => return None,
        };
        let ty = self.func.ty(value);
        (self.func.as_constant(bound)? == Constant::splat(ty, Constant::int(ty.lane(), own)))
            .then_some(x)
    }

    fn lane_identity(&mut self, op: Op, x: Value, y: Value) -> Option<Value> {
        use Op::*;
        match (op, self.func.as_constant(y).map(Constant::bits)) {
            (Sub | Xor, _) if x == y => Some(self.int_like(x, 0)),
            (And | Or, _) if x == y => Some(x),
            (Add | Sub | Or | Xor | Shl | Lshr | Ashr, Some(0)) | (And, Some(u64::MAX)) => Some(x),
            (And | Mul, Some(0)) | (Or, Some(u64::MAX)) => Some(y),
            _ => None,
        }
    }

    fn extract(&mut self, vector: Value, lane: u8) -> Option<Value> {
        let ty = self.func.ty(vector);
        let (mut from, mut index) = (vector, lane);
        for _ in 0..DEPTH {
            if let Some(known) = self.lane_of(from, index) {
                return Some(known);
            }
            (from, index) = match self.func.def_view(from) {
                Some((Op::Insert(_), &[earlier, _])) => (earlier, index),
                Some((Op::Shuffle, _)) => self.picks(self.func.def(from)?)[usize::from(index)],
                Some((Op::Bitcast, &[x])) if self.func.ty(x).lanes() == ty.lanes() => {
                    match self.lane_of(x, index) {
                        Some(bits) => return Some(self.cast(Op::Bitcast, bits, ty.lane())),
                        None => break,
                    }
                }
                _ => break,
            };
        }
        // A step into a long chain would be followed by others, which is quadratic.
        let is_origin = !matches!(self.func.def_view(from), Some((Op::Insert(_) | Op::Shuffle, _)));
        (is_origin && from != vector).then(|| self.emit(|build| build.extract(from, index)))
    }

    /// The scalar that has just been put into a lane of `vector`.
    pub(super) fn lane_of(&mut self, vector: Value, lane: u8) -> Option<Value> {
        if let Some(constant) = self.func.as_constant(vector) {
            return Some(self.func.constant(constant.lane(lane.into())));
        }
        match self.func.def_view(vector)? {
            (Op::Vector, lanes) => Some(lanes[usize::from(lane)]),
            (Op::Splat, &[x]) => Some(x),
            (Op::Insert(at), &[_, x]) if at == lane => Some(x),
            _ => None,
        }
    }

    /// A chain of `insert`s that writes every lane is a `vector`.
    fn insert(&mut self, mut into: Value, x: Value, lane: u8) -> Option<Value> {
        if self.unary_def(x) == Some((Op::Extract(lane), into)) {
            return Some(into);
        }
        let ty = self.func.ty(into);
        let mut lanes = vec![None; ty.lanes() as usize];
        lanes[usize::from(lane)] = Some(x);
        for _ in 1..ty.lanes() {
            let (Op::Insert(at), earlier, x) = self.binary_def(into)? else { return None };
            self.is_used_once(into).then_some(())?;
            lanes[usize::from(at)].get_or_insert(x);
            into = earlier;
        }
        let lanes: Vec<_> = lanes.into_iter().collect::<Option<_>>()?;
        Some(self.emit(|build| build.vector(ty, &lanes)))
    }

    fn gather(&mut self, ty: Type, lanes: &[Value]) -> Option<Value> {
        match lanes.iter().all(|&lane| lane == lanes[0]) {
            true => Some(self.emit(|build| build.splat(ty, lanes[0]))),
            false => self.rearranged(ty, lanes),
        }
    }
}

/// The constant with these lanes: a scalar, or a vector whose halves are equal.
fn as_one_constant(ty: Type, lanes: &[Constant]) -> Option<Constant> {
    let (low, high) = lanes.split_at(lanes.len().div_ceil(2));
    let place = |(lane, index): (&Constant, u32)| lane.bits() << (index * ty.lane().bits());
    let bits = low.iter().zip(0..).map(place).sum();
    (high.is_empty() || low == high).then(|| Constant::from_bits(ty, bits))
}
