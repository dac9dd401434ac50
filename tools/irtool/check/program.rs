//! Runs a module in a child, and notes all that it can be seen to do.

use std::ffi::OsString;
use std::fmt;
use std::hash::{DefaultHasher, Hasher};
use std::path::PathBuf;
use std::rc::Rc;

use irtool::ErrorKind;
use irtool::exec::{Engine, EngineKind, EngineOptions};
use irtool::ir::Trap;
use irtool::prelude::*;
use serde::{Deserialize, Serialize};

use super::cases::Case;
use super::child::{self, Exit, Input, Time};
use super::disturb::{disturb, disturb_heap};
use super::model::{Mismatch, Model, Probe, Replay, Script};
use super::window::Window;
use crate::failure::Failure;

/// What every run of a program is given.
pub struct World {
    /// With the program's name first.
    pub argv: Vec<OsString>,
    pub libraries: Vec<PathBuf>,
    pub trace_threshold: Option<u32>,
    pub input: Input,
}

/// How a module is run.
#[derive(Clone, Copy)]
pub struct Setting {
    pub engine: EngineKind,
    /// What to [`disturb`] it with.
    pub fill: Option<u8>,
}

/// A loaded module. It only ever runs in children, so each run starts afresh.
pub struct Program<'a> {
    world: &'a World,
    model: Model<'a>,
    engine: Result<Engine>,
    fill: Option<u8>,
    globals: Vec<Watched>,
}

/// A global that the caller of a function could look at.
struct Watched {
    name: String,
    window: Window,
}

#[derive(Clone)]
pub struct Outcome {
    pub ending: Ending,
    pub output: Vec<u8>,
    /// A hash of each global that is watched.
    pub globals: Vec<(String, u64)>,
    pub time: Time,
    /// All that a probe did.
    pub script: Option<Rc<Script>>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    Returned(String),
    Exited(i32),
    Trapped(String),
    Aborted,
    Overflowed,
    Crashed(String),
    TimedOut,
    /// The engine could not run it.
    Refused(String),
    /// A probe ended, or else it did this where it should have done that.
    Probed(Option<[String; 2]>),
}

impl World {
    pub fn new(
        name: &str,
        args: &[OsString],
        libraries: &[PathBuf],
        trace_threshold: Option<u32>,
    ) -> Self {
        let argv = [&[name.into()], args].concat();
        Self { argv, libraries: libraries.to_vec(), trace_threshold, input: Input::new() }
    }

    pub fn load<'a>(&'a self, module: &'a Module, setting: Setting) -> Program<'a> {
        let model = Model::new(module);
        let (mut module, mut globals) = (module.clone(), Vec::new());
        let load = || {
            globals = watch_globals(&mut module)?;
            // While this engine holds the usual addresses, the next gets others.
            let mut _placeholder = None;
            if let Some(fill) = setting.fill {
                disturb(&mut module, fill)?;
                _placeholder = Some(Engine::with_options(setting.engine.into())?);
            }
            self.engine(module, setting.engine.into())
        };
        Program { world: self, model, engine: { load }(), fill: setting.fill, globals }
    }

    pub fn engine(&self, module: Module, mut options: EngineOptions) -> Result<Engine> {
        options.trace_threshold = self.trace_threshold.unwrap_or(options.trace_threshold);
        crate::run::load(module, &self.libraries, options, None)
    }

    /// Runs a case in this process.
    pub fn execute(&self, engine: &mut Engine, case: &Case) -> Ending {
        let wants_argv = engine.signature("main").is_ok_and(|main| !main.params().is_empty());
        let mut call = |function, args| {
            let results: Vec<_> = engine.call(function, args)?.into_iter().map(show).collect();
            engine.finish().map(|()| Ending::Returned(results.join(", ")))
        };
        let ending = match case {
            Case::Main if wants_argv => engine.run_main(&self.argv).map(Ending::Exited),
            // This keeps all bits of the result, of which a status would hold only some.
            Case::Main => call("main", &[]),
            Case::Call { function, args } => call(function, args),
            Case::Probe(_) => unreachable!("the model runs a probe"),
        };
        ending.unwrap_or_else(|error| match error.kind() {
            ErrorKind::Exit(status) => Ending::Exited(status),
            ErrorKind::Trap(Trap::StackOverflow) => Ending::Overflowed,
            ErrorKind::Trap(trap) => Ending::Trapped(trap.to_string()),
            _ => Ending::Refused(error.message().to_owned()),
        })
    }
}

/// All NaNs look alike, since their payloads are unspecified.
fn show(result: Constant) -> String {
    let is_nan = result.ty().is_float() && result.float().is_nan();
    if is_nan { "nan".to_owned() } else { result.to_string() }
}

