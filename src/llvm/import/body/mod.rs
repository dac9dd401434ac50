//! Reads one function's body, and emits each instruction as soon as it is read.

mod assembly;
mod call;
mod common;
mod common_call;
mod control;
mod exceptions;
mod expect;
mod expression;
mod fixed_point;
mod frame;
mod hints;
mod intrinsic;
mod lifetime;
pub(super) mod literal;
mod locals;
mod maths;
mod memory;
mod operand;
mod other_float;
mod recover;
mod tail_call;
mod vector;

use std::borrow::Cow;

pub(super) use expression::is_expression;
pub(super) use recover::survey;

use super::cursor::Cursor;
use super::emit::{Emitter, Operand, Parts};
use super::header::FunctionHeader;
use super::lexer::Token;
use super::types::Ty;
use super::{Unit, debug_info, refuse};
use crate::ir::{
    Attrs, Block, Function, IdMap, IdSet, Inst, Passing, Signature, Symbol, Symbols, Value,
};
use crate::{Error, Result};
use control::PendingPhi;
use locals::Locals;

pub(super) enum Lowered {
    /// The body, and the ABI marks that it shows functions to need.
    Done(Box<Function>, Vec<(Symbol, Attrs)>),
    /// The body calls these library functions. Declare them, and lower it again.
    Needs(Vec<(String, Signature)>),
    /// The body has these constructs, which have no lowering.
    Refused(Vec<Error>),
}

struct Body<'a> {
    unit: &'a Unit<'a>,
    cursor: Cursor<'a>,
    /// The function's name in the text. Ours differs if it has made way for a library function.
    name: Cow<'a, str>,
    emit: Emitter<'a>,
    result: (Ty, Passing),
    locals: Locals<'a>,
    phis: Vec<PendingPhi<'a>>,
    /// The block that LLVM knows the current instruction to be in.
    label: Block,
    /// Where each of LLVM's blocks ends, if lowering has split it.
    last_piece: IdMap<Block, Option<Block>>,
    /// How many constants enclose the cursor.
    depth: u32,
    sources: Vec<debug_info::Attachment>,
    markers: Vec<hints::Marker>,
    lifetimes: lifetime::Lifetimes,
    exceptions: exceptions::Exceptions<'a>,
    tail_calls: tail_call::TailCalls,
    refusals: Vec<Error>,
    /// What the [common] lines have made, and have checked as they did.
    well_typed: IdSet<Inst>,
    /// Whether the parameters and the result are known. See [`survey`].
    has_header: bool,
    keeps_names: bool,
}

/// Lowers and verifies the body of the function `symbol`.
pub(super) fn lower<'a>(
    symbol: Symbol,
    header: &FunctionHeader<'a>,
    unit: &'a Unit<'a>,
    symbols: &'a Symbols,
    keeps_names: bool,
) -> Result<Lowered> {
    let convention = match header.convention(&unit.target) {
        Err(error) if error.is_refusal() => {
            let more = survey(header.body.unwrap_or(header.name), unit, symbols);
            return Ok(Lowered::Refused([vec![error], more].concat()));
        }
        convention => convention?,
    };
    let mut func = Function::declared_as(&symbols[symbol]);
    func.reserve(header.estimated_size());
    let mut body = Body::new(func, header.body.unwrap_or(header.name), unit, symbols);
    (body.name, body.result) = (header.name.name(), header.result.clone());
    body.keeps_names = keeps_names;
    body.exceptions.personality = header.personality;
    body.exceptions.keeps_nounwind = header.keeps_nounwind;
    body.locals = Locals::new(body.cursor.rest().len());
    body.emit.position = unit.position(&header.name);
    let values = body.emit.parameters(&convention, header.params.iter().map(|param| &param.ty))?;
    for (param, value) in header.params.iter().zip(values) {
        body.define_value(param.name.as_ref(), value, 0)?;
    }
    body.blocks()?;
    if !body.refusals.is_empty() {
        return Ok(Lowered::Refused(body.refusals));
    }
    body.connect_landing_pads()?;
    body.fill_phis()?;
    body.resolve_forward_references(header.body.unwrap_or(header.name))?;
    body.resolve_markers();
    body.prune_lifetime_markers();
    body.emit.remove_unused_vectors();
    body.make_tail_calls();

    let Emitter { mut func, missing, marks, .. } = body.emit;
    if !missing.is_empty() {
        return Ok(Lowered::Needs(missing));
    }
    // Up to here positions are in the `.ll` file, which is where a fault in it should be shown.
    func.verify_except(symbols, &body.well_typed)?;
    debug_assert!(func.verify(symbols).is_ok(), "a common line has gone unchecked");
    if !body.sources.is_empty() {
        unit.sources.apply(&mut func, &body.sources, &unit.nodes);
    }
    Ok(Lowered::Done(Box::new(func), marks))
}

