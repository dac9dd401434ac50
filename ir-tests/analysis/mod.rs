//! The analyses against their definitions, on random graphs.

mod evolution;

use std::collections::BTreeSet;
use std::sync::Arc;

use irtool::analysis::{Analysis, Dataflow};
use irtool::prelude::*;
use irtool::unstable::random_module;

type Blocks = BTreeSet<Block>;

#[test]
fn a_dominator_is_on_every_path_from_the_entry() {
    for func in graphs() {
        let tree = func.dom_tree();
        for (above, below) in pairs(&func) {
            assert_eq!(tree.dominates(above, below), dominates(&func, above, below));
        }
        for block in func.blocks() {
            let strict = func.blocks().filter(|&b| b != block && dominates(&func, b, block));
            assert_eq!(tree.idom(block), strict.max_by_key(|&b| tree.depth(b)));
        }
    }
}

/// The blocks that every path to a point has passed.
struct Passed;

impl Dataflow for Passed {
    type State = Blocks;

    fn boundary(&self, _: &Function) -> Blocks {
        Blocks::new()
    }

    fn join(&self, state: &mut Blocks, other: &Blocks) {
        state.retain(|block| other.contains(block));
    }

    fn transfer(&self, func: &Function, inst: Inst, state: &mut Blocks) {
        state.insert(func.block_of(inst));
    }
}

#[test]
fn a_forward_problem_finds_the_dominators() {
    for func in graphs() {
        let (solution, tree) = (func.solve(&Passed), func.dom_tree());
        for block in func.blocks() {
            let dominators = func.blocks().filter(|&above| tree.dominates(above, block)).collect();
            assert_eq!(solution.leaving(block), tree.contains(block).then_some(dominators));
        }
    }
}

struct Live;

impl Dataflow for Live {
    type State = BTreeSet<Value>;
    const IS_BACKWARD: bool = true;

    fn boundary(&self, _: &Function) -> Self::State {
        BTreeSet::new()
    }

    fn join(&self, live: &mut Self::State, other: &Self::State) {
        live.extend(other);
    }

    fn transfer(&self, func: &Function, inst: Inst, live: &mut Self::State) {
        live.retain(|value| !func.results(inst).contains(value));
        let is_read = |&&it: &&Value| func.is_register(it) && func.op(inst) != Op::Phi;
        live.extend(func.operands(inst).iter().filter(is_read));
    }

    fn edge(&self, func: &Function, from: Block, to: Block, live: &mut Self::State) {
        let inputs = func.phis(to).filter_map(|phi| func.phi_input(phi, from));
        live.extend(inputs.filter(|&input| func.is_register(input)));
    }
}

#[test]
fn a_backward_problem_finds_the_live_registers() {
    let programs = (0..20).map(|seed| {
        let mut module = random_module(seed);
        irtool::pass::Pipeline::parse("mem2reg").unwrap().run(&mut module).unwrap();
        module
    });
    let functions = programs.flat_map(|it| Vec::from_iter(it.functions().map(|it| it.1.clone())));
    for func in functions.chain(graphs()) {
        let (solution, liveness) = (func.solve(&Live), func.liveness());
        for &block in func.cfg().reverse_postorder() {
            let expected = liveness.live_out(block).iter().copied().collect();
            assert_eq!(solution.entering(block), Some(&expected));
        }
    }
}

#[test]
fn a_block_runs_as_often_as_its_edges_bring() {
    let mut loops_seen = 0;
    for func in graphs() {
        let (cfg, tree, frequencies) = (func.cfg(), func.dom_tree(), func.frequencies());
        let is_irreducible = |(from, to)| {
            cfg.successors(from).contains(&to)
                && cfg.closes_cycle(from, to)
                && !tree.dominates(to, from)
        };
        assert!(func.blocks().all(|block| frequencies.of(block).is_finite()));
        if pairs(&func).any(is_irreducible) || func.blocks().any(|it| frequencies.of(it) > 1e6) {
            continue;
        }
        for block in func.blocks().skip(1) {
            let share = |&from: &Block| frequencies.of(from) * frequencies.probability(from, block);
            let arriving: f64 = cfg.predecessors(block).iter().map(share).sum();
            assert!((frequencies.of(block) - arriving).abs() <= 1e-6 * arriving);
        }
        loops_seen += func.loops().iter().count();
    }
    assert!(loops_seen > 20, "{loops_seen}");
}

#[test]
fn an_analysis_of_ones_own_lasts_until_an_edit_outdates_it() {
    struct Count<const IS_ABOUT_EDGES: bool>(usize);

    impl<const IS_ABOUT_EDGES: bool> Analysis for Count<IS_ABOUT_EDGES> {
        const IS_ABOUT_EDGES: bool = IS_ABOUT_EDGES;

        fn compute(func: &Function) -> Self {
            Self(if IS_ABOUT_EDGES {
                func.cfg().reverse_postorder().len()
            } else {
                func.insts().count()
            })
        }
    }

    let mut func = Function::new("f", Signature::default());
    let ret = func.append(func.entry()).ret(&[]);
    let (blocks, insts) = (func.analysis::<Count<true>>(), func.analysis::<Count<false>>());
    assert!(Arc::ptr_eq(&insts, &func.analysis()));
    func.before(ret).effect(Op::Fence, &[]);
    assert!(Arc::ptr_eq(&blocks, &func.analysis()));
    assert_eq!((insts.0, func.analysis::<Count<false>>().0), (1, 2));
    func.split_block(ret);
    assert_eq!((blocks.0, func.analysis::<Count<true>>().0), (1, 2));
}

