//! Jump threading: a predecessor that settles a block's branch gets a copy of it without the branch.
//!
//! ```text
//! a:     jump test                                   a:     jump yes
//! test:  %c = phi i1 [true, a], [%d, b]      =>      test:  br %d, yes, no
//!        br %c, yes, no
//! ```

use std::collections::BTreeMap;

use irtool::prelude::*;

/// The most instructions in a block that is copied.
const LIMIT: usize = 7;

/// Says how many edges were threaded. All blocks must be reachable, and they are afterwards.
pub fn thread_jumps(func: &mut Function) -> usize {
    let cfg = func.cfg();
    // Everything is decided first, while the function is still in SSA form.
    let mut plans = Vec::new();
    for &block in cfg.reverse_postorder() {
        let sources = cfg.predecessors(block);
        // A second way into a loop would make it irreducible.
        if sources.len() < 2
            || func.successors(block).len() < 2
            || sources.iter().any(|&from| cfg.closes_cycle(from, block))
            || transform::duplication_cost(func, block, LIMIT).is_none()
        {
            continue;
        }
        let mut by_target = BTreeMap::<usize, Vec<Block>>::new();
        for &from in sources {
            if let Some(index) = target_from(func, block, from) {
                by_target.entry(index).or_default().push(from);
            }
        }
        // Each copy starts with all the targets, which must not make a huge switch quadratic.
        if by_target.len() * func.successors(block).len() <= 1024 {
            plans.extend(by_target.into_iter().map(|(index, sources)| (block, index, sources)));
        }
    }

    // Later blocks first, so that a copy of a predecessor inherits its threaded edges.
    let (mut variables, mut changed, mut threaded) = (IdSet::new(), Vec::new(), 0);
    for (block, index, sources) in plans.into_iter().rev() {
        let copy = transform::duplicate_block(func, block, &sources, &mut variables);
        func.set_terminator(copy, Op::Jump, &[], &[func.successors(copy)[index]]);
        changed.extend([block, copy]);
        threaded += sources.len();
    }
    if threaded > 0 {
        transform::remove_unreachable_blocks(func);
        transform::repair_ssa(func, &variables);
        let insts = changed.iter().flat_map(|&block| func.block_insts_rev(block));
        Vec::from_iter(insts).into_iter().for_each(|inst| _ = func.remove_if_dead(inst));
    }
    threaded
}

/// Which target the branch that ends `block` takes when control comes from `from`.
fn target_from(func: &Function, block: Block, from: Block) -> Option<usize> {
    let (op, [x, cases @ ..]) = func.view(func.terminator(block)?) else { return None };
    let known = constant_from(func, block, from, *x, 3)?;
    Some(match op {
        Op::Br => usize::from(known.bits() == 0),
        _ if cases.len() > 256 => return None,
        _ => cases.iter().position(|&c| func.as_constant(c) == Some(known)).map_or(0, |at| at + 1),
    })
}

/// The constant that `value` is in `block` when control comes from `from`.
fn constant_from(
    func: &Function,
    block: Block,
    from: Block,
    value: Value,
    depth: usize,
) -> Option<Constant> {
    let Some(def) = func.def(value).filter(|&def| func.block_of(def) == block) else {
        return on_edge(func, from, block, value);
    };
    let operand = |x| constant_from(func, block, from, x, depth.checked_sub(1)?);
    let ty = func.ty(value);
    match func.view(def) {
        (Op::Phi, _) => on_edge(func, from, block, func.phi_input(def, from)?),
        (op, &[x]) => op.eval(ty, &[operand(x)?])?.ok(),
        (op, &[x, y]) => match operand(x) {
            Some(x) => op.eval(ty, &[x, operand(y)?])?.ok(),
            None => repeated_test(func, from, block, def),
        },
        _ => None,
    }
}

/// The constant that `value` is on an edge: in itself, or as the condition that chose the edge.
fn on_edge(func: &Function, from: Block, to: Block, value: Value) -> Option<Constant> {
    let as_condition = || edge_condition(func, from, to).filter(|&(tested, _)| tested == value);
    func.as_constant(value).or_else(|| Some(as_condition()?.1.into()))
}

/// The outcome of a comparison in `block`, if the same operands were compared to get there.
fn repeated_test(func: &Function, from: Block, block: Block, test: Inst) -> Option<Constant> {
    let (Op::Icmp(cond), &[x, y]) = func.view(test) else { return None };
    let (condition, outcome) = edge_condition(func, from, block)?;
    let (Op::Icmp(earlier), &[a, b]) = func.def_view(condition)? else { return None };
    let own_phi = func.def(x).filter(|&def| func.block_of(def) == block);
    let x = own_phi
        .map_or(Some(x), |phi| (func.op(phi) == Op::Phi).then(|| func.phi_input(phi, from))?)?;
    let is_related = (a, b) == (x, y) && (cond == earlier || cond == earlier.negated());
    is_related.then(|| (outcome == (cond == earlier)).into())
}

/// The condition of the branch that leads to this edge, and its value on the way.
fn edge_condition(func: &Function, mut from: Block, mut to: Block) -> Option<(Value, bool)> {
    if func.successors(from).len() == 1 {
        (from, to) = (func.single_predecessor(from)?, from);
    }
    match (func.view(func.terminator(from)?), func.successors(from)) {
        ((Op::Br, &[condition]), &[yes, no]) if yes != no => Some((condition, to == yes)),
        _ => None,
    }
}
