//! SSE4.2's comparisons of strings, `pcmpistr*` and `pcmpestr*`. Sets of lanes are the bits of an `i32`.

use super::super::super::emit::{Emitter, Operand};
use super::super::super::types::Ty;
use super::super::{Lowered, immediate};
use crate::Result;
use crate::ir::{IntCond, Op, Type, Value};

/// The bits of the control byte. Two more say [how to compare](matches).
const WORDS: usize = 1;
const SIGNED: usize = 2;
const NEGATED: usize = 16;
const ONLY_VALID: usize = 32;
/// For an index, the last in place of the first. For a mask, lanes in place of bits.
const OTHER_FORM: usize = 64;

struct Text {
    lanes: Operand,
    length: Value,
    /// The lanes before the end.
    valid: Value,
}

pub(super) fn table(emit: &mut Emitter, name: &str, args: &[Operand], _: &Ty) -> Lowered {
    let (pattern, text, control) = match (name.get(..8), args) {
        (Some("pcmpistr"), [x, y, control]) => ((x, None), (y, None), control),
        (Some("pcmpestr"), [x, m, y, n, control]) => ((x, Some(m)), (y, Some(n)), control),
        _ => return Ok(None),
    };
    let control = immediate(emit, control)?;
    let pattern = Text::new(emit, pattern, control)?;
    let text = Text::new(emit, text, control)?;
    let count = text.lanes.count() as i64;
    let mut found = matches(emit, &pattern, &text, control)?;
    if control & NEGATED != 0 {
        let all = emit.func.int(Type::I32, (1 << count) - 1);
        found = emit.op(Op::Xor, found, if control & ONLY_VALID != 0 { text.valid } else { all });
    }
    let flag = match name[8..].trim_end_matches("128") {
        "i" => return Ok(Some(Operand::new(Ty::Int(32), index(emit, found, count, control)))),
        "m" => return mask(emit, found, &text.lanes, control).map(Some),
        "ia" => {
            let is_full = emit.op(Op::Icmp(IntCond::Eq), text.length, count);
            let has_none = emit.op(Op::Icmp(IntCond::Eq), found, 0);
            emit.op(Op::And, is_full, has_none)
        }
        "ic" => emit.op(Op::Icmp(IntCond::Ne), found, 0),
        "io" => emit.folded(Op::Trunc, Type::I1, &[found]),
        "is" => emit.op(Op::Icmp(IntCond::Ult), pattern.length, count),
        "iz" => emit.op(Op::Icmp(IntCond::Ult), text.length, count),
        _ => return Ok(None),
    };
    Ok(Some(emit.resize(&Operand::bool(flag), 32, false)))
}

impl Text {
    /// Without a length, the text ends at its first zero.
    fn new(
        emit: &mut Emitter,
        (x, length): (&Operand, Option<&Operand>),
        control: usize,
    ) -> Result<Self> {
        x.expect(&Ty::vector(Ty::Int(8), 16))?;
        let lanes = emit.regrouped(x, if control & WORDS != 0 { 16 } else { 8 })?;
        let count = lanes.count() as i64;
        let length = match length {
            Some(length) => {
                length.expect(&Ty::Int(32))?;
                let size = emit.absolute(length)?;
                emit.binary_int(Op::Umin, &size, count)?.value()
            }
            None => {
                let zero = emit.splat(&lanes.ty, 0);
                let zeros = lanes_where(emit, IntCond::Eq, &lanes, &zero)?;
                index(emit, zeros, count, 0)
            }
        };
        let one = emit.func.int(Type::I32, 1);
        let end = emit.op(Op::Shl, one, length);
        Ok(Self { lanes, length, valid: emit.op(Op::Sub, end, 1) })
    }

    /// The lanes for which `cond` holds with the lane `at` of `pattern`.
    fn compared(
        &self,
        emit: &mut Emitter,
        cond: IntCond,
        pattern: &Text,
        at: usize,
    ) -> Result<Value> {
        let copies = emit.slice(&pattern.lanes, at, 0, self.lanes.count())?;
        let found = lanes_where(emit, cond, &self.lanes, &copies)?;
        Ok(emit.op(Op::And, found, self.valid))
    }
}

/// The lanes of `text` that are in the set `pattern`; in one of its ranges; the same as it; or its start.
fn matches(emit: &mut Emitter, pattern: &Text, text: &Text, control: usize) -> Result<Value> {
    use IntCond::*;
    let count = text.lanes.count();
    let all = (1 << count) - 1;
    let kind = control >> 2 & 3;
    if kind == 2 {
        let same = lanes_where(emit, Eq, &pattern.lanes, &text.lanes)?;
        let in_both = emit.op(Op::And, pattern.valid, text.valid);
        let in_either = emit.op(Op::Or, pattern.valid, text.valid);
        let (same, in_neither) =
            (emit.op(Op::And, same, in_both), emit.op(Op::Xor, in_either, all));
        return Ok(emit.op(Op::Or, same, in_neither));
    }
    let [at_least, at_most] = if control & SIGNED != 0 { [Sge, Sle] } else { [Uge, Ule] };
    let mut found = emit.func.int(Type::I32, if kind == 3 { all } else { 0 });
    for at in (0..count).filter(|at| kind != 1 || at % 2 == 1) {
        let here = text.compared(emit, if kind == 1 { at_most } else { Eq }, pattern, at)?;
        let with_here = match kind {
            0 => emit.op(Op::Or, found, here),
            1 => {
                let above = text.compared(emit, at_least, pattern, at - 1)?;
                let between = emit.op(Op::And, above, here);
                emit.op(Op::Or, found, between)
            }
            // What lies beyond the register may yet match.
            _ => {
                let or_beyond = emit.op(Op::Or, here, !all);
                let starts = emit.op(Op::Ashr, or_beyond, at as i64);
                emit.op(Op::And, found, starts)
            }
        };
        let is_valid = emit.op(Op::Icmp(Ugt), pattern.length, at as i64);
        found = emit.build().select(is_valid, with_here, found);
    }
    Ok(found)
}

fn lanes_where(emit: &mut Emitter, cond: IntCond, x: &Operand, y: &Operand) -> Result<Value> {
    let holds = emit.test(Op::Icmp(cond), x, y)?;
    let bits = emit.pack(&holds);
    Ok(emit.resize(&bits, 32, false).value())
}

/// The first or the last of the lanes `found`, or `count` if there is none.
fn index(emit: &mut Emitter, found: Value, count: i64, control: usize) -> Value {
    if control & OTHER_FORM == 0 {
        let or_end = emit.op(Op::Or, found, 1 << count);
        return emit.folded(Op::Cttz, Type::I32, &[or_end]);
    }
    let above = emit.folded(Op::Ctlz, Type::I32, &[found]);
    let last = emit.op(Op::Xor, above, 31);
    let has_some = emit.op(Op::Icmp(IntCond::Ne), found, 0);
    emit.build().select(has_some, last, count)
}

fn mask(emit: &mut Emitter, found: Value, lanes: &Operand, control: usize) -> Result<Operand> {
    let found = Operand::new(Ty::Int(32), found);
    let whole = if control & OTHER_FORM == 0 {
        emit.resize(&found, 128, false)
    } else {
        let bits = emit.resize(&found, lanes.count() as u32, false);
        let is_set = emit.regrouped(&bits, 1)?;
        emit.resized(&is_set, lanes.lane_bits(), true)?
    };
    emit.regrouped(&whole, 8)
}
