//! One version of a function as terms: what it returns, what it leaves in memory and which effects it has.
//!
//! The blocks are visited once each, in an order in which only back edges lead backwards. What becomes of
//! those is the caller's choice: see [`Loops`].

mod effects;
mod instruction;
mod memory;
mod slots;
mod state;
#[cfg(test)]
mod tests;

use std::rc::Rc;

use rustc_hash::FxHashMap;

pub(super) use slots::Models;
pub(super) use state::{LAST_LOOP, MEMORY, State, WORLD};

use super::pair::{Pair, Side};
use super::term::{Sort, Term, Terms};
use crate::ir::{Block, Form, IdMap, Inst, Op, Trap, Type, Value};
use instruction::Words;
use state::{GIVEN_MEMORY, Registers};

pub(super) enum Loops<'a> {
    /// Each loop is entered once, in the state that this gives for its header and the state before it.
    Cut(&'a mut dyn FnMut(&mut Terms, Block, &State) -> State),
    /// A back edge leads into another copy of the function, for so many copies that have a way out.
    Unrolled(usize),
}

/// All runs of a function.
pub(super) struct Runs {
    /// Whether it has ended, and how.
    pub ended: Term,
    /// For each of the `outcome`'s terms, whether it is a float.
    pub outcome: Vec<(Term, bool)>,
    /// By header, if the loops are cut.
    pub loops: FxHashMap<Block, Iteration>,
    /// If they are unrolled: whether the run is longer than the copies allow.
    pub is_cut_short: Term,
    pub events: Vec<Event>,
    /// What other code may get hold of.
    pub escaping: Vec<Term>,
    /// The contents of slots that have not been written.
    pub unwritten: Vec<Term>,
}

pub(super) struct Iteration {
    pub before: State,
    pub start: State,
    pub end: Option<State>,
}

/// Something that happens if the guard holds.
pub(super) struct Event {
    pub guard: Term,
    pub what: What,
}

