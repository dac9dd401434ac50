//! Which accesses to memory may touch the same bytes.
//!
//! Memory has no types, so all is known from addresses. An address made by `ptradd` stays inside the
//! slot or global that its base points into; a program that reaches another that way is undefined.

use crate::ir::{Access, Attrs, Function, IdSet, Inst, Op, Value};

/// How many `ptradd`s to look through.
const DEPTH: usize = 12;

/// A range of bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    base: Value,
    offset: i64,
    size: Option<u64>,
    object: Object,
}

/// What a location is part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Object {
    Slot(Value),
    Global(Value),
    /// What a parameter points to, which is older than any slot of this call.
    Older,
    /// Anything whose address has been seen elsewhere.
    Escaped,
    Any,
}

impl Function {
    /// What `address` is an offset from, past a few `ptradd`s of any offsets: a slot, a global, or any
    /// other pointer. Any other value is its own origin.
    pub fn origin(&self, address: Value) -> Value {
        let base = |&it: &Value| match self.def_view(it)? {
            (Op::Ptradd, &[base, _]) => Some(base),
            _ => None,
        };
        std::iter::successors(Some(address), base).take(DEPTH).last().unwrap_or(address)
    }
}

impl Location {
    /// The bytes from `address` on: `size` of them, if that is known.
    pub fn new(func: &Function, address: Value, size: Option<u64>) -> Self {
        let (mut base, mut offset, mut root) = (address, 0i64, address);
        for _ in 0..DEPTH {
            let object = match func.def_view(root) {
                Some((Op::Ptradd, &[from, bytes])) => {
                    if let Some(bytes) = func.as_int(bytes).filter(|_| base == root) {
                        (base, offset) = (from, offset.wrapping_add(bytes));
                    }
                    root = from;
                    continue;
                }
                Some((Op::Alloca(..), _)) => Object::Slot(root),
                Some((Op::ThreadAddress, &[symbol])) => Object::Global(symbol),
                None if func.as_symbol(root).is_some() => Object::Global(root),
                None if func.is_param(root) => Object::Older,
                _ => Object::Escaped,
            };
            return Self { base, offset, size, object };
        }
        Self { base, offset, size, object: Object::Any }
    }

    /// What a plain load or a `memcpy` reads.
    pub fn read_by(func: &Function, inst: Inst) -> Option<Self> {
        match func.view(inst) {
            (Op::Load(Access::Plain), &[from]) => Some(Self::of(func, from, func.result(inst))),
            (Op::Memcpy, &[_, from, count]) => Some(Self::counted(func, from, count)),
            _ => None,
        }
    }

    /// What a plain store, a `memcpy` or a `memset` writes.
    pub fn written_by(func: &Function, inst: Inst) -> Option<Self> {
        match func.view(inst) {
            (Op::Store(Access::Plain), &[value, to]) => Some(Self::of(func, to, value)),
            (Op::Memcpy | Op::Memset, &[to, _, count]) => Some(Self::counted(func, to, count)),
            _ => None,
        }
    }

    fn of(func: &Function, address: Value, value: Value) -> Self {
        Self::new(func, address, Some(func.ty(value).bytes().into()))
    }

    fn counted(func: &Function, address: Value, count: Value) -> Self {
        Self::new(func, address, func.as_constant(count).map(|count| count.bits()))
    }

    /// The address without its constant offset.
    pub fn base(&self) -> Value {
        self.base
    }

    /// How far after the [`base`](Self::base) the bytes start.
    pub fn offset(&self) -> i64 {
        self.offset
    }

    /// How many bytes, if that is known.
    pub fn size(&self) -> Option<u64> {
        self.size
    }

    /// The result of the `alloca` that holds the bytes, if that is known.
    pub fn slot(&self) -> Option<Value> {
        match self.object {
            Object::Slot(slot) => Some(slot),
            _ => None,
        }
    }

    /// Whether each byte of `other` is certainly one of these.
    pub fn covers(&self, other: &Self) -> bool {
        let distance = other.offset.wrapping_sub(self.offset) as u64;
        let end = other.size.and_then(|size| size.checked_add(distance));
        self.base == other.base && end.is_some() && end <= self.size
    }

    /// Whether these bytes end before the start of `other`, which has the same base.
    fn ends_before(&self, other: &Self) -> bool {
        let distance = other.offset.wrapping_sub(self.offset);
        self.size.is_some_and(|size| u64::try_from(distance).is_ok_and(|gap| size <= gap))
    }
}

/// Answers whether accesses may meet, for a function in SSA form.
///
/// Two locations with one base are compared by their offsets, so both must mean the same run of the
/// instruction that defines it.
#[derive(Clone, Debug)]
pub struct Aliases {
    /// The slots whose address is only ever offset, compared and accessed.
    private: IdSet<Value>,
}

impl Aliases {
    pub(super) fn new(func: &Function) -> Self {
        let slots = func.slots().map(|inst| func.result(inst));
        Self { private: slots.filter(|&slot| !escapes(func, slot)).collect() }
    }

    /// Whether the location is in a slot that no other function or thread can reach.
    pub fn is_private(&self, location: &Location) -> bool {
        location.slot().is_some_and(|slot| self.private.contains(slot))
    }

    /// Whether the two may have a byte in common.
    pub fn may_overlap(&self, first: &Location, second: &Location) -> bool {
        use Object::*;
        if first.base == second.base {
            return !first.ends_before(second) && !second.ends_before(first);
        }
        match (first.object, second.object) {
            (Slot(_) | Global(_), Slot(_) | Global(_)) => first.object == second.object,
            (Slot(_), Older) | (Older, Slot(_)) => false,
            (Slot(slot), Escaped) | (Escaped, Slot(slot)) => !self.private.contains(slot),
            _ => true,
        }
    }

    /// Whether `inst` may change the location.
    pub fn may_write(&self, func: &Function, inst: Inst, location: &Location) -> bool {
        func.effects(inst).writes_memory()
            && self.may_touch(func, inst, Location::written_by(func, inst), location)
    }

    /// Whether `inst` may read the location.
    pub fn may_read(&self, func: &Function, inst: Inst, location: &Location) -> bool {
        func.effects(inst).reads_memory()
            && self.may_touch(func, inst, Location::read_by(func, inst), location)
    }

    fn may_touch(&self, func: &Function, inst: Inst, own: Option<Location>, at: &Location) -> bool {
        match own {
            Some(own) => self.may_overlap(&own, at),
            // It is not in `written_by`, so that no pass takes it for a store that it may remove.
            None if func.op(inst).is_lifetime_marker() => {
                self.may_overlap(&Location::new(func, func.operands(inst)[0], None), at)
            }
            // Before a call returns a second time, any part of this function may have run.
            None => !self.is_private(at) || func.op(inst).attrs().contains(Attrs::RETURNS_TWICE),
        }
    }
}

fn escapes(func: &Function, slot: Value) -> bool {
    let mut pending = vec![slot];
    while let Some(address) = pending.pop() {
        for user in func.users(address) {
            match func.view(user) {
                (Op::Ptradd, _) => pending.push(func.result(user)),
                (Op::Store(Access::Plain), &[value, _]) if value != address => {}
                (Op::Load(Access::Plain) | Op::Memcpy | Op::Memset | Op::Icmp(_), _) => {}
                (Op::LifetimeStart | Op::LifetimeEnd, _) => {}
                _ => return true,
            }
        }
    }
    false
}
