//! Making new instructions.

use smallvec::SmallVec;

use super::{
    Access, Attrs, Block, Constant, FloatCond, Function, Inst, IntCond, Op, Param, Position, Rmw,
    Signature, Symbol, Symbols, Type, Value,
};

/// Inserts instructions, in the order of the calls, at one place in a function.
///
/// ```
/// # use irtool::prelude::*;
/// let mut func = Function::new("odd", Signature::new(&[Type::I64], &[Type::I64]));
/// let n = func.params()[0];
/// let mut build = func.append(func.entry());
/// let even = build.binary(Op::Mul, n, 2);
/// let odd = build.binary(Op::Add, even, 1);
/// build.ret(&[odd]);
/// ```
///
/// The builder checks nothing; the verifier does.
pub struct Builder<'f> {
    func: &'f mut Function,
    block: Block,
    next: Option<Inst>,
    position: Option<Position>,
}

/// An operand for a [`Builder`]: a [`Value`], a [`Constant`], a [`Symbol`], or a bare number, which
/// takes the type that the instruction needs.
pub trait IntoValue: sealed::Operand {
    /// The operand as a value of `func`, where one of type `ty` is expected.
    fn into_value(self, func: &mut Function, ty: Type) -> Value;
}

/// Only this crate implements [`IntoValue`].
#[expect(unnameable_types, reason = "that is the seal")]
mod sealed {
    pub trait Operand {}

    impl Operand for super::Value {}
    impl Operand for super::Constant {}
    impl Operand for super::Symbol {}
    impl Operand for i64 {}
}

impl IntoValue for Value {
    fn into_value(self, _: &mut Function, _: Type) -> Value {
        self
    }
}

impl IntoValue for Constant {
    fn into_value(self, func: &mut Function, _: Type) -> Value {
        func.constant(self)
    }
}

impl IntoValue for Symbol {
    fn into_value(self, func: &mut Function, _: Type) -> Value {
        func.address(self)
    }
}

impl IntoValue for i64 {
    fn into_value(self, func: &mut Function, ty: Type) -> Value {
        func.int(ty, self)
    }
}

impl Function {
    /// A builder that adds to the end of `block`.
    #[inline]
    pub fn append(&mut self, block: Block) -> Builder<'_> {
        Builder { func: self, block, next: None, position: None }
    }

    /// A builder that inserts before `inst`, and gives its instructions the same source position.
    #[inline]
    pub fn before(&mut self, inst: Inst) -> Builder<'_> {
        let (block, position) = (self.block_of(inst), self.position(inst));
        Builder { func: self, block, next: Some(inst), position }
    }

    /// A builder that inserts after `inst`, and gives its instructions the same source position.
    pub fn after(&mut self, inst: Inst) -> Builder<'_> {
        let (block, next, position) =
            (self.block_of(inst), self.next_inst(inst), self.position(inst));
        Builder { func: self, block, next, position }
    }

    /// A builder that inserts at the top of `block`, after its phis.
    pub fn prepend(&mut self, block: Block) -> Builder<'_> {
        let first = self.block_insts(block).find(|&inst| !self.is_phi(inst));
        match first {
            Some(inst) => self.before(inst),
            None => self.append(block),
        }
    }

    /// A builder that inserts at the bottom of `block`, before its terminator.
    pub fn before_terminator(&mut self, block: Block) -> Builder<'_> {
        match self.terminator(block) {
            Some(inst) => self.before(inst),
            None => self.append(block),
        }
    }

    /// Adds a phi without inputs at the very top of `block`.
    pub fn add_phi(&mut self, block: Block, ty: Type) -> Inst {
        let result = self.add_register(ty);
        self.insert((block, self.first_inst(block)), Op::Phi, &[], &[], &[result])
    }
}

