//! The plugin's side: answers the host's requests with the passes registered here.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};

use super::dialect::{Dialect, pass_statement, placement};
use super::edits::{self, InstNumbers};
use super::lazy_symbols::LazySymbols;
use super::spare::Spare;
use super::wire::{self, Fault, Handle, Reply, Request, Subject, Version};
use super::{Caller, columns, decode, encode, remarks};
use crate::Error;
use crate::ir::{Function, Id, IdMap, Symbol};
use crate::pass::context::Output;
use crate::pass::{Context, ModuleContext, Pass, Point, Registry};

/// Why a request was not carried out.
enum Refusal {
    Failed(Error),
    Unknown(String),
}

type Result<T> = std::result::Result<T, Refusal>;

/// Sends the reply to a request, in its version. No panic leaves it, since that would end the host.
pub fn answer(plugin: &str, placed: &[(Point, &str)], request: &[u8], host: &Caller) {
    let version = wire::version_of(request).unwrap_or(Version::NEWEST);
    let message = |reply: &Reply| wire::to_message(version, reply, &[]);
    let outcome = quietly_catching(|| {
        let (request, extensions) = wire::from_message(version, request)?;
        let dialect = Dialect::of_request(version, &extensions);
        Guest { plugin, placed, dialect, host }.carry_out(request, &extensions)
    });
    host.send(&match outcome {
        Ok(reply) => reply,
        Err(Refusal::Unknown(word)) => message(&Reply::Unknown(&word)),
        Err(Refusal::Failed(error)) => {
            let help = error.help().iter().map(String::as_str).collect();
            message(&Reply::Failed { message: error.message(), location: error.location(), help })
        }
    });
}

struct Guest<'a> {
    plugin: &'a str,
    placed: &'a [(Point, &'a str)],
    dialect: &'a Dialect,
    host: &'a Caller,
}

