//! From IR to bytecode: the frame, the order of blocks, and operands.

mod control;
mod operation;

use std::cell::Cell;
use std::ops::Range;
use std::rc::{Rc, Weak};
use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;

use super::bytecode::{Argument, Bytecode, Header, InstrSource, LoopSite};
use super::opcode::{Instr, Opcode};
use super::pairs;
use crate::exec::EngineOptions;
use crate::exec::codegen::{Layout, spill_long_lived};
use crate::exec::program::{Body, DataStack, Ir, Origin};
use crate::ir::{Block, Form, Function, IdMap, IdSet, Inst, Value, ValueKind};
use crate::pass::Pipeline;
use crate::{Result, transform};

/// Every call copies a function's constants, so only this many have a slot, and only for use in loops.
const MAX_CONSTANTS: usize = 24;
/// For the other constants among an instruction's operands, and for results that nobody wants.
const SCRATCH_SLOTS: u32 = 4;
/// `alloca`s beyond this many bytes are made as if their size were not known, which traps in time.
const MAX_FIXED_MEMORY: u64 = 16 << 20;

/// Makes the bytecode of `body`, whose optimized IR is `ir`.
pub(crate) fn translate(
    options: &EngineOptions,
    body: &Arc<Body>,
    ir: &Ir,
) -> Result<Rc<Bytecode>> {
    let Ir { func, origin, .. } = ir;
    let was_ssa = func.form() == Form::Ssa;
    let mut func = func.clone();
    transform::remove_unreachable_blocks(&mut func);
    spill_long_lived(&mut func);
    let has_vectors = func.has_vectors();
    if has_vectors {
        transform::scalarize(&mut func);
    }
    lowering(options.superinst, was_ssa).run_on_function(&mut func, &origin.symbols)?;
    if has_vectors {
        transform::scalarize::to_words(&mut func);
    }
    control::protect_limits(&mut func);
    let code = encode(Translator::new(options, body, origin, &func), was_ssa);
    func.forget_analyses();
    Ok(Rc::new_cyclic(|this| Bytecode { this: this.clone(), func, ..code }))
}

fn lowering(fuses: bool, is_ssa: bool) -> &'static Pipeline {
    static LOWERINGS: LazyLock<[[Pipeline; 2]; 2]> = LazyLock::new(|| {
        let parse = |text| Pipeline::parse(text).expect("these are built in");
        [["", "out-of-ssa"].map(parse), ["superinst", "superinst,out-of-ssa"].map(parse)]
    });
    &LOWERINGS[usize::from(fuses)][usize::from(is_ssa)]
}

/// The function is `nonssa`, and has no unreachable blocks. If it `was_ssa`, it reads no register unassigned.
fn encode(mut translator: Translator, was_ssa: bool) -> Bytecode {
    let Translator { func, options, .. } = translator;
    let Layout { mut order, tiers, .. } = Layout::new(func);
    order.sort_by_key(|&block| tiers[block]);
    let (cfg, loops) = (func.cfg(), func.loops());
    let counts_loops = options.kind.traces() && !func.calls_returns_twice();
    if !was_ssa {
        translator.clear_unassigned();
    }
    for (at, &block) in order.iter().enumerate() {
        translator.next = order.get(at + 1).copied();
        translator.in_loop = loops.innermost(block).is_some();
        let closes_cycle = |&from: &Block| cfg.closes_cycle(from, block);
        translator.block(block, counts_loops, cfg.predecessors(block).iter().any(closes_cycle));
    }
    translator.finish()
}

struct Translator<'a> {
    options: &'a EngineOptions,
    func: &'a Function,
    code: Bytecode,
    constant_slots: FxHashMap<u64, u32>,
    /// The first scratch slot, and how many the current instruction has taken.
    scratch: u32,
    scratch_used: u32,
    inst: Inst,
    /// The block that follows the current one.
    next: Option<Block>,
    in_loop: bool,
    block_starts: IdMap<Block, u32>,
    /// Each branch instruction with its target.
    branches: Vec<(u32, Block)>,
    /// Each `Switch` instruction with what it was made from.
    switches: Vec<(u32, Inst)>,
}

