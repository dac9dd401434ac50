//! What an ELF object says about this target.

use object::{Architecture, elf};

use super::jump::Part;
use crate::exec::codegen::{Reference, Relocation};

pub(crate) const ARCHITECTURE: Architecture = Architecture::Aarch64;
/// The relocation for an address in data.
pub(crate) const ABSOLUTE: u32 = elf::R_AARCH64_ABS64;

/// The relocation for a reference in code. A slot is an entry of the global offset table.
pub(crate) fn kind(code: &[u8], relocation: &Relocation) -> u32 {
    let is_slot = matches!(relocation.reference, Reference::Slot(_));
    match Part::at(code, relocation) {
        Part::Call => elf::R_AARCH64_CALL26,
        Part::Page if is_slot => elf::R_AARCH64_ADR_GOT_PAGE,
        Part::Page => elf::R_AARCH64_ADR_PREL_PG_HI21,
        Part::InPage(_) if is_slot => elf::R_AARCH64_LD64_GOT_LO12_NC,
        Part::InPage(None) => elf::R_AARCH64_ADD_ABS_LO12_NC,
        Part::InPage(Some(1)) => elf::R_AARCH64_LDST8_ABS_LO12_NC,
        Part::InPage(Some(2)) => elf::R_AARCH64_LDST16_ABS_LO12_NC,
        Part::InPage(Some(4)) => elf::R_AARCH64_LDST32_ABS_LO12_NC,
        Part::InPage(Some(_)) => elf::R_AARCH64_LDST64_ABS_LO12_NC,
    }
}
