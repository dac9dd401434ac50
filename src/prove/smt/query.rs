//! A question for the solver, in SMT-LIB.
//!
//! Terms are numbered afresh in each query, so equal questions are equal text.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::operations::{Formula, as_float, extract, formula, literal};
use crate::ir::Type;
use crate::prove::term::{Cone, Kind, Object, Sort, Term, Terms};

/// Of so many objects, a query says that no two overlap.
const MAX_APART: usize = 12;

/// Whether some terms can all be true.
#[derive(Clone)]
pub(in crate::prove) struct Query {
    text: String,
    names: FxHashMap<Term, String>,
    /// Whether it has nothing but bit-vectors.
    is_plain: bool,
}

impl Query {
    /// Defines the terms of the cone, and asserts nothing yet.
    pub fn new(terms: &Terms, cone: &Cone) -> Self {
        let query = Self { text: String::new(), names: FxHashMap::default(), is_plain: true };
        let mut writer =
            Writer { terms, query, functions: Vec::new(), objects: Vec::new(), nans: Vec::new() };
        cone.terms.iter().for_each(|&term| writer.define(term, cone.cut.contains(term)));
        writer.query
    }

    /// The script that asks whether two terms can differ.
    pub fn difference(terms: &Terms, cone: &Cone, [first, second]: [Term; 2]) -> String {
        let mut query = Self::new(terms, cone);
        _ = writeln!(
            query.text,
            "(assert (distinct {} {}))",
            query.names[&first], query.names[&second]
        );
        query.script()
    }

    pub fn assert(&mut self, truth: Term) {
        _ = writeln!(self.text, "(assert (= {} #b1))", self.names[&truth]);
    }

    /// Asserts that `term`, a `ty`, is at most `count` above `least`.
    pub fn assert_range(&mut self, term: Term, ty: Type, least: u64, count: u64) {
        let (name, least) = (&self.names[&term], literal(ty, least));
        _ = match count {
            0 => writeln!(self.text, "(assert (= {name} {least}))"),
            _ => writeln!(
                self.text,
                "(assert (bvule (bvsub {name} {least}) {}))",
                literal(ty, count)
            ),
        };
    }

    pub(super) fn name(&self, term: Term) -> &str {
        &self.names[&term]
    }

    pub(super) fn script(&self) -> String {
        let logic = if self.is_plain { "QF_BV" } else { "ALL" };
        format!("(set-logic {logic})\n{}(check-sat)\n", self.text)
    }
}

struct Writer<'a> {
    terms: &'a Terms<'a>,
    query: Query,
    /// What has been declared.
    functions: Vec<u32>,
    objects: Vec<(String, &'a Object)>,
    nans: Vec<Type>,
}

impl<'a> Writer<'a> {
    fn define(&mut self, term: Term, is_cut: bool) {
        let (kind, sort) = (self.terms.node(term).kind, self.terms.sort(term));
        let name = match kind {
            Kind::Constant(bits) => literal(self.terms.ty(term), bits),
            _ => format!("t{}", self.query.names.len()),
        };
        self.query.is_plain &= sort != Sort::Memory;
        match kind {
            Kind::Constant(_) => {}
            _ if is_cut => self.declare(&name, sort),
            Kind::Variable(..) => self.declare(&name, sort),
            Kind::Address(object) => self.address(&name, &self.terms.objects[object as usize]),
            _ => match self.formula(term) {
                Formula::Bits(value) => {
                    self.line(format_args!("(define-fun {name} () {} {value})", sort_name(sort)))
                }
                Formula::Float(value) => self.float(&name, self.terms.ty(term), &value),
            },
        }
        self.query.names.insert(term, name);
    }