#[test]
fn a_post_dominator_is_on_every_path_to_an_exit() {
    let exits = |func: &Function, from, avoided| {
        reach(func, from, avoided).iter().any(|&block| func.successors(block).is_empty())
    };
    let mut checked = 0;
    for func in graphs() {
        let (tree, reachable) = (func.post_dom_tree(), reach(&func, func.entry(), None));
        assert!(func.blocks().all(|block| tree.contains(block) == reachable.contains(&block)));
        // Which block of an endless loop counts as its exit is the analysis's own choice.
        if reachable.iter().all(|&block| exits(&func, block, None)) {
            for (above, below) in pairs(&func).filter(|(_, below)| reachable.contains(below)) {
                assert_eq!(tree.dominates(above, below), !exits(&func, below, Some(above)));
            }
            checked += 1;
        }
    }
    assert!(checked > 100);
}

#[test]
fn a_frontier_is_where_dominance_ends() {
    for func in graphs() {
        let frontiers = func.dom_frontiers();
        for (block, join) in pairs(&func) {
            let expected = func.predecessors(join).any(|from| dominates(&func, block, from))
                && (block == join || !dominates(&func, block, join));
            assert_eq!(frontiers.of(block).contains(&join), expected);
        }
    }
}

#[test]
fn a_loop_is_what_leads_back_to_its_header() {
    for func in graphs() {
        let loops = func.loops();
        let mut depths = IdMap::<Block, usize>::new();
        for header in func.blocks() {
            let latches: Blocks =
                func.predecessors(header).filter(|&from| dominates(&func, header, from)).collect();
            let found = loops.iter().find(|&id| loops.header(id) == header);
            assert_eq!(found.is_some(), !latches.is_empty());
            let Some(id) = found else { continue };
            assert_eq!(Blocks::from_iter(loops.latches(id).iter().copied()), latches);
            for block in func.blocks() {
                let leads_back = !reach(&func, block, Some(header)).is_disjoint(&latches);
                let expected = block == header || leads_back && dominates(&func, header, block);
                assert_eq!(loops.contains(id, block), expected);
                assert_eq!(loops.blocks(id).contains(&block), expected);
                depths[block] += usize::from(expected);
            }
        }
        assert!(func.blocks().all(|block| loops.depth(block) == depths[block]));
    }
}

#[test]
fn liveness_solves_the_data_flow_equations() {
    for seed in 0..30 {
        for (_, func) in random_module(seed).functions() {
            let (liveness, expected) = (func.liveness(), live_sets(func));
            for block in func.blocks() {
                let found = [liveness.live_in(block), liveness.live_out(block)];
                assert_eq!(found.map(|live| BTreeSet::from_iter(live.to_vec())), expected[block]);
            }
        }
    }
}

/// The least solution, by going round until nothing changes.
fn live_sets(func: &Function) -> IdMap<Block, [BTreeSet<Value>; 2]> {
    let mut sets = IdMap::<Block, [BTreeSet<Value>; 2]>::new();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for block in func.block_list().into_iter().rev() {
            let mut bottom = BTreeSet::new();
            for &next in func.successors(block) {
                bottom.extend(&sets[next][0]);
                bottom.extend(func.phis(next).filter_map(|phi| func.phi_input(phi, block)));
            }
            let mut top = bottom.clone();
            for inst in func.block_insts_rev(block) {
                top.retain(|value| !func.results(inst).contains(value));
                top.extend(func.operands(inst).iter().filter(|_| func.op(inst) != Op::Phi));
            }
            let new =
                [top, bottom].map(|set| set.into_iter().filter(|&v| func.is_register(v)).collect());
            changed |= sets[block] != new;
            sets[block] = new;
        }
    }
    sets
}

/// With unreachable blocks, irreducible and endless loops, and repeated edges.
fn graphs() -> impl Iterator<Item = Function> {
    (0..500).map(|seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut func = Function::new("f", Signature::new(&[Type::I32], &[]));
        let targets: Vec<Block> = (0..rng.usize(1..14)).map(|_| func.add_block()).collect();
        let selector = func.params()[0];
        for block in func.block_list() {
            let count = [0, 1, 1, 2, 2, 2, 3][rng.usize(..7)];
            let cases: Vec<_> =
                (0..count).map(|n| (n, targets[rng.usize(..targets.len())])).collect();
            match cases.split_first() {
                Some((default, cases)) => func.append(block).switch(selector, default.1, cases),
                None => func.append(block).ret(&[]),
            };
        }
        func
    })
}

fn pairs(func: &Function) -> impl Iterator<Item = (Block, Block)> {
    func.blocks().flat_map(|first| func.blocks().map(move |second| (first, second)))
}

fn dominates(func: &Function, above: Block, below: Block) -> bool {
    let is_reached = |avoided| reach(func, func.entry(), avoided).contains(&below);
    is_reached(None) && !is_reached(Some(above))
}

/// Where paths from `start` lead without touching `avoided`.
fn reach(func: &Function, start: Block, avoided: Option<Block>) -> Blocks {
    let (mut seen, mut pending) = (Blocks::new(), vec![start]);
    while let Some(block) = pending.pop() {
        if Some(block) != avoided && seen.insert(block) {
            pending.extend(func.successors(block));
        }
    }
    seen
}
