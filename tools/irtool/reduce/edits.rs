//! The ways to make a module smaller. An edit need not keep its meaning, or even leave it valid.

use std::ops::Range;

use irtool::ir::Hints;
use irtool::prelude::*;
use irtool::unstable::{has_facts, remove_facts};

use crate::check::disturb::with_pieces;

/// A change that can be made at many places, any run of which can be tried at once.
#[derive(Clone, Copy)]
pub enum Edit {
    Symbol(fn(&Module, Symbol) -> bool, fn(&mut Module, Symbol)),
    Inst(fn(&Function, Inst) -> bool, fn(&mut Function, Inst)),
    /// Removes any block but the entry, whether it can be reached or not.
    Block,
    /// Removes a case of a switch.
    Case,
}

/// Those that remove the most come first.
pub const EDITS: &[Edit] = &[
    Edit::Symbol(|_, _| true, remove_symbol),
    Edit::Symbol(has_body_to_empty, empty_body),
    Edit::Inst(is_fork, |func, inst| take_branch(func, inst, 1)),
    Edit::Inst(is_fork, |func, inst| take_branch(func, inst, 0)),
    Edit::Case,
    Edit::Block,
    Edit::Inst(|func, inst| func.op(inst).is_call(), |func, inst| replace(func, inst, 0)),
    Edit::Inst(is_effect, |func, inst| func.remove(inst)),
    Edit::Inst(gives_number, |func, inst| replace(func, inst, 0)),
    Edit::Inst(gives_number, |func, inst| replace(func, inst, 1)),
    Edit::Inst(|func, inst| heir(func, inst, 0).is_some(), |func, inst| forward(func, inst, 0)),
    Edit::Inst(|func, inst| heir(func, inst, 1).is_some(), |func, inst| forward(func, inst, 1)),
    Edit::Inst(leads_on, |func, inst| end_block(func, func.block_of(inst), None)),
    Edit::Inst(|func, inst| func.op(inst) == Op::Jump, merge_with_target),
    Edit::Symbol(has_contents, zero_contents),
    Edit::Inst(has_hints, |func, inst| func.set_hints(inst, Hints::default())),
    Edit::Symbol(has_facts, remove_facts),
    Edit::Symbol(is_annotated, |module, symbol| module.set_annotations(symbol, Vec::new())),
];

/// Edits that seldom work, and so wait until the module is small.
pub const LAST_EDITS: &[Edit] = &[
    Edit::Inst(gives_number, return_at_once),
    Edit::Inst(gives_pointer, |func, inst| replace(func, inst, 0)),
    Edit::Inst(has_many_arguments, drop_last_argument),
    Edit::Inst(|func, inst| reads_number(func, inst, 0), |func, inst| fix_operand(func, inst, 0)),
    Edit::Inst(|func, inst| reads_number(func, inst, 1), |func, inst| fix_operand(func, inst, 1)),
];

/// A fault often needs some call to stay a call. Unless that is said outright, all that keeps the
/// callee too large to inline would have to stay too.
pub const FORBID_INLINING: Edit =
    Edit::Inst(|func, inst| may_inline(func, inst) == Some(true), toggle_inlining);
pub const ALLOW_INLINING: Edit =
    Edit::Inst(|func, inst| may_inline(func, inst) == Some(false), toggle_inlining);

impl Edit {
    /// How many places there are.
    pub fn count(self, module: &Module) -> usize {
        match self {
            Edit::Symbol(applies, _) => symbols(module, applies).len(),
            Edit::Inst(applies, _) => insts(module, applies).len(),
            Edit::Block => blocks(module).len(),
            Edit::Case => cases(module).len(),
        }
    }

    pub fn apply(self, module: &mut Module, range: Range<usize>) {
        match self {
            Edit::Symbol(applies, edit) => {
                symbols(module, applies)[range].iter().for_each(|&symbol| edit(module, symbol))
            }
            Edit::Inst(applies, edit) => {
                for &(symbol, inst) in &insts(module, applies)[range] {
                    let func = body(module, symbol);
                    // The edit of one place may have changed the next.
                    if func.has_inst(inst) && applies(func, inst) {
                        edit(func, inst);
                    }
                }
            }
            Edit::Block => {
                for group in blocks(module)[range].chunk_by(|a, b| a.0 == b.0) {
                    let doomed = group.iter().map(|&(_, block)| block).collect();
                    remove_blocks(body(module, group[0].0), &doomed);
                }
            }
            Edit::Case => {
                for group in cases(module)[range].chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
                    let (symbol, switch, first) = group[0];
                    let doomed = first..first + group.len();
                    retain_cases(body(module, symbol), switch, |case, _| !doomed.contains(&case));
                }
            }
        }
    }
}

