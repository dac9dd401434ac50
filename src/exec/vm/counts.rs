//! Counts of the instructions that the VM executed, and of which followed which.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::machine::{Machine, Stop};
use super::opcode::Opcode;
use crate::exec::Profile;
use crate::exec::runtime::{Runtime, Unwind};
use crate::ir::Symbol;

#[derive(Default)]
pub(crate) struct Counts {
    opcodes: RefCell<FxHashMap<(Symbol, Opcode), u64>>,
    /// Only neighbours in one block, which a fused instruction could replace.
    pairs: RefCell<FxHashMap<[Opcode; 2], u64>>,
}

impl Counts {
    /// Counts the machine's next instruction, and runs it.
    pub(super) fn step(&self, machine: &mut Machine) -> Result<Stop, Unwind> {
        let code = machine.code();
        let at = code.index_of(machine.at.pc);
        let opcode = |at: usize| code.instrs[at].get().opcode;
        *self.opcodes.borrow_mut().entry((code.symbol, opcode(at))).or_default() += 1;
        if at > 0 && !code.origins[at].starts_block {
            *self.pairs.borrow_mut().entry([opcode(at - 1), opcode(at)]).or_default() += 1;
        }
        machine.step()
    }

    pub fn profile(&self, runtime: &Runtime) -> Profile {
        let mut profile = Profile::default();
        for (&(symbol, opcode), &count) in self.opcodes.borrow().iter() {
            let function = profile.functions.entry(runtime.symbols()[symbol].name().to_owned());
            function.or_default().opcodes.insert(opcode.name(), count);
        }
        for (pair, &count) in self.pairs.borrow().iter() {
            profile.pairs.insert(pair.map(Opcode::name).join(" "), count);
        }
        profile
    }
}
