//! `exec<COMMAND>` and `exec-json<COMMAND>`: a pass in any language.
//!
//! A shell runs the command, with the module on its standard input, and what it prints replaces the
//! module. Its standard error is ours. A command need not know extensions, so they are hidden from it
//! and put back afterwards, but for the passes `…-with-hints`. Only those, too, get vectors, and `floor`
//! and its like, as they are. With `nonssa;` before the command, it gets copies in place of phis.

use std::io::{self, Write};
use std::process::{Command, Stdio};

use super::restore::{Anchor, Channel, PlainCalls, Restorer};
use super::{ModuleContext, ModulePass, Needs, Params, Pipeline};
use crate::ir::{DebugInfo, Extension, Extensions, Function, Module};
use crate::transform::floats;
use crate::transform::scalarize::without_vectors;
use crate::{Error, Result, register_pass, text};

struct Exec {
    command: String,
    channel: Channel,
    shows_extensions: bool,
    wants_nonssa: bool,
}

register_pass!(module "exec", "Pipes the module as text through <COMMAND>", |params| {
    Exec::new(params, Channel::Text)
});

register_pass!(module "exec-json", "Pipes the module as JSON through <COMMAND>", |params| {
    Exec::new(params, Channel::Json)
});

register_pass!(module "exec-with-hints", "As `exec`, but the command sees the hints", |params| {
    Ok(Exec { shows_extensions: true, ..Exec::new(params, Channel::Text)? })
});

register_pass!(module "exec-json-with-hints", "As `exec-json`, but the command sees the hints", |params| {
    Ok(Exec { shows_extensions: true, ..Exec::new(params, Channel::Json)? })
});

impl Exec {
    fn new(params: &mut Params, channel: Channel) -> Result<Self> {
        let text = params.text().trim();
        let rest = text.strip_prefix("nonssa").and_then(|rest| rest.trim_start().strip_prefix(';'));
        match rest.unwrap_or(text).trim() {
            "" => Err(Error::new("the command is missing").with_help("write `exec<./my-pass>`")),
            command => Ok(Self {
                command: command.to_owned(),
                channel,
                shows_extensions: false,
                wants_nonssa: rest.is_some(),
            }),
        }
    }

    fn pipe(&self, input: &[u8]) -> io::Result<std::process::Output> {
        let [shell, flag] = if cfg!(windows) { ["cmd", "/C"] } else { ["sh", "-c"] };
        let mut command = Command::new(shell);
        command.args([flag, &self.command]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn()?;
        let feed = child.stdin.take();
        std::thread::scope(|scope| {
            // A command may print before it has read all, or never read all: its status decides.
            scope.spawn(|| feed.map(|mut feed| feed.write_all(input)));
            child.wait_with_output()
        })
    }

    /// The module that the command makes of `module`.
    fn filter(&self, module: &Module) -> Result<Module> {
        let is_json = self.channel == Channel::Json;
        let write = if is_json { text::write_json } else { text::write_module };
        let parse = if is_json { text::parse_json } else { text::parse };
        let mut input = Vec::new();
        let output = write(module, &mut input).and_then(|()| self.pipe(&input));
        let output =
            output.map_err(|error| Error::new(format!("cannot run the command: {error}")))?;
        if !output.status.success() {
            return Err(Error::new(format!("the command ended with {}", output.status)));
        }
        // That would parse as an empty module.
        if output.stdout.trim_ascii().is_empty() && !input.is_empty() {
            return Err(Error::new("the command printed nothing")
                .with_help("it must print the whole module, changed or not"));
        }
        let new = text::decode(output.stdout).and_then(|text| parse(&text, "<output>"));
        new.map_err(|error| error.context("the command printed invalid IR"))
    }
}

impl ModulePass for Exec {
    fn needs(&self) -> Needs {
        if self.wants_nonssa { Needs::Plain } else { Needs::PlainSsa }
    }

    fn knows_vectors(&self) -> bool {
        self.shows_extensions
    }

    fn run(&self, module: &mut Module, cx: &mut ModuleContext) -> Result<()> {
        if self.shows_extensions {
            return self.replace(module);
        }
        let plain = PlainCalls::in_module(module);
        let outcome = without_vectors(module, |module| self.replace(module));
        if let Some(warning) = plain.restore_module(module) {
            cx.print(format_args!("warning: the command {warning}"));
        }
        outcome
    }
}

impl Exec {
    fn replace(&self, module: &mut Module) -> Result<()> {
        if !self.shows_extensions {
            module.functions_mut().1.for_each(|(_, func)| floats::expand_where(func, |_, _| true));
        }
        if self.wants_nonssa {
            let (out_of_ssa, (symbols, mut functions)) =
                (Pipeline::parse("out-of-ssa")?, module.functions_mut());
            functions.try_for_each(|(_, func)| out_of_ssa.run_on_function(func, symbols))?;
        }
        let has_hints = |func: &Function| {
            func.may_have_hints() || func.has_lifetime_markers() || !func.debug_info().is_empty()
        };
        let has_extensions = module.functions().any(|(_, func)| has_hints(func))
            || module.symbols().file_table().directories().next().is_some()
            || module.symbols().iter().any(|(_, declared)| !declared.extensions().is_empty());
        if self.shows_extensions || !has_extensions {
            *module = self.filter(module)?;
            return Ok(());
        }
        Anchor::around(module, &[], |module| {
            let mut new = self.filter(&without_extensions(module))?;
            Restorer { channel: self.channel, shown: &[] }.module(module, &mut new, |_| true);
            new.verify_declarations().map_err(|it| it.context("the command printed invalid IR"))?;
            *module = new;
            Ok(())
        })
    }
}

fn without_extensions(module: &Module) -> Module {
    let mut plain = module.clone();
    plain.forget_directories();
    for (symbol, _) in module.symbols().iter() {
        // Without this fact, a `thread_address` would not be valid.
        plain.remove_facts(symbol, |fact| *fact != Extension::ThreadLocal);
    }
    for (_, func) in plain.functions_mut().1 {
        func.remove_lifetime_markers();
        func.set_debug_info(DebugInfo::NONE);
        func.hinted_insts().into_iter().for_each(|it| func.set_extensions(it, Extensions::NONE));
    }
    plain
}
