//! Explains a failed check, with the input around the nearest miss, and for `-v` those that hold.

use super::Options;
use super::matcher::{Evidence, Hit, Miss};
use super::options::{Dump, DumpFilter};
use crate::failure::Failure;
use crate::source::Source;

/// The characters of a line that are shown, and compared in looking for a near miss.
const WIDTH: usize = 200;
/// The lines among which a near miss is looked for.
const HORIZON: usize = 2000;

pub fn describe(
    miss: &Miss,
    source: &Source,
    input_name: &str,
    input: &[u8],
    options: &Options,
) -> String {
    let message = format!("{}: {}", miss.check.name, miss.message);
    let failure = match miss.check.place {
        Some(place) => source.error(place, message),
        None => Failure::error(message),
    };
    let mut text = failure.into_text();
    text.extend(miss.substitutions.iter().map(|note| format!("note: {note}\n")));

    let line_of = |offset| memchr::memchr_iter(b'\n', &input[..offset]).count();
    let first = line_of(miss.searched.start);
    let mut marks = vec![(first, "the search started here")];
    match &miss.evidence {
        Evidence::FoundAt(offset) => marks.push((line_of(*offset), "found here")),
        Evidence::Wanted(example) => {
            let nearest = nearest_line(example, &input[miss.searched.clone()]);
            marks.extend(nearest.map(|line| (first + line, "the nearest miss")));
        }
    }
    let (line, mark) = marks[marks.len() - 1];
    text += &format!("{input_name}:{}: note: {mark}\n", line + 1);
    if options.dump_input != Dump::Never {
        let shows_all = (options.dump_input_filter)
            .map_or(options.dump_input == Dump::Always, |filter| filter == DumpFilter::All);
        let context = if shows_all { usize::MAX } else { options.dump_input_context };
        text += &excerpt(input, &marks, context);
    }
    text
}

/// A line for each of the checks that hold.
pub fn remarks(
    hits: &[Hit],
    source: &Source,
    input_name: &str,
    input: &[u8],
    options: &Options,
) -> String {
    let line_ends: Vec<_> = memchr::memchr_iter(b'\n', input).collect();
    let remark = |Hit { check, offset }: &Hit| {
        let outcome = match *offset {
            Some(offset) => {
                let line = line_ends.partition_point(|&end| end < offset) + 1;
                format!("found at {input_name}:{line}")
            }
            None if options.very_verbose => "excluded text not found".to_owned(),
            None => return None,
        };
        let place = check.place.map(|it| format!("{}:{}: ", source.path.display(), it.line + 1));
        Some(format!("{}remark: {}: {outcome}\n", place.unwrap_or_default(), check.name))
    };
    hits.iter().filter_map(remark).collect()
}

/// The first of the lines that are most like `example`, if any is like it at all.
fn nearest_line(example: &str, searched: &[u8]) -> Option<usize> {
    let example = shorten(example.as_bytes());
    let lines = searched.split(|&byte| byte == b'\n').take(HORIZON).enumerate();
    let scores =
        lines.map(|(index, line)| (index, strsim::sorensen_dice(&example, &shorten(line))));
    let best = scores.filter(|&(_, score)| score > 0.2).min_by(|a, b| b.1.total_cmp(&a.1));
    best.map(|(index, _)| index)
}

fn excerpt(input: &[u8], marks: &[(usize, &str)], context: usize) -> String {
    let mut text = String::new();
    for (index, line) in input.split(|&byte| byte == b'\n').enumerate() {
        let distance = marks.iter().map(|mark| mark.0.abs_diff(index)).min().unwrap_or(0);
        if distance <= context {
            text += format!("{:>6} | {}", index + 1, shorten(line)).trim_end();
            let notes = marks.iter().filter(|mark| mark.0 == index);
            text.extend(notes.map(|(_, note)| format!("    <-- {note}")));
            text.push('\n');
        } else if !text.ends_with("   ...\n") {
            text += "   ...\n";
        }
    }
    text
}

fn shorten(line: &[u8]) -> String {
    let line = String::from_utf8_lossy(line);
    match line.char_indices().nth(WIDTH) {
        Some((end, _)) => format!("{}...", &line[..end]),
        None => line.into_owned(),
    }
}
