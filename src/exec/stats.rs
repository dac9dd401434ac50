//! What an engine has done.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

/// What an engine has done so far. It displays as the lines of `-stats`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Stats {
    /// Functions translated to bytecode.
    pub functions_translated: u64,
    /// Loops for which a path was recorded and compiled.
    pub traces: u64,
    /// Paths that were added to a trace from a hot exit.
    pub side_traces: u64,
    /// Loops that were compiled whole, and entered from the VM.
    pub whole_loops: u64,
    /// How often traces were left, by the kind of exit.
    pub exits_taken: BTreeMap<&'static str, u64>,
    /// How often a recording was dropped, by the reason.
    pub recordings_given_up: BTreeMap<&'static str, u64>,
    /// How often each thing happened to the guest of an interpreter with hints, by its description.
    pub guest_events: BTreeMap<String, u64>,
    /// Functions compiled to machine code.
    pub functions_compiled: u64,
    /// How often one was compiled again, with what it had been seen to do.
    pub(super) functions_reoptimized: u64,
    /// The bytes of all machine code.
    pub code_size: u64,
    /// The time spent optimizing and compiling while the program waited.
    pub compile_time: Duration,
    /// The rest of the time spent in calls, but for those by a handle. Very short calls are only sampled.
    pub run_time: Duration,
}

impl fmt::Display for Stats {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut line =
            |amount: &dyn fmt::Display, what: &str| writeln!(out, "{amount:>10} engine - {what}");
        let millis = |time: Duration| format!("{:.3}", time.as_secs_f64() * 1e3);
        line(&self.functions_translated, "functions translated to bytecode")?;
        line(&self.functions_compiled, "functions compiled")?;
        if self.functions_reoptimized > 0 {
            line(&self.functions_reoptimized, "functions compiled again, with a profile")?;
        }
        line(&self.whole_loops, "loops compiled whole")?;
        line(&self.traces, "traces")?;
        line(&self.side_traces, "side traces")?;
        for (kind, count) in self.exits_taken.iter().filter(|&(_, &count)| count > 0) {
            line(count, &format!("exits taken {kind}"))?;
        }
        for (reason, count) in &self.recordings_given_up {
            line(count, &format!("recordings given up: {reason}"))?;
        }
        for (event, count) in &self.guest_events {
            line(count, event)?;
        }
        line(&self.code_size, "bytes of machine code")?;
        line(&millis(self.compile_time), "ms compiling")?;
        line(&millis(self.run_time), "ms running")
    }
}
