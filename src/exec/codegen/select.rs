//! What instruction selection knows and gathers: the values' registers, which definitions a user may
//! cover, the parts of an address, and the code so far.

use std::sync::Arc;

use regalloc2::{Operand, RegClass, VReg};
use rustc_hash::FxHashMap;

use super::checked;
use super::inst::Bank;
use super::layout::Layout;
use super::operation::Test;
use super::prepare::STACK_ALIGN;
use super::target::Target;
use super::vcode::{VBlock, VCode, VInst, append};
use crate::analysis::{Cfg, Loops};
use crate::ir::{Access, Block, Function, Id, IdMap, IdSet, Inst, Op, Symbol, Type, Value};

/// Slots beyond this many bytes are allocated as if their size were not known, which traps in time.
const MAX_FRAME: u64 = 256 << 20;

pub(crate) struct Selector<'f, T: Target> {
    pub func: &'f Function,
    pub has_vectors: bool,
    cfg: Arc<Cfg>,
    loops: Arc<Loops>,
    code: VCode<T>,
    /// Each block's place in the layout.
    numbers: IdMap<Block, u32>,
    /// The register under which users know a value.
    requested: Vec<Option<VReg>>,
    /// For such a register, the one that the value's definition ended up in.
    renamed: Vec<Option<VReg>>,
    /// Two instructions share a number if they are in one block with no write to memory in between.
    epochs: IdMap<Inst, u32>,
    /// Those that must run even if no result is asked for.
    effectful: IdSet<Inst>,
    /// For the reader of an overflow test, the result that the test's instruction gives too.
    checked: IdMap<Inst, Option<Value>>,
    /// How many of a value's uses are by such a test, and so one with a use by the arithmetic.
    repeated_uses: IdMap<Value, u32>,
    /// Those results. No user may compute one itself.
    checked_results: IdSet<Value>,
    slots: IdMap<Value, Option<u32>>,
    /// The size of the fixed stack slots.
    pub slots_size: u32,
    /// Whether some instruction allocates or frees memory on the stack.
    pub moves_stack: bool,
    /// The instruction being selected.
    pub root: Inst,
    origin: Option<Inst>,
    /// The place of each vector constant in the code's list.
    pooled: FxHashMap<u128, u32>,
}

/// `base + index * scale + offset`
pub(crate) struct Address {
    pub base: Base,
    pub index: Option<(Value, u8)>,
    pub offset: i32,
}

#[derive(Clone, Copy)]
pub(crate) enum Base {
    Value(Value),
    /// This far into the fixed stack slots.
    Slot(u32),
    Symbol(Symbol),
}

impl<'f, T: Target> Selector<'f, T> {
    pub fn new(func: &'f Function, layout: &Layout) -> Self {
        let mut this = Self {
            func,
            has_vectors: func.has_vectors(),
            cfg: func.cfg(),
            loops: func.loops(),
            code: VCode::new(),
            numbers: IdMap::new(),
            requested: vec![None; func.value_bound()],
            renamed: Vec::with_capacity(2 * func.value_bound()),
            epochs: IdMap::new(),
            effectful: IdSet::new(),
            checked: IdMap::new(),
            repeated_uses: IdMap::new(),
            checked_results: IdSet::new(),
            slots: IdMap::new(),
            slots_size: 0,
            moves_stack: false,
            root: Inst::from_index(0),
            origin: None,
            pooled: FxHashMap::default(),
        };
        let stack_users = this.survey(layout);
        this.place_slots(&stack_users);
        this
    }

    /// Numbers the blocks and the epochs. Gives each `alloca` and `stackrestore`.
    fn survey(&mut self, layout: &Layout) -> Vec<Inst> {
        let func = self.func;
        self.numbers.reserve(func.block_bound());
        self.epochs.reserve(func.inst_bound());
        let mut stack_users = Vec::with_capacity(16);
        let (mut epoch, mut count) = (0, 0);
        for (number, &block) in (0..).zip(&layout.order) {
            self.numbers[block] = number;
            for inst in func.block_insts(block) {
                let effects = func.effects(inst);
                self.note_checked(inst);
                self.epochs[inst] = epoch;
                epoch += u32::from(effects.writes_memory());
                count += 1;
                if !effects.is_removable() {
                    self.effectful.insert(inst);
                }
                if matches!(func.op(inst), Op::Alloca(..) | Op::StackRestore) {
                    stack_users.push(inst);
                }
            }
            epoch += 1;
        }
        self.code.reserve(count, layout.order.len());
        stack_users
    }

