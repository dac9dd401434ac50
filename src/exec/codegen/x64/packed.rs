//! The opcodes of the SIMD instructions.

use super::encode::{Opcode, opcode};
use crate::exec::codegen::inst::Size;
use crate::exec::codegen::operation::Shift;

const fn sse2(byte: u8) -> Opcode {
    opcode(0x66, 1, byte)
}

/// These came with SSSE3 or later.
const fn later(byte: u8) -> Opcode {
    opcode(0x66, 2, byte)
}

const fn later_with_immediate(byte: u8) -> Opcode {
    opcode(0x66, 3, byte)
}

/// The forms of an instruction for bytes, words and so on, as far as there are any.
#[derive(Clone, Copy)]
pub(super) struct Family(&'static [Opcode]);

impl Family {
    pub fn get(self, size: Size) -> Option<Opcode> {
        self.0.get(size as usize).copied()
    }

    pub fn of(self, size: Size) -> Opcode {
        self.get(size).expect("`supports` refuses the other sizes")
    }
}

pub(super) const PADD: Family = Family(&[sse2(0xfc), sse2(0xfd), sse2(0xfe), sse2(0xd4)]);
pub(super) const PSUB: Family = Family(&[sse2(0xf8), sse2(0xf9), sse2(0xfa), sse2(0xfb)]);
pub(super) const PADDS: Family = Family(&[sse2(0xec), sse2(0xed)]);
pub(super) const PADDUS: Family = Family(&[sse2(0xdc), sse2(0xdd)]);
pub(super) const PSUBS: Family = Family(&[sse2(0xe8), sse2(0xe9)]);
pub(super) const PSUBUS: Family = Family(&[sse2(0xd8), sse2(0xd9)]);
pub(super) const PAVG: Family = Family(&[sse2(0xe0), sse2(0xe3)]);
pub(super) const PMINS: Family = Family(&[later(0x38), sse2(0xea), later(0x39)]);
pub(super) const PMINU: Family = Family(&[sse2(0xda), later(0x3a), later(0x3b)]);
pub(super) const PMAXS: Family = Family(&[later(0x3c), sse2(0xee), later(0x3d)]);
pub(super) const PMAXU: Family = Family(&[sse2(0xde), later(0x3e), later(0x3f)]);
pub(super) const PABS: Family = Family(&[later(0x1c), later(0x1d), later(0x1e)]);
pub(super) const PCMPEQ: Family = Family(&[sse2(0x74), sse2(0x75), sse2(0x76), later(0x29)]);
pub(super) const PCMPGT: Family = Family(&[sse2(0x64), sse2(0x65), sse2(0x66), later(0x37)]);
pub(super) const PUNPCKL: Family = Family(&[sse2(0x60), sse2(0x61), sse2(0x62), sse2(0x6c)]);
pub(super) const PUNPCKH: Family = Family(&[sse2(0x68), sse2(0x69), sse2(0x6a), sse2(0x6d)]);
/// These four go by the narrower lanes.
pub(super) const PMOVSX: Family = Family(&[later(0x20), later(0x23), later(0x25)]);
pub(super) const PMOVZX: Family = Family(&[later(0x30), later(0x33), later(0x35)]);
pub(super) const PACKSS: Family = Family(&[sse2(0x63), sse2(0x6b)]);
pub(super) const PACKUS: Family = Family(&[sse2(0x67), later(0x2b)]);
/// AVX2's.
pub(super) const VPBROADCAST: Family =
    Family(&[later(0x78), later(0x79), later(0x58), later(0x59)]);
pub(super) const PINSR: Family = Family(&[
    later_with_immediate(0x20),
    sse2(0xc4),
    later_with_immediate(0x22),
    later_with_immediate(0x22).sized(Size::Qword),
]);
/// The vector is the register operand.
pub(super) const PEXTR_TO: Family = Family(&[
    later_with_immediate(0x14),
    later_with_immediate(0x15),
    later_with_immediate(0x16),
    later_with_immediate(0x16).sized(Size::Qword),
]);

pub(super) const PAND: Opcode = sse2(0xdb);
/// Complements its first operand.
pub(super) const PANDN: Opcode = sse2(0xdf);
pub(super) const POR: Opcode = sse2(0xeb);
pub(super) const PXOR: Opcode = sse2(0xef);
pub(super) const PMULLW: Opcode = sse2(0xd5);
pub(super) const PMULHW: Opcode = sse2(0xe5);
pub(super) const PMULHUW: Opcode = sse2(0xe4);
pub(super) const PMULLD: Opcode = later(0x40);
pub(super) const PMULDQ: Opcode = later(0x28);
pub(super) const PMULUDQ: Opcode = sse2(0xf4);
pub(super) const PMADDWD: Opcode = sse2(0xf5);
pub(super) const PMADDUBSW: Opcode = later(0x04);
pub(super) const PMULHRSW: Opcode = later(0x0b);
pub(super) const PSADBW: Opcode = sse2(0xf6);

pub(super) const PSHUFB: Opcode = later(0x00);
pub(super) const PSHUFD: Opcode = sse2(0x70);
pub(super) const PSHUFLW: Opcode = opcode(0xf2, 1, 0x70);
pub(super) const PSHUFHW: Opcode = opcode(0xf3, 1, 0x70);
pub(super) const SHUFPS: Opcode = opcode(0, 1, 0xc6);
pub(super) const PALIGNR: Opcode = later_with_immediate(0x0f);
pub(super) const PBLENDW: Opcode = later_with_immediate(0x0e);
pub(super) const INSERTPS: Opcode = later_with_immediate(0x21);
pub(super) const PEXTRW: Opcode = sse2(0xc5);
pub(super) const PMOVMSKB: Opcode = sse2(0xd7);
pub(super) const MOVMSKPS: Opcode = opcode(0, 1, 0x50);
pub(super) const MOVMSKPD: Opcode = sse2(0x50);

pub(super) const CVTDQ2PS: Opcode = opcode(0, 1, 0x5b);
pub(super) const CVTDQ2PD: Opcode = opcode(0xf3, 1, 0xe6);
pub(super) const CVTPS2DQ: Opcode = sse2(0x5b);
pub(super) const CVTTPS2DQ: Opcode = opcode(0xf3, 1, 0x5b);
pub(super) const CVTPS2PD: Opcode = opcode(0, 1, 0x5a);
pub(super) const CVTTPD2DQ: Opcode = sse2(0xe6);
pub(super) const CVTPD2PS: Opcode = sse2(0x5a);

/// These shift the whole register by bytes. Each is an opcode and its extension.
pub(super) const PSRLDQ: (Opcode, u8) = (sse2(0x73), 3);
pub(super) const PSLLDQ: (Opcode, u8) = (sse2(0x73), 7);

/// No shift has a form for bytes, nor the arithmetic one for quadwords.
pub(super) fn shift_by_immediate(shift: Shift, size: Size) -> (Opcode, u8) {
    let extension = match shift {
        Shift::Lshr => 2,
        Shift::Ashr => 4,
        Shift::Shl => 6,
    };
    (sse2(0x70 + size as u8), extension)
}

/// By the low 64 bits of a vector.
pub(super) fn shift_by_register(shift: Shift, size: Size) -> Opcode {
    let row = match shift {
        Shift::Lshr => 0xd0,
        Shift::Ashr => 0xe0,
        Shift::Shl => 0xf0,
    };
    sse2(row + size as u8)
}

/// AVX2's, for doublewords and quadwords.
pub(super) fn shift_by_lanes(shift: Shift, size: Size) -> Opcode {
    let byte = match shift {
        Shift::Lshr => 0x45,
        Shift::Ashr => 0x46,
        Shift::Shl => 0x47,
    };
    later(byte).sized(size)
}
