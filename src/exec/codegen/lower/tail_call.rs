//! Tail calls.

use regalloc2::{Operand, PReg, RegClass};

use super::Lower;
use super::call::Operands;
use crate::exec::codegen::inst::{Area, Callee, Inst};
use crate::exec::codegen::target::*;
use crate::exec::codegen::va_list::{aapcs64, system_v};
use crate::exec::codegen::{CallPlan, Convention, Location, room};
use crate::ir::{self, Passing, Type};

impl<T: Target> Lower<'_, T>
where
    Self: Select<T>,
{
    pub(super) fn tail_call(&mut self, inst: ir::Inst) {
        let (func, convention) = (self.func, self.target.convention());
        let signature = func.call_signature(inst, self.symbols);
        let (own, plan) = (convention.plan(func.signature()), convention.plan(&signature));
        let grown = (plan.stack_end > own.stack_end).then_some(plan.stack_end);
        if let Some(bytes) = grown {
            self.pass_stack_arguments(inst, &plan);
            self.needs.outgoing = self.needs.outgoing.max(room::for_arguments(bytes));
            self.needs.calls = true;
        } else if has_memory(&plan) {
            // An argument may be read from where another one goes.
            self.pass_stack_arguments(inst, &plan);
            let [to, from] = [Area::Incoming, Area::Outgoing].map(|it| T::Address::in_frame(it, 0));
            self.copy_block(to, from, plan.stack_end);
        } else {
            self.overwrite_stack_arguments(inst, &own, &plan);
        }

        let forwards = func.forwards_variadic(inst);
        let floats = if forwards { Convention::FLOAT_ARGS } else { plan.floats };
        let symbol = func.callee(inst, self.symbols);
        let (callee, mut operands) = self.pass_registers(inst, symbol, &signature, &plan, floats);
        if let Callee::Register = callee {
            // The epilogue may restore any other.
            operands[0] = Operand::reg_fixed_use(operands[0].vreg(), T::REGISTERS.checked_size);
        }
        if forwards {
            self.forward_registers(&plan, &mut operands);
        }
        self.selector.emit(Inst::TailCall(callee, grown), operands);
    }

    /// The function has read its own scalars at its start, so their places are free.
    fn overwrite_stack_arguments(&mut self, inst: ir::Inst, own: &CallPlan, plan: &CallPlan) {
        let func = self.func;
        for (index, (&value, &place)) in func.call_args(inst).iter().zip(&plan.params).enumerate() {
            let is_there = func.params().get(index) == Some(&value) && own.params[index] == place;
            if let (param, Location::Stack(offset, size)) = place
                && !is_there
            {
                let place = T::Address::in_frame(Area::Incoming, offset as i32);
                self.pass_on_stack(param, value, place, size);
            }
        }
    }

    /// Passes on each argument register that no parameter takes, as it came.
    fn forward_registers(&mut self, plan: &CallPlan, operands: &mut Operands) {
        let convention = self.target.convention();
        let (size, ints, floats) = match convention {
            Convention::SystemV => (system_v::SAVE_AREA, 0, system_v::SAVED_FLOATS),
            Convention::Aapcs64 | Convention::Apple => (aapcs64::SAVE_AREA, aapcs64::SAVED_INTS, 0),
        };
        let area = *self.needs.save_area.get_or_insert_with(|| self.selector.add_slot(size, 16));
        let saved = |offset: u32| T::Address::in_frame(Area::Slots, (area + offset) as i32);
        for index in plan.ints..convention.int_args() {
            let value = self.load(Type::I64, saved(ints + 8 * u32::from(index)));
            operands.push(Operand::reg_fixed_use(value, T::REGISTERS.int_args[usize::from(index)]));
        }
        for index in plan.floats..Convention::FLOAT_ARGS {
            let value = self.load_16_bytes(saved(floats + 16 * u32::from(index)));
            operands.push(Operand::reg_fixed_use(value, PReg::new(index.into(), RegClass::Float)));
        }
    }
}

fn has_memory(plan: &CallPlan) -> bool {
    plan.params.iter().any(|(param, _)| matches!(param.passing, Passing::ByVal { .. }))
}
