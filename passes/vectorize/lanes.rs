//! How wide each expression's lanes are.
//!
//! C widens bytes to `int` before it adds them, but lanes of 16 bits hold such a sum, and of 8 bits if only
//! those are stored. So a node gets the narrowest lanes that hold either all its numbers, or all the bits that
//! its users need. But it gets none narrower than what it is made from, since to narrow costs too.

use irtool::prelude::*;

use super::body::Body;
use super::graph::{Graph, Id, Kind};
use super::range::lane_for;
use super::reduction::Reduction;

pub struct Lanes {
    /// How many iterations fill a vector of the narrowest.
    pub count: u32,
    /// The bits of each node's lanes. Zero if nothing needs it.
    pub of: Vec<u32>,
    /// What each reduction combines, and the bits of the lanes in which it does.
    pub reductions: Vec<(Vec<Term>, u32)>,
}

/// Part of what an iteration brings to a reduction.
#[derive(Clone, Copy)]
pub enum Term {
    Plain(Id),
    /// The product of two signed words.
    Dot([Id; 2]),
    /// The distance between two unsigned bytes.
    Sad([Id; 2]),
}

impl Lanes {
    pub fn choose(body: &mut Body) -> Option<Self> {
        let [zero, one] = [0, 1].map(|number| body.graph.int(Type::I32, number));
        let graph = &body.graph;
        let mut chooser =
            Chooser { graph, floors: Vec::new(), needed: vec![0; graph.nodes.len()], zero, one };
        (0..graph.nodes.len()).for_each(|id| chooser.floors.push(chooser.floor(id)));
        body.stores.iter().for_each(|&(_, value)| chooser.need(value, 64));
        let reductions: Vec<_> = body.reductions.iter().map(|it| chooser.terms(it)).collect();
        let mut of = vec![0; graph.nodes.len()];
        for id in (0..of.len()).rev() {
            of[id] = if chooser.needed[id] > 0 { chooser.settle(id) } else { 0 };
        }
        let varying =
            (0..of.len()).filter(|&id| of[id] > 0 && chooser.floors[id] > 0).map(|id| of[id]);
        let stored = body.stores.iter().map(|&(_, value)| graph[value].ty.bits());
        let combined =
            reductions.iter().flat_map(|(terms, lane)| terms.iter().map(|it| it.lane(*lane)));
        let narrowest = varying.chain(stored).chain(combined).min()?;
        Some(Self { count: 128 / narrowest, of, reductions })
    }

    /// How many vectors hold a lane of so many `bits` for each iteration.
    pub fn parts(&self, bits: u32) -> u32 {
        self.count * bits / 128
    }
}

impl Term {
    /// The bits of its operands' lanes, in a reduction with such a `lane`.
    pub fn lane(self, lane: u32) -> u32 {
        match self {
            Self::Plain(_) => lane,
            Self::Dot(_) => 16,
            Self::Sad(_) => 8,
        }
    }

    pub fn operands(&self) -> &[Id] {
        match self {
            Self::Plain(id) => std::slice::from_ref(id),
            Self::Dot(pair) | Self::Sad(pair) => pair,
        }
    }
}

struct Chooser<'a> {
    graph: &'a Graph,
    /// The widest lanes that each node is made from. Zero for one that is the same in every iteration.
    floors: Vec<u32>,
    /// How many of each node's low bits are needed.
    needed: Vec<u32>,
    zero: Id,
    one: Id,
}

