//! Machine code that has been placed, and answering its traps.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::arena::{Arena, Chunk};
use super::debugger::Registration;
use super::unwind_table::{self, UnwindTable};
use super::{exception, glue, landing, visit};
use crate::call_stack::CallStack;
use crate::exec::codegen::{self, Helper, Reference};
use crate::exec::system::{CodeInfo, Publishing, lock, thread_address};
use crate::{Error, Result};

pub(super) static ARENA: Mutex<Arena> = Mutex::new(Arena::new());
/// Each compiled function, by its start. A trap needs no engine to find its own.
static FUNCTIONS: Mutex<BTreeMap<usize, Installed>> = Mutex::new(BTreeMap::new());

struct Installed {
    end: usize,
    info: CodeInfo,
    table: UnwindTable,
    in_debugger: Option<Box<Registration>>,
}

/// Code that any thread may run from when it is published until this is dropped.
pub(crate) struct Code {
    addresses: Range<usize>,
    is_published: AtomicBool,
}

impl Code {
    /// Links and places a function, unless a symbol is out of its reach. `resolve` gives the address
    /// behind each reference to a symbol.
    pub fn install(
        mut code: codegen::Code,
        info: CodeInfo,
        publishing: Publishing,
        resolve: impl Fn(Reference) -> usize,
    ) -> Result<Option<Self>> {
        let mut table = UnwindTable::take_from(&mut code, |it| resolve(Reference::Address(it)));
        let codegen::Code { mut bytes, relocations, .. } = code;
        let len = bytes.len().max(1);
        let link = |start, chunk: &Chunk| {
            let is_linked = relocations.iter().all(|relocation| {
                let address = match relocation.reference {
                    Reference::Helper(helper) => chunk.helper(helper),
                    symbol => resolve(symbol),
                };
                codegen::relocate(&mut bytes, start, relocation, address)
            });
            is_linked.then_some(bytes)
        };
        let start = match publishing {
            Publishing::AtOnce => lock(&ARENA).add(len, link)?,
            Publishing::WhenNeeded => lock(&ARENA).stage(len, link)?,
        };
        Ok(start.map(|start| {
            let (mut functions, end) = (lock(&FUNCTIONS), start + len);
            if unwind_table::are_wanted() {
                table.register(start, end);
            }
            functions.insert(start, Installed { end, info, table, in_debugger: None });
            Self { addresses: start..end, is_published: (publishing == Publishing::AtOnce).into() }
        }))
    }

    /// Publishes code that refers to nothing outside it, and never traps.
    pub(super) fn of_bytes(bytes: Vec<u8>) -> Result<Self> {
        let len = bytes.len();
        let start = lock(&ARENA).add(len, |_, _| Some(bytes))?.expect("there is nothing to link");
        Ok(Self { addresses: start..start + len, is_published: true.into() })
    }

    pub fn addresses(&self) -> Range<usize> {
        self.addresses.clone()
    }

    /// Makes it ready to run, if that was left [until it is needed](Publishing::WhenNeeded).
    pub fn publish(&self) -> Result<()> {
        if !self.is_published.load(Ordering::Acquire) {
            lock(&ARENA).seal(self.addresses.start)?;
            self.is_published.store(true, Ordering::Release);
        }
        Ok(())
    }

    /// Hands gdb the ELF file that `image` makes, given the code's `.eh_frame`.
    pub fn show_to_debugger(&self, image: impl FnOnce(&[u8]) -> Vec<u8>) {
        let Range { start, end } = self.addresses;
        let eh_frame = lock(&FUNCTIONS)[&start].table.eh_frame(start, end);
        let registration = Registration::new(image(&eh_frame)).map(Box::new);
        lock(&FUNCTIONS).entry(start).and_modify(|it| it.in_debugger = registration);
    }

