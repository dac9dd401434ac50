//! A worklist solver for any lattice: Kildall, "A Unified Approach to Global Program Optimization".

use std::collections::BTreeSet;

use crate::ir::{Block, Function, IdMap, Inst};

/// A dataflow problem. This one finds the instructions before which a call may have run:
///
/// ```
/// use irtool::analysis::Dataflow;
/// use irtool::prelude::*;
///
/// struct AfterCall;
///
/// impl Dataflow for AfterCall {
///     type State = bool;
///
///     fn boundary(&self, _: &Function) -> bool {
///         false
///     }
///
///     fn join(&self, state: &mut bool, other: &bool) {
///         *state |= other;
///     }
///
///     fn transfer(&self, func: &Function, inst: Inst, state: &mut bool) {
///         *state |= func.op(inst).is_call();
///     }
/// }
///
/// let source = "func @f() {\n call void @f()\n ret\n}";
/// let module = irtool::text::parse(source, "f.ir")?;
/// let func = module.find_function("f").unwrap();
/// let mut states = Vec::new();
/// func.solve(&AfterCall).replay(|_, &state| states.push(state));
/// assert_eq!(states, [false, true]);
/// # Ok::<(), Error>(())
/// ```
///
/// There is no bottom to define: a block has no state until one flows into it. The solver ends if
/// [`join`](Self::join) can change a state only finitely often, so widen there if the lattice is infinite.
pub trait Dataflow {
    /// What is known at one point.
    type State: Clone + PartialEq;

    /// Whether states flow against the edges, as for liveness.
    const IS_BACKWARD: bool = false;

    /// The state at the entry. Going backward: where the function ends, and in a loop that it never leaves.
    fn boundary(&self, func: &Function) -> Self::State;

    /// Makes `state` cover `other` too, where two paths meet.
    fn join(&self, state: &mut Self::State, other: &Self::State);

    /// Takes `state` across an instruction.
    fn transfer(&self, func: &Function, inst: Inst, state: &mut Self::State);

    /// Takes `state` across the edge from one block to its successor. This is the place for what a
    /// branch has settled, and for the inputs of phis.
    #[expect(unused_variables, reason = "the names are for the reader")]
    fn edge(&self, func: &Function, from: Block, to: Block, state: &mut Self::State) {}
}

/// The fixed point of a [`Dataflow`] problem.
pub struct Solution<'a, D: Dataflow> {
    func: &'a Function,
    problem: &'a D,
    /// What flows into each block.
    states: IdMap<Block, Option<D::State>>,
}

impl Function {
    /// Solves a dataflow problem on the reachable blocks.
    pub fn solve<'a, D: Dataflow>(&'a self, problem: &'a D) -> Solution<'a, D> {
        let mut order = self.cfg().reverse_postorder().to_vec();
        if D::IS_BACKWARD {
            order.reverse();
        }
        let mut solution = Solution { func: self, problem, states: IdMap::new() };
        let mut worklist = Worklist::new(&order);
        let is_start = |&&block: &&Block| match D::IS_BACKWARD {
            true => self.successors(block).is_empty(),
            false => block == self.entry(),
        };
        order.iter().filter(is_start).for_each(|&block| solution.start_at(block, &mut worklist));
        solution.settle(&mut worklist);
        // Going backward, nothing has flowed into a loop that never ends.
        for &block in &order {
            if solution.states[block].is_none() {
                solution.start_at(block, &mut worklist);
                solution.settle(&mut worklist);
            }
        }
        solution
    }
}

impl<D: Dataflow> Solution<'_, D> {
    /// The state that flows into a reachable block: at its top, or going backward at its bottom.
    pub fn entering(&self, block: Block) -> Option<&D::State> {
        self.states[block].as_ref()
    }

    /// The state that flows out of its other end.
    pub fn leaving(&self, block: Block) -> Option<D::State> {
        self.across(block, |_, _| {})
    }

    /// Shows each reachable instruction with the state that flows into it.
    pub fn replay(&self, mut visit: impl FnMut(Inst, &D::State)) {
        self.func.blocks().for_each(|block| _ = self.across(block, &mut visit));
    }

    fn across(&self, block: Block, mut visit: impl FnMut(Inst, &D::State)) -> Option<D::State> {
        let mut state = self.states[block].clone()?;
        let step = |inst| {
            visit(inst, &state);
            self.problem.transfer(self.func, inst, &mut state);
        };
        match D::IS_BACKWARD {
            true => self.func.block_insts_rev(block).for_each(step),
            false => self.func.block_insts(block).for_each(step),
        }
        Some(state)
    }

    fn start_at(&mut self, block: Block, worklist: &mut Worklist) {
        self.states[block] = Some(self.problem.boundary(self.func));
        worklist.push(block);
    }

    fn settle(&mut self, worklist: &mut Worklist) {
        let cfg = self.func.cfg();
        while let Some(block) = worklist.pop() {
            let Some(leaving) = self.leaving(block) else { continue };
            let onward =
                if D::IS_BACKWARD { cfg.predecessors(block) } else { cfg.successors(block) };
            for &next in onward.iter().filter(|&&next| cfg.is_reachable(next)) {
                let (from, to) = if D::IS_BACKWARD { (next, block) } else { (block, next) };
                let mut arriving = leaving.clone();
                self.problem.edge(self.func, from, to, &mut arriving);
                if self.absorb(next, arriving) {
                    worklist.push(next);
                }
            }
        }
    }

    /// Says whether the block's state has changed.
    fn absorb(&mut self, block: Block, arriving: D::State) -> bool {
        let Some(state) = &mut self.states[block] else {
            self.states[block] = Some(arriving);
            return true;
        };
        let before = state.clone();
        self.problem.join(state, &arriving);
        *state != before
    }
}

/// Hands out blocks in a fixed order, so that most are visited after all that flows into them.
struct Worklist<'a> {
    order: &'a [Block],
    ranks: IdMap<Block, usize>,
    pending: BTreeSet<usize>,
}

impl<'a> Worklist<'a> {
    fn new(order: &'a [Block]) -> Self {
        let mut ranks = IdMap::new();
        order.iter().enumerate().for_each(|(rank, &block)| ranks[block] = rank);
        Self { order, ranks, pending: BTreeSet::new() }
    }

    fn push(&mut self, block: Block) {
        self.pending.insert(self.ranks[block]);
    }

    fn pop(&mut self) -> Option<Block> {
        self.pending.pop_first().map(|rank| self.order[rank])
    }
}
