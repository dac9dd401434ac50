//! What the walk knows in a block: what the branches above have settled, and the selects that it has met.

use std::collections::HashMap;
use std::sync::Arc;

use irtool::analysis::DomTree;
use irtool::prelude::*;

/// How many facts one branch may teach.
const MAX_FACTS: usize = 16;

/// What may be known to equal a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    Value(Value),
    Comparison(Op, Value, Value),
    /// A select: its comparison with the operands, and its arms.
    Choice(Op, [Value; 2], [Value; 2]),
}

pub struct Facts {
    tree: Arc<DomTree>,
    block: Block,
    /// Each fact holds where its block dominates. The latest comes last.
    known: HashMap<Subject, Vec<(Block, Value)>>,
}

impl Facts {
    pub fn new(func: &Function) -> Self {
        Self { tree: func.dom_tree(), block: func.entry(), known: HashMap::new() }
    }

    pub fn move_to(&mut self, func: &mut Function, block: Block) {
        if std::mem::replace(&mut self.block, block) == block {
            return;
        }
        let mut pending = Vec::from_iter(settled_on_entry(func, block));
        for _ in 0..MAX_FACTS {
            let Some((value, constant)) = pending.pop() else { break };
            self.learn(Subject::Value(value), constant);
            if func.ty(value) == Type::I1 {
                self.learn_from_condition(
                    func,
                    value,
                    func.as_int(constant) != Some(0),
                    &mut pending,
                );
            }
        }
    }

    fn learn(&mut self, subject: Subject, value: Value) {
        self.known.entry(subject).or_default().push((self.block, value));
    }

    fn learn_from_condition(
        &mut self,
        func: &mut Function,
        condition: Value,
        holds: bool,
        pending: &mut Vec<(Value, Value)>,
    ) {
        let [same, opposite] = [holds, !holds].map(|truth| func.constant(truth));
        let Some((op, &[x, y, ref rest @ ..])) = func.def_view(condition) else { return };
        match (op, holds, rest) {
            (Op::And, true, _) | (Op::Or, false, _) => pending.extend([(x, same), (y, same)]),
            (Op::Xor, ..) if func.as_int(y) == Some(-1) => pending.push((x, opposite)),
            // C's `&&` and `||`.
            (Op::Select, true, &[z]) if z == opposite => pending.extend([(x, same), (y, same)]),
            (Op::Select, false, &[z]) if y == opposite => pending.extend([(x, same), (z, same)]),
            _ => {}
        }
        let Some(negated) = negated(op) else { return };
        for (op, outcome) in [(op, same), (negated, opposite)] {
            self.learn(Subject::Comparison(op, x, y), outcome);
            op.swapped()
                .into_iter()
                .for_each(|op| self.learn(Subject::Comparison(op, y, x), outcome));
        }
        // Equal pointers may belong to different objects.
        let are_equal = Op::Icmp(IntCond::Eq) == if holds { op } else { negated };
        if are_equal && func.ty(x).is_int() && !func.is_register(y) {
            pending.push((x, y));
        }
    }

    /// The walk never returns below a block that it has left, so such facts are dropped for good.
    fn get(&mut self, subject: Subject) -> Option<Value> {
        let facts = self.known.get_mut(&subject)?;
        while facts.pop_if(|(from, _)| !self.tree.dominates(*from, self.block)).is_some() {}
        facts.last().map(|&(_, value)| value)
    }

    /// A phi reads its input at the end of the predecessor.
    pub fn substitute(&mut self, func: &mut Function, inst: Inst) {
        if func.op(inst) != Op::Phi {
            func.map_operands(inst, |func, value| self.constant_for(func, value));
        }
        if func.op(inst).is_terminator() {
            for &next in func.cfg().successors(self.block) {
                for phi in Vec::from_iter(func.phis(next)) {
                    let input = func.phi_input(phi, self.block).expect("it is a predecessor");
                    func.set_phi_input(phi, self.block, self.constant_for(func, input));
                }
            }
        }
    }

    fn constant_for(&mut self, func: &Function, value: Value) -> Value {
        func.is_register(value).then(|| self.get(Subject::Value(value))).flatten().unwrap_or(value)
    }

    /// A value that is known to equal the result of `inst`. A select that has none is noted, and must stay.
    pub fn equal_to(&mut self, func: &Function, inst: Inst) -> Option<Value> {
        match func.view(inst) {
            (op @ (Op::Icmp(_) | Op::Fcmp(_)), &[x, y]) => self.get(Subject::Comparison(op, x, y)),
            (Op::Select, &[condition, if_true, if_false]) => {
                let spellings = spellings(func, condition, [if_true, if_false]);
                let earlier = self.get(spellings[0]);
                for spelling in spellings.into_iter().filter(|_| earlier.is_none()) {
                    self.learn(spelling, func.result(inst));
                }
                earlier
            }
            _ => None,
        }
    }
}

/// The ways to write one select.
fn spellings(func: &Function, condition: Value, [t, f]: [Value; 2]) -> Vec<Subject> {
    let (condition, [t, f]) = match func.def_view(condition) {
        Some((Op::Xor, &[opposite, ones])) if func.as_int(ones) == Some(-1) => (opposite, [f, t]),
        _ => (condition, [t, f]),
    };
    let comparison =
        func.def_view(condition).and_then(|(op, operands)| Some((op, negated(op)?, operands)));
    let Some((op, opposite, &[x, y])) = comparison else {
        return vec![Subject::Choice(Op::Copy, [condition; 2], [t, f])];
    };
    let mut all = vec![(op, [x, y], [t, f]), (opposite, [x, y], [f, t])];
    // In a minimum or maximum of integers, it does not matter which of two equal ones is chosen.
    let orders = matches!(op, Op::Icmp(cond) if !matches!(cond, IntCond::Eq | IntCond::Ne));
    if orders && func.ty(x).is_int() && [[x, y], [y, x]].contains(&[t, f]) {
        all.extend([(op, [y, x], [f, t]), (opposite, [y, x], [t, f])]);
    }
    let both_orders = |(op, [x, y], arms): (Op, [Value; 2], _)| {
        [
            Some(Subject::Choice(op, [x, y], arms)),
            op.swapped().map(|op| Subject::Choice(op, [y, x], arms)),
        ]
    };
    all.into_iter().flat_map(both_orders).flatten().collect()
}

fn negated(op: Op) -> Option<Op> {
    match op {
        Op::Icmp(cond) => Some(Op::Icmp(cond.negated())),
        Op::Fcmp(cond) => Some(Op::Fcmp(cond.negated())),
        _ => None,
    }
}

/// What the only edge into `block` says: a value, and the constant that it is.
fn settled_on_entry(func: &mut Function, block: Block) -> Option<(Value, Value)> {
    let mut edges = func.predecessors(block);
    let from = edges.next().filter(|_| edges.next().is_none())?;
    drop(edges);
    // Searching a long `switch` for each of its cases would be quadratic.
    let index = func.successors(from).iter().take(256).position(|&to| to == block)?;
    match func.view(func.terminator(from)?) {
        (Op::Br, &[condition]) => Some((condition, func.constant(index == 0))),
        (Op::Switch, operands) if index > 0 => Some((operands[0], operands[index])),
        _ => None,
    }
}
