//! Typed handles, from one thread and from many.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Barrier};
use std::thread;

use irtool::ErrorKind;
use irtool::exec::{Engine, EngineRef, Handle};
use irtool::ir::Trap;

use super::{message, parse};
use crate::engines::{every_engine, every_engine_with};
use crate::support::Load;

const RATIO: &str = "
    func @ratio(%x: i64, %y: i64) -> i64 {
      %z = sdiv i64 %x, %y
      ret i64 %z
    }";

fn version(number: i64) -> String {
    format!(
        "internal func @slowly(%n: i64) -> i64 nonssa {{
        entry:
          jump loop
        loop:
          %sum = add i64 %sum, {number}
          %i = br_step slt i64 %i, 1, %n, loop, done
        done:
          ret i64 %sum
        }}
        func @version() -> i64 {{
          %sum = call i64 @slowly(i64 50)
          %number = sdiv i64 %sum, 50
          ret i64 %number
        }}"
    )
}

#[test]
fn engines_and_handles_can_cross_threads() {
    fn shared<T: Send + Sync>() {}
    _ = (shared::<Engine>, shared::<EngineRef>, shared::<Handle<*const u8, *mut u8>>);
    for mut engine in every_engine_with(RATIO) {
        for divisor in 1..4i64 {
            let run = move || (engine.invoke::<i64>("ratio", (12i64, divisor)), engine);
            let outcome;
            (outcome, engine) = thread::spawn(run).join().unwrap();
            assert_eq!(outcome, Ok(12 / divisor));
        }
    }
}

#[test]
fn a_handle_gives_what_invoke_gives() {
    for mut engine in every_engine_with(RATIO) {
        let ratio = engine.function::<(i64, i64), i64>("ratio").unwrap();
        for divisor in (-2..3).cycle().take(40) {
            assert_eq!(ratio.call((12, divisor)), engine.invoke("ratio", (12i64, divisor)));
        }
        let trap = ratio.call((1, 0)).unwrap_err();
        assert_eq!(trap.to_string(), "test.ir:3:7: error: trap: division by zero in `@ratio`");
        let wrong = engine.function::<i64, i64>("ratio");
        assert_eq!(message(wrong), "`@ratio` is `(i64, i64) -> i64`, but was given `(i64)`");
        drop(engine);
        assert_eq!(ratio.call((12, 4)), Ok(3));
    }
}

/// Each of these takes the short way, through a handle and then a host function, or just misses it.
#[test]
fn values_of_every_kind_pass_both_ways() {
    macro_rules! relay {
        ($engine:ident, $name:literal, $args:expr, $host:expr, $expected:expr) => {
            $engine.define_host($name, $host).unwrap();
            let handle = $engine.function($name).unwrap();
            (0..3).for_each(|_| assert_eq!(handle.call($args), Ok($expected), $name));
        };
    }
    type F = f64;
    for mut engine in every_engine() {
        relay!(engine, "none", (), || Ok(()), ());
        relay!(engine, "narrow", (true, -2i8), |a: bool, b: i8| Ok((!a, b)), (false, -2i8));
        relay!(engine, "floats", (0.5f32, 2.0), |a: f32, b: F| Ok((b, a)), (2.0, 0.5f32));
        relay!(engine, "mixed", (0.5, 3u16), |a: F, b: u16| Ok((b, a)), (3u16, 0.5));
        relay!(engine, "four", 1.0, |a: F| Ok((a, 2.0, 3.0, -a)), (1.0, 2.0, 3.0, -1.0));
        let six = |a: u8, b: u8, x: F, c: u8, d: u8, e: u8, y: F, f: u8| {
            Ok((u64::from_be_bytes([0, 0, a, b, c, d, e, f]), (x - y) as i32))
        };
        relay!(
            engine,
            "six",
            (1u8, 2u8, 9.0, 3u8, 4u8, 5u8, 2.0, 6u8),
            six,
            (0x0102_0304_0506u64, 7)
        );
        let seven =
            |a: i32, _: i32, _: i32, _: i32, _: i32, f: i32, g: i32| Ok(a + 10 * f + 100 * g);
        relay!(engine, "seven", (1, 2, 3, 4, 5, 6, 7), seven, 761);
        let last_float = |a: F, _: F, _: F, _: F, _: F, _: F, g: F| Ok(g - a);
        relay!(engine, "last", (1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.5), last_float, 6.5);
        let eight = |a: F, _: F, _: F, _: F, _: F, _: F, _: F, h: F| Ok(h - a);
        relay!(engine, "eight", (1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.5), eight, 7.5);
    }
}

#[test]
fn a_handle_follows_its_function_until_that_is_removed() {
    let caller = "extern @version() -> i64
        func @caller() -> i64 {\n %x = call i64 @version()\n ret i64 %x\n}";
    for mut engine in every_engine_with(&version(1)) {
        engine.load(parse(caller)).unwrap();
        let handle = engine.function::<(), i64>("version").unwrap();
        assert_eq!([handle.call(()), engine.invoke("caller", ())], [Ok(1), Ok(1)]);
        engine.load(parse(&version(2))).unwrap();
        assert_eq!([handle.call(()), engine.invoke("caller", ())], [Ok(2), Ok(2)]);

        engine.remove("version").unwrap();
        assert_eq!(message(engine.remove("version")), "there is no function `@version`");
        engine.load(parse("func @version() -> i8 {\n ret i8 3\n}")).unwrap();
        assert_eq!(engine.invoke("version", ()), Ok(3u8));
        for outcome in [handle.call(()), engine.invoke("caller", ())] {
            assert_eq!(message(outcome), "`@version` was called, but has been removed");
        }
    }
}

