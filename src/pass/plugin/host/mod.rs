//! The host's side: stands in for a plugin's passes. Nothing that comes back is taken unverified.

mod editing;

use std::sync::{Arc, Mutex, PoisonError};

use super::dialect::{Dialect, placements, states_vectors};
use super::library::Library;
use super::wire::{self, Extended, Fault, Reply, Request, Version};
use super::{decode, encode, remarks};
use crate::ir::{Function, Id, IdSet, Module, Op, Symbol, Symbols};
use crate::pass::context::Output;
use crate::pass::restore::{Anchor, Channel, PlainCalls, Restorer};
use crate::pass::{Context, FunctionPass, ModuleContext, ModulePass, Needs, Pass, Point};
use crate::text::print_function;
use crate::transform::scalarize::without_vectors;
use crate::{Error, Result, parallel};
pub use editing::Stay;

/// A loaded plugin.
pub struct Plugin {
    pub name: String,
    pub library: Library,
    pub passes: Vec<Offer>,
    /// The passes that it puts into the presets, with their parameters.
    pub placed: Vec<(Point, String)>,
    dialect: Dialect,
}

/// A pass that a plugin has.
pub struct Offer {
    pub name: String,
    pub description: String,
    pub is_module_pass: bool,
}

impl Plugin {
    /// Asks a library for its name and passes.
    pub fn new(library: Library) -> Result<Self> {
        let doing = format!("the plugin `{}`", library.path().display());
        let bytes = library.call(&Request::Describe, &[], &doing);
        let (Reply::Described { plugin, passes }, extensions) = reply(library.version(), &bytes)?
        else {
            return Err(unasked());
        };
        let dialect = Dialect::stated(library.version(), &extensions).map_err(damaged)?;
        let offer = |pass: &wire::Pass| Offer {
            name: pass.name.to_owned(),
            description: pass.description.to_owned(),
            is_module_pass: pass.is_module_pass,
        };
        let passes = passes.iter().map(offer).collect();
        let placed = placements(&extensions)?;
        Ok(Self { name: plugin.to_owned(), library, passes, placed, dialect })
    }

    /// Has the plugin make one of its passes.
    pub fn make(self: &Arc<Self>, name: &str, is_module_pass: bool, params: &str) -> Result<Pass> {
        let title = format!("pass `{}::{name}`", self.name);
        let bytes = self.library.call(&Request::Create { pass: name, params }, &[], &title);
        let (Reply::Created { pass, needs_ssa, needs_plain }, extensions) =
            reply(self.dialect.version, &bytes)?
        else {
            return Err(unasked());
        };
        let held = Held::new(self, pass);
        let knows_vectors = self.reads_vectors() && states_vectors(&extensions);
        let proxy = Proxy { held, title, needs: Needs::new(needs_ssa, needs_plain), knows_vectors };
        Ok(if is_module_pass { Pass::module(proxy) } else { Pass::function(proxy) })
    }

    /// Whether it can read vector types, even if its passes want no vector instructions.
    pub fn reads_vectors(&self) -> bool {
        self.dialect.knows_op(Op::Vector)
    }

    /// Sends the `symbols`, unless the plugin can ask for them, and gives the reply.
    fn declare(&self, symbols: &Symbols) -> Vec<u8> {
        if self.dialect.has_columns {
            return self.library.call(&Request::DeclareLater, &[], &self.title());
        }
        let mut table = encode::symbols(symbols, &self.dialect);
        let extensions = encode::symbol_extensions(symbols, &self.dialect);
        // Only where one function is all that the runner has, as in an engine, are any left by now.
        if !self.reads_vectors() {
            encode::hide_vectors(&mut table, symbols);
        }
        if !self.dialect.knows_x87() {
            super::x87::hide_results(&mut table, symbols);
        }
        self.library.call(&Request::Declare(table), &extensions, &self.title())
    }

    /// If the plugin cannot read them, the pass that has asked fails.
    fn supply(&self, handle: wire::Handle, symbols: &Symbols) {
        let request = Request::Supply(handle, encode::symbols(symbols, &self.dialect));
        let extensions = encode::symbol_extensions(symbols, &self.dialect);
        self.library.call(&request, &extensions, &self.title());
    }

    fn reply<'a>(&self, bytes: &'a [u8]) -> Result<Reply<'a>> {
        reply(self.dialect.version, bytes).map(|(reply, _)| reply)
    }

    /// Puts back what the plugin was not shown.
    fn restorer(&self) -> Restorer<'_> {
        Restorer { channel: Channel::Wire, shown: &self.dialect.words }
    }

    fn title(&self) -> String {
        format!("the plugin `{}`", self.name)
    }
}

/// Something that a plugin holds for us.
struct Held {
    plugin: Arc<Plugin>,
    handle: wire::Handle,
    is_released: bool,
}

impl Held {
    fn new(plugin: &Arc<Plugin>, handle: wire::Handle) -> Self {
        Self { plugin: plugin.clone(), handle, is_released: false }
    }

    /// For a request that releases the handle.
    fn give_up(mut self) -> wire::Handle {
        self.is_released = true;
        self.handle
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        if !self.is_released {
            self.plugin.library.call(&Request::Release(self.handle), &[], &self.plugin.title());
        }
    }
}

