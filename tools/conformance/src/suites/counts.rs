//! Going through SSA must leave no more behind than LLVM does, and coming out must add few copies.

use anyhow::Result;
use conformance::program::Flavour;
use conformance::toolchain::{Irtool, Toolchain};
use conformance::{catalog, process};
use regex::Regex;

use super::{Finding, Verdict};

const COPIES_PER_HUNDRED_PHIS: usize = 15;

pub fn judge(toolchain: &Toolchain, irtool: &Irtool) -> Result<Finding> {
    let input = catalog::program(toolchain, "zlib")?.llvm_ir(toolchain, Flavour::Raw)?;
    let ours = |pipeline| process::output(irtool.command(&input, pipeline).arg("-emit=ir"));
    let theirs =
        process::output(toolchain.llvm("opt").args(["-S", "-passes=mem2reg"]).arg(&input))?;
    let slots_and_phis = |text: &str| [" = alloca ", " = phi "].map(|op| text.matches(op).count());
    let [their_slots, their_phis] = slots_and_phis(&theirs);
    let [slots, phis] = slots_and_phis(&ours("mem2reg,copy-prop")?);
    let register_copy = Regex::new(r"%\S+ = copy \S+ %")?;
    let copies = register_copy.find_iter(&ours("mem2reg,copy-prop,out-of-ssa")?).count();
    let allowed = phis * COPIES_PER_HUNDRED_PHIS / 100;

    let holds = slots <= their_slots && (1..=their_phis).contains(&phis) && copies <= allowed;
    let figures = format!(
        "{slots} slots (opt: {their_slots}), {phis} phis (opt: {their_phis}), \
         {copies} copies (at most {allowed})"
    );
    Ok((if holds { Verdict::Passed } else { Verdict::Wrong }, figures))
}
