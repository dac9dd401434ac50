//! A function without side effects, for the passes that reason across calls.

use super::{Generator, REACH, Rng};
use crate::ir::{Attrs, Function, Linkage, Module, Op, Signature, Symbol, Type};

/// It takes two numbers and a pointer. It mixes the numbers, and perhaps what the pointer leads to.
pub fn define(module: &mut Module, rng: &mut Rng) -> Symbol {
    let signature = Signature::new(&[Type::I64, Type::I64, Type::Ptr], &[Type::I64]);
    let mut func = Function::new("helper", signature);
    let &[x, y, pointer] = func.params() else { unreachable!("it has three parameters") };
    let mut build = func.append(func.entry());
    let mut result = build.binary(rng.pick(&[Op::Add, Op::Mul, Op::Rotl]), x, y);
    if rng.one_in(2) {
        let address = build.ptradd(pointer, rng.below(REACH - 8));
        let word = build.load(Type::I64, address);
        result = build.binary(Op::Xor, result, word);
    }
    build.ret(&[result]);
    let symbol = module.define_function(func).expect("the names are distinct");
    module.set_linkage(symbol, Linkage::Internal);
    module.add_attrs(symbol, rng.pick(&[Attrs::NOINLINE, Attrs::NOINLINE, Attrs::NONE]));
    symbol
}

impl Generator<'_> {
    /// The calls mostly agree on the second argument.
    pub fn call_helper(&mut self) {
        let (x, pointer) = (self.operand(Type::I64), self.base());
        let y = self.func.int(Type::I64, if self.rng.one_in(16) { 5 } else { 3 });
        let (symbols, helper) = (self.program.module.symbols(), self.program.helper);
        let call = self.build().call(symbols, helper, &[x, y, pointer]);
        if !self.rng.one_in(4) {
            self.keep(self.func.result(call));
        }
    }
}
