//! A target as a value, and the one that this process runs on.

use super::cfi::Dwarf;
use super::target::{Elf, Target};
use super::{A64, Code, Convention, Reference, Relocation, X64, listing};
use crate::ir::{Function, Inst, Symbols};

/// What code is made for: a target, with its calling convention and the extensions that it may use.
#[derive(Clone, Copy)]
pub(crate) enum Machine {
    X64(X64),
    A64(A64),
}

/// Where the host is neither, no engine asks for code.
#[cfg(target_arch = "aarch64")]
type Host = A64;
#[cfg(not(target_arch = "aarch64"))]
type Host = X64;

/// The alignment of a function that is to run in this process.
pub(crate) const HOST_CODE_ALIGN: usize = Host::CODE_ALIGN;

/// Makes `relocation` refer to `address`, in code that will stand at `start` in this process. Gives
/// false, and changes nothing, if the instruction cannot reach that address.
#[must_use]
pub(crate) fn relocate(
    bytes: &mut [u8],
    start: usize,
    relocation: &Relocation,
    address: usize,
) -> bool {
    Host::relocate(bytes, start as u64, relocation, address as u64)
}

impl Machine {
    /// This machine, with or without the extensions of its CPU.
    pub fn host(baseline_cpu: bool) -> Self {
        match Convention::HOST {
            Convention::SystemV if baseline_cpu => Self::X64(X64::BASELINE),
            Convention::SystemV => Self::X64(X64::detect()),
            Convention::Aapcs64 => Self::A64(A64::LINUX),
            Convention::Apple => Self::A64(A64::APPLE),
        }
    }

    pub fn convention(self) -> Convention {
        match self {
            Self::X64(target) => target.convention(),
            Self::A64(target) => target.convention(),
        }
    }

    /// See [`Target::supports`].
    pub(super) fn supports(self, func: &Function, inst: Inst, symbols: &Symbols) -> bool {
        match self {
            Self::X64(target) => target.supports(func, inst, symbols),
            Self::A64(target) => target.supports(func, inst, symbols),
        }
    }

    /// The alignment of each function.
    pub fn code_align(self) -> usize {
        match self {
            Self::X64(_) => X64::CODE_ALIGN,
            Self::A64(_) => A64::CODE_ALIGN,
        }
    }

    pub fn elf(self) -> Elf {
        match self {
            Self::X64(_) => X64::ELF,
            Self::A64(_) => A64::ELF,
        }
    }

    pub fn dwarf(self) -> Dwarf {
        match self {
            Self::X64(_) => X64::DWARF,
            Self::A64(_) => A64::DWARF,
        }
    }

    /// `code` as assembly text. `prefix` starts each label, and `name` tells how to write what is
    /// outside the function.
    pub fn listing(self, code: &Code, prefix: &str, name: impl Fn(Reference) -> String) -> String {
        match self {
            Self::X64(_) => listing::listing::<X64>(code, prefix, name),
            Self::A64(_) => listing::listing::<A64>(code, prefix, name),
        }
    }
}
