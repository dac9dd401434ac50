//! Runs a plan's cases in parallel, and reports their verdicts.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use conformance::say;
use conformance::toolchain::{Irtool, Toolchain};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;

use crate::Options;
use crate::suites::{Plan, Verdict};

/// How many of the programs of a line of the summary may be refused.
fn allowed_refusals(group: &str, programs: usize) -> usize {
    match group.split('/').next() {
        Some("torture") => 4,
        Some("eh") => programs / 20,
        _ => 0,
    }
}

pub fn run(plan: &Plan, toolchain: &Toolchain, irtool: &Irtool, options: &Options) -> Result<bool> {
    ensure!(!plan.cases.is_empty(), "no case matches; names look like zlib/raw/O2/native");
    let verdicts = with_progress("running", &plan.cases, |(name, case), bar| {
        bar.set_message(name.clone());
        let (verdict, detail) = case
            .judge(toolchain, irtool, options)
            .unwrap_or_else(|error| (Verdict::Error, format!("{error:#}")));
        if verdict != Verdict::Passed || options.verbose || !detail.is_empty() {
            let separator = if detail.is_empty() { "" } else { ": " };
            let detail = detail.trim_end().replace('\n', "\n    ");
            bar.suspend(|| {
                say(format!("{} {name}{separator}{detail}", verdict.name().to_uppercase()))
            });
        }
        verdict
    });

    let mut groups: BTreeMap<String, BTreeMap<Verdict, usize>> = BTreeMap::new();
    for ((_, case), &verdict) in plan.cases.iter().zip(&verdicts) {
        *groups.entry(case.group()).or_default().entry(verdict).or_default() += 1;
    }
    let (mut passed, mut failed) = (0, 0);
    for (group, counts) in groups {
        let allowance = allowed_refusals(&group, counts.values().sum());
        for (&verdict, &count) in &counts {
            match verdict {
                Verdict::Passed => passed += count,
                Verdict::Refused => failed += count.saturating_sub(allowance),
                _ => failed += count,
            }
        }
        let counts = counts.iter().map(|(verdict, count)| format!("{} {count}", verdict.name()));
        say(format!("{group:<28} {}", counts.collect::<Vec<_>>().join(", ")));
    }
    say(format!("{passed} passed, {failed} failed"));
    Ok(failed == 0)
}

/// Maps `items` on all cores, starting them in order, behind a progress bar.
pub fn with_progress<T: Sync, R: Send>(
    title: &'static str,
    items: &[T],
    work: impl Fn(&T, &ProgressBar) -> R + Sync,
) -> Vec<R> {
    let style = ProgressStyle::with_template("{prefix} {bar:30} {pos}/{len} {elapsed} {wide_msg}");
    let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(items.len() as u64).with_style(style).with_prefix(title);
    bar.enable_steady_tick(std::time::Duration::from_millis(500));
    let step = |(index, item)| {
        let result = work(item, &bar);
        bar.inc(1);
        (index, result)
    };
    let mut results: Vec<_> = items.iter().enumerate().par_bridge().map(step).collect();
    bar.finish_and_clear();
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}
