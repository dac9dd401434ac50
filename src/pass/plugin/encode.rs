//! From the IR to the wire format. The IR need not be valid: the other side finds that out.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::bits::Bits;
use super::dialect::Dialect;
use super::{columns, debug_info, records, wire};
use crate::ir::{
    Argument, Attrs, Datum, Declaration, Extension, Extensions, Function, Id, Module, Numbering,
    Op, Param, Passing, Position, Signature, Symbol, Symbols, Value, ValueKind,
};
use crate::text::mode_of;
use crate::transform::floats;
use crate::transform::scalarize::split_signature;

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

fn payload(extension: &Extension) -> Cow<'static, [u8]> {
    let arguments = extension.arguments();
    let sent = arguments.iter().map(|argument| match argument {
        Argument::Number(number) => wire::Argument::Number(*number),
        Argument::Text(text) => wire::Argument::Text(text),
    });
    wire::payload(&Vec::from_iter(sent))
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
    numbered_function(func, dialect).0
}

/// Also says what the numbers stand for. The dialect must have every instruction of `func`.
pub fn numbered_function(func: &Function, dialect: &Dialect) -> (Vec<u8>, Numbering) {
    match dialect.has_columns {
        true => columns::encode(func, |sent| wire::to_bytes(&sent)),
        false => records::encode(func, dialect),
    }
}

/// The extensions of the instructions.
pub fn hints(
    func: &Function,
    numbering: &Numbering,
    dialect: &Dialect,
) -> Vec<wire::Extension<'static>> {
    let mut hints = Vec::new();
    if func.may_have_hints() {
        let numbered = numbering.insts.iter().zip(0..);
        for (&inst, index) in numbered.filter(|&(&it, _)| !func.extensions(it).is_empty()) {
            hints.extend(extensions(func.extensions(inst), wire::INST, index, dialect));
        }
    }
    hints
}

/// The distinct operations, in the order of their first use.
#[derive(Default)]
pub struct Ops {
    pub list: Vec<Op>,
    numbers: FxHashMap<Op, u32>,
}

impl Ops {
    pub fn with_capacity(count: usize) -> Self {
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

pub fn signature(signature: &Signature) -> wire::Signature<'static> {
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
