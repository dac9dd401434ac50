//! A function's one address, and the word through which it is called.
//!
//! A *stub* jumps through the `target` of its *record*, as compiled calls do. At first that leads back
//! into the stub's second half, which asks the stub's owner what to do. So published code never changes.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Weak};

use super::code::ARENA;
use super::exception::{_Unwind_Resume, Caller};
use super::{glue, landing};
use crate::exec::codegen::Location;
use crate::exec::system::{Answer, Registers, Unwind, lock};
use crate::{Error, Result};

pub(super) const STUB_SIZE: usize = 32;
/// Publishing costs about as much for so many stubs as for one.
const BATCH: usize = 128;

/// The stubs without an owner, each with the address of its record. Whoever reads or writes the record
/// of a stub that is not their own holds this lock.
static SPARE: Mutex<Vec<(usize, usize)>> = Mutex::new(Vec::new());

#[repr(C)]
pub(super) struct Record {
    /// The address of the stub, or zero if the other fields mean nothing.
    stub: usize,
    pub enter: usize,
    pub target: AtomicUsize,
    /// What the program gets when it takes the symbol's address.
    address: AtomicUsize,
    owner: Weak<dyn Answer>,
}

pub(crate) struct Stub {
    record: usize,
}

/// A stub that has no owner yet.
pub(crate) struct Unowned(usize, usize);

impl Stub {
    /// The size of each, and its least alignment.
    pub const SIZE: usize = STUB_SIZE;

    /// Makes `count` stubs ready, so that nothing can fail once their owners are being made.
    pub fn reserve(count: usize) -> Result<Vec<Unowned>> {
        let mut spare = lock(&SPARE);
        while spare.len() < count {
            let missing = (count - spare.len()).next_multiple_of(BATCH).min(128 * BATCH);
            let mut made = Vec::new();
            lock(&ARENA).add(missing * STUB_SIZE, |start, chunk| {
                let stubs = (start..).step_by(STUB_SIZE).take(missing);
                made.extend(stubs.map(|stub| (stub, chunk.record(stub))));
                let mut code = Vec::new();
                made.iter().for_each(|&(stub, record)| glue::stub(&mut code, stub, record));
                Some(code)
            })?;
            spare.extend(made.into_iter().rev());
        }
        let rest = spare.len() - count;
        Ok(spare.drain(rest..).rev().map(|(stub, record)| Unowned(stub, record)).collect())
    }

    /// Makes a stub with each of these alignments. They are in order, with no other between them.
    pub fn reserve_row(aligns: &[usize]) -> Result<Vec<Unowned>> {
        let len = aligns.iter().map(|&align| align.max(STUB_SIZE)).sum();
        let mut made = Vec::new();
        lock(&ARENA).add(len, |start, chunk| {
            let mut code = Vec::new();
            for &align in aligns {
                let stub = (start + code.len()).next_multiple_of(align);
                code.resize(stub - start, 0);
                glue::stub(&mut code, stub, chunk.record(stub));
                made.push((stub, chunk.record(stub)));
            }
            Some(code)
        })?;
        Ok(made.into_iter().map(|(stub, record)| Unowned(stub, record)).collect())
    }

    /// The owner of the stub at `address`, if that is one.
    pub fn owner_at(address: usize) -> Option<Arc<dyn Answer>> {
        let _spare = lock(&SPARE);
        let record = lock(&ARENA).chunk(address)?.record(address) as *const Record;
        // SAFETY: the first field can always be read, and says whether the others can.
        unsafe { ((*record).stub == address).then(|| (*record).owner.upgrade())? }
    }

    #[inline]
    fn record(&self) -> &Record {
        // SAFETY: the record is filled in for as long as its stub has an owner.
        unsafe { &*(self.record as *const Record) }
    }

    /// The address of the stub itself.
    #[inline]
    pub fn start(&self) -> usize {
        self.record().stub
    }

    /// Its half that asks the owner.
    pub(super) fn fallback(&self) -> usize {
        self.start() + glue::STUB_FALLBACK
    }

    /// The word through which it is called.
    #[inline]
    pub fn target(&self) -> &AtomicUsize {
        &self.record().target
    }

    /// The word from which code reads the symbol's address.
    #[inline]
    pub fn address(&self) -> &AtomicUsize {
        &self.record().address
    }

    /// Sends all later calls to `address`, or else to the owner.
    pub fn lead_to(&self, address: Option<usize>) {
        self.target().store(address.unwrap_or(self.fallback()), Ordering::Release);
    }
}

impl Unowned {
    pub fn give_to(self, owner: Weak<dyn Answer>) -> Stub {
        let Self(stub, record) = *std::mem::ManuallyDrop::new(self);
        let enter = glue::ask_owner as *const () as usize;
        let target = AtomicUsize::new(stub + glue::STUB_FALLBACK);
        let filled = Record { stub, enter, target, address: AtomicUsize::new(0), owner };
        let _spare = lock(&SPARE);
        // SAFETY: the place is writable, and nobody refers to the record of a spare stub.
        unsafe { (record as *mut Record).write(filled) };
        Stub { record }
    }
}

impl Drop for Unowned {
    fn drop(&mut self) {
        lock(&SPARE).push((self.0, self.1));
    }
}

impl Drop for Stub {
    fn drop(&mut self) {
        let mut spare = lock(&SPARE);
        spare.push((self.start(), self.record));
        let record = self.record as *mut Record;
        // SAFETY: this is the last use of the record, and a zero there says so.
        unsafe {
            record.drop_in_place();
            (*record).stub = 0;
        }
    }
}

/// Where a stub's second half leads, with the argument registers saved.
pub(super) extern "C" fn on_stub(
    registers: &mut Registers,
    record: &Record,
    caller: *const Caller,
) -> usize {
    landing::from_caller(caller, || {
        let owner = (record.stub != 0).then(|| record.owner.upgrade()).flatten();
        let gone = || Error::new("a function was called after its engine was dropped");
        match owner.ok_or_else(gone)?.answer(registers) {
            Err(Unwind::Exception(exception)) => {
                // SAFETY: that is one of the saved registers.
                unsafe { *registers.place(Location::Int(0)) = exception as u64 };
                Ok(_Unwind_Resume as *const () as usize)
            }
            outcome => outcome,
        }
    })
}