    /// Small slots go first, where the offsets are short.
    fn place_slots(&mut self, stack_users: &[Inst]) {
        let func = self.func;
        let slot =
            |&inst| func.static_alloca(inst).map(|(size, align)| (size, align, func.result(inst)));
        let mut slots = Vec::with_capacity(stack_users.len());
        slots.extend(stack_users.iter().filter_map(slot));
        slots.sort_by_key(|&(size, ..)| size);
        self.moves_stack = slots.len() < stack_users.len();
        for (size, align, address) in slots {
            match size <= MAX_FRAME.saturating_sub(self.slots_size.into()) {
                true => self.slots[address] = Some(self.add_slot(size as u32, align)),
                false => self.moves_stack = true,
            }
        }
    }

    fn note_checked(&mut self, inst: Inst) {
        if let Some((reader, result)) = checked::paired(self.func, inst) {
            self.checked[reader] = Some(result);
            self.checked_results.insert(result);
            self.func.operands(inst).iter().for_each(|&it| self.repeated_uses[it] += 1);
        }
    }

    /// Whether the overflow test at hand is to give the result of its arithmetic too.
    pub fn wants_checked_result(&self) -> bool {
        self.checked[self.root].is_some()
    }

    /// Says that the result of that arithmetic is in `register`, if it is wanted.
    pub fn define_checked_result(&mut self, register: VReg) {
        if let Some(result) = self.checked[self.root] {
            let requested = self.request(result);
            self.rename(requested, register);
        }
    }

    /// Adds a fixed stack slot, and gives its offset among them.
    pub fn add_slot(&mut self, size: u32, align: u32) -> u32 {
        let offset = self.slots_size.next_multiple_of(align.min(STACK_ALIGN));
        self.slots_size = offset + size.max(1);
        offset
    }

    /// Keeps a vector constant after the code, and gives its number.
    pub fn pool_vector(&mut self, bits: u128) -> u32 {
        *self.pooled.entry(bits).or_insert_with(|| append(&mut self.code.vectors, [bits]).start)
    }

    /// A block's place in the layout.
    pub fn number(&self, block: Block) -> regalloc2::Block {
        regalloc2::Block(self.numbers[block])
    }

    pub fn temp(&mut self, class: RegClass) -> VReg {
        self.renamed.push(None);
        VReg::new(self.renamed.len() - 1, class)
    }

    /// The register that the definition of `value` will fill.
    pub fn request(&mut self, value: Value) -> VReg {
        let known = self.requested[value.index()];
        let register = known.unwrap_or_else(|| self.temp(class_of(self.func.ty(value))));
        *self.requested[value.index()].insert(register)
    }

    pub fn is_requested(&self, value: Value) -> bool {
        self.requested[value.index()].is_some()
    }

    /// Whether `inst` has an effect, or a result that is awaited.
    pub fn is_needed(&self, inst: Inst) -> bool {
        self.effectful.contains(inst)
            || self.func.results(inst).iter().any(|&it| self.is_awaited(it))
    }

    /// Whether `value` is requested, and no instruction has put it in a register yet.
    pub fn is_awaited(&self, value: Value) -> bool {
        self.requested[value.index()].is_some_and(|it| self.renamed[it.vreg()].is_none())
    }

    /// Says that `value` is in `register`.
    pub fn define(&mut self, value: Value, register: VReg) {
        if let Some(requested) = self.requested[value.index()] {
            self.rename(requested, register);
        }
    }

    /// Says that what users know as `requested` is in `register`.
    pub fn rename(&mut self, requested: VReg, register: VReg) {
        self.renamed[requested.vreg()] = Some(register);
    }

    /// Whether the phis of `block` become parameters. With one predecessor, they are just copies.
    pub fn has_params(&self, block: Block) -> bool {
        self.cfg.predecessors(block).len() > 1
    }

    pub fn len(&self) -> usize {
        self.code.insts.len()
    }

    /// Starts the code for `inst`, or for the arguments. Give the result to [`end`](Self::end).
    pub fn begin(&mut self, inst: Option<Inst>) -> usize {
        (self.root, self.origin) = (inst.unwrap_or(self.root), inst);
        self.len()
    }

    pub fn emit(
        &mut self,
        inst: impl Into<super::inst::Inst<T>>,
        operands: impl IntoIterator<Item = Operand>,
    ) {
        let start = self.code.operands.len() as u32;
        // Most are a chain of options, which `extend` would step through far more slowly.
        operands.into_iter().for_each(|it| self.code.operands.push(it));
        let operands = start..self.code.operands.len() as u32;
        self.code.insts.push(VInst { inst: inst.into(), operands, origin: self.origin });
    }

