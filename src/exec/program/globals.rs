//! The memory of a program's globals. It stays until the program is dropped, since any of it may have
//! had its address stored.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use rustc_hash::FxHashMap;

use super::unit::Link;
use super::{Entry, Unit};
use crate::Result;
use crate::exec::system::Pages;
use crate::ir::{Datum, Declaration, Global, Id};

/// The least that is mapped at once.
const MIN_PAGES: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Globals {
    pages: Vec<Pages>,
    /// What is left of the last pages.
    free: Range<usize>,
    /// For each weak symbol without a definition: the words that hold its address, and their offsets.
    nulls: FxHashMap<Box<str>, Vec<(usize, i64)>>,
    /// The size of each common symbol.
    commons: FxHashMap<Box<str>, u64>,
}

impl Globals {
    /// Zeroed memory for globals of these sizes and alignments: the address of each.
    pub fn place(&mut self, shapes: &[(u64, u32)]) -> Result<Vec<usize>> {
        let align = shapes.iter().map(|&(_, align)| align as usize).max().unwrap_or(1);
        let mut size = 0usize;
        let offset = |&(bytes, align): &(u64, u32)| {
            let start = size.next_multiple_of(align as usize);
            size = start + bytes as usize;
            start
        };
        let offsets: Vec<_> = shapes.iter().map(offset).collect();
        if !shapes.is_empty()
            && self.free.start.next_multiple_of(align) + size.max(1) > self.free.end
        {
            let len = (size + align).next_multiple_of(MIN_PAGES);
            let pages = Pages::zeroed(len)?;
            self.free = pages.start()..pages.start() + len;
            self.pages.push(pages);
        }
        let start = self.free.start.next_multiple_of(align);
        self.free.start = start + size;
        Ok(offsets.into_iter().map(|offset| start + offset).collect())
    }

    /// Writes the contents of a global of `unit`.
    ///
    /// # Safety
    /// It must just have been placed at `address`.
    pub unsafe fn initialize(&mut self, unit: &Unit, global: &Global, address: usize) {
        // SAFETY: the global was given this much room, which nothing else uses yet.
        let place =
            unsafe { std::slice::from_raw_parts_mut(address as *mut u8, global.size() as usize) };
        global.write(place, |to, offset| (unit.address(to) as u64).wrapping_add_signed(offset));
        for (at, datum) in global.pieces() {
            if let Datum::Address(to, offset) = *datum
                && let Link::Entry(entry) = &unit.links()[to.index()]
                && entry.address() == 0
            {
                let words = self.nulls.entry((*entry.name).into()).or_default();
                words.push((address + at as usize, offset));
            }
        }
    }

    pub fn note_if_common(&mut self, declared: &Declaration) {
        if declared.is_common() {
            self.commons.insert(declared.name().into(), declared.room());
        }
    }

    /// Whether `new` can share the memory of `known`. A global cannot move, so a common one cannot grow.
    pub fn has_room_for(&self, known: &Entry, new: &Declaration) -> bool {
        let common = self.commons.get(new.name()).zip(new.global()).filter(|_| new.is_common());
        common.is_none_or(|(&size, global)| {
            global.size() <= size && known.address().is_multiple_of(global.align() as usize)
        })
    }

    /// Gives the address of a weak symbol that has now been defined to the globals that still hold null.
    pub fn fill_nulls(&mut self, entry: &Entry) {
        for (word, offset) in self.nulls.remove(&*entry.name).unwrap_or_default() {
            let (old, new) = (offset as u64, (entry.address() as u64).wrapping_add_signed(offset));
            let word = word as *mut u64;
            // SAFETY: the word is within a global. A thread that uses it meanwhile must do so atomically.
            unsafe {
                if word.is_aligned() {
                    let word = AtomicU64::from_ptr(word);
                    _ = word.compare_exchange(old, new, Ordering::SeqCst, Ordering::SeqCst);
                } else if word.read_unaligned() == old {
                    word.write_unaligned(new);
                }
            }
        }
    }

    /// Leaves them null for good.
    pub fn forget_nulls(&mut self, entry: &Entry) {
        self.nulls.remove(&*entry.name);
    }

    /// A list of C strings that ends with null.
    pub fn add_strings(&mut self, texts: &[&[u8]]) -> Result<u64> {
        let table = (8 * (texts.len() as u64 + 1), 8);
        let shapes = [table].into_iter().chain(texts.iter().map(|text| (text.len() as u64 + 1, 1)));
        let places = self.place(&shapes.collect::<Vec<_>>())?;
        for (index, (text, &place)) in texts.iter().zip(&places[1..]).enumerate() {
            // SAFETY: both places were just made, with room for a final zero.
            unsafe {
                (place as *mut u8).copy_from_nonoverlapping(text.as_ptr(), text.len());
                (places[0] as *mut usize).add(index).write(place);
            }
        }
        Ok(places[0] as u64)
    }
}
