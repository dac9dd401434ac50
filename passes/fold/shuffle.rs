//! Vectors that are made of the lanes of others.

use irtool::prelude::*;

use super::Folder;

/// A vector, and one of its lanes.
type Pick = (Value, u8);

/// With more lanes than this, one shuffle of two vectors may cost more than two shuffles do.
const MAX_MERGED_LANES: u32 = 4;

impl Folder<'_> {
    pub(super) fn shuffle(&mut self, inst: Inst) -> Option<Value> {
        let picks = self.picks(inst);
        let (first, lane) = picks[0];
        let ty = self.func.ty(first);
        if picks.iter().all(|&pick| pick == picks[0])
            && let Some(x) = self.lane_of(first, lane)
        {
            return Some(self.emit(|build| build.splat(ty, x)));
        }
        let merged: Vec<_> = picks.iter().map(|&pick| self.through_shuffle(pick, inst)).collect();
        let most = if ty.lanes() <= MAX_MERGED_LANES { 2 } else { 1 };
        if merged != picks && sources(&merged).len() <= most {
            return self.build_shuffle(&merged);
        }
        is_identity(&picks).then_some(first)
    }

    /// The vector with these `lanes`, if they are extracted from at most two of its type. A constant
    /// counts as a lane of its splat.
    pub(super) fn rearranged(&mut self, ty: Type, lanes: &[Value]) -> Option<Value> {
        let pick = |(&lane, index): (&Value, u8)| match (
            self.func.as_constant(lane),
            self.unary_def(lane),
        ) {
            (Some(constant), _) => Some((self.func.constant(Constant::splat(ty, constant)), index)),
            (_, Some((Op::Extract(at), from))) if self.func.ty(from) == ty => Some((from, at)),
            _ => None,
        };
        let picks: Vec<_> = lanes.iter().zip(0..).map(pick).collect::<Option<_>>()?;
        self.build_shuffle(&picks)
    }

    /// Where each lane of a shuffle comes from.
    pub(super) fn picks(&self, shuffle: Inst) -> Vec<Pick> {
        let (vectors, indices) = self.func.operands(shuffle).split_at(2);
        let numbers = indices.iter().filter_map(|&index| self.func.as_int(index));
        let count = indices.len();
        numbers
            .map(|index| (vectors[index as usize / count], (index as usize % count) as u8))
            .collect()
    }

    /// The same lane, from before a shuffle that only `user` reads.
    fn through_shuffle(&self, (vector, lane): Pick, user: Inst) -> Pick {
        let is_inner = |&def: &Inst| {
            self.func.op(def) == Op::Shuffle && self.func.users(vector).all(|it| it == user)
        };
        let inner = self.func.def(vector).filter(is_inner);
        inner.map_or((vector, lane), |inner| self.picks(inner)[usize::from(lane)])
    }

    fn build_shuffle(&mut self, picks: &[Pick]) -> Option<Value> {
        let (x, y) = match sources(picks)[..] {
            [x] if is_identity(picks) => return Some(x),
            [x] => (x, x),
            [x, y] => (x, y),
            _ => return None,
        };
        let index = |&(from, lane): &Pick| if from == x { lane } else { lane + picks.len() as u8 };
        let indices: Vec<_> = picks.iter().map(index).collect();
        Some(self.emit(|build| build.shuffle(x, y, &indices)))
    }
}

/// The vectors that are picked from, each once.
fn sources(picks: &[Pick]) -> Vec<Value> {
    let mut sources = Vec::new();
    for &(vector, _) in picks {
        if !sources.contains(&vector) {
            sources.push(vector);
        }
    }
    sources
}

fn is_identity(picks: &[Pick]) -> bool {
    picks.iter().zip(0..).all(|(&pick, lane)| pick == (picks[0].0, lane))
}
