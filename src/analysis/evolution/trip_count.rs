//! When a loop ends.

use super::wrapping::Range;
use super::{Assumptions, Evolution, Polynomial};
use crate::ir::{Block, Constant, IntCond, Op, Value};

/// A counter that is not affine is run for at most so many iterations.
const MAX_SIMULATED: u64 = 65;

/// A branch that every iteration meets, and that stays in the loop while `counter cond limit` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExitTest {
    /// The operand that the loop may change.
    pub counter: Value,
    /// Holds if the loop goes on.
    pub cond: IntCond,
    /// The same in every iteration.
    pub limit: Value,
}

/// How often a loop's header runs, each time that the loop is entered. [`build`](Self::build) computes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TripCount(pub(crate) Count);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Count {
    Constant(u64),
    /// A counter goes from `first` towards `limit`, while `cond` holds. That is `ne`, and the counter
    /// meets the limit, or else it is strict, and the counter does not wrap. Without those conditions,
    /// the count is a lower bound.
    Steps {
        first: Polynomial,
        step: i64,
        cond: IntCond,
        limit: Polynomial,
    },
}

impl TripCount {
    /// The number, if it is known already.
    pub fn as_constant(&self) -> Option<u64> {
        match self.0 {
            Count::Constant(count) => Some(count),
            Count::Steps { .. } => None,
        }
    }
}

