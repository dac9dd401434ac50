//! Postcard's encoding, a field at a time.
//!
//! Values and instructions are most of what crosses. They go straight between the IR and the bytes, with
//! no record of the [`wire`](super::wire) in between.

use std::mem::MaybeUninit;

use postcard::ser_flavors::Flavor;
use serde::{Deserialize, Serialize};

use super::wire::REGISTER;
use crate::ir::Type;

pub(super) struct Writer(pub Vec<u8>);

impl Writer {
    pub fn with_capacity(bytes: usize) -> Self {
        Self(Vec::with_capacity(bytes))
    }

    /// Writes at most so many `numbers`, and `bytes` of text beside them.
    #[inline(always)]
    pub fn fields(&mut self, numbers: usize, bytes: usize, write: impl FnOnce(&mut Fields)) {
        self.0.reserve(LONGEST_NUMBER * numbers + bytes);
        let start = self.0.len();
        let mut fields = Fields { room: self.0.spare_capacity_mut(), written: 0 };
        write(&mut fields);
        let end = start + fields.written;
        // SAFETY: `Fields` counts only the bytes of the spare room that it has written.
        unsafe { self.0.set_len(end) }
    }

    #[inline]
    pub fn number(&mut self, number: u32) {
        self.fields(1, 0, |out| out.number(number));
    }

    #[inline]
    pub fn text(&mut self, text: &str) {
        self.fields(1, text.len(), |out| out.text(text));
    }

    pub fn record(&mut self, record: &impl Serialize) {
        postcard::serialize_with_flavor(record, self).expect("every list knows its length");
    }
}

const LONGEST_NUMBER: usize = 5;

/// Room that has been made already. Unlike a vector's, its length can stay in a register.
pub struct Fields<'a> {
    room: &'a mut [MaybeUninit<u8>],
    written: usize,
}

impl Fields<'_> {
    /// Also a length, a `bool`, and the number of a variant.
    #[inline(always)]
    pub fn number(&mut self, mut number: u32) {
        while number >= 0x80 {
            self.byte(number as u8 | 0x80);
            number >>= 7;
        }
        self.byte(number as u8);
    }

    /// A number that takes one byte about as often as two, so that a branch on that would be mispredicted.
    #[inline(always)]
    pub fn index(&mut self, index: u32) {
        if index >> 14 != 0 {
            return self.number(index);
        }
        let is_long = index >= 0x80;
        self.byte(index as u8 | (is_long as u8) << 7);
        self.room[self.written] = MaybeUninit::new((index >> 7) as u8);
        self.written += is_long as usize;
    }

    #[inline(always)]
    pub fn text(&mut self, text: &str) {
        self.number(text.len() as u32);
        let mut rest = text.as_bytes();
        // Names are short, and a call of `memcpy` would take longer.
        while let [byte, ref others @ ..] = *rest {
            self.byte(byte);
            rest = others;
        }
    }

    #[inline(always)]
    fn byte(&mut self, byte: u8) {
        self.room[self.written] = MaybeUninit::new(byte);
        self.written += 1;
    }
}

impl Flavor for &mut Writer {
    type Output = ();

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        match *bytes {
            [byte] => self.0.push(byte),
            _ => self.0.extend_from_slice(bytes),
        }
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

/// The bytes are cut off, or are no encoding of what was expected.
pub struct NotWire;

type Result<T> = std::result::Result<T, NotWire>;

/// The bytes that are left.
#[derive(Clone, Copy)]
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    #[inline(always)]
    pub fn number(&mut self) -> Result<u32> {
        let (number, rest) = match *self.0 {
            [low @ ..0x80, ref rest @ ..] => (low as u32, rest),
            [low, high @ ..0x80, ref rest @ ..] => ((low & 0x7f) as u32 | (high as u32) << 7, rest),
            _ => long_number(self.0)?,
        };
        self.0 = rest;
        Ok(number)
    }

    /// As [`Fields::index`].
    #[inline(always)]
    pub fn index(&mut self) -> Result<u32> {
        match *self.0 {
            [low, high, ..] if low & high < 0x80 => {
                let is_long = low >> 7;
                self.0 = &self.0[1 + is_long as usize..];
                Ok((low & 0x7f) as u32 | ((high * is_long) as u32) << 7)
            }
            _ => self.number(),
        }
    }

    /// The length of a list. Each element takes a byte, so it is safe to make room for that many.
    #[inline(always)]
    pub fn length(&mut self) -> Result<usize> {
        let length = self.number()? as usize;
        if length <= self.0.len() { Ok(length) } else { Err(NotWire) }
    }

    /// A `bool`, or whether an optional field is there.
    #[inline(always)]
    pub fn flag(&mut self) -> Result<bool> {
        let [flag @ (0 | 1), ref rest @ ..] = *self.0 else { return Err(NotWire) };
        self.0 = rest;
        Ok(flag == 1)
    }

    #[inline(always)]
    pub fn text(&mut self) -> Result<&'a str> {
        let length = self.length()?;
        let (text, rest) = self.0.split_at(length);
        self.0 = rest;
        match text.is_ascii() {
            // SAFETY: ASCII is UTF-8.
            true => Ok(unsafe { str::from_utf8_unchecked(text) }),
            false => str::from_utf8(text).map_err(|_| NotWire),
        }
    }

    /// Passes over the start of a register, if that has one of the most common types.
    #[inline(always)]
    pub fn common_register(&mut self) -> Option<Type> {
        const COMMON: [([u8; 4], Type); 4] = [
            (*b"\x03ptr", Type::Ptr),
            (*b"\x03i32", Type::I32),
            (*b"\x03i64", Type::I64),
            (*b"\x03f64", Type::F64),
        ];
        let (word, rest) = self.0.strip_prefix(&[REGISTER])?.split_first_chunk()?;
        // Without a branch for each, which would be mispredicted.
        let ty = COMMON
            .iter()
            .fold(None, |found, (it, ty)| if it == word { Some(*ty) } else { found })?;
        self.0 = rest;
        Some(ty)
    }

    /// Passes over the number of a variant, if it is that of this one.
    #[inline(always)]
    pub fn variant(&mut self, variant: u8) -> bool {
        match *self.0 {
            [first, ref rest @ ..] if first == variant => self.0 = rest,
            _ => return false,
        }
        true
    }

    #[inline]
    pub fn record<T: Deserialize<'a>>(&mut self) -> Result<T> {
        let (record, rest) = postcard::take_from_bytes(self.0).map_err(|_| NotWire)?;
        self.0 = rest;
        Ok(record)
    }
}

fn long_number(bytes: &[u8]) -> Result<(u32, &[u8])> {
    match *bytes {
        [low @ 0x80..=0xff, middle @ 0x80..=0xff, high @ ..0x80, ref rest @ ..] => {
            Ok(((low & 0x7f) as u32 | ((middle & 0x7f) as u32) << 7 | (high as u32) << 14, rest))
        }
        _ => postcard::take_from_bytes(bytes).map_err(|_| NotWire),
    }
}
