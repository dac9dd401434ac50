//! If-conversion: runs both short arms of a branch, and selects between their results.
//!
//! ```text
//!        br %c, then, join
//! then:  %y = add i64 %x, 1                      %y = add i64 %x, 1
//!        jump join                       =>      %z = select i64 %c, %y, %x
//! join:  %z = phi [%x, top], [%y, then]
//! ```

use irtool::prelude::*;

/// The most instructions and selects that may replace a branch. A branch that is well predicted costs
/// next to nothing, so this is low.
const BUDGET: usize = 5;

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
    let arms = || [left, right].into_iter().filter(|&arm| arm != top);
    if join != other_join || left == right || !is_cheap(func, branch, arms(), join, [left, right]) {
        return false;
    }

    for arm in arms() {
        for inst in func.block_inst_list(arm) {
            if !func.op(inst).is_terminator() {
                func.move_before(inst, branch);
            }
        }
    }
    let condition = func.operands(branch)[0];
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

fn is_cheap(
    func: &Function,
    branch: Inst,
    arms: impl Iterator<Item = Block>,
    join: Block,
    [left, right]: [Block; 2],
) -> bool {
    let work = arms.flat_map(|arm| func.block_insts(arm)).map(|inst| match func.op(inst) {
        Op::Jump => 0,
        Op::Fdiv | Op::Sqrt => BUDGET + 1,
        op if op.is_division() || !func.is_speculatable(inst) => BUDGET + 1,
        _ => 1,
    });
    let is_extreme = |phi| {
        let inputs = [left, right].map(|from| func.phi_input(phi, from));
        let [Some(x), Some(y)] = inputs else { return false };
        picks_extreme(func, func.operands(branch)[0], [x, y])
    };
    // Machines have no conditional move for floats, but they do have a minimum and a maximum.
    let selects = func.phis(join).map(|phi| match func.ty(func.result(phi)) {
        _ if func.phi_input(phi, left) == func.phi_input(phi, right) => 0,
        ty if ty.is_vector() => BUDGET + 1,
        ty if ty.is_float() && !is_extreme(phi) => BUDGET + 1,
        _ => 1,
    });
    work.chain(selects).try_fold(BUDGET, usize::checked_sub).is_some()
}

/// Whether `condition` orders just the two floats that it chooses between, as in `x < y ? x : y`.
fn picks_extreme(func: &Function, condition: Value, [x, y]: [Value; 2]) -> bool {
    use FloatCond::{Ogt, Olt, Uge, Ule};
    let Some((Op::Fcmp(Olt | Ogt | Uge | Ule), compared)) = func.def_view(condition) else {
        return false;
    };
    compared == [x, y] || compared == [y, x]
}
