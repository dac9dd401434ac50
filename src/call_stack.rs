//! The calls that led to a trap, and how they are shown.

use std::fmt;

/// From the innermost on.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct CallStack {
    pub frames: Vec<Frame>,
    /// Whether there were more than it holds.
    is_cut: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Frame {
    pub function: String,
    /// The file, line and column.
    pub location: Option<(String, u32, u32)>,
}

impl Frame {
    /// The function and the location.
    pub fn parts(&self) -> (&str, Option<(&str, u32, u32)>) {
        let location = self.location.as_ref();
        (&self.function, location.map(|(file, line, column)| (&**file, *line, *column)))
    }
}

/// Of more lines than both together, only so many are shown at the top and at the bottom.
const TOP_LINES: usize = 30;
const BOTTOM_LINES: usize = 10;

#[cfg(feature = "exec")]
impl CallStack {
    /// An overflow has millions, which would take long to read.
    pub const MAX_FRAMES: usize = 10_000;

    /// Adds the caller of the last frame.
    pub fn push(&mut self, function: &str, location: Option<(&str, u32, u32)>) {
        self.is_cut |= self.frames.len() == Self::MAX_FRAMES;
        if !self.is_cut {
            let location = location.map(|(file, line, column)| (file.to_owned(), line, column));
            self.frames.push(Frame { function: function.to_owned(), location });
        }
    }

    /// Notes that some frames are missing here.
    #[cfg(backend)]
    pub fn cut(&mut self) {
        self.is_cut = true;
    }

    /// Whether it is no use to add more.
    pub fn is_cut(&self) -> bool {
        self.is_cut
    }
}

/// Each line starts with its line break. A lone frame gets none, as the message has said it all.
impl fmt::Display for CallStack {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.frames.len() < 2 {
            return Ok(());
        }
        let runs: Vec<_> = self.frames.chunk_by(Frame::eq).collect();
        let (top, rest) = runs.split_at(runs.len().min(TOP_LINES));
        let bottom = if self.is_cut { 0 } else { rest.len().min(BOTTOM_LINES) };
        let (middle, bottom) = rest.split_at(rest.len() - bottom);
        top.iter().try_for_each(|run| write_run(out, run))?;
        match middle.iter().map(|run| run.len()).sum::<usize>() {
            _ if self.is_cut => write!(out, "\n  ... and more calls")?,
            0 => {}
            1 => write_run(out, middle[0])?,
            count => write!(out, "\n  ... {count} more calls")?,
        }
        bottom.iter().try_for_each(|run| write_run(out, run))
    }
}

/// Writes frames that are all the same.
fn write_run(out: &mut fmt::Formatter, run: &[Frame]) -> fmt::Result {
    write!(out, "\n  in `@{}`", run[0].function)?;
    if let Some((file, line, column)) = &run[0].location {
        write!(out, " at {file}:{line}:{column}")?;
    }
    if run.len() > 1 { write!(out, " ({} times)", run.len()) } else { Ok(()) }
}
