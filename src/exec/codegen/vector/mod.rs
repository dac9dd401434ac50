//! Vectors, as far as the targets agree on them.
//!
//! [`legalize`] leaves only what the target selects. It runs last before selection, since whether a
//! target has an instruction may depend on how an operand was made.

mod expand;
pub(super) mod known;
pub(super) mod needed;
pub(super) mod shuffle;

use super::Machine;
use crate::ir::{Function, Inst, IntCond, Narrowing, Op, Symbols, Type, Value, Widening};
use crate::transform::{floats, scalarize_where};

/// No block or edge changes.
pub(super) fn legalize(func: &mut Function, symbols: &Symbols, machine: Machine) {
    if !func.has_vectors() {
        return;
    }
    let is_lacking = |func: &Function, inst| !machine.supports(func, inst, symbols);
    for inst in func.inst_list() {
        if !func.is_vector_inst(inst) {
            continue;
        }
        match func.view(inst) {
            (Op::Select, &[condition, x, y]) => select_by_mask(func, inst, condition, [x, y]),
            (Op::Blend, &[mask, x, y]) => _ = find_extreme(func, inst, mask, [x, y]),
            (Op::Narrow(Narrowing::Wrap), &[x, y]) => _ = find_high_product(func, inst, [x, y]),
            (Op::Widen(how), &[x]) => _ = find_high_half(func, inst, how, x),
            (Op::Shuffle, &[x, y, ..]) => _ = join_narrowed(func, inst, [x, y]),
            _ if is_lacking(func, inst) => expand::expand(func, inst),
            _ => {}
        }
    }
    scalarize_where(func, is_lacking);
    floats::expand_where(func, is_lacking);
}

fn select_by_mask(func: &mut Function, select: Inst, condition: Value, [x, y]: [Value; 2]) {
    let ty = func.ty(x).compared();
    let mut build = func.before(select);
    let lane = build.cast(Op::Sext, condition, Type::I32);
    let mut mask = build.splat(Type::I32x4, lane);
    if ty != Type::I32x4 {
        mask = build.cast(Op::Bitcast, mask, ty);
    }
    func.rewrite(select, Op::Blend, &[mask, x, y]);
}

/// `x < y ? x : y` is a minimum.
fn find_extreme(func: &mut Function, blend: Inst, mask: Value, [x, y]: [Value; 2]) -> Option<()> {
    let cond = match func.def_view(mask)? {
        (Op::Icmp(cond), compared) if compared == [x, y] => cond,
        (Op::Icmp(cond), compared) if compared == [y, x] => cond.swapped(),
        _ => return None,
    };
    let op = match cond {
        IntCond::Slt | IntCond::Sle => Op::Smin,
        IntCond::Sgt | IntCond::Sge => Op::Smax,
        IntCond::Ult | IntCond::Ule => Op::Umin,
        IntCond::Ugt | IntCond::Uge => Op::Umax,
        IntCond::Eq | IntCond::Ne => return None,
    };
    func.rewrite(blend, op, &[x, y]);
    Some(())
}

/// Widening two `i16x8`, multiplying them and keeping the upper halves is `smulh` or `umulh`.
fn find_high_product(func: &mut Function, narrow: Inst, halves: [Value; 2]) -> Option<()> {
    let product =
        |half| [Op::Lshr, Op::Ashr].iter().find_map(|&op| known::shifted(func, half, op, 16));
    let (signed, factors) = known::word_factors(func, [product(halves[0])?, product(halves[1])?])?;
    func.rewrite(narrow, if signed { Op::Smulh } else { Op::Umulh }, &factors);
    Some(())
}

/// NEON's intrinsics move the high half down before they widen it.
fn find_high_half(func: &mut Function, widen: Inst, how: Widening, x: Value) -> Option<()> {
    let high = match how {
        Widening::Slow => Widening::Shigh,
        Widening::Ulow => Widening::Uhigh,
        Widening::Flow => Widening::Fhigh,
        Widening::Shigh | Widening::Uhigh | Widening::Fhigh => return None,
    };
    let shuffle = func.def(x).filter(|&def| func.op(def) == Op::Shuffle)?;
    let source = func.operands(shuffle)[0];
    let moves_down = known::shuffled_bytes(func, shuffle).into_iter().take(8).eq(8..16);
    moves_down.then(|| func.rewrite(widen, Op::Widen(high), &[source]))
}

/// They also narrow each half by itself, and then join the two.
fn join_narrowed(func: &mut Function, shuffle: Inst, halves: [Value; 2]) -> Option<()> {
    let [Some((op @ Op::Narrow(_), &[x, _])), Some((other, &[y, _]))] =
        halves.map(|it| func.def_view(it))
    else {
        return None;
    };
    let joins = known::shuffled_bytes(func, shuffle).into_iter().eq((0..8).chain(16..24));
    (joins && op == other).then(|| func.rewrite(shuffle, op, &[x, y]))
}
