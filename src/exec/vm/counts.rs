//! Counts of the instructions that the VM executed, and of which followed which.

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::machine::{Machine, Stop};
use super::opcode::Opcode;
use crate::exec::Profile;
use crate::exec::system::{Unwind, lock};

#[derive(Default)]
pub(crate) struct Counts(Mutex<Tables>);

#[derive(Default)]
struct Tables {
    /// By the address of the function's name.
    opcodes: FxHashMap<(usize, Opcode), (Arc<str>, u64)>,
    /// Only neighbours in one block, which a fused instruction could replace.
    pairs: FxHashMap<[Opcode; 2], u64>,
}

impl Counts {
    /// Counts the machine's next instruction, and runs it.
    pub(super) fn step(&self, machine: &mut Machine) -> Result<Stop, Unwind> {
        let code = machine.code();
        let at = code.index_of(machine.at.pc);
        let opcode = |at: usize| code.instrs[at].get().opcode;
        let name = &code.origin.name;
        let mut tables = lock(&self.0);
        let key = (name.as_ptr().addr(), opcode(at));
        tables.opcodes.entry(key).or_insert_with(|| (name.clone(), 0)).1 += 1;
        if at > 0 && !code.sources[at].starts_block {
            *tables.pairs.entry([opcode(at - 1), opcode(at)]).or_default() += 1;
        }
        drop(tables);
        machine.step()
    }

    pub fn profile(&self) -> Profile {
        let mut profile = Profile::default();
        let tables = lock(&self.0);
        for ((_, opcode), (name, count)) in &tables.opcodes {
            let function = profile.functions.entry(name.to_string()).or_default();
            *function.opcodes.entry(opcode.name()).or_default() += count;
        }
        for (pair, &count) in &tables.pairs {
            profile.pairs.insert(pair.map(Opcode::name).join(" "), count);
        }
        profile
    }
}
