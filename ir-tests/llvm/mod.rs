//! The tests of LLVM import that are not text files.

mod conventions;
mod errors;
mod foreign;
mod integers;
mod library;
mod spelling;
mod warnings;

use irtool::llvm::looks_like_llvm;

#[test]
fn the_language_is_told_by_content() {
    for text in
        ["; func\ndefine void @f() {", "@x = global i8 0", "%t = type {}", "target triple = \"\""]
    {
        assert!(looks_like_llvm(text), "{text}");
    }
    for text in ["", "; define\nfunc @f() {", "global @x = i8 0", "extern @f()", "{\"define\": 1}"]
    {
        assert!(!looks_like_llvm(text), "{text}");
    }
}

#[test]
fn types_may_be_defined_in_any_order() {
    let mut lines = [
        "%all = type <{ %pair, [2 x %byte], { %link, %long } }>",
        "%pair = type { %byte, %long }",
        "%link = type { %all*, %byte }",
        "%byte = type { i8 }",
        "%long = type i64",
        "@x = global %all zeroinitializer",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..100 {
        let module = irtool::llvm::import(&lines.join("\n"), "types.ll").unwrap();
        assert_eq!(module.to_string(), "global @x align 1 = zero 42\n", "{lines:#?}");
        random.shuffle(&mut lines);
    }
}

#[test]
fn linking_keeps_the_larger_common_symbol_and_survives_an_error() {
    let import = |text| irtool::llvm::import(text, "test.ll").unwrap();
    let mut module =
        import("@a = common global i8 0\n@b = global i8 1\n@c = extern_weak global i8");
    let before = module.to_string();
    assert!(module.link(import("@new = global i8 0\n@b = global i8 2")).is_err());
    assert_eq!(module.to_string(), before);

    module
        .link(import("@a = common global [9 x i8] zeroinitializer\n@c = external global i8"))
        .unwrap();
    let declared = |name| &module.symbols()[module.symbols().find(name).unwrap()];
    assert_eq!(declared("a").global().unwrap().size(), 9);
    assert_eq!(declared("c").linkage(), irtool::ir::Linkage::External);
}
