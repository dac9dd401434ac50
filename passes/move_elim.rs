//! `move-elim`: removes the block copies with which Rust and C++ move a value from one place to the next.
//!
//! ```text
//! call void @make(ptr %a)
//! memcpy %b, %a, 176            =>      call void @make(ptr %b)
//! lifetime_end %a                       call void @use(ptr %b)
//! call void @use(ptr %b)
//! ```
//!
//! Two places in slots become one if the copy is all that they have to do with each other: the source is
//! only used before it, and the destination only after. Otherwise, a copy of a copy reads the original,
//! which may leave the first to `dse`.

use irtool::analysis::Location;
use irtool::prelude::*;

/// A merged slot has no lifetime markers, and so shares its memory with no other.
const MAX_SLOT: u64 = 1024;

/// How far back the copy of a copy looks, and how many instructions are visited in all.
const MAX_DISTANCE: usize = 24;
const MAX_STEPS: usize = 200_000;

struct MoveElim;

register_pass!(function "move-elim", "Removes block copies that only move a value between slots", MoveElim);

/// One side of a copy.
struct Place {
    slot: Value,
    offset: i64,
    size: u64,
    align: u32,
    /// The other instructions that may touch the copied bytes, or that hand on an address in the slot.
    uses: Vec<Inst>,
    escapes: bool,
}

impl FunctionPass for MoveElim {
    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        let copies = Vec::from_iter(func.insts().filter(|&inst| func.op(inst) == Op::Memcpy));
        // No edge shows where a `longjmp` leads.
        let mut steps = if func.calls_returns_twice() { 0 } else { MAX_STEPS };
        for copy in copies {
            match merge(func, copy, cx.symbols(), &mut steps) {
                Some(()) => cx.count("slots merged", 1),
                None => cx.count("copies forwarded", forward(func, copy).iter().len()),
            }
        }
        Ok(())
    }
}

fn merge(func: &mut Function, copy: Inst, symbols: &Symbols, steps: &mut usize) -> Option<()> {
    let (written, read) = (Location::written_by(func, copy)?, Location::read_by(func, copy)?);
    (written.slot()? != read.slot()?).then_some(())?;
    let (to, from) =
        (Place::new(func, copy, written, steps)?, Place::new(func, copy, read, steps)?);
    (!to.is_root(func, symbols) && !from.is_root(func, symbols)).then_some(())?;
    let fits = |[whole, host]: &[&Place; 2]| {
        let is_aligned = host.align >= whole.align && host.offset % i64::from(whole.align) == 0;
        whole.offset == 0 && Some(whole.size) == read.size() && is_aligned
    };
    let [whole, host] = [[&from, &to], [&to, &from]].into_iter().find(fits)?;
    are_apart(func, copy, &from, &to, steps).then_some(())?;

    func.remove(copy);
    let users = [from.slot, to.slot].into_iter().flat_map(|slot| func.users(slot));
    let markers: Vec<_> = users.filter(|&it| func.op(it).is_lifetime_marker()).collect();
    markers.into_iter().for_each(|marker| func.remove(marker));
    let (gone, kept) = (func.def(whole.slot)?, func.def(host.slot)?);
    if let Some(first) = func.first_inst(func.entry()).filter(|&it| it != kept) {
        func.move_before(kept, first);
    }
    let address = func.after(kept).ptradd(host.slot, host.offset);
    func.replace_with_value(gone, address);
    Some(())
}

/// Whether neither place is used while the other holds something.
fn are_apart(func: &Function, copy: Inst, from: &Place, to: &Place, steps: &mut usize) -> bool {
    let [of_source, of_target] = [from, to].map(|it| IdSet::from_iter(it.uses.iter().copied()));
    // Once its address has got out, anything that is not known to stay in a slot may reach the source.
    let may_reach_source = |inst| {
        let (effects, is_in_slot) =
            (func.effects(inst), |it: Option<Location>| it.is_some_and(|it| it.slot().is_some()));
        let is_access = effects.reads_memory() || effects.writes_memory();
        let strays = effects.reads_memory() && !is_in_slot(Location::read_by(func, inst))
            || effects.writes_memory() && !is_in_slot(Location::written_by(func, inst));
        let may_tell =
            strays && !func.op(inst).is_lifetime_marker() || of_target.contains(inst) && !is_access;
        of_source.contains(inst) || inst == copy || from.escapes && may_tell
    };
    let after_target = [&to.uses[..], &[copy]].concat();
    !from.uses.iter().any(|&it| of_target.contains(it))
        && !reaches(func, &[copy], |it| from.is_marked_by(func, it), may_reach_source, steps)
        && !reaches(
            func,
            &from.uses,
            |it| it == copy || from.is_marked_by(func, it),
            |it| of_target.contains(it),
            steps,
        )
        && !reaches(
            func,
            &after_target,
            |it| to.is_marked_by(func, it),
            |it| it == copy || of_source.contains(it),
            steps,
        )
}

