//! Takes the vectors out of signatures too, for a pass that cannot even read their types.
//!
//! Each lane becomes a parameter. More than two results go through memory, eight bytes apart. That is
//! how release 0.1 imported them, and as no C ABI does it, such a function is marked as private.
//!
//! ```text
//! func @f(%v: i32x4) -> f64x2      =>      func @f(i32, i32, i32, i32) -> (f64, f64)
//! func @g(%x: f32) -> f32x4                func @g(ptr sret, f32)
//! ```

use std::iter::repeat_n;

use super::{mentions_vectors, scalarize, variadic};
use crate::Result;
use crate::ir::{
    Attrs, Builder, Declaration, Form, Function, IdMap, IdSet, Inst, Linkage, Module, Op, Param,
    Passing, Signature, Symbol, Type, Value,
};

/// The distance between results in memory.
const STRIDE: i64 = 8;

/// Runs `pass` on a valid module, from which all vectors have been taken.
///
/// Afterwards, a function that other modules can see gets its signature back, and so its C ABI, unless
/// it may be called through a pointer.
pub(crate) fn without_vectors(
    module: &mut Module,
    pass: impl FnOnce(&mut Module) -> Result<()>,
) -> Result<()> {
    let is_in_signature =
        |(_, it): (_, &Declaration)| it.signature().is_some_and(Signature::has_vectors);
    if !module.symbols().iter().any(is_in_signature)
        && !module.functions().any(|(_, func)| mentions_vectors(func))
    {
        return pass(module);
    }
    let relays = variadic::add_relays(module);
    let mut splits = IdMap::new();
    let mut joins = Vec::new();
    for (symbol, declared) in module.symbols().iter() {
        if let Some(split) = declared.signature().and_then(Change::split) {
            joins.push((declared.name().to_owned(), split.undone(declared.attrs())));
            splits[symbol] = Some(split);
        }
    }
    apply(module, &splits, Change::split);
    module.functions_mut().1.for_each(|(_, func)| scalarize(func));
    let hidden = relays.into_iter().filter_map(|relay| module.take_function(relay)).collect();
    pass(module)?;
    variadic::restore(module, hidden)?;
    // Whoever verifies next reports the fault.
    if !joins.is_empty() && module.verify().is_ok() {
        let joins = possible(module, joins);
        apply(module, &joins, |_| None);
    }
    Ok(())
}

/// What [`without_vectors`] makes of a signature, unless it stays.
pub(crate) fn split_signature(signature: &Signature) -> Option<Signature> {
    Change::split(signature).map(|change| change.to.signature)
}

type Changes = IdMap<Symbol, Option<Change>>;

/// Those of the changes, by the names of functions, that are needed and can be made.
fn possible(module: &Module, changes: Vec<(String, Change)>) -> Changes {
    let symbols = module.symbols();
    let mut taken: IdSet<Symbol> = module.pinned_by_facts().collect();
    taken.extend(module.functions().flat_map(|(_, func)| func.taken_addresses()));
    taken.extend(symbols.referenced_by_data());
    // Both ends of a tail call must keep the same results.
    let mut chained = IdSet::new();
    for (symbol, func) in module.functions() {
        chained.extend(
            func.tail_calls().flat_map(|it| func.callee(it, symbols).into_iter().chain([symbol])),
        );
    }
    let mut possible = IdMap::new();
    for (name, change) in changes {
        if let Some(symbol) = symbols.find(&name)
            && symbols[symbol].signature() == Some(&change.from.signature)
            && symbols[symbol].linkage() != Linkage::Internal
            && !taken.contains(symbol)
            && (!chained.contains(symbol) || change.from.results() == change.to.results())
        {
            possible[symbol] = Some(change);
        }
    }
    possible
}

/// Changes functions with their direct calls. `indirect` gives the change for any other call.
fn apply(module: &mut Module, changes: &Changes, indirect: fn(&Signature) -> Option<Change>) {
    let (symbols, functions) = module.functions_mut();
    for (symbol, func) in functions {
        for inst in func.inst_list() {
            let change = match func.callee(inst, symbols) {
                Some(callee) => changes[callee].clone(),
                None => func.op(inst).signature().and_then(|id| indirect(func.signature_of(id))),
            };
            change.inspect(|change| change.adapt_call(func, inst));
        }
        changes[symbol].iter().for_each(|change| change.adapt_body(func));
    }
    for symbol in module.symbols().iter().map(|(symbol, _)| symbol).collect::<Vec<_>>() {
        if let Some(change) = &changes[symbol] {
            let attrs = change.attrs(module.symbols()[symbol].attrs());
            module.redeclare(symbol, change.to.signature.clone(), attrs);
        }
    }
}

