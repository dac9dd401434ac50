//! Induction variables: registers that move by the same step each time round a loop.
//!
//! ```text
//! loop:
//!   %i = phi i64 [%start, preheader], [%next, loop]
//!   %next = add i64 %i, %step
//! ```

use super::preheader;
use crate::analysis::{Loop, Loops};
use crate::ir::{Function, Inst, Op, Value};

/// A phi in a loop's header that begins as `start`, and becomes `op(value, step)` on every way back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Induction {
    /// The result of the phi.
    pub value: Value,
    /// What comes from the preheader.
    pub start: Value,
    /// [`Op::Add`], [`Op::Sub`] or [`Op::Ptradd`].
    pub op: Op,
    /// The same in every iteration.
    pub step: Value,
}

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
    let Some(preheader) = preheader(func, loops, id) else { return Vec::new() };
    let recognize = |phi: Inst| {
        let value = func.result(phi);
        let step_to = |next: Value| match func.def_view(next)? {
            (op @ (Op::Add | Op::Sub | Op::Ptradd), &[x, step]) if x == value => Some((op, step)),
            (Op::Add, &[step, x]) if x == value => Some((Op::Add, step)),
            _ => None,
        };
        let ways_back = func.phi_inputs(phi).filter(|&(from, _)| from != preheader);
        let mut steps = ways_back.map(|(_, next)| step_to(next));
        let (op, step) = steps.next()?.filter(|&first| steps.all(|other| other == Some(first)))?;
        let start = func.phi_input(phi, preheader)?;
        is_loop_invariant(func, loops, id, step).then_some(Induction { value, start, op, step })
    };
    func.phis(loops.header(id)).filter_map(recognize).collect()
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
    func.def(value).is_none_or(|def| !loops.contains(id, func.block_of(def)))
}
