//! Makes a region into an ordinary IR function, `@trace(%frame: ptr, %stack: ptr) -> i32`.
//!
//! It loads the live slots of the VM's frame into registers, and goes on as a copy of the covered
//! blocks. Each way out of them leads to an *exit*, which stores the live registers that may have
//! changed and returns its number. An inlined call's slots and `alloca`s lie at a fixed distance from
//! `%stack`, just where the VM would have put them.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::positions::Origins;
use super::record::is_traceable;
use super::region::{FrameId, Region};
use crate::exec::program::{Program, Unit};
use crate::exec::system::thread_address;
use crate::exec::vm::{Bytecode, Header};
use crate::ir::{
    Access, Attrs, Block, Builder, Form, Function, Id, IdMap, IdSet, Inst, IntCond, Op, Signature,
    Symbol, Type, Value, ValueKind,
};

pub(super) struct Built {
    pub func: Function,
    pub exits: Vec<Resume>,
    pub origins: Origins,
}

/// Where the VM goes on after an exit: just before `inst`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Resume {
    pub frame: FrameId,
    pub inst: Inst,
    /// Whether a branch led out of the region, and not an instruction that it cannot do.
    pub is_branch: bool,
}

type Values = SmallVec<[Value; 4]>;

/// The function has the symbols of the loop's own. `region` was recorded in this `generation`.
pub(super) fn build(program: &Program, generation: u64, region: &Region, name: &str) -> Built {
    let mut func = Function::new(name, Signature::new(&[Type::Ptr, Type::Ptr], &[Type::I32]));
    func.set_form(Form::NonSsa);
    for (index, name) in ["frame", "stack"].into_iter().enumerate() {
        func.set_value_name(func.params()[index], name);
    }
    let mut builder = TraceBuilder {
        program,
        guarded_generation: region.can_meet_changes().then_some(generation),
        region,
        built: Built { func, exits: Vec::new(), origins: Origins::default() },
        blocks: FxHashMap::default(),
        after_calls: FxHashMap::default(),
        exit_blocks: FxHashMap::default(),
        registers: FxHashMap::default(),
        changed: IdSet::new(),
    };
    for &(frame, block) in &region.blocks {
        let copy = builder.new_block(builder.code(frame).func.block_name(block).unwrap_or(""));
        builder.blocks.insert((frame, block), copy);
    }
    region.blocks.iter().for_each(|&(frame, block)| builder.copy_block(frame, block));
    builder.fill_exits();
    builder.fill_entry();
    builder.built
}

struct TraceBuilder<'a> {
    program: &'a Program,
    /// What each inlined call must check, if the program could tell that its callee has been replaced.
    guarded_generation: Option<u64>,
    region: &'a Region,
    built: Built,
    blocks: FxHashMap<(FrameId, Block), Block>,
    /// Where each inlined call returns to.
    after_calls: FxHashMap<(FrameId, Inst), Block>,
    exit_blocks: FxHashMap<Resume, Block>,
    registers: FxHashMap<(FrameId, Value), Value>,
    /// The registers of the loop's own function that the trace assigns.
    changed: IdSet<Value>,
}

impl<'a> TraceBuilder<'a> {
    fn copy_block(&mut self, frame: FrameId, block: Block) {
        let code = self.code(frame);
        let mut into = Some(self.blocks[&(frame, block)]);
        for inst in code.func.block_insts(block) {
            let Some(current) = into else { return };
            into = match (code.func.op(inst), self.region.frame(frame).call) {
                (Op::Ret, Some(call)) => self.copy_return(current, frame, inst, call),
                (op, _) if op == Op::Ret || !is_traceable(code, inst) => {
                    self.leave_before(current, frame, inst)
                }
                (op, _) if op.is_call() => self.copy_call(current, frame, inst),
                _ => Some(self.copy_inst(current, frame, inst)),
            };
        }
    }

    fn copy_inst(&mut self, into: Block, frame: FrameId, inst: Inst) -> Block {
        let code = self.code(frame);
        let (mut op, mut operands) =
            (code.func.op(inst), self.values(frame, code.func.operands(inst)));
        if let Op::CallIndirect(id, attrs) = op {
            op = Op::CallIndirect(self.built.func.add_signature(code.func.signature_of(id)), attrs);
        } else if let (Op::Call(callee, attrs), Some(unit)) = (op, self.other_unit(frame)) {
            let address;
            (op, address) = unit.call_by_address(&mut self.built.func, callee, attrs);
            operands.insert(0, address);
        } else if op == Op::ThreadAddress && self.other_unit(frame).is_some() {
            // The operand is a number here, and no symbol.
            let func = &mut self.built.func;
            let signature = func.add_signature(&Signature::new(&[Type::Ptr], &[Type::Ptr]));
            op = Op::CallIndirect(signature, Attrs::READNONE);
            operands.insert(0, func.int(Type::Ptr, thread_address as *const () as i64));
        } else if let Some(offset) = code.allocas[inst] {
            let (base, offset) = self.place(frame, offset);
            (op, operands) =
                (Op::Ptradd, [base, self.built.func.int(Type::I64, offset)].as_slice().into());
        }
        let targets: SmallVec<[Block; 2]> = code
            .func
            .block_operands(inst)
            .iter()
            .map(|&target| self.target(frame, target))
            .collect();
        let results = self.results(frame, inst);
        let position = self.built.origins.add(frame, code.func.position(inst));
        self.at(into).with_position(position).inst(op, &operands, &targets, &results);
        into
    }

