//! The instructions for CRC-32, AES, SHA-1, SHA-256 and SHA-3.

use super::super::super::emit::{Emitter, Operand};
use super::super::super::types::Ty;
use super::super::polynomial::{CRC32, CRC32C, crc};
use super::super::sha::{self, Mix};
use super::super::{Lowered, aes, immediate};
use crate::Result;
use crate::ir::Op;

pub(super) fn table(emit: &mut Emitter, name: &str, args: &[Operand], _: &Ty) -> Lowered {
    match (name, args) {
        (_, [so_far, data]) if name.starts_with("crc32") => {
            let Some(size) = name.chars().last().and_then(|it| "bhwx".find(it)) else {
                return Ok(None);
            };
            let data = emit.resized(data, 8 << size, false)?;
            crc(emit, if name.starts_with("crc32c") { CRC32C } else { CRC32 }, so_far, &data)
        }
        ("aese" | "aesd", [x, key]) => {
            let state = emit.binary(Op::Xor, x, key)?;
            aes::substitute(emit, &state, name == "aesd")
        }
        ("aesmc" | "aesimc", [x]) => aes::mix_columns(emit, x, name == "aesimc"),
        ("sha1h", [x]) => emit.binary_int(Op::Rotl, x, 30),
        ("sha1c", [x, e, inputs]) => sha1_rounds(emit, Mix::Choose, [x, e, inputs]),
        ("sha1p", [x, e, inputs]) => sha1_rounds(emit, Mix::Parity, [x, e, inputs]),
        ("sha1m", [x, e, inputs]) => sha1_rounds(emit, Mix::Majority, [x, e, inputs]),
        ("sha1su0", [x, y, z]) => {
            let later = emit.permute(x, y, 4, |at| at + 2)?;
            parity(emit, [x, &later, z])
        }
        ("sha1su1", [x, y]) => {
            let (sums, last) = (sha::words(emit, x)?, sha::words(emit, y)?);
            let words = sha::sha1_schedule(emit, sums, last);
            Ok(sha::vector(emit, words))
        }
        ("sha256h", [x, y, inputs]) | ("sha256h2", [y, x, inputs]) => {
            let ([a, b, c, d], [e, f, g, h]) = (sha::words(emit, x)?, sha::words(emit, y)?);
            let inputs = sha::words(emit, inputs)?;
            let [a, b, c, d, e, f, g, h] =
                sha::sha256_rounds(emit, [a, b, c, d, e, f, g, h], &inputs);
            Ok(sha::vector(emit, if name == "sha256h" { [a, b, c, d] } else { [e, f, g, h] }))
        }
        ("sha256su0", [x, y]) => sha::sha256_sums(emit, x, y),
        ("sha256su1", [x, y, last]) => {
            let later = emit.permute(y, last, 4, |at| at + 1)?;
            let sums = emit.binary(Op::Add, x, &later)?;
            sha::sha256_schedule(emit, &sums, last)
        }
        ("eor3s" | "eor3u", [x, y, z]) => parity(emit, [x, y, z]),
        ("bcaxs" | "bcaxu", [x, y, z]) => {
            let both = emit.binary(Op::And, y, z)?;
            parity(emit, [x, y, &both])
        }
        ("rax1", [x, y]) => {
            let rotated = emit.binary_int(Op::Rotl, y, 1)?;
            emit.binary(Op::Xor, x, &rotated)
        }
        ("xar", [x, y, count]) => {
            let sum = emit.binary(Op::Xor, x, y)?;
            emit.binary_int(Op::Rotr, &sum, immediate(emit, count)? as i64)
        }
        _ => return Ok(None),
    }
    .map(Some)
}

fn sha1_rounds(emit: &mut Emitter, how: Mix, [x, e, inputs]: [&Operand; 3]) -> Result<Operand> {
    e.expect(&Ty::Int(32))?;
    let ([a, b, c, d], inputs) = (sha::words(emit, x)?, sha::words(emit, inputs)?);
    let words = sha::sha1_rounds(emit, how, [a, b, c, d, e.value()], inputs);
    Ok(sha::vector(emit, words))
}

fn parity(emit: &mut Emitter, [x, y, z]: [&Operand; 3]) -> Result<Operand> {
    let two = emit.binary(Op::Xor, x, y)?;
    emit.binary(Op::Xor, &two, z)
}
