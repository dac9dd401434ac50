//! `print<…>`: shows an analysis, or with no parameter the function itself.

use irtool::analysis::DomTree;
use irtool::ir::Labels;
use irtool::prelude::*;

/// Gives the lines that describe one analysis.
type Describe = fn(&Function, &Labels) -> Vec<String>;

const ANALYSES: [(&str, &str, Describe); 7] = [
    ("cfg", "control-flow graph", cfg),
    ("domtree", "dominator tree", |func, labels| tree(&func.dom_tree(), labels)),
    ("domfrontier", "dominance frontiers", frontiers),
    ("postdomtree", "post-dominator tree", |func, labels| tree(&func.post_dom_tree(), labels)),
    ("loops", "loops", loops),
    ("ebb", "extended basic blocks", extended_blocks),
    ("liveness", "liveness", liveness),
];

struct Print(Option<(&'static str, Describe)>);

register_pass!(
    function "print",
    "Prints an analysis: <cfg>, <domtree>, <domfrontier>, <postdomtree>, <loops>, <ebb>, <liveness>",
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
        for line in describe(func, &func.labels()) {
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

fn set(blocks: &[Block], labels: &Labels) -> String {
    let names: Vec<_> = blocks.iter().map(|&block| labels.block(block)).collect();
    format!("{{{}}}", names.join(", "))
}

/// Stops growing, so that a very deep tree still prints in linear space.
fn indent(depth: usize) -> String {
    "  ".repeat(depth.min(40))
}
