//! AVX-512's instructions on integers, and its permutations.

use super::super::super::super::emit::{Emitter, Operand};
use super::super::super::super::types::Ty;
use super::super::super::{Lowered, immediate, widened_pairs};
use super::super::{permute_by, stem};
use super::{mask_for, merged};
use crate::Result;
use crate::ir::{IntCond, Op};

pub(super) fn table(emit: &mut Emitter, name: &str, args: &[Operand], result: &Ty) -> Lowered {
    if args.first().is_none_or(|x| x.ty.lane_count().is_none() && x.ty != Ty::Ptr) {
        return Ok(None);
    }
    match (stem(name), args) {
        ("pternlog", [x, y, z, truths]) => ternary(emit, [x, y, z], immediate(emit, truths)?),
        ("permvar", [x, indices]) => permute_by(emit, x, indices),
        ("vpermi2var", [x, indices, y]) => {
            let both = emit.concatenate(&[x.clone(), y.clone()])?;
            permute_by(emit, &both, indices)
        }
        (name @ ("vpdpbusd" | "vpdpbusds"), [sums, x, y]) => {
            let more = dot_of_bytes(emit, x, y)?;
            emit.binary(if name == "vpdpbusd" { Op::Add } else { Op::SaddSat }, sums, &more)
        }
        (name @ ("vpdpwssd" | "vpdpwssds"), [sums, x, y]) => {
            let (x, y) = (emit.regrouped(x, 16)?, emit.regrouped(y, 16)?);
            let more = dot(emit, &x, &y)?;
            match name {
                "vpdpwssd" => emit.binary(Op::Add, sums, &more),
                // Only 2^31 wraps in `more`, and its negation is right again.
                _ => emit.negate(&more).and_then(|less| emit.binary(Op::SsubSat, sums, &less)),
            }
        }
        (name @ ("vpmadd52l" | "vpmadd52h"), [sums, x, y]) => {
            let more = product_of_52_bits(emit, x, y, name.ends_with('h'))?;
            emit.binary(Op::Add, sums, &more)
        }
        ("pmultishift", [places, x]) => bytes_at(emit, x, places),
        ("vpshufbitqmb", [x, places]) => {
            let bytes = bytes_at(emit, x, places)?;
            let bits = emit.binary_int(Op::And, &bytes, 1)?;
            emit.test_int(IntCond::Ne, &bits, 0)
        }
        ("conflict", [x]) => conflicts(emit, x),
        (how @ ("pmov" | "pmovs" | "pmovus"), [to, x, bits]) if name.ends_with(".mem") => {
            let letter = name.trim_end_matches(".mem").chars().last();
            let width = [('b', 8), ('w', 16)].into_iter().find(|it| Some(it.0) == letter);
            let narrow = narrowed(emit, how, x, width.map_or(32, |it| it.1))?;
            let mask = mask_for(emit, x, bits)?;
            emit.store_masked(&narrow, to, &mask).map(|()| Operand::void())
        }
        (how @ ("pmov" | "pmovs" | "pmovus"), [x, otherwise, bits]) => {
            let narrow = narrowed(emit, how, x, result.lane().bits().max(8))?;
            merged(emit, &narrow, otherwise, bits)
        }
        _ => return Ok(None),
    }
    .map(Some)
}

/// The function of three bits whose results are the bits of `truths`, as an `xor` of `and`s. That is
/// its algebraic normal form.
fn ternary(emit: &mut Emitter, inputs: [&Operand; 3], truths: usize) -> Result<Operand> {
    let mut terms = truths;
    for (distance, without) in [(1, 0x55), (2, 0x33), (4, 0x0f)] {
        terms ^= (terms & without) << distance;
    }
    let mut sum = None;
    for term in (0..8).filter(|term| terms >> term & 1 == 1) {
        let mut factors = (0..3).filter(|at| term & 4 >> at != 0).map(|at| inputs[at]);
        let first = factors.next().cloned().unwrap_or_else(|| emit.splat(&inputs[0].ty, -1));
        let product = factors.try_fold(first, |all, more| emit.binary(Op::And, &all, more))?;
        sum = Some(match sum {
            Some(sum) => emit.binary(Op::Xor, &sum, &product)?,
            None => product,
        });
    }
    Ok(sum.unwrap_or_else(|| emit.splat(&inputs[0].ty, 0)))
}

