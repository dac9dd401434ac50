//! Which bits of an integer are the same on every run.

use irtool::prelude::*;

use super::Folder;

/// How many definitions deep to look.
const DEPTH: u32 = 4;

#[derive(Clone, Copy)]
pub struct KnownBits {
    ty: Type,
    pub zeros: u64,
    pub ones: u64,
}

impl Folder<'_> {
    pub(super) fn known_bits(&self, value: Value) -> KnownBits {
        KnownBits::of(self, value, DEPTH)
    }

    /// For `i` in `for (i = start; i < limit; i += step)`: its start, and the most that a step can give,
    /// unless that may wrap.
    fn counter(&self, i: Value) -> Option<(Value, u64)> {
        let (func, phi) = (&*self.func, self.func.def(i)?);
        let (Op::Br, &[condition]) = func.view(func.terminator(func.block_of(phi))?) else {
            return None;
        };
        let (Op::Icmp(IntCond::Slt), tested, limit) = self.binary_def(condition)? else {
            return None;
        };
        let (&[inside, outside], &[first, second]) =
            (func.successors(func.block_of(phi)), func.operands(phi))
        else {
            return None;
        };
        let greatest = (func.ty(i).mask() >> 1) as i64;
        [(first, second), (second, first)].into_iter().find_map(|(start, next)| {
            let (Op::Add, stepped, step @ 1..) = self.constant_def(next)? else { return None };
            let most = func.as_int(limit).unwrap_or(greatest).max(1).checked_add(step - 1)?;
            let is_guarded = inside != outside
                && func.single_predecessor(inside).is_some()
                && self.flow.dominates(inside, func.block_of(func.def(next)?));
            (tested == i && stepped == i && most <= greatest && is_guarded)
                .then_some((start, most as u64))
        })
    }
}

impl KnownBits {
    fn of(folder: &Folder, value: Value, depth: u32) -> Self {
        use Op::*;
        let (func, ty) = (&*folder.func, folder.func.ty(value));
        let known = |zeros: u64, ones: u64| Self::new(ty, zeros, ones);
        let at_most = |bound: u64| known(!u64::MAX.unbounded_shr(bound.leading_zeros()), 0);
        if let Some(constant) = func.as_constant(value) {
            return known(!constant.bits(), constant.bits());
        }
        let Some(definition) = func.def_view(value).filter(|_| depth > 0) else {
            return known(0, 0);
        };
        let of = |operand| Self::of(folder, operand, depth - 1);
        if let (Phi, _) = definition
            && let Some((start, most)) = folder.counter(value)
        {
            return at_most(most.max(of(start).greatest()));
        }
        match definition {
            (op @ (And | Or | Xor | Add | Mul), &[x, y]) => Self::combine(op, of(x), of(y)),
            (op @ (Shl | Lshr | Ashr), &[x, count]) => match func.as_int(count) {
                Some(count) => of(x).shifted(op, count as u32 & (ty.bits() - 1)),
                None if op == Lshr => at_most(of(x).greatest()),
                None => known(0, 0),
            },
            (Udiv, &[x, _]) => at_most(of(x).greatest()),
            (Urem, &[_, y]) => at_most(of(y).greatest().saturating_sub(1)),
            (Ctpop | Ctlz | Cttz, _) => at_most(ty.bits().into()),
            (Trunc, &[x]) => of(x).map(ty, Constant::bits),
            (Sext, &[x]) => of(x).map(ty, |bits| bits.signed() as u64),
            (Zext, &[x]) => {
                let narrow = of(x);
                known(narrow.zeros | !narrow.ty.mask(), narrow.ones)
            }
            (Select, &[_, x, y]) | (Phi, &[x, y]) => match of(y) {
                second if second.zeros | second.ones == 0 => second,
                second => {
                    let first = of(x);
                    known(first.zeros & second.zeros, first.ones & second.ones)
                }
            },
            _ => known(0, 0),
        }
    }

    fn new(ty: Type, zeros: u64, ones: u64) -> Self {
        Self { ty, zeros: zeros & ty.mask(), ones: ones & ty.mask() }
    }

    fn combine(op: Op, x: Self, y: Self) -> Self {
        let (zeros, ones) = match op {
            Op::And => (x.zeros | y.zeros, x.ones & y.ones),
            Op::Or => (x.zeros & y.zeros, x.ones | y.ones),
            Op::Xor => (x.zeros & y.zeros | x.ones & y.ones, x.zeros & y.ones | x.ones & y.zeros),
            _ => {
                let (low, other) = (x.zeros.trailing_ones(), y.zeros.trailing_ones());
                let (low, bound) = match op {
                    Op::Add => (low.min(other), x.greatest().saturating_add(y.greatest())),
                    _ => (low + other, x.greatest().saturating_mul(y.greatest())),
                };
                let possible = u64::MAX.unbounded_shr(bound.leading_zeros());
                (!(possible & u64::MAX.unbounded_shl(low)), 0)
            }
        };
        Self::new(x.ty, zeros, ones)
    }

    fn shifted(self, op: Op, count: u32) -> Self {
        let Self { ty, zeros, ones } = self;
        match op {
            Op::Shl => Self::new(ty, !(!zeros << count), ones << count),
            Op::Lshr => Self::new(ty, !(self.greatest() >> count), ones >> count),
            _ => self.map(ty, |bits| (bits.signed() >> count) as u64),
        }
    }

    /// For an operation that only moves bits about.
    fn map(self, to: Type, operation: impl Fn(Constant) -> u64) -> Self {
        let apply = |bits| operation(Constant::from_bits(self.ty, bits));
        Self::new(to, apply(self.zeros), apply(self.ones))
    }

    pub fn unknown(self) -> u64 {
        self.ty.mask() & !(self.zeros | self.ones)
    }

    /// The greatest unsigned value that is possible.
    pub fn greatest(self) -> u64 {
        self.ty.mask() & !self.zeros
    }

    pub fn is_non_negative(self) -> bool {
        self.greatest() <= self.ty.mask() >> 1
    }

    /// The least and the greatest value that are possible.
    pub fn bounds(self, signed: bool) -> [Constant; 2] {
        let sign = if signed { self.unknown() & !(self.ty.mask() >> 1) } else { 0 };
        [self.ones | sign, self.greatest() & !sign].map(|bits| Constant::from_bits(self.ty, bits))
    }
}
