//! Tiny, a small language on irtool. `examples/tour.tiny` shows it.
//!
//! ```text
//! source ─lexer→ tokens ─parser→ syntax tree ─lower→ Module ─session→ passes and an engine
//! ```

mod ctrl_c;
mod heap;
mod lexer;
mod lower;
mod parser;
mod session;
mod value;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use irtool::{Error, Result};

use session::{Session, Settings};

const USAGE: &str =
    "usage: tiny [-engine=ENGINE] [-print-ir] [-gc-stress] [FILE]; with no file it is interactive";

fn main() -> ExitCode {
    run().unwrap_or_else(report)
}

fn run() -> Result<ExitCode> {
    let mut settings = Settings::default();
    let mut file = None;
    for argument in std::env::args_os().skip(1) {
        let text = argument.to_string_lossy();
        match text.strip_prefix("-engine=") {
            Some(name) => settings.kind = name.parse()?,
            None if text == "-print-ir" => settings.prints_ir = true,
            None if text == "-gc-stress" => settings.stresses_heap = true,
            None if file.is_none() && !text.starts_with('-') => file = Some(argument),
            None => return Err(Error::new(format!("unexpected `{text}`")).with_help(USAGE)),
        }
    }
    let mut session = Session::new(settings)?;
    let Some(file) = file else { return interact(&mut session) };
    let name = file.to_string_lossy();
    let source = std::fs::read_to_string(&file)
        .map_err(|error| Error::new(format!("cannot read `{name}`: {error}")))?;
    session.run(&source, &name).map(|()| ExitCode::SUCCESS)
}

/// Runs each line as soon as its braces are closed, and goes on after an error.
fn interact(session: &mut Session) -> Result<ExitCode> {
    let mut status = ExitCode::SUCCESS;
    for number in 1.. {
        let source = read_input().map_err(|error| Error::new(error.to_string()))?;
        if source.is_empty() {
            break;
        }
        status =
            session.run(&source, &format!("<input {number}>")).map_or_else(report, |()| status);
    }
    Ok(status)
}

fn read_input() -> io::Result<String> {
    let mut source = String::new();
    loop {
        if io::stdin().is_terminal() {
            eprint!("{} ", if source.is_empty() { ">" } else { "." });
        }
        let has_ended = io::stdin().read_line(&mut source)? == 0;
        let count = |brace| lexer::tokens(&source, "").iter().filter(|it| it.text == brace).count();
        if has_ended || count("{") <= count("}") {
            return Ok(source);
        }
    }
}

fn report(error: Error) -> ExitCode {
    eprintln!("{error}");
    ExitCode::FAILURE
}
