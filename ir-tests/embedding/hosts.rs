//! Rust closures that a program calls.

use std::sync::{Arc, Mutex};

use irtool::ErrorKind;
use irtool::exec::EngineKind;
use irtool::prelude::*;

use super::{factorial, message, parse};
use crate::engines::every_engine;
use crate::support::{Load, engine_with};

#[cfg(backend)]
macro_rules! bsearch {
    () => {
        "extern @bsearch(ptr, ptr, i64, i64, ptr) -> ptr"
    };
}

/// With no C, this calls back once, as a search of one item does.
#[cfg(not(backend))]
macro_rules! bsearch {
    () => {
        "internal func @bsearch(%key: ptr, %item: ptr, %count: i64, %size: i64, %compare: ptr) -> ptr {
          %order = call i32 %compare(ptr %key, ptr %item)
          ret ptr %item
        }"
    };
}

/// `@sum(n)` adds up `@term(1)` to `@term(n)`, each by way of C and a callback.
pub const SUM: &str = concat!(
    bsearch!(),
    "
    extern @term(i64) -> i64
    internal func @callback(%cell: ptr, %unused: ptr) -> i32 {
      %i = load i64 %cell
      %term = call i64 @term(i64 %i)
      store i64 %term, %cell
      ret i32 0
    }
    func @sum(%n: i64) -> i64 nonssa {
    entry:
      %cell = alloca i64
      %i = copy i64 1
      jump loop
    loop:
      store i64 %i, %cell
      call ptr @bsearch(ptr %cell, ptr %cell, i64 1, i64 8, ptr @callback)
      %term = load i64 %cell
      %sum = add i64 %sum, %term
      %i = br_step sle i64 %i, 1, %n, loop, done
    done:
      ret i64 %sum
    }"
);

#[test]
fn a_host_function_has_state_and_typed_values() {
    let source = "
        extern @note(i8, f32, i1, ptr, f64, i16, i32, i64) -> (f64, i16)
        func @f(%p: ptr) -> (f64, i16) {
          %a, %b = call (f64, i16) @note(i8 -1, f32 0.5, i1 true, ptr %p, f64 2.0, i16 -3, i32 4, i64 5)
          ret f64 %a, i16 %b
        }";
    for mut engine in every_engine() {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let log = seen.clone();
        let note = move |a: i8, b: f32, c: bool, d: *const u8, e: f64, f: i16, g: u32, h: i64| {
            log.lock().unwrap().push((a, b, c, d.addr(), e, f, g, h));
            Ok((e * 2.0, f - 1))
        };
        engine.define_host("note", note).unwrap();
        engine.load(parse(source)).unwrap();
        for _ in 0..20 {
            assert_eq!(engine.invoke("f", source.as_ptr()), Ok((4.0, -4i16)));
        }
        let expected = (-1, 0.5, true, source.as_ptr().addr(), 2.0, -3, 4, 5);
        assert_eq!(*seen.lock().unwrap(), [expected; 20]);
    }
}

#[test]
fn an_error_or_a_panic_comes_back_through_every_frame() {
    let _turn = super::turn();
    for mut engine in every_engine() {
        let token = Arc::new(());
        let held = token.clone();
        let term = move |i: i64| {
            let _owned = held.clone();
            match i {
                50 => Err(Error::new("too many").with_help("ask for fewer")),
                _ => Ok(i),
            }
        };
        engine.define_host("term", term).unwrap();
        engine.load(parse(SUM)).unwrap();
        for _ in 0..2 {
            let error = engine.invoke::<i64>("sum", 100i64).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Host);
            assert_eq!(error.message(), "the host function `@term` failed: too many");
            assert_eq!(error.help(), ["ask for fewer"]);
            assert_eq!(engine.invoke("sum", 49i64), Ok(1225i64));
        }
        assert_eq!(Arc::strong_count(&token), 2, "what the closure owned was dropped");

        engine
            .define_host("term", |i: i64| if i < 50 { Ok(1i64) } else { panic!("at {i}") })
            .unwrap();
        assert_eq!(Arc::strong_count(&token), 1, "the old closure was dropped");
        let error = engine.invoke::<i64>("sum", 100i64).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Host);
        assert_eq!(error.message(), "the host function `@term` panicked: at 50");
        assert_eq!(engine.invoke("sum", 49i64), Ok(49i64));
    }
}

