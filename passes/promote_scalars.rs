//! `promote-scalars`: keeps a variable in a register for as long as a loop runs, and stores it afterwards.
//!
//! ```text
//! do total += a[i]; while (…)      =>      t = total; do t += a[i]; while (…); total = t;
//! ```
//!
//! Its address must be invariant, and nothing else in the loop may touch its bytes or trap. The loop must be
//! sure to store it, or else another thread could see a store that the program does not make.

use irtool::analysis::{Location, Loop, Loops};
use irtool::prelude::*;

/// The most loads and stores in a loop that is looked at.
const MAX_ACCESSES: usize = 64;

struct PromoteScalars;

register_pass!(function "promote-scalars", "Keeps variables that a loop stores in registers", PromoteScalars);

struct Plan {
    preheader: Block,
    exits: Vec<(Block, Block)>,
    variables: Vec<Variable>,
}

struct Variable {
    location: Location,
    ty: Type,
    accesses: Vec<Inst>,
}

impl FunctionPass for PromoteScalars {
    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        transform::insert_preheaders(func);
        let loops = func.loops();
        let outer: IdSet<Loop> = loops.iter().filter_map(|id| loops.parent(id)).collect();
        let inner = loops.iter().filter(|&id| !outer.contains(id));
        let plans: Vec<_> = inner.filter_map(|id| plan(func, &loops, id)).collect();
        if !plans.is_empty() {
            let mut registers = IdSet::new();
            plans.iter().for_each(|plan| promote(func, plan, &mut registers));
            transform::repair_ssa(func, &registers);
            cx.count("variables promoted", plans.iter().map(|it| it.variables.len()).sum());
        }
        Ok(())
    }
}

fn plan(func: &Function, loops: &Loops, id: Loop) -> Option<Plan> {
    let blocks = loops.blocks(id);
    let mut accesses = Vec::new();
    for inst in blocks.iter().flat_map(|&block| func.block_insts(block)) {
        match func.op(inst) {
            Op::Load(Access::Plain) | Op::Store(Access::Plain) if accesses.len() < MAX_ACCESSES => {
                accesses.push((
                    inst,
                    Location::read_by(func, inst).or(Location::written_by(func, inst))?,
                ));
            }
            Op::Phi | Op::Jump | Op::Br | Op::Switch => {}
            _ => func.effects(inst).is_pure().then_some(())?,
        }
    }
    let edges =
        blocks.iter().flat_map(|&from| func.successors(from).iter().map(move |&to| (from, to)));
    let mut exits: Vec<_> = edges.filter(|&(_, to)| !loops.contains(id, to)).collect();
    exits.sort_unstable();
    exits.dedup();
    let is_sure = |store: Inst| {
        let mut ends = exits.iter().map(|exit| &exit.0).chain(loops.latches(id));
        ends.all(|&end| func.dom_tree().dominates(func.block_of(store), end))
    };
    let mut variables = Vec::<Variable>::new();
    for &(store, location) in accesses.iter().filter(|it| matches!(func.op(it.0), Op::Store(_))) {
        let is_new = variables.iter().all(|it| it.location != location);
        if is_new
            && transform::is_loop_invariant(func, loops, id, location.base())
            && is_sure(store)
        {
            variables.extend(variable(func, store, location, &accesses));
        }
    }
    let preheader = transform::preheader(func, loops, id)?;
    (!variables.is_empty() && !exits.is_empty()).then_some(Plan { preheader, exits, variables })
}

/// What `store` writes, if all that may touch it loads or stores just that.
fn variable(
    func: &Function,
    store: Inst,
    location: Location,
    all: &[(Inst, Location)],
) -> Option<Variable> {
    let type_of = |inst| func.ty(*func.results(inst).first().unwrap_or(&func.operands(inst)[0]));
    let (aliases, ty) = (func.aliases(), type_of(store));
    let touching = all.iter().filter(|(_, other)| aliases.may_overlap(other, &location));
    let accesses =
        touching.map(|&(inst, other)| (other == location && type_of(inst) == ty).then_some(inst));
    Some(Variable { location, ty, accesses: accesses.collect::<Option<_>>()? })
}

fn promote(func: &mut Function, plan: &Plan, registers: &mut IdSet<Value>) {
    let exits: Vec<_> = plan.exits.iter().map(|&(from, to)| func.split_edge(from, to)).collect();
    for Variable { location, ty, accesses } in &plan.variables {
        let mut build = func.before_terminator(plan.preheader);
        let address = build.ptradd(location.base(), location.offset());
        let register = build.load(*ty, address);
        registers.insert(register);
        for &inst in accesses {
            if let (Op::Store(_), &[value, _]) = func.view(inst) {
                func.before(inst).assign(register, value);
                func.remove(inst);
            } else {
                func.rewrite(inst, Op::Copy, &[register]);
                registers.insert(func.result(inst));
            }
        }
        exits.iter().for_each(|&exit| _ = func.prepend(exit).store(register, address));
    }
}
