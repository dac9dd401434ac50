//! Leaving a trace. An exit only stores the registers that it needs. What is constant, and what is to become of
//! each value, is in a table.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use super::state::State;
use super::{Flow, Specializer};
use crate::exec::meta::subject::Subject;
use crate::ir::{Block, Inst, Type, Value};

/// The weight of a path that has been seen once. An exit has one.
pub(super) const SEEN: u32 = 1 << 10;

pub(crate) struct Exit {
    pub reason: Reason,
    /// The interpreter's own comes first.
    pub frames: Vec<ExitFrame>,
    /// Its number, if the exit is at a position hint.
    pub site: Option<usize>,
    pub position: Option<u64>,
    /// The stores that were put off, each with its address and size.
    pub stores: Vec<(u64, usize, Source)>,
    pub steps: (Source, u64),
    pub taken: Arc<AtomicU64>,
}

pub(crate) struct ExitFrame {
    pub subject: Arc<Subject>,
    pub inst: Inst,
    pub registers: Vec<(Value, Source)>,
}

#[derive(Clone, Copy)]
pub(crate) enum Source {
    Constant(u64),
    Word(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reason {
    Branch,
    Value,
    Alias,
    LeftLoop,
    TooLong,
    Changed,
    Return,
    Instruction,
}

impl Reason {
    pub fn name(self) -> &'static str {
        match self {
            Reason::Branch => "at a branch",
            Reason::Value => "at a value that was assumed",
            Reason::Alias => "at an access that might reach the guest's variables",
            Reason::LeftLoop => "at the end of a guest's loop",
            Reason::TooLong => "at the limit of size",
            Reason::Changed => "after a thaw",
            Reason::Return => "at the interpreter's return",
            Reason::Instruction => "at a trap or an exception",
        }
    }

    /// Whether to take the exit teaches the profile better.
    pub fn is_guard(self) -> bool {
        matches!(self, Reason::Branch | Reason::Value | Reason::Alias)
    }
}

impl Specializer<'_> {
    /// Ends the path, so that the interpreter does the next instruction.
    pub(super) fn leave(&mut self, state: &State, reason: Reason) -> Flow {
        let exit = self.exit(state, reason);
        self.build(state).jump(exit);
        Flow::Break(())
    }

    /// The same unless `condition` holds.
    pub(super) fn guard(&mut self, state: &mut State, condition: Value, reason: Reason) {
        let exit = self.exit(state, reason);
        let next = self.out.func.add_block_after(state.block);
        let branch = self.build(state).br(condition, next, exit);
        self.out.func.set_weights(branch, Some(&[SEEN << 8, 1]));
        state.block = next;
    }

    pub(super) fn exit(&mut self, state: &State, reason: Reason) -> Block {
        let func = &mut self.out.func;
        let mut saved = Vec::new();
        let mut source = |value: Value| match func.as_constant(value) {
            Some(constant) => Source::Constant(constant.bits()),
            None => Source::Word(saved.iter().position(|&it| it == value).unwrap_or_else(|| {
                saved.push(value);
                saved.len() - 1
            })),
        };
        let frames = state.frames.iter().zip(state.live()).map(|(frame, live)| ExitFrame {
            subject: frame.subject.clone(),
            inst: frame.inst,
            registers: live
                .into_iter()
                .map(|(register, value)| (register, source(value)))
                .collect(),
        });
        let frames: Vec<_> = frames.collect();
        let dirty = state.cells.iter().filter(|(_, cell)| cell.is_dirty);
        let exit = Exit {
            reason,
            site: self.guest.site_of(frames[0].inst),
            frames,
            position: state.position,
            stores: dirty.map(|(&at, cell)| (at, cell.size as usize, source(cell.value))).collect(),
            steps: (source(state.steps.0), state.steps.1),
            taken: Arc::default(),
        };
        let (block, words) = (func.add_block(), func.params()[0]);
        let number = func.int(Type::I32, self.out.exits.len() as i64);
        if self.program.options.log_traces {
            func.set_block_name(block, &format!("exit{}", self.out.exits.len()));
        }
        let mut build = func.append(block);
        for (index, &value) in saved.iter().enumerate() {
            let address = build.ptradd(words, 8 * index as i64);
            build.store(value, address);
        }
        build.ret(&[number]);
        self.out.words = self.out.words.max(saved.len());
        self.out.exits.push(exit);
        block
    }
}
