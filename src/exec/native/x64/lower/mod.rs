//! Instruction selection for x86-64.
//!
//! Making an operand may change the flags. So each routine gets all its operands first, then compares,
//! and then at once uses the flags. The allocator only adds moves in between, which keep them.

mod build;
mod call;
mod flags;
mod float;
mod int;
mod memory;

use regalloc2::{Operand, RegClass, VReg};

use super::frame::Needs;
use super::inst::{Inst, Size};
use crate::exec::native::Options;
use crate::exec::native::layout::Layout;
use crate::exec::native::select::{Selector, Target, select_all};
use crate::exec::native::vcode::VCode;
use crate::ir::{self, Function, Op, Shape, Symbols, Trap, Value, ValueKind};

pub(super) fn lower(
    func: &Function,
    symbols: &Symbols,
    layout: &Layout,
    options: Options,
) -> (VCode<Inst>, Needs) {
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
        cpu: if options.baseline_cpu { Cpu::default() } else { Cpu::host() },
        result_address: None,
    };
    let code = select_all(&mut lower, layout);
    (code, Needs { slots: lower.selector.slots_size, ..lower.needs })
}

/// The extensions that may be used.
#[derive(Clone, Copy, Default)]
struct Cpu {
    avx: bool,
    /// BMI1, BMI2, `lzcnt` and `popcnt`, which came together.
    bits: bool,
}

impl Cpu {
    fn host() -> Self {
        use std::is_x86_feature_detected as has;
        Self {
            avx: has!("avx"),
            bits: has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt"),
        }
    }
}

struct Lower<'f> {
    func: &'f Function,
    symbols: &'f Symbols,
    selector: Selector<'f, Inst>,
    needs: Needs,
    checks_stack: bool,
    cpu: Cpu,
    /// The `sret` pointer, which the ABI wants back in `rax`.
    result_address: Option<VReg>,
}

impl<'f> Target<'f> for Lower<'f> {
    type Inst = Inst;

    fn selector(&mut self) -> &mut Selector<'f, Inst> {
        &mut self.selector
    }

    fn select_entry(&mut self) {
        self.receive_arguments();
    }

    fn select(&mut self, inst: ir::Inst) {
        let func = self.func;
        match (func.op(inst), func.results(inst)) {
            (op, _) if op.is_terminator() => self.terminator(inst),
            (op, _) if op.is_call() => self.call(inst),
            (_, &[result]) => {
                let register = self.value(inst, result);
                self.selector.define(result, register);
            }
            _ => self.effect(inst),
        }
    }

    fn reg(&mut self, value: Value) -> VReg {
        if let Some(address) = self.selector.fixed_address(value) {
            let address = self.place_of(address);
            return self.address_in_register(address);
        }
        match self.func.kind(value) {
            ValueKind::Constant(constant) if constant.ty().is_float() => {
                self.float_constant(constant)
            }
            ValueKind::Constant(constant) => self.constant(constant.bits()),
            _ => self.selector.request(value),
        }
    }
}

impl Lower<'_> {
    /// Selects an instruction that has one result.
    fn value(&mut self, inst: ir::Inst, result: Value) -> VReg {
        let (op, operands) = self.func.view(inst);
        let ty = self.func.ty(result);
        match (op, op.shape(), operands) {
            (Op::Copy, _, &[x]) => self.reg(x),
            (Op::Select, _, &[condition, x, y]) => self.select_value(condition, x, y),
            (Op::Ptradd, _, &[x, y]) => self.add(ir::Type::I64, x, y),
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
            (_, Shape::Cast, &[x]) => self.int_cast(op, x, ty),
            _ => self.memory_value(inst, ty),
        }
    }

    fn terminator(&mut self, inst: ir::Inst) {
        let targets = self.func.block_operands(inst);
        let target = |this: &Self, index: usize| this.selector.number(targets[index]);
        match self.func.view(inst) {
            (Op::Jump, _) => self.selector.emit(Inst::Jump(target(self, 0)), []),
            (Op::Br, &[condition]) => {
                let condition = self.flags(condition);
                self.selector.emit(Inst::Branch(condition, target(self, 0), target(self, 1)), []);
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

    fn size(&self, value: Value) -> Size {
        Size::of(self.func.ty(value))
    }
}
