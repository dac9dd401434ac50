//! Loads, stores and slots.

use std::rc::Rc;

use super::instruction::Words;
use super::slots::{Model, Models, pieces};
use super::state::{GIVEN_MEMORY, MEMORY, WORLD};
use super::{Access, Encoder, Event, Risk, What, word_types};
use crate::ir::{Datum, Global, Id, Op, Param, Passing, Type};
use crate::prove::term::{Sort, Term, bits_of};

/// A longer `memcpy` or `memset`, or one of unknown length, is an unknown change of memory.
const MAX_SPELT_OUT: u64 = 256;

/// A variable that holds part of a slot.
#[derive(Clone, Copy)]
struct Cell {
    variable: usize,
    offset: u64,
    ty: Type,
}

/// Where some bytes are kept.
enum Place {
    /// The cells that have any of them, and their offset in the slot.
    Cells(Vec<Cell>, u64),
    /// A variable that is a memory.
    Memory(usize),
}

impl<'a> Encoder<'a, '_> {
    /// Adds the variables for the private slots.
    pub(super) fn add_slots(&mut self) {
        for object in
            (0..self.pair.objects.len() as u32).filter(|it| self.side.has_slot.contains_key(it))
        {
            self.first_cell.insert(object, self.state.variables.len());
            // The function before the pass may take any contents, and `mem2reg` has it take zeros.
            let is_zero = self.is_source && !self.pair.sides[1].has_slot.contains_key(&object);
            let contents = self.unwritten(object, "at the start", is_zero);
            Rc::make_mut(&mut self.state.variables).extend(contents.into_iter().map(Some));
        }
        let (func, dead) = (&self.side.func, self.terms.truth(true));
        for slot in func.block_insts(func.entry()) {
            if let Some(object) = self.side.slots[slot]
                && func.users(func.result(slot)).any(|user| func.op(user) == Op::LifetimeStart)
            {
                self.is_dead.insert(object, self.state.variables.len());
                Rc::make_mut(&mut self.state.variables).push(Some(dead));
            }
        }
    }

    /// A term for each variable of a slot, which both sides get for the same `occasion`.
    fn unwritten(&mut self, object: u32, occasion: &str, is_zero: bool) -> Vec<Term> {
        let cell = |this: &mut Self, (offset, ty): (u64, Type)| match is_zero {
            true => this.terms.constant(ty, 0),
            false => {
                this.terms.variable(occasion, [object as usize, offset as usize], Sort::Bits(ty))
            }
        };
        match &self.models.0[object as usize] {
            Model::Cells(starts) => {
                let cells: Vec<_> =
                    Models::cells(starts).into_iter().map(|it| cell(self, it)).collect();
                self.runs.unwritten.extend(&cells);
                cells
            }
            Model::Array => vec![self.terms.variable(occasion, [object as usize, 0], Sort::Memory)],
            Model::Shared => Vec::new(),
        }
    }

    /// The function before the pass may keep the slot's bytes, which is what dropping the markers needs.
    pub(super) fn marker(&mut self, op: Op, slot: Term) {
        let Some(object) = self.terms.origin(slot).filter(|it| self.side.has_slot.contains_key(it))
        else {
            self.effect(op.name(), &[slot]);
            return;
        };
        self.note(What::Marker(object));
        if let Some(&variable) = self.is_dead.get(&object) {
            self.state.set(variable, self.terms.truth(op == Op::LifetimeEnd));
        }
        if self.is_source && self.pair.sides[1].has_slot.get(&object) != Some(&true) {
            return;
        }
        if self.models.0[object as usize] == Model::Shared {
            let memory = self.terms.forget(self.state.get(MEMORY), object, op.name());
            return self.state.set(MEMORY, memory);
        }
        let count = self.markers.entry((object, self.state.guard)).or_default();
        *count += 1;
        let occasion = format!("marker {count} under {}", self.state.guard.index());
        for (variable, term) in
            (self.first_cell[&object]..).zip(self.unwritten(object, &occasion, false))
        {
            self.state.set(variable, term);
        }
    }

    /// The memory that outlives the function.
    pub(super) fn memory_without_slots(&mut self) -> Term {
        let objects = self.pair.objects.iter().zip(&self.models.0).zip(0..);
        let shared =
            objects.filter(|((object, model), _)| object.is_slot && **model == Model::Shared);
        shared.fold(self.state.get(MEMORY), |memory, (_, object)| {
            self.terms.forget(memory, object, "return")
        })
    }

    pub(super) fn load_words(&mut self, address: Term, ty: Type) -> Words {
        let word = |(offset, ty): (u64, Type)| {
            let at = self.terms.offset(address, offset);
            let bytes = self.load(at, in_memory(ty));
            self.terms.resize(bytes, bits_of(ty))
        };
        (0..).step_by(8).zip(word_types(ty)).map(word).collect()
    }

    pub(super) fn store_words(&mut self, address: Term, words: &[Term]) {
        for (offset, &word) in (0..).step_by(8).zip(words) {
            let at = self.terms.offset(address, offset);
            let bytes = self.terms.resize(word, in_memory(self.terms.ty(word)));
            self.store(at, bytes);
        }
    }

    /// A `memcpy` or a `memset`.
    pub(super) fn fill(&mut self, op: Op, to: Term, source: Term, count: Term) {
        let Some(count) = self.terms.as_constant(count).filter(|&count| count <= MAX_SPELT_OUT)
        else {
            self.runs.escaping.extend([to, source]);
            let what = self.terms.unknown(
                &format!("{op:?}"),
                &[self.state.get(WORLD), to, source, count],
                Sort::WORD,
            );
            self.note(What::Risk(Risk::LongFill, what));
            let operands = [self.state.get(MEMORY), to, source, count];
            let memory = self.terms.unknown(op.name(), &operands, Sort::Memory);
            return self.state.set(MEMORY, memory);
        };
        let piece = |(offset, ty): (u64, Type)| match op {
            Op::Memcpy => {
                let from = self.terms.offset(source, offset);
                (offset, self.load(from, ty))
            }
            _ if ty == Type::I8 => (offset, source),
            _ => {
                let byte = self.terms.resize(source, ty);
                (offset, self.terms.with_constant(Op::Mul, byte, u64::MAX / 0xff))
            }
        };
        for (offset, value) in Vec::from_iter(pieces(count).map(piece)) {
            let at = self.terms.offset(to, offset);
            self.store(at, value);
        }
    }

    fn load(&mut self, address: Term, ty: Type) -> Term {
        match self.place(address, ty, false) {
            Place::Memory(variable) => match self.constant_global(address) {
                Some(global) => self.load_constant(global, address, ty),
                None => self.terms.load(self.state.get(variable), address, ty),
            },
            Place::Cells(cells, offset) => {
                let part = |cell: Cell| {
                    let low = self.terms.part(
                        self.state.get(cell.variable),
                        offset.saturating_sub(cell.offset),
                        ty,
                    );
                    self.terms.placed(low, cell.offset.saturating_sub(offset), ty)
                };
                let parts: Vec<_> = cells.into_iter().map(part).collect();
                parts[1..].iter().fold(parts[0], |all, &part| self.terms.binary(Op::Or, all, part))
            }
        }
    }

    fn store(&mut self, address: Term, value: Term) {
        match self.place(address, self.terms.ty(value), true) {
            Place::Memory(variable) => {
                self.runs.escaping.push(value);
                let memory = self.terms.store(self.state.get(variable), address, value);
                self.state.set(variable, memory);
            }
            // If the store does not fill its cells, the slot is about to get others.
            Place::Cells(cells, offset) => {
                for cell in cells {
                    let part = self.terms.part(value, cell.offset.saturating_sub(offset), cell.ty);
                    self.state.set(cell.variable, part);
                }
            }
        }
    }

    fn place(&mut self, address: Term, ty: Type, writes: bool) -> Place {
        let (world, given_memory) = (self.state.get(WORLD), self.state.get(GIVEN_MEMORY));
        let bytes = self.bytes_within_object(address, ty);
        let object = self.terms.origin(address);
        let model = object.map_or(&Model::Shared, |object| &self.models.0[object as usize]);
        if !matches!(model, Model::Cells(_)) {
            self.note(What::Access(Access { address, ty, writes, world, given_memory }));
        }
        let Some(object) = object else {
            self.runs.escaping.push(address);
            return Place::Memory(MEMORY);
        };
        self.wanted.note_access(object, bytes);
        self.note_if_dead(object);
        match (model, bytes) {
            (Model::Cells(starts), Some([start, end])) => {
                let all = Models::cells(starts).into_iter().zip(self.first_cell[&object]..);
                let cells = all.map(|((offset, ty), variable)| Cell { variable, offset, ty });
                let overlaps =
                    |it: &Cell| it.offset < end && start < it.offset + u64::from(it.ty.bytes());
                Place::Cells(cells.filter(overlaps).collect(), start)
            }
            (Model::Array, _) => Place::Memory(self.first_cell[&object]),
            _ => Place::Memory(MEMORY),
        }
    }

    /// An access by other means cannot move past a marker unseen, since that changes all of memory.
    fn note_if_dead(&mut self, object: u32) {
        let Some(&variable) = self.is_dead.get(&object) else { return };
        let guard = self.terms.and(self.state.guard, self.state.get(variable));
        if !self.terms.is_false(guard) {
            let what = What::Risk(Risk::DeadSlot, self.terms.address(object));
            self.runs.events.push(Event { guard, what });
        }
    }

    /// Whether other code may have an address in the frame.
    pub(super) fn shares_frame(&self) -> bool {
        let func = &self.side.func;
        let is_by_value = |param: &Param| matches!(param.passing, Passing::ByVal { .. });
        let is_dynamic =
            |inst| matches!(func.op(inst), Op::Alloca(..)) && self.side.slots[inst].is_none();
        self.side.has_slot.keys().any(|&object| self.models.0[object as usize] == Model::Shared)
            || func.signature().params().iter().any(is_by_value)
            || func.insts().any(|inst| is_dynamic(inst) || func.op(inst) == Op::VaStart)
    }

    /// The offsets of the first byte and of the end, if they are known and lie within the object.
    fn bytes_within_object(&self, address: Term, ty: Type) -> Option<[u64; 2]> {
        let start = self.terms.offset_within_object(address, ty)?;
        Some([start, start + u64::from(ty.bytes())])
    }

    fn constant_global(&self, address: Term) -> Option<&'a Global> {
        let declared =
            &self.side.symbols[*self.side.symbol_of.get(&self.terms.origin(address)?)?];
        declared.global().filter(|global| global.is_constant() && !declared.is_interposable())
    }

    /// Where the offset is not known, neither are the contents, but no store changes them.
    fn load_constant(&mut self, global: &Global, address: Term, ty: Type) -> Term {
        let offset = self.terms.offset_within_object(address, ty);
        let read = |offset| {
            global
                .read(offset, ty)
                .or_else(|| global.read(offset, Type::Ptr).filter(|_| ty == Type::I64))
        };
        let object = |symbol| {
            Some(self.side.named[symbol]).filter(|it| self.side.symbol_of.get(it) == Some(&symbol))
        };
        match offset.and_then(read) {
            Some(Datum::Scalar(constant)) => return self.terms.constant(ty, constant.bits()),
            Some(Datum::Address(symbol, offset)) if object(symbol).is_some() => {
                let start = self.terms.address(self.side.named[symbol]);
                return self.terms.offset(start, offset as u64);
            }
            _ => {}
        }
        let constants = self.terms.variable("constants", [0; 2], Sort::Memory);
        self.terms.load(constants, address, ty)
    }
}

/// An `i1` is the low bit of a byte.
fn in_memory(ty: Type) -> Type {
    if ty == Type::I1 { Type::I8 } else { bits_of(ty) }
}
