//! Raw addresses: taken from an engine, and given to it.

use std::sync::atomic::{AtomicI64, Ordering};
use std::thread;

use irtool::exec::Engine;

use super::{message, parse};
use crate::engines::{every_engine, every_engine_with};
use crate::support::{Load, assert_contains, rerun_alone};

type Unary = extern "C" fn(i64) -> i64;

const SHARE: &str = "
    global @total = i64 60
    func @share(%n: i64) -> i64 {
      %total = load i64 @total
      %share = sdiv i64 %total, %n
      ret i64 %share
    }
    func @where() -> ptr {
      ret ptr @share
    }";

const TRAP: &str = "test.ir:5:7: error: trap: division by zero in `@share`";

fn unary(engine: &Engine, name: &str) -> Unary {
    // SAFETY: the tests ask only for functions of this type, and keep the engine.
    unsafe { std::mem::transmute::<*const u8, Unary>(engine.address(name).unwrap()) }
}

#[test]
fn the_host_gets_the_address_that_the_program_sees() {
    for mut engine in every_engine_with(SHARE) {
        assert_eq!(engine.invoke("where", ()), engine.address("share"));
        let share = unary(&engine, "share");
        assert_eq!([share(5), thread::spawn(move || share(6)).join().unwrap()], [12, 10]);
        // SAFETY: the global is an `i64`, and nothing is running.
        unsafe { engine.address("total").unwrap().cast::<i64>().cast_mut().write(100) };
        assert_eq!(engine.invoke("share", 5i64), Ok(20i64));

        engine.define_host("share", |n: i64| Ok(-n)).unwrap();
        assert_eq!([share(5), engine.invoke("share", 5i64).unwrap(), share(5)], [-5; 3]);
        assert_eq!(message(engine.address("nothing")), "there is no function or global `@nothing`");
    }
}

#[test]
fn a_trap_behind_an_address_is_the_same_error() {
    for mut engine in every_engine_with(SHARE) {
        let share = unary(&engine, "share");
        let expected = engine.invoke::<i64>("share", 0i64);
        assert_eq!(expected.as_ref().unwrap_err().to_string(), TRAP);
        for mut other in every_engine().take(2) {
            // SAFETY: the closures own nothing.
            unsafe {
                assert_eq!(engine.enter(|| share(0)), expected);
                assert_eq!(engine.enter(|| share(2)), Ok(30));
            }
            other.define_host("call", move || Ok(share(0))).unwrap();
            assert_eq!(other.invoke("call", ()), expected);
        }
    }
}

#[test]
fn with_no_caller_to_tell_that_error_ends_the_process() {
    let Some(output) = rerun_alone() else {
        let engine = every_engine_with(SHARE).last().unwrap();
        panic!("it gave {}", unary(&engine, "share")(0));
    };
    assert_eq!(output.status.code(), Some(134));
    assert_contains(&String::from_utf8_lossy(&output.stderr), TRAP);
}

#[test]
fn a_thread_that_came_by_an_address_survives_redefinitions() {
    const LAST: i64 = 100;
    let version = |number: i64| {
        parse(&format!(
            "extern @host(i64) -> i64
            internal func @inner() -> i64 {{\n %x = call i64 @host(i64 {number})\n ret i64 %x\n}}
            func @version(%unused: i64) -> i64 {{\n %x = call i64 @inner()\n ret i64 %x\n}}"
        ))
    };
    let define_host = |engine: &mut Engine| {
        let owned = Box::new([1i64; 10]);
        engine.define_host("host", move |x: i64| Ok(x * owned.iter().product::<i64>())).unwrap();
    };
    for mut engine in every_engine() {
        define_host(&mut engine);
        engine.load(version(0)).unwrap();
        let raw = unary(&engine, "version");
        let watcher = thread::spawn(move || while raw(0) < LAST {});
        for number in 1..=LAST {
            engine.load(version(number)).unwrap();
            define_host(&mut engine);
            assert_eq!(engine.invoke("version", 0i64), Ok(number));
        }
        watcher.join().unwrap();
    }
}

