//! Constructors and destructors, with the priorities that order them among those of other modules.
//!
//! A module's own list always runs in its order. So a pass may edit the list without knowing of
//! priorities: an entry that stands before an earlier priority takes that one.

use std::collections::BTreeMap;

use super::{Declaration, Extension, IdMap, Module, Symbol};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hook {
    Constructor,
    Destructor,
}

/// Constructors run from the least to the greatest, and destructors the other way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Priority {
    /// Before those of shared libraries. Only for a constructor.
    Preinit,
    Numbered(u32),
    Default,
}

impl Hook {
    pub const ALL: [Self; 2] = [Self::Constructor, Self::Destructor];
}

impl Declaration {
    /// One for each time that the function is listed. Those that are missing are the default.
    fn priorities(&self, hook: Hook) -> &[Priority] {
        let stated = self.extensions.iter().find_map(|extension| match extension {
            Extension::Priorities(kind, list) if *kind == hook => Some(list.as_slice()),
            _ => None,
        });
        stated.unwrap_or_default()
    }
}

impl Module {
    /// The list in the order of an ELF array: by rising priority, and so destructors last to first.
    pub(crate) fn hooks(&self, hook: Hook) -> Vec<(Priority, Symbol)> {
        let functions: Vec<_> = match hook {
            Hook::Constructor => self.constructors().to_vec(),
            Hook::Destructor => self.destructors().iter().rev().copied().collect(),
        };
        let mut seen = IdMap::<Symbol, usize>::new();
        let mut list = Vec::new();
        for symbol in functions {
            let stated = self.symbols().get(symbol).map_or(&[][..], |it| it.priorities(hook));
            list.push((stated.get(seen[symbol]).copied().unwrap_or(Priority::Default), symbol));
            seen[symbol] += 1;
        }
        let mut latest = Priority::Default;
        for (priority, _) in list.iter_mut().rev() {
            latest = latest.min(*priority);
            *priority = latest;
        }
        list
    }

    /// The inverse of [`hooks`](Self::hooks). It sorts the list, and keeps the order of equals.
    pub(crate) fn set_hooks(&mut self, hook: Hook, mut list: Vec<(Priority, Symbol)>) {
        list.sort_by_key(|&(priority, _)| priority);
        let mut stated = BTreeMap::<Symbol, Vec<Priority>>::new();
        for &(priority, symbol) in &list {
            let priorities = stated.entry(symbol).or_default();
            priorities.extend(Some(priority).filter(|&it| it != Priority::Default));
        }
        for (symbol, priorities) in stated {
            self.remove_facts(
                symbol,
                |it| matches!(it, Extension::Priorities(of, _) if *of == hook),
            );
            if !priorities.is_empty() {
                self.set_fact(symbol, Extension::Priorities(hook, priorities));
            }
        }
        let functions = list.into_iter().map(|(_, symbol)| symbol);
        match hook {
            Hook::Constructor => *self.constructors_mut() = functions.collect(),
            Hook::Destructor => *self.destructors_mut() = functions.rev().collect(),
        }
    }
}

/// A section whose contents are addresses of constructors or destructors.
#[derive(Clone, Copy)]
#[cfg_attr(
    not(feature = "llvm"),
    expect(dead_code, reason = "the verifier only asks if it is one")
)]
pub(crate) struct HookSection {
    pub hook: Hook,
    pub priority: Priority,
    /// The old `.ctors` and `.dtors` count the other way, and the linker turns their contents round.
    pub is_reversed: bool,
}

impl HookSection {
    pub fn from_name(name: &str) -> Option<Self> {
        let (stem, suffix) =
            name.strip_prefix('.').map(|it| it.split_once('.').unwrap_or((it, "")))?;
        let (hook, is_reversed) = match stem {
            "init_array" | "preinit_array" => (Hook::Constructor, false),
            "fini_array" => (Hook::Destructor, false),
            "ctors" => (Hook::Constructor, true),
            "dtors" => (Hook::Destructor, true),
            _ => return None,
        };
        let priority = match suffix.parse::<u32>() {
            _ if stem == "preinit_array" => Priority::Preinit,
            Ok(number) if is_reversed => Priority::Numbered(65535u32.saturating_sub(number)),
            Ok(number) => Priority::Numbered(number),
            Err(_) => Priority::Default,
        };
        Some(Self { hook, priority, is_reversed })
    }
}

#[cfg(any(feature = "exec", feature = "llvm"))]
impl Hook {
    /// The name of the section that holds hooks of this priority.
    pub fn section(self, priority: Priority) -> String {
        let stem = match self {
            Self::Constructor => ".init_array",
            Self::Destructor => ".fini_array",
        };
        match priority {
            Priority::Preinit => ".preinit_array".into(),
            Priority::Numbered(number) => format!("{stem}.{number}"),
            Priority::Default => stem.into(),
        }
    }
}
