//! `mem2reg`: promotes stack slots to SSA registers.
//!
//! ```text
//! %slot = alloca i64
//! store i64 %a, %slot        =>     ret i64 %a
//! %b = load i64 %slot
//! ret i64 %b
//! ```
//!
//! A slot that is only loaded and stored, always as one type, cannot be reached in any other way. So
//! it is just a register that is assigned many times: stores and loads become copies, and
//! [`transform::repair_ssa`] places the phis at its iterated dominance frontier, where it is live.

use irtool::prelude::*;

/// These keep the pass linear: how deep it follows slots that hold slots' addresses, and how many
/// instructions it looks at for what is live after a `setjmp`. Past them, slots stay in memory.
const MAX_ROUNDS: usize = 16;
const MAX_STEPS: usize = 4_000_000;
/// How far before a load its store is looked for.
const MAX_DISTANCE: usize = 48;

struct Mem2Reg;

register_pass!(function "mem2reg", "Promotes stack slots and reassigned registers to SSA", Mem2Reg);

impl FunctionPass for Mem2Reg {
    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        promote(func, cx);
        Ok(())
    }
}

/// Promotes every slot that it can, and gives the others.
pub(super) fn promote(func: &mut Function, cx: &mut Context) -> Vec<Inst> {
    let mut slots: Vec<_> = func.slots().collect();
    if slots.is_empty() {
        return slots;
    }
    let insts = func.insts().take_while(|_| func.calls_returns_twice());
    let setjmps: Vec<_> =
        insts.filter(|&it| func.op(it).attrs().contains(Attrs::RETURNS_TWICE)).collect();
    // Promoting a slot that held another's address can free that one for the next round.
    let mut steps = MAX_STEPS;
    for _ in 0..MAX_ROUNDS {
        let mut variables = IdSet::new();
        let before = slots.len();
        slots.retain(|&slot| {
            let ty = accessed_type(func, slot)
                .filter(|_| !is_live_after(func, slot, &setjmps, &mut steps));
            let Some(ty) = ty else { return true };
            match only_value(func, slot) {
                Some(value) => turn_into_value(func, slot, value),
                None => turn_into_register(func, slot, ty, &mut variables),
            }
            false
        });
        if slots.len() == before {
            break;
        }
        cx.count("slots promoted", before - slots.len());
        cx.count("phis placed", transform::repair_ssa(func, &variables));
        if slots.is_empty() {
            break;
        }
    }
    slots
}

/// What a slot's loads give, if it has one store, above them all. Most have, and need no search for phis.
fn only_value(func: &Function, alloca: Inst) -> Option<Value> {
    let users = || func.users(func.result(alloca));
    let mut stores = users().filter(|&user| matches!(func.op(user), Op::Store(_)));
    let store = stores.next().filter(|_| stores.next().is_none())?;
    let value = func.operands(store)[0];
    // To move uses from slot to slot down a chain would be quadratic.
    let is_slot = |address| matches!(func.def_view(address), Some((Op::Alloca(..), _)));
    let is_relayed = matches!(func.def_view(value), Some((Op::Load(_), &[from])) if is_slot(from));
    let loads = users().filter(|&user| matches!(func.op(user), Op::Load(_)));
    (!is_relayed && !func.ty(value).is_vector() && is_above(func, store, loads)).then_some(value)
}

/// Whether `store` is soon seen to dominate each of the `loads`.
fn is_above(func: &Function, store: Inst, mut loads: impl Iterator<Item = Inst>) -> bool {
    let home = func.block_of(store);
    let tree = (home != func.entry()).then(|| func.dom_tree());
    loads.all(|load| {
        let before = std::iter::successors(Some(load), |&inst| func.prev_inst(inst));
        tree.as_ref().is_none_or(|tree| tree.dominates(home, func.block_of(load)))
            && (func.block_of(load) != home || before.take(MAX_DISTANCE).any(|it| it == store))
    })
}

