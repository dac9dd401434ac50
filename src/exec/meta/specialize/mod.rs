//! Makes a trace by partial evaluation: `@trace(%words: ptr) -> i32` is the interpreter, specialized to a loop of
//! its guest.
//!
//! It walks the interpreter's instructions with a [`State`] in which each value is a constant or a register of the
//! trace. What has only constant operands is computed now, and the rest is copied. Frozen bytes are constants, so
//! decoding and dispatch vanish. A branch is followed only where the profile has seen it go, and else leads to an
//! exit. [`memory`] keeps the guest's variables in registers, and [`versions`] joins the paths again.
//!
//! The words come with the live values, the count of changes and the anchors. An exit leaves there what it needs.

mod aliases;
mod calls;
mod control;
mod exits;
mod memory;
mod slots;
mod state;
mod versions;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub(super) use exits::{Exit, Source};
pub(super) use slots::{Claim, Slots};

use super::guest::Guest;
use super::policy::Start;
use super::profile::{Context, Profile};
use crate::Result;
use crate::exec::program::Program;
use crate::ir::{
    Access, Block, Builder, Constant, Function, IntCond, Op, Signature, Type, Value, ValueKind,
};
use exits::Reason;
use state::{Frame, State};
use versions::{Point, Version};

/// No further step is begun once a trace has so many instructions, and at twice as many none is finished.
const MAX_SIZE: usize = 30_000;

pub(super) struct Specialized {
    pub func: Function,
    pub exits: Vec<Exit>,
    /// Addresses near those that it uses, so that each takes a short offset from a register.
    pub anchors: Vec<u64>,
    pub words: usize,
    pub slots: Option<Box<Slots>>,
    pub is_thawed: Arc<AtomicBool>,
    pub notes: Vec<String>,
}

struct Specializer<'a> {
    program: &'a Program,
    guest: &'a Guest,
    profile: &'a Profile,
    region: &'a FxHashSet<u64>,
    start: Start,
    out: Specialized,
    /// The registers that hold the anchors, and the count of changes on entry.
    anchors: Vec<Value>,
    changes: Value,
    /// The paths that are within a step, and those that wait at a position, by that and the site.
    running: Vec<State>,
    waiting: BTreeMap<(u64, usize), Vec<State>>,
    versions: FxHashMap<Point, Vec<Version>>,
    /// How many paths have come to each block in this step.
    arrivals: FxHashMap<(Context, Block), u32>,
    /// For each load that was copied, what to tell if its result is dispatched on.
    loads: FxHashMap<Value, memory::Unfolded>,
    /// That of the trace's `invoke`s.
    personality: Option<Value>,
    /// Counts the accesses to cells, to tell which was the latest.
    clock: u32,
}

/// Whether a path goes on with its next instruction.
type Flow = std::ops::ControlFlow<()>;

/// The trace covers the positions in `region`.
pub(super) fn specialize(
    program: &Program,
    guest: &Guest,
    profile: &Profile,
    region: &FxHashSet<u64>,
    start: Start,
    name: &str,
) -> Result<Specialized> {
    let (root, site) = (guest.root.func(), &guest.sites[start.site]);
    let mut func = Function::new(name, Signature::new(&[Type::Ptr], &[Type::I32]));
    func.set_debug_info(root.debug_info().clone());
    let (entry, words) = (func.entry(), func.params()[0]);
    func.set_value_name(words, "words");
    let first = func.add_block();
    let mut build = func.append(entry);
    let live = site.live.iter().enumerate();
    let values = live.map(|(index, &it)| (it, load_word(&mut build, index, root.ty(it)))).collect();
    let changes = load_word(&mut build, site.live.len(), Type::I64);
    build.jump(first);
    let (subject, context) = (guest.root.clone(), Context::at(start.position));
    let frame = Frame { subject, inst: site.call, values, context, slots: 0..0, inlining: None };
    let mut state = State::new(frame, first, func.int(Type::I64, 0));

    let (exits, anchors, notes) = Default::default();
    let words = site.live.len() + 1;
    let mut this = Specializer {
        program,
        guest,
        profile,
        region,
        start,
        out: Specialized {
            func,
            exits,
            anchors,
            words,
            slots: None,
            is_thawed: Arc::default(),
            notes,
        },
        anchors: Vec::new(),
        changes,
        running: Vec::new(),
        waiting: BTreeMap::new(),
        versions: FxHashMap::default(),
        arrivals: FxHashMap::default(),
        loads: FxHashMap::default(),
        personality: None,
        clock: 0,
    };
    let position = this.value(&state, root.operands(site.call)[0]);
    this.learn(&mut state, position, start.position);
    this.running.push(state);
    this.run().map(|()| this.out)
}

fn load_word(build: &mut Builder, index: usize, ty: Type) -> Value {
    let words = build.func().params()[0];
    let address = build.ptradd(words, 8 * index as i64);
    build.load(ty, address)
}

