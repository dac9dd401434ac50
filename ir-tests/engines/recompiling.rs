//! `auto` compiles hot functions again while they run.

use std::time::Duration;

use irtool::exec::{Engine, EngineKind};
use irtool::ir::{Constant, Module};

use crate::support::{Load, engine_with};

/// A dispatch loop of 30 cases. One of them calls the function itself, and one calls through a pointer.
/// That callee names a function which does not run, and so has no counts.
fn interpreter() -> Module {
    let cases: String = (0..30).map(|n| format!(", [{n}, op{n}]")).collect();
    let plain =
        |n| format!("op{n}: %sum = add i64 %sum, {n}\n%sum = rotl i64 %sum, {n}\njump next\n");
    let text = format!(
        "global @helper = ptr @triple
        func @never() {{\nret\n}}
        func @triple(%x: i64) -> i64 {{
        entry: %is_zero = icmp eq i64 %x, 0\nbr %is_zero, odd, usual
        odd: call void @never()\njump usual
        usual: %y = mul i64 %x, 3\nret i64 %y\n}}
        func @run(%steps: i64) -> i64 nonssa {{
        entry: %slot = alloca i64\nstore volatile i64 %steps, %slot\n%sum = copy i64 1\njump loop
        loop: %op = urem i64 %steps, 30\nswitch i64 %op, next{cases}
        op0: %inner = call i64 @run(i64 7)\n%sum = xor i64 %sum, %inner\njump next
        op1: %callee = load ptr @helper\n%sum = call i64 %callee(i64 %sum)\njump next
        {}
        next: %steps = add i64 %steps, -1\n%more = icmp sgt i64 %steps, 0\nbr %more, loop, done
        done: %first = load volatile i64 %slot\n%sum = add i64 %sum, %first\nret i64 %sum\n}}",
        String::from_iter((2..30).map(plain))
    );
    let mut module = irtool::text::parse(&text, "interpreter.ir").unwrap();
    irtool::pass::Pipeline::parse("mem2reg").unwrap().run(&mut module).unwrap();
    module
}

#[test]
fn the_result_stays_as_the_code_is_replaced() {
    let run = |engine: &mut Engine| engine.call("run", &[Constant::from(2_000_000i64)]).unwrap();
    let expected = run(&mut engine_with(interpreter(), EngineKind::Native).unwrap());
    let mut engine = Engine::with_options(EngineKind::Auto.into()).unwrap();
    irtool::unstable::optimize_as_it_runs(&engine, Duration::from_millis(20));
    engine.load(interpreter()).unwrap();
    let is_recompiled = (0..10_000).any(|_| {
        let is_recompiled = engine.stats().to_string().contains("compiled again");
        assert_eq!(run(&mut engine), expected);
        is_recompiled
    });
    assert!(is_recompiled);
}
