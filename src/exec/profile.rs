//! Counts of what a program executed.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// How often each opcode and block was executed. It displays as the tables of `-profile`.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    pub(super) functions: BTreeMap<String, FunctionProfile>,
    /// Opcodes that ran one right after the other.
    pub(super) pairs: BTreeMap<String, u64>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub(super) struct FunctionProfile {
    pub opcodes: BTreeMap<&'static str, u64>,
    pub blocks: BTreeMap<String, u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Target>,
}

/// The usual callee of the function's call through a pointer that has this index among them.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(super) struct Target {
    pub index: usize,
    pub callee: String,
    pub count: u64,
}

impl Profile {
    /// How many instructions were executed.
    pub fn total(&self) -> u64 {
        self.functions.values().flat_map(|function| function.opcodes.values()).sum()
    }

    /// How often each opcode was executed, over all functions.
    pub fn opcodes(&self) -> BTreeMap<&str, u64> {
        let mut totals = BTreeMap::new();
        for (&opcode, count) in self.functions.values().flat_map(|function| &function.opcodes) {
            *totals.entry(opcode).or_default() += count;
        }
        totals
    }

    /// All counts as JSON: see `docs/engines.md`.
    pub fn to_json(&self) -> String {
        let document = serde_json::json!({
            "total": self.total(),
            "opcodes": self.opcodes(),
            "functions": self.functions,
            "pairs": self.pairs,
        });
        format!("{document:#}\n")
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        const HOTTEST: usize = 20;
        let total = self.total();
        writeln!(out, "{total} instructions executed")?;
        let mut table = |title: &str, mut rows: Vec<(u64, String)>, limit: usize| {
            rows.sort_by_key(|&(count, _)| Reverse(count));
            if !rows.is_empty() {
                writeln!(out, "\n{title}:")?;
            }
            rows.iter().take(limit).try_for_each(|(count, name)| {
                writeln!(out, "{count:>14} {:5.1}%  {name}", 100.0 * *count as f64 / total as f64)
            })
        };
        let functions = self.functions.iter();
        let sums =
            functions.clone().map(|(name, it)| (it.opcodes.values().sum(), format!("@{name}")));
        table("by function", sums.collect(), usize::MAX)?;
        let opcodes = self.opcodes().into_iter().map(|(name, count)| (count, name.to_owned()));
        table("by opcode", opcodes.collect(), usize::MAX)?;
        let pairs = self.pairs.iter().map(|(pair, &count)| (count, pair.clone()));
        table("hottest pairs", pairs.collect(), HOTTEST)?;
        let blocks = functions.flat_map(|(name, it)| {
            it.blocks.iter().map(move |(block, &count)| (count, format!("@{name} {block}")))
        });
        table("hottest blocks", blocks.collect(), HOTTEST)
    }
}