impl<'a> Translator<'a> {
    fn new(
        options: &'a EngineOptions,
        body: &Arc<Body>,
        origin: &Origin,
        func: &'a Function,
    ) -> Self {
        let mut slots = IdMap::new();
        let mut seen = IdSet::new();
        let mentioned =
            func.insts().flat_map(|inst| func.results(inst).iter().chain(func.operands(inst)));
        let registers = func
            .params()
            .iter()
            .chain(mentioned)
            .filter(|&&it| func.is_register(it) && seen.insert(it));
        let mut scratch = 0;
        for &register in registers {
            slots[register] = scratch;
            scratch += func.ty(register).words();
        }

        let mut allocas = IdMap::new();
        let mut end = 8 * (scratch + SCRATCH_SLOTS);
        let mut room = MAX_FIXED_MEMORY;
        for inst in func.block_insts(func.entry()) {
            let fits =
                |&(size, align): &(u64, u32)| size <= room && align as usize <= DataStack::ALIGN;
            if let Some((size, align)) = func.static_alloca(inst).filter(fits) {
                allocas[inst] = Some(end.next_multiple_of(align));
                end = end.next_multiple_of(align) + size.max(1) as u32;
                room -= size;
            }
        }
        let code = Bytecode {
            body: body.clone(),
            origin: origin.clone(),
            this: Weak::new(),
            calls_so_far: Cell::new(0),
            is_outgrown: Cell::new(false),
            func: Function::new("", Default::default()),
            slots,
            allocas,
            fixed_addresses: Default::default(),
            frame_size: 0,
            constants: Vec::new(),
            first_constant: end.div_ceil(8),
            instrs: Vec::new(),
            sources: Vec::new(),
            starts: IdMap::new(),
            calls: Vec::new(),
            switches: Vec::new(),
            generics: Vec::new(),
            loops: Vec::new(),
        };
        Self {
            options,
            func,
            code,
            constant_slots: FxHashMap::default(),
            scratch,
            scratch_used: 0,
            inst: func.first_inst(func.entry()).expect("a block ends with a terminator"),
            next: None,
            in_loop: false,
            block_starts: IdMap::new(),
            branches: Vec::new(),
            switches: Vec::new(),
        }
    }

    fn block(&mut self, block: Block, counts_loops: bool, is_header: bool) {
        let func = self.func;
        self.inst = func.first_inst(block).expect("a block ends with a terminator");
        self.block_starts[block] = self.here();
        if counts_loops && is_header {
            self.emit(Opcode::Loop, 0, [self.code.loops.len() as u32]);
            let countdown = Cell::new(self.options.trace_threshold.max(1));
            self.code.loops.push(LoopSite {
                header: block,
                countdown,
                branches: Cell::default(),
                state: Default::default(),
            });
        }
        let first = self.here();
        for inst in func.block_insts(block) {
            (self.inst, self.scratch_used) = (inst, 0);
            self.code.starts[inst] = self.here();
            if func.op(inst).is_terminator() { self.terminator() } else { self.operation() }
        }
        // The recorder must see every block, and `stop_counting` needs an instruction to skip to.
        if self.here() == first && self.options.kind.traces() {
            self.branch(Opcode::Jump, func.successors(block)[0], []);
        }
        if let Some(source) = self.code.sources.get_mut(first as usize) {
            source.starts_block = true;
        }
    }

    /// A register that may be read before it is written must start as zero.
    fn clear_unassigned(&mut self) {
        let func = self.func;
        for &register in
            func.liveness().live_in(func.entry()).iter().filter(|&&it| !func.is_param(it))
        {
            for slot in self.slots_of(register) {
                self.emit(Opcode::Const, slot, [0, 0]);
            }
        }
    }

    fn finish(mut self) -> Bytecode {
        let loop_at: FxHashMap<_, _> =
            self.code.loops.iter().map(|site| site.header).zip(0usize..).collect();
        for &(at, target) in &self.branches {
            let distance = self.distance(at, target) as u32;
            self.code.instrs[at as usize].get_mut().d = distance;
            if let Some(&index) = loop_at.get(&target) {
                self.code.loops[index].branches.get_mut().push(at);
            }
        }
        self.choose_handlers();
        self.code.switches =
            self.switches.iter().map(|&(at, inst)| self.switch_table(at, inst)).collect();
        let slots = self.code.first_constant + self.code.constants.len() as u32;
        self.code.frame_size =
            (size_of::<Header>() as u32 + 8 * slots).next_multiple_of(DataStack::ALIGN as u32);
        self.code
    }

    /// Comes last, since fusing changes opcodes.
    fn choose_handlers(&mut self) {
        let mut next = None;
        for instr in self.code.instrs.iter_mut().rev().map(Cell::get_mut) {
            let both = next.and_then(|next| pairs::handler(instr.opcode, next));
            instr.handler = both.unwrap_or(instr.opcode.handler());
            next = self.options.superinst.then_some(instr.opcode);
        }
    }