impl Evolution<'_> {
    /// The test at the end of `block`, if that is a test of this loop.
    pub fn exit_test(&self, block: Block) -> Option<ExitTest> {
        self.test_against(block, |limit| self.is_invariant(limit))
    }

    fn test_against(&self, block: Block, is_limit: impl Fn(Value) -> bool) -> Option<ExitTest> {
        let Self { func, loops, id } = *self;
        let (Op::Br, &[condition]) = func.view(func.terminator(block)?) else { return None };
        let (Op::Icmp(cond), &[x, y]) = func.def_view(condition)? else { return None };
        let cond = match [0, 1].map(|index| loops.contains(id, func.successors(block)[index])) {
            [true, false] => cond,
            [false, true] => cond.negated(),
            _ => return None,
        };
        let precedes = |&latch: &Block| latch == block || func.dom_tree().dominates(block, latch);
        if loops.innermost(block) != Some(id) || !loops.latches(id).iter().all(precedes) {
            return None;
        }
        let tests = [(x, cond, y), (y, cond.swapped(), x)];
        let (counter, cond, limit) = tests.into_iter().find(|it| is_limit(it.2))?;
        Some(ExitTest { counter, cond, limit })
    }

    /// The trip count of a loop that only one block leaves. A call or a trap may still cut it short.
    ///
    /// There is none if the counter could wrap past its limit, as in `i <= n`.
    pub fn trip_count(&self) -> Option<TripCount> {
        let Self { func, loops, id } = *self;
        let leaves = |&&it: &&Block| func.successors(it).iter().any(|&to| !loops.contains(id, to));
        self.trip_count_at(*super::the_only(loops.blocks(id).iter().filter(leaves))?)
    }

    /// The trip count if the loop is left by the [test](Self::exit_test) of `block`, and so a bound.
    pub fn trip_count_at(&self, block: Block) -> Option<TripCount> {
        let test = self.exit_test(block)?;
        self.solve(test).or_else(|| self.simulate(test).map(Count::Constant)).map(TripCount)
    }

    /// The test of `block`, and a number of iterations of which all but the last pass it, if the
    /// `assumptions` hold. That is the trip count, unless the counter wraps or steps over its limit.
    pub fn least_trip_count_at(
        &self,
        block: Block,
        assumptions: &mut Assumptions,
    ) -> Option<(ExitTest, TripCount)> {
        let test = self.test_against(block, |limit| self.is_fixed(limit, Some(assumptions)))?;
        if let Some(count) = self.solve(test) {
            return Some((test, TripCount(count)));
        }
        let counter = self.affine_assuming(test.counter, assumptions)?;
        let step = counter.step.as_int().filter(|&step| step != 0 && step != i64::MIN)?;
        let is_upward = match test.cond {
            IntCond::Eq => return None,
            IntCond::Ne => step > 0,
            cond => matches!(cond, IntCond::Slt | IntCond::Sle | IntCond::Ult | IntCond::Ule),
        };
        let limit = self.affine_assuming(test.limit, assumptions)?.start;
        let count = Count::Steps { first: counter.start, step, cond: test.cond, limit };
        (is_upward == (step > 0)).then_some((test, TripCount(count)))
    }

    fn solve(&self, test: ExitTest) -> Option<Count> {
        let counter = self.affine(test.counter)?;
        let (first, step) = (counter.start, counter.step.as_int().filter(|&step| step != 0)?);
        let (cond, limit) = strict(test.cond, self.affine(test.limit)?.start)?;
        let range = Range::of(first.ty, cond.is_signed());
        if cond == IntCond::Ne {
            let (distance, stride) =
                (limit.minus(&first).scaled(step.signum()), step.unsigned_abs());
            return match distance.as_int().map(|it| Constant::int(distance.ty, it).bits()) {
                Some(known) if known % stride != 0 => None,
                Some(known) => (known / stride).checked_add(1).map(Count::Constant),
                None => (stride.is_power_of_two() && distance.is_multiple_of(stride))
                    .then_some(Count::Steps { first, step, cond, limit }),
            };
        }
        (is_upward(cond)? == (step > 0)).then_some(())?;
        let Some((first, limit)) = first.as_int().zip(limit.as_int()) else {
            let is_safe = range.has_room_past(limit.as_int(), step);
            return is_safe.then_some(Count::Steps { first, step, cond, limit });
        };
        let (first, limit, step) = (range.read(first), range.read(limit), i128::from(step));
        let steps = (((limit - first) * step.signum()).max(0) + step.abs() - 1) / step.abs();
        range.contains(first + steps * step).then_some(())?;
        u64::try_from(steps + 1).ok().map(Count::Constant)
    }

    /// Runs a counter of constants that is not affine, as in `bit <<= 1`, or one that wraps.
    fn simulate(&self, test: ExitTest) -> Option<u64> {
        let func = self.func;
        let (counter, is_stepped) = match func.def_view(test.counter)? {
            (Op::Phi, _) => (self.recurrence(test.counter)?, false),
            (_, &[before, _]) => (self.recurrence(before)?, true),
            _ => return None,
        };
        if is_stepped && self.step(counter.value, test.counter) != Some((counter.op, counter.step))
        {
            return None;
        }
        let (step, limit) = (func.as_constant(counter.step)?, func.as_constant(test.limit)?);
        let next = |value: &Constant| counter.op.eval(value.ty(), &[*value, step])?.ok();
        let values = std::iter::successors(func.as_constant(counter.start), next);
        let mut counted = (1..=MAX_SIMULATED).zip(values.skip(is_stepped.into()));
        counted.find(|&(_, value)| !test.cond.holds(value, limit)).map(|(count, _)| count)
    }
}

/// The same test without `=`, which takes a constant that is not the last of its type.
pub(super) fn strict(cond: IntCond, limit: Polynomial) -> Option<(IntCond, Polynomial)> {
    let (strict, nudge) = match cond {
        IntCond::Sle => (IntCond::Slt, 1),
        IntCond::Ule => (IntCond::Ult, 1),
        IntCond::Sge => (IntCond::Sgt, -1),
        IntCond::Uge => (IntCond::Ugt, -1),
        _ => return Some((cond, limit)),
    };
    let range = Range::of(limit.ty, cond.is_signed());
    let moved = range.read(limit.as_int()?) + nudge;
    range.contains(moved).then(|| (strict, Polynomial::constant(limit.ty, moved as i64)))
}

/// Which way a counter must move to fail this strict test.
pub(super) fn is_upward(cond: IntCond) -> Option<bool> {
    match cond {
        IntCond::Slt | IntCond::Ult => Some(true),
        IntCond::Sgt | IntCond::Ugt => Some(false),
        _ => None,
    }
}
