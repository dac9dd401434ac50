//! Keeping the guest's variables in registers.
//!
//! The pointers to the guest's frame and stack rarely change, so they are assumed, and most addresses are constants.
//! What is at such an address is remembered in a [`Cell`]. A store to it is put off until an exit, a call, or an access
//! that might see it. [`aliases`](super::aliases) sees to the accesses at other addresses.

use std::sync::Arc;

use super::state::{Cell, State};
use super::{Flow, Specializer, load_word};
use crate::exec::meta::lower::as_word;
use crate::exec::meta::profile::EVIDENCE;
use crate::exec::meta::subject::Subject;
use crate::ir::{Access, Inst, Op, Type, Value};

/// The most cells, and the most of them that take a register.
const MAX_CELLS: usize = 96;
const MAX_REGISTERS: usize = 24;
/// A larger block is copied as a whole.
const MAX_COPY: u64 = 64;
/// A position that is stored, and at most so far ahead, may be one to return to.
const LINK_REACH: u64 = 64;
/// Of an anchor.
const REACH: u64 = 1 << 30;
/// Cells are below this, so that no sum of their addresses wraps.
const LAST_ADDRESS: u64 = 1 << 62;

/// A load that stayed in the trace.
pub(super) struct Unfolded {
    subject: Arc<Subject>,
    inst: Inst,
    has_constant_address: bool,
}

