//! `fold`: evaluates constants, applies identities, and brings expressions into one canonical form.
//!
//! ```text
//! %a = sub i32 %x, 1
//! %b = add i32 3, %a                   %b = add i32 %x, 2
//! %c = mul i32 %b, 8           =>      %c = shl i32 %b, 3
//! br true, yes, no                     jump yes
//! ```
//!
//! A rule looks at one instruction and the definitions of its operands, and gives a value to use in
//! its place. What changes goes back on the worklist with its users. Every rule obeys these laws:
//!
//! 1. The new value has the same type and, for all inputs, the same bits (NaN payloads aside).
//!    Constants come from [`Op::eval`], as the interpreter's do.
//! 2. An instruction that may trap stays, even if it is sure to.
//! 3. The result is cheaper, or nearer to the canonical form. So no two rules undo each other. A rule
//!    that rebuilds an operand applies only if nothing else uses that operand.
//! 4. In the canonical form a constant stands on the right; `sub x, C` is `add x, -C`; a product with a
//!    power of two is a shift; a comparison with a constant is strict; a constant offset comes last in
//!    an address; and an operation is as narrow as its operands were before they were extended.

mod arithmetic;
mod bitwise;
mod branches;
mod bytes;
mod casts;
mod compare;
mod division;
mod known_bits;
mod memory;
mod select;
mod shuffle;
mod simplify;
mod vector;

use std::collections::VecDeque;

use irtool::ir::IntoValue;
use irtool::prelude::*;

pub(super) use simplify::Simplifier;

struct Fold;

register_pass!(function "fold", "Folds constants, identities and constant branches", Fold);

impl FunctionPass for Fold {
    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        fold(func, cx);
        Ok(())
    }
}

pub(super) fn fold(func: &mut Function, cx: &mut Context) {
    // Only in unreachable code can an instruction read itself, and send a rule round in circles.
    transform::remove_unreachable_blocks(func);
    loop {
        let (folded, branches) = Folder::new(func, cx.symbols()).run();
        cx.count("instructions folded", folded);
        cx.count("branches folded", branches);
        if branches == 0 || transform::remove_unreachable_blocks(func) == 0 {
            return;
        }
    }
}

struct Folder<'a> {
    func: &'a mut Function,
    symbols: &'a Symbols,
    pending: VecDeque<Inst>,
    is_pending: IdSet<Inst>,
    /// Values that have just lost a user.
    released: Vec<Value>,
    /// The instruction being folded. New ones go before it.
    current: Inst,
    /// The shape of the function at the start. Edges have only gone since.
    flow: branches::Flow,
}

impl<'a> Folder<'a> {
    fn new(func: &'a mut Function, symbols: &'a Symbols) -> Self {
        let (mut pending, mut is_pending) = (VecDeque::with_capacity(64), IdSet::new());
        for &block in func.cfg().reverse_postorder() {
            for inst in func.block_insts(block) {
                pending.push_back(inst);
                is_pending.insert(inst);
            }
        }
        let flow = branches::Flow::new(func);
        Self { current: pending[0], func, symbols, pending, is_pending, released: Vec::new(), flow }
    }

    /// Says how many instructions and branches were folded.
    fn run(mut self) -> (usize, usize) {
        let (mut folded, mut branches) = (0, 0);
        while let Some(inst) = self.pending.pop_front() {
            self.is_pending.remove(inst);
            self.current = inst;
            if !self.func.has_inst(inst) {
                continue;
            } else if self.func.is_dead(inst) {
                self.remove(inst);
            } else if self.func.op(inst).is_terminator() {
                branches += usize::from(self.branch(inst).is_some());
            } else if let Some(value) = self.fold(inst) {
                self.replace(inst, value);
                folded += 1;
            } else if self.effect(inst).is_some() {
                folded += 1;
            }
        }
        (folded, branches)
    }

    fn fold(&mut self, inst: Inst) -> Option<Value> {
        use Op::*;
        let (&[result], (op, operands)) = (self.func.results(inst), self.func.view(inst)) else {
            return None;
        };
        let ty = self.func.ty(result);
        if let Some(constant) = self.evaluate(op, ty, operands) {
            return Some(self.func.constant(constant));
        }
        match (op, operands) {
            (Phi, _) => self.phi(inst),
            (Copy, &[x]) => Some(x),
            (Load(Access::Plain), &[address]) => self.load(ty, address),
            (Select, &[condition, x, y]) => self.select(condition, x, y),
            (_, &[x, ..]) if ty.is_vector() || self.func.ty(x).is_vector() => self.vector(inst, ty),
            (_, &[x]) if op.is_cast() => self.conversion(op, x, ty),
            (Fneg | Fabs | Bswap, &[x]) => self.unary(op, x),
            (_, &[x, y]) if !self.func.is_register(x) && self.func.is_register(y) => {
                match op.swapped() {
                    Some(swapped) => Some(self.binary(swapped, y, x)),
                    None => self.two_operands(op, x, y),
                }
            }
            (_, &[x, y]) => self.two_operands(op, x, y),
            _ => None,
        }
    }

