//! The state of a run at some point, as terms.

use std::rc::Rc;

use crate::ir::{Form, Function, IdMap, Op, Value};
use crate::prove::term::{Term, Terms};

/// Memory that other functions can see.
pub(in crate::prove) const MEMORY: usize = 0;
/// Stands for all the effects so far, in their order.
pub(in crate::prove) const WORLD: usize = 1;
/// The number of the loop whose header was passed last.
pub(in crate::prove) const LAST_LOOP: usize = 2;
/// Memory as it was at the start, or as the last call left it.
pub(super) const GIVEN_MEMORY: usize = 3;
const FIXED: usize = 4;

#[derive(Clone)]
pub(in crate::prove) struct State {
    /// Whether control comes here.
    pub guard: Term,
    /// The fixed ones above, the registers that outlive a block, and then the cells of slots. `None` is
    /// a register whose definition does not dominate this point.
    pub variables: Rc<Vec<Option<Term>>>,
}

impl State {
    pub fn get(&self, variable: usize) -> Term {
        self.variables[variable].expect("a definition dominates its uses")
    }

    pub fn set(&mut self, variable: usize, term: Term) {
        if self.variables[variable] != Some(term) {
            Rc::make_mut(&mut self.variables)[variable] = Some(term);
        }
    }

    /// The state that comes by any of these edges, unless there is none.
    pub fn merge(terms: &mut Terms, mut edges: Vec<State>) -> Option<State> {
        if edges.len() < 2 {
            return edges.pop();
        }
        // Both sides must merge in one order, whatever the order of their blocks.
        edges.sort_by_key(|edge| edge.guard);
        let mut inputs = Vec::with_capacity(edges.len());
        let mut merged = |variable: usize| {
            inputs.clear();
            for edge in &edges {
                inputs.push((edge.guard, edge.variables[variable]?));
            }
            Some(terms.merge(&inputs))
        };
        let variables = Rc::new((0..edges[0].variables.len()).map(&mut merged).collect());
        Some(State { guard: terms.or(edges.iter().map(|edge| edge.guard)), variables })
    }
}

/// Which variable holds each register that outlives its block. A vector takes two.
pub(super) struct Registers {
    pub variables: IdMap<Value, Option<usize>>,
    /// The number of the first variable after them.
    pub end: usize,
}

impl Registers {
    pub fn of(func: &Function) -> Self {
        let mut this = Self { variables: IdMap::new(), end: FIXED };
        let results = func.insts().flat_map(|inst| func.results(inst));
        // Outside SSA form, a register may be read and never assigned.
        let operands =
            func.insts().filter(|_| func.form() != Form::Ssa).flat_map(|it| func.operands(it));
        for &value in results.chain(operands).chain(func.params()) {
            if func.is_register(value)
                && this.variables[value].is_none()
                && outlives_block(func, value)
            {
                this.variables[value] = Some(this.end);
                this.end += 1 + usize::from(func.ty(value).is_vector());
            }
        }
        this
    }
}

/// In SSA form, a parameter and the address of a fixed slot never change, and need no variable.
fn outlives_block(func: &Function, value: Value) -> bool {
    let Some(def) = func.def(value) else { return func.form() != Form::Ssa };
    let is_elsewhere = |user| func.block_of(user) != func.block_of(def) || func.op(user) == Op::Phi;
    func.op(def) == Op::Phi
        || func.static_alloca(def).is_none() && func.users(value).any(is_elsewhere)
}
