//! `llvm.lifetime.start` and `llvm.lifetime.end`, which are kept only where they can save much stack.
//!
//! clang marks every local variable, and nearly all of those end up in registers.

use super::Body;
use crate::Result;
use crate::ir::{Access, Function, IdSet, Inst, Op, Value};

/// The slots that stay in memory must take this many bytes for their markers to be kept.
const MIN_BYTES: u64 = 256;

#[derive(Default)]
pub(super) struct Lifetimes {
    /// Whether the frame is large enough. The first marker decides that for all.
    pub are_wanted: Option<bool>,
    markers: Vec<Inst>,
}

impl Body<'_> {
    /// Reads the arguments of `llvm.lifetime.<name>`.
    pub(super) fn lifetime_marker(&mut self, name: &str) -> Result<()> {
        let func = &self.emit.func;
        let is_large = || bytes(func, |_| true) >= MIN_BYTES;
        if !*self.lifetimes.are_wanted.get_or_insert_with(is_large) {
            return self.cursor.skip_arguments();
        }
        let op = if name.starts_with("start") { Op::LifetimeStart } else { Op::LifetimeEnd };
        // Before LLVM 22 a size comes first, which LLVM itself does not rely on.
        if let Some((address, _)) = self.arguments()?.last() {
            self.lifetimes.markers.push(self.emit.build().effect(op, &address.parts));
        }
        Ok(())
    }

    /// Removes the markers that the whole body shows to be of no use.
    pub(super) fn prune_lifetime_markers(&mut self) {
        let (func, markers) = (&mut self.emit.func, &self.lifetimes.markers);
        if markers.is_empty() {
            return;
        }
        // Older versions could mark a slot through any pointer to it.
        let names_slot = |&marker: &Inst| match *func.operands(marker) {
            [address] => matches!(func.def_view(address), Some((Op::Alloca(..), _))),
            _ => false,
        };
        let is_marked = |slot| func.users(slot).any(|user| func.op(user).is_lifetime_marker());
        let kept: IdSet<Value> = slots(func)
            .map(|(slot, _)| slot)
            .filter(|&slot| is_marked(slot) && !is_variable(func, slot))
            .collect();
        let is_worth_it =
            bytes(func, |slot| kept.contains(slot)) >= MIN_BYTES && markers.iter().all(names_slot);
        for &marker in markers {
            if !is_worth_it || !kept.contains(func.operands(marker)[0]) {
                func.remove(marker);
            }
        }
    }
}

/// The address and the size of each slot in the frame.
fn slots(func: &Function) -> impl Iterator<Item = (Value, u64)> {
    let slot = |inst| func.static_alloca(inst).map(|(size, _)| (func.result(inst), size));
    func.block_insts(func.entry()).filter_map(slot)
}

fn bytes(func: &Function, counts: impl Fn(Value) -> bool) -> u64 {
    slots(func).filter(|&(slot, _)| counts(slot)).map(|(_, size)| size).fold(0, u64::saturating_add)
}

/// Whether `slot` is only loaded and stored, and so will become a register.
fn is_variable(func: &Function, slot: Value) -> bool {
    func.users(slot).all(|user| match func.view(user) {
        (Op::Load(Access::Plain), _) => true,
        (Op::Store(Access::Plain), &[value, _]) => value != slot,
        (op, _) => op.is_lifetime_marker(),
    })
}
