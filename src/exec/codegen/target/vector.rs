//! The SIMD instructions that a target chooses, for what it [supports](super::Target::supports).
//! Arithmetic on floats is in [`SelectFloat`](super::SelectFloat), for scalars and vectors alike.

use regalloc2::VReg;

use crate::exec::codegen::inst::Size;
use crate::exec::codegen::operation::{FloatCast, IntBinary, IntUnary, Test, VectorBinary};
use crate::exec::codegen::vector::shuffle::Shuffle;
use crate::ir::{Access, Narrowing, Reduction, Value, Widening};

/// The outcome of a comparison in each lane, or its opposite where that is cheaper.
pub(crate) struct Mask {
    pub register: VReg,
    pub is_negated: bool,
}

/// Computing with lanes.
pub(crate) trait SelectLanes {
    fn lanes_binary(&mut self, op: IntBinary, x: Value, y: Value) -> VReg;

    fn lanes_unary(&mut self, op: IntUnary, x: Value) -> VReg;

    fn vector_binary(&mut self, op: VectorBinary, x: Value, y: Value) -> VReg;

    fn compare_lanes(&mut self, test: Test) -> Mask;

    fn complement(&mut self, x: VReg) -> VReg;

    fn blend(&mut self, mask: Value, x: Value, y: Value) -> VReg;

    fn convert_lanes(&mut self, cast: FloatCast, x: Value) -> VReg;

    fn reduce(&mut self, how: Reduction, x: Value) -> VReg;
}

/// Moving lanes.
pub(crate) trait SelectLaneMoves {
    fn vector_constant(&mut self, bits: u128) -> VReg;

    fn store_vector(&mut self, access: Access, value: Value, pointer: Value);

    /// A vector of the 32 or 64 low bits of `x`, and then zeros.
    fn int_to_vector(&mut self, size: Size, x: VReg) -> VReg;

    fn gather(&mut self, lanes: &[Value]) -> VReg;

    fn splat(&mut self, x: Value) -> VReg;

    fn extract_lane(&mut self, vector: Value, lane: u8) -> VReg;

    fn insert(&mut self, vector: VReg, x: Value, lane: u8) -> VReg;

    fn shuffle(&mut self, shuffle: Shuffle, inputs: [VReg; 2]) -> VReg;

    fn swizzle(&mut self, x: Value, indices: Value) -> VReg;

    fn bitmask(&mut self, x: Value) -> VReg;

    fn widen(&mut self, how: Widening, x: Value) -> VReg;

    fn narrow(&mut self, how: Narrowing, x: Value, y: Value) -> VReg;
}
