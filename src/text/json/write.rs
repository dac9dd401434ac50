//! Writes the JSON form.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use super::debug_info::{write_call, write_subprogram};
use super::extension::entries;
use super::{Kind, Literal, Place, Text, VERSION};
use crate::ir::{
    Attrs, Constant, Datum, DebugInfo, Declaration, Form, Function, Global, Importance, Inst,
    Labels, Module, Op, Param, Passing, Position, Signature, Symbol, Symbols, Type, Value,
    ValueKind,
};
use crate::parallel;
use crate::text::print::assigned;
use crate::text::{json, mode_of};

type Raw = Box<RawValue>;

/// Writes a valid module as JSON, with one instruction on each line.
pub fn write_json(module: &Module, out: &mut dyn Write) -> io::Result<()> {
    let symbols = module.symbols();
    let size = |&(symbol, _): &_| module.function(symbol).map_or(1, Function::value_bound);
    let entry = |(symbol, declared): (Symbol, _)| match Declaration::signature(declared) {
        Some(signature) => {
            json::Symbol::Function(function(declared, signature, module.function(symbol), symbols))
        }
        None => json::Symbol::Global(global(declared, symbols)),
    };
    let names = |list: &[Symbol]| list.iter().map(|&symbol| symbols[symbol].name()).collect();
    let text = serde_json::to_string_pretty(&json::Document {
        irtool: VERSION,
        files: Some(symbols.files().iter().map(Text::from).collect()),
        directories: directories(symbols),
        symbols: parallel::map(symbols.iter().collect(), size, entry),
        constructors: names(module.constructors()),
        destructors: names(module.destructors()),
    })?;
    // The reader takes a bare U+FFFD for a byte that was not UTF-8.
    for (index, part) in text.split(char::REPLACEMENT_CHARACTER).enumerate() {
        write!(out, "{}{part}", if index == 0 { "" } else { "\\ufffd" })?;
    }
    writeln!(out)
}

/// One for each file, unless no file has any.
fn directories(symbols: &Symbols) -> Vec<Option<Text<'_>>> {
    let files = symbols.file_table();
    let count = files.directories().next().map_or(0, |_| files.names().len() as u32);
    (0..count).map(|file| files.directory(file).map(Text::from)).collect()
}

fn function<'m>(
    declared: &'m Declaration,
    signature: &Signature,
    func: Option<&Function>,
    symbols: &Symbols,
) -> json::Function<'m, Raw> {
    let body = func.map(|func| Body { func, symbols, labels: func.labels() });
    let named = |(index, each)| {
        let reg = body.as_ref().map(|body| body.labels.value(body.func.params()[index]).into());
        raw(&json::Param { reg, ..param(each) })
    };
    let none = DebugInfo::NONE;
    let debug_info = func.map_or(&none, Function::debug_info);
    json::Function {
        kind: Kind::Function,
        name: declared.name().into(),
        linkage: Some(declared.linkage().name().into()),
        at: place(declared.position(), symbols).map(|place| raw(&place)),
        params: signature.params().iter().enumerate().map(named).collect(),
        variadic: signature.variadic_from().is_some(),
        results: signature.results().iter().map(|result| raw(&param(result))).collect(),
        attrs: declared.attrs().names().map(Text::from).collect(),
        nonssa: func.is_some_and(|func| func.form() == Form::NonSsa),
        facts: extensions(declared, Importance::Meaning),
        hints: extensions(declared, Importance::Hint),
        source: debug_info.subprogram.as_ref().map(|it| raw(&write_subprogram(it, symbols))),
        inlined: debug_info.calls.iter().map(|it| raw(&write_call(it, symbols))).collect(),
        blocks: body.as_ref().map(Body::blocks),
    }
}

fn global<'m>(declared: &'m Declaration, symbols: &Symbols) -> json::Global<'m, Raw> {
    let data = |global: &Global| global.pieces().map(|(_, each)| datum(each, symbols)).collect();
    json::Global {
        kind: Kind::Global,
        name: declared.name().into(),
        linkage: Some(declared.linkage().name().into()),
        at: place(declared.position(), symbols).map(|place| raw(&place)),
        constant: declared.global().is_some_and(Global::is_constant),
        align: declared.global().map(Global::align),
        facts: extensions(declared, Importance::Meaning),
        hints: extensions(declared, Importance::Hint),
        data: declared.global().map(data),
    }
}

fn extensions(declared: &Declaration, importance: Importance) -> Vec<Raw> {
    entries(declared.extensions(), importance).iter().map(raw).collect()
}

