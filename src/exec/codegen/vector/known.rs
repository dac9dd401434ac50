//! What the definition of a vector tells about it.

use crate::exec::codegen::inst::Size;
use crate::ir::{Constant, Function, Inst, Op, Type, Value, Widening};

/// The vector of which `value` is a `bitcast`, or else itself.
pub(crate) fn uncast(func: &Function, value: Value) -> Value {
    let source = |&value: &Value| match func.def_view(value)? {
        (Op::Bitcast, &[source]) => Some(source),
        _ => None,
    };
    // The limit keeps a long chain from taking quadratic time.
    std::iter::successors(Some(value), source).take(4).last().unwrap_or(value)
}

/// All the bits of a vector, if it is constant.
pub(crate) fn bits(func: &Function, vector: Value) -> Option<u128> {
    let vector = uncast(func, vector);
    match func.def_view(vector) {
        Some((Op::Splat, &[lane])) => {
            func.as_constant(lane).map(|it| splat(Size::of(it.ty()), it.bits()))
        }
        _ => func.constant_lanes(vector).map(joined),
    }
}

/// The bits of a vector with these lanes.
pub(crate) fn joined(lanes: impl IntoIterator<Item = Constant>) -> u128 {
    let place =
        |(index, lane): (u32, Constant)| u128::from(lane.bits()) << (index * lane.ty().bits());
    (0..).zip(lanes).map(place).sum()
}

/// The bits of a vector with the low bits of `lane` in every lane.
pub(crate) fn splat(size: Size, lane: u64) -> u128 {
    let mask = u128::MAX >> (128 - size.bits());
    (u128::from(lane) & mask) * (u128::MAX / mask)
}

/// The bits of a vector with the top bit of every lane set.
pub(crate) fn signs(size: Size) -> u128 {
    splat(size, 1 << (size.bits() - 1))
}

/// The bits of an `f32x4` with `lane` in every lane.
pub(crate) fn floats(lane: f32) -> u128 {
    splat(Size::Dword, lane.to_bits().into())
}

/// The counts of a shift.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Count {
    /// The same in every lane, and less than its width.
    Constant(u32),
    /// This scalar in every lane.
    Splat(Value),
    Lanes,
}

impl Count {
    pub fn of(func: &Function, count: Value) -> Self {
        let size = Size::of_lane(func.ty(count));
        let reduced = bits(func, count).map(|bits| bits & splat(size, (size.bits() - 1).into()));
        match (reduced, func.def_view(count)) {
            (Some(bits), _) if bits == splat(size, bits as u64) => {
                Self::Constant((bits as u8).into())
            }
            (_, Some((Op::Splat, &[lane]))) => Self::Splat(lane),
            _ => Self::Lanes,
        }
    }
}

/// The vector of which `value` is this `shift` by this `count`.
pub(crate) fn shifted(func: &Function, value: Value, shift: Op, count: u32) -> Option<Value> {
    match func.def_view(value)? {
        (op, &[x, by]) if op == shift && Count::of(func, by) == Count::Constant(count) => Some(x),
        _ => None,
    }
}

/// For each byte of a `shuffle`, where it is among the 32 of the inputs.
pub(crate) fn shuffled_bytes(func: &Function, shuffle: Inst) -> [usize; 16] {
    let indices = func.shuffle_indices(shuffle);
    let size = 16 / indices.len();
    std::array::from_fn(|at| usize::from(indices[at / size]) * size + at % size)
}

