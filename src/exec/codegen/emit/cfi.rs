//! Notes how the frame changes, as a target's prologue and epilogue write it.

use regalloc2::PReg;

use super::Emitter;
use crate::exec::codegen::assembler::Mark;
use crate::exec::codegen::cfi::{Row, Save};
use crate::exec::codegen::target::*;

impl<T: Target> Emitter<'_, T> {
    /// From here on, the caller's stack pointer is `offset` above `base`, and its values of the `saved`
    /// registers are so many bytes below that. Those that were saved before stay saved.
    pub fn describe_frame(&mut self, base: PReg, offset: u32, saved: &[(PReg, u32)]) {
        let number = T::DWARF.number;
        let (mut start, mut end) = self.row.saves;
        if !saved.is_empty() {
            if start == end {
                start = self.saves.len() as u8;
            }
            let save = |&(register, below): &(PReg, u32)| Save {
                register: number(register),
                below: below as u16,
            };
            self.saves.extend(saved.iter().map(save));
            end = self.saves.len() as u8;
        }
        self.set_row(Row { base: number(base), offset, saves: (start, end) });
    }

    /// From here on, there is no frame.
    pub fn describe_no_frame(&mut self) {
        self.set_row(T::DWARF.entry);
    }

    /// Writes code that control does not fall out of, so what follows has the frame from before it.
    pub fn keeping_frame(&mut self, write: impl FnOnce(&mut Self)) {
        let row = self.row;
        write(self);
        self.set_row(row);
    }

    pub(super) fn set_row(&mut self, row: Row) {
        if std::mem::replace(&mut self.row, row) != row {
            self.asm.mark(Mark::Frame(row));
        }
    }
}
