//! Rearranging lanes. Each register of the result is made from those that hold its lanes.

use super::super::super::types::Ty;
use super::super::{Emitter, Operand};
use crate::ir::{Lanes, Op, Type, Value};
use crate::{Error, Result};

/// A lane of a register, or `None` where any will do.
type Source = Option<(Value, usize)>;

impl Emitter<'_> {
    /// `picks` count through the lanes of `x` and then of `y`. For `None`, any lane will do.
    pub fn shuffle(
        &mut self,
        x: &Operand,
        y: &Operand,
        picks: &[Option<usize>],
    ) -> Result<Operand> {
        y.expect(&x.ty)?;
        let count = x.ty.lane_count().unwrap_or(0) as usize;
        if count == 0 || picks.is_empty() || picks.iter().flatten().any(|&at| at >= 2 * count) {
            return Err(Error::new(format!("`{}` does not have the lanes that are picked", x.ty)));
        }
        let ty = Ty::vector(x.ty.lane().clone(), picks.len() as u64);
        let Some(register) = self.packed(&x.ty).and(ty.register()) else {
            let lane = |at: usize| self.lane([x, y][at / count], at % count);
            let lanes: Vec<_> = picks.iter().map(|pick| pick.unwrap_or(0)).map(lane).collect();
            return Ok(self.vector(&lanes));
        };
        if ty.is_mask() {
            let bits = self.common_width(&[x, y]);
            let [x, y] = [x, y].map(|mask| self.mask_ints(mask, bits));
            let ints = self.shuffle(&x, &y, picks)?;
            return Ok(self.mask(&ints));
        }
        let per = register.lanes() as usize;
        let source = |at: usize| ([x, y][at / count].parts[at % count / per], at % count % per);
        let part = |picks: &[Option<usize>]| {
            let mut sources: Vec<_> = picks.iter().map(|pick| pick.map(source)).collect();
            sources.resize(per, None);
            self.collect_lanes(register, sources)
        };
        Ok(Operand { ty, parts: picks.chunks(per).map(part).collect() })
    }

    /// The vector of `count` lanes, of which `pick` says where in `x` and `y` each comes from.
    pub fn permute(
        &mut self,
        x: &Operand,
        y: &Operand,
        count: usize,
        pick: impl Fn(usize) -> usize,
    ) -> Result<Operand> {
        self.shuffle(x, y, &(0..count).map(|at| Some(pick(at))).collect::<Vec<_>>())
    }

    /// `count` lanes of `x`, `step` apart.
    pub fn slice(
        &mut self,
        x: &Operand,
        start: usize,
        step: usize,
        count: usize,
    ) -> Result<Operand> {
        self.permute(x, x, count, |at| start + at * step)
    }

    /// The lanes of all `pieces`, which have one type, end to end.
    pub fn concatenate(&mut self, pieces: &[Operand]) -> Result<Operand> {
        let count = pieces.iter().map(Operand::count).sum();
        let mut pieces = pieces.to_vec();
        while pieces.len() > 1 {
            let join = |it: &[Operand]| {
                self.permute(&it[0], &it[it.len() - 1], 2 * it[0].count(), |at| at)
            };
            pieces = pieces.chunks(2).map(join).collect::<Result<_>>()?;
        }
        self.slice(&pieces[0], 0, 1, count)
    }

    /// The first lane of each of `vectors`, then the second of each, and so on.
    pub fn interleave(&mut self, vectors: &[Operand]) -> Result<Operand> {
        let (factor, count) = (vectors.len(), vectors[0].count());
        // Targets have an instruction for two.
        if let [a, b, c, d] = vectors {
            let even = self.interleave(&[a.clone(), c.clone()])?;
            let odd = self.interleave(&[b.clone(), d.clone()])?;
            return self.interleave(&[even, odd]);
        }
        let pick = |at| at % factor * count + at / factor;
        if let [x, y] = vectors {
            return self.permute(x, y, 2 * count, pick);
        }
        let all = self.concatenate(vectors)?;
        self.permute(&all, &all, factor * count, pick)
    }

    /// The reverse of [`interleave`](Self::interleave), for `factor` vectors.
    pub fn deinterleave(&mut self, x: &Operand, factor: usize) -> Result<Vec<Operand>> {
        (0..factor).map(|start| self.slice(x, start, factor, x.count() / factor)).collect()
    }

    /// The bytes of `table` at `indices`, and zero for an index beyond it. Both are vectors of bytes.
    pub fn look_up(&mut self, table: &Operand, indices: &Operand) -> Result<Operand> {
        table.expect(&Ty::vector(Ty::Int(8), table.count().next_multiple_of(16) as u64))?;
        indices.expect(&Ty::vector(Ty::Int(8), indices.count().max(2) as u64))?;
        let mut found = self.splat(&indices.ty, 0);
        for (&row, start) in table.parts.iter().zip((0..256).step_by(16)) {
            let mut here = indices.clone();
            if start > 0 {
                here = self.binary_int(Op::Sub, indices, start)?;
            }
            for part in &mut here.parts {
                *part = self.tentative(Op::Swizzle, Type::I8x16, &[row, *part]);
            }
            found = if start > 0 { self.binary(Op::Or, &found, &here)? } else { here };
        }
        Ok(found)
    }

    /// The register with these lanes. A shuffle takes two registers, so each further one takes another.
    fn collect_lanes(&mut self, ty: Type, mut sources: Vec<Source>) -> Value {
        if let Some(register) = self.constant_or_splat(ty, &sources) {
            return register;
        }
        loop {
            let mut registers = sources.iter().flatten().map(|&(register, _)| register);
            let Some(first) = registers.next() else { return self.func.int(ty, 0) };
            let pair = [first, registers.find(|&other| other != first).unwrap_or(first)];
            let number = |source: &Source| {
                let (register, lane) = (*source)?;
                Some(pair.iter().position(|&it| it == register)? * sources.len() + lane)
            };
            let picks: Vec<_> = sources.iter().map(number).collect();
            let merged = self.shuffle_pair(ty, pair, &picks);
            for (at, _) in picks.iter().enumerate().filter(|(_, pick)| pick.is_some()) {
                sources[at] = Some((merged, at));
            }
            if sources.iter().flatten().all(|&(register, _)| register == merged) {
                return merged;
            }
        }
    }

    fn constant_or_splat(&mut self, ty: Type, sources: &[Source]) -> Option<Value> {
        let first = *sources.iter().flatten().next()?;
        let all = sources.iter().map(|source| source.unwrap_or(first));
        let lanes: Lanes =
            all.map(|(it, lane)| self.visible_lane(it, lane)).collect::<Option<_>>()?;
        let is_splat =
            sources.iter().flatten().count() > 1 && lanes.iter().all(|&it| it == lanes[0]);
        (is_splat || self.joined_bits(&lanes).is_some()).then(|| self.assemble(ty, &lanes))
    }

    fn shuffle_pair(&mut self, ty: Type, pair: [Value; 2], picks: &[Option<usize>]) -> Value {
        if picks.iter().enumerate().all(|(at, pick)| pick.is_none_or(|pick| pick == at)) {
            return pair[0];
        }
        let choices = if pair[0] == pair[1] { picks.len() } else { 2 * picks.len() };
        let mut operands = Lanes::from_slice(&pair);
        operands.extend(completed(picks, choices).map(|pick| self.func.int(Type::I8, pick as i64)));
        self.tentative(Op::Shuffle, ty, &operands)
    }
}

/// Fills in the open picks by continuing the pattern, since targets have instructions for regular ones.
fn completed(picks: &[Option<usize>], choices: usize) -> impl Iterator<Item = usize> + use<> {
    let mut all = Lanes::<usize>::new();
    for &pick in picks {
        let regular = match all[..] {
            [.., earlier, _, later, _] => 2 * later + choices - earlier,
            [first, second] | [first, second, _] if first.abs_diff(second) >= picks.len() => {
                all[all.len() - 2] + 1
            }
            [.., last] => last + 1,
            [] => 0,
        };
        all.push(pick.unwrap_or(regular % choices));
    }
    all.into_iter()
}