    fn here(&self) -> u32 {
        self.code.instrs.len() as u32
    }

    fn distance(&self, from: u32, to: Block) -> i32 {
        (self.block_starts[to] as i32 - from as i32) * size_of::<Instr>() as i32
    }

    /// Adds an instruction with as many of `a`, `b` and `c` as are given.
    fn emit<const N: usize>(&mut self, opcode: Opcode, d: u32, fields: [u32; N]) -> &mut Instr {
        let [a, b, c] = std::array::from_fn(|index| fields.get(index).copied().unwrap_or(0));
        self.code.sources.push(InstrSource { inst: self.inst, starts_block: false });
        self.code.instrs.push(Cell::new(Instr {
            handler: opcode.handler(),
            opcode,
            shift: 0,
            d,
            a,
            b,
            c,
        }));
        self.code.instrs.last_mut().expect("one was just added").get_mut()
    }

    /// The instruction just before, if it is all that computes `value`, which only the current one reads.
    /// The two can then be made one.
    fn producer(&mut self, value: Value) -> Option<&mut Instr> {
        let func = self.func;
        let prev = func.prev_inst(self.inst).filter(|&prev| func.results(prev) == [value])?;
        let is_adjacent =
            self.code.starts[prev] < self.here() && self.code.starts[self.inst] == self.here();
        let fuses = self.options.superinst && is_adjacent && func.use_count(value) == 1;
        let last = self.code.instrs.last_mut()?.get_mut();
        // A trace may come back to a call or to a generic operation, and expects them as they are.
        (fuses && !matches!(last.opcode, Opcode::Call | Opcode::Generic)).then_some(last)
    }

    fn argument(&self, value: Value) -> Argument {
        match self.func.kind(value) {
            ValueKind::Register => Argument::Slot(self.code.slots[value]),
            ValueKind::Constant(constant) => Argument::Constant(constant.bits()),
            ValueKind::Symbol(symbol) => {
                Argument::Constant(self.code.body.unit.address(symbol) as u64)
            }
        }
    }

    /// A vector has two, one for each half.
    fn slots_of(&self, register: Value) -> Range<u32> {
        let first = self.code.slots[register];
        first..first + self.func.ty(register).words()
    }

    /// The words of `values`. A vector among them is a register.
    fn words<'v>(&'v self, values: &'v [Value]) -> impl Iterator<Item = Argument> + 'v {
        values.iter().flat_map(|&value| {
            let is_vector = self.func.ty(value).is_vector();
            let high_half = is_vector.then(|| Argument::Slot(self.code.slots[value] + 1));
            [self.argument(value)].into_iter().chain(high_half)
        })
    }

    /// A slot that holds `value` for the next instruction.
    fn slot(&mut self, value: Value) -> u32 {
        let bits = match self.argument(value) {
            Argument::Slot(slot) => return slot,
            Argument::Constant(bits) => bits,
        };
        if self.in_loop && self.code.constants.len() < MAX_CONSTANTS {
            self.constant_slots.entry(bits).or_insert_with(|| {
                self.code.constants.push(bits);
                self.code.first_constant + self.code.constants.len() as u32 - 1
            });
        }
        self.constant_slots.get(&bits).copied().unwrap_or_else(|| {
            let slot = self.scratch_slot();
            self.emit(Opcode::Const, slot, [bits as u32, (bits >> 32) as u32]);
            slot
        })
    }

    fn scratch_slot(&mut self) -> u32 {
        assert!(self.scratch_used < SCRATCH_SLOTS);
        self.scratch_used += 1;
        self.scratch + self.scratch_used - 1
    }

    /// The slot for one of the current instruction's results, which it need not have.
    fn result(&self, index: usize) -> u32 {
        self.func
            .results(self.inst)
            .get(index)
            .map_or(self.scratch, |&result| self.code.slots[result])
    }

    /// `value` as a field that gives it back when sign-extended, or cut to the width of a narrow type.
    fn immediate(&self, value: Value) -> Option<u32> {
        let constant = self.func.as_constant(value)?;
        let fits = constant.ty().bits() <= 32 || i32::try_from(constant.signed()).is_ok();
        fits.then_some(constant.bits() as u32)
    }

    /// Picks among an opcode's two forms for `value` as `b`.
    fn second(&mut self, [plain, with_immediate]: [Opcode; 2], value: Value) -> (Opcode, u32) {
        self.immediate(value)
            .map_or_else(|| (plain, self.slot(value)), |field| (with_immediate, field))
    }
}
