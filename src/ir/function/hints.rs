//! The hints on instructions, in a table that a function without any does not have.

use rustc_hash::FxHashMap;

use super::Function;
use crate::ir::weights::{Edge, follow_edges};
use crate::ir::{Annotation, Block, Extensions, Id, Inst, Op, Value};

/// All hints of one instruction, of whatever kind. A pass that copies an instruction hands them on:
///
/// ```
/// # use irtool::prelude::*;
/// fn repeat(func: &mut Function, store: Inst) {
///     let (op, operands) = (func.op(store), func.operands(store).to_vec());
///     let copy = func.after(store).effect(op, &operands);
///     func.set_hints(copy, func.hints(store));
/// }
/// ```
///
/// To forget that is no fault: a hint never changes what a program does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hints(Extensions);

/// A removed instruction keeps its entry, which does no harm since ids are not reused.
pub(super) type Table = Option<Box<FxHashMap<Inst, Extensions>>>;

impl Function {
    /// The hints of `inst`.
    #[inline]
    pub fn hints(&self, inst: Inst) -> Hints {
        Hints(self.extensions(inst).clone())
    }

    /// Replaces the hints of `inst`. Weights fit only an instruction with the same number of targets.
    #[inline]
    pub fn set_hints(&mut self, inst: Inst, hints: Hints) {
        self.set_extensions(inst, hints.0);
    }

    /// How often `branch` goes to each of its [targets](Self::block_operands), relative to the others.
    pub fn weights(&self, branch: Inst) -> Option<&[u32]> {
        self.extensions(branch).weights()
    }

    /// Gives a terminator with several targets one weight for each, or takes its weights away.
    pub fn set_weights(&mut self, branch: Inst, weights: Option<&[u32]>) {
        let extensions = self.extensions(branch).with_weights(weights.map(<[u32]>::to_vec));
        self.set_extensions(branch, extensions);
    }

    /// The annotations of `inst`. Those of the function itself are with its
    /// [`Declaration`](crate::ir::Declaration::annotations).
    pub fn annotations(&self, inst: Inst) -> impl Iterator<Item = &Annotation> {
        self.extensions(inst).annotations()
    }

    /// Replaces the annotations of `inst`.
    pub fn set_annotations(&mut self, inst: Inst, annotations: Vec<Annotation>) {
        self.set_extensions(inst, self.extensions(inst).with_annotations(annotations));
    }

    #[inline]
    pub(crate) fn extensions(&self, inst: Inst) -> &Extensions {
        static NONE: Extensions = Extensions::NONE;
        let table = self.hints.as_ref().filter(|_| self.insts[inst.index()].has_hints);
        table.and_then(|table| table.get(&inst)).unwrap_or(&NONE)
    }

    #[inline]
    pub(crate) fn set_extensions(&mut self, inst: Inst, extensions: Extensions) {
        if self.insts[inst.index()].has_hints || !extensions.is_empty() {
            self.change_extensions(inst, extensions);
        }
    }

    fn change_extensions(&mut self, inst: Inst, extensions: Extensions) {
        if *self.extensions(inst) == extensions {
            return;
        }
        self.insts[inst.index()].has_hints = !extensions.is_empty();
        let table = self.hints.get_or_insert_default();
        if extensions.is_empty() {
            table.remove(&inst);
        } else {
            table.insert(inst, extensions);
        }
        self.edited(false);
    }

    /// False is certain, and takes no time.
    pub(crate) fn may_have_hints(&self) -> bool {
        self.hints.is_some()
    }

    pub(crate) fn has_lifetime_markers(&self) -> bool {
        self.census.lifetime_markers > 0
    }

    pub(crate) fn remove_lifetime_markers(&mut self) {
        if self.has_lifetime_markers() {
            self.find_insts(Op::is_lifetime_marker).into_iter().for_each(|it| self.remove(it));
        }
    }

    /// The instructions that have hints, from the oldest on.
    pub(crate) fn hinted_insts(&self) -> Vec<Inst> {
        let listed = self.hints.iter().flat_map(|table| table.keys().copied());
        let mut insts: Vec<_> = listed.filter(|&inst| self.has_inst(inst)).collect();
        insts.sort_unstable();
        insts
    }

    /// Gives the terminator `new` the hints of `old`, whose place it takes.
    pub(super) fn inherit_hints(&mut self, new: Inst, old: Inst) {
        let hints = self.extensions(old);
        if hints.is_empty() {
            return;
        }
        let follow = |weights| follow_edges(weights, &self.edges(old), &self.edges(new));
        self.set_extensions(new, hints.with_weights(hints.weights().and_then(follow)));
    }

    fn edges(&self, branch: Inst) -> Vec<Edge<Block, Value>> {
        let edge = |(index, &target)| Edge { target, case: self.case_of(branch, index) };
        self.block_operands(branch).iter().enumerate().map(edge).collect()
    }

    /// The case for which a `switch` goes to its target of this index.
    pub(crate) fn case_of(&self, branch: Inst, index: usize) -> Option<Value> {
        let is_case = self.op(branch) == Op::Switch && index > 0;
        self.operands(branch).get(index).copied().filter(|_| is_case)
    }

    /// Called before one target of `branch` becomes a block that another target is already. That is
    /// how a swap of two targets begins, so the block brings its weight along. In a `switch` there
    /// is no telling what is meant.
    pub(super) fn prepare_weights_for_swap(&mut self, branch: Inst) {
        let swapped = match self.weights(branch) {
            Some(&[first, second]) => Some(vec![second, first]),
            _ => None,
        };
        self.set_weights(branch, swapped.as_deref());
    }
}
