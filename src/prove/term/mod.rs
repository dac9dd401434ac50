//! Terms: formulas over bit-vectors and memory. Equal terms are stored once, and so have one id.
//!
//! Both versions of a function are encoded into the same table. What a pass has left alone becomes the
//! same term on both sides, and needs no solver. A float or a pointer is its bits.

mod guard;
mod lemma;
mod memory;
mod simplify;
mod witness;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(super) use simplify::evaluate;

use super::smt::Session;
use crate::ir::{Id, IdMap, IdSet, Op, Type, define_id};

define_id! {
    /// A term. Its operands have lesser ids.
    pub(super) Term
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Sort {
    /// Of an integer type.
    Bits(Type),
    /// A byte for each address.
    Memory,
}

impl Sort {
    pub const BOOL: Self = Self::Bits(Type::I1);
    pub const WORD: Self = Self::Bits(Type::I64);

    pub fn of(ty: Type) -> Self {
        Self::Bits(bits_of(ty))
    }
}

/// The integer type that holds a scalar.
pub(super) fn bits_of(ty: Type) -> Type {
    Type::int(ty.bits()).expect("the type is a scalar")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Constant(u64),
    /// What a pure scalar instruction computes. A division that would trap gives some value.
    Op(Op),
    /// Any value. The name is a number from [`Terms::name`], and the others tell its likes apart.
    Variable(u32, u32, u32),
    /// Any function of its operands, the same for each use of the name.
    Unknown(u32),
    /// The address of one of [`Terms::objects`].
    Address(u32),
    /// `[guard, condition]`: control has come to the guard, and then the condition holds.
    And,
    Or,
    /// `[guard, x, y]`: `x` if control came that way.
    Merge,
    /// `[memory, address]`
    Load,
    /// `[memory, address, value]`
    Store,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Node {
    pub kind: Kind,
    pub sort: Sort,
    pub operands: SmallVec<[Term; 3]>,
}

/// A stack slot, a global or a function.
#[derive(Clone)]
pub(super) struct Object {
    /// With its `%` or `@`.
    pub name: String,
    /// Zero if it is not known.
    pub size: u64,
    pub align: u32,
    pub is_slot: bool,
    pub is_writable: bool,
    /// Whether it is a slot with lifetime markers.
    pub may_share: bool,
    /// Whether it certainly exists, and has an address of its own.
    pub is_distinct: bool,
}

pub(super) struct Terms<'s> {
    nodes: Vec<Node>,
    /// A node may lead to an earlier term that has been proved equal to it.
    known: FxHashMap<Node, Term>,
    names: FxHashMap<String, u32>,
    pub objects: Vec<Object>,
    /// The object that a term points into, if it was made from its address by `ptradd`.
    origins: IdMap<Term, Option<u32>>,
    /// For a guard, the nearest one that holds whenever it does.
    parents: IdMap<Term, Option<Term>>,
    loads: FxHashMap<(Term, Term, Type), Term>,
    /// Only there if new terms are to be compared with old ones.
    lemmas: Option<lemma::Lemmas>,
    /// Whether the end of a slot's life changes memory. A counterexample takes the bytes to stay.
    pub forgets: bool,
    pub session: &'s Session<'s>,
}

impl<'s> Terms<'s> {
    /// With `finds_lemmas`, a computation that the solver shows to equal an earlier one becomes that one.
    pub fn new(session: &'s Session<'s>, finds_lemmas: bool) -> Self {
        Self {
            nodes: Vec::new(),
            known: FxHashMap::default(),
            names: FxHashMap::default(),
            objects: Vec::new(),
            origins: IdMap::new(),
            parents: IdMap::new(),
            loads: FxHashMap::default(),
            lemmas: finds_lemmas.then(Default::default),
            forgets: true,
            session,
        }
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn node(&self, term: Term) -> &Node {
        &self.nodes[term.index()]
    }

    pub fn view(&self, term: Term) -> (Kind, &[Term]) {
        (self.node(term).kind, &self.node(term).operands)
    }

    pub fn sort(&self, term: Term) -> Sort {
        self.node(term).sort
    }

    /// The type of a term that is no memory.
    pub fn ty(&self, term: Term) -> Type {
        match self.sort(term) {
            Sort::Bits(ty) => ty,
            Sort::Memory => unreachable!("memory is no operand of arithmetic"),
        }
    }

    pub fn as_constant(&self, term: Term) -> Option<u64> {
        match self.node(term).kind {
            Kind::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    pub fn origin(&self, term: Term) -> Option<u32> {
        self.origins[term]
    }

    /// The term for this node as it is.
    fn make(&mut self, kind: Kind, sort: Sort, operands: &[Term]) -> Term {
        let node = Node { kind, sort, operands: operands.into() };
        if let Some(&known) = self.known.get(&node) {
            return known;
        }
        let term = Term::from_index(self.nodes.len());
        self.nodes.push(node.clone());
        match kind {
            Kind::Address(object) => self.origins[term] = Some(object),
            Kind::Op(Op::Ptradd) => self.origins[term] = self.origins[operands[0]],
            _ => {}
        }
        let term = self.earliest_equal(term);
        self.known.insert(node, term);
        term
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Term {
        self.make(Kind::Constant(bits & ty.mask()), Sort::of(ty), &[])
    }

    pub fn word(&mut self, bits: u64) -> Term {
        self.constant(Type::I64, bits)
    }

    pub fn truth(&mut self, holds: bool) -> Term {
        self.constant(Type::I1, holds.into())
    }

    pub fn name(&mut self, name: &str) -> u32 {
        let next = self.names.len() as u32;
        self.names
            .get(name)
            .copied()
            .unwrap_or_else(|| *self.names.entry(name.into()).or_insert(next))
    }

    pub fn variable(&mut self, name: &str, [first, second]: [usize; 2], sort: Sort) -> Term {
        let name = self.name(name);
        self.make(Kind::Variable(name, first as u32, second as u32), sort, &[])
    }

    /// A function of which nothing is known. Names differ if the sorts do.
    pub fn unknown(&mut self, name: &str, operands: &[Term], sort: Sort) -> Term {
        let sorts: Vec<_> = operands.iter().map(|&operand| self.sort(operand)).collect();
        let name = self.name(&format!("{name} {sorts:?} {sort:?}"));
        self.make(Kind::Unknown(name), sort, operands)
    }

    pub fn address(&mut self, object: u32) -> Term {
        self.make(Kind::Address(object), Sort::WORD, &[])
    }

    /// The `roots` and all that they are made of, operands first. It does not look into a term that
    /// `is_leaf`, which is told how far below a root the term is.
    pub fn cone(&self, roots: &[Term], mut is_leaf: impl FnMut(Term, usize) -> bool) -> Cone {
        let (mut seen, mut cone) = (IdSet::new(), Cone::default());
        let mut pending: std::collections::VecDeque<_> = roots.iter().map(|&it| (it, 0)).collect();
        while let Some((term, depth)) = pending.pop_front() {
            if !seen.insert(term) {
                continue;
            }
            cone.terms.push(term);
            let operands = &self.node(term).operands;
            if !operands.is_empty() && is_leaf(term, depth) {
                cone.cut.insert(term);
            } else {
                pending.extend(operands.iter().map(|&operand| (operand, depth + 1)));
            }
        }
        cone.terms.sort_unstable();
        cone
    }
}

/// The part of the table that a query is about.
#[derive(Default)]
pub(super) struct Cone {
    pub terms: Vec<Term>,
    /// Those that stand for any value, as if they were variables. What holds then also holds of them.
    pub cut: IdSet<Term>,
}
