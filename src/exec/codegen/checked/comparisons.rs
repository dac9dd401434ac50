//! Unsigned overflow tests that are written as comparisons, as rustc, LLVM and plain C have them.
//!
//! `x + y < x` is the test of that sum, and `x < y` that of `x - y`. The second covers constants too:
//! `x + 1` overflows if `x == -1`, which is `!(x < -1)`, and it is the same number as `x - -1`.

use super::Check;
use crate::exec::codegen::Layout;
use crate::ir::{Function, Inst, IntCond, Op, Value};

/// A quick test, which most comparisons fail.
pub(super) fn may_check(func: &Function, inst: Inst) -> bool {
    match func.view(inst) {
        (Op::Icmp(IntCond::Eq | IntCond::Ne), &[_, y]) => matches!(func.as_int(y), Some(0 | -1)),
        (Op::Icmp(cond), _) => !cond.is_signed(),
        _ => false,
    }
}

pub(super) fn as_check(func: &mut Function, cond: IntCond, [x, y]: [Value; 2]) -> Option<Check> {
    let ty = func.ty(x);
    // Whether `less < greater`, or the opposite.
    let (less, greater, is_negated) = match (cond, func.as_int(y)) {
        (IntCond::Eq | IntCond::Ne, Some(0)) => (x, func.int(ty, 1), cond == IntCond::Ne),
        (IntCond::Eq | IntCond::Ne, Some(-1)) => (x, y, cond == IntCond::Eq),
        (IntCond::Ugt | IntCond::Ule, Some(c)) if c != -1 => {
            (x, func.int(ty, c.wrapping_add(1)), cond == IntCond::Ugt)
        }
        (IntCond::Ult | IntCond::Uge, _) => (x, y, cond == IntCond::Uge),
        (IntCond::Ugt | IntCond::Ule, _) => (y, x, cond == IntCond::Ule),
        _ => return None,
    };
    Some(match func.def_view(less) {
        Some((Op::Add, &[a, b])) if a == greater || b == greater => {
            Check { test: Op::UaddOverflow, operands: [a, b], is_negated }
        }
        _ => Check { test: Op::UsubOverflow, operands: [less, greater], is_negated },
    })
}

/// Whether `branch` had better get its flags from `twin` than from a comparison. A subtraction
/// overwrites its operand, so that should either die there or be on a path that is all but certain.
pub(super) fn pays(
    func: &Function,
    layout: &Layout,
    check: Check,
    twin: Inst,
    branch: Inst,
) -> bool {
    let (home, sides) = (func.block_of(branch), func.block_operands(branch));
    let is_near = func.block_of(twin) == home || sides.contains(&func.block_of(twin));
    let is_rare = |&side: &_| layout.is_cold(side) && !layout.is_cold(home);
    check.test == Op::UaddOverflow
        || is_near && (func.use_count(check.operands[0]) == 2 || sides.iter().any(is_rare))
}
