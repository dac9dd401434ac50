//! What is kept about each trace, for people to read.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// A trace that an engine compiled. It displays as `-print-traces` shows it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TraceLog {
    /// Its name as an IR function. A trace that has grown is compiled again, under a new name.
    pub name: String,
    /// The function that holds its loop.
    pub function: String,
    /// Whether it is all of a loop that traced badly, and not recorded paths.
    pub is_whole_loop: bool,
    /// The guest's position at which it starts, if it follows an interpreter's guest.
    pub position: Option<u64>,
    /// For such a trace: where another hint would help, and why it was dropped.
    pub notes: Vec<String>,
    /// Its IR as it was recorded.
    pub before: String,
    /// Its IR after the trace passes.
    pub after: String,
    /// Its exits, by the number that it returns for each.
    pub exits: Vec<ExitLog>,
}

/// A way out of a trace.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ExitLog {
    /// What makes the trace leave.
    pub kind: &'static str,
    /// The block and function in which the VM goes on.
    pub target: String,
    pub(super) taken: Arc<AtomicU64>,
}

impl ExitLog {
    /// How often the exit has been taken.
    pub fn taken(&self) -> u64 {
        self.taken.load(Ordering::Relaxed)
    }
}

impl fmt::Display for TraceLog {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { name, function, before, after, .. } = self;
        let how = match self.position {
            Some(position) => &format!("from position {position:#x}"),
            None if self.is_whole_loop => "a whole loop",
            None => "recorded",
        };
        writeln!(out, "; *** Trace @{name} in @{function}, {how} ***")?;
        self.notes.iter().try_for_each(|note| writeln!(out, "; note: {}", note.escape_debug()))?;
        out.write_str(before)?;
        write!(out, "; *** Trace @{name}, optimized ***\n{after}")?;
        for (number, exit) in self.exits.iter().enumerate() {
            writeln!(
                out,
                "; exit {number} {} to {}: taken {} times",
                exit.kind,
                exit.target,
                exit.taken()
            )?;
        }
        Ok(())
    }
}
