//! The encoding of the regular instructions: prefixes, opcode, ModRM, SIB, displacement, immediate.
//!
//! `dynasm!` picks an encoding when Rust is compiled, so with registers and offsets that are known
//! only at run time it must take the longest. It assembles the fixed sequences; for all the rest, this
//! picks the shortest.

use dynasmrt::DynasmApi;

use super::inst::Condition;
use crate::exec::codegen::assembler::Bytes;
use crate::exec::codegen::inst::Size;
use crate::ir::Type;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Opcode {
    /// `0x66`, `0xf2`, `0xf3` or none.
    prefix: u8,
    /// How the opcode is escaped: not at all, or by `0f`, `0f 38` or `0f 3a`.
    map: u8,
    byte: u8,
    flags: u8,
}

const WIDE: u8 = 1;
/// The operand is a byte register. Without a REX prefix, `sil` would mean `dh`.
const BYTE_REG: u8 = 2;
const BYTE_RM: u8 = 4;
const VEX: u8 = 8;
const LOCK: u8 = 16;

/// The operations that share one pattern of opcodes, by their number in it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Alu {
    Add = 0,
    Or = 1,
    And = 4,
    Sub = 5,
    Xor = 6,
    Cmp = 7,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shift {
    Rol = 0,
    Ror = 1,
    Shl = 4,
    Shr = 5,
    Sar = 7,
}

pub(super) const fn opcode(prefix: u8, map: u8, byte: u8) -> Opcode {
    Opcode { prefix, map, byte, flags: 0 }
}

/// Named after the instruction. The register operand comes first, unless the name ends in `_TO`.
impl Opcode {
    pub const MOV: Self = opcode(0, 0, 0x8b);
    pub const MOV_TO: Self = opcode(0, 0, 0x89);
    pub const MOV_IMMEDIATE: Self = opcode(0, 0, 0xc7);
    pub const LEA: Self = opcode(0, 0, 0x8d);
    pub const TEST: Self = opcode(0, 0, 0x85);
    pub const XCHG: Self = opcode(0, 0, 0x87);
    pub const XADD_TO: Self = opcode(0, 1, 0xc1).with(LOCK);
    pub const CMPXCHG_TO: Self = opcode(0, 1, 0xb1).with(LOCK);
    pub const IMUL: Self = opcode(0, 1, 0xaf);
    pub const IMUL_IMMEDIATE: Self = opcode(0, 0, 0x69);
    pub const IMUL_SHORT: Self = opcode(0, 0, 0x6b);
    pub const BSF: Self = opcode(0, 1, 0xbc);
    pub const BSR: Self = opcode(0, 1, 0xbd);
    pub const TZCNT: Self = opcode(0xf3, 1, 0xbc);
    pub const LZCNT: Self = opcode(0xf3, 1, 0xbd);
    pub const POPCNT: Self = opcode(0xf3, 1, 0xb8);
    pub const ANDN: Self = opcode(0, 2, 0xf2).with(VEX);
    pub const BZHI: Self = opcode(0, 2, 0xf5).with(VEX);
    pub const RORX: Self = opcode(0xf2, 3, 0xf0).with(VEX);

    /// Those that take an extension: an [`Alu`], a [`Shift`], or one of the numbers below.
    pub const ALU_IMMEDIATE: Self = opcode(0, 0, 0x81);
    pub const ALU_SHORT: Self = opcode(0, 0, 0x83);
    pub const SHIFT_IMMEDIATE: Self = opcode(0, 0, 0xc1);
    pub const SHIFT_CL: Self = opcode(0, 0, 0xd3);
    pub const UNARY: Self = opcode(0, 0, 0xf7);
    pub const INDIRECT: Self = opcode(0, 0, 0xff);

