//! Facts about symbols: what the text files in this folder cannot show.

#[cfg(not(target_os = "macos"))]
mod objects;

use irtool::exec::EngineKind;
use irtool::ir::{Datum, Global, Linkage, Module};
use irtool::text;

use crate::support::{Folder, Load, assert_contains, engine_with};

fn parse(source: &str) -> Module {
    text::parse(source, "in.ir").unwrap()
}

#[test]
fn a_fact_that_cannot_hold_is_a_located_error() {
    const DATA: &str = "global @g = i64 1\nfunc @f() {\nret\n}\n";
    for (item, message) in [
        ("extern @a alias(\"none\")", "its target `@none` must be defined"),
        ("extern @a alias(\"a\")", "its target `@a` must be defined"),
        ("global @a alias(\"g\") = i8 0", "an alias has no body or contents"),
        ("extern @a(i32) alias(\"f\")", "must have that of `@f`"),
        ("extern @a() alias(\"f\", 4)", "and no offset"),
        ("const @c = ptr @a\nextern @a alias(\"g\")", "only a variable can hold `@a`"),
        ("func @h() -> ptr { ret ptr @a }\nextern @a alias(\"g\")", "only a variable can hold"),
        ("weak global @a common() = i8 1", "only a weak variable of zeros"),
        ("global @a common() = i8 0", "only a weak variable of zeros"),
        ("global @a align(8) = i8 0", "only a function has `align(…)`"),
        ("extern @a() align(3)", "not a power of two"),
        ("global @a section(\"\") = i8 0", "`section` needs a name"),
        ("global @a section(\".init_array.5\") = ptr @f", "is made from the `constructor`"),
        ("extern @a visibility(\"secret\")", "`visibility` takes \"hidden\" or"),
        ("extern @a() thread_local()", "a function cannot be thread-local"),
        ("global @c = ptr @a\nextern @a thread_local()", "only `thread_address` can name it"),
        ("func @h() -> ptr { ret ptr @a }\nextern @a thread_local()", "only `thread_address`"),
        ("func @h() { %p = thread_address @g\nret }", "needs a global that is `thread_local()`"),
        ("extern @a alias(\"g\") thread_local()", "must both be thread-local"),
        ("weak global @a common() thread_local() = i8 0", "only a weak variable of zeros"),
        ("extern @a used(1)", "`used` takes nothing"),
        ("extern @a(ptr)\nconstructor @a", "the first of `(i32, ptr, ptr)`"),
        ("extern @a(i32)\ndestructor @a", "without parameters"),
    ] {
        let source = format!("{DATA}{item}\n");
        let error = text::parse(&source, "in.ir").and_then(|it| it.verify()).unwrap_err();
        assert_contains(error.message(), message);
        assert_eq!(error.location().map(|(_, line, _)| line), Some(5), "{item}");
    }
}

#[test]
fn edits_that_know_no_facts_keep_them_true() {
    let mut module = parse(
        "weak global @a common() = i8 0\nweak global @b common() = i8 0\n\
         global @target = i8 0\nextern @alias alias(\"target\")",
    );
    let [a, target] = ["a", "target"].map(|name| module.symbols().find(name).unwrap());
    module.set_linkage(a, Linkage::Internal);
    module.define_global("b", Global::variable([Datum::Bytes(vec![1])])).unwrap();
    module.rename(target, "renamed").unwrap();
    module.verify().unwrap();
    assert!(!module.to_string().contains("common"));
    assert_contains(&module.to_string(), "alias(\"renamed\")");
}

#[test]
fn an_alias_follows_a_target_that_a_command_renames() {
    let folder =
        Folder::with(&[("in.ir", "internal global @old = i8 0\nextern @a alias(\"old\")")]);
    let output = folder.command("in.ir").arg("-passes=exec<sed s/old/new/g>").output().unwrap();
    let expected = "internal global @new = i8 0\nextern @a alias(\"new\")\n";
    assert_eq!(String::from_utf8_lossy(&output.stdout), expected);
}

#[test]
fn a_pass_that_is_shown_no_facts_changes_no_result() {
    let passes = format!("-passes=exec<{} -O2>", env!("CARGO_BIN_EXE_irtool"));
    for source in
        [include_str!("aliases.ll"), include_str!("sections.ll"), include_str!("hooks.ll")]
    {
        let folder = Folder::with(&[("in.ll", source)]);
        let output = folder.command("in.ll").arg(&passes).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert!(!String::from_utf8_lossy(&output.stdout).contains("irtool.pinned"));
        folder.write("out.ir", &output.stdout);
        assert_eq!(folder.run("out.ir -run", 0), folder.run("in.ll -run", 0));
    }
}

#[test]
fn an_engine_links_a_later_module_to_aliases_and_commons() {
    let first = "weak func @f() -> i64 {\nret i64 1\n}\nextern @of_f() -> i64 alias(\"f\")\n\
                 global @pair = { i64 10, i64 20 }\nextern @second alias(\"pair\", 8)\n\
                 weak global @tentative common() = zero 8";
    let later = "func @f() -> i64 {\nret i64 2\n}\nextern @second\n\
                 weak global @tentative common() = zero 4\n\
                 func @read() -> i64 {\n%x = load i64 @second\nret i64 %x\n}";
    for kind in [EngineKind::Interp, EngineKind::Auto] {
        let mut engine = engine_with(parse(first), kind).unwrap();
        engine.load(parse(later)).unwrap();
        let results = ["f", "of_f", "read"].map(|name| engine.call(name, &[]).unwrap()[0].bits());
        assert_eq!(results, [2, 1, 20]);
        let error = engine.load(parse("weak global @tentative common() = zero 16")).unwrap_err();
        assert_contains(error.message(), "with a lesser size or alignment");
    }
}
