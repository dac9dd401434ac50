//! `dse`: removes stores that nothing can read.
//!
//! ```text
//! store i64 1, %p
//! store i64 2, %p        =>     store i64 2, %p
//! store i64 3, %slot            ret
//! ret
//! ```
//!
//! A write is dead if on every path its bytes are overwritten, or its slot ends, before anything may
//! read them. Whoever catches a trap may read all but the stack. The pass walks backwards with a short
//! list of what is about to be overwritten, and assumes nothing about the next round of a loop.

use irtool::analysis::{Aliases, Location};
use irtool::prelude::*;

/// How many locations are kept in mind.
const LIMIT: usize = 16;

struct Dse;

register_pass!(function "dse", "Removes stores that are overwritten or never read", Dse);

/// What lies ahead of some point, on every path.
#[derive(Clone, Default)]
struct Ahead {
    overwritten: Vec<Location>,
    /// Whether the function returns with no read on the way.
    returns: bool,
}

impl FunctionPass for Dse {
    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        eliminate(func, cx);
        Ok(())
    }
}

pub(super) fn eliminate(func: &mut Function, cx: &mut Context) {
    // Any call could go back to where that one returned, and read the slots.
    if func.calls_returns_twice() {
        return;
    }
    let (cfg, aliases) = (func.cfg(), func.aliases());
    let unread: IdSet<Value> =
        func.slots().map(|inst| func.result(inst)).filter(|&slot| !is_read(func, slot)).collect();
    let is_never_read = |at: &Location| at.slot().is_some_and(|slot| unread.contains(slot));
    let mut at_top = IdMap::<Block, Ahead>::new();
    for &block in cfg.reverse_postorder().iter().rev() {
        let mut ahead = Ahead::meet(cfg.successors(block).iter().map(|&next| &at_top[next]));
        for inst in func.block_inst_list(block).into_iter().rev() {
            let written = Location::written_by(func, inst);
            if written.is_some_and(|at| ahead.makes_dead(&at) || is_never_read(&at)) {
                func.remove(inst);
                cx.count("writes removed", 1);
            } else {
                ahead.step_back(func, &aliases, inst, written);
            }
        }
        at_top[block] = ahead;
    }
}

/// Whether anything is done with the slot but writing it.
fn is_read(func: &Function, slot: Value) -> bool {
    let mut pending = vec![slot];
    while let Some(address) = pending.pop() {
        for user in func.users(address) {
            match func.view(user) {
                (Op::Ptradd, _) => pending.push(func.result(user)),
                (Op::Store(_), &[source, _]) | (Op::Memcpy | Op::Memset, &[_, source, _])
                    if source != address => {}
                (Op::LifetimeStart | Op::LifetimeEnd, _) => {}
                _ => return true,
            }
        }
    }
    false
}

impl Ahead {
    fn meet<'a>(mut ways: impl Iterator<Item = &'a Self>) -> Self {
        let mut all = ways.next().cloned().unwrap_or_default();
        for way in ways {
            all.overwritten.retain(|location| way.makes_dead(location));
            all.returns &= way.returns;
        }
        all
    }

    fn makes_dead(&self, location: &Location) -> bool {
        self.returns && location.slot().is_some()
            || self.overwritten.iter().any(|later| later.covers(location))
    }

    fn step_back(
        &mut self,
        func: &Function,
        aliases: &Aliases,
        inst: Inst,
        written: Option<Location>,
    ) {
        let effects = func.effects(inst);
        if self.overwritten.len() < LIMIT {
            self.overwritten.extend(written);
        }
        if effects.may_trap() {
            self.overwritten.retain(|location| location.slot().is_some());
        }
        if effects.reads_memory() {
            self.overwritten.retain(|location| !aliases.may_read(func, inst, location));
        }
        self.returns = matches!(func.op(inst), Op::Ret) || self.returns && !effects.reads_memory();
    }
}