#[test]
fn many_threads_call_and_trap_at_once() {
    let source =
        format!("{RATIO}\nfunc @deep() {{\n %x = alloca 4096\n call void @deep()\n ret\n}}");
    for engine in every_engine_with(&source) {
        let ratio = engine.function::<(i64, i64), i64>("ratio").unwrap();
        let deep = engine.function::<(), ()>("deep").unwrap();
        let start = Barrier::new(4);
        let work = || {
            start.wait();
            for divisor in (-3..4).cycle().take(1500) {
                assert_eq!(ratio.call((60, divisor)).ok(), 60i64.checked_div(divisor));
            }
            assert_eq!(deep.call(()).unwrap_err().kind(), ErrorKind::Trap(Trap::StackOverflow));
        };
        thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(work)));
    }
}

#[test]
fn functions_are_replaced_while_threads_run_them() {
    const LAST: i64 = 150;
    for mut engine in every_engine_with(&version(0)) {
        let handle = engine.function::<(), i64>("version").unwrap();
        let watch = || {
            let mut seen = 0;
            while seen < LAST {
                let now = handle.call(()).unwrap();
                assert!((seen..=LAST).contains(&now), "{now} after {seen}");
                seen = now;
            }
        };
        thread::scope(|scope| {
            (0..2).for_each(|_| _ = scope.spawn(watch));
            for number in 1..=LAST {
                engine.load(parse(&version(number))).unwrap();
                assert_eq!(handle.call(()), Ok(number));
            }
        });
    }
}

#[test]
fn a_thread_finishes_in_the_body_that_it_began() {
    let _turn = super::turn();
    let waiting = |number: i64| {
        parse(&format!(
            "extern @wait()
            internal func @later() -> i64 {{\n ret i64 {number}\n}}
            func @f() -> i64 {{\n call void @wait()\n %x = call i64 @later()\n ret i64 %x\n}}"
        ))
    };
    for mut engine in every_engine() {
        let gate = Arc::new(Barrier::new(2));
        let held = gate.clone();
        engine.define_host("wait", move || Ok((0..2).for_each(|_| _ = held.wait()))).unwrap();
        // The first module's internal function would be kept for its name.
        (0..2).for_each(|number| engine.load(waiting(number)).unwrap());
        let handle = engine.function::<(), i64>("f").unwrap();
        let thread = thread::spawn(move || handle.call(()));
        gate.wait();
        engine.define_host("wait", || Ok(())).unwrap();
        for number in 2..20 {
            engine.load(waiting(number)).unwrap();
            assert_eq!(engine.invoke("f", ()), Ok(number));
        }
        assert_eq!(Arc::strong_count(&gate), 2, "the closure is still running");
        gate.wait();
        assert_eq!(thread.join().unwrap(), Ok(1));
        engine.load(waiting(20)).unwrap();
        assert_eq!(Arc::strong_count(&gate), 1);
    }
}

#[test]
fn no_call_gets_ahead_of_a_constructor() {
    let source = "
        extern @pause()
        global @ready = i64 0
        constructor @start
        internal func @start() {\n call void @pause()\n store i64 1, @ready\n ret\n}
        func @get() -> i64 {\n %x = load i64 @ready\n ret i64 %x\n}";
    for mut engine in every_engine() {
        let has_run = AtomicBool::new(false);
        let pause = move || {
            assert!(!has_run.swap(true, Ordering::Relaxed));
            thread::sleep(std::time::Duration::from_millis(10));
            Ok(())
        };
        engine.define_host("pause", pause).unwrap();
        engine.load(parse(source)).unwrap();
        let get = engine.function::<(), i64>("get").unwrap();
        let check = || assert_eq!(get.call(()), Ok(1));
        thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(check)));
    }
}

#[test]
fn a_loop_on_another_thread_sees_a_redefinition() {
    let source = "
        global @calls = i64 0
        func @is_done() -> i1 {\n %old = atomicrmw add i64 @calls, 1\n ret i1 false\n}
        func @calls_made() -> i64 {\n %calls = load atomic i64 @calls\n ret i64 %calls\n}
        func @spin() {
        entry:
          jump loop
        loop:
          %is_done = call i1 @is_done()
          br %is_done, done, loop
        done:
          ret
        }";
    for mut engine in every_engine_with(source) {
        let spin = engine.function::<(), ()>("spin").unwrap();
        let thread = thread::spawn(move || spin.call(()));
        while engine.invoke::<i64>("calls_made", ()).unwrap() < 3000 {
            thread::yield_now();
        }
        engine.load(parse("func @is_done() -> i1 {\n ret i1 true\n}")).unwrap();
        assert_eq!(thread.join().unwrap(), Ok(()));
    }
}
