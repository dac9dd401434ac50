//! Induction variables, and the code for what [`Evolution`] has found.
//!
//! ```text
//! loop:
//!   %i = phi i64 [%start, preheader], [%next, loop]
//!   %next = add i64 %i, %step
//! ```

use super::preheader;
use crate::analysis::{Count, Evolution, Factor, Induction, Loop, Loops, Polynomial, TripCount};
use crate::ir::{Builder, Function, IntCond, Op, Type, Value};

/// The induction variables of a loop in SSA form. A loop without a [`preheader`] has none.
///
/// ```
/// # use irtool::prelude::*;
/// let source = "
///     func @count(%again: i1) {
///     entry:
///       br %again, loop, done
///     loop:
///       %i = phi i64 [10, entry], [%next, loop]
///       %next = sub i64 %i, 2
///       br %again, loop, done
///     done:
///       ret
///     }";
/// let mut module = irtool::text::parse(source, "count.ir")?;
/// let (_, func) = module.functions_mut().1.next().unwrap();
/// transform::insert_preheaders(func);
/// let loops = func.loops();
/// let found = transform::induction_variables(func, &loops, loops.iter().next().unwrap())[0];
/// assert_eq!(func.as_int(found.start), Some(10));
/// assert_eq!((found.op, func.as_int(found.step)), (Op::Sub, Some(2)));
/// # Ok::<(), Error>(())
/// ```
pub fn induction_variables(func: &Function, loops: &Loops, id: Loop) -> Vec<Induction> {
    let evolution = Evolution::new(func, loops, id);
    let phis = preheader(func, loops, id).into_iter().flat_map(|_| func.phis(loops.header(id)));
    phis.filter_map(|phi| evolution.induction(func.result(phi))).collect()
}

/// Adds an induction variable to a loop. `start` and `step` must be known before the loop.
pub fn add_induction_variable(
    func: &mut Function,
    loops: &Loops,
    id: Loop,
    start: Value,
    op: Op,
    step: Value,
) -> Induction {
    let header = loops.header(id);
    let phi = func.add_phi(header, func.ty(start));
    let value = func.result(phi);
    for &from in func.cfg().predecessors(header) {
        let input = match loops.contains(id, from) {
            true => func.before_terminator(from).binary(op, value, step),
            false => start,
        };
        func.set_phi_input(phi, from, input);
    }
    Induction { value, start, op, step }
}

/// Whether `value`, of a function in SSA form, is defined outside the loop.
pub fn is_loop_invariant(func: &Function, loops: &Loops, id: Loop, value: Value) -> bool {
    Evolution::new(func, loops, id).is_invariant(value)
}

impl Polynomial {
    /// Adds the instructions that compute it. They may stand in its loop's [`preheader`].
    pub fn build(&self, build: &mut Builder) -> Value {
        let ty = if self.ty == Type::Ptr { Type::I64 } else { self.ty };
        let (mut base, mut sum) = (None, None);
        // An address keeps its base, so that it is still known to point into the same object. Among several
        // pointers, as in `a + (p - q)`, the base cannot be told any more.
        let factors = self.terms.iter().flat_map(|(factors, _)| factors);
        let pointers = factors.filter(|it| build.func().ty(it.value) == Type::Ptr).count();
        for &(ref factors, coefficient) in self.terms.iter().rev() {
            if let (&[Factor { value, .. }], 1, 1) = (&factors[..], coefficient, pointers)
                && [self.ty, build.func().ty(value)] == [Type::Ptr; 2]
            {
                base = Some(value);
                continue;
            }
            let term = build_product(build, ty, factors, coefficient);
            sum = Some(sum.map_or(term, |sum| build.binary(Op::Add, sum, term)));
        }
        match (base, sum) {
            (Some(base), Some(offset)) => build.ptradd(base, offset),
            (None, Some(sum)) if self.ty == Type::Ptr => build.cast(Op::Inttoptr, sum, Type::Ptr),
            _ => base.or(sum).unwrap_or_else(|| build.int(self.ty, 0)),
        }
    }
}

fn build_product(build: &mut Builder, ty: Type, factors: &[Factor], coefficient: i64) -> Value {
    let mut product = (coefficient != 1).then(|| build.int(ty, coefficient));
    for factor in factors {
        let cast = match build.func().ty(factor.value) {
            Type::Ptr => Some(Op::Ptrtoint),
            own if own.bits() > ty.bits() => Some(Op::Trunc),
            _ => factor.extension(),
        };
        let value = cast.map_or(factor.value, |op| build.cast(op, factor.value, ty));
        product = Some(product.map_or(value, |product| build.binary(Op::Mul, value, product)));
    }
    product.unwrap_or_else(|| build.int(ty, 1))
}

impl TripCount {
    /// Adds the instructions that compute it as an `i64`, in which 2⁶⁴ is zero. They may stand in its
    /// loop's [`preheader`].
    pub fn build(&self, build: &mut Builder) -> Value {
        let (first, step, cond, limit) = match self.0 {
            Count::Constant(count) => return build.int(Type::I64, count as i64),
            Count::Steps { ref first, step, cond, ref limit } => (first, step, cond, limit),
        };
        let distance = if step > 0 { limit.minus(first) } else { first.minus(limit) };
        let mut distance = distance.build(build);
        if build.func().ty(distance) != Type::I64 {
            distance = build.cast(Op::Zext, distance, Type::I64);
        }
        let stride = step.unsigned_abs() as i64;
        if cond == IntCond::Ne {
            let steps = build.binary(Op::Udiv, distance, stride);
            return build.binary(Op::Add, steps, 1);
        }
        let (first, limit) = (first.build(build), limit.build(build));
        let is_entered = build.icmp(cond, first, limit);
        let is_strict = matches!(cond, IntCond::Slt | IntCond::Ult | IntCond::Sgt | IntCond::Ugt);
        let short = if is_strict { build.binary(Op::Sub, distance, 1) } else { distance };
        let whole_steps = build.binary(Op::Udiv, short, stride);
        // One step takes the counter past the limit, and one run of the header finds that out.
        let count = build.binary(Op::Add, whole_steps, 2);
        build.select(is_entered, count, 1)
    }
}
