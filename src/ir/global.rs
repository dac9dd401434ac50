//! Global data.

use super::{Constant, Symbol, Type};

/// The initial contents of a global: pieces laid end to end, with no padding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Global {
    /// Each piece with its offset.
    pieces: Vec<(u64, Datum)>,
    size: u64,
    align: u32,
    read_only: bool,
}

/// One piece of a [`Global`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Datum {
    /// These bytes.
    Bytes(Vec<u8>),
    /// A number, least significant byte first. A [`Global`] keeps a vector as its two `i64` halves.
    Scalar(Constant),
    /// This many zero bytes.
    Zero(u64),
    /// The address of a symbol, plus an offset.
    Address(Symbol, i64),
}

impl Datum {
    /// The size in bytes.
    pub fn size(&self) -> u64 {
        match self {
            Datum::Bytes(bytes) => bytes.len() as u64,
            Datum::Scalar(constant) => constant.ty().bytes().into(),
            Datum::Zero(count) => *count,
            Datum::Address(..) => Type::Ptr.bytes().into(),
        }
    }
}

impl Global {
    /// The alignment of a global that states none.
    pub(crate) const DEFAULT_ALIGN: u32 = 8;

    /// A global that the program may write.
    pub fn variable(pieces: impl IntoIterator<Item = Datum>) -> Self {
        let data = pieces.into_iter();
        let mut pieces = Vec::with_capacity(data.size_hint().0);
        let mut size = 0u64;
        let mut place = |datum: Datum| {
            let offset = size;
            size = size.saturating_add(datum.size());
            pieces.push((offset, datum));
        };
        for datum in data {
            match datum {
                Datum::Scalar(vector) if vector.ty().is_vector() => {
                    let half = Constant::from_bits(Type::I64, vector.bits());
                    [half; 2].into_iter().map(Datum::Scalar).for_each(&mut place);
                }
                _ => place(datum),
            }
        }
        Self { pieces, size, align: Self::DEFAULT_ALIGN, read_only: false }
    }

    /// A global that is never written.
    pub fn constant(pieces: impl IntoIterator<Item = Datum>) -> Self {
        Self { read_only: true, ..Self::variable(pieces) }
    }

    /// Sets the alignment, a power of two. It is 8 unless set.
    pub fn with_align(self, align: u32) -> Self {
        Self { align, ..self }
    }

    /// The size in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The alignment in bytes.
    pub fn align(&self) -> u32 {
        self.align
    }

    /// Whether the global is never written.
    pub fn is_constant(&self) -> bool {
        self.read_only
    }

    /// Whether every byte is zero.
    pub(crate) fn is_zero(&self) -> bool {
        self.pieces().all(|(_, datum)| match datum {
            Datum::Bytes(bytes) => bytes.iter().all(|&byte| byte == 0),
            Datum::Scalar(constant) => constant.bits() == 0,
            Datum::Zero(_) => true,
            Datum::Address(..) => false,
        })
    }

    pub(super) fn make_variable(&mut self) {
        self.read_only = false;
    }

    /// The pieces, each with its offset.
    pub fn pieces(&self) -> impl ExactSizeIterator<Item = (u64, &Datum)> {
        self.pieces.iter().map(|(offset, datum)| (*offset, datum))
    }

    /// The symbols whose addresses the global holds, with repeats.
    pub fn referenced_symbols(&self) -> impl Iterator<Item = Symbol> + '_ {
        self.pieces.iter().filter_map(|(_, datum)| match *datum {
            Datum::Address(symbol, _) => Some(symbol),
            _ => None,
        })
    }

    /// What a load of `ty` at `offset` first finds: a [`Datum::Scalar`] or a [`Datum::Address`].
    /// `None` if that is out of bounds or only part of an address, and for a vector whose halves differ.
    pub fn read(&self, offset: u64, ty: Type) -> Option<Datum> {
        if ty.is_vector() {
            let Datum::Scalar(low) = self.read(offset, Type::I64)? else { return None };
            let is_constant = self.read(offset + 8, Type::I64)? == Datum::Scalar(low);
            return is_constant.then(|| Datum::Scalar(Constant::from_bits(ty, low.bits())));
        }
        if let (0, address @ Datum::Address(..)) = self.piece_at(offset)? {
            return (ty == Type::Ptr).then(|| address.clone());
        }
        let mut bytes = [0; 8];
        for (at, byte) in (offset..).zip(&mut bytes[..ty.bytes() as usize]) {
            *byte = match self.piece_at(at)? {
                (within, Datum::Bytes(bytes)) => bytes[within],
                (within, Datum::Scalar(constant)) => constant.bits().to_le_bytes()[within],
                (_, Datum::Zero(_)) => 0,
                (_, Datum::Address(..)) => return None,
            };
        }
        Some(Datum::Scalar(Constant::from_bits(ty, u64::from_le_bytes(bytes))))
    }

    /// Fills `zeros` with the contents. `address` gives the bits for a symbol plus an offset.
    #[cfg(feature = "exec")]
    pub(crate) fn write(&self, zeros: &mut [u8], address: impl Fn(Symbol, i64) -> u64) {
        for (offset, datum) in self.pieces() {
            let place = &mut zeros[offset as usize..][..datum.size() as usize];
            match *datum {
                Datum::Zero(_) => {}
                Datum::Bytes(ref bytes) => place.copy_from_slice(bytes),
                Datum::Scalar(it) => place.copy_from_slice(&it.bits().to_le_bytes()[..place.len()]),
                Datum::Address(to, add) => place.copy_from_slice(&address(to, add).to_le_bytes()),
            }
        }
    }

    /// The piece that holds the byte at `offset`, and how far into it that byte is.
    fn piece_at(&self, offset: u64) -> Option<(usize, &Datum)> {
        let next = self.pieces.partition_point(|&(start, _)| start <= offset);
        let (start, datum) = self.pieces.get(next.checked_sub(1)?)?;
        (offset < self.size).then_some(((offset - start) as usize, datum))
    }

    /// Replaces each symbol whose address is held by `map` of it.
    pub fn map_symbols(&mut self, mut map: impl FnMut(Symbol) -> Symbol) {
        self.map_addresses(|symbol, offset| (map(symbol), offset));
    }

    pub(super) fn map_addresses(&mut self, mut map: impl FnMut(Symbol, i64) -> (Symbol, i64)) {
        for (_, datum) in &mut self.pieces {
            if let Datum::Address(symbol, offset) = datum {
                (*symbol, *offset) = map(*symbol, *offset);
            }
        }
    }
}
