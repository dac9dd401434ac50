//! A value that each iteration combines with something of its own, by an operation whose order does not matter.

use rustc_hash::FxHashMap;

use irtool::prelude::*;

use super::super::counted::Refusal;
use super::graph::{Graph, Id, Kind};

pub struct Reduction {
    /// The result of the phi.
    pub phi: Value,
    pub ty: Type,
    /// `add`, a bitwise operation, a minimum or a maximum.
    pub op: Op,
    /// What an iteration brings.
    pub share: Id,
}

impl Reduction {
    /// For the node of a phi, and that of its next value.
    pub fn find(graph: &mut Graph, first: Id, next: Id) -> Result<Self, Refusal> {
        use Op::*;
        let (Kind::Carried(phi), ty) = (graph[first].kind, graph[first].ty) else {
            unreachable!("the phi is carried");
        };
        if ty.is_float() {
            return Err(
                "it carries a float from one iteration to the next, and those are never reassociated",
            );
        }
        let ops = [Add, Or, And, Xor, Smin, Smax, Umin, Umax];
        let found = ops.into_iter().filter(|&op| ty != Type::I1 || op != Add).find_map(|op| {
            let share = Search { graph, op, first, seen: FxHashMap::default() }.share(next)?;
            Some(Self { phi, ty, op, share })
        });
        found.ok_or("an iteration needs what the last one has computed")
    }
}

/// The number of so many `bits` that `op` leaves its other operand alone with.
pub fn identity(op: Op, bits: u32) -> i64 {
    match op {
        Op::And | Op::Umin => -1,
        Op::Smin => i64::MAX >> (64 - bits),
        Op::Smax => i64::MIN >> (64 - bits),
        _ => 0,
    }
}

struct Search<'a> {
    graph: &'a mut Graph,
    op: Op,
    first: Id,
    seen: FxHashMap<Id, Option<Id>>,
}

impl Search<'_> {
    /// The `x` for which `node` is `op(first, x)`, as far as the bits of the phi go.
    fn share(&mut self, node: Id) -> Option<Id> {
        if let Some(&known) = self.seen.get(&node) {
            return known;
        }
        let share = self.take_apart(node);
        *self.seen.entry(node).or_insert(share)
    }

    fn take_apart(&mut self, node: Id) -> Option<Id> {
        let ty = self.graph[self.first].ty;
        let nothing = self.graph.int(ty, identity(self.op, ty.bits()));
        if node == self.first {
            return Some(nothing);
        }
        let (op, args) = self.graph.view(node).filter(|_| self.graph[node].is_carried)?;
        let keeps_low_bits = matches!(self.op, Op::Add | Op::And | Op::Or | Op::Xor);
        let is_carried = |id: Id| self.graph[id].is_carried;
        let (op, rest, own) = match (op, args) {
            (Op::Sext | Op::Zext | Op::Trunc, &[x])
                if keeps_low_bits && self.graph[node].ty.bits() >= ty.bits() =>
            {
                return self.share(x);
            }
            (Op::Select, &[condition, x, y]) if !is_carried(condition) => {
                let [x, y] = [x, y].map(|arm| self.share(arm));
                return Some(self.graph.select(condition, x?, y?));
            }
            (Op::Sub, &[x, y]) if self.op == Op::Add && !is_carried(y) => (op, x, y),
            (_, &[x, y]) if op == self.op && !is_carried(y) => (op, x, y),
            (_, &[x, y]) if op == self.op && !is_carried(x) => (op, y, x),
            _ => return None,
        };
        let (rest, own) = (self.share(rest)?, self.graph.resize(Op::Trunc, own, ty));
        Some(if rest == nothing && op != Op::Sub { own } else { self.graph.binary(op, rest, own) })
    }
}
