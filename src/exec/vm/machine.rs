//! The state of a run of the VM, and the loop that keeps its handlers going.

use std::ops::Deref;

use super::Context;
use super::bytecode::{Argument, Bytecode, CallSite, Header};
use super::opcode::{Instr, Opcode};
use crate::exec::program::Whereabouts;
use crate::exec::system::{Results, Unwind, VaList};
use crate::ir::Trap;

/// How many handlers run before their chain returns. Unless the build optimizes, each takes a frame.
const FUEL: u32 = if cfg!(debug_assertions) { 64 } else { 1024 };

/// One run of the VM, from a call that came by the C ABI until it returns.
pub(crate) struct Machine<'r> {
    pub context: Context<'r>,
    whereabouts: &'r Whereabouts,
    /// Up to date only while no handler runs.
    pub at: At,
    /// That of the outermost frame. A variadic function is always called by the C ABI, so it is one.
    pub(super) va_list: VaList,
    /// Set if an error comes out of a trace, whose machine code stands for the current frame.
    pub is_top_frame_reported: bool,
    stopped: Option<Result<Stop, Unwind>>,
}

/// An instruction in a frame.
///
/// `pc` always points into the bytecode that `frame` was made for, and that bytecode names only slots
/// within the frame. All `unsafe` code in the VM relies on that, and on the program's own addresses.
#[derive(Clone, Copy)]
pub(crate) struct At {
    pub pc: *const Instr,
    pub frame: *mut u64,
}

/// Why the machine has stopped.
pub(crate) enum Stop {
    /// The outermost frame has returned.
    Returned(Results),
    /// The loop of this number is due. The machine is just past its `Loop` instruction.
    Loop(u32),
    /// The outermost frame is at a `TailCall` that leaves the VM.
    TailCall,
    /// One instruction has run, as was asked.
    Stepped,
}

impl<'r> Machine<'r> {
    pub(super) fn new(
        context: Context<'r>,
        whereabouts: &'r Whereabouts,
        at: At,
        va_list: VaList,
    ) -> Self {
        Self { context, whereabouts, at, va_list, is_top_frame_reported: false, stopped: None }
    }

    /// The function of the current frame.
    #[inline]
    pub fn code(&self) -> &'r Bytecode {
        self.at.code()
    }

    /// Notes which function runs from now on, should it crash.
    #[inline]
    pub(super) fn move_into(&self, code: &Bytecode) {
        self.whereabouts.move_into(&code.origin);
    }

    /// Runs until something needs attention.
    pub fn execute(&mut self) -> Result<Stop, Unwind> {
        self.move_into(self.code());
        loop {
            // SAFETY: see `At`.
            unsafe { self.at.run(self, FUEL) };
            if let Some(outcome) = self.stopped.take() {
                return outcome;
            }
            // Another thread may have replaced a function that a call site remembers.
            self.context.tiers.catch_up();
        }
    }

    /// Runs one instruction, and counts no loop.
    pub fn step(&mut self) -> Result<Stop, Unwind> {
        self.move_into(self.code());
        match self.at.opcode {
            Opcode::Loop => self.at = self.at.next(),
            // SAFETY: see `At`.
            opcode => unsafe { opcode.handler()(self.at, self, 0) },
        }
        self.stopped.take().unwrap_or(Ok(Stop::Stepped))
    }

    #[inline(never)]
    pub(super) fn stop(&mut self, at: At, outcome: Result<Stop, Unwind>) {
        (self.at, self.stopped) = (at, Some(outcome));
    }

    #[cold]
    #[inline(never)]
    pub(super) fn trap(&mut self, at: At, trap: Trap) {
        let code = at.code();
        let position = code.func.position(code.sources[code.index_of(at.pc)].inst);
        self.stop(at, Err(code.origin.trap(trap, position)));
    }

    /// Makes the frame for the call at `at`, and gives its first instruction, unless the stack is used up.
    #[inline]
    pub(super) fn push_frame(&self, callee: &Bytecode, site: &CallSite, at: At) -> Option<At> {
        let start = self.context.stack.allocate(callee.frame_size.into(), 1)?;
        // SAFETY: the frame is fresh, and has a slot for each parameter.
        unsafe {
            let entry = At { pc: callee.at(0), frame: callee.make_frame(start, at.frame, at.pc) };
            (0..).zip(&site.args).for_each(|(slot, &arg)| entry.set(slot, at.read(arg)));
            self.move_into(callee);
            Some(entry)
        }
    }
}

impl At {
    /// Hands over to this instruction's handler, while the fuel lasts.
    #[inline(always)]
    pub(super) unsafe fn run(self, machine: &mut Machine, fuel: u32) {
        match fuel.checked_sub(1) {
            // SAFETY: see the type.
            Some(fuel) => unsafe { (self.handler)(self, machine, fuel) },
            None => machine.at = self,
        }
    }

    #[inline]
    pub(super) fn next(self) -> Self {
        Self { pc: self.pc.wrapping_add(1), ..self }
    }

    #[inline]
    pub(super) fn moved(self, bytes: i32) -> Self {
        Self { pc: self.pc.wrapping_byte_offset(bytes as isize), ..self }
    }

    #[inline]
    pub(super) fn header<'r>(self) -> &'r Header {
        // SAFETY: see the type.
        unsafe { &*self.frame.cast::<Header>().sub(1) }
    }

    #[inline]
    pub(super) fn code<'r>(self) -> &'r Bytecode {
        // SAFETY: bytecode is kept for as long as it has a frame.
        unsafe { &*self.header().code }
    }

    #[inline]
    pub(super) unsafe fn get(self, slot: u32) -> u64 {
        // SAFETY: the caller gives a slot of this frame.
        unsafe { *self.frame.add(slot as usize) }
    }

    #[inline]
    pub(super) unsafe fn set(self, slot: u32, bits: u64) {
        // SAFETY: the caller gives a slot of this frame.
        unsafe { *self.frame.add(slot as usize) = bits };
    }

    #[inline]
    pub(super) unsafe fn read(self, argument: Argument) -> u64 {
        match argument {
            // SAFETY: the caller gives an argument of this frame's function.
            Argument::Slot(slot) => unsafe { self.get(slot) },
            Argument::Constant(bits) => bits,
        }
    }

    /// What the `Return` here gives.
    #[inline]
    pub(super) unsafe fn results(self) -> Results {
        let fields = [self.a, self.b, self.c, self.d];
        let slot = |word: usize| match self.shift {
            0 => fields.get(word).copied(),
            _ => Some(fields[word / 2] + word as u32 % 2),
        };
        // SAFETY: all fields of a `Return` are slots or, with a `shift`, the first of two.
        std::array::from_fn(|word| slot(word).map_or(0, |slot| unsafe { self.get(slot) }))
    }

    /// Puts the results where the `Call` here wants them, and gives the instruction after it.
    #[inline]
    pub(super) unsafe fn complete_call(self, results: [u64; 2]) -> Self {
        // SAFETY: these fields of a `Call` are slots.
        unsafe {
            self.set(self.d, results[0]);
            self.set(self.c, results[1]);
        }
        self.next()
    }
}

impl Deref for At {
    type Target = Instr;

    #[inline]
    fn deref(&self) -> &Instr {
        // SAFETY: see the type.
        unsafe { &*self.pc }
    }
}
