//! Makes a loop's phi die before its next value is computed, so that the two can share a register.

use std::collections::BTreeSet;

use irtool::analysis::{Loop, Loops};
use irtool::prelude::*;

pub fn shorten_lives(func: &mut Function) {
    let loops = func.loops();
    for id in loops.iter() {
        for phi in func.phis(loops.header(id)).collect::<Vec<_>>() {
            if let [latch] = *loops.latches(id) {
                save_for_exit(func, &loops, id, phi, latch);
            }
        }
    }
    for block in func.block_list() {
        if loops.innermost(block).is_some() {
            delay_steps(func, block);
        }
    }
}

/// If the old value is wanted by the loop's closing branch or after it, as in `while (i-- > 0)`, gives
/// those readers a copy. Otherwise the copy would be on the back edge, and need a block of its own.
fn save_for_exit(func: &mut Function, loops: &Loops, id: Loop, phi: Inst, latch: Block) {
    let (old, branch) = (func.result(phi), func.terminator(latch));
    let next = func.phi_input(phi, latch).and_then(|next| func.def(next));
    if func.successors(latch).len() == 1 || next == Some(phi) {
        return;
    }
    let is_late = |&user: &Inst| {
        Some(user) == branch && next != branch || !loops.contains(id, func.block_of(user))
    };
    let late: BTreeSet<Inst> = func.users(old).filter(is_late).collect();
    if !late.is_empty() {
        let saved = func.prepend(loops.header(id)).unary(Op::Copy, old);
        func.name_after(saved, old);
        for user in late {
            func.map_operands(user, |_, operand| if operand == old { saved } else { operand });
        }
    }
}

/// Moves a step such as the one in `*p++ = x` below the block's last reader of the old value.
fn delay_steps(func: &mut Function, block: Block) {
    /// How far a step moves at most, which keeps this linear.
    const REACH: usize = 32;
    for step in func.block_inst_list(block).into_iter().rev() {
        let (Op::Add | Op::Sub | Op::Ptradd, &[old, _]) = func.view(step) else { continue };
        let new = func.result(step);
        if !func.users(new).any(|user| func.op(user) == Op::Phi) {
            continue;
        }
        let reads = |inst: Inst, value: Value| func.operands(inst).contains(&value);
        let last_reader = std::iter::successors(func.next_inst(step), |&at| func.next_inst(at))
            .take(REACH)
            .take_while(|&inst| !reads(inst, new) && !func.op(inst).is_terminator())
            .filter(|&inst| reads(inst, old))
            .last();
        if let Some(next) = last_reader.and_then(|reader| func.next_inst(reader)) {
            func.move_before(step, next);
        }
    }
}
