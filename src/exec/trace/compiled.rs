//! A trace as machine code: making it, entering it, and handing back to the VM.

use std::cell::Cell;
use std::rc::Rc;

use super::build::{Built, Resume, build};
use super::log::{ExitLog, TraceLog};
use super::region::{FrameId, Region};
use crate::Result;
use crate::exec::codegen;
use crate::exec::runtime::{Runtime, Unwind, catch};
use crate::exec::vm::{At, Machine};
use crate::ir::Position;
use crate::text::print_function;

pub(super) struct Trace {
    pub region: Rc<Region>,
    entry: unsafe extern "C" fn(frame: *mut u64, stack: usize) -> u32,
    stack_size: u32,
    pub exits: Vec<Exit>,
}

pub(super) struct Exit {
    pub resume: Resume,
    pub kind: &'static str,
    /// Shared with the log, which outlives the trace.
    pub taken: Rc<Cell<u64>>,
    /// The count at which to record from here.
    pub due: Cell<u64>,
    /// Whether a side trace from here waits to be compiled.
    pub has_grown: Cell<bool>,
}

impl Trace {
    /// `first_due` says when an exit should first be recorded from.
    pub fn compile(
        runtime: &Runtime,
        region: Rc<Region>,
        first_due: impl Fn(Resume) -> u64,
    ) -> Result<Self> {
        let (symbols, root) = (runtime.symbols(), region.frame(Region::root()).code());
        let mut name = format!("{}.trace{}", root.func.name(), runtime.traces.borrow().len());
        // The backend takes a call of the function's own name for recursion.
        while symbols.find(&name).is_some() {
            name.push('_');
        }
        let Built { mut func, exits, origins } = build(runtime, &region, &name);
        let text = |func: &_| {
            if runtime.options.log_traces { print_function(func, symbols) } else { String::new() }
        };
        let before = text(&func);
        runtime.options.trace_passes.run_on_function(&mut func, symbols)?;
        // The passes may be anybody's.
        func.verify(symbols).map_err(|error| error.context("the trace passes left invalid IR"))?;
        let after = text(&func);

        let origin =
            |at: Option<Position>| at.and_then(|at| origins.get(at.line() as usize - 1)).copied();
        let code = codegen::compile(func, symbols, runtime.code_options())?;
        let address = runtime
            .install(code, &name, root.symbol, |at| origin(at).unwrap_or((root.symbol, None)))?;
        let exit = |resume: Resume| Exit {
            resume,
            kind: match (resume.is_branch, resume.frame == Region::root()) {
                (true, true) => "at a branch",
                (true, false) => "at a branch in an inlined call",
                (false, _) => "at a call or the like",
            },
            taken: Rc::default(),
            due: Cell::new(first_due(resume)),
            has_grown: Cell::new(false),
        };
        let exits: Vec<_> = exits.into_iter().map(exit).collect();
        runtime.traces.borrow_mut().push(TraceLog {
            function: root.func.name().to_owned(),
            is_whole_loop: region.is_whole,
            exits: exits.iter().map(|exit| log_exit(runtime, &region, exit)).collect(),
            name,
            before,
            after,
        });
        // SAFETY: the code was compiled from a function with this signature.
        let entry = unsafe {
            std::mem::transmute::<usize, unsafe extern "C" fn(*mut u64, usize) -> u32>(address)
        };
        Ok(Self { entry, stack_size: region.stack_size(), exits, region })
    }

    /// Runs from the loop's header, where the machine is, and leaves the machine at an exit. Does nothing
    /// if the stack is too near its end: the VM will find out exactly where.
    pub fn run(&self, machine: &mut Machine) -> Result<Option<&Exit>, Unwind> {
        let stack = &machine.runtime.data_stack;
        let Some(base) = stack.allocate(self.stack_size.into(), 1) else { return Ok(None) };
        let (frame, mut number) = (machine.at.frame, 0);
        // SAFETY: the trace was made for this frame's function, and has its room on the stack.
        catch(|| number = unsafe { (self.entry)(frame, base) })?;
        let exit = &self.exits[number as usize];
        exit.taken.set(exit.taken.get() + 1);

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

fn log_exit(runtime: &Runtime, region: &Region, exit: &Exit) -> ExitLog {
    let func = &region.frame(exit.resume.frame).code().func;
    let block = func.block_name(func.block_of(exit.resume.inst)).unwrap_or("an edge");
    let target = if runtime.options.log_traces {
        format!("{block} in @{}", func.name())
    } else {
        String::new()
    };
    ExitLog { kind: exit.kind, target, taken: exit.taken.clone() }
}