pub(super) enum What {
    Access(Access),
    Call(Call),
    /// A lifetime marker of this object.
    Marker(u32),
    /// The bits of this float are stored or looked at.
    FloatBits(Term),
    /// Something that leaves no trace in the terms, and that may go wrong. The second version may do it
    /// only where the first does the same.
    Risk(Risk, Term),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Risk {
    /// A `readnone` or `readonly` call, whose promise may hold only for some arguments.
    PureCall,
    /// A `memcpy` or `memset` that is not spelt out as loads and stores.
    LongFill,
    /// A tail call, while the callee may hold an address in the frame.
    FreedFrame,
    /// An access to a slot whose memory may be another's by now.
    DeadSlot,
}

impl Risk {
    pub fn describe(self) -> &'static str {
        match self {
            Self::PureCall => {
                "it may make a `readnone` or `readonly` call that it did not make before"
            }
            Self::LongFill => "it may copy or fill bytes that it did not before",
            Self::FreedFrame => "a new tail call frees a frame that its callee may still use",
            Self::DeadSlot => "it may access a slot outside its lifetime",
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Access {
    pub address: Term,
    pub ty: Type,
    pub writes: bool,
    pub world: Term,
    pub given_memory: Term,
}

pub(super) struct Call {
    pub inst: Inst,
    /// The callee, and then the words of the arguments.
    pub operands: Vec<Term>,
    pub results: Vec<Term>,
    pub exception: Option<Term>,
}

/// How a run ends.
#[derive(Clone, Copy)]
enum End {
    Return,
    Trap(Trap),
    /// In a call that does not return, or by an exception.
    Elsewhere,
}

impl End {
    fn code(self) -> u64 {
        match self {
            Self::Return => 0,
            Self::Elsewhere => 1,
            Self::Trap(Trap::DivisionByZero) => 2,
            Self::Trap(Trap::DivisionOverflow) => 3,
            Self::Trap(Trap::Unreachable | Trap::StackOverflow) => 4,
            Self::Trap(Trap::Code(code)) => 5 + u64::from(code),
        }
    }
}

struct Encoder<'a, 's> {
    terms: &'a mut Terms<'s>,
    pair: &'a Pair<'a>,
    side: &'a Side<'a>,
    is_source: bool,
    /// As they are for this encoding, and as they should be.
    models: &'a Models,
    wanted: &'a mut Models,
    registers: Registers,
    /// The first variable of each private slot, by object.
    first_cell: FxHashMap<u32, usize>,
    /// For each slot with a `lifetime_start`, the variable that says whether it is outside its lifetime.
    is_dead: FxHashMap<u32, usize>,
    locals: IdMap<Value, Words>,
    state: State,
    /// The states that come to each block, in this copy of the function and in the next.
    edges: [IdMap<Block, Vec<State>>; 2],
    ends: Vec<(Term, Vec<Term>)>,
    /// How many markers each slot has had under each guard.
    markers: FxHashMap<(u32, Term), usize>,
    runs: Runs,
}

/// Encodes the side of this number. If `wanted` then differs from `models`, the result must not be used.
pub(super) fn encode(
    terms: &mut Terms,
    pair: &Pair,
    side: usize,
    [models, wanted]: [&mut Models; 2],
    loops: Loops,
) -> Runs {
    let (always, never) = (terms.truth(true), terms.truth(false));
    let (iterations, events, escaping, unwritten, outcome) = Default::default();
    let mut encoder = Encoder {
        terms,
        pair,
        side: &pair.sides[side],
        is_source: side == 0,
        models,
        wanted,
        registers: Registers::of(&pair.sides[side].func),
        first_cell: FxHashMap::default(),
        is_dead: FxHashMap::default(),
        locals: IdMap::new(),
        state: State { guard: always, variables: Rc::default() },
        edges: Default::default(),
        ends: Vec::new(),
        markers: FxHashMap::default(),
        runs: Runs {
            ended: never,
            outcome,
            loops: iterations,
            is_cut_short: never,
            events,
            escaping,
            unwritten,
        },
    };
    encoder.start();
    match loops {
        Loops::Cut(enter) => encoder.cut_loops(enter),
        Loops::Unrolled(bound) => encoder.unroll(bound),
    }
    encoder.finish()
}

impl Encoder<'_, '_> {
    fn start(&mut self) {
        let func = &self.side.func;
        self.state.variables = Rc::new(vec![None; self.registers.end]);
        let memory = self.terms.variable("memory", [0; 2], Sort::Memory);
        let zero = self.terms.word(0);
        let world = self.terms.variable("world", [0; 2], Sort::WORD);
        for (variable, term) in
            [(MEMORY, memory), (GIVEN_MEMORY, memory), (WORLD, world), (LAST_LOOP, zero)]
        {
            self.state.set(variable, term);
        }
        if func.form() != Form::Ssa {
            let used =
                func.insts().flat_map(|inst| func.operands(inst).iter().chain(func.results(inst)));
            for &register in used.filter(|&&value| func.is_register(value)) {
                let zero = self.constant(crate::ir::Constant::zero(func.ty(register)));
                self.write(register, zero);
            }
        }
        for (index, &param) in func.params().iter().enumerate() {
            let words = parameter(self.terms, index, func.ty(param));
            self.write(param, words);
        }
        self.add_slots();
        self.edges[0][func.entry()].push(self.state.clone());
    }

    fn cut_loops(&mut self, enter: &mut dyn FnMut(&mut Terms, Block, &State) -> State) {
        let cfg = self.side.func.cfg();
        for &block in cfg.reverse_postorder() {
            let Some(mut state) = self.arrive(block) else { continue };
            if cfg.predecessors(block).iter().any(|&from| cfg.closes_cycle(from, block)) {
                let start = enter(self.terms, block, &state);
                let before = std::mem::replace(&mut state, start.clone());
                self.runs.loops.insert(block, Iteration { before, start, end: None });
            }
            self.block(block, state);
        }
        for &header in cfg.reverse_postorder() {
            let end = State::merge(self.terms, std::mem::take(&mut self.edges[1][header]));
            self.runs.loops.entry(header).and_modify(|iteration| iteration.end = end);
        }
    }

    /// A loop with a constant count has no way out until its end, and so does not use up the bound.
    fn unroll(&mut self, bound: usize) {
        const MAX_COPIES: usize = 300;
        const MAX_NEW_TERMS: usize = 30_000;
        let (cfg, limit) = (self.side.func.cfg(), self.terms.len() + MAX_NEW_TERMS);
        let mut with_exit = 0;
        for _ in 0..MAX_COPIES {
            let ends = self.ends.len();
            for &block in cfg.reverse_postorder() {
                if let Some(state) = self.arrive(block) {
                    self.block(block, state);
                }
            }
            self.edges.swap(0, 1);
            with_exit += usize::from(self.ends.len() > ends);
            let is_done = cfg.reverse_postorder().iter().all(|&it| self.edges[0][it].is_empty());
            if is_done || with_exit > bound || self.terms.len() > limit {
                break;
            }
        }
        let waiting = cfg.reverse_postorder().iter().flat_map(|&block| &self.edges[0][block]);
        self.runs.is_cut_short = self.terms.or(Vec::from_iter(waiting.map(|state| state.guard)));
    }

    fn arrive(&mut self, block: Block) -> Option<State> {
        State::merge(self.terms, std::mem::take(&mut self.edges[0][block]))
    }

    fn block(&mut self, block: Block, state: State) {
        let func = &self.side.func;
        self.state = state;
        for inst in func.block_insts(block).filter(|&inst| func.op(inst) != Op::Phi) {
            if self.terms.is_false(self.state.guard) {
                break;
            }
            self.instruction(inst);
        }
    }

    /// Goes on to `to` if the condition holds.
    fn leave(&mut self, from: Block, to: Block, condition: Term) {
        let func = &self.side.func;
        let guard = self.terms.and(self.state.guard, condition);
        if self.terms.is_false(guard) {
            return;
        }
        let input = |phi| func.phi_input(phi, from).expect("a phi names each predecessor");
        let inputs: Vec<_> =
            func.phis(to).map(|phi| (func.result(phi), self.read(input(phi)))).collect();
        let before = self.state.clone();
        inputs.into_iter().for_each(|(phi, words)| self.write(phi, words));
        let edge = State { guard, ..std::mem::replace(&mut self.state, before) };
        self.edges[usize::from(func.cfg().closes_cycle(from, to))][to].push(edge);
    }

    /// Ends the runs in which the condition holds. The others go on.
    fn end(&mut self, condition: Term, how: End, results: &[Term]) {
        let otherwise = self.terms.not(condition);
        let guard = self.terms.and(self.state.guard, condition);
        self.state.guard = self.terms.and(self.state.guard, otherwise);
        if self.terms.is_false(guard) {
            return;
        }
        let mut outcome =
            vec![self.terms.word(how.code()), self.state.get(WORLD), self.memory_without_slots()];
        outcome.extend(results);
        self.runs.escaping.extend(results);
        let missing = self.result_types().into_iter().skip(results.len());
        outcome.extend(missing.map(|ty| self.terms.constant(ty, 0)));
        self.ends.push((guard, outcome));
    }

    /// The type of each word of the results.
    fn result_types(&self) -> Vec<Type> {
        let results = self.side.func.signature().results().iter();
        results.flat_map(|result| word_types(result.ty)).collect()
    }

    fn finish(mut self) -> Runs {
        self.ends.sort_by_key(|&(guard, _)| guard);
        self.runs.ended = self.terms.or(self.ends.iter().map(|&(guard, _)| guard));
        let floats =
            [false; 3].into_iter().chain(self.result_types().into_iter().map(Type::is_float));
        for (index, is_float) in floats.enumerate().filter(|_| !self.ends.is_empty()) {
            let inputs: Vec<_> =
                self.ends.iter().map(|(guard, all)| (*guard, all[index])).collect();
            self.runs.outcome.push((self.terms.merge(&inputs), is_float));
        }
        self.wanted.note_escapes(self.terms, std::mem::take(&mut self.runs.escaping));
        self.runs
    }

    fn note(&mut self, what: What) {
        self.runs.events.push(Event { guard: self.state.guard, what });
    }
}

/// A vector is its two halves.
pub(super) fn word_types(ty: Type) -> impl Iterator<Item = Type> {
    let (word, count) = if ty.is_vector() { (Type::I64, 2) } else { (ty, 1) };
    std::iter::repeat_n(word, count)
}

/// The argument of this number, which is the same for both sides.
pub(super) fn parameter(terms: &mut Terms, index: usize, ty: Type) -> Words {
    let word = |(half, ty)| terms.variable(Terms::PARAMETER, [index, half], Sort::of(ty));
    word_types(ty).enumerate().map(word).collect()
}
