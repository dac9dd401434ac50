//! The memory for the machine code of all engines in the process, so that an engine maps none itself.
//!
//! It grows by chunks, each with code and with the words that this code reaches by short offsets:
//!
//! ```text
//! | code and stubs | helpers' addresses, and the stubs' records |
//! ```

use std::ops::Range;

use super::code::helper_address;
use super::free_ranges::FreeRanges;
use super::pages::{LARGEST_PAGE, Pages, interrupt_other_threads, refetch_instructions};
use super::stub::{Record, STUB_SIZE};
use crate::Result;
use crate::exec::codegen::{HOST_CODE_ALIGN, Helper};

/// The code in a chunk, unless one function needs more.
const CHUNK_CODE: usize = 16 << 20;
/// No stub is this near a chunk's start, so the helpers' addresses can take the place of their records.
const RESERVED: usize = 8 * STUB_SIZE;
/// Of each piece of code, and of its length.
const ALIGN: usize = STUB_SIZE;

const _: () = assert!(ALIGN.is_multiple_of(HOST_CODE_ALIGN));

pub(super) struct Arena {
    chunks: Vec<Chunk>,
    free: FreeRanges,
}

pub(super) struct Chunk {
    pages: Pages,
    code_len: usize,
}

impl Arena {
    pub const fn new() -> Self {
        Self { chunks: Vec::new(), free: FreeRanges::new() }
    }

    /// Publishes the `len` bytes that `link` makes for the address it is given, unless it makes none.
    /// Any thread may run them at once.
    pub fn add(
        &mut self,
        len: usize,
        link: impl FnOnce(usize, &Chunk) -> Option<Vec<u8>>,
    ) -> Result<Option<usize>> {
        let start = self.take(len.next_multiple_of(ALIGN))?;
        let chunk = self.chunk(start).expect("the range is a chunk's");
        let published = link(start, chunk).map(|code| chunk.pages.publish(start, &code));
        if matches!(published, Some(Ok(()))) {
            refetch_instructions();
            interrupt_other_threads();
        } else {
            self.remove(start..start + len);
        }
        published.map(|outcome| outcome.map(|()| start)).transpose()
    }

    /// Frees code that no thread runs any more.
    pub fn remove(&mut self, code: Range<usize>) {
        let free = self.free.give(code.start..code.end.next_multiple_of(ALIGN));
        // The rest of the free range has been released before, or never used.
        let start = free.start.max(code.start - code.start % LARGEST_PAGE);
        let end = free.end.min(code.end.next_multiple_of(LARGEST_PAGE));
        self.chunk(code.start).expect("the code is a chunk's").pages.release(start..end);
    }

    /// The chunk with code at `address`.
    pub fn chunk(&self, address: usize) -> Option<&Chunk> {
        self.chunks.iter().find(|chunk| chunk.code().contains(&address))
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
