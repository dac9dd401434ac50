//! If-conversion: runs both short arms of a branch, and selects between their results.
//!
//! ```text
//!        br %c, then, join
//! then:  %y = add i64 %x, 1                      %y = add i64 %x, 1
//!        jump join                       =>      %z = select i64 %c, %y, %x
//! join:  %z = phi [%x, top], [%y, then]
//! ```
//!
//! A branch that is well predicted costs next to nothing, and one that is not costs as much as dozens of
//! instructions. So the budget depends on its weights, or else on what it tests. Arms that both end by storing
//! to one address share that store.

use irtool::prelude::*;

/// The most instructions and selects that may replace a branch.
const LOPSIDED: usize = 2;
const ORDINARY: usize = 5;
const ERRATIC: usize = 12;

pub fn if_convert(func: &mut Function, top: Block) -> bool {
    let Some(branch) = func.terminator(top).filter(|&inst| func.op(inst) == Op::Br) else {
        return false;
    };
    // For each way: the block that it enters the join from, and that join.
    let way = |target: Block| match *func.successors(target) {
        [join] if func.predecessors(target).all(|from| from == top) => (target, join),
        _ => (top, target),
    };
    let targets = func.block_operands(branch);
    let [(left, join), (right, other_join)] = [way(targets[0]), way(targets[1])];
    if join != other_join || left == right {
        return false;
    }
    let arms = || [left, right].into_iter().filter(|&arm| arm != top);
    let stores = (arms().count() == 2).then(|| common_stores(func, [left, right])).flatten();
    if !is_cheap(func, branch, arms(), stores, join, [left, right]) {
        return false;
    }
    for inst in Vec::from_iter(arms().flat_map(|arm| func.block_insts(arm))) {
        if !func.op(inst).is_terminator() {
            func.move_before(inst, branch);
        }
    }
    let condition = func.operands(branch)[0];
    if let Some([first, second]) = stores {
        let [x, y] = [first, second].map(|store| func.operands(store)[0]);
        let chosen = func.before(second).select(condition, x, y);
        func.set_operand(second, 0, chosen);
        func.remove(first);
    }
    for phi in func.phis(join).collect::<Vec<_>>() {
        if let (Some(x), Some(y)) = (func.phi_input(phi, left), func.phi_input(phi, right)) {
            let chosen = if x == y { x } else { func.before(branch).select(condition, x, y) };
            func.name_after(chosen, func.result(phi));
            func.set_phi_input(phi, top, chosen);
        }
    }
    func.set_terminator(top, Op::Jump, &[], &[join]);
    arms().for_each(|arm| func.remove_block(arm));
    true
}

/// The stores with which the two arms end, if they write the same bytes.
fn common_stores(func: &Function, arms: [Block; 2]) -> Option<[Inst; 2]> {
    let [first, second] = arms.map(|arm| func.block_insts_rev(arm).nth(1));
    let [(Op::Store(Access::Plain), &[x, p]), (Op::Store(Access::Plain), &[y, q])] =
        [first?, second?].map(|it| func.view(it))
    else {
        return None;
    };
    (func.ty(x) == func.ty(y) && are_alike(func, p, q, 4)).then_some([first?, second?])
}

fn are_alike(func: &Function, x: Value, y: Value, depth: usize) -> bool {
    let are_made_alike = |(first, second): (Inst, Inst)| {
        let mut pairs = func.operands(first).iter().zip(func.operands(second));
        func.op(first) == func.op(second)
            && func.is_speculatable(first)
            && pairs.all(|(&x, &y)| are_alike(func, x, y, depth - 1))
    };
    x == y
        || depth > 0
            && func.ty(x) == func.ty(y)
            && func.def(x).zip(func.def(y)).is_some_and(are_made_alike)
}

fn is_cheap(
    func: &Function,
    branch: Inst,
    arms: impl Iterator<Item = Block>,
    stores: Option<[Inst; 2]>,
    join: Block,
    [left, right]: [Block; 2],
) -> bool {
    let condition = func.operands(branch)[0];
    let work = arms.flat_map(|arm| func.block_insts(arm)).map(|inst| match func.op(inst) {
        Op::Jump | Op::Trunc | Op::Zext => Some(0),
        Op::Ptradd if stores.is_some() => Some(0),
        Op::Store(_) if stores.is_some_and(|it| it[0] == inst) => Some(0),
        Op::Store(_) if stores.is_some_and(|it| it[1] == inst) => {
            select_cost(func, condition, stores?.map(|it| func.operands(it)[0]))
        }
        Op::Fdiv | Op::Sqrt => None,
        op if op.is_division() || !func.is_speculatable(inst) => None,
        Op::Mul | Op::Fadd | Op::Fsub | Op::Fmul => Some(2),
        _ => Some(1),
    });
    let selects = func.phis(join).map(|phi| {
        select_cost(func, condition, [func.phi_input(phi, left)?, func.phi_input(phi, right)?])
    });
    work.chain(selects)
        .try_fold(budget(func, branch), |left, cost| left.checked_sub(cost?))
        .is_some()
}

/// Machines have no conditional move for floats, but they do have a minimum, a maximum and masks.
fn select_cost(func: &Function, condition: Value, [x, y]: [Value; 2]) -> Option<usize> {
    use FloatCond::{Ogt, Olt, Uge, Ule};
    match (func.ty(x), func.def_view(condition)) {
        _ if x == y => Some(0),
        (ty, _) if ty.is_vector() => None,
        (ty, _) if !ty.is_float() => Some(1),
        (_, Some((Op::Fcmp(Olt | Ogt | Uge | Ule), compared)))
            if compared == [x, y] || compared == [y, x] =>
        {
            Some(1)
        }
        (_, Some((Op::Fcmp(_), _))) => Some(3),
        _ => None,
    }
}

fn budget(func: &Function, branch: Inst) -> usize {
    match func.weights(branch) {
        Some(&[x, y]) if x.min(y) < x.max(y) / 50 => LOPSIDED,
        Some(&[x, y]) if x.min(y) > x.max(y) / 6 => ERRATIC,
        None if is_erratic(func, func.operands(branch)[0]) => ERRATIC,
        _ => ORDINARY,
    }
}

/// A bit of a number that was computed, the order of two that were, or that of an array's element, is as a rule a
/// matter of chance. Flags in memory, and other tests against a constant, tend to come out as they did last time.
fn is_erratic(func: &Function, condition: Value) -> bool {
    let is_loaded = |value| matches!(func.def_view(value), Some((Op::Load(_), _)));
    match func.def_view(condition) {
        Some((Op::Icmp(IntCond::Eq | IntCond::Ne), &[x, _])) => match func.def_view(x) {
            Some((Op::And, &[number, mask])) => {
                func.def(number).is_some() && (func.as_int(mask) == Some(1) || !is_loaded(number))
            }
            _ => false,
        },
        Some((Op::Icmp(_), &[x, y])) => {
            let are_computed = func.def(x).and(func.def(y)).is_some();
            func.ty(x).is_int() && (are_computed || is_element(func, x) || is_element(func, y))
        }
        Some((op, _)) => matches!(op, Op::Fcmp(_) | Op::Trunc),
        None => false,
    }
}

fn is_element(func: &Function, value: Value) -> bool {
    let value = match func.def_view(value) {
        Some((Op::Sext | Op::Zext, &[narrow])) => narrow,
        _ => value,
    };
    let Some((Op::Load(_), &[address])) = func.def_view(value) else { return false };
    matches!(func.def_view(address), Some((Op::Ptradd, &[_, offset])) if func.is_register(offset))
}
