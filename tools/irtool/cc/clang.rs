//! Finding clang, and asking its driver what a command line comes to.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};

use tempfile::TempDir;

use super::job::Job;
use crate::failure::Failure;
use crate::programs;

pub struct Clang<'a> {
    program: PathBuf,
    mode: &'a [&'a str],
}

/// What the driver would do.
pub struct Plan {
    pub jobs: Vec<Job>,
    /// The other lines that it has printed: its version, and any warning.
    pub messages: Vec<String>,
    /// Holds what one job leaves for the next.
    _folder: Option<TempDir>,
}

impl<'a> Clang<'a> {
    pub fn find(mode: &'a [&'a str]) -> Result<Self, Failure> {
        let named = std::env::var_os("IRTOOL_CLANG").filter(|name| !name.is_empty());
        let program = named.map(PathBuf::from).or_else(newest).ok_or_else(|| {
            Failure::error(
                "there is no `clang` on the path\nhelp: install it, or name it in `IRTOOL_CLANG`",
            )
        })?;
        Ok(Self { program, mode })
    }

    /// Leaves the whole command to clang.
    pub fn run(&self, words: &[OsString]) -> Result<ExitCode, Failure> {
        let status = self.command().args(words).status().map_err(|error| self.failure(error))?;
        Ok(status.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)))
    }

    /// Gives nothing if the driver has an error, or is to run no job anyway.
    pub fn plan(&self, words: &[OsString]) -> Result<Option<Plan>, Failure> {
        if words.iter().any(|word| word == "-###") {
            return Ok(None);
        }
        let folder =
            tempfile::tempdir().map_err(|error| Failure::io(&std::env::temp_dir(), error))?;
        // With link-time optimization, the linker would generate the code.
        let (options, files) =
            words.split_at(words.iter().take_while(|&word| word != "--").count());
        let mut command = self.command();
        command.arg("-###").args(options).arg("-fno-lto").args(files);
        command.env("TMPDIR", folder.path()).stdin(Stdio::null());
        let output = command.output().map_err(|error| self.failure(error))?;
        let (jobs, messages) = read_plan(&output.stderr);
        // Before version 17, the status is 0 after an error.
        let has_failed =
            !output.status.success() || messages.iter().any(|it| it.contains(": error: "));
        let folder = Some(folder).filter(|it| jobs.iter().any(|job| job.writes_into(it.path())));
        Ok((!has_failed).then_some(Plan { jobs, messages, _folder: folder }))
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(self.mode);
        command
    }

    fn failure(&self, error: std::io::Error) -> Failure {
        Failure::error(format!("cannot run `{}`: {error}", self.program.display()))
    }
}

/// A plain `clang` is asked for its version only if it is not one of the others.
fn newest() -> Option<PathBuf> {
    let found = programs::versions("clang");
    let (numbered, plain): (Vec<_>, Vec<_>) = found.into_iter().partition(|it| it.0.is_some());
    let is_same = |a: &PathBuf, b: &PathBuf| a.canonicalize().ok() == b.canonicalize().ok();
    let plain = plain.into_iter().next().map(|(_, program)| program);
    let plain = plain.filter(|plain| !numbered.iter().any(|(_, other)| is_same(plain, other)));
    match (numbered.into_iter().next(), plain) {
        (Some((version, _)), Some(plain)) if major_version(&plain) > version => Some(plain),
        (best, plain) => best.map(|(_, program)| program).or(plain),
    }
}

fn major_version(program: &PathBuf) -> Option<u32> {
    let output = Command::new(program).arg("-dumpversion").output().ok()?;
    String::from_utf8_lossy(&output.stdout).split('.').next()?.trim().parse().ok()
}

/// A job is a line of words in quotes, as a shell reads them. A word may hold the end of a line.
fn read_plan(text: &[u8]) -> (Vec<Job>, Vec<String>) {
    let (mut jobs, mut messages, mut pending) = (Vec::new(), Vec::new(), Vec::new());
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        if pending.is_empty() && !line.starts_with(b" \"") {
            messages.push(String::from_utf8_lossy(line).into_owned());
            continue;
        }
        pending.extend(line);
        if let Some(words) = shlex::bytes::split(&pending) {
            jobs.push(Job::new(words.into_iter().map(to_os_string).collect()));
            pending.clear();
        }
    }
    (jobs, messages)
}

fn to_os_string(bytes: Vec<u8>) -> OsString {
    #[cfg(unix)]
    return std::os::unix::ffi::OsStringExt::from_vec(bytes);
    #[cfg(not(unix))]
    return String::from_utf8_lossy(&bytes).into_owned().into();
}
