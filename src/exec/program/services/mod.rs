//! What a language's runtime asks of an engine: roots for its collector, and interrupts.
//!
//! Both become ordinary IR, once, after a function's passes. So every engine and every trace has them.

mod call_order;
mod interrupts;
mod lower_roots;
mod polls;
mod root_stack;
mod stop;

use std::sync::OnceLock;

pub(crate) use interrupts::Flag;

use super::c_names::Habits;
use super::resolve::Uses;
use super::unit::Link;
use super::{Body, Program, Tables};
use crate::ir::{Datum, Function, Global, Id, Linkage, Module, Symbol, Symbols};
use crate::transform::{self, root_marker};
use crate::{Error, Result};
use call_order::CallOrder;
use interrupts::Interrupts;
use lower_roots::Roots;
use polls::Polls;
use root_stack::RootStack;

/// Each is set up by the first module that needs it.
#[derive(Default)]
pub(super) struct Services {
    roots: OnceLock<RootStack>,
    interrupts: OnceLock<Interrupts>,
}

/// How the functions of one unit reach them.
pub(super) struct Hooks {
    roots: Option<Roots>,
    polls: Option<Polls>,
}

impl Program {
    /// Sets up what a new module needs. Its `habits` include those of the earlier ones.
    pub(super) fn start_services(
        &self,
        tables: &mut Tables,
        symbols: &Symbols,
        uses: &Uses,
        habits: Habits,
    ) -> Result<()> {
        let marker = symbols.find(root_marker::NAME);
        marker.map(|it| check_marker(it, symbols, uses)).transpose()?;
        let has_roots = marker.is_some() || self.services.roots.get().is_some();
        if has_roots && habits.may_switch_stacks {
            return Err(Error::new("a program that switches stacks cannot have roots"));
        }
        if has_roots && self.services.roots.get().is_none() {
            _ = self.services.roots.set(RootStack::new(self, tables)?);
        }
        if self.options.interruptible {
            self.interrupts()?;
        }
        Ok(())
    }

    /// Gives a module that has been linked the symbols for that. They stand for the engine's own memory.
    pub(super) fn add_hooks(
        &self,
        module: &mut Module,
        links: &mut Vec<Link>,
    ) -> Option<Box<Hooks>> {
        let roots = self.services.roots.get().map(|stack| {
            let global = add_global(module, links, "irtool.roots", root_stack::SIZE, stack.image);
            module.set_thread_local(global, true);
            let marker = module.symbols().find(root_marker::NAME);
            Roots { marker, stack: global, overflow: stack.overflow.address() }
        });
        let polls = self.services.interrupts.get().map(|it| Polls {
            order: CallOrder::of(module),
            flag: add_global(module, links, "irtool.interrupt", 4, it.flag.address()),
            stop: it.stop.address(),
        });
        (roots.is_some() || polls.is_some()).then(|| Box::new(Hooks { roots, polls }))
    }
}

/// Refuses the uses of the marker with which a mark could get lost.
fn check_marker(marker: Symbol, symbols: &Symbols, uses: &Uses) -> Result<()> {
    let fault = if symbols[marker].linkage() != Linkage::Weak {
        // Its calls may have been inlined.
        "is the engine's, and cannot be defined"
    } else if uses.taken.contains(marker) {
        "can only be called by name"
    } else {
        return Ok(());
    };
    let error = Error::new(format!("`@{}` {fault}", root_marker::NAME));
    Err(symbols.locate(error, symbols[marker].position()))
}

fn add_global(
    module: &mut Module,
    links: &mut Vec<Link>,
    stem: &str,
    size: u64,
    address: usize,
) -> Symbol {
    let (name, global) = (module.unused_name(stem), Global::variable([Datum::Zero(size)]));
    let symbol = module.define_global(&name, global).expect("the name is unused");
    module.set_linkage(symbol, Linkage::Internal);
    links.resize(module.symbols().bound(), Link::Unused);
    links[symbol.index()] = Link::Data(address);
    symbol
}

/// Adds the roots and polls to `func`, the IR of `body` after its passes.
pub(super) fn instrument(func: &mut Function, body: &Body, symbols: &Symbols) -> Result<()> {
    let Some(Hooks { roots, polls }) = body.unit.hooks.get().map(|it| &**it) else { return Ok(()) };
    let roots = roots.as_ref().filter(|it| it.concern(func));
    if roots.is_some() || polls.is_some() {
        transform::expand_fused(func);
        transform::remove_unreachable_blocks(func);
        transform::to_ssa(func);
    }
    let slots = roots.map(|it| it.take_marks(func, symbols)).transpose()?;
    polls.iter().for_each(|it| it.insert(func, body.symbol, symbols));
    roots.zip(slots).inspect(|(it, slots)| it.lower(func, slots));
    debug_assert_eq!(func.verify(symbols), Ok(()));
    Ok(())
}
