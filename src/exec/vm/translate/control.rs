//! Bytecode for terminators.

use smallvec::SmallVec;

use super::Translator;
use crate::exec::vm::bytecode::SwitchTable;
use crate::exec::vm::opcode::Opcode;
use crate::ir::{Block, Function, Inst, IntCond, Op, Value};

/// A dense table has at most this many entries for each case.
const MAX_SPREAD: u64 = 8;

impl Translator<'_> {
    pub(super) fn terminator(&mut self) {
        let (op, operands) = self.func.view(self.inst);
        match (op, operands, self.func.block_operands(self.inst)) {
            (Op::Jump, _, &[target]) => self.jump(target),
            (Op::Switch, &[x, ..], _) => {
                let a = self.slot(x);
                self.switches.push((self.here(), self.inst));
                self.emit(Opcode::Switch, 0, [a, self.switches.len() as u32 - 1]);
            }
            (Op::Ret, ..) => self.ret(operands),
            (Op::TailCall(..), ..) => {
                // Only the outermost frame has more than two words of results, and it never gets here.
                let results = std::array::from_fn(|index| self.scratch + index.min(2) as u32);
                self.call_into(Opcode::TailCall, results);
                self.emit(Opcode::Return, results[2], [results[0], results[1], results[2]]);
            }
            (Op::Resume, ..) => self.generic(op, self.scratch, operands),
            (_, _, &[if_true, if_false]) => {
                // One of the two ways costs a second instruction, unless it leads to the next block.
                let negates = self.next == Some(if_true);
                let (taken, other) =
                    if negates { (if_false, if_true) } else { (if_true, if_false) };
                self.branch_if(op, operands, negates, taken);
                self.jump(other);
            }
            _ => self.generic(op, self.scratch, &[]),
        }
    }

    /// The fields are the slots of the words. With more than four words, all results are vectors, and
    /// each field stands for two slots.
    fn ret(&mut self, results: &[Value]) {
        let are_pairs = self.func.signature().result_words() > 4;
        let mut slots = SmallVec::<[u32; 4]>::new();
        for &result in results {
            match self.func.ty(result).is_vector() && !are_pairs {
                true => slots.extend(self.slots_of(result)),
                false => slots.push(self.slot(result)),
            }
        }
        let [a, b, c, d] = [0, 1, 2, 3].map(|index| *slots.get(index).unwrap_or(&self.scratch));
        self.emit(Opcode::Return, d, [a, b, c]).shift = are_pairs.into();
    }

    fn branch_if(&mut self, op: Op, operands: &[Value], negates: bool, target: Block) {
        let int = |cond: IntCond| if negates { cond.negated() } else { cond };
        match (op, operands) {
            (Op::BrIcmp(cond), &[x, y]) => {
                self.compare_and_branch(Op::Icmp(int(cond)), x, y, target)
            }
            (Op::BrFcmp(cond), &[x, y]) => {
                self.compare_and_branch(
                    Op::Fcmp(if negates { cond.negated() } else { cond }),
                    x,
                    y,
                    target,
                );
            }
            (Op::BrStep(cond), &[x, step, limit]) => {
                self.step_and_branch(int(cond), x, step, limit, target)
            }
            _ => {
                let a = self.slot(operands[0]);
                self.branch(
                    if negates { Opcode::BrNoBits } else { Opcode::BrAnyBits },
                    target,
                    [a, 1],
                );
            }
        }
    }

    fn compare_and_branch(&mut self, test: Op, x: Value, y: Value, target: Block) {
        let on_bits = match (test, self.func.as_int(y)) {
            (Op::Icmp(IntCond::Eq), Some(0)) => Some(Opcode::BrNoBits),
            (Op::Icmp(IntCond::Ne), Some(0)) => Some(Opcode::BrAnyBits),
            _ => None,
        };
        // The branch sign-extends its mask, which a 32-bit `and` would not.
        let mask = self.producer(x).filter(|it| {
            it.opcode == Opcode::And64Imm || it.opcode == Opcode::And32Imm && it.b as i32 >= 0
        });
        if let Some((mask, opcode)) = mask.zip(on_bits) {
            mask.opcode = opcode;
            return self.branches.push((self.here() - 1, target));
        }
        match self.find(Opcode::branch, test, self.func.ty(x), x, y) {
            Some((forms, x, y)) => {
                let (a, (opcode, b)) = (self.slot(x), self.second(forms, y));
                self.branch(opcode, target, [a, b]);
            }
            None => {
                let outcome = self.scratch_slot();
                self.generic(test, outcome, &[x, y]);
                self.branch(Opcode::BrAnyBits, target, [outcome, 1]);
            }
        }
    }

    fn step_and_branch(
        &mut self,
        cond: IntCond,
        x: Value,
        step: Value,
        limit: Value,
        target: Block,
    ) {
        let (result, d) = (self.func.result(self.inst), self.result(0));
        match Opcode::step(cond, self.func.ty(x)).zip(self.immediate(step)).filter(|_| x == result)
        {
            Some((forms, step)) => {
                let (opcode, b) = self.second(forms, limit);
                self.branch(opcode, target, [d, b, step]);
            }
            None => {
                self.binary(Op::Add, d, x, step);
                self.compare_and_branch(Op::Icmp(cond), result, limit, target);
            }
        }
    }

    fn jump(&mut self, target: Block) {
        if self.next != Some(target) {
            self.branch(Opcode::Jump, target, []);
        }
    }

    pub(super) fn branch<const N: usize>(
        &mut self,
        opcode: Opcode,
        target: Block,
        fields: [u32; N],
    ) {
        self.branches.push((self.here(), target));
        self.emit(opcode, 0, fields);
    }

    /// The table for the `Switch` at `at`, once all blocks have their place.
    pub(super) fn switch_table(&self, at: u32, switch: Inst) -> SwitchTable {
        let func = self.func;
        let mut distances =
            func.block_operands(switch).iter().map(|&target| self.distance(at, target));
        let default = distances.next().expect("a switch has a default");
        let cases = func.operands(switch)[1..].iter().filter_map(|&case| func.as_constant(case));
        let mut sparse: Vec<_> = cases.map(|case| case.bits()).zip(distances).collect();
        sparse.sort_unstable();

        let first = sparse.first().map_or(0, |&(case, _)| case);
        let limit = MAX_SPREAD * sparse.len() as u64;
        let mut dense = Vec::new();
        for (case, distance) in
            sparse.drain(..sparse.partition_point(|&(case, _)| case - first < limit))
        {
            dense.resize((case - first) as usize, default);
            dense.push(distance);
        }
        SwitchTable { first, dense, sparse, default }
    }
}

/// Gives each `br_step` that would overwrite its own limit a copy of it, so that it can be split in two.
pub(super) fn protect_limits(func: &mut Function) {
    for block in func.block_list() {
        if let Some(branch) = func.terminator(block)
            && let (Op::BrStep(_), &[_, _, limit]) = func.view(branch)
            && limit == func.result(branch)
        {
            let copy = func.before(branch).unary(Op::Copy, limit);
            func.set_operand(branch, 2, copy);
        }
    }
}
