//! The bytes that a program has promised not to change, and the traces that rely on them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};

use super::{aside, lock};

/// More than this is not frozen at once, since it is copied.
const MAX_SIZE: usize = 64 << 20;
/// The most bytes of one read.
const WORD: usize = 8;

#[derive(Default)]
pub(crate) struct Frozen {
    /// Whether anything traces. Until then, freezing does nothing.
    pub is_on: AtomicBool,
    /// Rises whenever a trace that is running may have become wrong.
    pub changes: AtomicU64,
    tables: Mutex<Tables>,
}

#[derive(Default)]
struct Tables {
    /// By their addresses. They do not overlap.
    pieces: BTreeMap<usize, Piece>,
    /// By the address and the size of a read, the flags to set when it is outdated.
    readers: BTreeMap<(usize, usize), Vec<Weak<AtomicBool>>>,
}

/// Part of a copy of the program's bytes. The tracer may look ahead where the program will not, so it must not fault.
struct Piece {
    copy: Arc<[u8]>,
    part: Range<usize>,
}

impl Frozen {
    /// If the bytes are frozen already, but have changed, they are thawed first.
    ///
    /// # Safety
    /// They must be readable.
    pub unsafe fn freeze(&self, start: *const u8, size: usize) {
        if !self.is_on.load(Ordering::Relaxed) || size == 0 || size > MAX_SIZE {
            return;
        }
        // SAFETY: the caller vouches for the bytes.
        let bytes = unsafe { std::slice::from_raw_parts(start, size) };
        aside(|| {
            let mut tables = lock(&self.tables);
            if !tables.bytes_from(start.addr()).starts_with(bytes) {
                self.forget(&mut tables, start.addr()..start.addr() + size);
                tables.pieces.insert(start.addr(), Piece { copy: bytes.into(), part: 0..size });
            }
        });
    }

    pub fn thaw(&self, start: usize, size: usize) {
        if self.is_on.load(Ordering::Relaxed) && size > 0 {
            aside(|| self.forget(&mut lock(&self.tables), start..start.saturating_add(size)));
        }
    }

    /// The `size` bytes at `address`, if they are frozen. `is_outdated` is set when they are thawed.
    pub fn read(&self, address: usize, size: usize, is_outdated: &Arc<AtomicBool>) -> Option<u64> {
        let (mut tables, mut bytes) = (lock(&self.tables), [0; WORD]);
        for (offset, byte) in bytes[..size].iter_mut().enumerate() {
            *byte = *tables.bytes_from(address.checked_add(offset)?).first()?;
        }
        let readers = tables.readers.entry((address, size)).or_default();
        readers.retain(|it| it.strong_count() > 0 && it.as_ptr() != Arc::as_ptr(is_outdated));
        readers.push(Arc::downgrade(is_outdated));
        Some(u64::from_le_bytes(bytes))
    }

    fn forget(&self, tables: &mut Tables, range: Range<usize>) {
        tables.cut_at(range.start);
        tables.cut_at(range.end);
        for start in Vec::from_iter(tables.pieces.range(range.clone()).map(|(&start, _)| start)) {
            tables.pieces.remove(&start);
        }
        let near = tables.readers.range((range.start.saturating_sub(WORD), 0)..(range.end, 0));
        let hit: Vec<_> =
            near.map(|it| *it.0).filter(|(start, size)| start + size > range.start).collect();
        let readers = hit.iter().filter_map(|read| tables.readers.remove(read)).flatten();
        for is_outdated in readers.filter_map(|it| it.upgrade()) {
            is_outdated.store(true, Ordering::SeqCst);
            self.changes.fetch_add(1, Ordering::SeqCst);
        }
    }
}

impl Tables {
    /// The rest of the piece that holds `address`.
    fn bytes_from(&self, address: usize) -> &[u8] {
        let before = self.pieces.range(..=address).next_back();
        let rest = before.and_then(|(start, it)| it.copy[it.part.clone()].get(address - start..));
        rest.unwrap_or_default()
    }

    fn cut_at(&mut self, address: usize) {
        if let Some((start, piece)) = self.pieces.range_mut(..address).next_back()
            && address - start < piece.part.len()
        {
            let middle = piece.part.start + (address - start);
            let rest = Piece { copy: piece.copy.clone(), part: middle..piece.part.end };
            piece.part.end = middle;
            self.pieces.insert(address, rest);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thaw_outdates_just_the_readers_of_its_bytes() {
        let (frozen, bytes) = (Frozen::default(), Vec::from_iter(0..32u8));
        let start = bytes.as_ptr().addr();
        frozen.is_on.store(true, Ordering::Relaxed);
        // SAFETY: these are the vector's bytes.
        unsafe { frozen.freeze(bytes.as_ptr(), bytes.len()) };
        let flags = [6, 7, 11, 12].map(|offset| {
            let flag = Arc::default();
            assert_eq!(
                frozen.read(start + offset, 4, &flag).map(|it| it as u8),
                Some(offset as u8)
            );
            flag
        });
        frozen.thaw(start + 10, 2);
        assert_eq!(
            flags.each_ref().map(|it| it.load(Ordering::Relaxed)),
            [false, true, true, false]
        );
        let read = |offset: usize| frozen.read(start + offset, 2, &flags[0]);
        assert_eq!([8, 9, 11, 12, 31].map(read), [Some(0x0908), None, None, Some(0x0d0c), None]);
    }
}
