//! Which bytes of a vector its users need. Its register may hold anything in the others.
//!
//! LLVM leaves open the lanes that nothing reads, and counts on its own backend to find them again.

use super::known;
use crate::exec::codegen::inst::Size;
use crate::ir::{Function, Inst, Narrowing, Op, Type, Value};

/// One bit for each byte.
pub(crate) type Bytes = u16;

/// How far to look: through so many instructions, and at so many users of each.
const MAX_DEPTH: u32 = 4;
const MAX_USERS: usize = 4;

pub(crate) fn needed(func: &Function, vector: Value) -> Bytes {
    needed_within(func, vector, MAX_DEPTH)
}

/// The operand of an `and` with a constant, if that clears nothing that is needed.
pub(crate) fn without_idle_mask(func: &Function, and: Inst) -> Option<Value> {
    let &[x, mask] = func.operands(and) else { return None };
    let changed = nonzero_bytes(!known::bits(func, mask)?);
    (changed & needed(func, func.result(and)) == 0).then_some(x)
}

fn needed_within(func: &Function, vector: Value, depth: u32) -> Bytes {
    if depth == 0 || func.use_count(vector) > MAX_USERS {
        return Bytes::MAX;
    }
    func.users(vector).fold(0, |bytes, user| bytes | needed_by(func, user, vector, depth - 1))
}

/// Arithmetic on floats needs every lane, since a stray value could raise a flag.
fn needed_by(func: &Function, user: Inst, vector: Value, depth: u32) -> Bytes {
    use Op::*;
    let ty = func.ty(vector);
    let size = Size::of_lane(ty);
    let of_result = || needed_within(func, func.result(user), depth);
    let is_short = |factor| known::low_halves(func, factor, false).is_some();
    match func.view(user) {
        (Bitcast | Or | Xor, _) => of_result(),
        (And, &[_, mask]) => {
            of_result() & known::bits(func, mask).map_or(Bytes::MAX, nonzero_bytes)
        }
        // Each target has a long product for this, which does not read the upper halves.
        (Mul, &[x, y]) if ty == Type::I64x2 && is_short(x) && is_short(y) => 0x0f0f,
        (Add | Sub | Mul | Shl | Lshr | Ashr | Smin | Smax | Umin | Umax | Icmp(_), _) => {
            let bytes = of_result();
            (0..size.lanes()).map(|it| lane_bytes(size, it)).filter(|it| it & bytes != 0).sum()
        }
        (Extract(lane), _) => lane_bytes(size, lane),
        (Insert(lane), _) => of_result() & !lane_bytes(size, lane),
        (Widen(how), _) => lane_bytes(Size::Qword, how.is_high().into()),
        (Narrow(Narrowing::Wrap | Narrowing::Ssat | Narrowing::Usat), inputs) => {
            let bytes = of_result();
            let is_read =
                |(half, &input)| input == vector && bytes & lane_bytes(Size::Qword, half) != 0;
            if (0..).zip(inputs).any(is_read) { Bytes::MAX } else { 0 }
        }
        (Shuffle, inputs) => {
            let bytes = of_result();
            let sources = (0..).zip(known::shuffled_bytes(func, user));
            let read =
                sources.filter(|&(at, from)| bytes >> at & 1 == 1 && inputs[from / 16] == vector);
            read.fold(0, |all, (_, from)| all | 1 << (from % 16))
        }
        _ => Bytes::MAX,
    }
}

fn lane_bytes(size: Size, lane: u8) -> Bytes {
    ((1 << size.bytes()) - 1) << (lane * size.bytes())
}

fn nonzero_bytes(bits: u128) -> Bytes {
    (0..).zip(bits.to_le_bytes()).map(|(at, byte)| Bytes::from(byte != 0) << at).sum()
}
