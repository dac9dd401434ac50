//! Hints through the API: the edits that no built-in pass makes, and linking.

use irtool::ir::Annotation;
use irtool::prelude::*;
use irtool::text;

use crate::support::assert_contains;

/// The weights of the entry's terminator after `edit`, which gets it and the blocks `a`, `b` and `c`.
fn weights_after(branch: &str, edit: impl Fn(&mut Function, Inst, [Block; 3])) -> Option<Vec<u32>> {
    let source = format!("func @f(%c: i1, %x: i8) {{\n{branch}\na:\nret\nb:\nret\nc:\nret\n}}");
    let mut module = text::parse(&source, "f.ir").unwrap();
    let (symbols, mut functions) = module.functions_mut();
    let (_, func) = functions.next().unwrap();
    let blocks = func.block_list();
    edit(func, func.terminator(blocks[0]).unwrap(), [blocks[1], blocks[2], blocks[3]]);
    func.verify(symbols).unwrap();
    func.weights(func.terminator(blocks[0]).unwrap()).map(<[u32]>::to_vec)
}

#[test]
fn edits_keep_weights_right_or_drop_them() {
    const BR: &str = "br %c, a, b !weights(1, 9)";
    let swap = |func: &mut Function, branch, [a, b, _]: [Block; 3]| {
        func.set_block_operand(branch, 0, b);
        func.set_block_operand(branch, 1, a);
    };
    assert_eq!(weights_after(BR, swap), Some(vec![9, 1]));
    assert_eq!(weights_after("switch i8 %x, a, [1, b], [2, c] !weights(1, 2, 3)", swap), None);

    let retarget = |func: &mut Function, branch, [.., c]: [Block; 3]| {
        func.set_block_operand(branch, 0, c);
    };
    assert_eq!(weights_after(BR, retarget), Some(vec![1, 9]));
    let split = |func: &mut Function, _, [a, ..]: [Block; 3]| _ = func.split_edge(func.entry(), a);
    assert_eq!(weights_after(BR, split), Some(vec![1, 9]));
    let replace = |func: &mut Function, _, [a, _, c]: [Block; 3]| {
        func.set_terminator(func.entry(), Op::Br, &[func.params()[0]], &[c, a]);
    };
    assert_eq!(weights_after(BR, replace), None);
}

#[test]
fn a_pass_reads_and_writes_annotations() {
    let source = "func @f(%c: i1) !annotation(\"limit\", \"8\") {\n\
                  br %c, a, a !weights(1, 2) !annotation(\"old\")\na:\nret\n}";
    let mut module = text::parse(source, "f.ir").unwrap();
    let symbol = module.symbols().find("f").unwrap();
    let found: Vec<_> = module.symbols()[symbol].annotations().cloned().collect();
    assert_eq!(found, [Annotation::new("limit").with_arg(8)]);
    module.set_annotations(symbol, Vec::new());
    let func = module.function_mut(symbol).unwrap();
    func.set_annotations(func.inst_list()[0], found);

    let text = module.to_string();
    assert_contains(&text, "func @f(%c: i1) {\n");
    assert_contains(&text, "br %c, a, a !annotation(\"limit\", \"8\") !weights(1, 2)\n");
}

#[test]
fn linking_joins_the_annotations_of_a_declaration_to_the_definition() {
    let declaration = "extern @f() !annotation(\"both\") !annotation(\"declared\")";
    let weak = "weak func @f() !annotation(\"overridden\") {\nret\n}";
    let strong = "func @f() !annotation(\"both\") {\nret !annotation(\"body\")\n}";
    let mut module = Module::new();
    for source in [weak, strong, declaration] {
        module.link(text::parse(source, "f.ir").unwrap()).unwrap();
    }
    assert_eq!(
        module.to_string(),
        "func @f() !annotation(\"both\") !annotation(\"declared\") {\n\
         entry:\n  ret !annotation(\"body\")\n}\n"
    );
}
