//! Giving some of a block's predecessors their own copy of it.

use std::collections::BTreeSet;

use crate::ir::{Attrs, Block, Function, IdSet, Op, Value};

/// How many instructions a copy of `block` would add, unless that is over `limit` or the block must
/// not be copied.
pub fn duplication_cost(func: &Function, block: Block, limit: usize) -> Option<usize> {
    let mut cost = 0;
    for inst in func.block_insts(block) {
        cost += match func.op(inst) {
            Op::Alloca(..) => return None,
            op if op.attrs().contains(Attrs::RETURNS_TWICE) => return None,
            Op::Phi | Op::LifetimeStart | Op::LifetimeEnd => 0,
            op if op.is_call() || op.is_tail_call() => func.operands(inst).len() + 2,
            _ => 1,
        };
        if cost > limit {
            return None;
        }
    }
    Some(cost)
}

/// Makes `predecessors` branch to a new copy of `block`, and gives that copy.
///
/// The copy writes the same registers as the original, and they are added to `variables`. Hand those to
/// [`repair_ssa`](super::repair_ssa) after the last such edit.
pub fn duplicate_block(
    func: &mut Function,
    block: Block,
    predecessors: &[Block],
    variables: &mut IdSet<Value>,
) -> Block {
    let copy = func.add_block_after(predecessors.last().copied().unwrap_or(block));
    if let Some(name) = func.block_name(block).map(str::to_owned) {
        func.set_block_name(copy, &name);
    }
    for inst in func.block_inst_list(block) {
        let (operands, blocks): (Vec<_>, Vec<_>) = match func.op(inst) {
            Op::Phi => {
                let input = |&from: &Block| Some((func.phi_input(inst, from)?, from));
                predecessors.iter().filter_map(input).unzip()
            }
            _ => (func.operands(inst).to_vec(), func.block_operands(inst).to_vec()),
        };
        let (op, position) = (func.op(inst), func.position(inst));
        let results = func.results(inst).to_vec();
        let new = func.append(copy).with_position(position).inst(op, &operands, &blocks, &results);
        func.set_hints(new, func.hints(inst));
        variables.extend(results);
    }
    for successor in func.successors(block).iter().copied().collect::<BTreeSet<_>>() {
        for phi in func.phis(successor).collect::<Vec<_>>() {
            if let Some(input) = func.phi_input(phi, block) {
                func.set_phi_input(phi, copy, input);
            }
        }
    }
    predecessors.iter().for_each(|&from| func.redirect_edge(from, block, copy));
    copy
}
