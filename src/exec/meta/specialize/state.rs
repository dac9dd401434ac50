//! What is known at the end of one path through the trace.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Flow;
use super::aliases::Miss;
use crate::exec::meta::profile::Context;
use crate::exec::meta::subject::Subject;
use crate::ir::{Block, Function, Inlining, Inst, Value};

#[derive(Clone)]
pub(super) struct State {
    /// The interpreter's own comes first.
    pub frames: Vec<Frame>,
    /// By their addresses. They do not overlap.
    pub cells: BTreeMap<u64, Cell>,
    pub misses: Vec<Miss>,
    /// The open block of the trace.
    pub block: Block,
    /// That of the step that is under way.
    pub position: Option<u64>,
    /// How many steps the trace has run: this value, and so many more.
    pub steps: (Value, u64),
}

#[derive(Clone)]
pub(super) struct Frame {
    pub subject: Arc<Subject>,
    /// The next instruction; in a caller, the call.
    pub inst: Inst,
    /// The value of the trace for each of its registers.
    pub values: FxHashMap<Value, Value>,
    pub context: Context,
    /// Its part of the trace's [slots](super::slots).
    pub slots: Range<u64>,
    pub inlining: Option<Inlining>,
}

/// Some bytes at a constant address, whose content is known.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub value: Value,
    pub size: u64,
    /// Whether the store has been put off.
    pub is_dirty: bool,
    /// Whether it seems to hold a position to return to.
    pub is_link: bool,
    pub last_use: u32,
}

impl State {
    pub fn new(frame: Frame, block: Block, zero: Value) -> Self {
        Self {
            frames: vec![frame],
            cells: BTreeMap::new(),
            misses: Vec::new(),
            block,
            position: None,
            steps: (zero, 0),
        }
    }

    pub fn frame(&self) -> &Frame {
        self.frames.last().expect("the interpreter has a frame")
    }

    pub fn frame_mut(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("the interpreter has a frame")
    }

    pub fn at(&self) -> (&Function, Inst) {
        (self.frame().subject.func(), self.frame().inst)
    }

    /// What the profile has for `item` at this instruction is under this key.
    pub fn key<T>(&self, item: T) -> (Context, Inst, T) {
        (self.frame().context, self.frame().inst, item)
    }

    /// Gives the instruction its results, and moves to the next.
    pub fn complete(&mut self, results: &[Value]) -> Flow {
        let Frame { subject, inst, values, .. } = self.frame_mut();
        values.extend(subject.func().results(*inst).iter().copied().zip(results.iter().copied()));
        *inst = subject.func().next_inst(*inst).expect("a block ends with a terminator");
        Flow::Continue(())
    }

    pub fn replace(&mut self, old: Value, new: Value) {
        let registers = self.frames.iter_mut().flat_map(|frame| frame.values.values_mut());
        let all = registers.chain(self.cells.values_mut().map(|cell| &mut cell.value));
        all.filter(|it| **it == old).for_each(|it| *it = new);
    }

    /// For each frame, its live registers with their values.
    pub fn live(&self) -> impl Iterator<Item = Vec<(Value, Value)>> {
        self.frames.iter().enumerate().map(|(index, frame)| {
            let live = frame.subject.func().live_at(frame.inst, index + 1 < self.frames.len());
            live.iter().map(|register| (register, frame.values[&register])).collect()
        })
    }

    /// The addresses of the cells that have any of these bytes.
    pub fn overlapping(&self, start: u64, end: u64) -> Vec<u64> {
        let near = self.cells.range(start.saturating_sub(8)..end.max(start));
        near.filter(|&(&at, cell)| at + cell.size > start).map(|(&at, _)| at).collect()
    }
}
