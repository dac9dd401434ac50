//! Proofs that a counter does not wrap. The IR has no flag that says so, but a loop's test often does.

use super::trip_count::{is_upward, strict};
use super::{Evolution, Induction, Polynomial};
use crate::ir::{Block, Constant, IntCond, Op, Type};

/// How many blocks above a loop its guard may be.
const GUARD_DISTANCE: usize = 3;

/// The numbers of one type, read as signed or as unsigned.
#[derive(Clone, Copy)]
pub(super) struct Range {
    ty: Type,
    is_signed: bool,
}

impl Range {
    pub fn of(ty: Type, is_signed: bool) -> Self {
        Self { ty, is_signed }
    }

    pub fn read(self, number: i64) -> i128 {
        let constant = Constant::int(self.ty, number);
        if self.is_signed { constant.signed().into() } else { constant.bits().into() }
    }

    pub fn contains(self, number: i128) -> bool {
        self.read(number as i64) == number
    }

    /// Whether a counter that is short of `limit` can take one more step.
    pub fn has_room_past(self, limit: Option<i64>, step: i64) -> bool {
        let overshoot = i128::from(step - step.signum());
        overshoot == 0 || limit.is_some_and(|limit| self.contains(self.read(limit) + overshoot))
    }
}

impl Evolution<'_> {
    /// The constant step of `counter`, if no iteration begins with a value that has wrapped.
    pub(super) fn step_without_wrapping(&self, counter: Induction, is_signed: bool) -> Option<i64> {
        let step = self.func.as_int(counter.step).filter(|&step| step != 0)?;
        let step = if counter.op == Op::Sub { step.checked_neg()? } else { step };
        let is_safe = |is_signed| {
            let range = Range::of(self.func.ty(counter.value), is_signed);
            let tested = [self.loops.header(self.id), self.loops.latches(self.id)[0]];
            tested.into_iter().any(|block| self.stops_in_range(block, counter, step, range))
        };
        // What climbs from zero and stays a signed number is an unsigned one too.
        let climbs = step > 0 && self.func.as_int(counter.start).is_some_and(|start| start >= 0);
        (is_safe(is_signed) || !is_signed && climbs && is_safe(true)).then_some(step)
    }

    /// Whether the test of `block` ends the loop before `counter` leaves the range.
    fn stops_in_range(&self, block: Block, counter: Induction, step: i64, range: Range) -> bool {
        let Some(test) = self.exit_test(block) else { return false };
        let tests_next = self.step(counter.value, test.counter) == Some((counter.op, counter.step));
        if !tests_next && test.counter != counter.value {
            return false;
        }
        let start = self.func.as_int(counter.start).map(|start| range.read(start));
        let fits_after = |steps: u64| {
            let distance = i128::from(steps) * i128::from(step);
            start.and_then(|it| it.checked_add(distance)).is_some_and(|it| range.contains(it))
        };
        let count = self.trip_count_at(block).and_then(|count| count.as_constant());
        if count.is_some_and(|count| fits_after(count - 1)) {
            return true;
        }
        // By induction: a value that has passed the test is short of the limit, so the next step fits.
        let limit = Polynomial::of(self.func, test.limit);
        let Some((cond, limit)) = strict(test.cond, limit) else { return false };
        let moves_towards_limit =
            cond.is_signed() == range.is_signed && is_upward(cond) == Some(step > 0);
        // A test of the next value comes too late for the first step.
        let first_step_fits = !tests_next
            || fits_after(1)
            || step.unsigned_abs() == 1 && self.guard(counter, cond).is_some();
        moves_towards_limit && first_step_fits && range.has_room_past(limit.as_int(), step)
    }

    /// A block above the loop that lets it be entered only if the start compares with something as `cond` says.
    fn guard(&self, counter: Induction, cond: IntCond) -> Option<Block> {
        let (func, mut below) = (self.func, self.loops.header(self.id));
        let entries = func.predecessors(below).filter(|&it| !self.loops.contains(self.id, it));
        let mut above = super::the_only(entries)?;
        for _ in 0..GUARD_DISTANCE {
            if let (Op::Br, &[condition]) = func.view(func.terminator(above)?)
                && let Some((Op::Icmp(tested), &[x, y])) = func.def_view(condition)
                && let &[if_true, if_false] = func.successors(above)
                && if_true != if_false
            {
                let known = if below == if_true { tested } else { tested.negated() };
                if [(x, known), (y, known.swapped())].contains(&(counter.start, cond)) {
                    return Some(above);
                }
            }
            (below, above) = (above, func.single_predecessor(above)?);
        }
        None
    }
}
