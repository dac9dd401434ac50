//! What `-check-each` makes of functions that no `main` executes.

use super::paste;
use crate::support::{Folder, assert_contains};

/// What `-check-each` says when `sed` runs this script over a module, which it must change.
#[track_caller]
fn check(module: &str, script: &str, status: i32) -> String {
    let folder = Folder::with(&[("in.ir", module), ("edit.sed", script)]);
    let edit = "irtool in.ir -p 'exec<sed -f edit.sed>'";
    assert_ne!(paste(&folder, edit), folder.run("in.ir", 0), "the script changes nothing");
    let text = paste(&folder, &format!("{edit} -check-each -disable-output 2>&1; echo status $?"));
    assert_contains(&text, &format!("status {status}\n"));
    text
}

#[track_caller]
fn blames(module: &str, script: &str) -> String {
    let text = check(module, script, 1);
    assert_contains(&text, "miscompiles @f");
    text
}

#[track_caller]
fn clears(module: &str, script: &str) {
    assert_contains(&check(module, script, 0), "functions agree");
}

const INCREMENT: &str = "
    func @f(%p: ptr) {
      %x = load i32 %p
      %y = add i32 %x, 1
      store i32 %y, %p
      ret
    }";

#[test]
fn the_constants_of_a_function_are_tried() {
    let module = "func @f(%a: i32, %x: i32) -> i1 {\n %r = icmp slt i32 %x, 7001\n ret i1 %r\n}";
    assert_contains(&blames(module, "s/slt/sle/"), "-entry=f -- 7001 7001\n");
    assert_contains(&blames(module, "s/7001/7002/"), "before: returns false");
    let module = "func @f(%x: f64) -> i1 {\n %r = fcmp olt f64 %x, 2.625\n ret i1 %r\n}";
    assert_contains(&blames(module, "s/olt/ole/"), "in the call @f(2.625)");
}

#[test]
fn buffers_are_compared_and_the_advice_can_be_pasted() {
    let folder = Folder::with(&[("in.ir", INCREMENT)]);
    let text = paste(&folder, "irtool in.ir -p 'exec<sed s/add/sub/>' -check-each");
    assert_contains(&text, "in the call @f(buffer0)\n  where buffer0 holds i32 ");
    assert_contains(&text, "before: leaves the bytes ");
    let commands: Vec<_> = text.lines().filter(|line| line.starts_with("  irtool")).collect();
    assert_contains(&paste(&folder, commands[0]), "miscompiles @f");
    assert_contains(&paste(&folder, commands[1]), "what is left: pass `exec<sed s/add/sub/>`");
}

#[test]
fn buffers_hold_pointers_and_constants() {
    let module = "
        func @f(%p: ptr) -> ptr {
          %q = load ptr %p
          %x = load i16 %q
          %is_low = icmp ult i16 %x, 777
          %r = select ptr %is_low, %p, %q
          ret ptr %r
        }";
    assert_contains(&blames(module, "s/ult/ule/"), "holds i16 777");
}

#[test]
fn parameters_may_alias() {
    let module = "
        func @f(%p: ptr, %q: ptr) -> i32 {
          store i32 1, %p
          store i32 2, %q
          %x = load i32 %p
          ret i32 %x
        }";
    assert_contains(&blames(module, "s/ret i32 %x/ret i32 1/"), "@f(buffer0, buffer0");
}

#[test]
fn vectors_and_variadic_arguments_are_made_up() {
    let module =
        "func @f(%x: i32x4, %y: i32x4) -> i32x4 {\n %z = smin i32x4 %x, %y\n ret i32x4 %z\n}";
    assert_contains(&blames(module, "s/slt/ult/"), "in the call @f(<");
    let module = "
        func @f(%x: i32, ...) -> i32 {
          %list = alloca 32
          va_start %list
          %y = add i32 %x, 1
          ret i32 %y
        }";
    blames(module, "s/add/sub/");
}

#[test]
fn calls_of_externals_are_compared() {
    let module = "
        extern @first(i32)
        extern @second(ptr)
        global @flag = i32 0
        func @f(%x: i32) -> i32 {
          %slot = alloca i32
          store i32 %x, %slot
          store i32 3, @flag
          call void @first(i32 5)
          call void @second(ptr %slot)
          store i32 4, @flag
          %y = load i32 %slot
          ret i32 %y
        }";
    assert_contains(&blames(module, "s/first(i32 5/first(i32 6/"), "after:  calls @first(6)");
    assert_contains(&blames(module, "/call void @second/d"), "before: calls @second(a slot)");
    let swap = "/call void @first/{h;d;}\n/call void @second/G";
    assert_contains(&blames(module, swap), "before: calls @first(5)");
    assert_contains(&blames(module, "/store i32 3/d"), "at @flag when it calls @first(5)");
    assert_contains(&blames(module, "/store i32 %x/d"), "from argument 1");
    assert_contains(&blames(module, "s/ret i32 %y/ret i32 %x/"), "where @second writes i32 ");
}

