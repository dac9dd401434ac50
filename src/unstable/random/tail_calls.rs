//! Sends the calls in `@main` on a detour of two tail calls, of which the first has more arguments.

use super::{FLOATS, INTS, Rng};
use crate::ir::{
    Constant, Function, IntCond, Linkage, Module, Op, Param, Passing, Signature, Symbol, Type,
    Value,
};

pub fn add_detours(module: &mut Module, main: Symbol, rng: &mut Rng) {
    let others = module.functions().filter(|&(it, func)| it != main && suits(func.signature()));
    for callee in Vec::from_iter(others.map(|(symbol, _)| symbol)) {
        let detour = add_detour(module, callee, rng);
        let main = module.function_mut(main).expect("each program has one");
        for inst in main.inst_list() {
            if let Op::Call(named, attrs) = main.op(inst)
                && named == callee
            {
                main.set_op(inst, Op::Call(detour, attrs));
            }
        }
    }
}

/// Whether the detour can also be exported.
fn suits(signature: &Signature) -> bool {
    let is_scalar = |it: &Param| !it.ty.is_vector() && !matches!(it.passing, Passing::ByVal { .. });
    signature.variadic_from().is_none()
        && signature.params().len() <= 16
        && signature.params().iter().filter(|it| it.ty.is_float()).count() <= 7
        && signature.params().iter().chain(signature.results()).all(is_scalar)
}

fn add_detour(module: &mut Module, callee: Symbol, rng: &mut Rng) -> Symbol {
    let declared = module.symbols()[callee].clone();
    let narrow = declared.signature().expect("it is a function");
    let mut types: Vec<_> = (0..rng.below(14)).map(|_| rng.pick(&INTS)).collect();
    types.push(rng.pick(&FLOATS));
    let extra = types.iter().map(|&ty| Constant::from_bits(ty, rng.below(1 << 20) as u64));
    let extra: Vec<_> = extra.collect();
    let wide = types.iter().copied().fold(narrow.clone(), Signature::with_param);

    let mut second = Function::new(&format!("{}.wide", declared.name()), wide.clone());
    let mut args = second.params().to_vec();
    let got = args.split_off(narrow.params().len());
    let (target, mut holds) = (second.address(callee), second.constant(true));
    let (good, bad) = (second.add_block(), second.add_block());
    for (value, constant) in got.into_iter().zip(&extra) {
        let is_same = has_bits(&mut second, value, constant.bits());
        holds = second.append(second.entry()).binary(Op::And, holds, is_same);
    }
    if rng.one_in(4) {
        let mut build = second.append(second.entry());
        let [own, above] =
            [Op::FrameAddress, Op::CallerStack].map(|op| build.value(op, Type::Ptr, &[]));
        let is_ordered = build.icmp(IntCond::Ult, own, above);
        holds = build.binary(Op::And, holds, is_ordered);
    }
    second.append(second.entry()).br(holds, good, bad);
    second.append(good).tail_call(narrow, target, &args);
    second.append(bad).trap(99);
    let second = define(module, second);

    let mut first = Function::new(&format!("{}.detour", declared.name()), narrow.clone());
    let (target, mut args) = (first.address(second), first.params().to_vec());
    args.extend(extra.into_iter().map(|it| first.constant(it)));
    first.append(first.entry()).tail_call(&wide, target, &args);
    define(module, first)
}

fn has_bits(func: &mut Function, mut value: Value, bits: u64) -> Value {
    let ty = func.ty(value);
    let mut build = func.append(func.entry());
    if let Some(int) = Type::int(ty.bits()).filter(|_| ty.is_float()) {
        value = build.cast(Op::Bitcast, value, int);
    }
    build.icmp(IntCond::Eq, value, bits as i64)
}

fn define(module: &mut Module, func: Function) -> Symbol {
    let symbol = module.define_function(func).expect("the names are distinct");
    module.set_linkage(symbol, Linkage::Internal);
    symbol
}
