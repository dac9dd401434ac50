//! Exact counts of the instructions and blocks that the interpreter executed.

use std::cell::RefCell;

use crate::exec::Profile;
use crate::exec::profile::FunctionProfile;
use crate::exec::runtime::Runtime;
use crate::ir::{IdMap, Inst, Symbol};

#[derive(Default)]
pub(crate) struct Counts(RefCell<IdMap<Symbol, Option<IdMap<Inst, u64>>>>);

impl Counts {
    pub(super) fn add(&self, function: Symbol, inst: Inst) {
        self.0.borrow_mut()[function].get_or_insert_default()[inst] += 1;
    }

    pub fn forget(&self, function: Symbol) {
        self.0.borrow_mut()[function] = None;
    }

    pub fn profile(&self, runtime: &Runtime) -> Profile {
        let mut profile = Profile::default();
        for (symbol, declared) in runtime.symbols().iter() {
            let Some(counts) = &self.0.borrow()[symbol] else { continue };
            let Ok(func) = runtime.body(symbol) else { continue };
            let (mut result, labels) = (FunctionProfile::default(), func.labels());
            for inst in func.insts().filter(|&inst| counts[inst] > 0) {
                *result.opcodes.entry(func.op(inst).name()).or_default() += counts[inst];
                if func.prev_inst(inst).is_none() {
                    result
                        .blocks
                        .insert(labels.block(func.block_of(inst)).to_owned(), counts[inst]);
                }
            }
            profile.functions.insert(declared.name().to_owned(), result);
        }
        profile
    }
}
