//! Makes one branch of `x > low && x < high`, whose condition `fold` then makes one comparison.

use irtool::prelude::*;

pub fn join_tests(func: &mut Function, top: Block) -> Option<()> {
    let (first, x, first_cond) = test(func, top)?;
    let &[yes, no] = func.successors(top) else { return None };
    let is_second = |&(inner, outside): &(Block, Block)| {
        inner != top
            && inner != outside
            && func.block_insts(inner).nth(2).is_none()
            && func.single_predecessor(inner) == Some(top)
            && func.successors(inner).contains(&outside)
            && func.phis(outside).all(|phi| func.phi_input(phi, top) == func.phi_input(phi, inner))
    };
    let (inner, outside) = [(yes, no), (no, yes)].into_iter().find(is_second)?;
    let (second, y, second_cond) = test(func, inner)?;
    let inside = *func.successors(inner).iter().find(|&&it| it != outside)?;
    let as_kept = |cond: IntCond, block, on| {
        if func.successors(block)[0] == on { cond } else { cond.negated() }
    };
    let conds = [as_kept(first_cond, top, inner), as_kept(second_cond, inner, inside)];
    let is_upper = |cond| matches!(cond, IntCond::Slt | IntCond::Sle | IntCond::Ult | IntCond::Ule);
    let is_range = x == y
        && conds[0].is_signed() == conds[1].is_signed()
        && is_upper(conds[0]) != is_upper(conds[1]);
    (is_range && func.block_of(second) == inner && func.use_count(func.result(second)) == 1)
        .then_some(())?;
    let bounds = [first, second].map(|it| func.operands(it)[1]);
    let mut build = func.before_terminator(top);
    let [above, below] = [0, 1].map(|at| build.icmp(conds[at], x, bounds[at]));
    let both = build.binary(Op::And, above, below);
    func.set_terminator(top, Op::Br, &[both], &[inside, outside]);
    for phi in Vec::from_iter(func.phis(inside)) {
        func.set_phi_input(phi, top, func.phi_input(phi, inner)?);
    }
    func.remove_block(inner);
    func.remove_if_dead(first);
    Some(())
}

/// The comparison with a constant that ends `block`, what it compares and how, unless it is for equality.
fn test(func: &Function, block: Block) -> Option<(Inst, Value, IntCond)> {
    let (Op::Br, &[condition]) = func.view(func.terminator(block)?) else { return None };
    let (Op::Icmp(cond), &[x, bound]) = func.def_view(condition)? else { return None };
    let is_order = !matches!(cond, IntCond::Eq | IntCond::Ne) && func.ty(x).is_int();
    (is_order && func.as_int(bound).is_some()).then_some((func.def(condition)?, x, cond))
}
