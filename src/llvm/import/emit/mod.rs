//! LLVM's operations on values of any type, as our instructions on their parts.
//!
//! Aggregates are their members, end to end. An integer of a width that we lack sits in the next
//! larger register, or in several `i64` limbs, and its spare bits are always zero. See also [`vector`].
//!
//! Nothing here reads text. An error has no location; the reader of the instruction adds it.

mod aggregate;
mod assembly;
mod bits;
mod call;
mod cast;
mod float;
mod integer;
mod memory;
mod other_float;
mod soft_float;
mod system;
mod va_list;
mod vector;
mod wide_atomic;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

pub(super) use assembly::{Binding, bind};
pub(super) use call::Argument;
pub(super) use memory::Update;

use super::Unit;
use super::types::Ty;
use crate::ir::{
    Attrs, Block, Builder, Constant, Function, Inst, IntoValue, Op, Position, Signature, Symbol,
    Symbols, Type, Value,
};
use crate::{Error, Result};

pub(super) type Parts = SmallVec<[Value; 4]>;

/// An LLVM value: its type, and the parts that [`Ty::part_types`] lists.
#[derive(Debug)]
pub(super) struct Operand {
    pub ty: Ty,
    pub parts: Parts,
}

impl Clone for Operand {
    #[inline]
    fn clone(&self) -> Self {
        Self { ty: self.ty.clone(), parts: Parts::from_slice(&self.parts) }
    }
}

impl Operand {
    #[inline]
    pub fn void() -> Self {
        Self { ty: Ty::Void, parts: Parts::new() }
    }

    #[inline]
    pub fn new(ty: Ty, value: Value) -> Self {
        Self { ty, parts: Parts::from_buf_and_len([value; 4], 1) }
    }

    pub fn bool(value: Value) -> Self {
        Self::new(Ty::BOOL, value)
    }

    /// The only part, or an integer's low limb.
    #[inline]
    pub fn value(&self) -> Value {
        self.parts[0]
    }

    #[inline]
    pub fn bits(&self) -> u32 {
        self.ty.bits()
    }

    #[inline]
    pub fn expect(&self, ty: &Ty) -> Result<()> {
        match self.ty == *ty {
            true => Ok(()),
            false => {
                Err(Error::new(format!("expected an operand of type `{ty}`, not `{}`", self.ty)))
            }
        }
    }
}

pub(super) struct Emitter<'a> {
    pub func: Function,
    unit: &'a Unit<'a>,
    pub symbols: &'a Symbols,
    /// Instructions go at the end of this block, or before its terminator if it has one.
    pub block: Block,
    pub position: Option<Position>,
    /// The call that was last emitted for one of LLVM's.
    pub last_call: Option<crate::ir::Inst>,
    /// The library functions that were called though the module does not declare them yet.
    pub missing: Vec<(String, Signature)>,
    /// The ABI marks that functions were found to need, though their signatures do not show it.
    pub marks: Vec<(Symbol, Attrs)>,
    x87_slots: FxHashMap<usize, Value>,
    pub vectors: vector::Vectors,
}

impl<'a> Emitter<'a> {
    pub fn new(func: Function, unit: &'a Unit<'a>, symbols: &'a Symbols) -> Self {
        let (last_call, missing, marks, x87_slots, vectors) = Default::default();
        Self {
            block: func.entry(),
            func,
            unit,
            symbols,
            position: None,
            last_call,
            missing,
            marks,
            x87_slots,
            vectors,
        }
    }

