//! `cse`: replaces an expression by an equal one that dominates it.
//!
//! ```text
//! %a = add i64 %x, %y
//! store i64 %a, %p                 %a = add i64 %x, %y
//! %b = add i64 %y, %x       =>     store i64 %a, %p
//! %c = load i64 %p                 %d = mul i64 %a, %a
//! %d = mul i64 %b, %c
//! ```
//!
//! A walk down the dominator tree keeps a table of what the blocks above have computed: Briggs, Cooper
//! and Simpson, "Value Numbering". A load is an expression too, with the state of memory as one more
//! operand. Each write starts a new state, and so does a join that a write can reach on the way from
//! its dominator.

use std::collections::HashMap;

use irtool::analysis::{Cfg, ScopedMap, Visit};
use irtool::prelude::*;

struct Cse;

register_pass!(function "cse", "Reuses equal expressions and loads that dominate", Cse);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Expression {
    op: Op,
    ty: Type,
    operands: [Option<Value>; 3],
    memory: Option<Memory>,
}

/// A long list of operands is named after the first value that was made from it.
type Lists = HashMap<Vec<Value>, Value>;

/// A state of memory, named after the place where it began.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Memory {
    AtTopOf(Block),
    After(Inst),
}

impl FunctionPass for Cse {
    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        eliminate(func, cx, |_, _| false);
        Ok(())
    }
}

/// `simplify` sees each instruction first, and says whether it has removed it.
pub(super) fn eliminate(
    func: &mut Function,
    cx: &mut Context,
    mut simplify: impl FnMut(&mut Function, Inst) -> bool,
) {
    let writes = |block: &Block| func.block_insts(*block).any(|inst| changes_memory(func, inst));
    let writers: IdSet<Block> = func.blocks().filter(writes).collect();
    let mut memory_at_bottom = IdMap::filled(Memory::AtTopOf(func.entry()));
    let mut known = ScopedMap::new();
    let mut lists = Lists::new();
    let tree = func.dom_tree();
    let cfg = func.cfg();
    for visit in tree.walk() {
        let Visit::Enter(block) = visit else {
            known.leave();
            continue;
        };
        known.enter();
        let mut memory = match tree.idom(block) {
            Some(idom) if is_write_free(&cfg, &writers, idom, block) => memory_at_bottom[idom],
            _ => Memory::AtTopOf(block),
        };
        for inst in func.block_inst_list(block) {
            if simplify(func, inst) {
                continue;
            } else if changes_memory(func, inst) {
                memory = Memory::After(inst);
            }
            let Some((expression, value)) = provides(func, inst, memory, &mut lists) else {
                continue;
            };
            let first = *known.get_or_insert(expression, value);
            if first != value {
                func.replace_with_value(inst, first);
                cx.count(if expression.memory.is_some() { "loads" } else { "expressions" }, 1);
            }
        }
        memory_at_bottom[block] = memory;
    }
}

/// After a lifetime marker a slot may hold anything, and so also what it held before.
fn changes_memory(func: &Function, inst: Inst) -> bool {
    func.effects(inst).writes_memory() && !func.op(inst).is_lifetime_marker()
}

/// The expression whose value is at hand after `inst`, and that value.
fn provides(
    func: &Function,
    inst: Inst,
    memory: Memory,
    lists: &mut Lists,
) -> Option<(Expression, Value)> {
    let effects = func.effects(inst);
    let (op, operands, value) = match (func.view(inst), func.results(inst)) {
        // A store provides the load that would read it back, in the same type.
        ((Op::Store(Access::Plain), [value, address @ ..]), _) => {
            (Op::Load(Access::Plain), address, *value)
        }
        // A division that dominates has not trapped, so its twin would not either.
        ((op, operands), &[result]) if effects.is_pure() || op.is_division() => {
            (op, operands, result)
        }
        ((op, operands), &[result]) if effects.reads_memory() && effects.is_removable() => {
            (op, operands, result)
        }
        _ => return None,
    };
    let (op, operands) = match (op.swapped(), operands) {
        (Some(swapped), &[x, y]) if x > y => (swapped, [Some(y), Some(x), None]),
        _ if matches!(op, Op::Vector | Op::Shuffle) => {
            (op, [Some(*lists.entry(operands.to_vec()).or_insert(value)), None, None])
        }
        (_, [_, _, _, _, ..]) => return None,
        _ => (op, std::array::from_fn(|index| operands.get(index).copied())),
    };
    let memory = (effects.reads_memory() || effects.writes_memory()).then_some(memory);
    Some((Expression { op, ty: func.ty(value), operands, memory }, value))
}

/// Whether no path from the bottom of `idom` to the top of `block` writes memory. Gives up on a long
/// search, to keep the pass linear.
fn is_write_free(cfg: &Cfg, writers: &IdSet<Block>, idom: Block, block: Block) -> bool {
    const LIMIT: usize = 32;
    let mut between = Vec::new();
    let mut next = Some(block);
    for done in 0.. {
        let Some(current) = next else { break };
        for &from in cfg.predecessors(current) {
            if from != idom && cfg.is_reachable(from) && !between.contains(&from) {
                if writers.contains(from) || between.len() == LIMIT {
                    return false;
                }
                between.push(from);
            }
        }
        next = between.get(done).copied();
    }
    true
}
