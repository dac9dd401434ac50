//! Judges the most common edits by looking only at what they touch.

use std::cell::LazyCell;

use super::Verifier;
use crate::ir::{Block, Form, Function, Inst, Op, Symbols, Value};

impl Function {
    /// Whether this function, which was valid, is sure to be so after it has lost the `removed` instructions and the
    /// `changed` ones have got other operands. If not, only [`verify`](Self::verify) can tell.
    pub(crate) fn is_still_valid(
        &self,
        symbols: &Symbols,
        removed: &[Inst],
        changed: &[Inst],
    ) -> bool {
        let is_spare = |&inst: &Inst| {
            !self.op(inst).is_terminator()
                && self.results(inst).iter().all(|&it| self.use_count(it) == 0)
        };
        if self.form() != Form::Ssa || !removed.iter().all(is_spare) {
            return false;
        }
        let verifier = Verifier { func: self, symbols, has_odd_symbol: true };
        // Past so many steps, looking at the whole function is quicker.
        let (mut steps, tree) = (4 * self.inst_bound(), LazyCell::new(|| self.dom_tree()));
        let dominates = |a, b| a == self.entry() || tree.dominates(a, b);
        let is_sound = |&inst: &Inst| {
            let mut operands = self.operands(inst).iter().enumerate();
            spend(&mut steps, self.operands(inst).len())
                && verifier.check_types(inst).is_ok()
                && operands.all(|(index, &value)| {
                    self.is_available(value, (inst, index), dominates, &mut steps)
                })
        };
        let has_invoke = changed.iter().any(|&inst| matches!(self.op(inst), Op::Invoke(..)));
        changed.iter().filter(|&&inst| self.has_inst(inst)).all(is_sound)
            && (!has_invoke || verifier.check_personalities().is_ok())
    }

    fn is_available(
        &self,
        value: Value,
        (user, index): (Inst, usize),
        dominates: impl Fn(Block, Block) -> bool,
        steps: &mut usize,
    ) -> bool {
        let Some(def) = self.def(value) else {
            return !self.is_register(value) || self.is_param(value);
        };
        let (home, block) = (self.block_of(def), self.block_of(user));
        if self.is_phi(user) {
            dominates(home, self.block_operands(user)[index])
        } else if home != block {
            dominates(home, block)
        } else {
            let earlier = std::iter::successors(self.prev_inst(user), |&inst| self.prev_inst(inst));
            earlier.take_while(|_| spend(steps, 1)).any(|inst| inst == def)
        }
    }
}

fn spend(steps: &mut usize, amount: usize) -> bool {
    steps.checked_sub(amount).map(|rest| *steps = rest).is_some()
}

#[cfg(all(test, feature = "passes"))]
mod tests {
    use crate::ir::{Id, Value};
    use crate::pass::Pipeline;

    #[test]
    fn what_it_accepts_the_verifier_does() {
        let (mut random, mut verdicts) = (fastrand::Rng::with_seed(1), [0; 2]);
        for seed in 0..20 {
            let mut module = crate::unstable::random_module(seed);
            Pipeline::parse("sroa").unwrap().run(&mut module).unwrap();
            for (_, original) in module.functions().flat_map(|it| [it; 40]) {
                let mut func = original.clone();
                let inst = random.choice(func.inst_list()).unwrap();
                let value = Value::from_index(random.usize(..func.value_bound()));
                let is_accepted =
                    match random.choice(0..func.operands(inst).len()).filter(|_| random.bool()) {
                        Some(index) => {
                            func.set_operand(inst, index, value);
                            func.is_still_valid(module.symbols(), &[], &[inst])
                        }
                        None => {
                            func.remove(inst);
                            func.is_still_valid(module.symbols(), &[inst], &[])
                        }
                    };
                assert!(!is_accepted || func.verify(module.symbols()).is_ok(), "seed {seed}");
                verdicts[usize::from(is_accepted)] += 1;
            }
        }
        assert!(verdicts.iter().all(|&count| count > 100), "{verdicts:?}");
    }
}
