//! Keeps LLVM from assuming more about memory than our IR says.

use super::function::Writer;
use super::spelling::type_name;
use crate::ir::{Function, IdSet, Inst, Module, Op, Passing, Type, Value};
use crate::transform::block_functions::BlockFunctions;

/// A slot of up to this many bytes starts as zeros, and LLVM may still keep it in registers.
const MAX_ZEROED: u64 = 256;

impl Writer<'_> {
    /// Gives a new slot contents. In LLVM it has none, and two uses of one read need not agree.
    pub(super) fn fill_slot(&mut self, alloca: Inst) {
        let (op, operands) = self.func.view(alloca);
        let slot = self.func.result(alloca);
        let address = self.value(slot);
        let size = self.func.as_constant(operands[0]).map(|size| size.bits());
        match (op, size) {
            _ if self.func.use_count(slot) == 0 => {}
            _ if self.func.calls_returns_twice() => self.expose(slot),
            (Op::Alloca(_, Some(ty)), _) if ty != Type::I1 => {
                let ty = type_name(ty);
                self.line(format_args!("store {ty} zeroinitializer, ptr {address}, align 1"));
            }
            (_, Some(size @ ..=MAX_ZEROED)) => {
                let size = size.to_string();
                let args = [
                    (Type::Ptr, &*address),
                    (Type::I8, "0"),
                    (Type::I64, &size),
                    (Type::I1, "false"),
                ];
                let call = self.intrinsic("void", "memset.inline.p0.i64", &args);
                self.line(format_args!("{call}"));
            }
            _ => self.expose(slot),
        }
    }

    /// After a `longjmp`, the copy of an argument has its last value too.
    pub(super) fn expose_arguments(&mut self) {
        let func = self.func;
        for (param, &value) in func.signature().params().iter().zip(func.params()) {
            if matches!(param.passing, Passing::ByVal { .. }) && func.calls_returns_twice() {
                self.expose(value);
            }
        }
    }

    /// Hands a slot to unknown code, which may have written it, and may use it in any later call.
    fn expose(&mut self, slot: Value) {
        let slot = self.typed(slot);
        self.line(format_args!(r#"call void asm sideeffect "", "r,~{{memory}}"({slot})"#));
    }

    /// A `getelementptr` may only reach the object that its base points into. So a sum goes through
    /// integers if its base is a number, or if its offset is made from an address.
    pub(super) fn ptradd(&mut self, base: Value, offset: Value) -> String {
        let may_leave = self.func.as_constant(base).is_some() || self.addresses.contains(offset);
        let [base, offset] = [base, offset].map(|operand| self.value(operand));
        if !may_leave {
            return format!("getelementptr i8, ptr {base}, i64 {offset}");
        }
        let number = self.step(&format!("ptrtoint ptr {base} to i64"));
        format!("inttoptr i64 {} to ptr", self.step(&format!("add i64 {number}, {offset}")))
    }
}

/// The integers that are computed from an address.
pub(super) fn address_integers(func: &Function) -> IdSet<Value> {
    let mut found = IdSet::new();
    let mut pending: Vec<_> = func.insts().filter(|&inst| func.op(inst) == Op::Ptrtoint).collect();
    while let Some(inst) = pending.pop() {
        if let &[result] = func.results(inst)
            && func.ty(result).lane().is_int()
            && func.ty(result) != Type::I1
            && found.insert(result)
        {
            pending.extend(func.users(result));
        }
    }
    found
}

/// Turns each `memcpy` and `memset` into a call.
pub(in crate::llvm) fn call_block_functions(module: &mut Module, own: BlockFunctions) {
    let (symbols, functions) = module.functions_mut();
    for (_, func) in functions {
        for inst in func.inst_list() {
            let callee = match func.op(inst) {
                Op::Memcpy => own.copy,
                Op::Memset => own.fill,
                _ => continue,
            };
            func.set_op(inst, Op::Call(callee, symbols[callee].attrs()));
        }
    }
}
