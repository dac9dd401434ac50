//! Tells the user what was found, and how to see it again.

use std::ffi::OsString;

use irtool::exec::EngineKind;
use irtool::ir::Module;

use super::Verdict;
use super::bench::{Agreement, Bench, Difference};
use super::bisect::{Culprit, Search};
use super::cases::Case;
use super::diff;
use super::passes::{self, Breakage, BreakageKind, Plan, Step};
use super::program::{Ending, Outcome, Setting, has_main};
use super::survey::Coverage;
use super::trial::{Doubt, Patience, Trial};
use crate::failure::Failure;
use crate::quote::quote;

pub struct Explainer<'a> {
    pub bench: &'a Bench<'a>,
    pub module: &'a Module,
    /// The words of a command that name the files, the plugins and the passes.
    pub words: &'a [OsString],
}

#[derive(Clone)]
pub struct Explanation {
    pub text: String,
    /// The step at fault and its number, if one can be blamed.
    pub culprit: Option<(usize, Step)>,
    /// How far the pipeline can be run outside a child process.
    pub last_safe_step: usize,
}

impl Explanation {
    pub fn blameless(text: String) -> Self {
        Self { text, culprit: None, last_safe_step: usize::MAX }
    }
}

impl From<Explanation> for Failure {
    fn from(explanation: Explanation) -> Self {
        Self::Failed(format!("error: {}", explanation.text))
    }
}

