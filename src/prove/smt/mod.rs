//! Asking a solver.

pub(super) mod integers;
mod operations;
mod process;
mod query;

use std::cell::{Cell, RefCell};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

pub(super) use query::Query;

use super::term::Term;
use crate::{Error, Result};
use process::Process;

/// A lemma is a guess, and is not worth more time than this.
const LEMMA_LIMIT: Duration = Duration::from_secs(2);

/// What all threads share.
pub(super) struct Solver {
    command: Vec<String>,
    /// For each query.
    limit: Duration,
    idle: Mutex<Vec<Process>>,
    /// For the script of each lemma so far, whether it was proved.
    lemmas: Mutex<FxHashMap<String, bool>>,
}

pub(super) enum Answer {
    Impossible,
    /// With the values of the terms that were asked for.
    Possible(Vec<u64>),
    /// With the reason.
    Unknown(String),
}

/// One thread's use of the solver.
pub(super) struct Session<'s> {
    solver: &'s Solver,
    process: RefCell<Option<Process>>,
    /// How long it may still wait for answers.
    time_left: Cell<Duration>,
}

impl Solver {
    /// Fails unless the command answers a first query.
    pub fn new(command: Vec<String>, limit: Duration) -> Result<Self> {
        const START_LIMIT: Duration = Duration::from_secs(30);
        let mut process = Process::start(&command, limit)?;
        let answer = process.ask("(set-logic QF_BV)\n(check-sat)\n", START_LIMIT);
        if !matches!(&answer, Ok(Some(text)) if text.trim() == "sat") {
            let error = Error::new(format!("`{}` does not answer in SMT-LIB", command.join(" ")));
            return Err(error.with_help("a solver must read commands from its standard input"));
        }
        Ok(Self { command, limit, idle: Mutex::new(vec![process]), lemmas: Mutex::default() })
    }

    pub fn session(&self) -> Session<'_> {
        let process = RefCell::new(lock(&self.idle).pop());
        let session = Session { solver: self, process, time_left: Cell::default() };
        session.renew();
        session
    }
}

impl Session<'_> {
    /// Starts an attempt, whose queries may together take twice as long as one.
    pub fn renew(&self) {
        self.time_left.set(self.solver.limit.saturating_mul(2));
    }

    pub fn has_time(&self) -> bool {
        !self.time_left.get().is_zero()
    }

    /// For the script of a small query that many functions are likely to share.
    pub fn is_impossible(&self, script: String) -> bool {
        let known = lock(&self.solver.lemmas).get(&script).copied();
        known.unwrap_or_else(|| {
            let is_proved = matches!(self.run(&script, &[], LEMMA_LIMIT), Answer::Impossible);
            if self.has_time() {
                lock(&self.solver.lemmas).insert(script, is_proved);
            }
            is_proved
        })
    }

    pub fn ask(&self, query: &Query, wanted: &[Term]) -> Answer {
        self.ask_within(query, wanted, Duration::MAX)
    }

    pub fn ask_within(&self, query: &Query, wanted: &[Term], limit: Duration) -> Answer {
        let names: Vec<_> = wanted.iter().map(|&term| query.name(term)).collect();
        self.run(&query.script(), &names, limit)
    }

    fn run(&self, script: &str, wanted: &[&str], limit: Duration) -> Answer {
        let out_of_time =
            || Answer::Unknown(format!("the solver took over {:?}", self.solver.limit));
        if !self.has_time() {
            return out_of_time();
        }
        let (start, limit) = (Instant::now(), limit.min(self.solver.limit));
        let outcome = self.converse(script, wanted, limit);
        self.time_left.update(|left| left.saturating_sub(start.elapsed()));
        if !matches!(outcome, Ok(Some(_))) {
            self.process.take();
        }
        match outcome {
            Ok(Some(answer)) => answer,
            Ok(None) => out_of_time(),
            Err(error) => Answer::Unknown(error.message().to_owned()),
        }
    }

    /// Gives `None` if the time runs out.
    fn converse(&self, script: &str, wanted: &[&str], limit: Duration) -> Result<Option<Answer>> {
        let mut process = self.process.borrow_mut();
        let process = match &mut *process {
            Some(running) => running,
            none => none.insert(Process::start(&self.solver.command, self.solver.limit)?),
        };
        let script = format!("(reset)\n(set-option :produce-models true)\n{script}");
        let Some(answer) = process.ask(&script, limit)? else { return Ok(None) };
        // Anything more, such as an error, may mean that an assertion was dropped.
        match answer.trim() {
            "unsat" => Ok(Some(Answer::Impossible)),
            "sat" if wanted.is_empty() => Ok(Some(Answer::Possible(Vec::new()))),
            "sat" => {
                let model = process.ask(&format!("(get-value ({}))\n", wanted.join(" ")), limit)?;
                model.map(|model| values(&model, wanted.len()).map(Answer::Possible)).transpose()
            }
            other => {
                Err(Error::new(format!("the solver said: {}", other.lines().next().unwrap_or(""))))
            }
        }
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        lock(&self.solver.idle).extend(self.process.take());
    }
}

/// Reads `((t1 #x0a) (t2 #b1))`.
fn values(model: &str, count: usize) -> Result<Vec<u64>> {
    let value = |word: &str| match word.split_at_checked(2)? {
        ("#x", digits) => u64::from_str_radix(digits, 16).ok(),
        ("#b", digits) => u64::from_str_radix(digits, 2).ok(),
        ("bv", digits) => digits.parse().ok(),
        _ => None,
    };
    let values: Vec<_> = model.split(['(', ')', ' ', '\n']).filter_map(value).collect();
    match values.len() == count {
        true => Ok(values),
        false => Err(Error::new("the solver's model cannot be read")),
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
