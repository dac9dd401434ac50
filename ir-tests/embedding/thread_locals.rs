//! Thread-local globals on the embedder's threads.

use std::thread;

use super::{every_engine, every_engine_with, message, parse};
use crate::support::Load;

const COUNTER: &str = "
global @counter thread_local() = i64 10
func @next() -> i64 {
  %own = thread_address @counter
  %old = load i64 %own
  %new = add i64 %old, 1
  store i64 %new, %own
  ret i64 %new
}";

#[test]
fn each_thread_and_each_engine_starts_afresh() {
    for engine in every_engine_with(COUNTER) {
        let next = engine.function::<(), i64>("next").unwrap();
        let twice = || [next.call(()).unwrap(), next.call(()).unwrap()];
        assert_eq!(twice(), [11, 12]);
        for _ in 0..2 {
            assert_eq!(thread::scope(|scope| scope.spawn(twice).join().unwrap()), [11, 12]);
        }
        assert_eq!(twice(), [13, 14]);
        // SAFETY: this thread's copy lives as long as the engine.
        assert_eq!(unsafe { *engine.address("counter").unwrap().cast::<i64>() }, 14);
    }
}

#[test]
fn modules_share_a_variable_also_in_a_trace() {
    let user = "
extern @counter thread_local()
extern @next() -> i64
func @count() -> i64 nonssa {
entry:
  jump loop
loop:
  %last = call i64 @next()
  %more = icmp slt i64 %last, 3000
  br %more, loop, done
done:
  %own = thread_address @counter
  %seen = load i64 %own
  ret i64 %seen
}";
    for mut engine in every_engine_with(COUNTER) {
        engine.load(parse(user)).unwrap();
        assert_eq!(engine.invoke::<i64>("count", ()), Ok(3000));
    }
}

#[test]
fn modules_must_agree_on_what_is_thread_local() {
    const FAULT: &str = "`@counter` is thread-local in only one module";
    let mut engine = every_engine().next().unwrap();
    engine.load(parse(COUNTER)).unwrap();
    assert_eq!(message(engine.load(parse("extern @counter"))), FAULT);
    assert_eq!(message(parse(COUNTER).link(parse("extern @counter"))), FAULT);
}

#[cfg(backend)]
#[test]
fn destructors_run_when_a_thread_ends_unless_the_engine_is_gone() {
    use std::sync::mpsc::channel;
    let source = "
global @object thread_local() = i64 5
extern @__cxa_thread_atexit(ptr, ptr, ptr) -> i32
extern @report(i64)
func @destroy(%object: ptr) {
  %value = load i64 %object
  call void @report(i64 %value)
  ret
}
func @construct(%value: i64) {
  %own = thread_address @object
  store i64 %value, %own
  call i32 @__cxa_thread_atexit(ptr @destroy, ptr %own, ptr null)
  ret
}";
    for mut engine in every_engine() {
        let (sender, reports) = channel();
        let report = move |value: i64| sender.send(value).map_err(|_| irtool::Error::new("gone"));
        engine.define_host("report", report).unwrap();
        engine.load(parse(source)).unwrap();
        let construct = engine.function::<(i64,), ()>("construct").unwrap();
        thread::spawn(move || construct.call((1,)).unwrap()).join().unwrap();
        let outlive = move || engine.invoke::<()>("construct", 2i64).unwrap();
        thread::spawn(outlive).join().unwrap();
        assert_eq!(Vec::from_iter(reports.try_iter()), [1]);
    }
}