/// Reads a constant scalar or vector. Gives the code that computes it, and its parts in memory.
pub(super) fn lower_constant<'a>(
    cursor: &mut Cursor<'a>,
    ty: &Ty,
    unit: &'a Unit<'a>,
    symbols: &'a Symbols,
) -> Result<(Function, Parts)> {
    let mut body = Body::new(Function::new("", Signature::default()), *cursor, unit, symbols);
    body.depth = 1;
    body.emit.vectors.is_initializer = true;
    let mut value = body.value(ty.clone())?;
    if value.ty.lane().native().is_none_or(|lane| lane.bits() == 1) {
        value = body.emit.pack(&value);
    }
    let parts = body.emit.lanes(&value).into_iter().flat_map(|lane| lane.parts).collect();
    if !body.emit.missing.is_empty() {
        return Err(cursor.locate(refuse::unsupported("this constant expression")));
    }
    *cursor = body.cursor;
    Ok((body.emit.func, parts))
}

impl<'a> Body<'a> {
    fn new(func: Function, cursor: Cursor<'a>, unit: &'a Unit<'a>, symbols: &'a Symbols) -> Self {
        Self {
            unit,
            cursor,
            name: Cow::default(),
            label: func.entry(),
            emit: Emitter::new(func, unit, symbols),
            result: (Ty::Void, Passing::Direct),
            locals: Locals::new(0),
            phis: Vec::new(),
            last_piece: IdMap::new(),
            depth: 0,
            sources: Vec::new(),
            markers: Vec::new(),
            lifetimes: Default::default(),
            exceptions: Default::default(),
            tail_calls: Default::default(),
            refusals: Vec::new(),
            well_typed: IdSet::new(),
            has_header: true,
            keeps_names: true,
        }
    }

    fn blocks(&mut self) -> Result<()> {
        self.cursor.expect(Token::OpenBrace)?;
        let mut is_entry = true;
        // The lists that may follow the last block only say in which order LLVM keeps uses.
        while is_entry
            || self.cursor.token != Token::CloseBrace && self.cursor.word() != "uselistorder"
        {
            let label = Some(self.cursor).filter(|_| self.cursor.eat(Token::Label));
            self.define_block(label.as_ref(), std::mem::take(&mut is_entry))?;
            while self.emit.func.terminator(self.emit.block).is_none() {
                if self.tail_calls.awaits_return() || self.common_lines()? {
                    let start = self.cursor;
                    self.statement().or_else(|error| self.recover(start, error))?;
                }
            }
            if self.emit.block != self.label {
                self.last_piece[self.label] = Some(self.emit.block);
            }
        }
        Ok(())
    }