    /// The x87's loads and stores, by what is in memory. They take an extension too.
    pub const X87_F32: Self = opcode(0, 0, 0xd9);
    pub const X87_F64: Self = opcode(0, 0, 0xdd);
    pub const X87_F80: Self = opcode(0, 0, 0xdb);
    pub const X87_I64: Self = opcode(0, 0, 0xdf);

    pub const MOVUPS: Self = opcode(0, 1, 0x10);
    pub const MOVUPS_TO: Self = opcode(0, 1, 0x11);
    pub const MOVAPS: Self = opcode(0, 1, 0x28);
    pub const MOVD: Self = opcode(0x66, 1, 0x6e);
    pub const MOVD_TO: Self = opcode(0x66, 1, 0x7e);
    pub const ANDPS: Self = opcode(0, 1, 0x54);
    pub const ANDNPS: Self = opcode(0, 1, 0x55);
    pub const ORPS: Self = opcode(0, 1, 0x56);
    pub const XORPS: Self = opcode(0, 1, 0x57);

    pub const fn alu(op: Alu) -> Self {
        opcode(0, 0, op as u8 * 8 + 3)
    }

    pub const fn alu_to(op: Alu) -> Self {
        opcode(0, 0, op as u8 * 8 + 1)
    }

    pub const fn cmov(condition: Condition) -> Self {
        opcode(0, 1, 0x40 + condition.0)
    }

    pub const fn set(condition: Condition) -> Self {
        opcode(0, 1, 0x90 + condition.0).with(BYTE_RM)
    }

    /// `shlx`, `shrx` or `sarx`.
    pub const fn shift_by_register(shift: Shift) -> Option<Self> {
        match shift {
            Shift::Shl => Some(opcode(0x66, 2, 0xf7).with(VEX)),
            Shift::Shr => Some(opcode(0xf2, 2, 0xf7).with(VEX)),
            Shift::Sar => Some(opcode(0xf3, 2, 0xf7).with(VEX)),
            Shift::Rol | Shift::Ror => None,
        }
    }

    /// Reads `from` bytes and zero-extends them to 64 bits.
    pub const fn zero_extend(from: Size) -> Self {
        match from {
            Size::Byte => opcode(0, 1, 0xb6).with(BYTE_RM),
            Size::Word => opcode(0, 1, 0xb7),
            Size::Dword | Size::Qword => Self::MOV.sized(from),
        }
    }

    /// Reads `from` bytes and sign-extends them to `to`, which is 32 or 64 bits.
    pub const fn sign_extend(from: Size, to: Size) -> Self {
        match from {
            Size::Byte => opcode(0, 1, 0xbe).with(BYTE_RM).sized(to),
            Size::Word => opcode(0, 1, 0xbf).sized(to),
            Size::Dword if to.is_wide() => opcode(0, 0, 0x63).sized(to),
            Size::Dword | Size::Qword => Self::MOV.sized(to),
        }
    }

    /// The `ss` or `sd` form of an SSE operation, for floats of `size`.
    pub const fn scalar(op: Sse, size: Size) -> Self {
        let [single, double] = match op {
            Sse::Ucomi => [0, 0x66],
            Sse::Load | Sse::Store | Sse::FromInt | Sse::ToInt | Sse::Convert | Sse::Cmp => {
                [0xf3, 0xf2]
            }
            Sse::Sqrt | Sse::Add | Sse::Mul | Sse::Sub | Sse::Min | Sse::Div | Sse::Max => {
                [0xf3, 0xf2]
            }
        };
        opcode(if size.is_wide() { double } else { single }, 1, op as u8)
    }

    /// The form of an arithmetic operation for `ty`: `ss`, `sd`, `ps` or `pd`.
    pub fn float(op: Sse, ty: Type) -> Self {
        let size = Size::of_lane(ty);
        match ty.is_vector() {
            true => opcode(if size.is_wide() { 0x66 } else { 0 }, 1, op as u8),
            false => Self::scalar(op, size),
        }
    }