fn body(module: &mut Module, symbol: Symbol) -> &mut Function {
    module.function_mut(symbol).expect("the place is in a function")
}

fn symbols(module: &Module, applies: fn(&Module, Symbol) -> bool) -> Vec<Symbol> {
    let all = module.symbols().iter().map(|(symbol, _)| symbol);
    all.filter(|&symbol| applies(module, symbol)).collect()
}

fn insts(module: &Module, applies: fn(&Function, Inst) -> bool) -> Vec<(Symbol, Inst)> {
    let all = module.functions().flat_map(|(symbol, func)| {
        func.insts().filter(move |&inst| applies(func, inst)).map(move |inst| (symbol, inst))
    });
    all.collect()
}

fn blocks(module: &Module) -> Vec<(Symbol, Block)> {
    let all = module.functions().flat_map(|(symbol, func)| {
        func.blocks().filter(|&block| block != func.entry()).map(move |block| (symbol, block))
    });
    all.collect()
}

/// Each with the index of its value and its target, where 0 is the default.
fn cases(module: &Module) -> Vec<(Symbol, Inst, usize)> {
    let switches = insts(module, |func, inst| func.op(inst) == Op::Switch);
    let all = switches.into_iter().flat_map(|(symbol, switch)| {
        let count = module.function(symbol).map_or(0, |func| func.operands(switch).len());
        (1..count).map(move |case| (symbol, switch, case))
    });
    all.collect()
}

/// Removes what cannot matter to a run of `root`, or to anybody outside if there is none.
pub fn tidy(module: &mut Module, root: Option<&str>) {
    for (_, func) in module.functions_mut().1 {
        transform::remove_unreachable_blocks(func);
        func.inst_list().into_iter().for_each(|inst| _ = func.remove_if_dead(inst));
    }
    let is_root = |(symbol, declared): (Symbol, &irtool::ir::Declaration)| {
        root.map_or(module.function(symbol).is_some(), |root| root == declared.name())
            .then_some(symbol)
    };
    let mut pending: Vec<_> = module.symbols().iter().filter_map(is_root).collect();
    pending.extend(module.pinned_symbols());
    let mut live = IdSet::new();
    while let Some(symbol) = pending.pop() {
        if live.insert(symbol) {
            pending.extend(references(module, symbol));
        }
    }
    let symbols: Vec<_> = module.symbols().iter().map(|(symbol, _)| symbol).collect();
    symbols.into_iter().filter(|&it| !live.contains(it)).for_each(|it| module.remove(it));
}

fn references(module: &Module, symbol: Symbol) -> impl Iterator<Item = Symbol> {
    let global = module.symbols().get(symbol).and_then(|declared| declared.global());
    let addresses = global.into_iter().flat_map(Global::referenced_symbols);
    let alias = module.symbols().get(symbol).and_then(|declared| declared.alias());
    let addresses = addresses.chain(alias.and_then(|(target, _)| module.symbols().find(target)));
    addresses.chain(module.function(symbol).into_iter().flat_map(Function::referenced_symbols))
}

/// Removes a symbol, unless another refers to it.
fn remove_symbol(module: &mut Module, symbol: Symbol) {
    let mut others = module.symbols().iter().filter(|&(other, _)| other != symbol);
    if !others.any(|(other, _)| references(module, other).any(|target| target == symbol)) {
        drop(others);
        module.constructors_mut().retain(|&hook| hook != symbol);
        module.destructors_mut().retain(|&hook| hook != symbol);
        module.remove(symbol);
    }
}

fn has_body_to_empty(module: &Module, symbol: Symbol) -> bool {
    module.function(symbol).is_some_and(|func| func.insts().nth(1).is_some())
}

