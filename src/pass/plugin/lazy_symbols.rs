//! A module's symbols in a plugin, which are decoded when a pass first asks for them. Many passes never do.

use std::sync::OnceLock;

use super::decode;
use super::wire::{self, Version};
use crate::ir::{Module, Symbols};

pub struct LazySymbols {
    bytes: Vec<u8>,
    /// It has only its declarations.
    module: OnceLock<Module>,
}

impl LazySymbols {
    pub(super) fn read(module: Module) -> Self {
        Self { bytes: Vec::new(), module: module.into() }
    }

    /// The `bytes` must come from a host with our [vocabulary](super::columns::vocabulary).
    pub(super) fn unread(bytes: &[u8]) -> Self {
        Self { bytes: bytes.to_vec(), module: OnceLock::new() }
    }

    pub fn get(&self) -> &Symbols {
        let read = || {
            let (sent, extensions) = wire::from_extended(Version::NEWEST, &self.bytes)?;
            decode::symbols(&sent, &extensions)
        };
        self.module.get_or_init(|| read().expect("the host has our vocabulary")).symbols()
    }
}
