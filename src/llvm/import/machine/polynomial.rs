//! Arithmetic on polynomials whose coefficients are bits: products, and cyclic redundancy checks.

use super::super::emit::{Emitter, Operand};
use crate::Result;
use crate::ir::{IntCond, Op};

/// The polynomials of the two checks, with the highest power in the lowest bit.
pub(super) const CRC32: u32 = 0xedb8_8320;
pub(super) const CRC32C: u32 = 0x82f6_3b78;

/// The product without carries, in integers of `bits` bits.
///
/// An ordinary product does, of factors whose set bits are so far apart that no carry from one column
/// reaches the next. So each factor is split into several such.
pub(in super::super) fn carryless_product(
    emit: &mut Emitter,
    x: &Operand,
    y: &Operand,
    bits: u32,
) -> Result<Operand> {
    let width = x.lane_bits();
    let stride =
        (2..).find(|&stride| width.div_ceil(stride) < 1 << stride).unwrap_or(width) as usize;
    let split = |emit: &mut Emitter, factor: &Operand| -> Result<Vec<Operand>> {
        let factor = emit.resized(factor, bits, false)?;
        (0..stride).map(|start| every_nth_bit(emit, &factor, start, stride)).collect()
    };
    let (xs, ys) = (split(emit, x)?, split(emit, y)?);
    let mut product = emit.splat(&xs[0].ty, 0);
    for start in 0..stride {
        let mut columns = emit.splat(&product.ty, 0);
        for (index, x) in xs.iter().enumerate() {
            let term = emit.binary(Op::Mul, x, &ys[(start + stride - index) % stride])?;
            columns = emit.binary(Op::Xor, &columns, &term)?;
        }
        let columns = every_nth_bit(emit, &columns, start, stride)?;
        product = emit.binary(Op::Or, &product, &columns)?;
    }
    Ok(product)
}

fn every_nth_bit(emit: &mut Emitter, x: &Operand, start: usize, stride: usize) -> Result<Operand> {
    let mut limbs = vec![0; x.lane_bits().div_ceil(64) as usize];
    for bit in (start..x.lane_bits() as usize).step_by(stride) {
        limbs[bit / 64] |= 1 << (bit % 64);
    }
    let mask = emit.int_from_limbs(x.lane_bits(), &limbs, 0);
    let mask = emit.broadcast(&mask, &x.ty);
    emit.binary(Op::And, x, &mask)
}

/// The check `crc`, after the bits of `data`.
pub(super) fn crc(
    emit: &mut Emitter,
    polynomial: u32,
    crc: &Operand,
    data: &Operand,
) -> Result<Operand> {
    let mut crc = emit.resized(crc, 32, false)?;
    for start in (0..data.lane_bits()).step_by(32) {
        let word = emit.binary_int(Op::Lshr, data, start.into())?;
        let word = emit.resized(&word, 32, false)?;
        let sum = emit.binary(Op::Xor, &crc, &word)?;
        crc = divided(emit, polynomial, &sum, data.lane_bits().min(32))?;
    }
    Ok(crc)
}

/// `steps` steps of the division. That is linear, so each bit that is shifted out adds a known number,
/// and a vector holds them all.
fn divided(emit: &mut Emitter, polynomial: u32, x: &Operand, steps: u32) -> Result<Operand> {
    let step = |it: u32, _| it >> 1 ^ if it & 1 == 1 { polynomial } else { 0 };
    let effects = emit.numbers(32, (0..steps).map(|bit| (0..steps).fold(1 << bit, step).into()));
    let bits = emit.numbers(32, (0..steps).map(|bit| 1 << bit));
    let copies = emit.lane(x, 0);
    let copies = emit.broadcast(&copies, &bits.ty);
    let present = emit.binary(Op::And, &copies, &bits)?;
    let is_set = emit.test(Op::Icmp(IntCond::Eq), &present, &bits)?;
    let zero = emit.splat(&bits.ty, 0);
    let terms = emit.choose(&is_set, &effects, &zero)?;
    let sum = emit.reduce(Op::Xor, &terms)?;
    if steps == 32 {
        return Ok(sum);
    }
    let kept = emit.binary_int(Op::Lshr, x, steps.into())?;
    emit.binary(Op::Xor, &kept, &sum)
}
