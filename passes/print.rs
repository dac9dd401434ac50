//! `print<…>`: shows an analysis, or with no parameter the function itself.

use irtool::analysis::{Affine, DomTree, Evolution, ExitTest};
use irtool::ir::Labels;
use irtool::prelude::*;

/// Gives the lines that describe one analysis.
type Describe = fn(&Function, &Symbols, &Labels) -> Vec<String>;

const ANALYSES: [(&str, &str, Describe); 11] = [
    ("cfg", "control-flow graph", |func, _, labels| cfg(func, labels)),
    ("domtree", "dominator tree", |func, _, labels| tree(&func.dom_tree(), labels)),
    ("domfrontier", "dominance frontiers", |func, _, labels| frontiers(func, labels)),
    ("postdomtree", "post-dominator tree", |func, _, labels| tree(&func.post_dom_tree(), labels)),
    ("loops", "loops", |func, _, labels| loops(func, labels)),
    ("ebb", "extended basic blocks", |func, _, labels| extended_blocks(func, labels)),
    ("liveness", "liveness", |func, _, labels| liveness(func, labels)),
    ("scalar-evolution", "scalar evolution", evolution),
    ("block-freq", "block frequencies", |func, _, labels| frequencies(func, labels)),
    ("branch-prob", "branch probabilities", |func, _, labels| probabilities(func, labels)),
    ("callgraph", "callees", |func, symbols, _| callees(func, symbols)),
];

