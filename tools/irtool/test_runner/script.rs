//! Reads a test's `RUN:` and `XFAIL:` lines.

use super::shell::{self, Pipeline};
use crate::failure::Failure;
use crate::source::{Place, Source, split_comment_marks};

pub struct Script {
    pub runs: Vec<Run>,
    pub expects_failure: bool,
    /// What stands before the first `RUN:`, and so how a comment starts in this file.
    pub comment_marks: String,
}

/// One `RUN:` line, with its continuations.
pub struct Run {
    pub place: Place,
    pub pipelines: Vec<Pipeline>,
}

impl Script {
    pub fn parse(source: &Source) -> Result<Self, Failure> {
        let mut script =
            Self { runs: Vec::new(), expects_failure: false, comment_marks: "".into() };
        let mut unfinished: Option<(Place, String)> = None;
        for (line, text) in source.text.lines().enumerate() {
            let (marks, rest) = split_comment_marks(text);
            let place = Place { line, offset: marks.len() };
            if let Some(command) = rest.strip_prefix("RUN:") {
                if script.runs.is_empty() {
                    script.comment_marks = marks.into();
                }
                let (place, mut whole) = unfinished.take().unwrap_or((place, String::new()));
                whole += command.trim_end();
                if let Some(start) = whole.strip_suffix('\\') {
                    unfinished = Some((place, start.into()));
                } else {
                    let pipelines = shell::parse(&whole).map_err(|m| source.error(place, m))?;
                    script.runs.push(Run { place, pipelines });
                }
            } else if let Some(conditions) = rest.strip_prefix("XFAIL:") {
                script.expects_failure |= holds(conditions).map_err(|m| source.error(place, m))?;
            } else if let Some(word) = ["RUN", "XFAIL"].iter().find(|word| lacks_colon(rest, word))
            {
                return Err(source.error(place, format!("`{word}` needs a colon right after it")));
            }
        }
        if let Some((place, _)) = unfinished {
            return Err(source.error(place, "this RUN line ends in `\\`, but none continues it"));
        }
        if script.runs.is_empty() {
            let advice = "no RUN line; add one, or move the file into a folder named `inputs`";
            return Err(source.error(Place { line: 0, offset: 0 }, advice));
        }
        Ok(script)
    }
}

fn lacks_colon(comment: &str, word: &str) -> bool {
    let Some(rest) = comment.strip_prefix(word) else { return false };
    rest.is_empty() || rest.trim_start().starts_with([':', ';', '*']) || rest.contains("%s")
}

/// Whether any of an `XFAIL:` line's conditions is true of this host.
fn holds(conditions: &str) -> Result<bool, String> {
    const KNOWN: [&str; 6] = ["x86_64", "aarch64", "riscv64", "linux", "macos", "windows"];
    let host = ["*", "", std::env::consts::ARCH, std::env::consts::OS];
    conditions.split(',').map(str::trim).try_fold(false, |any, condition| {
        if host.contains(&condition) || KNOWN.contains(&condition) {
            Ok(any || host.contains(&condition))
        } else {
            Err(format!("unknown condition `{condition}`; use `*` or one of {}", KNOWN.join(", ")))
        }
    })
}
