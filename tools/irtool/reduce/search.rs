//! Tries edits on ever shorter runs of places, and keeps each that leaves the fault: Zeller and
//! Hildebrandt, "Simplifying and Isolating Failure-Inducing Input".

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use indicatif::{ProgressBar, ProgressStyle};
use irtool::ir::Module;
use irtool::pass::Pipeline;
use irtool::text;

use super::edits::{ALLOW_INLINING, EDITS, Edit, FORBID_INLINING, LAST_EDITS, tidy};
use super::fault::Fault;
use crate::check::passes::{self, Plan};
use crate::failure::Failure;

/// Our own passes shrink a module in ways that no blind edit can.
const SHRINKERS: &[&str] = &[
    "sroa",
    "simplifycfg<no-select>",
    "copy-prop",
    "dce",
    "inline<threshold=10000>,globaldce,simplifycfg<no-select>",
    "cse",
    "load-elim",
    "fold",
];

/// Up to this many instructions, every place is worth a try of its own.
const SMALL: usize = 300;

pub struct Search<'a, 'b> {
    fault: &'a mut Fault<'b>,
    plan: Plan,
    save: &'a dyn Fn(&Module) -> Result<(), Failure>,
    best: Module,
    size: Size,
    /// Whether the fault outlives tidying, so that each edit can be followed by that.
    is_tidy: bool,
    /// Whether it counts as progress that a call may no longer be inlined.
    pins_calls: bool,
    tried: HashSet<u64>,
    hasher: RandomState,
    progress: ProgressBar,
}

/// Each module that is kept is smaller in this order, so the search ends.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Size {
    instructions: usize,
    inlinable_calls: usize,
    text: usize,
}

impl Size {
    fn of(module: &Module, text: &str, pins_calls: bool) -> Self {
        let inlinable_calls = if pins_calls { FORBID_INLINING.count(module) } else { 0 };
        Self { instructions: instructions(module), inlinable_calls, text: text.len() }
    }
}

pub fn instructions(module: &Module) -> usize {
    module.functions().map(|(_, func)| func.insts().count()).sum()
}

impl<'a, 'b> Search<'a, 'b> {
    /// `plan` is for the passes that shrink, and `save` gets each smaller module.
    pub fn new(
        module: &Module,
        fault: &'a mut Fault<'b>,
        plan: Plan,
        save: &'a dyn Fn(&Module) -> Result<(), Failure>,
    ) -> Self {
        let size = Size::of(module, &module.to_string(), true);
        let style = ProgressStyle::with_template("{spinner} {elapsed:>3}, {pos} tries: {wide_msg}");
        let progress = ProgressBar::new_spinner().with_style(style.expect("the template is valid"));
        let (best, tried, hasher) = (module.clone(), HashSet::new(), RandomState::new());
        Self {
            fault,
            plan,
            save,
            best,
            size,
            is_tidy: false,
            pins_calls: true,
            tried,
            hasher,
            progress,
        }
    }

    /// Gives the smallest module that was found, and how many were tried.
    pub fn run(mut self) -> Result<(Module, u64), Failure> {
        loop {
            let before = self.size;
            self.round()?;
            if self.size == before {
                break;
            }
        }
        // Only the pins that the fault needs are left in the result.
        (self.pins_calls, self.size.inlinable_calls) = (false, 0);
        self.tried.clear();
        self.sweep(ALLOW_INLINING, 1)?;
        self.sweep(ALLOW_INLINING, usize::MAX)?;
        self.progress.finish_and_clear();
        Ok((self.best, self.progress.position()))
    }

    /// Goes through all edits coarsely before any is tried finely. Stops early once the module has
    /// shrunk so much that coarse edits are worth another try.
    fn round(&mut self) -> Result<(), Failure> {
        let start = self.size.instructions;
        self.fault.calibrate(&self.best)?;
        let mut tidied = self.best.clone();
        tidy(&mut tidied, self.fault.root());
        self.is_tidy = tidied.to_string() == self.best.to_string() || self.attempt(&tidied)?;
        SHRINKERS.iter().try_for_each(|passes| self.shrink_with(passes))?;
        let mut parts = 1;
        loop {
            let mut is_finest = self.sweep(FORBID_INLINING, parts)?;
            for &edit in EDITS {
                is_finest &= self.sweep(edit, parts)?;
            }
            if self.size.instructions < start / 2 {
                return Ok(());
            } else if is_finest {
                break;
            }
            parts *= 2;
        }
        if self.size.instructions <= SMALL || self.size.instructions == start {
            LAST_EDITS.iter().try_for_each(|&edit| self.sweep(edit, usize::MAX).map(drop))?;
        }
        Ok(())
    }

    fn shrink_with(&mut self, passes: &str) -> Result<(), Failure> {
        let mut module = self.best.clone();
        if passes.starts_with("inline") {
            ALLOW_INLINING.apply(&mut module, 0..ALLOW_INLINING.count(&self.best));
        }
        if let Ok(module) = passes::run(&Pipeline::parse(passes)?, &module, self.plan)?.result {
            self.tidy_and_attempt(module)?;
        }
        Ok(())
    }

    /// Tries an edit on each of so many parts of its places. Says whether those were single places.
    fn sweep(&mut self, edit: Edit, parts: usize) -> Result<bool, Failure> {
        let mut end = edit.count(&self.best);
        let length = end.div_ceil(parts);
        // From the back, uses go before what they use, and the places to come keep their numbers.
        while end > 0 {
            let start = end.saturating_sub(length);
            let mut module = self.best.clone();
            edit.apply(&mut module, start..end);
            end = match self.tidy_and_attempt(module)? {
                true => start.min(edit.count(&self.best)),
                false => start,
            };
        }
        Ok(length <= 1)
    }

    fn tidy_and_attempt(&mut self, mut module: Module) -> Result<bool, Failure> {
        if self.is_tidy {
            tidy(&mut module, self.fault.root());
        }
        self.attempt(&module)
    }

    /// Keeps `module` if it is smaller, valid, and still has the fault.
    fn attempt(&mut self, module: &Module) -> Result<bool, Failure> {
        let text = module.to_string();
        let size = Size::of(module, &text, self.pins_calls);
        if size >= self.size || !self.tried.insert(self.hasher.hash_one(&text)) {
            return Ok(false);
        }
        // A pass may depend on the order of ids, so it sees the module as a file will give it.
        let Ok(module) = text::parse(&text, "<reduced>") else { return Ok(false) };
        self.progress.set_message(format!("{} instructions left", self.size.instructions));
        self.progress.inc(1);
        if !self.fault.is_in(&module)? {
            return Ok(false);
        }
        (self.save)(&module)?;
        (self.best, self.size) = (module, size);
        Ok(true)
    }
}
