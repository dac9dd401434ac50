//! A trace as machine code: making it, entering it, and handing back to the VM.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::build::{Built, Resume, build};
use super::region::{FrameId, Region};
use crate::Result;
use crate::exec::program::Program;
use crate::exec::system::{Code, CodeKind, Unwind, call_with_words, lock};
use crate::exec::vm::{At, Machine};
use crate::exec::{ExitLog, TraceLog};
use crate::text::print_function;

pub(super) struct Trace {
    pub region: Rc<Region>,
    code: Code,
    stack_size: u32,
    pub exits: Vec<Exit>,
}

pub(super) struct Exit {
    pub resume: Resume,
    pub kind: &'static str,
    /// Shared with the log, which outlives the trace.
    taken: Arc<AtomicU64>,
    /// The count at which to record from here.
    pub due: Cell<u64>,
    /// Whether a side trace from here waits to be compiled.
    pub has_grown: Cell<bool>,
}

impl Exit {
    pub fn taken(&self) -> u64 {
        self.taken.load(Ordering::Relaxed)
    }
}

impl Trace {
    /// `first_due` says when an exit should first be recorded from.
    pub fn compile(
        program: &Program,
        generation: u64,
        region: Rc<Region>,
        first_due: impl Fn(Resume) -> u64,
    ) -> Result<Self> {
        let root = region.frame(Region::root()).code();
        let unit = &root.body.unit;
        let symbols = &*root.origin.symbols;
        let mut name = format!("{}.trace{}", root.func.name(), lock(&program.traces).len());
        // The backend takes a call of the function's own name for recursion.
        while symbols.find(&name).is_some() {
            name.push('_');
        }
        let Built { mut func, exits, origins } = build(program, generation, &region, &name);
        let text = |func: &_| match program.options.log_traces {
            true => print_function(func, symbols),
            false => String::new(),
        };
        let before = text(&func);
        program.run_passes(&program.options.trace_passes, &mut func, unit, symbols)?;
        debug_assert_eq!(func.verify(symbols), Ok(()));
        let after = text(&func);

        let (places, traced_calls) = origins.resolve(&mut func, &region);
        let code = program.install(&func, unit, symbols, places, CodeKind::Trace(traced_calls))?;
        let exit = |resume: Resume| Exit {
            resume,
            kind: match (resume.is_branch, resume.frame == Region::root()) {
                (true, true) => "at a branch",
                (true, false) => "at a branch in an inlined call",
                (false, _) => "at a call or the like",
            },
            taken: Arc::default(),
            due: Cell::new(first_due(resume)),
            has_grown: Cell::new(false),
        };
        let exits: Vec<_> = exits.into_iter().map(exit).collect();
        lock(&program.traces).push(TraceLog {
            function: root.func.name().to_owned(),
            is_whole_loop: region.is_whole,
            position: None,
            notes: Vec::new(),
            exits: exits.iter().map(|exit| log_exit(program, &region, exit)).collect(),
            name,
            before,
            after,
        });
        Ok(Self { code, stack_size: region.stack_size(), exits, region })
    }

    pub fn code_size(&self) -> usize {
        self.code.addresses().len()
    }

    /// Runs from the loop's header, where the machine is, and leaves the machine at an exit. Does nothing
    /// if the stack is too near its end: the VM will find out exactly where.
    pub fn run(&self, machine: &mut Machine) -> Result<Option<&Exit>, Unwind> {
        let stack = machine.context.stack;
        let Some(base) = stack.allocate(self.stack_size.into(), 1) else { return Ok(None) };
        let frame = machine.at.frame;
        let args = [frame.expose_provenance(), base];
        // SAFETY: the code takes these, and gives an `i32`. It was made for this frame's function, and has its room.
        let call = || unsafe { call_with_words(self.code.addresses().start, args) };
        let number = match machine.at.enter_trace(call) {
            // SAFETY: as above.
            Ok([number, _]) => unsafe { number.assume_init() as u32 },
            Err(unwind) => return Err(unwind.with_frames(|_| machine.is_top_frame_reported = true)),
        };
        let exit = &self.exits[number as usize];
        // Only this thread counts it.
        exit.taken.store(exit.taken() + 1, Ordering::Relaxed);

        let last = self.region.frame(exit.resume.frame);
        let pc = last.code().at(last.code().starts[exit.resume.inst]);
        machine.at = At { pc, frame: self.rebuild(exit.resume.frame, frame, base) };
        stack.reset(base + last.end() as usize);
        Ok(Some(exit))
    }

    /// Makes real frames of an inlined call and of those that led to it. The trace has filled their slots.
    fn rebuild(&self, id: FrameId, root: *mut u64, base: usize) -> *mut u64 {
        let frame = self.region.frame(id);
        let Some((caller, call)) = frame.call else { return root };
        let calling = self.region.frame(caller).code();
        let caller = self.rebuild(caller, root, base);
        // SAFETY: this part of the stack was set aside for the frame.
        unsafe {
            frame.code().make_frame(
                base + frame.offset as usize,
                caller,
                calling.at(calling.starts[call]),
            )
        }
    }
}

fn log_exit(program: &Program, region: &Region, exit: &Exit) -> ExitLog {
    let func = &region.frame(exit.resume.frame).code().func;
    let block = func.block_name(func.block_of(exit.resume.inst)).unwrap_or("an edge");
    let target = if program.options.log_traces {
        format!("{block} in @{}", func.name())
    } else {
        String::new()
    };
    ExitLog { kind: exit.kind, target, taken: exit.taken.clone() }
}
