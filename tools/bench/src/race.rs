//! Runs commands in turn, so that a change in the machine's load falls on them all alike.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use conformance::process::{self, Finished};
use indicatif::ProgressBar;

use crate::Options;

/// A command, and what it must print for its time to count.
pub struct Entrant {
    command: Command,
    expected: Option<String>,
}

impl Entrant {
    pub fn new(command: Command, expected: &str) -> Self {
        Self { command, expected: Some(expected.into()) }
    }

    /// A command that must print what the race's first run did, which saves a run to find that out.
    pub fn agreeing(command: Command) -> Self {
        Self { command, expected: None }
    }
}

#[derive(Clone, Default)]
pub struct Timing {
    /// In rising order.
    seconds: Vec<f64>,
    pub peak_bytes: u64,
}

impl Timing {
    pub fn best(&self) -> f64 {
        self.seconds[0]
    }

    pub fn runs(&self) -> usize {
        self.seconds.len()
    }

    /// The best time, and how far above it the median lies.
    pub fn text(&self) -> String {
        let spread = self.seconds[self.runs() / 2] / self.best() - 1.0;
        format!("{:.1} ms +{:.0}%", self.best() * 1000.0, spread * 100.0)
    }
}

pub fn race(entrants: impl IntoIterator<Item = Entrant>, options: &Options) -> Result<Vec<Timing>> {
    race_by(|finished| finished.time, options.runs, entrants, options)
}

/// A race of at most `runs` rounds, timed by `clock`.
pub fn race_by(
    clock: fn(&Finished) -> Duration,
    runs: u32,
    entrants: impl IntoIterator<Item = Entrant>,
    options: &Options,
) -> Result<Vec<Timing>> {
    let runs = runs.min(options.runs);
    let mut entrants: Vec<_> = entrants.into_iter().collect();
    let mut timings = vec![Timing::default(); entrants.len()];
    let bar = ProgressBar::new(u64::from(runs) * entrants.len() as u64);
    let started = Instant::now();
    let mut first_output = None;
    for round in 0..runs {
        if round >= 2 && started.elapsed() > Duration::from_secs(options.budget) {
            break;
        }
        for (Entrant { command, expected }, timing) in entrants.iter_mut().zip(&mut timings) {
            let finished = process::succeed(command)?;
            let first_output = first_output.get_or_insert_with(|| finished.output.clone());
            let expected = expected.as_ref().unwrap_or(first_output);
            ensure!(finished.output == *expected, "wrong output\n$ {}", process::show(command));
            timing.seconds.push(clock(&finished).as_secs_f64());
            timing.seconds.sort_by(f64::total_cmp);
            timing.peak_bytes = timing.peak_bytes.max(finished.peak_bytes);
            bar.inc(1);
        }
    }
    Ok(timings)
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[test]
    fn only_the_right_output_is_timed() {
        let options = Options::parse_from(["bench", "--runs=3"]);
        let echo = |expected| race([Entrant::new(Command::new("echo"), expected)], &options);
        assert_eq!(echo("\n").unwrap()[0].runs(), 3);
        assert!(echo("other").is_err());
    }

    #[test]
    fn the_first_run_can_set_the_right_output() {
        let options = Options::parse_from(["bench", "--runs=1"]);
        let agree =
            |names: [&str; 2]| race(names.map(Command::new).map(Entrant::agreeing), &options);
        assert!(agree(["echo", "echo"]).is_ok());
        assert!(agree(["echo", "true"]).is_err());
    }

    #[test]
    fn the_spread_is_that_of_the_median() {
        let timing = Timing { seconds: vec![0.2, 0.25, 9.0], peak_bytes: 0 };
        assert_eq!(timing.text(), "200.0 ms +25%");
    }
}
