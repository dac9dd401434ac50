//! Instruction words.
//!
//! `dynasm!` gives the word for an instruction in its 32-bit form, with every register numbered zero.
//! The functions here change that into its siblings and fill in fields. The registers come last.

use dynasmrt::aarch64::{encode_logical_immediate_32bit, encode_logical_immediate_64bit};

use crate::exec::codegen::inst::Size;

/// The word for one instruction.
macro_rules! word {
    ($($instruction:tt)*) => {{
        let mut word = $crate::exec::codegen::target::encode::Word(0);
        dynasmrt::dynasm!(word ; .arch aarch64 ; $($instruction)*);
        word.0
    }};
}
pub(super) use word;

/// As much of an assembler as [`word`] needs.
pub(super) struct Word(pub u32);

impl Word {
    #[inline]
    pub fn extend(&mut self, bytes: &[u8; 4]) {
        self.0 = u32::from_le_bytes(*bytes);
    }
}

/// Where the registers go: the result, and the first, second and third operand.
pub(super) const FIELDS: [u32; 4] = [0, 5, 16, 10];
/// The stack pointer as a base or beside an immediate, and zero in most other places.
pub(super) const R31: u8 = 31;
pub(super) const SCRATCH: u8 = 16;

/// Turns an addition into a subtraction and back.
pub(super) const NEGATE: u32 = 1 << 30;
/// Has a logical operation complement its second operand.
pub(super) const COMPLEMENT: u32 = 1 << 21;

impl Size {
    pub fn bits(self) -> u32 {
        8 << self as u32
    }
}

pub(super) fn with_registers(word: u32, registers: &[u8]) -> u32 {
    registers.iter().zip(FIELDS).fold(word, |word, (&it, field)| word | u32::from(it) << field)
}

/// An integer operation on 64 bits if `size` says so.
pub(super) fn sized(word: u32, size: Size) -> u32 {
    word | u32::from(size == Size::Qword) << 31
}

/// The same for a float operation.
pub(super) fn precise(word: u32, size: Size) -> u32 {
    word | u32::from(size == Size::Qword) << 22
}

/// A load or a store of a byte, for `size` instead.
pub(super) fn moving(word: u32, size: Size) -> u32 {
    word | (size as u32) << 30
}

/// `ubfm` or `sbfm`: rotates right, and extends from what was the bit `top`.
pub(super) fn bitfield(word: u32, size: Size, rotation: u32, top: u32) -> u32 {
    precise(sized(word, size), size) | rotation << 16 | top << 10
}

/// The bits of a word for two registers that its form with an immediate shares.
const OPERATION: u32 = 0xe000_03ff;

/// An addition, subtraction or comparison with `value` for its second register, if that fits.
pub(super) fn with_immediate(word: u32, value: i64) -> Option<u32> {
    let field = match value.unsigned_abs() {
        small @ ..0x1000 => small,
        large @ ..0x100_0000 if large % 0x1000 == 0 => 0x1000 | large >> 12,
        _ => return None,
    };
    let word = word & OPERATION ^ if value < 0 { NEGATE } else { 0 };
    Some(word | word!(add w0, w0, 0) | (field as u32) << 10)
}

/// The same for a logical operation, whose immediates are repeated runs of ones.
pub(super) fn with_mask(word: u32, mask: u64) -> Option<u32> {
    let field = match word >> 31 {
        0 => encode_logical_immediate_32bit(mask as u32),
        _ => encode_logical_immediate_64bit(mask),
    };
    Some(word & OPERATION | word!(and w0, w0, 1) | u32::from(field?) << 10)
}

/// The fewest words that put `bits` in a register, without that register.
pub(super) fn constant(bits: u64) -> impl Iterator<Item = u32> {
    let size = if bits >> 32 == 0 { Size::Dword } else { Size::Qword };
    let halves = 0..if size == Size::Dword { 2 } else { 4 };
    let half = move |index: u32| u32::from((bits >> (16 * index)) as u16);
    let count = |filler: u32| halves.clone().filter(|&index| half(index) != filler).count();
    // `movz` starts from zeros and `movn` from ones, and each other half takes a `movk`.
    let (start, filler) = match count(0) <= count(0xffff) {
        true => (word!(movz w0, 0), 0),
        false => (word!(movn w0, 0), 0xffff),
    };
    let pattern =
        with_mask(sized(word!(orr w0, wzr, w0), size), bits).filter(|_| count(filler) > 1);
    let mut others = halves.filter(move |&index| half(index) != filler && pattern.is_none());
    let first = others.next().unwrap_or(0);
    let word = move |word, index: u32, value: u32| sized(word, size) | index << 21 | value << 5;
    let rest = others.map(move |index| word(word!(movk w0, 0), index, half(index)));
    std::iter::once(pattern.unwrap_or(word(start, first, half(first) ^ filler))).chain(rest)
}

/// A load or a store of one register, as its word for a scaled offset of zero.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Transfer(pub(super) u32);

impl Transfer {
    const FLOAT: u32 = 1 << 26;
    const SCALED: u32 = 1 << 24;
    const LOAD: u32 = 1 << 22;
    /// Extends the sign of an integer, or moves all of a float register.
    const SPECIAL: u32 = 1 << 23;

