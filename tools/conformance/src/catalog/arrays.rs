//! The array loops: programs that spend their time in one loop of the kind that compilers vectorize.

use anyhow::Result;

use super::Group::{self, Aside, Tuned};
use super::{drivers, settle_with_files};
use crate::program::Program;
use crate::toolchain::Toolchain;

/// A file in `programs/loops/`, or in `aside/` there.
pub struct ArrayLoop {
    pub name: &'static str,
    pub group: Group,
    /// Whether it is about a choice that no branch predictor can learn.
    pub is_choice: bool,
    /// How many calls take clang's binary about 0.2 seconds.
    calls: u32,
}

pub const ARRAY_LOOPS: [ArrayLoop; 23] = [
    plain("arrays/blur", Tuned, 92_000),
    plain("arrays/brighten", Tuned, 160_000),
    plain("arrays/bytesum", Tuned, 160_000),
    plain("arrays/clamp", Tuned, 550_000),
    plain("arrays/count", Tuned, 270_000),
    plain("arrays/dot", Tuned, 420_000),
    plain("arrays/hash", Tuned, 130_000),
    plain("arrays/minmax", Tuned, 250_000),
    plain("arrays/quantize", Tuned, 210_000),
    plain("arrays/sad", Tuned, 310_000),
    plain("arrays/saxpy", Tuned, 660_000),
    plain("arrays/stencil3", Tuned, 390_000),
    plain("arrays/stencil5", Tuned, 31_000),
    choice("arrays/choice", Tuned, 10_000),
    choice("arrays/reflect", Tuned, 5_400),
    plain("arrays/correlate", Aside, 120_000),
    plain("arrays/fingerprint", Aside, 170_000),
    plain("arrays/meter", Aside, 69_000),
    plain("arrays/outline", Aside, 560_000),
    plain("arrays/overlay", Aside, 60_000),
    plain("arrays/peak", Aside, 95_000),
    plain("arrays/tone", Aside, 97_000),
    choice("arrays/ledger", Aside, 1_800),
];

const SMALL_CALLS: u32 = 3;

const fn plain(name: &'static str, group: Group, calls: u32) -> ArrayLoop {
    ArrayLoop { name, group, is_choice: false, calls }
}

const fn choice(name: &'static str, group: Group, calls: u32) -> ArrayLoop {
    ArrayLoop { is_choice: true, ..plain(name, group, calls) }
}

impl ArrayLoop {
    pub(super) fn program(&self, toolchain: &Toolchain) -> Result<Program> {
        let source = format!("{}.c", self.name.trim_start_matches("arrays/"));
        let folder = if self.group == Aside { "loops/aside" } else { "loops" };
        let own_files = [&format!("{folder}/{source}"), "arrays.h", "picture.h", "driver.h"];
        let own_files = own_files.map(|file| drivers().join(file));
        let program = Program {
            sources: vec![source.into()],
            sizes: vec![self.calls, SMALL_CALLS],
            ..Program::default()
        };
        settle_with_files(toolchain, self.name, program, &own_files, "")
    }
}
