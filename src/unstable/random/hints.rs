//! Random hints. The weights have nothing to do with what the program does, so rare paths run often.

use super::Rng;
use crate::ir::{Annotation, Function, Module};

pub fn add_hints(module: &mut Module, rng: &mut Rng) {
    for (_, func) in module.functions_mut().1 {
        add_to_function(func, rng);
    }
    for symbol in module.symbols().iter().map(|(symbol, _)| symbol).collect::<Vec<_>>() {
        if rng.one_in(4) {
            module.set_annotations(symbol, vec![annotation(rng)]);
        }
    }
}

fn add_to_function(func: &mut Function, rng: &mut Rng) {
    for inst in func.inst_list() {
        let targets = func.block_operands(inst).len();
        if func.op(inst).is_terminator() && targets > 1 && rng.one_in(2) {
            let weight = |_| rng.pick(&[0, 1, 1, 7, 2000, u32::MAX]);
            func.set_weights(inst, Some(&Vec::from_iter((0..targets).map(weight))));
        }
        if rng.one_in(50) {
            func.set_annotations(inst, vec![annotation(rng)]);
        }
    }
}

fn annotation(rng: &mut Rng) -> Annotation {
    let name = rng.pick(&["note", "", "größe", "\"};\n\\ <b>"]);
    (0..rng.below(3)).fold(Annotation::new(name), Annotation::with_arg)
}