#[test]
fn a_name_is_bound_to_a_function_or_a_variable() {
    extern "C" fn double(x: i64) -> i64 {
        2 * x
    }
    extern "C" fn triple(x: i64) -> i64 {
        3 * x
    }
    static BASE: AtomicI64 = AtomicI64::new(0);
    let source = "
        extern @labs(i64) -> i64
        extern @base
        func @f() -> i64 {\n %x = load i64 @base\n %y = call i64 @labs(i64 %x)\n ret i64 %y\n}";
    let bind = |engine: &mut Engine, name, address: *const ()| {
        // SAFETY: each is what the module declares, and is there for good.
        unsafe { engine.bind(name, address.cast()) }
    };
    for mut engine in every_engine() {
        bind(&mut engine, "labs", double as _).unwrap();
        bind(&mut engine, "base", BASE.as_ptr() as _).unwrap();
        engine.load(parse(source)).unwrap();
        BASE.store(-7, Ordering::Relaxed);
        assert_eq!(engine.invoke("f", ()), Ok(-14i64));
        assert_eq!(engine.address("labs"), Ok(double as *const u8));
        bind(&mut engine, "labs", triple as _).unwrap();
        assert_eq!(engine.invoke("f", ()), Ok(-21i64));
        let again = bind(&mut engine, "base", BASE.as_ptr() as _);
        assert_eq!(message(again), "the global `@base` is in the engine already");
        assert_eq!(
            message(bind(&mut engine, "x", std::ptr::null())),
            "`@x` cannot be bound to null"
        );
    }
}

const WEAK: &str = "
    weak extern @hook(i64) -> i64
    weak extern @level
    global @stored = ptr @hook
    func @direct() -> (ptr, ptr) {\n ret ptr @hook, ptr @level\n}
    func @from_global() -> ptr {\n %x = load ptr @stored\n ret ptr %x\n}
    func @use() -> i64 {\n %x = load i64 @level\n %y = call i64 @hook(i64 %x)\n ret i64 %y\n}";

fn check_weak(engine: &mut Engine, linkage: &str) {
    let null = std::ptr::null::<u8>();
    assert_eq!(engine.invoke("direct", ()), Ok((null, null)));
    assert_eq!(
        message(engine.invoke::<i64>("hook", 1i64)),
        "`@hook` was called, but has no definition"
    );
    let definitions = format!(
        "{linkage} global @level = i64 4
        {linkage} func @hook(%x: i64) -> i64 {{\n %y = add i64 %x, 1\n ret i64 %y\n}}
        func @own() -> (ptr, ptr) {{\n ret ptr @hook, ptr @level\n}}"
    );
    engine.load(parse(&definitions)).unwrap();
    let addresses = (engine.address("hook").unwrap(), engine.address("level").unwrap());
    for _ in 0..20 {
        assert_eq!(engine.invoke("use", ()), Ok(5i64));
        assert_eq!(engine.invoke("direct", ()), Ok(addresses));
        assert_eq!(engine.invoke("own", ()), Ok(addresses));
        assert_eq!(engine.invoke("from_global", ()), Ok(addresses.0));
    }
}

#[test]
fn a_weak_declaration_that_is_defined_later_has_one_address() {
    for linkage in ["", "weak"] {
        every_engine_with(WEAK).for_each(|mut engine| check_weak(&mut engine, linkage));
    }
}

/// No code can be within 2 GiB of all of these. Their pages are never touched, but for one each.
#[test]
fn globals_may_be_any_distance_apart() {
    let module = |number: i64| {
        let weak = if number == 5 { WEAK } else { "" };
        parse(
            &format!(
                "internal global @large = zero 1073741824
            {weak}
            func @fill{number}() -> i64 nonssa {{
            entry:
              jump loop
            loop:
              %old = call i64 @bump(ptr @large)
              %i = br_step slt i64 %i, 1, 2000, loop, done
            done:
              ret i64 %old
            }}
            internal func @bump(%at: ptr) -> i64 {{
              %old = load i64 @large
              %new = add i64 %old, {number}
              store i64 %new, %at
              ret i64 %new
            }}"
            )
            .replace("ret ptr @hook, ptr @level", "store i8 0, @large\n ret ptr @hook, ptr @level"),
        )
    };
    for mut engine in every_engine() {
        for number in 1..=5 {
            engine.load(module(number)).unwrap();
            assert_eq!(engine.invoke(&format!("fill{number}"), ()), Ok(2000 * number));
        }
        check_weak(&mut engine, "");
    }
}
