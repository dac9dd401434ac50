//! Moving scalars into and out of one vector register.
//!
//! Each step looks through the one that made its operand, so a lane that was just put in is not taken
//! out again. What that leaves unused is removed when the function is complete.

use super::super::Emitter;
use crate::ir::{Constant, Lanes, Op, Type, Value};

impl Emitter<'_> {
    /// An instruction that [goes again](Self::remove_unused_vectors) if nothing comes to use it.
    pub fn tentative(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let result = self.build().value(op, ty, operands);
        self.vectors.tentative.push(result);
        result
    }

    pub fn remove_unused_vectors(&mut self) {
        while let Some(value) = self.vectors.tentative.pop() {
            if let Some(inst) = self.func.def(value).filter(|_| self.func.use_count(value) == 0) {
                self.func.remove(inst);
            }
        }
    }

    /// The register that starts with `lanes`.
    pub(super) fn assemble(&mut self, ty: Type, lanes: &[Value]) -> Value {
        let count = ty.lanes() as usize;
        // Repeating the lanes makes a constant of two equal halves more often, which is cheaper.
        let repeated: Lanes = lanes.iter().copied().cycle().take(count).collect();
        if let Some(bits) = self.joined_bits(&repeated) {
            return self.known_register(ty, bits);
        }
        if lanes.len() > 1 && lanes.iter().all(|&lane| lane == lanes[0]) {
            return self.tentative(Op::Splat, ty, &lanes[..1]);
        }
        let mut lanes = Lanes::from_slice(lanes);
        lanes.resize(count, self.func.constant(Constant::zero(ty.lane())));
        self.tentative(Op::Vector, ty, &lanes)
    }

    pub(super) fn extract(&mut self, register: Value, index: usize) -> Value {
        self.visible_lane(register, index).unwrap_or_else(|| {
            self.tentative(Op::Extract(index as u8), self.func.ty(register).lane(), &[register])
        })
    }

    pub(super) fn insert(&mut self, register: Value, index: usize, new: Value) -> Value {
        let ty = self.func.ty(register);
        let count = ty.lanes() as usize;
        // LLVM builds a vector by a chain of insertions, which ends at the last lane.
        if index + 1 == count || self.func.as_constant(new).is_some() {
            let lane = |at| if at == index { Some(new) } else { self.visible_lane(register, at) };
            if let Some(lanes) = (0..count).map(lane).collect::<Option<Lanes>>() {
                return self.assemble(ty, &lanes);
            }
        }
        self.tentative(Op::Insert(index as u8), ty, &[register, new])
    }

    /// The same bits as another vector type.
    pub(super) fn retyped(&mut self, register: Value, ty: Type) -> Value {
        let register = match self.func.def_view(register) {
            Some((Op::Bitcast, &[source])) if self.func.ty(register) != ty => source,
            _ => register,
        };
        match self.known_bits(register) {
            _ if self.func.ty(register) == ty => register,
            Some(bits) => self.known_register(ty, bits),
            None => self.tentative(Op::Bitcast, ty, &[register]),
        }
    }

    /// The scalar that was put in a lane, if that can be seen.
    pub(super) fn visible_lane(&mut self, mut register: Value, index: usize) -> Option<Value> {
        let ty = self.func.ty(register);
        for _ in 0..=ty.lanes() {
            if let Some(constant) = self.func.as_constant(register) {
                return Some(self.func.constant(constant.lane(index as u32)));
            }
            match self.func.def_view(register)? {
                (Op::Vector, lanes) => return Some(lanes[index]),
                (Op::Splat, &[lane]) => return Some(lane),
                (Op::Insert(at), &[_, lane]) if usize::from(at) == index => return Some(lane),
                (Op::Insert(_), &[before, _]) => register = before,
                _ => break,
            }
        }
        None
    }

    pub(super) fn known_bits(&self, register: Value) -> Option<u128> {
        match self.func.def_view(register) {
            Some((Op::Vector, lanes)) => self.joined_bits(lanes),
            _ => Some(u128::from(self.func.as_constant(register)?.bits()) * (1 << 64 | 1)),
        }
    }

    /// The bits of a register with all these `lanes`, if they are constants.
    pub(super) fn joined_bits(&self, lanes: &[Value]) -> Option<u128> {
        lanes.iter().rev().try_fold(0, |higher, &lane| {
            let lane = self.func.as_constant(lane)?;
            Some(higher << lane.ty().bits() | u128::from(lane.bits()))
        })
    }

    fn known_register(&mut self, ty: Type, bits: u128) -> Value {
        if bits as u64 == (bits >> 64) as u64 {
            return self.func.constant(Constant::from_bits(ty, bits as u64));
        }
        let lane = |index| (bits >> (index * ty.lane().bits())) as u64;
        let constants = (0..ty.lanes()).map(|index| Constant::from_bits(ty.lane(), lane(index)));
        let lanes: Lanes = constants.map(|constant| self.func.constant(constant)).collect();
        self.tentative(Op::Vector, ty, &lanes)
    }
}
