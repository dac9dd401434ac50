//! The pipeline language: `mem2reg,fixpoint(fold,dce),print<loops>`.

use std::fmt;

use super::instruments::Stage;
use super::lookalikes::{Lookalike, lookalike};
use super::presets::{Point, default_pipeline};
use super::{Pass, PassInfo, Registry};
use crate::{Error, Result};

/// A list of passes, ready to run. It displays as text that parses to the same list.
#[derive(Clone, Default)]
pub struct Pipeline {
    pub(super) steps: Vec<Step>,
    notes: Vec<String>,
}

#[derive(Clone)]
pub(super) enum Step {
    Pass(Instance),
    /// Repeats until nothing changes.
    Fixpoint(Vec<Step>),
}

/// One mention of a pass in a pipeline.
#[derive(Clone)]
pub(super) struct Instance {
    pub info: PassInfo,
    /// The full name with its parameters.
    pub label: String,
    pub pass: Pass,
}

impl Instance {
    pub fn stage(&self) -> Stage<'_> {
        Stage { name: self.info.name(), label: &self.label }
    }

    /// Whether this and `other` are passes of one plugin.
    pub fn shares_plugin_with(&self, other: Option<&Step>) -> bool {
        let Some(Step::Pass(other)) = other else { return false };
        self.info.plugin().is_some_and(|plugin| other.info.plugin() == Some(plugin))
    }
}

impl Step {
    /// Whether this can run on each function alone.
    pub fn is_local(&self) -> bool {
        match self {
            Step::Pass(instance) => matches!(instance.pass, Pass::Function(_)),
            Step::Fixpoint(steps) => steps.iter().all(Step::is_local),
        }
    }

    /// The first pass in it that runs a user's code.
    pub fn foreign_pass(&self) -> Option<&Instance> {
        match self {
            Step::Pass(instance) => {
                let runs_command = instance.info.name().starts_with("exec");
                (runs_command || !instance.info.is_built_in).then_some(instance)
            }
            Step::Fixpoint(steps) => steps.iter().find_map(Step::foreign_pass),
        }
    }

    /// Whether this runs a plugin that cannot read a vector type.
    pub fn is_older_than_vectors(&self) -> bool {
        match self {
            Step::Pass(instance) => instance.info.is_older_than_vectors(),
            Step::Fixpoint(steps) => steps.iter().any(Step::is_older_than_vectors),
        }
    }
}

impl Pipeline {
    /// Parses a pipeline of the built-in passes and those that this program registers.
    ///
    /// The pass `exec<…>` runs any command, so `text` must come from someone who may do that.
    pub fn parse(text: &str) -> Result<Self> {
        Registry::new().parse(text)
    }

    /// Remarks for the user, such as that one pass stands in for another.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Whether there is nothing to run.
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// The passes, in the order in which they are written.
    pub fn passes(&self) -> impl Iterator<Item = &PassInfo> {
        let mut pending: Vec<_> = self.steps.iter().rev().collect();
        std::iter::from_fn(move || {
            loop {
                match pending.pop()? {
                    Step::Pass(instance) => return Some(&instance.info),
                    Step::Fixpoint(steps) => pending.extend(steps.iter().rev()),
                }
            }
        })
    }

    /// Refuses a pipeline that cannot run on each function alone.
    pub(crate) fn require_local(&self) -> Result<()> {
        match self.steps.iter().all(Step::is_local) {
            true => Ok(()),
            false => Err(Error::new(format!(
                "`{self}` needs the whole module, and here it gets one function"
            ))),
        }
    }

    /// Whether it runs no code of a user's, and so needs no checking.
    #[cfg(feature = "exec")]
    pub(crate) fn is_built_in(&self) -> bool {
        self.passes().all(|pass| pass.is_built_in)
    }

    /// Splits off the passes at the start that are built in, and have one of these `names`.
    pub(crate) fn split_off_first(&mut self, names: &[&str]) -> Self {
        let is_named = |info: &PassInfo| info.is_built_in && names.contains(&info.name());
        let count = self
            .steps
            .iter()
            .take_while(|step| matches!(step, Step::Pass(it) if is_named(&it.info)))
            .count();
        Self { steps: self.steps.drain(..count).collect(), notes: Vec::new() }
    }

