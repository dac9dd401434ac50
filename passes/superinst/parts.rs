//! Which instruction computed an operand, and who else reads it: in SSA form and out of it.

use irtool::prelude::*;

/// Follows a walk down each block.
#[derive(Default)]
pub struct Parts {
    /// The latest instruction of the walk to write each register.
    writers: IdMap<Value, Option<Inst>>,
    /// When the walk passed each instruction.
    times: IdMap<Inst, usize>,
    clock: usize,
    readers: IdMap<Inst, Readers>,
}

/// Who reads the result of an instruction.
#[derive(Clone, Copy, Default)]
struct Readers {
    count: usize,
    /// Those in the same block, phis aside.
    in_block: usize,
    /// Whether one of them is not part of an address, or is not known.
    not_only_addresses: bool,
}

impl Parts {
    pub fn new(func: &Function) -> Self {
        let mut counter = Self::default();
        let liveness = (func.form() == Form::NonSsa).then(|| func.liveness());
        for block in func.blocks() {
            for inst in func.block_insts(block) {
                counter.count_reads(func, inst);
                counter.pass(func, inst);
            }
            for &register in liveness.iter().flat_map(|liveness| liveness.live_out(block)) {
                if let Some(writer) = counter.writer(func, register, block) {
                    counter.readers[writer].count += 1;
                    counter.readers[writer].not_only_addresses = true;
                }
            }
        }
        Self { readers: counter.readers, ..Self::default() }
    }

    fn count_reads(&mut self, func: &Function, inst: Inst) {
        let (op, block) = (func.op(inst), func.block_of(inst));
        for (index, &operand) in func.operands(inst).iter().enumerate() {
            if let Some(writer) = self.writer(func, operand, block) {
                let readers = &mut self.readers[writer];
                readers.count += 1;
                readers.in_block += usize::from(op != Op::Phi && func.block_of(writer) == block);
                readers.not_only_addresses |= !matches!(
                    (op, index),
                    (Op::Ptradd | Op::Load(Access::Plain), _) | (Op::Store(Access::Plain), 1)
                );
            }
        }
    }

    /// Takes the walk past `inst`.
    pub fn pass(&mut self, func: &Function, inst: Inst) {
        if func.form() == Form::NonSsa {
            self.clock += 1;
            self.times[inst] = self.clock;
            func.results(inst).iter().for_each(|&result| self.writers[result] = Some(inst));
        }
    }

    /// The instruction whose result `value` is at this point of `block`, if that is certain.
    fn writer(&self, func: &Function, value: Value, block: Block) -> Option<Inst> {
        let is_here = |&inst: &Inst| func.has_inst(inst) && func.block_of(inst) == block;
        func.def(value).or(self.writers[value].filter(is_here))
    }

    /// The writer of `value`, if nothing after it has changed its operands.
    fn part(&self, func: &Function, value: Value, reader: Inst) -> Option<Inst> {
        let part = self.writer(func, value, func.block_of(reader))?;
        let is_unchanged = |&operand: &Value| {
            self.writers[operand].is_none_or(|w| self.times[w] <= self.times[part])
        };
        (func.is_speculatable(part) && func.operands(part).iter().all(is_unchanged)).then_some(part)
    }

    /// The part that computes `value` in the block of `reader`, where nothing else reads it.
    pub fn read_once_in_block(&self, func: &Function, value: Value, reader: Inst) -> Option<Inst> {
        let part = self.part(func, value, reader)?;
        let is_near = func.block_of(part) == func.block_of(reader);
        (is_near && self.readers[part].in_block == 1).then_some(part)
    }

    /// The part that computes `value` for `reader` alone.
    pub fn only_for(&self, func: &Function, value: Value, reader: Inst) -> Option<Inst> {
        self.read_once_in_block(func, value, reader).filter(|&part| self.readers[part].count == 1)
    }

    /// The part that computes `value` for addresses alone. It may have to stay for the others, so it
    /// must not overwrite its own operand.
    pub fn for_addresses(&self, func: &Function, value: Value, reader: Inst) -> Option<Inst> {
        let part = self.part(func, value, reader)?;
        let fits = !self.readers[part].not_only_addresses && !func.operands(part).contains(&value);
        fits.then_some(part)
    }

    /// Notes that one reader of `part` now reads its operands instead, and removes it after the last.
    pub fn absorb(&mut self, func: &mut Function, part: Inst) {
        self.readers[part].count -= 1;
        if self.readers[part].count == 0 {
            return func.remove(part);
        }
        for &operand in func.operands(part) {
            if let Some(writer) = self.writer(func, operand, func.block_of(part)) {
                self.readers[writer].count += 1;
                self.readers[writer].in_block += 1;
            }
        }
    }
}
