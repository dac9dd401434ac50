//! The runtime's use of the backend and the operating system, on Linux and on Apple silicon.

mod c_library;
mod code;
mod errno;
mod exit;
#[cfg_attr(target_arch = "aarch64", path = "glue/a64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "glue/x64.rs")]
mod glue;
mod image;
mod landing;
pub(crate) mod long_jump;
mod pages;
mod stack;
mod threads;

pub(crate) use c_library::{Libraries, flush_c_streams};
pub(crate) use code::{Installed, on_stack_check, on_stub, on_trap};
pub(crate) use errno::{keeping_errno, set_errno};
pub(crate) use image::Image;
pub(crate) use landing::{activity, call, catch, enter, returns_from_call};
pub(crate) use pages::Pages;
pub(crate) use stack::{MachineStack, StackBounds};
pub use threads::without_signals;

use super::Runtime;
use crate::Result;
use crate::exec::EngineKind;

/// The kind of engine to use when `wanted` is asked for.
pub(super) fn available_kind(wanted: EngineKind) -> Result<EngineKind> {
    Ok(wanted)
}

impl Runtime {
    /// Tells the stubs and the C library of a runtime that has found its place in memory.
    pub(super) fn connect(&self) -> Result<()> {
        exit::watch_for_exit();
        self.image.connect(std::ptr::from_ref(self).expose_provenance(), code::helper_address)
    }
}
