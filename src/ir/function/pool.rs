//! The storage of operands, which also knows where each one is used.
//!
//! An instruction owns a [`Span`] of slots. Each slot is on a doubly linked list of all the slots
//! that hold the same item, so an edit takes constant time and a walk visits only real uses.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use smallvec::SmallVec;

use crate::ir::{Id, IdMap, Inst};

/// The slots of one instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Span {
    start: u32,
    len: u32,
}

impl Span {
    #[inline]
    fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

#[derive(Clone, Copy, Debug)]
struct Link {
    owner: Inst,
    prev: u32,
    next: u32,
}

#[derive(Clone, Copy, Debug)]
struct Head {
    first: u32,
    count: u32,
}

impl Head {
    const UNUSED: Self = Self { first: END, count: 0 };
}

const END: u32 = u32::MAX;
/// In `prev`: the slot holds nothing, and its owner may grow into it.
const SPARE: u32 = u32::MAX - 1;

/// Up to this many slots are simply searched.
const SHORT: u32 = 8;

/// Nearly every instruction has no more operands than this.
const FEW: usize = 4;

/// The index that the latest search of a long span found. Only the time of a search depends on it.
#[derive(Debug, Default)]
struct Guess(AtomicU32);

impl Clone for Guess {
    fn clone(&self) -> Self {
        Self::default()
    }
}

#[derive(Clone, Debug)]
pub(super) struct Pool<T> {
    items: Vec<T>,
    links: Vec<Link>,
    heads: IdMap<T, Head>,
    guess: Guess,
}

impl<T: Id> Pool<T> {
    pub fn new() -> Self {
        let heads = IdMap::filled(Head::UNUSED);
        Self { items: Vec::new(), links: Vec::new(), heads, guess: Guess::default() }
    }

    /// Afterwards the `copy` only serves to [`get`](Self::get) the items.
    pub fn copy_items_to(&self, copy: &mut Self) {
        copy.items.clone_from(&self.items);
    }

    /// The owner of each slot that has another item in `old`.
    pub fn rewritten_since(&self, old: &Self) -> impl Iterator<Item = Inst> {
        let slots = self.items.iter().zip(&old.items).zip(&self.links);
        slots.filter(|((new, old), _)| new != old).map(|(_, link)| link.owner)
    }

    pub fn reserve(&mut self, slots: usize, distinct: usize) {
        self.heads.reserve(distinct);
        self.items.reserve(slots);
        self.links.reserve(slots);
    }

    #[inline]
    pub fn get(&self, span: Span) -> &[T] {
        &self.items[span.range()]
    }

    /// Says how many items it has added to `out`.
    #[inline(always)]
    pub fn append_to(&self, out: &mut Vec<T>, span: Span) -> u32 {
        append_short::<_, FEW>(out, &self.items, span.range());
        span.len
    }

    /// Forgets everything, and makes room to [claim](Self::claim) so many slots.
    pub fn restart(&mut self, slots: usize) {
        self.items.clear();
        self.links.clear();
        self.heads.clear();
        self.reserve(slots + FEW, 0);
    }

    /// Slots in a pool that has been restarted. It is of no use until it has been [filled](Self::fill).
    #[inline(always)]
    pub fn claim(&mut self, owner: Inst, len: u32) -> Span {
        let span = Span { start: self.links.len() as u32, len };
        let link = Link { owner, prev: END, next: END };
        // As in `append_short`.
        self.links.extend([link; FEW]);
        if len as usize > FEW {
            self.links.resize(span.range().end, link);
        }
        self.links.truncate(span.range().end);
        span
    }

    /// Puts an item into each slot that was claimed.
    pub fn fill(&mut self, items: impl Iterator<Item = T>, distinct: usize) {
        self.items.extend(items);
        self.heads.reserve(distinct);
        for (&item, slot) in self.items.iter().zip(0..) {
            let head = &mut self.heads[item];
            let next = std::mem::replace(&mut head.first, slot);
            head.count += 1;
            // Without a branch: the first use of an item writes to its own link, which is then set right.
            self.links[next.min(slot) as usize].prev = slot;
            let link = &mut self.links[slot as usize];
            (link.prev, link.next) = (END, next);
        }
    }

    #[inline(always)]
    pub fn allocate(&mut self, owner: Inst, items: &[T]) -> Span {
        self.allocate_with(owner, items, |item| item)
    }

    /// Slots for what `map` makes of the `items`.
    #[inline(always)]
    pub fn allocate_with(&mut self, owner: Inst, items: &[T], map: impl Fn(T) -> T) -> Span {
        let start = self.items.len() as u32;
        for (slot, item) in (start..).zip(items.iter().copied().map(map)) {
            let next = self.put_first(slot, item);
            self.items.push(item);
            self.links.push(Link { owner, prev: END, next });
        }
        Span { start, len: items.len() as u32 }
    }

    #[inline]
    pub fn set(&mut self, span: Span, index: usize, item: T) {
        assert!(index < span.len as usize, "the instruction has no operand {index}");
        self.unlink(span.start + index as u32);
        self.link(span.start + index as u32, item);
    }

