//! Instruction selection: the walk over a function, and what is the same for every target.
//!
//! Instructions are visited last first, so each is seen after all its users. A user may look into its
//! operands' definitions and cover them with one machine instruction. An instruction without effects
//! is then selected only if some user did ask for its register.
//!
//! A register holds its value zero-extended to 64 bits. The one exception is an `i32` from a call or
//! a caller that only certain operations read: see `receive`. The code for those must never hand on
//! the operand's register as its result.
//!
//! The target's `lower` folder adds the methods of [`Lower`] that choose instructions.

mod call;
mod memory;

pub(super) use memory::chunks;
use regalloc2::{Operand, RegClass, VReg};

use super::frame::Needs;
use super::inst::{Inst, Size};
use super::layout::Layout;
use super::select::Selector;
use super::vcode::VCode;
use super::{Options, target};
use crate::ir::{self, Block, Function, Op, Shape, Symbols, Trap, Type, Value, ValueKind};

pub(super) fn lower(
    func: &Function,
    symbols: &Symbols,
    layout: &Layout,
    options: Options,
) -> (VCode, Needs) {
    let selector = Selector::new(func, layout);
    let moves_stack = func
        .insts()
        .any(|inst| selector.is_dynamic_alloca(inst) || func.op(inst) == Op::StackRestore);
    let mut lower = Lower {
        func,
        symbols,
        selector,
        needs: Needs { moves_stack, ..Needs::default() },
        checks_stack: !options.standalone,
        target: target::Choices::new(func, layout, options),
    };
    layout.order.iter().rev().for_each(|&block| lower.block(block, layout));
    (lower.selector.finish(), Needs { slots: lower.selector.slots_size, ..lower.needs })
}

pub(crate) struct Lower<'f> {
    pub func: &'f Function,
    pub symbols: &'f Symbols,
    pub selector: Selector<'f>,
    pub needs: Needs,
    pub target: target::Choices,
    checks_stack: bool,
}

