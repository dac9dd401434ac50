//! Copies a callee's body into the place of a call.

use irtool::ir::{Inlining, Passing};
use irtool::prelude::*;
use irtool::transform::demote_tail_call;

use super::unwind::Outer;

/// A slot larger than this is worth sharing. The others mostly become registers.
const SMALL_SLOT: u64 = 8;

/// The callee's tail calls stay what they are if `call` is one. If it is not, they become plain calls:
/// they then return to the frame that the callee would have returned to, so no more stack is taken.
pub fn splice(caller: &mut Function, call: Inst, callee: &Function, symbols: &Symbols) {
    if caller.op(call).is_tail_call() || callee.tail_calls().next().is_none() {
        let call = demote_tail_call(caller, call, symbols);
        return copy_body(caller, call, callee, symbols);
    }
    let mut plain = callee.clone();
    callee.tail_calls().for_each(|inst| _ = demote_tail_call(&mut plain, inst, symbols));
    copy_body(caller, call, &plain, symbols);
}

fn copy_body(caller: &mut Function, call: Inst, callee: &Function, symbols: &Symbols) {
    let outer = Outer::detach(caller, call);
    let mut values = IdMap::<Value, Option<Value>>::new();
    for (index, &param) in callee.params().iter().enumerate() {
        values[param] = Some(argument(caller, call, callee, index));
    }
    let cfg = callee.cfg();
    let reachable = || callee.blocks().filter(|&block| cfg.is_reachable(block));
    // The callee's entry has no predecessors, so it can go on where the caller's block left off. And if
    // only one block returns, the caller's can go on where that left off.
    let head = caller.block_of(call);
    let only_exit = only_exit(callee, reachable());
    let is_straight = only_exit == Some(callee.entry());
    let tail = if is_straight { head } else { caller.split_block(call) };
    let mut blocks = IdMap::filled(head);
    let mut last = head;
    for block in reachable().skip(1) {
        if Some(block) != only_exit {
            last = caller.add_block_after(last);
        }
        blocks[block] = if Some(block) == only_exit { tail } else { last };
        caller.set_block_name(blocks[block], callee.block_name(block).unwrap_or(""));
    }
    if !is_straight {
        caller.remove(caller.terminator(head).expect("a split block jumps to its other half"));
    }

    let inlining = caller.note_inlining(call, callee);
    let mut copier = Copier {
        caller,
        callee,
        call,
        inlining,
        values,
        blocks,
        operands: Vec::with_capacity(8),
        targets: Vec::new(),
        results: Vec::with_capacity(4),
    };
    for slot in unmarked_slots(callee) {
        let slot = copier.value(slot);
        end_of_copies(copier.caller, head, call).effect(Op::LifetimeStart, &[slot]);
        copier.caller.after(call).effect(Op::LifetimeEnd, &[slot]);
    }
    let (mut returns, mut copies) = (Vec::new(), Vec::new());
    for block in reachable() {
        for inst in callee.block_insts(block) {
            let copy = copier.copy(inst, |from| cfg.is_reachable(from));
            copies.extend(copy.filter(|_| outer.is_some()));
            if matches!(callee.op(inst), Op::Ret) {
                if only_exit.is_none() {
                    copier.caller.append(copier.blocks[block]).jump(tail);
                }
                returns.push((copier.blocks[block], copier.operands.clone()));
            }
        }
    }

    let results = caller.results(call)[..callee.signature().results().len()].to_vec();
    for (index, result) in results.into_iter().enumerate() {
        let inputs: Vec<_> = returns.iter().map(|(from, values)| (*from, values[index])).collect();
        let ty = caller.ty(result);
        let value = match inputs[..] {
            [] => caller.constant(Constant::zero(ty)),
            // Moving the uses to an argument, call after call down a chain, would be quadratic.
            [(_, only)] if caller.operands(call).contains(&only) => {
                caller.before(call).unary(Op::Copy, only)
            }
            [(_, only)] => only,
            _ => caller.before(call).phi(ty, &inputs),
        };
        caller.name_after(value, result);
        caller.replace_all_uses(result, value);
    }
    caller.remove(call);
    if let Some(outer) = outer {
        outer.attach(caller, &copies, symbols);
    }
}

