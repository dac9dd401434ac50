//! Calls any function in a made-up world: buffers for its pointers, stand-ins for its externals.
//!
//! An engine cannot do that, since it does not notice when a run leaves its buffer or depends on
//! what is unspecified. So the module before the passes is *recorded* here: its world is made up as
//! it looks, each value knows how far it can be relied on, and anything undefined ends the run. The
//! module after the passes is then *replayed* in that world, on plain bits, and must match all that
//! could be relied on. Nothing outside this process is touched.

mod machine;
mod memory;
mod script;
mod stand_in;
mod word;

use std::cell::OnceCell;
use std::fmt;
use std::rc::Rc;

use irtool::ir::{Passing, Trap};
use irtool::prelude::*;

use super::values::Values;
use machine::Machine;
pub use script::{Mismatch, Script};
use word::Word;

const UNSPECIFIED: &str = "depends on something unspecified";

/// A module, ready to be probed.
pub struct Model<'m> {
    module: &'m Module,
    /// Each function with vectors as it is run, once it has been.
    scalarized: Vec<OnceCell<Box<Function>>>,
}

/// What the passes must leave as it looks from outside.
pub struct Interface {
    /// The sorted names of the symbols whose addresses and contents count.
    pub shared: Vec<String>,
    /// Whether a pass may have relied on the constructors.
    pub runs_constructors: bool,
}

/// A call, and the seed of the world around it.
#[derive(Clone)]
pub struct Probe {
    pub function: String,
    args: Vec<Word>,
    seed: u64,
    /// How many instructions the recording may take.
    pub fuel: u64,
    values: Rc<Values>,
    interface: Rc<Interface>,
}

pub enum Replay {
    Agrees,
    Differs(Mismatch),
    Unknown(&'static str),
}

/// Why a run did not return.
pub enum Stop {
    Trap(Trap),
    /// It called a stand-in that does not return.
    Exit,
    /// It did what the IR leaves undefined, or went on for too long.
    Fault(&'static str),
    /// The model cannot tell what happens next.
    Unknown(&'static str),
    Differs(Mismatch),
}

impl<'m> Model<'m> {
    pub fn new(module: &'m Module) -> Self {
        let count = module.symbols().iter().last().map_or(0, |(symbol, _)| symbol.index() + 1);
        Self { module, scalarized: vec![OnceCell::new(); count] }
    }

    /// What the probe does, or why that proves nothing. Also gives the fuel that it used.
    pub fn record(&self, probe: &Probe) -> (Result<Script, &'static str>, u64) {
        let mut machine = Machine::new(self, probe, None);
        let ending = machine.run();
        let used = probe.fuel - machine.fuel;
        (machine.finish_recording(ending, used), used)
    }

    /// Whether this module does what was recorded.
    pub fn replay(&self, probe: &Probe, script: &Script) -> Replay {
        let mut machine = Machine::new(self, probe, Some(script));
        let ending = machine.run();
        machine.finish_replay(ending)
    }

    /// Whether a difference between this module and `after` can only be in what is undefined or
    /// unspecified. That is known only if the probe needs nothing made up.
    pub fn excuses(&self, probe: &Probe, after: &Model) -> bool {
        let mut machine = Machine::new(self, probe, None);
        let ending = machine.run();
        if machine.script.has_world || machine.fuel == 0 {
            return false;
        } else if let Err(Stop::Fault(_)) = ending {
            return true;
        }
        match machine.finish_recording(ending, probe.fuel) {
            Ok(script) => matches!(after.replay(probe, &script), Replay::Agrees),
            Err(reason) => reason == UNSPECIFIED,
        }
    }

    fn body(&self, symbol: Symbol) -> Option<&Function> {
        let func = self.module.function(symbol)?;
        let scalarize = || {
            let mut func = Box::new(func.clone());
            transform::scalarize(&mut func);
            func
        };
        Some(if func.has_vectors() {
            self.scalarized[symbol.index()].get_or_init(scalarize)
        } else {
            func
        })
    }
}

impl Probe {
    /// `number` gives the argument or the lane for the parameter at an index.
    pub fn new(
        func: &Function,
        seed: u64,
        fuel: u64,
        (values, interface): (Rc<Values>, Rc<Interface>),
        mut number: impl FnMut(usize, Type) -> Constant,
    ) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut first_buffer = None;
        let mut args = Vec::new();
        for (index, param) in func.signature().params().iter().enumerate() {
            let own = memory::buffer(index as u64);
            let bits = match (param.ty, param.passing) {
                (Type::Ptr, Passing::Direct) => {
                    let first = *first_buffer.get_or_insert(own);
                    match rng.u8(..16) {
                        0 => 0,
                        1..4 => first,
                        4 if first != own => first + (1 << rng.u8(..4)),
                        _ => own,
                    }
                    .into()
                }
                (Type::Ptr, _) => own.into(),
                (ty, _) => word::join(ty, (0..ty.lanes()).map(|_| number(index, ty.lane()).bits())),
            };
            args.push(Word::exact(param.ty, bits));
        }
        Self { function: func.name().to_owned(), args, seed, fuel, values, interface }
    }

    /// The arguments, if they are all plain numbers.
    pub fn numbers(&self) -> Option<Vec<Constant>> {
        let number = |arg: &Word| (arg.ty.is_int() || arg.ty.is_float()).then(|| arg.constant());
        self.args.iter().map(number).collect()
    }

    /// Whether its world has only small numbers and fresh buffers, with which most code stays in bounds.
    fn is_tame(&self) -> bool {
        self.seed % 3 == 2
    }

    /// Whether the shared variables start with made-up contents.
    fn varies_globals(&self) -> bool {
        self.seed % 2 == 1 && !self.interface.runs_constructors
    }
}

impl fmt::Display for Probe {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "@{}({})", self.function, self.interface.list(&self.args))
    }
}
