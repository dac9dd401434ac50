//! A shuffle of bytes, and the patterns that it may fit.
//!
//! Every shuffle is taken apart into bytes. So one of `i16x8` that moves pairs of lanes finds the
//! instruction for `i32x4`.

use crate::exec::codegen::inst::Size;
use crate::ir::Lanes;

/// Where a lane of the result comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pick {
    /// Counts through the lanes of the first input, and then those of the second.
    Lane(u8),
    Zero,
    /// Nothing reads it.
    Any,
}

/// What an operand of an instruction must be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    /// The first input or the second: 0 or 1.
    Input(u8),
    Zero,
    Any,
}

#[derive(Clone, Copy)]
pub(crate) struct Shuffle([Pick; 16]);

impl Pick {
    pub fn lane(self) -> Option<u8> {
        match self {
            Self::Lane(lane) => Some(lane),
            Self::Zero | Self::Any => None,
        }
    }

    pub fn map(self, to: impl FnOnce(u8) -> Self) -> Self {
        self.lane().map_or(self, to)
    }
}

impl Shuffle {
    /// `pick` is asked about each lane of the result.
    pub fn new(size: Size, pick: impl Fn(u8) -> Pick) -> Self {
        let bytes = size.bytes();
        let byte = |at: u8| pick(at / bytes).map(|lane| Pick::Lane(lane * bytes + at % bytes));
        Self(std::array::from_fn(|at| byte(at as u8)))
    }

    /// The same where every lane comes from an input.
    pub fn of(size: Size, lane: impl Fn(u8) -> u8) -> Self {
        Self::new(size, |at| Pick::Lane(lane(at)))
    }

    /// Rotates each lane to the left by whole bytes.
    pub fn rotation(size: Size, count: u8) -> Self {
        let bytes = size.bytes();
        Self::of(Size::Byte, |at| at / bytes * bytes + (at + bytes - count) % bytes)
    }

    /// Brings one lane to the front.
    pub fn to_front(size: Size, lane: u8) -> Self {
        Self::new(size, |at| if at == 0 { Pick::Lane(lane) } else { Pick::Any })
    }

    /// The shuffle in which `to` has replaced the pick of each byte, whose place it is also given.
    pub fn map(self, to: impl Fn(u8, Pick) -> Pick) -> Self {
        Self::new(Size::Byte, |at| to(at, self.0[usize::from(at)]))
    }

    /// The picks as lanes of `size`, if those stay whole.
    pub fn lanes(self, size: Size) -> Option<Lanes<Pick>> {
        let bytes = size.bytes();
        let whole = |group: &[Pick]| {
            let mut whole = Pick::Any;
            for (at, &pick) in (0..).zip(group).filter(|it| *it.1 != Pick::Any) {
                let lane = pick.map(|byte| Pick::Lane(byte / bytes));
                let is_in_order = pick.lane().is_none_or(|byte| byte % bytes == at);
                if !is_in_order || ![Pick::Any, lane].contains(&whole) {
                    return None;
                }
                whole = lane;
            }
            Some(whole)
        };
        self.0.chunks(bytes.into()).map(whole).collect()
    }

    /// The operands with which an instruction does this shuffle, if there are any. Its `pattern` says
    /// which lane of them each lane of its result is.
    pub fn fit(self, size: Size, pattern: impl Fn(u8) -> u8) -> Option<[Source; 2]> {
        let mut sources = [Source::Any; 2];
        for (wanted, given) in self.0.into_iter().zip(Self::of(size, pattern).0) {
            let given = given.lane()?;
            let source = match wanted {
                Pick::Lane(byte) if byte % 16 == given % 16 => Source::Input(byte / 16),
                Pick::Lane(_) => return None,
                Pick::Zero => Source::Zero,
                Pick::Any => continue,
            };
            let earlier = std::mem::replace(&mut sources[usize::from(given / 16)], source);
            if ![Source::Any, source].contains(&earlier) {
                return None;
            }
        }
        Some(sources)
    }

    /// [`fit`](Self::fit) for the lanes of the low or the high halves, taken in turns.
    pub fn fit_interleaving(self, size: Size, is_high: bool) -> Option<[Source; 2]> {
        let count = size.lanes();
        self.fit(size, |at| at / 2 + at % 2 * count + u8::from(is_high) * count / 2)
    }

    /// [`fit`](Self::fit) for 16 bytes in a row of both operands. Also gives where they start.
    pub fn fit_window(self) -> Option<(u8, [Source; 2])> {
        (1..16).find_map(|start| Some((start, self.fit(Size::Byte, |at| at + start)?)))
    }

    pub fn reads(self, input: u8) -> bool {
        self.mask(input) != 0
    }

    pub fn has_zeros(self) -> bool {
        self.0.contains(&Pick::Zero)
    }

    /// The input from which all of the result comes, if there is one.
    pub fn sole_input(self) -> Option<u8> {
        (0..2).find(|&input| !self.reads(1 - input) && !self.has_zeros())
    }

    /// Whether each byte stays where it is in its input.
    pub fn is_in_place(self) -> bool {
        (0..).zip(self.0).all(|(at, pick)| pick.lane().is_none_or(|byte| byte % 16 == at))
    }

    /// What it does with one input, as a shuffle of the first.
    pub fn part(self, input: u8) -> Self {
        self.map(|_, pick| match pick.lane().filter(|byte| byte / 16 == input) {
            Some(byte) => Pick::Lane(byte % 16),
            None => Pick::Any,
        })
    }

    /// What puts the results of its two [parts](Self::part) together.
    pub fn merging(self) -> Self {
        self.map(|at, pick| pick.map(|byte| Pick::Lane(byte / 16 * 16 + at)))
    }

    /// Ones in the bytes that come from `input`.
    pub fn mask(self, input: u8) -> u128 {
        u128::from_le_bytes(self.part(input).0.map(|pick| pick.lane().map_or(0, |_| u8::MAX)))
    }

    /// The index in `input` of each byte. For the others it is 128, which no table has.
    pub fn indices(self, input: u8) -> u128 {
        u128::from_le_bytes(self.part(input).0.map(|pick| pick.lane().unwrap_or(128)))
    }
}
