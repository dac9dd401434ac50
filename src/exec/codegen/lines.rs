//! Which line of the source each stretch of machine code belongs to.

use crate::ir::{DebugInfo, Files, Position};

/// The code from this offset on, up to the next one's, was made for this position.
#[derive(Clone, Copy)]
pub(crate) struct Line {
    pub offset: u32,
    pub position: Position,
}

/// The rows of a line table: the function's own line for its prologue, and then each change.
pub(crate) fn line_table(lines: &[Line], info: &DebugInfo, files: &Files) -> Vec<Line> {
    let Some(own) = info.subprogram.as_ref().and_then(|it| it.position) else { return Vec::new() };
    let mut rows = Vec::<Line>::new();
    for line in lines {
        let Some(position) = info.source_line(line.position, files) else { continue };
        rows.pop_if(|last| last.offset == line.offset);
        if rows.last().is_none_or(|last| last.position.identity() != position.identity()) {
            rows.push(Line { position, ..*line });
        }
    }
    rows.insert(0, Line { offset: 0, position: own });
    rows
}
