//! The functions on strings that constant arguments settle.

use irtool::analysis::Location;
use irtool::prelude::*;

const MAX_LENGTH: u64 = 4096;

/// What can stand for the result of `call`, whose callee is the C library's function of this name.
pub fn value_of(func: &mut Function, call: Inst, name: &str, symbols: &Symbols) -> Option<Value> {
    let &[result] = func.results(call) else { return None };
    let types: Vec<_> =
        func.operands(call).iter().chain([&result]).map(|&it| func.ty(it)).collect();
    match (name, &types[..]) {
        ("strlen", [Type::Ptr, Type::I64]) => {
            let length = length(func, func.operands(call)[0], symbols)?;
            Some(func.int(Type::I64, length as i64))
        }
        ("memcmp" | "bcmp", [Type::Ptr, Type::Ptr, Type::I64, Type::I32]) => differs(func, call),
        _ => None,
    }
}

fn length(func: &Function, text: Value, symbols: &Symbols) -> Option<u64> {
    let start = Location::new(func, text, None);
    let declared = &symbols[func.as_symbol(start.base())?];
    let global = declared.global().filter(|it| it.is_constant() && !declared.is_interposable())?;
    let first = u64::try_from(start.offset()).ok()?;
    let byte = |at| match global.read(first + at, Type::I8)? {
        Datum::Scalar(byte) => Some(byte.bits()),
        _ => None,
    };
    (0..MAX_LENGTH).map_while(byte).position(|it| it == 0).map(|it| it as u64)
}

/// Up to 16 bytes that are only tested for equality take two loads from each side, which may overlap.
fn differs(func: &mut Function, call: Inst) -> Option<Value> {
    let &[left, right, count] = func.operands(call) else { return None };
    let count = func.as_int(count).filter(|it| (1..=16).contains(it))?;
    let is_equality = |user| matches!(func.view(user), (Op::Icmp(IntCond::Eq | IntCond::Ne), &[_, zero]) if func.as_int(zero) == Some(0));
    func.users(func.result(call)).all(is_equality).then_some(())?;
    let size = 1 << count.ilog2().min(3);
    let (ty, mut build) = (Type::int(8 * size)?, func.before(call));
    let [first, last] = [0, count - i64::from(size)].map(|offset| {
        let [x, y] = [left, right].map(|it| build.ptradd(it, offset)).map(|it| build.load(ty, it));
        build.binary(Op::Xor, x, y)
    });
    let either = build.binary(Op::Or, first, last);
    let differs = build.icmp(IntCond::Ne, either, 0);
    Some(build.cast(Op::Zext, differs, Type::I32))
}
