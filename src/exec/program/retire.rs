//! Freeing replaced and removed definitions, once no thread can be running them.
//!
//! An interpreter counts a reference to what it runs, but machine code cannot. So a definition waits:
//!
//! | For | Until |
//! |---|---|
//! | Another thread | Each visit that began before the replacement has ended. |
//! | This thread, in a host function | No word on its stack points into the code. |
//! | A thread that came in by a raw address | The program is dropped, but only the code of an exposed entry waits so long. |

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::body::Internals;
use super::{Definition, Entry};
use crate::exec::system::{self, Code, Epoch, OwnFrames, Process};

/// Searching so many bytes of the stack costs less than making one definition did.
const BYTES_PER_DEFINITION: usize = 16 << 10;

/// Above these, AArch64 may keep a signature of a return address.
const ADDRESS_BITS: usize = usize::MAX >> if cfg!(target_vendor = "apple") { 17 } else { 16 };

#[derive(Default)]
pub(super) struct Retired {
    /// The oldest first.
    waiting: VecDeque<(Epoch, Garbage)>,
    kept_code: Vec<Arc<Code>>,
    /// How many have been added since the last search of a stack.
    unsearched: usize,
}

/// Dropping it may run the embedder's code, so no lock is held then.
pub(super) struct Garbage {
    pub entry: Arc<Entry>,
    pub definition: Option<Definition>,
    /// Those that the entry's name kept alive.
    pub internals: Option<Arc<Internals>>,
}

impl Retired {
    /// The definition must have been replaced already.
    pub fn add(&mut self, garbage: Garbage) {
        self.waiting.push_back((Epoch::next(), garbage));
        self.unsearched += 1;
    }

    /// Takes all that can be dropped. If `may_switch_stacks`, a thread's frames can be anywhere.
    #[must_use]
    pub fn collect(&mut self, process: &Process, may_switch_stacks: bool) -> Vec<Garbage> {
        if self.waiting.is_empty() {
            return Vec::new();
        }
        let oldest = system::oldest_other_visit(process);
        let ripe = self.waiting.partition_point(|(epoch, _)| oldest.is_none_or(|it| *epoch <= it));
        let garbage = match system::own_frames(process) {
            OwnFrames::None => self.waiting.drain(..ripe).map(|(_, garbage)| garbage).collect(),
            OwnFrames::Within(frames) if !may_switch_stacks => self.take_unless_in(frames, ripe),
            OwnFrames::Within(_) | OwnFrames::Unknown => Vec::new(),
        };
        let is_kept = |it: &&Garbage| may_switch_stacks || it.entry.is_exposed();
        self.kept_code.extend(garbage.iter().filter(is_kept).filter_map(Garbage::code).cloned());
        garbage
    }

    /// Takes those of the first `ripe` that no frame is running.
    fn take_unless_in(&mut self, frames: Range<usize>, ripe: usize) -> Vec<Garbage> {
        // Those that were found in use before are looked at again.
        let cost = frames.len() + ripe * size_of::<Garbage>();
        if ripe == 0 || cost > self.unsearched * BYTES_PER_DEFINITION {
            return Vec::new();
        }
        self.unsearched = 0;
        // SAFETY: the range is in this thread's stack. What a word means does not matter.
        let read = |at| unsafe { std::ptr::with_exposed_provenance::<usize>(at).read_volatile() };
        let mut words: Vec<_> =
            frames.step_by(size_of::<usize>()).map(|at| read(at) & ADDRESS_BITS).collect();
        words.sort_unstable();
        let (running, free): (Vec<_>, _) =
            self.waiting.drain(..ripe).partition(|(_, garbage)| garbage.may_run(&words));
        running.into_iter().rev().for_each(|item| self.waiting.push_front(item));
        free.into_iter().map(|(_, garbage)| garbage).collect()
    }
}

impl Garbage {
    fn code(&self) -> Option<&Arc<Code>> {
        self.definition.as_ref()?.code()
    }

    /// Whether a frame with these sorted words may belong to it.
    fn may_run(&self, words: &[usize]) -> bool {
        // A thunk leaves no frame of its own, and another function than this may be using the internals.
        if matches!(self.definition, Some(Definition::Host(_))) || self.internals.is_some() {
            return true;
        }
        if matches!(&self.definition, Some(Definition::Ir(body)) if body.may_leave_for_internals())
        {
            return true;
        }
        self.code().map(|code| code.addresses()).is_some_and(|code| {
            // A call may be the last instruction.
            let next = words.get(words.partition_point(|&word| word <= code.start));
            next.is_some_and(|&word| word <= code.end)
        })
    }
}