impl Explainer<'_> {
    pub fn breakage(&self, steps: &[Step], breakage: &Breakage) -> Result<Explanation, Failure> {
        let Some(step) = steps.last() else {
            return Ok(Explanation::blameless(breakage.details.clone()));
        };
        let (kind, subject, number) = (breakage.kind, step.subject(), steps.len());
        let mut text = format!("pass `{}` {kind} {subject} (step {number})\n", step.pass);
        text.extend(breakage.details.lines().map(|line| format!("  {line}\n")));
        if breakage.after.is_some() {
            let plan = Plan {
                last_step: number,
                verify_each: true,
                keep_before: true,
                ..self.bench.plan()
            };
            let run = passes::run(self.bench.pipeline, self.module, plan)?;
            let after = run.result.err().and_then(|breakage| breakage.after).unwrap_or_default();
            text += &format!("\n{}", diff::unified(&run.before, &after, &step.pass));
        }
        let options = format!("-opt-bisect-limit={number} -verify-each -disable-output");
        text += &format!("\nto reproduce it:\n{}", self.command("irtool", &options, None));
        let is_fatal = matches!(kind, BreakageKind::Crashed | BreakageKind::Hung);
        let last_safe_step = number - usize::from(is_fatal);
        Ok(Explanation { text, culprit: Some((number, step.clone())), last_safe_step })
    }

    pub fn search<'a>(&'a self, difference: &'a Difference) -> Search<'a> {
        let Difference { ref trial, setting, .. } = *difference;
        Search { bench: self.bench, module: self.module, trial, setting, patience: Patience::Long }
    }

    pub fn difference(&self, difference: &Difference) -> Result<Explanation, Failure> {
        let Difference { steps, trial, setting, judge, actual } = difference;
        let (case, engine) = (&trial.case, setting.engine);
        if engine != *judge {
            let results = compare(&trial.expected, actual, [judge.name(), engine.name()]);
            let command = self.command("irtool", &self.run_options(difference), Some(case));
            return Ok(Explanation::blameless(format!(
                "`{engine}` and `{judge}` disagree on {case}\n{results}\nto reproduce it:\n{command}"
            )));
        }
        let Some(culprit) = self.search(difference).culprit(steps)? else {
            return Ok(Explanation::blameless(format!(
                "inconclusive: {case} differs after the passes, but not in every run\n{}",
                compare(&trial.expected, actual, ["before", "after"])
            )));
        };
        let Culprit { number, step, before, after, actual } = &culprit;
        let (pass, subject) = (&step.pass, step.subject());
        let excuse = self.excuse(difference, &culprit)?;
        let mut text = match &excuse {
            Some(excuse) => format!("inconclusive: {excuse} after `{pass}` on {subject}"),
            None => format!("pass `{pass}` miscompiles {subject}"),
        };
        text += &format!(" (step {number} of {})\n", steps.len());
        if !matches!(case, Case::Main) {
            text += &format!("  in the call {case}\n");
        }
        if let (Case::Probe(probe), Some(script)) = (case, &trial.expected.script) {
            text += &script.describe_world(probe);
        }
        text += &compare(&trial.expected, actual, ["before", "after"]);
        if setting.fill.is_some() {
            text += "  this shows only when unwritten memory holds something other than zeros\n";
        }
        let options = format!("-opt-bisect-limit={number} {}", self.run_options(difference));
        text += &format!(
            "\n{}\nto reproduce it (a limit of {} is still right):\n{}",
            diff::unified(before, after, &step.pass),
            number - 1,
            self.command("irtool", &options, Some(case)),
        );
        let culprit = excuse.is_none().then(|| (*number, step.clone()));
        Ok(Explanation { culprit, ..Explanation::blameless(text) })
    }

    /// What else than the pass could be at fault: the stack, or the JIT.
    fn excuse(
        &self,
        difference: &Difference,
        culprit: &Culprit,
    ) -> Result<Option<String>, Failure> {
        if culprit.actual.ending == Ending::Overflowed {
            return Ok(Some("the stack, whose depth is unspecified, overflows".to_owned()));
        }
        let engine = difference.setting.engine;
        let is_engine_at_fault = self.is_right_without_machine_code(difference, culprit.number)?;
        Ok(is_engine_at_fault.then(|| format!("`vm` sees no fault, but `{engine}` differs")))
    }

    /// Asks the VM, since the interpreter is known to be too slow for this program.
    fn is_right_without_machine_code(
        &self,
        difference: &Difference,
        last_step: usize,
    ) -> Result<bool, Failure> {
        if self.bench.judge.is_some() || difference.judge == EngineKind::Interp {
            return Ok(false);
        }
        let plan = Plan { last_step, ..self.bench.plan() };
        let Ok(after) = passes::run(self.bench.pipeline, self.module, plan)?.result else {
            return Ok(false);
        };
        let setting = Setting { engine: EngineKind::Vm, ..difference.setting };
        let Trial { case, expected, .. } = &difference.trial;
        Ok(expected.looks_like(&self.bench.world.load(&after, setting).run(case, plan.limit)?))
    }

    fn run_options(&self, Difference { trial, setting, .. }: &Difference) -> String {
        if let Case::Probe(_) = trial.case {
            return "-check-each -disable-output".to_owned();
        }
        let how = if setting.fill.is_some() { "-check-each" } else { "-run" };
        // `-entry` prints the result, of which a status would show only a part.
        let entry = match (&trial.case, &trial.expected.ending) {
            (Case::Call { .. }, _) | (_, Ending::Returned(_)) => {
                format!(" {}", quote(format!("-entry={}", trial.case.function())))
            }
            _ => String::new(),
        };
        format!("{how} -engine={}{entry}", setting.engine)
    }

    /// A line to paste into a shell. It runs the program if there is a `case`.
    pub fn command(&self, start: &str, options: &str, case: Option<&Case>) -> String {
        let world = self.bench.world;
        let mut words = vec![start.to_owned()];
        words.extend(self.words.iter().map(quote).chain([options.to_owned()]));
        let args: Vec<_> = match case {
            Some(Case::Call { args, .. }) => args.iter().map(|it| quote(it.to_string())).collect(),
            Some(Case::Main | Case::Probe(_)) if self.takes_argv() => {
                world.argv[1..].iter().map(quote).collect()
            }
            _ => Vec::new(),
        };
        words.extend(world.trace_threshold.map(|rounds| format!("-trace-threshold={rounds}")));
        let libraries = world.libraries.iter().filter(|_| case.is_some());
        words.extend(libraries.map(|path| quote(format!("-dlopen={}", path.display()))));
        words.extend((!args.is_empty()).then(|| "--".to_owned()).into_iter().chain(args));
        format!("  {}\n", words.join(" "))
    }

    fn takes_argv(&self) -> bool {
        self.module.find_function("main").is_some_and(|main| !main.params().is_empty())
    }

    /// Says what was checked and what was not. It is a failure if nothing was, and without `main` also
    /// if a changed function was not.
    pub fn sameness(&self, agreement: &Agreement) -> Verdict {
        let is_program = has_main(self.module) && agreement.missing_externals().is_none();
        if self.bench.entry.is_none() && !is_program {
            return self.sameness_of_calls(agreement);
        }
        let Trial { case, doubt, expected } = &agreement.trials[0];
        let Some(doubt) = doubt else {
            let (ending, printed) = (&expected.ending, expected.output.len());
            let mut text = format!(
                "before and after the passes, {case} prints the same {printed} bytes and {ending}\n"
            );
            let Coverage { missed, probes, .. } = agreement.coverage;
            if missed > 0 {
                text += &format!(
                    "it never executed {missed} of the changed functions; {probes} made-up calls of those agree\n"
                );
            }
            return Verdict::Passed(text + &gaps(&agreement.coverage));
        };
        let help = match doubt {
            Doubt::Ends(Ending::TimedOut) => "help: give it less to do, or raise `-timeout`\n",
            _ => "",
        };
        let text = format!("inconclusive: before any pass, {case} {doubt}\n{help}");
        Verdict::Failed(Explanation::blameless(text))
    }

    fn sameness_of_calls(&self, agreement: &Agreement) -> Verdict {
        let Agreement { trials, coverage, .. } = agreement;
        let calls = coverage.probes + trials.iter().filter(|trial| trial.doubt.is_none()).count();
        let (checked, all) = (coverage.executed.len(), self.module.functions().count());
        let mut summary = format!(
            "before and after the passes, {calls} calls of {checked} of the {all} functions agree\n"
        );
        if let Some(why) = agreement.missing_externals() {
            summary += &format!("note: only stand-ins were called, as the module has an {why}\n");
        }
        let gaps = gaps(coverage);
        let text = if checked == 0 {
            format!("nothing was checked: there is no `@main` to run, and no call counts\n{gaps}")
        } else if coverage.unchecked.is_empty() {
            return Verdict::Passed(summary + &gaps);
        } else {
            format!("inconclusive: {}{summary}", gaps.trim_start_matches("warning: "))
        };
        Verdict::Failed(Explanation::blameless(text))
    }
}

