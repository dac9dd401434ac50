//! Adding to an engine from inside a call of it.

use irtool::ErrorKind;
use irtool::exec::{Engine, EngineRef};
use irtool::ir::Trap;

use super::{message, parse};
use crate::engines::every_engine;
use crate::support::Load;

fn add(engine: &EngineRef, source: &str) -> irtool::Result<()> {
    // SAFETY: no test runs anything undefined in its own process.
    unsafe { engine.add(irtool::text::parse(source, "eval.ir")?) }
}

/// Defines `@eval(n)`, which adds `source(n)`.
fn define_eval(engine: &mut Engine, source: fn(i64) -> String) {
    let this = engine.reference();
    engine.define_host("eval", move |number: i64| add(&this, &source(number))).unwrap();
}

#[test]
fn a_hot_loop_sees_a_redefinition_at_its_next_call() {
    let term = |i: i64| match i % 1500 {
        0 => format!("func @term() -> i64 {{\n ret i64 {}\n}}", 1 + i / 1500),
        _ => String::new(),
    };
    let source = "
        extern @eval(i64)
        extern @term() -> i64
        func @sum(%n: i64) -> i64 nonssa {
        entry:
          jump loop
        loop:
          call void @eval(i64 %i)
          %term = call i64 @term()
          %sum = add i64 %sum, %term
          %i = br_step slt i64 %i, 1, %n, loop, done
        done:
          ret i64 %sum
        }";
    for mut engine in every_engine() {
        define_eval(&mut engine, term);
        engine.load(parse(&term(0))).unwrap();
        engine.load(parse(source)).unwrap();
        assert_eq!(engine.invoke("sum", 4500i64), Ok(1500 * (1 + 2 + 3i64)));
    }
}

/// Each level replaces the function that is running, and calls the new one through another.
#[test]
fn internal_functions_outlive_a_replaced_function_that_has_left_for_them() {
    let source = "
        extern @eval(i64)
        internal func @last() -> i64 noinline {\n ret i64 7\n}
        internal func @rest() -> i64 noinline nonssa {
        entry:
          %round = copy i64 0
          jump loop
        loop:
          call void @eval(i64 %round)
          %round = add i64 %round, 1
          %is_more = icmp ult i64 %round, 50
          br %is_more, loop, done
        done:
          tail_call i64 @last()
        }
        func @f() -> i64 {\n tail_call i64 @rest()\n}";
    for mut engine in every_engine() {
        define_eval(&mut engine, |_| {
            "internal func @last() -> i64 {\n ret i64 0\n}
            internal func @rest() -> i64 {\n ret i64 0\n}
            func @f() -> i64 {\n ret i64 0\n}"
                .to_owned()
        });
        engine.load(parse(source)).unwrap();
        assert_eq!(engine.invoke("f", ()), Ok(7i64));
    }
}

#[test]
fn a_function_replaces_itself_and_runs_to_its_end() {
    let level = |number: i64| {
        format!(
            "extern @eval(i64)
            extern @again() -> i64
            internal func @mine() -> i64 {{\n ret i64 {number}\n}}
            func @f() -> i64 {{
            entry:
              %is_last = icmp eq i64 {number}, 100
              br %is_last, last, more
            more:
              call void @eval(i64 {})
              %rest = call i64 @again()
              %mine = call i64 @mine()
              %sum = add i64 %rest, %mine
              ret i64 %sum
            last:
              ret i64 0
            }}",
            number + 1
        )
    };
    let again = "extern @f() -> i64\nfunc @again() -> i64 {\n %x = call i64 @f()\n ret i64 %x\n}";
    for mut engine in every_engine() {
        define_eval(&mut engine, level);
        engine.load(parse("func @again() -> i64 {\n trap 1\n}")).unwrap();
        engine.load(parse(&level(0))).unwrap();
        engine.load(parse(again)).unwrap();
        assert_eq!(engine.invoke("f", ()), Ok(4950i64));
    }
}

#[test]
fn constructors_run_before_the_program_goes_on() {
    let setter = |number: i64| {
        format!(
            "extern @cell\nconstructor @set\ninternal func @set() {{\n store i64 {number}, @cell\n ret\n}}"
        )
    };
    let source = "
        extern @eval(i64)
        global @cell = i64 0
        func @f() -> i64 {\n call void @eval(i64 5)\n %x = load i64 @cell\n ret i64 %x\n}";
    for mut engine in every_engine() {
        define_eval(&mut engine, setter);
        engine.load(parse(source)).unwrap();
        assert_eq!(engine.invoke("f", ()), Ok(5i64));
    }
}

#[test]
fn a_nested_call_traps_by_itself_and_has_an_end() {
    for mut engine in every_engine() {
        let this = engine.reference();
        let attempt = move || {
            add(&this, "func @line() {\n  trap 4\n}")?;
            let error = this.function::<(), ()>("line")?.call(()).unwrap_err();
            Ok(error.to_string() == "eval.ir:2:3: error: trap: code 4 in `@line`")
        };
        engine.define_host("attempt", attempt).unwrap();
        assert_eq!(engine.invoke("attempt", ()), Ok(true));

        let this = engine.reference();
        let overflows = move || match this.function::<(), bool>("overflows")?.call(()) {
            Err(error) => Ok(error.kind() == ErrorKind::Trap(Trap::StackOverflow)),
            deeper => deeper,
        };
        engine.define_host("overflows", overflows).unwrap();
        assert_eq!(engine.invoke("overflows", ()), Ok(true));
    }
}

#[test]
fn a_reference_does_not_keep_the_engine() {
    for engine in every_engine() {
        let this = engine.reference();
        drop(engine);
        assert_eq!(message(add(&this, "")), "the engine has been dropped");
    }
}

#[test]
fn a_constructor_may_add_a_module_with_its_own() {
    let setter = |number: i64| {
        format!(
            "extern @cell\nconstructor @set\nfunc @set() {{\n store i64 {number}, @cell\n ret\n}}"
        )
    };
    let source = "
        extern @eval(i64)
        global @cell = i64 0
        global @seen = i64 0
        constructor @start
        func @start() {\n call void @eval(i64 5)\n %x = load i64 @cell\n store i64 %x, @seen\n ret\n}
        func @f() -> i64 {\n %x = load i64 @seen\n ret i64 %x\n}";
    for mut engine in every_engine() {
        define_eval(&mut engine, setter);
        engine.load(parse(source)).unwrap();
        assert_eq!(engine.invoke("f", ()), Ok(5i64));
    }
}
