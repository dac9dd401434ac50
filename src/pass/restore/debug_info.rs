//! Puts back the debug information, for a pass that saw only files, lines and columns.

use rustc_hash::FxHashMap;

use crate::ir::{Function, IdSet, Inst, Module};

/// Says whether the pass kept the numbers of the files, which the debug information holds.
pub(super) fn restore_directories(old: &Module, new: &mut Module) -> bool {
    let files = old.symbols().file_table();
    let is_kept = new.symbols().files().starts_with(files.names());
    for (file, directory) in files.directories().filter(|_| is_kept) {
        new.add_file_in(Some(directory), &files.names()[file as usize]);
    }
    is_kept
}

/// An instruction is within the call that all at its place were within. If that place was inlined
/// several times, the instructions there are matched in order, unless their number has changed.
pub(super) fn restore(old: &Function, new: &mut Function) {
    let info = old.debug_info();
    new.set_debug_info(info.clone());
    if info.calls.is_empty() {
        return;
    }
    let before = by_place(old);
    for (place, insts) in by_place(new) {
        let Some(originals) = before.get(&place) else { continue };
        let calls: Vec<_> = originals.iter().map(|&it| old.position(it)?.call()).collect();
        if calls.len() == insts.len() || calls.iter().all(|&call| call == calls[0]) {
            for (inst, &call) in insts.into_iter().zip(calls.iter().cycle()) {
                new.set_position(inst, new.position(inst).map(|it| it.within(call)));
            }
        }
    }
}

/// The blocks count from the oldest on, an order that a plugin keeps.
fn by_place(func: &Function) -> FxHashMap<(u32, u32, u32), Vec<Inst>> {
    let mut groups = FxHashMap::<_, Vec<_>>::default();
    let blocks: IdSet<_> = func.blocks().collect();
    for inst in blocks.iter().flat_map(|block| func.block_insts(block)) {
        if let Some(position) = func.position(inst) {
            groups.entry(position.place()).or_default().push(inst);
        }
    }
    groups
}
