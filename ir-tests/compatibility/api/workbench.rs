//! The edits of whole functions, the analyses across functions and iterations, remarks and presets.

use std::collections::BTreeMap;
use std::sync::Arc;

use irtool::analysis::{
    Affine, Analysis, CallGraph, Dataflow, Evolution, ExitTest, Frequencies, Induction, Loop,
    Loops, Polynomial, Solution, TripCount,
};
use irtool::ir::{Param, Rmw};
use irtool::pass::{Point, RunOptions};

use super::*;

fn edits(
    module: &mut Module,
    graph: &CallGraph,
    symbol: Symbol,
    build: &mut Builder,
    value: Value,
) {
    let _: [Symbol; 2] = [module.add_string(""), module.add_string(b"")];
    let _: fn(&mut Module, Symbol, &str) -> Result<Symbol> = Module::clone_function;
    module.remove_attrs([symbol], Attrs::NONE);
    let _: fn(&Function, Value) -> Value = Function::origin;
    let _: fn(Op, Attrs) -> Op = Op::with_attrs;
    let _: [Value; 2] =
        [build.atomic_load(Type::I8, value), build.atomic_rmw(Rmw::Add, symbol, value)];
    let _: Inst = build.atomic_store(value, symbol);

    type Copies = BTreeMap<Block, Block>;
    let _: fn(&mut Function, &Loops, Loop, Value) -> Option<Copies> = transform::clone_loop;
    let _: fn(&Module, &CallGraph, Symbol) -> bool = transform::can_change_signature;
    let _: fn(&mut Module, &CallGraph, Symbol, &[usize]) -> Result<()> = transform::remove_params;
    let _: fn(&mut Module, &CallGraph, Symbol) -> Result<()> = transform::remove_results;
    let argument = |_: &mut Builder, _: Inst| value;
    let _: Result<Value> =
        transform::add_param(module, graph, symbol, Param::from(Type::I8), argument);
}

fn calls(graph: &CallGraph) {
    _ = data::<CallGraph>;
    let _: fn(&Module) -> CallGraph = Module::call_graph;
    let _: [fn(&CallGraph, Symbol) -> &[Symbol]; 2] = [CallGraph::callees, CallGraph::callers];
    let _: &[Vec<Symbol>] = graph.components();
    let _: [fn(&CallGraph, Symbol) -> bool; 3] =
        [CallGraph::is_recursive, CallGraph::has_unknown_callers, CallGraph::has_unknown_callees];
}

fn iterations(evolution: Evolution, func: &Function, loops: &Loops, id: Loop, value: Value) {
    let _: [Evolution; 3] = [evolution, evolution, Evolution::new(func, loops, id)];
    let _: Option<Induction> = evolution.induction(value);
    let _: Option<Affine> = evolution.affine(value);
    let _: Option<ExitTest> = evolution.exit_test(func.entry());
    let _: [Option<TripCount>; 2] = [evolution.trip_count(), evolution.trip_count_at(func.entry())];
}

fn expressions(affine: Affine, test: ExitTest, sum: &Polynomial) {
    _ = (
        comparable::<Affine>,
        comparable::<Polynomial>,
        comparable::<TripCount>,
        plain::<ExitTest>,
    );
    let _: [Polynomial; 3] = [affine.start, affine.step, sum.minus(sum)];
    let _: (Value, IntCond, Value) = (test.counter, test.cond, test.limit);
    let _: (Option<i64>, String) = (sum.as_int(), sum.describe(|_: Value| String::new()));
    let _: fn(&Polynomial, &mut Builder) -> Value = Polynomial::build;
    let _: fn(&TripCount, &mut Builder) -> Value = TripCount::build;
    let _: fn(&TripCount) -> Option<u64> = TripCount::as_constant;
}

fn frequencies() {
    _ = data::<Frequencies>;
    let _: fn(&Function) -> Arc<Frequencies> = Function::frequencies;
    let _: fn(&Frequencies, Block) -> f64 = Frequencies::of;
    let _: fn(&Frequencies, Block, Block) -> f64 = Frequencies::probability;
}

/// Has only the items that it must.
struct Least;

impl Analysis for Least {
    fn compute(_: &Function) -> Self {
        Self
    }
}

impl Dataflow for Least {
    type State = u8;

    fn boundary(&self, _: &Function) -> u8 {
        0
    }

    fn join(&self, _: &mut u8, _: &u8) {}

    fn transfer(&self, _: &Function, _: Inst, _: &mut u8) {}
}

fn own_analyses(func: &Function, solution: &Solution<Least>, block: Block) {
    let _: [bool; 2] = [<Least as Analysis>::IS_ABOUT_EDGES, <Least as Dataflow>::IS_BACKWARD];
    let _: (Arc<Least>, Solution<Least>) = (func.analysis(), func.solve(&Least));
    Dataflow::edge(&Least, func, block, block, &mut 0);
    let _: (Option<&u8>, Option<u8>) = (solution.entering(block), solution.leaving(block));
    solution.replay(|_: Inst, _: &u8| {});
}

fn remarks(
    cx: &mut Context,
    whole: &mut ModuleContext,
    func: &Function,
    inst: Inst,
    options: RunOptions,
) {
    cx.remark(func, inst, 0);
    whole.remark(func, inst, "");
    let _: [bool; 2] = [cx.wants_remarks(), whole.wants_remarks()];
    let _: Vec<String> = options.pass_remarks;
}

fn presets() {
    _ = plain::<Point>;
    _ = [Point::Start, Point::BeforeInlining, Point::BeforeLoops, Point::AfterLoops, Point::End];
}

fn shortcuts(func: &Function, map: &mut irtool::analysis::ScopedMap<u8, bool>) {
    let _: Option<Inst> = func.slots().next();
    let _: &bool = map.get_or_insert(0u8, true);
}
