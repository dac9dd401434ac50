//! Writes the machine code for a function whose registers have been allocated.
//!
//! A target writes the instructions, by implementing [`Emit`] for its [`Emitter`].

mod cfi;
mod control;
mod probe;
mod tail_call;

use dynasmrt::DynasmApi;
use regalloc2::{Allocation, Block, Function as _};
use rustc_hash::FxHashMap;

use super::assembler::{Assembler, Label, Mark};
use super::cfi::{Row, Save};
use super::frame::{Frame, Needs};
use super::inst::{Callee, Inst};
use super::regalloc::Output;
use super::source::Source;
use super::steps::{Step, Steps};
use super::target::*;
use super::vcode::{VBlock, VCode, register};
use super::{Code, HandlerTable, Helper, Note, Options, Reference, stack};
use crate::ir::{self, Function, Position, Symbols, Trap};

pub(super) fn emit<T: Target>(
    func: &Function,
    symbols: &Symbols,
    code: &VCode<T>,
    allocation: &Output,
    needs: Needs,
    options: Options,
) -> Code
where
    for<'a> Emitter<'a, T>: Emit<T>,
{
    let mut asm = Assembler::<T>::with_room(code.insts.len() + allocation.edits.len());
    let last = |block: &VBlock| &code.insts[block.insts.end as usize - 1].inst;
    let steps = Steps::new(code, allocation, &needs);
    let mut emitter = Emitter {
        func,
        source: options.notes.then(|| Source::new(func, symbols)),
        marks_lines: options.lines,
        standalone: options.standalone,
        code,
        allocation,
        frame: Frame::new::<T>(needs, allocation),
        start: asm.new_label(),
        labels: code.blocks.iter().map(|_| asm.new_label()).collect(),
        steps: &steps,
        next: None,
        in_cold_block: false,
        has_table: code.blocks.iter().any(|block| matches!(last(block), Inst::Table(_))),
        has_called: false,
        traps: Vec::new(),
        tables: Vec::new(),
        table_labels: FxHashMap::default(),
        constants: FxHashMap::default(),
        row: T::DWARF.entry,
        saves: Vec::new(),
        vectors: code.vectors.iter().map(|_| asm.new_label()).collect(),
        asm,
        state: T::EmitState::default(),
    };
    emitter.function();
    let data_len = emitter.data();
    let (mut code, call_sites) = emitter.asm.finish();
    code.data_len = data_len;
    code.cfi.saves = emitter.saves;
    code.handlers = HandlerTable::new(func, &call_sites);
    code
}

pub(crate) struct Emitter<'a, T: Target> {
    func: &'a Function,
    /// Only there if notes are wanted.
    source: Option<Source<'a>>,
    marks_lines: bool,
    pub standalone: bool,
    code: &'a VCode<T>,
    allocation: &'a Output,
    pub asm: Assembler<T>,
    pub state: T::EmitState,
    pub frame: Frame,
    /// How far the frame is made, and each register that some row says is saved.
    row: Row,
    saves: Vec<Save>,
    start: Label,
    labels: Vec<Label>,
    steps: &'a Steps,
    /// The block that will follow the one being written.
    next: Option<Block>,
    in_cold_block: bool,
    has_table: bool,
    /// Whether a call has been written since the last `invoke`.
    has_called: bool,
    /// What goes after the blocks.
    traps: Vec<(Label, Trap, Option<Position>)>,
    tables: Vec<(Label, &'a [Block])>,
    table_labels: FxHashMap<*const Block, Label>,
    constants: FxHashMap<u64, Label>,
    /// Where each of the code's vector constants will be.
    pub vectors: Vec<Label>,
}

