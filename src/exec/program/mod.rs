//! The loaded program: its symbols, their addresses and definitions, and its machine code. Any number
//! of threads may run it, compile it and add to it at once.
//!
//! It is linked as a dynamic loader would. Each module keeps its own symbol table, which never changes,
//! and becomes a [`Unit`]. Its symbols refer to [`Entry`]s, which all units share by name. Replacing a function
//! swaps one entry's [`Definition`], and the old one is freed when no thread can be in it.
//!
//! It knows nothing of how a function is run: a call that finds no machine code goes to [`Dispatch`].

mod assembly;
mod body;
mod c_names;
#[cfg(backend)]
mod catcher;
mod compile;
mod cpp;
mod entry;
pub(crate) mod fault;
mod globals;
mod layout;
#[cfg(all(backend, target_env = "gnu"))]
mod libraries;
mod load;
pub(super) mod memory;
mod names;
mod origin;
mod passes;
mod relocate;
mod resolve;
mod retire;
mod services;
mod stack;
mod startup;
mod thread_locals;
mod unit;
mod x87;

use std::any::Any;
use std::ffi::OsStr;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;

pub(super) use body::{Body, Ir};
pub(super) use cpp::replaces_operator_new;
pub(super) use entry::{Definition, Dispatch, Entry, Host, HostCall};
pub(super) use fault::Whereabouts;
pub(super) use load::Loaded;
pub(super) use origin::Origin;
pub(super) use services::Flag;
pub(super) use stack::DataStack;
pub(super) use unit::{Scale, Unit};

use super::system::{self, Libraries, Process, Stub, ThreadVariable, lock};
use super::{EngineKind, EngineOptions, Stats, TraceLog};
use crate::Result;
use crate::ir::Symbol;
use globals::Globals;
use names::Names;
use retire::Retired;
use startup::Startup;

pub(super) struct Program {
    pub options: EngineOptions,
    pub process: Process,
    pub startup: Startup,
    services: services::Services,
    /// Set once a module needs `native` in place of `auto`.
    is_native: AtomicBool,
    /// Whether hot code is compiled again, for which a function's IR stays.
    pub recompiles: AtomicBool,
    /// Counts the changes after which what was derived from the program may be out of date.
    generation: AtomicU64,
    tables: Mutex<Tables>,
    #[cfg(backend)]
    catchers: Mutex<catcher::Catchers>,
    stats: Mutex<Stats>,
    pub traces: Mutex<Vec<TraceLog>>,
    dispatcher: Weak<dyn Dispatch>,
}

/// What only loading changes.
#[derive(Default)]
struct Tables {
    names: Names,
    libraries: Libraries,
    globals: Globals,
    thread_locals: Vec<Arc<ThreadVariable>>,
    /// What was assembled. Its addresses may be stored anywhere, so it stays.
    assembled: Vec<system::Pages>,
    retired: Retired,
    /// The last table that [`Program::run_passes`] made for a user's pass.
    scope: Option<Arc<passes::Scope>>,
    /// How many units have been loaded.
    units: u64,
    habits: c_names::Habits,
}

impl Program {
    /// `dispatcher` is to own the program.
    pub fn new(options: EngineOptions, dispatcher: Weak<dyn Dispatch>) -> Self {
        system::prepare();
        Self {
            options,
            process: Process::new(dispatcher.clone()),
            startup: Startup::default(),
            services: services::Services::default(),
            is_native: AtomicBool::new(false),
            recompiles: AtomicBool::new(false),
            generation: AtomicU64::new(0),
            tables: Mutex::default(),
            #[cfg(backend)]
            catchers: Mutex::default(),
            stats: Mutex::default(),
            traces: Mutex::default(),
            dispatcher,
        }
    }

    /// The kind in the options, unless the program needs another.
    #[inline]
    pub fn kind(&self) -> EngineKind {
        if self.is_native.load(Ordering::Relaxed) { EngineKind::Native } else { self.options.kind }
    }

    #[inline]
    pub fn generation(&self) -> u64 {
        self.generation.load(Ordering::Acquire)
    }

    /// Where machine code can read the [`generation`](Self::generation).
    pub fn generation_address(&self) -> usize {
        self.generation.as_ptr().expose_provenance()
    }

    fn next_generation(&self) {
        self.generation.fetch_add(1, Ordering::AcqRel);
        self.process.frozen.changes.fetch_add(1, Ordering::SeqCst);
    }

    /// The function that the host means by `name`.
    pub fn function(&self, name: &str) -> Result<Arc<Entry>> {
        lock(&self.tables).names.function(name).cloned()
    }

    /// The address of a function or of a global that is not `internal`, which anybody may then use.
    pub fn address(&self, name: &str) -> Result<usize> {
        let names = &mut lock(&self.tables).names;
        let entry = names.symbol(name)?.clone();
        names.expose([entry.clone()]);
        Ok(match entry.is_thread_local {
            // SAFETY: the address of such an entry is that of its image.
            true => unsafe { system::thread_address(entry.address()) },
            false => entry.address(),
        })
    }

    /// The body of the function at `address`, if that is one of this program's, in IR.
    pub fn body_at(&self, address: usize) -> Option<Arc<Body>> {
        let owner: Arc<dyn Any + Send + Sync> = Stub::owner_at(address)?;
        let entry = owner.downcast::<Entry>().ok()?;
        entry.belongs_to(&self.dispatcher).then(|| entry.body())?
    }

    /// The symbol of the function at `address`, if `unit` defines it.
    pub fn symbol_at(&self, address: usize, unit: &Arc<Unit>) -> Option<Symbol> {
        self.body_at(address).filter(|body| Arc::ptr_eq(&body.unit, unit)).map(|body| body.symbol)
    }

    /// All functions that have a body in IR, in the order in which they were loaded.
    pub fn bodies(&self) -> Vec<Arc<Body>> {
        lock(&self.tables).names.bodies()
    }

    /// Nothing can throw here, so an `invoke` needs no code.
    #[cfg(not(backend))]
    pub fn catcher(&self, _: &Unit, _: &crate::ir::Function, _: crate::ir::Inst) -> Result<usize> {
        Ok(0)
    }

    pub fn load_library(&self, path: &Path) -> Result<()> {
        system::aside(system::enable_unwinding);
        lock(&self.tables).libraries.add(path)
    }

    /// A C `argv` that lives as long as the program.
    pub fn make_argv(&self, args: &[impl AsRef<OsStr>]) -> Result<u64> {
        let texts: Vec<_> = args.iter().map(|arg| arg.as_ref().as_encoded_bytes()).collect();
        lock(&self.tables).globals.add_strings(&texts)
    }

    pub fn stats(&self) -> impl std::ops::DerefMut<Target = Stats> {
        lock(&self.stats)
    }

    /// Runs `work` [aside](system::aside), and counts its time as compiling.
    pub fn timed<T>(&self, work: impl FnOnce() -> T) -> T {
        system::aside(|| {
            let start = Instant::now();
            let result = work();
            self.stats().compile_time += start.elapsed();
            result
        })
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // Entries hold bodies, whose units hold entries. All are cut loose first, so no drop goes deep.
        let definitions: Vec<_> = {
            let tables = lock(&self.tables);
            tables.names.entries().map(|entry| entry.replace(None)).collect()
        };
        drop(definitions);
    }
}
