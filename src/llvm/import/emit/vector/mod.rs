//! Vectors of any length.
//!
//! Most lie in 128-bit registers, as many as it takes: `<6 x i32>` is two of type `i32x4`, and the two
//! spare lanes hold anything. Pointers are numbers there, and `<N x i1>` is a [`mask`]. The others, which [`Ty::register`] tells apart,
//! have parts for each lane.
//!
//! Every operation takes all of these, and most take scalars too. What has no vector instruction is
//! done [lane by lane](Emitter::lanewise).

mod arithmetic;
mod cast;
mod division;
mod mask;
mod memory;
mod register;
mod shuffle;

use rustc_hash::FxHashMap;

use super::super::types::Ty;
use super::{Emitter, Operand, Parts};
use crate::ir::{Access, IntCond, Op, Type, Value};
use crate::{Error, Result};

/// What is remembered of the vectors of one function.
#[derive(Default)]
pub(in super::super) struct Vectors {
    /// The code is for the initial value of a global, and will be run one scalar at a time.
    pub is_initializer: bool,
    /// The results of the instructions that go again if nothing comes to use them.
    tentative: Vec<Value>,
    /// The integers that a mask with these parts was made of, if they have another width.
    mask_sources: FxHashMap<Parts, Operand>,
}

impl Operand {
    /// How many lanes there are. A scalar has one.
    pub fn count(&self) -> usize {
        self.ty.lane_count().unwrap_or(1) as usize
    }

    pub fn lane_bits(&self) -> u32 {
        self.ty.lane().bits()
    }

    /// The same registers, as lanes of another type that lies in them alike.
    fn relabelled(&self, lane: Ty) -> Operand {
        Operand { ty: self.ty.with_lane(lane), parts: self.parts.clone() }
    }
}

