//! Tests that need `cfg(test)` in one layer and an engine to judge it.

use std::sync::{Arc, Barrier};
use std::time::{Duration, Instant};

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

#[test]
fn a_second_core_compiles_what_only_a_table_names() {
    const ENTRIES: u64 = 30;
    let padding: String = (0..400).map(|i| format!("%dead{i} = add i64 %x, 1\n")).collect();
    let entry = |i| format!("const @t{i} = ptr @f{i}\nfunc @f{i}(%x: i64) {{\n{padding} ret\n}}\n");
    let main = "extern @wait()\nfunc @main() {\n call void @wait()\n ret\n}";
    let module = crate::text::parse(&((0..ENTRIES).map(entry).collect::<String>() + main), "a.ir");

    let mut engine = Engine::with_options(EngineKind::Native.into()).unwrap();
    let end = Arc::new(Barrier::new(2));
    let host_end = end.clone();
    engine.define_host("wait", move || Ok(_ = host_end.wait())).unwrap();
    // SAFETY: it only calls the host.
    unsafe { engine.add(module.unwrap()) }.unwrap();
    let main = engine.function::<(), ()>("main").unwrap();
    let two_cores = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| two_cores.install(|| main.call(())).unwrap());
        let give_up = Instant::now() + Duration::from_secs(120);
        while engine.stats().functions_compiled <= ENTRIES && Instant::now() < give_up {
            std::thread::sleep(Duration::from_millis(10));
        }
        end.wait();
    });
    assert_eq!(engine.stats().functions_compiled, ENTRIES + 1);
}