/// The sums of each four products of an unsigned byte of `x` and a signed one of `y`.
fn dot_of_bytes(emit: &mut Emitter, x: &Operand, y: &Operand) -> Result<Operand> {
    let (x, y) = (emit.regrouped(x, 8)?, emit.regrouped(y, 8)?);
    let [x_even, x_odd] = widened_pairs(emit, &x, false)?;
    let [y_even, y_odd] = widened_pairs(emit, &y, true)?;
    let (even, odd) = (dot(emit, &x_even, &y_even)?, dot(emit, &x_odd, &y_odd)?);
    emit.binary(Op::Add, &even, &odd)
}

fn dot(emit: &mut Emitter, x: &Operand, y: &Operand) -> Result<Operand> {
    let count = x.count().next_multiple_of(8) as u64;
    x.expect(&Ty::vector(Ty::Int(16), count)).and(y.expect(&x.ty))?;
    Ok(emit.on_registers(Op::Dot, &[x, y], &Ty::vector(Ty::Int(32), count / 2)))
}

/// The low or the `high` half of the product of the low 52 bits of each.
fn product_of_52_bits(emit: &mut Emitter, x: &Operand, y: &Operand, high: bool) -> Result<Operand> {
    const LOW: i64 = (1 << 52) - 1;
    if !high {
        let product = emit.binary(Op::Mul, x, y)?;
        return emit.binary_int(Op::And, &product, LOW);
    }
    let (x, y) = (emit.binary_int(Op::Shl, x, 12)?, emit.binary_int(Op::And, y, LOW)?);
    emit.binary(Op::Umulh, &x, &y)
}

/// For each byte of `places`, the eight bits from that place on in the same 64 bits of `x`.
fn bytes_at(emit: &mut Emitter, x: &Operand, places: &Operand) -> Result<Operand> {
    let (x, places) = (emit.regrouped(x, 64)?, emit.regrouped(places, 64)?);
    let mut bytes = emit.splat(&x.ty, 0);
    for start in (0..64).step_by(8) {
        let place = emit.binary_int(Op::Lshr, &places, start)?;
        let turned = emit.binary(Op::Rotr, &x, &place)?;
        let byte = emit.binary_int(Op::And, &turned, 0xff)?;
        let byte = emit.binary_int(Op::Shl, &byte, start)?;
        bytes = emit.binary(Op::Or, &bytes, &byte)?;
    }
    emit.regrouped(&bytes, 8)
}

/// In each lane, a bit for each earlier lane that is equal to it.
fn conflicts(emit: &mut Emitter, x: &Operand) -> Result<Operand> {
    let zero = emit.splat(&x.ty, 0);
    let mut all = zero.clone();
    for earlier in 0..x.count() - 1 {
        let copies = emit.slice(x, earlier, 0, x.count())?;
        let is_equal = emit.test(Op::Icmp(IntCond::Eq), x, &copies)?;
        let bit_if_later = |at| i64::from(at > earlier) << earlier;
        let bits = emit.numbers(x.lane_bits(), (0..x.count()).map(bit_if_later));
        let bits = emit.choose(&is_equal, &bits, &zero)?;
        all = emit.binary(Op::Or, &all, &bits)?;
    }
    Ok(all)
}

fn narrowed(emit: &mut Emitter, how: &str, x: &Operand, bits: u32) -> Result<Operand> {
    match how {
        "pmov" => emit.resized(x, bits, false),
        _ => emit.saturated(x, bits, [how == "pmovs"; 2]),
    }
}
