//! Prints Markdown tables, each row as soon as it is measured.

use anyhow::Result;
use conformance::say;

use crate::Bench;
use crate::race::{Entrant, race};

#[derive(Default)]
pub struct Tally {
    pub measured: usize,
    pub failed: usize,
}

pub struct Table<'a> {
    bench: &'a Bench,
    tally: &'a mut Tally,
    /// Printed with the first row, so that a table that the filter empties is left out.
    heading: Option<String>,
}

impl<'a> Table<'a> {
    pub fn new(bench: &'a Bench, tally: &'a mut Tally, title: &str, columns: &[&str]) -> Self {
        let rule = vec![format!("{}:", "-".repeat(14)); columns.len()];
        let (names, rule) = (line("program", columns), line(&"-".repeat(25), &rule));
        Self { bench, tally, heading: Some(format!("\n## {title}\n\n{names}\n{rule}")) }
    }

    /// A table for `versus` rows.
    pub fn of_ratios(
        bench: &'a Bench,
        tally: &'a mut Tally,
        title: &str,
        sides: [&str; 2],
    ) -> Self {
        Self::new(bench, tally, title, &[sides[0], sides[1], "ratio", "peak MB", "runs"])
    }

    /// Measures and prints a row, if the filter selects it. A failure does not stop the others.
    pub fn row<T>(
        &mut self,
        name: &str,
        measure: impl FnOnce() -> Result<(Vec<String>, T)>,
    ) -> Option<T> {
        if !self.bench.selects(name) {
            return None;
        }
        self.heading.take().into_iter().for_each(say);
        match measure() {
            Ok((cells, figure)) => {
                say(line(name, &cells));
                self.tally.measured += 1;
                Some(figure)
            }
            Err(error) => {
                say(line(name, &["failed"]));
                eprintln!("error: {name}: {error:#}");
                self.tally.failed += 1;
                None
            }
        }
    }

    /// A row that races a command against its peer, and returns the ratio of their times.
    pub fn versus(
        &mut self,
        name: &str,
        entrants: impl FnOnce() -> Result<[Entrant; 2]>,
    ) -> Option<f64> {
        let options = &self.bench.options;
        self.row(name, || {
            let timings = race(entrants()?, options)?;
            let (ours, peer) = (&timings[0], &timings[1]);
            let ratio = ours.best() / peer.best();
            let memory =
                format!("{} / {}", ours.peak_bytes / 1_000_000, peer.peak_bytes / 1_000_000);
            let runs = ours.runs().to_string();
            Ok((vec![ours.text(), peer.text(), ratio_text(ratio), memory, runs], ratio))
        })
    }
}

/// Prints the geometric mean and the range of `ratios`, if there are any.
pub fn summarize(label: &str, ratios: &[f64], goal: Option<&str>) {
    let mut sorted = ratios.to_vec();
    sorted.sort_by(f64::total_cmp);
    let figures = match sorted[..] {
        [] => return,
        [only] => ratio_text(only),
        [least, .., most] => {
            let [mean, least, most] = [geometric_mean(ratios), least, most].map(ratio_text);
            format!("geometric mean {mean}, from {least} to {most}")
        }
    };
    let goal = goal.map(|goal| format!(" The goal is {goal}.")).unwrap_or_default();
    say(format!("\n{label}: {figures}.{goal}"));
}

fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

pub fn ratio_text(ratio: f64) -> String {
    if ratio < 0.3 { format!("1/{:.1}", 1.0 / ratio) } else { format!("{ratio:.2}x") }
}

fn line(name: &str, cells: &[impl AsRef<str>]) -> String {
    let cells: String = cells.iter().map(|cell| format!(" {:>15} |", cell.as_ref())).collect();
    format!("| {name:<25} |{cells}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ratios_read_as_factors_or_fractions() {
        assert_eq!(ratio_text(geometric_mean(&[1.0, 4.0])), "2.00x");
        assert_eq!(ratio_text(geometric_mean(&[0.5, 0.02])), "1/10.0");
    }
}
