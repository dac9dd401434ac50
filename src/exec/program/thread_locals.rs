//! Loading thread-local globals. Each gets an image, which stands for it wherever an address would.

use std::alloc::Layout;
use std::sync::Arc;

use super::layout::Incoming;
use super::resolve::Resolution;
use super::{Program, Tables};
use crate::Result;
use crate::exec::system::{Storage, ThreadVariable};
use crate::ir::{Declaration, Symbols};

impl Program {
    /// Places those that a new module defines or imports.
    pub(super) fn place_thread_locals(
        &self,
        tables: &mut Tables,
        symbols: &Symbols,
        incoming: &mut [Incoming],
    ) -> Result<()> {
        for each in incoming.iter_mut().filter(|it| symbols[it.symbol].is_thread_local()) {
            let declared = &symbols[each.symbol];
            match (&mut each.resolution, declared.global()) {
                (Resolution::Imports(Some(address)), _) => {
                    *address = self.import_thread_local(tables, declared)?;
                }
                (Resolution::Defines | Resolution::Replaces(_), Some(global)) => {
                    let size = global.size().max(1);
                    let layout = Layout::from_size_align(size as usize, global.align() as usize);
                    let layout = layout.expect("the verifier limits both");
                    let storage = Storage::Own { layout, is_zero: global.is_zero() };
                    each.place = Some(self.add_image(tables, size, storage)?);
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// An empty image for a library's variable.
    pub(super) fn import_thread_local(
        &self,
        tables: &mut Tables,
        declared: &Declaration,
    ) -> Result<usize> {
        let storage = Storage::Library(tables.libraries.clone(), declared.name().into());
        self.add_image(tables, 0, storage)
    }

    pub(super) fn add_image(
        &self,
        tables: &mut Tables,
        size: u64,
        storage: Storage,
    ) -> Result<usize> {
        const WORD: u32 = size_of::<usize>() as u32;
        let word = tables.globals.place(&[(u64::from(WORD) + size, WORD)])?[0];
        let variable = ThreadVariable::new(&self.process, storage);
        // SAFETY: the word has just been placed.
        unsafe { (word as *mut *const ThreadVariable).write(Arc::as_ptr(&variable)) };
        tables.thread_locals.push(variable);
        Ok(word + WORD as usize)
    }
}
