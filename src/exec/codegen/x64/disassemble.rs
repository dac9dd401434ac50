//! Instructions as text in AT&T syntax.

use std::collections::BTreeMap;

use iced_x86::{
    Decoder, DecoderOptions, Formatter, GasFormatter, Instruction, OpKind, Register,
    SymbolResolver, SymbolResult,
};

use crate::exec::codegen::listing::Labels;
use crate::exec::codegen::{Helper, Reference, Relocation};

pub(super) fn disassemble(
    bytes: &[u8],
    relocations: &[Relocation],
    labels: &mut Labels,
    name: impl Fn(Reference) -> String,
) -> Vec<(u64, String)> {
    let insts: Vec<_> = Decoder::new(64, bytes, DecoderOptions::NONE).into_iter().collect();
    let operand = |inst: &Instruction| Some((inst.ip(), target(inst, relocations, labels, &name)?));
    let mut formatter = formatter(Operands(insts.iter().filter_map(operand).collect()));
    let line = |inst: &Instruction| {
        let mut text = String::new();
        text += idle_prefixes(inst, relocations);
        // The immediate of a shuffle is a list of lanes, not a number.
        let is_simd = (Register::XMM0..=Register::XMM15).contains(&inst.op0_register());
        formatter.options_mut().set_signed_immediate_operands(!is_simd);
        formatter.format(inst, &mut text);
        (inst.ip(), text)
    };
    insts.iter().map(line).collect()
}

/// The formatter drops the prefixes that change nothing, but a linker looks for those around a
/// reference to a thread-local symbol.
fn idle_prefixes(inst: &Instruction, relocations: &[Relocation]) -> &'static str {
    match relocation_in(inst, relocations).map(|it| it.reference) {
        Some(Reference::ThreadLocal(_)) => ".byte   0x66\n\t",
        Some(Reference::Helper(Helper::ThreadAddress)) => ".byte   0x66, 0x48\n\t",
        _ => "",
    }
}

fn relocation_in<'a>(inst: &Instruction, relocations: &'a [Relocation]) -> Option<&'a Relocation> {
    let next = relocations.partition_point(|it| u64::from(it.offset) < inst.ip());
    relocations.get(next).filter(|it| u64::from(it.offset) < inst.next_ip())
}

/// The text for the address that `inst` holds, if it holds one.
fn target(
    inst: &Instruction,
    relocations: &[Relocation],
    labels: &mut Labels,
    name: impl Fn(Reference) -> String,
) -> Option<String> {
    match relocation_in(inst, relocations) {
        Some(relocation) => {
            let name = name(relocation.reference);
            let offset = relocation.addend + (inst.next_ip32() - relocation.offset) as i32;
            Some(match relocation.reference {
                Reference::Address(_) if offset == 0 => name,
                Reference::Address(_) => format!("{name}{offset:+}"),
                Reference::ThreadLocal(_) => format!("{name}@TLSGD"),
                Reference::Slot(_) | Reference::Callee(_) | Reference::Helper(_) => {
                    format!("{name}@GOTPCREL")
                }
            })
        }
        None if inst.op0_kind() == OpKind::NearBranch64 => Some(labels.at(inst.near_branch64())),
        None => inst.is_ip_rel_memory_operand().then(|| labels.at(inst.ip_rel_memory_address())),
    }
}

/// The text for each instruction's address operand, by where the instruction is.
struct Operands(BTreeMap<u64, String>);

impl SymbolResolver for Operands {
    fn symbol(
        &mut self,
        inst: &Instruction,
        _: u32,
        operand: Option<u32>,
        address: u64,
        _: u32,
    ) -> Option<SymbolResult<'_>> {
        let is_address = matches!(inst.op_kind(operand?), OpKind::Memory | OpKind::NearBranch64);
        let text = self.0.get(&inst.ip()).filter(|_| is_address)?;
        Some(SymbolResult::with_str(address, text))
    }
}

fn formatter(operands: Operands) -> GasFormatter {
    let mut formatter = GasFormatter::with_options(Some(Box::new(operands)), None);
    let options = formatter.options_mut();
    options.set_rip_relative_addresses(true);
    options.set_first_operand_char_index(8);
    options.set_space_after_operand_separator(true);
    options.set_uppercase_hex(false);
    formatter
}
