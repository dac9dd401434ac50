//! Which accesses must be kept apart, and the tests for those that may not be.
//!
//! Vector code makes each access for several iterations, before it makes the next. That is wrong just if an
//! access meets what one above it in the body touches a few iterations later. If both move at the same pace,
//! their distance tells. Otherwise, the whole ranges that they cover must be disjoint.

use std::ops::Range;

use irtool::analysis::Location;
use irtool::prelude::*;

use super::{Counted, Refusal, Transfer};

const MAX_TESTS: usize = 16;

/// What must be tested of two streams.
pub struct Overlap {
    streams: [usize; 2],
    kind: Kind,
}

enum Kind {
    /// The distance from the first to the second must not be in this range.
    Distance(Range<i64>),
    /// These bytes of each, in all iterations, must be disjoint.
    Ranges([Range<i64>; 2]),
}

impl Counted {
    /// The tests for code that makes each access for so many iterations at once. It makes those at a fixed
    /// address before or after all others, but for a store if there is one lane. In each of the `swapped`
    /// pairs, it makes the access of the first index before that of the second, which the loop makes first.
    pub fn overlaps(
        &self,
        func: &Function,
        symbols: &Symbols,
        lanes: i64,
        swapped: &[[usize; 2]],
    ) -> Result<Vec<Overlap>, Refusal> {
        let mut tests = Vec::<Overlap>::new();
        let is_moved = |it: &Transfer| match it.is_store {
            true => lanes > 1 && self.stride(it) == Some(0),
            false => self.is_fixed(func.result(it.inst)),
        };
        for (index, later) in self.accesses.iter().enumerate() {
            for earlier in self.accesses[..index].iter().filter(|it| it.is_store || later.is_store)
            {
                let is_any_moved = is_moved(earlier) || is_moved(later);
                if (lanes > 1 || is_any_moved) && self.may_meet(func, symbols, [earlier, later]) {
                    let test = self.overlap([earlier, later], 1, lanes)?;
                    test.into_iter().for_each(|test| test.add_to(&mut tests));
                }
            }
        }
        for pair in swapped.iter().map(|pair| pair.map(|it| &self.accesses[it])) {
            if self.may_meet(func, symbols, pair) {
                self.overlap(pair, 0, lanes)?.into_iter().for_each(|test| test.add_to(&mut tests));
            }
        }
        if tests.len() > MAX_TESTS { Err("too many of its arrays may overlap") } else { Ok(tests) }
    }

    fn may_meet(&self, func: &Function, symbols: &Symbols, pair: [&Transfer; 2]) -> bool {
        let origin = |access: &Transfer| match access.place {
            Some((stream, _)) => self.streams[stream].origin,
            None => func.origin(func.operands(access.inst)[usize::from(access.is_store)]),
        };
        let is_constant = |origin: &Value| {
            let global = func.as_symbol(*origin).and_then(|it| symbols[it].global());
            global.is_some_and(Global::is_constant)
        };
        let origins = pair.map(origin);
        let [first, second] = origins.map(|it| Location::new(func, it, None));
        !origins.iter().any(is_constant) && func.aliases().may_overlap(&first, &second)
    }

    /// The first must not meet the second from `nearest` iterations after it on.
    fn overlap(
        &self,
        pair: [&Transfer; 2],
        nearest: i64,
        lanes: i64,
    ) -> Result<Option<Overlap>, Refusal> {
        let [Some((first, x)), Some((second, y))] = pair.map(|it| it.place) else {
            return Err("an address does not move in even steps");
        };
        let [Some(stride), Some(other)] = pair.map(|it| self.stride(it)) else {
            return Err("the step of an address is not a constant");
        };
        let [size, other_size] = pair.map(|it| i64::from(it.ty.bytes()));
        if stride != other {
            let kind = Kind::Ranges([x..x + size, y..y + other_size]);
            return Ok(Some(Overlap { streams: [first, second], kind }));
        }
        let [near, far] = [stride * nearest, stride * (lanes - 1)];
        let barred = near.min(far) - other_size + 1 + x - y..near.max(far) + size + x - y;
        if first != second {
            return Ok(Some(Overlap { streams: [first, second], kind: Kind::Distance(barred) }));
        }
        let meets = |ahead: i64| (1 - other_size..size).contains(&(y - x - ahead * stride));
        match (nearest..lanes.max(2)).any(meets) {
            true => Err("an iteration uses what one just before it has stored or will store"),
            false => Ok(None),
        }
    }
}

impl Overlap {
    /// Widens a test of the same streams, if there is one.
    fn add_to(mut self, tests: &mut Vec<Self>) {
        if self.streams[0] > self.streams[1] {
            self.streams.reverse();
            match &mut self.kind {
                Kind::Distance(barred) => *barred = 1 - barred.end..1 - barred.start,
                Kind::Ranges(ranges) => ranges.reverse(),
            }
        }
        let widen = |range: &mut Range<i64>, other: &Range<i64>| {
            *range = range.start.min(other.start)..range.end.max(other.end);
        };
        let known = tests.iter_mut().find(|it| it.streams == self.streams);
        match (known.map(|it| &mut it.kind), &self.kind) {
            (Some(Kind::Distance(known)), Kind::Distance(new)) => widen(known, new),
            (Some(Kind::Ranges(known)), Kind::Ranges(new)) => {
                known.iter_mut().zip(new).for_each(|(known, new)| widen(known, new));
            }
            _ => tests.push(self),
        }
    }

    /// Whether all is well for `count` iterations, of which there are fewer than 2³². The streams start at `bases`.
    pub(super) fn build(
        &self,
        build: &mut Builder,
        counted: &Counted,
        bases: &[Value],
        count: Value,
    ) -> Value {
        let [first, second] = self.streams.map(|it| build.cast(Op::Ptrtoint, bases[it], Type::I64));
        let distance = build.binary(Op::Sub, second, first);
        let (past, width) = match &self.kind {
            Kind::Distance(barred) => {
                let width = build.int(Type::I64, barred.end - barred.start);
                (build.binary(Op::Sub, distance, barred.start), width)
            }
            Kind::Ranges([x, y]) => {
                let [stride, other] =
                    self.streams.map(|it| counted.streams[it].stride.unwrap_or(0));
                let steps = build.binary(Op::Sub, count, 1);
                let mut after_steps = |fixed: i64, each: i64| {
                    let moved = build.binary(Op::Mul, steps, each);
                    build.binary(Op::Add, moved, fixed)
                };
                // The distances at which the ranges meet are again a range.
                let least = after_steps(x.start - y.end + 1, stride.min(0) - other.max(0));
                let width =
                    after_steps(x.end - x.start + y.end - y.start - 1, stride.abs() + other.abs());
                (build.binary(Op::Sub, distance, least), width)
            }
        };
        build.icmp(IntCond::Uge, past, width)
    }

    pub(super) fn depends_on_count(&self) -> bool {
        matches!(self.kind, Kind::Ranges(_))
    }
}
