//! Where the slots that are roots live: on a stack of their own, one for each thread.
//!
//! It is a thread-local global. Its first word counts the bytes in use, which start at [`START`]. A frame that
//! an exception has skipped stays there until somebody puts that word back. Meanwhile the collector keeps its
//! roots up to date, so it does no harm.

use std::alloc::Layout;
use std::sync::Arc;

use super::stop::Stop;
use crate::Result;
use crate::exec::program::{Program, Tables};
use crate::exec::system::{Storage, thread_address, trap_error};
use crate::ir::Trap;

/// What the size and the address of each frame are a multiple of.
pub(super) const ALIGN: u64 = 16;
pub(super) const START: u64 = ALIGN;
pub(super) const CAPACITY: u64 = 32 << 20;
pub(super) const SIZE: u64 = START + CAPACITY;

pub(super) struct RootStack {
    /// What stands for the global.
    pub image: usize,
    pub overflow: Arc<Stop>,
}

#[must_use]
pub(crate) struct RootMark(u64);

impl RootStack {
    pub fn new(program: &Program, tables: &mut Tables) -> Result<Self> {
        let layout = Layout::from_size_align(SIZE as usize, ALIGN as usize).expect("it is small");
        let image = program.add_image(tables, 0, Storage::Own { layout, is_zero: true })?;
        let overflow = Stop::new(|function, at| trap_error(Trap::StackOverflow, function, at))?;
        Ok(Self { image, overflow })
    }

    /// This thread's first word.
    #[inline(never)]
    fn used(&self) -> *mut u64 {
        // SAFETY: the program keeps the variable.
        std::ptr::with_exposed_provenance_mut(unsafe { thread_address(self.image) })
    }
}

impl Program {
    /// This thread's roots that are not zero, from the outermost frame on. Padding is zero too.
    pub fn roots(&self) -> Vec<*mut u64> {
        let Some(used) = self.services.roots.get().map(RootStack::used) else { return Vec::new() };
        // SAFETY: so many bytes are in use, and only this thread touches them.
        unsafe {
            let offsets = (START..START + used.read()).step_by(size_of::<u64>());
            offsets.map(|it| used.byte_add(it as usize)).filter(|it| it.read() != 0).collect()
        }
    }

    /// How much of this thread's stack is in use, before a call from the host.
    #[inline(always)]
    pub fn root_mark(&self) -> RootMark {
        // SAFETY: only this thread touches the word.
        RootMark(self.services.roots.get().map_or(0, |it| unsafe { it.used().read() }))
    }

    /// After that call, frees the roots of any frames that it has skipped.
    #[inline(always)]
    pub fn release_roots(&self, mark: RootMark) {
        if let Some(stack) = self.services.roots.get() {
            // SAFETY: only this thread touches the word.
            unsafe { stack.used().write(mark.0) };
        }
    }
}
