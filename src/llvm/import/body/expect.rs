//! Turns `llvm.expect` into branch weights, with the numbers of LLVM's pass `lower-expect`.
//!
//! ```text
//! %e = call i64 @llvm.expect.i64(i64 %x, i64 0)        %c = icmp ne i64 %x, 0
//! %c = icmp ne i64 %e, 0                          =>   br %c, yes, no !weights(1, 2000)
//! br i1 %c, label %yes, label %no
//! ```

use crate::ir::{Block, Constant, Function, Inst, Op, Value};

/// The most casts and comparisons between the expected value and a branch or a phi.
const MAX_STEPS: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct Expectation {
    pub value: Constant,
    pub probability: Option<f64>,
}

impl Expectation {
    /// `marker` is a copy of the value that is expected.
    pub fn weigh_branches(self, func: &mut Function, marker: Inst) {
        let marked = func.result(marker);
        if func.ty(marked) == self.value.ty() {
            self.weigh_users(func, marked, self.value, MAX_STEPS);
            self.weigh_short_circuits(func, func.operands(marker)[0]);
        }
    }

    /// Follows `value`, which is likely to be `known`, to the branches on it.
    fn weigh_users(self, func: &mut Function, value: Value, known: Constant, steps: usize) {
        for user in func.users(value).collect::<Vec<_>>() {
            match func.view(user) {
                (Op::Br, _) => self.weigh(func, user, usize::from(known.bits() == 0)),
                (Op::Switch, [_, cases @ ..]) => {
                    let case = cases.iter().position(|&it| func.as_constant(it) == Some(known));
                    self.weigh(func, user, case.map_or(0, |index| index + 1));
                }
                _ if steps == 0 => {}
                _ => {
                    if let Some(outcome) = evaluate(func, user, known) {
                        self.weigh_users(func, func.result(user), outcome, steps - 1);
                    }
                }
            }
        }
    }

    /// In `likely(a && b)`, the branch on `a` sends a constant to a phi. If that constant is not the
    /// expected one, its edge is unlikely too.
    fn weigh_short_circuits(self, func: &mut Function, value: Value) {
        let Some((phi, steps)) = phi_behind(func, value) else { return };
        let is_surprise = |&(_, input): &(Block, Value)| {
            let step = |known, &inst| evaluate(func, inst, known);
            let outcome = func.as_constant(input).and_then(|it| steps.iter().try_rfold(it, step));
            outcome.is_some_and(|outcome| outcome != self.value)
        };
        let surprises: Vec<_> = func.phi_inputs(phi).filter(is_surprise).collect();
        let is_likely = self.probability.is_none_or(|probability| probability > 0.5);
        for (from, _) in surprises.into_iter().filter(|_| is_likely) {
            if let Some((branch, index)) = deciding_branch(func, from, func.block_of(phi)) {
                self.weigh(func, branch, 1 - index);
            }
        }
    }

    /// Favours one target of `branch`, unless it has weights from a profile.
    fn weigh(self, func: &mut Function, branch: Inst, expected: usize) {
        let targets = func.block_operands(branch).len();
        if targets < 2 || func.weights(branch).is_some() {
            return;
        }
        let scaled = |share: f64| (share * f64::from(i32::MAX - 1) + 1.0).ceil() as u32;
        let (likely, unlikely) = match self.probability {
            Some(share) => (scaled(share), scaled((1.0 - share) / (targets - 1) as f64)),
            None => (2000, 1),
        };
        let mut weights = vec![unlikely; targets];
        weights[expected] = likely;
        func.set_weights(branch, Some(&weights));
    }
}

/// The one operand of `inst` that is not a constant, if it is a cast, a comparison or a negation.
fn variable_of(func: &Function, inst: Inst) -> Option<Value> {
    match func.view(inst) {
        (Op::Zext | Op::Sext | Op::Trunc, &[x]) => Some(x),
        (Op::Icmp(_) | Op::Xor, &[x, y]) => func.as_constant(y).map(|_| x),
        _ => None,
    }
}

/// The result of such an instruction when its variable is `known`.
fn evaluate(func: &Function, inst: Inst, known: Constant) -> Option<Constant> {
    variable_of(func, inst).filter(|&variable| func.ty(variable) == known.ty())?;
    let others = func.operands(inst)[1..].iter().filter_map(|&other| func.as_constant(other));
    let operands: Vec<_> = [known].into_iter().chain(others).collect();
    func.op(inst).eval(func.ty(func.result(inst)), &operands)?.ok()
}

/// The phi that `value` is computed from, and the instructions between them, the last first.
fn phi_behind(func: &Function, value: Value) -> Option<(Inst, Vec<Inst>)> {
    let mut steps = Vec::new();
    let mut inst = func.def(value)?;
    while func.op(inst) != Op::Phi && steps.len() < 2 * MAX_STEPS {
        steps.push(inst);
        inst = func.def(variable_of(func, inst)?)?;
    }
    (func.op(inst) == Op::Phi).then_some((inst, steps))
}

/// The two-way branch that chooses the edge between two blocks, and the index of that choice.
fn deciding_branch(func: &Function, from: Block, to: Block) -> Option<(Inst, usize)> {
    let (from, to) = match func.successors(from) {
        [_] => (func.single_predecessor(from)?, from),
        _ => (from, to),
    };
    let branch = func.terminator(from).filter(|&inst| func.op(inst) == Op::Br)?;
    Some((branch, func.block_operands(branch).iter().position(|&target| target == to)?))
}