/// The plugins that have been sent one symbol table, so that it crosses once for all functions.
#[derive(Default)]
pub struct Declared(Mutex<Vec<Held>>);

/// Either what was asked for, or a word that is newer than the plugin.
type Understood<T> = std::result::Result<T, String>;

impl Declared {
    fn to(&self, plugin: &Arc<Plugin>, symbols: &Symbols) -> Result<Understood<wire::Handle>> {
        let mut sent = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(held) = sent.iter().find(|held| Arc::ptr_eq(&held.plugin, plugin)) {
            return Ok(Ok(held.handle));
        }
        match plugin.reply(&plugin.declare(symbols))? {
            Reply::Declared(handle) => {
                sent.push(Held::new(plugin, handle));
                Ok(Ok(handle))
            }
            Reply::Unknown(word) => Ok(Err(word.to_owned())),
            _ => Err(unasked()),
        }
    }
}

/// Runs a pass that is in a plugin.
struct Proxy {
    held: Held,
    title: String,
    needs: Needs,
    knows_vectors: bool,
}

impl Proxy {
    /// Encodes a request about one function.
    fn message(&self, request: &Request, cx: &Context) -> Vec<u8> {
        let dialect = &self.held.plugin.dialect;
        let extensions = dialect.layout().into_iter().chain(remarks::request(&cx.output));
        wire::to_message(dialect.version, request, &Vec::from_iter(extensions))
    }

    /// Gives the reply. The plugin knows the symbols of `cx` by the handle `declared`.
    fn send(
        &self,
        message: &[u8],
        func: &Function,
        declared: wire::Handle,
        cx: &Context,
    ) -> Vec<u8> {
        let doing = [&self.title, " on @", func.name()].concat();
        let (plugin, symbols) = (&*self.held.plugin, cx.symbols());
        plugin.library.send(message, &doing, &|| plugin.supply(declared, symbols))
    }

    fn run_on_function(&self, func: &mut Function, cx: &mut Context) -> Result<Understood<()>> {
        let plugin = &self.held.plugin;
        if !plugin.dialect.knows_x87() && crate::ir::x87::is_used(func, cx.symbols()) {
            return Ok(Err("x87".to_owned()));
        }
        let symbols = match cx.declared.to(plugin, cx.symbols())? {
            Ok(handle) => handle,
            Err(word) => return Ok(Err(word)),
        };
        if plugin.dialect.can_edit() {
            return self.edit_function(func, symbols, cx);
        }
        let function = &encode::function(func, &plugin.dialect);
        let request = Request::RunOnFunction { pass: self.held.handle, symbols, function };
        let bytes = self.send(&self.message(&request, cx), func, symbols, cx);
        self.take_function(reply(plugin.dialect.version, &bytes)?, func, cx)
    }

    /// Takes a reply that has the whole function, if that has changed.
    fn take_function(
        &self,
        (answer, extensions): Extended<Reply>,
        func: &mut Function,
        cx: &mut Context,
    ) -> Result<Understood<()>> {
        let plugin = &self.held.plugin;
        let (output, changed) = match answer {
            Reply::RanOnFunction(output, changed) => (output, changed),
            Reply::Unknown(word) => return Ok(Err(word.to_owned())),
            _ => return Err(unasked()),
        };
        if let Some(changed) = changed {
            let new = decode::function(&plugin.dialect, changed);
            let mut new = new.map_err(|fault| invalid(fault.into()))?;
            if (new.name(), new.signature()) != (func.name(), func.signature()) {
                return Err(invalid(Error::new("the function's name or signature has changed")));
            }
            verify(&new, cx.symbols())?;
            if plugin.dialect.can_edit() {
                cx.output.is_verified = true;
            } else {
                plugin.restorer().function(func, &mut new, cx.symbols());
            }
            *func = new;
            cx.output.replaced_function = true;
        }
        take_output(&mut cx.output, output, &extensions).map(Ok)
    }

    fn run_on_module(&self, module: &mut Module, cx: &mut ModuleContext) -> Result<()> {
        let plugin = &self.held.plugin;
        let size = |(_, func): &(Symbol, &Function)| func.value_bound();
        let encode = |(symbol, func)| (symbol, encode::function(func, &plugin.dialect));
        let bodies = parallel::map(module.functions().collect(), size, encode);
        let sent = encode::module(module, &bodies, &plugin.dialect);
        let request = Request::RunOnModule { pass: self.held.handle, module: sent };
        let mut extensions = encode::symbol_extensions(module.symbols(), &plugin.dialect);
        extensions.extend(plugin.dialect.layout());
        extensions.extend(remarks::request(&cx.output));
        let doing = format!("{} on the module", self.title);
        let bytes = plugin.library.call(&request, &extensions, &doing);
        let (output, sent) = match reply(plugin.dialect.version, &bytes)? {
            (Reply::RanOnModule(output, sent), extensions) => (output, (sent, extensions)),
            (Reply::Unknown(word), _) => return Err(Error::new(too_old(word))),
            _ => return Err(unasked()),
        };
        *module = merge(plugin, module, &sent).map_err(invalid)?;
        take_output(&mut cx.output, output, &sent.1)
    }
}

