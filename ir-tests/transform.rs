//! The edits of whole functions and of their callers.

use irtool::exec::EngineKind;
use irtool::prelude::*;

use crate::support::{assert_contains, engine_with};

const SUM: &str = r#"
    extern @personality()
    internal func @sum(%n: i64, %unused: i8) -> i64 noinline !annotation("note") {
    entry:
      %is_last = icmp eq i64 %n, 0
      br %is_last, last, more
    last:
      ret i64 0
    more:
      %less = sub i64 %n, 1
      %rest = call i64 @sum(i64 %less, i8 0)
      %total = add i64 %rest, %n
      ret i64 %total
    }
    func @main() -> i64 nonssa {
      %x = copy i64 4
      %x = call i64 @sum(i64 %x, i8 1)
      ret i64 %x
    }"#;

const CATCHER: &str = "
    func @catcher() -> i64 {
      %x, %exception, %selector = invoke i64 @sum(i64 1, i8 2) personality @personality, catch null
      ret i64 %x
    }";

fn parsed(text: &str) -> (Module, Symbol) {
    let module = irtool::text::parse(text, "sum.ir").unwrap();
    let sum = module.symbols().find("sum").unwrap();
    (module, sum)
}

fn result(module: Module) -> i64 {
    engine_with(module, EngineKind::Interp).unwrap().call("main", &[]).unwrap()[0].signed()
}

#[test]
fn every_kind_of_call_follows_a_signature() {
    let (mut module, sum) = parsed(&format!("{SUM}{CATCHER}"));
    let graph = module.call_graph();
    transform::remove_params(&mut module, &graph, sum, &[1]).unwrap();
    transform::add_param(&mut module, &graph, sum, Type::I32, |build, _| build.int(Type::I32, 7))
        .unwrap();
    transform::remove_results(&mut module, &graph, sum).unwrap();
    module.verify().unwrap();
    for part in [
        "@sum(%n: i64, %0: i32) noinline",
        "call void @sum(i64 %less, i32 7)",
        "%exception, %selector = invoke void @sum(i64 1, i32 7)",
    ] {
        assert_contains(&module.to_string(), part);
    }
}

#[test]
fn what_is_gone_reads_as_zero() {
    let (mut module, sum) = parsed(SUM);
    let graph = module.call_graph();
    transform::remove_params(&mut module, &graph, sum, &[1]).unwrap();
    assert_eq!(result(module.clone()), 10);
    let mut without_results = module.clone();
    transform::remove_results(&mut without_results, &graph, sum).unwrap();
    transform::remove_params(&mut module, &graph, sum, &[0, 0]).unwrap();
    assert_eq!([result(without_results), result(module)], [0, 0]);
}

#[test]
fn a_signature_stays_if_a_call_could_be_missed() {
    for other in [
        "global @table = ptr @sum",
        "func @f() -> ptr {\n ret ptr @sum\n}",
        "func @f(%n: i64, %b: i8) -> i64 {\n tail_call i64 @sum(i64 %n, i8 %b)\n}",
    ] {
        let (mut module, sum) = parsed(&format!("{SUM}\n{other}"));
        let graph = module.call_graph();
        let error = transform::remove_params(&mut module, &graph, sum, &[1]).unwrap_err();
        assert_eq!(error.message(), "the signature of `@sum` cannot change");
    }
    let (mut module, sum) = parsed(SUM);
    let graph = module.call_graph();
    assert!(graph.is_recursive(sum) && !graph.has_unknown_callees(sum));
    let error = transform::remove_params(&mut module, &graph, sum, &[2]).unwrap_err();
    assert_eq!(error.message(), "`@sum` has no parameter 2");
}

#[test]
fn a_clone_has_the_body_and_the_attributes_of_its_original() {
    let (mut module, sum) = parsed(SUM);
    module.clone_function(sum, "main").unwrap_err();
    module.clone_function(sum, "twin").unwrap();
    module.remove_attrs([sum], Attrs::NOINLINE);
    module.verify().unwrap();
    let text = module.to_string();
    assert_contains(
        &text,
        r#"internal func @twin(%n: i64, %unused: i8) -> i64 noinline !annotation("note") {"#,
    );
    assert_eq!(text.matches("noinline").count(), 1, "{text}");
    assert_eq!(text.matches("call i64 @sum(i64 %less").count(), 2);
}

#[test]
fn strings_and_atomics_are_built() {
    let mut module = Module::new();
    let [_, text] = ["A", "B"].map(|text| module.add_string(text));
    let mut func = Function::new("main", Signature::new(&[], &[Type::I16]));
    let mut build = func.append(func.entry());
    let (slot, both_bytes) = (build.alloca(Type::I16), build.load(Type::I16, text));
    build.atomic_store(both_bytes, slot);
    build.atomic_rmw(irtool::ir::Rmw::Add, slot, both_bytes);
    let twice = build.atomic_load(Type::I16, slot);
    build.ret(&[twice]);
    module.define_function(func).unwrap();
    assert_eq!(module.to_string().matches("atomic").count(), 3);
    assert_eq!(result(module), 2 * i64::from(b'B'));
}
