//! `switch-tables`: looks up what a `switch` only chooses constants for.
//!
//! ```text
//! switch (kind) { case 0: size = 1; break; case 1: size = 4; … }     =>     size = sizes[kind];
//! ```
//!
//! A load cannot be mispredicted. The default stays a branch, for what is beyond the table.

use irtool::prelude::*;

const LEAST_CASES: usize = 3;
const MAX_ENTRIES: i128 = 256;
const MAX_TABLES: usize = 3;

struct SwitchTables;

register_pass!(module "switch-tables", "Replaces a switch that chooses constants by loads from tables", SwitchTables);

struct Plan {
    switch: Inst,
    join: Block,
    first: i64,
    /// Each phi of the join, with what it takes for each value from the first on.
    columns: Vec<(Inst, Vec<ValueKind>)>,
}

impl ModulePass for SwitchTables {
    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, module: &mut Module, cx: &mut ModuleContext) -> Result<()> {
        let symbols = module.symbols();
        let plans = |(symbol, func): (Symbol, &Function)| {
            let ends = func.blocks().filter_map(|block| func.terminator(block));
            (symbol, Vec::from_iter(ends.filter_map(|it| plan(func, it, symbols))))
        };
        for (symbol, plans) in cx.in_parallel(module.functions().collect(), plans) {
            cx.count("switches replaced", plans.len());
            for plan in &plans {
                let tables =
                    plan.columns.iter().map(|(_, entries)| add_table(module, symbol, entries));
                let tables = tables.collect::<Result<Vec<_>>>()?;
                look_up(module.function_mut(symbol).expect("it has a body"), plan, &tables);
            }
        }
        Ok(())
    }
}

fn plan(func: &Function, switch: Inst, symbols: &Symbols) -> Option<Plan> {
    let (Op::Switch, [_, cases @ ..]) = func.view(switch) else { return None };
    let numbers: Vec<_> = cases.iter().filter_map(|&it| func.as_int(it)).collect();
    let first = *numbers.iter().min().filter(|_| cases.len() >= LEAST_CASES)?;
    let count = i128::from(*numbers.iter().max()?) - i128::from(first) + 1;
    (count <= MAX_ENTRIES && count <= 4 * cases.len() as i128).then_some(())?;
    // The edge on which each target comes to a block that does something.
    let edge = |&target: &Block| match func.first_inst(target).map(|it| func.op(it)) {
        Some(Op::Jump) => (target, func.successors(target)[0]),
        _ => (func.block_of(switch), target),
    };
    let edges: Vec<_> = func.block_operands(switch).iter().map(edge).collect();
    let mut by_value = vec![edges[0]; count as usize];
    numbers
        .iter()
        .zip(&edges[1..])
        .for_each(|(number, &edge)| by_value[(number - first) as usize] = edge);
    let join = edges[1].1;
    by_value.iter().all(|&(_, to)| to == join).then_some(())?;
    let entry = |phi, from| {
        let input = func
            .phi_input(phi, from)
            .filter(|&it| !func.is_register(it) && !func.ty(it).is_vector())?;
        let is_fixed =
            func.as_symbol(input).is_none_or(|it| symbols[it].linkage() == Linkage::Internal);
        is_fixed.then(|| func.kind(input))
    };
    let column = |phi| {
        Some((phi, by_value.iter().map(|&(from, _)| entry(phi, from)).collect::<Option<_>>()?))
    };
    let columns: Vec<_> =
        func.phis(join).take(MAX_TABLES + 1).map(column).collect::<Option<_>>()?;
    (1..=MAX_TABLES).contains(&columns.len()).then_some(Plan { switch, join, first, columns })
}

fn add_table(module: &mut Module, function: Symbol, entries: &[ValueKind]) -> Result<Symbol> {
    let datum = |entry: &ValueKind| match *entry {
        ValueKind::Symbol(symbol) => Datum::Address(symbol, 0),
        ValueKind::Constant(constant) => Datum::Scalar(constant),
        _ => unreachable!("an entry is no register"),
    };
    let name = module.unused_name(&format!("{}.table", module.symbols()[function].name()));
    let table = module.define_global(&name, Global::constant(entries.iter().map(datum)))?;
    module.set_linkage(table, Linkage::Internal);
    Ok(table)
}

fn look_up(func: &mut Function, plan: &Plan, tables: &[Symbol]) {
    let (top, default) = (func.block_of(plan.switch), func.block_operands(plan.switch)[0]);
    let (value, position) = (func.operands(plan.switch)[0], func.position(plan.switch));
    let mut build = func.before(plan.switch);
    let index = build.binary(Op::Sub, value, plan.first);
    let is_inside = build.icmp(IntCond::Ule, index, plan.columns[0].1.len() as i64 - 1);
    let inside = func.add_block_after(top);
    func.set_terminator(top, Op::Br, &[is_inside], &[inside, default]);
    let is_wide = func.ty(index) == Type::I64;
    let mut build = func.append(inside);
    build.with_position(position);
    let index = if is_wide { index } else { build.cast(Op::Zext, index, Type::I64) };
    for (&(phi, _), &table) in plan.columns.iter().zip(tables) {
        let result = build.func().result(phi);
        let ty = build.func().ty(result);
        let offset = build.binary(Op::Mul, index, i64::from(ty.bytes()));
        let address = build.ptradd(table, offset);
        let entry = build.load(ty, address);
        build.func().set_phi_input(phi, inside, entry);
    }
    build.jump(plan.join);
}
