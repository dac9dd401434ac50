//! Bytecode for the instructions within a block.

use std::cell::Cell;

use super::Translator;
use crate::exec::codegen::CallPlan;
use crate::exec::system::MAX_RESULT_WORDS;
use crate::exec::vm::bytecode::{Abi, Argument, CallSite, Catch, Generic};
use crate::exec::vm::opcode::Opcode;
use crate::ir::{Access, Op, Type, Value};

impl Translator<'_> {
    pub(super) fn operation(&mut self) {
        let (func, inst) = (self.func, self.inst);
        let (op, operands) = func.view(inst);
        let d = self.result(0);
        match (op, operands) {
            _ if op.is_call() => self.call(),
            (Op::Alloca(..), _) => match self.code.allocas[inst] {
                Some(offset) => _ = self.emit(Opcode::FrameAddress, d, [offset]),
                None => self.generic(op, d, operands),
            },
            (Op::Load(Access::Plain | Access::Volatile), parts) => self.load(parts, 1, 0),
            (Op::LoadAt(scale, offset), parts) => self.load(parts, scale, offset),
            (Op::Store(Access::Plain | Access::Volatile), &[value, ref parts @ ..]) => {
                self.store(value, parts, 1, 0)
            }
            (Op::StoreAt(scale, offset), &[value, ref parts @ ..]) => {
                self.store(value, parts, scale, offset)
            }
            (Op::Extract(half), &[vector]) => {
                self.emit(Opcode::Move, d, [self.code.slots[vector] + u32::from(half)]);
            }
            (Op::Vector | Op::Bitcast, _) if func.is_vector_inst(inst) => {
                let halves: Vec<_> = self.words(operands).collect();
                (d..).zip(halves).for_each(|(slot, half)| self.put(slot, half));
            }
            (Op::Select, &[x, y, z]) => self.ternary(Opcode::Select, [x, y, z]),
            (Op::Memcpy, &[x, y, z]) => self.ternary(Opcode::Memcpy, [x, y, z]),
            (Op::MulAdd | Op::Fma, &[x, y, z]) => match Opcode::binary(op, func.ty(x)) {
                Some(forms) => {
                    let (a, (opcode, b), c) = (self.slot(x), self.second(forms, y), self.slot(z));
                    self.emit(opcode, d, [a, b, c]);
                }
                None => self.generic(op, d, operands),
            },
            (_, &[x]) if func.effects(inst).is_pure() => self.unary(op, x),
            (_, &[x, y]) if !func.effects(inst).writes_memory() => self.binary(op, d, x, y),
            _ => self.generic(op, d, operands),
        }
    }

    fn ternary(&mut self, opcode: Opcode, operands: [Value; 3]) {
        let fields = operands.map(|value| self.slot(value));
        self.emit(opcode, self.result(0), fields);
    }

    fn unary(&mut self, op: Op, x: Value) {
        let (from, to, d) =
            (self.func.ty(x), self.func.ty(self.func.result(self.inst)), self.result(0));
        let keeps_bits = matches!(
            op,
            Op::Copy | Op::Zext | Op::Trunc | Op::Bitcast | Op::Ptrtoint | Op::Inttoptr
        );
        if keeps_bits && to.bits() >= from.bits() {
            return self.copy(x);
        }
        if keeps_bits {
            let a = self.slot(x);
            self.emit(Opcode::And32Imm, d, [a, to.mask() as u32]);
            return;
        }
        if let Some(load) = self.producer(x).filter(|_| op == Op::Sext)
            && let Some(opcode) = sign_extending(load.opcode, from, to)
        {
            (load.opcode, load.d) = (opcode, d);
            return;
        }
        match Opcode::unary(op, from, to) {
            Some(opcode) => {
                let a = self.slot(x);
                self.emit(opcode, d, [a]);
            }
            None => self.generic(op, d, &[x]),
        }
    }

    /// Slots are zero-extended, so this serves every cast that keeps the bits.
    fn copy(&mut self, x: Value) {
        let d = self.result(0);
        match (self.argument(x), self.producer(x)) {
            (_, Some(producer)) => producer.d = d,
            (word, None) => self.put(d, word),
        }
    }

    fn put(&mut self, d: u32, word: Argument) {
        match word {
            Argument::Slot(a) => self.emit(Opcode::Move, d, [a]),
            Argument::Constant(bits) => {
                self.emit(Opcode::Const, d, [bits as u32, (bits >> 32) as u32])
            }
        };
    }

    pub(super) fn binary(&mut self, op: Op, d: u32, x: Value, y: Value) {
        let op = if op == Op::Ptradd { Op::Add } else { op };
        if op == Op::Add && self.add_shifted(d, x, y) {
            return;
        }
        let ty = self.func.ty(x);
        let wraps = ty.bits() < 32 && matches!(op, Op::Add | Op::Sub | Op::Mul);
        let Some((forms, x, y)) =
            self.find(Opcode::binary, op, if wraps { Type::I32 } else { ty }, x, y)
        else {
            return self.generic(op, d, &[x, y]);
        };
        let a = self.slot(x);
        let (opcode, b) = self.second(forms, y);
        self.emit(opcode, d, [a, b]);
        if wraps {
            self.emit(Opcode::And32Imm, d, [d, ty.mask() as u32]);
        }
    }

    /// Looks up the opcodes for an operation, with the operands in either order, a constant last.
    pub(super) fn find(
        &self,
        table: fn(Op, Type) -> Option<[Opcode; 2]>,
        op: Op,
        ty: Type,
        x: Value,
        y: Value,
    ) -> Option<([Opcode; 2], Value, Value)> {
        let ignores_width = match op {
            Op::Icmp(cond) => !cond.is_signed(),
            _ => matches!(op, Op::And | Op::Or | Op::Xor | Op::Udiv | Op::Urem),
        };
        let ty = match ty {
            Type::Ptr => Type::I64,
            Type::I1 | Type::I8 | Type::I16 if ignores_width => Type::I32,
            _ => ty,
        };
        let straight = || Some((table(op, ty)?, x, y));
        let swapped = || Some((table(op.swapped()?, ty)?, y, x));
        if self.immediate(x).is_some() {
            swapped().or_else(straight)
        } else {
            straight().or_else(swapped)
        }
    }

    /// Turns the shift just before into `x + (y << shift)`.
    fn add_shifted(&mut self, d: u32, x: Value, y: Value) -> bool {
        let Argument::Slot(a) = self.argument(x) else { return false };
        let Some(shift) = self.producer(y).filter(|it| it.opcode == Opcode::Shl64Imm) else {
            return false;
        };
        (shift.opcode, shift.shift) = (Opcode::AddShifted, shift.b % 64);
        (shift.d, shift.a, shift.b) = (d, a, shift.a);
        true
    }

    fn load(&mut self, parts: &[Value], scale: u8, offset: i32) {
        let (ty, d) = (self.func.ty(self.func.result(self.inst)), self.result(0));
        let forms = match ty.bytes() {
            1 => [Opcode::Load8, Opcode::Load8At],
            2 => [Opcode::Load16, Opcode::Load16At],
            4 => [Opcode::Load32, Opcode::Load32At],
            _ => [Opcode::Load64, Opcode::Load64At],
        };
        self.access(forms[parts.len() - 1], d, parts, scale, offset);
        if ty == Type::I1 {
            self.emit(Opcode::And32Imm, d, [d, 1]);
        }
    }

    fn store(&mut self, value: Value, parts: &[Value], scale: u8, offset: i32) {
        let [plain, indexed, with_immediate] = match self.func.ty(value).bytes() {
            1 => [Opcode::Store8, Opcode::Store8At, Opcode::Store8Imm],
            2 => [Opcode::Store16, Opcode::Store16At, Opcode::Store16Imm],
            4 => [Opcode::Store32, Opcode::Store32At, Opcode::Store32Imm],
            _ => [Opcode::Store64, Opcode::Store64At, Opcode::Store64Imm],
        };
        let (opcode, d) = match parts {
            [_] => self.second([plain, with_immediate], value),
            _ => (indexed, self.slot(value)),
        };
        self.access(opcode, d, parts, scale, offset);
    }

    fn access(&mut self, opcode: Opcode, d: u32, parts: &[Value], scale: u8, offset: i32) {
        let (a, b) = (self.slot(parts[0]), parts.get(1).map_or(0, |&index| self.slot(index)));
        self.emit(opcode, d, [a, b, offset as u32]).shift = scale.ilog2();
    }

    fn call(&mut self) {
        let mut results = [self.scratch; MAX_RESULT_WORDS];
        let slots = self.func.results(self.inst).iter().flat_map(|&result| self.slots_of(result));
        slots.zip(&mut results).for_each(|(slot, result)| *result = slot);
        self.call_into(Opcode::Call, results);
    }

    pub(super) fn call_into(&mut self, opcode: Opcode, results: [u32; MAX_RESULT_WORDS]) {
        let (func, inst) = (self.func, self.inst);
        let signature = func.call_signature(inst, &self.code.origin.symbols).into_owned();
        let (callee, named) = match func.callee(inst, &self.code.origin.symbols) {
            Some(callee) => (Argument::Constant(0), Some(callee)),
            None => (self.argument(func.operands(inst)[0]), None),
        };
        let own = signature.results().len();
        let catch = matches!(func.op(inst), Op::Invoke(..)).then(|| Catch {
            invoke: inst,
            slots: [own, own + 1].map(|index| self.result(index)),
            catcher: Cell::new(None),
        });
        let args = self.words(func.call_args(inst)).collect();
        self.emit(opcode, results[0], [self.code.calls.len() as u32, 0, results[1]]);
        let plan = CallPlan::new(&signature);
        self.code.calls.push(CallSite {
            callee,
            named,
            args,
            abi: Box::new(Abi {
                is_plain: CallPlan::is_plain(&signature) && catch.is_none(),
                catch,
                foreign: Cell::new(0),
                signature,
                plan,
                results,
            }),
            known: Cell::new(None),
        });
    }

    pub(super) fn generic(&mut self, op: Op, d: u32, operands: &[Value]) {
        let func = self.func;
        let typed = func.results(self.inst).first().or(operands.first());
        let ty = typed.map_or(Type::I8, |&value| func.ty(value));
        let operands =
            operands.iter().map(|&value| (func.ty(value), self.argument(value))).collect();
        self.emit(Opcode::Generic, d, [self.code.generics.len() as u32]);
        self.code.generics.push(Generic { op, ty, operands });
    }
}

/// The load that does the same as `load`, which gives a `from`, and then extends the sign to `to`.
fn sign_extending(load: Opcode, from: Type, to: Type) -> Option<Opcode> {
    match (load, from, to) {
        (Opcode::Load8, Type::I8, Type::I32) => Some(Opcode::Load8S32),
        (Opcode::Load8At, Type::I8, Type::I32) => Some(Opcode::Load8S32At),
        (Opcode::Load16, Type::I16, Type::I32) => Some(Opcode::Load16S32),
        (Opcode::Load16At, Type::I16, Type::I32) => Some(Opcode::Load16S32At),
        (Opcode::Load32, Type::I32, Type::I64) => Some(Opcode::Load32S64),
        (Opcode::Load32At, Type::I32, Type::I64) => Some(Opcode::Load32S64At),
        _ => None,
    }
}
