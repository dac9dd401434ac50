//! Reads types, and lays them out for the module's target.

use std::borrow::Cow;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::cursor::Cursor;
use super::lexer::Token;
use super::types::{Compound, Ty};
use super::{float_format, refuse};
use crate::ir::Type;
use crate::{Error, Result};

/// How deep types and constants may nest. Reading them recurses.
pub(super) const MAX_DEPTH: u32 = 64;
const MAX_INT_BITS: u32 = 1 << 13;
const MAX_VECTOR_BITS: u64 = 1 << 14;
/// Keeps sums of sizes far from overflow.
const MAX_SIZE: u64 = 1 << 62;

pub(super) struct TypeTable<'t> {
    named: FxHashMap<Cow<'t, str>, Ty>,
    /// The named types that are an error where they are used.
    refused: FxHashMap<Cow<'t, str>, Error>,
    /// The alignment of integers over 64 bits, which LLVM 18 raised from 8 to 16.
    wide_align: u64,
}

impl<'t> TypeTable<'t> {
    /// Reads the `%name = type …` definitions, which may refer to later ones.
    pub fn new(definitions: &[Cursor<'t>], wide_align: u64) -> Result<Self> {
        let mut table =
            Self { named: FxHashMap::default(), refused: FxHashMap::default(), wide_align };
        let mut unread = FxHashMap::default();
        for &cursor in definitions {
            let opaque = Ty::Opaque(Arc::new(cursor.spelling().to_owned()));
            if table.named.insert(cursor.name(), opaque).is_some() {
                return Err(cursor.error(format!("`{}` is defined twice", cursor.spelling())));
            }
            unread.insert(cursor.spelling(), cursor);
        }
        let mut waiting: Vec<_> = definitions.iter().rev().map(|&cursor| (cursor, false)).collect();
        while let Some((cursor, is_retry)) = waiting.pop() {
            if unread.remove(cursor.spelling()).is_none() && !is_retry {
                continue;
            }
            let ty = match table.definition(cursor) {
                Err(error) if error.is_refusal() => {
                    table.named.remove(&cursor.name());
                    table.refused.insert(cursor.name(), error);
                    continue;
                }
                ty => ty?,
            };
            let unread_part = |ty: &Ty| match ty {
                Ty::Opaque(name) => unread.get(&name[..]).map(|&part| (part, false)),
                _ => None,
            };
            match unread_part(&ty) {
                // All of them at once, so that a wide struct is not read again for each field.
                Some(first) => {
                    waiting.extend([(cursor, true), first]);
                    waiting.extend(table.fields(cursor).iter().filter_map(unread_part));
                }
                None => _ = table.named.insert(cursor.name(), ty),
            }
        }
        Ok(table)
    }

    /// The types of the fields, if the definition at `name` is of a struct.
    fn fields(&self, name: Cursor) -> Vec<Ty> {
        let mut cursor = name.next().next().next();
        cursor.eat(Token::OpenAngle);
        let next = || {
            let goes_on = cursor.eat(Token::OpenBrace) || cursor.eat(Token::Comma);
            goes_on.then(|| self.parse(&mut cursor).ok())?
        };
        std::iter::from_fn(next).collect()
    }

    fn definition(&self, name: Cursor) -> Result<Ty> {
        let mut cursor = name.next().next();
        cursor.expect_word("type")?;
        let ty = match cursor.eat_word("opaque") {
            true => self.named[&name.name()].clone(),
            false => self.parse(&mut cursor)?,
        };
        cursor.expect(Token::End).map(|()| ty)
    }

    pub fn named(&self, name: &str) -> Option<&Ty> {
        self.named.get(name)
    }

    #[inline]
    pub fn parse(&self, cursor: &mut Cursor) -> Result<Ty> {
        self.nested(cursor, 0)
    }

    #[inline]
    fn nested(&self, cursor: &mut Cursor, depth: u32) -> Result<Ty> {
        let ty = match cursor.token {
            Token::OpenBracket | Token::OpenBrace | Token::OpenAngle => {
                let start = *cursor;
                self.compound(cursor, depth + 1).map_err(|error| start.locate(error))?
            }
            _ => {
                let ty = self.simple(cursor)?;
                cursor.advance();
                ty
            }
        };
        match cursor.token {
            Token::Star | Token::OpenParen | Token::Word => suffixes(cursor, ty),
            _ => Ok(ty),
        }
    }

    #[inline]
    fn simple(&self, cursor: &Cursor) -> Result<Ty> {
        match cursor.token {
            Token::Ptr => Ok(Ty::Ptr),
            Token::IntType => match cursor.id() {
                Some(bits @ 1..=MAX_INT_BITS) => Ok(Ty::Int(bits)),
                Some(0) | None => {
                    Err(cursor.error(format!("an integer has 1 to {MAX_INT_BITS} bits")))
                }
                Some(_) => {
                    Err(refuse::unsupported(format!("an integer of over {MAX_INT_BITS} bits")))
                }
            },
            Token::Local => self.named.get(&*cursor.name()).cloned().ok_or_else(|| {
                if let Some(refusal) = self.refused.get(&*cursor.name()) {
                    return refusal.clone();
                }
                let names = self.named.keys().map(|name| format!("%{name}"));
                cursor.expected("a type").with_suggestion(cursor.spelling(), names)
            }),
            _ => keyword_type(cursor.word()).ok_or_else(|| cursor.expected("a type")),
        }
    }

    #[inline(never)]
    fn compound(&self, cursor: &mut Cursor, depth: u32) -> Result<Ty> {
        check_depth(depth)?;
        let in_angles = cursor.eat(Token::OpenAngle);
        let ty = if cursor.eat(Token::OpenBrace) {
            let mut fields = Vec::new();
            while !cursor.eat(Token::CloseBrace) {
                if !fields.is_empty() {
                    cursor.expect(Token::Comma)?;
                }
                fields.push(self.nested(cursor, depth)?);
            }
            self.record(fields, in_angles)?
        } else if in_angles {
            if cursor.word() == "vscale" {
                return Err(refuse::unsupported("a scalable vector"));
            }
            let (count, lane) = self.sequence(cursor, depth)?;
            let bits = u64::from(lane.bits()).saturating_mul(count);
            if bits > MAX_VECTOR_BITS {
                return Err(refuse::unsupported(format!(
                    "a vector of over {MAX_VECTOR_BITS} bits"
                )));
            }
            if lane.compound().is_some() || bits == 0 {
                return Err(Error::new(format!(
                    "a vector has 1 to {MAX_VECTOR_BITS} bits of scalars"
                )));
            }
            Ty::vector(lane, count)
        } else {
            cursor.advance();
            let (count, element) = self.sequence(cursor, depth)?;
            cursor.expect(Token::CloseBracket)?;
            self.array(element, count)?
        };
        if in_angles {
            cursor.expect(Token::CloseAngle)?;
        }
        Ok(ty)
    }

    /// Reads `4 x i32`.
    fn sequence(&self, cursor: &mut Cursor, depth: u32) -> Result<(u64, Ty)> {
        let count = cursor.number()?;
        cursor.expect_word("x")?;
        Ok((count, self.nested(cursor, depth)?))
    }

    fn array(&self, element: Ty, count: u64) -> Result<Ty> {
        if let Ty::Opaque(_) = element {
            return Ok(element);
        }
        let (stride, align) = self.layout(&element)?;
        let size = check_size(stride.saturating_mul(count))?;
        let parts = element.part_count().saturating_mul(count);
        let depth = check_depth(depth_of(&element) + 1)?;
        let fields = vec![(stride, element)];
        Ok(Ty::Array(Arc::new(Compound { fields, count, size, align, parts, depth })))
    }

    pub fn record(&self, types: Vec<Ty>, packed: bool) -> Result<Ty> {
        let count = types.len() as u64;
        let fields = Vec::with_capacity(types.len());
        let mut record = Compound { fields, count, size: 0, align: 1, parts: 0, depth: 1 };
        for ty in types {
            if let Ty::Opaque(_) = ty {
                return Ok(ty);
            }
            let (size, align) = self.layout(&ty)?;
            let align = if packed { 1 } else { align };
            let offset = record.size.next_multiple_of(align);
            record.size = check_size(offset + size)?;
            record.align = record.align.max(align);
            record.parts = record.parts.saturating_add(ty.part_count());
            record.depth = record.depth.max(check_depth(depth_of(&ty) + 1)?);
            record.fields.push((offset, ty));
        }
        record.size = record.size.next_multiple_of(record.align);
        Ok(Ty::Struct(Arc::new(record)))
    }

    /// The size of `ty` as an element of an array, and its alignment.
    #[inline]
    pub fn layout(&self, ty: &Ty) -> Result<(u64, u64)> {
        let bytes = u64::from(ty.bits().div_ceil(8));
        match ty.compound() {
            Some(compound) => Ok((compound.size, compound.align)),
            None if bytes == 0 => Err(Error::new(format!("the size of `{ty}` is not known"))),
            None if bytes > 8 && matches!(ty, Ty::Int(_)) => {
                Ok((bytes.next_multiple_of(self.wide_align), self.wide_align))
            }
            None => Ok((bytes.next_power_of_two(), bytes.next_power_of_two())),
        }
    }
}

/// The type that a word names.
#[inline]
pub(super) fn keyword_type(word: &str) -> Option<Ty> {
    match word {
        "void" => Some(Ty::Void),
        "float" => Some(Ty::Float(Type::F32)),
        "double" => Some(Ty::Float(Type::F64)),
        "metadata" | "label" | "token" | "x86_mmx" | "x86_amx" => {
            Some(Ty::Opaque(Arc::new(word.to_owned())))
        }
        _ => float_format::OTHERS.into_iter().find(|float| float.name == word).map(Ty::OtherFloat),
    }
}

/// Reads what makes a pointer or a function type of `ty`.
fn suffixes(cursor: &mut Cursor, mut ty: Ty) -> Result<Ty> {
    loop {
        match cursor.token {
            Token::Star => {
                cursor.advance();
                ty = Ty::Ptr;
            }
            Token::OpenParen if !matches!(ty, Ty::Function(_)) => {
                ty = Ty::Function(Arc::new((ty, fixed_parameters(cursor)?)));
            }
            Token::Word if cursor.word() == "addrspace" => address_space(cursor)?,
            _ => return Ok(ty),
        }
    }
}

/// Skips the parameters of a function type, and says how many come before a `...`.
fn fixed_parameters(cursor: &mut Cursor) -> Result<Option<usize>> {
    let (mut commas, mut fixed) = (0, None);
    cursor.advance();
    while !cursor.eat(Token::CloseParen) {
        match cursor.token {
            Token::Comma => commas += 1,
            Token::Ellipsis => fixed = Some(commas),
            _ => {}
        }
        cursor.skip()?;
    }
    Ok(fixed)
}

/// Reads `addrspace(0)`, and refuses any other.
pub(super) fn address_space(cursor: &mut Cursor) -> Result<()> {
    let start = *cursor;
    cursor.advance();
    cursor.expect(Token::OpenParen)?;
    match cursor.number::<u32>()? {
        0 => cursor.expect(Token::CloseParen),
        space => Err(start.locate(refuse::unsupported(format!("the address space {space}")))),
    }
}

fn depth_of(ty: &Ty) -> u32 {
    ty.compound().map_or(0, |compound| compound.depth)
}

pub(super) fn check_depth(depth: u32) -> Result<u32> {
    match depth {
        ..=MAX_DEPTH => Ok(depth),
        _ => Err(refuse::unsupported(format!("nesting more than {MAX_DEPTH} deep"))),
    }
}

fn check_size(size: u64) -> Result<u64> {
    if size <= MAX_SIZE { Ok(size) } else { Err(Error::new("the type is too large")) }
}
