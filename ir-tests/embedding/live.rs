//! Adding to an engine that has run already, as a REPL does.

use std::sync::{Arc, Mutex};

use irtool::exec::Engine;
use irtool::pass::Pipeline;

use super::{message, parse};
use crate::engines::{every_engine, every_engine_with, every_setting};
use crate::support::Load;

/// `@sum(n)` calls `@term` n times by name, and n times through a pointer in a global.
const SUM: &str = "
    global @pointer = ptr @term
    func @sum(%n: i64) -> i64 nonssa {
    entry:
      jump loop
    loop:
      %direct = call i64 @term()
      %callee = load ptr @pointer
      %indirect = call i64 %callee()
      %sum = add i64 %sum, %direct
      %sum = add i64 %sum, %indirect
      %i = br_step slt i64 %i, 1, %n, loop, done
    done:
      ret i64 %sum
    }";

fn term(value: i64) -> String {
    format!("func @term() -> i64 {{\n ret i64 {value}\n}}\n")
}

#[test]
fn a_redefinition_reaches_callers_in_every_tier() {
    for mut engine in every_engine_with(&(term(1) + SUM)) {
        assert_eq!(engine.invoke("sum", 1200i64), Ok(2400i64));
        engine.load(parse(&term(2))).unwrap();
        assert_eq!(engine.invoke("sum", 1200i64), Ok(4800i64));
        engine.define_host("term", || Ok(3i64)).unwrap();
        assert_eq!(engine.invoke("sum", 1200i64), Ok(7200i64));
        // Everything is compiled while both bodies are at hand, and may be tempted to join them.
        engine.load(parse(&term(4))).unwrap();
        engine.compile().unwrap();
        assert_eq!(engine.invoke("sum", 1200i64), Ok(9600i64));
        engine.load(parse(&term(5))).unwrap();
        assert_eq!(engine.invoke("sum", 1200i64), Ok(12000i64));
    }
}

#[cfg(backend)]
#[test]
fn a_function_of_the_c_library_may_be_redefined() {
    let source = SUM.replace("@term", "@sched_yield").replace("call i64", "call i32");
    let source = source.replace("i64", "i32") + "\nextern @sched_yield() -> i32";
    for mut engine in every_engine_with(&source) {
        assert_eq!(engine.invoke("sum", 30), Ok(0));
        engine.load(parse("func @sched_yield() -> i32 {\n ret i32 1\n}")).unwrap();
        // The pointer that the program took earlier is still the library's.
        assert_eq!(engine.invoke("sum", 30), Ok(30));
    }
}

#[test]
fn later_modules_share_globals_and_keep_their_internal_symbols() {
    let line = |name: &str, step: i64| {
        parse(&format!(
            "weak global @total = i64 100
            internal const @step = i64 {step}
            internal func @helper() -> i64 {{
              %step = load i64 @step
              %old = atomicrmw add i64 @total, %step
              %new = load i64 @total
              ret i64 %new
            }}
            func @{name}() -> i64 {{
              %new = call i64 @helper()
              ret i64 %new
            }}"
        ))
    };
    for mut engine in every_engine() {
        engine.load(line("first", 1)).unwrap();
        assert_eq!(engine.invoke("first", ()), Ok(101i64));
        engine.load(line("second", 10)).unwrap();
        engine.load(parse("func @helper() -> i64 {\n ret i64 -1\n}")).unwrap();
        assert_eq!(engine.invoke("second", ()), Ok(111i64));
        assert_eq!(engine.invoke("first", ()), Ok(112i64));
        assert_eq!(engine.invoke("helper", ()), Ok(-1i64));
    }
}

#[test]
fn a_host_function_leaves_alone_what_it_cannot_see() {
    let source =
        format!("internal {}{SUM}\ninternal global @data = i8 0\nextern @unused()", term(1));
    for mut engine in every_engine_with(&source) {
        for name in ["term", "data", "unused"] {
            engine.define_host(name, || Ok(7i64)).unwrap();
            assert_eq!(engine.invoke(name, ()), Ok(7i64));
        }
        assert_eq!(engine.invoke("sum", 20i64), Ok(40i64));
    }
}

