//! Tests that need `cfg(test)` in one layer and an engine to judge it.

use crate::exec::{Engine, EngineKind};
use crate::pass::Pipeline;

/// Under `cfg(test)`, the backend and the VM take every function for vast, and spill all they can.
#[test]
fn spilling_for_vast_functions_is_right_on_small_ones() {
    for seed in 0..40 {
        let mut module = crate::unstable::random_module(seed);
        Pipeline::parse("mem2reg").unwrap().run(&mut module).unwrap();
        let kinds = [EngineKind::Interp, EngineKind::Native, EngineKind::Vm, EngineKind::Trace];
        let [expected, found @ ..] = kinds.map(|kind| {
            // SAFETY: a random program does nothing undefined.
            let mut engine = unsafe { Engine::new(module.clone(), kind) }.unwrap();
            engine.call("main", &[]).map_err(|it| it.kind())
        });
        assert!(found.iter().all(|it| *it == expected), "seed {seed}: {found:?}, not {expected:?}");
    }
}
