//! `invoke`, `landingpad` and `resume`.
//!
//! LLVM lists the clauses at the landing pad, which mostly comes later in the text. So each `invoke` gets
//! them at the end, and the pad gets phis for the exception and the selector.

use super::super::cursor::Cursor;
use super::super::emit::{Operand, Parts};
use super::super::refuse;
use super::super::types::Ty;
use super::Body;
use crate::ir::{Attrs, Block, Clause, Constant, Handlers, IdMap, Inst, IntCond, Op, Type, Value};
use crate::transform::set_handlers;
use crate::{Error, Result};

#[derive(Default)]
pub(super) struct Exceptions<'t> {
    /// At its type, in the function's header.
    pub personality: Option<Cursor<'t>>,
    /// Whether `nounwind` counts on the function's calls.
    pub keeps_nounwind: bool,
    edges: Vec<Edge<'t>>,
    /// For each of LLVM's blocks that ends with an `invoke`, the index of its edge.
    edge_from: IdMap<Block, Option<usize>>,
    pads: IdMap<Block, Option<Pad>>,
    /// LLVM's selector is a type's place in this list, counted from one.
    types: Vec<Value>,
    resumes: Vec<Inst>,
}

/// The unwind edge of an `invoke`.
struct Edge<'t> {
    from: Block,
    to: Block,
    at: Cursor<'t>,
    /// `None` if the call cannot unwind. The dead edge stays, for the sake of the phis at its end.
    invoke: Option<Inst>,
}

#[derive(Clone)]
struct Pad {
    handlers: Handlers,
    /// Those for the exception, and for the selector unless that is known.
    phis: [Option<Inst>; 2],
}

impl Exceptions<'_> {
    /// The piece of LLVM's block `label` that unwinds to `pad`, if it does.
    pub fn source(&self, label: Block, pad: Block) -> Option<Block> {
        Some(&self.edges[self.edge_from[label]?])
            .filter(|edge| edge.to == pad)
            .map(|edge| edge.from)
    }

    fn type_id(&mut self, ty: Value) -> i64 {
        let known = self.types.iter().position(|&other| other == ty);
        self.types.extend(known.is_none().then_some(ty));
        known.map_or(self.types.len(), |index| index + 1) as i64
    }
}

