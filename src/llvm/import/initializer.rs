//! The initial contents of globals.
//!
//! A constant expression is lowered like any instruction, into a scratch function, and that function
//! is then run over numbers and symbolic addresses.

use smallvec::SmallVec;

use super::body::{self, literal};
use super::cursor::Cursor;
use super::header::{GlobalHeader, GlobalKind, skip_clause};
use super::hooks::Hooks;
use super::lexer::Token;
use super::placement::{Placement, Pragmas};
use super::stand_in::Refused;
use super::types::Ty;
use super::{Unit, refuse};
use crate::ir::{
    Constant, Datum, Extension, Global, Hook, HookSection, IdMap, Linkage, Module, Op, Symbol,
    Symbols, Type, ValueKind,
};
use crate::{Error, Result, parallel};

/// A scalar that is known before the program starts.
#[derive(Clone, Copy)]
pub(super) enum Known {
    Number(Constant),
    Address(Symbol, i64),
    /// An address, less that of the last symbol.
    Distance(Symbol, i64, Symbol),
}

pub(super) fn define_globals<'t>(
    globals: &[GlobalHeader<'t>],
    unit: &mut Unit<'t>,
    module: &mut Module,
) -> Result<()> {
    let mut hooks = Hooks::default();
    let has_contents =
        |it: &&GlobalHeader| matches!(it.kind, GlobalKind::Variable | GlobalKind::Constant);
    let globals: Vec<_> = globals.iter().filter(has_contents).collect();
    let early = parallel::map(globals.clone(), |_| 1, |it| read(it, unit, module.symbols()));
    for (header, early) in globals.into_iter().zip(early) {
        let name = header.name.name();
        if name.starts_with("llvm.") {
            read_list(header, unit, module, &mut hooks).map_err(|it| header.name.locate(it))?;
            continue;
        }
        let (symbol, _) = unit.address(&header.name)?;
        // Whether a name stands for such a table is known only now.
        let contents = if unit.relative_tables.iter().next().is_none() {
            early
        } else {
            read(header, unit, module.symbols())
        };
        let (global, placement, is_relative) = match contents.map_err(|it| header.name.locate(it)) {
            Err(error) if error.is_refusal() => {
                unit.refused.push(Refused::new(symbol, header.name, vec![error]));
                continue;
            }
            contents => contents?,
        };
        let section = placement.section.as_deref().unwrap_or_default();
        if let Some(kind) = HookSection::from_name(section) {
            hooks.add_global(section, kind, &global);
        }
        let is_metadata = section == "llvm.metadata";
        module.define_global(unit.target.symbol_name(&header.name, &name), global)?;
        placement.apply(symbol, module);
        module.remove_outdated_facts(symbol);
        if is_metadata {
            unit.metadata_globals.insert(symbol, header.ty.clone());
        }
        if is_relative {
            unit.relative_tables.insert(symbol);
        }
    }
    hooks.install(module);
    Ok(())
}

/// Reads one of LLVM's own globals, which list symbols.
fn read_list(
    header: &GlobalHeader,
    unit: &Unit,
    module: &mut Module,
    hooks: &mut Hooks,
) -> Result<()> {
    let list = |module: &Module| read(header, unit, module.symbols()).map(|(list, ..)| list);
    match &*header.name.name() {
        "llvm.global_ctors" => hooks.add_list(Hook::Constructor, &list(module)?, &header.ty),
        "llvm.global_dtors" => hooks.add_list(Hook::Destructor, &list(module)?, &header.ty),
        "llvm.used" => mark(header.value, Extension::Retain, unit, module),
        "llvm.compiler.used" => mark(header.value, Extension::Used, unit, module),
        _ => {}
    }
    Ok(())
}

/// Gives `fact` to each symbol that is named from `cursor` on, whatever casts surround it.
fn mark(mut cursor: Cursor, fact: Extension, unit: &Unit, module: &mut Module) {
    while cursor.token != Token::End {
        if cursor.token == Token::Global
            && let Ok((symbol, _)) = unit.address(&cursor)
        {
            module.set_fact(symbol, fact.clone());
        }
        cursor.advance();
    }
}

