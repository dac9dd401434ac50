//! `-report`: one HTML page that shows what each pass did to each function.

mod html;
mod record;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use irtool::exec::{CodeOptions, TraceLog};
use irtool::ir::Module;
use irtool::prove::Verdict;
use irtool::{Error, ErrorKind};
use serde_json::{Value, json};

use crate::check::bench::Bench;
use crate::check::counts::{self, Counts};
use crate::check::explain::Explanation;
use crate::check::passes::Step;
use crate::failure::Failure;
use crate::optimize::{Output, remark};
use crate::prove::{self, Proofs};
use record::{History, Recording};

/// From here on, a browser takes seconds to open the page.
const LARGE: usize = 20 << 20;

pub struct Report {
    path: PathBuf,
    title: String,
    pipeline: String,
    recording: Recording,
    /// What went wrong, and at which step.
    fault: Option<Explanation>,
    /// How the program has ended, unless that was by returning.
    ending: Option<String>,
    notes: Vec<String>,
    /// For each function, the verdicts on its steps.
    proofs: HashMap<String, Vec<Value>>,
    counts: Counts,
    assembly: HashMap<String, String>,
    traces: Vec<TraceLog>,
}

impl Report {
    /// Runs the passes on a copy of `module`, and also gives that unless they fail. Only the `wanted`
    /// functions are kept, if there are any. `fault` is what `-check-each` found.
    pub fn record(
        path: &Path,
        bench: &Bench,
        module: &Module,
        wanted: Vec<String>,
        fault: Option<Explanation>,
    ) -> (Self, Option<Module>) {
        let mut module = module.clone();
        let last_step = fault.as_ref().map_or(usize::MAX, |fault| fault.last_safe_step);
        let only = format!("Only these functions are shown and counted: {}.", wanted.join(", "));
        let notes = Vec::from_iter((!wanted.is_empty()).then_some(only));
        let (recording, outcome) =
            record::record(bench.pipeline, &mut module, last_step.min(bench.last_step), wanted);
        let failure = outcome.as_ref().err().map(|it| Explanation::blameless(it.message().into()));
        let mut fault = fault.or(failure);
        if let Some(fault) = &mut fault {
            let is_vague = fault.culprit.as_ref().is_none_or(|(_, step)| step.function.is_none());
            fault.culprit = recording.first_fault().filter(|_| is_vague).or(fault.culprit.take());
        }
        let report = Self {
            path: path.to_owned(),
            title: bench.world.argv[0].to_string_lossy().into_owned(),
            pipeline: bench.pipeline.to_string(),
            recording,
            fault,
            ending: None,
            notes,
            proofs: HashMap::new(),
            counts: Counts::new(),
            assembly: HashMap::new(),
            traces: Vec::new(),
        };
        (report, outcome.ok().map(|()| module))
    }

    /// Adds what `-prove` has found. Its first wrong step is the fault, unless there is one.
    pub fn add_proofs(&mut self, proofs: &Proofs) {
        self.notes.push(proofs.totals().to_string());
        for (change, verdict) in &proofs.0 {
            let text = match verdict {
                Verdict::Wrong(counterexample) => format!("wrong:\n{counterexample}"),
                _ => verdict.to_string(),
            };
            let proof = json!({ "step": change.step(), "text": text });
            self.proofs.entry(change.function().to_owned()).or_default().push(proof);
        }
        if let (None, Some((change, counterexample))) = (&self.fault, proofs.first_wrong()) {
            let function = Some(change.function().to_owned());
            let step = change.pass().map(|pass| Step { pass: pass.to_owned(), function });
            let explanation = Explanation::blameless(prove::explain(change, counterexample));
            self.fault = Some(Explanation { culprit: change.step().zip(step), ..explanation });
        }
    }

    /// Adds the block counts and the machine code of the module that the passes left.
    pub fn add_run(
        &mut self,
        bench: &Bench,
        module: &Module,
        options: &CodeOptions,
    ) -> Result<(), Failure> {
        match counts::count_blocks(bench, module)? {
            Ok(counts) => self.counts = counts,
            Err(ending) => {
                self.warn(format!("The report has no block counts: the program {ending}"))
            }
        }
        let compile = |History { name, .. }: &History| {
            let func = module.find_function(name)?;
            let listing = irtool::unstable::function_assembly(func, module.symbols(), options);
            Some((name.clone(), listing.unwrap_or_else(|error| format!("# {}", error.message()))))
        };
        let size = |history: &&History| history.versions.last().map_or(0, |last| last.size);
        let histories = self.recording.histories.iter().collect();
        let listings = irtool::unstable::map_in_parallel(histories, size, compile);
        self.assembly = listings.into_iter().flatten().collect();
        Ok(())
    }

