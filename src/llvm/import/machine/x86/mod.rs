//! `llvm.x86.*`, from SSE to AVX-512, as Intel's manual defines the instructions.

mod avx512;
mod crypto;
mod float;
mod integer;
mod memory;
mod scalar;
mod strings;

use super::super::emit::{Emitter, Operand};
use super::super::types::Ty;
use super::{Lowered, look_in};
use crate::Result;
use crate::ir::{IntCond, Op};

/// The extensions whose names come first. An instruction means the same in each.
const EXTENSIONS: [&str; 12] =
    ["mmx", "sse", "sse2", "sse3", "ssse3", "sse41", "sse42", "avx", "avx2", "fma", "bmi", "aesni"];

pub(super) fn intrinsic(emit: &mut Emitter, name: &str, args: &[Operand], result: &Ty) -> Lowered {
    let name = name.trim_end_matches(".128").trim_end_matches(".256").trim_end_matches(".512");
    let name = match name.split_once('.') {
        Some(("avx512", name)) => match avx512::table(emit, name, args, result)? {
            None if !args.iter().any(|arg| arg.ty.is_mask()) => name,
            done => return Ok(done),
        },
        Some((extension, name)) if EXTENSIONS.contains(&extension) => name,
        _ => name,
    };
    // The forms for MMX registers have the same names.
    if args.iter().any(|arg| arg.ty.lane_count().is_some() && arg.bits() < 128) {
        return Ok(None);
    }
    let tables = [scalar::table, memory::table, float::conversions, across_halves, in_each_half];
    look_in(&tables, emit, name, args, result)
}

/// On more than 128 bits, most instructions do the same to each half.
fn in_each_half(emit: &mut Emitter, name: &str, args: &[Operand], result: &Ty) -> Lowered {
    let widest = args.iter().map(Operand::bits).max().unwrap_or(0);
    if widest <= 128 {
        let tables = [integer::table, float::table, strings::table, crypto::table];
        return look_in(&tables, emit, name, args, result);
    }
    let mut halves = Vec::new();
    for index in 0..2 {
        let half = |arg: &Operand| match arg.bits() {
            bits if bits == widest => emit.slice(arg, index * arg.count() / 2, 1, arg.count() / 2),
            8 if name == "mpsadbw" => emit.binary_int(Op::Lshr, arg, 3 * index as i64),
            _ => Ok(arg.clone()),
        };
        let args = args.iter().map(half).collect::<Result<Vec<_>>>()?;
        let Some(half) = in_each_half(emit, name, &args, result)? else { return Ok(None) };
        halves.push(half);
    }
    emit.concatenate(&halves).map(Some)
}

fn across_halves(emit: &mut Emitter, name: &str, args: &[Operand], _: &Ty) -> Lowered {
    match (stem(name), args) {
        ("movmsk" | "pmovmskb", [x]) => {
            let ints = emit.as_ints(x)?;
            let signs = emit.top_bits(&ints);
            emit.resized(&signs, 32, false)
        }
        ("permd" | "permps", [x, indices]) => permute_by(emit, x, indices),
        (name @ ("ptestz" | "ptestc" | "ptestnzc" | "vtestz" | "vtestc" | "vtestnzc"), [x, y]) => {
            test(emit, name, x, y)
        }
        _ => return Ok(None),
    }
    .map(Some)
}

/// The name without the letters for the type of the lanes: `psll` of `psll.w`.
fn stem(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}

/// Whether `y` has no bit inside `x` (`z`), none outside (`c`), or some of each. `vtest` sees only signs.
fn test(emit: &mut Emitter, name: &str, x: &Operand, y: &Operand) -> Result<Operand> {
    let (x, y) = (emit.as_ints(x)?, emit.as_ints(y)?);
    let inside = emit.binary(Op::And, &x, &y)?;
    let outside = emit.binary(Op::Xor, &y, &inside)?;
    let has_some = |emit: &mut Emitter, bits: &Operand| {
        let is_set = if name.starts_with('v') {
            emit.test_int(IntCond::Slt, bits, 0)?
        } else {
            let bytes = emit.regrouped(bits, 8)?;
            emit.test_int(IntCond::Ne, &bytes, 0)?
        };
        emit.reduce(Op::Or, &is_set)
    };
    let holds = if name.ends_with("nzc") {
        let both = [has_some(emit, &inside)?, has_some(emit, &outside)?];
        emit.binary(Op::And, &both[0], &both[1])?
    } else {
        let some = has_some(emit, if name.ends_with('z') { &inside } else { &outside })?;
        emit.binary_int(Op::Xor, &some, 1)?
    };
    emit.resized(&holds, 32, false)
}

/// The pieces of `x`, each as wide as an index, that the low bits of `indices` pick.
fn permute_by(emit: &mut Emitter, x: &Operand, indices: &Operand) -> Result<Operand> {
    let size = indices.lane_bits().div_ceil(8);
    let numbers = emit.binary_int(Op::And, indices, i64::from(x.bits() / 8 / size) - 1)?;
    let starts = emit.binary_int(Op::Mul, &numbers, 0x0101_0101_0101_0101 * i64::from(size))?;
    let bytes = emit.binary_int(Op::Add, &starts, 0x0706_0504_0302_0100)?;
    let (table, bytes) = (emit.regrouped(x, 8)?, emit.regrouped(&bytes, 8)?);
    let found = emit.look_up(&table, &bytes)?;
    let count = indices.bits() / x.lane_bits();
    emit.cast(Op::Bitcast, &found, &Ty::vector(x.ty.lane().clone(), count.max(1).into()))
}

/// Whether the top bit of each lane is set.
fn signs(emit: &mut Emitter, x: &Operand) -> Result<Operand> {
    let ints = emit.as_ints(x)?;
    emit.test_int(IntCond::Slt, &ints, 0)
}

/// `x` where `keep` has the lane's bit, and zero elsewhere.
fn keep_lanes(emit: &mut Emitter, x: &Operand, keep: usize) -> Result<Operand> {
    let zero = emit.splat(&x.ty, 0);
    emit.permute(x, &zero, x.count(), |at| if keep >> at & 1 == 1 { at } else { x.count() + at })
}
