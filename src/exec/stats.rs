//! What an engine has done.

use std::fmt;
use std::time::Duration;

/// What an engine has done so far. It displays as the lines of `-stats`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Stats {
    /// Functions compiled to machine code.
    pub functions_compiled: u64,
    /// The bytes of all machine code.
    pub code_size: u64,
    /// The time spent optimizing and compiling while the program waited.
    pub compile_time: Duration,
    /// The rest of the time spent in calls.
    pub run_time: Duration,
}

impl fmt::Display for Stats {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut line =
            |amount: &dyn fmt::Display, what: &str| writeln!(out, "{amount:>10} engine - {what}");
        let millis = |time: Duration| format!("{:.3}", time.as_secs_f64() * 1e3);
        line(&self.functions_compiled, "functions compiled")?;
        line(&self.code_size, "bytes of machine code")?;
        line(&millis(self.compile_time), "ms compiling")?;
        line(&millis(self.run_time), "ms running")
    }
}