impl Body<'_> {
    pub(super) fn invoke(&mut self) -> Result<Operand> {
        self.emit.last_call = None;
        let result = self.call()?;
        self.cursor.expect_word("to")?;
        let normal = self.target()?;
        self.cursor.expect_word("unwind")?;
        let (at, pad) = (self.cursor, self.target()?);

        let func = &self.emit.func;
        let can_catch = |&call: &Inst| !func.op(call).attrs().contains(Attrs::RETURNS_TWICE);
        let call = self.emit.last_call.filter(can_catch).filter(|_| !self.unit.is_whole_rust);
        let invoke = call.map(|call| self.add_branch(call, pad, normal)).transpose()?;
        if invoke.is_none() {
            let always = self.emit.func.constant(true);
            self.emit.build().br(always, normal, pad);
        }
        let from = invoke.map_or(self.emit.block, |invoke| self.emit.func.block_of(invoke));
        self.exceptions.edge_from[self.label] = Some(self.exceptions.edges.len());
        self.exceptions.edges.push(Edge { from, to: pad, at, invoke });
        Ok(result)
    }

    /// Makes `call` an `invoke`, which ends its block. Any code for its results follows on the normal edge.
    fn add_branch(&mut self, call: Inst, pad: Block, normal: Block) -> Result<Inst> {
        let handlers = Handlers::new(self.personality()?);
        self.emit.build().jump(normal);
        let func = &mut self.emit.func;
        let invoke = set_handlers(func, call, &handlers, self.emit.symbols);
        let (head, after) =
            (func.block_of(invoke), func.next_inst(invoke).expect("a jump follows"));
        let is_bare = head == self.emit.block && func.op(after) == Op::Jump;
        let next = if is_bare { normal } else { func.split_block(after) };
        if !is_bare && head == self.emit.block {
            self.emit.block = next;
        }
        let (_, [exception, _]) = func.invoke_results(invoke);
        let threw = func.after(invoke).icmp(IntCond::Ne, exception, 0);
        func.set_terminator(head, Op::Br, &[threw], &[pad, next]);
        Ok(invoke)
    }

    fn personality(&mut self) -> Result<Value> {
        let missing = || Error::new("a function that handles exceptions needs a `personality`");
        let at = self.exceptions.personality.ok_or_else(missing)?;
        let after = std::mem::replace(&mut self.cursor, at);
        let value = self.typed_value();
        self.cursor = after;
        self.address(&value?)
    }

    fn address(&self, x: &Operand) -> Result<Value> {
        x.expect(&Ty::Ptr)?;
        let constant = Some(x.value()).filter(|&value| !self.emit.func.is_register(value));
        constant.ok_or_else(|| refuse::unsupported("a computed personality or type of exception"))
    }

    pub(super) fn landing_pad(&mut self) -> Result<Operand> {
        let ty = self.ty()?;
        let handlers = self.clauses()?;
        let zero = self.emit.zero(&ty)?;
        let types = zero.parts.iter().map(|&part| self.emit.func.ty(part));
        if !types.eq([Type::Ptr, Type::I32]) {
            return Err(refuse::unsupported(format!("a `landingpad` of type `{ty}`")));
        }
        let func = &mut self.emit.func;
        let is_known = handlers.clauses.len() + usize::from(handlers.cleanup) == 1;
        let exception = func.add_phi(self.label, Type::Ptr);
        let selector = (!is_known).then(|| func.add_phi(self.label, Type::I32));
        let (caught, index) = (func.result(exception), selector.map(|phi| func.result(phi)));
        let parts = Parts::from_slice(&[caught, self.selector(&handlers, index)]);
        self.exceptions.pads[self.label] =
            Some(Pad { handlers, phis: [Some(exception), selector] });
        Ok(Operand { ty, parts })
    }

    fn clauses(&mut self) -> Result<Handlers> {
        let mut handlers = Handlers::new(self.personality()?);
        handlers.cleanup = self.cursor.eat_word("cleanup");
        loop {
            if self.cursor.eat_word("catch") {
                let ty = self.typed_value()?;
                handlers.clauses.push(Clause::Catch(self.address(&ty)?));
            } else if self.cursor.eat_word("filter") {
                handlers.clauses.push(Clause::Filter(self.typed_value()?.parts.to_vec()));
            } else {
                return Ok(handlers);
            }
        }
    }

    /// LLVM's selector, which tells the type, from ours, which tells the clause.
    fn selector(&mut self, handlers: &Handlers, ours: Option<Value>) -> Value {
        let ids: Vec<_> = handlers.catches().map(|ty| self.exceptions.type_id(ty)).collect();
        let mut build = self.emit.build();
        let Some(ours) = ours else {
            let only = ids.first().copied().unwrap_or(-i64::from(handlers.has_filter()));
            return build.int(Type::I32, only);
        };
        let differing = ids.into_iter().zip(1..).filter(|(id, position)| id != position);
        differing.fold(ours, |otherwise, (id, position)| {
            let (matches, id) = (build.icmp(IntCond::Eq, ours, position), build.int(Type::I32, id));
            build.select(matches, id, otherwise)
        })
    }

    /// `llvm.eh.typeid.for`
    pub(super) fn type_id(&mut self, ty: &Operand) -> Result<Operand> {
        let id = self.exceptions.type_id(self.address(ty)?);
        Ok(self.emit.int(32, id))
    }

    pub(super) fn resume(&mut self) -> Result<()> {
        let caught = self.typed_value()?;
        let exception = caught.parts.first().filter(|&&part| self.emit.func.ty(part) == Type::Ptr);
        let &exception = exception.ok_or_else(|| Error::new("`resume` needs a `{ ptr, i32 }`"))?;
        let resume = self.emit.build().effect(Op::Resume, &[exception]);
        self.exceptions.resumes.push(resume);
        Ok(())
    }

    pub(super) fn connect_landing_pads(&mut self) -> Result<()> {
        let Exceptions { edges, pads, resumes, .. } = &self.exceptions;
        let func = &mut self.emit.func;
        for &Edge { from, to, at, invoke } in edges {
            let Some(Pad { handlers, phis }) = &pads[to] else {
                return Err(at.error("this block must start with a `landingpad`"));
            };
            let mut caught = [Type::Ptr, Type::I32].map(|ty| func.constant(Constant::zero(ty)));
            if let Some(invoke) = invoke {
                let invoke = set_handlers(func, invoke, handlers, self.emit.symbols);
                caught = func.invoke_results(invoke).1;
            }
            for (&phi, value) in phis.iter().flatten().zip(caught) {
                func.set_phi_input(phi, from, value);
            }
        }
        // With nothing to catch, there is nothing to resume. `rustc` leaves such code.
        if func.personality().is_none() {
            resumes.iter().for_each(|&resume| func.rewrite(resume, Op::Unreachable, &[]));
        }
        Ok(())
    }
}
