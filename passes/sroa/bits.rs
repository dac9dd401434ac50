//! Does in registers what storing a value and loading its bytes in another shape would do.

use irtool::prelude::*;

pub fn int_type(bytes: u32) -> Type {
    Type::int(8 * bytes).expect("the size is 1, 2, 4 or 8")
}

/// The value of type `ty` that starts `offset` bytes into `whole`.
pub fn extract(build: &mut Builder, mut whole: Value, offset: u64, ty: Type) -> Value {
    if offset > 0 {
        let int = int_type(build.func().ty(whole).bytes());
        let bits = convert(build, whole, int);
        whole = build.binary(Op::Lshr, bits, 8 * offset as i64);
    }
    convert(build, whole, ty)
}

/// The value of type `ty` made of `parts`, each with its offset in bytes.
pub fn join(build: &mut Builder, parts: &[(u64, Value)], ty: Type) -> Value {
    let mut whole = parts[0].1;
    for &(offset, part) in &parts[1..] {
        let int = int_type(ty.bytes());
        let [low, high] = [whole, part].map(|value| convert(build, value, int));
        let shifted = build.binary(Op::Shl, high, 8 * offset as i64);
        whole = build.binary(Op::Or, low, shifted);
    }
    convert(build, whole, ty)
}

/// The value of type `ty` whose bytes are all `byte`.
pub fn repeat(build: &mut Builder, byte: Value, ty: Type) -> Value {
    const ONES: u64 = u64::MAX / 0xff;
    if let Some(byte) = build.func().as_constant(byte) {
        return build.func().constant(Constant::from_bits(ty, byte.bits() * ONES));
    }
    if ty.is_vector() {
        let bytes = build.splat(Type::I8x16, byte);
        return convert(build, bytes, ty);
    }
    let wide = convert(build, byte, int_type(ty.bytes()));
    let bits = build.binary(Op::Mul, wide, ONES as i64);
    convert(build, bits, ty)
}

/// The same bits in another type, cut off or filled with zeros.
pub fn convert(build: &mut Builder, value: Value, to: Type) -> Value {
    let from = build.func().ty(value);
    let (op, next) = match (from, to) {
        _ if from == to => return value,
        (Type::Ptr, _) => (Op::Ptrtoint, Type::I64),
        (Type::F32 | Type::F64, _) => (Op::Bitcast, int_type(from.bytes())),
        (_, Type::Ptr) => (Op::Inttoptr, to),
        _ if from.bits() == to.bits() => (Op::Bitcast, to),
        _ => {
            let int = if to.is_int() { to } else { int_type(to.bytes()) };
            (if from.bits() > to.bits() { Op::Trunc } else { Op::Zext }, int)
        }
    };
    let step = build.cast(op, value, next);
    convert(build, step, to)
}