    /// The code is gathered last first, but that for one instruction was emitted in its natural order.
    pub fn end(&mut self, start: usize) {
        self.code.insts[start..].reverse();
    }

    /// Makes the code since `end` that of `block`, which passes `args` to its successor.
    pub fn add_block(&mut self, block: Block, end: usize, args: Vec<VReg>, layout: &Layout) {
        let func = self.func;
        let has_params = self.has_params(block);
        let phis = func.phis(block).filter(|_| has_params);
        let params: Vec<_> = phis.map(|phi| self.request(func.result(phi))).collect();
        let Self { code, numbers, cfg, loops, .. } = self;
        let mut list = |blocks: &[Block]| {
            append(&mut code.block_lists, blocks.iter().map(|&it| regalloc2::Block(numbers[it])))
        };
        code.blocks.push(VBlock {
            insts: end as u32..code.insts.len() as u32,
            successors: list(cfg.successors(block)),
            predecessors: list(cfg.predecessors(block)),
            params: append(&mut code.vreg_lists, params),
            args: append(&mut code.vreg_lists, args),
            frequency: layout.frequency(block),
            header: loops.innermost(block).map(|id| regalloc2::Block(numbers[loops.header(id)])),
            depth: loops.depth(block) as u32,
            is_frameless: false,
            tier: layout.tiers[block],
            is_aligned: layout.aligned.contains(block),
        });
    }

    /// The definition of `value`, if no other instruction needs the value and it is not outside the
    /// loop at hand, so that computing it here costs nothing more.
    pub fn sole_use(&self, value: Value) -> Option<(Op, &'f [Value])> {
        let is_sole = self.use_count(value) == 1 && !self.checked_results.contains(value);
        let def = self.func.def(value).filter(|&def| is_sole && self.is_near(def));
        def.map(|def| self.func.view(def))
    }

    /// The uses of `value`, where checked arithmetic and its test count as one.
    pub fn use_count(&self, value: Value) -> usize {
        self.func.use_count(value) - self.repeated_uses[value] as usize
    }

    /// The `x` of a `value` that is `!x`, and that nothing else needs.
    pub fn complemented(&self, value: Value) -> Option<Value> {
        match self.sole_use(value)? {
            (Op::Xor, &[x, ones]) if self.func.as_int(ones) == Some(-1) => Some(x),
            _ => None,
        }
    }

    /// The test that gives a condition, if it is better to make it again here than to keep its outcome.
    pub fn test_of(&self, value: Value) -> Option<Test> {
        let def = self.func.def(value)?;
        let test = Test::of(self.func.view(def))?;
        let is_local = self.func.block_of(def) == self.func.block_of(self.root);
        // Then its one operand takes the register that the outcome would.
        let is_against_constant = matches!(test, Test::Int(_, _, y) if !self.func.is_register(y));
        (is_local || is_against_constant || self.sole_use(value).is_some()).then_some(test)
    }

    /// The address from which `value` is loaded, if that load can happen here instead.
    pub fn load_of(&self, value: Value) -> Option<Value> {
        let is_current = |def: Inst| self.epochs[def] == self.epochs[self.root];
        match self.sole_use(value)? {
            (Op::Load(Access::Plain), &[address]) if self.func.ty(value) != Type::I1 => {
                self.func.def(value).filter(|&def| is_current(def)).map(|_| address)
            }
            _ => None,
        }
    }

    fn is_near(&self, def: Inst) -> bool {
        let (there, here) = (self.func.block_of(def), self.func.block_of(self.root));
        there == here || self.loops.depth(there) >= self.loops.depth(here)
    }

    /// `value` as a slot or a symbol plus a constant, which takes no register to keep.
    pub fn fixed_address(&self, value: Value) -> Option<Address> {
        let (base, offset) = match self.func.def_view(value) {
            Some((Op::Ptradd, &[base, offset])) => (base, small(self.func.as_int(offset)?)?),
            _ => (value, 0),
        };
        let base =
            self.slots[base].map(Base::Slot).or(self.func.as_symbol(base).map(Base::Symbol))?;
        Some(Address { base, index: None, offset })
    }

