//! Runs a pipeline, and keeps each version of each function as an edit of the one before.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::time::Duration;

use irtool::pass::Pipeline;
use irtool::prelude::*;
use irtool::text::print_function;
use irtool::unstable::{Observer, Subject, rejected_function, run_observed};
use serde::Serialize;

use crate::check::diff::{self, Edit, pin_names};
use crate::check::passes::Step;

/// What the passes did. The page reads these types as JSON: see `page/data.js`.
#[derive(Default)]
pub struct Recording {
    pub histories: Vec<History>,
    pub passes: Vec<PassTotals>,
    places: HashMap<String, usize>,
    /// The functions to keep, or none for all.
    wanted: Vec<String>,
    /// The step that has just run.
    cause: Cause,
}

pub struct History {
    pub name: String,
    pub versions: Vec<Version>,
    /// That of the last version, which is empty once the function has been removed.
    text: String,
    graph: Vec<Node>,
}

#[derive(Serialize)]
pub struct Version {
    #[serde(flatten)]
    pub cause: Cause,
    pub size: usize,
    edits: Vec<Edit>,
    /// Left out if it is that of the version before.
    graph: Option<Vec<Node>>,
    /// Why the pass failed, or what is invalid.
    error: Option<String>,
}

/// A step of the pipeline. The input counts as step 0.
#[derive(Clone, Default, Serialize)]
pub struct Cause {
    pub step: usize,
    /// An index into the passes.
    pub pass: Option<usize>,
    micros: u128,
    /// Whether that is the time for the whole module.
    #[serde(rename = "isShared")]
    is_shared: bool,
}

/// A block's successors, its immediate dominator, and whether it forks on a condition.
#[derive(Clone, PartialEq, Serialize)]
struct Node(Vec<usize>, Option<usize>, bool);

#[derive(Default, Serialize)]
pub struct PassTotals {
    name: String,
    micros: f64,
    runs: usize,
    /// How often it changed a function.
    changes: usize,
    /// Instructions added, less those removed.
    growth: isize,
}

/// Leaves each value in `module` with the name that the recording knows it by.
pub fn record(
    pipeline: &Pipeline,
    module: &mut Module,
    last_step: usize,
    wanted: Vec<String>,
) -> (Recording, Result<()>) {
    let mut recording = Recording { wanted, ..Recording::default() };
    recording.look_at(Subject::Module(module), None);
    let recorder = Recorder(Mutex::new(recording));
    let outcome = run_observed(pipeline, module, last_step, &recorder);
    (recorder.0.into_inner().expect("the recorder does not panic"), outcome)
}

struct Recorder(Mutex<Recording>);

impl Observer for Recorder {
    fn before(&self, _: &str, _: Subject) {}

    fn after(&self, pass: &str, subject: Subject, outcome: Result<Duration, &Error>) {
        let mut recording = self.0.lock().expect("the recorder does not panic");
        recording.count_step(
            pass,
            outcome.unwrap_or_default(),
            matches!(subject, Subject::Module(_)),
        );
        match outcome.err().and_then(|error| Some((error, rejected_function(error)?))) {
            Some((error, (name, text))) => recording.add_rejected(name, text, error),
            None => recording.look_at(subject, outcome.err()),
        }
    }
}

impl Recording {
    fn count_step(&mut self, name: &str, time: Duration, is_shared: bool) {
        let pass = self.passes.iter().position(|pass| pass.name == name).unwrap_or_else(|| {
            self.passes.push(PassTotals { name: name.to_owned(), ..PassTotals::default() });
            self.passes.len() - 1
        });
        self.passes[pass].runs += 1;
        self.passes[pass].micros += time.as_secs_f64() * 1e6;
        self.cause = Cause {
            step: self.cause.step + 1,
            pass: Some(pass),
            micros: time.as_micros(),
            is_shared,
        };
    }

