//! What an ELF object says about this target.

use object::{Architecture, elf};

use crate::exec::codegen::{Reference, Relocation};

pub(crate) const ARCHITECTURE: Architecture = Architecture::X86_64;
/// The relocation for an address in data.
pub(crate) const ABSOLUTE: u32 = elf::R_X86_64_64;

/// The relocation for a reference in code. A slot is an entry of the global offset table.
pub(crate) fn kind(_code: &[u8], relocation: &Relocation) -> u32 {
    match relocation.reference {
        Reference::Address(_) => elf::R_X86_64_PC32,
        Reference::Slot(_) => elf::R_X86_64_GOTPCREL,
        // This kind lets the linker make the call direct.
        Reference::Callee(_) | Reference::Helper(_) => elf::R_X86_64_GOTPCRELX,
    }
}
