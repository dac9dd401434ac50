//! Puts the pieces of a function together, and gives each jump the shortest form that reaches.
//!
//! The bytes are written without jumps and padding. Those are noted as marks between the bytes, and
//! sized once all distances are known.

use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynasmApi, VecAssembler};

use super::inst::Condition;
use crate::exec::native::{Code, Note, Reference, Relocation, TrapSite};
use crate::ir::{Position, Trap};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Label(u32);

pub(super) struct Assembler {
    pub bytes: VecAssembler<X64Relocation>,
    /// Each with the number of bytes before it.
    marks: Vec<(u32, Mark)>,
    labels: u32,
    /// One for each [`Mark::Note`].
    notes: Vec<Note>,
}

#[derive(Clone, Copy)]
pub(super) enum Mark {
    Label(Label),
    /// Pads to a multiple of the first number, if that takes no more bytes than the second.
    Align(u32, u32),
    Jump {
        condition: Option<Condition>,
        target: Label,
        is_short: bool,
    },
    /// The four bytes that start `back` bytes ago hold the distance from here to `to`, plus `offset`.
    Distance {
        to: Destination,
        offset: i32,
        back: u8,
    },
    /// The last four bytes hold the distance from a table to a label.
    Entry {
        table: Label,
        target: Label,
    },
    /// The call that returns here reports a trap.
    Trap(Trap, Option<Position>),
    Note,
}

#[derive(Clone, Copy)]
pub(super) enum Destination {
    Inside(Label),
    Outside(Reference),
}

impl Assembler {
    pub fn new() -> Self {
        Self { bytes: VecAssembler::new(0), marks: Vec::new(), labels: 0, notes: Vec::new() }
    }

    pub fn new_label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    pub fn mark(&mut self, mark: Mark) {
        self.marks.push((self.bytes.offset().0 as u32, mark));
    }

    pub fn note(&mut self, note: Note) {
        self.notes.push(note);
        self.mark(Mark::Note);
    }

    pub fn jump(&mut self, condition: Option<Condition>, target: Label) {
        self.mark(Mark::Jump { condition, target, is_short: true });
    }

    /// Aligns what follows where that is cheap, and gives the number of the mark.
    pub fn align_loop(&mut self) -> usize {
        self.mark(Mark::Align(16, 9));
        self.marks.len() - 1
    }

    /// If the code since that mark can be fetched in one piece, pads just when it would not be.
    pub fn keep_together(&mut self, mark: usize) {
        const WINDOW: u32 = 32;
        let marks: u32 = self.marks[mark + 1..].iter().map(|&(at, it)| size(it, at)).sum();
        let len = self.bytes.offset().0 as u32 - self.marks[mark].0 + marks;
        if (1..=WINDOW).contains(&len) {
            self.marks[mark].1 = Mark::Align(WINDOW, len - 1);
        }
    }

    pub fn finish(mut self) -> Code {
        let labels = self.relax();
        let bytes = self.bytes.finalize().expect("no label of dynasm's is used");
        let mut code = Code::default();
        let (mut copied, mut notes) = (0, self.notes.into_iter());
        for (at, mark) in self.marks {
            code.bytes.extend(&bytes[copied..at as usize]);
            copied = at as usize;
            match mark {
                Mark::Note => {
                    code.notes.extend(notes.next().map(|it| (code.bytes.len() as u32, it)))
                }
                _ => write_mark(&mut code, mark, |label| labels[label.0 as usize] as i32),
            }
        }
        code.bytes.extend(&bytes[copied..]);
        code
    }

    /// Lengthens the jumps that do not reach, until all do. Gives the offset of each label.
    fn relax(&mut self) -> Vec<u32> {
        /// After this many rounds every jump is made long, so that the time stays linear.
        const MAX_ROUNDS: usize = 12;
        let mut labels = vec![0; self.labels as usize];
        let mut ends = vec![0; self.marks.len()];
        for round in 1.. {
            let mut added = 0;
            for (&(at, mark), end) in self.marks.iter().zip(&mut ends) {
                added += size(mark, at + added);
                *end = at + added;
                if let Mark::Label(label) = mark {
                    labels[label.0 as usize] = *end;
                }
            }
            let mut grew = false;
            for ((_, mark), &end) in self.marks.iter_mut().zip(&ends) {
                if let Mark::Jump { target, is_short: is_short @ true, .. } = mark {
                    let distance = i64::from(labels[target.0 as usize]) - i64::from(end);
                    *is_short = i8::try_from(distance).is_ok() && round < MAX_ROUNDS;
                    grew |= !*is_short;
                }
            }
            if !grew {
                break;
            }
        }
        labels
    }
}

/// How many bytes a mark adds at `offset`.
fn size(mark: Mark, offset: u32) -> u32 {
    match mark {
        Mark::Align(to, most) => {
            Some(offset.next_multiple_of(to) - offset).filter(|&len| len <= most).unwrap_or(0)
        }
        Mark::Jump { is_short: true, .. } => 2,
        Mark::Jump { condition, .. } => 5 + u32::from(condition.is_some()),
        _ => 0,
    }
}

fn write_mark(code: &mut Code, mark: Mark, offset_of: impl Fn(Label) -> i32) {
    let here = code.bytes.len();
    let len = size(mark, here as u32);
    let mut patch = |back: u8, value: i32| {
        code.bytes[here - usize::from(back)..][..4].copy_from_slice(&value.to_le_bytes());
    };
    match mark {
        Mark::Label(_) | Mark::Note => {}
        Mark::Align(..) => pad(&mut code.bytes, len as usize),
        Mark::Jump { condition, target, is_short } => {
            match (condition, is_short) {
                (None, true) => code.bytes.push(0xeb),
                (None, false) => code.bytes.push(0xe9),
                (Some(condition), true) => code.bytes.push(0x70 + condition.0),
                (Some(condition), false) => code.bytes.extend([0x0f, 0x80 + condition.0]),
            }
            let distance = offset_of(target) - (here as i32 + len as i32);
            code.bytes.extend(&distance.to_le_bytes()[..if is_short { 1 } else { 4 }]);
        }
        Mark::Distance { to: Destination::Inside(label), offset, back } => {
            patch(back, offset_of(label) + offset - here as i32);
        }
        Mark::Distance { to: Destination::Outside(reference), offset, back } => {
            let (at, addend) = (here as u32 - u32::from(back), offset - i32::from(back));
            code.relocations.push(Relocation { offset: at, reference, addend });
        }
        Mark::Entry { table, target } => patch(4, offset_of(target) - offset_of(table)),
        Mark::Trap(trap, position) => {
            code.traps.push(TrapSite { offset: here as u32, trap, position })
        }
    }
}

/// Pads with as few `nop` instructions as will do.
fn pad(bytes: &mut Vec<u8>, mut len: usize) {
    const NOPS: [&[u8]; 9] = [
        &[0x90],
        &[0x66, 0x90],
        &[0x0f, 0x1f, 0x00],
        &[0x0f, 0x1f, 0x40, 0],
        &[0x0f, 0x1f, 0x44, 0, 0],
        &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
        &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
        &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    ];
    while len > 0 {
        let nop = NOPS[len.min(NOPS.len()) - 1];
        bytes.extend(nop);
        len -= nop.len();
    }
}