    /// Splits off the function passes at the end, which can wait until a function is needed.
    pub fn split_off_function_passes(&mut self) -> Self {
        let start = self.steps.iter().rposition(|step| !step.is_local()).map_or(0, |at| at + 1);
        Self { steps: self.steps.split_off(start), notes: Vec::new() }
    }
}

impl Registry {
    /// Parses a pipeline of these passes.
    pub fn parse(&self, text: &str) -> Result<Pipeline> {
        let mut parser = Parser { registry: self, text, rest: text, notes: Vec::new() };
        let steps = parser.list(0)?;
        match parser.rest.chars().next() {
            None => Ok(Pipeline { steps, notes: parser.notes }),
            Some(other) => Err(parser.error(parser.rest, format!("expected `,`, found `{other}`"))),
        }
    }
}

pub(super) fn ends_name(c: char) -> bool {
    c.is_whitespace() || ",()<>".contains(c)
}

const MAX_NESTING: usize = 16;
/// Each multiplies the runs of passes that undo each other.
const MAX_FIXPOINTS: usize = 2;

/// How deep `fixpoint` nests in `steps`.
fn fixpoints(steps: &[Step]) -> usize {
    let depth = |step: &Step| match step {
        Step::Pass(_) => 0,
        Step::Fixpoint(inner) => 1 + fixpoints(inner),
    };
    steps.iter().map(depth).max().unwrap_or(0)
}

struct Parser<'a> {
    registry: &'a Registry,
    text: &'a str,
    rest: &'a str,
    notes: Vec<String>,
}

