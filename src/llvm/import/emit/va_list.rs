//! C's `va_list`, which each ABI lays out in its own way.

use super::super::abi::{Abi, FLOAT_REGISTERS, INT_REGISTERS};
use super::super::refuse;
use super::super::types::Ty;
use super::{Emitter, Operand};
use crate::Result;
use crate::ir::{Access, Attrs, Builder, IntCond, Op, Type, Value};

/// Where a `va_list` tells of the saved registers of one class, and of the stack.
struct Fields {
    /// The offset of the next saved register from `base`, as an `i32`.
    offset: i64,
    base: i64,
    /// The address of the next argument on the stack.
    stack: i64,
    /// The size of a saved register, and the offset at which there are no more.
    step: i64,
    end: i64,
}

impl Emitter<'_> {
    pub fn start_arguments(&mut self, list: Value) -> Result<()> {
        self.va_list_abi()?;
        self.build().effect(Op::VaStart, &[list]);
        Ok(())
    }

    pub fn copy_arguments(&mut self, to: Value, from: Value) -> Result<()> {
        let size = match self.va_list_abi()? {
            Abi::SystemV => 24,
            Abi::Aapcs64 => 32,
            Abi::Apple => 8,
        };
        let size = self.func.int(Type::I64, size);
        self.build().effect(Op::Memcpy, &[to, from, size]);
        Ok(())
    }

    /// The `va_arg` instruction. Except for Apple, clang spells it out instead.
    pub fn next_argument(&mut self, list: Value, ty: &Ty) -> Result<Operand> {
        if ty.is_x87() && self.va_list_abi()? == Abi::SystemV {
            let stack = self.offset(list, 8);
            return self.next_on_stack(stack, ty);
        }
        let ints_end = 8 * INT_REGISTERS as i64;
        let floats_end = ints_end + 16 * FLOAT_REGISTERS as i64;
        let is_vector = ty.lane_count() > Some(1) && matches!(ty.bits(), 64 | 96 | 128);
        let is_float = is_vector || ty.is_float() || ty.is_short_float() || ty.is_quad();
        let (offset, base, stack, step, end) = match (self.va_list_abi()?, ty) {
            (Abi::Apple, _) if ty.bits() > 0 => return self.next_on_stack(list, ty),
            (Abi::SystemV, Ty::Ptr | Ty::Int(..=64)) => (0, 16, 8, 8, ints_end),
            (Abi::SystemV, _) if is_float => (4, 16, 8, 16, floats_end),
            // The base is the end of the saved registers, and the offset counts up to zero.
            (Abi::Aapcs64, Ty::Ptr | Ty::Int(..=64)) => (24, 8, 0, 8, 0),
            (Abi::Aapcs64, _) if is_float => (28, 16, 0, 16, 0),
            _ => return Err(refuse::unsupported(format!("`va_arg` of `{ty}`"))),
        };
        let address =
            self.next_scalar(list, Fields { offset, base, stack, step, end }, slot_bytes(ty));
        self.load(ty, address, Access::Plain)
    }

    /// Steps over a saved register if one is left, and else over a slot of `size` bytes. Gives its address.
    fn next_scalar(&mut self, list: Value, fields: Fields, size: i64) -> Value {
        let [used_at, stack_at, saved_at] =
            [fields.offset, fields.stack, fields.base].map(|offset| self.offset(list, offset));
        let mut build = self.build();
        let used = build.load(Type::I32, used_at);
        let [stack, saved] = [stack_at, saved_at].map(|at| build.load(Type::Ptr, at));
        let in_register = build.icmp(IntCond::Slt, used, fields.end);
        let more_used = build.binary(Op::Add, used, fields.step);
        let slot = aligned(&mut build, stack, size);
        let more_stack = build.ptradd(slot, size);
        let new_used = build.select(in_register, more_used, used);
        let new_stack = build.select(in_register, stack, more_stack);
        build.store(new_used, used_at);
        build.store(new_stack, stack_at);
        let distance = build.cast(Op::Sext, used, Type::I64);
        let register = build.ptradd(saved, distance);
        build.select(in_register, register, slot)
    }

    /// Apple's `va_list` is just the address of the next argument.
    fn next_on_stack(&mut self, list: Value, ty: &Ty) -> Result<Operand> {
        let size = slot_bytes(ty);
        let mut build = self.build();
        let address = build.load(Type::Ptr, list);
        let address = aligned(&mut build, address, size);
        let next = build.ptradd(address, size);
        build.store(next, list);
        self.load(ty, address, Access::Plain)
    }

    /// The ABI whose `va_list` the function uses, and is from now on bound to.
    fn va_list_abi(&mut self) -> Result<Abi> {
        let target = &self.unit.target;
        let this = self.symbols.find(self.func.name());
        self.marks.extend(this.map(|this| (this, target.binding())));
        // The mark of a private convention would hide that of another machine.
        let is_private =
            this.is_some_and(|it| self.symbols[it].attrs().contains(Attrs::ABI_PRIVATE));
        let is_hidden = is_private && target.abi() != target.assumed_abi;
        target.known_abi.filter(|_| !is_hidden).ok_or_else(refuse::va_list)
    }
}

fn slot_bytes(ty: &Ty) -> i64 {
    (ty.bits().div_ceil(64) * 8).into()
}

/// Where a slot of `size` bytes starts, if the stack is free from `address` on.
fn aligned(build: &mut Builder, address: Value, size: i64) -> Value {
    if size <= 8 {
        return address;
    }
    let number = build.cast(Op::Ptrtoint, address, Type::I64);
    let padding = build.binary(Op::And, number, 8);
    build.ptradd(address, padding)
}
