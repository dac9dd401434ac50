//! Puts back the lifetime markers, which are instructions and so have a place to keep.
//!
//! A pass that did not see them may have moved an access across one. So they come back only if it left
//! the control flow alone, and all that has an effect where and as it was.

use super::clues::Clues;
use crate::ir::{Function, IdMap, Inst, Op, Value};

/// A marker, and the instruction of the new function before which it belongs.
pub(super) struct Marker {
    op: Op,
    slot: Value,
    next: Inst,
}

/// `None` if the pass has changed too much.
pub(super) fn find(old: &Clues, new: &Clues) -> Option<Vec<Marker>> {
    flow(old.func).eq(&flow(new.func)).then_some(())?;
    let mut news = effects(new.func);
    let mut slots = IdMap::<Value, Option<Value>>::new();
    let (mut waiting, mut markers) = (Vec::new(), Vec::new());
    for before in effects(old.func) {
        if old.func.op(before).is_lifetime_marker() {
            waiting.push(before);
            continue;
        }
        let after = news.next().filter(|&it| new.computation(it) == old.computation(before))?;
        if let Op::Alloca(..) = old.func.op(before) {
            slots[old.func.result(before)] = Some(new.func.result(after));
        }
        for marker in waiting.drain(..) {
            let slot = slots[old.func.operands(marker)[0]]?;
            markers.push(Marker { op: old.func.op(marker), slot, next: after });
        }
    }
    Some(markers)
}

pub(super) fn insert(func: &mut Function, markers: Vec<Marker>) {
    markers.into_iter().for_each(|it| _ = func.before(it.next).effect(it.op, &[it.slot]));
}

fn effects(func: &Function) -> impl Iterator<Item = Inst> {
    func.insts().filter(|&inst| !func.is_speculatable(inst) && func.op(inst) != Op::Phi)
}

/// The targets of each block, by their places in the function.
fn flow(func: &Function) -> Vec<Vec<usize>> {
    let mut places = IdMap::new();
    func.blocks().enumerate().for_each(|(place, block)| places[block] = place);
    func.blocks()
        .map(|block| func.successors(block).iter().map(|&to| places[to]).collect())
        .collect()
}
