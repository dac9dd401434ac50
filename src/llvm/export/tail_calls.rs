//! LLVM's `musttail` wants the callee to have the caller's prototype. So a function with other tail calls
//! gets a *padded* one, which has a word for each integer register or stack slot and a `double` for each
//! float register. To the C ABI that is the same, and all its tail calls use it too.
//!
//! It may not write more stack slots than its caller gave. If it needs to, it first calls itself again
//! through a *glue* function that gives it [`MAX_WORDS`], unless it would return to that glue already.

use std::iter::repeat_n;

use crate::ir::{
    Attrs, Builder, Constant, Function, IdMap, Inst, IntCond, Linkage, Module, Op, Param, Passing,
    Signature, Symbol, Symbols, Type, Value, call_by_address,
};
use crate::transform::{demote_tail_call, to_ssa};
use crate::{Error, Result};

/// So many integers, and so many floats, are in registers on every target.
const WORD_REGISTERS: usize = 6;
const FLOAT_REGISTERS: usize = 8;
/// Fixed, so that the glue of one module serves the functions of another.
const MAX_WORDS: usize = 32;

/// The module in which each `tail_call` has its function's signature, unless that is so already.
pub(in super::super) fn with_equal_prototypes(module: &Module) -> Result<Option<Module>> {
    let has_other = |(_, func): &(_, &Function)| unlike(func, module.symbols()).next().is_some();
    let functions: Vec<_> = module.functions().filter(has_other).collect();
    if functions.is_empty() {
        return Ok(None);
    }
    let (mut new, mut old_signatures) = (module.clone(), IdMap::new());
    for (symbol, func) in functions {
        let mut func = func.clone();
        for call in Vec::from_iter(unlike(&func, module.symbols())) {
            settle_unless_paddable(&mut func, call, module)?;
        }
        if unlike(&func, module.symbols()).next().is_some() {
            old_signatures[symbol] = Some(func.signature().clone());
            pad(&mut func, symbol, &mut new)?;
        }
        new.define_function(func)?;
    }
    new.functions_mut().1.for_each(|(_, func)| call_by_address(func, &old_signatures));
    Ok(Some(new))
}

fn unlike<'f>(func: &'f Function, symbols: &'f Symbols) -> impl Iterator<Item = Inst> + 'f {
    func.tail_calls().filter(|&call| *func.call_signature(call, symbols) != *func.signature())
}

/// A plain call will do for a callee that makes no tail call, since the chain ends there.
fn settle_unless_paddable(func: &mut Function, call: Inst, module: &Module) -> Result<()> {
    let (symbols, own) = (module.symbols(), func.signature());
    let signature = func.call_signature(call, symbols);
    if is_paddable(own) && is_paddable(&signature) && has_sret(own) == has_sret(&signature) {
        return Ok(());
    }
    let ends_chain = |callee: Symbol| match module.function(callee) {
        Some(body) => body.tail_calls().next().is_none() && !symbols[callee].is_interposable(),
        None => symbols[callee].is_builtin(),
    };
    if func.callee(call, symbols).is_some_and(ends_chain) {
        demote_tail_call(func, call, symbols);
        return Ok(());
    }
    let fault = format!("LLVM cannot guarantee a tail call from `{own}` to `{signature}`");
    let help = format!(
        "signatures that differ must agree in `sret`, and have at most {MAX_WORDS} integers and \
         {FLOAT_REGISTERS} floats, and no `byval`, vector or `...`"
    );
    Err(symbols.locate(Error::new(fault).with_help(help), func.position(call)))
}

fn is_paddable(signature: &Signature) -> bool {
    let is_scalar = |it: &Param| !it.ty.is_vector() && !matches!(it.passing, Passing::ByVal { .. });
    let words = || signature.params().iter().filter(|it| !it.ty.is_float());
    // Apple packs narrow integers on the stack.
    let is_packed =
        Attrs::HOST_ABI == Attrs::ABI_APPLE && words().skip(8).any(|it| it.ty.bytes() < 8);
    signature.variadic_from().is_none()
        && signature.params().iter().all(is_scalar)
        && words().count() <= MAX_WORDS
        && signature.params().len() - words().count() <= FLOAT_REGISTERS
        && !is_packed
}

fn has_sret(signature: &Signature) -> bool {
    signature.params().first().is_some_and(|it| it.passing == Passing::Sret)
}

fn word_count(signature: &Signature) -> usize {
    signature.params().iter().filter(|it| !it.ty.is_float()).count()
}

fn pad(func: &mut Function, symbol: Symbol, module: &mut Module) -> Result<()> {
    to_ssa(func);
    let own = func.signature().clone();
    let calls =
        func.tail_calls().map(|it| (it, func.call_signature(it, module.symbols()).into_owned()));
    let calls: Vec<_> = calls.collect();
    let given = word_count(&own).max(WORD_REGISTERS);
    let grows = calls.iter().any(|(_, signature)| word_count(signature) > given);
    let padded = padded_signature(&own, if grows { MAX_WORDS } else { given });

    let old = func.params().to_vec();
    let params: Vec<_> = padded.params().iter().map(|it| func.add_register(it.ty)).collect();
    for (value, place) in old.into_iter().zip(places(&own, &padded)) {
        let ty = func.ty(value);
        let narrow = convert(&mut func.prepend(func.entry()), params[place], ty, Op::Zext);
        func.replace_all_uses(value, narrow);
    }
    for (call, signature) in calls {
        let mut operands = [&func.operands(call)[..1], &params].concat();
        let args = func.call_args(call).to_vec().into_iter().zip(signature.params());
        for ((arg, param), place) in args.zip(places(&signature, &padded)) {
            let widen = if param.passing == Passing::SignExt { Op::Sext } else { Op::Zext };
            operands[1 + place] =
                convert(&mut func.before(call), arg, padded.params()[place].ty, widen);
        }
        let op = Op::TailCall(func.add_signature(&padded), Attrs::NONE);
        func.rewrite(call, op, &operands);
    }
    func.set_signature(padded.clone(), &params);
    let hints = Attrs::INLINE | Attrs::ALWAYS_INLINE | Attrs::READNONE | Attrs::READONLY;
    module.redeclare(
        symbol,
        padded,
        module.symbols()[symbol].attrs().without(hints) | Attrs::NOINLINE,
    );
    if grows { enter_through_glue(func, symbol, module) } else { Ok(()) }
}