fn turn_into_value(func: &mut Function, alloca: Inst, value: Value) {
    while let Some(user) = { func.users(func.result(alloca)).next() } {
        match func.op(user) {
            Op::Load(_) => func.replace_with_value(user, value),
            _ => func.remove(user),
        }
    }
    func.remove(alloca);
}

/// The one type in which the slot is loaded and stored, if nothing else is done with its address. All
/// vectors count as one type.
fn accessed_type(func: &Function, alloca: Inst) -> Option<Type> {
    let slot = func.result(alloca);
    let size = func.as_constant(func.operands(alloca)[0])?.bits();
    let accesses = func.users(slot).filter(|&user| !func.op(user).is_lifetime_marker());
    let mut types = accesses.map(|user| match func.view(user) {
        (Op::Load(Access::Plain), _) => Some(func.ty(func.result(user))),
        (Op::Store(Access::Plain), &[value, _]) if value != slot => Some(func.ty(value)),
        _ => None,
    });
    let Some(first) = types.next() else { return Some(Type::I8) };
    let first = first.filter(|ty| u64::from(ty.bytes()) <= size)?;
    let is_like_first = |ty: Type| ty == first || ty.is_vector() && first.is_vector();
    types.all(|other| other.is_some_and(is_like_first)).then_some(first)
}

/// Replaces a slot by a register, and its loads and stores by copies. Adds what they write to
/// `variables`, for `repair_ssa` to remove them.
fn turn_into_register(func: &mut Function, alloca: Inst, ty: Type, variables: &mut IdSet<Value>) {
    let (slot, variable) = (func.result(alloca), func.add_register(ty));
    func.name_after(variable, slot);
    variables.insert(variable);
    while let Some(user) = { func.users(slot).next() } {
        if let (Op::Store(_), &[value, _]) = func.view(user) {
            let op = if func.ty(value) == ty { Op::Copy } else { Op::Bitcast };
            func.before(user).inst(op, &[value], &[], &[variable]);
            func.remove(user);
        } else if func.op(user).is_lifetime_marker() {
            // What the last iteration of a loop has left need not come around.
            if func.op(user) == Op::LifetimeStart && func.block_of(user) != func.entry() {
                func.before(user).assign(variable, 0);
            }
            func.remove(user);
        } else if func.ty(func.result(user)) != ty {
            func.rewrite(user, Op::Bitcast, &[variable]);
        } else {
            func.rewrite(user, Op::Copy, &[variable]);
            variables.insert(func.result(user));
        }
    }
    // In a loop, each round has a new slot, so the last round's value must not come around.
    if func.block_of(alloca) != func.entry() {
        func.before(alloca).assign(variable, 0);
    }
    func.remove(alloca);
}

/// Whether the slot may be loaded after one of `calls`, such as `setjmp`, before it is stored to.
///
/// When that call returns again, memory holds what was stored last. No edge in the CFG shows this
/// path, so such a slot has to stay in memory.
fn is_live_after(func: &Function, alloca: Inst, calls: &[Inst], steps: &mut usize) -> bool {
    let slot = func.result(alloca);
    let mut pending = calls.to_vec();
    let mut seen = IdSet::new();
    while let Some(start) = pending.pop() {
        if *steps == 0 {
            return true;
        }
        let rest = std::iter::successors(Some(start), |&inst| func.next_inst(inst));
        let rest = rest.inspect(|_| *steps = steps.saturating_sub(1));
        let mut rest = rest.filter(|&inst| !func.op(inst).is_lifetime_marker());
        match rest.find(|&inst| func.operands(inst).contains(&slot)).map(|inst| func.view(inst)) {
            Some((Op::Store(_), &[value, _])) if value != slot => {}
            Some(_) => return true,
            None => {
                let unseen =
                    func.successors(func.block_of(start)).iter().filter(|&&b| seen.insert(b));
                pending.extend(unseen.filter_map(|&block| func.first_inst(block)));
            }
        }
    }
    false
}
