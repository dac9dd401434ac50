//! The function around a statement's text.
//!
//! Each operand has a slot in its frame. The arguments, all 64-bit words, are stored there and then loaded
//! where the text wants them, so no move can overwrite what another needs. The outputs go the other way.

use super::super::{Unit, refuse};
use super::allocate::{Allocation, allocate};
use super::machine::{Class, Convention, Machine, Mention, Place, Register};
use super::{Constraints, Shape, Statement, machine, template};
use crate::Result;

/// With more words of output, the first argument points to room for them all.
pub(in super::super) const MAX_DIRECT_RESULTS: usize = 2;

/// A multiple of this is aligned for the stack, and for a vector.
const SLOT: u32 = 16;
/// One instruction can move the stack pointer so far, on any target.
const MAX_FRAME: u32 = 4080;

pub(in super::super) struct Wrapper {
    pub body: String,
    /// For each operand.
    pub flows: Vec<Flow>,
    /// For each operand, the output whose place it shares.
    pub ties: Vec<Option<usize>>,
}

/// How an operand gets to the text or back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in super::super) enum Flow {
    /// As so many arguments.
    In(u32),
    /// As so many results.
    Out(u32),
    /// It is part of the text.
    Written,
}

impl Wrapper {
    pub fn new(statement: &Statement, shapes: &[Shape], unit: &Unit) -> Result<Self> {
        let machine = machine(&unit.target)?;
        let allocation = allocate(machine, &statement.constraints, shapes)?;
        let mut frame = Frame::new(machine, &statement.constraints, shapes, &allocation);
        if frame.size > MAX_FRAME {
            return Err(refuse::unsupported("assembly with operands of this size"));
        }
        let is_intel = statement.is_intel;
        let operand = |number: usize, modifier: &str| {
            let Slot { place, bits, offset: slot, .. } = *frame.slots.get(number)?;
            machine.operand(&Mention { place, bits, slot, modifier, is_intel })
        };
        let unique = || unit.assembly.unique(statement.offset);
        let syntax = if is_intel { ".intel_syntax\n" } else { "" };
        let text = template::expand(statement.template, is_intel, unique, operand)?;

        frame.enter();
        frame.load_inputs()?;
        frame.lines.push(template::for_module(&format!("{syntax}{text}"), unit.target.abi()));
        frame.store_outputs(&allocation)?;
        frame.leave();
        let flows = frame.slots.iter().map(|slot| slot.flow).collect();
        Ok(Self { body: frame.lines.join("\n"), flows, ties: allocation.ties.clone() })
    }
}

#[derive(Clone, Copy)]
struct Slot<'a> {
    place: &'a Place,
    flow: Flow,
    bits: u32,
    offset: u32,
}

struct Frame<'a> {
    machine: &'a dyn Machine,
    convention: Convention,
    slots: Vec<Slot<'a>>,
    saved: Vec<(Register, u32)>,
    size: u32,
    lines: Vec<String>,
}

impl<'a> Frame<'a> {
    /// The first slot is for the address of the results.
    fn new(
        machine: &'a dyn Machine,
        constraints: &Constraints,
        shapes: &[Shape],
        allocation: &'a Allocation,
    ) -> Self {
        let convention = machine.convention();
        let mut size = SLOT;
        let mut take = |bytes: u32| {
            size = size.saturating_add(bytes);
            size - bytes
        };
        let mut slots = Vec::new();
        let mut changed = allocation.clobbers.clone();
        changed.extend(convention.always_saved.iter().map(|&number| general(number)));
        for ((operand, shape), place) in
            constraints.operands.iter().zip(shapes).zip(&allocation.places)
        {
            let (flow, bits) = match place {
                Place::Known(_) => (Flow::Written, 0),
                Place::Memory(_) => (Flow::In(1), 64),
                _ if operand.is_output => (Flow::Out(shape.bits.div_ceil(64)), shape.bits),
                _ => (Flow::In(shape.bits.div_ceil(64)), shape.bits),
            };
            let offset = take(bits.div_ceil(8).next_power_of_two().max(SLOT));
            slots.push(Slot { place, flow, bits, offset });
            changed.extend(register(place));
        }
        let mut saved: Vec<(Register, u32)> = Vec::new();
        for register in changed.into_iter().filter(|&it| machine.is_callee_saved(it)) {
            if saved.iter().all(|&(known, _)| known != register) {
                saved.push((register, take(8)));
            }
        }
        let pushed = convention.return_address;
        let size = (size.min(2 * MAX_FRAME) + pushed).next_multiple_of(SLOT) - pushed;
        Self { machine, convention, slots, saved, size, lines: Vec::new() }
    }

