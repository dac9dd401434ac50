//! Comparing the text of a function before and after a pass.

use gix_imara_diff::{
    Algorithm, BasicLineDiffPrinter, Diff, Hunk, InternedInput, UnifiedDiffConfig,
};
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
    compare(&InternedInput::new(before, after)).hunks().map(edit).collect()
}

fn compare(input: &InternedInput<&str>) -> Diff {
    /// Aligning a hunk with the indentation may scan all the lines after it.
    const MAX_LINES_SCANNED: usize = 1 << 22;
    let mut diff = Diff::compute(Algorithm::Myers, input);
    let lines = input.before.len().max(input.after.len());
    if diff.hunks().count().saturating_mul(lines) <= MAX_LINES_SCANNED {
        diff.postprocess_lines(input);
    }
    diff
}

/// A unified diff, cut short if it is too long for a terminal.
pub fn unified(before: &str, after: &str, pass: &str) -> String {
    const MAX_LINES: usize = 120;
    let input = InternedInput::new(before, after);
    let diff = compare(&input);
    let printer = BasicLineDiffPrinter(&input.interner);
    let hunks = diff.unified_diff(&printer, UnifiedDiffConfig::default(), &input);
    let text = format!("--- before {pass}\n+++ after {pass}\n{hunks}");
    let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
    if lines.len() > MAX_LINES {
        let rest = lines.drain(MAX_LINES..).len();
        lines.push(format!("... and {rest} more lines; `-report=out.html` shows them all"));
    }
    lines.join("\n") + "\n"
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_hunk_starts_at_the_line_that_its_header_names() {
        let diff = super::unified("1\n2\n3\n4\n5\n6\n7\n", "1\n2\n3\n4\n5\nsix\n7\n", "p");
        assert_eq!(diff, "--- before p\n+++ after p\n@@ -3,5 +3,5 @@\n 3\n 4\n 5\n-6\n+six\n 7\n");
    }
}
