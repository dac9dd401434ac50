//! Makes a function look at the interrupt flag, so that nothing can run for long without doing so.
//!
//! ```text
//! loop:  …                    loop:  %flag = load volatile i32 @irtool.interrupt
//!        jump loop     =>            br %flag != 0, stop, rest
//!                             rest:  …
//!                                    jump loop
//! ```
//!
//! There is a poll in each cycle of blocks, and before the first call that [needs one](CallOrder). The
//! tightest loops would pay most, and need none: one that steps through memory ends where that does, and so
//! is no worse than a `memset`.

use super::call_order::CallOrder;
use super::stop::stop_if;
use crate::analysis::{Evolution, Loop, Loops};
use crate::ir::{Access, Block, Function, IdSet, Inst, IntCond, Op, Symbol, Symbols, Type};

/// An innermost loop of at most so many iterations needs no poll.
const FEW_ITERATIONS: u64 = 4096;

pub(super) struct Polls {
    pub flag: Symbol,
    /// The address of the [`Stop`](super::stop::Stop).
    pub stop: usize,
    pub order: CallOrder,
}

impl Polls {
    /// `func` is the body of `symbol`, in plain SSA form.
    pub fn insert(&self, func: &mut Function, symbol: Symbol, symbols: &Symbols) {
        let is_long_call = |inst| {
            let needs_poll = |callee| self.order.needs_poll(symbol, callee);
            is_call(func, inst) && func.callee(inst, symbols).is_none_or(needs_poll)
        };
        // Last first, so that splitting a block never moves an instruction twice.
        for next in places(func, is_long_call).into_iter().rev() {
            let flag = func.address(self.flag);
            let mut build = func.before(next);
            let word = build.value(Op::Load(Access::Volatile), Type::I32, &[flag]);
            let is_raised = build.icmp(IntCond::Ne, word, 0);
            let position = std::iter::successors(Some(next), |&inst| func.next_inst(inst))
                .find_map(|inst| func.position(inst));
            stop_if(func, is_raised, next, self.stop, position);
        }
    }
}

/// The instructions before which to poll.
fn places(func: &Function, is_long_call: impl Fn(Inst) -> bool) -> Vec<Inst> {
    let (cfg, tree, loops) = (func.cfg(), func.dom_tree(), func.loops());
    let short: IdSet<Block> =
        loops.iter().filter(|&id| ends_soon(func, &loops, id)).map(|id| loops.header(id)).collect();
    let needs_poll =
        |from, to| cfg.closes_cycle(from, to) && !(short.contains(to) && tree.dominates(to, from));
    let mut places = Vec::new();
    // The blocks at whose end the function has polled.
    let mut polled = IdSet::new();
    for &block in cfg.reverse_postorder() {
        let mut has_polled = tree.idom(block).is_some_and(|above| polled.contains(above));
        let mut is_due = cfg.predecessors(block).iter().any(|&from| needs_poll(from, block));
        for inst in func.block_insts(block).filter(|&inst| func.op(inst) != Op::Phi) {
            // A `longjmp` closes a cycle that no edge shows.
            let may_skip = has_polled && !func.calls_returns_twice();
            if std::mem::take(&mut is_due) || !may_skip && is_long_call(inst) {
                places.push(inst);
                has_polled = true;
            }
        }
        polled.extend(has_polled.then_some(block));
    }
    places
}

/// Whether it is an innermost loop without calls that has few iterations, or steps through memory.
fn ends_soon(func: &Function, loops: &Loops, id: Loop) -> bool {
    let blocks = || loops.blocks(id).iter().copied();
    let is_simple = |block| {
        loops.innermost(block) == Some(id) && !func.block_insts(block).any(|it| is_call(func, it))
    };
    if !blocks().all(is_simple) {
        return false;
    }
    let (evolution, tree) = (Evolution::new(func, loops, id), func.dom_tree());
    let moves_on = |inst| match func.view(inst) {
        (Op::Load(_), &[address]) | (Op::Store(_), &[_, address]) => {
            evolution.affine(address).and_then(|it| it.step.as_int()).is_some_and(|step| step != 0)
        }
        _ => false,
    };
    let leaves_soon = |block| {
        let count = evolution.trip_count_at(block).and_then(|it| it.as_constant());
        count.is_some_and(|count| count <= FEW_ITERATIONS)
    };
    let last = loops.latches(id).iter().copied().reduce(|first, second| {
        tree.common_dominator(first, second).expect("a loop's blocks are reachable")
    });
    let mut always = blocks().filter(|&block| last.is_some_and(|last| tree.dominates(block, last)));
    always.any(|block| func.block_insts(block).any(moves_on) || leaves_soon(block))
}

fn is_call(func: &Function, inst: Inst) -> bool {
    func.op(inst).is_call() || func.op(inst).is_tail_call()
}
