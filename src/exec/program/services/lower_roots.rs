//! Moves the slots that are marked as roots to the [root stack](super::root_stack).
//!
//! ```text
//! %slot = alloca ptr                        %stack = thread_address @irtool.roots
//! call void @irtool_root(ptr %slot)         %before = load i64 %stack
//! …                                   =>    store i64 %before + 16, %stack
//! ret                                       %slot = %stack + START + %before, filled with zeros
//!                                           …
//!                                           store i64 %before, %stack
//!                                           ret
//! ```
//!
//! All of a function's roots are pushed at its start, so it does not matter where the passes have left the marks.

use super::root_stack::{ALIGN, CAPACITY, START};
use super::stop::stop_if;
use crate::ir::{Attrs, Builder, Function, IdSet, Inst, IntCond, Op, Symbol, Symbols, Type, Value};
use crate::transform::{self, root_marker};
use crate::{Error, Result};

const WORD: u64 = 8;
/// Up to so many words, stores are quicker than a `memset`.
const FEW_WORDS: u64 = 16;

pub(super) struct Roots {
    pub marker: Option<Symbol>,
    pub stack: Symbol,
    /// The address of the [`Stop`](super::stop::Stop) for a full stack.
    pub overflow: usize,
}

/// An `alloca` that is marked.
pub(super) struct Slot {
    alloca: Inst,
    size: u64,
    align: u64,
}

impl Roots {
    /// Whether `func` has roots, or may go on after the frames of other functions were skipped.
    pub fn concern(&self, func: &Function) -> bool {
        func.referenced_symbols().any(|it| Some(it) == self.marker)
            || func.calls_returns_twice()
            || func.invokes().next().is_some()
    }

    /// Removes the marks from a function in SSA form, and gives their slots.
    pub fn take_marks(&self, func: &mut Function, symbols: &Symbols) -> Result<Vec<Slot>> {
        let is_mark =
            |&inst: &Inst| func.callee(inst, symbols).is_some_and(|it| Some(it) == self.marker);
        let (mut slots, mut seen) = (Vec::new(), IdSet::new());
        for mark in Vec::from_iter(func.insts().filter(is_mark)) {
            find_slots(func, func.call_args(mark)[0], &mut seen, &mut slots)
                .map_err(|error| symbols.locate(error, func.position(mark)))?;
            let call = transform::demote_tail_call(func, mark, symbols);
            let call = transform::remove_handlers(func, call, symbols);
            func.remove(call);
        }
        Ok(slots)
    }

    pub fn lower(&self, func: &mut Function, slots: &[Slot]) {
        let (offsets, size) = lay_out(slots);
        let first = func.first_inst(func.entry()).expect("a block ends with a terminator");
        let global = func.address(self.stack);
        let mut build = func.before(first);
        build.with_position(None);
        let stack = build.value(Op::ThreadAddress, Type::Ptr, &[global]);
        let before = build.load(Type::I64, stack);
        let after = build.binary(Op::Add, before, size as i64);
        restore_after_jumps(func, stack, after);
        if slots.is_empty() {
            return;
        }
        for exit in Vec::from_iter(func.insts().filter(|&inst| leaves(func.op(inst)))) {
            func.before(exit).store(before, stack);
        }

        let mut build = func.before(first);
        let is_full = build.icmp(IntCond::Ugt, after, CAPACITY as i64);
        let push = build.store(after, stack);
        let start = build.ptradd(stack, START as i64);
        let frame = build.ptradd(start, before);
        clear(&mut build, frame, size);
        let addresses: Vec<_> = offsets.iter().map(|&it| build.ptradd(frame, it as i64)).collect();
        slots.iter().zip(addresses).for_each(|(slot, address)| relocate(func, slot, address));
        stop_if(func, is_full, push, self.overflow, None);
    }
}

/// Adds the slots that `address` may be. A pass may have merged the marks of several.
fn find_slots(
    func: &Function,
    address: Value,
    seen: &mut IdSet<Value>,
    slots: &mut Vec<Slot>,
) -> Result<()> {
    let mut pending = vec![address];
    while let Some(value) = pending.pop() {
        match func.def_view(value) {
            _ if func.is_register(value) && !seen.insert(value) => {}
            Some((Op::Copy | Op::Phi, inputs) | (Op::Select, [_, inputs @ ..])) => {
                pending.extend(inputs)
            }
            _ => slots.push(as_slot(func, value)?),
        }
    }
    Ok(())
}

fn as_slot(func: &Function, value: Value) -> Result<Slot> {
    let fault = |what| {
        let (marker, name) = (root_marker::NAME, func.name());
        Error::new(format!("`@{marker}` in `@{name}` must be given {what}"))
    };
    let found = func.def(value).and_then(|inst| Some((inst, func.static_alloca(inst)?)));
    let (alloca, (size, align)) =
        found.ok_or_else(|| fault("an `alloca` of constant size in the entry block"))?;
    if !size.is_multiple_of(WORD) || size > CAPACITY || u64::from(align) > ALIGN {
        return Err(fault("whole 64-bit words, at most 32 MiB, and aligned to at most 16"));
    }
    Ok(Slot { alloca, size, align: align.into() })
}

/// The offset of each slot, and the size of the frame.
fn lay_out(slots: &[Slot]) -> (Vec<u64>, u64) {
    let mut end = 0u64;
    let place = |slot: &Slot| {
        let offset = end.next_multiple_of(slot.align);
        end = offset + slot.size;
        offset
    };
    (slots.iter().map(place).collect(), end.next_multiple_of(ALIGN))
}

fn leaves(op: Op) -> bool {
    matches!(op, Op::Ret | Op::Resume) || op.is_tail_call()
}

/// Frees the roots of the frames that an exception or a `longjmp` has skipped on its way here.
fn restore_after_jumps(func: &mut Function, stack: Value, used: Value) {
    transform::isolate_invokes(func);
    for inst in func.inst_list() {
        if matches!(func.op(inst), Op::Invoke(..)) {
            let [handler, _] = transform::invoke_targets(func, inst);
            func.prepend(handler).store(used, stack);
        }
        if func.op(inst).is_call() && func.op(inst).attrs().contains(Attrs::RETURNS_TWICE) {
            func.after(inst).store(used, stack);
        }
    }
}

/// Between its lifetimes, a slot keeps nothing alive.
fn relocate(func: &mut Function, slot: &Slot, address: Value) {
    let users = func.users(func.result(slot.alloca));
    for marker in Vec::from_iter(users.filter(|&it| func.op(it).is_lifetime_marker())) {
        if func.op(marker) == Op::LifetimeEnd {
            clear(&mut func.before(marker), address, slot.size);
        }
        func.remove(marker);
    }
    func.name_after(address, func.result(slot.alloca));
    func.replace_with_value(slot.alloca, address);
}

fn clear(build: &mut Builder, start: Value, size: u64) {
    if size > FEW_WORDS * WORD {
        let operands = [start, build.int(Type::I8, 0), build.int(Type::I64, size as i64)];
        build.effect(Op::Memset, &operands);
        return;
    }
    let zero = build.int(Type::I64, 0);
    for offset in (0..size).step_by(WORD as usize) {
        let word = build.ptradd(start, offset as i64);
        build.store(zero, word);
    }
}
