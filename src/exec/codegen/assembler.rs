//! Puts the pieces of a function together, and gives each jump the shortest form that reaches.
//!
//! The bytes are written without jumps and padding. Those are noted as marks between the bytes, and
//! sized once all distances are known.

use std::borrow::Borrow;

use dynasmrt::{AssemblyOffset, DynasmApi};

use super::cfi::Row;
use super::handlers::CallSite;
use super::target::{LabelUse, Target};
use super::{Code, Line, Note, Reference, Relocation, ReturnPoint, TrapSite};
use crate::ir::{Inst, Position, Trap};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Label(u32);

pub(crate) struct Assembler<T: Target> {
    pub bytes: Bytes,
    /// Each with the number of bytes before it.
    marks: Vec<(u32, Mark<T::Reach>)>,
    labels: u32,
    /// One for each [`Mark::Note`].
    notes: Vec<Note>,
}

#[derive(Clone, Copy)]
pub(crate) enum Mark<Reach> {
    Label(Label),
    /// Pads to a multiple of the first number, if that takes no more bytes than the second.
    Align(u32, u32),
    /// An instruction that refers to a label, in its short form unless that does not reach.
    Reach {
        reach: Reach,
        target: Label,
        is_short: bool,
    },
    /// What starts so many bytes ago refers to something outside the function, plus the addend.
    Outside(u8, Reference, i32),
    /// The last four bytes hold the distance from a table to a label.
    Entry {
        table: Label,
        target: Label,
    },
    /// The call that returns here reports a trap.
    Trap(Trap, Option<Position>),
    /// The call that returns here has this position.
    Call(Position),
    /// The code from here on was made for this position.
    Line(Position),
    /// The frame is like this from here on.
    Frame(Row),
    /// These enclose the call of an `invoke`, whose pad is at the label. Says whether it follows a plain call.
    CallStart(Inst, Label, bool),
    CallEnd,
    Note,
}

impl<T: Target> Assembler<T> {
    /// Has room for about so many instructions, and a frame.
    pub fn with_room(insts: usize) -> Self {
        let bytes = Bytes(Vec::with_capacity(5 * insts + 64));
        Self { bytes, marks: Vec::with_capacity(insts / 2 + 16), labels: 0, notes: Vec::new() }
    }

    pub fn new_label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    pub fn mark(&mut self, mark: Mark<T::Reach>) {
        self.marks.push((self.bytes.0.len() as u32, mark));
    }

    pub fn note(&mut self, note: Note) {
        self.notes.push(note);
        self.mark(Mark::Note);
    }

    pub fn reach(&mut self, reach: impl Into<T::Reach>, target: Label) {
        self.mark(Mark::Reach { reach: reach.into(), target, is_short: true });
    }

    /// The last four bytes, unless something refers to them or to their end.
    pub fn last_word(&mut self) -> Option<&mut [u8; 4]> {
        let last = self.marks.iter().rfind(|(_, mark)| !matches!(mark, Mark::Note | Mark::Line(_)));
        self.bytes.0[last.map_or(0, |&(at, _)| at as usize)..].last_chunk_mut()
    }

    /// Aligns what follows where that is cheap, and gives the number of the mark.
    pub fn align_loop(&mut self) -> usize {
        self.mark(Mark::Align(16, T::LOOP_PADDING));
        self.marks.len() - 1
    }

    /// If the code since that mark can be fetched in one piece, pads just when it would not be.
    pub fn keep_together(&mut self, mark: usize) {
        let window = T::CODE_ALIGN as u32;
        let marks: u32 = self.marks[mark + 1..].iter().map(|&(at, it)| size(it, at)).sum();
        let len = self.bytes.0.len() as u32 - self.marks[mark].0 + marks;
        if (1..=window).contains(&len) {
            self.marks[mark].1 = Mark::Align(window, len - 1);
        }
    }

    /// Also gives where each `invoke` has ended up.
    pub(super) fn finish(mut self) -> (Code, Vec<CallSite>) {
        let (labels, added) = self.relax();
        let Bytes(bytes) = self.bytes;
        let mut code = Code::default();
        // An object keeps the code of all functions until the last is done, so none has room to spare.
        code.bytes.reserve_exact(bytes.len() + added as usize);
        let outside = self.marks.iter().filter(|(_, mark)| matches!(mark, Mark::Outside(..)));
        code.relocations.reserve_exact(outside.count());
        let mut sites = Vec::new();
        let mut copied = 0;
        let mut notes = self.notes.into_iter();
        for (at, mark) in self.marks {
            if copied < at as usize {
                code.bytes.extend(&bytes[copied..at as usize]);
                copied = at as usize;
            }
            if let Mark::Note = mark {
                code.notes.extend(notes.next().map(|it| (code.bytes.len() as u32, it)));
            }
            write_mark::<T>(&mut code, &mut sites, mark, |label| labels[label.0 as usize] as i32);
        }
        code.bytes.extend(&bytes[copied..]);
        (code, sites)
    }

