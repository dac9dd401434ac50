//! Tries small numbers before the solver, which can take seconds to see that `x / 3` is not `x >> 1`.

use smallvec::SmallVec;

use super::{Cone, Kind, Sort, Term, Terms, evaluate};
use crate::ir::Constant;

/// In the order in which a reader likes them.
const NUMBERS: [i64; 9] = [0, 1, -1, 2, -2, 3, -3, 4, 7];
const MAX_TRIALS: usize = 400;
const MAX_TERMS: usize = 200;

impl Terms<'_> {
    /// Values for the leaves of `cone` on which all `facts` hold. Gives up on all but plain arithmetic.
    pub fn witness(&self, cone: &Cone, facts: &[Term]) -> Option<Vec<(Term, u64)>> {
        let is_leaf =
            |it: &Term| cone.cut.contains(*it) || matches!(self.node(*it).kind, Kind::Variable(..));
        let is_known = |it: &Term| {
            let is_opaque =
                matches!(self.node(*it).kind, Kind::Unknown(_) | Kind::Address(_) | Kind::Load);
            self.sort(*it) != Sort::Memory && (is_leaf(it) || !is_opaque)
        };
        if cone.terms.len() > MAX_TERMS || !cone.terms.iter().all(is_known) {
            return None;
        }
        let place = |term: Term| cone.terms.partition_point(|&other| other < term);
        let leaves: Vec<_> = cone.terms.iter().copied().filter(is_leaf).collect();
        let mut values = vec![0; cone.terms.len()];
        choices(leaves.len()).take(MAX_TRIALS).find_map(|numbers| {
            for (&leaf, number) in leaves.iter().zip(numbers) {
                values[place(leaf)] = Constant::int(self.ty(leaf), number).bits();
            }
            for (index, &term) in cone.terms.iter().enumerate().filter(|(_, it)| !is_leaf(it)) {
                values[index] = self.compute(term, |operand| values[place(operand)]);
            }
            let holds = facts.iter().all(|&fact| values[place(fact)] == 1);
            holds.then(|| leaves.iter().map(|&leaf| (leaf, values[place(leaf)])).collect())
        })
    }

    fn compute(&self, term: Term, value: impl Fn(Term) -> u64) -> u64 {
        match self.view(term) {
            (Kind::Constant(bits), _) => bits,
            (Kind::Op(op), operands) => {
                let typed: SmallVec<[_; 3]> =
                    operands.iter().map(|&it| (self.ty(it), value(it))).collect();
                evaluate(op, self.ty(term), &typed)
            }
            (Kind::And, operands) => operands.iter().all(|&it| value(it) == 1).into(),
            (Kind::Or, operands) => operands.iter().any(|&it| value(it) == 1).into(),
            (Kind::Merge, &[guard, x, y]) => value(if value(guard) == 1 { x } else { y }),
            _ => unreachable!("the cone is plain arithmetic"),
        }
    }
}

/// The lists of so many numbers: first those of only the first number, then those of the first two, and so on.
fn choices(count: usize) -> impl Iterator<Item = Vec<i64>> {
    (1..=NUMBERS.len()).flat_map(move |base| {
        let total = base.saturating_pow(count as u32).min(MAX_TRIALS);
        (0..total).map(move |mut rest| {
            let digit = |_| {
                let digit = rest % base;
                rest /= base;
                NUMBERS[digit]
            };
            (0..count).map(digit).collect()
        })
    })
}
