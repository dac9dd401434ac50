//! Registers, arithmetic and branches.

use smallvec::{SmallVec, smallvec};

use super::{Encoder, End, What, word_types};
use crate::ir::{Access, Block, Constant, Inst, IntCond, Op, Trap, Type, Value, ValueKind};
use crate::prove::term::{Term, bits_of};

/// A scalar, or the halves of a vector.
pub(super) type Words = SmallVec<[Term; 2]>;

impl Encoder<'_, '_> {
    pub(super) fn instruction(&mut self, inst: Inst) {
        let func = &self.side.func;
        let (op, values) = func.view(inst);
        let operands: SmallVec<[Term; 4]> = values.iter().flat_map(|&it| self.read(it)).collect();
        let ty = func.results(inst).first().map(|&result| func.ty(result));
        if let (Op::Store(_) | Op::Bitcast, &[x, ..]) = (op, values)
            && func.ty(x).is_float()
        {
            self.note(What::FloatBits(operands[0]));
        }
        let result = match (op, &operands[..], ty) {
            _ if op.is_terminator() => return self.terminator(inst, &operands),
            _ if op.is_call() => return self.call(inst, &operands),
            (Op::Copy | Op::Bitcast | Op::ThreadAddress, ..) => operands[..].into(),
            (Op::Vector, _, Some(ty)) => self.vector(ty, &operands),
            (Op::Extract(lane), _, Some(ty)) => smallvec![self.lane(&operands, lane, ty)],
            (Op::Alloca(..), ..) if self.side.slots[inst].is_some() => {
                self.side.slots[inst].map(|object| self.terms.address(object)).into_iter().collect()
            }
            (Op::Load(Access::Plain), &[address], Some(ty)) => self.load_words(address, ty),
            (Op::Store(Access::Plain), [words @ .., address], _) => {
                return self.store_words(*address, words);
            }
            (Op::Memcpy | Op::Memset, &[to, source, count], _) => {
                return self.fill(op, to, source, count);
            }
            (Op::LifetimeStart | Op::LifetimeEnd, &[slot], _) => return self.marker(op, slot),
            (_, &[x, y], Some(ty)) if op.is_division() => {
                self.check_division(op, x, y);
                smallvec![self.terms.op(op, ty, &operands)]
            }
            (_, _, Some(ty)) if op.effects().is_pure() => {
                smallvec![self.terms.op(op, ty, &operands)]
            }
            _ => return self.other_effect(inst, &operands),
        };
        self.write(func.result(inst), result);
    }

    pub(super) fn read(&mut self, value: Value) -> Words {
        let func = &self.side.func;
        match (func.kind(value), self.registers.variables[value]) {
            (ValueKind::Constant(constant), _) => self.constant(constant),
            (ValueKind::Symbol(symbol), _) => {
                smallvec![self.terms.address(self.side.named[symbol])]
            }
            (_, Some(first)) => {
                word_types(func.ty(value)).zip(first..).map(|(_, it)| self.state.get(it)).collect()
            }
            (_, None) => self.locals[value].clone(),
        }
    }

    pub(super) fn write(&mut self, register: Value, words: Words) {
        match self.registers.variables[register] {
            Some(first) => {
                (first..).zip(words).for_each(|(variable, it)| self.state.set(variable, it))
            }
            None => self.locals[register] = words,
        }
    }

    pub(super) fn constant(&mut self, constant: Constant) -> Words {
        word_types(constant.ty()).map(|ty| self.terms.constant(ty, constant.bits())).collect()
    }

    fn vector(&mut self, ty: Type, lanes: &[Term]) -> Words {
        let size = ty.lane().bytes() as usize;
        let half = |lanes: &[Term]| {
            let bytes = (0..).step_by(size).zip(lanes);
            let parts: Vec<_> =
                bytes.map(|(byte, &it)| self.terms.placed(it, byte, Type::I64)).collect();
            parts[1..].iter().fold(parts[0], |all, &part| self.terms.binary(Op::Or, all, part))
        };
        lanes.chunks(lanes.len() / 2).map(half).collect()
    }

    fn lane(&mut self, halves: &[Term], lane: u8, ty: Type) -> Term {
        let byte = u64::from(lane) * u64::from(ty.bytes());
        self.terms.part(halves[byte as usize / 8], byte % 8, bits_of(ty))
    }

    fn check_division(&mut self, op: Op, x: Term, y: Term) {
        let is_zero = self.terms.test(IntCond::Eq, y, 0);
        self.end(is_zero, End::Trap(Trap::DivisionByZero), &[]);
        let negates = self.terms.test(IntCond::Eq, y, u64::MAX);
        if matches!(op, Op::Sdiv | Op::Srem) && !self.terms.is_false(negates) {
            let is_least = self.terms.test(IntCond::Eq, x, 1 << (self.terms.ty(x).bits() - 1));
            let overflows = self.terms.binary(Op::And, is_least, negates);
            self.end(overflows, End::Trap(Trap::DivisionOverflow), &[]);
        }
    }

    fn terminator(&mut self, inst: Inst, operands: &[Term]) {
        let func = &self.side.func;
        let (from, always) = (func.block_of(inst), self.terms.truth(true));
        match (func.op(inst), func.block_operands(inst)) {
            (Op::Ret, _) => self.end(always, End::Return, operands),
            (Op::Trap(code), _) => self.end(always, End::Trap(Trap::Code(code)), &[]),
            (Op::Unreachable, _) => self.end(always, End::Trap(Trap::Unreachable), &[]),
            (Op::Resume, _) => {
                self.effect("resume", operands);
                self.end(always, End::Elsewhere, &[]);
            }
            (_, []) => self.tail_call(inst, operands),
            (_, [first, others @ ..]) if others.iter().all(|other| other == first) => {
                self.leave(from, *first, always)
            }
            (Op::Br, &[yes, no]) => {
                let opposite = self.terms.not(operands[0]);
                self.leave(from, yes, operands[0]);
                self.leave(from, no, opposite);
            }
            (_, targets) => self.switch(from, operands, targets),
        }
    }

    /// Each target gets one edge.
    fn switch(&mut self, from: Block, operands: &[Term], targets: &[Block]) {
        let mut tests = std::collections::BTreeMap::<Block, Vec<Term>>::new();
        for (&case, &target) in
            operands[1..].iter().zip(&targets[1..]).filter(|it| *it.1 != targets[0])
        {
            let matches = self.terms.op(Op::Icmp(IntCond::Eq), Type::I1, &[operands[0], case]);
            tests.entry(target).or_default().push(matches);
        }
        let any = self.terms.or(tests.values().flatten().copied());
        let none = self.terms.not(any);
        self.leave(from, targets[0], none);
        for (target, tests) in tests {
            let condition = self.terms.or(tests);
            self.leave(from, target, condition);
        }
    }
}