#[test]
fn a_signature_may_be_known_only_at_run_time() {
    for mut engine in every_engine() {
        let total = |args: &[Constant]| match args.iter().map(|arg| arg.signed()).sum() {
            0 => Ok(Vec::new()),
            total => Ok(vec![Constant::int(Type::I64, total)]),
        };
        let signature = Signature::new(&[Type::I32; 12], &[Type::I64]);
        engine.define_dynamic_host("total", signature, total).unwrap();
        let args = |value| [Constant::int(Type::I32, value); 12];
        assert_eq!(engine.call("total", &args(-2)), Ok(vec![Constant::int(Type::I64, -24)]));
        assert_eq!(
            message(engine.call("total", &args(0))),
            "the host function `@total` failed: [] does not fit its signature"
        );
    }
}

#[cfg(backend)]
#[test]
fn a_host_function_comes_before_the_c_library() {
    let source = "
        extern @labs(i64) -> i64
        func @f() -> i64 {
          %result = call i64 @labs(i64 -5)
          ret i64 %result
        }";
    for defines_first in [true, false] {
        for mut engine in every_engine() {
            if !defines_first {
                engine.load(parse(source)).unwrap();
                assert_eq!(engine.invoke("f", ()), Ok(5i64));
            }
            engine.define_host("labs", |x: i64| Ok(x * 2)).unwrap();
            if defines_first {
                engine.load(parse(source)).unwrap();
            }
            assert_eq!(engine.invoke("f", ()), Ok(-10i64));
        }
    }
}

#[test]
fn a_host_function_may_have_a_name_from_the_maths_library() {
    let source = "
        extern @fabs(f64) -> f64
        func @f(%x: f64) -> f64 {\n %y = call f64 @fabs(f64 %x)\n ret f64 %y\n}";
    let mut module = parse(source);
    irtool::pass::Pipeline::parse("default<O2>").unwrap().run(&mut module).unwrap();
    for mut engine in every_engine() {
        engine.define_host("fabs", |x: f64| Ok(x + 1.0)).unwrap();
        engine.load(module.clone()).unwrap();
        assert_eq!(engine.invoke("f", -3.0), Ok(-2.0));
    }
}

#[test]
fn a_declaration_must_fit_the_host_function() {
    for mut engine in every_engine() {
        assert_eq!(message(engine.load(parse(SUM))), "undefined symbol `@term`");
        engine.define_host("term", |i: i32| Ok(i)).unwrap();
        assert_eq!(
            message(engine.load(parse(SUM))),
            "`@term` is `(i64) -> i64` here, but `(i32) -> i32` in the engine"
        );
        assert_eq!(
            message(engine.define_host("term", |i: i64| Ok(i))),
            "`@term` is declared as `(i32) -> i32` already"
        );
        assert_eq!(engine.invoke("term", 3), Ok(3));
    }
}

#[test]
fn a_host_function_may_run_another_engine() {
    let _turn = super::turn();
    for mut outer in every_engine() {
        let term = |i: i64| {
            let kinds = if cfg!(backend) { EngineKind::ALL } else { &EngineKind::ALL[..2] };
            let mut inner = engine_with(factorial(), kinds[i as usize % kinds.len()])?;
            inner.load(parse("func @stop() {\n trap 1\n}"))?;
            inner.invoke::<()>("stop", ()).unwrap_err();
            inner.invoke::<i64>("factorial", i)
        };
        outer.define_host("term", term).unwrap();
        outer.load(parse(SUM)).unwrap();
        assert_eq!(outer.invoke("sum", 5i64), Ok(1 + 2 + 6 + 24 + 120i64));
    }
}

#[test]
fn safe_code_alone_cannot_make_the_engine_read_through_a_pointer() {
    let by_value = irtool::ir::Passing::ByVal { size: 64, align: 8 };
    let signature = Signature::default().with_param(irtool::ir::Param::new(Type::Ptr, by_value));
    for mut engine in every_engine() {
        engine.define_dynamic_host("take", signature.clone(), |_| Ok(Vec::new())).unwrap();
        let outcome = engine.invoke::<()>("take", std::ptr::null::<u8>());
        assert_eq!(message(outcome), "only IR can pass `byval` to the host function `@take`");
    }
}

#[test]
fn a_host_function_cannot_return_to_callers_that_were_promised_otherwise() {
    let source = "
        func @stop() noreturn {\n trap 1\n}
        func @f() {\n call void @stop()\n unreachable\n}";
    for mut engine in every_engine() {
        engine.load(parse(source)).unwrap();
        engine.define_host("stop", || Ok(())).unwrap();
        for _ in 0..3 {
            let outcome = engine.invoke::<()>("f", ());
            assert_eq!(message(outcome), "the host function `@stop` is `noreturn`, but returned");
        }
    }
}