    /// Names the code in the file in which Linux's `perf` looks.
    pub fn list_for_perf(&self, name: &str) -> Result<()> {
        let path = format!("/tmp/perf-{}.map", std::process::id());
        // Anybody can write to that folder, so a link there is not followed.
        let file =
            File::options().append(true).create(true).custom_flags(libc::O_NOFOLLOW).open(&path);
        let line = format!(
            "{:x} {:x} {}\n",
            self.addresses.start,
            self.addresses.len(),
            name.escape_debug()
        );
        let written = file.and_then(|mut file| file.write_all(line.as_bytes()));
        written.map_err(|error| Error::new(format!("cannot write `{path}`: {error}")))
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        lock(&FUNCTIONS).remove(&self.addresses.start);
        lock(&ARENA).remove(self.addresses());
    }
}

/// From now on, exceptions and backtraces pass through all machine code in the process.
pub(crate) fn enable_unwinding() {
    let mut functions = lock(&FUNCTIONS);
    if unwind_table::want_tables() {
        functions.iter_mut().for_each(|(&start, it)| it.table.register(start, it.end));
    }
}

/// Tells the unwinder about the function that a call returns to. Says whether that is news to it.
pub(super) fn register_caller(return_address: usize) -> bool {
    let mut functions = lock(&FUNCTIONS);
    let found = functions.range_mut(..return_address).next_back();
    let unknown = found.filter(|(_, it)| return_address <= it.end && !it.table.is_registered());
    unknown.map(|(&start, it)| it.table.register(start, it.end)).is_some()
}

/// Adds the frames of those `return_addresses` that are in compiled functions.
pub(super) fn add_callers(return_addresses: &[usize], stack: &mut CallStack) {
    let functions = lock(&FUNCTIONS);
    for &address in return_addresses {
        let found = functions.range(..address).next_back().filter(|(_, it)| address <= it.end);
        if let Some((start, function)) = found.filter(|_| !stack.is_cut()) {
            function.info.add_frames(address - start, stack);
        }
    }
}

/// Looks at the origin of the function that holds `address`. A signal handler may ask.
pub(crate) fn with_code_at<T>(address: usize, look: impl FnOnce(&CodeInfo) -> T) -> Option<T> {
    // Another thread holds the lock only briefly, but this one would for ever.
    let functions = (0..1_000_000).find_map(|_| FUNCTIONS.try_lock().ok())?;
    let (_, Installed { end, info, .. }) = functions.range(..=address).next_back()?;
    (address < *end).then(|| look(info))
}

pub(super) fn helper_address(helper: Helper) -> usize {
    let function = match helper {
        Helper::Trap => glue::trap as *const (),
        Helper::CheckStack => glue::check_stack as *const (),
        Helper::Memmove => libc::memmove as *const (),
        Helper::Memset => libc::memset as *const (),
        Helper::Fma => fma as *const (),
        Helper::Fmaf => fmaf as *const (),
        Helper::ThreadAddress => thread_address as *const (),
        Helper::Resume => exception::_Unwind_Resume as *const (),
    };
    function.expose_provenance()
}

extern "C" fn fma(x: f64, y: f64, z: f64) -> f64 {
    x.mul_add(y, z)
}

extern "C" fn fmaf(x: f32, y: f32, z: f32) -> f32 {
    x.mul_add(y, z)
}

/// Where a trap in machine code leads.
pub(super) extern "C" fn on_trap(return_address: usize) {
    landing::from_c(|| {
        let functions = lock(&FUNCTIONS);
        // The call may be the last instruction of its function.
        let found = functions.range(..return_address).next_back();
        let (start, Installed { info, .. }) = found.expect("only a compiled function traps");
        Err(info.trap_before(return_address - start).into())
    })
}

/// Where machine code asks for `bytes` more of the stack.
pub(super) extern "C" fn on_stack_check(return_address: usize, bytes: u64) {
    if !visit::has_room(bytes) {
        on_trap(return_address);
    }
}
