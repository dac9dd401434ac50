//! The verifier's rules: those that a file can break, and those that only a pass can.

use irtool::prelude::*;
use irtool::text;

#[test]
fn rules_that_a_file_can_break() {
    insta::assert_snapshot!(super::diagnostics(include_str!("inputs/rules.ir"), text::parse));
}

#[test]
fn rules_for_vectors() {
    insta::assert_snapshot!(super::diagnostics(include_str!("inputs/vectors.ir"), text::parse));
}

const VALID: &str = "
extern @g() -> i32
global @table = ptr @data
extern @data
func @f() -> i32 {
entry:
  %x = call i32 @g()
  jump next
next:
  ret i32 %x
}";

fn symbol(module: &Module, name: &str) -> Symbol {
    module.symbols().find(name).unwrap()
}

fn body(module: &mut Module) -> &mut Function {
    module.function_mut(symbol(module, "f")).unwrap()
}

#[track_caller]
fn assert_refused(edit: impl FnOnce(&mut Module), message: &str) {
    let mut module = text::parse(VALID, "valid.ir").unwrap();
    edit(&mut module);
    assert_eq!(module.verify().unwrap_err().message(), message);
}

#[test]
fn things_removed_while_in_use() {
    let unknown = "a symbol is used that is not in the module";
    assert_refused(|module| module.remove(symbol(module, "g")), &format!("in `@f`: {unknown}"));
    assert_refused(|module| module.remove(symbol(module, "data")), &format!("`@table`: {unknown}"));
    assert_refused(
        |module| {
            let func = body(module);
            func.remove(func.inst_list()[0]);
        },
        "in `@f`: `%x` is used but never defined",
    );
    assert_refused(
        |module| {
            let func = body(module);
            func.remove_block(func.block_list()[1]);
        },
        "in `@f`: `jump` names a block or value that is not in the function",
    );
}

#[test]
fn unfinished_block() {
    assert_refused(|module| _ = body(module).add_block(), "in `@f`: block `bb0` is empty");
}

#[test]
fn declarations_that_do_not_fit() {
    assert_refused(
        |module| *body(module) = Function::new("other", Signature::default()),
        "the body of `@f` is another function's",
    );
    assert_refused(
        |module| module.add_attrs(symbol(module, "g"), Attrs::RETURNS_TWICE),
        "in `@f`: the call lacks the `returns_twice` of `@g`",
    );
    let dots_first = Signature::default().variadic().with_param(Type::I8);
    assert_refused(
        |module| _ = module.declare_function("h", dots_first),
        "`@h`: `...` must come after all parameters",
    );
}
