//! Machine code as text in AT&T syntax. It is decoded from the bytes, so it shows what really runs.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use iced_x86::{
    Decoder, DecoderOptions, Formatter, GasFormatter, Instruction, OpKind, SymbolResolver,
    SymbolResult,
};

use crate::exec::native::{Code, Note, Reference};

/// `prefix` starts each label, and `name` tells how to write what is outside the function.
pub(crate) fn disassemble(code: &Code, prefix: &str, name: impl Fn(Reference) -> String) -> String {
    let data = code.notes.iter().filter(|(_, note)| !matches!(note, Note::Source(_)));
    let data: Vec<_> = data.map(|(offset, note)| (*offset as usize, note)).collect();
    let end = data.first().map_or(code.bytes.len(), |&(offset, _)| offset);
    let insts: Vec<_> =
        Decoder::new(64, &code.bytes[..end], DecoderOptions::NONE).into_iter().collect();

    let mut labels = Labels { prefix, used: BTreeSet::new() };
    let operand = |inst: &Instruction| Some((inst.ip(), target(inst, code, &mut labels, &name)?));
    let mut formatter = formatter(Operands(insts.iter().filter_map(operand).collect()));
    let tail = data_text(code, &data, &mut labels);

    let (mut out, mut notes) = (String::new(), code.notes.iter().peekable());
    for inst in &insts {
        if labels.used.contains(&inst.ip()) {
            _ = writeln!(out, "{}:", labels.at(inst.ip()));
        }
        while let Some((_, Note::Source(text))) = notes.next_if(|it| u64::from(it.0) <= inst.ip()) {
            text.lines().for_each(|line| _ = writeln!(out, "\t\t\t\t\t\t# {line}"));
        }
        out.push('\t');
        formatter.format(inst, &mut out);
        out.push('\n');
    }
    out + &tail
}

struct Labels<'a> {
    prefix: &'a str,
    used: BTreeSet<u64>,
}

impl Labels<'_> {
    fn at(&mut self, offset: u64) -> String {
        self.used.insert(offset);
        format!("{}{offset:x}", self.prefix)
    }
}

/// The text for the address that `inst` holds, if it holds one.
fn target(
    inst: &Instruction,
    code: &Code,
    labels: &mut Labels,
    name: impl Fn(Reference) -> String,
) -> Option<String> {
    let next = code.relocations.partition_point(|it| u64::from(it.offset) < inst.ip());
    match code.relocations.get(next).filter(|it| u64::from(it.offset) < inst.next_ip()) {
        Some(relocation) => {
            let name = name(relocation.reference);
            let offset = relocation.addend + (inst.next_ip32() - relocation.offset) as i32;
            Some(match relocation.reference {
                Reference::Address(_) if offset == 0 => name,
                Reference::Address(_) => format!("{name}{offset:+}"),
                _ => format!("{name}@GOTPCREL"),
            })
        }
        None if inst.op0_kind() == OpKind::NearBranch64 => Some(labels.at(inst.near_branch64())),
        None => inst.is_ip_rel_memory_operand().then(|| labels.at(inst.ip_rel_memory_address())),
    }
}

/// The constants and jump tables after the code.
fn data_text(code: &Code, data: &[(usize, &Note)], labels: &mut Labels) -> String {
    let mut out = String::new();
    let ends = data.iter().skip(1).map(|&(offset, _)| offset).chain([code.bytes.len()]);
    for (&(start, note), end) in data.iter().zip(ends) {
        let label = labels.at(start as u64);
        _ = writeln!(out, "\t.balign 4\n{label}:");
        for &word in code.bytes[start..end].as_chunks::<4>().0 {
            _ = match (note, i32::from_le_bytes(word)) {
                (Note::Table, distance) => {
                    let to = labels.at((start as u64).wrapping_add_signed(distance.into()));
                    writeln!(out, "\t.long {to}-{label}")
                }
                (_, bits) => writeln!(out, "\t.long {bits:#x}"),
            };
        }
    }
    out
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
    options.set_signed_immediate_operands(true);
    formatter
}