#[test]
fn what_is_unspecified_may_change() {
    let returning = |ty: &str, body: &str| {
        format!("func @f(%p: ptr, %x: f64) -> {ty} {{\n {body}\n ret {ty} %r\n}}")
    };
    clears(&returning("i32", "%s = alloca i32\n %r = load i32 %s"), "s/i32 %r/i32 7/");
    let address = "%s = alloca 8\n %r = ptrtoint ptr %s to i64\n store i64 %r, %p";
    clears(&returning("i64", address), "s/%s = alloca/%t = alloca 64\\\n&/");
    let payload = "store f64 nan, %p\n %r = load i64 %p";
    clears(&returning("i64", payload), "s/0x7ff8000000000000/0x7ff8000000000123/");
    let setter = "global @g = f64 0.0\nfunc @f() {\n store f64 nan, @g\n ret\n}";
    clears(setter, "s/0x7ff8000000000000/0x7ff8000000000123/");
}

#[test]
fn pure_calls_may_go() {
    let module = "
        extern @hash(i32) -> i32 readnone
        extern @length(ptr) -> i32 readonly
        extern @sqrt(f64) -> f64 builtin()
        func @f(%x: i32, %p: ptr, %real: f64) -> (i32, f64) {
          %unused = call i32 @length(ptr %p)
          %a = call i32 @hash(i32 %x)
          %b = call i32 @hash(i32 %x)
          %sum = add i32 %a, %b
          %root = call f64 @sqrt(f64 %real)
          ret i32 %sum, f64 %root
        }";
    assert_contains(&Folder::with(&[("in.ir", module)]).run("in.ir -O2 -check-each", 0), "agree");
    blames(module, "/%b =/s/%x/1/");
}

const OVERRUN: &str = "
    func @f(%p: ptr) -> i32 {
      %slot = alloca i32
      %past = ptradd %slot, 4
      store i32 1, %past
      ret i32 11
    }";

const MAIN: &str = "\nfunc @main() -> i32 {\n ret i32 0\n}";

#[test]
fn a_change_that_was_never_executed_fails_only_without_main() {
    let gap = "changed 1 function that was never executed in a run that counts\n  \
               not checked: @f: @f(buffer0) accesses memory outside any object";
    let library = [OVERRUN, "\nfunc @other() {\n ret\n}"].concat();
    assert_contains(&check(&library, "s/11/12/", 1), &format!("inconclusive: the passes {gap}"));
    let program = [OVERRUN, MAIN].concat();
    assert_contains(&check(&program, "s/11/12/", 0), &format!("warning: the passes {gap}"));
}

#[test]
fn what_main_misses_is_probed() {
    let program = [INCREMENT, MAIN].concat();
    blames(&program, "s/add/sub/");
    let text = check(&program, "s/add i32 %x, 1/sub i32 %x, -1/", 0);
    assert_contains(&text, "it never executed 1 of the changed functions");
}

#[test]
fn only_a_function_pass_must_keep_an_internal_function_right_for_any_caller() {
    let module = "
        internal func @half(%x: i32) -> i32 noinline {
          %y = ashr i32 %x, 1
          ret i32 %y
        }
        func @f() -> i32 {
          %y = call i32 @half(i32 8)
          ret i32 %y
        }";
    assert_contains(&check(module, "s/ashr/lshr/", 0), "a module pass may know how it is called");
    let folder = super::workshop();
    folder.write("in.ir", module.as_bytes());
    let text = folder.run("in.ir -load-pass-plugin=faulty -p wrong-arithmetic -check-each", 1);
    assert_contains(&text, "miscompiles @half");
}

#[test]
fn a_main_that_cannot_be_linked_gets_stand_ins() {
    let program = "extern @nowhere(i32)\nfunc @main() {\n call void @nowhere(i32 11)\n ret\n}";
    assert_contains(&check(program, "s/11/12/", 1), "after:  calls @nowhere(12)");
    assert_contains(&check(program, "s/main()/& cold/", 0), "has an undefined symbol `@nowhere`");
}
