//! The text and JSON forms, and the verifier.

mod hints;
mod saved;
mod verifier;

use irtool::prelude::*;
use irtool::text;

pub const EVERYTHING: &str = include_str!("inputs/everything.ir");
const SQUARES: &str = include_str!("../../examples/squares.ir");

fn everything() -> Module {
    text::parse(EVERYTHING, "everything.ir").unwrap()
}

fn written(
    module: &Module,
    write: fn(&Module, &mut dyn std::io::Write) -> std::io::Result<()>,
) -> String {
    let mut bytes = Vec::new();
    write(module, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

/// The error for each case of a file in which `;; title` starts one.
fn diagnostics(cases: &str, parse: fn(&str, &str) -> Result<Module>) -> String {
    let diagnose = |case: &str| {
        let (title, source) = case.split_once('\n').unwrap();
        let error = parse(source, "case").err().unwrap_or_else(|| panic!("accepted: {title}"));
        assert!(error.location().is_some(), "{title}: {error}");
        format!(";; {title}\n{error}\n\n")
    };
    cases.split("\n;; ").skip(1).map(diagnose).collect()
}

#[test]
fn everything_prints_as_it_was_written() {
    assert_eq!(everything().to_string(), EVERYTHING.split_once('\n').unwrap().1);
}

#[test]
fn everything_has_every_opcode() {
    let table = include_str!("../../src/ir/op.rs");
    let names: Vec<_> =
        table.split("=> \"").skip(1).filter_map(|row| row.split('"').next()).collect();
    assert!(names.len() > 70);
    let (module, manual) = (everything(), include_str!("../../docs/ir.md"));
    for name in names {
        let has = |func: &Function| func.insts().any(|inst| func.op(inst).name() == name);
        assert!(module.functions().any(|(_, func)| has(func)), "everything.ir lacks `{name}`");
        let mentions = [format!("`{name}`"), format!("`{name} "), format!("= {name} ")];
        assert!(mentions.iter().any(|word| manual.contains(word)), "docs/ir.md lacks `{name}`");
    }
}

#[test]
fn other_spellings_print_the_usual_way() {
    let source = r#"
        func @f(i64, %"p": ptr) -> void
        {
        bb:
          %a = add i64 i64 0xff, 18446744073709551615 ; a comment with a } and a "
          %b = fadd f32 1, 2.5E+1
          %c = alloca 3
          %d = load_at i8 [%p + %a * 1 -4]
          call @f(
            i64 %a, ; a call goes on after a comma
            ptr 0)
          br 1, next, next
        next: %e = phi i8 [255, bb], [255, bb]
          ret void
        }
        global @g = { "\41\r", i1 1, }"#;
    insta::assert_snapshot!(text::parse(source, "spellings.ir").unwrap());
}

#[test]
fn json_loses_nothing() {
    let json = written(&everything(), text::write_json);
    let module = text::parse_json(&json, "everything.json").unwrap();
    assert_eq!(module.to_string(), everything().to_string());
    assert_eq!(written(&module, text::write_json), json, "the source positions are kept too");
}

#[test]
fn json_of_everything() {
    insta::assert_snapshot!(written(&everything(), text::write_json));
}

#[test]
fn json_numbers_are_not_rounded() {
    let json = r#"{"irtool": 1, "symbols": [{"kind": "global", "name": "g", "data": [
        {"type": "i64", "const": 9007199254740993}, {"type": "i64", "const": 18446744073709551615},
        {"type": "f32", "const": 1.00000005960464478}, {"type": "f64", "const": 5e-324}]}]}"#;
    assert_eq!(
        text::parse_json(json, "numbers.json").unwrap().to_string(),
        "global @g = { i64 9007199254740993, i64 -1, f32 1.0000001, f64 5e-324 }\n"
    );
}

#[test]
fn drawing() {
    let source = r#"
        func @"a\"; b [label=\\N] &lt;\n"(%"&x": i8) {
        "\"\\":
          switch i8 %"&x", "\\l", [-1, yes]
        "\\l":
          br true, yes, no
        yes:
          jump no
        no:
          ret
        }"#;
    insta::assert_snapshot!(written(&text::parse(source, "names.ir").unwrap(), text::write_dot));
}

#[test]
fn syntax_errors() {
    insta::assert_snapshot!(diagnostics(include_str!("inputs/syntax.ir"), text::parse));
}

#[test]
fn json_errors() {
    insta::assert_snapshot!(diagnostics(include_str!("inputs/json.txt"), text::parse_json));
}

#[test]
fn json_leaves_out_a_position_in_no_file() {
    let mut module = text::parse("func @f() {\nret\n}", "a.ir").unwrap();
    let (symbol, nowhere) =
        (module.symbols().find("f").unwrap(), irtool::ir::Position::new(9, 1, 1));
    module.set_position(symbol, nowhere);
    let func = module.function_mut(symbol).unwrap();
    func.set_position(func.inst_list()[0], nowhere);
    let mut json = Vec::new();
    text::write_json(&module, &mut json).unwrap();
    let again = text::parse_json(str::from_utf8(&json).unwrap(), "a.json").unwrap();
    assert_eq!(again.to_string(), module.to_string());
}
