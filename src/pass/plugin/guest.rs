//! The plugin's side: answers the host's requests with the passes registered here.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};

use super::wire::{self, Fault, Handle, Reply, Request};
use super::{decode, encode};
use crate::Error;
use crate::ir::{Id, IdMap, Module, Symbol};
use crate::pass::context::Output;
use crate::pass::{Context, ModuleContext, Pass, Registry};

/// Why a request was not carried out.
enum Refusal {
    Failed(Error),
    Unknown(String),
}

type Result<T> = std::result::Result<T, Refusal>;

/// Gives the reply to a request. No panic leaves it, since that would end the host.
pub fn answer(plugin: &str, request: &[u8]) -> Vec<u8> {
    match quietly_catching(|| carry_out(plugin, wire::from_message(request)?)) {
        Ok(reply) => reply,
        Err(Refusal::Unknown(word)) => wire::to_message(&Reply::Unknown(&word)),
        Err(Refusal::Failed(error)) => wire::to_message(&Reply::Failed {
            message: error.message(),
            location: error.location(),
            help: error.help().iter().map(String::as_str).collect(),
        }),
    }
}

fn carry_out(plugin: &str, request: Request) -> Result<Vec<u8>> {
    match request {
        Request::Describe => Ok(describe(plugin)),
        Request::Create { pass, params } => create(pass, params),
        Request::Declare(symbols) => {
            let handle = hold(Held::Symbols(Arc::new(decode::symbols(&symbols)?)));
            Ok(wire::to_message(&Reply::Declared(handle)))
        }
        Request::RunOnFunction { pass, symbols, function } => {
            run_on_function(pass, symbols, function)
        }
        Request::RunOnModule { pass, module } => run_on_module(pass, &module),
        Request::Release(handle) => {
            // The pass's destructor runs without the lock.
            let released = held().remove(&handle);
            drop(released);
            Ok(wire::to_message(&Reply::Released))
        }
    }
}

fn describe(plugin: &str) -> Vec<u8> {
    let registry = Registry::without_built_in_passes();
    let passes = registry.passes().map(|pass| wire::Pass {
        name: pass.name(),
        description: pass.description(),
        is_module_pass: pass.is_module_pass(),
    });
    wire::to_message(&Reply::Described { plugin, passes: passes.collect() })
}

fn create(name: &str, params: &str) -> Result<Vec<u8>> {
    let registry = Registry::without_built_in_passes();
    let pass =
        registry.find(name)?.ok_or(Fault::Malformed("there is no such pass"))?.make(params)?;
    let (needs_ssa, needs_plain) = (pass.needs().ssa(), pass.needs().plain());
    Ok(wire::to_message(&Reply::Created { pass: hold(Held::Pass(pass)), needs_ssa, needs_plain }))
}

fn run_on_function(pass: Handle, symbols: Handle, sent: &[u8]) -> Result<Vec<u8>> {
    let (Some(Held::Pass(Pass::Function(pass))), Some(Held::Symbols(module))) =
        (fetch(pass), fetch(symbols))
    else {
        return Err(WRONG_HANDLE.into());
    };
    let mut func = decode::function(sent)?;
    let declared = Default::default();
    let mut cx = Context::new(module.symbols(), &declared);
    pass.run(&mut func, &mut cx)?;
    let bytes = encode::function(&func);
    let changed = (bytes != sent).then_some(&*bytes);
    Ok(wire::to_message(&Reply::RanOnFunction(output(&cx.output), changed)))
}

fn run_on_module(pass: Handle, sent: &wire::Module) -> Result<Vec<u8>> {
    let Some(Held::Pass(Pass::Module(pass))) = fetch(pass) else { return Err(WRONG_HANDLE.into()) };
    let mut module = decode::module(sent)?;
    let mut cx = ModuleContext { output: Output::default() };
    pass.run(&mut module, &mut cx)?;

    let mut before = IdMap::<Symbol, &[u8]>::new();
    sent.bodies.iter().for_each(|&(number, bytes)| before[Id::from_index(number as usize)] = bytes);
    let after = module.functions().map(|(symbol, func)| (symbol, encode::function(func)));
    let changed: Vec<_> = after.filter(|(symbol, bytes)| before[*symbol] != bytes).collect();
    Ok(wire::to_message(&Reply::RanOnModule(output(&cx.output), encode::module(&module, &changed))))
}

fn output(output: &Output) -> wire::Output<'_> {
    let counters = output.counters.iter().map(|(name, amount)| (&**name, *amount)).collect();
    wire::Output { counters, text: &output.text }
}

/// What a handle stands for.
#[derive(Clone)]
enum Held {
    Pass(Pass),
    /// A module with only its declarations.
    Symbols(Arc<Module>),
}

const WRONG_HANDLE: Fault = Fault::Malformed("a handle is unknown or of the wrong kind");

fn held() -> MutexGuard<'static, BTreeMap<Handle, Held>> {
    static HELD: Mutex<BTreeMap<Handle, Held>> = Mutex::new(BTreeMap::new());
    HELD.lock().unwrap_or_else(PoisonError::into_inner)
}

fn hold(item: Held) -> Handle {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    let handle = NEXT.fetch_add(1, Ordering::Relaxed);
    held().insert(handle, item);
    handle
}

fn fetch(handle: Handle) -> Option<Held> {
    held().get(&handle).cloned()
}

thread_local! {
    static IS_ANSWERING: Cell<bool> = const { Cell::new(false) };
    /// Where the latest panic was raised.
    static PANIC_PLACE: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Turns a panic into an error, which the host reports once, and in a fixed order of functions.
fn quietly_catching<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            let wants_trace = std::env::var_os("RUST_BACKTRACE").is_some_and(|value| value != "0");
            if wants_trace || !IS_ANSWERING.get() || !cfg!(panic = "unwind") {
                usual(panic);
            }
            if let Some(place) = panic.location().filter(|_| IS_ANSWERING.get()) {
                PANIC_PLACE.set(format!(" at {place}"));
            }
        }));
    });
    IS_ANSWERING.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    IS_ANSWERING.set(false);
    outcome.unwrap_or_else(|payload| {
        Err(Error::from_panic(&*payload)
            .context(format!("it panicked{}", PANIC_PLACE.take()))
            .into())
    })
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<Fault> for Refusal {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Unknown(word) => Self::Unknown(word),
            Fault::Malformed(why) => Self::Failed(Error::new(why).context("a bad request")),
        }
    }
}
