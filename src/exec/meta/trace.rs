//! A trace as machine code: making it, entering it, and picking up what it leaves at an exit.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashSet;

use super::budget::{self, Counter};
use super::guest::Guest;
use super::note;
use super::policy::Start;
use super::profile::Profile;
use super::record::{Place, PlaceInFrame};
use super::specialize::{Claim, Exit, Slots, Source, Specialized, specialize};
use crate::Result;
use crate::exec::program::Program;
use crate::exec::system::{Code, CodeKind, Unwind, call_with_words, lock, releasing_signals};
use crate::exec::{ExitLog, TraceLog};
use crate::ir::{Function, Value};
use crate::pass::Pipeline;
use crate::text::print_function;

pub(super) struct Trace {
    code: Code,
    exits: Vec<Exit>,
    anchors: Vec<u64>,
    /// How many words it takes or leaves.
    words: usize,
    slots: Option<Box<Slots>>,
    generation: u64,
    is_thawed: Arc<AtomicBool>,
    /// The positions that it covers, how many different steps lead between them, and what it cost to compile.
    pub region: FxHashSet<u64>,
    pub extent: usize,
    pub cost: u64,
    pub tally: Tally,
    /// Its index among the program's.
    log: usize,
}

#[derive(Default)]
pub(super) struct Tally {
    /// By how much its exits have lately cost more than its steps have saved.
    pub loss: Counter,
    /// The cost of the exits that a new trace would not have.
    pub waste: Counter,
    /// How many steps a new trace would cover, as far as is known.
    pub extent: Counter,
    /// Whether some thread is replacing it.
    pub is_spent: AtomicBool,
}

/// How one run has ended.
pub(super) struct Ending<'a> {
    pub exit: &'a Exit,
    pub times_taken: u64,
    pub steps: u64,
    words: Vec<u64>,
}

impl Trace {
    /// It covers the positions of `region`, which is a loop through `start`.
    pub fn compile(
        program: &Program,
        guest: &Guest,
        profile: &Profile,
        start: Start,
        region: FxHashSet<u64>,
    ) -> Result<Self> {
        static CLEAN_UP: LazyLock<Pipeline> = LazyLock::new(|| {
            let passes = "copy-prop,fold,cse,load-elim,correlate,dse";
            Pipeline::parse(passes).expect("these are built in")
        });
        let generation = program.generation();
        let (root, symbols) = (&guest.root, &*guest.root.ir.origin.symbols);
        let mut name = format!("{}.trace{}", root.func().name(), lock(&program.traces).len());
        // The backend takes a call of the function's own name for recursion.
        while symbols.find(&name).is_some() {
            name.push('_');
        }
        let Specialized { mut func, exits, anchors, words, slots, is_thawed, notes } =
            specialize(program, guest, profile, &region, start, &name)?;
        debug_assert_eq!(func.verify(symbols), Ok(()));
        let text = |func: &Function| match program.options.log_traces {
            true => print_function(func, symbols),
            false => String::new(),
        };
        let before = text(&func);
        let size = func.inst_bound();
        CLEAN_UP.run_on_function(&mut func, symbols)?;
        program.run_passes(&program.options.trace_passes, &mut func, &root.body.unit, symbols)?;
        let (places, kind) = (root.ir.origin.places(&func), CodeKind::Trace(Box::default()));
        let code = program.install(&func, &root.body.unit, symbols, places, kind)?;

        notes.iter().for_each(|it| note(program, format!("traces in which {it}")));
        let mut logs = lock(&program.traces);
        logs.push(TraceLog {
            function: root.func().name().to_owned(),
            is_whole_loop: false,
            position: Some(start.position),
            notes,
            exits: exits.iter().map(|exit| log_exit(program, exit)).collect(),
            after: text(&func),
            name,
            before,
        });
        Ok(Self {
            code,
            exits,
            anchors,
            words,
            slots,
            generation,
            is_thawed,
            extent: profile.steps_within(&region),
            region,
            cost: size as u64 * budget::COMPILED,
            tally: Tally::default(),
            log: logs.len() - 1,
        })
    }

    pub fn why_outdated(&self, program: &Program) -> Option<&'static str> {
        let is_replaced = program.generation() != self.generation;
        let thawed = self.is_thawed.load(SeqCst).then_some("bytes that it had read were thawed");
        thawed.or(is_replaced.then_some("a function was replaced"))
    }

    pub fn note_end(&self, program: &Program, reason: &str) {
        lock(&program.traces)[self.log].notes.push(format!("it was dropped: {reason}"));
    }

    /// Fails if another run is using them. Keep the claim until the step in which the run ends is finished.
    pub fn claim_slots(&self) -> Option<Option<Claim<'_>>> {
        self.slots.as_ref().map_or(Some(None), |slots| slots.claim().map(Some))
    }

    /// Runs from its start, where the live values are `words`, and leaves memory as the interpreter would have.
    pub fn run(&self, mut words: Vec<u64>, changes: u64) -> Result<Ending<'_>, Unwind> {
        words.reserve_exact(self.words - words.len());
        words.push(changes);
        words.extend(&self.anchors);
        words.resize(self.words, 0);
        let args = [words.as_mut_ptr().expose_provenance()];
        // SAFETY: the code takes so many words, and gives an `i32`.
        let call =
            || unsafe { Ok(call_with_words(self.code.addresses().start, args)?[0].assume_init()) };
        let number = releasing_signals(call)?;
        let exit = &self.exits[number as u32 as usize];
        let times_taken = exit.taken.load(Relaxed) + 1;
        exit.taken.store(times_taken, Relaxed);
        let mut ending = Ending { exit, times_taken, steps: 0, words };
        for &(address, size, source) in &exit.stores {
            let bytes = ending.read(source).to_le_bytes();
            // SAFETY: the program has made this store, which the trace put off.
            unsafe {
                std::ptr::with_exposed_provenance_mut::<u8>(address as usize)
                    .copy_from(bytes.as_ptr(), size)
            };
        }
        ending.steps = ending.read(exit.steps.0).wrapping_add(exit.steps.1);
        Ok(ending)
    }
}

impl Ending<'_> {
    /// The bits beyond a value's type mean nothing.
    fn read(&self, source: Source) -> u64 {
        match source {
            Source::Constant(bits) => bits,
            Source::Word(index) => self.words[index],
        }
    }

    pub fn registers(&self, frame: usize) -> impl Iterator<Item = (Value, u64)> {
        self.exit.frames[frame]
            .registers
            .iter()
            .map(|&(register, source)| (register, self.read(source)))
    }

    pub fn place(&self) -> Place {
        let frames = self.exit.frames.iter().enumerate().map(|(index, frame)| PlaceInFrame {
            subject: frame.subject.clone(),
            inst: frame.inst,
            registers: self.registers(index).collect(),
        });
        Place { frames: frames.collect(), position: self.exit.position }
    }
}

fn log_exit(program: &Program, exit: &Exit) -> ExitLog {
    let target = exit.frames.last().filter(|_| program.options.log_traces).map(|frame| {
        let step = exit.position.map(|it| format!(" in the step at {it:#x}")).unwrap_or_default();
        format!("the interpreter{step}, {}", frame.subject.describe(frame.inst))
    });
    ExitLog {
        kind: exit.reason.name(),
        target: target.unwrap_or_default(),
        taken: exit.taken.clone(),
    }
}