impl FunctionPass for Proxy {
    fn needs(&self) -> Needs {
        self.needs
    }

    fn knows_vectors(&self) -> bool {
        self.knows_vectors
    }

    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        let hides = !self.held.plugin.dialect.knows_tail_calls();
        let plain = hides.then(|| PlainCalls::in_function(func, cx.symbols()));
        let outcome = self.run_on_function(func, cx);
        if let Some(warning) = plain.and_then(|it| it.restore_function(func, cx.symbols())) {
            cx.print(format_args!("warning: on @{}, {} {warning}", func.name(), self.title));
        }
        if let Err(word) = outcome? {
            let (pass, name) = (&self.title, func.name());
            cx.print(format_args!("warning: {pass} skips @{name}: {}", too_old(&word)));
        }
        Ok(())
    }
}

impl ModulePass for Proxy {
    fn needs(&self) -> Needs {
        self.needs
    }

    fn knows_vectors(&self) -> bool {
        self.knows_vectors
    }

    fn run(&self, module: &mut Module, cx: &mut ModuleContext) -> Result<()> {
        let plugin = &self.held.plugin;
        let hides = !plugin.dialect.knows_tail_calls();
        let plain = hides.then(|| PlainCalls::in_module(module));
        let mut run = |module: &mut Module| {
            Anchor::around(module, &plugin.dialect.words, |module| self.run_on_module(module, cx))
        };
        let mut run = |module: &mut Module| match plugin.dialect.knows_x87() {
            true => run(module),
            false => super::x87::without_results(module, &mut run),
        };
        let outcome =
            if plugin.reads_vectors() { run(module) } else { without_vectors(module, run) };
        if let Some(warning) = plain.and_then(|it| it.restore_module(module)) {
            cx.print(format_args!("warning: {} {warning}", self.title));
        }
        outcome
    }
}

/// The module that was `sent` back, with the unchanged functions of `old`.
fn merge(
    plugin: &Plugin,
    old: &Module,
    (sent, extensions): &Extended<wire::Module>,
) -> Result<Module> {
    let mut new = decode::module(&plugin.dialect, sent, extensions)?;
    let changed = sent.bodies.iter().map(|&(number, _)| Symbol::from_index(number as usize));
    let changed: IdSet<Symbol> = changed.collect();
    for (symbol, func) in new.functions_mut().1.filter(|(symbol, _)| !changed.contains(*symbol)) {
        if let Some(unchanged) = old.function(symbol) {
            func.clone_from(unchanged);
        }
    }
    new.verify().map_err(|error| {
        let mut functions = new.functions().map(|(_, func)| func);
        match functions.find(|func| func.verify(new.symbols()).as_ref() == Err(&error)) {
            Some(func) => reject(error, func, new.symbols()),
            None => error,
        }
    })?;
    plugin.restorer().module(old, &mut new, |symbol| changed.contains(symbol));
    new.verify_declarations().map(|()| new)
}

/// Decodes a reply. One that reports a failure becomes that error.
fn reply(version: Version, bytes: &[u8]) -> Result<Extended<'_, Reply<'_>>> {
    let (reply, extensions) = wire::from_message(version, bytes).map_err(damaged)?;
    if !matches!(reply, Reply::RanOnModule(..)) {
        extensions.iter().try_for_each(decode::skip)?;
    }
    match reply {
        Reply::Failed { message, location, help } => {
            let error = help.into_iter().fold(Error::new(message), Error::with_help);
            Err(location
                .into_iter()
                .fold(error, |error, (file, line, at)| error.at(file, line, at)))
        }
        other => Ok((other, extensions)),
    }
}

fn take_output(ours: &mut Output, theirs: wire::Output, more: &[wire::Extension]) -> Result<()> {
    ours.text.push_str(theirs.text);
    theirs.counters.iter().for_each(|&(name, amount)| ours.count(name.to_owned().into(), amount));
    remarks::decode(more, ours).map_err(damaged)
}

fn verify(func: &Function, symbols: &Symbols) -> Result<()> {
    func.verify(symbols).map_err(|error| invalid(reject(error, func, symbols)))
}

/// Keeps the text of the invalid function, for whoever asks to see it.
fn reject(error: Error, func: &Function, symbols: &Symbols) -> Error {
    symbols
        .locate_function(error, func.name())
        .with_rejected(func.name(), print_function(func, symbols))
}

fn too_old(word: &str) -> String {
    format!("the plugin was built with an irtool that has no `{word}`")
}

fn damaged(fault: Fault) -> Error {
    Error::from(fault).context("the plugin's reply is damaged")
}

fn invalid(error: Error) -> Error {
    error.context("it left invalid IR")
}

fn unasked() -> Error {
    Error::new("the plugin's reply does not fit the request")
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Unknown(word) => Error::new(format!("`{word}` is not known to this irtool"))
                .with_help("the plugin was built with a newer one"),
            Fault::Malformed(why) => Error::new(why),
        }
    }
}
