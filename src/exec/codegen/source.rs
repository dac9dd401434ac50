//! The IR that a listing shows beside the machine code.

use crate::ir::{Function, IdSet, Inst, Labels, Symbols};
use crate::text::print_inst;

pub(crate) struct Source<'f> {
    func: &'f Function,
    symbols: &'f Symbols,
    labels: Labels<'f>,
    shown: IdSet<Inst>,
}

impl<'f> Source<'f> {
    pub fn new(func: &'f Function, symbols: &'f Symbols) -> Self {
        Self { func, symbols, labels: func.labels(), shown: IdSet::new() }
    }

    /// The lines of its block, up to `inst`, that have not been shown yet. Those before it have no code
    /// of their own, and mostly are part of a later instruction's.
    pub fn up_to(&mut self, inst: Inst) -> Option<String> {
        let func = self.func;
        let backwards = std::iter::successors(Some(inst), |&later| func.prev_inst(later));
        let fresh: Vec<_> = backwards.take_while(|&it| self.shown.insert(it)).collect();
        let starts_block = func.prev_inst(*fresh.last()?).is_none();
        let label = starts_block.then(|| format!("{}:\n", self.labels.block(func.block_of(inst))));
        let line = |&inst| format!("  {}\n", print_inst(func, self.symbols, &self.labels, inst));
        Some(label.into_iter().chain(fresh.iter().rev().map(line)).collect())
    }
}
