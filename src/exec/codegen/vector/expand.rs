//! Vector instructions that a target lacks, as other vector instructions.

use super::known::Count;
use crate::ir::{Builder, Constant, Function, Inst, Lanes, Op, Value};

/// The operation and operands that end an expansion.
type Last = (Op, Vec<Value>);

/// Leaves `inst` alone if scalar code is as good.
pub(super) fn expand(func: &mut Function, inst: Inst) {
    let (op, operands) = (func.op(inst), func.operands(inst).to_vec());
    let build = &mut func.before(inst);
    let (op, operands) = match (op, operands.as_slice()) {
        (Op::Rotl, &[x, count]) => rotate(build, [Op::Shl, Op::Lshr], x, count),
        (Op::Rotr, &[x, count]) => rotate(build, [Op::Lshr, Op::Shl], x, count),
        (Op::Reduce(how), &[x]) => reduce(build, how.op(), x),
        (Op::Ctpop, &[x]) => count_ones(build, x),
        (Op::UsubSat, &[x, y]) => (Op::Sub, vec![build.binary(Op::Umax, x, y), y]),
        (Op::UaddSat, &[x, y]) => {
            let room = build.binary(Op::Xor, y, -1);
            (Op::Add, vec![build.binary(Op::Umin, x, room), y])
        }
        (Op::Uavg, &[x, y]) => {
            let different = build.binary(Op::Xor, x, y);
            (Op::Sub, vec![build.binary(Op::Or, x, y), build.binary(Op::Lshr, different, 1)])
        }
        _ => return,
    };
    func.rewrite(inst, op, &operands);
}

fn rotate(build: &mut Builder, [forth, back]: [Op; 2], x: Value, count: Value) -> Last {
    let ty = build.func().ty(x);
    let rest = if let Count::Splat(count) = Count::of(build.func(), count) {
        let zero = build.int(ty.lane(), 0);
        let rest = build.binary(Op::Sub, zero, count);
        build.splat(ty, rest)
    } else {
        let zero = build.int(ty, 0);
        build.binary(Op::Sub, zero, count)
    };
    (Op::Or, vec![build.binary(forth, x, count), build.binary(back, x, rest)])
}

/// Combines the upper half of the lanes that are left with the lower, until one is left.
fn reduce(build: &mut Builder, op: Op, mut x: Value) -> Last {
    let ty = build.func().ty(x);
    let count = ty.lanes() as u8;
    let zero = build.int(ty, 0);
    for step in (0..count.ilog2()).rev() {
        let indices: Lanes<u8> = (0..count).map(|lane| lane + (1 << step)).collect();
        let upper = build.shuffle(x, zero, &indices);
        x = build.binary(op, x, upper);
    }
    (Op::Extract(0), vec![x])
}

/// Adds neighbouring bits, then neighbouring pairs, and so on.
fn count_ones(build: &mut Builder, mut x: Value) -> Last {
    let ty = build.func().ty(x);
    for width in (0..ty.lane().bits().ilog2()).map(|power| 1u32 << power) {
        let low_fields = Constant::from_bits(ty, u64::MAX / ((1 << width) + 1));
        let shifted = build.binary(Op::Lshr, x, i64::from(width));
        let [low, high] = [x, shifted].map(|it| build.binary(Op::And, it, low_fields));
        x = build.binary(Op::Add, low, high);
    }
    (Op::Copy, vec![x])
}
