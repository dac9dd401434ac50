//! From the IR to the wire format. The IR need not be valid: the other side finds that out.

use rustc_hash::FxHashMap;

use super::bits::Bits;
use super::dialect::Dialect;
use super::{debug_info, wire};
use crate::ir::{
    Argument, Block, Datum, Declaration, Extension, Extensions, Form, Function, Id, IdMap, IdSet,
    Module, Op, Param, Passing, Position, Signature, Symbol, Symbols, Value, ValueKind,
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
    let mut entries = Vec::new();
    for (symbol, declared) in symbols.iter() {
        entries.resize_with(symbol.index(), || None);
        entries.push(Some(wire::Symbol {
            name: declared.name(),
            linkage: declared.linkage().name(),
            attrs: dialect.shown(declared.attrs()).names().collect(),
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
    let mut hints = debug_info::encode(func, dialect);
    if func.may_have_hints() {
        for (inst, index) in func.insts().zip(0..) {
            hints.extend(extensions(func.extensions(inst), wire::INST, index, dialect));
        }
    }
    wire::to_extended(dialect.version, &body(func, dialect), &hints)
}

fn body<'a>(func: &'a Function, dialect: &Dialect) -> wire::Function<'a> {
    let mut live: IdSet<Value> = func.params().iter().copied().collect();
    for inst in func.insts() {
        let values = func.operands(inst).iter().chain(func.results(inst));
        live.extend(values.copied().filter(|value| value.index() < func.value_bound()));
    }
    let blocks: IdSet<Block> = func.blocks().collect();
    let (value_numbers, block_numbers) = (numbering(&live), numbering(&blocks));

    let (mut ops, mut op_numbers) = (Vec::new(), FxHashMap::default());
    let mut encode = |inst| wire::Inst {
        op: *op_numbers.entry(func.op(inst)).or_insert_with(|| {
            ops.push(op(func, func.op(inst), dialect));
            ops.len() as u32 - 1
        }),
        operands: func.operands(inst).iter().map(|&value| value_numbers[value]).collect(),
        blocks: func.block_operands(inst).iter().map(|&block| block_numbers[block]).collect(),
        results: func.results(inst).iter().map(|&value| value_numbers[value]).collect(),
        position: func.position(inst).map(Position::place),
    };
    let code = |block| (block_numbers[block], func.block_insts(block).map(&mut encode).collect());
    wire::Function {
        name: func.name(),
        signature: signature(func.signature()),
        is_ssa: func.form() == Form::Ssa,
        values: live.iter().map(|each| value(func, each)).collect(),
        block_names: blocks.iter().map(|block| func.block_name(block).unwrap_or("")).collect(),
        blocks: func.blocks().map(code).collect(),
        ops,
    }
}

fn numbering<K: Id>(ids: &IdSet<K>) -> IdMap<K, u32> {
    let mut numbers = IdMap::filled(MISSING);
    ids.iter().zip(0..).for_each(|(id, number)| numbers[id] = number);
    numbers
}

fn value(func: &Function, value: Value) -> wire::Value<'_> {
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

fn op(func: &Function, op: Op, dialect: &Dialect) -> wire::Op<'static> {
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
    let attrs = dialect.shown(op.attrs()).names().collect();
    wire::Op { name: op.name(), mode: mode_of(op), attrs, detail }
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
