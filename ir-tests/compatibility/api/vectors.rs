//! Vectors.

use irtool::ir::*;
use irtool::pass::{FunctionPass, ModulePass};
use irtool::transform;

use super::{key, shown};

fn types(ty: Type, constant: Constant) {
    _ = [Type::I8x16, Type::I16x8, Type::I32x4, Type::I64x2, Type::F32x4, Type::F64x2];
    let _: (bool, Type, u32) = (ty.is_vector(), ty.lane(), ty.lanes());
    let _: Option<Type> = Type::vector(ty);
    let _: [Constant; 2] = [Constant::splat(ty, constant), constant.lane(0u32)];
}

fn operations(reduction: Reduction, widening: Widening, narrowing: Narrowing) {
    _ = [Op::Vector, Op::Splat, Op::Extract(0u8), Op::Insert(0u8), Op::Shuffle, Op::Swizzle];
    _ = [Op::Blend, Op::Bitmask, Op::Smin, Op::Smax, Op::Umin, Op::Umax, Op::Uavg];
    _ = [Op::SaddSat, Op::UaddSat, Op::SsubSat, Op::UsubSat, Op::Dot, Op::Sad];
    _ = [Op::Reduce(reduction), Op::Widen(widening), Op::Narrow(narrowing)];

    _ = (key::<Reduction>, shown::<Reduction>);
    _ = [Reduction::Add, Reduction::And, Reduction::Or, Reduction::Xor];
    _ = [Reduction::Smin, Reduction::Smax, Reduction::Umin, Reduction::Umax];
    let _: (&[Reduction], Option<Reduction>) =
        (Reduction::ALL, Reduction::from_name(reduction.name()));

    _ = (key::<Widening>, shown::<Widening>);
    _ = [Widening::Slow, Widening::Shigh, Widening::Ulow, Widening::Uhigh];
    _ = [Widening::Flow, Widening::Fhigh];
    let _: (&[Widening], Option<Widening>) = (Widening::ALL, Widening::from_name(widening.name()));

    _ = (key::<Narrowing>, shown::<Narrowing>);
    _ = [Narrowing::Wrap, Narrowing::Ssat, Narrowing::Usat, Narrowing::Float];
    let _: (&[Narrowing], Option<Narrowing>) =
        (Narrowing::ALL, Narrowing::from_name(narrowing.name()));
}

fn building(build: &mut Builder, ty: Type, x: Value) {
    let _: [Value; 3] = [build.vector(ty, &[x]), build.splat(ty, x), build.extract(x, 0u8)];
    let _: [Value; 2] = [build.insert(x, x, 0u8), build.shuffle(x, x, &[0u8])];
}

fn passes(func: &mut Function, inst: Inst, local: &dyn FunctionPass, whole: &dyn ModulePass) {
    let _: [bool; 2] = [FunctionPass::knows_vectors(local), ModulePass::knows_vectors(whole)];
    let _: bool = func.has_vectors();
    let () = transform::scalarize(func);
    let _: Option<Vec<Constant>> = transform::evaluate_lanes(func, inst);
}
