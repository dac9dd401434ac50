//! Vectors, as far as the targets agree on them.
//!
//! [`legalize`] leaves only what the target selects. It runs last before selection, since whether a
//! target has an instruction may depend on how an operand was made.

pub(super) mod known;
pub(super) mod shuffle;

use known::Count;

use super::Machine;
use crate::ir::{Function, Inst, IntCond, Lanes, Narrowing, Op, Symbols, Type, Value, Widening};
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
            (Op::Rotl | Op::Rotr, &[x, count]) if is_lacking(func, inst) => {
                rotate_by_shifts(func, inst, x, count)
            }
            (Op::Reduce(how), &[x]) if is_lacking(func, inst) => {
                reduce_by_halves(func, inst, how.op(), x)
            }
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
    let factors = |half: Value| {
        let (Op::Lshr | Op::Ashr, &[product, count]) = func.def_view(half)? else { return None };
        let (Op::Mul, &[x, y]) = func.def_view(product)? else { return None };
        let (how, factors) = known::widened_alike(func, [x, y])?;
        let is_upper =
            func.ty(half) == Type::I32x4 && Count::of(func, count) == Count::Constant(16);
        is_upper.then_some((how, factors))
    };
    let (low, low_factors) = factors(halves[0])?;
    let (high, _) = factors(halves[1]).filter(|it| it.1 == low_factors)?;
    let op = match (low, high) {
        (Widening::Slow, Widening::Shigh) => Op::Smulh,
        (Widening::Ulow, Widening::Uhigh) => Op::Umulh,
        _ => return None,
    };
    func.rewrite(narrow, op, &low_factors);
    Some(())
}

fn rotate_by_shifts(func: &mut Function, rotate: Inst, x: Value, count: Value) {
    let ty = func.ty(x);
    let shifts =
        if func.op(rotate) == Op::Rotl { [Op::Shl, Op::Lshr] } else { [Op::Lshr, Op::Shl] };
    let form = Count::of(func, count);
    let mut build = func.before(rotate);
    let rest = if let Count::Splat(count) = form {
        let zero = build.int(ty.lane(), 0);
        let rest = build.binary(Op::Sub, zero, count);
        build.splat(ty, rest)
    } else {
        let zero = build.int(ty, 0);
        build.binary(Op::Sub, zero, count)
    };
    let parts = [build.binary(shifts[0], x, count), build.binary(shifts[1], x, rest)];
    func.rewrite(rotate, Op::Or, &parts);
}

/// Combines the upper half of the lanes that are left with the lower, until one is left.
fn reduce_by_halves(func: &mut Function, reduce: Inst, op: Op, mut x: Value) {
    let ty = func.ty(x);
    let count = ty.lanes() as u8;
    let mut build = func.before(reduce);
    let zero = build.int(ty, 0);
    for step in (0..count.ilog2()).rev() {
        let indices: Lanes<u8> = (0..count).map(|lane| lane + (1 << step)).collect();
        let upper = build.shuffle(x, zero, &indices);
        x = build.binary(op, x, upper);
    }
    func.rewrite(reduce, Op::Extract(0), &[x]);
}
