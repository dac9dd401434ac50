//! A variadic argument cannot be split, since its reader is told nothing. So each call that passes a
//! vector in that way moves into a function of its own, whose body a pass is not shown.

use crate::ir::{Function, Inst, Linkage, Module, Op, Signature, Symbol, Type};

/// Makes each such call by way of a new function, which takes the arguments and then the callee.
pub(super) fn add_relays(module: &mut Module) -> Vec<Symbol> {
    let mut calls = Vec::new();
    for (caller, func) in module.functions() {
        let is_call = |&inst: &Inst| func.op(inst).is_call() && func.is_vector_inst(inst);
        for call in func.insts().filter(is_call) {
            let signature = func.call_signature(call, module.symbols());
            let variadic =
                signature.variadic_from().map_or(&[][..], |at| &signature.params()[at..]);
            if variadic.iter().any(|param| param.ty.is_vector()) {
                calls.push((caller, call, signature.into_owned()));
            }
        }
    }
    let add = |(number, (caller, call, signature))| {
        let body = relay(&module.unused_name(&format!("irtool.variadic.{number}")), &signature);
        let own = body.signature().clone();
        let symbol = module.define_function(body).expect("the name is unused");
        redirect(module.function_mut(caller).expect("it has a call"), call, symbol, &own);
        symbol
    };
    calls.into_iter().enumerate().map(add).collect()
}

/// Gives the relays that are still there their bodies back.
pub(super) fn restore(module: &mut Module, bodies: Vec<Function>) -> crate::Result<()> {
    for body in bodies {
        if module.symbols().find(body.name()).is_some() {
            let symbol = module.define_function(body)?;
            module.set_linkage(symbol, Linkage::Internal);
        }
    }
    Ok(())
}

fn relay(name: &str, called: &Signature) -> Function {
    let own = called.params().iter().copied().fold(Signature::default(), Signature::with_param);
    let own = called.results().iter().copied().fold(own, Signature::with_result);
    let mut func = Function::new(name, own.with_param(Type::Ptr));
    let mut args = func.params().to_vec();
    let callee = args.pop().expect("it was just added");
    let call = func.append(func.entry()).call_indirect(called, callee, &args);
    let results = func.results(call).to_vec();
    func.append(func.entry()).ret(&results);
    func
}

fn redirect(func: &mut Function, call: Inst, relay: Symbol, signature: &Signature) {
    let (op, count) = (func.op(call), func.call_args(call).len());
    let mut operands = func.operands(call).to_vec();
    let callee = match op {
        Op::Call(callee, _) => func.address(callee),
        _ => operands.remove(0),
    };
    operands.insert(count, callee);
    operands.insert(0, func.address(relay));
    let op = op.with_signature(func.add_signature(signature), op.attrs());
    func.rewrite(call, op, &operands);
}