impl Specializer<'_> {
    pub(super) fn load(&mut self, state: &mut State, access: Access) -> Flow {
        let (func, inst) = state.at();
        let (result, operand) = (func.result(inst), func.operands(inst)[0]);
        let ty = func.ty(result);
        let address = self.value(state, operand);
        let mut value = match self.cell_address(address, ty).filter(|_| access == Access::Plain) {
            Some(at) => self.read(state, at, ty),
            None => {
                let address = self.make_way(state, operand, ty.bytes().into(), false);
                let value = self.build(state).value(Op::Load(access), ty, &[address]);
                self.note_load(state, value, false);
                value
            }
        };
        // After an exit, the interpreter loads it again.
        let samples = if self.bits(address).is_some() { 1 } else { EVIDENCE };
        let usual =
            self.profile.only_value(state.key(result), samples).filter(|_| access == Access::Plain);
        if let Some(bits) = usual.filter(|_| self.bits(value).is_none() && !ty.is_float()) {
            value = self.assume(state, value, bits);
        }
        state.complete(&[value])
    }

    pub(super) fn store(&mut self, state: &mut State, access: Access) -> Flow {
        let (func, inst) = state.at();
        let operand = func.operands(inst)[1];
        let &[value, address] = &self.operands(state)[..] else { unreachable!("a store has two") };
        let ty = self.out.func.ty(value);
        match self.cell_address(address, ty).filter(|_| access == Access::Plain) {
            Some(at) => self.write(state, at, value),
            None => {
                let address = self.make_way(state, operand, ty.bytes().into(), true);
                self.build(state).effect(Op::Store(access), &[value, address]);
            }
        }
        state.complete(&[])
    }

    /// `memcpy` or `memset`.
    pub(super) fn block_operation(&mut self, state: &mut State) -> Flow {
        let (func, inst) = state.at();
        let (op, sources) = (func.op(inst), [0, 1].map(|it| func.operands(inst)[it]));
        let mut operands = self.operands(state);
        let Some(size) = self.bits(operands[2]).filter(|&it| it < REACH) else {
            return self.opaque(state);
        };
        if op == Op::Memcpy && size <= MAX_COPY {
            return self.copy_piecewise(state, sources, size);
        }
        if op == Op::Memcpy {
            operands[1] = self.make_way(state, sources[1], size, false);
        }
        operands[0] = self.make_way(state, sources[0], size, true);
        self.copy_with(state, op, &operands)
    }

    /// A guest's values are often structs, whose fields are to stay cells of their own.
    fn copy_piecewise(&mut self, state: &mut State, operands: [Value; 2], size: u64) -> Flow {
        let [to, from] = operands.map(|it| self.value(state, it));
        let [to_cells, from_cells] = [to, from].map(|it| self.cell_address(it, Type::I8));
        // All guards come first, since the interpreter would do the whole copy again.
        for (index, cells) in [to_cells, from_cells].into_iter().enumerate() {
            if cells.is_none() {
                self.make_way(state, operands[index], size, index == 0);
            }
        }
        let (mut pieces, mut offset) = (Vec::new(), 0);
        while offset < size {
            let edges = [from_cells, to_cells].into_iter().flatten().filter_map(|start| {
                let (&at, cell) = state.cells.range(start + offset..).next()?;
                Some(if at == start + offset { cell.size } else { at - (start + offset) })
            });
            let bytes = 1 << edges.fold((size - offset).min(8), u64::min).ilog2();
            let known = from_cells.and_then(|start| state.cells.get(&(start + offset)));
            let ty =
                known.filter(|cell| cell.size == bytes).map(|cell| self.out.func.ty(cell.value));
            let ty = ty.or(Type::int(8 * bytes as u32)).expect("it is a power of two");
            let value = match from_cells {
                Some(start) => self.read(state, start + offset, ty),
                None => {
                    let address = self.build(state).ptradd(from, offset as i64);
                    self.build(state).load(ty, address)
                }
            };
            pieces.push((offset, value));
            offset += bytes;
        }
        // Reading has made cells that the guard for the target does not know of.
        if let Some(start) = from_cells.filter(|_| to_cells.is_none()) {
            self.evict_unless_dirty(state, start, start + size);
        }
        for (offset, value) in pieces {
            match to_cells {
                Some(start) => self.write(state, start + offset, value),
                None => {
                    let address = self.build(state).ptradd(to, offset as i64);
                    self.build(state).store(value, address);
                }
            }
        }
        state.complete(&[])
    }

    fn evict_unless_dirty(&mut self, state: &mut State, start: u64, end: u64) {
        for at in state.overlapping(start, end) {
            if !state.cells[&at].is_dirty {
                state.cells.remove(&at);
            }
        }
    }

    /// The address of a cell for this access, if it may have one. An `i1` does not fill its byte.
    fn cell_address(&self, address: Value, ty: Type) -> Option<u64> {
        /// An access near null must fault where it is.
        const FIRST_ADDRESS: u64 = 1 << 12;
        self.bits(address).filter(|it| (FIRST_ADDRESS..LAST_ADDRESS).contains(it) && ty != Type::I1)
    }

    fn read(&mut self, state: &mut State, at: u64, ty: Type) -> Value {
        let size = u64::from(ty.bytes());
        self.clock += 1;
        if let Some((&start, cell)) = state.cells.range_mut(..=at).next_back()
            && at + size <= start + cell.size
        {
            cell.last_use = self.clock;
            let value = cell.value;
            return self.reinterpret(state, value, at - start, ty);
        }
        let (address, bytes) = (at as usize, size as usize);
        if self.evict(state, at, at + size) == 0
            && let Some(bits) = self
                .guest
                .read_constant(address, bytes)
                .or_else(|| self.program.process.frozen.read(address, bytes, &self.out.is_thawed))
        {
            return self.constant(ty, bits);
        }
        let address = self.address(state, at);
        let value = self.build(state).load(ty, address);
        self.note_load(state, value, true);
        self.add_cell(
            state,
            at,
            Cell { value, size, is_dirty: false, is_link: false, last_use: self.clock },
        );
        value
    }

    fn write(&mut self, state: &mut State, at: u64, value: Value) {
        let (size, bits) = (u64::from(self.out.func.ty(value).bytes()), self.bits(value));
        self.clock += 1;
        let is_same = |old: &Cell| {
            old.size == size
                && (old.value == value || bits.is_some() && bits == self.bits(old.value))
        };
        let is_dirty = state.cells.get(&at).is_none_or(|old| old.is_dirty || !is_same(old));
        state.cells.retain(|&start, cell| start < at || start + cell.size > at + size);
        self.evict(state, at, at + size);
        let is_ahead =
            |(bits, position): (u64, u64)| (1..=LINK_REACH).contains(&bits.wrapping_sub(position));
        let is_link =
            bits.zip(state.position).is_some_and(|it| is_ahead(it) && self.region.contains(&it.0));
        self.add_cell(state, at, Cell { value, size, is_dirty, is_link, last_use: self.clock });
    }

    fn add_cell(&mut self, state: &mut State, at: u64, cell: Cell) {
        state.cells.insert(at, cell);
        let is_full = state.cells.len() > MAX_CELLS;
        let rivals = state.cells.iter().filter(|(_, it)| is_full || self.bits(it.value).is_none());
        if (is_full || rivals.clone().count() > MAX_REGISTERS)
            && let Some((&oldest, _)) = rivals.min_by_key(|(_, it)| it.last_use)
        {
            self.evict(state, oldest, oldest + 1);
        }
    }

    /// Writes back and forgets the cells that have any of these bytes. Says how many there were.
    pub(super) fn evict(&mut self, state: &mut State, start: u64, end: u64) -> usize {
        let cells = state.overlapping(start, end);
        for &at in &cells {
            self.write_back(state, at);
            state.cells.remove(&at);
        }
        cells.len()
    }

    pub(super) fn write_back_all(&mut self, state: &mut State) {
        state.overlapping(0, u64::MAX).into_iter().for_each(|at| self.write_back(state, at));
    }

    pub(super) fn write_back(&mut self, state: &mut State, at: u64) {
        if let Some(cell) = state.cells.get_mut(&at).filter(|cell| cell.is_dirty) {
            cell.is_dirty = false;
            let value = cell.value;
            let address = self.address(state, at);
            self.build(state).store(value, address);
        }
    }

    pub(super) fn address(&mut self, state: &State, at: u64) -> Value {
        let near = self.out.anchors.iter().position(|anchor| anchor.abs_diff(at) < REACH);
        let index = near.unwrap_or_else(|| {
            let word = self.guest.sites[self.start.site].live.len() + 1 + self.anchors.len();
            let entry = self.out.func.entry();
            self.anchors.push(load_word(
                &mut self.out.func.before_terminator(entry),
                word,
                Type::Ptr,
            ));
            self.out.anchors.push(at);
            self.out.words = self.out.words.max(word + 1);
            self.anchors.len() - 1
        });
        let (anchor, offset) = (self.anchors[index], at.wrapping_sub(self.out.anchors[index]));
        self.build(state).ptradd(anchor, offset as i64)
    }

    /// What a load of type `ty` gives from memory that holds `value` from `offset` bytes before.
    pub(super) fn reinterpret(
        &mut self,
        state: &State,
        value: Value,
        offset: u64,
        ty: Type,
    ) -> Value {
        if let Some(bits) = self.bits(value) {
            return self.constant(ty, bits >> (8 * offset));
        }
        if self.out.func.ty(value) == ty {
            return value;
        }
        let mut build = self.build(state);
        let mut bits = as_word(&mut build, value);
        if offset > 0 {
            bits = build.binary(Op::Lshr, bits, 8 * offset as i64);
        }
        if let Some(narrow) = Type::int(ty.bits()).filter(|_| ty.bits() < 64) {
            bits = build.cast(Op::Trunc, bits, narrow);
        }
        match ty {
            Type::Ptr => build.cast(Op::Inttoptr, bits, ty),
            Type::F32 | Type::F64 => build.cast(Op::Bitcast, bits, ty),
            _ => bits,
        }
    }

    fn note_load(&mut self, state: &State, value: Value, has_constant_address: bool) {
        let (subject, inst) = (state.frame().subject.clone(), state.frame().inst);
        self.loads.insert(value, Unfolded { subject, inst, has_constant_address });
    }

    /// Notes the load that keeps `value`, on which `user` dispatches, from being a constant.
    pub(super) fn explain_unfolded(&mut self, mut value: Value, user: &str) {
        let func = &self.out.func;
        while !self.loads.contains_key(&value) {
            let pure = func.def_view(value).filter(|(op, _)| op.effects().is_pure());
            let source =
                pure.and_then(|(_, operands)| operands.iter().find(|&&it| func.is_register(it)));
            let Some(&source) = source else { return };
            value = source;
        }
        let Unfolded { subject, inst, has_constant_address } = &self.loads[&value];
        let why = if *has_constant_address {
            "its bytes are not frozen"
        } else {
            "its address is not constant"
        };
        self.note(format!(
            "the load {} stopped the fold of {user}: {why}",
            subject.describe(*inst)
        ));
    }
}
