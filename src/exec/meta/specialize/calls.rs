//! Calls: the hints, the functions that a trace goes into, and all others.

use std::sync::Arc;

use super::exits::Reason;
use super::state::{Frame, State};
use super::{Flow, Specializer};
use crate::Result;
use crate::exec::meta::subject::Subject;
use crate::ir::{Access, IntCond, Op, Passing, TraceHint, Type, Value};

impl Specializer<'_> {
    pub(super) fn call(&mut self, state: &mut State) -> Result<Flow> {
        let (subject, call) = (state.frame().subject.clone(), state.frame().inst);
        let (func, operands) = (subject.func(), self.operands(state));
        let address = match (func.op(call), subject.hint(call)) {
            (_, Some(TraceHint::Position)) => return Ok(self.end_step(state)),
            (_, Some(TraceHint::Promote)) => return Ok(self.promote(state)),
            (Op::Call(callee, _), _) => subject.body.unit.entry(callee).callee(),
            _ => match self.bits(operands[0]) {
                Some(address) => address as usize,
                None => {
                    self.explain_unfolded(operands[0], "a call");
                    return Ok(self.fork_on_operand(state).unwrap_or_else(|| self.opaque(state)));
                }
            },
        };
        let signature = func.call_signature(call, &subject.ir.origin.symbols);
        let callers = state.frames.iter().map(|frame| &frame.subject);
        let callee = self.guest.callee(self.program, address, &signature, callers)?;
        let within = |callee: &Subject| state.frame().context.within(call, callee);
        let is_brief = |callee: &Arc<Subject>| self.profile.is_brief(within(callee)) == Some(true);
        let why = if callee.is_some() { "it runs long" } else { "it is large, deep or unusual" };
        let Some(callee) = callee.filter(is_brief) else {
            self.note_call(state, address, why);
            return Ok(self.opaque(state));
        };
        let (body, position) = (callee.func(), func.position(call));
        let position = state.frame().inlining.map_or(position, |it| it.position(position));
        let info = self.out.func.debug_info_mut();
        let args = &operands[operands.len() - body.params().len()..];
        let frame = Frame {
            inst: body.first_inst(body.entry()).expect("a block ends with a terminator"),
            values: body.params().iter().copied().zip(args.iter().copied()).collect(),
            context: within(&callee),
            slots: state.frame().slots.end..state.frame().slots.end,
            inlining: Some(info.add_inlining(
                body.subprogram(),
                position,
                &body.debug_info().calls,
            )),
            subject: callee,
        };
        state.frames.push(frame);
        Ok(Flow::Continue(()))
    }

    pub(super) fn ret(&mut self, state: &mut State) -> Flow {
        let results = self.operands(state);
        self.free_slots(state);
        state.frames.pop();
        state.complete(&results)
    }

    /// Its handlers must stay symbols, for the unwinder's tables.
    pub(super) fn invoke(&mut self, state: &mut State) -> Flow {
        let (subject, inst) = (state.frame().subject.clone(), state.frame().inst);
        let (func, mut operands) = (subject.func(), self.operands(state));
        for (own, &operand) in operands.iter_mut().zip(func.operands(inst)) {
            *own = func.as_symbol(operand).map_or(*own, |it| self.out.func.address(it));
        }
        let personality = operands[1 + func.call_args(inst).len()];
        if *self.personality.get_or_insert(personality) != personality {
            return self.leave(state, Reason::Instruction);
        }
        if let Some(callee) = func.callee(inst, &subject.ir.origin.symbols) {
            let address = subject.body.unit.entry(callee).callee();
            self.note_call(state, address, "the call has an exception handler");
        }
        self.opaque_with(state, &operands)
    }

    /// Tells why the trace does not go into the function at `address`, if that is the program's.
    fn note_call(&mut self, state: &State, address: usize, why: &str) {
        let Frame { subject, inst, .. } = state.frame();
        if let Some(body) = self.program.body_at(address) {
            let (name, place) = (&body.entry().name, subject.describe(*inst));
            self.note(format!("@{name} is called {place}, and not traced: {why}"));
        }
    }

    fn promote(&mut self, state: &mut State) -> Flow {
        let value = self.operands(state)[0];
        if self.bits(value).is_none() {
            if let Some(flow) = self.fork_on_operand(state) {
                return flow;
            }
            let Frame { subject, inst, .. } = state.frame();
            self.note(format!("the value promoted {} keeps changing", subject.describe(*inst)));
        }
        state.complete(&[value])
    }

    /// Forks on what the first operand has been, unless that keeps changing.
    fn fork_on_operand(&mut self, state: &State) -> Option<Flow> {
        let (func, inst) = state.at();
        let choices = self.profile.choices(state.key(func.operands(inst)[0]))?;
        let value = self.operands(state)[0];
        Some(self.fork(state, value, choices.iter().map(|&bits| (bits, 1))))
    }

    /// Copies an instruction that may access any memory, as far as its effects allow.
    pub(super) fn opaque(&mut self, state: &mut State) -> Flow {
        let operands = self.operands(state);
        self.opaque_with(state, &operands)
    }

    fn opaque_with(&mut self, state: &mut State, operands: &[Value]) -> Flow {
        let (subject, inst) = (state.frame().subject.clone(), state.frame().inst);
        let func = subject.func();
        let (op, effects) = (func.op(inst), func.effects(inst));
        let copies_bytes = op.is_call() && {
            let signature = func.call_signature(inst, &subject.ir.origin.symbols);
            signature.params().iter().any(|it| matches!(it.passing, Passing::ByVal { .. }))
        };
        if effects.reads_memory() || effects.writes_memory() || copies_bytes {
            self.write_back_all(state);
        }
        let flow = self.copy_with(state, op, operands);
        if effects.writes_memory() {
            state.cells.clear();
            if !matches!(op, Op::Memcpy | Op::Memset | Op::X87(_)) {
                self.check_changes(state);
            }
        }
        flow
    }

    /// The instruction may have thawed bytes or replaced a function, or have waited for a thread that did.
    fn check_changes(&mut self, state: &mut State) {
        let word = self.program.process.frozen.changes.as_ptr().expose_provenance();
        let (word, expected) = (self.constant(Type::Ptr, word as u64), self.changes);
        let mut build = self.build(state);
        let now = build.value(Op::Load(Access::Volatile), Type::I64, &[word]);
        let is_same = build.icmp(IntCond::Eq, now, expected);
        self.guard(state, is_same, Reason::Changed);
    }
}