/// The one among `blocks` that returns, if there is just one.
fn only_exit(callee: &Function, blocks: impl Iterator<Item = Block>) -> Option<Block> {
    let returns = |&block: &Block| {
        callee.terminator(block).is_some_and(|it| matches!(callee.op(it), Op::Ret))
    };
    let mut exits = blocks.filter(returns);
    exits.next().filter(|_| exits.next().is_none())
}

fn end_of_copies(caller: &mut Function, block: Block, call: Inst) -> Builder<'_> {
    if caller.block_of(call) == block { caller.before(call) } else { caller.append(block) }
}

/// The large slots that live as long as the call, which the caller must be told.
fn unmarked_slots(callee: &Function) -> impl Iterator<Item = Value> {
    let is_large = |&inst: &Inst| callee.static_alloca(inst).is_some_and(|it| it.0 > SMALL_SLOT);
    let slots = callee.slots().filter(is_large).map(|inst| callee.result(inst));
    slots.filter(|&slot| callee.users(slot).all(|user| callee.op(user) != Op::LifetimeStart))
}

/// What the callee finds in a parameter: the argument, or a copy of the bytes that it points to.
fn argument(caller: &mut Function, call: Inst, callee: &Function, index: usize) -> Value {
    let arg = caller.call_args(call)[index];
    let Passing::ByVal { size, align } = callee.signature().params()[index].passing else {
        return arg;
    };
    let is_large = u64::from(size) > SMALL_SLOT;
    let size = caller.int(Type::I64, size.into());
    let copy = caller.prepend(caller.entry()).alloca_bytes(size, align);
    if is_large {
        caller.before(call).effect(Op::LifetimeStart, &[copy]);
        caller.after(call).effect(Op::LifetimeEnd, &[copy]);
    }
    caller.before(call).effect(Op::Memcpy, &[copy, arg, size]);
    copy
}

struct Copier<'a> {
    caller: &'a mut Function,
    callee: &'a Function,
    call: Inst,
    inlining: Inlining,
    values: IdMap<Value, Option<Value>>,
    blocks: IdMap<Block, Block>,
    /// The parts of the latest instruction.
    operands: Vec<Value>,
    targets: Vec<Block>,
    results: Vec<Value>,
}

impl Copier<'_> {
    /// Copies any instruction but `ret`, of which it only translates the operands.
    fn copy(&mut self, inst: Inst, is_reachable: impl Fn(Block) -> bool) -> Option<Inst> {
        let callee = self.callee;
        let (op, blocks) = (callee.op(inst), callee.block_operands(inst));
        self.operands.clear();
        for (index, &operand) in callee.operands(inst).iter().enumerate() {
            if !matches!(op, Op::Phi) || is_reachable(blocks[index]) {
                let value = self.value(operand);
                self.operands.push(value);
            }
        }
        self.targets.clear();
        for &block in blocks.iter().filter(|&&it| is_reachable(it)) {
            self.targets.push(self.blocks[block]);
        }
        self.results.clear();
        for &result in callee.results(inst) {
            let value = self.value(result);
            self.results.push(value);
        }
        let op = self.caller.import_op(op, callee);
        let block = self.blocks[callee.block_of(inst)];
        let mut build = match op {
            Op::Ret => return None,
            Op::Alloca(..) => self.caller.prepend(self.caller.entry()),
            _ => end_of_copies(self.caller, block, self.call),
        };
        build.with_position(self.inlining.position(callee.position(inst)));
        let copy = build.inst(op, &self.operands, &self.targets, &self.results);
        self.caller.set_hints(copy, callee.hints(inst));
        Some(copy)
    }

    #[inline]
    fn value(&mut self, value: Value) -> Value {
        self.values[value].unwrap_or_else(|| self.add_value(value))
    }

    fn add_value(&mut self, value: Value) -> Value {
        *self.values[value].insert(match self.callee.kind(value) {
            ValueKind::Constant(constant) => self.caller.constant(constant),
            ValueKind::Symbol(symbol) => self.caller.address(symbol),
            _ => {
                let register = self.caller.add_register(self.callee.ty(value));
                self.caller.set_value_name(register, self.callee.value_name(value).unwrap_or(""));
                register
            }
        })
    }
}
