//! The instructions of AArch64. Their registers have the names of Arm's manual: `rd` for the result,
//! `rn`, `rm` and `ra` for the inputs, and `rt` for what is loaded or stored.

use super::operand::{Addend, Bits, Compared, Condition, Flags, Indexing, Offset, Transfer, Width};
use super::simd::Simd;
use crate::exec::codegen::inst::Size;
use crate::exec::codegen::operation::{FloatBinary, FloatUnary};

/// One instruction. `R` is a virtual register, or after allocation the number of a real one.
///
/// A distance is in bytes, from the start of the instruction.
#[derive(Clone, Copy)]
#[rustfmt::skip]
pub(crate) enum Inst<R> {
    Arithmetic { op: Arithmetic, size: Size, rd: R, rn: R, addend: Addend<R> },
    Logical { op: Logical, size: Size, rd: R, rn: R, bits: Bits<R> },
    Unary { op: Unary, size: Size, rd: R, rn: R },
    Binary { op: Binary, size: Size, rd: R, rn: R, rm: R },
    /// `ra + rn * rm` or `ra - rn * rm`. A long one takes factors of 32 bits, and extends their signs.
    MultiplyAdd { subtracts: bool, is_long: bool, size: Size, rd: R, rn: R, rm: R, ra: R },
    /// `ubfm` or `sbfm`: rotates right, and extends from what was the bit `top`.
    Bitfield { signed: bool, size: Size, rd: R, rn: R, rotation: u8, top: u8 },
    /// `extr`, which is a rotation to the right where `rn` and `rm` hold the same.
    Extract { size: Size, rd: R, rn: R, rm: R, count: u8 },
    /// Sets the 16 bits from `16 * half` on.
    MoveWide { op: MoveWide, size: Size, rd: R, bits: u16, half: u8 },
    Select { op: Choice, size: Size, rd: R, rn: R, rm: R, condition: Flags },
    /// `ccmp`: compares if `condition` holds, and else leaves flags for which `otherwise` does.
    CompareIf { size: Size, rn: R, with: Compared<R>, condition: Flags, otherwise: Flags },

    FloatUnary { op: FloatUnary, size: Size, rd: R, rn: R },
    FloatBinary { op: FloatBinary, size: Size, rd: R, rn: R, rm: R },
    /// `fmadd`: `ra + rn * rm`, rounded once.
    FloatMultiplyAdd { size: Size, rd: R, rn: R, rm: R, ra: R },
    /// `fcvt`, from the other size.
    FloatResize { to: Size, rd: R, rn: R },
    Convert { op: Conversion, int: Size, float: Size, rd: R, rn: R },
    /// `fmov` of one of the 256 numbers that an instruction can hold.
    FloatImmediate { size: Size, rd: R, encoded: u8 },
    /// Without `rm`, compares with zero.
    FloatCompare { size: Size, rn: R, rm: Option<R> },
    FloatCompareIf { size: Size, rn: R, rm: R, condition: Flags, otherwise: Flags },
    Vector { op: Vector, rd: R, rn: R },
    Simd(Simd<R>),

    Transfer { transfer: Transfer, rt: R, base: R, offset: Offset<R> },
    /// `ldp` or `stp`
    Pair { transfer: Transfer, rt: R, rt2: R, base: R, offset: i16, indexing: Indexing },
    LoadAcquire { size: Size, rt: R, base: R },
    StoreRelease { size: Size, rt: R, base: R },
    LoadExclusive { size: Size, rt: R, base: R },
    /// `status` is zero if it succeeded.
    StoreExclusive { size: Size, status: R, rt: R, base: R },
    /// Loads a float or a vector.
    LoadLiteral { width: Width, rt: R, distance: i32 },
    /// `adr`
    Address { rd: R, distance: i32 },
    /// `adrp`. Linking fills in the page.
    Page { rd: R },
    /// `mrs rd, tpidr_el0`
    ThreadPointer { rd: R },

    Jump { distance: i32 },
    Call { distance: i32 },
    Branch { condition: Condition, distance: i32 },
    JumpRegister { rn: R },
    CallRegister { rn: R },
    Return,
    /// `dmb ish`
    Fence,
    Nop,
    Undefined,
}

/// Those that end in `s` set the flags. With no result, they are `cmn`, `cmp` and `tst`.
#[derive(Clone, Copy)]
pub(crate) enum Arithmetic {
    Add,
    Adds,
    Sub,
    Subs,
}

#[derive(Clone, Copy)]
pub(crate) enum Logical {
    And,
    Ands,
    Orr,
    Eor,
}

#[derive(Clone, Copy)]
pub(crate) enum Unary {
    Clz,
    Rbit,
    Rev,
    Rev16,
}

#[derive(Clone, Copy)]
pub(crate) enum Binary {
    Lslv,
    Lsrv,
    Asrv,
    Rorv,
    Sdiv,
    Udiv,
    Smulh,
    Umulh,
}

/// What becomes of the other bits: zeros, ones (and the given bits are complemented), or they are kept.
#[derive(Clone, Copy)]
pub(crate) enum MoveWide {
    Movz,
    Movn,
    Movk,
}

#[derive(Clone, Copy)]
pub(crate) enum Choice {
    Csel,
    /// Adds one to `rm`.
    Csinc,
    Fcsel,
}

