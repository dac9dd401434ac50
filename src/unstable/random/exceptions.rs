//! Random exceptions, which are those of C++: some calls throw now and then, and some have handlers.

use super::{Rng, define_global};
use crate::ir::{
    Attrs, Block, Clause, Datum, Function, Global, Handlers, Inst, IntCond, Linkage, Module, Op,
    Signature, Symbol, Symbols, Type,
};
use crate::transform::set_handlers;

struct Runtime {
    personality: Symbol,
    types: [Symbol; 3],
    begin_catch: Symbol,
    end_catch: Symbol,
    may_throw: Symbol,
    /// Holds a checksum of the selectors that the handlers got.
    selectors: Symbol,
}

/// No exception leaves `main`.
pub fn add_exceptions(module: &mut Module, rng: &mut Rng) {
    let functions: Vec<_> = module.functions().map(|(symbol, _)| symbol).collect();
    let runtime = Runtime::new(module, rng);
    let (symbols, bodies) = module.functions_mut();
    for (_, func) in bodies.filter(|(symbol, _)| functions.contains(symbol)) {
        let is_main = func.name() == "main";
        for block in func.block_list() {
            if rng.one_in(4) {
                func.before_terminator(block).call(symbols, runtime.may_throw, &[]);
            }
        }
        for inst in func.inst_list() {
            if func.op(inst).is_call() && (is_main || !rng.one_in(3)) {
                runtime.add_handler(func, inst, symbols, rng);
            } else if is_main && func.op(inst) == Op::Ret {
                let sum = func.operands(inst)[0];
                let mut build = func.before(inst);
                let selectors = build.load(Type::I64, runtime.selectors);
                let both = build.binary(Op::Xor, sum, selectors);
                func.set_operand(inst, 0, both);
            }
        }
    }
}

impl Runtime {
    fn new(module: &mut Module, rng: &mut Rng) -> Self {
        let types = ["_ZTIi", "_ZTIl", "_ZTIc"].map(|name| module.declare_global(name));
        let types = types.map(|symbol| symbol.expect("the names are distinct"));
        Self {
            personality: declare(module, "__gxx_personality_v0", &[], &[], Attrs::NONE),
            begin_catch: declare(module, "__cxa_begin_catch", &[Type::Ptr], &[], Attrs::NOUNWIND),
            end_catch: declare(module, "__cxa_end_catch", &[], &[], Attrs::NOUNWIND),
            may_throw: define_thrower(module, types, rng),
            selectors: define_global(module, "selectors", Global::variable([Datum::Zero(8)])),
            types,
        }
    }

    /// The handler goes on after the call if a clause has matched, and else resumes.
    fn add_handler(&self, func: &mut Function, call: Inst, symbols: &Symbols, rng: &mut Rng) {
        let (head, handlers) = (func.block_of(call), self.handlers(func, rng));
        let next = func.split_block(func.next_inst(call).expect("a block ends with a terminator"));
        let invoke = set_handlers(func, call, &handlers, symbols);
        let (own, [exception, selector]) = func.invoke_results(invoke);
        let gives_pointer = own.iter().any(|&result| func.ty(result) == Type::Ptr);
        let [handler, matched, unmatched] = [(); 3].map(|()| func.add_block());
        let threw = func.before_terminator(head).icmp(IntCond::Ne, exception, 0);
        func.set_terminator(head, Op::Br, &[threw], &[handler, next]);

        let mut build = func.append(handler);
        let before = build.load(Type::I64, self.selectors);
        let spread = build.binary(Op::Mul, before, 31);
        let wide = build.cast(Op::Sext, selector, Type::I64);
        let sum = build.binary(Op::Add, spread, wide);
        let after = build.binary(Op::Add, sum, rng.below(1000));
        build.store(after, self.selectors);
        let has_matched = build.icmp(IntCond::Ne, selector, 0);
        build.br(has_matched, matched, unmatched);
        func.append(unmatched).effect(Op::Resume, &[exception]);
        func.append(matched).call(symbols, self.begin_catch, &[exception]);
        func.append(matched).call(symbols, self.end_catch, &[]);
        end_handler(func, matched, next, gives_pointer);
    }

    fn handlers(&self, func: &mut Function, rng: &mut Rng) -> Handlers {
        let types = self.types.map(|symbol| func.address(symbol));
        let mut handlers = Handlers::new(func.address(self.personality));
        for _ in 0..rng.below(3) {
            handlers.clauses.push(match rng.one_in(6) {
                true => Clause::Filter(types[..rng.below(3) as usize].to_vec()),
                false => Clause::Catch(rng.pick(&types)),
            });
        }
        if func.name() == "main" || rng.one_in(10) {
            handlers.clauses.push(Clause::Catch(func.int(Type::Ptr, 0)));
        }
        handlers.cleanup = rng.one_in(2);
        handlers
    }
}

/// After an exception the results are zero, and a null pointer must not be used.
fn end_handler(func: &mut Function, block: Block, next: Block, gives_pointer: bool) {
    match gives_pointer {
        true => _ = func.append(block).trap(7),
        false => _ = func.append(block).jump(next),
    }
}

/// A function that throws at every few calls, each type in its turn.
fn define_thrower(module: &mut Module, types: [Symbol; 3], rng: &mut Rng) -> Symbol {
    let (ptr, never) = (Type::Ptr, Attrs::NORETURN);
    let allocate =
        declare(module, "__cxa_allocate_exception", &[Type::I64], &[ptr], Attrs::NOUNWIND);
    let throw = declare(module, "__cxa_throw", &[ptr; 3], &[], never);
    let calls = define_global(module, "calls", Global::variable([Datum::Zero(8)]));
    let table = Global::constant(types.map(|symbol| Datum::Address(symbol, 0)));
    let table = define_global(module, "types", table);

    let mut func = Function::new("may_throw", Signature::default());
    let [throws, returns] = [(); 2].map(|()| func.add_block());
    let mut build = func.append(func.entry());
    let before = build.load(Type::I64, calls);
    let count = build.binary(Op::Add, before, 1);
    build.store(count, calls);
    let phase = build.binary(Op::Urem, count, rng.pick(&[2, 5, 13, 101]));
    let is_due = build.icmp(IntCond::Eq, phase, 0);
    build.br(is_due, throws, returns);

    build.switch_to(throws);
    let index = build.binary(Op::Urem, count, 3);
    let offset = build.binary(Op::Mul, index, 8);
    let entry = build.ptradd(table, offset);
    let (ty, size, null) = (build.load(ptr, entry), build.int(Type::I64, 8), build.int(ptr, 0));
    let allocation = build.call(module.symbols(), allocate, &[size]);
    let object = build.func().result(allocation);
    build.call(module.symbols(), throw, &[object, ty, null]);
    build.effect(Op::Unreachable, &[]);
    func.append(returns).ret(&[]);

    let symbol = module.define_function(func).expect("the names are distinct");
    module.set_linkage(symbol, Linkage::Internal);
    symbol
}

fn declare(
    module: &mut Module,
    name: &str,
    params: &[Type],
    results: &[Type],
    attrs: Attrs,
) -> Symbol {
    let symbol = module.declare_function(name, Signature::new(params, results));
    let symbol = symbol.expect("the names are distinct");
    module.add_attrs(symbol, attrs);
    symbol
}
