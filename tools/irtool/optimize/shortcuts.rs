//! Sparing work while reading LLVM IR. Only the errors in code that cannot run may differ.

use irtool::ir::{Function, Module, Symbols};
use irtool::pass::Pipeline;
use irtool::unstable::{Purpose, Shortcuts, split_off_clean_up};

use super::{Format, Options, input, is_silent};
use crate::failure::Failure;

/// Reads the inputs. The passes that have run meanwhile are taken out of `pipeline`.
pub fn read(options: &Options, pipeline: &mut Pipeline) -> Result<(Module, Format), Failure> {
    let (inputs, target, purpose) = (&options.inputs, options.machine.target, options.purpose());
    if inputs.len() > 1 || !options.watch.is_off() || !options.inspect.is_off() || options.debug {
        return input::read(inputs, target, purpose);
    }
    let mut rest = pipeline.clone();
    let first = split_off_clean_up(&mut rest);
    let prepare = |func: &mut Function, symbols: &Symbols| first.run_on_function(func, symbols);
    let shortcuts = Shortcuts {
        only_for: needed(options, &rest),
        prepare: if first.is_empty() { None } else { Some(&prepare) },
        drops_names: !shows_names(options)? && pipeline.passes().all(is_silent),
    };
    let (module, language) = input::read_with(inputs, target, purpose, shortcuts)?;
    if language == Format::Llvm {
        *pipeline = rest;
    }
    Ok((module, language))
}

/// Whether anybody may see the names of registers and blocks.
fn shows_names(options: &Options) -> Result<bool, Failure> {
    let writes_text = options.writes() && options.format()? != Some(Format::Obj);
    Ok(writes_text || options.profile_use.is_some() || options.run.shows_code())
}

/// What tells the bodies that are needed, unless all are.
fn needed<'a>(options: &'a Options, pipeline: &Pipeline) -> Option<Purpose<'a>> {
    let purpose = options.purpose();
    // A profile must fit the module that is compiled from the same input.
    let only_runs = purpose.entry.is_some() && !purpose.is_kept && !options.run.profiles();
    if only_runs && pipeline.passes().all(is_silent) {
        return Some(purpose);
    }
    let drops_unused =
        pipeline.passes().next().is_some_and(|it| it.name() == "globaldce" && is_silent(it));
    drops_unused.then_some(Purpose { is_kept: true, ..purpose })
}