    fn enter(&mut self) {
        self.lines.push(".cfi_startproc".to_owned());
        self.lines.push(self.machine.enter(self.size));
        self.lines.push(format!(".cfi_adjust_cfa_offset {}", self.size));
        for (register, offset) in self.saved.clone() {
            self.store(register, 64, offset);
            let name = self.machine.unwind_name(register);
            self.lines.push(format!(".cfi_rel_offset {name}, {offset}"));
        }
        let Convention { arguments, scratch, return_address, .. } = self.convention;
        let buffer = (self.words(false).len() > MAX_DIRECT_RESULTS).then_some(0);
        for (index, offset) in buffer.into_iter().chain(self.words(true)).enumerate() {
            let number = arguments.get(index).copied().unwrap_or_else(|| {
                let above = return_address + 8 * (index - arguments.len()) as u32;
                self.load(general(scratch), 64, self.size + above);
                scratch
            });
            self.store(general(number), 64, offset);
        }
    }

    fn load_inputs(&mut self) -> Result<()> {
        let stack_pointer = general(self.convention.stack_pointer);
        // What is loaded last ends up on top of the x87's stack.
        for (register, slot) in self.in_registers(true)?.into_iter().rev() {
            if register != stack_pointer {
                self.load(register, slot.bits, slot.offset);
            }
        }
        Ok(())
    }

    fn store_outputs(&mut self, allocation: &Allocation) -> Result<()> {
        for (register, slot) in self.in_registers(false)? {
            self.store(register, slot.bits, slot.offset);
        }
        for (slot, tie) in self.slots.iter().zip(&allocation.ties) {
            match (slot.place, slot.flow) {
                (Place::Flag(condition), _) => {
                    self.lines.push(self.machine.store_flag(condition, slot.offset));
                }
                // The text has popped only what is tied or clobbered.
                (Place::Register(register @ Register(Class::X87, _)), Flow::In(_))
                    if tie.is_none() && !allocation.clobbers.contains(register) =>
                {
                    self.lines.push("fstp %st(0)".to_owned());
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn leave(&mut self) {
        let results = self.convention.results;
        let words = self.words(false);
        if words.len() > MAX_DIRECT_RESULTS {
            let [word, buffer] = results;
            self.load(general(buffer), 64, 0);
            for (offset, to) in words.into_iter().zip((0..).step_by(8)) {
                self.load(general(word), 64, offset);
                self.lines.push(self.machine.store(general(word), 64, buffer, to));
            }
        } else {
            words
                .into_iter()
                .zip(results)
                .for_each(|(offset, to)| self.load(general(to), 64, offset));
        }
        self.saved.clone().into_iter().for_each(|(register, at)| self.load(register, 64, at));
        self.lines.push(self.machine.leave(self.size));
        self.lines.push(".cfi_endproc".to_owned());
    }

    /// The offset of each word of the inputs, or else of the outputs.
    fn words(&self, of_inputs: bool) -> Vec<u32> {
        let words = |slot: &Slot| match (slot.flow, of_inputs) {
            (Flow::In(count), true) | (Flow::Out(count), false) => {
                slot.offset..slot.offset + 8 * count
            }
            _ => 0..0,
        };
        self.slots.iter().flat_map(|slot| words(slot).step_by(8)).collect()
    }

    /// The inputs, or else the outputs, that have a register, in the order of its number.
    fn in_registers(&self, of_inputs: bool) -> Result<Vec<(Register, Slot<'a>)>> {
        let slots = self.slots.iter().filter(|it| matches!(it.flow, Flow::In(_)) == of_inputs);
        let mut all: Vec<_> = slots.filter_map(|&it| Some((register(it.place)?, it))).collect();
        all.sort_by_key(|&(Register(_, number), _)| number);
        let on_x87 = all.iter().filter(|(register, _)| register.0 == Class::X87);
        match on_x87.zip(0..).all(|((register, _), depth)| register.1 == depth) {
            true => Ok(all),
            false => Err(refuse::unsupported("assembly with a gap among its operands on the x87")),
        }
    }

    fn load(&mut self, register: Register, bits: u32, offset: u32) {
        self.lines.push(self.machine.load(register, bits, self.convention.stack_pointer, offset));
    }

    fn store(&mut self, register: Register, bits: u32, offset: u32) {
        self.lines.push(self.machine.store(register, bits, self.convention.stack_pointer, offset));
    }
}

fn general(number: u8) -> Register {
    Register(Class::General, number)
}

fn register(place: &Place) -> Option<Register> {
    match *place {
        Place::Register(register) | Place::Memory(register) => Some(register),
        _ => None,
    }
}
