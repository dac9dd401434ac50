//! Damaged files never make a reader panic, and what the verifier accepts, everything after it takes.
//!
//! These are the quick, seeded versions of the fuzzer in `tools/fuzz`. `IRTOOL_SEEDS` chooses the
//! damage, as it does the random programs.

mod damage;
mod properties;

use std::panic::{RefUnwindSafe, catch_unwind};

use fastrand::Rng;
use irtool::ir::Module;

use crate::random::seeds;
use crate::support::Folder;
use crate::text::EVERYTHING;

const SAMPLES: [&str; 2] = [EVERYTHING, include_str!("../../examples/squares.ir")];

const LLVM_SAMPLES: [&str; 9] = [
    include_str!("../llvm/aggregates.ll"),
    include_str!("../llvm/calls.ll"),
    include_str!("../llvm/control.ll"),
    include_str!("../llvm/debug-info.ll"),
    include_str!("../llvm/floats.ll"),
    include_str!("../llvm/globals.ll"),
    include_str!("../llvm/typed-pointers.ll"),
    include_str!("../llvm/vectors.ll"),
    include_str!("../llvm/wide-integers.ll"),
];

const PIPELINES: [&str; 3] = [
    "mem2reg,\nfixpoint(fold,\ndce),\ndefault<O1>,\nprint<loops>",
    "module(\ninline<threshold=80>,\nfunction(gvn,\nunroll<limit=9>)\n)",
    "simplifycfg<no-thread;select>,\nexec<tr '>' \")\">,\nout-of-ssa",
];

const CHECKS: [&str; 2] = [
    "CHECK-LABEL: first\nCHECK-NEXT: [[X:[a-z]+]] {{(a|b)*}} [[X]]\nCHECK-DAG: e\nCHECK-NOT: {{^x}}",
    "10 0x1f\nCHECK: [[#N:]] [[#%#.2x,M:]]\nCHECK-COUNT-2: [[#div(N,1)+@LINE-3]]\n10 10",
];

#[test]
fn text() {
    withstand(10, |random| damaged(&SAMPLES, random), properties::text);
}

#[test]
fn json() {
    let samples = modules().map(|module| properties::json_of(&module));
    withstand(3, |random| damaged(&samples, random), properties::json);
}

#[test]
fn llvm() {
    withstand(5, |random| damaged(&LLVM_SAMPLES, random), properties::llvm);
}

#[test]
fn wire() {
    use irtool::unstable::{to_wire, to_wire_at};
    let samples = modules().map(|module| [to_wire(&module), to_wire_at(&module, 2)]).concat();
    let with_other_byte = |random: &mut Rng| {
        let mut bytes = random.choice(&samples).unwrap().clone();
        let (at, limit) = (random.usize(..bytes.len()), if random.bool() { 8 } else { u8::MAX });
        bytes[at] = random.u8(..=limit);
        bytes
    };
    withstand(4, with_other_byte, properties::wire);
}

#[test]
fn pipelines() {
    withstand(5, |random| damaged(&PIPELINES, random), properties::pipeline);
}

#[test]
fn check_files() {
    let folder = Folder::with(&[]);
    let filecheck = |arguments: &[&str]| {
        let output = folder.command("filecheck").args(arguments).output().unwrap();
        let report = String::from_utf8(output.stderr).unwrap();
        assert!(matches!(output.status.code(), Some(0 | 1)), "{report}");
        if output.status.success() { Ok(()) } else { Err(report) }
    };
    let scratch = folder.path().join("checks");
    let property = |bytes: &[u8]| properties::check_file(bytes, &scratch, filecheck);
    withstand(2, |random| damaged(&CHECKS, random), property);
}

fn withstand(
    inputs_per_seed: usize,
    make_input: impl Fn(&mut Rng) -> Vec<u8>,
    property: impl Fn(&[u8]) -> bool + RefUnwindSafe,
) {
    let mut any_accepted = false;
    for seed in seeds() {
        let mut random = Rng::with_seed(seed);
        for _ in 0..inputs_per_seed {
            let input = make_input(&mut random);
            any_accepted |= catch_unwind(|| property(&input)).unwrap_or_else(|_| {
                panic!("seed {seed} made this input:\n{}", String::from_utf8_lossy(&input))
            });
        }
    }
    assert!(any_accepted, "no input got past the reader");
}

fn damaged(samples: &[impl AsRef<str>], random: &mut Rng) -> Vec<u8> {
    damage::damage(random.choice(samples).unwrap().as_ref(), random).into()
}

fn modules() -> [Module; 2] {
    SAMPLES.map(|sample| irtool::text::parse(sample, "sample").unwrap())
}
