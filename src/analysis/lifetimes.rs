//! Which stack slots are never in use at the same time, by their lifetime markers.
//!
//! A slot is live wherever some path leads from one of its `lifetime_start`s without passing one of its
//! `lifetime_end`s. That holds however passes have copied the markers or made them conditional. A slot
//! that is accessed anywhere else has lost a marker, and counts as live throughout.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Cfg;
use crate::ir::{Block, Function, IdMap, Inst, Op, Value};

/// How many blocks and ranges are looked at, which keeps the time linear. Past that, the slots that
/// remain, which are the smallest, share nothing.
const MAX_STEPS: usize = 4_000_000;

/// Groups of `alloca`s in the frame that can have the same address. The function is in SSA form.
pub(crate) fn disjoint_slots(func: &Function) -> Vec<Vec<Inst>> {
    let sized = |inst| func.static_alloca(inst).map(|(size, _)| (size, inst));
    let mut slots: Vec<_> = func.slots().filter_map(sized).collect();
    // No edge shows the path from a `longjmp`, which may lead back into any lifetime.
    if slots.len() < 2 || func.calls_returns_twice() {
        return Vec::new();
    }
    let cfg = func.cfg();
    let Some(mut search) = Search::new(func, &cfg) else { return Vec::new() };
    // A group is as large as its largest slot, so those of like size should meet.
    slots.sort_by_key(|&(size, _)| std::cmp::Reverse(size));

    let mut groups = Vec::<Group>::new();
    for (_, alloca) in slots {
        let Some(ranges) = search.lifetime(func.result(alloca)) else { continue };
        let has_room = |group: &Group| ranges.iter().all(|it| search.step() && group.is_free(it));
        let index = groups.iter().position(has_room).unwrap_or(groups.len());
        groups.resize_with(groups.len().max(index + 1), Group::default);
        groups[index].allocas.push(alloca);
        groups[index].busy.extend(ranges.iter().map(|range| (range.start, range.end)));
    }
    groups.into_iter().map(|group| group.allocas).filter(|allocas| allocas.len() > 1).collect()
}

/// The number of an instruction among the reachable ones, block by block.
type Point = u32;

#[derive(Default)]
struct Group {
    allocas: Vec<Inst>,
    /// The start and the end of each range in which one of the slots is live.
    busy: BTreeMap<Point, Point>,
}

impl Group {
    fn is_free(&self, range: &Range<Point>) -> bool {
        self.busy.range(..range.end).next_back().is_none_or(|(_, &end)| end <= range.start)
    }
}

struct Search<'a> {
    func: &'a Function,
    cfg: &'a Cfg,
    points: IdMap<Inst, Option<Point>>,
    /// The points of each block.
    extents: IdMap<Block, Range<Point>>,
    /// The reachable markers of each slot, in the order of their points.
    markers: IdMap<Value, Vec<(Point, Inst)>>,
    /// The last slot that was found to be live at the top of each block.
    entered: IdMap<Block, Option<Value>>,
    steps_left: usize,
}

impl<'a> Search<'a> {
    /// `None` if a marker's operand is computed, since it may then start any slot.
    fn new(func: &'a Function, cfg: &'a Cfg) -> Option<Self> {
        let mut this = Self {
            func,
            cfg,
            points: IdMap::new(),
            extents: IdMap::new(),
            markers: IdMap::new(),
            entered: IdMap::new(),
            steps_left: MAX_STEPS,
        };
        this.points.reserve(func.inst_bound());
        this.extents.reserve(func.block_bound());
        let mut point = 0;
        for &block in cfg.reverse_postorder() {
            let top = point;
            for inst in func.block_insts(block) {
                this.points[inst] = Some(point);
                if func.op(inst).is_lifetime_marker() {
                    let slot = func.operands(inst)[0];
                    matches!(func.def_view(slot)?, (Op::Alloca(..), _)).then_some(())?;
                    this.markers[slot].push((point, inst));
                }
                point += 1;
            }
            this.extents[block] = top..point;
        }
        Some(this)
    }

    fn step(&mut self) -> bool {
        self.steps_left = self.steps_left.saturating_sub(1);
        self.steps_left > 0
    }

    /// The ranges in which `slot` is live, in order and apart. `None` if its markers do not tell.
    fn lifetime(&mut self, slot: Value) -> Option<Vec<Range<Point>>> {
        let func = self.func;
        let markers = std::mem::take(&mut self.markers[slot]);
        let starts = markers.iter().filter(|&&(_, inst)| func.op(inst) == Op::LifetimeStart);
        let mut pending: Vec<_> = starts.map(|&(at, inst)| (func.block_of(inst), at + 1)).collect();
        let mut ranges = Vec::new();
        // Each range ends with the next marker. If that is a start, it has a range of its own.
        while let Some((block, from)) = pending.pop() {
            let bottom = self.extents[block].end;
            let next = markers.get(markers.partition_point(|&(at, _)| at < from));
            let marker = next.map(|&(at, _)| at).filter(|&at| at < bottom);
            ranges.push(from..marker.map_or(bottom, |at| at + 1));
            for &to in self.cfg.successors(block).iter().filter(|_| marker.is_none()) {
                self.step().then_some(())?;
                if self.entered[to].replace(slot) != Some(slot) {
                    pending.push((to, self.extents[to].start));
                }
            }
        }
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, last| {
            let is_adjacent = last.end == next.start;
            last.end = if is_adjacent { next.end } else { last.end };
            is_adjacent
        });
        (!ranges.is_empty() && self.step() && self.is_only_used_in(slot, &ranges)).then_some(ranges)
    }

    /// An address may be computed anywhere. What is done with it once it has escaped is the program's
    /// promise.
    fn is_only_used_in(&self, slot: Value, ranges: &[Range<Point>]) -> bool {
        let func = self.func;
        let is_live = |point: Point| {
            let range = ranges.get(ranges.partition_point(|range| range.end <= point));
            range.is_some_and(|range| range.contains(&point))
        };
        let mut pending = vec![slot];
        while let Some(address) = pending.pop() {
            for user in func.users(address) {
                let Some(point) = self.points[user] else { continue };
                match func.op(user) {
                    Op::Ptradd | Op::Copy => pending.push(func.result(user)),
                    Op::Phi | Op::LifetimeStart | Op::LifetimeEnd => {}
                    _ if func.is_speculatable(user) || is_live(point) => {}
                    _ => return false,
                }
            }
        }
        true
    }
}