#[test]
fn a_module_that_is_refused_changes_nothing() {
    let cases = [
        ("func @sum() {\n ret\n}", "`@sum` is `()` here, but `(i64) -> i64` in the engine"),
        ("global @pointer = i64 0", "the global `@pointer` is in the engine already"),
        ("extern @absent\nglobal @new = ptr @absent", "undefined symbol `@absent`"),
    ];
    for mut engine in every_engine_with(&(term(1) + SUM)) {
        for (fault, expected) in cases {
            assert_eq!(message(engine.load(parse(&(term(2) + fault)))), expected);
            assert_eq!(engine.invoke("sum", 20i64), Ok(40i64));
        }
    }
}

#[test]
fn a_trap_names_the_file_of_its_module() {
    for mut engine in every_engine_with(&(term(1) + SUM)) {
        let later = irtool::text::parse("func @term() -> i64 {\n  trap 5\n}", "later.ir").unwrap();
        engine.load(later).unwrap();
        let error = engine.invoke::<i64>("sum", 1i64).unwrap_err();
        let lines = [
            "later.ir:2:3: error: trap: code 5 in `@term`",
            "  in `@term` at later.ir:2:3",
            "  in `@sum` at test.ir:10:7",
        ];
        assert_eq!(error.to_string(), lines.join("\n"));
    }
}

#[test]
fn constructors_wait_for_a_call_and_destructors_for_finish() {
    let module = |number: i32| {
        parse(&format!(
            "extern @note(i32)
            constructor @start
            destructor @end
            internal func @start() {{
              call void @note(i32 {number})
              ret
            }}
            internal func @end() {{
              call void @note(i32 -{number})
              ret
            }}"
        ))
    };
    for mut engine in every_engine() {
        let notes = Arc::new(Mutex::new(Vec::new()));
        let log = notes.clone();
        let note = move |note: i32| {
            log.lock().unwrap().push(note);
            Ok(())
        };
        engine.define_host("note", note).unwrap();
        for number in [1, 2] {
            engine.load(module(number)).unwrap();
            engine.invoke::<()>("note", 0).unwrap();
        }
        engine.finish().unwrap();
        engine.finish().unwrap();
        assert_eq!(*notes.lock().unwrap(), [1, 0, 2, 0, -1, -2]);
    }
}

#[test]
fn a_host_function_has_one_address() {
    let source = "
        extern @host()
        global @pointer = ptr @host
        func @is_same() -> i1 {
          %stored = load ptr @pointer
          %same = icmp eq ptr %stored, @host
          ret i1 %same
        }";
    for mut engine in every_engine() {
        engine.define_host("host", || Ok(())).unwrap();
        engine.load(parse(source)).unwrap();
        assert_eq!(engine.invoke("is_same", ()), Ok(true));
    }
}

#[test]
fn a_redefinition_keeps_what_its_callers_rely_on() {
    for mut engine in every_engine_with(&term(0)) {
        engine.load(parse(&term(1).replace("{\n", "readnone {\n"))).unwrap();
        let error = engine.load(parse(&term(2))).unwrap_err().to_string();
        assert!(error.contains("`@term` must stay `readnone`"), "{error}");
        assert_eq!(engine.invoke("term", ()), Ok(1i64));
    }
}

/// An engine may work ahead on a large module, on another thread.
#[test]
fn a_large_module_may_trap_and_be_changed() {
    const LINKS: i64 = 30;
    let link = |number: i64| {
        let padding: String = (0..400).map(|i| format!("%dead{i} = add i64 %x, 1\n")).collect();
        format!(
            "func @f{number}(%x: i64) -> i64 {{
              {padding}
              %next = add i64 %x, 1
              %result = call i64 @f{}(i64 %next)
              ret i64 %result
            }}\n",
            number + 1
        )
    };
    let last = |op: &str| {
        format!("func @f{LINKS}(%x: i64) -> i64 {{\n %y = {op} i64 60, %x\n ret i64 %y\n}}\n")
    };
    let module = parse(&((0..LINKS).map(link).collect::<String>() + &last("sdiv")));
    for mut options in every_setting() {
        options.passes = Pipeline::parse("dce").unwrap();
        let mut engine = Engine::with_options(options).unwrap();
        engine.load(module.clone()).unwrap();
        let trap = message(engine.invoke::<i64>("f0", -LINKS));
        assert_eq!(trap, format!("trap: division by zero in `@f{LINKS}`"));
        assert_eq!(engine.invoke("f0", 0i64), Ok(60 / LINKS));
        engine.load(parse(&last("add"))).unwrap();
        assert_eq!(engine.invoke("f0", 0i64), Ok(60 + LINKS));
    }
}
