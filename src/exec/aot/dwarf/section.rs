//! A section of debug information, and the values that it is made of.

use gimli::constants::*;
use gimli::write::{self, Address, EndianVec, Writer};
use gimli::{LittleEndian, SectionId};

use super::ENCODING;

/// Writing to memory fails only for a number that is too large for its field.
pub(super) const FITS: &str = "a section is smaller than 4 GiB";

/// The bytes of a section, and the places in them that hold an address or another section's offset.
pub(in crate::exec::aot) struct Section {
    pub bytes: EndianVec<LittleEndian>,
    pub relocations: Vec<write::Relocation>,
}

pub(super) enum Value {
    Address(Address),
    Number(u64),
    /// True by being there.
    Flag,
    /// Written in place.
    Text(Vec<u8>),
    /// A place in another section.
    Offset(SectionId, usize),
    /// The entry of this number.
    Entry(usize),
}

impl Value {
    pub fn form(&self) -> DwForm {
        match self {
            Self::Address(_) => DW_FORM_addr,
            Self::Number(_) => DW_FORM_udata,
            Self::Flag => DW_FORM_flag_present,
            Self::Text(_) => DW_FORM_string,
            Self::Offset(SectionId::DebugStr, _) => DW_FORM_strp,
            Self::Offset(..) => DW_FORM_sec_offset,
            Self::Entry(_) => DW_FORM_ref4,
        }
    }
}

impl Section {
    pub(super) fn new() -> Self {
        Self { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() }
    }

    /// Starts with room for its [length](Self::with_length), and the version of DWARF.
    pub(super) fn with_header() -> Self {
        let mut section = Self::new();
        section.put_bytes(&[0; 4]);
        section.put_bytes(&ENCODING.version.to_le_bytes());
        section
    }

    pub(super) fn with_length(mut self) -> Self {
        self.patch(0, self.len() - 4);
        self
    }

    pub(super) fn put_bytes(&mut self, bytes: &[u8]) {
        self.write(bytes).expect(FITS);
    }

    /// Leaves the offset of an entry to be [patched](Self::patch).
    pub(super) fn put(&mut self, value: &Value) {
        let written = match *value {
            Value::Address(address) => self.write_address(address, ENCODING.address_size),
            Value::Number(number) => self.write_uleb128(number),
            Value::Flag => Ok(()),
            Value::Text(ref text) => self.write(text).and_then(|()| self.write_u8(0)),
            Value::Offset(section, offset) => self.write_offset(offset, section, 4),
            Value::Entry(_) => self.write_u32(0),
        };
        written.expect(FITS);
    }

    /// Fills in four bytes.
    pub(super) fn patch(&mut self, at: usize, number: usize) {
        self.write_udata_at(at, number as u64, 4).expect(FITS);
    }
}

impl write::RelocateWriter for Section {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: write::Relocation) {
        self.relocations.push(relocation);
    }
}