struct Print(Option<(&'static str, Describe)>);

register_pass!(
    function "print",
    "Prints an analysis, such as <cfg>, <domtree>, <loops>, <liveness> or <scalar-evolution>",
    |params| Print::new(params.text())
);

impl Print {
    fn new(wanted: &str) -> Result<Self> {
        match ANALYSES.into_iter().find(|&(name, ..)| name == wanted) {
            Some((_, title, describe)) => Ok(Self(Some((title, describe)))),
            None if wanted.is_empty() => Ok(Self(None)),
            None => {
                let names = ANALYSES.map(|(name, ..)| name).join(", ");
                Err(Error::new(format!("unknown analysis `{wanted}`"))
                    .with_help(format!("the analyses are: {names}")))
            }
        }
    }
}

impl FunctionPass for Print {
    fn needs(&self) -> Needs {
        Needs::Any
    }

    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        let Some((title, describe)) = self.0 else {
            cx.print(irtool::text::print_function(func, cx.symbols()).trim_end());
            return Ok(());
        };
        cx.print(format_args!("{title} of @{}:", func.name()));
        for line in describe(func, cx.symbols(), &func.labels()) {
            cx.print(format_args!("  {line}"));
        }
        Ok(())
    }
}

fn cfg(func: &Function, labels: &Labels) -> Vec<String> {
    let cfg = func.cfg();
    let line = |block| {
        let (from, to) = (set(cfg.predecessors(block), labels), set(cfg.successors(block), labels));
        let note = if cfg.is_reachable(block) { "" } else { " unreachable" };
        format!("{}: from {from} to {to}{note}", labels.block(block))
    };
    func.blocks().map(line).collect()
}

fn tree(tree: &DomTree, labels: &Labels) -> Vec<String> {
    let line = |&block: &Block| {
        let depth = tree.depth(block);
        format!("{}[{depth}] {}", indent(depth), labels.block(block))
    };
    tree.preorder().iter().map(line).collect()
}

fn frontiers(func: &Function, labels: &Labels) -> Vec<String> {
    let frontiers = func.dom_frontiers();
    let line = |block| format!("{}: {}", labels.block(block), set(frontiers.of(block), labels));
    func.blocks().map(line).collect()
}

fn loops(func: &Function, labels: &Labels) -> Vec<String> {
    let loops = func.loops();
    let line = |id| {
        let (header, depth) = (labels.block(loops.header(id)), loops.depth(loops.header(id)));
        let (blocks, latches) = (set(loops.blocks(id), labels), set(loops.latches(id), labels));
        format!("{header}: depth {depth} blocks {blocks} latches {latches}")
    };
    loops.iter().rev().map(line).collect()
}

fn extended_blocks(func: &Function, labels: &Labels) -> Vec<String> {
    let trees = func.extended_blocks();
    let line =
        |&root: &Block| format!("{}: {}", labels.block(root), set(trees.blocks(root), labels));
    trees.roots().iter().map(line).collect()
}

fn liveness(func: &Function, labels: &Labels) -> Vec<String> {
    let liveness = func.liveness();
    let registers = |live: &[Value]| {
        let mut names: Vec<_> =
            live.iter().map(|&value| format!("%{}", labels.value(value))).collect();
        names.sort();
        names.join(", ")
    };
    let line = |block| {
        let (top, bottom) =
            (registers(liveness.live_in(block)), registers(liveness.live_out(block)));
        format!("{}: in {{{top}}} out {{{bottom}}}", labels.block(block))
    };
    func.blocks().map(line).collect()
}

fn evolution(func: &Function, symbols: &Symbols, labels: &Labels) -> Vec<String> {
    if func.form() != Form::Ssa {
        return vec!["unknown in `nonssa` form".to_owned()];
    }
    let name = |value| match (func.as_symbol(value), func.as_constant(value)) {
        (Some(symbol), _) => format!("@{}", symbols[symbol].name()),
        (_, Some(constant)) => constant.to_string(),
        _ => format!("%{}", labels.value(value)),
    };
    let (loops, mut lines) = (func.loops(), Vec::new());
    for id in loops.iter().rev() {
        let evolution = Evolution::new(func, &loops, id);
        let own = loops.blocks(id).iter().take_while(|&&it| loops.innermost(it) == Some(id));
        let test = own.clone().find_map(|&block| evolution.exit_test(block));
        let test = test.map_or(String::new(), |ExitTest { counter, cond, limit, .. }| {
            format!(", while {} {} {}", name(counter), cond.name(), name(limit))
        });
        let count = match evolution.trip_count().map(|count| count.as_constant()) {
            Some(Some(count)) => count.to_string(),
            Some(None) => "known on entry".to_owned(),
            None => "unknown".to_owned(),
        };
        lines.push(format!("{}: trip count {count}{test}", labels.block(loops.header(id))));
        for &value in own.flat_map(|&it| func.block_insts(it)).flat_map(|it| func.results(it)) {
            if let Some(Affine { start, step, .. }) = evolution.affine(value) {
                let (start, step) = (start.describe(name), step.describe(name));
                lines.push(format!("  {} = {{{start}, +, {step}}}", name(value)));
            }
        }
    }
    lines
}

fn frequencies(func: &Function, labels: &Labels) -> Vec<String> {
    let frequencies = func.frequencies();
    func.blocks().map(|it| format!("{}: {:.3}", labels.block(it), frequencies.of(it))).collect()
}

fn probabilities(func: &Function, labels: &Labels) -> Vec<String> {
    let (cfg, frequencies) = (func.cfg(), func.frequencies());
    let edges =
        func.blocks().flat_map(|from| cfg.successors(from).iter().map(move |&to| (from, to)));
    let line = |(from, to)| {
        let percent = 100.0 * frequencies.probability(from, to);
        format!("{} to {}: {percent:.1}%", labels.block(from), labels.block(to))
    };
    edges.map(line).collect()
}

fn callees(func: &Function, symbols: &Symbols) -> Vec<String> {
    let calls = func.insts().filter(|&it| func.op(it).is_call() || func.op(it).is_tail_call());
    let name = |call| match func.callee(call, symbols) {
        Some(callee) => format!("@{}", symbols[callee].name()),
        None => "through a pointer".to_owned(),
    };
    std::collections::BTreeSet::from_iter(calls.map(name)).into_iter().collect()
}

fn set(blocks: &[Block], labels: &Labels) -> String {
    let names: Vec<_> = blocks.iter().map(|&block| labels.block(block)).collect();
    format!("{{{}}}", names.join(", "))
}

/// Stops growing, so that a very deep tree still prints in linear space.
fn indent(depth: usize) -> String {
    "  ".repeat(depth.min(40))
}
