//! The operations on vectors, as far as every target selects them alike.

use regalloc2::VReg;

use super::Lower;
use crate::exec::codegen::inst::{Bank, Size};
use crate::exec::codegen::operation::{Rotation, Test};
use crate::exec::codegen::target::*;
use crate::exec::codegen::vector::known::{self, Count};
use crate::exec::codegen::vector::needed::needed;
use crate::exec::codegen::vector::shuffle::{Pick, Shuffle, Source};
use crate::ir::{self, Access, Constant, Op, Type, Value};

impl<T: Target> Lower<'_, T>
where
    Self: Select<T>,
{
    pub fn lane_size(&self, value: Value) -> Size {
        Size::of_lane(self.func.ty(value))
    }

    /// The vector of which `value` is a `bitcast`, as far as nothing else needs the casts.
    pub fn uncast(&self, value: Value) -> Value {
        match self.selector.sole_use(value) {
            Some((Op::Bitcast, &[source])) => source,
            _ => value,
        }
    }

    /// `x` and `y` as `kept & !cleared`, if one of them is a complement that nothing else needs.
    pub fn and_not_of(&self, x: Value, y: Value) -> Option<[Value; 2]> {
        let complemented = |value| match self.selector.sole_use(self.uncast(value))? {
            (Op::Xor, &[x, ones]) if known::bits(self.func, ones) == Some(u128::MAX) => Some(x),
            _ => None,
        };
        complemented(y).map(|cleared| [x, cleared]).or_else(|| Some([y, complemented(x)?]))
    }

    /// The mask that a comparison of vectors gives.
    pub(super) fn comparison_mask(&mut self, test: Test) -> VReg {
        let Mask { register, is_negated } = self.compare_lanes(test);
        if is_negated { self.complement(register) } else { register }
    }

    /// A mask in a register, and the two choices in the order that suits it.
    pub fn mask_for(&mut self, mask: Value, [x, y]: [Value; 2]) -> (VReg, [Value; 2]) {
        let Some(test) = self.selector.sole_use(self.uncast(mask)).and_then(Test::of) else {
            return (self.reg(mask), [x, y]);
        };
        let Mask { register, is_negated } = self.compare_lanes(test);
        (register, if is_negated { [y, x] } else { [x, y] })
    }

    pub(super) fn shuffle_values(&mut self, shuffle: ir::Inst) -> VReg {
        let func = self.func;
        let inputs = [0, 1].map(|index| func.operands(shuffle)[index]);
        let sources = known::shuffled_bytes(func, shuffle);
        let needed = needed(func, func.result(shuffle));
        let is_zero = inputs.map(|input| known::bits(func, input) == Some(0));
        let are_same = known::uncast(func, inputs[0]) == known::uncast(func, inputs[1]);
        let picks = Shuffle::new(Size::Byte, |at| match sources[usize::from(at)] {
            _ if needed >> at & 1 == 0 => Pick::Any,
            from if is_zero[from / 16] => Pick::Zero,
            from if are_same => Pick::Lane(from as u8 % 16),
            from => Pick::Lane(from as u8),
        });
        match [0, 1].map(|input| picks.reads(input).then(|| self.reg(inputs[usize::from(input)]))) {
            [Some(x), Some(y)] => self.shuffle(picks, [x, y]),
            [Some(x), None] | [None, Some(x)] => self.shuffle(picks, [x, x]),
            [None, None] => self.vector_constant(0),
        }
    }

    pub fn source_register(&mut self, source: Source, inputs: [VReg; 2]) -> VReg {
        match source {
            Source::Input(input) => inputs[usize::from(input)],
            Source::Zero => self.vector_constant(0),
            Source::Any => inputs[0],
        }
    }

    pub fn swap_bytes(&mut self, x: Value) -> VReg {
        let last = self.lane_size(x).bytes() - 1;
        let x = self.reg(x);
        self.shuffle(Shuffle::of(Size::Byte, |at| at ^ last), [x, x])
    }

    /// How far to the left a rotation of lanes by a constant goes.
    pub fn left_rotation(&self, rotation: Rotation, count: Value) -> u32 {
        let bits = self.lane_size(count).bits();
        match (rotation, Count::of(self.func, count)) {
            (Rotation::Left, Count::Constant(count)) => count,
            (Rotation::Right, Count::Constant(count)) => (bits - count) % bits,
            _ => unreachable!("it is done by shifts"),
        }
    }

    /// The low halves of the lanes, which have `size`, of both inputs.
    pub fn truncate_lanes(&mut self, size: Size, inputs: [VReg; 2]) -> VReg {
        self.shuffle(Shuffle::of(size.half(), |at| 2 * at), inputs)
    }

    /// A vector that starts with the scalar `value`, and whether the rest of it is sure to be zero.
    pub fn in_first_lane(&mut self, value: Value) -> (VReg, bool) {
        let size = self.size(value);
        if let Some(pointer) = self.selector.load_of(value).filter(|_| size >= Size::Dword) {
            let ty = if size.is_wide() { Type::F64 } else { Type::F32 };
            return (self.load_value(Access::Plain, ty, pointer), true);
        }
        let x = self.reg(value);
        match Bank::of(self.func.ty(value)) {
            Bank::Int => (self.int_to_vector(size.max(Size::Dword), x), true),
            Bank::Float => (x, false),
        }
    }

    /// A vector of the scalar `value`, and then zeros.
    fn before_zeros(&mut self, value: Value) -> VReg {
        let (first, is_clean) = self.in_first_lane(value);
        let pick = |at| if at == 0 { Pick::Lane(0) } else { Pick::Zero };
        if is_clean {
            first
        } else {
            self.shuffle(Shuffle::new(self.size(value), pick), [first, first])
        }
    }

    pub(super) fn insert_value(&mut self, vector: Value, x: Value, lane: u8) -> VReg {
        if lane == 0 && known::bits(self.func, vector) == Some(0) {
            return self.before_zeros(x);
        }
        let vector = self.reg(vector);
        self.insert(vector, x, lane)
    }

    /// Makes a vector from its constant lanes or from its first one, and inserts the others.
    pub fn insert_each(&mut self, lanes: &[Value]) -> VReg {
        let func = self.func;
        let zero = Constant::zero(func.ty(lanes[0]));
        let bits = known::joined(lanes.iter().map(|&it| func.as_constant(it).unwrap_or(zero)));
        let is_variable = |value: Value| func.as_constant(value).is_none();
        let mut variable = (0..).zip(lanes).filter(|it| is_variable(*it.1)).peekable();
        let start = match variable.next_if(|&(lane, _)| lane == 0 && bits == 0) {
            Some(_) if lanes.iter().copied().all(is_variable) => self.in_first_lane(lanes[0]).0,
            Some(_) => self.before_zeros(lanes[0]),
            None => self.vector_constant(bits),
        };
        variable.fold(start, |vector, (lane, &value)| self.insert(vector, value, lane))
    }

    pub(super) fn store_any(&mut self, access: Access, value: Value, pointer: Value) {
        if !self.selector.has_vectors {
            return self.store_value(access, value, pointer);
        }
        let ty = self.func.ty(value);
        match (access, self.func.def_view(value)) {
            _ if ty.is_vector() => self.store_vector(access, value, pointer),
            // The first lane goes straight to memory, as a float would.
            (Access::Plain, Some((Op::Extract(0), &[vector]))) if ty.bits() >= 32 => {
                let vector = self.reg(vector);
                let address = self.address(pointer);
                self.store(Size::of(ty), vector, address);
            }
            _ => self.store_value(access, value, pointer),
        }
    }
}