    /// `rounds` or `roundp`.
    pub fn round(ty: Type) -> Self {
        let single = if ty.is_vector() { 0x08 } else { 0x0a };
        opcode(0x66, 3, single + u8::from(Size::of_lane(ty).is_wide()))
    }

    /// `vfmadd`
    pub fn multiply_add(order: FmaOrder, ty: Type) -> Self {
        opcode(0x66, 2, order as u8 + u8::from(!ty.is_vector())).sized(Size::of_lane(ty)).vex()
    }

    /// The form for operands of `size`, from the one for 32 bits.
    pub const fn sized(self, size: Size) -> Self {
        match size {
            Size::Byte => Self { byte: self.byte - 1, ..self }.with(BYTE_REG | BYTE_RM),
            Size::Word => Self { prefix: 0x66, ..self },
            Size::Dword => self,
            Size::Qword => self.with(WIDE),
        }
    }

    /// The AVX form, whose result need not overwrite an operand.
    pub const fn vex(self) -> Self {
        self.with(VEX)
    }

    /// The form whose `reg` field holds an extension, which needs no prefix to be told from `ah`.
    pub const fn extended(self) -> Self {
        Self { flags: self.flags & !BYTE_REG, ..self }
    }

    /// For a SIMD instruction. The later ones have longer escapes.
    pub fn is_sse2(self) -> bool {
        self.map == 1
    }

    pub fn is_vex(self) -> bool {
        self.flags & VEX != 0
    }

    const fn with(self, flags: u8) -> Self {
        Self { flags: self.flags | flags, ..self }
    }
}

/// The extensions of [`Opcode::UNARY`] and [`Opcode::INDIRECT`].
pub(super) mod extension {
    pub const TEST: u8 = 0;
    pub const NOT: u8 = 2;
    pub const NEG: u8 = 3;
    pub const MUL: u8 = 4;
    pub const IMUL: u8 = 5;
    pub const DIV: u8 = 6;
    pub const IDIV: u8 = 7;
    pub const CALL: u8 = 2;
    pub const JMP: u8 = 4;
}

/// The scalar SSE operations, by opcode.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sse {
    Load = 0x10,
    Store = 0x11,
    FromInt = 0x2a,
    ToInt = 0x2c,
    Ucomi = 0x2e,
    Sqrt = 0x51,
    Add = 0x58,
    Mul = 0x59,
    /// To the other size of float.
    Convert = 0x5a,
    Sub = 0x5c,
    Min = 0x5d,
    Div = 0x5e,
    Max = 0x5f,
    Cmp = 0xc2,
}

/// Which operand a fused multiply-add overwrites, by opcode.
#[derive(Clone, Copy)]
pub(crate) enum FmaOrder {
    /// `213`. The addend may be in memory.
    OverFactor = 0xa8,
    /// `231`. A factor may be in memory.
    OverAddend = 0xb8,
}

#[derive(Clone, Copy)]
pub(crate) struct Immediate {
    pub value: i32,
    pub len: u8,
}

impl Immediate {
    pub const NONE: Self = Self { value: 0, len: 0 };

    pub fn byte(value: i32) -> Self {
        Self { value, len: 1 }
    }

    /// For an operation of `size`. One of 64 bits sign-extends 32.
    pub fn sized(value: i32, size: Size) -> Self {
        Self { value, len: 1 << size.min(Size::Dword) as u8 }
    }
}

/// The shortest form of an [`Alu`] operation with an immediate.
pub(super) fn alu_immediate(value: i32, size: Size) -> (Opcode, Immediate) {
    match i8::try_from(value) {
        Ok(_) if size != Size::Byte => (Opcode::ALU_SHORT.sized(size), Immediate::byte(value)),
        _ => (Opcode::ALU_IMMEDIATE.sized(size), Immediate::sized(value, size)),
    }
}

