//! An `ifunc` is a function that a resolver chooses. It becomes two plain ones:
//!
//! | Function | Does |
//! |---|---|
//! | `@f.choice` | Calls the resolver at first, and from then on gives the same answer. |
//! | `@f` | Hands all its arguments to that, by a tail call. It suits any signature. |
//!
//! So it needs nothing of a linker or an engine. The module's own calls skip the second.

use super::Unit;
use super::header::{GlobalHeader, GlobalKind};
use crate::ir::{
    Access, Attrs, Builder, Constant, Datum, Function, Global, IdMap, IntCond, Linkage, Module, Op,
    Param, Passing, Signature, Symbol, Type, Value,
};
use crate::{Error, Result};

/// The key for `getauxval` that gives what a resolver takes first, on AArch64.
const AT_HWCAP: i64 = 16;

/// On AArch64 the pointer to a large result has a register of its own, which must be passed on too.
pub(super) fn signature() -> Signature {
    Signature::default().with_param(Param::new(Type::Ptr, Passing::Sret)).variadic()
}

/// Gives each `ifunc` its body, once the other functions have theirs.
pub(super) fn define(globals: &[GlobalHeader], unit: &Unit, module: &mut Module) -> Result<()> {
    let mut choices = IdMap::new();
    let mut ifuncs = globals.iter().filter(|header| header.kind == GlobalKind::Ifunc).peekable();
    if ifuncs.peek().is_none() {
        return Ok(());
    }
    for header in ifuncs {
        let (symbol, _) = unit.address(&header.name)?;
        let (resolver, _) = super::alias::value(header, unit, module.symbols())?;
        let choice =
            define_choice(symbol, resolver, module).map_err(|it| header.name.locate(it))?;
        define_forwarder(symbol, choice, module)?;
        choices[symbol] = Some(choice).filter(|_| !module.symbols()[symbol].is_interposable());
    }
    call_choices(&choices, module);
    initialize_without_arguments(module)
}

fn define_choice(symbol: Symbol, resolver: Symbol, module: &mut Module) -> Result<Symbol> {
    let gives_address = |it: &&Signature| it.results() == [Type::Ptr.into()];
    let signature = module.symbols()[resolver].signature().filter(gives_address).cloned();
    let signature = signature.ok_or_else(|| Error::new("a resolver must return a pointer"))?;
    let name =
        |suffix| module.unused_name(&format!("{}.{suffix}", module.symbols()[symbol].name()));
    let (name, cache_name) = (name("choice"), name("chosen"));
    let cache =
        module.define_global(&cache_name, Global::variable([Datum::Zero(8)]).with_align(8))?;
    module.set_linkage(cache, Linkage::Internal);

    let mut func = Function::new(&name, Signature::new(&[], &[Type::Ptr]));
    let (cache, first, later) = (func.address(cache), func.add_block(), func.add_block());
    let known = func.add_register(Type::Ptr);
    let mut build = func.append(func.entry());
    build.inst(Op::Load(Access::Atomic), &[cache], &[], &[known]);
    let is_known = build.icmp(IntCond::Ne, known, 0);
    build.br(is_known, later, first);
    func.append(later).ret(&[known]);

    let zero = |param: &Param| func.constant(Constant::zero(param.ty));
    let mut args: Vec<_> = signature.params().iter().map(zero).collect();
    if signature.params().first().is_some_and(|param| param.ty == Type::I64) {
        args[0] = capabilities(&mut func.append(first), module)?;
    }
    let call = func.append(first).call(module.symbols(), resolver, &args);
    let chosen = func.result(call);
    func.append(first).effect(Op::Store(Access::Atomic), &[chosen, cache]);
    func.append(first).ret(&[chosen]);
    let choice = module.define_function(func)?;
    module.set_linkage(choice, Linkage::Internal);
    Ok(choice)
}

fn capabilities(build: &mut Builder, module: &mut Module) -> Result<Value> {
    let signature = Signature::new(&[Type::I64], &[Type::I64]);
    super::bodies::declare_library_function(module, "getauxval", signature)?;
    let callee = module.symbols().find("getauxval").expect("it was just declared");
    let key = build.int(Type::I64, AT_HWCAP);
    let call = build.call(module.symbols(), callee, &[key]);
    Ok(build.func().result(call))
}

fn define_forwarder(symbol: Symbol, choice: Symbol, module: &mut Module) -> Result<()> {
    let mut func = Function::new(module.symbols()[symbol].name(), signature());
    let call = func.append(func.entry()).call(module.symbols(), choice, &[]);
    let (callee, args) = (func.result(call), func.params().to_vec());
    func.append(func.entry()).tail_call(&signature(), callee, &args);
    module.add_attrs(symbol, Attrs::NOINLINE);
    module.define_function(func).map(drop)
}

/// Makes each call of an `ifunc` ask its choice.
fn call_choices(choices: &IdMap<Symbol, Option<Symbol>>, module: &mut Module) {
    let (symbols, functions) = module.functions_mut();
    for (_, func) in functions {
        for inst in func.inst_list() {
            let callee =
                func.op(inst).signature().and_then(|_| func.as_symbol(func.operands(inst)[0]));
            if let Some(choice) = callee.and_then(|callee| choices[callee]) {
                let call = func.before(inst).call(symbols, choice, &[]);
                func.set_operand(inst, 0, func.result(call));
            }
        }
    }
}

/// Clang's resolvers for AArch64 hand the loader's arguments on by leaving the registers alone. The same
/// library has a function that finds them for itself.
fn initialize_without_arguments(module: &mut Module) -> Result<()> {
    const OTHER: &str = "__init_cpu_features";
    let symbols = module.symbols();
    match symbols.find("__init_cpu_features_resolver").filter(|&it| !symbols[it].is_defined()) {
        Some(symbol) if symbols.find(OTHER).is_none() => module.rename(symbol, OTHER),
        _ => Ok(()),
    }
}
