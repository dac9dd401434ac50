//! `sccp`: Wegman and Zadeck, "Constant Propagation with Conditional Branches".
//!
//! ```text
//! loop:  %x = phi i64 [1, entry], [%x, same], [2, other]
//!        %one = icmp eq i64 %x, 1                            =>      loop:  jump same
//!        br %one, same, other
//! ```
//!
//! It assumes that no edge is taken and that every value is a constant, and gives up on each only when
//! it must. So it finds constants that go round a loop, which `fold` cannot.

use std::collections::HashSet;

use irtool::prelude::*;

struct Sccp;

register_pass!(function "sccp", "Propagates constants along the branches that can be taken", Sccp);

/// What is known about a value. It only ever moves down this list.
#[derive(Clone, Copy, Default, PartialEq)]
enum Fact {
    #[default]
    Unseen,
    Always(ValueKind),
    Varies,
}

impl FunctionPass for Sccp {
    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        let Solver { facts, taken, reached, .. } = Solver::solve(func);
        for block in func.block_list().into_iter().filter(|&block| reached.contains(block)) {
            for inst in func.block_inst_list(block) {
                let value = match func.results(inst).first().map(|&result| facts[result]) {
                    Some(Fact::Always(ValueKind::Constant(constant))) => func.constant(constant),
                    Some(Fact::Always(ValueKind::Symbol(symbol))) => func.address(symbol),
                    _ => continue,
                };
                func.replace_with_value(inst, value);
                cx.count("constants found", 1);
            }
            let targets = func.successors(block);
            if targets.iter().any(|&to| !taken.contains(&(block, to)))
                && let Some(&only) = targets.iter().find(|&&to| taken.contains(&(block, to)))
            {
                func.set_terminator(block, Op::Jump, &[], &[only]);
            }
        }
        cx.count("blocks removed", transform::remove_unreachable_blocks(func));
        Ok(())
    }
}

#[derive(Default)]
struct Solver {
    facts: IdMap<Value, Fact>,
    taken: HashSet<(Block, Block)>,
    reached: IdSet<Block>,
    /// The phis that each value reaches by a taken edge. Asking a phi would cost all its inputs.
    feeds: IdMap<Value, Vec<Value>>,
    new_edges: Vec<(Block, Block)>,
    changed: Vec<Value>,
}

impl Solver {
    fn solve(func: &Function) -> Self {
        let mut this = Self::default();
        this.reach(func, func.entry());
        loop {
            if let Some(value) = this.changed.pop() {
                this.tell_users(func, value);
            } else if let Some((from, to)) = this.new_edges.pop() {
                for phi in func.phis(to) {
                    let input = func.phi_input(phi, from).expect("a phi names each predecessor");
                    this.feeds[input].push(func.result(phi));
                    this.lower(func.result(phi), this.fact(func, input));
                }
                this.reach(func, to);
            } else {
                return this;
            }
        }
    }

    fn reach(&mut self, func: &Function, block: Block) {
        if self.reached.insert(block) {
            let plain = func.block_insts(block).filter(|&inst| func.op(inst) != Op::Phi);
            plain.for_each(|inst| self.visit(func, inst));
        }
    }

    fn tell_users(&mut self, func: &Function, value: Value) {
        for index in 0..self.feeds[value].len() {
            self.lower(self.feeds[value][index], self.facts[value]);
        }
        for user in func.users(value).filter(|&user| func.op(user) != Op::Phi) {
            let is_settled =
                func.results(user).first().is_some_and(|&it| self.facts[it] == Fact::Varies);
            if self.reached.contains(func.block_of(user)) && !is_settled {
                self.visit(func, user);
            }
        }
    }

    fn visit(&mut self, func: &Function, inst: Inst) {
        if func.op(inst).is_terminator() {
            let from = func.block_of(inst);
            for &to in self.possible_targets(func, inst) {
                if self.taken.insert((from, to)) {
                    self.new_edges.push((from, to));
                }
            }
        }
        for &result in func.results(inst) {
            self.lower(result, self.evaluate(func, inst));
        }
    }

    fn possible_targets<'f>(&self, func: &'f Function, inst: Inst) -> &'f [Block] {
        let targets = func.block_operands(inst);
        let (op @ (Op::Br | Op::Switch), [x, cases @ ..]) = func.view(inst) else { return targets };
        let Fact::Always(ValueKind::Constant(x)) = self.fact(func, *x) else { return targets };
        let index = match op {
            Op::Br => usize::from(x.bits() == 0),
            _ => cases.iter().position(|&c| func.as_constant(c) == Some(x)).map_or(0, |at| at + 1),
        };
        &targets[index..=index]
    }

    /// A definition dominates its uses, so no operand is unseen by now.
    fn evaluate(&self, func: &Function, inst: Inst) -> Fact {
        let constant = |value| match self.fact(func, value) {
            Fact::Always(ValueKind::Constant(constant)) => Some(constant),
            _ => None,
        };
        let ty = func.ty(func.result(inst));
        let outcome = match func.view(inst) {
            (Op::Copy, &[x]) => return self.fact(func, x),
            (Op::Select, &[condition, x, y]) => {
                return match constant(condition) {
                    Some(known) => self.fact(func, if known.bits() != 0 { x } else { y }),
                    None => self.fact(func, x).meet(self.fact(func, y)),
                };
            }
            (op, &[x]) => constant(x).and_then(|x| op.eval(ty, &[x])),
            (op, &[x, y]) => constant(x).zip(constant(y)).and_then(|(x, y)| op.eval(ty, &[x, y])),
            _ => None,
        };
        match outcome {
            Some(Ok(constant)) => Fact::Always(ValueKind::Constant(constant)),
            _ => Fact::Varies,
        }
    }

    fn fact(&self, func: &Function, value: Value) -> Fact {
        match func.kind(value) {
            ValueKind::Register if func.is_param(value) => Fact::Varies,
            ValueKind::Register => self.facts[value],
            known => Fact::Always(known),
        }
    }

    fn lower(&mut self, register: Value, fact: Fact) {
        let lowered = self.facts[register].meet(fact);
        if std::mem::replace(&mut self.facts[register], lowered) != lowered {
            self.changed.push(register);
        }
    }
}

impl Fact {
    fn meet(self, other: Self) -> Self {
        match (self, other) {
            (Fact::Unseen, fact) | (fact, Fact::Unseen) => fact,
            _ if self == other => self,
            _ => Fact::Varies,
        }
    }
}
