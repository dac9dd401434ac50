//! Numbers, strings, and the punctuation of aggregate constants.

use super::super::cursor::Cursor;
use super::super::lexer::Token;
use super::super::type_table::TypeTable;
use super::super::types::Ty;
use crate::Result;
use crate::ir::{Constant, Type};

/// The token at `cursor` as a constant of type `ty`, if it is a plain literal of that type.
#[inline]
pub(in crate::llvm::import) fn scalar(cursor: &Cursor, ty: Type) -> Option<Constant> {
    let text = cursor.spelling();
    match (cursor.token, ty) {
        (Token::Integer, _) if ty.is_int() => Some(Constant::int(ty, text.parse().ok()?)),
        (Token::Float, Type::F32 | Type::F64) => float(text, ty),
        (Token::Word, Type::I1 | Type::Ptr) => Constant::parse(ty, text),
        _ => None,
    }
}

/// LLVM writes either width as the digits or the bits of a `double`.
fn float(text: &str, ty: Type) -> Option<Constant> {
    let value = match text.strip_prefix("0x") {
        Some(hex) => f64::from_bits(u64::from_str_radix(hex, 16).ok()?),
        None => text.parse().ok()?,
    };
    let bits = value.to_bits();
    Some(match ty {
        // A conversion would not keep the payload.
        Type::F32 if value.is_nan() => {
            Constant::from_bits(ty, bits >> 63 << 31 | bits >> 29 & 0x7fff_ffff)
        }
        Type::F32 => (value as f32).into(),
        _ => value.into(),
    })
}

/// An integer token of any size, wrapped to `count` limbs.
pub(in crate::llvm::import) fn limbs(text: &str, count: usize) -> Vec<u64> {
    let (digits, radix) = match text.split_once("0x") {
        Some((_, hex)) => (hex, 16),
        None => (text.trim_start_matches('-'), 10),
    };
    let mut limbs = vec![0u64; count];
    let mut multiply_add = |factor: u64, flip: u64, mut carry: u128| {
        for limb in &mut limbs {
            carry += u128::from(*limb ^ flip) * u128::from(factor);
            (*limb, carry) = (carry as u64, carry >> 64);
        }
    };
    for digit in digits.chars().filter_map(|digit| digit.to_digit(radix)) {
        multiply_add(radix.into(), 0, digit.into());
    }
    if text.starts_with('-') {
        multiply_add(1, u64::MAX, 1);
    }
    // In `s0x…`, the highest set bit is the sign.
    if let Some(top) = limbs.iter().rposition(|&limb| limb != 0).filter(|_| text.starts_with('s')) {
        limbs[top] |= u64::MAX << limbs[top].ilog2();
        limbs[top + 1..].fill(u64::MAX);
    }
    limbs
}

/// The `c"…"` at `cursor`, which must fill `ty`.
pub(in crate::llvm::import) fn bytes(cursor: &Cursor, ty: &Ty) -> Result<Vec<u8>> {
    if cursor.spelling().contains('\u{fffd}') {
        return Err(cursor
            .error("the string is not UTF-8")
            .with_help("write such a byte as `\\E9`"));
    }
    let bytes = cursor.bytes();
    match ty {
        Ty::Array(array)
            if array.count == bytes.len() as u64 && array.fields[0].1 == Ty::Int(8) =>
        {
            Ok(bytes)
        }
        _ => {
            Err(cursor
                .error(format!("the string is `[{} x i8]`, but `{ty}` is expected", bytes.len())))
        }
    }
}

/// Walks the brackets, commas and types of a vector, array or struct constant. The caller reads each
/// member's value.
pub(in crate::llvm::import) struct Members<'a> {
    ty: &'a Ty,
    index: u64,
    closers: &'static [Token],
}

impl<'a> Members<'a> {
    pub fn open(cursor: &mut Cursor, ty: &'a Ty) -> Result<Self> {
        let closers: &[_] = match (ty, cursor.token) {
            (Ty::Array(_), Token::OpenBracket) => &[Token::CloseBracket],
            (Ty::Vector(_), Token::OpenAngle) => &[Token::CloseAngle],
            (Ty::Struct(_), Token::OpenBrace) => &[Token::CloseBrace],
            (Ty::Struct(_), Token::OpenAngle) => &[Token::CloseBrace, Token::CloseAngle],
            _ => return Err(cursor.expected(&format!("a value of type `{ty}`"))),
        };
        cursor.advance();
        if closers.len() > 1 {
            cursor.expect(Token::OpenBrace)?;
        }
        Ok(Self { ty, index: 0, closers })
    }

    /// Moves to the value of the next member, and gives its offset and type.
    pub fn next(&mut self, cursor: &mut Cursor, types: &TypeTable) -> Result<(u64, &'a Ty)> {
        if self.index > 0 {
            cursor.expect(Token::Comma)?;
        }
        let (start, (offset, member)) = (*cursor, self.ty.member(self.index)?);
        self.index += 1;
        match types.parse(cursor)? == *member {
            true => Ok((offset, member)),
            false => Err(start.expected(&format!("a member of type `{member}`"))),
        }
    }

    pub fn close(self, cursor: &mut Cursor) -> Result<()> {
        self.closers.iter().try_for_each(|&closer| cursor.expect(closer))
    }
}