/// Gives the contents, their place, and whether this was a table of distances.
pub(super) fn read(
    header: &GlobalHeader,
    unit: &Unit,
    symbols: &Symbols,
) -> Result<(Global, Placement, bool)> {
    let (size, natural_align) = unit.types.layout(&header.ty)?;
    let mut contents = Contents {
        unit,
        symbols,
        cursor: header.value,
        pieces: Vec::new(),
        size: 0,
        distances: Vec::new(),
    };
    contents.value(&header.ty, 0)?;
    contents.pad_to(size);

    let mut cursor = contents.cursor;
    let mut placement = Placement::default();
    if !matches!(
        cursor.token,
        Token::Comma | Token::Attachment | Token::AttributeGroup | Token::String
    ) {
        cursor.expect(Token::End)?;
    }
    let mut pragmas = Pragmas::default();
    while cursor.token != Token::End {
        pragmas.note(cursor, &unit.pragmas);
        if matches!(cursor.token, Token::Global | Token::Local) {
            return Err(cursor.expected("the next definition"));
        } else if !placement.read(&mut cursor, &header.name, &unit.comdats)? {
            skip_clause(&mut cursor, unit)?;
        }
    }
    let mut align = placement.align.unwrap_or(natural_align as u32);
    let is_relative = !contents.distances.is_empty();
    if is_relative {
        (contents.pieces, align) = (contents.address_table(header, size)?, 8);
    }
    let global = match header.kind {
        GlobalKind::Constant => Global::constant(contents.pieces),
        _ => Global::variable(contents.pieces),
    };
    placement.section = placement.section.or_else(|| pragmas.section_for(&global));
    Ok((global.with_align(align), placement, is_relative))
}

struct Contents<'a> {
    unit: &'a Unit<'a>,
    symbols: &'a Symbols,
    cursor: Cursor<'a>,
    pieces: Vec<Datum>,
    size: u64,
    /// Each address that a 32-bit distance leads to, with the symbol that it is measured from.
    distances: Vec<(Datum, Symbol)>,
}

impl Contents<'_> {
    /// Reads a constant of type `ty`, which lies at `offset`.
    fn value(&mut self, ty: &Ty, offset: u64) -> Result<()> {
        let start = self.cursor;
        if matches!(start.word(), "zeroinitializer" | "undef" | "poison") {
            self.cursor.advance();
        } else if let Some(constant) = ty.native().and_then(|ty| literal::scalar(&start, ty)) {
            self.cursor.advance();
            self.push(offset, Datum::Scalar(constant));
        } else if start.token == Token::Bytes {
            self.push(offset, Datum::Bytes(literal::bytes(&start, ty)?));
            self.cursor.advance();
        } else if let (Ty::Ptr, Token::Global) = (ty, start.token) {
            let (symbol, within) = self.unit.address(&start)?;
            self.cursor.advance();
            self.push(offset, Datum::Address(symbol, within));
        } else if let Ty::Array(compound) | Ty::Struct(compound) = ty {
            let mut members = literal::Members::open(&mut self.cursor, ty)?;
            for _ in 0..compound.count {
                let (within, member) = members.next(&mut self.cursor, &self.unit.types)?;
                self.value(member, offset + within)?;
            }
            members.close(&mut self.cursor)?;
        } else {
            self.expression(ty, offset).map_err(|error| start.locate(error))?;
        }
        Ok(())
    }

    fn expression(&mut self, ty: &Ty, mut offset: u64) -> Result<()> {
        let mut left = u64::from(ty.bits().div_ceil(8));
        for part in evaluate(&mut self.cursor, ty, self.unit, self.symbols)? {
            let datum = match part {
                Known::Number(number) if u64::from(number.ty().bytes()) > left => {
                    Datum::Bytes(number.bits().to_le_bytes()[..left as usize].to_vec())
                }
                Known::Number(number) => Datum::Scalar(number),
                Known::Address(symbol, within) => Datum::Address(symbol, within),
                Known::Distance(to, within, from) if *ty == Ty::Int(32) => {
                    self.distances.push((Datum::Address(to, within), from));
                    Datum::Zero(4)
                }
                Known::Distance(..) => return Err(not_constant()),
            };
            let size = datum.size();
            self.push(offset, datum);
            (offset, left) = (offset + size, left.saturating_sub(size));
        }
        Ok(())
    }

    fn push(&mut self, offset: u64, datum: Datum) {
        self.pad_to(offset);
        self.size += datum.size();
        self.pieces.push(datum);
    }

    fn pad_to(&mut self, offset: u64) {
        if offset > self.size {
            self.pieces.push(Datum::Zero(offset - self.size));
            self.size = offset;
        }
    }

    /// LLVM turns a private table of addresses into distances from the table, which only
    /// `llvm.load.relative` reads. This turns it back.
    fn address_table(&self, header: &GlobalHeader, size: u64) -> Result<Vec<Datum>> {
        let (table, _) = self.unit.address(&header.name)?;
        let is_table = header.linkage == Linkage::Internal
            && self.distances.len() as u64 * 4 == size
            && self.distances.iter().all(|&(_, from)| from == table);
        let addresses = self.distances.iter().map(|(address, _)| address.clone());
        if is_table { Ok(addresses.collect()) } else { Err(not_constant()) }
    }
}

