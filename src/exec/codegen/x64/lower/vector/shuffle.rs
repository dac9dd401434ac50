//! Shuffles: first those that need no table of indices, then `pshufb`, or what SSE2 can do in its place.

use regalloc2::VReg;

use crate::exec::codegen::inst::Size;
use crate::exec::codegen::operation::Shift;
use crate::exec::codegen::vector::known;
use crate::exec::codegen::vector::shuffle::{Pick, Shuffle, Source};
use crate::exec::codegen::x64::Lower;
use crate::exec::codegen::x64::encode::{Immediate, Opcode, Sse};
use crate::exec::codegen::x64::packed::*;

impl Lower<'_> {
    pub(super) fn any_shuffle(&mut self, shuffle: Shuffle, inputs: [VReg; 2]) -> VReg {
        if shuffle.is_in_place() {
            return self.merge(shuffle, inputs);
        }
        let patterns =
            [Self::permute, Self::unpack, Self::window, Self::shufps, Self::every_other_lane];
        if let Some(result) = patterns.iter().find_map(|pattern| pattern(self, shuffle, inputs)) {
            return result;
        }
        let moves_doublewords = shuffle.lanes(Size::Dword).is_some() && !shuffle.has_zeros();
        match shuffle.sole_input() {
            _ if self.target.sse4 && !moves_doublewords => {
                self.join(shuffle, inputs, PSHUFB, Shuffle::indices)
            }
            Some(input) => self.permute_slowly(shuffle.part(input), inputs[usize::from(input)]),
            None => {
                let parts = [0, 1].map(|input| {
                    self.any_shuffle(shuffle.part(input), [inputs[usize::from(input)]; 2])
                });
                self.merge(shuffle.merging(), parts)
            }
        }
    }

    /// For a shuffle in which no byte moves.
    fn merge(&mut self, shuffle: Shuffle, inputs: [VReg; 2]) -> VReg {
        if let Some([only, _]) = shuffle.fit(Size::Byte, |at| at) {
            return self.source_register(only, inputs);
        }
        let words = shuffle.lanes(Size::Word).filter(|_| self.target.sse4 && !shuffle.has_zeros());
        if let Some(words) = words {
            let is_second = |(at, pick): (u8, Pick)| i32::from(pick.lane() >= Some(8)) << at;
            let mask = Immediate::byte((0..).zip(words).map(is_second).sum());
            return self.sse_with(PBLENDW, inputs[0], inputs[1], mask);
        }
        for size in [Size::Qword, Size::Dword].into_iter().filter(|_| !shuffle.has_zeros()) {
            if let Some(sources) = shuffle.fit(size, |at| if at == 0 { size.lanes() } else { at }) {
                let [rest, first] = sources.map(|it| self.source_register(it, inputs));
                return self.sse(Opcode::scalar(Sse::Load, size), rest, first);
            }
        }
        self.join(shuffle, inputs, PAND, Shuffle::mask)
    }

    /// Applies `opcode` to each input and its `constant`, which leaves zeros for the other's bytes.
    fn join(
        &mut self,
        shuffle: Shuffle,
        inputs: [VReg; 2],
        opcode: Opcode,
        constant: fn(Shuffle, u8) -> u128,
    ) -> VReg {
        let mut joined = None;
        for (input, x) in (0..).zip(inputs).filter(|&(input, _)| shuffle.reads(input)) {
            let part = self.with_constant(opcode, x, constant(shuffle, input));
            joined = Some(joined.map_or(part, |first| self.sse(POR, first, part)));
        }
        joined.expect("a shuffle that reads nothing is in place")
    }

    /// `pshufd`, or `pshuflw` and `pshufhw`.
    fn permute(&mut self, shuffle: Shuffle, inputs: [VReg; 2]) -> Option<VReg> {
        let input = shuffle.sole_input()?;
        let shuffle = shuffle.part(input);
        let mut x = inputs[usize::from(input)];
        if let Some(lanes) = shuffle.lanes(Size::Dword) {
            return Some(self.packed_unary(PSHUFD, x, selector(&lanes)));
        }
        let words = shuffle.lanes(Size::Word)?;
        let stays_in_half = |(at, pick): (u8, &Pick)| pick.lane().is_none_or(|it| it / 4 == at / 4);
        if !(0..).zip(&words).all(stays_in_half) {
            return None;
        }
        for (opcode, half) in [PSHUFLW, PSHUFHW].into_iter().zip(words.chunks(4)) {
            if selector(half).value != selector(&[Pick::Any; 4]).value {
                x = self.packed_unary(opcode, x, selector(half));
            }
        }
        Some(x)
    }

    fn unpack(&mut self, shuffle: Shuffle, inputs: [VReg; 2]) -> Option<VReg> {
        let fits = |size| {
            let low = shuffle.fit_interleaving(size, false).map(|it| (PUNPCKL.of(size), it));
            low.or_else(|| Some((PUNPCKH.of(size), shuffle.fit_interleaving(size, true)?)))
        };
        let (opcode, sources) = Size::ALL.into_iter().rev().find_map(fits)?;
        let [x, y] = sources.map(|it| self.source_register(it, inputs));
        Some(self.sse(opcode, x, y))
    }

    /// `palignr`, or shifts by bytes.
    fn window(&mut self, shuffle: Shuffle, inputs: [VReg; 2]) -> Option<VReg> {
        let (start, sources) = shuffle.fit_window()?;
        let start = u32::from(start);
        let input = |source| match source {
            Source::Input(input) => Some(inputs[usize::from(input)]),
            Source::Zero | Source::Any => None,
        };
        Some(match sources.map(input) {
            [Some(low), Some(high)] if self.target.sse4 => {
                self.sse_with(PALIGNR, high, low, Immediate::byte(start as i32))
            }
            [Some(low), Some(high)] => {
                let low = self.shift_immediate(PSRLDQ, low, start);
                let high = self.shift_immediate(PSLLDQ, high, 16 - start);
                self.sse(POR, low, high)
            }
            [Some(low), None] => self.shift_immediate(PSRLDQ, low, start),
            [None, high] => self.shift_immediate(PSLLDQ, high?, 16 - start),
        })
    }

    /// Two doublewords of one operand, and then two of the other.
    fn shufps(&mut self, shuffle: Shuffle, inputs: [VReg; 2]) -> Option<VReg> {
        let lanes = shuffle.lanes(Size::Dword)?;
        let lane = |at: u8| lanes[usize::from(at)].lane().unwrap_or(at) % 4 + at / 2 * 4;
        let [x, y] = shuffle.fit(Size::Dword, lane)?.map(|it| self.source_register(it, inputs));
        Some(self.sse_with(SHUFPS, x, y, selector(&lanes)))
    }

    /// The even or the odd bytes or words. Each is extended, so that packing does not saturate it.
    fn every_other_lane(&mut self, shuffle: Shuffle, inputs: [VReg; 2]) -> Option<VReg> {
        let choices = [(Size::Byte, 0), (Size::Byte, 1), (Size::Word, 0), (Size::Word, 1)];
        let fits = |(size, first)| Some((size, first, shuffle.fit(size, |at| 2 * at + first)?));
        let (size, first, sources) = choices.into_iter().find_map(fits)?;
        let mut extended = |source| {
            let x = self.source_register(source, inputs);
            match (size, first) {
                _ if source == Source::Zero => x,
                (Size::Byte, 0) => self.with_constant(PAND, x, known::splat(Size::Word, 0xff)),
                (Size::Byte, _) => self.shift_by_constant(Shift::Lshr, Size::Word, x, 8),
                _ => {
                    let count = if first == 0 { 16 } else { 0 };
                    let on_top = self.shift_by_constant(Shift::Shl, Size::Dword, x, count);
                    self.shift_by_constant(Shift::Ashr, Size::Dword, on_top, 16)
                }
            }
        };
        let x = extended(sources[0]);
        let y = if sources[0] == sources[1] { x } else { extended(sources[1]) };
        Some(self.sse(if size == Size::Byte { PACKUS } else { PACKSS }.of(size), x, y))
    }

    /// Any shuffle of `x` alone. Each case leads to the one before it, or to a pattern.
    fn permute_slowly(&mut self, shuffle: Shuffle, x: VReg) -> VReg {
        if shuffle.lanes(Size::Word).is_some() {
            // From a register with the low half twice, and one with the high half twice.
            let shuffle = shuffle
                .map(|at, pick| pick.map(|byte| Pick::Lane(byte / 8 * 16 + (at & 8) + byte % 8)));
            let halves = [0, 1].map(|half| match shuffle.reads(half) {
                true => self.any_shuffle(Shuffle::of(Size::Qword, |_| half), [x, x]),
                false => x,
            });
            return self.any_shuffle(shuffle, halves);
        }
        // A byte that goes from an even place to an odd one, or back, comes from a second register.
        let by_parity = shuffle.map(|at, pick| {
            pick.map(|byte| Pick::Lane(if byte % 2 == at % 2 { byte } else { 16 + (byte ^ 1) }))
        });
        if by_parity.reads(1) {
            let high = self.shift_by_constant(Shift::Shl, Size::Word, x, 8);
            let low = self.shift_by_constant(Shift::Lshr, Size::Word, x, 8);
            let swapped = self.sse(POR, high, low);
            return self.any_shuffle(by_parity, [x, swapped]);
        }
        // Taken by themselves, the even bytes move as words do, and so do the odd ones.
        let parts = [0, 1].map(|parity| {
            let part = shuffle.map(|at, pick| if at % 2 == parity { pick } else { Pick::Any });
            self.any_shuffle(part, [x, x])
        });
        self.merge(Shuffle::of(Size::Byte, |at| at % 2 * 16 + at), parts)
    }
}

/// The immediate that picks four lanes, each among four.
fn selector(picks: &[Pick]) -> Immediate {
    let field = |(at, pick): (u8, &Pick)| i32::from(pick.lane().unwrap_or(at) % 4) << (2 * at);
    Immediate::byte((0..).zip(picks).map(field).sum())
}