impl<'a, T: Target> Emitter<'a, T>
where
    Self: Emit<T>,
{
    fn function(&mut self) {
        self.asm.mark(Mark::Label(self.start));
        let alarm = if self.standalone { None } else { self.check_stack() };
        let framed = self.row_in_frame();

        let mut order: Vec<_> = (0..self.code.blocks.len()).map(Block::new).collect();
        order.retain(|&block| self.steps.destination(block) == block);
        order.sort_by_key(|block| self.code.blocks[block.index()].tier);
        let mut aligned = vec![false; self.code.blocks.len()];
        for (number, block) in self.code.blocks.iter().enumerate() {
            let destination = self.steps.destination(Block::new(number));
            aligned[destination.index()] |= block.is_aligned;
        }
        for (at, &block) in order.iter().enumerate() {
            self.next = order.get(at + 1).copied();
            self.in_cold_block = self.code.is_block_cold(block);
            let repeats = |&to: &Block| self.steps.destination(to) == block;
            let is_loop = !self.in_cold_block && self.code.block_succs(block).iter().any(repeats);
            let padding = (is_loop || aligned[block.index()]).then(|| self.asm.align_loop());
            self.asm.mark(Mark::Label(self.labels[block.index()]));
            let starts_frame = self.steps.starts_frame(self.code, block);
            let has_frame = !starts_frame && !self.steps.is_frameless(block);
            self.set_row(if has_frame { framed } else { T::DWARF.entry });
            if starts_frame {
                self.enter_frame();
            }
            self.block(block);
            if let Some(padding) = padding.filter(|_| is_loop) {
                self.asm.keep_together(padding);
            }
        }

        if let Some((alarm, resume)) = alarm {
            self.describe_no_frame();
            self.asm.mark(Mark::Label(alarm));
            self.check_stack_exactly();
            self.asm.reach(T::Reach::JUMP, resume);
        }
        for (label, trap, position) in std::mem::take(&mut self.traps) {
            self.set_row(framed);
            self.asm.mark(Mark::Label(label));
            self.mark_line(|| position);
            self.trap(trap, position);
        }
    }

    /// How the frame is after the prologue, which is found by writing one and throwing it away.
    fn row_in_frame(&mut self) -> Row {
        let asm = std::mem::replace(&mut self.asm, Assembler::with_room(0));
        self.enter_frame();
        self.asm = asm;
        std::mem::replace(&mut self.row, T::DWARF.entry)
    }

    /// Gives the labels for a check that goes on out of line: where it does, and where it comes back.
    fn check_stack(&mut self) -> Option<(Label, Label)> {
        if self.frame.size > stack::SMALL_FRAME {
            self.check_stack_exactly();
            return None;
        }
        // A small frame that calls nothing fits in what the caller's check left.
        self.frame.needs.calls.then(|| {
            let (alarm, resume) = (self.asm.new_label(), self.asm.new_label());
            let is_near_end = self.test_stack_pointer(stack::NEAR_END_MASK);
            self.asm.reach(is_near_end, alarm);
            self.asm.mark(Mark::Label(resume));
            (alarm, resume)
        })
    }

    /// Where these bits will be, after the code.
    pub fn pooled(&mut self, bits: u64) -> Label {
        *self.constants.entry(bits).or_insert_with(|| self.asm.new_label())
    }

    /// Says how many bytes follow the padding.
    fn data(&mut self) -> u32 {
        let start = self.asm.bytes.offset().0;
        if !self.vectors.is_empty() {
            self.asm.mark(Mark::Align(16, 15));
        }
        for (label, bits) in std::mem::take(&mut self.vectors).into_iter().zip(&self.code.vectors) {
            self.asm.mark(Mark::Label(label));
            self.note(Note::Vector);
            self.asm.bytes.extend(bits.to_le_bytes());
        }
        let mut constants: Vec<_> = self.constants.drain().collect();
        constants.sort_unstable_by_key(|&(bits, _)| bits);
        if !constants.is_empty() || !self.tables.is_empty() {
            self.asm.mark(Mark::Align(8, 7));
        }
        for (bits, label) in constants {
            self.asm.mark(Mark::Label(label));
            self.note(Note::Constant);
            self.asm.bytes.push_u64(bits);
        }
        for (table, targets) in std::mem::take(&mut self.tables) {
            self.asm.mark(Mark::Label(table));
            self.note(Note::Table);
            for &target in targets {
                self.asm.bytes.push_u32(0);
                self.asm.mark(Mark::Entry { table, target: self.label(target) });
            }
        }
        (self.asm.bytes.offset().0 - start) as u32
    }

    fn note(&mut self, note: Note) {
        if self.source.is_some() {
            self.asm.note(note);
        }
    }

    fn mark_line(&mut self, position: impl FnOnce() -> Option<Position>) {
        if let Some(position) = self.marks_lines.then(position).flatten() {
            self.asm.mark(Mark::Line(position));
        }
    }

    fn block(&mut self, block: Block) {
        for &step in self.steps.of(block) {
            match step {
                Step::Move { from, to } => self.copy(from, to),
                Step::Inst(id) => {
                    let inst = &self.code.insts[id.index()];
                    if let Some(text) = self.source.as_mut().and_then(|it| it.up_to(inst.origin?)) {
                        self.asm.note(Note::Source(text));
                    }
                    self.inst(&inst.inst, self.code.places(self.allocation, id), inst.origin);
                }
            }
        }
    }

    fn inst(&mut self, inst: &'a Inst<T>, operands: &[Allocation], origin: Option<ir::Inst>) {
        let func = self.func;
        let position = || func.position(origin?);
        let reg = |index: usize| register(operands[index]);
        self.mark_line(position);
        match *inst {
            Inst::Machine(ref inst) => self.machine_inst(inst, operands),
            Inst::Alloca => self.alloca(reg(0), reg(1)),
            Inst::StackSave => self.save_stack(reg(0)),
            Inst::StackRestore => self.restore_stack(reg(0)),
            Inst::Fence => self.fence(),
            Inst::CheckStack => {
                self.call_through(Reference::Helper(Helper::CheckStack));
                self.asm.mark(Mark::Trap(Trap::StackOverflow, position()));
            }
            Inst::Arguments => {}
            Inst::Call(callee, _) => self.call(callee, operands, position()),
            Inst::Invoke(ref invoke) => {
                let site = origin.expect("it was selected for an `invoke`");
                self.asm.mark(Mark::CallStart(site, self.label(invoke.pad), self.has_called));
                self.call(invoke.callee, operands, position());
                self.asm.mark(Mark::CallEnd);
                self.has_called = false;
                self.jump(invoke.next);
            }
            Inst::TrapIf(condition, trap) => {
                let label = self.asm.new_label();
                self.asm.reach(condition.on(operands), label);
                self.traps.push((label, trap, position()));
            }
            Inst::Jump(target) => self.jump(target),
            Inst::Branch(condition, if_true, if_false) => {
                self.branch(condition.on(operands), if_true, if_false)
            }
            Inst::Table(ref targets) => {
                let table = self.table(targets);
                self.jump_through(table, [0, 1, 2].map(reg));
            }
            Inst::Return => self.leave_by(Self::ret),
            Inst::TailCall(callee, None) => self.leave_for(callee, operands),
            Inst::TailCall(callee, Some(bytes)) => {
                self.grow_and_leave_for(callee, bytes, operands, position())
            }
            Inst::Trap(trap) => self.trap(trap, position()),
        }
    }

    fn call(&mut self, callee: Callee, operands: &[Allocation], position: Option<Position>) {
        self.has_called = true;
        match callee {
            Callee::Through(slot) => self.call_through(slot),
            Callee::Register => self.call_register(register(operands[0])),
            Callee::Itself => self.asm.reach(T::Reach::CALL, self.start),
            Callee::ThreadLocal(symbol) => self.find_thread_local(symbol),
        }
        if let Some(position) = position.filter(|_| !self.standalone) {
            self.asm.mark(Mark::Call(position));
        }
    }

    fn trap(&mut self, trap: Trap, position: Option<Position>) {
        if self.standalone {
            return self.illegal_instruction();
        }
        self.call_through(Reference::Helper(Helper::Trap));
        self.asm.mark(Mark::Trap(trap, position));
    }

    fn label(&self, block: Block) -> Label {
        self.labels[self.steps.destination(block).index()]
    }
}
