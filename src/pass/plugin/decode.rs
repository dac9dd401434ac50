//! From the wire format to the IR. Any bytes give a fault, or IR that the verifier can judge.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::bits::Bits;
use super::dialect::Dialect;
use super::wire::{self, Fault};
use super::{columns, debug_info, records};
use crate::ir::{
    Argument, Attrs, Constant, Datum, Extension, Extensions, Field, Form, Function, Global, Id,
    Inst, Linkage, Module, Op, Param, Passing, Position, STRAY_ID, Signature, Symbol, Type, Value,
};
use crate::text::{assemble_signature, with_mode};

type Result<T> = std::result::Result<T, Fault>;

/// A module in which each function whose body was not sent has an empty one.
pub fn module(
    dialect: &Dialect,
    sent: &wire::Module,
    extensions: &[wire::Extension],
) -> Result<Module> {
    let define = |module: &mut Module, name: &str, signature| {
        module.define_function(Function::new(name, signature))
    };
    let mut module = declare_all(&sent.symbols, extensions, define)?;
    for &(number, bytes) in &sent.bodies {
        let body = module.function_mut(symbol(number)?);
        *body.ok_or(Fault::Malformed("a body belongs to no function"))? = function(dialect, bytes)?;
    }
    *module.constructors_mut() = all(&sent.constructors, |&number| symbol(number))?;
    *module.destructors_mut() = all(&sent.destructors, |&number| symbol(number))?;
    Ok(module)
}

/// A module that has only these symbols.
pub fn symbols(sent: &wire::Symbols, extensions: &[wire::Extension]) -> Result<Module> {
    declare_all(sent, extensions, Module::declare_defined)
}

/// Adds a function that has a body.
type Define = fn(&mut Module, &str, Signature) -> crate::Result<Symbol>;

fn declare_all(
    sent: &wire::Symbols,
    extensions: &[wire::Extension],
    define: Define,
) -> Result<Module> {
    let mut module = Module::new();
    module.reserve(sent.entries.len());
    let directories = debug_info::decode_directories(sent.files.len(), extensions)?;
    for (file, directory) in sent.files.iter().zip(directories) {
        module.add_file_in(directory.as_deref(), file);
    }
    for (index, entry) in sent.entries.iter().enumerate() {
        let symbol = match entry {
            Some(entry) => declare(&mut module, entry, define)?,
            None => skip_number(&mut module),
        };
        if symbol != Some(Symbol::from_index(index)) {
            return Err(Fault::Malformed("two symbols have one name"));
        }
    }
    for (number, extensions) in extensions_on(wire::SYMBOL, extensions)? {
        let symbol = Some(symbol(number)?).filter(|&it| module.symbols().get(it).is_some());
        module.set_extensions(symbol.ok_or(STRAY_EXTENSION)?, extensions);
    }
    Ok(module)
}

const STRAY_EXTENSION: Fault = Fault::Malformed("an extension belongs to nothing");

/// The extensions of each record of one kind. All others must be droppable, and are dropped.
fn extensions_on(
    record: &str,
    sent: &[wire::Extension],
) -> Result<impl Iterator<Item = (u32, Extensions)> + use<>> {
    let mut lists = BTreeMap::<u32, Vec<Extension>>::new();
    for each in sent {
        let is_known = each.record == record && Extension::importance_of(each.word).is_some();
        match *each.path {
            [index] if is_known => lists.entry(index).or_default().push(extension(each)?),
            _ => skip(each)?,
        }
    }
    Ok(lists.into_iter().map(|(index, list)| (index, list.into_iter().collect())))
}

/// Passes over an extension that is not known here, if that is allowed.
pub fn skip(sent: &wire::Extension) -> Result<()> {
    if sent.is_required { Err(Fault::Unknown(sent.word.to_owned())) } else { Ok(()) }
}

fn extension(sent: &wire::Extension) -> Result<Extension> {
    let argument = |argument| match argument {
        wire::Argument::Number(number) => Argument::Number(number),
        wire::Argument::Text(text) => Argument::Text(text.to_owned()),
    };
    let arguments: Vec<_> = sent.arguments()?.into_iter().map(argument).collect();
    Extension::from_parts(sent.word, &arguments)
        .map_err(|_| Fault::Malformed("an extension has the wrong arguments"))
}