fn datum(datum: &Datum, symbols: &Symbols) -> Raw {
    let mut out = json::Datum::default();
    match *datum {
        Datum::Bytes(ref bytes) => match str::from_utf8(bytes) {
            Ok(text) => out.text = Some(text.into()),
            Err(_) => out.hex = Some(bytes.iter().map(|byte| format!("{byte:02x}")).collect()),
        },
        Datum::Scalar(constant) => {
            (out.r#type, out.r#const) = (ty(constant.ty()), Some(literal(constant)));
        }
        Datum::Zero(count) => out.zero = Some(count),
        Datum::Address(symbol, offset) => {
            out.symbol = Some(symbols[symbol].name().into());
            out.offset = Some(literal(offset.into()));
        }
    }
    raw(&out)
}

struct Body<'m> {
    func: &'m Function,
    symbols: &'m Symbols,
    labels: Labels<'m>,
}

impl Body<'_> {
    fn blocks(&self) -> Vec<json::Block<Raw>> {
        let block = |block| json::Block {
            name: raw(&self.labels.block(block)),
            insts: self.func.block_insts(block).map(|inst| raw(&self.inst(inst))).collect(),
        };
        self.func.blocks().map(block).collect()
    }

    fn inst(&self, inst: Inst) -> json::Inst<'_> {
        let (func, op) = (self.func, self.func.op(inst));
        let values = |list: &[Value]| Some(list.iter().map(|&each| self.operand(each)).collect());
        let blocks = func.block_operands(inst).iter().map(|&block| self.labels.block(block).into());
        let mut out = json::Inst {
            op: Some(op.name().into()),
            mode: mode_of(op).map(Text::from),
            results: values(assigned(func, inst)),
            args: values(func.operands(inst)),
            blocks: unless_empty(blocks.collect()),
            hints: unless_empty(entries(func.extensions(inst), Importance::Hint)),
            at: place(func.position(inst), self.symbols),
            within: func.position(inst).and_then(|it| func.debug_info().call_of(it)),
            ..json::Inst::default()
        };
        let mut implied = Attrs::NONE;
        match op {
            Op::Alloca(align, _) => out.align = Some(align),
            Op::Trap(code) => out.code = Some(code),
            Op::Extract(lane) | Op::Insert(lane) => out.lane = Some(lane),
            Op::LoadAt(scale, offset) | Op::StoreAt(scale, offset) => {
                (out.scale, out.offset) = (Some(scale), Some(offset));
            }
            Op::Call(callee, _) => {
                out.callee = Some(self.symbols[callee].name().into());
                implied = self.symbols[callee].attrs();
            }
            _ => out.signature = op.signature().map(|id| signature(func.signature_of(id))),
        }
        out.attrs = unless_empty(op.attrs().without(implied).names().map(Text::from).collect());
        out
    }

    fn operand(&self, value: Value) -> json::Operand<'_> {
        let mut out = json::Operand { r#type: ty(self.func.ty(value)), ..Default::default() };
        match self.func.kind(value) {
            ValueKind::Register => out.reg = Some(self.labels.value(value).into()),
            ValueKind::Constant(constant) => out.r#const = Some(literal(constant)),
            ValueKind::Symbol(symbol) => out.symbol = Some(self.symbols[symbol].name().into()),
        }
        out
    }
}

fn signature(signature: &Signature) -> json::Signature<'static> {
    json::Signature {
        params: Some(signature.params().iter().map(param).collect()),
        results: Some(signature.results().iter().map(param).collect()),
        variadic_from: signature.variadic_from(),
    }
}

fn param(param: &Param) -> json::Param<'static> {
    let (passing, size, align) = match param.passing {
        Passing::Direct => (None, None, None),
        Passing::SignExt => (Some("signext"), None, None),
        Passing::ZeroExt => (Some("zeroext"), None, None),
        Passing::Sret => (Some("sret"), None, None),
        Passing::X87 => (Some("x87"), None, None),
        Passing::ByVal { size, align } => (Some("byval"), Some(size), Some(align)),
    };
    json::Param { r#type: ty(param.ty), reg: None, passing: passing.map(Text::from), size, align }
}

/// Many readers hold every number in a double, so what that could change travels as a string.
fn literal(constant: Constant) -> Literal {
    match constant.ty() {
        Type::I1 => raw(&(constant.bits() == 1)),
        ty if ty.is_vector() => {
            constant.as_splat().map_or_else(|| raw(&constant.to_string()), literal)
        }
        ty if ty.is_float() || constant.signed().unsigned_abs() >= 1 << f64::MANTISSA_DIGITS => {
            raw(&constant.to_string())
        }
        _ => raw(&constant.signed()),
    }
}

fn ty(ty: Type) -> Option<Text<'static>> {
    Some(ty.name().into())
}

/// A pass may make up a position in a file that the module lacks, which is as good as none.
pub(super) fn place(position: Option<Position>, symbols: &Symbols) -> Option<Place> {
    position.filter(|it| (it.file() as usize) < symbols.files().len()).map(Position::place)
}

fn unless_empty<T>(list: Vec<T>) -> Option<Vec<T>> {
    (!list.is_empty()).then_some(list)
}

fn raw(value: &impl Serialize) -> Raw {
    to_raw_value(value).expect("the schema has no map with keys that are not strings")
}
