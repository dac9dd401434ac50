//! Changing a function's signature, and all of its calls with it.
//!
//! Each edit walks over the function and its callers, and numbers the function's ids afresh. No call comes
//! or goes, so one [`CallGraph`] serves any number of them.

use crate::analysis::CallGraph;
use crate::ir::{Builder, Constant, Function, Inst, Module, Op, Param, Signature, Symbol, Value};
use crate::{Error, Result};

/// Whether all calls of the function are known and can follow a change. It must be internal and not
/// variadic, its address must not be taken, and no tail call may enter or leave it.
pub fn can_change_signature(module: &Module, graph: &CallGraph, symbol: Symbol) -> bool {
    let Some(func) = module.function(symbol) else { return false };
    let enters_by_tail_call = |caller: &Function| {
        caller.tail_calls().any(|call| caller.callee(call, module.symbols()) == Some(symbol))
    };
    let mut callers = graph.callers(symbol).iter().filter_map(|&caller| module.function(caller));
    !graph.has_unknown_callers(symbol)
        && func.signature().variadic_from().is_none()
        && func.tail_calls().next().is_none()
        && !callers.any(enters_by_tail_call)
}

/// Removes the parameters with these indices, and their arguments. What still reads one gets zero.
///
/// ```
/// let source = "
///     internal func @second(%x: i8, %y: i8) -> i8 {\n ret i8 %y\n}
///     func @main() -> i8 {\n %r = call i8 @second(i8 1, i8 2)\n ret i8 %r\n}";
/// let mut module = irtool::text::parse(source, "a.ir")?;
/// let (second, graph) = (module.symbols().find("second").unwrap(), module.call_graph());
/// irtool::transform::remove_params(&mut module, &graph, second, &[0])?;
/// assert!(module.to_string().contains("call i8 @second(i8 2)"));
/// # Ok::<(), irtool::Error>(())
/// ```
pub fn remove_params(
    module: &mut Module,
    graph: &CallGraph,
    symbol: Symbol,
    indices: &[usize],
) -> Result<()> {
    let func = changeable(module, graph, symbol)?;
    let (old, mut is_kept) = (func.params().to_vec(), vec![true; func.params().len()]);
    for &index in indices {
        let missing = || Error::new(format!("`@{}` has no parameter {index}", func.name()));
        *is_kept.get_mut(index).ok_or_else(missing)? = false;
    }
    for &param in indices.iter().map(|&index| &old[index]) {
        if func.use_count(param) > 0 && func.def(param).is_none() {
            let zero = Constant::zero(func.ty(param));
            func.prepend(func.entry()).assign(param, zero);
        }
    }
    let signature =
        assemble(&kept(func.signature().params(), &is_kept), func.signature().results());
    func.set_signature(signature, &kept(&old, &is_kept));
    update_calls(module, graph, symbol, |caller, call| kept(caller.call_args(call), &is_kept));
    Ok(())
}

/// Adds a last parameter, and gives its register. `argument` makes its value, before each call.
pub fn add_param(
    module: &mut Module,
    graph: &CallGraph,
    symbol: Symbol,
    param: impl Into<Param>,
    mut argument: impl FnMut(&mut Builder, Inst) -> Value,
) -> Result<Value> {
    let (func, param) = (changeable(module, graph, symbol)?, param.into());
    let register = func.add_register(param.ty);
    let params = [func.params(), &[register]].concat();
    func.set_signature(func.signature().clone().with_param(param), &params);
    let added = func.params()[params.len() - 1];
    update_calls(module, graph, symbol, |caller, call| {
        let value = argument(&mut caller.before(call), call);
        [caller.call_args(call), &[value]].concat()
    });
    Ok(added)
}

/// Makes the function return nothing. What still reads the result of a call gets zero.
pub fn remove_results(module: &mut Module, graph: &CallGraph, symbol: Symbol) -> Result<()> {
    let func = changeable(module, graph, symbol)?;
    let returns: Vec<_> = func.insts().filter(|&inst| func.op(inst) == Op::Ret).collect();
    returns.into_iter().for_each(|inst| func.rewrite(inst, Op::Ret, &[]));
    let params = func.params().to_vec();
    func.set_signature(assemble(func.signature().params(), &[]), &params);
    update_calls(module, graph, symbol, |caller, call| caller.call_args(call).to_vec());
    Ok(())
}

fn changeable<'m>(
    module: &'m mut Module,
    graph: &CallGraph,
    symbol: Symbol,
) -> Result<&'m mut Function> {
    if !can_change_signature(module, graph, symbol) {
        let name = module.symbols()[symbol].name();
        return Err(Error::new(format!("the signature of `@{name}` cannot change"))
            .with_help("ask `transform::can_change_signature` first"));
    }
    Ok(module.function_mut(symbol).expect("it has a body"))
}

fn kept<T: Copy>(items: &[T], is_kept: &[bool]) -> Vec<T> {
    items.iter().zip(is_kept).filter(|(_, is_kept)| **is_kept).map(|(&item, _)| item).collect()
}

fn assemble(params: &[Param], results: &[Param]) -> Signature {
    let signature = params.iter().fold(Signature::default(), |all, &it| all.with_param(it));
    results.iter().fold(signature, |all, &it| all.with_result(it))
}

/// Makes the calls and the declaration match the body, which has its new signature already.
fn update_calls(
    module: &mut Module,
    graph: &CallGraph,
    symbol: Symbol,
    mut arguments: impl FnMut(&mut Function, Inst) -> Vec<Value>,
) {
    let signature = module.function(symbol).expect("it has a body").signature().clone();
    for &caller in graph.callers(symbol) {
        let Some(func) = module.function(caller) else { continue };
        let is_call = |&inst: &Inst| func.callee(inst, module.symbols()) == Some(symbol);
        let calls: Vec<_> = func.insts().filter(is_call).collect();
        let func = module.function_mut(caller).expect("it has a body");
        for call in calls {
            let args = arguments(func, call);
            update_call(func, call, &signature, &args);
        }
    }
    module.redeclare(symbol, signature, module.symbols()[symbol].attrs());
}

fn update_call(func: &mut Function, call: Inst, signature: &Signature, args: &[Value]) {
    let (op, operands, caught) = match func.op(call) {
        Op::Invoke(_, attrs) => {
            let operands = [&func.operands(call)[..1], args, func.handler_operands(call)].concat();
            (Op::Invoke(func.add_signature(signature), attrs), operands, 2)
        }
        op => (op, args.to_vec(), 0),
    };
    let results = func.results(call).to_vec();
    let (lost, caught) = results.split_at(results.len() - caught);
    if lost.is_empty() || !signature.results().is_empty() {
        return func.rewrite(call, op, &operands);
    }
    func.clear_results(call);
    let new = func.before(call).inst(op, &operands, &[], caught);
    func.set_hints(new, func.hints(call));
    for &result in lost {
        if func.use_count(result) > 0 {
            let zero = Constant::zero(func.ty(result));
            func.before(call).assign(result, zero);
        }
    }
    func.remove(call);
}
