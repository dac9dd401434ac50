//! From the IR to the wire format. The IR need not be valid: the other side finds that out.

use rustc_hash::FxHashMap;

use super::bits::Bits;
use super::bytes::{Fields, Writer};
use super::dialect::Dialect;
use super::{debug_info, wire};
use crate::ir::{
    Argument, Attrs, Block, Datum, Declaration, Extension, Extensions, Form, Function, Id, Inst,
    Module, Op, Param, Passing, Position, Signature, Symbol, Symbols, Value, ValueKind, those,
};
use crate::text::mode_of;
use crate::transform::floats;
use crate::transform::scalarize::split_signature;

/// Stands for a block or value that is not in the function.
const MISSING: u32 = u32::MAX;

/// `bodies` are encoded already.
pub fn module<'a>(
    module: &'a Module,
    bodies: &'a [(Symbol, Vec<u8>)],
    dialect: &Dialect,
) -> wire::Module<'a> {
    wire::Module {
        symbols: symbols(module.symbols(), dialect),
        bodies: bodies.iter().map(|(symbol, bytes)| (number(*symbol), &**bytes)).collect(),
        constructors: module.constructors().iter().copied().map(number).collect(),
        destructors: module.destructors().iter().copied().map(number).collect(),
    }
}

pub fn symbols<'a>(symbols: &'a Symbols, dialect: &Dialect) -> wire::Symbols<'a> {
    let mut entries = Vec::with_capacity(symbols.iter().count());
    for (symbol, declared) in symbols.iter() {
        entries.resize_with(symbol.index(), || None);
        entries.push(Some(wire::Symbol {
            name: declared.name(),
            linkage: declared.linkage().name(),
            attrs: attrs(declared.attrs(), dialect),
            position: declared.position().map(Position::place),
            kind: symbol_kind(declared),
        }));
    }
    wire::Symbols { files: symbols.files().iter().map(String::as_str).collect(), entries }
}

/// Shows signatures with their lanes for vectors, so that an old plugin can read all the others.
pub fn hide_vectors(sent: &mut wire::Symbols, symbols: &Symbols) {
    for (symbol, declared) in symbols.iter() {
        if let Some(split) = declared.signature().and_then(split_signature)
            && let Some(entry) = &mut sent.entries[symbol.index()]
        {
            let has_body = declared.is_defined();
            entry.kind = wire::SymbolKind::Function { signature: signature(&split), has_body };
        }
    }
}

/// The extensions that go with [`symbols`] or [`module`].
pub fn symbol_extensions(symbols: &Symbols, dialect: &Dialect) -> Vec<wire::Extension<'static>> {
    let mut list = debug_info::encode_directories(symbols, dialect);
    for (symbol, declared) in symbols.iter() {
        list.extend(extensions(declared.extensions(), wire::SYMBOL, number(symbol), dialect));
    }
    list
}

fn extensions(
    extensions: &Extensions,
    record: &'static str,
    index: u32,
    dialect: &Dialect,
) -> impl Iterator<Item = wire::Extension<'static>> {
    extensions.iter().filter(|it| dialect.knows(it)).map(move |extension| wire::Extension {
        word: extension.word(),
        is_required: !extension.is_hint(),
        record,
        path: wire::Indexes::from_slice(&[index]),
        payload: payload(extension),
    })
}

fn payload(extension: &Extension) -> Vec<u8> {
    let arguments = extension.arguments();
    let sent = arguments.iter().map(|argument| match argument {
        Argument::Number(number) => wire::Argument::Number(*number),
        Argument::Text(text) => wire::Argument::Text(text),
    });
    wire::to_bytes(&Vec::from_iter(sent))
}

fn symbol_kind(declared: &Declaration) -> wire::SymbolKind<'_> {
    match (declared.signature(), declared.global()) {
        (Some(called), _) => wire::SymbolKind::Function {
            signature: signature(called),
            has_body: declared.is_defined(),
        },
        (None, None) => wire::SymbolKind::ExternalGlobal,
        (None, Some(global)) => wire::SymbolKind::Global {
            is_constant: global.is_constant(),
            align: global.align(),
            data: global.pieces().map(|(_, piece)| datum(piece)).collect(),
        },
    }
}

fn datum(datum: &Datum) -> wire::Datum<'_> {
    match *datum {
        Datum::Bytes(ref bytes) => wire::Datum::Bytes(bytes),
        Datum::Scalar(value) => {
            wire::Datum::Scalar { ty: value.ty().name(), bits: Bits::new(value.bits()) }
        }
        Datum::Zero(count) => wire::Datum::Zero(count),
        Datum::Address(symbol, offset) => wire::Datum::Address { symbol: number(symbol), offset },
    }
}