/// A whole program is judged by what it prints, but a library also by what it leaves in its globals.
fn watch_globals(module: &mut Module) -> Result<Vec<Watched>> {
    // One of them may be a `jmp_buf`, which depends on the code.
    if has_main(module) || module.functions().any(|(_, func)| func.calls_returns_twice()) {
        return Ok(Vec::new());
    }
    let visible = module.symbols().iter().filter(|(_, it)| it.linkage() != Linkage::Internal);
    let writable =
        visible.filter(|(_, it)| it.global().is_some_and(|global| !global.is_constant()));
    let writable: Vec<_> = writable.map(|(symbol, it)| (symbol, it.name().to_owned())).collect();
    let watch = |(symbol, name)| Ok(Watched { name, window: Window::add(module, symbol)? });
    writable.into_iter().map(watch).collect()
}

pub fn has_main(module: &Module) -> bool {
    module.find_function("main").is_some()
}

impl Program<'_> {
    pub fn run(&mut self, case: &Case, limit: Time) -> Result<Outcome, Failure> {
        if let Case::Probe(probe) = case {
            return Ok(self.model.record(probe).0.into());
        }
        let mut remains = child::isolate(limit, Some(&self.world.input), |channel| {
            self.fill.into_iter().for_each(disturb_heap);
            channel.send(&match &mut self.engine {
                Ok(engine) => {
                    let ending = self.world.execute(engine, case);
                    (ending, self.globals.iter().filter_map(|it| it.hash(engine)).collect())
                }
                Err(error) => (Ending::Refused(error.message().to_owned()), Vec::new()),
            });
        })?;
        let (ending, globals) = remains.messages.pop().unwrap_or((remains.exit.into(), Vec::new()));
        Ok(Outcome { ending, output: remains.output, globals, time: remains.time, script: None })
    }

    pub fn replay(&self, probe: &Probe, script: &Script) -> Option<Outcome> {
        match self.model.replay(probe, script) {
            Replay::Differs(mismatch) => Some(mismatch.into()),
            Replay::Agrees | Replay::Unknown(_) => None,
        }
    }
}

impl Watched {
    fn hash(&self, engine: &mut Engine) -> Option<(String, u64)> {
        let mut hasher = DefaultHasher::new();
        hasher.write(self.window.read(engine)?);
        Some((self.name.clone(), hasher.finish()))
    }
}

impl From<Result<Script, &str>> for Outcome {
    fn from(recording: Result<Script, &str>) -> Self {
        match recording {
            Ok(script) => {
                Self { script: Some(Rc::new(script)), ..Self::bare(Ending::Probed(None)) }
            }
            Err(reason) => Self::bare(Ending::Refused(format!("it {reason}"))),
        }
    }
}

impl From<Mismatch> for Outcome {
    fn from(Mismatch { before, after, .. }: Mismatch) -> Self {
        Self::bare(Ending::Probed(Some([before, after])))
    }
}

impl Outcome {
    fn bare(ending: Ending) -> Self {
        Self {
            ending,
            output: Vec::new(),
            globals: Vec::new(),
            time: Time::default(),
            script: None,
        }
    }

    /// Whether `other` ends and prints the same.
    pub fn looks_like(&self, other: &Outcome) -> bool {
        self.ending == other.ending && self.output == other.output
    }

    /// The first of our globals that `other` leaves different.
    pub fn changed_global(&self, other: &Outcome) -> Option<&str> {
        self.globals.iter().find(|it| !other.globals.contains(it)).map(|(name, _)| name.as_str())
    }
}

/// How a child ended that did not live to tell.
impl From<Exit> for Ending {
    fn from(exit: Exit) -> Self {
        match exit {
            Exit::Status(status) => Self::Exited(status),
            Exit::Aborted => Self::Aborted,
            Exit::Signal(name) => Self::Crashed(name),
            Exit::TimedOut => Self::TimedOut,
        }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Returned(values) => out.write_str(format!("returns {values}").trim_end()),
            Self::Exited(status) => write!(out, "exits with status {status}"),
            Self::Trapped(trap) => write!(out, "traps: {trap}"),
            Self::Aborted => out.write_str("aborts"),
            Self::Overflowed => out.write_str("overflows the stack"),
            Self::Crashed(signal) => write!(out, "crashes: {signal}"),
            Self::TimedOut => out.write_str("does not end in time"),
            Self::Refused(why) => write!(out, "cannot be run: {why}"),
            Self::Probed(None) => out.write_str("ends"),
            Self::Probed(Some([_, actual])) => out.write_str(actual),
        }
    }
}