fn skip_number(module: &mut Module) -> Option<Symbol> {
    let symbol = module.declare_global(&module.unused_name("")).ok()?;
    module.remove(symbol);
    Some(symbol)
}

/// `None` if the name is taken.
fn declare(module: &mut Module, entry: &wire::Symbol, define: Define) -> Result<Option<Symbol>> {
    let name = entry.name;
    let declared = match entry.kind {
        wire::SymbolKind::Function { signature: ref sent, has_body } => match has_body {
            true => define(module, name, signature(sent)?),
            false => module.declare_function(name, signature(sent)?),
        },
        wire::SymbolKind::ExternalGlobal => module.declare_global(name),
        wire::SymbolKind::Global { is_constant, align, ref data } => {
            let data: Vec<_> = all(data, datum)?;
            let global = if is_constant { Global::constant(data) } else { Global::variable(data) };
            module.define_global(name, global.with_align(align))
        }
    };
    let Ok(symbol) = declared else { return Ok(None) };
    module.set_linkage(symbol, word(entry.linkage, Linkage::from_name)?);
    module.add_attrs(symbol, attrs(&entry.attrs)?);
    module.set_position(symbol, position(entry.position));
    Ok(Some(symbol))
}

fn datum(sent: &wire::Datum) -> Result<Datum> {
    Ok(match *sent {
        wire::Datum::Bytes(bytes) => Datum::Bytes(bytes.to_vec()),
        wire::Datum::Scalar { ty, bits } => Datum::Scalar(constant(ty, bits)?),
        wire::Datum::Zero(count) => Datum::Zero(count),
        wire::Datum::Address { symbol: number, offset } => Datum::Address(symbol(number)?, offset),
    })
}

pub fn function(dialect: &Dialect, bytes: &[u8]) -> Result<Function> {
    numbered_function(dialect, bytes).map(|decoded| decoded.func)
}

/// The ids of its blocks and instructions are their numbers.
pub struct Decoded {
    pub func: Function,
    /// So are those of its values, unless one was listed twice.
    pub are_values_numbers: bool,
}

pub fn numbered_function(dialect: &Dialect, bytes: &[u8]) -> Result<Decoded> {
    if dialect.has_columns {
        return columns::decode(&wire::from_bytes(bytes)?, None);
    }
    let (mut decoded, extensions) = records::decode(dialect.version, bytes)?;
    hints(&mut decoded.func, &extensions)?;
    debug_info::decode(&mut decoded.func, &extensions)?;
    Ok(decoded)
}

/// Gives its hints to each instruction of a function that has just been decoded.
pub fn hints(func: &mut Function, extensions: &[wire::Extension]) -> Result<()> {
    for (index, hints) in extensions_on(wire::INST, extensions)? {
        let is_there = (index as usize) < func.inst_bound();
        let inst = is_there.then(|| Inst::from_index(index as usize));
        func.set_extensions(inst.ok_or(STRAY_EXTENSION)?, hints);
    }
    Ok(())
}

/// A function without a body.
pub fn header(name: &str, sent: &wire::Signature, is_ssa: bool) -> Result<Function> {
    let mut func = Function::new(name, signature(sent)?);
    func.set_form(if is_ssa { Form::Ssa } else { Form::NonSsa });
    Ok(func)
}

/// Adds a value, unless it is the parameter `param`.
#[inline]
pub fn value(func: &mut Function, sent: &wire::Value, param: Option<Value>) -> Result<Value> {
    Ok(match *sent {
        wire::Value::Register { ty, name } => {
            let ty = word(ty, Type::from_name)?;
            let register = param.unwrap_or_else(|| func.add_register(ty));
            func.set_value_name(register, name);
            register
        }
        wire::Value::Constant { ty, bits } => func.constant(constant(ty, bits)?),
        wire::Value::Symbol(number) => func.address(symbol(number)?),
    })
}

pub fn op(func: &mut Function, sent: &wire::Op) -> Result<Op> {
    with_detail(func, named_op(sent.name, sent.mode)?, attrs(&sent.attrs)?, &sent.detail)
}

pub fn named_op(name: &str, mode: Option<&str>) -> Result<Op> {
    match with_mode(word(name, Op::from_name)?, mode) {
        Some(op) => Ok(op),
        None => Err(Fault::Unknown(format!("{name} {}", mode.unwrap_or("?")))),
    }
}

