//! A trap is an error that names its kind, function and line, whichever tiers are on the stack.

use irtool::ir::Trap;
use irtool::{Error, ErrorKind};

use super::every_engine_with;

/// `@warm(n)` calls `@victim` with n, …, 1 and 0, by way of `@relay`. `FAULT` is on line 8.
const COUNTDOWN: &str = "
    func @victim(%n: i64) -> i64 nonssa {
    entry:
      %rest = or i64 %n, 0x8000000000000000
      %byte = trunc i64 %n to i8
      br_icmp eq i64 %n, 0, last, usual
    PLACE:
      FAULT
    OTHER:
      ret i64 1
    }
    func @relay(%n: i64) -> i64 {
      %one = call i64 @victim(i64 %n)
      ret i64 %one
    }
    global @rounds = i64 0
    func @warm(%n: i64) nonssa {
    entry:
      store i64 0, @rounds
      jump loop
    loop:
      %one = call i64 @relay(i64 %n)
      %old = load i64 @rounds
      %new = add i64 %old, %one
      store i64 %new, @rounds
      %n = br_step sge i64 %n, -1, 0, loop, done
    done:
      ret
    }
    func @count() -> i64 {
      %rounds = load i64 @rounds
      ret i64 %rounds
    }";

#[track_caller]
fn assert_trap(error: &Error, trap: Trap, function: &str) {
    assert_eq!(error.kind(), ErrorKind::Trap(trap), "{error}");
    assert_eq!(error.message(), format!("trap: {trap} in `@{function}`"));
}

/// The trap comes in a cold call, after a hot loop, and again once the engine has been through one.
fn check_countdown(source: &str, trap: Trap) {
    for mut engine in every_engine_with(source) {
        for rounds in [0i64, 100, 3, 100] {
            let error = engine.invoke::<()>("warm", rounds).unwrap_err();
            assert_trap(&error, trap, "victim");
            assert_eq!(error.location(), Some(("test.ir", 8, 7)));
            let stack: Vec<_> =
                error.stack().map(|(function, at)| (function, at.unwrap().1)).collect();
            let added = source.lines().count() as u32 - COUNTDOWN.lines().count() as u32;
            assert_eq!(stack, [("victim", 8), ("relay", 13 + added), ("warm", 22 + added)]);
            assert_eq!(engine.invoke("count", ()), Ok(rounds), "the stores before it are done");
        }
    }
}

#[test]
fn a_trap_off_the_usual_path() {
    let cases = [("unreachable", Trap::Unreachable), ("trap 4000000000", Trap::Code(4000000000))];
    for (fault, trap) in cases {
        let source = COUNTDOWN.replace("PLACE", "last").replace("OTHER", "usual");
        check_countdown(&source.replace("FAULT", fault), trap);
    }
}

#[test]
fn a_division_on_the_usual_path() {
    let cases = [
        ("sdiv i64 7, %n", Trap::DivisionByZero),
        ("udiv i8 7, %byte", Trap::DivisionByZero),
        ("srem i8 7, %byte", Trap::DivisionByZero),
        ("urem i64 7, %n", Trap::DivisionByZero),
        ("sdiv i64 %rest, -1", Trap::DivisionOverflow),
        ("srem i64 %rest, -1", Trap::DivisionOverflow),
    ];
    for (division, trap) in cases {
        let source = COUNTDOWN.replace("br_icmp eq i64 %n, 0, last, usual", "jump PLACE");
        let fault = format!("%unused = {division}\n jump OTHER");
        check_countdown(&source.replace("FAULT", &fault), trap);
    }
}

#[cfg(backend)]
#[test]
fn a_trap_in_a_callback_from_c() {
    let source = "
        extern @bsearch(ptr, ptr, i64, i64, ptr) -> ptr
        func @compare(%key: ptr, %item: ptr) -> i32 {
          %n = load i32 %key
          %order = urem i32 0, %n
          ret i32 %order
        }
        func @search(%n: i32, %last: i32) nonssa {
        entry:
          %key = alloca i32
          jump loop
        loop:
          store i32 %n, %key
          call ptr @bsearch(ptr %key, ptr %key, i64 1, i64 4, ptr @compare)
          %n = br_step sge i32 %n, -1, %last, loop, done
        done:
          ret
        }";
    for mut engine in every_engine_with(source) {
        for rounds in [0, 100, 100] {
            let error = engine.invoke::<()>("search", (rounds, 0)).unwrap_err();
            assert_trap(&error, Trap::DivisionByZero, "compare");
            engine.invoke::<()>("search", (5, 1)).unwrap();
        }
    }
}

#[cfg(backend)]
#[test]
fn the_stack_overflows_and_is_whole_again() {
    let source = "
        extern @bsearch(ptr, ptr, i64, i64, ptr) -> ptr
        func @depth(%n: i64) -> i64 {
        entry:
          br_icmp eq i64 %n, 0, bottom, deeper
        deeper:
          %fewer = sub i64 %n, 1
          %below = call i64 @depth(i64 %fewer)
          %depth = add i64 %below, 1
          ret i64 %depth
        bottom:
          ret i64 0
        }
        func @large_frames(%n: i64) -> i64 {
          %bytes = alloca 3000000
          store volatile i64 %n, %bytes
          %result = call i64 @large_frames(i64 %n)
          ret i64 %result
        }
        func @one_huge_frame(%n: i64) -> i64 {
          %bytes = alloca 1000000000
          store volatile i64 %n, %bytes
          ret i64 0
        }
        func @dynamic(%n: i64) -> i64 {
          %bytes = alloca %n
          store volatile i64 %n, %bytes
          ret i64 0
        }
        func @in_a_loop(%n: i64) -> i64 {
        entry:
          jump loop
        loop:
          %bytes = alloca 50000
          store volatile i64 %n, %bytes
          jump loop
        }
        func @through_c(%n: i64) -> i64 {
          %bytes = alloca 10000
          call ptr @bsearch(ptr %bytes, ptr %bytes, i64 1, i64 1, ptr @through_c)
          ret i64 0
        }";
    let endless = ["depth", "large_frames", "one_huge_frame", "dynamic", "in_a_loop", "through_c"];
    for mut engine in every_engine_with(source) {
        for function in endless {
            let error = engine.invoke::<i64>(function, -1i64).unwrap_err();
            assert_trap(&error, Trap::StackOverflow, function);
            assert_eq!(engine.invoke("depth", 10_000i64), Ok(10_000i64));
        }
    }
}