    #[inline]
    pub fn build(&mut self) -> Builder<'_> {
        let mut build = self.func.before_terminator(self.block);
        build.with_position(self.position);
        build
    }

    /// An instruction with one result, unless its operands are constants.
    pub fn folded(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let constants: Option<SmallVec<[_; 3]>> =
            operands.iter().map(|&operand| self.func.as_constant(operand)).collect();
        match constants.and_then(|constants| op.eval(ty, &constants)?.ok()) {
            Some(constant) => self.func.constant(constant),
            None => self.build().value(op, ty, operands),
        }
    }

    /// A binary operation, less the steps that splitting a value so often makes idle.
    pub fn op(&mut self, op: Op, x: Value, y: impl IntoValue) -> Value {
        use Op::*;
        let ty = self.func.ty(x);
        let y = y.into_value(&mut self.func, if op == Ptradd { Type::I64 } else { ty });
        match (op, self.func.as_int(x), self.func.as_int(y)) {
            (Add | Sub | Or | Xor | Shl | Lshr | Ashr | Ptradd, _, Some(0)) => x,
            (And, _, Some(-1)) | (Mul, _, Some(1)) => x,
            (And | Mul | Umulh | Shl | Lshr, Some(0), _) => x,
            (Add | Or | Xor, Some(0), _) | (And | Mul | Umulh, _, Some(0)) => y,
            (UaddOverflow, Some(0), _) | (UaddOverflow | UsubOverflow, _, Some(0)) => {
                self.func.constant(false)
            }
            _ => {
                let result = op.shape().layout().and_then(|layout| layout.result);
                self.folded(op, result.map_or(ty, |slot| slot.ty(ty)), &[x, y])
            }
        }
    }

    fn pick(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        match self.func.as_int(condition) {
            Some(0) => if_false,
            Some(_) => if_true,
            None if if_true == if_false => if_true,
            None => self.build().select(condition, if_true, if_false),
        }
    }

    /// One of two values of the same type.
    pub fn select(&mut self, condition: Value, if_true: &Operand, if_false: &Operand) -> Operand {
        let pairs = if_true.parts.iter().zip(&if_false.parts);
        let parts = pairs.map(|(&x, &y)| self.pick(condition, x, y)).collect();
        Operand { ty: if_true.ty.clone(), parts }
    }

    /// Zero of any type. It also stands for `undef` and `poison`.
    pub fn zero(&mut self, ty: &Ty) -> Result<Operand> {
        self.make(ty, |func, part| func.constant(Constant::zero(part)))
    }

    /// A value whose parts come from `part`.
    #[inline]
    pub fn make(
        &mut self,
        ty: &Ty,
        mut part: impl FnMut(&mut Function, Type) -> Value,
    ) -> Result<Operand> {
        let parts = match ty.native() {
            Some(native) => smallvec![part(&mut self.func, native)],
            None => ty.part_types()?.into_iter().map(|ty| part(&mut self.func, ty)).collect(),
        };
        Ok(Operand { ty: ty.clone(), parts })
    }

    /// Goes on in a new block, which is printed next.
    pub fn start_block(&mut self) -> Block {
        self.block = self.func.add_block_after(self.block);
        self.block
    }

    /// A loop. `step` gives the next state and whether to go round again; the last state is returned.
    pub fn repeat<const N: usize>(
        &mut self,
        first: [Operand; N],
        step: impl FnOnce(&mut Self, [Operand; N]) -> Result<([Operand; N], Value)>,
    ) -> Result<[Operand; N]> {
        if self.func.terminator(self.block).is_some() {
            return Err(super::refuse::unsupported("this constant expression in a phi"));
        }
        let (before, head) = (self.block, self.start_block());
        self.func.append(before).with_position(self.position).jump(head);
        let state = first.map(|Operand { ty, parts }| {
            let phi = |&part: &Value| {
                let ty = self.func.ty(part);
                self.build().phi(ty, &[(before, part)])
            };
            Operand { ty, parts: parts.iter().map(phi).collect() }
        });
        let phis: Vec<Inst> = self.func.phis(head).collect();
        let (next, again) = step(self, state)?;
        let (last, after) = (self.block, self.start_block());
        for (phi, &part) in phis.into_iter().zip(next.iter().flat_map(|operand| &operand.parts)) {
            self.func.set_phi_input(phi, last, part);
        }
        self.func.append(last).with_position(self.position).br(again, head, after);
        Ok(next)
    }

    /// `size` bytes of the frame.
    pub fn scratch(&mut self, size: u64) -> Value {
        let entry = self.func.entry();
        // C may store a `long double` there.
        let align = if size == 16 { 16 } else { 8 };
        self.func.prepend(entry).with_position(self.position).alloca_bytes(size as i64, align)
    }
}
