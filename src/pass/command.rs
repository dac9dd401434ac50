//! `exec<COMMAND>` and `exec-json<COMMAND>`: a pass in any language.
//!
//! A shell runs the command, with the module on its standard input, and what it prints replaces the
//! module. Its standard error is ours.

use std::io::{self, Write};
use std::process::{Command, Stdio};

use super::{ModuleContext, ModulePass, Params};
use crate::ir::Module;
use crate::{Error, Result, register_pass, text};

type Writer = fn(&Module, &mut dyn Write) -> io::Result<()>;
type Parser = fn(&str, &str) -> Result<Module>;

struct Exec {
    command: String,
    write: Writer,
    parse: Parser,
}

register_pass!(module "exec", "Pipes the module as text through <COMMAND>", |params| {
    Exec::new(params, text::write_module, text::parse)
});

register_pass!(module "exec-json", "Pipes the module as JSON through <COMMAND>", |params| {
    Exec::new(params, text::write_json, text::parse_json)
});

impl Exec {
    fn new(params: &mut Params, write: Writer, parse: Parser) -> Result<Self> {
        match params.text().trim() {
            "" => Err(Error::new("the command is missing").with_help("write `exec<./my-pass>`")),
            command => Ok(Self { command: command.to_owned(), write, parse }),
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
}

impl ModulePass for Exec {
    fn run(&self, module: &mut Module, _: &mut ModuleContext) -> Result<()> {
        let mut input = Vec::new();
        let output = (self.write)(module, &mut input).and_then(|()| self.pipe(&input));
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
        let new = text::decode(output.stdout).and_then(|text| (self.parse)(&text, "<output>"));
        *module = new.map_err(|error| error.context("the command printed invalid IR"))?;
        Ok(())
    }
}