    fn two_operands(&mut self, op: Op, x: Value, y: Value) -> Option<Value> {
        use Op::*;
        match op {
            Add | Sub if self.func.ty(x) == Type::I1 => Some(self.binary(Xor, x, y)),
            Mul if self.func.ty(x) == Type::I1 => Some(self.binary(And, x, y)),
            Or | Add if self.is_shifted_byte(x) || self.is_shifted_byte(y) => self
                .joined_bytes()
                .or_else(|| if op == Or { self.bitwise(op, x, y) } else { self.add(x, y) }),
            Add => self.add(x, y),
            Sub => self.sub(x, y),
            Mul => self.mul(x, y),
            Sdiv | Udiv | Srem | Urem => self.division(op, x, y),
            And | Or | Xor => self.bitwise(op, x, y),
            Shl | Lshr | Ashr | Rotl | Rotr => self.shift(op, x, y),
            Fadd | Fsub | Fmul | Fdiv => self.float(op, x, y),
            Icmp(cond) => self.icmp(cond, x, y),
            Ptradd => self.ptradd(x, y),
            _ => None,
        }
    }

    #[inline]
    fn evaluate(&self, op: Op, ty: Type, operands: &[Value]) -> Option<Constant> {
        let constant = |value| self.func.as_constant(value);
        match *operands {
            [x] => op.eval(ty, &[constant(x)?])?.ok(),
            [x, y] => op.eval(ty, &[constant(x)?, constant(y)?])?.ok(),
            [x, y, z] if op == Op::Fma => {
                op.eval(ty, &[constant(x)?, constant(y)?, constant(z)?])?.ok()
            }
            _ => None,
        }
    }

    fn replace(&mut self, inst: Inst, value: Value) {
        let result = self.func.result(inst);
        if let Some(def) = self.func.def(value).filter(|&it| self.func.next_inst(it) == Some(inst))
        {
            self.func.name_after(value, result);
            // What has no use yet was made to take the place of `inst`.
            if self.func.use_count(value) == 0 {
                self.func.set_hints(def, self.func.hints(inst));
            }
        }
        self.revisit_users(result);
        self.func.replace_all_uses(result, value);
        self.remove(inst);
    }

    /// Removes `inst`, and at once whatever that leaves dead, so that rules see true use counts.
    fn remove(&mut self, inst: Inst) {
        self.note_operands(inst);
        self.func.remove(inst);
        self.sweep();
    }

    /// Call this before `inst` goes, and [`sweep`](Self::sweep) after.
    fn note_operands(&mut self, inst: Inst) {
        self.released.extend(self.func.operands(inst));
    }

    fn sweep(&mut self) {
        while let Some(value) = self.released.pop() {
            match self.func.def(value) {
                Some(def) if self.func.is_dead(def) => {
                    self.note_operands(def);
                    self.func.remove(def);
                }
                // A rule may have waited for this user to be the only one.
                Some(_) if self.is_used_once(value) => self.revisit_users(value),
                _ => {}
            }
        }
    }

    fn revisit(&mut self, inst: Inst) {
        if self.is_pending.insert(inst) {
            self.pending.push_back(inst);
        }
    }

    fn revisit_users(&mut self, value: Value) {
        self.pending.extend(self.func.users(value).filter(|&user| self.is_pending.insert(user)));
    }

    // Matching.

    /// The operation that defines `value`, if it has one operand.
    #[inline]
    fn unary_def(&self, value: Value) -> Option<(Op, Value)> {
        match self.func.def_view(value)? {
            (op, &[x]) => Some((op, x)),
            _ => None,
        }
    }

    /// The operation that defines `value`, if it has two operands.
    #[inline]
    fn binary_def(&self, value: Value) -> Option<(Op, Value, Value)> {
        match self.func.def_view(value)? {
            (op, &[x, y]) => Some((op, x, y)),
            _ => None,
        }
    }

    /// The operation that defines `value`, if its second operand is an integer constant.
    #[inline]
    fn constant_def(&self, value: Value) -> Option<(Op, Value, i64)> {
        let (op, x, y) = self.binary_def(value)?;
        Some((op, x, self.func.as_int(y)?))
    }

    /// The kind of extension that defines `value`, and what is extended.
    #[inline]
    fn extension(&self, value: Value) -> Option<(Op, Value)> {
        self.unary_def(value).filter(|(op, _)| matches!(op, Op::Zext | Op::Sext))
    }

    #[inline]
    fn is_used_once(&self, value: Value) -> bool {
        self.func.use_count(value) == 1
    }

    // Building. Each new instruction is folded in its turn.

    fn emit(&mut self, make: impl FnOnce(&mut Builder) -> Value) -> Value {
        let value = make(&mut self.func.before(self.current));
        if let Some(inst) = self.func.def(value) {
            self.is_pending.insert(inst);
            self.pending.push_front(inst);
        }
        value
    }

    fn binary(&mut self, op: Op, x: Value, y: impl IntoValue) -> Value {
        self.emit(|build| build.binary(op, x, y))
    }

    fn cast(&mut self, op: Op, x: Value, to: Type) -> Value {
        self.emit(|build| build.cast(op, x, to))
    }

    /// `x`, truncated or extended by `extend` as the type `to` requires.
    fn resize(&mut self, extend: Op, x: Value, to: Type) -> Value {
        match self.func.ty(x) {
            from if from == to => x,
            from if from.bits() > to.bits() => self.cast(Op::Trunc, x, to),
            _ => self.cast(extend, x, to),
        }
    }

    /// A constant of the same type as `model`.
    fn int_like(&mut self, model: Value, number: i64) -> Value {
        self.func.int(self.func.ty(model), number)
    }
}
