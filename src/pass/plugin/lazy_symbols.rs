//! A module's symbols in a plugin. They cross when a pass first asks for them, which many passes never do.

use std::sync::{Mutex, OnceLock, PoisonError};

use super::Caller;
use super::wire::WANTS_SYMBOLS;
use crate::ir::{Module, Symbols};
use crate::pass::context::FetchSymbols;

/// Each module has only its declarations.
#[derive(Default)]
pub struct LazySymbols {
    module: OnceLock<Module>,
    /// What the host has supplied, until the thread that asked for it goes on.
    supplied: Mutex<Option<Module>>,
}

impl LazySymbols {
    pub fn at_hand(module: Module) -> Self {
        Self { module: module.into(), supplied: Mutex::default() }
    }

    pub fn supply(&self, module: Module) {
        *self.supplied.lock().unwrap_or_else(PoisonError::into_inner) = Some(module);
    }

    /// For the time of one call.
    pub fn asking<'a>(&'a self, host: &'a Caller) -> impl FetchSymbols {
        (self, host)
    }
}

impl FetchSymbols for (&LazySymbols, &Caller) {
    fn fetch(&self) -> &Symbols {
        let (LazySymbols { module, supplied }, host) = self;
        let ask = || {
            host.send(&WANTS_SYMBOLS);
            let supplied = supplied.lock().unwrap_or_else(PoisonError::into_inner).take();
            supplied.expect("the host has supplied the symbols")
        };
        module.get_or_init(ask).symbols()
    }
}
