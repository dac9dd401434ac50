//! Machine code as assembly text. It is decoded from the bytes, so it shows what really runs.

use std::collections::BTreeSet;
use std::fmt::Write;

use gimli::write::CallFrameInstruction;

use super::handlers::Field;
use super::target::Target;
use super::{Code, HandlerTable, Note, Reference};

pub(super) fn listing<T: Target>(
    code: &Code,
    prefix: &str,
    name: impl Fn(Reference) -> String,
) -> String {
    let data = code.notes.iter().filter(|(_, note)| !matches!(note, Note::Source(_)));
    let data: Vec<_> = data.map(|(offset, note)| (*offset as usize, note)).collect();
    let end = data.first().map_or(code.bytes.len(), |&(offset, _)| offset);
    let mut labels = Labels { prefix, used: BTreeSet::new() };
    let insts = T::disassemble(&code.bytes[..end], &code.relocations, &mut labels, &name);
    let mut tail = data_text(code, &data, &mut labels);
    tail.extend(code.handlers.as_ref().map(|table| handlers_text(table, &mut labels, &name)));

    let mut out = String::new();
    let mut notes = code.notes.iter().peekable();
    let mut lines = code.lines.iter().enumerate().peekable();
    let mut frames = code.cfi.instructions(T::DWARF).into_iter().peekable();
    for (offset, text) in insts {
        // A change of the frame stands beside the instruction that made it, to keep the code legible.
        while let Some((_, change)) = frames.next_if(|it| u64::from(it.0) <= offset) {
            out.pop();
            _ = writeln!(out, "; {}", cfi_directive(&change));
        }
        if labels.used.contains(&offset) {
            _ = writeln!(out, "{}:", labels.at(offset));
        }
        while let Some((_, Note::Source(ir))) = notes.next_if(|it| u64::from(it.0) <= offset) {
            ir.lines().for_each(|line| _ = writeln!(out, "\t\t\t\t\t\t{} {line}", T::COMMENT));
        }
        while let Some((index, line)) = lines.next_if(|(_, it)| u64::from(it.offset) <= offset) {
            let (file, line, column) = line.position.place();
            let flag = if index == 1 { " prologue_end" } else { "" };
            _ = writeln!(out, "\t.loc {} {line} {column}{flag}", u64::from(file) + 1);
        }
        _ = writeln!(out, "\t{text}");
    }
    out + &tail
}

pub(crate) struct Labels<'a> {
    prefix: &'a str,
    used: BTreeSet<u64>,
}

impl Labels<'_> {
    /// The label for an offset in the function.
    pub fn at(&mut self, offset: u64) -> String {
        self.used.insert(offset);
        format!("{}{offset:x}", self.prefix)
    }
}

#[expect(clippy::wildcard_enum_match_arm, reason = "it chooses no instruction")]
fn cfi_directive(instruction: &CallFrameInstruction) -> String {
    match instruction {
        CallFrameInstruction::Cfa(base, offset) => format!(".cfi_def_cfa {},{offset}", base.0),
        CallFrameInstruction::CfaOffset(offset) => format!(".cfi_def_cfa_offset {offset}"),
        CallFrameInstruction::Offset(saved, offset) => format!(".cfi_offset {},{offset}", saved.0),
        CallFrameInstruction::Restore(saved) => format!(".cfi_restore {}", saved.0),
        _ => unreachable!("a frame is described without `{instruction:?}`"),
    }
}

/// The distances are between labels, as an assembler may choose other encodings than ours.
fn handlers_text(
    table: &HandlerTable,
    labels: &mut Labels,
    name: impl Fn(Reference) -> String,
) -> String {
    let label = format!("{}handlers", labels.prefix);
    let mut out = format!("\t.cfi_personality 0x9b,{label}\n");
    _ = writeln!(
        out,
        "\t.set {label}_data,{label}+{}\n\t.cfi_lsda 0x1b,{label}_data",
        HandlerTable::DATA
    );
    _ = writeln!(out, "\t.pushsection {},\"aw\"\n\t.balign 8\n{label}:", HandlerTable::SECTION);
    let mut written = 0;
    for &(at, field) in &table.fields {
        out += &bytes_text(&table.bytes[written..at as usize]);
        let (size, value) = match field {
            Field::Address(symbol) => (8, name(Reference::Address(symbol))),
            Field::Distance(from, to) => {
                (4, format!("{}-{}", labels.at(to.into()), labels.at(from.into())))
            }
        };
        _ = writeln!(out, "\t.{size}byte {value}");
        written = at as usize + size;
    }
    out + &bytes_text(&table.bytes[written..]) + "\t.popsection\n"
}

fn bytes_text(bytes: &[u8]) -> String {
    let numbers: Vec<_> = bytes.iter().map(u8::to_string).collect();
    if bytes.is_empty() { String::new() } else { format!("\t.byte {}\n", numbers.join(",")) }
}

/// The constants and jump tables after the code.
fn data_text(code: &Code, data: &[(usize, &Note)], labels: &mut Labels) -> String {
    let mut out = String::new();
    let ends = data.iter().skip(1).map(|&(offset, _)| offset).chain([code.bytes.len()]);
    for (&(start, note), end) in data.iter().zip(ends) {
        let label = labels.at(start as u64);
        let align = if matches!(note, Note::Vector) { 16 } else { 4 };
        _ = writeln!(out, "\t.balign {align}\n{label}:");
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