impl<'a> Parser<'a> {
    fn list(&mut self, depth: usize) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        self.rest = self.rest.trim_start();
        let mut more = !self.rest.is_empty() && !self.rest.starts_with(')');
        while more {
            steps.extend(self.element(depth)?);
            more = self.eat(',');
        }
        Ok(steps)
    }

    fn element(&mut self, depth: usize) -> Result<Vec<Step>> {
        let start = self.rest;
        let end = start.find(ends_name);
        let (name, rest) = start.split_at(end.unwrap_or(start.len()));
        if name.is_empty() {
            return Err(self.error(start, "expected the name of a pass"));
        }
        self.rest = rest;
        let params = if self.eat('<') { Some(self.params()?) } else { None };
        if !self.eat('(') {
            return self.resolve(name, params).map_err(|error| self.locate(error, start));
        }
        if depth == MAX_NESTING {
            return Err(self.error(start, format!("groups nest more than {MAX_NESTING} deep")));
        }
        let inner = self.list(depth + 1)?;
        if !self.eat(')') {
            return Err(self.error(self.rest, "expected `,` or `)`"));
        }
        match name {
            "fixpoint" if params.is_some() => {
                Err(self.error(start, "`fixpoint` has no parameters"))
            }
            "fixpoint" if fixpoints(&inner) == MAX_FIXPOINTS => {
                Err(self.error(start, format!("`fixpoint` nests more than {MAX_FIXPOINTS} deep")))
            }
            "fixpoint" => Ok(vec![Step::Fixpoint(inner)]),
            // The runner groups passes by itself.
            "function" | "module" | "cgscc" | "loop" | "loop-mssa" => Ok(inner),
            _ => Err(self
                .error(start, format!("`{name}` cannot hold other passes"))
                .with_help("parameters go in angle brackets, as in `inline<threshold=80>`")),
        }
    }

    /// Reads up to the `>` that ends the element. Any other `>`, or one in quotes, is plain text.
    fn params(&mut self) -> Result<&'a str> {
        let text = self.rest;
        let mut quote = None;
        for (at, c) in text.char_indices() {
            match (c, quote) {
                ('\'' | '"', None) => quote = Some(c),
                (_, Some(open)) if c == open => quote = None,
                ('>', None) => {
                    let after = text[at + 1..].trim_start();
                    if after.is_empty() || after.starts_with([',', '(', ')']) {
                        self.rest = after;
                        return Ok(&text[..at]);
                    }
                }
                _ => {}
            }
        }
        Err(self.error(text, "the closing `>` is missing"))
    }

    fn resolve(&mut self, name: &str, params: Option<&str>) -> Result<Vec<Step>> {
        if name == "default" {
            return self.preset(params);
        }
        let Some(info) = self.registry.find(name)? else { return self.stand_in(name, params) };
        if let [_, hidden, ..] = self.registry.candidates(name)[..]
            && hidden.plugin().is_some()
        {
            let theirs = hidden.full_name();
            self.notes.push(format!("`{name}` is the built-in pass; the plugin's is `{theirs}`"));
        }
        let name = info.full_name();
        let pass = info.make(params.unwrap_or(""));
        let pass = pass.map_err(|error| error.context(format!("pass `{name}`")))?;
        let label = params.map_or_else(|| name.clone(), |params| format!("{name}<{params}>"));
        Ok(vec![Step::Pass(Instance { info: info.clone(), label, pass })])
    }

    /// The passes of `default<…>`, with those that the plugins have placed.
    fn preset(&self, level: Option<&str>) -> Result<Vec<Step>> {
        let parts = level.and_then(default_pipeline).ok_or_else(|| {
            Error::new("`default` needs a level").with_help("write `default<O0>`, `<O1>` or `<O2>`")
        })?;
        let mut steps = Vec::new();
        for ((point, _), part) in Point::ALL.into_iter().zip(parts) {
            for text in self.registry.placed_at(point).chain([part]) {
                steps.extend(self.registry.parse(text)?.steps);
            }
        }
        Ok(steps)
    }

    /// What runs for a name that no pass has. The parameters of LLVM's passes mean nothing here.
    fn stand_in(&mut self, name: &str, params: Option<&str>) -> Result<Vec<Step>> {
        match lookalike(name) {
            Some(Lookalike::Alias(ours)) => self.resolve(ours, params),
            Some(Lookalike::Nearest(ours)) => {
                self.notes
                    .push(format!("there is no `{name}`; running `{ours}`, the nearest pass"));
                Ok(self.registry.parse(ours)?.steps)
            }
            Some(Lookalike::Needless(reason)) => {
                self.notes.push(format!("`{name}` has nothing to do here: {reason}"));
                Ok(Vec::new())
            }
            _ => Err(self.unknown(name)),
        }
    }

    fn unknown(&self, name: &str) -> Error {
        if !cfg!(feature = "passes") {
            return Error::new(format!("there is no `{name}`: this irtool has no built-in passes"))
                .with_help(
                    "give the dependency on irtool `features = [\"passes\"]` in `Cargo.toml`",
                );
        }
        let error = Error::new(format!("unknown pass `{name}`"));
        let error = match lookalike(name) {
            Some(Lookalike::Synonym(ours)) => error.with_help(format!("did you mean `{ours}`?")),
            Some(Lookalike::Missing(advice)) => error.with_help(advice),
            _ if name == "fixpoint" => error.with_help("write `fixpoint(fold,dce)`"),
            _ if name.contains(';') => error.with_help("passes are separated by commas"),
            _ if default_pipeline(name).is_some() => {
                error.with_help(format!("did you mean `default<{name}>`?"))
            }
            _ => error.with_suggestion(
                name,
                self.registry.passes().flat_map(|pass| [pass.name().to_owned(), pass.full_name()]),
            ),
        };
        error.with_help("`-print-passes` lists them all")
    }

    fn eat(&mut self, mark: char) -> bool {
        let rest = self.rest.trim_start();
        let after = rest.strip_prefix(mark);
        self.rest = after.map_or(rest, str::trim_start);
        after.is_some()
    }

    fn error(&self, rest: &str, message: impl Into<String>) -> Error {
        self.locate(Error::new(message), rest)
    }

    fn locate(&self, error: Error, rest: &str) -> Error {
        error.at_offset("<pipeline>", self.text, self.text.len() - rest.len())
    }
}

impl fmt::Display for Pipeline {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write_steps(out, &self.steps)
    }
}

impl fmt::Debug for Pipeline {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "Pipeline({self})")
    }
}

fn write_steps(out: &mut fmt::Formatter, steps: &[Step]) -> fmt::Result {
    for (index, step) in steps.iter().enumerate() {
        out.write_str(if index == 0 { "" } else { "," })?;
        match step {
            Step::Pass(instance) => out.write_str(&instance.label)?,
            Step::Fixpoint(steps) => {
                out.write_str("fixpoint(")?;
                write_steps(out, steps)?;
                out.write_str(")")?;
            }
        }
    }
    Ok(())
}