/// Reads a constant scalar or vector, and gives its parts as they lie in memory.
pub(super) fn evaluate<'a>(
    cursor: &mut Cursor<'a>,
    ty: &Ty,
    unit: &'a Unit<'a>,
    symbols: &'a Symbols,
) -> Result<Vec<Known>> {
    let start = *cursor;
    let (func, parts) = body::lower_constant(cursor, ty, unit, symbols)?;
    let mut registers = IdMap::new();
    let known = |registers: &IdMap<_, Option<Known>>, value| match func.kind(value) {
        ValueKind::Constant(constant) => Some(Known::Number(constant)),
        ValueKind::Symbol(symbol) => Some(Known::Address(symbol, 0)),
        ValueKind::Register => registers[value],
    };
    for inst in func.insts() {
        let operands = func.operands(inst).iter().map(|&operand| known(&registers, operand));
        if let (Some(operands), &[result]) =
            (operands.collect::<Option<Vec<_>>>(), func.results(inst))
        {
            registers[result] = apply(func.op(inst), func.ty(result), &operands);
        }
    }
    let parts: Option<_> = parts.iter().map(|&part| known(&registers, part)).collect();
    parts.ok_or_else(|| start.locate(not_constant()))
}

fn apply(op: Op, ty: Type, operands: &[Known]) -> Option<Known> {
    use Known::*;
    Some(match (op, operands) {
        (Op::Ptrtoint | Op::Inttoptr, &[address @ Address(..)]) if ty.bits() == 64 => address,
        // For an alias. The verifier keeps such an address out of a global.
        (Op::ThreadAddress, &[address]) => address,
        (Op::Ptradd | Op::Add, &[Address(symbol, offset), Number(more)])
        | (Op::Ptradd | Op::Add, &[Number(more), Address(symbol, offset)]) => {
            Address(symbol, offset.wrapping_add(more.signed()))
        }
        (Op::Sub, &[Address(symbol, offset), Number(less)]) => {
            Address(symbol, offset.wrapping_sub(less.signed()))
        }
        (Op::Sub, &[Address(to, offset), Address(from, less)]) if to == from => {
            Number(Constant::int(ty, offset.wrapping_sub(less)))
        }
        (Op::Sub, &[Address(to, offset), Address(from, 0)]) => Distance(to, offset, from),
        (Op::Trunc, &[distance @ Distance(..)]) if ty == Type::I32 => distance,
        _ => {
            let number =
                |known: &Known| if let Number(number) = *known { Some(number) } else { None };
            let numbers: SmallVec<[_; 3]> = operands.iter().map(number).collect::<Option<_>>()?;
            Number(op.eval(ty, &numbers)?.ok()?)
        }
    })
}

fn not_constant() -> Error {
    refuse::unsupported("an initial value that is neither a number nor an address plus an offset")
}
