//! What each level of x86-64 has no good instructions for.

use super::X64;
use crate::exec::codegen::vector::known::{self, Count};
use crate::ir::{Function, Inst, Narrowing, Op, Symbols, Type, Value, Widening};
use crate::transform::floats;

pub(super) fn supports(cpu: X64, func: &Function, inst: Inst, symbols: &Symbols) -> bool {
    let (op, operands) = func.view(inst);
    let Some(ty) = operands.first().map(|&first| func.ty(first)) else { return true };
    match (op, ty.lane().bits()) {
        // A scalar can be left to the C library.
        (Op::Fma, _) => cpu.fma || !ty.is_vector() && !floats::is_shadowed(func, inst, symbols),
        _ if !ty.is_vector() => true,

        (Op::Smulh, bits) => bits == 16 || bits == 32 && cpu.sse4,
        (Op::Umulh, bits) => bits == 16 || bits == 32,
        (Op::Shl | Op::Lshr | Op::Ashr, bits) => match Count::of(func, operands[1]) {
            Count::Constant(_) => true,
            Count::Splat(_) => bits > 8,
            Count::Lanes => {
                let is_product = op == Op::Shl && known::bits(func, operands[1]).is_some();
                is_product || bits >= 32 && cpu.avx2
            }
        },
        (Op::Rotl | Op::Rotr, _) => matches!(Count::of(func, operands[1]), Count::Constant(_)),
        (Op::Ctpop | Op::Ctlz | Op::Cttz | Op::Reduce(_) | Op::Fptoui, _) => false,
        (Op::Sitofp, 64) => {
            matches!(
                func.def_view(operands[0]),
                Some((Op::Widen(Widening::Slow | Widening::Shigh), _))
            )
        }
        (Op::Narrow(_), 64) if converted_doubles(func, inst).is_some() => true,
        (Op::Fptosi, 64)
            if func.users(func.result(inst)).all(|it| converted_doubles(func, it).is_some()) =>
        {
            true
        }
        (Op::Uitofp | Op::Fptosi | Op::Narrow(Narrowing::Ssat | Narrowing::Usat), 64) => false,
        (Op::SaddSat | Op::UaddSat | Op::SsubSat | Op::UsubSat | Op::Uavg, bits) => bits <= 16,
        (Op::Swizzle, _) => cpu.sse4,
        _ => true,
    }
}

/// The two `f64x2` that `inst` makes an `i32x4` of, if it narrows conversions that have no other use.
pub(super) fn converted_doubles(func: &Function, inst: Inst) -> Option<[Value; 2]> {
    let (Op::Narrow(Narrowing::Ssat), &[x, y]) = func.view(inst) else { return None };
    let doubles = |value| match func.def_view(value)? {
        (Op::Fptosi, &[it]) if func.ty(it) == Type::F64x2 && func.use_count(value) == 1 => Some(it),
        _ => None,
    };
    Some([doubles(x)?, doubles(y)?])
}