pub fn with_detail(func: &mut Function, op: Op, attrs: Attrs, detail: &wire::Detail) -> Result<Op> {
    use wire::Detail;
    Ok(match (op, detail) {
        (Op::Alloca(_, ty), &Detail::Align(align)) => Op::Alloca(align, ty),
        (Op::Trap(_), &Detail::Code(code)) => Op::Trap(code),
        (Op::Extract(_), &Detail::Code(lane @ ..=0xff)) => Op::Extract(lane as u8),
        (Op::Insert(_), &Detail::Code(lane @ ..=0xff)) => Op::Insert(lane as u8),
        (Op::Extract(_) | Op::Insert(_), _) => return Err(Fault::Malformed("a lane is missing")),
        (Op::LoadAt(..), &Detail::Address { scale, offset }) => Op::LoadAt(scale, offset),
        (Op::StoreAt(..), &Detail::Address { scale, offset }) => Op::StoreAt(scale, offset),
        (Op::Call(..), &Detail::Callee(number)) => Op::Call(symbol(number)?, attrs),
        (_, Detail::Signature(sent)) if op.is_call() || op.signature().is_some() => {
            op.with_signature(func.add_signature(&signature(sent)?), attrs)
        }
        (Op::Alloca(..) | Op::Trap(_) | Op::LoadAt(..) | Op::StoreAt(..) | Op::Call(..), _) => {
            return Err(Fault::Malformed("an operation lacks its detail"));
        }
        (_, Detail::None) if op.signature().is_none() => op,
        _ => return Err(Fault::Malformed("an operation has another's detail")),
    })
}

pub fn signature(sent: &wire::Signature) -> Result<Signature> {
    let (params, results): (Vec<_>, Vec<_>) =
        (all(&sent.params, param)?, all(&sent.results, param)?);
    assemble_signature(&params, &results, sent.variadic_from.map(|at| at as usize))
        .map_err(|_| Fault::Malformed("`...` is beyond the parameters"))
}

fn param(sent: &wire::Param) -> Result<Param> {
    if let Some(ty) = sent.ty.strip_suffix(" x87") {
        return Ok(Param::new(word(ty, Type::from_name)?, Passing::X87));
    }
    let passing = match sent.passing {
        wire::Passing::Direct => Passing::Direct,
        wire::Passing::SignExt => Passing::SignExt,
        wire::Passing::ZeroExt => Passing::ZeroExt,
        wire::Passing::ByVal { size, align } => Passing::ByVal { size, align },
        wire::Passing::Sret => Passing::Sret,
    };
    Ok(Param::new(word(sent.ty, Type::from_name)?, passing))
}

fn constant(ty: &str, bits: Bits) -> Result<Constant> {
    let ty = word(ty, Type::from_name)?;
    let bits = bits.get().ok_or(Fault::Malformed("a constant is wider than its type"))?;
    Ok(Constant::from_bits(ty, bits))
}

fn attrs(names: &[&str]) -> Result<Attrs> {
    names.iter().try_fold(Attrs::NONE, |set, name| Ok(set | word(name, Attrs::from_name)?))
}

pub fn position(sent: Option<wire::Position>) -> Option<Position> {
    sent.and_then(|(file, line, column)| Position::new(file, line, column))
}

fn symbol(number: u32) -> Result<Symbol> {
    Symbol::from_number(number)
        .ok_or(Fault::Malformed("a symbol is used that is not in the module"))
}

#[inline]
pub fn word<T>(word: &str, find: fn(&str) -> Option<T>) -> Result<T> {
    find(word).ok_or_else(|| Fault::Unknown(word.to_owned()))
}

#[inline(always)]
pub fn pick<T: Copy>(list: &[T], index: u32) -> Result<T> {
    match list.get(index as usize) {
        Some(&item) => Ok(item),
        None => Err(Fault::Malformed(STRAY_ID)),
    }
}

pub fn picks<T: Copy>(list: &[T], indexes: &[u32]) -> Result<SmallVec<[T; 4]>> {
    all(indexes, |&index| pick(list, index))
}

pub fn all<S, T, C: FromIterator<T>>(
    sent: impl IntoIterator<Item = S>,
    decode: impl FnMut(S) -> Result<T>,
) -> Result<C> {
    sent.into_iter().map(decode).collect()
}
