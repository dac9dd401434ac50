//! The memory for the machine code of all engines in the process, so that an engine maps none itself.
//!
//! It grows by chunks, each with code and with the words that this code reaches by short offsets:
//!
//! ```text
//! | code and stubs | helpers' addresses, and the stubs' records |
//! ```
//!
//! To add code to a page that may be running takes three system calls, each of which interrupts the other cores.
//! So the functions of a large program are [staged](Arena::stage) in pages that are still writable, and one call
//! [seals](Arena::seal) all of them when the first is needed. The next then starts a new page.

use std::ops::Range;

use super::code::helper_address;
use super::free_ranges::FreeRanges;
use super::pages::{LARGEST_PAGE, Pages, interrupt_other_threads, page_size, refetch_instructions};
use super::stub::{Record, STUB_SIZE};
use crate::Result;
use crate::exec::codegen::{HOST_CODE_ALIGN, Helper};

/// The code in a chunk, unless one function needs more.
const CHUNK_CODE: usize = 16 << 20;
/// No stub is this near a chunk's start, so the helpers' addresses can take the place of their records.
const RESERVED: usize = 8 * STUB_SIZE;
/// Of each piece of code, and of its length.
const ALIGN: usize = STUB_SIZE;
/// Each seal leaves a gap of a page, so nothing is staged where pages are larger than this.
const PAGE: usize = 4 << 10;
/// So much is made writable at a time, unless one function needs more.
const STAGE_SIZE: usize = 256 << 10;
/// Once seals have left so many bytes in gaps, new code fills those and is not staged.
const MAX_GAPS: usize = 4 << 20;

const _: () = assert!(ALIGN.is_multiple_of(HOST_CODE_ALIGN));

pub(super) struct Arena {
    chunks: Vec<Chunk>,
    free: FreeRanges,
    stage: Stage,
    /// About how many bytes of the gaps that seals have left are still free.
    gaps: usize,
}

/// Pages that are writable, and not free.
struct Stage {
    pages: Range<usize>,
    /// The code in them.
    used: Range<usize>,
}

pub(super) struct Chunk {
    pages: Pages,
    code_len: usize,
}

impl Arena {
    pub const fn new() -> Self {
        Self { chunks: Vec::new(), free: FreeRanges::new(), stage: Stage::NONE, gaps: 0 }
    }

    /// Publishes the `len` bytes that `link` makes for the address it is given, unless it makes none.
    /// Any thread may run them at once.
    pub fn add(
        &mut self,
        len: usize,
        link: impl FnOnce(usize, &Chunk) -> Option<Vec<u8>>,
    ) -> Result<Option<usize>> {
        let start = self.take(len.next_multiple_of(ALIGN))?;
        self.gaps = self.gaps.saturating_sub(len);
        let chunk = self.chunk_of(start);
        let published = link(start, chunk).map(|code| chunk.pages.publish(start, &code));
        if matches!(published, Some(Ok(()))) {
            refetch_instructions();
            interrupt_other_threads();
        } else {
            self.remove(start..start + len);
        }
        published.map(|outcome| outcome.map(|()| start)).transpose()
    }

    /// Like [`add`](Self::add), but the code may not run until it is [sealed](Self::seal).
    pub fn stage(
        &mut self,
        len: usize,
        link: impl FnOnce(usize, &Chunk) -> Option<Vec<u8>>,
    ) -> Result<Option<usize>> {
        if page_size() != PAGE || self.gaps >= MAX_GAPS {
            return self.add(len, link);
        }
        let room = len.next_multiple_of(ALIGN);
        if self.stage.used.end + room > self.stage.pages.end {
            self.renew_stage(room.next_multiple_of(PAGE).max(STAGE_SIZE))?;
        }
        let start = self.stage.used.end;
        let Some(code) = link(start, self.chunk_of(start)) else { return Ok(None) };
        assert!(code.len() <= room);
        // SAFETY: these addresses are writable, and nothing else has them.
        unsafe { (start as *mut u8).copy_from_nonoverlapping(code.as_ptr(), code.len()) };
        self.stage.used.end += room;
        Ok(Some(start))
    }

    /// Lets any thread run the code at `address`, and all that was staged with it.
    pub fn seal(&mut self, address: usize) -> Result<()> {
        match self.stage.used.contains(&address) {
            true => self.seal_up_to(self.stage.used.end.next_multiple_of(PAGE)),
            false => Ok(()),
        }
    }

    /// Takes the pages below `end` off the stage. That is beyond all its code.
    fn seal_up_to(&mut self, end: usize) -> Result<()> {
        let Stage { pages, used } = &self.stage;
        self.chunk_of(pages.start).pages.make_executable(pages.start..end)?;
        refetch_instructions();
        interrupt_other_threads();
        let gaps = [pages.start..used.start, used.end..end];
        // If every run of code started a page, all would compete for the same sets of the caches.
        let next = end + used.end % PAGE;
        self.stage = match end < pages.end {
            true => Stage { pages: end..pages.end, used: next..next },
            false => Stage::NONE,
        };
        self.gaps += PAGE;
        gaps.into_iter().for_each(|gap| _ = self.free.give(gap));
        Ok(())
    }

    fn renew_stage(&mut self, len: usize) -> Result<()> {
        if !self.stage.pages.is_empty() {
            self.seal_up_to(self.stage.pages.end)?;
        }
        let taken = self.take(len + PAGE)?;
        let start = taken.next_multiple_of(PAGE);
        self.free.give(taken..start);
        self.free.give(start + len..taken + len + PAGE);
        let made = self.chunk_of(start).pages.make_writable(start, len);
        made.inspect_err(|_| _ = self.free.give(start..start + len))?;
        self.stage = Stage { pages: start..start + len, used: start..start };
        Ok(())
    }

