//! Shuffles: first those that need no table of indices, then `tbl`.

use regalloc2::VReg;

use crate::exec::codegen::a64::Lower;
use crate::exec::codegen::a64::simd::{Binary, Origin, Simd, Unary, Update};
use crate::exec::codegen::inst::Size;
use crate::exec::codegen::target::*;
use crate::exec::codegen::vector::shuffle::Shuffle;

impl Lower<'_> {
    pub(super) fn any_shuffle(&mut self, shuffle: Shuffle, inputs: [VReg; 2]) -> VReg {
        if let Some([only, _]) = shuffle.fit(Size::Byte, |at| at) {
            return self.source_register(only, inputs);
        }
        for pattern in [Self::duplicate, Self::interleave, Self::reverse, Self::replace_lane] {
            let mut sizes = Size::ALL.into_iter().rev();
            if let Some(result) = sizes.find_map(|lane| pattern(self, shuffle, lane, inputs)) {
                return result;
            }
        }
        if let Some((start, sources)) = shuffle.fit_window() {
            let [rn, rm] = sources.map(|it| self.source_register(it, inputs));
            return self.simd(|rd| Simd::Window { rd, rn, rm, start });
        }
        // A table of two registers would need them to be neighbours, so each is looked up in turn.
        let mut found = None;
        for (input, table) in (0..).zip(inputs).filter(|&(input, _)| shuffle.reads(input)) {
            let indices = self.vector_constant(shuffle.indices(input));
            found = Some(match found {
                None => self.simd_binary(Binary::Tbl, Size::Byte, [table, indices]),
                Some(old) => self.simd_update(Update::Tbx, Size::Byte, [old, table, indices]),
            });
        }
        found.expect("a shuffle that reads nothing fits the first pattern")
    }

    fn duplicate(&mut self, shuffle: Shuffle, lane: Size, inputs: [VReg; 2]) -> Option<VReg> {
        let index = shuffle.lanes(lane)?.iter().find_map(|pick| pick.lane())? % lane.lanes();
        let [source, _] = shuffle.fit(lane, |_| index)?;
        let rn = self.source_register(source, inputs);
        Some(self.simd(|rd| Simd::Duplicate { lane, rd, rn, from: Origin::Lane(index) }))
    }

    /// `zip`, `uzp` or `trn`
    fn interleave(&mut self, shuffle: Shuffle, lane: Size, inputs: [VReg; 2]) -> Option<VReg> {
        let fits = |is_second: bool| {
            let first = u8::from(is_second);
            let transposed = |at: u8| (at & !1) + first + at % 2 * lane.lanes();
            let forms = [
                (Binary::Zip { is_second }, shuffle.fit_interleaving(lane, is_second)),
                (Binary::Uzp { is_second }, shuffle.fit(lane, |at| 2 * at + first)),
                (Binary::Trn { is_second }, shuffle.fit(lane, transposed)),
            ];
            forms.into_iter().find_map(|(op, sources)| Some((op, sources?)))
        };
        let (op, sources) = fits(false).or_else(|| fits(true))?;
        let operands = sources.map(|it| self.source_register(it, inputs));
        Some(self.simd_binary(op, lane, operands))
    }

    fn reverse(&mut self, shuffle: Shuffle, lane: Size, inputs: [VReg; 2]) -> Option<VReg> {
        let forms = [(Unary::Rev16, 2), (Unary::Rev32, 4), (Unary::Rev64, 8)];
        let fits = |(op, bytes): (Unary, u8)| {
            let count = Some(bytes / lane.bytes()).filter(|&count| count > 1)?;
            Some((op, shuffle.fit(lane, |at| at ^ (count - 1))?))
        };
        let (op, [source, _]) = forms.into_iter().find_map(fits)?;
        let x = self.source_register(source, inputs);
        Some(self.simd_unary(op, lane, x))
    }

    /// `ins`
    fn replace_lane(&mut self, shuffle: Shuffle, lane: Size, inputs: [VReg; 2]) -> Option<VReg> {
        let count = lane.lanes();
        let picks = shuffle.lanes(lane)?;
        let (index, from, sources) = (0..count).find_map(|index| {
            let from = picks[usize::from(index)].lane().unwrap_or(0) % count;
            Some((
                index,
                from,
                shuffle.fit(lane, |at| if at == index { count + from } else { at })?,
            ))
        })?;
        let [old, rn] = sources.map(|it| self.source_register(it, inputs));
        Some(self.simd(|rd| Simd::Insert { lane, rd, old, index, rn, from: Origin::Lane(from) }))
    }
}