fn empty_body(module: &mut Module, symbol: Symbol) {
    let Some(func) = module.function_mut(symbol) else { return };
    *func = Function::new(func.name(), func.signature().clone());
    end_block(func, func.entry(), None);
}

fn has_contents(module: &Module, symbol: Symbol) -> bool {
    let is_zero = |(_, datum): (u64, &Datum)| matches!(datum, Datum::Zero(_));
    module.symbols()[symbol].global().is_some_and(|global| !global.pieces().all(is_zero))
}

fn zero_contents(module: &mut Module, symbol: Symbol) {
    let declared = &module.symbols()[symbol];
    let Some(global) = declared.global() else { return };
    let zeros = with_pieces(global, [Datum::Zero(global.size())].into_iter());
    let name = declared.name().to_owned();
    _ = module.define_global(&name, zeros);
}

fn is_annotated(module: &Module, symbol: Symbol) -> bool {
    module.symbols()[symbol].annotations().next().is_some()
}

fn has_hints(func: &Function, inst: Inst) -> bool {
    func.hints(inst) != Hints::default()
}

/// Gives nothing unless `inst` is a direct call.
fn may_inline(func: &Function, inst: Inst) -> Option<bool> {
    let Op::Call(_, attrs) = func.op(inst) else { return None };
    Some(!attrs.contains(Attrs::NOINLINE))
}

fn toggle_inlining(func: &mut Function, call: Inst) {
    let Op::Call(callee, attrs) = func.op(call) else { return };
    let attrs = match attrs.contains(Attrs::NOINLINE) {
        true => attrs.without(Attrs::NOINLINE),
        false => attrs.without(Attrs::INLINE) | Attrs::NOINLINE,
    };
    func.set_op(call, Op::Call(callee, attrs));
}

fn is_fork(func: &Function, inst: Inst) -> bool {
    func.op(inst).is_terminator() && func.block_operands(inst).len() > 1
}

fn leads_on(func: &Function, inst: Inst) -> bool {
    func.op(inst).is_terminator() && func.op(inst) != Op::Ret
}

fn is_effect(func: &Function, inst: Inst) -> bool {
    func.results(inst).is_empty() && !func.op(inst).is_terminator()
}

fn result_type(func: &Function, inst: Inst) -> Option<Type> {
    func.results(inst).first().filter(|_| !func.op(inst).is_terminator()).map(|&it| func.ty(it))
}

fn gives_number(func: &Function, inst: Inst) -> bool {
    result_type(func, inst).is_some_and(|ty| ty != Type::Ptr)
}

fn gives_pointer(func: &Function, inst: Inst) -> bool {
    result_type(func, inst) == Some(Type::Ptr)
}

fn reads_number(func: &Function, inst: Inst, index: usize) -> bool {
    func.operands(inst)
        .get(index)
        .is_some_and(|&it| func.is_register(it) && func.ty(it) != Type::Ptr)
}

/// Removes an instruction, and puts `value` in place of each of its results.
fn replace(func: &mut Function, inst: Inst, value: i64) {
    for result in func.results(inst).to_vec() {
        let value = func.int(func.ty(result), value);
        bequeath(func, inst, result, value);
    }
    func.remove(inst);
}

fn bequeath(func: &mut Function, inst: Inst, result: Value, value: Value) {
    // Without SSA, the register may have other writers.
    if func.form() == Form::Ssa {
        func.replace_all_uses(result, value);
    } else {
        func.before(inst).assign(result, value);
    }
}

/// The operand of this rank among those that could stand in for the result.
fn heir(func: &Function, inst: Inst, rank: usize) -> Option<Value> {
    let ty = result_type(func, inst).filter(|_| func.results(inst).len() == 1)?;
    let fits = |&operand: &Value| func.ty(operand) == ty && operand != func.result(inst);
    func.operands(inst).iter().copied().filter(fits).nth(rank)
}

fn forward(func: &mut Function, inst: Inst, rank: usize) {
    if let Some(value) = heir(func, inst, rank) {
        bequeath(func, inst, func.result(inst), value);
        func.remove(inst);
    }
}

fn fix_operand(func: &mut Function, inst: Inst, index: usize) {
    let value = func.int(func.ty(func.operands(inst)[index]), 1);
    func.set_operand(inst, index, value);
}