    /// Frees code that no thread runs any more.
    pub fn remove(&mut self, code: Range<usize>) {
        // Publishing in a free part of a staged page would make the rest of it read-only.
        if self.seal(code.start).is_err() {
            return;
        }
        let free = self.free.give(code.start..code.end.next_multiple_of(ALIGN));
        // The rest of the free range has been released before, or never used.
        let start = free.start.max(code.start - code.start % LARGEST_PAGE);
        let end = free.end.min(code.end.next_multiple_of(LARGEST_PAGE));
        self.chunk_of(code.start).pages.release(start..end);
    }

    /// The chunk with code at `address`.
    pub fn chunk(&self, address: usize) -> Option<&Chunk> {
        self.chunks.iter().find(|chunk| chunk.code().contains(&address))
    }

    fn chunk_of(&self, address: usize) -> &Chunk {
        self.chunk(address).expect("the address is a chunk's")
    }

    fn take(&mut self, len: usize) -> Result<usize> {
        loop {
            if let Some(start) = self.free.take(len) {
                return Ok(start);
            }
            let chunk = Chunk::new((RESERVED + len).next_multiple_of(CHUNK_CODE))?;
            self.free.give(chunk.code());
            self.chunks.push(chunk);
        }
    }
}

impl Stage {
    const NONE: Self = Self { pages: 0..0, used: 0..0 };
}

impl Chunk {
    fn new(code_len: usize) -> Result<Self> {
        let records_len = code_len / STUB_SIZE * size_of::<Record>();
        let chunk =
            Self { pages: Pages::reserve_with_code(code_len + records_len, code_len)?, code_len };
        chunk.pages.make_writable(chunk.code().end, records_len)?;
        for helper in Helper::ALL {
            // SAFETY: the word is writable, and no code reads it yet.
            unsafe { (chunk.helper(helper) as *mut usize).write(helper_address(helper)) };
        }
        Ok(chunk)
    }

    fn code(&self) -> Range<usize> {
        self.pages.start() + RESERVED..self.pages.start() + self.code_len
    }

    /// The word that holds the address of `helper`.
    pub fn helper(&self, helper: Helper) -> usize {
        self.code().end + helper as usize * size_of::<usize>()
    }

    /// Where the record for a stub at `address` is. It holds zeros unless there is such a stub.
    pub fn record(&self, address: usize) -> usize {
        self.code().end + (address - self.pages.start()) / STUB_SIZE * size_of::<Record>()
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    /// The rights of each page of `code`, as the kernel lists them.
    fn rights(code: &Range<usize>) -> Vec<String> {
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        let overlapping = |line: &str| {
            let mut fields = line.split(['-', ' ']).map(|it| usize::from_str_radix(it, 16));
            let (start, end) = (fields.next()?.ok()?, fields.next()?.ok()?);
            (start < code.end && code.start < end).then(|| line.split(' ').nth(1).unwrap().into())
        };
        let mut rights: Vec<_> = maps.lines().filter_map(overlapping).collect();
        rights.dedup();
        rights
    }

    #[test]
    fn a_seal_for_each_function_wastes_a_bounded_number_of_pages() {
        let mut arena = Arena::new();
        let mut pages = std::collections::BTreeSet::new();
        for _ in 0..3 * MAX_GAPS / PAGE {
            let start = arena.stage(ALIGN, |_, _| Some(vec![1; ALIGN])).unwrap().unwrap();
            arena.seal(start).unwrap();
            pages.insert(start / PAGE);
        }
        assert!(pages.len() * PAGE < MAX_GAPS + MAX_GAPS / 8, "{} pages", pages.len());
    }

    #[test]
    fn staged_and_published_code_keep_their_bytes_and_rights() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut arena = Arena::new();
        let mut pieces = Vec::<(Range<usize>, u8)>::new();
        for _ in 0..2_000 {
            let most = if random.u8(..) == 0 { 2 * STAGE_SIZE } else { PAGE };
            let (len, byte) = (random.usize(1..most), random.u8(1..));
            let link = |_, _: &Chunk| Some(vec![byte; len]);
            let start =
                if random.u8(..4) == 0 { arena.add(len, link) } else { arena.stage(len, link) };
            let start = start.unwrap().unwrap();
            pieces.push((start..start + len, byte));
            let recent = random.usize(pieces.len().saturating_sub(4)..pieces.len());
            match random.u8(..8) {
                0 | 1 => arena.remove(pieces.swap_remove(recent).0),
                2 => {
                    arena.seal(pieces[recent].0.start).unwrap();
                    assert_eq!(rights(&pieces[recent].0), ["r-xp"]);
                }
                _ => {}
            }
        }
        assert!(!rights(&arena.chunks[0].code()).contains(&"rwxp".into()));
        for (code, byte) in pieces {
            // SAFETY: every page for code can be read.
            let bytes = unsafe { std::slice::from_raw_parts(code.start as *const u8, code.len()) };
            assert_eq!(bytes, vec![byte; code.len()]);
            arena.remove(code);
        }
        if !arena.stage.pages.is_empty() {
            arena.seal_up_to(arena.stage.pages.end).unwrap();
        }
        let all = arena.chunks[0].code();
        assert_eq!(arena.free.take(all.len()), Some(all.start), "no address is lost");
    }
}
