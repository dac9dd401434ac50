//! Walking the stack from a host function.

use std::sync::{Arc, Mutex};

use irtool::exec::{Engine, EngineKind, Frame};
use irtool::pass::Pipeline;

use super::{every_engine, every_setting, parse};
use crate::support::Load;

type Walks = Arc<Mutex<Vec<String>>>;

/// Defines `@look`, which notes each function with its line.
fn watch(engine: &mut Engine) -> Walks {
    let (walks, this) = (Walks::default(), engine.reference());
    let seen = walks.clone();
    let show = |it: &Frame| format!("{}:{}", it.function(), it.location().unwrap().1);
    let look = move || {
        seen.lock().unwrap().push(Vec::from_iter(this.stack().iter().map(show)).join(" "));
        Ok(())
    };
    engine.define_host("look", look).unwrap();
    walks
}

fn take(walks: &Walks) -> Vec<String> {
    std::mem::take(&mut walks.lock().unwrap())
}

const LOOP: &str = "extern @look()
func @inner() {
  call void @look()
  ret
}
func @middle(%i: i64) {
entry:
  %is_odd = trunc i64 %i to i1
  br %is_odd, odd, even
odd:
  call void @inner()
  ret
even:
  call void @look()
  ret
}
func @repeat() nonssa {
entry:
  jump loop
loop:
  call void @middle(i64 %i)
  %i = br_step slt i64 %i, 1, 100, loop, done
done:
  ret
}
func @outer() {
  call void @repeat()
  ret
}";

#[test]
fn every_tier_and_inlining_give_the_same_frames() {
    let expected = ["middle:14 repeat:21 outer:27", "inner:3 middle:11 repeat:21 outer:27"];
    for passes in ["", "inline<threshold=100>"] {
        for options in every_setting() {
            let must_trace = options.kind == EngineKind::Trace && options.trace_threshold <= 10;
            let mut engine = Engine::with_options(options).unwrap();
            let (walks, mut module) = (watch(&mut engine), parse(LOOP));
            Pipeline::parse(passes).unwrap().run(&mut module).unwrap();
            engine.load(module).unwrap();
            engine.invoke::<()>("outer", ()).unwrap();
            assert_eq!(take(&walks), expected.repeat(50));
            assert!(!must_trace || engine.stats().traces > 0);
            assert_eq!(engine.reference().stack(), []);
        }
    }
}

#[test]
fn the_walk_goes_on_past_host_functions_and_other_calls_by_the_c_abi() {
    let source = "extern @look()
extern @call_back(i64)
func @down(%n: i64, ...) {
entry:
  %fewer = sub i64 %n, 1
  switch i64 %n, by_host, [0, bottom], [2, direct]
by_host:
  call void @again(i64 %fewer)
  ret
direct:
  call void @down(i64 %fewer)
  ret
bottom:
  call void @look()
  ret
}
func @again(%n: i64) {
  call void @call_back(i64 %n)
  ret
}
func @start(%n: i64) {
  call void @down(i64 %n)
  ret
}";
    for mut engine in every_engine() {
        let (walks, this) = (watch(&mut engine), engine.reference());
        let call_back = move |n: i64| this.function::<i64, ()>("start")?.call(n);
        engine.define_host("call_back", call_back).unwrap();
        engine.load(parse(source)).unwrap();
        (0..12).for_each(|_| engine.invoke::<()>("start", 3i64).unwrap());
        let expected = "down:14 start:22 again:18 down:8 down:11 start:22 again:18 down:8 start:22";
        assert_eq!(take(&walks), [expected; 12]);
    }
}

#[test]
fn a_tail_call_leaves_no_frame_and_an_invoke_does() {
    let source = "extern @look()
func @personality() {
  ret
}
func @passes_on() {
  tail_call void @look()
}
func @calls() {
  call void @passes_on()
  ret
}
func @invokes() {
  %exception, %selector = invoke void @calls() personality @personality, cleanup
  %again, %selector.1 = invoke void @passes_on() personality @personality, cleanup
  ret
}";
    for mut engine in every_engine() {
        let walks = watch(&mut engine);
        engine.load(parse(source)).unwrap();
        engine.invoke::<()>("invokes", ()).unwrap();
        assert_eq!(take(&walks), ["calls:9 invokes:13", "invokes:14"]);
    }
}

#[cfg(backend)]
#[test]
fn the_walk_passes_through_c() {
    let source = "extern @look()
extern @bsearch(ptr, ptr, i64, i64, ptr) -> ptr
global @item = i64 0
func @compare(%a: ptr, %b: ptr) -> i32 {
  call void @look()
  ret i32 0
}
func @search() {
  call ptr @bsearch(ptr @item, ptr @item, i64 1, i64 8, ptr @compare)
  ret
}";
    for mut engine in every_engine() {
        let walks = watch(&mut engine);
        engine.load(parse(source)).unwrap();
        engine.invoke::<()>("search", ()).unwrap();
        assert_eq!(take(&walks), ["compare:5 search:9"]);
    }
}

#[test]
fn a_deep_stack_is_cut() {
    let source = "
        extern @depth() -> i64
        func @down(%n: i64) -> i64 {
        entry:
          %fewer = br_step sgt i64 %n, -1, 0, deeper, bottom
        deeper:
          %below = call i64 @down(i64 %fewer)
          ret i64 %below
        bottom:
          %depth = call i64 @depth()
          ret i64 %depth
        }";
    for mut engine in every_engine() {
        let this = engine.reference();
        engine.define_host("depth", move || Ok(this.stack().len() as i64)).unwrap();
        engine.load(parse(source)).unwrap();
        assert_eq!(engine.invoke("down", 3000i64), Ok(3000i64));
        assert_eq!(engine.invoke("down", 25_000i64), Ok(10_000i64));
    }
}