/// Names the changed functions that nothing vouches for.
fn gaps(Coverage { unchecked, suspects, .. }: &Coverage) -> String {
    const SHOWN: usize = 20;
    let list = |title: &str, notes: &[(String, String)]| {
        let count = notes.len();
        let subject = if count == 1 { "function" } else { "functions" };
        let mut text = format!("warning: the passes changed {count} {subject} that {title}\n");
        text.extend(
            notes.iter().take(SHOWN).map(|(name, why)| format!("  not checked: @{name}: {why}\n")),
        );
        text.extend((count > SHOWN).then(|| format!("  and {} more\n", count - SHOWN)));
        if count == 0 { String::new() } else { text }
    };
    let verb = if unchecked.len() == 1 { "was" } else { "were" };
    list(&format!("{verb} never executed in a run that counts"), unchecked)
        + &list("may be wrong", suspects)
}

/// Two lines that show where the outcomes part.
fn compare(expected: &Outcome, actual: &Outcome, titles: [&str; 2]) -> String {
    let width = titles[0].len().max(titles[1].len()) + 1;
    if let Ending::Probed(Some(sides)) = &actual.ending {
        let line = |(title, side)| format!("  {:width$} {side}\n", format!("{title}:"));
        return titles.iter().zip(sides).map(line).collect();
    }
    let same = expected.output.iter().zip(&actual.output).take_while(|(a, b)| a == b).count();
    let start =
        expected.output[..same].iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
    let line = expected.output[..start].iter().filter(|&&byte| byte == b'\n').count() + 1;
    let start = start.max(same.saturating_sub(60));
    let describe = |title: &str, outcome: &Outcome| {
        let rest = outcome.output[start..].split_inclusive(|&byte| byte == b'\n').next();
        let printed = match rest.map(|rest| String::from_utf8_lossy(&rest[..rest.len().min(120)])) {
            _ if expected.output == actual.output => String::new(),
            Some(text) => format!("prints {text:?} in line {line}, and "),
            None => format!("prints no line {line}, and "),
        };
        format!("  {:width$} {printed}{}\n", format!("{title}:"), outcome.ending)
    };
    let mut text = describe(titles[0], expected) + &describe(titles[1], actual);
    if let Some(global) = expected.changed_global(actual).filter(|_| expected.looks_like(actual)) {
        text += &format!("  but leaves something else in @{global}\n");
    }
    text
}
