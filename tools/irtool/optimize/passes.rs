//! The options that name a pipeline. `reduce` and `stress` have them too.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::error::{ContextKind, ErrorKind};
use irtool::pass::{Pipeline, Registry};

use super::remark;
use crate::failure::Failure;

#[derive(clap::Args)]
#[group(skip)]
pub struct Passes {
    /// The passes to run, such as `mem2reg,fixpoint(fold,dce)`
    #[arg(short, long, value_name = "PIPELINE", help_heading = "Passes")]
    passes: Option<String>,
    /// -O0, -O1 and -O2 stand for -passes='default<O0>' and so on
    #[arg(short = 'O', value_name = "LEVEL", help_heading = "Passes")]
    #[arg(value_parser = ["0", "1", "2", "3", "s", "z"], hide_possible_values = true)]
    level: Option<String>,
    /// Add the passes of this plugin (repeatable)
    #[arg(long, value_name = "LIBRARY", help_heading = "Passes")]
    pub load_pass_plugin: Vec<PathBuf>,
}

impl Passes {
    /// The built-in passes, and those of the plugins.
    #[expect(unsafe_code, reason = "this loads the user's code")]
    pub fn registry(&self) -> Result<Registry, Failure> {
        let mut registry = Registry::new();
        for path in &self.load_pass_plugin {
            // SAFETY: the user has asked for this library's code to run.
            unsafe { registry.load_plugin(path) }?;
        }
        Ok(registry)
    }

    pub fn parse(&self, registry: &Registry) -> Result<Pipeline, Failure> {
        parse(registry, &self.text()?)
    }

    /// The passes, and then the preset of `level` unless these options name another.
    pub fn parse_before_preset(
        &self,
        registry: &Registry,
        level: &str,
    ) -> Result<Pipeline, Failure> {
        let preset = format!("default<O{}>", self.level.as_deref().unwrap_or(level));
        match self.passes.as_deref().filter(|passes| !passes.trim().is_empty()) {
            Some(passes) => parse(registry, &format!("{passes},{preset}")),
            None => parse(registry, &preset),
        }
    }

    /// Whether they name `-O2`, or a level that is the same.
    pub fn has_full_preset(&self) -> bool {
        let text = self.text().unwrap_or_default();
        ["2", "3", "s", "z"].iter().any(|level| text.contains(&format!("default<O{level}>")))
    }

    fn text(&self) -> Result<String, Failure> {
        match (&self.level, &self.passes) {
            (Some(level), Some(passes)) => Err(Failure::usage(format!(
                "`-O{level}` and `-passes` do not say which runs first\n\
                 help: write -passes='default<O{level}>,{passes}'"
            ))),
            (Some(level), None) => Ok(format!("default<O{level}>")),
            (None, passes) => Ok(passes.clone().unwrap_or_default()),
        }
    }

    /// The words of a command that runs these passes on `inputs`.
    pub fn words(&self, inputs: &[PathBuf]) -> Vec<OsString> {
        let plugins = self.load_pass_plugin.iter();
        let plugins = plugins.map(|path| format!("-load-pass-plugin={}", path.display()));
        let level = self.level.iter().map(|level| format!("-O{level}"));
        let passes = self.passes.iter().map(|passes| format!("-passes={passes}"));
        let options = plugins.chain(level).chain(passes).map(OsString::from);
        inputs.iter().map(OsString::from).chain(options).collect()
    }
}

fn parse(registry: &Registry, text: &str) -> Result<Pipeline, Failure> {
    let pipeline = registry.parse(text)?;
    pipeline.notes().iter().for_each(|note| remark(&format!("note: {note}\n")));
    Ok(pipeline)
}

/// Answers `-mem2reg`, which is how the `opt` of old named a pass.
pub fn suggest_passes(failure: Failure) -> Failure {
    let Failure::Usage(error) = &failure else { return failure };
    let word = error.get(ContextKind::InvalidArg).map_or(String::new(), ToString::to_string);
    let name = word.trim_start_matches('-');
    let is_pass = !name.is_empty() && Registry::new().parse(name).is_ok();
    match error.kind() == ErrorKind::UnknownArgument && is_pass {
        true => Failure::usage(format!(
            "`{name}` is a pass, not an option\nhelp: write `-passes={name}`"
        )),
        false => failure,
    }
}
