//! The instructions for AES, its field and SHA, and the product without carries.

use super::super::super::emit::{Emitter, Operand};
use super::super::super::types::Ty;
use super::super::sha::{self, Mix};
use super::super::{Lowered, aes, carryless_product, immediate};
use crate::Result;
use crate::ir::{Op, Type, Value};

pub(super) fn table(emit: &mut Emitter, name: &str, args: &[Operand], _: &Ty) -> Lowered {
    let done = match (name, args) {
        ("pclmulqdq", [x, y, control]) if x.count() == 2 && y.count() == 2 => {
            let control = immediate(emit, control)?;
            let (x, y) = (emit.lane(x, control & 1), emit.lane(y, control >> 4 & 1));
            carryless_product(emit, &x, &y, 128)?
        }
        ("aesenc" | "aesenclast" | "aesdec" | "aesdeclast", [x, key]) => {
            let inverse = name.starts_with("aesdec");
            let (state, key) = (emit.regrouped(x, 8)?, emit.regrouped(key, 8)?);
            let mut state = aes::substitute(emit, &state, inverse)?;
            if !name.ends_with("last") {
                state = aes::mix_columns(emit, &state, inverse)?;
            }
            emit.binary(Op::Xor, &state, &key)?
        }
        ("aesimc", [x]) => {
            let state = emit.regrouped(x, 8)?;
            aes::mix_columns(emit, &state, true)?
        }
        ("aeskeygenassist", [x, constant]) => {
            let constant = immediate(emit, constant)? as i64;
            let key = emit.regrouped(x, 8)?;
            let key = aes::sub_bytes(emit, &key, false)?;
            // The second word and the fourth, each as it is and then rotated by a byte.
            let words = emit.permute(&key, &key, 16, |at| (at & 8) + 4 + (at + at / 4 % 2) % 4)?;
            let constants =
                emit.numbers(8, (0..16).map(|at| if at % 8 == 4 { constant } else { 0 }));
            emit.binary(Op::Xor, &words, &constants)?
        }
        ("vgf2p8mulb", [x, y]) => return aes::product(emit, x, y).map(Some),
        ("vgf2p8affineqb" | "vgf2p8affineinvqb", [x, matrices, constant]) => {
            let x = if name.contains("inv") { aes::inverted(emit, x)? } else { x.clone() };
            return affine(emit, &x, matrices, immediate(emit, constant)?).map(Some);
        }
        _ => return hashes(emit, name, args),
    };
    emit.regrouped(&done, 64).map(Some)
}

/// Each byte of `x` times the matrix of bits in the same half of `matrices`, plus `constant`.
fn affine(emit: &mut Emitter, x: &Operand, matrices: &Operand, constant: usize) -> Result<Operand> {
    let mut bits = emit.splat(&x.ty, 0);
    for row in 0..8 {
        let rows = emit.permute(matrices, matrices, 16, |at| (at & 8) + row)?;
        let products = emit.binary(Op::And, x, &rows)?;
        let count = emit.unary(Op::Ctpop, &products)?;
        let parity = emit.binary_int(Op::And, &count, 1)?;
        let earlier = emit.binary(Op::Add, &bits, &bits)?;
        bits = emit.binary(Op::Or, &earlier, &parity)?;
    }
    emit.binary_int(Op::Xor, &bits, constant as i64)
}

fn hashes(emit: &mut Emitter, name: &str, args: &[Operand]) -> Lowered {
    let words = match (name, args) {
        ("sha256msg1", [x, y]) => return sha::sha256_sums(emit, x, y).map(Some),
        ("sha256msg2", [x, y]) => return sha::sha256_schedule(emit, x, y).map(Some),
        ("sha256rnds2", [x, y, inputs]) => {
            let ([c, d, g, h], [a, b, e, f]) = (backwards(emit, x)?, backwards(emit, y)?);
            let inputs = sha::words(emit, inputs)?;
            let [a, b, _, _, e, f, ..] =
                sha::sha256_rounds(emit, [a, b, c, d, e, f, g, h], &inputs[..2]);
            [a, b, e, f]
        }
        ("sha1msg1", [x, y]) => {
            let later = emit.permute(y, x, 4, |at| at + 2)?;
            return emit.binary(Op::Xor, x, &later).map(Some);
        }
        ("sha1msg2", [x, y]) => {
            let (sums, last) = (backwards(emit, x)?, backwards(emit, y)?);
            sha::sha1_schedule(emit, sums, last)
        }
        ("sha1nexte", [x, y]) => {
            let ([a, ..], mut inputs) = (backwards(emit, x)?, backwards(emit, y)?);
            let e = emit.op(Op::Rotl, a, 30);
            inputs[0] = emit.op(Op::Add, inputs[0], e);
            inputs
        }
        ("sha1rnds4", [x, y, quarter]) => {
            let (how, constant) = match immediate(emit, quarter)? & 3 {
                0 => (Mix::Choose, 0x5a82_7999),
                1 => (Mix::Parity, 0x6ed9_eba1),
                2 => (Mix::Majority, 0x8f1b_bcdc),
                _ => (Mix::Parity, 0xca62_c1d6),
            };
            let inputs = emit.binary_int(Op::Add, y, constant)?;
            let ([a, b, c, d], inputs) = (backwards(emit, x)?, backwards(emit, &inputs)?);
            // The first input has `e` in it.
            let e = emit.func.int(Type::I32, 0);
            sha::sha1_rounds(emit, how, [a, b, c, d, e], inputs)
        }
        _ => return Ok(None),
    };
    Ok(Some(sha::vector(emit, [words[3], words[2], words[1], words[0]])))
}

/// The words of `x` from the last lane on, which is where these instructions have the first.
fn backwards(emit: &mut Emitter, x: &Operand) -> Result<[Value; 4]> {
    sha::words(emit, x).map(|[d, c, b, a]| [a, b, c, d])
}
