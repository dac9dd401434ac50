//! Comparing the text of a function before and after a pass.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, Hunk, InternedInput};
use irtool::ir::Function;
use serde::Serialize;

/// Makes each printed name a real one. Otherwise one new value renumbers all that follow it.
pub fn pin_names(func: &mut Function) {
    let labels = func.labels();
    // A call's result that nobody uses is printed only if it has a name.
    let is_printed = |inst, value| {
        !func.op(inst).is_call() || func.use_count(value) > 0 || func.value_name(value).is_some()
    };
    let results =
        func.insts().filter(|&inst| func.results(inst).iter().any(|&it| is_printed(inst, it)));
    let values: Vec<_> = (func.params().iter().chain(results.flat_map(|inst| func.results(inst))))
        .filter(|&&value| func.value_name(value) != Some(labels.value(value)))
        .map(|&value| (value, labels.value(value).to_owned()))
        .collect();
    let blocks: Vec<_> = (func.blocks())
        .filter(|&block| func.block_name(block) != Some(labels.block(block)))
        .map(|block| (block, labels.block(block).to_owned()))
        .collect();
    values.iter().for_each(|(value, name)| func.set_value_name(*value, name));
    blocks.iter().for_each(|(block, name)| func.set_block_name(*block, name));
}

/// Keep so many lines, then remove so many, then add these.
#[derive(Serialize)]
pub struct Edit(u32, usize, Vec<String>);

/// What turns one text into the other. The lines after the last edit are kept.
pub fn edits(before: &str, after: &str) -> Vec<Edit> {
    let (lines, mut done) = (after.lines().collect::<Vec<_>>(), 0);
    let edit = |Hunk { before, after }| {
        let kept = before.start - std::mem::replace(&mut done, before.end);
        Edit(kept, before.len(), after.map(|at| lines[at as usize].to_owned()).collect())
    };
    hunks(before, after).into_iter().map(edit).collect()
}

fn hunks(before: &str, after: &str) -> Vec<Hunk> {
    let input = InternedInput::new(before, after);
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_lines(&input);
    diff.hunks().collect()
}

/// A unified diff, cut short if it is too long for a terminal.
pub fn unified(before: &str, after: &str, pass: &str) -> String {
    const CONTEXT: u32 = 3;
    const MAX_LINES: usize = 120;
    let [old, new] = [before, after].map(|text| text.lines().collect::<Vec<_>>());
    let mut lines = vec![format!("--- before {pass}"), format!("+++ after {pass}")];
    let marked = |mark: char, text: &[&str], range: Range<u32>| {
        range.map(|at| format!("{mark}{}", text[at as usize])).collect::<Vec<_>>()
    };
    for group in hunks(before, after).chunk_by(|a, b| b.before.start - a.before.end <= 2 * CONTEXT)
    {
        let (first, last) = (&group[0], &group[group.len() - 1]);
        let (lead, tail) =
            (CONTEXT.min(first.before.start), CONTEXT.min(old.len() as u32 - last.before.end));
        let span = |start, end| format!("{},{}", start - lead + 1, end - start + lead + tail);
        let (from, to) =
            (span(first.before.start, last.before.end), span(first.after.start, last.after.end));
        lines.push(format!("@@ -{from} +{to} @@"));
        let mut done = first.before.start - lead;
        for hunk in group {
            lines.extend(marked(' ', &old, done..hunk.before.start));
            lines.extend(marked('-', &old, hunk.before.clone()));
            lines.extend(marked('+', &new, hunk.after.clone()));
            done = hunk.before.end;
        }
        lines.extend(marked(' ', &old, done..done + tail));
    }
    if lines.len() > MAX_LINES {
        let rest = lines.drain(MAX_LINES..).len();
        lines.push(format!("... and {rest} more lines; `-report=out.html` shows them all"));
    }
    lines.join("\n") + "\n"
}
