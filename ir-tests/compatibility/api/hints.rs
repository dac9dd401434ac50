//! Hints: weights, annotations and lifetime markers.

use irtool::ir::*;

use super::{comparable, defaulted};

fn annotations(annotation: Annotation, module: &mut Module, symbol: Symbol) {
    fn hashed<T: std::hash::Hash>() {}
    _ = (comparable::<Annotation>, hashed::<Annotation>);
    let _: Annotation = Annotation::new("").with_arg("").with_arg(0);
    let _: (&str, &[String]) = (annotation.name(), annotation.args());
    let _: Option<&Annotation> = Declaration::annotations(&module.symbols()[symbol]).next();
    let () = module.set_annotations(symbol, Vec::<Annotation>::new());
}

fn instructions(func: &mut Function, inst: Inst) {
    _ = (comparable::<Hints>, defaulted::<Hints>);
    let hints: Hints = func.hints(inst);
    let () = func.set_hints(inst, hints);
    let _: Option<&[u32]> = func.weights(inst);
    let () = func.set_weights(inst, Some(&[0u32; 2][..]));
    let _: Option<&Annotation> = func.annotations(inst).next();
    let () = func.set_annotations(inst, Vec::<Annotation>::new());
}

fn lifetimes(op: Op) {
    _ = [Op::LifetimeStart, Op::LifetimeEnd];
    let _: bool = op.is_lifetime_marker();
}