/// Whether a path from after one of `starts` meets a goal before an end. Says yes if it runs out of steps.
fn reaches(
    func: &Function,
    starts: &[Inst],
    is_end: impl Fn(Inst) -> bool,
    is_goal: impl Fn(Inst) -> bool,
    steps: &mut usize,
) -> bool {
    let following = |inst: Inst| {
        let blocks = if func.op(inst).is_terminator() { func.block_operands(inst) } else { &[] };
        func.next_inst(inst).into_iter().chain(blocks.iter().filter_map(|&it| func.first_inst(it)))
    };
    let mut pending: Vec<_> = starts.iter().flat_map(|&it| following(it)).collect();
    let mut seen = IdSet::new();
    while let Some(inst) = pending.pop() {
        *steps = steps.saturating_sub(1);
        if *steps == 0 || is_goal(inst) {
            return true;
        } else if !is_end(inst) && seen.insert(inst) {
            pending.extend(following(inst));
        }
    }
    false
}

impl Place {
    fn new(func: &Function, copy: Inst, bytes: Location, steps: &mut usize) -> Option<Self> {
        let slot = bytes.base();
        let (size, align) = func.static_alloca(func.def(slot)?).filter(|it| it.0 <= MAX_SLOT)?;
        let extent =
            |it: Location| Some((it.offset(), it.offset().checked_add_unsigned(it.size()?)?));
        let (start, end) = extent(bytes).filter(|it| it.0 >= 0 && it.1 as u64 <= size)?;
        let is_beside = |it: Location| {
            it.base() == slot && extent(it).is_some_and(|it| it.1 <= start || end <= it.0)
        };
        let mut this = Self { slot, offset: start, size, align, uses: Vec::new(), escapes: false };
        let mut addresses = vec![slot];
        while let Some(address) = addresses.pop() {
            for user in func.users(address).filter(|&it| it != copy) {
                *steps = steps.checked_sub(1)?;
                let accessed = match func.view(user) {
                    (Op::LifetimeStart | Op::LifetimeEnd, _) => continue,
                    (Op::Ptradd, _) => {
                        addresses.push(func.result(user));
                        continue;
                    }
                    (Op::Store(_), &[value, _]) if value == address => None,
                    (Op::Memcpy, &[to, from, _]) if to == from => None,
                    (Op::Memcpy, &[to, ..]) if to != address => Location::read_by(func, user),
                    _ => Location::written_by(func, user).or(Location::read_by(func, user)),
                };
                // What is computed from an address may be used anywhere, also in another lifetime.
                (func.op(user) != Op::Phi && !func.is_speculatable(user)).then_some(())?;
                this.escapes |= accessed.is_none();
                this.uses.extend((!accessed.is_some_and(is_beside)).then_some(user));
            }
        }
        Some(this)
    }

    /// A collector reads such a slot for as long as the function runs, so it can hold nothing else.
    fn is_root(&self, func: &Function, symbols: &Symbols) -> bool {
        let mut callees = self.uses.iter().filter_map(|&inst| func.callee(inst, symbols));
        callees.any(|callee| symbols[callee].name() == "irtool_root")
    }

    fn is_marked_by(&self, func: &Function, inst: Inst) -> bool {
        func.op(inst).is_lifetime_marker() && func.operands(inst) == [self.slot]
    }
}

fn forward(func: &mut Function, copy: Inst) -> Option<()> {
    let read = Location::read_by(func, copy).filter(|it| it.slot().is_some())?;
    let above = || std::iter::successors(func.prev_inst(copy), |&it| func.prev_inst(it));
    let writes = |&inst: &Inst| func.effects(inst).writes_memory();
    // Only slots are written in between, so no analysis is needed to tell them apart.
    let elsewhere = |inst: Inst, slot| {
        let marked = func.op(inst).is_lifetime_marker().then(|| func.operands(inst)[0]);
        marked
            .or_else(|| Location::written_by(func, inst)?.slot())
            .is_some_and(|it| Some(it) != slot)
    };
    let first =
        above().take(MAX_DISTANCE).filter(writes).find(|&it| !elsewhere(it, read.slot()))?;
    let filled = Location::written_by(func, first).filter(|it| it.covers(&read))?;
    let original = Location::read_by(func, first).filter(|it| it.slot() != read.slot())?;
    // A parameter or a global does not point into a slot of this call.
    let is_known = original.slot().is_some() || func.def(func.origin(original.base())).is_none();
    let mut between = above().take_while(|&it| it != first).filter(writes);
    (is_known && between.all(|it| elsewhere(it, original.slot()))).then_some(())?;
    let source = func.operands(first)[1];
    let source = func.before(copy).ptradd(source, read.offset().wrapping_sub(filled.offset()));
    func.set_operand(copy, 1, source);
    Some(())
}
