//! A hook around each step of a pipeline, for tools that bisect or record it.

use std::fmt;
use std::time::Duration;

use crate::ir::{Function, Module, Symbols};
use crate::text::print_function;
use crate::{Error, Result};

/// Sees each step that bisection does not skip. With a bisection limit, they come one at a time.
pub trait Observer: Sync {
    /// Called as `pass` is about to run.
    fn before(&self, pass: &str, subject: Subject);

    /// Called with the time that the pass took, or with its error. The subject may be invalid.
    fn after(&self, pass: &str, subject: Subject, outcome: Result<Duration, &Error>);
}

/// What a pass runs on. It displays as its text.
pub enum Subject<'a> {
    /// One function, and the symbols of its module.
    Function(&'a mut Function, &'a Symbols),
    /// A whole module.
    Module(&'a mut Module),
}

impl Subject<'_> {
    /// Checks the rules of the IR.
    pub fn verify(&self) -> Result<()> {
        match self {
            Self::Function(func, symbols) => func.verify(symbols),
            Self::Module(module) => module.verify(),
        }
    }

    /// Visits the function, or each function of the module.
    pub fn for_each_function(&mut self, mut visit: impl FnMut(&mut Function, &Symbols)) {
        match self {
            Self::Function(func, symbols) => visit(func, symbols),
            Self::Module(module) => {
                let (symbols, functions) = module.functions_mut();
                functions.for_each(|(_, func)| visit(func, symbols));
            }
        }
    }

    pub(super) fn symbols(&self) -> &Symbols {
        match self {
            Self::Function(_, symbols) => symbols,
            Self::Module(module) => module.symbols(),
        }
    }

    pub(super) fn describe(&self) -> String {
        match self {
            Self::Function(func, _) => format!("@{}", func.name()),
            Self::Module(_) => "the module".to_owned(),
        }
    }

    /// The text of the functions named in `filter`, or of everything if it is empty.
    pub(super) fn print(&mut self, filter: &[String]) -> String {
        if filter.is_empty() {
            return self.to_string();
        }
        let mut text = String::new();
        self.for_each_function(|func, symbols| {
            if filter.iter().any(|name| name == func.name()) {
                text += &print_function(func, symbols);
            }
        });
        text
    }
}

impl fmt::Display for Subject<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Function(func, symbols) => out.write_str(&print_function(func, symbols)),
            Self::Module(module) => module.fmt(out),
        }
    }
}
