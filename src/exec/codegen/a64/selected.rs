//! What instruction selection gives: instructions, and the sequences that only the emitter can finish.

use regalloc2::VReg;

use super::inst::{Inst, Role};
use super::operand::{Extension, Transfer};
use crate::exec::codegen::Reference;
use crate::exec::codegen::inst::{Area, Size};
use crate::exec::codegen::target::MemoryOperand;
use crate::ir::Rmw;

#[derive(Clone, Copy)]
#[rustfmt::skip]
pub(crate) enum Selected<R> {
    Single(Inst<R>),
    /// With a part of an address for linking to fill in.
    Linked { inst: Inst<R>, reference: Reference, addend: i32 },
    /// A load or a store at any offset, which may join its neighbour in a pair.
    Access { transfer: Transfer, rt: R, address: Address<R> },
    /// Keeps the accesses on its two sides from becoming one instruction.
    Divider,
    FrameAddress { rd: R, area: Area, offset: i32 },
    Constant { rd: R, bits: u64 },
    /// A float whose bits are kept after the code.
    Pooled { size: Size, rd: R, bits: u64 },
    /// The same for the vector constant of this number.
    PooledVector { rd: R, number: u32 },
    /// Repeats an operation on memory until it went undisturbed.
    AtomicLoop { rmw: Rmw, size: Size, old: R, address: R, value: R },
    CompareExchange { size: Size, old: R, address: R, expected: R, new: R },
}

#[derive(Clone, Copy)]
#[rustfmt::skip]
pub(crate) enum Address<R> {
    Offset { base: R, offset: i32 },
    Frame { area: Area, offset: i32 },
    /// The index may be scaled by the size that is moved.
    Indexed { base: R, index: R, extension: Extension, is_scaled: bool },
    /// From a register that holds the page of this address.
    InPage { page: R, reference: Reference, addend: i32 },
}

impl<R> Selected<R> {
    /// Replaces each register, in the order in which the allocator lists them.
    pub(super) fn map<S>(self, mut to: impl FnMut(R, Role) -> S) -> Selected<S> {
        use Role::*;
        use Selected::*;
        match self {
            Single(inst) => Single(inst.map(to)),
            Linked { inst, reference, addend } => Linked { inst: inst.map(to), reference, addend },
            Access { transfer, rt, address } => Access {
                transfer,
                rt: to(rt, transfer.role()),
                address: address.map(|it| to(it, Use)),
            },
            Divider => Divider,
            FrameAddress { rd, area, offset } => FrameAddress { rd: to(rd, Def), area, offset },
            Constant { rd, bits } => Constant { rd: to(rd, Def), bits },
            Pooled { size, rd, bits } => Pooled { size, rd: to(rd, Def), bits },
            PooledVector { rd, number } => PooledVector { rd: to(rd, Def), number },
            AtomicLoop { rmw, size, old, address, value } => AtomicLoop {
                rmw,
                size,
                old: to(old, EarlyDef),
                address: to(address, LateUse),
                value: to(value, LateUse),
            },
            CompareExchange { size, old, address, expected, new } => CompareExchange {
                size,
                old: to(old, EarlyDef),
                address: to(address, LateUse),
                expected: to(expected, LateUse),
                new: to(new, LateUse),
            },
        }
    }
}

impl<R> From<Inst<R>> for Selected<R> {
    fn from(inst: Inst<R>) -> Self {
        Self::Single(inst)
    }
}

impl<R> Address<R> {
    fn map<S>(self, mut to: impl FnMut(R) -> S) -> Address<S> {
        match self {
            Self::Offset { base, offset } => Address::Offset { base: to(base), offset },
            Self::Frame { area, offset } => Address::Frame { area, offset },
            Self::Indexed { base, index, extension, is_scaled } => {
                Address::Indexed { base: to(base), index: to(index), extension, is_scaled }
            }
            Self::InPage { page, reference, addend } => {
                Address::InPage { page: to(page), reference, addend }
            }
        }
    }
}

impl MemoryOperand for Address<VReg> {
    fn in_frame(area: Area, offset: i32) -> Self {
        Self::Frame { area, offset }
    }

    fn plus(mut self, more: i32) -> Self {
        match &mut self {
            Self::Offset { offset, .. } | Self::Frame { offset, .. } => *offset += more,
            Self::Indexed { .. } | Self::InPage { .. } => {
                unreachable!("the address was made for one access")
            }
        }
        self
    }
}
