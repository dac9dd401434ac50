//! The syntax files in `tools/editors` know the words of the IR.

use std::collections::BTreeSet;

use irtool::prelude::*;
use irtool::unstable::OPCODES;

const VIM: &str = include_str!("../tools/editors/vim/syntax/irtool.vim");
const VS_CODE: &str = include_str!("../tools/editors/vscode/irtool.tmLanguage.json");

/// The words of a group in Vim, and of a scope in VS Code.
fn listed(group: &str, scope: &str) -> [BTreeSet<String>; 2] {
    let start = format!("syntax keyword {group} ");
    let in_vim =
        VIM.lines().filter_map(|line| line.strip_prefix(&start)).flat_map(|it| it.split(' '));
    let grammar: serde_json::Value = serde_json::from_str(VS_CODE).unwrap();
    let rule =
        grammar["patterns"].as_array().unwrap().iter().find(|it| it["name"] == scope).unwrap();
    let (_, choices) = rule["match"].as_str().unwrap().split_once("(?:").unwrap();
    let in_vs_code = choices.split(')').next().unwrap().split('|');
    [in_vim.map(String::from).collect(), in_vs_code.map(String::from).collect()]
}

#[test]
fn the_opcodes_and_types_are_those_of_the_tables() {
    let opcodes: BTreeSet<_> = OPCODES.iter().map(ToString::to_string).collect();
    assert_eq!(listed("irtoolOpcode", "keyword.other.opcode.irtool"), [opcodes.clone(), opcodes]);
    let types: BTreeSet<_> = Type::ALL.iter().map(Type::to_string).chain(["void".into()]).collect();
    assert_eq!(listed("irtoolType", "support.type.irtool"), [types.clone(), types]);
}

#[test]
fn both_have_every_condition() {
    let conditions = IntCond::ALL.iter().map(|it| it.name());
    let conditions = conditions.chain(FloatCond::ALL.iter().map(|it| it.name()));
    let [in_vim, in_vs_code] = listed("irtoolModifier", "storage.modifier.irtool");
    assert_eq!(in_vim, in_vs_code);
    assert_eq!(Vec::from_iter(conditions.filter(|&it| !in_vim.contains(it))), [""; 0]);
}
