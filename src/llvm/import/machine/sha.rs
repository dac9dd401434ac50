//! The steps of SHA-1 and SHA-256 (FIPS 180-4), on words of 32 bits, the first of which is `a`.

use super::super::emit::{Emitter, Operand};
use super::super::types::Ty;
use crate::Result;
use crate::ir::{Op, Value};

/// How a round of SHA-1 combines three words.
#[derive(Clone, Copy)]
pub(super) enum Mix {
    Choose,
    Parity,
    Majority,
}

pub(super) fn words(emit: &mut Emitter, x: &Operand) -> Result<[Value; 4]> {
    x.expect(&Ty::vector(Ty::Int(32), 4))?;
    Ok([0, 1, 2, 3].map(|at| emit.lane(x, at).value()))
}

pub(super) fn vector(emit: &mut Emitter, words: [Value; 4]) -> Operand {
    emit.vector(&words.map(|word| Operand::new(Ty::Int(32), word)))
}

/// A round for each of `inputs`, which are words of the message plus the constant.
pub(super) fn sha1_rounds(
    emit: &mut Emitter,
    how: Mix,
    state: [Value; 5],
    inputs: [Value; 4],
) -> [Value; 4] {
    let [a, b, c, d, _] = inputs.into_iter().fold(state, |[a, b, c, d, e], input| {
        let terms = [input, e, mix(emit, how, [b, c, d]), emit.op(Op::Rotl, a, 5)];
        [combined(emit, Op::Add, &terms), a, emit.op(Op::Rotl, b, 30), c, d]
    });
    [a, b, c, d]
}

/// The next four words of the message, from the `last` four and the `sums` of the earlier ones.
pub(super) fn sha1_schedule(emit: &mut Emitter, sums: [Value; 4], last: [Value; 4]) -> [Value; 4] {
    let mut words = last.to_vec();
    for sum in sums {
        let sum = emit.op(Op::Xor, sum, words[words.len() - 3]);
        words.push(emit.op(Op::Rotl, sum, 1));
    }
    [words[4], words[5], words[6], words[7]]
}

pub(super) fn sha256_rounds(emit: &mut Emitter, state: [Value; 8], inputs: &[Value]) -> [Value; 8] {
    inputs.iter().fold(state, |[a, b, c, d, e, f, g, h], &input| {
        let chosen = mix(emit, Mix::Choose, [e, f, g]);
        let terms = [input, h, chosen, sigma(emit, e, [6, 11, 25], Op::Rotr)];
        let first = combined(emit, Op::Add, &terms);
        let majority = mix(emit, Mix::Majority, [a, b, c]);
        let terms = [first, majority, sigma(emit, a, [2, 13, 22], Op::Rotr)];
        [combined(emit, Op::Add, &terms), a, b, c, emit.op(Op::Add, d, first), e, f, g]
    })
}

/// What the words `x`, and the first of the `next`, add to the words sixteen places on.
pub(super) fn sha256_sums(emit: &mut Emitter, x: &Operand, next: &Operand) -> Result<Operand> {
    let later = emit.permute(x, next, 4, |at| at + 1)?;
    let terms = words(emit, &later)?.map(|word| sigma(emit, word, [7, 18, 3], Op::Lshr));
    let terms = vector(emit, terms);
    emit.binary(Op::Add, x, &terms)
}

/// As [`sha1_schedule`].
pub(super) fn sha256_schedule(
    emit: &mut Emitter,
    sums: &Operand,
    last: &Operand,
) -> Result<Operand> {
    let mut all = words(emit, last)?.to_vec();
    for sum in words(emit, sums)? {
        let term = sigma(emit, all[all.len() - 2], [17, 19, 10], Op::Lshr);
        all.push(emit.op(Op::Add, sum, term));
    }
    Ok(vector(emit, [all[4], all[5], all[6], all[7]]))
}

fn mix(emit: &mut Emitter, how: Mix, [x, y, z]: [Value; 3]) -> Value {
    let differing = emit.op(Op::Xor, y, z);
    let chooser = match how {
        Mix::Parity => return emit.op(Op::Xor, x, differing),
        Mix::Choose => x,
        Mix::Majority => emit.op(Op::Xor, x, z),
    };
    let changes = emit.op(Op::And, chooser, differing);
    emit.op(Op::Xor, z, changes)
}

/// The exclusive or of two rotations of `x` and a `third` operation on it.
fn sigma(emit: &mut Emitter, x: Value, counts: [i64; 3], third: Op) -> Value {
    let terms = [(Op::Rotr, counts[0]), (Op::Rotr, counts[1]), (third, counts[2])];
    let terms = terms.map(|(op, count)| emit.op(op, x, count));
    combined(emit, Op::Xor, &terms)
}

fn combined(emit: &mut Emitter, op: Op, terms: &[Value]) -> Value {
    terms[1..].iter().fold(terms[0], |all, &term| emit.op(op, all, term))
}