    /// Takes `pointer` apart as far as an addressing mode can put it together again.
    pub fn address(&self, mut pointer: Value, may_index: bool) -> Address {
        let mut index = None;
        let mut offset = 0;
        for _ in 0..4 {
            if let Some(fixed) = self.fixed_address(pointer) {
                return Address { index, offset: offset + fixed.offset, ..fixed };
            }
            let Some((Op::Ptradd, &[base, added])) = self.func.def_view(pointer) else { break };
            // The next value of a loop's pointer is in a register anyway, and the last one may not be.
            let mut users = self.func.users(pointer).take(8);
            match self.func.as_int(added).map(small) {
                Some(Some(constant)) if users.all(|user| self.func.op(user) != Op::Phi) => {
                    offset += constant
                }
                None if may_index && index.is_none() && self.only_addresses(pointer) => {
                    let (value, scale, constant) = self.index(added);
                    (index, offset) = (Some((value, scale)), offset + constant);
                }
                _ => break,
            }
            pointer = base;
        }
        Address { base: Base::Value(pointer), index, offset }
    }

    /// Whether every user of `pointer` could do without it being in a register.
    fn only_addresses(&self, pointer: Value) -> bool {
        let func = self.func;
        let addresses = |user: Inst| match func.view(user) {
            (Op::Load(_), _) => true,
            (Op::Store(_), &[value, _]) => value != pointer,
            (Op::Ptradd, &[_, offset]) => !func.is_register(offset),
            _ => false,
        };
        func.def(pointer).is_some_and(|def| self.is_near(def))
            && func.use_count(pointer) <= 4
            && func.users(pointer).all(addresses)
    }

    /// An `i64` as `value * scale + constant`.
    pub fn index(&self, value: Value) -> (Value, u8, i32) {
        let func = self.func;
        let split = |value: Value| match self.sole_use(value) {
            Some((Op::Add, &[x, y])) => {
                func.as_int(y).and_then(small).map_or((value, 0), |y| (x, y))
            }
            _ => (value, 0),
        };
        let (value, outer) = split(value);
        let scaled = match func.def_view(value) {
            Some((Op::Shl, &[x, y])) => {
                func.as_int(y).filter(|y| (0..4).contains(y)).map(|y| (x, 1 << y))
            }
            Some((Op::Mul, &[x, y])) => {
                func.as_int(y).filter(|y| matches!(y, 1 | 2 | 4 | 8)).map(|y| (x, y))
            }
            _ => None,
        };
        let Some((value, scale)) = scaled else { return (value, 1, outer) };
        let (value, inner) = split(value);
        (value, scale as u8, outer + inner * scale as i32)
    }

    /// Puts the code in order, and numbers the registers that remain densely.
    pub fn finish(&mut self) -> VCode<T> {
        let mut code = std::mem::replace(&mut self.code, VCode::new());
        if self.has_vectors {
            code.also_clobbered = T::REGISTERS.half_saved;
        }
        code.insts.reverse();
        code.blocks.reverse();
        let total = code.insts.len() as u32;
        code.blocks
            .iter_mut()
            .for_each(|block| block.insts = total - block.insts.end..total - block.insts.start);

        let mut finals: Vec<Option<VReg>> = vec![None; self.renamed.len()];
        let mut settle = |register: VReg| {
            finals[register.vreg()]
                .unwrap_or_else(|| self.settle(register, &mut finals, &mut code.vreg_count))
        };
        for it in &mut code.operands {
            *it = Operand::new(settle(it.vreg()), it.constraint(), it.kind(), it.pos());
        }
        code.vreg_lists.iter_mut().for_each(|register| *register = settle(*register));
        code
    }

    /// Finds the final number of `register`, which is also that of all that it is renamed to.
    fn settle(&self, register: VReg, finals: &mut [Option<VReg>], count: &mut usize) -> VReg {
        let mut last = register;
        while let (None, Some(next)) = (finals[last.vreg()], self.renamed[last.vreg()]) {
            last = next;
        }
        let settled = *finals[last.vreg()].get_or_insert_with(|| {
            *count += 1;
            VReg::new(*count - 1, last.class())
        });
        let mut link = register;
        while link != last {
            finals[link.vreg()] = Some(settled);
            link = self.renamed[link.vreg()].expect("the chain leads to the last");
        }
        settled
    }
}

pub(super) fn class_of(ty: Type) -> RegClass {
    Bank::of(ty).class()
}

/// An offset so small that several of them, and any place in a frame or image, still fit 32 bits.
fn small(offset: i64) -> Option<i32> {
    (offset.unsigned_abs() < 1 << 22).then_some(offset as i32)
}
