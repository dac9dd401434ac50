//! The instructions that a target chooses. Each method gives the register that holds its result.

use regalloc2::VReg;

use super::{SelectLaneMoves, SelectLanes, Target};
use crate::exec::codegen::inst::Size;
use crate::exec::codegen::lower::Invariant;
use crate::exec::codegen::operation::{
    FloatBinary, FloatCast, FloatUnary, IntBinary, IntUnary, Test, X87Format, X87Operation,
};
use crate::exec::codegen::select;
use crate::ir::{Access, Constant, Rmw, Type, Value};

/// All of it. Each part is a trait of its own, so that a target can give it a file.
pub(crate) trait Select<T: Target>:
    SelectConstant
    + SelectInt
    + SelectResize
    + SelectFloat
    + SelectFlags<T>
    + SelectMemory<T>
    + SelectLanes
    + SelectLaneMoves
    + SelectX87<T>
{
}

impl<T: Target, L> Select<T> for L where
    L: SelectConstant
        + SelectInt
        + SelectResize
        + SelectFloat
        + SelectFlags<T>
        + SelectMemory<T>
        + SelectLanes
        + SelectLaneMoves
        + SelectX87<T>
{
}

pub(crate) trait SelectConstant {
    fn constant(&mut self, bits: u64) -> VReg;

    fn float_constant(&mut self, constant: Constant) -> VReg;

    /// The base of `address` plus its offset.
    fn fixed_address(&mut self, address: select::Address) -> VReg;

    /// Fills a register, here and now.
    fn make(&mut self, invariant: Invariant) -> VReg;
}

pub(crate) trait SelectInt {
    fn int_binary(&mut self, op: IntBinary, ty: Type, x: Value, y: Value) -> VReg;

    fn int_unary(&mut self, op: IntUnary, ty: Type, x: Value) -> VReg;
}

pub(crate) trait SelectResize {
    /// The low bits of `x` as a `ty`, zero-extended.
    fn zero_extend(&mut self, ty: Type, x: VReg) -> VReg;

    /// The same from a value, whose definition it may cover.
    fn truncated(&mut self, value: Value, to: Type) -> VReg;

    /// Sign-extends a `value` that is narrower than `to`, and no constant.
    fn widen_signed(&mut self, value: Value, to: Size) -> VReg;
}

/// All but the casts take vectors too.
pub(crate) trait SelectFloat {
    fn float_binary(&mut self, op: FloatBinary, x: Value, y: Value) -> VReg;

    fn float_unary(&mut self, op: FloatUnary, x: Value) -> VReg;

    fn fused_multiply_add(&mut self, x: Value, y: Value, z: Value) -> VReg;

    fn float_cast(&mut self, cast: FloatCast, value: Value, to: Type) -> VReg;
}

pub(crate) trait SelectFlags<T: Target> {
    /// What a branch on an `i1` tests, and the register that it reads itself.
    fn branch_condition(&mut self, value: Value) -> (T::Condition, Option<VReg>);

    /// The outcome of `test`, as zero or one.
    fn truth_value(&mut self, test: Test) -> VReg;

    fn select_value(&mut self, condition: Value, if_true: Value, if_false: Value) -> VReg;
}

pub(crate) trait SelectMemory<T: Target> {
    /// `pointer` in a form to which an offset can be added.
    fn address(&mut self, pointer: Value) -> T::Address;

    /// Only for an address in the frame, or one from [`address`](Self::address).
    fn address_in_register(&mut self, address: T::Address) -> VReg;

    fn load_value(&mut self, access: Access, ty: Type, pointer: Value) -> VReg;

    fn store_value(&mut self, access: Access, value: Value, pointer: Value);

    fn load(&mut self, ty: Type, address: T::Address) -> VReg;

    fn store(&mut self, size: Size, value: VReg, address: T::Address);

    fn load_16_bytes(&mut self, address: T::Address) -> VReg;

    fn store_16_bytes(&mut self, value: VReg, address: T::Address);

    /// A short `memset`.
    fn fill(&mut self, pointer: Value, byte: u8, count: u32);

    fn read_modify_write(&mut self, rmw: Rmw, ty: Type, pointer: Value, value: Value) -> VReg;

    fn compare_exchange(&mut self, ty: Type, pointer: Value, expected: Value, new: Value) -> VReg;

    fn va_start(&mut self, list: Value);
}

/// A target without the x87 implements none of these, and gets no function that needs them.
pub(crate) trait SelectX87<T: Target> {
    fn x87_push(&mut self, _: X87Format, _from: T::Address) {
        unreachable!("{NO_X87}")
    }

    fn x87_pop(&mut self, _: X87Format, _to: T::Address) {
        unreachable!("{NO_X87}")
    }

    fn x87_compute(&mut self, _: X87Operation) {
        unreachable!("{NO_X87}")
    }
}

const NO_X87: &str = "`compile` refuses the function";
