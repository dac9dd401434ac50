//! `-check-each`: runs the program before and after the passes, and finds the step that changed it.

pub mod bench;
pub mod bisect;
pub mod cases;
#[allow(unsafe_code, reason = "the standard library cannot fork")]
pub mod child;
pub mod counts;
pub mod diff;
pub mod disturb;
pub mod explain;
pub mod model;
pub mod passes;
pub mod program;
pub mod survey;
pub mod trial;
pub mod values;
pub mod window;

use std::ffi::OsString;
use std::time::Duration;

use irtool::ir::Module;

use crate::failure::Failure;
use crate::quote::quote;
use bench::{Bench, Finding};
use cases::Case;
use explain::{Explainer, Explanation};

#[derive(clap::Args)]
#[group(skip)]
pub struct Timeout {
    /// Give up on a run of the program, a pass on a function or a solver's query after this long
    #[arg(long, value_name = "SECONDS", default_value = "10")]
    #[arg(value_parser = crate::test_runner::parse_seconds)]
    pub timeout: Duration,
}

pub enum Verdict {
    /// Says what was checked.
    Passed(String),
    /// Something differs, or nothing could be checked.
    Failed(Explanation),
}

/// `words` are those that an [`Explainer`] wants.
pub fn run(bench: &Bench, module: &Module, words: &[OsString]) -> Result<Verdict, Failure> {
    let explainer = Explainer { bench, module, words };
    let (mut explanation, case) = match bench.examine_all(module)? {
        Finding::Same(agreement) => return Ok(explainer.sameness(&agreement)),
        Finding::Broken(steps, breakage) => (explainer.breakage(&steps, &breakage)?, None),
        Finding::Differs(difference) => {
            (explainer.difference(&difference)?, Some(difference.trial.case))
        }
    };
    if explanation.culprit.is_some() {
        let entry = match &case {
            Some(Case::Call { function, .. }) => quote(format!("-entry={function}")) + " ",
            _ => String::new(),
        };
        let reduce = explainer.command("irtool reduce", &(entry + "-o reduced.ir"), case.as_ref());
        explanation.text += &format!("to shrink it:\n{reduce}");
    }
    Ok(Verdict::Failed(explanation))
}

/// The call that `-entry` asks for.
pub fn entry(
    module: &Module,
    name: Option<&str>,
    args: &[OsString],
) -> Result<Option<Case>, Failure> {
    let Some(name) = name else { return Ok(None) };
    let Some(func) = module.find_function(name) else {
        let error = irtool::Error::new(format!("there is no function `@{name}`"));
        return Err(error
            .with_suggestion(name, module.functions().map(|(_, it)| it.name()))
            .into());
    };
    let args = crate::run::parse_arguments(func.signature(), name, args)?;
    Ok(Some(Case::Call { function: name.to_owned(), args }))
}
