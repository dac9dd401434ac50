//! The registers for one instruction's operands.
//!
//! All that must move for it moves at once, just before it. So the model may change in any order, as
//! long as it remembers where each value was.

use regalloc2::{Allocation, Operand, OperandConstraint, OperandKind, OperandPos, VReg};
use smallvec::SmallVec;

use super::Scan;
use super::demand::{NEVER, urgency};
use super::file::{Held, Mask, Reg};
use super::scan::{Move, Place, Shuffle, Store};
use crate::exec::codegen::vcode::append;

/// An operand that may stay in memory is loaded all the same, if it is then this urgent.
const WORTH_LOADING: f32 = 0.6;

/// What is known about the instruction at hand.
#[derive(Default)]
pub(super) struct Step {
    inst: u32,
    /// The index of its first operand.
    first: usize,
    taken_at_start: Mask,
    /// The registers that it names itself, and those that it overwrites.
    fixed: Mask,
    written: Mask,
    /// The registers that must hold a certain value when it starts, and those that it reads to its end.
    locked: Mask,
    read_late: Mask,
    /// Where the values that have been moved in the model really are.
    origins: Vec<(VReg, Place)>,
    moves: Vec<Move>,
}

impl Scan<'_> {
    pub fn instruction(&mut self, inst: u32) {
        let operands = self.input.operands_of(inst);
        if operands.is_empty() && !self.input.insts[inst as usize].1 {
            return;
        }
        self.begin(inst, operands);
        if self.step.fixed != Mask::NONE {
            self.fill_fixed(operands);
        }
        self.read_all(operands);
        self.vacate(self.step.written);
        let defs = of_kind(operands, OperandKind::Def);
        for (index, operand) in defs.clone() {
            let register = self.register_for_result(operand, operands);
            self.step.written |= register;
            self.settle(index, register);
        }
        self.flush();
        self.file.free(self.file.dying);
        for (index, operand) in defs {
            let (register, next) = (self.settled(index), self.next_use(index));
            self.paid |= register;
            if next != NEVER {
                self.define(operand.vreg(), register, next, inst + 1);
            }
        }
    }

    fn begin(&mut self, inst: u32, operands: &[Operand]) {
        let (range, is_call) = &self.input.insts[inst as usize];
        let step = &mut self.step;
        step.inst = inst;
        step.first = range.start as usize;
        step.taken_at_start = self.file.taken;
        step.written = if *is_call { self.input.registers.clobbered } else { Mask::NONE };
        [step.fixed, step.locked, step.read_late] = [Mask::NONE; 3];
        step.origins.clear();
        for (operand, &next) in operands.iter().zip(&self.demand.next_uses[step.first..]) {
            if let Some(register) = self.file.register_of(operand.vreg()) {
                self.file.set_next_use(register, next);
            }
            if let Some(register) = fixed(operand) {
                step.fixed |= register;
                if operand.kind() == OperandKind::Def {
                    step.written |= register;
                }
            }
        }
    }

    fn fill_fixed(&mut self, operands: &[Operand]) {
        let early = operands.iter().enumerate().filter(|(_, it)| it.pos() == OperandPos::Early);
        let early = early.filter_map(|(index, operand)| Some((index, operand, fixed(operand)?)));
        let mut in_the_way = Mask::NONE;
        for (_, operand, register) in early.clone() {
            self.step.locked |= register;
            if self.file.register_of(operand.vreg()) != Some(register) {
                in_the_way |= register;
            }
        }
        self.vacate(in_the_way);
        for register in (in_the_way & self.file.taken).iter() {
            self.lift(register);
        }
        for (index, operand, register) in early.filter(|it| it.1.kind() == OperandKind::Use) {
            self.bring(operand.vreg(), register);
            self.settle(index, register);
        }
    }

    /// Those that are in a register go first, so that none of them makes room for another.
    fn read_all(&mut self, operands: &[Operand]) {
        for must_be_at_hand in [true, false] {
            let mut is_done = true;
            for (index, operand) in of_kind(operands, OperandKind::Use) {
                if self.plan.operands[self.step.first + index].is_some() {
                    continue;
                }
                match must_be_at_hand && self.file.register_of(operand.vreg()).is_none() {
                    true => is_done = false,
                    false => self.read(index, operand),
                }
            }
            if is_done {
                break;
            }
        }
    }

    fn read(&mut self, index: usize, operand: Operand) {
        let (value, next) = (operand.vreg(), self.next_use(index));
        let is_late = operand.pos() == OperandPos::Late;
        let barred = self.step.locked | if is_late { self.step.written } else { Mask::NONE };
        let register = match self.file.register_of(value) {
            Some(register) if !(is_late && self.step.written.has(register)) => register,
            Some(_) => self.make_room(value, barred),
            None => {
                let is_in_memory = self.origin(value) == Place::Memory(value);
                let is_optional = is_in_memory && operand.constraint() == OperandConstraint::Any;
                let is_wanted = || {
                    let free = (self.bank(value) & self.paid) - self.file.taken - barred;
                    urgency(next, self.step.inst) > WORTH_LOADING && free.len() > 1
                };
                if is_optional && !is_wanted() {
                    return;
                }
                let register = self.make_room(value, barred);
                self.step.origins.push((value, self.origin(value)));
                self.hold(Held { value, register, is_dirty: false }, next);
                register
            }
        };
        self.bring(value, register);
        self.settle(index, register);
        if is_late {
            self.step.read_late |= register;
        }
    }

    fn register_for_result(&mut self, result: Operand, operands: &[Operand]) -> Reg {
        let value = result.vreg();
        match (result.constraint(), result.pos()) {
            (OperandConstraint::FixedReg(register), _) => register.into(),
            (OperandConstraint::Reuse(index), _) => {
                self.reuse(value, index, operands[index].vreg())
            }
            (_, OperandPos::Early) => self.make_room(value, self.step.locked | self.step.written),
            (_, OperandPos::Late) => {
                let allowed = self.bank(value) - self.step.read_late - self.step.written;
                let dying = self.step.locked & self.file.dying;
                let free = allowed - (self.file.taken - dying);
                self.choose(value, free).unwrap_or_else(|| self.evict_one(allowed))
            }
        }
    }

    /// The register for a `result` that overwrites the operand at `index`.
    fn reuse(&mut self, result: VReg, index: usize, input: VReg) -> Reg {
        let register = self.settled(index);
        if !self.file.taken.has(register) || self.dies(register) {
            return register;
        }
        let is_reloaded = self.origin(input) == Place::Memory(input);
        if is_reloaded && self.worth(register, self.step.inst) < WORTH_LOADING {
            self.evict(register);
            return register;
        }
        let allowed = self.bank(result) - self.step.locked - self.step.written;
        let free = allowed - self.file.taken;
        if free != Mask::NONE && self.hint(result, free | register) == Some(register) {
            self.step.written |= register;
            self.vacate(register.into());
            return register;
        }
        let copy = self.choose(result, free).unwrap_or_else(|| self.evict_one(allowed | register));
        self.bring(input, copy);
        self.settle(index, copy);
        copy
    }

    /// Takes the values that live on out of these registers: to others if that pays, or else to memory.
    #[inline]
    fn vacate(&mut self, registers: Mask) {
        let staying = (registers & self.file.taken) - self.file.dying;
        if staying != Mask::NONE {
            self.move_out(staying);
        }
    }

    fn move_out(&mut self, registers: Mask) {
        let now = self.step.inst;
        let mut staying = SmallVec::<[_; 16]>::new();
        staying.extend(registers.iter().map(|it| (self.worth(it, now), it)));
        staying.sort_by(|a, b| b.0.total_cmp(&a.0));
        let is_call = self.input.insts[now as usize].1;
        for (worth, register) in staying {
            let Held { value, is_dirty, .. } = self.file.held_in(register);
            let mut allowed = self.bank(value) - self.step.locked - self.step.written;
            if is_call {
                allowed = allowed & self.shelters(value);
            }
            let free = self.choose(value, allowed - self.file.taken);
            let lesser =
                || self.victim(allowed, now).filter(|&it| 4.0 * self.worth(it, now) < worth);
            match free.or_else(lesser).filter(|_| is_dirty || worth > WORTH_LOADING) {
                Some(other) => self.relocate(register, other),
                None => self.evict(register),
            }
        }
    }

    fn relocate(&mut self, from: Reg, to: Reg) {
        if self.file.taken.has(to) {
            self.evict(to);
        }
        let next = self.file.next_use(from);
        let held = self.lift(from);
        self.hold(Held { register: to, ..held }, next);
        self.bring(held.value, to);
    }

    /// A free register for `value`, which may have been freed for it.
    fn make_room(&mut self, value: VReg, barred: Mask) -> Reg {
        let allowed = self.bank(value) - barred;
        self.choose(value, allowed - self.file.taken).unwrap_or_else(|| self.evict_one(allowed))
    }

    fn evict_one(&mut self, candidates: Mask) -> Reg {
        let victim = self.victim(candidates, self.step.inst);
        let victim = victim.expect("no instruction takes all registers");
        self.evict(victim);
        victim
    }

    fn evict(&mut self, register: Reg) {
        let is_needed = !self.dies(register);
        let Held { value, is_dirty, .. } = self.lift(register);
        if let (true, Place::Register(from)) = (is_dirty && is_needed, self.origin(value)) {
            let (before, frequency) = (self.step.inst, self.frequency());
            self.plan.evictions.push(Store { before, value, from, frequency });
        }
    }

    /// Frees a register in the model, and remembers where its value is.
    fn lift(&mut self, register: Reg) -> Held {
        let value = self.file.held_in(register).value;
        self.step.origins.push((value, self.origin(value)));
        self.file.take(register)
    }

    fn origin(&self, value: VReg) -> Place {
        let moved = self.step.origins.iter().find(|&&(other, _)| other == value);
        let in_model =
            || self.file.register_of(value).map_or(Place::Memory(value), Place::Register);
        moved.map_or_else(in_model, |&(_, place)| place)
    }

    /// Has `value` in `register` when the instruction starts.
    fn bring(&mut self, value: VReg, register: Reg) {
        let (from, to) = (self.origin(value), Place::Register(register));
        if from != to && self.step.moves.iter().all(|it| it.to != to) {
            self.step.moves.push(Move { value, from, to, is_stored: false });
            self.paid |= register;
        }
        self.step.locked |= register;
    }

    fn flush(&mut self) {
        if !self.step.moves.is_empty() {
            let moves = append(&mut self.plan.moves, self.step.moves.drain(..));
            let busy = self.step.taken_at_start | self.step.locked;
            let frequency = self.frequency();
            self.plan.shuffles.push(Shuffle { before: self.step.inst, moves, busy, frequency });
        }
    }

    /// Whether the value in this register is not needed after the instruction.
    fn dies(&self, register: Reg) -> bool {
        self.file.dying.has(register)
    }

    fn next_use(&self, index: usize) -> f32 {
        self.demand.next_uses[self.step.first + index]
    }

    fn settle(&mut self, index: usize, register: Reg) {
        self.plan.operands[self.step.first + index] = Allocation::reg(register.into());
    }

    fn settled(&self, index: usize) -> Reg {
        self.plan.operands[self.step.first + index].as_reg().expect("it is a register").into()
    }
}

/// Those operands, each with its index among all.
fn of_kind(
    operands: &[Operand],
    kind: OperandKind,
) -> impl Iterator<Item = (usize, Operand)> + Clone {
    operands.iter().copied().enumerate().filter(move |(_, it)| it.kind() == kind)
}

fn fixed(operand: &Operand) -> Option<Reg> {
    match operand.constraint() {
        OperandConstraint::FixedReg(register) => Some(register.into()),
        _ => None,
    }
}