    /// Tries each callee that is inlined here. Gives the block in which to go on after the call.
    fn copy_call(&mut self, mut into: Block, frame: FrameId, call: Inst) -> Option<Block> {
        let (func, region) = (&self.code(frame).func, self.region);
        let seen = region.callees(frame, call);
        let calls_out = region.is_whole || seen.is_some_and(|seen| seen.leaves_the_vm);
        let inlined = seen.map_or(&[][..], |seen| &seen.inlined);
        if inlined.is_empty() {
            return if calls_out {
                Some(self.copy_inst(into, frame, call))
            } else {
                self.leave_before(into, frame, call)
            };
        }
        into = self.guard_generation(into, frame, call);
        let after = self.after_call((frame, call));
        for &callee in inlined {
            if let Op::Call(..) = func.op(call) {
                self.enter(into, frame, call, callee);
                return Some(after);
            }
            let pointer = self.value(frame, func.operands(call)[0]);
            let [hit, miss] = ["callee", "other_callee"].map(|name| self.new_block(name));
            let address = self.address(callee, self.code(callee).body.symbol);
            let mut build = self.at(into);
            let is_hit = build.icmp(IntCond::Eq, pointer, address);
            build.br(is_hit, hit, miss);
            self.enter(hit, frame, call, callee);
            into = miss;
        }
        if calls_out {
            self.copy_inst(into, frame, call);
            self.at(into).jump(after);
        } else {
            self.leave_before(into, frame, call);
        }
        Some(after)
    }

    /// Leaves before `call` if any function has been replaced. Gives the block in which to go on.
    fn guard_generation(&mut self, into: Block, frame: FrameId, call: Inst) -> Block {
        let Some(generation) = self.guarded_generation else { return into };
        let word = self.built.func.int(Type::Ptr, self.program.generation_address() as i64);
        let exit = self.exit(Resume { frame, inst: call, is_branch: false });
        let unchanged = self.new_block("unchanged");
        let mut build = self.at(into);
        let now = build.value(Op::Load(Access::Volatile), Type::I64, &[word]);
        let is_same = build.icmp(IntCond::Eq, now, generation as i64);
        build.br(is_same, unchanged, exit);
        unchanged
    }

    fn enter(&mut self, into: Block, caller: FrameId, call: Inst, callee: FrameId) {
        let func = &self.code(callee).func;
        let args = self.values(caller, self.code(caller).func.call_args(call));
        for &register in func.liveness().live_in(func.entry()) {
            let copy = self.value(callee, register);
            match func.is_param(register) {
                true => self.at(into).assign(copy, args[register.index()]),
                false => self.at(into).assign(copy, 0),
            };
        }
        let entry = self.target(callee, func.entry());
        self.at(into).jump(entry);
    }

    fn copy_return(
        &mut self,
        into: Block,
        frame: FrameId,
        ret: Inst,
        call: (FrameId, Inst),
    ) -> Option<Block> {
        let values = self.values(frame, self.code(frame).func.operands(ret));
        for (result, value) in self.results(call.0, call.1).into_iter().zip(values) {
            self.at(into).assign(result, value);
        }
        let after = self.after_call(call);
        self.at(into).jump(after);
        None
    }

    fn after_call(&mut self, call: (FrameId, Inst)) -> Block {
        let known = self.after_calls.get(&call).copied();
        let block = known.unwrap_or_else(|| self.new_block("returned"));
        *self.after_calls.entry(call).or_insert(block)
    }

    fn target(&mut self, frame: FrameId, block: Block) -> Block {
        let inst = self.code(frame).func.first_inst(block).expect("a block ends with a terminator");
        let covered = self.blocks.get(&(frame, block)).copied();
        covered.unwrap_or_else(|| self.exit(Resume { frame, inst, is_branch: true }))
    }

    fn leave_before(&mut self, into: Block, frame: FrameId, inst: Inst) -> Option<Block> {
        let exit = self.exit(Resume { frame, inst, is_branch: false });
        self.at(into).jump(exit);
        None
    }

    fn exit(&mut self, resume: Resume) -> Block {
        if !self.exit_blocks.contains_key(&resume) {
            let block = self.new_block(&format!("exit{}", self.built.exits.len()));
            self.built.exits.push(resume);
            self.exit_blocks.insert(resume, block);
        }
        self.exit_blocks[&resume]
    }