fn padded_signature(own: &Signature, words: usize) -> Signature {
    let sret = own.params().first().copied().filter(|_| has_sret(own));
    let plain =
        repeat_n(Type::I64, words - sret.iter().len()).chain(repeat_n(Type::F64, FLOAT_REGISTERS));
    let params = sret.into_iter().chain(plain.map(Param::from));
    let signature = params.fold(Signature::default(), Signature::with_param);
    own.results().iter().copied().fold(signature, Signature::with_result)
}

/// For each parameter of `signature`, the one of `padded` that is passed in the same place.
fn places(signature: &Signature, padded: &Signature) -> Vec<usize> {
    let mut next = [0.., word_count(padded)..];
    signature.params().iter().filter_map(|it| next[usize::from(it.ty.is_float())].next()).collect()
}

/// The low bits of `value`, or those and more, as the type `to`.
fn convert(build: &mut Builder, value: Value, to: Type, widen: Op) -> Value {
    let from = build.func().ty(value);
    if from == to {
        return value;
    }
    let int = |ty: Type| Type::int(ty.bits()).expect("it is a scalar");
    let steps = [
        (if from == Type::Ptr { Op::Ptrtoint } else { Op::Bitcast }, int(from)),
        (if from.bits() < to.bits() { widen } else { Op::Trunc }, int(to)),
        (if to == Type::Ptr { Op::Inttoptr } else { Op::Bitcast }, to),
    ];
    steps.into_iter().fold(value, |value, (op, ty)| match build.func().ty(value) == ty {
        true => value,
        false => build.cast(op, value, ty),
    })
}

/// Starts `func` with the test of its return address. The glue tells that by calling a probe.
fn enter_through_glue(func: &mut Function, symbol: Symbol, module: &mut Module) -> Result<()> {
    let [glue, probe] = glue_and_probe(func.signature(), module)?;
    let (entry, params) = (func.entry(), func.params().to_vec());
    let body = func.split_block(func.first_inst(entry).expect("a block ends with a terminator"));
    func.remove(func.terminator(entry).expect("a split block jumps to its other half"));
    let (again, ours) = (func.add_block(), func.add_register(Type::Ptr));
    let [itself, probe] = [symbol, probe].map(|it| func.address(it));
    let first_word = usize::from(has_sret(func.signature()));

    let mut build = func.append(entry);
    let slot = build.alloca(Type::Ptr);
    let mut args = [&params[..], &[probe]].concat();
    args[first_word] = build.cast(Op::Ptrtoint, slot, Type::I64);
    build.call(module.symbols(), glue, &args);
    let theirs = build.load(Type::Ptr, slot);
    build.inst(Op::ReturnAddress, &[], &[], &[ours]);
    let has_room = build.icmp(IntCond::Eq, ours, theirs);
    build.br(has_room, body, again);

    let call = func.append(again).call(module.symbols(), glue, &[&params[..], &[itself]].concat());
    let results = func.results(call).to_vec();
    func.append(again).ret(&results);
    Ok(())
}

/// The glue calls its last argument with the others. The probe stores its return address through its first
/// word. Both are weak, so LLVM makes no copies of them, and a linker keeps one of each.
fn glue_and_probe(padded: &Signature, module: &mut Module) -> Result<[Symbol; 2]> {
    let results =
        padded.results().iter().map(|it| format!(".{}", it.to_string().replace(' ', "_")));
    let suffix =
        String::from_iter(has_sret(padded).then(|| ".sret".to_owned()).into_iter().chain(results));

    let mut glue =
        Function::new(&format!("irtool.tail_glue{suffix}"), padded.clone().with_param(Type::Ptr));
    let mut args = glue.params().to_vec();
    let callee = args.pop().expect("it was just added");
    let call = glue.append(glue.entry()).call_indirect(padded, callee, &args);
    let results = glue.results(call).to_vec();
    // Or else LLVM might make that a tail call.
    glue.append(glue.entry()).effect(Op::Barrier, &[]);
    glue.append(glue.entry()).ret(&results);

    let mut probe = Function::new(&format!("irtool.tail_probe{suffix}"), padded.clone());
    let (word, address) =
        (probe.params()[usize::from(has_sret(padded))], probe.add_register(Type::Ptr));
    let zeros: Vec<_> =
        padded.results().iter().map(|it| probe.constant(Constant::zero(it.ty))).collect();
    let mut build = probe.append(probe.entry());
    let slot = build.cast(Op::Inttoptr, word, Type::Ptr);
    build.inst(Op::ReturnAddress, &[], &[], &[address]);
    build.store(address, slot);
    build.ret(&zeros);

    let symbols = [module.define_function(glue)?, module.define_function(probe)?];
    for symbol in symbols {
        module.set_linkage(symbol, Linkage::Weak);
        module.add_attrs(symbol, Attrs::NOINLINE);
    }
    Ok(symbols)
}
