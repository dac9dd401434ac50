//! The instructions on integer registers, and those that read or set the processor's state.

use super::super::super::emit::{Emitter, Operand};
use super::super::super::types::Ty;
use super::super::Lowered;
use super::super::polynomial::{CRC32C, crc};
use super::stem;
use crate::Result;
use crate::ir::{Access, Attrs, IntCond, Op, Value};

/// What `xgetbv` says is turned on: the registers of x87, SSE and AVX, which we import in full.
const REGISTER_SETS: i64 = 0b111;

pub(super) fn table(emit: &mut Emitter, name: &str, args: &[Operand], result: &Ty) -> Lowered {
    if args.iter().any(|arg| arg.ty.lane_count().is_some() || arg.ty.is_float()) {
        return Ok(None);
    }
    match (stem(name), args) {
        ("crc32", [so_far, data]) => {
            let sum = crc(emit, CRC32C, so_far, data)?;
            emit.resized(&sum, so_far.bits(), false)
        }
        ("bzhi", [x, count]) => low_bits(emit, x, count),
        ("bextr", [x, control]) => {
            let start = emit.binary_int(Op::And, control, 0xff)?;
            let shifted = emit.binary(Op::Lshr, x, &start)?;
            let is_within = emit.test_int(IntCond::Ult, &start, x.bits().into())?;
            let count = emit.binary_int(Op::Lshr, control, 8)?;
            let (field, zero) = (low_bits(emit, &shifted, &count)?, emit.splat(&x.ty, 0));
            emit.choose(&is_within, &field, &zero)
        }
        ("pdep", [x, mask]) => move_bits(emit, x, mask, true),
        ("pext", [x, mask]) => move_bits(emit, x, mask, false),
        ("addcarry", [carry, x, y]) => with_carry(emit, Op::Add, carry, [x, y]),
        ("subborrow", [borrow, x, y]) => with_carry(emit, Op::Sub, borrow, [x, y]),
        ("rdtsc", []) => emit.clock(),
        ("rdtscp", []) => {
            let fields = [emit.clock()?, emit.int(32, 0)];
            emit.record(&fields)
        }
        ("rdrand" | "rdseed", []) => random(emit, name),
        ("xgetbv", [_]) => Ok(emit.int(64, REGISTER_SETS)),
        ("stmxcsr", [to]) => {
            let (_, field) = float_environment(emit)?;
            let word = emit.load(&Ty::Int(32), field, Access::Plain)?;
            emit.store(&word, to.value(), Access::Plain).map(|()| Operand::void())
        }
        ("ldmxcsr", [from]) => {
            let (environment, field) = float_environment(emit)?;
            let word = emit.load(&Ty::Int(32), from.value(), Access::Plain)?;
            emit.store(&word, field, Access::Plain)?;
            emit.call_bound("fesetenv", &[environment]).map(|_| Operand::void())
        }
        ("vzeroupper" | "vzeroall" | "emms", []) => emit.zero(result),
        _ => return Ok(None),
    }
    .map(Some)
}

/// As many of the low bits of `x` as the low byte of `count` says.
fn low_bits(emit: &mut Emitter, x: &Operand, count: &Operand) -> Result<Operand> {
    let count = emit.binary_int(Op::And, count, 0xff)?;
    let ones = emit.splat(&x.ty, -1);
    let high = emit.binary(Op::Shl, &ones, &count)?;
    let low = emit.binary(Op::Xor, &high, &ones)?;
    let kept = emit.binary(Op::And, x, &low)?;
    let is_within = emit.test_int(IntCond::Ult, &count, x.bits().into())?;
    emit.choose(&is_within, &kept, x)
}

/// Moves the low bits of `x` to the places that `mask` has set, if it `deposits`, or else from there.
fn move_bits(emit: &mut Emitter, x: &Operand, mask: &Operand, deposits: bool) -> Result<Operand> {
    let first = [mask.clone(), emit.splat(&x.ty, 1), emit.splat(&x.ty, 0)];
    let [_, _, moved] = emit.repeat(first, |emit, [mask, dense, moved]| {
        let negated = emit.negate(&mask)?;
        let sparse = emit.binary(Op::And, &mask, &negated)?;
        let (from, to) = if deposits { (&dense, &sparse) } else { (&sparse, &dense) };
        let bit = emit.binary(Op::And, x, from)?;
        let is_set = emit.test_int(IntCond::Ne, &bit, 0)?;
        let with_bit = emit.binary(Op::Or, &moved, to)?;
        let moved = emit.choose(&is_set, &with_bit, &moved)?;
        let mask = emit.binary(Op::Xor, &mask, &sparse)?;
        let again = emit.test_int(IntCond::Ne, &mask, 0)?.value();
        Ok(([mask, emit.binary_int(Op::Shl, &dense, 1)?, moved], again))
    })?;
    Ok(moved)
}

fn with_carry(
    emit: &mut Emitter,
    op: Op,
    carry: &Operand,
    [x, y]: [&Operand; 2],
) -> Result<Operand> {
    let carry = emit.test_int(IntCond::Ne, carry, 0)?;
    let carry = emit.resize(&carry, x.bits(), false);
    x.expect(&carry.ty).and(y.expect(&carry.ty))?;
    let (partial, first) = emit.with_overflow(op, false, x, y)?;
    let (sum, second) = emit.with_overflow(op, false, &partial, &carry)?;
    let either = Operand::bool(emit.op(Op::Or, first, second));
    let carry = emit.resize(&either, 8, false);
    emit.record(&[carry, sum])
}

/// Random bits from the system, as many as `name` ends in, and whether it had them.
fn random(emit: &mut Emitter, name: &str) -> Result<Operand> {
    let bits = [16, 32].into_iter().find(|bits| name.ends_with(&format!(".{bits}"))).unwrap_or(64);
    let args = [Operand::new(Ty::Ptr, emit.scratch(8)), emit.int(64, 8)];
    let status = emit.call_c("getentropy", &args, &Ty::Int(32), Attrs::NONE)?;
    let number = emit.load(&Ty::Int(bits), args[0].value(), Access::Plain)?;
    // The status is 0 or -1.
    let has_worked = emit.binary_int(Op::Add, &status, 1)?;
    emit.record(&[number, has_worked])
}

/// The C library's `fenv_t`, filled in, and the address of SSE's control word in it.
fn float_environment(emit: &mut Emitter) -> Result<(Operand, Value)> {
    const SIZE: u64 = 32;
    const CONTROL_WORD: i64 = 28;
    let environment = Operand::new(Ty::Ptr, emit.scratch(SIZE));
    emit.call_bound("fegetenv", std::slice::from_ref(&environment))?;
    let field = emit.offset(environment.value(), CONTROL_WORD);
    Ok((environment, field))
}
