//! The instructions whose bytes depend on where they are.

use super::encode::{SCRATCH, Transfer, with_registers, word};
use super::inst::Condition;
use crate::exec::codegen::Relocation;
use crate::exec::codegen::inst::Size;

/// `b`, `bl`, `adr`, `adrp`, and `ldr` of a float literal. `dynasm!` gives none without a label.
pub(super) const B: u32 = 0x1400_0000;
pub(super) const BL: u32 = 0x9400_0000;
pub(super) const ADR: u32 = 0x1000_0000;
pub(super) const ADRP: u32 = 0x9000_0000;
pub(super) const LDR_LITERAL: u32 = 0x1c00_0000;

/// A way to refer to a label.
#[derive(Clone, Copy)]
pub(crate) enum Reach {
    Always(u32),
    /// Far away, this skips a jump.
    Branch(Condition),
    /// Puts the address of a label further on in a register.
    Address(u8),
    /// Loads a float from there.
    Literal(u8, Size),
}

impl From<Condition> for Reach {
    fn from(condition: Condition) -> Self {
        Reach::Branch(condition)
    }
}

impl Reach {
    pub const JUMP: Self = Reach::Always(B);
    pub const CALL: Self = Reach::Always(BL);

    /// Whether the short form covers this distance from its end.
    pub fn is_near(self, distance: i64) -> bool {
        let bits = match self {
            Reach::Always(_) => return true,
            Reach::Branch(condition) => condition.distance_bits(),
            _ => 19,
        };
        (-2 << bits..2 << bits).contains(&(distance + 4))
    }

    pub fn size(self, is_short: bool) -> u32 {
        match self {
            Reach::Branch(_) if !is_short => 8,
            Reach::Address(_) if !is_short => 16,
            Reach::Literal(..) if !is_short => 20,
            _ => 4,
        }
    }

    /// `distance` is from the end of what is written.
    pub fn write(self, bytes: &mut Vec<u8>, is_short: bool, distance: i32) {
        let distance = distance + self.size(is_short) as i32;
        let mut put = |words: &[u32]| bytes.extend(words.iter().flat_map(|it| it.to_le_bytes()));
        let in_words = |distance: i32, bits: u32| (distance >> 2) as u32 & ((1 << bits) - 1);
        let near = |word: u32, bits: u32| word | in_words(distance, bits) << 5;
        match self {
            Reach::Always(word) => put(&[word | in_words(distance, 26)]),
            Reach::Branch(test) if is_short => put(&[near(test.0, test.distance_bits())]),
            Reach::Branch(test) => {
                put(&[test.negated().0 | 2 << 5, B | in_words(distance - 4, 26)])
            }
            Reach::Address(to) if is_short => put(&[near(ADR | u32::from(to), 19)]),
            Reach::Address(to) => put(&far_address(to, distance)),
            Reach::Literal(to, size) if is_short => {
                put(&[near(LDR_LITERAL | u32::from(size == Size::Qword) << 30 | u32::from(to), 19)])
            }
            Reach::Literal(to, size) => {
                let Transfer(load) = Transfer::store(size, true).reversed();
                put(&far_address(SCRATCH + 1, distance));
                put(&[with_registers(load, &[to, SCRATCH + 1])]);
            }
        }
    }
}

fn far_address(to: u8, distance: i32) -> [u32; 4] {
    let [low, high] = [0, 16].map(|shift| (distance as u32 >> shift & 0xffff) << 5);
    [
        ADR | u32::from(to),
        word!(movz x16, 0) | low,
        word!(movk x16, 0, lsl 16) | high,
        with_registers(word!(add x0, x0, x16), &[to, to]),
    ]
}

/// The part of an address that an instruction holds.
pub(super) enum Part {
    /// The distance to it.
    Call,
    /// The distance to its page of 4 KiB, whatever size the system's pages have.
    Page,
    /// Its place in that page, in units of this many bytes. For `add`, there are none.
    InPage(Option<usize>),
}

impl Part {
    pub fn at(bytes: &[u8], relocation: &Relocation) -> Self {
        match word_at(bytes, relocation.offset as usize) {
            word if word & 0xfc00_0000 == BL => Part::Call,
            word if word & 0x9f00_0000 == ADRP => Part::Page,
            word => Part::InPage(Transfer::of(word).map(|it| it.bytes() as usize)),
        }
    }
}

pub(super) fn word_at(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(*bytes[at..].first_chunk().expect("the code is whole words"))
}

/// Makes `relocation` refer to `address`, in code that will stand at `start`.
pub(crate) fn relocate(bytes: &mut [u8], start: usize, relocation: &Relocation, address: usize) {
    let at = relocation.offset as usize;
    let address = address.wrapping_add_signed(relocation.addend as isize);
    let field = match Part::at(bytes, relocation) {
        Part::Call => unreachable!("an engine's code calls through slots"),
        Part::Page => page_field(start + at, address),
        Part::InPage(unit) => (((address & 0xfff) / unit.unwrap_or(1)) as u32) << 10,
    };
    let word = word_at(bytes, at) | field;
    bytes[at..at + 4].copy_from_slice(&word.to_le_bytes());
}

/// What an `adrp` at `from` holds to reach `to`. The image spans less than its 4 GiB.
pub(super) fn page_field(from: usize, to: usize) -> u32 {
    let pages = (to >> 12).wrapping_sub(from >> 12) as u32;
    (pages & 3) << 29 | (pages >> 2 & 0x7_ffff) << 5
}

pub(crate) fn pad(bytes: &mut Vec<u8>, len: usize) {
    bytes.extend(word!(nop).to_le_bytes().repeat(len / 4));
}
