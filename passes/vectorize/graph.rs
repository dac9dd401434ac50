//! The expressions of one iteration. Equal ones are one node, and each comes after its operands.
//!
//! Nodes have the loop's scalar types, with an address as an `i64`. They may use the opcodes that the IR has
//! only for vectors.

use rustc_hash::FxHashMap;

use irtool::prelude::*;

use super::range::Range;

pub type Id = usize;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Int(i64),
    /// The same in every iteration.
    Fixed(Value),
    /// The results of the header's phis.
    Counter(Value),
    Carried(Value),
    /// The loop's access of this index.
    Load(usize),
    Op(Op),
}

#[derive(Clone)]
pub struct Node {
    pub kind: Kind,
    pub ty: Type,
    pub args: Vec<Id>,
    pub range: Range,
    /// Whether it depends on a [`Kind::Carried`].
    pub is_carried: bool,
}

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    known: FxHashMap<(Kind, Type, Vec<Id>), Id>,
}

impl std::ops::Index<Id> for Graph {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id]
    }
}

impl Graph {
    pub fn leaf(&mut self, kind: Kind, ty: Type) -> Id {
        self.add(kind, ty, &[], None)
    }

    pub fn int(&mut self, ty: Type, number: i64) -> Id {
        let number = Constant::int(ty, number).signed();
        self.add(Kind::Int(number), ty, &[], Some(Range::only(number)))
    }

    /// An operation on two of one type, which its result has too.
    pub fn binary(&mut self, op: Op, x: Id, y: Id) -> Id {
        match (op, self.as_int(x), self.as_int(y)) {
            (Op::Lshr | Op::Ashr | Op::Add, _, Some(0)) => x,
            (_, Some(_), None) if op.swapped() == Some(op) => self.op(op, self[x].ty, &[y, x]),
            _ => self.op(op, self[x].ty, &[x, y]),
        }
    }

    /// `x` as a `ty`: truncated, or extended by `extend`.
    pub fn resize(&mut self, extend: Op, x: Id, ty: Type) -> Id {
        let (from, is_narrowing) = (self[x].ty, ty.bits() < self[x].ty.bits());
        match (self.as_int(x), self.view(x)) {
            _ if from == ty => x,
            (Some(number), _) if extend == Op::Zext => self.int(ty, number & from.mask() as i64),
            (Some(number), _) => self.int(ty, number),
            (_, Some((inner @ (Op::Sext | Op::Zext | Op::Trunc), &[narrow]))) if is_narrowing => {
                self.resize(inner, narrow, ty)
            }
            _ if is_narrowing && ty != Type::I1 && matches!(self[x].kind, Kind::Counter(_)) => {
                self.leaf(self[x].kind, ty)
            }
            _ => self.op(if is_narrowing { Op::Trunc } else { extend }, ty, &[x]),
        }
    }

    pub fn op(&mut self, op: Op, ty: Type, args: &[Id]) -> Id {
        let ranges: Vec<_> = args.iter().map(|&arg| self[arg].range).collect();
        let range = ty.is_int().then(|| Range::of(op, self[args[0]].ty.bits(), &ranges));
        match range.flatten() {
            // Such as the sign of what cannot be negative.
            Some(Range { least: 0, most: 0 }) if matches!(op, Op::Lshr | Op::Ashr) => {
                self.int(ty, 0)
            }
            range => self.add(Kind::Op(op), ty, args, range),
        }
    }

    fn add(&mut self, kind: Kind, ty: Type, args: &[Id], range: Option<Range>) -> Id {
        let Self { nodes, known } = self;
        *known.entry((kind, ty, args.to_vec())).or_insert_with(|| {
            let range =
                range.filter(|it| it.is_signed_in(ty.bits())).unwrap_or(Range::signed(ty.bits()));
            let is_carried =
                matches!(kind, Kind::Carried(_)) || args.iter().any(|&it| nodes[it].is_carried);
            nodes.push(Node { kind, ty, args: args.to_vec(), range, is_carried });
            nodes.len() - 1
        })
    }

    pub fn as_int(&self, id: Id) -> Option<i64> {
        match self[id].kind {
            Kind::Int(number) => Some(number),
            _ => None,
        }
    }

    pub fn view(&self, id: Id) -> Option<(Op, &[Id])> {
        match self[id].kind {
            Kind::Op(op) => Some((op, &self[id].args)),
            _ => None,
        }
    }

    /// The operands of `id`, if `op` makes it from two.
    pub fn pair(&self, op: Op, id: Id) -> Option<[Id; 2]> {
        self.view(id).filter(|it| it.0 == op)?.1.try_into().ok()
    }

    /// Whether it is a constant or a value from before the loop, which can be had in lanes of any width.
    pub fn is_uniform(&self, id: Id) -> bool {
        match self.view(id) {
            Some((Op::Sext | Op::Zext, &[x])) => matches!(self[x].kind, Kind::Fixed(_)),
            _ => matches!(self[id].kind, Kind::Int(_) | Kind::Fixed(_)),
        }
    }

    /// The count of a shift, if it is a constant.
    pub fn shift_count(&self, id: Id) -> Option<u32> {
        let (Op::Shl | Op::Lshr | Op::Ashr, &[_, count]) = self.view(id)? else { return None };
        Some(self.as_int(count)? as u32 % self[id].ty.bits())
    }

    /// The same number, without the casts that keep it.
    pub fn uncast(&self, id: Id) -> Id {
        match self.view(id) {
            Some((Op::Sext | Op::Zext | Op::Trunc, &[x])) if self[x].range == self[id].range => {
                self.uncast(x)
            }
            _ => id,
        }
    }
}
