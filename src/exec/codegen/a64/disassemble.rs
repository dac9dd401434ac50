//! Instructions as text.

use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{InstDecoder, Instruction, Opcode, Operand, ShiftStyle};

use super::encode::{Part, adds_uxtw};
use super::link::word_at;
use crate::exec::codegen::listing::Labels;
use crate::exec::codegen::{Reference, Relocation};

pub(super) fn disassemble(
    bytes: &[u8],
    relocations: &[Relocation],
    labels: &mut Labels,
    name: impl Fn(Reference) -> String,
) -> Vec<(u64, String)> {
    let mut relocations = relocations.iter().peekable();
    let line = |at: usize| {
        let Some(inst) = decode(word_at(bytes, at)) else {
            return (at as u64, format!(".inst   {:#x}", word_at(bytes, at)));
        };
        let text = match relocations.next_if(|it| it.offset as usize == at) {
            Some(relocation) => linked(&inst, Part::of(word_at(bytes, at)), relocation, &name),
            None => labelled(&inst, at as u64, labels),
        };
        let (mnemonic, operands) = text.split_once(' ').unwrap_or((&text, ""));
        // The decoder calls the `dup` of a lane `mov`, which no assembler takes.
        let mnemonic = if inst.opcode == Opcode::DUP { "dup" } else { mnemonic };
        (at as u64, format!("{mnemonic:7} {operands}").trim_end().into())
    };
    (0..bytes.len()).step_by(4).map(line).collect()
}

fn decode(word: u32) -> Option<Instruction> {
    let mut inst = InstDecoder::default().decode(&mut U8Reader::new(&word.to_le_bytes())).ok()?;
    // The decoder calls the `uxtw` of an addition `lsl`, which is another instruction or none.
    let has_uxtw = adds_uxtw(word);
    for operand in &mut inst.operands {
        if let (Operand::RegShift(style, ..), true) = (operand, has_uxtw) {
            *style = ShiftStyle::UXTW;
        }
    }
    Some(inst)
}

/// With a label in place of a distance.
fn labelled(inst: &Instruction, at: u64, labels: &mut Labels) -> String {
    let distance =
        |it: &Operand| if let Operand::PCOffset(bytes) = *it { Some(bytes) } else { None };
    match inst.operands.iter().find_map(distance) {
        Some(distance) => with_last(inst, &labels.at(at.wrapping_add_signed(distance))),
        // To an assembler, a shift of zero asks for another encoding.
        None => inst.to_string().replace("xtw #0]", "xtw]"),
    }
}

/// With a symbol in place of the zero that the linker will overwrite.
fn linked(
    inst: &Instruction,
    part: Part,
    relocation: &Relocation,
    name: impl Fn(Reference) -> String,
) -> String {
    let address = match relocation.addend {
        0 => name(relocation.reference),
        addend => format!("{}{addend:+}", name(relocation.reference)),
    };
    let is_descriptor = matches!(relocation.reference, Reference::ThreadLocal(_));
    let (page, low) = match relocation.reference {
        Reference::Slot(_) => (":got:", ":got_lo12:"),
        Reference::ThreadLocal(_) => (":tlsdesc:", ":tlsdesc_lo12:"),
        Reference::Address(_) | Reference::Callee(_) | Reference::Helper(_) => ("", ":lo12:"),
    };
    match part {
        Part::Call if is_descriptor => format!(".tlsdesccall {address}\n\t{inst}"),
        Part::Call | Part::Jump => with_last(inst, &address),
        Part::Page => with_last(inst, &format!("{page}{address}")),
        Part::InPage(None) => {
            format!("add {}, {}, {low}{address}", inst.operands[0], inst.operands[1])
        }
        Part::InPage(Some(_)) => inst.to_string().replace(']', &format!(", {low}{address}]")),
    }
}

fn with_last(inst: &Instruction, operand: &str) -> String {
    let text = inst.to_string();
    format!("{} {operand}", text.rsplit_once(' ').map_or(&*text, |(rest, _)| rest))
}