impl Lower<'_> {
    fn block(&mut self, block: Block, layout: &Layout) {
        let (func, end) = (self.func, self.selector.len());
        let mut args = Vec::new();
        for inst in func.block_insts_rev(block) {
            let is_asked = |&result: &Value| self.selector.is_requested(result);
            if func.results(inst).iter().any(is_asked) || !func.effects(inst).is_removable() {
                let start = self.selector.begin(Some(inst));
                self.select(inst, &mut args);
                self.selector.end(start);
            }
        }
        if block == func.entry() {
            let start = self.selector.begin(None);
            self.receive_arguments();
            self.selector.end(start);
        }
        self.selector.add_block(block, end, args, layout);
    }

    /// Emits the instructions for `inst`. A jump adds to `args` what it passes to its target's phis.
    fn select(&mut self, inst: ir::Inst, args: &mut Vec<VReg>) {
        let func = self.func;
        match (func.op(inst), func.results(inst)) {
            (Op::Phi, _) if self.selector.has_params(func.block_of(inst)) => {}
            (op, _) if op.is_terminator() => self.terminator(inst, args),
            (op, _) if op.is_call() => self.call(inst),
            (_, &[result]) => {
                let register = self.value(inst, result);
                self.selector.define(result, register);
            }
            _ => self.effect(inst),
        }
    }

    /// Selects an instruction that has one result.
    fn value(&mut self, inst: ir::Inst, result: Value) -> VReg {
        let (op, operands) = self.func.view(inst);
        let ty = self.func.ty(result);
        match (op, op.shape(), operands) {
            (Op::Copy | Op::Phi, _, &[x, ..]) => self.reg(x),
            (Op::Select, _, &[condition, x, y]) => self.select_value(condition, x, y),
            (Op::Ptradd, _, &[x, y]) => self.add(Type::I64, x, y),
            (_, Shape::IntBinary, &[x, y]) => self.int_binary(op, ty, x, y),
            (_, Shape::IntUnary, &[x]) => self.int_unary(op, ty, x),
            (_, Shape::FloatBinary, &[x, y]) => self.float_binary(op, x, y),
            (_, Shape::FloatUnary, &[x]) => self.float_unary(op, x),
            (_, Shape::IntCompare | Shape::FloatCompare | Shape::IntTest, _) => {
                self.truth_value(inst)
            }
            (_, Shape::Cast, &[x]) if ty.is_float() || self.func.ty(x).is_float() => {
                self.float_cast(op, x, ty)
            }
            (Op::Sext, _, &[x]) => {
                let wide = self.sign_extend(x, Size::full(ty));
                self.wrap(ty, wide)
            }
            (_, Shape::Cast, &[x]) if ty.bits() >= self.func.ty(x).bits() => self.reg(x),
            (_, Shape::Cast, &[x]) => self.truncated(x, ty),
            _ => self.memory_value(inst, ty),
        }
    }

    fn terminator(&mut self, inst: ir::Inst, args: &mut Vec<VReg>) {
        let (func, targets) = (self.func, self.func.block_operands(inst));
        let target = |this: &Self, index: usize| this.selector.number(targets[index]);
        match func.view(inst) {
            (Op::Jump, _) => {
                if self.selector.has_params(targets[0]) {
                    let input = |phi| func.phi_input(phi, func.block_of(inst));
                    args.extend(func.phis(targets[0]).filter_map(input).map(|it| self.reg(it)));
                }
                self.before_jump(func.block_of(inst));
                self.selector.emit(Inst::Jump(target(self, 0)), []);
            }
            (Op::Br, &[condition]) => {
                let (condition, tested) = self.branch_condition(condition);
                let branch = Inst::Branch(condition, target(self, 0), target(self, 1));
                self.selector.emit(branch, tested.map(Operand::reg_use));
            }
            (Op::Switch, &[index]) => {
                let table = (0..targets.len()).map(|index| target(self, index)).collect();
                let index = Operand::reg_use_at_end(self.reg(index));
                let [base, entry] =
                    [(); 2].map(|()| Operand::reg_temp(self.selector.temp(RegClass::Int)));
                self.selector.emit(Inst::Table(table), [index, base, entry]);
            }
            (Op::Ret, results) => self.ret(results),
            (Op::Trap(code), _) => self.selector.emit(Inst::Trap(Trap::Code(code)), []),
            _ => self.selector.emit(Inst::Trap(Trap::Unreachable), []),
        }
    }

    /// A register that holds `value`. Constants and frame addresses take none until they are used.
    pub fn reg(&mut self, value: Value) -> VReg {
        if let Some(address) = self.selector.fixed_address(value) {
            return self.fixed_address(address);
        }
        match self.func.kind(value) {
            ValueKind::Constant(constant) if constant.ty().is_float() => {
                self.float_constant(constant)
            }
            ValueKind::Constant(constant) => self.constant(constant.bits()),
            _ => self.selector.request(value),
        }
    }

    /// A register whose low bits are `value`. The rest may be anything.
    pub fn low(&mut self, value: Value) -> VReg {
        match self.func.def_view(value) {
            Some((Op::Trunc, &[wide])) => self.reg(wide),
            _ => self.reg(value),
        }
    }

    /// `value`, sign-extended to 32 or 64 bits.
    pub fn sign_extend(&mut self, value: Value, to: Size) -> VReg {
        match self.func.as_int(value) {
            Some(constant) if to == Size::Qword => self.constant(constant as u64),
            Some(constant) => self.constant(u64::from(constant as u32)),
            None if self.size(value) == to => self.reg(value),
            None => self.widen_signed(value, to),
        }
    }

    /// `value`, extended by its sign or by zeros.
    pub fn extend(&mut self, value: Value, signed: bool, to: Size) -> VReg {
        if signed { self.sign_extend(value, to) } else { self.reg(value) }
    }

    /// Clears what an operation of [`Size::full`] may have left above a narrow `ty`.
    pub fn wrap(&mut self, ty: Type, x: VReg) -> VReg {
        if ty.bits() < 32 { self.zero_extend(ty, x) } else { x }
    }

    /// A shift count for `ty`, without a mask that the hardware applies anyway.
    pub fn count(&mut self, ty: Type, count: Value) -> VReg {
        let needed = i64::from(ty.bits() - 1);
        match self.func.def_view(count) {
            Some((Op::And, &[x, mask]))
                if self.func.as_int(mask).is_some_and(|it| it & needed == needed) =>
            {
                self.low(x)
            }
            _ => self.low(count),
        }
    }

    /// Whether `value` is `number`, or is not known.
    pub fn may_be(&self, value: Value, number: i64) -> bool {
        self.func.as_int(value).is_none_or(|known| known == number)
    }

    pub fn size(&self, value: Value) -> Size {
        Size::of(self.func.ty(value))
    }
}
