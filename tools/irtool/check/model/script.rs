//! What a probe was given and what it did, and how a replay is held to that.

use std::collections::BTreeSet;

use irtool::ir::Trap;
use irtool::prelude::*;
use rustc_hash::FxHashMap;

use super::machine::Machine;
use super::memory::locate;
use super::stand_in::{Call, PureCall};
use super::word::{Byte, Word};
use super::{Probe, Replay, Stop};

#[derive(Clone, Default)]
pub struct Script {
    /// The functions that were executed.
    pub entered: BTreeSet<Symbol>,
    /// Whether anything but the arguments was made up.
    pub has_world: bool,
    pub(super) fuel: u64,
    /// The first contents of memory, as far as they were read.
    pub(super) inputs: FxHashMap<u64, u8>,
    /// The same for people.
    pub(super) loads: Vec<(u64, Word)>,
    pub(super) calls: Vec<Call>,
    pub(super) pure_calls: FxHashMap<PureCall, Vec<Word>>,
    /// What was written after the last call.
    last_writes: Vec<(u64, Byte)>,
    ending: Ending,
}

#[derive(Clone, Default)]
enum Ending {
    Returns(Vec<Word>),
    Traps(Trap),
    #[default]
    Exits,
}

/// What each side does where the two part.
#[derive(Clone)]
pub struct Mismatch {
    pub before: String,
    pub after: String,
    /// Whether a stand-in had a part in it, so that the real function might have hidden it.
    pub involves_calls: bool,
}

impl Script {
    /// A few lines on what the probe was given.
    pub fn describe_world(&self, probe: &Probe) -> String {
        const SHOWN: usize = 8;
        let interface = &probe.interface;
        let loads = self.loads.iter().map(|&(address, value)| {
            format!("{} holds {} {}", interface.place(address), value.ty, interface.list(&[value]))
        });
        let calls = self.calls.iter().flat_map(|call| call.describe_effects(interface));
        let lines: Vec<_> = loads.chain(calls).collect();
        let mut text: String =
            lines.iter().take(SHOWN).flat_map(|it| ["  where ", it, "\n"]).collect();
        if lines.len() > SHOWN {
            text += &format!("  and {} more inputs\n", lines.len() - SHOWN);
        }
        text
    }
}

impl Machine<'_> {
    pub fn finish_recording(
        mut self,
        ending: Result<Vec<Word>, Stop>,
        fuel: u64,
    ) -> Result<Script, &'static str> {
        let ending = match ending {
            Ok(results) => Ending::Returns(results),
            Err(Stop::Trap(_)) if !self.promises.is_empty() => return Err("has a false attribute"),
            Err(Stop::Trap(trap)) => Ending::Traps(trap),
            Err(Stop::Exit) => Ending::Exits,
            Err(Stop::Fault(reason) | Stop::Unknown(reason)) => return Err(reason),
            Err(Stop::Differs(_)) => unreachable!("a recording has nothing to differ from"),
        };
        let last_writes = self.take_writes();
        Ok(Script { fuel, last_writes, ending, ..self.script.into_owned() })
    }

    pub fn finish_replay(mut self, ending: Result<Vec<Word>, Stop>) -> Replay {
        let script = self.script.clone();
        let is_due = self.calls == script.calls.len();
        let actual = match (ending, &script.ending) {
            (Err(Stop::Differs(mismatch)), _) => return Replay::Differs(mismatch),
            (Err(Stop::Unknown(reason)), _) => return Replay::Unknown(reason),
            (Err(Stop::Exit), _) => return Replay::Agrees,
            (Err(Stop::Trap(trap)), Ending::Traps(expected)) if is_due && trap == *expected => {
                return Replay::Agrees;
            }
            (Ok(results), Ending::Returns(expected))
                if is_due
                    && expected.iter().zip(&results).all(|(it, &actual)| it.admits(actual)) =>
            {
                let checked = self.check_writes(&script.last_writes, "");
                return checked.map_or_else(Replay::Differs, |()| Replay::Agrees);
            }
            (Ok(results), _) => self.describe(&Ending::Returns(results)),
            (Err(Stop::Trap(trap)), _) => self.describe(&Ending::Traps(trap)),
            (Err(Stop::Fault(reason)), _) => reason.to_owned(),
        };
        Replay::Differs(self.unexpected(actual))
    }

    /// The replay does `after` in place of the next thing that was recorded.
    pub fn unexpected(&self, after: String) -> Mismatch {
        let next = self.script.calls.get(self.calls).map(|it| it.describe(&self.probe.interface));
        let before = next.unwrap_or_else(|| self.describe(&self.script.ending));
        self.mismatch(before, after)
    }

    pub fn mismatch(&self, before: String, after: String) -> Mismatch {
        let involves_calls = !self.script.calls.is_empty() || !self.script.pure_calls.is_empty();
        Mismatch { before, after, involves_calls }
    }

    fn describe(&self, ending: &Ending) -> String {
        match ending {
            Ending::Returns(results) => {
                format!("returns {}", self.probe.interface.list(results)).trim_end().to_owned()
            }
            Ending::Traps(trap) => format!("traps: {trap}"),
            Ending::Exits => "does not return".to_owned(),
        }
    }

    /// The visible bytes that were written since this was last called.
    pub fn take_writes(&mut self) -> Vec<(u64, Byte)> {
        std::mem::take(&mut self.dirty).into_iter().map(|at| (at, self.written[&at])).collect()
    }

    /// Compares each visible byte that either side has written since this was last called.
    pub fn check_writes(&mut self, recorded: &[(u64, Byte)], when: &str) -> Result<(), Mismatch> {
        self.expected.extend(recorded.iter().copied());
        let mut places = std::mem::take(&mut self.dirty);
        places.extend(recorded.iter().map(|&(at, _)| at));
        let expected = |at| self.expected.get(&at).copied().unwrap_or_else(|| self.initial(at));
        let actual = |at| self.peek(at, 1)[0];
        // A pass may remove a variable that nothing names any more.
        let differs =
            |&at: &u64| !expected(at).admits(actual(at)) && self.size_of(locate(at).0).is_some();
        let Some(first) = places.iter().copied().find(differs) else { return Ok(()) };
        let shown = || (first..first + 8).take_while(|at| places.contains(at));
        let describe = |bytes: Vec<Byte>| {
            format!("leaves {} at {}{when}", hex(&bytes), self.probe.interface.place(first))
        };
        let [before, after] =
            [shown().map(expected).collect(), shown().map(actual).collect()].map(describe);
        Err(self.mismatch(before, after))
    }
}

pub fn hex(bytes: &[Byte]) -> String {
    let digits: Vec<_> = bytes.iter().map(|byte| format!("{:02x}", byte.bits)).collect();
    format!("the bytes {}", digits.join(" "))
}
