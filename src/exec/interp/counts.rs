//! Exact counts of the instructions and blocks that the interpreter executed.

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use crate::exec::Profile;
use crate::exec::program::{Body, Ir};
use crate::exec::system::lock;
use crate::ir::{IdMap, Inst};

/// By the address of the body.
#[derive(Default)]
pub(crate) struct Counts(Mutex<FxHashMap<usize, Counted>>);

struct Counted {
    body: Arc<Body>,
    ir: Arc<Ir>,
    counts: IdMap<Inst, u64>,
}

impl Counts {
    pub(super) fn add(&self, body: &Arc<Body>, ir: &Arc<Ir>, inst: Inst) {
        let fresh = || Counted { body: body.clone(), ir: ir.clone(), counts: IdMap::new() };
        lock(&self.0).entry(Arc::as_ptr(body).addr()).or_insert_with(fresh).counts[inst] += 1;
    }

    /// Leaves out the bodies that have been replaced.
    pub fn profile(&self) -> Profile {
        let mut profile = Profile::default();
        let mut all = lock(&self.0);
        all.retain(|_, counted| counted.body.is_current());
        for Counted { ir, counts, .. } in all.values() {
            let func = &ir.func;
            let result = profile.functions.entry(func.name().to_owned()).or_default();
            let labels = func.labels();
            for inst in func.insts().filter(|&inst| counts[inst] > 0) {
                *result.opcodes.entry(func.op(inst).name()).or_default() += counts[inst];
                if func.prev_inst(inst).is_none() {
                    let label = labels.block(func.block_of(inst)).to_owned();
                    *result.blocks.entry(label).or_default() += counts[inst];
                }
            }
        }
        profile
    }
}