impl Guest<'_> {
    fn carry_out(&self, request: Request, extensions: &[wire::Extension]) -> Result<Vec<u8>> {
        use Request::{Declare, RunOnModule, Supply};
        if !matches!(request, Declare(_) | Supply(..) | RunOnModule { .. }) {
            extensions.iter().try_for_each(decode::skip)?;
        }
        match request {
            Request::Describe => Ok(self.describe()),
            Request::Create { pass, params } => self.create(pass, params),
            Request::Declare(symbols) => {
                Ok(self.declare(LazySymbols::at_hand(decode::symbols(&symbols, extensions)?)))
            }
            Request::DeclareLater => Ok(self.declare(LazySymbols::default())),
            Request::Supply(handle, sent) => {
                let Some(Held::Symbols(symbols)) = fetch(handle) else {
                    return Err(WRONG_HANDLE.into());
                };
                symbols.supply(decode::symbols(&sent, extensions)?);
                Ok(self.message(&Reply::Declared(handle), &[]))
            }
            Request::RunOnFunction { pass, symbols, function } => {
                let mut func = decode::function(self.dialect, function)?;
                let output = self.run(pass, symbols, &mut func, extensions)?;
                Ok(self.ran_on_function(&output, &func, function))
            }
            Request::EditFunction { pass, symbols, function, keep } => {
                self.edit_function(&function, keep, |func| {
                    self.run(pass, symbols, func, extensions)
                })
            }
            Request::RunOnModule { pass, module } => self.run_on_module(pass, &module, extensions),
            Request::Release(handle) => {
                // The pass's destructor runs without the lock.
                let released = held().remove(&handle);
                drop(released);
                Ok(self.message(&Reply::Released, &[]))
            }
        }
    }

    fn describe(&self) -> Vec<u8> {
        let registry = Registry::without_built_in_passes();
        let passes = registry.passes().map(|pass| wire::Pass {
            name: pass.name(),
            description: pass.description(),
            is_module_pass: pass.is_module_pass(),
        });
        let described = Reply::Described { plugin: self.plugin, passes: passes.collect() };
        let placements = self.placed.iter().map(placement);
        let known = [self.dialect.statement(), Dialect::vocabulary()];
        self.message(&described, &Vec::from_iter(placements.chain(known)))
    }

    fn create(&self, name: &str, params: &str) -> Result<Vec<u8>> {
        let registry = Registry::without_built_in_passes();
        let pass =
            registry.find(name)?.ok_or(Fault::Malformed("there is no such pass"))?.make(params)?;
        let (needs_ssa, needs_plain) = (pass.needs().ssa(), pass.needs().plain());
        let statement = pass_statement(pass.knows_vectors());
        let created = Reply::Created { pass: hold(Held::Pass(pass)), needs_ssa, needs_plain };
        Ok(self.message(&created, statement.as_slice()))
    }

    fn declare(&self, symbols: LazySymbols) -> Vec<u8> {
        self.message(&Reply::Declared(hold(Held::Symbols(Arc::new(symbols)))), &[])
    }

    /// The reply with the whole function, unless that is as `before`. A pass may have put back an equal name or
    /// block, and `fixpoint` must not take that for a change.
    fn ran_on_function(&self, said: &Output, func: &Function, before: &[u8]) -> Vec<u8> {
        let bytes = encode::function(func, self.dialect);
        let changed = (bytes != before).then_some(&*bytes);
        let remarks = Vec::from_iter(remarks::encode(said));
        self.message(&Reply::RanOnFunction(output(said), changed), &remarks)
    }

    fn edit_function(
        &self,
        subject: &Subject,
        keep: bool,
        run: impl FnOnce(&mut Function) -> Result<Output>,
    ) -> Result<Vec<u8>> {
        let (mut func, mut numbers) = self.take(subject)?;
        let old = match subject {
            Subject::Sent(_) | Subject::Columns(_) => func.copy_for_changes(Spare::Earlier.take()),
            // No bytes are at hand to compare a whole reply with.
            Subject::Kept(_) => func.clone(),
        };
        let said = run(&mut func)?;
        let edits = numbers.as_mut().and_then(|it| edits::encode(&old, &func, it, self.dialect));
        let (Some(edits), Some(numbers)) = (edits, numbers) else {
            let before = match subject {
                Subject::Sent(bytes) => bytes.to_vec(),
                Subject::Columns(sent) => wire::to_bytes(sent),
                Subject::Kept(_) => encode::function(&old, self.dialect),
            };
            return Ok(self.ran_on_function(&said, &func, &before));
        };
        let kept = keep.then(new_handle);
        let remarks = Vec::from_iter(remarks::encode(&said));
        let reply = self.message(&Reply::Edited { output: output(&said), edits, kept }, &remarks);
        match kept {
            Some(handle) => _ = held().insert(handle, Held::Function(Box::new((func, numbers)))),
            None => Spare::Edited.put(func),
        }
        Spare::Earlier.put(old);
        Ok(reply)
    }

    /// The function of a request. It has no numbers for edits if a value was listed twice.
    fn take(&self, subject: &Subject) -> Result<(Function, Option<InstNumbers>)> {
        let decoded = match subject {
            Subject::Sent(bytes) => decode::numbered_function(self.dialect, bytes)?,
            Subject::Columns(sent) => columns::decode(sent, Spare::Edited.take())?,
            Subject::Kept(handle) => {
                let Some(Held::Function(kept)) = held().remove(handle) else {
                    return Err(WRONG_HANDLE.into());
                };
                return Ok((kept.0, Some(kept.1)));
            }
        };
        let numbers = decoded.are_values_numbers.then(|| InstNumbers::of(&decoded.func));
        Ok((decoded.func, numbers))
    }

    fn run_on_module(
        &self,
        pass: Handle,
        sent: &wire::Module,
        extensions: &[wire::Extension],
    ) -> Result<Vec<u8>> {
        let Some(Held::Pass(Pass::Module(pass))) = fetch(pass) else {
            return Err(WRONG_HANDLE.into());
        };
        let mut module = decode::module(self.dialect, sent, extensions)?;
        let mut cx = ModuleContext::new(new_output(extensions));
        pass.run(&mut module, &mut cx)?;

        let mut before = IdMap::<Symbol, &[u8]>::new();
        for &(number, bytes) in &sent.bodies {
            before[Id::from_index(number as usize)] = bytes;
        }
        let encode = |(symbol, func)| (symbol, encode::function(func, self.dialect));
        let after = module.functions().map(encode);
        let changed: Vec<_> = after.filter(|(symbol, bytes)| before[*symbol] != bytes).collect();
        let ran =
            Reply::RanOnModule(output(&cx.output), encode::module(&module, &changed, self.dialect));
        let mut extensions = encode::symbol_extensions(module.symbols(), self.dialect);
        extensions.extend(remarks::encode(&cx.output));
        Ok(self.message(&ran, &extensions))
    }

    fn run(
        &self,
        pass: Handle,
        symbols: Handle,
        func: &mut Function,
        request: &[wire::Extension],
    ) -> Result<Output> {
        let (Some(Held::Pass(Pass::Function(pass))), Some(Held::Symbols(symbols))) =
            (fetch(pass), fetch(symbols))
        else {
            return Err(WRONG_HANDLE.into());
        };
        let (symbols, declared) = (symbols.asking(self.host), Default::default());
        let mut cx = Context::in_plugin(&symbols, &declared, new_output(request));
        pass.run(func, &mut cx)?;
        Ok(cx.output)
    }

    fn message(&self, reply: &Reply, extensions: &[wire::Extension]) -> Vec<u8> {
        wire::to_message(self.dialect.version, reply, extensions)
    }
}

fn new_output(request: &[wire::Extension]) -> Output {
    Output::new(remarks::are_requested(request))
}

fn output(output: &Output) -> wire::Output<'_> {
    let counters = output.counters.iter().map(|(name, amount)| (&**name, *amount)).collect();
    wire::Output { counters, text: &output.text }
}

/// What a handle stands for.
#[derive(Clone)]
enum Held {
    Pass(Pass),
    Symbols(Arc<LazySymbols>),
    /// A function that waits for its next pass.
    Function(Box<(Function, InstNumbers)>),
}

const WRONG_HANDLE: Fault = Fault::Malformed("a handle is unknown or of the wrong kind");

fn held() -> MutexGuard<'static, BTreeMap<Handle, Held>> {
    static HELD: Mutex<BTreeMap<Handle, Held>> = Mutex::new(BTreeMap::new());
    HELD.lock().unwrap_or_else(PoisonError::into_inner)
}

fn new_handle() -> Handle {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

fn hold(item: Held) -> Handle {
    let handle = new_handle();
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
    let was_answering = IS_ANSWERING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    IS_ANSWERING.set(was_answering);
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
