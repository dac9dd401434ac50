//! The one error type, and how it is shown.

use std::fmt;

use crate::call_stack::{CallStack, Frame};
use crate::ir::Trap;

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Anything that went wrong. It displays as `file:line:col: error: …`, with the line and a hint
/// where those are known.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

/// What sort of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Bad input, a failed pass, or a request that cannot be met.
    Invalid,
    /// The running program trapped.
    Trap(Trap),
    /// The running program called `exit` with this status.
    Exit(i32),
    /// A host function returned an error or panicked.
    Host,
    /// The running program threw an exception, and did not catch it.
    Exception,
    /// The running program was asked to stop.
    Interrupted,
}

#[derive(Clone, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    location: Option<(String, u32, u32)>,
    source_line: Option<String>,
    stack: CallStack,
    help: Vec<String>,
    /// The notes and further errors that are shown after this one.
    sequel: Vec<String>,
    /// Whether the input is valid, and uses a construct that is not supported.
    is_refusal: bool,
    /// The name and the text of an invalid function that a plugin has sent.
    rejected: Option<(String, String)>,
}

impl Error {
    /// An error of kind [`ErrorKind::Invalid`].
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind: ErrorKind::Invalid,
            message: message.into(),
            location: None,
            source_line: None,
            stack: CallStack::default(),
            help: Vec::new(),
            sequel: Vec::new(),
            is_refusal: false,
            rejected: None,
        }))
    }

    /// The message of a caught panic.
    pub(crate) fn from_panic(payload: &(dyn std::any::Any + Send)) -> Self {
        let text = payload.downcast_ref::<&str>().copied();
        let text = text.or(payload.downcast_ref::<String>().map(String::as_str));
        Self::new(text.unwrap_or("no message"))
    }

    pub(crate) fn with_rejected(mut self, name: &str, text: String) -> Self {
        self.0.rejected = Some((name.to_owned(), text));
        self
    }

    pub(crate) fn rejected(&self) -> Option<(&str, &str)> {
        self.0.rejected.as_ref().map(|(name, text)| (&**name, &**text))
    }

    /// Changes the kind.
    #[cfg(feature = "exec")]
    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    /// Says where the fault is. Lines and columns count from one, columns in bytes.
    pub fn at(mut self, file: &str, line: u32, column: u32) -> Self {
        self.0.location = Some((file.to_owned(), line, column));
        self
    }

    /// Locates the fault at a byte offset into `text`, the contents of `file`, and shows its line.
    pub fn at_offset(self, file: &str, text: &str, offset: usize) -> Self {
        let before = &text.as_bytes()[..offset.min(text.len())];
        let line = memchr::memchr_iter(b'\n', before).count() + 1;
        let column = before.len() - memchr::memrchr(b'\n', before).map_or(0, |at| at + 1) + 1;
        self.at(file, line as u32, column as u32).with_source(file, text)
    }

    /// Shows the offending line, if the error is located in `file`, whose contents are `text`.
    pub fn with_source(mut self, file: &str, text: &str) -> Self {
        if let Some((_, line, _)) = self.location().filter(|(name, ..)| *name == file) {
            let line = text.lines().nth(line.saturating_sub(1) as usize);
            self.0.source_line = line.map(str::to_owned);
        }
        self
    }

    /// Adds a line that says what to do.
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help.push(help.into());
        self
    }

    /// Suggests the candidate nearest to the misspelt `word`, if any is near.
    pub fn with_suggestion<S: AsRef<str>>(
        self,
        word: &str,
        candidates: impl IntoIterator<Item = S>,
    ) -> Self {
        let limit = word.len().div_ceil(3);
        let nearest = candidates
            .into_iter()
            .filter(|name| name.as_ref().len().abs_diff(word.len()) <= limit && word.len() < 200)
            .map(|name| (strsim::osa_distance(word, name.as_ref()), name.as_ref().to_owned()))
            .min();
        match nearest {
            Some((distance, name)) if distance <= limit => {
                self.with_help(format!("did you mean `{name}`?"))
            }
            _ => self,
        }
    }

    /// Puts `context` and a colon before the message.
    pub fn context(mut self, context: impl fmt::Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    /// What sort of error this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The message alone, without location or hints.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The file, line and column of the fault.
    pub fn location(&self) -> Option<(&str, u32, u32)> {
        self.0.location.as_ref().map(|(file, line, column)| (file.as_str(), *line, *column))
    }

    /// For a trap or an interrupt, the calls that led to it, from the innermost on: each function, without
    /// its `@`, and the file, line and column that it had reached.
    ///
    /// Inlined calls count, and functions of C or of the host do not. There are at most 10,000.
    pub fn stack(&self) -> impl ExactSizeIterator<Item = (&str, Option<(&str, u32, u32)>)> {
        self.0.stack.frames.iter().map(Frame::parts)
    }

    /// The stack of a trap, to which each engine that the error leaves adds its frames.
    #[cfg(feature = "exec")]
    pub(crate) fn stack_mut(&mut self) -> Option<&mut CallStack> {
        let has_stack = matches!(self.0.kind, ErrorKind::Trap(_) | ErrorKind::Interrupted);
        (has_stack && !self.0.stack.is_cut()).then_some(&mut self.0.stack)
    }

    /// The lines that say what to do.
    pub fn help(&self) -> &[String] {
        &self.0.help
    }
}

#[cfg(feature = "llvm")]
impl Error {
    /// An error about valid input that is not supported.
    pub(crate) fn refusal(message: impl Into<String>) -> Self {
        let mut error = Self::new(message);
        error.0.is_refusal = true;
        error
    }

    pub(crate) fn is_refusal(&self) -> bool {
        self.0.is_refusal
    }

    pub(crate) fn with_source_line(mut self, line: Option<&str>) -> Self {
        self.0.source_line = line.map(str::to_owned);
        self
    }

    /// Adds text that is shown last, on lines of its own.
    pub(crate) fn followed_by(mut self, text: String) -> Self {
        self.0.sequel.push(text);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Some((file, line, column)) = self.location() {
            write!(out, "{file}:{line}:{column}: ")?;
        }
        write!(out, "error: {}", self.0.message)?;
        if let (Some(line), Some((.., column))) = (&self.0.source_line, self.location()) {
            write_excerpt(out, line, column.saturating_sub(1) as usize)?;
        }
        write!(out, "{}", self.0.stack)?;
        self.0.help.iter().try_for_each(|help| write!(out, "\nhelp: {help}"))?;
        self.0.sequel.iter().try_for_each(|text| write!(out, "\n{text}"))
    }
}

/// Writes the part of `line` around the byte `offset`, and a caret under it.
fn write_excerpt(out: &mut fmt::Formatter, line: &str, offset: usize) -> fmt::Result {
    const REACH: usize = 100;
    let caret = line.char_indices().take_while(|&(at, _)| at < offset).count();
    let skipped = caret.saturating_sub(REACH);
    // Control characters from the input must not drive the terminal.
    let visible = |c: char| if c.is_control() && c != '\t' { '\u{fffd}' } else { c };
    let shown: String = line.chars().skip(skipped).take(2 * REACH).map(visible).collect();
    let blank = |c| if c == '\t' { c } else { ' ' };
    let indent: String = shown.chars().take(caret - skipped).map(blank).collect();
    write!(out, "\n{shown}\n{indent}^")
}

// `unwrap` and `main` show this form, so it is the readable one too.
impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl std::error::Error for Error {}