/// Between an integer register and a float register.
#[derive(Clone, Copy)]
pub(crate) enum Conversion {
    /// `fmov`, which keeps the bits.
    ToBits,
    FromBits,
    Scvtf,
    Ucvtf,
    Fcvtzs,
    Fcvtzu,
}

#[derive(Clone, Copy)]
pub(crate) enum Vector {
    /// All 16 bytes.
    Move,
    /// `cnt`: the set bits in each of 8 bytes.
    CountBits,
    /// `addv`: the sum of 8 bytes.
    SumBytes,
}

/// What an instruction does with a register.
#[derive(Clone, Copy)]
pub(super) enum Role {
    Use,
    Def,
    /// The result takes the register of the first input.
    Overwrite,
    /// These two are for a loop, which reads its inputs again after it has written its result.
    LateUse,
    EarlyDef,
}

impl<R> Inst<R> {
    /// Replaces each register: the result first, and then the inputs in order.
    pub(super) fn map<S>(self, mut to: impl FnMut(R, Role) -> S) -> Inst<S> {
        use Inst::*;
        use Role::{Def, Use};
        match self {
            Arithmetic { op, size, rd, rn, addend } => Arithmetic {
                op,
                size,
                rd: to(rd, Def),
                rn: to(rn, Use),
                addend: addend.map(|rm| to(rm, Use)),
            },
            Logical { op, size, rd, rn, bits } => Logical {
                op,
                size,
                rd: to(rd, Def),
                rn: to(rn, Use),
                bits: bits.map(|rm| to(rm, Use)),
            },
            Unary { op, size, rd, rn } => Unary { op, size, rd: to(rd, Def), rn: to(rn, Use) },
            Binary { op, size, rd, rn, rm } => {
                Binary { op, size, rd: to(rd, Def), rn: to(rn, Use), rm: to(rm, Use) }
            }
            MultiplyAdd { subtracts, is_long, size, rd, rn, rm, ra } => MultiplyAdd {
                subtracts,
                is_long,
                size,
                rd: to(rd, Def),
                rn: to(rn, Use),
                rm: to(rm, Use),
                ra: to(ra, Use),
            },
            Bitfield { signed, size, rd, rn, rotation, top } => {
                Bitfield { signed, size, rd: to(rd, Def), rn: to(rn, Use), rotation, top }
            }
            Extract { size, rd, rn, rm, count } => {
                Extract { size, rd: to(rd, Def), rn: to(rn, Use), rm: to(rm, Use), count }
            }
            Select { op, size, rd, rn, rm, condition } => {
                Select { op, size, rd: to(rd, Def), rn: to(rn, Use), rm: to(rm, Use), condition }
            }
            CompareIf { size, rn, with, condition, otherwise } => CompareIf {
                size,
                rn: to(rn, Use),
                with: with.map(|rm| to(rm, Use)),
                condition,
                otherwise,
            },
            FloatUnary { op, size, rd, rn } => {
                FloatUnary { op, size, rd: to(rd, Def), rn: to(rn, Use) }
            }
            FloatBinary { op, size, rd, rn, rm } => {
                FloatBinary { op, size, rd: to(rd, Def), rn: to(rn, Use), rm: to(rm, Use) }
            }
            FloatMultiplyAdd { size, rd, rn, rm, ra } => FloatMultiplyAdd {
                size,
                rd: to(rd, Def),
                rn: to(rn, Use),
                rm: to(rm, Use),
                ra: to(ra, Use),
            },
            FloatResize { to: size, rd, rn } => {
                FloatResize { to: size, rd: to(rd, Def), rn: to(rn, Use) }
            }
            Convert { op, int, float, rd, rn } => {
                Convert { op, int, float, rd: to(rd, Def), rn: to(rn, Use) }
            }
            FloatImmediate { size, rd, encoded } => {
                FloatImmediate { size, rd: to(rd, Def), encoded }
            }
            FloatCompare { size, rn, rm } => {
                FloatCompare { size, rn: to(rn, Use), rm: rm.map(|rm| to(rm, Use)) }
            }
            FloatCompareIf { size, rn, rm, condition, otherwise } => {
                FloatCompareIf { size, rn: to(rn, Use), rm: to(rm, Use), condition, otherwise }
            }
            Vector { op, rd, rn } => Vector { op, rd: to(rd, Def), rn: to(rn, Use) },
            Simd(inst) => Simd(inst.map(to)),
            Transfer { transfer, rt, base, offset } => Transfer {
                transfer,
                rt: to(rt, transfer.role()),
                base: to(base, Use),
                offset: offset.map(|rm| to(rm, Use)),
            },
            LoadAcquire { size, rt, base } => {
                LoadAcquire { size, rt: to(rt, Def), base: to(base, Use) }
            }
            StoreRelease { size, rt, base } => {
                StoreRelease { size, rt: to(rt, Use), base: to(base, Use) }
            }
            Page { rd } => Page { rd: to(rd, Def) },
            MoveWide { .. }
            | Pair { .. }
            | LoadExclusive { .. }
            | StoreExclusive { .. }
            | LoadLiteral { .. }
            | Address { .. }
            | ThreadPointer { .. }
            | Jump { .. }
            | Call { .. }
            | Branch { .. }
            | JumpRegister { .. }
            | CallRegister { .. }
            | Return
            | Fence
            | Nop
            | Undefined => unreachable!("only the emitter makes these, with real registers"),
        }
    }
}
