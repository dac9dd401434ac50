//! Constructors and destructors, from LLVM's lists and from the sections that the loader runs.

use rustc_hash::FxHashMap;

use super::types::Ty;
use crate::ir::{Datum, Global, Hook, HookSection, Module, Priority, Symbol, Type};

/// LLVM's number for [`Priority::Default`].
const DEFAULT_PRIORITY: u32 = 65535;

#[derive(Default)]
pub(super) struct Hooks {
    /// With their names, in the order of their first entries.
    sections: Vec<(String, HookSection, Vec<Symbol>)>,
    by_name: FxHashMap<String, usize>,
}

impl Hooks {
    /// Reads the `{ priority, function, data }` entries of `llvm.global_ctors` or `llvm.global_dtors`.
    pub fn add_list(&mut self, hook: Hook, list: &Global, ty: &Ty) {
        let stride = ty.member(1).map_or(list.size(), |(offset, _)| offset);
        for (offset, datum) in list.pieces().filter(|(at, _)| at.checked_rem(stride) == Some(8)) {
            if let (Some(Datum::Scalar(number)), &Datum::Address(function, _)) =
                (list.read(offset - 8, Type::I32), datum)
            {
                let priority = match number.bits() as u32 {
                    DEFAULT_PRIORITY.. => Priority::Default,
                    number => Priority::Numbered(number),
                };
                let section = HookSection { hook, priority, is_reversed: false };
                self.add(&hook.section(priority), section, function);
            }
        }
    }

    /// Reads a global in the `section` of this `name`. That is read-only by the time any hook runs.
    pub fn add_global(&mut self, name: &str, section: HookSection, global: &Global) {
        global.referenced_symbols().for_each(|function| self.add(name, section, function));
    }

    fn add(&mut self, name: &str, section: HookSection, function: Symbol) {
        let index = *self.by_name.entry(name.to_owned()).or_insert_with(|| {
            self.sections.push((name.to_owned(), section, Vec::new()));
            self.sections.len() - 1
        });
        self.sections[index].2.push(function);
    }

    /// Lists them as a linker would.
    pub fn install(mut self, module: &mut Module) {
        self.sections.sort_by_cached_key(|(name, section, _)| {
            let is_numbered = matches!(section.priority, Priority::Numbered(_));
            (section.priority, is_numbered.then(|| name.clone()))
        });
        for hook in Hook::ALL {
            let mut list = Vec::new();
            for (_, section, functions) in self.sections.iter_mut().filter(|it| it.1.hook == hook) {
                if section.is_reversed {
                    functions.reverse();
                }
                list.extend(functions.iter().map(|&function| (section.priority, function)));
            }
            module.set_hooks(hook, list);
        }
    }
}
