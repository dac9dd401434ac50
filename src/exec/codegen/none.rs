//! What stands in for the backend on a host that has none: the parts that the interpreters share.

mod call_plan;
mod layout;
/// The calling convention still says what a `va_list` is.
#[cfg_attr(target_arch = "aarch64", path = "a64/abi.rs")]
#[cfg_attr(not(target_arch = "aarch64"), path = "x64/abi.rs")]
pub(super) mod target;

use std::fmt::Display;

pub(super) use call_plan::CallPlan;
pub use call_plan::{Convention, Location};
pub(super) use layout::Layout;

use crate::ir::{Function, Symbols};
use crate::{Error, Result};

pub(crate) enum Code {}

pub(crate) struct Options {
    pub standalone: bool,
    pub baseline_cpu: bool,
    pub notes: bool,
}

pub(super) fn compile(_: Function, _: &Symbols, _: Options) -> Result<Code> {
    Err(no_backend("machine code"))
}

/// The error for `what`, which cannot be had here.
pub(super) fn no_backend(what: impl Display) -> Error {
    Error::new(format!("{what} needs a backend, and irtool has none for this host"))
        .with_help("there is one for Linux on x86-64 and AArch64, and for Apple silicon")
}
