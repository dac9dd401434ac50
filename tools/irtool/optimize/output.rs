//! Writing the result. A file is replaced only by a complete one.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf};

use irtool::exec::{self, CodeOptions};
use irtool::ir::Module;
use irtool::unstable::ObjectFile;
use irtool::{llvm, text};

use super::Format;
use crate::failure::Failure;
use crate::signals::TemporaryFile;

/// Where the result goes.
pub enum Output {
    Standard,
    /// A device or a pipe, which can only be written in place.
    Stream(PathBuf),
    /// A file: its name as given, and with links followed.
    File(PathBuf, PathBuf),
}

impl Output {
    /// Checks the path, and touches nothing yet.
    pub fn open(path: Option<&Path>) -> Result<Self, Failure> {
        let Some(path) = path.filter(|&path| path != Path::new("-")) else {
            return Ok(Self::Standard);
        };
        let refuse = |reason: &str| Err(Failure::io(path, format!("cannot write: {reason}")));
        match fs::metadata(path) {
            Ok(found) if found.is_dir() => refuse("this is a folder"),
            // `/dev/stdout` may lead to a file that the shell has opened.
            Ok(found) if !found.is_file() || is_descriptor(path) => Ok(Self::Stream(path.into())),
            Ok(found) if found.permissions().readonly() => refuse("the file is read-only"),
            Err(_) if !folder_of(path).is_dir() => refuse("its folder does not exist"),
            _ => Ok(Self::File(path.into(), follow_links(path))),
        }
    }

    /// Writes a module's text to a new file in the temporary folder, for the user to look at.
    pub fn keep_in_temporary_file(prefix: &str, module: &Module) -> Result<PathBuf, Failure> {
        let file = tempfile::Builder::new().prefix(prefix).suffix(".ir").tempfile();
        let kept = file.and_then(|mut file| {
            file.write_all(module.to_string().as_bytes())?;
            Ok(file.keep()?.1)
        });
        kept.map_err(|error| Failure::io(&std::env::temp_dir(), error))
    }

    pub fn write_module(
        self,
        module: &Module,
        format: Format,
        code: &CodeOptions,
    ) -> Result<(), Failure> {
        match format {
            Format::Ir => self.write(|out| text::write_module(module, out)),
            Format::Json => self.write(|out| text::write_json(module, out)),
            Format::Llvm => self.write_bytes(llvm::export(module)?.as_bytes()),
            Format::Dot => self.write(|out| text::write_dot(module, out)),
            Format::Asm => self.write_bytes(exec::assembly(module, code)?.as_bytes()),
            Format::Obj => self.write_object(code, || ObjectFile::new(module, code)),
        }
    }

    pub fn write_object(
        self,
        code: &CodeOptions,
        compile: impl FnOnce() -> irtool::Result<ObjectFile>,
    ) -> Result<(), Failure> {
        if matches!(self, Self::Standard) && io::stdout().is_terminal() {
            return Err(Failure::usage(
                "an object is not for a terminal\nhelp: name a file with `-o`",
            ));
        }
        let object = compile()?;
        if cfg!(any(target_os = "macos", windows)) && code.target.is_none() {
            super::remark("warning: the object is ELF, which this system's linker does not take\n");
        }
        self.write(|out| object.write(out))
    }

    pub fn write_bytes(self, bytes: &[u8]) -> Result<(), Failure> {
        self.write(|out| out.write_all(bytes))
    }

    pub fn write(self, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
        let buffered = |out: &mut dyn Write| {
            let mut out = BufWriter::with_capacity(1 << 16, out);
            fill(&mut out).and_then(|()| out.flush())
        };
        let (shown, outcome) = match &self {
            Self::Standard => (Path::new("<stdout>"), buffered(&mut io::stdout().lock())),
            Self::Stream(path) => {
                let stream = File::options().append(true).open(path);
                (path.as_path(), stream.and_then(|mut stream| buffered(&mut stream)))
            }
            Self::File(path, target) => (path.as_path(), replace(target, buffered)),
        };
        match outcome {
            // The reader, such as `head`, has all that it wants.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            _ => outcome.map_err(|error| Failure::io(shown, format!("cannot write: {error}"))),
        }
    }
}

/// Fills a new file beside `target`, and renames it.
pub fn replace(
    target: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let temporary = TemporaryFile::watch();
    let create = |path: &Path| {
        temporary.set_path(path);
        // Made like any new file, and not as private as a temporary one.
        File::create_new(path)
    };
    let mut file = tempfile::Builder::new().prefix(".irtool").make_in(folder_of(target), create)?;
    fill(file.as_file_mut())?;
    if let Ok(old) = fs::metadata(target) {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.persist(target).map(drop).map_err(|failed| failed.error)
}

/// Unlike `canonicalize`, this also follows a link to a file that does not exist yet.
fn follow_links(path: &Path) -> PathBuf {
    const MAX_LINKS: usize = 40;
    let follow = |link: &PathBuf| Some(folder_of(link).join(fs::read_link(link).ok()?));
    let chain = std::iter::successors(Some(path.to_owned()), follow);
    chain.take(MAX_LINKS).last().unwrap_or_default()
}

fn is_descriptor(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|start| path.starts_with(start))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Standard error, where a reader that has gone is no reason to stop.
pub struct Remarks;

impl Write for Remarks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match io::stderr().write(bytes) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(bytes.len()),
            outcome => outcome,
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