fn has_many_arguments(func: &Function, inst: Inst) -> bool {
    func.op(inst).is_call() && func.operands(inst).len() > 2
}

/// Leaves a variadic call valid.
fn drop_last_argument(func: &mut Function, call: Inst) {
    let mut operands = func.operands(call).to_vec();
    operands.pop();
    func.rewrite(call, func.op(call), &operands);
}

/// Keeps the cases whose index and target `keeps` accepts. If it refuses the default, the first of
/// them takes its place.
fn retain_cases(func: &mut Function, switch: Inst, keeps: impl Fn(usize, Block) -> bool) {
    let cases = func.operands(switch).iter().zip(func.block_operands(switch)).enumerate();
    let kept = cases.filter(|&(case, (_, &target))| keeps(case, target)).map(|(_, pair)| pair);
    let (mut operands, targets): (Vec<Value>, Vec<Block>) = kept.unzip();
    operands[0] = func.operands(switch)[0];
    func.set_terminator(func.block_of(switch), Op::Switch, &operands, &targets);
}

/// A branch to one of them goes to another of its targets instead, or else returns.
fn remove_blocks(func: &mut Function, doomed: &IdSet<Block>) {
    for block in func.block_list().into_iter().filter(|&block| !doomed.contains(block)) {
        let Some(branch) = func.terminator(block) else { continue };
        let targets = func.block_operands(branch);
        if !targets.iter().any(|&target| doomed.contains(target)) {
            continue;
        }
        match targets.iter().position(|&target| !doomed.contains(target)) {
            None => end_block(func, block, None),
            Some(_) if func.op(branch) == Op::Switch => {
                retain_cases(func, branch, |_, target| !doomed.contains(target))
            }
            Some(index) => take_branch(func, branch, index),
        }
    }
    for block in doomed.iter() {
        func.block_inst_list(block).into_iter().for_each(|inst| forget_results(func, inst));
    }
    doomed.iter().for_each(|block| func.remove_block(block));
}

fn take_branch(func: &mut Function, branch: Inst, index: usize) {
    let target = func.block_operands(branch)[index];
    forget_results(func, branch);
    func.set_terminator(func.block_of(branch), Op::Jump, &[], &[target]);
}

fn forget_results(func: &mut Function, inst: Inst) {
    for result in func.results(inst).to_vec() {
        let zero = func.int(func.ty(result), 0);
        bequeath(func, inst, result, zero);
    }
}

/// Makes `block` return `first`, and zeros.
fn end_block(func: &mut Function, block: Block, first: Option<Value>) {
    if let Some(old) = func.terminator(block) {
        forget_results(func, old);
    }
    let types: Vec<_> = func.signature().results().iter().map(|result| result.ty).collect();
    let mut results: Vec<_> = types.into_iter().map(|ty| func.int(ty, 0)).collect();
    results.iter_mut().zip(first).for_each(|(result, first)| *result = first);
    func.set_terminator(block, Op::Ret, &results, &[]);
}

fn merge_with_target(func: &mut Function, jump: Inst) {
    let (head, tail) = (func.block_of(jump), func.block_operands(jump)[0]);
    if head != tail && func.single_predecessor(tail) == Some(head) {
        func.merge_blocks(head, tail);
    }
}

/// Returns the result of `inst` as soon as it is known, which spares whatever would have printed it.
fn return_at_once(func: &mut Function, inst: Inst) {
    let (block, value) = (func.block_of(inst), func.result(inst));
    let Some(to) = func.signature().results().first().map(|result| result.ty) else { return };
    let from = func.ty(value);
    let cast = match (from.is_int() && to.is_int(), from.bits() < to.bits()) {
        _ if from == to => None,
        (true, true) => Some(Op::Zext),
        (true, false) => Some(Op::Trunc),
        (false, _) if from.is_float() && to.is_int() => Some(Op::Fptosi),
        (false, _) => return,
    };
    let mut rest = std::iter::successors(func.next_inst(inst), |&next| func.next_inst(next));
    let Some(next) = rest.find(|&next| func.op(next) != Op::Phi) else { return };
    func.split_block(next);
    let value = cast.map_or(value, |op| func.before_terminator(block).cast(op, value, to));
    end_block(func, block, Some(value));
    transform::remove_unreachable_blocks(func);
}
