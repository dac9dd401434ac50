//! Finds that a new computation equals an earlier one, so that all that follows from both is the same.
//!
//! This is *SAT sweeping* (Kuehlmann and others, "Robust Boolean Reasoning for Equivalence Checking").
//! Each term is evaluated on a few samples. Terms that agree on all are candidates, and the solver is asked
//! about just their last few operations. A peephole thus costs one small query, however large its function.

use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::{Cone, Kind, Sort, Term, Terms, evaluate};
use crate::ir::{Id, Op, Type};
use crate::prove::smt::{Query, integers};

const SAMPLES: usize = 24;
/// How deep a lemma looks into its two terms, and how many earlier terms are tried.
const MAX_DEPTH: usize = 7;
const MAX_CANDIDATES: usize = 4;

#[derive(Default)]
pub(super) struct Lemmas {
    /// By term.
    prints: Vec<Fingerprint>,
    /// By the hash of a fingerprint.
    classes: FxHashMap<u64, SmallVec<[Term; 2]>>,
}

#[derive(Clone, Copy)]
struct Fingerprint {
    values: [u64; SAMPLES],
    /// A bit for each leaf that the term is made of.
    leaves: u64,
}

impl Terms<'_> {
    /// `term` is the newest.
    pub(super) fn earliest_equal(&mut self, term: Term) -> Term {
        let Some(lemmas) = &self.lemmas else { return term };
        let print = self.fingerprint(term, &lemmas.prints);
        self.lemmas.as_mut().expect("they were just read").prints.push(print);
        if !self.is_arithmetic(term) {
            return term;
        }
        let (ty, first) = (self.ty(term), print.values[0]);
        let is_uniform = print.values.iter().all(|&value| value == first);
        let constant = is_uniform.then(|| self.constant(ty, first));
        // Few samples make a comparison true, so those say too little.
        let key = hash((ty, print.values, (is_uniform || ty == Type::I1).then_some(print.leaves)));
        let candidates = constant.into_iter().chain(self.candidates(term, key, &print));
        let found =
            Vec::from_iter(candidates).into_iter().find(|&other| self.are_equal(term, other));
        if found.is_none() {
            self.lemmas
                .as_mut()
                .expect("they were just read")
                .classes
                .entry(key)
                .or_default()
                .push(term);
        }
        found.unwrap_or(term)
    }

    fn is_arithmetic(&self, term: Term) -> bool {
        matches!(self.view(term), (Kind::Op(_), &[first, ..]) if self.sort(first) != Sort::Memory)
    }

    /// Whether a lemma looks into the term.
    fn is_transparent(&self, term: Term) -> bool {
        self.is_arithmetic(term)
            || self.node(term).kind == Kind::Merge && self.sort(term) != Sort::Memory
    }

    fn fingerprint(&self, term: Term, prints: &[Fingerprint]) -> Fingerprint {
        let operands = &self.node(term).operands;
        let of = |operand: &Term| &prints[operand.index()];
        let sample = |index| self.value(term, index, |operand| of(&operand).values[index]);
        let leaves = match self.node(term).kind {
            Kind::Constant(_) => 0,
            _ if self.is_transparent(term) => {
                operands.iter().fold(0, |all, it| all | of(it).leaves)
            }
            _ => 1 << (hash(term) % 64),
        };
        Fingerprint { values: std::array::from_fn(sample), leaves }
    }

    /// The term in the sample of this number, given its operands there.
    fn value(&self, term: Term, sample: usize, operand: impl Fn(Term) -> u64) -> u64 {
        match self.view(term) {
            (Kind::Constant(bits), _) => bits,
            (Kind::Op(op), operands) if self.is_arithmetic(term) => {
                let typed: SmallVec<[_; 3]> =
                    operands.iter().map(|&it| (self.ty(it), operand(it))).collect();
                evaluate(op, self.ty(term), &typed)
            }
            (Kind::Merge, &[guard, x, y]) if self.is_transparent(term) => {
                operand(if operand(guard) == 1 { x } else { y })
            }
            _ => self.sample(term, sample),
        }
    }

    fn sample(&self, leaf: Term, number: usize) -> u64 {
        let Sort::Bits(ty) = self.sort(leaf) else { return 0 };
        let random = hash((leaf, number));
        if let Kind::Address(_) = self.node(leaf).kind {
            return (random >> 20 | 1) << 16;
        }
        let bits = match random % 8 {
            0 | 1 => random >> 62,
            2 => (random >> 62).wrapping_neg(),
            3 => random >> (random >> 8 & 63),
            _ => random >> 3 ^ random << 61,
        };
        bits & ty.mask()
    }

    /// The parts of `term` that agree with it, and then the latest other terms that do.
    fn candidates(&self, term: Term, key: u64, print: &Fingerprint) -> SmallVec<[Term; 4]> {
        let lemmas = self.lemmas.as_ref().expect("they are wanted");
        let parts = self.near(&[term]).terms.into_iter();
        let class = lemmas.classes.get(&key).into_iter().flatten().rev().take(MAX_CANDIDATES);
        let agrees = |&other: &Term| {
            other != term
                && self.as_constant(other).is_none()
                && (self.sort(other), self.origin(other)) == (self.sort(term), self.origin(term))
                && lemmas.prints[other.index()].values == print.values
        };
        parts.filter(agrees).take(MAX_CANDIDATES).chain(class.copied().filter(agrees)).collect()
    }

    fn near(&self, roots: &[Term]) -> Cone {
        self.cone(roots, |term, depth| depth >= MAX_DEPTH || !self.is_transparent(term))
    }

    fn are_equal(&self, term: Term, other: Term) -> bool {
        let whole = self.near(&[term, other]);
        if self.is_refuted(&whole, term, other) {
            return false;
        }
        // What both are made of seldom matters, and without it the query is one that was seen before.
        let [first, second] = [term, other].map(|root| self.near(&[root]).terms);
        let is_shared = |it: Term| first.contains(&it) && second.contains(&it);
        let apart = self.cone(&[term, other], |it, _| whole.cut.contains(it) || is_shared(it));
        let script = match integers::is_hard_division(self, other) {
            true => integers::difference,
            false => Query::difference,
        };
        let is_proved = |cone: &Cone| self.session.is_impossible(script(self, cone, [term, other]));
        apart.terms.len() < whole.terms.len()
            && !self.is_refuted(&apart, term, other)
            && is_proved(&apart)
            || is_proved(&whole)
    }

    /// Whether `claim` is false, or one of the branches that lead to the guard rules it out.
    pub fn is_excluded(&mut self, guard: Term, claim: Term) -> bool {
        let own = self.near(&[claim]).terms;
        let is_related = |it: &Term| own.contains(it) && self.as_constant(*it).is_none();
        let conditions = self.enclosing(guard).filter_map(|outer| match self.view(outer) {
            (Kind::And, &[_, condition]) => Some(condition),
            _ => None,
        });
        let related = conditions.filter(|&it| self.near(&[it]).terms.iter().any(is_related));
        let related: Vec<_> = related.take(MAX_CANDIDATES).collect();
        let never = self.truth(false);
        let all = related.into_iter().fold(claim, |all, it| self.binary(Op::And, all, it));
        all == never || self.are_equal(all, never)
    }

    /// Tries more samples, in which the leaves are near the constants of the cone.
    fn is_refuted(&self, cone: &Cone, first: Term, second: Term) -> bool {
        const TRIALS: usize = 48;
        let mut constants: Vec<_> =
            cone.terms.iter().filter_map(|&it| self.as_constant(it)).collect();
        constants.push(0);
        let place = |term: Term| cone.terms.partition_point(|&other| other < term);
        let mut values = vec![0; cone.terms.len()];
        (0..TRIALS).any(|trial| {
            for (index, &term) in cone.terms.iter().enumerate() {
                let is_leaf =
                    cone.cut.contains(term) || matches!(self.node(term).kind, Kind::Variable(..));
                let random = hash((term, trial));
                values[index] = match self.sort(term) {
                    Sort::Bits(ty) if is_leaf => {
                        let near = constants[(random >> 8) as usize % constants.len()];
                        let near = if random & 16 == 0 { near } else { near.wrapping_neg() };
                        near.wrapping_add([0, 0, 1, u64::MAX][random as usize % 4]) & ty.mask()
                    }
                    _ => self.value(term, trial, |operand| values[place(operand)]),
                };
            }
            values[place(first)] != values[place(second)]
        })
    }
}

/// With all bits mixed, as samples need.
fn hash(key: impl Hash) -> u64 {
    let mixed = FxBuildHasher.hash_one(key);
    let mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}