impl Chooser<'_> {
    fn floor(&self, id: Id) -> u32 {
        let node = &self.graph[id];
        let widest = |args: &[Id]| args.iter().map(|&it| self.floors[it]).max().unwrap_or(0);
        let own = lane_for(node.ty.bits());
        match node.kind {
            _ if self.graph.is_uniform(id) => 0,
            Kind::Op(Op::Icmp(_) | Op::Fcmp(_)) => self.exact_lane(&node.args),
            Kind::Op(_) if node.ty == Type::I1 => widest(&node.args).max(8),
            Kind::Op(Op::Select) if widest(&node.args[1..]) > 0 => widest(&node.args[1..]),
            Kind::Op(_) if node.ty.is_int() => widest(&node.args).clamp(8, own),
            _ => own,
        }
    }

    /// The lanes in which these can be compared.
    fn exact_lane(&self, args: &[Id]) -> u32 {
        let all = args.iter().map(|&it| self.graph[it].range).reduce(|a, b| a.union(b));
        args.iter().map(|&it| self.floors[it]).fold(all.map_or(8, |it| it.lane()), u32::max)
    }

    fn need(&mut self, id: Id, bits: u32) {
        // The bits above an `i1` repeat it.
        let most = if self.graph[id].ty == Type::I1 { 64 } else { self.graph[id].ty.bits() };
        self.needed[id] = self.needed[id].max(bits.min(most));
    }

    /// The lanes of `id`, all of whose users have said what they need. It then tells its operands.
    fn settle(&mut self, id: Id) -> u32 {
        use Op::*;
        let (graph, node) = (self.graph, &self.graph[id]);
        let whole = lane_for(node.ty.bits());
        let needed = self.needed[id];
        let low = lane_for(needed).min(node.range.lane()).max(self.floors[id]);
        let Kind::Op(op) = node.kind else { return whole };
        let count = graph.shift_count(id);
        let (lane, asked) = match (op, count) {
            (Select, _) if node.ty.is_float() => (whole, 64),
            (Trunc, _) if node.ty == Type::I1 => (low.max(8), 1),
            (Zext, _) if graph[node.args[0]].ty == Type::I1 => (low, 64),
            (Sext | Zext, _) => {
                (low.min(lane_for(graph[node.args[0]].ty.bits()).max(self.floors[id])), low)
            }
            (Add | Sub | Mul | And | Or | Xor | Select | Trunc, _) => (low, low),
            (Shl, Some(count)) => (low.max(lane_for(count + 1)), low.max(lane_for(count + 1))),
            (Lshr | Ashr, Some(count)) => {
                let is_negative = op == Lshr && graph[node.args[0]].range.least < 0;
                let exact = if is_negative { whole } else { self.exact_lane(&node.args[..1]) };
                let lane = exact
                    .min(lane_for(needed + count))
                    .max(self.floors[id])
                    .max(lane_for(count + 1));
                (lane, lane)
            }
            (Smin | Smax | Umin | Umax | Icmp(_) | Fcmp(_), _) => (self.exact_lane(&node.args), 64),
            _ => (whole, 64),
        };
        node.args.iter().for_each(|&arg| self.need(arg, asked));
        lane
    }

    fn terms(&mut self, reduction: &Reduction) -> (Vec<Term>, u32) {
        let mut terms = Vec::new();
        let lane = match reduction.op {
            Op::Add => {
                self.split(reduction.share, reduction.ty.bits(), &mut terms);
                reduction.ty.bits()
            }
            _ => {
                terms.push(Term::Plain(reduction.share));
                self.exact_lane(&[reduction.share])
            }
        };
        terms.iter().flat_map(Term::operands).for_each(|&id| self.need(id, 64));
        (terms, lane)
    }

    /// Finds the terms of a sum of so many `bits` that one instruction widens and adds up.
    fn split(&self, id: Id, bits: u32, terms: &mut Vec<Term>) {
        const MAX_TERMS: usize = 8;
        let graph = self.graph;
        let is_byte = |&id: &Id| graph[id].range.is_unsigned_in(8) && self.floors[id] <= 8;
        let is_word = |&id: &Id| graph[id].range.is_signed_in(16) && self.floors[id] <= 16;
        let number = graph.uncast(id);
        let spread = graph.pair(Op::Sub, number).and_then(|[most, least]| {
            graph.pair(Op::Smax, most).filter(|&pair| graph.pair(Op::Smin, least) == Some(pair))
        });
        let is_exact = graph[number].ty.bits() >= 32;
        // In a wider sum, the two products of a lane must not wrap.
        let product = graph.pair(Op::Mul, number).filter(|pair| {
            is_exact
                && pair.iter().all(is_word)
                && (bits == 32 || graph[number].range.is_signed_in(31))
        });
        let term = match (spread, product, graph.pair(Op::Add, id)) {
            _ if bits < 32 => Term::Plain(id),
            (Some(pair), ..) if pair.iter().all(is_byte) => Term::Sad(pair),
            _ if is_byte(&id) => Term::Sad([id, self.zero]),
            (_, Some(pair), _) => Term::Dot(pair),
            _ if is_word(&id) => Term::Dot([id, self.one]),
            (.., Some([x, y])) if terms.len() < MAX_TERMS => {
                self.split(y, bits, terms);
                return self.split(x, bits, terms);
            }
            _ => Term::Plain(id),
        };
        terms.push(term);
    }
}
