//! Preheaders: the one place from which a loop is entered, for code that runs once before it.

use crate::analysis::{Loop, Loops};
use crate::ir::{Block, Function, Op};

/// The only block outside the loop that branches to its header, if it does nothing but jump there.
pub fn preheader(func: &Function, loops: &Loops, id: Loop) -> Option<Block> {
    let mut entries = func.predecessors(loops.header(id)).filter(|&from| !loops.contains(id, from));
    let only = entries.next().filter(|_| entries.next().is_none())?;
    func.terminator(only).is_some_and(|inst| func.op(inst) == Op::Jump).then_some(only)
}

/// Gives every loop a [`preheader`], and says how many blocks that took. Ask for
/// [`Function::loops`] afterwards: an older snapshot does not know the new blocks.
pub fn insert_preheaders(func: &mut Function) -> usize {
    let (cfg, loops) = (func.cfg(), func.loops());
    let lacking: Vec<_> =
        loops.iter().filter(|&id| preheader(func, &loops, id).is_none()).collect();
    for &id in &lacking {
        let header = loops.header(id);
        let outside = cfg.predecessors(header).iter().filter(|&&from| !loops.contains(id, from));
        let block = join_entries(func, &outside.copied().collect::<Vec<_>>(), header);
        if let Some(name) = func.block_name(header) {
            func.set_block_name(block, &format!("{name}.preheader"));
        }
    }
    lacking.len()
}

/// Leads the edges from `entries` to `header` through one new block.
fn join_entries(func: &mut Function, entries: &[Block], header: Block) -> Block {
    let block = func.add_block_after(entries[entries.len() - 1]);
    for phi in func.phis(header).collect::<Vec<_>>() {
        let input = |&from: &Block| Some((from, func.phi_input(phi, from)?));
        let inputs: Vec<_> = entries.iter().filter_map(input).collect();
        let (result, mut joined) = (func.result(phi), inputs[0].1);
        if inputs.iter().any(|&(_, value)| value != joined) {
            let ty = func.ty(result);
            joined = func.append(block).phi(ty, &inputs);
            func.name_after(joined, result);
        }
        func.set_phi_input(phi, block, joined);
    }
    entries.iter().for_each(|&from| func.redirect_edge(from, header, block));
    func.append(block).jump(header);
    block
}
