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
//! A target chooses the instructions, by implementing [`Select`] for its [`Lower`].

mod call;
mod invariant;
mod invoke;
mod memory;
mod opcodes;
mod tail_call;
mod vector;
mod x87;

pub(crate) use invariant::Invariant;
use invariant::Invariants;
pub(super) use memory::chunks;
use regalloc2::{Operand, RegClass, VReg};

use super::Options;
use super::frame::Needs;
use super::inst::{Bank, Inst, Size};
use super::layout::Layout;
use super::select::Selector;
use super::target::*;
use super::vcode::VCode;
use super::vector::known;
use crate::ir::{self, Block, Function, Op, Symbol, Symbols, Type, Value};

pub(super) fn lower<T: Target>(
    target: T,
    func: &Function,
    symbols: &Symbols,
    layout: &Layout,
    options: Options,
) -> (VCode<T>, Needs)
where
    for<'f> Lower<'f, T>: Select<T>,
{
    let selector = Selector::<T>::new(func, layout);
    let moves_stack = selector.moves_stack;
    let mut lower = Lower {
        func,
        symbols,
        selector,
        needs: Needs {
            moves_stack,
            frame_pointer: T::REGISTERS.frame_pointer.filter(|_| options.frame_pointer),
            ..Needs::default()
        },
        standalone: options.standalone,
        x87_slot: None,
        target,
        invariants: Invariants::new(func, layout),
    };
    layout.order.iter().rev().for_each(|&block| lower.block(block, layout));
    (lower.selector.finish(), Needs { slots: lower.selector.slots_size, ..lower.needs })
}

pub(crate) struct Lower<'f, T: Target> {
    pub func: &'f Function,
    pub symbols: &'f Symbols,
    pub selector: Selector<'f, T>,
    pub needs: Needs,
    pub target: T,
    invariants: Invariants,
    standalone: bool,
    /// Where floats pass between the x87's stack and integer registers.
    x87_slot: Option<u32>,
}

impl<T: Target> Lower<'_, T>
where
    Self: Select<T>,
{
    fn block(&mut self, block: Block, layout: &Layout) {
        let func = self.func;
        let end = self.selector.len();
        let mut args = Vec::new();
        for inst in func.block_insts_rev(block) {
            if self.selector.is_needed(inst) {
                let start = self.selector.begin(Some(inst));
                self.select(inst, &mut args);
                self.selector.end(start);
            }
        }
        self.receive_x87_from_invoke(block);
        if block == func.entry() {
            let start = self.selector.begin(None);
            self.receive_arguments();
            self.selector.end(start);
        }
        self.selector.add_block(block, end, args, layout);
    }

    fn jump(&mut self, inst: ir::Inst, args: &mut Vec<VReg>) {
        let func = self.func;
        let from = func.block_of(inst);
        let to = func.block_operands(inst)[0];
        if self.selector.has_params(to) {
            let inputs = func.phis(to).filter_map(|phi| func.phi_input(phi, from));
            args.extend(inputs.map(|input| self.reg(input)));
        }
        self.before_jump(from);
        self.selector.emit(Inst::Jump(self.selector.number(to)), []);
    }

    fn branch(&mut self, condition: Value, targets: &[Block]) {
        let (condition, tested) = self.branch_condition(condition);
        let [if_true, if_false] = [0, 1].map(|index| self.selector.number(targets[index]));
        self.selector
            .emit(Inst::Branch(condition, if_true, if_false), tested.map(Operand::reg_use));
    }

    fn jump_table(&mut self, index: Value, targets: &[Block]) {
        let table = targets.iter().map(|&target| self.selector.number(target)).collect();
        let index = Operand::reg_use_at_end(self.reg(index));
        let [base, entry] = [(); 2].map(|()| Operand::reg_temp(self.selector.temp(RegClass::Int)));
        self.selector.emit(Inst::Table(table), [index, base, entry]);
    }

    /// A register that holds `value`. Constants and frame addresses take none until they are used.
    pub fn reg(&mut self, value: Value) -> VReg {
        if let Some(address) = self.selector.fixed_address(value) {
            return self.fixed_address(address);
        }
        if self.selector.has_vectors
            && self.func.ty(value).is_vector()
            && let Some(bits) = known::bits(self.func, value)
        {
            return self.vector_constant(bits);
        }
        let Some(constant) = self.func.as_constant(value) else {
            return self.selector.request(value);
        };
        match Bank::of(constant.ty()) {
            Bank::Int => self.constant(constant.bits()),
            Bank::Float => self.float_constant(constant),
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

    /// Whether `symbol` is sure to stand for the module's own definition, at a fixed distance from the code.
    ///
    /// What a shared library exports may be overridden, or be moved into the executable by a copy
    /// relocation. So its address comes from the global offset table, which a linker may optimize away.
    pub fn is_at_fixed_distance(&self, symbol: Symbol) -> bool {
        let declared = &self.symbols[symbol];
        declared.is_defined() && !(self.standalone && declared.is_exported())
    }

    /// Whether `value` is `number`, or is not known.
    pub fn may_be(&self, value: Value, number: i64) -> bool {
        self.func.as_int(value).is_none_or(|known| known == number)
    }

    pub fn size(&self, value: Value) -> Size {
        Size::of(self.func.ty(value))
    }
}
