//! The pipeline language.

use irtool::pass::Pipeline;

use super::squares;
use crate::support::assert_contains;

#[test]
fn a_printed_pipeline_parses_to_itself() {
    for (text, printed) in [
        ("", ""),
        (" mem2reg , cse ", "mem2reg,cse"),
        ("module(cgscc(function(mem2reg,loop(dce)),cse))", "mem2reg,dce,cse"),
        ("function<eager-inv>(early-cse,adce)", "early-cse,dce"),
        ("early-cse<memssa>,instcombine<no-verify-fixpoint>", "early-cse<memssa>,fold"),
        ("loop-simplify,lcssa,loop-unroll,require<domtree>", "preheaders,loop-rotate,unroll"),
        ("jump-threading,reg2mem", "simplifycfg,out-of-ssa"),
        ("fixpoint(cse, fixpoint(dce)),fixpoint()", "fixpoint(cse,fixpoint(dce)),fixpoint()"),
        ("print<domtree> ,print,print<>", "print<domtree>,print,print<>"),
        ("default<O0>,verify", "verify"),
    ] {
        assert_eq!(Pipeline::parse(text).unwrap().to_string(), printed);
        assert_eq!(Pipeline::parse(printed).unwrap().to_string(), printed);
    }
    let best = Pipeline::parse("default<O2>").unwrap().to_string();
    assert_eq!(Pipeline::parse(&best).unwrap().to_string(), best);
}

#[test]
fn a_pass_that_stands_in_says_so() {
    let text = squares().run("squares.ir -p gvn -disable-output", 0);
    assert_eq!(text, "note: there is no `gvn`; running `cse`, the nearest pass\n");
}

#[test]
fn fixpoint_repeats_while_something_changes() {
    let text = squares().run("squares.ir -p fixpoint(mem2reg) -opt-bisect-limit=-1", 0);
    assert_contains(&text, "(2) mem2reg on @squares\nBISECT: running pass (3) to-ssa on @main");
}

#[test]
fn errors() {
    let too_deep = "fixpoint(".repeat(17);
    let cases = [
        "mem2reg,",
        "mem2reg,,cse",
        "mem2reg cse",
        "mem2reg;cse",
        "mem2rag",
        "const-fold",
        "ssa-destruction",
        "O2",
        "default",
        "default<O9>",
        "fixpoint",
        "fixpoint<3>(dce)",
        "fixpoint(dce",
        "dce)",
        "cse(dce)",
        "print<domtree",
        "print<dom>",
        "dce<fast>",
        &too_deep,
    ];
    let refuse = |text| Pipeline::parse(text).expect_err(text).to_string();
    insta::assert_snapshot!(cases.map(refuse).join("\n\n"));
}