    fn formula(&mut self, term: Term) -> Formula {
        let terms = self.terms;
        let (kind, operands) = terms.view(term);
        let names: Vec<_> = operands.iter().map(|it| self.query.names[it].clone()).collect();
        let byte_at =
            |byte: u32| format!("(bvadd {} {})", names[1], literal(Type::I64, byte.into()));
        Formula::Bits(match kind {
            Kind::Op(op) => {
                let from = match terms.sort(operands[0]) {
                    Sort::Bits(ty) => ty,
                    Sort::Memory => Type::I64,
                };
                let formula = formula(op, from, terms.ty(term), &names);
                self.query.is_plain &=
                    !matches!(&formula, Formula::Bits(text) if text.contains("fp."));
                return formula;
            }
            Kind::Unknown(name) => format!("(f{} {})", self.function(name, term), names.join(" ")),
            Kind::And => format!("(bvand {} {})", names[0], names[1]),
            Kind::Or => {
                names[1..].iter().fold(names[0].clone(), |all, it| format!("(bvor {all} {it})"))
            }
            Kind::Merge => format!("(ite (= {} #b1) {} {})", names[0], names[1], names[2]),
            Kind::Load => {
                let bytes = (0..terms.ty(term).bytes())
                    .map(|it| format!("(select {} {})", names[0], byte_at(it)));
                bytes.reduce(|low, high| format!("(concat {high} {low})")).unwrap_or_default()
            }
            Kind::Store => {
                (0..terms.ty(operands[2]).bytes()).fold(names[0].clone(), |memory, byte| {
                    format!(
                        "(store {memory} {} {})",
                        byte_at(byte),
                        extract(8 * byte + 7, 8 * byte, &names[2])
                    )
                })
            }
            Kind::Constant(_) | Kind::Variable(..) | Kind::Address(_) => {
                unreachable!("it is a leaf")
            }
        })
    }

    /// The number of the unknown function that `term` applies.
    fn function(&mut self, name: u32, term: Term) -> usize {
        self.functions.iter().position(|&known| known == name).unwrap_or_else(|| {
            let (number, node) = (self.functions.len(), self.terms.node(term));
            let params: Vec<_> =
                node.operands.iter().map(|&it| sort_name(self.terms.sort(it))).collect();
            self.line(format_args!(
                "(declare-fun f{number} ({}) {})",
                params.join(" "),
                sort_name(node.sort)
            ));
            self.functions.push(name);
            self.query.is_plain = false;
            number
        })
    }

    /// Every NaN that arithmetic makes has the same bits, which may be those of any NaN.
    fn float(&mut self, name: &str, ty: Type, value: &str) {
        let nan = format!("nan{}", ty.bits());
        if !self.nans.contains(&ty) {
            self.nans.push(ty);
            self.declare(&nan, Sort::Bits(ty));
        }
        self.declare(name, Sort::Bits(ty));
        let float = as_float(ty, name);
        self.line(format_args!("(assert (= {float} {value}))"));
        self.line(format_args!("(assert (=> (fp.isNaN {float}) (= {name} {nan})))"));
        self.query.is_plain = false;
    }

    /// An object is aligned, lies away from both ends of memory, and overlaps no other.
    fn address(&mut self, name: &str, object: &'a Object) {
        self.declare(name, Sort::WORD);
        if !object.is_distinct {
            return;
        }
        let word = |bits| literal(Type::I64, bits);
        let misalignment = format!("(bvand {name} {})", word(u64::from(object.align) - 1));
        self.line(format_args!("(assert (= {misalignment} {}))", word(0)));
        self.line(format_args!(
            "(assert (and (bvuge {name} {}) (bvule {name} {})))",
            word(4096),
            word(1 << 62)
        ));
        let end = |name: &str, object: &Object| {
            format!("(bvadd {name} {})", word(object.size.clamp(1, 1 << 60)))
        };
        // Slots whose lifetimes do not overlap may have one address.
        let others = self
            .objects
            .iter()
            .take(MAX_APART)
            .filter(|(_, it)| !(it.may_share && object.may_share));
        for (other, theirs) in Vec::from_iter(others.cloned()) {
            let (own_end, their_end) = (end(name, object), end(&other, theirs));
            self.line(format_args!(
                "(assert (or (bvule {own_end} {other}) (bvule {their_end} {name})))"
            ));
        }
        self.objects.push((name.to_owned(), object));
    }

    fn declare(&mut self, name: &str, sort: Sort) {
        self.line(format_args!("(declare-fun {name} () {})", sort_name(sort)));
    }

    fn line(&mut self, line: std::fmt::Arguments) {
        _ = writeln!(self.query.text, "{line}");
    }
}

fn sort_name(sort: Sort) -> String {
    match sort {
        Sort::Bits(ty) => format!("(_ BitVec {})", ty.bits()),
        Sort::Memory => "(Array (_ BitVec 64) (_ BitVec 8))".to_owned(),
    }
}
