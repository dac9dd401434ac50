//! References to what is outside a function: resolving them, or leaving them to a linker.

use object::elf;

use crate::exec::codegen::target::Elf;
use crate::exec::codegen::{Reference, Relocation};

pub(super) const ELF: Elf = Elf {
    machine: elf::EM_X86_64,
    has_mapping_symbols: false,
    absolute: elf::R_X86_64_64,
    absolute_32: elf::R_X86_64_32,
    relative: elf::R_X86_64_PC32,
    in_code: elf_kind,
};

fn elf_kind(_code: &[u8], relocation: &Relocation) -> u32 {
    match relocation.reference {
        Reference::Address(_) => elf::R_X86_64_PC32,
        Reference::ThreadLocal(_) => elf::R_X86_64_TLSGD,
        // These kinds let the linker turn the load into a `lea`, and make the call direct.
        Reference::Slot(_) => elf::R_X86_64_REX_GOTPCRELX,
        Reference::Callee(_) | Reference::Helper(_) => elf::R_X86_64_GOTPCRELX,
    }
}

pub(super) fn relocate(
    bytes: &mut [u8],
    start: u64,
    relocation: &Relocation,
    address: u64,
) -> bool {
    let address = address.wrapping_add_signed(relocation.addend.into());
    let distance = address.wrapping_sub(start + u64::from(relocation.offset)) as i64;
    let Ok(distance) = i32::try_from(distance) else { return false };
    bytes[relocation.offset as usize..][..4].copy_from_slice(&distance.to_le_bytes());
    true
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exec::codegen::Helper;

    #[test]
    fn an_address_out_of_reach_is_reported() {
        const START: u64 = 1 << 40;
        let reference = Reference::Helper(Helper::Trap);
        let relocation = Relocation { offset: 0, reference, addend: -4 };
        let linked = |distance: i64| {
            let mut bytes = [0; 4];
            let address = (START + 4).wrapping_add_signed(distance);
            relocate(&mut bytes, START, &relocation, address).then(|| i32::from_le_bytes(bytes))
        };
        for last in [i32::MIN, i32::MAX] {
            assert_eq!(linked(last.into()), Some(last));
            assert_eq!(linked(i64::from(last) + i64::from(last.signum())), None);
        }
    }
}