impl Emitter<'_> {
    /// A lane of a vector. A scalar is the same in every lane.
    pub fn lane(&mut self, x: &Operand, index: usize) -> Operand {
        let ty = x.ty.lane().clone();
        match x.ty.register() {
            Some(_) if x.ty.is_mask() => Operand::bool(self.mask_lane(x, index)),
            Some(register) => {
                let per = register.lanes() as usize;
                let lane = self.extract(x.parts[index / per], index % per);
                let lane = if ty == Ty::Ptr { self.readdressed(Op::Inttoptr, lane) } else { lane };
                Operand::new(ty, lane)
            }
            None if x.ty.lane_count().is_some() => {
                let size = ty.part_count() as usize;
                Operand { ty, parts: x.parts[index * size..][..size].into() }
            }
            None => x.clone(),
        }
    }

    pub fn lanes(&mut self, x: &Operand) -> Vec<Operand> {
        (0..x.count()).map(|index| self.lane(x, index)).collect()
    }

    /// The vector of `lanes`, which have one type, and of which there is at least one.
    pub fn vector(&mut self, lanes: &[Operand]) -> Operand {
        let ty = Ty::vector(lanes[0].ty.clone(), lanes.len() as u64);
        let Some(register) = ty.register() else { return Operand::joined(ty, lanes) };
        let mut values = Vec::new();
        // Equal lanes stay equal, for the sake of `splat`.
        for run in lanes.chunk_by(|x, y| x.parts == y.parts) {
            values.extend(std::iter::repeat_n(self.held(&run[0], register), run.len()));
        }
        let groups = values.chunks(register.lanes() as usize);
        Operand { ty, parts: groups.map(|lanes| self.assemble(register, lanes)).collect() }
    }

    /// The vector of these integers, of `bits` bits each.
    pub fn numbers(&mut self, bits: u32, numbers: impl IntoIterator<Item = i64>) -> Operand {
        let lanes: Vec<_> = numbers.into_iter().map(|number| self.int(bits, number)).collect();
        self.vector(&lanes)
    }

    /// `lane`, as many times as `shape` has lanes.
    pub fn broadcast(&mut self, lane: &Operand, shape: &Ty) -> Operand {
        match shape.lane_count() {
            Some(count) => self.vector(&vec![lane.clone(); count as usize]),
            None => lane.clone(),
        }
    }

    /// Applies `scalar` to scalars, or to each lane of vectors.
    #[inline]
    pub fn lanewise<const N: usize>(
        &mut self,
        operands: [&Operand; N],
        mut scalar: impl FnMut(&mut Self, [&Operand; N]) -> Result<Operand>,
    ) -> Result<Operand> {
        let mut counts = operands.iter().filter_map(|operand| operand.ty.lane_count());
        let Some(count) = counts.next() else { return scalar(self, operands) };
        if counts.any(|other| other != count) {
            return Err(Error::new("the vectors differ in length"));
        }
        let lane = |index| {
            let lanes = operands.map(|operand| self.lane(operand, index));
            scalar(self, lanes.each_ref())
        };
        let lanes = (0..count as usize).map(lane).collect::<Result<Vec<_>>>()?;
        Ok(self.vector(&lanes))
    }

    /// `x` with `new`, which has the type of a lane, at `index`.
    pub fn with_lane(&mut self, x: &Operand, index: usize, new: &Operand) -> Operand {
        let mut parts = x.parts.clone();
        match x.ty.register() {
            Some(register) => {
                let per = register.lanes() as usize;
                let new = self.held(new, register);
                parts[index / per] = self.insert(parts[index / per], index % per, new);
            }
            None => parts[index * new.parts.len()..][..new.parts.len()].copy_from_slice(&new.parts),
        }
        Operand { ty: x.ty.clone(), parts }
    }

    /// `extractelement`. An index that is out of range gives any lane.
    pub fn extract_lane(&mut self, x: &Operand, index: &Operand) -> Result<Operand> {
        let index = self.resize(index, 64, false);
        if let Some(known) = self.func.as_int(index.value()) {
            return Ok(self.lane(x, known as usize % x.count()));
        }
        if self.unmasked(&x.ty).is_some() {
            let (_, address) = self.lane_in_memory(x, &index)?;
            return self.load(x.ty.lane(), address, Access::Plain);
        }
        let first = self.lane(x, 0);
        Ok((1..x.count()).fold(first, |otherwise, number| {
            let is_here = self.op(Op::Icmp(IntCond::Eq), index.value(), number as i64);
            let lane = self.lane(x, number);
            self.select(is_here, &lane, &otherwise)
        }))
    }

    /// `insertelement`. An index that is out of range replaces any lane, or none.
    pub fn insert_lane(&mut self, x: &Operand, new: &Operand, index: &Operand) -> Result<Operand> {
        let index = self.resize(index, 64, false);
        if let Some(known) = self.func.as_int(index.value()) {
            return Ok(self.with_lane(x, known as usize % x.count(), new));
        }
        if self.unmasked(&x.ty).is_some() {
            let (slot, address) = self.lane_in_memory(x, &index)?;
            self.store(new, address, Access::Plain)?;
            return self.load(&x.ty, slot, Access::Plain);
        }
        let mut number = -1;
        self.lanewise([x], |this, [old]| {
            number += 1;
            let is_here = this.op(Op::Icmp(IntCond::Eq), index.value(), number);
            Ok(this.select(is_here, new, old))
        })
    }

    /// `lane` as a vector of type `register` holds it.
    fn held(&mut self, lane: &Operand, register: Type) -> Value {
        match lane.ty {
            Ty::Int(1) => self.spread_bit(lane.value(), register.lane()),
            Ty::Ptr => self.readdressed(Op::Ptrtoint, lane.value()),
            _ => lane.value(),
        }
    }

    /// `ptrtoint` or `inttoptr`. Undoing the other gives back a pointer that alias analysis knows.
    fn readdressed(&mut self, op: Op, x: Value) -> Value {
        let ty = if op == Op::Inttoptr { Type::Ptr } else { Type::I64 };
        match self.func.def_view(x) {
            Some((Op::Ptrtoint, &[pointer])) if ty == Type::Ptr => pointer,
            _ if self.func.as_constant(x).is_some() => self.folded(op, ty, &[x]),
            _ => self.tentative(op, ty, &[x]),
        }
    }

    /// Stores `x` in a slot. Gives the slot, and the address of the lane `index` in it.
    fn lane_in_memory(&mut self, x: &Operand, index: &Operand) -> Result<(Value, Value)> {
        let room = x.count().next_power_of_two() as i64;
        let stride = i64::from(x.lane_bits() / 8);
        let slot = self.scratch((room * stride) as u64);
        self.store(x, slot, Access::Plain)?;
        let index = self.op(Op::And, index.value(), room - 1);
        let offset = self.op(Op::Shl, index, i64::from(stride.ilog2()));
        Ok((slot, self.op(Op::Ptradd, slot, offset)))
    }

    /// The type of the registers of `ty`, if vector instructions may work on them.
    fn packed(&self, ty: &Ty) -> Option<Type> {
        ty.register().filter(|_| !self.vectors.is_initializer)
    }

    /// The same, unless `ty` is a mask.
    pub(in super::super) fn unmasked(&self, ty: &Ty) -> Option<Type> {
        self.packed(ty).filter(|_| !ty.is_mask())
    }

    /// Whether `x`, which lies in vector registers, is a constant. Those are folded lane by lane.
    pub(super) fn is_known(&self, x: &Operand) -> bool {
        x.parts.iter().all(|&part| self.known_bits(part).is_some())
    }
}