    pub fn store(size: Size, is_float: bool) -> Self {
        Self(moving(word!(strb w0, [x0]), size) | if is_float { Self::FLOAT } else { 0 })
    }

    pub fn store_16_bytes() -> Self {
        Self(word!(str q0, [x0]))
    }

    /// The load that undoes this store. An integer is zero-extended.
    pub fn reversed(self) -> Self {
        Self(self.0 | Self::LOAD)
    }

    pub fn load_signed(from: Size, to: Size) -> Self {
        let word = if to == Size::Qword { word!(ldrsb x0, [x0]) } else { word!(ldrsb w0, [x0]) };
        Self(moving(word, from))
    }

    /// The transfer that `word` is, if that has a scaled offset.
    pub fn of(word: u32) -> Option<Self> {
        (word & 0x3b00_0000 == word!(strb w0, [x0])).then_some(Self(word & 0xffc0_0000))
    }

    pub fn bytes(self) -> i32 {
        let is_wide = self.has(Self::FLOAT) && self.has(Self::SPECIAL);
        if is_wide { 16 } else { 1 << (self.0 >> 30) }
    }

    fn has(self, bit: u32) -> bool {
        self.0 & bit != 0
    }

    /// With `[base, offset]`, if the offset fits. Takes two registers.
    pub fn at(self, offset: i32) -> Option<u32> {
        match (offset / self.bytes(), offset % self.bytes()) {
            (scaled @ 0..0x1000, 0) => Some(self.0 | (scaled as u32) << 10),
            _ if (-256..256).contains(&offset) => {
                Some(self.0 & !Self::SCALED | (offset as u32 & 0x1ff) << 12)
            }
            _ => None,
        }
    }

    /// With `[base, index]`. Takes three registers.
    pub fn indexed(self, extension: Extension, is_scaled: bool) -> u32 {
        const BY_REGISTER: u32 = 1 << 21 | 1 << 11;
        self.0 & !Self::SCALED | BY_REGISTER | extension.0 << 13 | u32::from(is_scaled) << 12
    }
}

/// One `ldp` or `stp` that does the work of two words in a row, if there is one.
pub(super) fn pair(first: u32, second: u32) -> Option<u32> {
    let transfer = Transfer::of(first).filter(|&it| Transfer::of(second) == Some(it))?;
    let [register, base] = [0, 5].map(|at| move |word: u32| word >> at & 31);
    let offset = |word: u32| word >> 10 & 0xfff;
    let (low, high) =
        if offset(first) < offset(second) { (first, second) } else { (second, first) };
    let (is_float, is_load) = (transfer.has(Transfer::FLOAT), transfer.has(Transfer::LOAD));
    let kind = match (transfer.bytes(), is_float) {
        _ if !is_float && transfer.has(Transfer::SPECIAL) => return None,
        (4, _) => 0,
        (8, true) => 1,
        (8, false) | (16, _) => 2,
        _ => return None,
    };
    let clashes =
        register(first) == register(second) || !is_float && register(first) == base(first);
    let are_neighbours = base(first) == base(second) && offset(low) + 1 == offset(high);
    let word = word!(stp w0, w0, [x0]) | kind << 30 | first & (Transfer::FLOAT | Transfer::LOAD);
    (are_neighbours && offset(low) < 64 && !(is_load && clashes))
        .then_some(word | offset(low) << 15 | register(high) << 10 | low & 0x3ff)
}

/// How an addition or an address extends a register.
#[derive(Clone, Copy)]
pub(crate) struct Extension(u32);

impl Extension {
    pub const NONE: Self = Self(3);

    pub fn new(from: Size, signed: bool) -> Self {
        Self(from as u32 | u32::from(signed) << 2)
    }

    /// An addition that extends its second register, and then shifts it left by at most four.
    pub fn on(self, word: u32, shift: u32) -> u32 {
        word | 1 << 21 | self.0 << 13 | shift << 10
    }
}

/// A test of the flags, by its number in the instructions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Flags(pub u32);

impl Flags {
    pub const EQ: Self = Self(0);
    pub const NE: Self = Self(1);
    pub const HS: Self = Self(2);
    pub const LO: Self = Self(3);
    pub const MI: Self = Self(4);
    pub const PL: Self = Self(5);
    pub const VS: Self = Self(6);
    pub const VC: Self = Self(7);
    pub const HI: Self = Self(8);
    pub const LS: Self = Self(9);
    pub const GE: Self = Self(10);
    pub const LT: Self = Self(11);
    pub const GT: Self = Self(12);
    pub const LE: Self = Self(13);

    pub fn negated(self) -> Self {
        Self(self.0 ^ 1)
    }

    /// A conditional select that tests this.
    pub fn on(self, word: u32) -> u32 {
        word | self.0 << 12
    }

    /// A conditional comparison that is made if this holds, and else leaves flags for which `other` does.
    pub fn or_else(self, word: u32, other: Self) -> u32 {
        let nzcv = match other {
            Self::MI | Self::LT => 0b1000,
            Self::EQ | Self::LE => 0b0100,
            Self::HS | Self::HI => 0b0010,
            Self::VS => 0b0001,
            _ => 0,
        };
        self.on(word) | nzcv
    }
}
