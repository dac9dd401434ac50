//! References to what is outside a function: resolving them, or leaving them to a linker.

use object::elf;

use super::encode::Part;
use crate::exec::codegen::inst::Size;
use crate::exec::codegen::target::Elf;
use crate::exec::codegen::{Reference, Relocation};

pub(super) const ELF: Elf = Elf {
    machine: elf::EM_AARCH64,
    has_mapping_symbols: true,
    absolute: elf::R_AARCH64_ABS64,
    absolute_32: elf::R_AARCH64_ABS32,
    relative: elf::R_AARCH64_PREL32,
    in_code: elf_kind,
};

fn elf_kind(code: &[u8], relocation: &Relocation) -> u32 {
    let is_slot = matches!(relocation.reference, Reference::Slot(_));
    let is_descriptor = matches!(relocation.reference, Reference::ThreadLocal(_));
    match Part::of(word_at(code, relocation.offset as usize)) {
        Part::Call if is_descriptor => elf::R_AARCH64_TLSDESC_CALL,
        Part::Page if is_descriptor => elf::R_AARCH64_TLSDESC_ADR_PAGE21,
        Part::InPage(None) if is_descriptor => elf::R_AARCH64_TLSDESC_ADD_LO12,
        Part::InPage(_) if is_descriptor => elf::R_AARCH64_TLSDESC_LD64_LO12,
        Part::Call => elf::R_AARCH64_CALL26,
        Part::Jump => elf::R_AARCH64_JUMP26,
        Part::Page if is_slot => elf::R_AARCH64_ADR_GOT_PAGE,
        Part::Page => elf::R_AARCH64_ADR_PREL_PG_HI21,
        Part::InPage(_) if is_slot => elf::R_AARCH64_LD64_GOT_LO12_NC,
        Part::InPage(None) => elf::R_AARCH64_ADD_ABS_LO12_NC,
        Part::InPage(Some(Size::Byte)) => elf::R_AARCH64_LDST8_ABS_LO12_NC,
        Part::InPage(Some(Size::Word)) => elf::R_AARCH64_LDST16_ABS_LO12_NC,
        Part::InPage(Some(Size::Dword)) => elf::R_AARCH64_LDST32_ABS_LO12_NC,
        Part::InPage(Some(Size::Qword)) => elf::R_AARCH64_LDST64_ABS_LO12_NC,
    }
}

pub(super) fn relocate(
    bytes: &mut [u8],
    start: u64,
    relocation: &Relocation,
    address: u64,
) -> bool {
    let at = relocation.offset as usize;
    let word = word_at(bytes, at);
    let address = address.wrapping_add_signed(relocation.addend.into());
    let Some(word) = Part::of(word).fill(word, start + at as u64, address) else { return false };
    bytes[at..at + 4].copy_from_slice(&word.to_le_bytes());
    true
}

pub(super) fn word_at(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(*bytes[at..].first_chunk().expect("the code is whole words"))
}

#[cfg(test)]
mod tests {
    use super::super::inst::Inst;
    use super::super::operand::{Offset, Transfer, Width};
    use super::*;
    use crate::exec::codegen::Helper;

    fn linked(inst: Inst<u8>, distance: i64) -> Option<u32> {
        const START: u64 = 1 << 40;
        let relocation =
            Relocation { offset: 0, reference: Reference::Helper(Helper::Trap), addend: 0 };
        let mut bytes = inst.encode().to_le_bytes();
        let address = START.wrapping_add_signed(distance);
        relocate(&mut bytes, START, &relocation, address).then(|| word_at(&bytes, 0))
    }

    #[test]
    fn an_address_out_of_reach_is_reported() {
        let page = Inst::Page { rd: 0 };
        assert_eq!(linked(page, (1 << 32) - 1), Some(0xf07f_ffe0));
        assert_eq!(linked(page, -1 << 32), Some(0x9080_0000));
        assert_eq!(linked(page, 1 << 32), None);
        assert_eq!(linked(page, (-1 << 32) - 1), None);

        let call = Inst::Call { distance: 0 };
        assert_eq!(linked(call, (1 << 27) - 4), Some(0x95ff_ffff));
        assert_eq!(linked(call, 1 << 27), None);
    }

    #[test]
    fn a_load_reaches_only_aligned_places() {
        let transfer = Transfer::Load(Width::Int(Size::Qword));
        let load = Inst::Transfer { transfer, rt: 0, base: 0, offset: Offset::Scaled(0) };
        assert_eq!(linked(load, 8), Some(0xf940_0400));
        assert_eq!(linked(load, 4), None);
    }
}
