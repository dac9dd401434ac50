//! The numbers that an integer can be, read as signed.

use irtool::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Range {
    pub least: i128,
    pub most: i128,
}

/// The narrowest lane with at least so many bits.
pub fn lane_for(bits: u32) -> u32 {
    bits.next_power_of_two().clamp(8, 64)
}

impl Range {
    pub fn only(number: i64) -> Self {
        Self { least: number.into(), most: number.into() }
    }

    pub fn signed(bits: u32) -> Self {
        Self { least: -1 << (bits - 1), most: (1 << (bits - 1)) - 1 }
    }

    pub fn unsigned(bits: u32) -> Self {
        Self { least: 0, most: (1 << bits) - 1 }
    }

    pub fn is_in(self, other: Self) -> bool {
        other.least <= self.least && self.most <= other.most
    }

    pub fn is_signed_in(self, bits: u32) -> bool {
        self.is_in(Self::signed(bits))
    }

    pub fn is_unsigned_in(self, bits: u32) -> bool {
        self.is_in(Self::unsigned(bits))
    }

    /// The narrowest lane that tells all its numbers apart, as signed or as unsigned ones.
    pub fn lane(self) -> u32 {
        let fits = |&bits: &u32| self.is_signed_in(bits) || self.is_unsigned_in(bits);
        [8, 16, 32].into_iter().find(fits).unwrap_or(64)
    }

    pub fn union(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), most: self.most.max(other.most) }
    }

    /// What `op` gives if it does not wrap. Its operands have so many `bits`.
    pub fn of(op: Op, bits: u32, operands: &[Self]) -> Option<Self> {
        let as_unsigned = |x: Self| if x.least >= 0 { x } else { Self::unsigned(bits) };
        Some(match (op, operands) {
            (Op::Sext | Op::Trunc, &[x]) => x,
            (Op::Zext, &[x]) => as_unsigned(x),
            (Op::Select, &[_, x, y]) => x.union(y),
            (Op::Add, &[x, y]) => x.corners(y, |x, y| x + y),
            (Op::Sub, &[x, y]) => x.corners(y, |x, y| x - y),
            (Op::Mul, &[x, y]) => x.corners(y, |x, y| x * y),
            (Op::Smin, &[x, y]) => x.corners(y, i128::min),
            (Op::Smax, &[x, y]) => x.corners(y, i128::max),
            (Op::Umin, &[x, y]) => as_unsigned(x).corners(as_unsigned(y), i128::min),
            (Op::Umax, &[x, y]) => as_unsigned(x).corners(as_unsigned(y), i128::max),
            (Op::Umulh, &[x, y]) if bits < 64 => {
                as_unsigned(x).corners(as_unsigned(y), |x, y| (x * y) >> bits)
            }
            (Op::Smulh, &[x, y]) => x.corners(y, |x, y| (x * y) >> bits),
            (Op::Shl | Op::Ashr | Op::Lshr, &[x, count]) => {
                let any = Self { least: 0, most: i128::from(bits) - 1 };
                let count = if count.is_in(any) { count } else { any };
                match op {
                    Op::Shl => x.corners(count, |x, count| x << count),
                    Op::Ashr => x.corners(count, |x, count| x >> count),
                    _ => as_unsigned(x).corners(count, |x, count| x >> count),
                }
            }
            (Op::And, &[x, y]) if x.least >= 0 || y.least >= 0 => {
                Self { least: 0, most: as_unsigned(x).most.min(as_unsigned(y).most) }
            }
            (Op::And | Op::Or | Op::Xor, &[x, y]) => {
                let both = x.union(y);
                let ones = (both.most.max(!both.least) as u128 + 1).next_power_of_two() as i128 - 1;
                Self { least: if both.least < 0 { !ones } else { 0 }, most: ones }
            }
            _ => return None,
        })
    }

    /// For a function that has its extremes where its operands have theirs.
    fn corners(self, other: Self, function: impl Fn(i128, i128) -> i128) -> Self {
        let pairs =
            [self.least, self.most].map(|x| [other.least, other.most].map(|y| function(x, y)));
        let all = pairs.as_flattened().iter().map(|&it| Self { least: it, most: it });
        all.reduce(Self::union).expect("there are four")
    }
}