impl Builder<'_> {
    /// The function being built.
    pub fn func(&mut self) -> &mut Function {
        self.func
    }

    /// The block that instructions go into.
    pub fn block(&self) -> Block {
        self.block
    }

    /// Goes on at the end of another block.
    pub fn switch_to(&mut self, block: Block) {
        (self.block, self.next) = (block, None);
    }

    /// Gives the instructions from now on this source position.
    #[inline]
    pub fn with_position(&mut self, position: Option<Position>) -> &mut Self {
        self.position = position;
        self
    }

    /// Any instruction. `blocks` are its targets or a phi's predecessors, and `results` the
    /// registers that it writes.
    #[inline]
    pub fn inst(
        &mut self,
        op: Op,
        operands: &[Value],
        blocks: &[Block],
        results: &[Value],
    ) -> Inst {
        let inst = self.func.insert((self.block, self.next), op, operands, blocks, results);
        self.func.set_position(inst, self.position);
        inst
    }

    /// Any instruction with one result, of type `ty`, and no targets.
    #[inline]
    pub fn value(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let result = self.func.add_register(ty);
        self.inst(op, operands, &[], &[result]);
        result
    }

    /// Any instruction with neither results nor targets.
    #[inline]
    pub fn effect(&mut self, op: Op, operands: &[Value]) -> Inst {
        self.inst(op, operands, &[], &[])
    }

    /// An integer constant. This adds no instruction.
    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        self.func.int(ty, value)
    }

    /// An operation on one operand that settles the result's type, such as `fneg`, `copy` or `widen`.
    pub fn unary(&mut self, op: Op, x: Value) -> Value {
        self.value(op, op.result_type(self.func.ty(x)), &[x])
    }

    /// Arithmetic, a comparison or an overflow test on two operands of one type.
    pub fn binary(&mut self, op: Op, x: Value, y: impl IntoValue) -> Value {
        let ty = self.func.ty(x);
        let y = y.into_value(self.func, if matches!(op, Op::Ptradd) { Type::I64 } else { ty });
        self.value(op, op.result_type(ty), &[x, y])
    }

    /// Compares integers or pointers.
    pub fn icmp(&mut self, cond: IntCond, x: Value, y: impl IntoValue) -> Value {
        self.binary(Op::Icmp(cond), x, y)
    }

    /// Compares floats.
    pub fn fcmp(&mut self, cond: FloatCond, x: Value, y: impl IntoValue) -> Value {
        self.binary(Op::Fcmp(cond), x, y)
    }

    /// Converts `x` to the type `to`.
    pub fn cast(&mut self, op: Op, x: Value, to: Type) -> Value {
        self.value(op, to, &[x])
    }

    /// One of two values.
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: impl IntoValue) -> Value {
        let ty = self.func.ty(if_true);
        let if_false = if_false.into_value(self.func, ty);
        self.value(Op::Select, ty, &[condition, if_true, if_false])
    }

    /// The vector of type `ty` with these lanes.
    pub fn vector(&mut self, ty: Type, lanes: &[Value]) -> Value {
        self.value(Op::Vector, ty, lanes)
    }

    /// The vector of type `ty` with `x` in every lane.
    pub fn splat(&mut self, ty: Type, x: Value) -> Value {
        self.value(Op::Splat, ty, &[x])
    }

    /// One lane of a vector.
    pub fn extract(&mut self, vector: Value, lane: u8) -> Value {
        self.unary(Op::Extract(lane), vector)
    }

    /// `vector`, with `x` in one lane.
    pub fn insert(&mut self, vector: Value, x: Value, lane: u8) -> Value {
        self.value(Op::Insert(lane), self.func.ty(vector), &[vector, x])
    }

    /// The lanes that `indices` pick. They count through those of `x`, and then those of `y`.
    pub fn shuffle(&mut self, x: Value, y: Value, indices: &[u8]) -> Value {
        let indices = indices.iter().map(|&index| self.func.int(Type::I8, index.into()));
        let operands: Vec<_> = [x, y].into_iter().chain(indices).collect();
        self.value(Op::Shuffle, self.func.ty(x), &operands)
    }

    /// Copies `value` into an existing register.
    pub fn assign(&mut self, register: Value, value: impl IntoValue) -> Inst {
        let value = value.into_value(self.func, self.func.ty(register));
        self.inst(Op::Copy, &[value], &[], &[register])
    }

    /// A phi with the value that comes from each predecessor.
    pub fn phi(&mut self, ty: Type, inputs: &[(Block, Value)]) -> Value {
        let (blocks, values): (SmallVec<[_; 4]>, SmallVec<[_; 4]>) = inputs.iter().copied().unzip();
        let result = self.func.add_register(ty);
        self.inst(Op::Phi, &values, &blocks, &[result]);
        result
    }

    /// A stack slot for one value of type `ty`.
    pub fn alloca(&mut self, ty: Type) -> Value {
        let size = self.int(Type::I64, ty.bytes().into());
        self.value(Op::Alloca(ty.bytes(), Some(ty)), Type::Ptr, &[size])
    }

    /// `size` bytes of stack memory.
    pub fn alloca_bytes(&mut self, size: impl IntoValue, align: u32) -> Value {
        let size = size.into_value(self.func, Type::I64);
        self.value(Op::Alloca(align, None), Type::Ptr, &[size])
    }

    /// The address `offset` bytes after `base`.
    pub fn ptradd(&mut self, base: impl IntoValue, offset: impl IntoValue) -> Value {
        let base = base.into_value(self.func, Type::Ptr);
        self.binary(Op::Ptradd, base, offset)
    }

    /// A plain load.
    pub fn load(&mut self, ty: Type, address: impl IntoValue) -> Value {
        let address = address.into_value(self.func, Type::Ptr);
        self.value(Op::Load(Access::Plain), ty, &[address])
    }

    /// A plain store.
    pub fn store(&mut self, value: Value, address: impl IntoValue) -> Inst {
        let address = address.into_value(self.func, Type::Ptr);
        self.effect(Op::Store(Access::Plain), &[value, address])
    }

    /// An [atomic](Access::Atomic) load.
    pub fn atomic_load(&mut self, ty: Type, address: impl IntoValue) -> Value {
        let address = address.into_value(self.func, Type::Ptr);
        self.value(Op::Load(Access::Atomic), ty, &[address])
    }

    /// An [atomic](Access::Atomic) store.
    pub fn atomic_store(&mut self, value: Value, address: impl IntoValue) -> Inst {
        let address = address.into_value(self.func, Type::Ptr);
        self.effect(Op::Store(Access::Atomic), &[value, address])
    }

    /// Atomically combines `value` into memory, and gives what was there.
    pub fn atomic_rmw(&mut self, kind: Rmw, address: impl IntoValue, value: Value) -> Value {
        let address = address.into_value(self.func, Type::Ptr);
        self.value(Op::AtomicRmw(kind), self.func.ty(value), &[address, value])
    }

    /// Calls a function that `symbols` declares. The call has that function's results.
    pub fn call(&mut self, symbols: &Symbols, callee: Symbol, args: &[Value]) -> Inst {
        let declaration = &symbols[callee];
        let results = self.registers(declaration.signature().map_or(&[], Signature::results));
        self.inst(Op::Call(callee, declaration.attrs()), args, &[], &results)
    }

    /// Calls through a pointer. `signature` has a parameter for each argument, variadic ones too.
    pub fn call_indirect(&mut self, signature: &Signature, callee: Value, args: &[Value]) -> Inst {
        let op = Op::CallIndirect(self.func.add_signature(signature), Attrs::NONE);
        let results = self.registers(signature.results());
        self.inst(op, &[&[callee], args].concat(), &[], &results)
    }

    fn registers(&mut self, results: &[Param]) -> SmallVec<[Value; 2]> {
        results.iter().map(|result| self.func.add_register(result.ty)).collect()
    }

    /// Ends the block with a jump.
    pub fn jump(&mut self, target: Block) -> Inst {
        self.inst(Op::Jump, &[], &[target], &[])
    }

    /// Ends the block with a two-way branch.
    pub fn br(&mut self, condition: Value, if_true: Block, if_false: Block) -> Inst {
        self.inst(Op::Br, &[condition], &[if_true, if_false], &[])
    }

    /// Ends the block with a branch to the case that equals `x`, or else to `default`.
    pub fn switch(&mut self, x: Value, default: Block, cases: &[(i64, Block)]) -> Inst {
        let ty = self.func.ty(x);
        let cases = cases.iter().map(|&(case, target)| (self.func.int(ty, case), target));
        let (operands, targets): (Vec<_>, Vec<_>) = [(x, default)].into_iter().chain(cases).unzip();
        self.inst(Op::Switch, &operands, &targets, &[])
    }

    /// Ends the block with a return.
    pub fn ret(&mut self, results: &[Value]) -> Inst {
        self.effect(Op::Ret, results)
    }

    /// Ends the block with a tail call. `signature` has a parameter for each argument, variadic ones too.
    pub fn tail_call(&mut self, signature: &Signature, callee: Value, args: &[Value]) -> Inst {
        let op = Op::TailCall(self.func.add_signature(signature), Attrs::NONE);
        self.effect(op, &[&[callee], args].concat())
    }

    /// Ends the block with a trap.
    pub fn trap(&mut self, code: u32) -> Inst {
        self.effect(Op::Trap(code), &[])
    }
}