    fn look_at(&mut self, mut subject: Subject, failure: Option<&Error>) {
        let is_module = matches!(subject, Subject::Module(_));
        let mut present = HashSet::new();
        subject.for_each_function(|func, symbols| {
            if let Some(place) = self.place_of(func.name()) {
                present.insert(place);
                self.look_at_function(place, func, symbols, failure.filter(|_| !is_module));
            }
        });
        for place in (0..self.histories.len()).take_while(|_| is_module) {
            if !present.contains(&place) && !self.histories[place].text.is_empty() {
                self.add(place, String::new(), 0, Ok(Vec::new()));
            }
        }
    }

    /// The invalid version that a plugin has sent is not in the module.
    fn add_rejected(&mut self, name: &str, text: &str, error: &Error) {
        if let Some(place) = self.place_of(name) {
            let size = text
                .lines()
                .filter(|line| line.starts_with("  ") && !line.starts_with("   "))
                .count();
            self.add(place, text.to_owned(), size, Err(error.message().to_owned()));
        }
    }

    /// The first step that has failed or left invalid IR, and its number.
    pub fn first_fault(&self) -> Option<(usize, Step)> {
        let fault = |History { name, versions, .. }: &History| {
            let Cause { step, pass, .. } = versions.iter().find(|it| it.error.is_some())?.cause;
            Some((
                step,
                Step { pass: self.passes[pass?].name.clone(), function: Some(name.clone()) },
            ))
        };
        self.histories.iter().filter_map(fault).min_by_key(|&(step, _)| step)
    }

    fn place_of(&mut self, name: &str) -> Option<usize> {
        if !self.wanted.is_empty() && !self.wanted.iter().any(|wanted| wanted == name) {
            return None;
        }
        Some(*self.places.entry(name.to_owned()).or_insert_with(|| {
            let (name, text) = (name.to_owned(), String::new());
            self.histories.push(History { name, versions: Vec::new(), text, graph: Vec::new() });
            self.histories.len() - 1
        }))
    }

    fn look_at_function(
        &mut self,
        place: usize,
        func: &mut Function,
        symbols: &Symbols,
        failure: Option<&Error>,
    ) {
        let text = print_function(func, symbols);
        if text != self.histories[place].text || failure.is_some() {
            pin_names(func);
            let graph = match failure {
                Some(error) => Err(error.message().to_owned()),
                None => match func.verify(symbols) {
                    Ok(()) => Ok(graph_of(func)),
                    Err(error) => Err(format!("invalid IR: {}", error.message())),
                },
            };
            self.add(place, text, func.insts().count(), graph);
        }
    }

    fn add(&mut self, place: usize, text: String, size: usize, graph: Result<Vec<Node>, String>) {
        let history = &mut self.histories[place];
        if let Some(pass) = self.cause.pass {
            let before = history.versions.last().map_or(0, |version| version.size);
            self.passes[pass].changes += 1;
            self.passes[pass].growth += size as isize - before as isize;
        }
        let error = graph.as_ref().err().cloned();
        let graph = Some(graph.unwrap_or_default()).filter(|graph| *graph != history.graph);
        if let Some(graph) = &graph {
            history.graph.clone_from(graph);
        }
        let edits = diff::edits(&history.text, &text);
        history.versions.push(Version { cause: self.cause.clone(), size, edits, graph, error });
        history.text = text;
    }
}

/// The blocks, numbered in the order in which they are printed.
fn graph_of(func: &Function) -> Vec<Node> {
    let mut numbers = IdMap::filled(0);
    func.blocks().enumerate().for_each(|(number, block)| numbers[block] = number);
    let tree = func.dom_tree();
    let node = |block| {
        let next: Vec<_> = func.successors(block).iter().map(|&next| numbers[next]).collect();
        let is_switch = func.terminator(block).is_some_and(|last| func.op(last) == Op::Switch);
        let forks = next.len() == 2 && !is_switch;
        Node(next, tree.idom(block).map(|idom| numbers[idom]), forks)
    };
    func.blocks().map(node).collect()
}