    /// An instruction, with its name and its metadata.
    fn statement(&mut self) -> Result<()> {
        if self.cursor.eat(Token::DebugRecord) {
            return self.cursor.skip_arguments();
        }
        let start = self.cursor;
        let name = Some(&start).filter(|it| it.token == Token::Local);
        self.emit.position = self.unit.position(&start);
        let first_value = self.emit.func.value_bound();
        let first_inst = self.emit.func.inst_bound();
        if name.is_some() {
            self.cursor.advance();
            self.cursor.expect(Token::Equals)?;
        }
        let opcode = self.cursor;
        let result = self.instruction(&opcode).map_err(|error| opcode.locate(error))?;
        let first_part = result.parts.first().copied();
        match (&result.ty, name) {
            (Ty::Void, None) => {}
            (Ty::Void, Some(name)) => {
                return Err(name.error("this instruction has no result to name"));
            }
            _ => self.define_value(name, result, first_value)?,
        }
        self.attachments(
            start.place(),
            first_part,
            first_inst,
            matches!(start.word(), "br" | "switch"),
        )
    }

    /// Reads the metadata of the statement at `place`, which has added the instructions from `first_inst` on.
    fn attachments(
        &mut self,
        place: (u32, u32),
        result: Option<Value>,
        first_inst: usize,
        is_branch: bool,
    ) -> Result<()> {
        while self.cursor.token == Token::Attachment {
            let kind = self.unit.warnings.check_metadata(&self.cursor)?;
            self.cursor.advance();
            if kind == "dbg" {
                self.sources.extend(self.cursor.id().map(|id| (place, id)));
            } else if kind == "prof" && is_branch {
                self.attach_weights();
            } else if kind == crate::llvm::ANNOTATIONS {
                self.attach_annotations(result, first_inst);
            }
            self.cursor.skip_metadata()?;
        }
        Ok(())
    }

    fn instruction(&mut self, start: &Cursor) -> Result<Operand> {
        let opcode = start.word();
        if matches!(start.token, Token::Label | Token::CloseBrace) {
            let error = start.error("the block before this does not end with a terminator");
            return Err(error.with_help("end it with `br`, `switch`, `ret` or `unreachable`"));
        }
        self.check_tail_position(opcode)?;
        self.cursor.advance();
        let done = |()| Operand::void();
        match opcode {
            "load" => self.load(),
            "store" => self.store().map(done),
            "br" => self.branch().map(done),
            "call" if self.unit.keeps_frames => self.call_from_frame(),
            "call" => self.call(),
            "alloca" => self.alloca(),
            "phi" => self.phi(),
            "ret" => self.ret().map(done),
            "tail" | "musttail" | "notail" => self.marked_call(opcode),
            "switch" => self.switch().map(done),
            "indirectbr" => self.indirect_branch().map(done),
            "unreachable" => self.unreachable().map(done),
            "invoke" => self.invoke(),
            "landingpad" => self.landing_pad(),
            "resume" => self.resume().map(done),
            "fence" => self.fence().map(done),
            "cmpxchg" => self.compare_exchange(),
            "atomicrmw" => self.atomic_update(),
            "va_arg" => self.va_arg(),
            "freeze" => self.typed_value(),
            "callbr" => Err(refuse::assembly_goto()),
            _ if is_expression(opcode) => self.expression(opcode),
            _ if EXCEPTION_OPCODES.contains(&opcode) => Err(refuse::exceptions(opcode)),
            _ => {
                let known = OPCODES.iter().chain(&["getelementptr", "icmp", "fcmp", "select"]);
                Err(start.expected("an instruction").with_suggestion(opcode, known))
            }
        }
    }
}

/// The words that start an instruction, other than an [expression](is_expression).
const OPCODES: [&str; 19] = [
    "load",
    "store",
    "br",
    "call",
    "alloca",
    "phi",
    "ret",
    "tail",
    "musttail",
    "notail",
    "switch",
    "indirectbr",
    "unreachable",
    "fence",
    "cmpxchg",
    "atomicrmw",
    "va_arg",
    "freeze",
    "callbr",
];

const EXCEPTION_OPCODES: [&str; 8] = [
    "invoke",
    "landingpad",
    "resume",
    "catchswitch",
    "catchpad",
    "catchret",
    "cleanuppad",
    "cleanupret",
];

fn is_opcode(word: &str) -> bool {
    is_expression(word) || OPCODES.contains(&word) || EXCEPTION_OPCODES.contains(&word)
}
