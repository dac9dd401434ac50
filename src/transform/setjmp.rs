//! Keeps registers in memory across a call that may return twice, such as `setjmp`.
//!
//! ```text
//!                                    store volatile i64 %x, %slot
//! call i32 @setjmp(ptr %b)     =>    call i32 @setjmp(ptr %b)
//!                                    %x.1 = load volatile i64 %slot
//! ret i64 %x                         ret i64 %x.1
//! ```
//!
//! No edge shows the way from a `longjmp` back to the call. Along it, a register that was equal to
//! another may have been assigned again, so what SSA form proves before the call is not true after it.

use super::repair_ssa;
use crate::ir::{Access, Attrs, Form, Function, IdMap, IdSet, Inst, Op, Value};

/// Whether [`save_changing`] has anything to do.
pub(crate) fn has_changing(func: &Function) -> bool {
    func.calls_returns_twice() && !changing(func).is_empty()
}

/// Saves the live registers that may be assigned after such a call. The others cannot change.
pub(super) fn save_changing(func: &mut Function) {
    if func.calls_returns_twice() {
        save(func, changing(func));
    }
}

/// Saves every live register, for a backend whose allocator will reuse what looks free.
#[cfg(any(feature = "exec", feature = "llvm"))]
pub(crate) fn save_all(func: &mut Function) {
    if func.calls_returns_twice() {
        let is_in_frame = |value| func.def(value).and_then(|def| func.static_alloca(def)).is_some();
        save(func, live_across(func, |value| !is_in_frame(value)));
    }
}

fn save(func: &mut Function, crossings: Vec<(Inst, Value)>) {
    let mut slots = IdMap::<Value, Option<Value>>::new();
    let mut saved = IdSet::new();
    for (call, register) in crossings {
        let ty = func.ty(register);
        let slot = *slots[register].get_or_insert_with(|| func.prepend(func.entry()).alloca(ty));
        func.before(call).effect(Op::Store(Access::Volatile), &[register, slot]);
        func.after(call).inst(Op::Load(Access::Volatile), &[slot], &[], &[register]);
        saved.insert(register);
    }
    if func.form() == Form::Ssa {
        repair_ssa(func, &saved);
    }
}

fn changing(func: &Function) -> Vec<(Inst, Value)> {
    let (mut assigned, mut seen) = (IdSet::new(), IdSet::new());
    let mut pending: Vec<_> = func.insts().filter(|&inst| returns_twice(func, inst)).collect();
    while let Some(inst) = pending.pop() {
        if seen.insert(inst) {
            assigned.extend(func.results(inst).iter().copied());
            pending.extend(func.next_inst(inst));
            if func.op(inst).is_terminator() {
                pending
                    .extend(func.block_operands(inst).iter().filter_map(|&to| func.first_inst(to)));
            }
        }
    }
    live_across(func, |register| assigned.contains(register))
}

/// Each such call, with each wanted register that is live across it.
fn live_across(func: &Function, is_wanted: impl Fn(Value) -> bool) -> Vec<(Inst, Value)> {
    let (cfg, liveness) = (func.cfg(), func.liveness());
    let has_call = |&&block: &&_| func.block_insts(block).any(|inst| returns_twice(func, inst));
    let mut crossings = Vec::new();
    for &block in cfg.reverse_postorder().iter().filter(has_call) {
        let mut live: IdSet<Value> = liveness.live_out(block).iter().copied().collect();
        for inst in func.block_insts_rev(block) {
            func.results(inst).iter().for_each(|&result| _ = live.remove(result));
            if returns_twice(func, inst) {
                crossings.extend(live.iter().filter(|&it| is_wanted(it)).map(|it| (inst, it)));
            }
            live.extend(func.operands(inst).iter().copied().filter(|&it| func.is_register(it)));
        }
    }
    crossings
}

fn returns_twice(func: &Function, inst: Inst) -> bool {
    func.op(inst).attrs().contains(Attrs::RETURNS_TWICE)
}
