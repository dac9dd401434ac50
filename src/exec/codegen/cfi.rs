//! Call frame information: for each instruction, how an unwinder or a debugger finds the caller.
//!
//! Registers have their DWARF numbers here. The *canonical frame address* (CFA) is the caller's stack
//! pointer at the call.

use gimli::write::{
    Address, CallFrameInstruction, CieId, CommonInformationEntry, FrameDescriptionEntry, FrameTable,
};
use gimli::{DwEhPe, Encoding, Format, Register};
use regalloc2::PReg;
use rustc_hash::FxHashMap;

/// What DWARF says about a target.
#[derive(Clone, Copy)]
pub(crate) struct Dwarf {
    pub number: fn(PReg) -> u8,
    pub return_address: u8,
    /// At a function's first instruction. If the offset is not zero, the return address is on the stack.
    pub entry: Row,
}

/// The state of a frame from some instruction on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Row {
    /// The CFA is this register plus the offset.
    pub base: u8,
    pub offset: u32,
    /// The start and the end of the [`Cfi::saves`] that hold.
    pub saves: (u8, u8),
}

/// The caller's value of a register is so many bytes below the CFA.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Save {
    pub register: u8,
    pub below: u16,
}

/// That of one function.
#[derive(Clone, Default)]
pub(crate) struct Cfi {
    pub saves: Vec<Save>,
    /// Each with the offset in the code from which it holds, in order.
    pub rows: Vec<(u32, Row)>,
}

impl Cfi {
    pub fn saves_of(&self, row: Row) -> &[Save] {
        &self.saves[row.saves.0.into()..row.saves.1.into()]
    }

    /// The rows as changes, each to the one before.
    pub fn instructions(&self, dwarf: Dwarf) -> Vec<(u32, CallFrameInstruction)> {
        let mut list = Vec::with_capacity(2 * self.rows.len());
        let mut before = dwarf.entry;
        for &(at, row) in &self.rows {
            let mut add = |instruction| list.push((at, instruction));
            if row.base != before.base {
                add(CallFrameInstruction::Cfa(register(row.base), row.offset as i32));
            } else if row.offset != before.offset {
                add(CallFrameInstruction::CfaOffset(row.offset as i32));
            }
            let (old, new) = (self.saves_of(before), self.saves_of(row));
            for save in old.iter().filter(|save| !new.contains(save)) {
                add(CallFrameInstruction::Restore(register(save.register)));
            }
            for save in new.iter().filter(|save| !old.contains(save)) {
                add(CallFrameInstruction::Offset(register(save.register), -i32::from(save.below)));
            }
            before = row;
        }
        list
    }
}

/// One function of an [`EhFrame`].
pub(crate) struct Described<'a> {
    pub cfi: &'a Cfi,
    pub start: Address,
    pub len: u32,
    /// A word that holds the personality's address, and the [table](super::HandlerTable) for it to read.
    pub handlers: Option<(Address, Address)>,
}

/// The contents of an `.eh_frame` section.
pub(crate) struct EhFrame {
    pub table: FrameTable,
    dwarf: Dwarf,
    /// How addresses are written.
    pointers: DwEhPe,
    /// The common entry for each personality.
    commons: FxHashMap<Option<Address>, CieId>,
}

impl EhFrame {
    pub fn new(dwarf: Dwarf, pointers: DwEhPe) -> Self {
        Self { table: FrameTable::default(), dwarf, pointers, commons: FxHashMap::default() }
    }

    pub fn add(&mut self, Described { cfi, start, len, handlers }: Described) {
        let personality = handlers.map(|(personality, _)| personality);
        let known = self.commons.get(&personality).copied();
        let common = known.unwrap_or_else(|| self.table.add_cie(self.common(personality)));
        self.commons.insert(personality, common);
        let mut entry = FrameDescriptionEntry::new(start, len);
        entry.lsda = handlers.map(|(_, table)| table);
        for (at, instruction) in cfi.instructions(self.dwarf) {
            entry.add_instruction(at, instruction);
        }
        self.table.add_fde(common, entry);
    }

    fn common(&self, personality: Option<Address>) -> CommonInformationEntry {
        let Dwarf { entry, return_address, .. } = self.dwarf;
        let encoding = Encoding { format: Format::Dwarf32, version: 1, address_size: 8 };
        let mut common = CommonInformationEntry::new(encoding, 1, -8, register(return_address));
        let indirect = DwEhPe(self.pointers.0 | gimli::DW_EH_PE_indirect.0);
        common.fde_address_encoding = self.pointers;
        common.personality = personality.map(|word| (indirect, word));
        common.lsda_encoding = personality.map(|_| self.pointers);
        common
            .add_instruction(CallFrameInstruction::Cfa(register(entry.base), entry.offset as i32));
        if entry.offset != 0 {
            let place = -(entry.offset as i32);
            common.add_instruction(CallFrameInstruction::Offset(register(return_address), place));
        }
        common
    }
}

fn register(number: u8) -> Register {
    Register(number.into())
}
