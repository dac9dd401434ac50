//! Numbers that are put together from bytes, which one load or one `bswap` can do.
//!
//! ```text
//! p[0] << 24 | p[1] << 16 | p[2] << 8 | p[3]      =>      bswap(load i32 p)
//! ```

use irtool::analysis::Location;
use irtool::prelude::*;

use super::Folder;

/// The most definitions that are followed, and instructions between the loads.
const FUEL: usize = 48;
const REACH: usize = 64;

/// Where a byte that is not zero comes from: a value, and which of its bytes.
type Byte = Option<(Value, usize)>;

impl Folder<'_> {
    /// A quick test for an operand that may be part of such a number.
    pub(super) fn is_shifted_byte(&self, value: Value) -> bool {
        match self.binary_def(value) {
            Some((Op::Shl | Op::Lshr, _, count)) => {
                self.func.as_int(count).is_some_and(|it| it % 8 == 0)
            }
            Some((op, ..)) => op == Op::Or,
            None => false,
        }
    }

    /// For the `or` or the `add` at hand.
    pub(super) fn joined_bytes(&mut self) -> Option<Value> {
        let result = self.func.result(self.current);
        let ty = self.func.ty(result);
        let bytes = self.bytes_of(result, &mut { FUEL })?;
        let low = bytes.iter().position(Option::is_some)?;
        let run: Vec<_> = bytes[low..].iter().map_while(|&it| it).collect();
        let narrow = Type::int(8 * run.len() as u32).filter(|it| it.bits() >= 16)?;
        bytes[low + run.len()..].iter().all(Option::is_none).then_some(())?;
        let joined = self.swapped(&run, narrow).or_else(|| self.loaded_at_once(&run, narrow))?;
        let wide = self.resize(Op::Zext, joined, ty);
        Some(if low == 0 { wide } else { self.binary(Op::Shl, wide, 8 * low as i64) })
    }

    fn bytes_of(&self, value: Value, fuel: &mut usize) -> Option<[Byte; 8]> {
        let size = Some(self.func.ty(value).bits() as usize / 8).filter(|&it| it > 0)?;
        let is_root = value == self.func.result(self.current);
        *fuel = fuel.checked_sub(1)?;
        let parts =
            (is_root || self.is_used_once(value)).then(|| self.moved_bytes(value, size, fuel));
        let own = || std::array::from_fn(|at| (at < size).then_some((value, at)));
        parts.flatten().or((!is_root).then(own))
    }

    fn moved_bytes(&self, value: Value, size: usize, fuel: &mut usize) -> Option<[Byte; 8]> {
        let pick = |source: &dyn Fn(usize) -> Byte| {
            std::array::from_fn(|at| source(at).filter(|_| at < size))
        };
        Some(match self.func.def_view(value)? {
            (Op::Zext | Op::Trunc, &[x]) => {
                let bytes = self.bytes_of(x, fuel)?;
                pick(&|at| bytes[at])
            }
            (Op::Bswap, &[x]) => {
                let bytes = self.bytes_of(x, fuel)?;
                pick(&|at| bytes[size.checked_sub(at + 1)?])
            }
            (op @ (Op::Shl | Op::Lshr), &[x, count]) => {
                let count = self
                    .func
                    .as_int(count)
                    .filter(|it| it % 8 == 0 && (0..8 * size as i64).contains(it))?
                    / 8;
                let (bytes, by) =
                    (self.bytes_of(x, fuel)?, if op == Op::Shl { -count } else { count });
                pick(&|at| *bytes.get(at.checked_add_signed(by as isize)?)?)
            }
            (Op::And, &[x, mask]) => {
                let mask = self.func.as_constant(mask)?.bits().to_le_bytes();
                let bytes = mask
                    .iter()
                    .all(|it| matches!(it, 0 | 0xff))
                    .then(|| self.bytes_of(x, fuel))??;
                pick(&|at| bytes[at].filter(|_| mask[at] != 0))
            }
            (Op::Or | Op::Xor | Op::Add, &[x, y]) => {
                let (x, y) = (self.bytes_of(x, fuel)?, self.bytes_of(y, fuel)?);
                x.iter()
                    .zip(&y)
                    .all(|(x, y)| x.and(*y).is_none())
                    .then(|| pick(&|at| x[at].or(y[at])))?
            }
            _ => return None,
        })
    }

    fn swapped(&mut self, run: &[(Value, usize)], narrow: Type) -> Option<Value> {
        let source = run[0].0;
        let is_reversed = run.iter().rev().copied().eq((0..run.len()).map(|at| (source, at)));
        let low = is_reversed.then(|| self.resize(Op::Zext, source, narrow))?;
        Some(self.emit(|build| build.unary(Op::Bswap, low)))
    }

    /// The loads must be the only reason for their bytes, and memory unchanged since the first.
    fn loaded_at_once(&mut self, run: &[(Value, usize)], narrow: Type) -> Option<Value> {
        let func = &*self.func;
        let place = |&(value, at): &(Value, usize)| {
            let location =
                Location::read_by(func, func.def(value).filter(|_| func.use_count(value) == 1)?)?;
            Some((location.base(), location.offset().checked_add(at as i64)?))
        };
        let mut places: Vec<_> = run.iter().map(place).collect::<Option<_>>()?;
        let is_reversed = places[0].1 > places[1].1;
        if is_reversed {
            places.reverse();
        }
        let (base, first) = places[0];
        (0..).zip(&places).all(|(at, &it)| it == (base, first.wrapping_add(at))).then_some(())?;
        let above = std::iter::successors(func.prev_inst(self.current), |&it| func.prev_inst(it));
        let quiet: Vec<_> =
            above.take(REACH).take_while(|&it| !func.effects(it).writes_memory()).collect();
        run.iter()
            .all(|&(value, _)| func.def(value).is_some_and(|it| quiet.contains(&it)))
            .then_some(())?;
        let address = self.binary(Op::Ptradd, base, first);
        let loaded = self.emit(|build| build.load(narrow, address));
        Some(if is_reversed { self.emit(|build| build.unary(Op::Bswap, loaded)) } else { loaded })
    }
}
