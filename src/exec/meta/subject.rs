//! A function whose instructions a trace may hold: the interpreter itself, or one that it calls.

use std::sync::Arc;

use crate::analysis::strongly_connected;
use crate::exec::program::{Body, Ir};
use crate::ir::{Block, Function, IdSet, Inst, Op, Position, TraceHint, Type, Value};

pub(super) struct Subject {
    pub body: Arc<Body>,
    pub ir: Arc<Ir>,
    /// The values that addresses and positions are computed from. It pays to know these.
    pub addressing: IdSet<Value>,
    /// Every cycle that passes no position hint has one of these.
    pub loop_headers: IdSet<Block>,
}

impl Subject {
    pub fn new(body: Arc<Body>, ir: Arc<Ir>) -> Self {
        let mut subject = Self { body, ir, addressing: IdSet::new(), loop_headers: IdSet::new() };
        subject.addressing = subject.find_addressing();
        subject.loop_headers = subject.find_loop_headers();
        subject
    }

    pub fn func(&self) -> &Function {
        &self.ir.func
    }

    pub fn hint(&self, inst: Inst) -> Option<TraceHint> {
        TraceHint::called_by(self.func(), inst, &self.ir.origin.symbols)
    }

    pub fn position_hints(&self) -> impl Iterator<Item = Inst> {
        self.func().insts().filter(|&inst| self.hint(inst) == Some(TraceHint::Position))
    }

    /// Where `inst` is, for people.
    pub fn describe(&self, inst: Inst) -> String {
        let place = |it: Position| self.ir.origin.symbols.file_table().location(it);
        match self.func().position(inst).and_then(place) {
            Some((file, line, column)) => format!("at {file}:{line}:{column}"),
            None => format!("in @{}", self.func().name()),
        }
    }

    fn find_addressing(&self) -> IdSet<Value> {
        let (func, mut found) = (self.func(), IdSet::new());
        let mut pending = Vec::new();
        for inst in func.insts() {
            match (func.view(inst), self.hint(inst)) {
                ((_, operands), Some(TraceHint::Position)) => pending.extend(operands),
                // A pass may have moved it out of the loop, so that only its result is seen there.
                (_, Some(TraceHint::Promote)) => {
                    let casts = func.users(func.result(inst)).filter(|&it| func.op(it).is_cast());
                    pending.extend(casts.chain([inst]).map(|it| func.result(it)));
                }
                ((Op::Load(_) | Op::Store(_), &[.., address]), _) => pending.push(address),
                ((op, operands), _) if op.is_call() || matches!(op, Op::Memcpy | Op::Ret) => {
                    pending.extend(operands.iter().filter(|&&it| func.ty(it) == Type::Ptr))
                }
                _ => {}
            }
        }
        while let Some(value) = pending.pop() {
            match func.def_view(value).filter(|_| !found.contains(value)) {
                Some((Op::Select, [_, arms @ ..])) => pending.extend(arms),
                Some((op, operands)) if op == Op::Phi || op.effects().is_pure() => {
                    pending.extend(operands.iter().filter(|&&it| !func.ty(it).is_float()))
                }
                _ => {}
            }
            found.insert(value);
        }
        found
    }

    fn find_loop_headers(&self) -> IdSet<Block> {
        let (func, mut headers) = (self.func(), IdSet::new());
        let cfg = func.cfg();
        let hinted: IdSet<_> = self.position_hints().map(|it| func.block_of(it)).collect();
        let successors =
            |block| cfg.successors(block).iter().copied().filter(|&it| !hinted.contains(it));
        for cycle in strongly_connected(cfg.reverse_postorder(), successors) {
            for &from in &cycle {
                let back = successors(from).filter(|&to| cfg.closes_cycle(from, to));
                headers.extend(back.filter(|to| cycle.contains(to)));
            }
        }
        headers
    }
}
