//! Copying blocks: one for some of its predecessors, or all of a loop.

use std::collections::{BTreeMap, BTreeSet};

use super::{preheader, repair_ssa};
use crate::analysis::{Loop, Loops};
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
/// [`repair_ssa`] after the last such edit.
pub fn duplicate_block(
    func: &mut Function,
    block: Block,
    predecessors: &[Block],
    variables: &mut IdSet<Value>,
) -> Block {
    let copy = func.add_block_after(predecessors.last().copied().unwrap_or(block));
    let edges: Vec<_> = predecessors.iter().map(|&from| (from, from)).collect();
    copy_contents(func, [block, copy], &edges, |target| target, variables);
    predecessors.iter().for_each(|&from| func.redirect_edge(from, block, copy));
    copy
}

/// Gives a loop a twin. Its [`preheader`] then enters the original if `condition` is true, and else the
/// twin. Gives the copy of each block, or nothing if there is no preheader or a block
/// [must not be copied](duplication_cost).
///
/// The function stays in SSA form, which takes a walk over all of it. The registers of both loops may be
/// new afterwards, and `loops` is out of date.
pub fn clone_loop(
    func: &mut Function,
    loops: &Loops,
    id: Loop,
    condition: Value,
) -> Option<BTreeMap<Block, Block>> {
    let (entry, header) = (preheader(func, loops, id)?, loops.header(id));
    let blocks: Vec<_> = func.blocks().filter(|&block| loops.contains(id, block)).collect();
    blocks.iter().try_for_each(|&block| duplication_cost(func, block, usize::MAX).map(drop))?;
    let (cfg, mut last, mut copies) = (func.cfg(), *blocks.last()?, BTreeMap::new());
    for &block in &blocks {
        last = func.add_block_after(last);
        copies.insert(block, last);
    }
    let twin = |block| copies.get(&block).copied().unwrap_or(block);
    let mut variables = IdSet::new();
    for &block in &blocks {
        let sources = cfg.predecessors(block).iter();
        let sources = sources.filter(|&&from| from == entry || loops.contains(id, from));
        let edges: Vec<_> = sources.map(|&from| (from, twin(from))).collect();
        copy_contents(func, [block, twin(block)], &edges, twin, &mut variables);
    }
    func.set_terminator(entry, Op::Br, &[condition], &[header, twin(header)]);
    repair_ssa(func, &variables);
    Some(copies)
}

/// Fills `copy`. Each of `edges` is a predecessor of `block`, and the one that stands for it before `copy`.
fn copy_contents(
    func: &mut Function,
    [block, copy]: [Block; 2],
    edges: &[(Block, Block)],
    new_target: impl Fn(Block) -> Block,
    variables: &mut IdSet<Value>,
) {
    if let Some(name) = func.block_name(block).map(str::to_owned) {
        func.set_block_name(copy, &name);
    }
    for inst in func.block_inst_list(block) {
        let (operands, blocks): (Vec<_>, Vec<_>) = match func.op(inst) {
            Op::Phi => {
                let input = |&(old, new): &(Block, Block)| Some((func.phi_input(inst, old)?, new));
                edges.iter().filter_map(input).unzip()
            }
            _ => {
                let targets = func.block_operands(inst).iter().map(|&target| new_target(target));
                (func.operands(inst).to_vec(), targets.collect())
            }
        };
        let (op, position) = (func.op(inst), func.position(inst));
        let results = func.results(inst).to_vec();
        let new = func.append(copy).with_position(position).inst(op, &operands, &blocks, &results);
        func.set_hints(new, func.hints(inst));
        variables.extend(results);
    }
    let shared = func.successors(block).iter().copied().filter(|&it| new_target(it) == it);
    for successor in shared.collect::<BTreeSet<_>>() {
        for phi in func.phis(successor).collect::<Vec<_>>() {
            if let Some(input) = func.phi_input(phi, block) {
                func.set_phi_input(phi, copy, input);
            }
        }
    }
}