    pub fn push(&mut self, owner: Inst, span: &mut Span, item: T) {
        let after = self.links.get((span.start + span.len) as usize);
        if !after.is_some_and(|link| link.owner == owner && link.prev == SPARE) {
            // Move to twice the room, so that a growing phi costs constant time per input.
            let old: SmallVec<[T; 8]> = self.get(*span).into();
            self.clear(span);
            *span = self.allocate(owner, &old);
            let end = self.items.len() + old.len().max(2);
            self.items.resize(end, item);
            self.links.resize(end, Link { owner, prev: SPARE, next: END });
        }
        self.link(span.start + span.len, item);
        span.len += 1;
    }

    /// Removes one item and puts the last in its place.
    pub fn swap_remove(&mut self, span: &mut Span, index: usize) {
        let last = span.start + span.len - 1;
        self.set(*span, index, self.items[last as usize]);
        self.unlink(last);
        span.len -= 1;
    }

    #[inline]
    pub fn clear(&mut self, span: &mut Span) {
        for slot in span.start..span.start + span.len {
            self.unlink(slot);
        }
        span.len = 0;
    }

    pub fn replace_all(&mut self, old: T, new: T) {
        if old == new || self.heads[old].count == 0 {
            return;
        }
        let mut next = std::mem::replace(&mut self.heads[old], Head::UNUSED).first;
        while next != END {
            let slot = next;
            next = self.links[slot as usize].next;
            self.link(slot, new);
        }
    }

    #[inline]
    pub fn use_count(&self, item: T) -> usize {
        self.heads[item].count as usize
    }

    /// The items that some slot holds, from the index `start` on.
    pub fn used_from(&self, start: usize) -> impl Iterator<Item = T> + '_ {
        (start..self.heads.bound()).map(T::from_index).filter(|&item| self.use_count(item) > 0)
    }

    /// The owner of each slot that holds `item`.
    #[inline]
    pub fn users(&self, item: T) -> impl Iterator<Item = Inst> + '_ {
        self.slots(item).map(|slot| self.links[slot as usize].owner)
    }

    /// Where `item` stands in `span`. Searches the shorter of the span and the item's uses, so that
    /// neither a huge switch nor a block with many phis makes edits quadratic.
    pub fn positions(&self, span: Span, item: T) -> SmallVec<[usize; 2]> {
        if span.len <= self.heads[item].count.max(SHORT) {
            (0..).zip(self.get(span)).filter(|&(_, &it)| it == item).map(|(at, _)| at).collect()
        } else {
            let offsets = self.slots(item).map(|slot| slot.wrapping_sub(span.start));
            offsets.filter(|&at| at < span.len).map(|at| at as usize).collect()
        }
    }

    /// The same for an item that stands there at most once. The phis of a block mostly list their
    /// predecessors in one order, so asking each for the same item takes one search and not many.
    #[inline]
    pub fn position(&self, span: Span, item: T) -> Option<usize> {
        let items = self.get(span);
        if span.len <= SHORT {
            return items.iter().position(|&it| it == item);
        }
        let guess = self.guess.0.load(Ordering::Relaxed) as usize;
        if items.get(guess) == Some(&item) {
            return Some(guess);
        }
        let index = *self.positions(span, item).first()?;
        self.guess.0.store(index as u32, Ordering::Relaxed);
        Some(index)
    }

    #[inline]
    fn slots(&self, item: T) -> impl Iterator<Item = u32> + '_ {
        let real = |slot: u32| (slot != END).then_some(slot);
        let first = real(self.heads[item].first);
        std::iter::successors(first, move |&slot| real(self.links[slot as usize].next))
    }

    #[inline(always)]
    fn link(&mut self, slot: u32, item: T) {
        let next = self.put_first(slot, item);
        let link = &mut self.links[slot as usize];
        (link.prev, link.next) = (END, next);
        self.items[slot as usize] = item;
    }

    /// Starts the list of `item` with `slot`, and gives the slot that is to follow.
    #[inline(always)]
    fn put_first(&mut self, slot: u32, item: T) -> u32 {
        let head = &mut self.heads[item];
        let next = std::mem::replace(&mut head.first, slot);
        head.count += 1;
        if let Some(link) = self.links.get_mut(next as usize) {
            link.prev = slot;
        }
        next
    }

    #[inline(always)]
    fn unlink(&mut self, slot: u32) {
        let Link { prev, next, .. } = self.links[slot as usize];
        let head = &mut self.heads[self.items[slot as usize]];
        head.count -= 1;
        match prev {
            END => head.first = next,
            _ => self.links[prev as usize].next = next,
        }
        if next != END {
            self.links[next as usize].prev = prev;
        }
        self.links[slot as usize].prev = SPARE;
    }
}

/// Adds a `range` of `items` to `out`. For up to `N` it copies just `N` and drops the rest, since a branch on the length
/// would be mispredicted.
#[inline(always)]
pub(super) fn append_short<T: Copy, const N: usize>(
    out: &mut Vec<T>,
    items: &[T],
    range: Range<usize>,
) {
    let end = out.len() + range.len();
    match items[range.start..].first_chunk::<N>() {
        Some(chunk) if range.len() <= N => out.extend_from_slice(chunk),
        _ => out.extend_from_slice(&items[range]),
    }
    out.truncate(end);
}
