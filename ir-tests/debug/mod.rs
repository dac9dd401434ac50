//! What the text tests of this folder cannot see: several modules in one engine, and gdb's list.

use irtool::exec::{Engine, EngineKind, EngineOptions};
use irtool::text::parse;

use crate::support::Load;

const CALLEE: &str = "func @ratio(%parts: i64) -> i64 {
  %part = udiv i64 1000, %parts
  ret i64 %part
}";

const CALLER: &str = "extern @ratio(i64) -> i64
func @count_down(%n: i64) nonssa {
entry:
  jump loop
loop:
  call i64 @ratio(i64 %n)
  %n = sub i64 %n, 1
  jump loop
}";

fn engine(kind: EngineKind, debug: bool) -> Engine {
    let mut options = EngineOptions::from(kind);
    options.trace_threshold = 5;
    options.debug = debug;
    let mut engine = Engine::with_options(options).unwrap();
    engine.load(parse(CALLEE, "callee.ir").unwrap()).unwrap();
    engine.load(parse(CALLER, "caller.ir").unwrap()).unwrap();
    engine
}

#[test]
fn a_stack_names_the_files_of_each_module() {
    let kinds = if cfg!(backend) { EngineKind::ALL } else { &EngineKind::ALL[..2] };
    for &kind in kinds {
        let error = engine(kind, false).invoke::<()>("count_down", 100i64).unwrap_err();
        let expected =
            [("ratio", Some(("callee.ir", 2, 3))), ("count_down", Some(("caller.ir", 6, 3)))];
        assert_eq!(Vec::from_iter(error.stack()), expected, "{kind}");
    }
}

#[cfg(all(backend, target_os = "linux"))]
#[test]
fn gdb_sees_code_until_it_is_freed() {
    /// Each starts with the address of the next.
    type Entry = *const usize;
    unsafe extern "C" {
        /// The third word is the first entry.
        static mut __jit_debug_descriptor: [Entry; 3];
    }
    if !crate::support::is_alone() {
        return;
    }
    let listed = || {
        // SAFETY: no other thread is changing the list.
        let next = |entry: &Entry| (!entry.is_null()).then(|| unsafe { **entry } as Entry);
        // SAFETY: as above.
        std::iter::successors(Some(unsafe { __jit_debug_descriptor[2] }), next).count() - 1
    };
    // A trace holds both functions.
    let cases =
        [(EngineKind::Auto, false, 0), (EngineKind::Auto, true, 2), (EngineKind::Trace, true, 1)];
    for (kind, debug, count) in cases {
        let mut engine = engine(kind, debug);
        engine.invoke::<()>("count_down", 100i64).unwrap_err();
        assert_eq!(listed(), count, "{kind}");
        drop(engine);
        assert_eq!(listed(), 0, "{kind}");
    }
}
