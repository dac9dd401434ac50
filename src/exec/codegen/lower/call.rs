//! Calls, arguments and results.

use regalloc2::{Operand, PReg, RegClass, VReg};
use smallvec::SmallVec;

use super::Lower;
use crate::exec::codegen::inst::{Area, Bank, Callee, Inst, Size};
use crate::exec::codegen::prepare::STACK_ALIGN;
use crate::exec::codegen::select::class_of;
use crate::exec::codegen::target::*;
use crate::exec::codegen::{CallPlan, Convention, Helper, Location, Reference};
use crate::ir::{self, Linkage, Op, Param, Passing, Signature, Symbol, Value};

pub(super) type Operands = SmallVec<[Operand; 8]>;

impl<T: Target> Lower<'_, T>
where
    Self: Select<T>,
{
    pub(super) fn receive_arguments(&mut self) {
        let plan = self.target.convention().plan(self.func.signature());
        let mut wanted = Vec::new();
        for (&value, &(param, location)) in self.func.params().iter().zip(&plan.params) {
            if self.selector.is_requested(value) {
                let arrival = self.selector.temp(class_of(param.ty));
                wanted.push((value, param, location, arrival));
            }
        }
        let in_registers = wanted.iter().filter_map(|&(_, _, location, arrival)| {
            Some(Operand::reg_fixed_def(arrival, register(location, T::REGISTERS.int_args)?))
        });
        self.selector.emit(Inst::Arguments, in_registers);
        for (value, param, location, arrival) in wanted {
            let on_stack = |offset: u32| T::Address::in_frame(Area::Incoming, offset as i32);
            let received = match (location, param.passing) {
                (Location::Stack(offset, _), Passing::ByVal { .. }) => {
                    self.address_in_register(on_stack(offset))
                }
                (Location::Stack(offset, _), _) => self.load(param.ty, on_stack(offset)),
                (Location::Int(_) | Location::Float(_), _) => self.receive(value, arrival),
            };
            self.selector.define(value, received);
        }
    }

    /// C leaves the bits above a narrow integer undefined, so they are cleared unless nothing reads them.
    pub(super) fn receive(&mut self, value: Value, arrival: VReg) -> VReg {
        use Op::*;
        let func = self.func;
        let ty = func.ty(value);
        let reads_32_bits = |user| {
            let op = func.op(user);
            op.is_call()
                || op.is_tail_call()
                || matches!(
                    op,
                    SaddOverflow | UaddOverflow | SsubOverflow | UsubOverflow | SmulOverflow
                )
                || matches!(op, Add | Sub | Mul | And | Or | Xor | Icmp(_) | Sext | Store(_) | Ret)
        };
        let is_whole = match Bank::of(ty) {
            Bank::Int => ty.bits() == 64,
            Bank::Float => true,
        };
        match is_whole || ty == ir::Type::I32 && func.users(value).all(reads_32_bits) {
            true => arrival,
            false => self.zero_extend(ty, arrival),
        }
    }

    fn pass(&mut self, param: Param, value: Value) -> VReg {
        match param.passing {
            Passing::SignExt => self.sign_extend(value, Size::Qword),
            Passing::ZeroExt if param.ty == ir::Type::I32 => self.truncated(value, param.ty),
            Passing::ZeroExt
            | Passing::Direct
            | Passing::Sret
            | Passing::ByVal { .. }
            | Passing::X87 => {
                if param.ty == ir::Type::I32 {
                    self.low(value)
                } else {
                    self.reg(value)
                }
            }
        }
    }

    pub(super) fn ret(&mut self, values: &[Value]) {
        if self.func.signature().x87_results() > 0 {
            self.push_x87_results(values);
            return self.selector.emit(Inst::Return, []);
        }
        // `prepare` may have added the `sret` pointer.
        let results = self.target.convention().plan(self.func.signature()).results;
        let results = results.into_iter().chain([(ir::Type::Ptr.into(), Location::Int(0))]);
        let mut operands = Operands::new();
        for (&value, (param, location)) in values.iter().zip(results) {
            let value = self.pass(param, value);
            operands.extend(
                register(location, T::REGISTERS.int_results)
                    .map(|to| Operand::reg_fixed_use(value, to)),
            );
        }
        self.selector.emit(Inst::Return, operands);
    }

    /// Puts the arguments of a call in their places. Without a `symbol`, the callee is the first operand.
    pub(super) fn start_call(
        &mut self,
        inst: ir::Inst,
        symbol: Option<Symbol>,
    ) -> (Callee, Operands, CallPlan) {
        let signature = self.func.call_signature(inst, self.symbols);
        let plan = self.target.convention().plan(&signature);
        // The stack comes first: copying a large argument is itself a call.
        self.pass_stack_arguments(inst, &plan);
        let (callee, operands) = self.pass_registers(inst, symbol, &signature, &plan, plan.floats);
        self.needs.calls = true;
        (callee, operands, plan)
    }

    pub(super) fn pass_stack_arguments(&mut self, inst: ir::Inst, plan: &CallPlan) {
        self.needs.outgoing = self.needs.outgoing.max(plan.stack_size);
        for (&value, &(param, location)) in self.func.call_args(inst).iter().zip(&plan.params) {
            if let Location::Stack(offset, size) = location {
                let place = T::Address::in_frame(Area::Outgoing, offset as i32);
                self.pass_on_stack(param, value, place, size);
            }
        }
    }

    pub(super) fn pass_registers(
        &mut self,
        inst: ir::Inst,
        symbol: Option<Symbol>,
        signature: &Signature,
        plan: &CallPlan,
        floats: u8,
    ) -> (Callee, Operands) {
        let func = self.func;
        let mut operands = Operands::new();
        let callee = match symbol {
            Some(callee) => {
                let declared = &self.symbols[callee];
                let is_own = declared.name() == func.name() && declared.linkage() != Linkage::Weak;
                if is_own { Callee::Itself } else { Callee::Through(Reference::Callee(callee)) }
            }
            None => {
                operands.push(Operand::reg_use(self.reg(func.operands(inst)[0])));
                Callee::Register
            }
        };
        for (&value, &(param, location)) in func.call_args(inst).iter().zip(&plan.params) {
            if let Some(to) = register(location, T::REGISTERS.int_args) {
                operands.push(Operand::reg_fixed_use(self.pass(param, value), to));
            }
        }
        // That ABI tells a variadic callee how many float registers are in use.
        if self.target.convention() == Convention::SystemV && signature.variadic_from().is_some() {
            operands.push(Operand::reg_fixed_use(
                self.constant(floats.into()),
                T::REGISTERS.int_results[0],
            ));
        }
        (callee, operands)
    }

    pub(super) fn call(&mut self, inst: ir::Inst, symbol: Option<Symbol>) {
        let func = self.func;
        let (callee, mut operands, plan) = self.start_call(inst, symbol);
        let (on_x87, in_registers) = func.results(inst).split_at(2 * usize::from(plan.x87_results));
        let mut results = [None; Signature::MAX_RESULTS];
        let mut arrivals = SmallVec::<[_; 2]>::new();
        for ((&value, &(_, location)), result) in
            in_registers.iter().zip(&plan.results).zip(&mut results)
        {
            *result = register(location, T::REGISTERS.int_results)
                .filter(|_| self.selector.is_requested(value));
            if let Some(from) = *result {
                let arrival = self.selector.temp(from.class());
                operands.push(Operand::reg_fixed_def(arrival, from));
                arrivals.push((value, arrival));
            }
        }
        self.selector.emit(Inst::Call(callee, results), operands);
        if !on_x87.is_empty() {
            self.pop_x87_results(on_x87);
        }
        for (value, arrival) in arrivals {
            let received = self.receive(value, arrival);
            self.selector.define(value, received);
        }
    }

    pub(super) fn pass_on_stack(
        &mut self,
        param: Param,
        value: Value,
        place: T::Address,
        size: u32,
    ) {
        if let Passing::ByVal { size, align } = param.passing {
            self.needs.align = self.needs.align.max(align);
            self.needs.moves_stack |= align > STACK_ALIGN;
            let from = self.address(value);
            self.copy_block(place, from, size);
        } else {
            let value = self.pass(param, value);
            match param.ty.is_vector() {
                true => self.store_16_bytes(value, place),
                false => self.store(Size::from_bytes(size), value, place),
            }
        }
    }

    /// An engine has a helper for this. An object has its ABI's sequence, which is a call too.
    pub(super) fn thread_address(&mut self, global: Value) -> VReg {
        let (address, from) = (self.selector.temp(RegClass::Int), T::REGISTERS.int_results[0]);
        let mut operands = Operands::new();
        let callee = match self.func.as_symbol(global) {
            Some(symbol) if self.standalone => Callee::ThreadLocal(symbol),
            _ => {
                operands.push(Operand::reg_fixed_use(self.reg(global), T::REGISTERS.int_args[0]));
                Callee::Through(Reference::Helper(Helper::ThreadAddress))
            }
        };
        operands.push(Operand::reg_fixed_def(address, from));
        let mut results = [None; Signature::MAX_RESULTS];
        results[0] = Some(from);
        self.needs.calls = true;
        self.selector.emit(Inst::Call(callee, results), operands);
        address
    }

    pub(super) fn call_helper_on(&mut self, helper: Helper, args: [Value; 3]) {
        let args = args.map(|value| self.reg(value));
        self.call_helper(helper, args);
    }

    /// For a helper that takes floats and gives one.
    pub fn call_float_helper(&mut self, helper: Helper, args: [Value; 3]) -> VReg {
        let float = |number| PReg::new(number, RegClass::Float);
        let result = self.selector.temp(RegClass::Float);
        let mut operands = Operands::new();
        for (number, value) in args.into_iter().enumerate() {
            operands.push(Operand::reg_fixed_use(self.reg(value), float(number)));
        }
        operands.push(Operand::reg_fixed_def(result, float(0)));
        let results = std::array::from_fn(|index| (index == 0).then(|| float(0)));
        self.needs.calls = true;
        self.selector
            .emit(Inst::Call(Callee::Through(Reference::Helper(helper)), results), operands);
        result
    }

    pub(super) fn call_helper<const N: usize>(&mut self, helper: Helper, args: [VReg; N]) {
        self.needs.calls = true;
        let operands = args
            .into_iter()
            .zip(T::REGISTERS.int_args)
            .map(|(value, &to)| Operand::reg_fixed_use(value, to));
        self.selector.emit(
            Inst::Call(Callee::Through(Reference::Helper(helper)), Default::default()),
            operands,
        );
    }
}

pub(super) fn register(location: Location, ints: &[PReg]) -> Option<PReg> {
    match location {
        Location::Int(index) => Some(ints[usize::from(index)]),
        Location::Float(index) => Some(PReg::new(index.into(), RegClass::Float)),
        Location::Stack(..) => None,
    }
}
