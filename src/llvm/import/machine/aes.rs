//! The steps of AES (FIPS 197), on a vector of 16 bytes. No address depends on the data.

use std::sync::LazyLock;

use super::super::emit::{Emitter, Operand};
use crate::Result;
use crate::ir::Op;

/// What `x` to the eighth power is in the field of bytes.
const REDUCED: u8 = 0x1b;

/// The inverse of each byte in the field, and zero for zero.
static INVERSES: LazyLock<[u8; 256]> = LazyLock::new(|| {
    let times_three = |&it: &u8| Some(it ^ it << 1 ^ ((it >> 7) * REDUCED));
    // Three generates the field, so its powers give each inverse.
    let powers: Vec<u8> = std::iter::successors(Some(1), times_three).take(256).collect();
    let mut inverses = [0; 256];
    for (&byte, &inverse) in powers.iter().zip(powers.iter().rev()) {
        inverses[usize::from(byte)] = inverse;
    }
    inverses
});

/// The S-box and its inverse.
static BOXES: LazyLock<[[u8; 256]; 2]> = LazyLock::new(|| {
    let mut boxes = [[0; 256]; 2];
    for (byte, inverse) in (0..=255u8).zip(*INVERSES) {
        let image = (0..5).fold(0x63, |sum, turn| sum ^ inverse.rotate_left(turn));
        boxes[0][usize::from(byte)] = image;
        boxes[1][usize::from(image)] = byte;
    }
    boxes
});

pub(super) fn sub_bytes(emit: &mut Emitter, x: &Operand, inverse: bool) -> Result<Operand> {
    let table = emit.numbers(8, BOXES[usize::from(inverse)].map(i64::from));
    emit.look_up(&table, x)
}

/// `ShiftRows` and `SubBytes`, or their inverses.
pub(super) fn substitute(emit: &mut Emitter, x: &Operand, inverse: bool) -> Result<Operand> {
    let shifted = emit.permute(x, x, 16, |at| at * if inverse { 13 } else { 5 } % 16)?;
    sub_bytes(emit, &shifted, inverse)
}

pub(super) fn mix_columns(emit: &mut Emitter, x: &Operand, inverse: bool) -> Result<Operand> {
    let mut x = x.clone();
    // The inverse matrix is the product of the other with a sparse one.
    if inverse {
        let opposite = turned(emit, &x, 2)?;
        let sum = emit.binary(Op::Xor, &x, &opposite)?;
        let twice = doubled(emit, &sum)?;
        let four_times = doubled(emit, &twice)?;
        x = emit.binary(Op::Xor, &x, &four_times)?;
    }
    let next = turned(emit, &x, 1)?;
    let pair = emit.binary(Op::Xor, &x, &next)?;
    let other_pair = turned(emit, &pair, 2)?;
    let others = emit.binary(Op::Xor, &next, &other_pair)?;
    let twice = doubled(emit, &pair)?;
    emit.binary(Op::Xor, &twice, &others)
}

/// Each byte becomes the one `rows` further down its column.
fn turned(emit: &mut Emitter, x: &Operand, rows: usize) -> Result<Operand> {
    emit.permute(x, x, 16, |at| at / 4 * 4 + (at + rows) % 4)
}

pub(super) fn inverted(emit: &mut Emitter, x: &Operand) -> Result<Operand> {
    let table = emit.numbers(8, INVERSES.map(i64::from));
    emit.look_up(&table, x)
}

/// The product of each two bytes in the field.
pub(super) fn product(emit: &mut Emitter, x: &Operand, y: &Operand) -> Result<Operand> {
    let mut sum = emit.splat(&x.ty, 0);
    for bit in 0..8 {
        let on_top = emit.binary_int(Op::Shl, y, bit)?;
        let mask = emit.binary_int(Op::Ashr, &on_top, 7)?;
        let term = emit.binary(Op::And, x, &mask)?;
        let twice = doubled(emit, &sum)?;
        sum = emit.binary(Op::Xor, &twice, &term)?;
    }
    Ok(sum)
}

fn doubled(emit: &mut Emitter, x: &Operand) -> Result<Operand> {
    let carries = emit.binary_int(Op::Ashr, x, 7)?;
    let reduced = emit.binary_int(Op::And, &carries, REDUCED.into())?;
    let shifted = emit.binary(Op::Add, x, x)?;
    emit.binary(Op::Xor, &shifted, &reduced)
}
