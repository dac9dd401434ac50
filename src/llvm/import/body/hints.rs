//! Hints in a body: metadata on instructions, and the intrinsics that give back their first argument.
//!
//! Such an intrinsic says something about instructions that may not have been read yet. So it leaves a
//! `copy` as a marker, which is resolved and removed at the end of the function.

use super::super::annotations;
use super::super::emit::Operand;
use super::Body;
use super::expect::Expectation;
use crate::ir::{Annotation, Function, Id, Inst, Op, Value};

pub(super) struct Marker {
    copy: Inst,
    claim: Claim,
}

enum Claim {
    Expect(Expectation),
    /// An annotation for the instruction that computes the value.
    OnValue(Annotation),
    /// An annotation for each instruction that reads the marker.
    OnUsers(Annotation),
}

impl Body<'_> {
    /// The cursor is at the `!prof` node of the terminator that was just read.
    pub(super) fn attach_weights(&mut self) {
        let func = &mut self.emit.func;
        let Some(branch) = func.terminator(self.emit.block) else { return };
        let targets = func.block_operands(branch).len();
        let weights = self.unit.nodes.weights(self.cursor);
        func.set_weights(
            branch,
            weights.as_deref().filter(|it| targets > 1 && it.len() == targets),
        );
    }

    /// The cursor is at the annotations of a statement, which has added the instructions from
    /// `first_inst` on. They go to the one that makes its `result`, or else to the last.
    pub(super) fn attach_annotations(&mut self, result: Option<Value>, first_inst: usize) {
        let func = &mut self.emit.func;
        let last = (first_inst..func.inst_bound()).next_back().map(Inst::from_index);
        if let Some(inst) = result.map_or(last, |result| func.def(result))
            && let Some(annotations) = self.unit.nodes.annotations(self.cursor)
        {
            add_annotations(func, inst, annotations);
        }
    }

    /// `llvm.expect`, whose `rest` is the expected value and perhaps its probability.
    pub(super) fn expect(&mut self, x: &Operand, rest: &[Operand]) -> Operand {
        let constant = |index: usize| match *rest.get(index)?.parts {
            [only] => self.emit.func.as_constant(only),
            _ => None,
        };
        let probability = constant(1).filter(|it| it.ty().is_float()).map(|it| it.float());
        let expectation = constant(0).map(|value| Expectation { value, probability });
        self.mark(x, expectation.map(Claim::Expect))
    }

    /// `llvm.annotation` or `llvm.var.annotation`.
    pub(super) fn annotate_value(&mut self, x: &Operand, rest: &[Operand]) -> Operand {
        self.mark(x, self.annotation(rest).map(Claim::OnValue))
    }

    /// `llvm.ptr.annotation`, which clang puts on each address of an annotated field. That address
    /// may have no instruction of its own, and its accesses are what matters.
    pub(super) fn annotate_users(&mut self, x: &Operand, rest: &[Operand]) -> Operand {
        self.mark(x, self.annotation(rest).map(Claim::OnUsers))
    }

    /// Reads the operands `name, file, line, arguments`.
    fn annotation(&self, operands: &[Operand]) -> Option<Annotation> {
        let symbol = |index: usize| self.emit.func.as_symbol(*operands.get(index)?.parts.first()?);
        annotations::read(symbol(0)?, symbol(3), self.unit, self.emit.symbols)
    }

    /// Gives what stands for `x` from here on.
    fn mark(&mut self, x: &Operand, claim: Option<Claim>) -> Operand {
        let (Some(claim), &[value]) = (claim, &*x.parts) else { return x.clone() };
        if self.emit.func.as_constant(value).is_some() {
            return x.clone();
        }
        let marked = self.emit.build().unary(Op::Copy, value);
        let copy = self.emit.func.def(marked).expect("it was just defined");
        self.markers.push(Marker { copy, claim });
        Operand::new(x.ty.clone(), marked)
    }

    pub(super) fn resolve_markers(&mut self) {
        let func = &mut self.emit.func;
        for Marker { copy, claim } in std::mem::take(&mut self.markers) {
            let value = func.operands(copy)[0];
            match claim {
                Claim::Expect(expectation) => expectation.weigh_branches(func, copy),
                Claim::OnValue(annotation) => {
                    if let Some(def) = func.def(value) {
                        add_annotations(func, def, [annotation]);
                    }
                }
                Claim::OnUsers(annotation) => annotate_users(func, copy, annotation),
            }
            func.replace_with_value(copy, value);
        }
    }
}

/// A field with several annotations has a chain of markers, each of which hands on what it got.
fn annotate_users(func: &mut Function, marker: Inst, annotation: Annotation) {
    let all: Vec<_> = func.annotations(marker).cloned().chain([annotation]).collect();
    let mut users: Vec<_> = func.users(func.result(marker)).collect();
    users.sort_unstable();
    users.dedup();
    users.into_iter().for_each(|user| add_annotations(func, user, all.clone()));
}

fn add_annotations(func: &mut Function, inst: Inst, new: impl IntoIterator<Item = Annotation>) {
    func.set_annotations(inst, func.annotations(inst).cloned().chain(new).collect());
}