/// From one way to pass the same lanes to another.
#[derive(Clone)]
struct Change {
    from: Convention,
    to: Convention,
    /// The attributes that name the new ABI.
    abi: Attrs,
}

#[derive(Clone)]
struct Convention {
    signature: Signature,
    /// The types of the results, if the first parameter points to them.
    in_memory: Option<Vec<Type>>,
}

impl Convention {
    fn params(&self) -> Vec<Type> {
        types(&self.signature.params()[usize::from(self.in_memory.is_some())..])
    }

    fn results(&self) -> Vec<Type> {
        self.in_memory.clone().unwrap_or_else(|| types(self.signature.results()))
    }

    /// Takes the pointer to the results off a list of parameters or arguments.
    fn split_pointer<'a>(&self, values: &'a [Value]) -> (Option<Value>, &'a [Value]) {
        if self.in_memory.is_some() { (Some(values[0]), &values[1..]) } else { (None, values) }
    }

    /// A new slot for the results, if they are in memory.
    fn add_slot(&self, func: &mut Function) -> Option<Value> {
        let size = STRIDE * self.in_memory.as_ref()?.len() as i64;
        Some(func.prepend(func.entry()).alloca_bytes(size, STRIDE as u32))
    }
}

impl Change {
    fn split(whole: &Signature) -> Option<Self> {
        let lanes =
            |it: &Param| repeat_n(Param::new(it.ty.lane(), it.passing), it.ty.lanes() as usize);
        let (fixed, extra) =
            whole.params().split_at(whole.variadic_from().unwrap_or(whole.params().len()));
        if !fixed.iter().chain(whole.results()).any(|param| param.ty.is_vector()) {
            return None;
        }
        let mut params: Vec<_> = fixed.iter().flat_map(lanes).collect();
        let mut results: Vec<_> = whole.results().iter().flat_map(lanes).collect();
        let mut in_memory = None;
        if results.len() > whole.results().len().max(2) {
            in_memory = Some(types(&std::mem::take(&mut results)));
            // Only the first parameter can be `sret`.
            params
                .iter_mut()
                .filter(|it| it.passing == Passing::Sret)
                .for_each(|it| it.passing = Passing::Direct);
            params.insert(0, Param::new(Type::Ptr, Passing::Sret));
        }
        let mut signature = params.into_iter().fold(Signature::default(), Signature::with_param);
        if whole.variadic_from().is_some() {
            signature = extra.iter().copied().fold(signature.variadic(), Signature::with_param);
        }
        let signature = results.into_iter().fold(signature, Signature::with_result);
        let from = Convention { signature: whole.clone(), in_memory: None };
        Some(Self { from, to: Convention { signature, in_memory }, abi: Attrs::ABI_PRIVATE })
    }

    /// The way back, for a function that had these attributes.
    fn undone(&self, attrs: Attrs) -> Self {
        Self { from: self.to.clone(), to: self.from.clone(), abi: attrs.abi() }
    }

    fn attrs(&self, old: Attrs) -> Attrs {
        let new = old.without(Attrs::ABI_PRIVATE) | self.abi;
        if self.to.in_memory.is_some() {
            new.without(Attrs::READNONE | Attrs::READONLY)
        } else {
            new
        }
    }