/// The operand that ModRM's `rm` field names. Registers are given by number.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    Register(u8),
    Memory {
        base: u8,
        index: Option<(u8, u8)>,
        offset: i32,
    },
    /// Relative to the next instruction, by a distance that is filled in later.
    Relative,
}

impl Place {
    pub fn at(base: u8, offset: i32) -> Self {
        Place::Memory { base, index: None, offset }
    }
}

/// Writes one instruction. `reg` is a register or an extension, and `third` a VEX opcode's other register.
pub(super) fn encode(
    out: &mut Bytes,
    opcode: Opcode,
    reg: u8,
    third: u8,
    rm: Place,
    immediate: Immediate,
) {
    let (index, base) = match rm {
        Place::Register(register) => (0, register),
        Place::Memory { base, index, .. } => (index.map_or(0, |(index, _)| index), base),
        Place::Relative => (0, 0),
    };
    let high_bits = (reg >> 3) << 2 | (index >> 3) << 1 | base >> 3;
    if opcode.is_vex() {
        vex_prefix(out, opcode, high_bits, third);
    } else {
        let byte_register = opcode.flags & BYTE_REG != 0 && reg >= 4
            || opcode.flags & BYTE_RM != 0 && matches!(rm, Place::Register(4..));
        legacy_prefixes(out, opcode, high_bits, byte_register);
    }
    out.push(opcode.byte);
    operands(out, reg & 7, rm);
    out.push_low(immediate.value, immediate.len);
}

fn legacy_prefixes(out: &mut Bytes, opcode: Opcode, high_bits: u8, needs_rex: bool) {
    if opcode.flags & LOCK != 0 {
        out.push(0xf0);
    }
    if opcode.prefix != 0 {
        out.push(opcode.prefix);
    }
    let rex = (opcode.flags & WIDE) << 3 | high_bits;
    if rex != 0 || needs_rex {
        out.push(0x40 | rex);
    }
    let (escape, len) = [(0, 0), (0x0f, 1), (0x380f, 2), (0x3a0f, 2)][usize::from(opcode.map)];
    out.push_low(escape, len);
}

fn vex_prefix(out: &mut Bytes, opcode: Opcode, high_bits: u8, third: u8) {
    let prefix = [0, 0x66, 0xf3, 0xf2].iter().position(|&byte| byte == opcode.prefix).unwrap_or(0);
    let tail = (!third & 15) << 3 | prefix as u8;
    let wide = opcode.flags & WIDE;
    if opcode.map == 1 && wide == 0 && high_bits & 3 == 0 {
        out.extend([0xc5, (!high_bits & 4) << 5 | tail]);
    } else {
        out.extend([0xc4, !high_bits << 5 | opcode.map, wide << 7 | tail]);
    }
}

fn operands(out: &mut Bytes, reg: u8, rm: Place) {
    /// In the `rm` field this means that a SIB byte follows, and in the index field, no index.
    const ESCAPE: u8 = 4;
    /// As a base with no displacement, this means relative to the next instruction.
    const RELATIVE: u8 = 5;
    let fields = |high: u8, middle: u8, low: u8| high << 6 | (middle & 7) << 3 | low & 7;
    match rm {
        Place::Register(register) => out.push(fields(3, reg, register)),
        Place::Relative => out.extend([fields(0, reg, RELATIVE), 0, 0, 0, 0]),
        Place::Memory { base, index, offset } => {
            let (mode, len) = match i8::try_from(offset) {
                Ok(0) if base & 7 != RELATIVE => (0, 0),
                Ok(_) => (1, 1),
                Err(_) => (2, 4),
            };
            match index.or((base & 7 == ESCAPE).then_some((ESCAPE, 1))) {
                Some((index, scale)) => {
                    out.push(fields(mode, reg, ESCAPE));
                    out.push(fields(scale.ilog2() as u8, index, base));
                }
                None => out.push(fields(mode, reg, base)),
            }
            out.push_low(offset, len);
        }
    }
}