    fn warn(&mut self, note: String) {
        remark(&format!("warning: {note}\n"));
        self.notes.push(note);
    }

    /// Writes the page, and says how to narrow it if it is large.
    pub fn write(&mut self) -> Result<(), Failure> {
        let size = self.write_page()?;
        if size > LARGE {
            remark(&format!(
                "note: `{}` is {} MB; `-filter-print-funcs=NAME,...` narrows it\n",
                self.path.display(),
                size >> 20
            ));
        }
        Ok(())
    }

    /// Writes the page again, now that the program has run.
    pub fn finish(mut self, traces: Vec<TraceLog>, error: Option<&Error>) -> Result<(), Failure> {
        self.traces = traces;
        self.ending =
            error.filter(|it| !matches!(it.kind(), ErrorKind::Exit(_))).map(Error::to_string);
        let has_news = !self.traces.is_empty() || self.ending.is_some();
        if has_news { self.write_page().map(drop) } else { Ok(()) }
    }

    fn write_page(&self) -> Result<usize, Failure> {
        let functions = self.recording.histories.iter().map(|history| self.details(history));
        let page = html::page(&self.index(), functions);
        Output::open(Some(&self.path))?.write(|out| out.write_all(page.as_bytes()))?;
        Ok(page.len())
    }

    /// What the page needs before any function is chosen.
    fn index(&self) -> Value {
        let entry = |History { name, versions, .. }: &History| {
            let input = versions.first().filter(|version| version.cause.step == 0);
            let changes = versions.iter().filter_map(|it| Some((it.cause.step, it.cause.pass?)));
            json!({
                "name": name,
                "before": input.map_or(0, |version| version.size),
                "after": versions.last().map_or(0, |version| version.size),
                "changes": changes.collect::<Vec<_>>(),
                "blocksRun": self.counts.get(name).map(|counts| counts.iter().sum::<u64>()),
                "traces": self.traces_in(name).count(),
            })
        };
        json!({
            "title": self.title,
            "pipeline": self.pipeline,
            "notes": self.notes,
            "ending": self.ending,
            "hottestBlocks": self.hottest_blocks(),
            "fault": self.fault.as_ref().map(|fault| json!({
                "text": fault.text,
                "step": fault.culprit.as_ref().map(|(number, _)| number),
                "function": fault.culprit.as_ref().map(|(_, step)| &step.function),
            })),
            "passes": self.recording.passes,
            "functions": self.recording.histories.iter().map(entry).collect::<Vec<_>>(),
        })
    }

    /// Each as its function, its number there, and how often it ran.
    fn hottest_blocks(&self) -> Vec<(&str, usize, u64)> {
        const LISTED: usize = 10;
        let mut blocks = Vec::new();
        for History { name, .. } in &self.recording.histories {
            let counts = self.counts.get(name).into_iter().flatten().enumerate();
            blocks.extend(
                counts.filter(|it| *it.1 > 0).map(|(number, &count)| (&**name, number, count)),
            );
        }
        blocks.sort_by_key(|&(.., count)| std::cmp::Reverse(count));
        blocks.truncate(LISTED);
        blocks
    }

    fn details(&self, History { name, versions, .. }: &History) -> Value {
        let trace = |trace: &TraceLog| {
            let exits = trace.exits.iter();
            let exits = exits
                .map(|it| json!({ "kind": it.kind, "target": it.target, "taken": it.taken() }));
            json!({
                "name": trace.name,
                "isWholeLoop": trace.is_whole_loop,
                "position": trace.position.map(|it| format!("{it:#x}")),
                "notes": trace.notes,
                "recorded": trace.before,
                "optimized": trace.after,
                "exits": exits.collect::<Vec<_>>(),
            })
        };
        json!({
            "versions": versions,
            "proofs": self.proofs.get(name).unwrap_or(&Vec::new()),
            "counts": self.counts.get(name),
            "assembly": self.assembly.get(name),
            "traces": self.traces_in(name).map(trace).collect::<Vec<_>>(),
        })
    }

    fn traces_in(&self, function: &str) -> impl Iterator<Item = &TraceLog> {
        self.traces.iter().filter(move |trace| trace.function == function)
    }
}
