//! What cannot be proved about a loop, but can be tested before it.

use rustc_hash::FxHashSet;

use super::{Affine, Polynomial};
use crate::ir::{Builder, IntCond, Op, Value};

/// With fewer iterations and smaller steps than this, 64 bits hold where a counter ends.
const LIMIT: i64 = 1 << 31;

/// What the answers of [`Evolution::affine_assuming`](super::Evolution::affine_assuming) and
/// [`least_trip_count_at`](super::Evolution::least_trip_count_at) rest on.
///
/// They add that an index such as `sext(%i + %k)` does not wrap. A pass tests that at run time, and
/// enters its own version of the loop only if it holds.
#[derive(Clone, Debug, Default)]
pub struct Assumptions {
    pub(super) fixed: FxHashSet<Value>,
    pub(super) bounded: Vec<Bounded>,
}

/// An `i64` that stays within the range of a narrower integer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Bounded {
    pub wide: Affine,
    pub bits: u32,
    pub is_signed: bool,
}

impl Assumptions {
    /// Takes `value` to be the same in every iteration, although the loop defines it. To make sure of that,
    /// and to have it before the loop, is up to the caller.
    pub fn fix(&mut self, value: Value) {
        self.fixed.insert(value);
    }

    /// Adds the instructions that test whether nothing wraps in so many `iterations`, an `i64` that is not
    /// zero. `None` if nothing needs a test.
    pub fn build(&self, build: &mut Builder, iterations: Value) -> Option<Value> {
        self.bounded.first()?;
        let steps = build.binary(Op::Sub, iterations, 1);
        // All are in range if none has a bit above its width, once the signed ones are moved up.
        let mut excess = build.binary(Op::Lshr, steps, i64::from(LIMIT.ilog2()));
        let mut require = |build: &mut Builder, number: Value, bits: u32, is_signed: bool| {
            let moved = build.binary(Op::Add, number, i64::from(is_signed) << (bits - 1));
            let above = build.binary(Op::Lshr, moved, i64::from(bits));
            excess = build.binary(Op::Or, excess, above);
        };
        for &Bounded { ref wide, bits, is_signed } in &self.bounded {
            let (first, step) = (wide.start.build(build), wide.step.build(build));
            let distance = build.binary(Op::Mul, steps, step);
            let last = build.binary(Op::Add, first, distance);
            require(build, step, 32, true);
            require(build, first, bits, is_signed);
            require(build, last, bits, is_signed);
        }
        Some(build.icmp(IntCond::Eq, excess, 0))
    }

    /// Assumes that `wide` stays within so many `bits`.
    pub(super) fn bound(&mut self, wide: Affine, bits: u32, is_signed: bool) -> Affine {
        let bounded = Bounded { wide: wide.clone(), bits, is_signed };
        if !self.bounded.contains(&bounded) {
            self.bounded.push(bounded);
        }
        wide
    }
}

impl Affine {
    pub(super) fn map(&self, change: impl Fn(&Polynomial) -> Polynomial) -> Self {
        Self { start: change(&self.start), step: change(&self.step) }
    }
}