/// The bits of a vector that are zero, as far as a short look tells.
fn zeros(func: &Function, vector: Value, depth: u32) -> u128 {
    if let Some(bits) = bits(func, vector) {
        return !bits;
    }
    let vector = uncast(func, vector);
    let Some(def) = func.def(vector).filter(|_| depth > 0) else { return 0 };
    let size = Size::of_lane(func.ty(vector));
    let of = |operand| zeros(func, operand, depth - 1);
    let top = |count| !splat(size, u64::MAX >> (64 - size.bits() + count));
    match func.view(def) {
        (Op::And, &[x, y]) => of(x) | of(y),
        (Op::Or | Op::Xor, &[x, y]) => of(x) & of(y),
        (Op::Lshr, &[_, count]) => match Count::of(func, count) {
            Count::Constant(count) => top(count),
            Count::Splat(_) | Count::Lanes => 0,
        },
        (Op::Widen(how @ (Widening::Ulow | Widening::Uhigh)), &[x]) => {
            let narrow = &of(x).to_le_bytes()[usize::from(how.is_high()) * 8..];
            let half = usize::from(size.half().bytes());
            let byte = |at: usize| match at / half % 2 {
                0 => narrow[at / (2 * half) * half + at % half],
                _ => u8::MAX,
            };
            u128::from_le_bytes(std::array::from_fn(byte))
        }
        (Op::Shuffle, &[x, y, ..]) => {
            let inputs = [x, y].map(|input| of(input).to_le_bytes());
            u128::from_le_bytes(shuffled_bytes(func, def).map(|from| inputs[from / 16][from % 16]))
        }
        _ => 0,
    }
}

/// Whether each lane of the integer vector `value` fits so many bits, as a signed number or not.
pub(crate) fn fits(func: &Function, value: Value, width: u32, signed: bool) -> bool {
    let size = Size::of_lane(func.ty(value));
    let upper = !splat(size, (1 << (width - u32::from(signed))) - 1);
    let is_small = |lane: &Constant| matches!(lane.signed() >> (width - 1), 0 | -1);
    match func.def_view(value) {
        _ if upper & !zeros(func, value, 4) == 0 => true,
        _ if !signed => false,
        Some((Op::Widen(Widening::Slow | Widening::Shigh), _)) => size.half().bits() <= width,
        Some((Op::Ashr, &[_, count])) => {
            matches!(Count::of(func, count), Count::Constant(it) if size.bits() - it <= width)
        }
        _ => func.constant_lanes(value).is_some_and(|lanes| lanes.iter().all(is_small)),
    }
}

/// If each lane of the `i64x2` `value` extends its own low half: a vector with the same low halves.
pub(crate) fn low_halves(func: &Function, value: Value, signed: bool) -> Option<Value> {
    let low = splat(Size::Qword, u32::MAX.into());
    let source = match func.def_view(uncast(func, value)) {
        Some((Op::And, &[x, mask])) if bits(func, mask) == Some(low) => Some(x),
        _ => shifted(func, value, Op::Ashr, 32).and_then(|it| shifted(func, it, Op::Shl, 32)),
    };
    fits(func, value, 32, signed).then(|| source.unwrap_or(value))
}

/// How both `values` were widened, if that is the same, and from what.
pub(crate) fn widened_alike(func: &Function, values: [Value; 2]) -> Option<(Widening, [Value; 2])> {
    match values.map(|value| func.def_view(value)) {
        [Some((Op::Widen(how), &[x])), Some((Op::Widen(other), &[y]))] if how == other => {
            Some((how, [x, y]))
        }
        _ => None,
    }
}

/// The two `i16x8` of whose low and high halves these are the `products`, and whether they are signed.
pub(crate) fn word_factors(func: &Function, products: [Value; 2]) -> Option<(bool, [Value; 2])> {
    let factors = |product| match func.def_view(product)? {
        (Op::Mul, &[x, y]) if func.ty(x) == Type::I32x4 => widened_alike(func, [x, y]),
        _ => None,
    };
    match [factors(products[0])?, factors(products[1])?] {
        [(Widening::Slow, low), (Widening::Shigh, high)] if low == high => Some((true, low)),
        [(Widening::Ulow, low), (Widening::Uhigh, high)] if low == high => Some((false, low)),
        _ => None,
    }
}

/// The one of `x` and `y` of which the other is the negation. Their `smax` is its absolute value.
pub(crate) fn negated_pair(func: &Function, x: Value, y: Value) -> Option<Value> {
    let negates = |negation, value| match func.def_view(negation) {
        Some((Op::Sub, &[zero, negated])) => negated == value && bits(func, zero) == Some(0),
        _ => false,
    };
    negates(y, x).then_some(x).or_else(|| negates(x, y).then_some(y))
}
