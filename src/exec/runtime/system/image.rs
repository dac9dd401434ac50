//! A program's memory: one reservation, so that code reaches all of it with 32-bit offsets.
//!
//! ```text
//! | stubs | code | slots | globals |
//! ```
//!
//! Each symbol has a *slot*, an atomic pointer through which it is called, and a *stub*, which jumps
//! through that slot. The stub is a function's one address. At first the slot leads back into the
//! stub's second half, and from there to `Runtime::dispatch`.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use super::glue;
use super::pages::{LARGEST_PAGE, Pages, refetch_instructions};
use crate::exec::codegen::{HOST_CODE_ALIGN, Helper};
use crate::exec::runtime::load::{MAX_GLOBALS, MAX_SYMBOLS, lay_out};
use crate::ir::{Id, Symbol};
use crate::{Error, Result};

const WORD: usize = size_of::<usize>();

const CODE: usize = MAX_SYMBOLS * glue::STUB_SIZE;
/// The slots of the helpers come before those of the symbols.
const HELPERS: usize = 384 << 20;
const SLOTS: usize = HELPERS + LARGEST_PAGE;
const GLOBALS: usize = SLOTS + MAX_SYMBOLS * WORD;
const END: usize = GLOBALS + MAX_GLOBALS;

const _: () = assert!((CODE | HELPERS | GLOBALS | END).is_multiple_of(LARGEST_PAGE));

pub(crate) struct Image {
    pages: Pages,
    symbols: usize,
    code_end: Mutex<usize>,
    globals_end: usize,
}

impl Image {
    pub fn new() -> Result<Self> {
        let pages = Pages::reserve_with_code(END, HELPERS)?;
        let start = pages.start();
        pages.make_writable(start + HELPERS, GLOBALS - HELPERS)?;
        Ok(Self {
            pages,
            symbols: 0,
            code_end: Mutex::new(start + CODE),
            globals_end: start + GLOBALS,
        })
    }

    /// Fills the slots that are the same for every program, and publishes the code that stubs share.
    pub fn connect(&self, runtime: usize, helper_address: impl Fn(Helper) -> usize) -> Result<()> {
        for helper in Helper::ALL {
            self.store(self.helper_slot(helper), helper_address(helper));
        }
        self.add_code(|_| Ok(glue::shared_stub(runtime))).map(|_| ())
    }

    /// Makes stubs for the symbols below `count`.
    pub fn add_stubs(&mut self, count: usize) -> Result<()> {
        if count > self.symbols {
            let first = Symbol::from_index(self.symbols);
            let slots =
                (self.symbols..count).map(|index| (index, self.slot(Symbol::from_index(index))));
            let code = glue::stubs(self.stub(first), slots, self.pages.start() + CODE);
            self.publish(self.stub(first), &code)?;
            self.symbols = count;
        }
        Ok(())
    }

    pub fn stub(&self, symbol: Symbol) -> usize {
        self.pages.start() + symbol.index() * glue::STUB_SIZE
    }

    /// Sends all later calls of `symbol` to the half of its stub that asks the runtime what to do.
    pub fn reset_slot(&self, symbol: Symbol) {
        self.set_slot(symbol, self.stub(symbol) + glue::STUB_FALLBACK);
    }

    /// The symbol whose stub is at `address`.
    #[inline]
    pub fn symbol_at(&self, address: usize) -> Option<Symbol> {
        let index = address.wrapping_sub(self.pages.start()) / glue::STUB_SIZE;
        (index < self.symbols).then(|| Symbol::from_index(index))
    }

    pub fn slot(&self, symbol: Symbol) -> usize {
        self.pages.start() + SLOTS + symbol.index() * WORD
    }

    pub fn helper_slot(&self, helper: Helper) -> usize {
        self.pages.start() + HELPERS + helper as usize * WORD
    }

    /// Sends all later calls of `symbol` to `address`.
    pub fn set_slot(&self, symbol: Symbol, address: usize) {
        self.store(self.slot(symbol), address);
    }

    fn store(&self, slot: usize, value: usize) {
        // SAFETY: slots are aligned words in writable pages, and only ever written atomically.
        unsafe { AtomicUsize::from_ptr(slot as *mut usize) }.store(value, Ordering::Release);
    }

    /// Publishes the code that `link` makes for the address it is given, and gives that address.
    pub fn add_code(&self, link: impl FnOnce(usize) -> Result<Vec<u8>>) -> Result<usize> {
        let mut end = self.code_end.lock().unwrap_or_else(PoisonError::into_inner);
        let address = *end;
        let mut code = link(address)?;
        code.resize(code.len().next_multiple_of(HOST_CODE_ALIGN), 0);
        if address + code.len() > self.pages.start() + HELPERS {
            return Err(Error::new("the engine has no room for more machine code"));
        }
        self.publish(address, &code)?;
        *end += code.len();
        Ok(address)
    }

    /// This thread may run the code at once.
    fn publish(&self, address: usize, code: &[u8]) -> Result<()> {
        self.pages.publish(address, code).map(|()| refetch_instructions())
    }

    /// Zeroed memory for globals of these sizes and alignments: the address of each.
    pub fn add_globals(&mut self, shapes: &[(u64, u32)]) -> Result<Vec<usize>> {
        let (addresses, end) = lay_out(shapes, self.globals_end, self.pages.start() + END)?;
        self.pages.make_writable(self.globals_end, end - self.globals_end)?;
        self.globals_end = end;
        Ok(addresses)
    }
}