impl Specializer<'_> {
    fn run(&mut self) -> Result<()> {
        loop {
            while let Some(mut state) = self.running.pop() {
                while self.instruction(&mut state)?.is_continue() {}
            }
            // The lowest position comes first, so the arms of a branch mostly meet before what follows is begun.
            let Some(((position, _), states)) = self.waiting.pop_first() else { return Ok(()) };
            self.begin_step(position, states);
        }
    }

    fn instruction(&mut self, state: &mut State) -> Result<Flow> {
        let (subject, inst) = (state.frame().subject.clone(), state.frame().inst);
        let func = subject.func();
        if self.out.func.inst_bound() > 2 * MAX_SIZE {
            return Ok(self.leave(state, Reason::TooLong));
        }
        Ok(match func.view(inst) {
            (Op::Call(..) | Op::CallIndirect(..), _) => self.call(state)?,
            (Op::Ret, _) if state.frames.len() > 1 => self.ret(state),
            (Op::Jump, _) => self.go_to(state, func.block_operands(inst)[0]),
            (Op::Br | Op::Switch, _) => self.branch(state),
            (Op::Load(access), _) if access != Access::Atomic => self.load(state, access),
            (Op::Store(access), _) if access != Access::Atomic => self.store(state, access),
            (Op::Memcpy | Op::Memset, _) => self.block_operation(state),
            (Op::ThreadAddress, &[variable]) if func.as_symbol(variable).is_some() => {
                let symbol = func.as_symbol(variable).map(|it| self.out.func.address(it));
                self.copy_with(state, Op::ThreadAddress, symbol.as_slice())
            }
            (Op::Select, _) if self.chooses_address(state) => self.fork_at_select(state),
            (op, _) if op.is_division() => self.divide(state),
            (op, _) if op.effects().is_pure() => self.compute(state),
            (Op::Alloca(..), _) => self.alloca(state),
            (Op::Invoke(..), _) => self.invoke(state),
            (Op::Ret, _) => self.leave(state, Reason::Return),
            (op, _) if op.is_terminator() => self.leave(state, Reason::Instruction),
            _ => self.opaque(state),
        })
    }

    /// An instruction without effects.
    fn compute(&mut self, state: &mut State) -> Flow {
        let (func, inst) = state.at();
        let (op, ty) = (func.op(inst), func.ty(func.result(inst)));
        let operands = self.operands(state);
        let constants: Option<SmallVec<[_; 3]>> =
            operands.iter().map(|&it| self.out.func.as_constant(it)).collect();
        let known = match (op, constants.and_then(|it| op.eval(ty, &it))) {
            (_, Some(Ok(result))) => Some(self.out.func.constant(result)),
            (_, Some(Err(_))) => return self.leave(state, Reason::Instruction),
            (Op::Copy, _) => Some(operands[0]),
            (Op::Select, _) => {
                self.bits(operands[0]).map(|it| operands[if it != 0 { 1 } else { 2 }])
            }
            _ => None,
        };
        match known {
            Some(result) => state.complete(&[result]),
            None => self.copy_with(state, op, &operands),
        }
    }

    /// A trace never traps, as memory is not up to date. It leaves that to the interpreter.
    fn divide(&mut self, state: &mut State) -> Flow {
        let (func, inst) = state.at();
        let is_signed = matches!(func.op(inst), Op::Sdiv | Op::Srem);
        let &[x, by] = &self.operands(state)[..] else { unreachable!("a division has two") };
        if self.out.func.as_int(by).is_none_or(|by| by == 0 || by == -1) {
            let is_defined = self.build(state).icmp(IntCond::Ne, by, 0);
            self.guard(state, is_defined, Reason::Instruction);
            if is_signed {
                let mut build = self.build(state);
                let least = i64::MIN >> (64 - build.func().ty(x).bits());
                let [first, second] =
                    [(by, -1), (x, least)].map(|(it, bad)| build.icmp(IntCond::Ne, it, bad));
                let fits = build.binary(Op::Or, first, second);
                self.guard(state, fits, Reason::Instruction);
            }
        }
        self.compute(state)
    }

    /// Copies the instruction, as `op` on these `operands`.
    fn copy_with(&mut self, state: &mut State, op: Op, operands: &[Value]) -> Flow {
        let (func, inst) = state.at();
        let op = self.out.func.import_op(op, func);
        let types = func.results(inst).iter().map(|&it| func.ty(it));
        let results: SmallVec<[_; 2]> = types.map(|ty| self.out.func.add_register(ty)).collect();
        self.build(state).inst(op, operands, &[], &results);
        state.complete(&results)
    }

    /// What stands for a value of the innermost frame.
    fn value(&mut self, state: &State, value: Value) -> Value {
        let Frame { subject, values, .. } = state.frame();
        match subject.func().kind(value) {
            ValueKind::Register => values[&value],
            ValueKind::Constant(constant) => self.out.func.constant(constant),
            ValueKind::Symbol(symbol) => {
                subject.body.unit.address_as_constant(&mut self.out.func, symbol)
            }
        }
    }

    fn operands(&mut self, state: &State) -> SmallVec<[Value; 4]> {
        let (func, inst) = state.at();
        func.operands(inst).iter().map(|&it| self.value(state, it)).collect()
    }

    fn bits(&self, value: Value) -> Option<u64> {
        self.out.func.as_constant(value).map(Constant::bits)
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.out.func.constant(Constant::from_bits(ty, bits))
    }

    /// Adds instructions to the path.
    fn build(&mut self, state: &State) -> Builder<'_> {
        let (func, inst) = state.at();
        let position = func.position(inst);
        let position = state.frame().inlining.map_or(position, |it| it.position(position));
        let mut build = self.out.func.append(state.block);
        build.with_position(position);
        build
    }

    fn note(&mut self, note: String) {
        if !self.out.notes.contains(&note) {
            self.out.notes.push(note);
        }
    }
}
