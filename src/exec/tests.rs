//! Tests that need `cfg(test)` in one layer and an engine to judge it.

use crate::exec::feedback::Handover;
use crate::exec::{Engine, EngineKind};
use crate::ir::Function;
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

/// Under `cfg(test)`, any loop with a branch is a dispatch loop. Here it goes back and forth between two copies.
#[test]
fn a_loop_goes_on_in_other_code() {
    let mut handed_over = 0;
    for seed in 0..60 {
        let mut module = crate::unstable::random_module(seed);
        Pipeline::parse("mem2reg").unwrap().run(&mut module).unwrap();
        let with_handover = |(_, func): (_, &Function)| Some((func.clone(), Handover::find(func)?));
        let Some((func, handover)) = module.functions().find_map(with_handover) else { continue };
        // SAFETY: a random program does nothing undefined.
        let load = |module, kind| unsafe { Engine::new(module, kind) }.unwrap();
        let call = |engine: &mut Engine| engine.call("main", &[]).map_err(|it| it.kind());
        let expected = call(&mut load(module.clone(), EngineKind::Interp));

        module.define_function(handover.with_exit(&func)).unwrap();
        let names = [(); 2].map(|()| {
            let rest = handover.rest(&func, module.symbols());
            let name = rest.name().to_owned();
            module.define_function(rest).map(|_| name).unwrap()
        });
        let mut engine = load(module, EngineKind::Native);
        let copies = names.map(|name| engine.address(&name).unwrap().addr());
        handover.lead_to(copies[0]);
        let found = std::thread::scope(|scope| {
            let run = scope.spawn(|| call(&mut engine));
            copies
                .iter()
                .cycle()
                .take_while(|_| !run.is_finished())
                .for_each(|&it| handover.lead_to(it));
            run.join().unwrap()
        });
        assert_eq!(found, expected, "seed {seed}");
        handed_over += 1;
    }
    assert!(handed_over >= 10, "only {handed_over} programs have such a loop");
}
