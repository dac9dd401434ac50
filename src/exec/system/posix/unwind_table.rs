//! Telling the system's unwinder about machine code.
//!
//! Each function that it knows of slows every exception in the process a little. So it learns of none
//! until some program may need that.

use std::sync::atomic::{AtomicBool, Ordering};

use gimli::write::{self, Address, EndianVec};

use super::unwind_groups;
use crate::exec::codegen::{self, Cfi, Described, EhFrame, HandlerTable, Machine};
use crate::ir::Symbol;

static IS_WANTED: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    fn __register_frame(entry: *const u8);
    fn __deregister_frame(entry: *const u8);
}

/// That of one function.
pub(super) struct UnwindTable {
    pub cfi: Cfi,
    handlers: Option<Box<[u8]>>,
    /// While the unwinder has it: the code's start, and a section of a common entry, the function's, and a zero.
    registered: Option<(usize, Box<[u8]>)>,
}

/// Says whether this is the first time. The caller then registers the tables that exist.
pub(super) fn want_tables() -> bool {
    !IS_WANTED.swap(true, Ordering::AcqRel)
}

pub(super) fn are_wanted() -> bool {
    IS_WANTED.load(Ordering::Acquire)
}

impl UnwindTable {
    pub fn take_from(code: &mut codegen::Code, address: impl Fn(Symbol) -> usize) -> Self {
        let link = |table: HandlerTable| {
            let mut bytes = table.bytes.clone();
            for (at, symbol) in table.addresses() {
                bytes[at..at + 8].copy_from_slice(&address(symbol).to_le_bytes());
            }
            bytes.into()
        };
        let mut cfi = std::mem::take(&mut code.cfi);
        cfi.rows.shrink_to_fit();
        Self { cfi, handlers: code.handlers.take().map(link), registered: None }
    }

    pub fn is_registered(&self) -> bool {
        self.registered.is_some()
    }

    /// For code at these addresses, which must stay there until this is dropped.
    pub fn register(&mut self, start: usize, end: usize) {
        if self.registered.is_none() {
            let section = self.eh_frame(start, end);
            let entry = own_entry(&self.registered.insert((start, section)).1);
            if !unwind_groups::set_member(start, entry, true) {
                // SAFETY: the bytes are well formed, and are deregistered before they are freed.
                unsafe { __register_frame(entry) };
            }
        }
    }

    /// An `.eh_frame` section for code at these addresses.
    pub fn eh_frame(&self, start: usize, end: usize) -> Box<[u8]> {
        let address = |at: usize| Address::Constant(at as u64);
        let table = self.handlers.as_ref().map(|bytes| bytes.as_ptr().expose_provenance());
        let handlers = table.map(|table| (address(table), address(table + HandlerTable::DATA)));
        let mut frames = EhFrame::new(Machine::host(true).dwarf(), gimli::DW_EH_PE_absptr);
        let len = (end - start) as u32;
        frames.add(Described { cfi: &self.cfi, start: address(start), len, handlers });
        let mut section = write::EhFrame(EndianVec::new(gimli::LittleEndian));
        frames.table.write_eh_frame(&mut section).expect("every offset is a multiple of eight");
        [section.slice(), &[0; 4]].concat().into()
    }
}

impl Drop for UnwindTable {
    fn drop(&mut self) {
        if let Some((start, section)) = &self.registered
            && !unwind_groups::set_member(*start, own_entry(section), false)
        {
            // SAFETY: this is what was registered.
            unsafe { __deregister_frame(own_entry(section)) };
        }
    }
}

/// LLVM's unwinder takes one function's entry, and GCC's a list up to a zero. This suits both.
fn own_entry(section: &[u8]) -> *const u8 {
    let (&length, rest) = section.split_first_chunk().expect("an entry starts with its length");
    rest[u32::from_le_bytes(length) as usize..].as_ptr()
}