/// The bytes depend only on what is in the function, so equal bytes mean that nothing changed.
pub fn function(func: &Function, dialect: &Dialect) -> Vec<u8> {
    if func.has_lifetime_markers() && !dialect.knows_lifetime_markers() {
        let mut plain = func.clone();
        plain.remove_lifetime_markers();
        return function(&plain, dialect);
    }
    let is_unknown = |func: &Function, inst| !dialect.knows_op(func.op(inst));
    if !floats::EXPANDABLE.into_iter().all(|op| dialect.knows_op(op))
        && func.insts().any(|inst| floats::is_expandable(func, inst) && is_unknown(func, inst))
    {
        let mut plain = func.clone();
        floats::expand_where(&mut plain, is_unknown);
        return function(&plain, dialect);
    }
    function_with_ids(func, dialect).0
}

/// What the numbers in an encoded function stand for.
pub struct Ids {
    pub values: Vec<Value>,
    pub blocks: Vec<Block>,
    pub insts: Vec<Inst>,
}

/// The dialect must have every instruction of `func`.
pub fn function_with_ids(func: &Function, dialect: &Dialect) -> (Vec<u8>, Ids) {
    let (ids, block_sizes) = Ids::of(func);
    let mut hints = debug_info::encode(func, dialect);
    if func.may_have_hints() {
        for (&inst, index) in ids.insts.iter().zip(0..) {
            hints.extend(extensions(func.extensions(inst), wire::INST, index, dialect));
        }
    }
    (wire::finish(body(func, &ids, &block_sizes, dialect), dialect.version, &hints), ids)
}

impl Ids {
    /// Also how many instructions each block has, in the order of the layout.
    fn of(func: &Function) -> (Self, Vec<usize>) {
        let mut insts = Vec::with_capacity(func.inst_bound());
        let mut sizes = Vec::with_capacity(func.block_bound());
        let mut is_written = vec![false; func.value_bound()];
        is_written[..func.params().len()].fill(true);
        for block in func.blocks() {
            let start = insts.len();
            for inst in func.block_insts(block) {
                insts.push(inst);
                for result in func.results(inst) {
                    is_written[result.index()] = true;
                }
            }
            sizes.push(insts.len() - start);
        }
        let is_live = |value: Value| is_written[value.index()] | (func.use_count(value) > 0);
        let values = those(func.value_bound(), is_live);
        let blocks = those(func.block_bound(), |block| func.has_block(block));
        (Self { values, blocks, insts }, sizes)
    }
}

/// The number of each id, by its index.
struct Numbers(Vec<u32>);

impl Numbers {
    fn new(ids: &[impl Id], bound: usize) -> Self {
        let mut numbers = vec![MISSING; bound];
        for (number, id) in ids.iter().enumerate() {
            numbers[id.index()] = number as u32;
        }
        Self(numbers)
    }

    #[inline(always)]
    fn write(&self, out: &mut Fields, ids: &[impl Id]) {
        out.number(ids.len() as u32);
        for id in ids {
            out.index(if id.index() < self.0.len() { self.0[id.index()] } else { MISSING });
        }
    }
}

/// The distinct operations, in the order of their first use.
#[derive(Default)]
pub struct Ops {
    pub list: Vec<Op>,
    numbers: FxHashMap<Op, u32>,
}

impl Ops {
    fn with_capacity(count: usize) -> Self {
        let numbers = FxHashMap::with_capacity_and_hasher(count, Default::default());
        Self { list: Vec::with_capacity(count), numbers }
    }

    #[inline]
    pub fn number(&mut self, op: Op) -> u32 {
        if let Some(&number) = self.numbers.get(&op) {
            return number;
        }
        let number = self.list.len() as u32;
        self.numbers.insert(op, number);
        self.list.push(op);
        number
    }
}

/// About what an instruction takes, and as much again for its result and its operation.
const INST_SIZE: usize = 16;

fn body(func: &Function, ids: &Ids, block_sizes: &[usize], dialect: &Dialect) -> Writer {
    let (code, ops) = code(func, ids, block_sizes);
    let mut out = Writer::with_capacity(2 * INST_SIZE * ids.insts.len() + 256);
    out.text(func.name());
    out.record(&signature(func.signature()));
    out.number((func.form() == Form::Ssa).into());
    out.number(ops.list.len() as u32);
    for &each in &ops.list {
        write_op(&mut out, &op(func, each, dialect));
    }
    out.number(ids.values.len() as u32);
    for &each in &ids.values {
        write_value(&mut out, func, each);
    }
    out.number(ids.blocks.len() as u32);
    for &block in &ids.blocks {
        out.text(func.block_name(block).unwrap_or(""));
    }
    out.0.extend_from_slice(&code.0);
    out
}

