//! Loads and stores of vectors, for addresses that move backwards or skip elements too.

use irtool::prelude::*;

use super::super::counted::Transfer;
use super::emit::{Emitter, vector_of};
use super::graph::{Id, Kind};
use super::group::Group;

/// The most elements by which an address may move in an iteration.
pub const MAX_STRIDE: i64 = 4;

impl Emitter<'_, '_> {
    pub fn load(&mut self, access: usize, lane: Type, part: u32) -> Value {
        let (access, stride) = self.access(access);
        let (ty, lanes) = (vector_of(lane), 16 / i64::from(lane.bytes()));
        let first = i64::from(self.ahead) + i64::from(part) * lanes;
        let mut load = |ahead, index| {
            let address = self.front.address(self.stage, &access, ahead, 16 * index);
            self.front.build().load(ty, address)
        };
        if stride < 0 {
            let backwards = load(first + lanes - 1, 0);
            return self.reversed(backwards);
        }
        let vectors: Vec<_> = (0..stride).map(|index| load(first, index)).collect();
        // Each further vector gives the lanes that lie in it.
        let mut gathered = vectors[0];
        for (index, &vector) in (1..).zip(&vectors[1..]) {
            let pick = |at: i64| match at * stride - index * lanes {
                within @ 0.. if within < lanes => lanes + within,
                ..0 if index == 1 => at * stride,
                _ => at,
            };
            let indices: Vec<_> = (0..lanes).map(|at| pick(at) as u8).collect();
            gathered = self.front.build().shuffle(gathered, vector, &indices);
        }
        gathered
    }

    pub fn store(&mut self, index: usize, value: Id) {
        let (access, stride) = self.access(index);
        let bits = access.ty.bits();
        let vectors: Vec<_> =
            (0..self.lanes.parts(bits)).map(|it| self.get(value, bits, it)).collect();
        self.load_all_before(index);
        let lanes = 128 / i64::from(bits);
        for (part, vector) in (0..).zip(vectors) {
            let first = i64::from(self.ahead) + part * lanes;
            let pieces = match stride {
                1 => vec![(first, vector)],
                -1 => vec![(first + lanes - 1, self.reversed(vector))],
                _ => (0..lanes)
                    .map(|at| (first + at, self.front.build().extract(vector, at as u8)))
                    .collect(),
            };
            for (ahead, piece) in pieces {
                let address = self.front.address(self.stage, &access, ahead, 0);
                self.front.build().store(piece, address);
            }
        }
    }

    pub fn store_group(&mut self, group: &Group) {
        let (lowest, _) = self.access(group.0[0].0);
        let bits = lowest.ty.bits();
        self.load_all_before(group.last());
        for part in 0..self.lanes.parts(bits) {
            let fields: Vec<_> =
                group.0.iter().map(|&(_, value)| self.get(value, bits, part)).collect();
            let first = i64::from(self.ahead + part * 128 / bits);
            for (index, vector) in (0..).zip(self.interleaved(&fields)) {
                let address = self.front.address(self.stage, &lowest, first, 16 * index);
                self.front.build().store(vector, address);
            }
        }
    }

    /// The first lane of each of the `fields`, then the second of each, and so on.
    fn interleaved(&mut self, fields: &[Value]) -> Vec<Value> {
        if let [a, b, c, d] = *fields {
            let (even, odd) = (self.interleaved(&[a, c]), self.interleaved(&[b, d]));
            return [0, 1].map(|half| self.interleaved(&[even[half], odd[half]])).concat();
        }
        let (count, lanes) = (fields.len(), self.front.func.ty(fields[0]).lanes() as usize);
        let vector = |index: usize| {
            // Each further field gives the lanes that are its own.
            (1..count).fold(fields[0], |gathered, field| {
                let pick = |at: usize| match (index * lanes + at) % count {
                    own if own == field => lanes + (index * lanes + at) / count,
                    _ if field == 1 => (index * lanes + at) / count,
                    _ => at,
                };
                let indices: Vec<_> = (0..lanes).map(|at| pick(at) as u8).collect();
                self.front.build().shuffle(gathered, fields[field], &indices)
            })
        };
        (0..count).map(vector).collect()
    }

    /// No load may wait until after a store that follows it.
    fn load_all_before(&mut self, store: usize) {
        for (id, &bits) in self.lanes.of.iter().enumerate() {
            if matches!(self.graph[id].kind, Kind::Load(load) if load < store) {
                (0..self.lanes.parts(bits)).for_each(|part| _ = self.get(id, bits, part));
            }
        }
    }

    /// With its stride in elements.
    fn access(&self, index: usize) -> (Transfer, i64) {
        let access = self.front.counted.accesses[index];
        let stride = self.front.counted.stride(&access).expect("it is a constant");
        (access, stride / i64::from(access.ty.bytes()))
    }

    fn reversed(&mut self, vector: Value) -> Value {
        let indices: Vec<_> = (0..self.front.func.ty(vector).lanes() as u8).rev().collect();
        self.front.build().shuffle(vector, vector, &indices)
    }
}
