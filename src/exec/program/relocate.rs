//! The ELF relocations that an assembler leaves, for the host's instructions. The numbers of the two
//! machines do not overlap.

use object::elf::*;

pub(super) const JUMP_SIZE: usize = 16;

/// What a relocation refers to.
pub(super) enum Route {
    Symbol,
    /// The symbol, or a jump to it.
    Call,
    /// A word that holds its address.
    Word,
}

/// `None` for a kind that cannot be [applied](apply).
pub(super) fn route(kind: u32) -> Option<Route> {
    Some(match kind {
        R_X86_64_PLT32 | R_AARCH64_CALL26 | R_AARCH64_JUMP26 | R_AARCH64_CONDBR19 => Route::Call,
        R_X86_64_GOTPCREL | R_X86_64_GOTPCRELX | R_X86_64_REX_GOTPCRELX => Route::Word,
        R_AARCH64_ADR_GOT_PAGE | R_AARCH64_LD64_GOT_LO12_NC => Route::Word,
        R_X86_64_64 | R_X86_64_32 | R_X86_64_32S | R_X86_64_PC32 | R_X86_64_PC64 => Route::Symbol,
        R_AARCH64_ABS64 | R_AARCH64_PREL32 | R_AARCH64_PREL64 => Route::Symbol,
        R_AARCH64_ADR_PREL_PG_HI21 | R_AARCH64_ADR_PREL_LO21 => Route::Symbol,
        R_AARCH64_LD_PREL_LO19 => Route::Symbol,
        _ => low_bits_scale(kind).map(|_| Route::Symbol)?,
    })
}

/// Makes what starts `field`, where it now is, refer to `target`. `None` if it cannot reach that.
pub(super) fn apply(kind: u32, field: &mut [u8], target: u64) -> Option<()> {
    let here = field.as_ptr().addr() as u64;
    let distance = target.wrapping_sub(here) as i64;
    let pages = (target >> 12).wrapping_sub(here >> 12) as i64;
    let mut put = |bytes: &[u8]| field.get_mut(..bytes.len()).map(|it| it.copy_from_slice(bytes));
    let adr = |offset| signed(offset, 21).map(|bits| (bits & 3) << 29 | (bits >> 2) << 5);
    let bits = match kind {
        R_X86_64_64 | R_AARCH64_ABS64 => return put(&target.to_le_bytes()),
        R_X86_64_PC64 | R_AARCH64_PREL64 => return put(&distance.to_le_bytes()),
        R_X86_64_32 => return put(&u32::try_from(target).ok()?.to_le_bytes()),
        R_X86_64_32S => return put(&signed(target as i64, 32)?.to_le_bytes()),
        R_AARCH64_CALL26 | R_AARCH64_JUMP26 => signed(distance >> 2, 26)?,
        R_AARCH64_CONDBR19 | R_AARCH64_LD_PREL_LO19 => signed(distance >> 2, 19)? << 5,
        R_AARCH64_ADR_PREL_PG_HI21 | R_AARCH64_ADR_GOT_PAGE => adr(pages)?,
        R_AARCH64_ADR_PREL_LO21 => adr(distance)?,
        _ => match low_bits_scale(kind) {
            Some(scale) => ((target as u32 & 0xfff) >> scale) << 10,
            None => return put(&signed(distance, 32)?.to_le_bytes()),
        },
    };
    // The assembler has left these bits of the instruction zero.
    let instruction = field.first_chunk_mut()?;
    *instruction = (u32::from_le_bytes(*instruction) | bits).to_le_bytes();
    Some(())
}

/// Code that goes to `target`, and changes no register that a call keeps or passes.
pub(super) fn jump(target: usize) -> [u8; JUMP_SIZE] {
    let code: [u32; 2] = match cfg!(target_arch = "aarch64") {
        // ldr x16, . + 8; br x16
        true => [0x5800_0050, 0xd61f_0200],
        // jmp *2(%rip); ud2
        false => [0x0002_25ff, 0x0b0f_0000],
    };
    (u128::from(code[0]) | u128::from(code[1]) << 32 | (target as u128) << 64).to_le_bytes()
}

/// By how much an AArch64 instruction shifts the low 12 bits of an address, if it takes those.
fn low_bits_scale(kind: u32) -> Option<u32> {
    match kind {
        R_AARCH64_ADD_ABS_LO12_NC | R_AARCH64_LDST8_ABS_LO12_NC => Some(0),
        R_AARCH64_LDST16_ABS_LO12_NC => Some(1),
        R_AARCH64_LDST32_ABS_LO12_NC => Some(2),
        R_AARCH64_LDST64_ABS_LO12_NC | R_AARCH64_LD64_GOT_LO12_NC => Some(3),
        R_AARCH64_LDST128_ABS_LO12_NC => Some(4),
        _ => None,
    }
}

/// The low `bits` of `value`, if they are all that it needs.
fn signed(value: i64, bits: u32) -> Option<u32> {
    matches!(value >> (bits - 1), 0 | -1).then_some(value as u32 & u32::MAX >> (32 - bits))
}
