//! What comparisons have told about integers and addresses.

use irtool::prelude::*;

/// A set of the five ways in which two numbers can compare: equal, or less or greater as signed numbers, and
/// apart from that as unsigned ones.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Orders(u8);

impl Orders {
    pub const ALL: Self = Self(0b11111);

    /// Those in which `cond` holds.
    pub fn of(cond: IntCond) -> Self {
        match cond {
            IntCond::Eq => Self(0b00001),
            IntCond::Slt => Self(0b00110),
            IntCond::Sgt => Self(0b11000),
            IntCond::Ult => Self(0b01010),
            IntCond::Ugt => Self(0b10100),
            _ => Self::ALL.without(Self::of(cond.negated())),
        }
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// The outcome of `cond`, if it is the same in all.
    pub fn settle(self, cond: IntCond) -> Option<bool> {
        let holding = self.and(Self::of(cond));
        (holding == self || holding.0 == 0).then_some(holding == self)
    }
}

/// The least and the greatest that a value can be, both as an unsigned and as a signed number.
#[derive(Clone, Copy)]
pub struct Bounds {
    ty: Type,
    unsigned: [i128; 2],
    signed: [i128; 2],
}

impl Bounds {
    pub fn any(ty: Type) -> Self {
        let most = i128::from(ty.mask());
        Self { ty, unsigned: [0, most], signed: [!(most >> 1), most >> 1] }
    }

    pub fn only(it: Constant) -> Self {
        Self { ty: it.ty(), unsigned: [it.bits().into(); 2], signed: [it.signed().into(); 2] }
    }

    pub fn as_constant(&self) -> Option<Constant> {
        let [least, most] = self.unsigned;
        (least == most).then(|| Constant::from_bits(self.ty, least as u64))
    }

    pub fn is_non_negative(self) -> bool {
        self.signed[0] >= 0
    }

    /// What is left if `self cond other` holds.
    pub fn with(mut self, cond: IntCond, other: Self) -> Self {
        use IntCond::*;
        let sides =
            [(&mut self.unsigned, other.unsigned, false), (&mut self.signed, other.signed, true)];
        for ([least, most], [low, high], is_signed) in sides {
            match cond {
                Eq => [*least, *most] = [low.max(*least), high.min(*most)],
                Ne if low == high => {
                    *least += i128::from(*least == low);
                    *most -= i128::from(*most == low);
                }
                _ if cond.is_signed() != is_signed => {}
                Slt | Ult => *most = (high - 1).min(*most),
                Sle | Ule => *most = high.min(*most),
                Sgt | Ugt => *least = (low + 1).max(*least),
                Sge | Uge => *least = low.max(*least),
                _ => {}
            }
        }
        self.reconciled()
    }

    /// Numbers without their top bit read the same either way.
    fn reconciled(self) -> Self {
        let (unsigned, signed) = (self.unsigned, self.signed);
        let both = [unsigned[0].max(signed[0]), unsigned[1].min(signed[1])];
        let is_small = signed[0] >= 0 || unsigned[1] <= Self::any(self.ty).signed[1];
        if is_small { Self { unsigned: both, signed: both, ..self } } else { self }
    }

    /// The ways in which it can compare with `other`.
    pub fn orders(self, other: Self) -> Orders {
        use IntCond::*;
        let mut possible = Orders::ALL;
        for (own, others, less) in
            [(self.unsigned, other.unsigned, Ult), (self.signed, other.signed, Slt)]
        {
            let is_apart = own[1] < others[0] || own[0] > others[1];
            let ruled_out = [
                (less, own[0] >= others[1]),
                (less.swapped(), own[1] <= others[0]),
                (Eq, is_apart),
            ];
            for (cond, _) in ruled_out.into_iter().filter(|it| it.1) {
                possible = possible.without(Orders::of(cond));
            }
        }
        // Numbers of one sign compare alike either way.
        let differs = [[Slt, Ugt], [Sgt, Ult]].map(|[a, b]| Orders::of(a).and(Orders::of(b)));
        let are_small = self.is_non_negative() && other.is_non_negative();
        if are_small { possible.without(differs[0]).without(differs[1]) } else { possible }
    }

    pub fn cast(self, op: Op, ty: Type) -> Option<Self> {
        let any = Self::any(ty);
        match op {
            Op::Zext => Some(Self { unsigned: self.unsigned, ..any }.reconciled()),
            _ => is_within(self.signed, any.signed)
                .then(|| Self { signed: self.signed, ..any }.reconciled()),
        }
    }

    pub fn plus(self, number: i64) -> Self {
        let any = Self::any(self.ty);
        let moved = |own: [i128; 2], limits| {
            Some(own.map(|it| it + i128::from(number)))
                .filter(|&it| is_within(it, limits))
                .unwrap_or(limits)
        };
        Self {
            unsigned: moved(self.unsigned, any.unsigned),
            signed: moved(self.signed, any.signed),
            ..any
        }
        .reconciled()
    }

    /// Whether adding `number` is sure not to overflow.
    pub fn can_add(self, number: Constant, is_signed: bool) -> bool {
        let side = |it: Self| if is_signed { it.signed } else { it.unsigned };
        is_within(side(self).map(|it| it + side(Self::only(number))[0]), side(Self::any(self.ty)))
    }
}

fn is_within([least, most]: [i128; 2], limits: [i128; 2]) -> bool {
    limits[0] <= least && most <= limits[1]
}