/// The blocks with their instructions.
fn code(func: &Function, ids: &Ids, block_sizes: &[usize]) -> (Writer, Ops) {
    let values = Numbers::new(&ids.values, func.value_bound());
    let blocks = Numbers::new(&ids.blocks, func.block_bound());
    let mut ops = Ops::with_capacity(ids.insts.len().min(56));
    let mut out = Writer::with_capacity(INST_SIZE * ids.insts.len());
    out.number(ids.blocks.len() as u32);
    let mut rest = &ids.insts[..];
    for (block, &size) in func.blocks().zip(block_sizes) {
        out.number(blocks.0[block.index()]);
        out.number(size as u32);
        for &inst in &rest[..size] {
            write_inst(&mut out, func, inst, ops.number(func.op(inst)), [&values, &blocks]);
        }
        rest = &rest[size..];
    }
    (out, ops)
}

#[inline(always)]
fn write_inst(out: &mut Writer, func: &Function, inst: Inst, op: u32, numbers: [&Numbers; 2]) {
    /// The operation, three lengths, and an optional position.
    const FIXED: usize = 8;
    let [values, blocks] = numbers;
    let operands = func.operands(inst);
    let targets = func.block_operands(inst);
    let results = func.results(inst);
    out.fields(FIXED + operands.len() + targets.len() + results.len(), 0, |out| {
        out.number(op);
        values.write(out, operands);
        blocks.write(out, targets);
        values.write(out, results);
        write_position(out, func.position(inst));
    });
}

#[inline(always)]
fn write_position(out: &mut Fields, position: Option<Position>) {
    out.number(position.is_some().into());
    if let Some(position) = position {
        out.number(position.file());
        out.number(position.line());
        out.number(position.column());
    }
}

fn write_op(out: &mut Writer, op: &wire::Op) {
    out.text(op.name);
    out.number(op.mode.is_some().into());
    if let Some(mode) = op.mode {
        out.text(mode);
    }
    out.number(op.attrs.len() as u32);
    for attr in &op.attrs {
        out.text(attr);
    }
    match op.detail {
        wire::Detail::None => out.number(wire::NO_DETAIL.into()),
        ref other => out.record(other),
    }
}

#[inline]
fn write_value(out: &mut Writer, func: &Function, each: Value) {
    match value(func, each) {
        wire::Value::Register { ty, name } => out.fields(3, ty.len() + name.len(), |out| {
            out.number(wire::REGISTER.into());
            out.text(ty);
            out.text(name);
        }),
        other => out.record(&other),
    }
}

#[inline]
pub fn value(func: &Function, value: Value) -> wire::Value<'_> {
    let ty = func.ty(value).name();
    match func.kind(value) {
        ValueKind::Register => {
            wire::Value::Register { ty, name: func.value_name(value).unwrap_or("") }
        }
        ValueKind::Constant(constant) => {
            wire::Value::Constant { ty, bits: Bits::new(constant.bits()) }
        }
        ValueKind::Symbol(symbol) => wire::Value::Symbol(number(symbol)),
    }
}

pub fn op(func: &Function, op: Op, dialect: &Dialect) -> wire::Op<'static> {
    let detail = match op {
        Op::Alloca(align, _) => wire::Detail::Align(align),
        Op::Trap(code) => wire::Detail::Code(code),
        Op::Extract(lane) | Op::Insert(lane) => wire::Detail::Code(lane.into()),
        Op::LoadAt(scale, offset) | Op::StoreAt(scale, offset) => {
            wire::Detail::Address { scale, offset }
        }
        Op::Call(callee, _) => wire::Detail::Callee(number(callee)),
        _ => match op.signature().filter(|&id| func.has_signature(id)) {
            Some(id) => wire::Detail::Signature(signature(func.signature_of(id))),
            None => wire::Detail::None,
        },
    };
    wire::Op { name: op.name(), mode: mode_of(op), attrs: attrs(op.attrs(), dialect), detail }
}

#[inline]
fn attrs(attrs: Attrs, dialect: &Dialect) -> Vec<&'static str> {
    if attrs == Attrs::NONE { Vec::new() } else { dialect.shown(attrs).names().collect() }
}

fn signature(signature: &Signature) -> wire::Signature<'static> {
    wire::Signature {
        params: signature.params().iter().map(param).collect(),
        results: signature.results().iter().map(param).collect(),
        variadic_from: signature.variadic_from().map(|at| at as u32),
    }
}

fn param(param: &Param) -> wire::Param<'static> {
    let passing = match param.passing {
        Passing::Direct => wire::Passing::Direct,
        Passing::SignExt => wire::Passing::SignExt,
        Passing::ZeroExt => wire::Passing::ZeroExt,
        Passing::ByVal { size, align } => wire::Passing::ByVal { size, align },
        Passing::Sret => wire::Passing::Sret,
        // The wire's variants are fixed, so this one is part of the word, where an old plugin sees it.
        Passing::X87 => {
            let ty = if param.ty.bits() == 64 { "i64 x87" } else { "i16 x87" };
            return wire::Param { ty, passing: wire::Passing::Direct };
        }
    };
    wire::Param { ty: param.ty.name(), passing }
}

fn number(symbol: Symbol) -> u32 {
    symbol.index() as u32
}
