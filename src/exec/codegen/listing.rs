//! Machine code as assembly text. It is decoded from the bytes, so it shows what really runs.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::target::Target;
use super::{Code, Note, Reference};

pub(super) fn listing<T: Target>(
    code: &Code,
    prefix: &str,
    name: impl Fn(Reference) -> String,
) -> String {
    let data = code.notes.iter().filter(|(_, note)| !matches!(note, Note::Source(_)));
    let data: Vec<_> = data.map(|(offset, note)| (*offset as usize, note)).collect();
    let end = data.first().map_or(code.bytes.len(), |&(offset, _)| offset);
    let mut labels = Labels { prefix, used: BTreeSet::new() };
    let insts = T::disassemble(&code.bytes[..end], &code.relocations, &mut labels, name);
    let tail = data_text(code, &data, &mut labels);

    let mut out = String::new();
    let mut notes = code.notes.iter().peekable();
    let mut lines = code.lines.iter().enumerate().peekable();
    for (offset, text) in insts {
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
