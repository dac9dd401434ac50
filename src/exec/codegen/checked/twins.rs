//! Finds the *twins* of an overflow test: the instructions that give the result which it is about.

use smallvec::SmallVec;

use super::Check;
use crate::ir::{Function, Inst, Op, Value};

/// How many users of an operand are looked at.
const MAX_USERS: usize = 16;

pub(super) type Twins = SmallVec<[Inst; 2]>;

/// `base * scale + offset`, wrapped. It sees through what `fold` does with a constant operand.
#[derive(Clone, Copy)]
struct Linear {
    base: Value,
    scale: i64,
    offset: i64,
}

pub(super) fn of(func: &Function, check: Check) -> Twins {
    let operation = check.operation();
    let [x, y] = check.operands;
    let users = |value| func.users(value).take(MAX_USERS);
    let mut twins = Twins::new();
    if let Some(form) = Linear::of(func, (operation, &[x, y])) {
        for form in [Some(form), form.through_base(func)].into_iter().flatten() {
            let has_form = |it: Linear| it.is_same(func, form);
            twins.extend(
                users(form.base)
                    .filter(|&it| Linear::of(func, func.view(it)).is_some_and(has_form)),
            );
        }
    } else if func.is_register(x) {
        let is_same = |&user: &Inst| match func.view(user) {
            (op, &[a, b]) if op == operation => {
                [a, b] == [x, y] || op != Op::Sub && [b, a] == [x, y]
            }
            _ => false,
        };
        let rarer = if func.use_count(y) < func.use_count(x) { y } else { x };
        twins.extend(users(rarer).filter(is_same));
    }
    twins.retain(|twin| ![x, y].contains(&func.result(*twin)));
    twins.sort();
    twins.dedup();
    twins
}

impl Linear {
    fn of(func: &Function, (op, operands): (Op, &[Value])) -> Option<Self> {
        let &[x, y] = operands else { return None };
        let (base, scale, offset) = match (op, func.as_int(x), func.as_int(y)) {
            (Op::Add, None, Some(c)) => (x, 1, c),
            (Op::Add, Some(c), None) => (y, 1, c),
            (Op::Sub, None, Some(c)) => (x, 1, c.wrapping_neg()),
            (Op::Sub, Some(c), None) => (y, -1, c),
            (Op::Mul, None, Some(c)) => (x, c, 0),
            (Op::Mul, Some(c), None) => (y, c, 0),
            (Op::Shl, None, Some(c)) => (x, 1 << (c as u32 & (func.ty(x).bits() - 1)), 0),
            (Op::Xor, None, Some(-1)) => (x, -1, -1),
            _ => return None,
        };
        func.is_register(base).then_some(Self { base, scale, offset })
    }

    /// The same number in terms of what the base is made from, as `(x + 1) + 2` is `x + 3`.
    fn through_base(self, func: &Function) -> Option<Self> {
        let inner = Self::of(func, func.def_view(self.base)?)?;
        let offset = inner.offset.wrapping_mul(self.scale).wrapping_add(self.offset);
        Some(Self { base: inner.base, scale: inner.scale.wrapping_mul(self.scale), offset })
    }

    fn is_same(self, func: &Function, other: Self) -> bool {
        let differences = ((self.scale ^ other.scale) | (self.offset ^ other.offset)) as u64;
        self.base == other.base && differences & func.ty(self.base).mask() == 0
    }
}
