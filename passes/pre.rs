//! `pre`: partial redundancy elimination, by Knoop, Rüthing and Steffen, "Lazy Code Motion".
//!
//! ```text
//! a:     %x = mul i64 %p, %q              a:     %x = mul i64 %p, %q
//! b:     …                        =>      b:     %t = mul i64 %p, %q
//! join:  %y = mul i64 %p, %q              join:  %y = phi i64 [%x, a], [%t, b]
//! ```
//!
//! An expression is computed on the edges that make later computations of it redundant: no path gains
//! one, and each is as late as it can be. In SSA form its operands cannot change below the common
//! dominator of its occurrences, so the equations are solved for just the blocks in between, and have
//! no kill sets. Expressions that occur once are left to `licm`.

use std::collections::HashMap;

use irtool::analysis::Cfg;
use irtool::prelude::*;

/// The most edges between an expression's occurrences and their dominator.
const MAX_EDGES: usize = 128;

struct Pre;

register_pass!(function "pre", "Removes computations that are redundant on some paths", Pre);

impl FunctionPass for Pre {
    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        transform::remove_unreachable_blocks(func);
        let cfg = func.cfg();
        let groups = equal_expressions(func, &cfg);
        let plans: Vec<_> = groups.iter().filter_map(|group| plan(func, &cfg, group)).collect();
        let mut variables = IdSet::new();
        let mut homes = HashMap::new();
        for Plan { insertions, kept, redundant } in plans {
            let (model, result) = (redundant[0], func.result(redundant[0]));
            let (op, operands) = (func.op(model), func.operands(model).to_vec());
            let variable = func.add_register(func.ty(result));
            func.name_after(variable, result);
            variables.insert(variable);
            cx.count("computations inserted", insertions.len());
            cx.count("computations removed", redundant.len());
            for (from, to) in insertions {
                let home = *homes.entry((from, to)).or_insert_with(|| match cfg.successors(from) {
                    [_] => from,
                    _ => func.split_edge(from, to),
                });
                func.before_terminator(home).inst(op, &operands, &[], &[variable]);
            }
            for inst in kept {
                let result = func.result(inst);
                func.after(inst).assign(variable, result);
            }
            for inst in redundant {
                func.rewrite(inst, Op::Copy, &[variable]);
                variables.insert(func.result(inst));
            }
        }
        if variables.iter().next().is_some() {
            transform::repair_ssa(func, &variables);
        }
        Ok(())
    }
}

/// The sets of two or more instructions that compute the same, each in reverse postorder.
fn equal_expressions(func: &Function, cfg: &Cfg) -> Vec<Vec<Inst>> {
    let mut numbers = HashMap::new();
    let mut groups = Vec::<Vec<Inst>>::new();
    for inst in cfg.reverse_postorder().iter().flat_map(|&block| func.block_insts(block)) {
        // These cost a backend nothing where they are, and a phi would.
        let is_free = match func.view(inst) {
            (Op::Ptradd, &[_, offset]) => !func.is_register(offset),
            (op, _) => matches!(op, Op::Icmp(_) | Op::Fcmp(_) | Op::Trunc | Op::Copy),
        };
        if func.is_speculatable(inst) && !is_free {
            let key = (func.view(inst), func.ty(func.result(inst)));
            let number = *numbers.entry(key).or_insert(groups.len());
            groups.resize(groups.len().max(number + 1), Vec::new());
            groups[number].push(inst);
        }
    }
    groups.retain(|group| group.len() > 1);
    groups
}

struct Plan {
    insertions: Vec<(Block, Block)>,
    kept: Vec<Inst>,
    redundant: Vec<Inst>,
}

fn plan(func: &Function, cfg: &Cfg, group: &[Inst]) -> Option<Plan> {
    let homes: Vec<Block> = group.iter().map(|&inst| func.block_of(inst)).collect();
    let region = region(func, cfg, &homes)?;
    let place = |block: Block| region.binary_search_by_key(&cfg.rank(block), |&b| cfg.rank(b)).ok();
    let above = |at: usize| cfg.predecessors(region[at]).iter().filter_map(|&from| place(from));
    let mut computes = vec![false; region.len()];
    homes.iter().filter_map(|&home| place(home)).for_each(|at| computes[at] = true);

    let all_below = |facts: &[bool], at: usize| {
        let mut below = cfg.successors(region[at]).iter().map(|&to| place(to));
        at > 0 && below.all(|to| to.is_some_and(|to| to > 0 && facts[to]))
    };
    // At the top of a block: every path on computes it. At the bottom: every path here has.
    let anticipated = solve(region.len(), |facts, at| computes[at] || all_below(facts, at));
    let available = solve(region.len(), |facts, at| {
        computes[at] || at > 0 && above(at).all(|from| facts[from])
    });
    // On an edge: it could be computed here, and on no path here has it been needed yet.
    let is_later = |delayed: &[bool], from: usize, to: usize| {
        let is_earliest = anticipated[to] && !available[from] && !all_below(&anticipated, from);
        is_earliest || delayed[from] && !computes[from]
    };
    let delayed =
        solve(region.len(), |facts, at| at > 0 && above(at).all(|from| is_later(facts, from, at)));

    let edges = (1..region.len()).flat_map(|to| above(to).map(move |from| (from, to)));
    let inserted = edges.filter(|&(from, to)| is_later(&delayed, from, to) && !delayed[to]);
    let insertions: Vec<_> = inserted.map(|(from, to)| (region[from], region[to])).collect();
    let (mut kept, mut redundant) = (Vec::new(), Vec::new());
    for (index, &inst) in group.iter().enumerate() {
        let (at, is_first) = (place(homes[index])?, index == 0 || homes[index - 1] != homes[index]);
        if is_first && (at == 0 || delayed[at]) { &mut kept } else { &mut redundant }.push(inst);
    }
    // The code must not grow.
    (!redundant.is_empty() && insertions.len() <= redundant.len()).then_some(Plan {
        insertions,
        kept,
        redundant,
    })
}

/// The blocks on the ways from the common dominator of `homes` to them, in reverse postorder.
fn region(func: &Function, cfg: &Cfg, homes: &[Block]) -> Option<Vec<Block>> {
    let tree = func.dom_tree();
    let mut ancestors = std::iter::successors(Some(homes[0]), |&b| tree.idom(b)).take(MAX_EDGES);
    let top = ancestors.find(|&top| homes.iter().all(|&home| tree.dominates(top, home)))?;
    let (mut region, mut pending) = (vec![top], homes.to_vec());
    let mut edges = 0;
    while let Some(block) = pending.pop() {
        if !region.contains(&block) {
            region.push(block);
            edges += cfg.predecessors(block).len();
            (edges <= MAX_EDGES).then(|| pending.extend(cfg.predecessors(block)))?;
        }
    }
    region.sort_by_key(|&block| cfg.rank(block));
    Some(region)
}

/// The greatest solution of one equation for each of `count` blocks.
fn solve(count: usize, equation: impl Fn(&[bool], usize) -> bool) -> Vec<bool> {
    let mut facts = vec![true; count];
    loop {
        let mut changed = false;
        for at in (0..count).chain((0..count).rev()) {
            if facts[at] && !equation(&facts, at) {
                (facts[at], changed) = (false, true);
            }
        }
        if !changed {
            return facts;
        }
    }
}
