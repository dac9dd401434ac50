//! Exceptions that reach the embedder.

use irtool::ErrorKind;

use super::{every_engine, every_engine_with, message, parse};
use crate::support::Load;

const THROWS: &str = "
extern @__gxx_personality_v0()
extern @__cxa_allocate_exception(i64) -> ptr
extern @__cxa_throw(ptr, ptr, ptr) noreturn
extern @_ZSt19uncaught_exceptionsv() -> i32
extern @_ZTIl
global @events = i64 0

func @note(%digit: i64) {
  %before = load i64 @events
  %shifted = mul i64 %before, 10
  %after = add i64 %shifted, %digit
  store i64 %after, @events
  ret
}
func @destroy(%object: ptr) {
  call void @note(i64 2)
  ret
}
func @throw() {
  %object = call ptr @__cxa_allocate_exception(i64 8)
  call void @__cxa_throw(ptr %object, ptr @_ZTIl, ptr @destroy)
  unreachable
}
func @cleans() {
  %exception, %selector = invoke void @throw() personality @__gxx_personality_v0, cleanup
  call void @note(i64 1)
  resume %exception
}
func @state() -> (i64, i32) {
  %events = load i64 @events
  %pending = call i32 @_ZSt19uncaught_exceptionsv()
  ret i64 %events, i32 %pending
}";

#[test]
fn one_is_an_error_after_its_cleanups_and_its_destructor() {
    for mut engine in every_engine_with(THROWS) {
        let error = engine.call("cleans", &[]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Exception);
        assert_eq!(error.message(), "uncaught exception of type `long`");
        let handle = engine.function::<(), ()>("cleans").unwrap();
        for _ in 0..2 {
            assert_eq!(handle.call(()).unwrap_err().kind(), ErrorKind::Exception);
        }
        assert_eq!(engine.invoke::<(i64, i32)>("state", ()).unwrap(), (121_212, 0));
    }
}

#[test]
fn none_passes_through_a_host_function() {
    let outer = "
extern @__gxx_personality_v0()
extern @host() -> i64
func @outer() -> i64 {
  %result, %exception, %selector = invoke i64 @host() personality @__gxx_personality_v0, catch null
  ret i64 %result
}";
    for mut engine in every_engine_with(THROWS) {
        let inner = engine.function::<(), ()>("cleans").unwrap();
        engine.define_host("host", move || Ok(i64::from(inner.call(()).is_err()))).unwrap();
        engine.load(parse(outer)).unwrap();
        assert_eq!(engine.invoke::<i64>("outer", ()).unwrap(), 1);
    }
}

#[test]
fn an_operator_new_that_the_library_cannot_use_is_refused() {
    let own = "extern @__cxa_rethrow()\nfunc @_Znwm(%size: i64) -> ptr {\n  ret ptr null\n}";
    for mut engine in every_engine() {
        assert!(message(engine.load(parse(own))).contains("which the C++ library cannot use"));
    }
}