    fn fill_exits(&mut self) {
        for (number, resume) in self.built.exits.clone().into_iter().enumerate() {
            let block = self.exit_blocks[&resume];
            let mut place = Some((resume.frame, resume.inst));
            while let Some((frame, inst)) = place {
                for register in self.code(frame).func.live_at(inst, frame != resume.frame).iter() {
                    if frame != Region::root() || self.changed.contains(register) {
                        self.write_back(block, frame, register);
                    }
                }
                place = self.region.frame(frame).call;
            }
            let number = self.built.func.int(Type::I32, number as i64);
            self.at(block).ret(&[number]);
        }
    }

    fn write_back(&mut self, into: Block, frame: FrameId, register: Value) {
        let (base, offset) = self.place(frame, 8 * self.code(frame).slots[register]);
        let mut value = self.value(frame, register);
        let mut build = self.at(into);
        if build.func().ty(value) == Type::F32 {
            value = build.cast(Op::Bitcast, value, Type::I32);
        }
        if build.func().ty(value).bits() < 64 {
            value = build.cast(Op::Zext, value, Type::I64);
        }
        let address = build.ptradd(base, offset);
        build.store(value, address);
    }

    fn fill_entry(&mut self) {
        let (root, header) = self.region.blocks[0];
        let (code, entry) = (self.code(root), self.built.func.entry());
        let allocas = code.fixed_addresses.get_or_init(|| fixed_addresses(code));
        for &register in code.func.liveness().live_in(header) {
            let Some(&copy) = self.registers.get(&(root, register)) else { continue };
            let (base, offset) =
                self.place(root, allocas[register].unwrap_or(8 * code.slots[register]));
            let mut build = self.at(entry);
            let address = build.ptradd(base, offset);
            match allocas[register] {
                Some(_) => build.assign(copy, address),
                None => build.inst(Op::Load(Access::Plain), &[address], &[], &[copy]),
            };
        }
        let start = self.blocks[&(root, header)];
        self.at(entry).jump(start);
    }

    /// The parameter and the distance from it of the byte `offset` into a frame.
    fn place(&self, frame: FrameId, offset: u32) -> (Value, i64) {
        let (params, frame) = (self.built.func.params(), self.region.frame(frame));
        match frame.call {
            None => (params[0], offset.into()),
            Some(_) => (params[1], (frame.offset + size_of::<Header>() as u32 + offset).into()),
        }
    }

    fn results(&mut self, frame: FrameId, inst: Inst) -> Values {
        let results = self.code(frame).func.results(inst);
        self.changed.extend(results.iter().copied().filter(|_| frame == Region::root()));
        self.values(frame, results)
    }

    fn values(&mut self, frame: FrameId, values: &[Value]) -> Values {
        values.iter().map(|&value| self.value(frame, value)).collect()
    }

    fn value(&mut self, frame: FrameId, value: Value) -> Value {
        let source = &self.code(frame).func;
        let func = &mut self.built.func;
        match source.kind(value) {
            ValueKind::Constant(constant) => func.constant(constant),
            ValueKind::Symbol(symbol) => self.address(frame, symbol),
            ValueKind::Register => *self.registers.entry((frame, value)).or_insert_with(|| {
                let copy = func.add_register(source.ty(value));
                if self.program.options.log_traces {
                    func.set_value_name(copy, source.value_name(value).unwrap_or(""));
                }
                copy
            }),
        }
    }

    fn address(&mut self, frame: FrameId, symbol: Symbol) -> Value {
        match self.other_unit(frame) {
            Some(unit) => unit.address_as_constant(&mut self.built.func, symbol),
            None => self.built.func.address(symbol),
        }
    }

    /// The unit of a function from another module than the loop's, whose symbols the trace cannot name.
    fn other_unit(&self, frame: FrameId) -> Option<&'a Unit> {
        let unit = &self.code(frame).body.unit;
        (!Arc::ptr_eq(unit, &self.code(Region::root()).body.unit)).then_some(unit)
    }

    fn new_block(&mut self, name: &str) -> Block {
        let block = self.built.func.add_block();
        self.built.func.set_block_name(block, name);
        block
    }

    fn code(&self, frame: FrameId) -> &'a Bytecode {
        self.region.frame(frame).code()
    }

    fn at(&mut self, block: Block) -> Builder<'_> {
        self.built.func.append(block)
    }
}

/// The registers that only ever hold the address of a fixed `alloca`, with its place in the frame.
fn fixed_addresses(code: &Bytecode) -> IdMap<Value, Option<u32>> {
    let (mut places, mut assigned) = (IdMap::new(), IdSet::new());
    for inst in code.func.insts() {
        for &result in code.func.results(inst) {
            places[result] = code.allocas[inst].filter(|_| !assigned.contains(result));
            assigned.insert(result);
        }
    }
    places
}