    /// Lengthens the jumps that do not reach, until all do. Gives the offset of each label, and how many
    /// bytes the marks add.
    fn relax(&mut self) -> (Vec<u32>, u32) {
        /// After this many iterations every jump is made long, so that the time stays linear.
        const MAX_ITERATIONS: usize = 12;
        let mut labels = vec![0; self.labels as usize];
        let mut ends = vec![0; self.marks.len()];
        let mut added = 0;
        for iteration in 1.. {
            added = 0;
            for (&(at, mark), end) in self.marks.iter().zip(&mut ends) {
                added += size(mark, at + added);
                *end = at + added;
                if let Mark::Label(label) = mark {
                    labels[label.0 as usize] = *end;
                }
            }
            let mut grew = false;
            for ((_, mark), &end) in self.marks.iter_mut().zip(&ends) {
                if let Mark::Reach { reach, target, is_short: is_short @ true } = mark {
                    let distance = i64::from(labels[target.0 as usize]) - i64::from(end);
                    *is_short = reach.is_near(distance) && iteration < MAX_ITERATIONS;
                    grew |= !*is_short;
                }
            }
            if !grew {
                break;
            }
        }
        (labels, added)
    }
}

/// How many bytes a mark adds at `offset`.
fn size(mark: Mark<impl LabelUse>, offset: u32) -> u32 {
    match mark {
        Mark::Align(to, most) => {
            Some(offset.next_multiple_of(to) - offset).filter(|&len| len <= most).unwrap_or(0)
        }
        Mark::Reach { reach, is_short, .. } => reach.size(is_short),
        Mark::Label(_) | Mark::Outside(..) | Mark::Entry { .. } | Mark::Trap(..) | Mark::Note => 0,
        Mark::Call(_) | Mark::Line(_) => 0,
        Mark::Frame(_) | Mark::CallStart(..) | Mark::CallEnd => 0,
    }
}

fn write_mark<T: Target>(
    code: &mut Code,
    sites: &mut Vec<CallSite>,
    mark: Mark<T::Reach>,
    offset_of: impl Fn(Label) -> i32,
) {
    let here = code.bytes.len();
    let len = size(mark, here as u32);
    match mark {
        Mark::Label(_) | Mark::Note => {}
        Mark::Call(position) => code.calls.push(ReturnPoint { offset: here as u32, position }),
        Mark::Line(position) => code.lines.push(Line { offset: here as u32, position }),
        Mark::Align(..) => T::pad(&mut code.bytes, len as usize),
        Mark::Reach { reach, target, is_short } => {
            let from_end = offset_of(target) - (here as i32 + len as i32);
            reach.write(&mut code.bytes, is_short, from_end);
        }
        Mark::Outside(back, reference, addend) => {
            let offset = here as u32 - u32::from(back);
            code.relocations.push(Relocation { offset, reference, addend });
        }
        Mark::Entry { table, target } => {
            let distance = offset_of(target) - offset_of(table);
            code.bytes[here - 4..].copy_from_slice(&distance.to_le_bytes());
        }
        Mark::Frame(row) => {
            code.cfi.rows.pop_if(|&mut (at, _)| at == here as u32);
            code.cfi.rows.push((here as u32, row));
        }
        Mark::CallStart(invoke, pad, follows_call) => {
            let (start, pad) = (here as u32, offset_of(pad) as u32);
            sites.push(CallSite { invoke, start, end: start, pad, follows_call });
        }
        Mark::CallEnd => sites.last_mut().expect("the call has started").end = here as u32,
        Mark::Trap(trap, position) => {
            code.traps.push(TrapSite { offset: here as u32, trap, position })
        }
    }
}

/// What `dynasm!` writes to. Its own assemblers would keep the bytes from being read back.
#[derive(Default)]
pub(crate) struct Bytes(Vec<u8>);

impl Bytes {
    /// Appends the `len` lowest bytes of `word`. To write all four and take some back needs no loop.
    #[inline]
    pub fn push_low(&mut self, word: i32, len: u8) {
        let end = self.0.len() + usize::from(len);
        self.0.extend_from_slice(&word.to_le_bytes());
        self.0.truncate(end);
    }
}

impl DynasmApi for Bytes {
    fn offset(&self) -> AssemblyOffset {
        AssemblyOffset(self.0.len())
    }

    #[inline]
    fn push(&mut self, byte: u8) {
        self.0.push(byte);
    }

    fn align(&mut self, alignment: usize, with: u8) {
        self.0.resize(self.0.len().next_multiple_of(alignment), with);
    }
}

impl<Byte: Borrow<u8>> Extend<Byte> for Bytes {
    fn extend<T: IntoIterator<Item = Byte>>(&mut self, bytes: T) {
        self.0.extend(bytes.into_iter().map(|byte| *byte.borrow()));
    }
}