    fn adapt_call(&self, func: &mut Function, call: Inst) {
        let Self { from, to, .. } = self;
        let (operands, old_results) = (func.operands(call).to_vec(), func.results(call).to_vec());
        let attrs = self.attrs(func.op(call).attrs());
        let (op, (callee, rest)) = match func.op(call) {
            Op::Call(callee, _) => (Op::Call(callee, attrs), operands.split_at(0)),
            op => {
                let own = func.signature_of(op.signature().expect("the instruction is a call"));
                let variadic = own.params()[from.signature.params().len()..].iter().copied();
                let signature = variadic.fold(to.signature.clone(), Signature::with_param);
                (op.with_signature(func.add_signature(&signature), attrs), operands.split_at(1))
            }
        };
        let (args, more_operands) = rest.split_at(from.signature.params().len());
        if op.is_tail_call() {
            // `adapt_body` puts the function's own pointer to the results in the place of this one.
            let pointer = to.in_memory.as_ref().map(|_| func.int(Type::Ptr, 0));
            let args = regroup(&mut func.before(call), args, &to.params());
            return func.rewrite(
                call,
                op,
                &[callee, pointer.as_slice(), &args, more_operands].concat(),
            );
        }
        let (old_results, more_results) = old_results.split_at(from.signature.results().len());
        let (old_pointer, args) = from.split_pointer(args);
        let pointer = to.add_slot(func);
        let results = registers(func, to.signature.results());

        let build = &mut func.before(call);
        let args = regroup(build, args, &to.params());
        let operands = [callee, pointer.as_slice(), &args, more_operands].concat();
        let new = build.inst(op, &operands, &[], &[&results, more_results].concat());
        let results = receive(build, pointer, results, &to.results());
        let results = regroup(build, &results, &from.results());
        let results = deliver(build, old_pointer, results);
        bind(build, old_results, &results);
        func.set_hints(new, func.hints(call));
        func.remove(call);
    }

    fn adapt_body(&self, func: &mut Function) {
        let Self { from, to, .. } = self;
        let (old_params, insts) = (func.params().to_vec(), func.inst_list());
        let params = registers(func, to.signature.params());
        let (pointer, args) = to.split_pointer(&params);
        let old_pointer = from.add_slot(func);

        let build = &mut func.before(insts[0]);
        let args = regroup(build, args, &from.params());
        bind(build, &old_params, &[old_pointer.as_slice(), &args].concat());
        for inst in insts {
            if let (Op::Ret, results) = func.view(inst) {
                let results = results.to_vec();
                let build = &mut func.before(inst);
                let results = receive(build, old_pointer, results, &from.results());
                let results = regroup(build, &results, &to.results());
                let results = deliver(build, pointer, results);
                func.rewrite(inst, Op::Ret, &results);
            }
        }
        if let Some(pointer) = pointer {
            Vec::from_iter(func.tail_calls())
                .into_iter()
                .for_each(|it| func.set_operand(it, 1, pointer));
        }
        func.set_signature(to.signature.clone(), &params);
    }
}

/// The lanes of `values`, as values of these `types`.
fn regroup(build: &mut Builder, values: &[Value], types: &[Type]) -> Vec<Value> {
    let mut lanes = Vec::new();
    for &value in values {
        match build.func().ty(value) {
            ty if ty.is_vector() => {
                lanes.extend((0..ty.lanes() as u8).map(|it| build.extract(value, it)))
            }
            _ => lanes.push(value),
        }
    }
    let mut rest = &lanes[..];
    let take = |&ty: &Type| {
        let own;
        (own, rest) = rest.split_at(ty.lanes() as usize);
        if ty.is_vector() { build.vector(ty, own) } else { own[0] }
    };
    types.iter().map(take).collect()
}

/// The results: those at `pointer` if there is one, or else those `in_registers`.
fn receive(
    build: &mut Builder,
    pointer: Option<Value>,
    in_registers: Vec<Value>,
    types: &[Type],
) -> Vec<Value> {
    let Some(pointer) = pointer else { return in_registers };
    let load = |(index, &ty): (i64, &Type)| {
        let address = build.ptradd(pointer, STRIDE * index);
        build.load(ty, address)
    };
    (0..).zip(types).map(load).collect()
}

/// Stores `results` at `pointer` if there is one. Gives those that go in registers.
fn deliver(build: &mut Builder, pointer: Option<Value>, results: Vec<Value>) -> Vec<Value> {
    let Some(pointer) = pointer else { return results };
    for (index, result) in (0..).zip(results) {
        let address = build.ptradd(pointer, STRIDE * index);
        build.store(result, address);
    }
    Vec::new()
}

/// Makes the readers of each register get the new value.
fn bind(build: &mut Builder, registers: &[Value], values: &[Value]) {
    for (&register, &value) in registers.iter().zip(values) {
        build.func().name_after(value, register);
        match build.func().form() {
            Form::Ssa => build.func().replace_all_uses(register, value),
            Form::NonSsa => _ = build.assign(register, value),
        }
    }
}

fn registers(func: &mut Function, params: &[Param]) -> Vec<Value> {
    params.iter().map(|param| func.add_register(param.ty)).collect()
}

fn types(params: &[Param]) -> Vec<Type> {
    params.iter().map(|param| param.ty).collect()
}
