//! A solver as a child process, which answers one query after another.

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use crate::{Error, Result};

/// What the solver is told to print after each answer.
const END: &str = "end-of-answer";

pub(super) struct Process {
    child: Child,
    input: Sender<String>,
    output: Receiver<String>,
}

impl Process {
    /// A bare `z3` or `cvc5` gets the options with which it reads SMT-LIB from its standard input.
    /// It also gets a time limit just past ours, so that it ends by itself if this process is killed.
    pub fn start(command: &[String], limit: Duration) -> Result<Self> {
        let (program, args) =
            command.split_first().ok_or_else(|| Error::new("no solver is named"))?;
        let name = Path::new(program).file_name().unwrap_or_default().to_string_lossy();
        let milliseconds = (limit.as_millis() + 5_000).min(i32::MAX as u128);
        let usual = match args {
            // Its older solver for arithmetic is far quicker on large coefficients.
            [] if name.starts_with("z3") => format!("-in smt.arith.solver=2 -t:{milliseconds}"),
            [] if name.starts_with("cvc") => {
                format!("--lang=smt2 --incremental --tlimit-per={milliseconds}")
            }
            _ => String::new(),
        };
        let mut command = Command::new(program);
        command
            .args(args)
            .args(usual.split_whitespace())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut child = command.spawn().map_err(|error| cannot_start(program, &error))?;
        let (mut stdin, stdout) =
            child.stdin.take().zip(child.stdout.take()).expect("both are piped");

        // Either pipe may block for as long as the solver thinks, so each has a thread.
        let ((input, scripts), (lines, output)) = (mpsc::channel::<String>(), mpsc::channel());
        std::thread::spawn(move || {
            scripts.iter().try_for_each(|it| stdin.write_all(it.as_bytes()))
        });
        std::thread::spawn(move || {
            BufReader::new(stdout)
                .lines()
                .map_while(io::Result::ok)
                .try_for_each(|it| lines.send(it))
        });
        Ok(Self { child, input, output })
    }

    /// What the solver prints for `script`, unless that takes too long. It must then be dropped.
    pub fn ask(&mut self, script: &str, limit: Duration) -> Result<Option<String>> {
        let (start, mut answer) = (Instant::now(), String::new());
        _ = self.input.send(format!("{script}(echo \"{END}\")\n"));
        loop {
            match self.output.recv_timeout(limit.saturating_sub(start.elapsed())) {
                Ok(line) if line.contains(END) => return Ok(Some(answer)),
                Ok(line) => answer += &(line + "\n"),
                Err(RecvTimeoutError::Timeout) => return Ok(None),
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Error::new(format!("the solver has ended. {answer}").trim_end()));
                }
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn cannot_start(program: &str, error: &io::Error) -> Error {
    Error::new(format!("cannot start the solver `{program}`: {error}"))
        .with_help(
            "install Z3, with `apt install z3`, `brew install z3` or `pip install z3-solver`",
        )
        .with_help("or name another solver that reads SMT-LIB, as in `-solver=cvc5`")
}
