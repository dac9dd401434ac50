//! `-totals`: the counts of a whole build, in a file to which each compilation adds its own.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;

use irtool::pass::Report;

use crate::failure::Failure;
use crate::prove;

const HEADING: &str = "Statistics:";

/// It displays as `-stats` and `-prove` print theirs.
#[derive(Default)]
pub struct Totals {
    /// By `PASS - COUNTER`.
    counters: BTreeMap<String, u64>,
    pub proofs: Option<prove::Totals>,
}

impl Totals {
    pub fn count(&mut self, name: &str, amount: u64) {
        *self.counters.entry(name.replace('\n', " ")).or_default() += amount;
    }

    pub fn count_all(&mut self, report: &Report) {
        for pass in report.passes() {
            for (counter, amount) in &pass.counters {
                self.count(&format!("{} - {counter}", pass.name), *amount);
            }
        }
    }

    /// A lock keeps the compilations of a parallel build apart.
    pub fn add_to(&self, path: &Path) -> Result<(), Failure> {
        let update = || {
            let mut file =
                File::options().read(true).write(true).create(true).truncate(false).open(path)?;
            file.lock()?;
            let foreign = || io::Error::other("this file holds something other than totals");
            let mut sum = Self::parse(&io::read_to_string(&file)?).ok_or_else(foreign)?;
            self.counters.iter().for_each(|(name, &amount)| sum.count(name, amount));
            sum.proofs = sum.proofs.into_iter().chain(self.proofs).reduce(|a, b| a + b);
            file.rewind()?;
            file.set_len(0)?;
            file.write_all(sum.to_string().as_bytes())
        };
        update().map_err(|error| Failure::io(path, error))
    }

    fn parse(text: &str) -> Option<Self> {
        let (mut totals, mut lines) = (Self::default(), text.lines());
        lines.next().is_none_or(|first| first == HEADING).then_some(())?;
        for line in lines {
            match prove::Totals::parse(line) {
                Some(proofs) => totals.proofs = Some(proofs),
                None => {
                    let (amount, name) = line.trim_start().split_once(' ')?;
                    totals.count(name, amount.parse().ok()?);
                }
            }
        }
        Some(totals)
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{HEADING}")?;
        self.counters.iter().try_for_each(|(name, amount)| writeln!(out, "{amount:>10} {name}"))?;
        self.proofs.iter().try_for_each(|proofs| writeln!(out, "{proofs}"))
    }
}
