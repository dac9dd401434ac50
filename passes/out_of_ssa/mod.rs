//! `out-of-ssa`: replaces phis by as few copies as it can, and leaves the `nonssa` form.
//!
//! ```text
//! entry:  jump loop                                entry:  %i = copy i64 0
//! loop:   %i = phi i64 [0, entry], [%n, loop]              jump loop
//!         %n = add i64 %i, 1                 =>    loop:   %i = add i64 %i, 1
//!         br %more, loop, done                             br %more, loop, done
//! ```
//!
//! A phi and its input can be one register unless both are live at once with different values:
//! Boissinot et al., "Revisiting Out-of-SSA Translation for Correctness, Code Quality, and Efficiency".
//! Registers are merged for the hottest edges first. What is left is a parallel copy on each edge.

mod coalesce;
mod loop_phis;
mod parallel_copy;

use std::collections::HashSet;

use coalesce::Classes;
use irtool::analysis::Liveness;
use irtool::prelude::*;

struct OutOfSsa;

register_pass!(function "out-of-ssa", "Replaces phis by copies, and coalesces most of those", OutOfSsa);

/// The copies, as destination and source, that happen all at once on an edge.
struct EdgeCopies {
    from: Block,
    to: Block,
    copies: Vec<(Value, Value)>,
}

impl FunctionPass for OutOfSsa {
    fn needs(&self) -> Needs {
        Needs::Ssa
    }

    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        transform::remove_unreachable_blocks(func);
        loop_phis::shorten_lives(func);
        let names = Classes::coalesce(func).into_names(func);
        let rename = |value: Value| names[value].unwrap_or(value);
        let edges = edge_copies(func, rename);
        let early = early_edges(func, &edges, rename);

        func.set_form(Form::NonSsa);
        let mut copies = 0;
        for inst in func.inst_list() {
            func.map_operands(inst, |_, operand| rename(operand));
            for index in 0..func.results(inst).len() {
                func.set_result(inst, index, rename(func.results(inst)[index]));
            }
            match func.view(inst) {
                (Op::Phi, _) => {
                    func.remove(inst);
                    cx.count("phis removed", 1);
                }
                (Op::Copy, &[source]) if source == func.result(inst) => func.remove(inst),
                (Op::Copy, &[source]) => copies += usize::from(func.is_register(source)),
                _ => {}
            }
        }
        for EdgeCopies { from, to, copies: parallel } in edges {
            let mut build = if early[from] == Some(to) {
                func.before_terminator(from)
            } else if func.predecessors(to).all(|other| other == from) {
                func.prepend(to)
            } else {
                cx.count("edges split", 1);
                let middle = func.split_edge(from, to);
                func.before_terminator(middle)
            };
            for (destination, source) in parallel_copy::order(&parallel, build.func()) {
                copies += usize::from(build.func().is_register(source));
                build.assign(destination, source);
            }
        }
        cx.count("register copies", copies);
        Ok(())
    }
}

/// What the phis still need on each edge, once the registers are renamed.
fn edge_copies(func: &Function, rename: impl Fn(Value) -> Value) -> Vec<EdgeCopies> {
    let cfg = func.cfg();
    let mut edges = Vec::new();
    let mut copies_from = IdMap::<Block, Vec<_>>::new();
    for to in func.blocks() {
        for phi in func.phis(to).filter(|&phi| !func.is_dead(phi)) {
            let destination = rename(func.result(phi));
            for (from, input) in func.phi_inputs(phi).filter(|&(_, v)| rename(v) != destination) {
                copies_from[from].push((destination, rename(input)));
            }
        }
        for &from in cfg.predecessors(to) {
            if !copies_from[from].is_empty() {
                edges.push(EdgeCopies { from, to, copies: std::mem::take(&mut copies_from[from]) });
            }
        }
    }
    edges
}

/// For each block, the one successor whose copies go before its terminator. After a fork they then
/// run in vain when the other way is taken, which beats a jump for one copy, or to close a loop.
fn early_edges(
    func: &Function,
    edges: &[EdgeCopies],
    rename: impl Fn(Value) -> Value + Copy,
) -> IdMap<Block, Option<Block>> {
    let mut early = IdMap::filled(None);
    // Liveness may be far larger than the function.
    if edges.is_empty() {
        return early;
    }
    let (loops, liveness) = (func.loops(), func.liveness());
    // A second return may read a register on a path that liveness does not see.
    let may_speculate = !func.calls_returns_twice();
    let closes_loop = |edge: &&EdgeCopies| {
        let around = loops.innermost(edge.from);
        around.is_some_and(|id| loops.header(id) == edge.to)
    };
    let is_cheap = |edge: &&EdgeCopies| {
        edge.copies.len() == 1 && loops.innermost(edge.from) == loops.innermost(edge.to)
    };
    for edge in edges.iter().filter(closes_loop).chain(edges.iter().filter(is_cheap)) {
        if may_speculate && early[edge.from].is_none() && is_harmless(func, &liveness, edge, rename)
        {
            early[edge.from] = Some(edge.to);
        }
    }
    for edge in edges.iter().filter(|edge| func.successors(edge.from).len() == 1) {
        // A switch without cases still reads its operand, but no longer cares for it.
        early[edge.from] = Some(edge.to);
    }
    early
}

/// Whether the copies can run before a two-way branch without it or the other way noticing.
fn is_harmless(
    func: &Function,
    liveness: &Liveness,
    edge: &EdgeCopies,
    rename: impl Fn(Value) -> Value,
) -> bool {
    let (Some(branch), &[first, second]) = (func.terminator(edge.from), func.successors(edge.from))
    else {
        return false;
    };
    let other = if first == edge.to { second } else { first };
    let phi_inputs = func.phis(other).filter_map(|phi| func.phi_input(phi, edge.from));
    let direct = func.operands(branch).iter().chain(liveness.live_in(other)).copied();
    let written: HashSet<Value> = edge.copies.iter().map(|&(destination, _)| destination).collect();
    let is_copied = |result| edge.copies.iter().any(|copy| [copy.0, copy.1].contains(&result));
    !direct.chain(phi_inputs).any(|value| written.contains(&rename(value)))
        && !func.results(branch).iter().any(|&result| is_copied(rename(result)))
}
