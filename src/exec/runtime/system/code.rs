//! Placing machine code in the image, and answering its traps.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;

use super::glue;
use super::{landing, pages};
use crate::exec::EngineKind;
use crate::exec::codegen::{self, Code, Helper, Reference, TrapSite};
use crate::exec::runtime::abi::Registers;
use crate::exec::runtime::{Runtime, Unwind, Work, lock};
use crate::ir::{Id, Position, Symbol, Trap};
use crate::{Error, Result};

/// Machine code that has been placed.
pub(crate) struct Installed {
    start: usize,
    end: usize,
    function: Symbol,
    is_trace: bool,
    traps: Vec<(TrapSite, Symbol)>,
}

impl Runtime {
    /// The machine code of a function, compiled now if need be. From then on, all calls go there.
    pub fn machine_code(&self, symbol: Symbol) -> Result<usize> {
        let address = match self.entries[symbol.index()].machine_code.get() {
            Some(&Ok(address)) => address,
            _ => self.timed(|| self.compile(symbol))?,
        };
        // Another core may have written the code, and any that runs the program may follow the slot.
        pages::refetch_instructions();
        if self.has_threads() || !self.libraries.is_empty() {
            super::keeping_errno(pages::interrupt_other_threads);
        }
        self.image.set_slot(symbol, address);
        Ok(address)
    }

    /// Only compiles, untimed. Any thread may do that.
    pub fn compile(&self, symbol: Symbol) -> Result<usize> {
        let compile = || {
            let func = self.optimize(symbol, |_| {})?;
            if self.kind == EngineKind::Native {
                self.wish_for_callees(Work::Compile, func);
            }
            let code = codegen::compile(func.clone(), self.symbols(), self.code_options())?;
            let address = self.install(code, func.name(), symbol, |position| (symbol, position))?;
            self.stats().functions_compiled += 1;
            Ok(address)
        };
        self.entries[symbol.index()].machine_code.get_or_init(compile).clone()
    }

    /// Links and publishes code that belongs to `function`. `origin` tells, from the position of a
    /// trap, which function and position to report.
    pub fn install(
        &self,
        code: Code,
        name: &str,
        function: Symbol,
        origin: impl Fn(Option<Position>) -> (Symbol, Option<Position>),
    ) -> Result<usize> {
        let Code { mut bytes, relocations, traps, .. } = code;
        let size = bytes.len();
        let start = self.image.add_code(|start| {
            for relocation in &relocations {
                let address = match relocation.reference {
                    Reference::Address(symbol) => self.address(symbol),
                    Reference::Slot(symbol) | Reference::Callee(symbol) => self.image.slot(symbol),
                    Reference::Helper(helper) => self.image.helper_slot(helper),
                };
                if !codegen::relocate(&mut bytes, start, relocation, address) {
                    return Err(Error::new("an address is out of the reach of machine code"));
                }
            }
            Ok(bytes)
        })?;
        let attribute = |site: TrapSite| {
            let (function, position) = origin(site.position);
            (TrapSite { position, ..site }, function)
        };
        let traps = traps.into_iter().map(attribute).collect();
        let is_trace = name != self.symbols()[function].name();
        lock(&self.code).push(Installed { start, end: start + size, function, is_trace, traps });
        self.stats().code_size += size as u64;
        if self.options.perf_map {
            list_for_perf(start, size, name)?;
        }
        Ok(start)
    }

    /// The function whose code holds `address`, and whether that is a trace. A signal handler may ask.
    pub fn code_at(&self, address: usize) -> Option<(Symbol, bool)> {
        // Another thread holds the lock only briefly, but this one would for ever.
        let code = (0..1_000_000).find_map(|_| self.code.try_lock().ok())?;
        let found = code.iter().find(|code| (code.start..code.end).contains(&address))?;
        Some((found.function, found.is_trace))
    }

    /// The trap of the call that returns to `address`. Where none is listed, the stack ran out.
    fn trap_before(&self, address: usize) -> Unwind {
        let code = lock(&self.code);
        let Some(code) = code.iter().find(|code| (code.start + 1..=code.end).contains(&address))
        else {
            return Error::new("a trap in the code of another engine").into();
        };
        match code.traps.iter().find(|(site, _)| code.start + site.offset as usize == address) {
            Some(&(site, function)) => self.trap(site.trap, function, site.position),
            None => self.trap(Trap::StackOverflow, code.function, None),
        }
    }
}

fn list_for_perf(start: usize, size: usize, name: &str) -> Result<()> {
    let path = format!("/tmp/perf-{}.map", std::process::id());
    // Anybody can write to that folder, so a link there is not followed.
    let file = File::options().append(true).create(true).custom_flags(libc::O_NOFOLLOW).open(&path);
    let line = format!("{start:x} {size:x} {}\n", name.escape_debug());
    let written = file.and_then(|mut file| file.write_all(line.as_bytes()));
    written.map_err(|error| Error::new(format!("cannot write `{path}`: {error}")))
}

pub(super) fn helper_address(helper: Helper) -> usize {
    let function = match helper {
        Helper::Trap => glue::trap as *const (),
        Helper::CheckStack => glue::check_stack as *const (),
        Helper::Memmove => libc::memmove as *const (),
        Helper::Memset => libc::memset as *const (),
    };
    function.expose_provenance()
}

/// Where a stub's second half leads, with the argument registers saved.
pub(crate) extern "C" fn on_stub(
    registers: &mut Registers,
    symbol: usize,
    runtime: &Runtime,
) -> usize {
    landing::from_c(|| runtime.dispatch(Symbol::from_index(symbol), registers))
}

/// Where a trap in machine code leads.
pub(crate) extern "C" fn on_trap(return_address: usize) {
    landing::from_c(|| match landing::activity() {
        // SAFETY: an engine outlives every call into it.
        Some(activity) => Err(unsafe { &*activity.runtime }.trap_before(return_address)),
        None => Err(Error::new("trap on a thread that the program did not start").into()),
    })
}

/// Where machine code asks for `bytes` more of the stack.
pub(crate) extern "C" fn on_stack_check(return_address: usize, bytes: u64) {
    if landing::activity().is_some_and(|activity| !activity.stack.has_room(bytes)) {
        on_trap(return_address);
    }
}
