//! Brings a function into the narrow form that instruction selection takes: plain SSA, all reachable,
//! every switch a jump table, no critical edges, a landing pad for each `invoke`, and no register live across a `setjmp`.

use super::switch::lower_switches;
use super::{Convention, Machine, Options};
use crate::ir::{Block, Function, Inst, Op, Passing, Symbols, Type};
use crate::transform::{self, floats};

/// The alignment that the stack has, and so the most that a slot gets for free.
pub(super) const STACK_ALIGN: u32 = 16;

/// The `add`s and `ptradd`s of a block, in order.
type Sums = smallvec::SmallVec<[Inst; 16]>;

pub(super) fn prepare(func: &mut Function, symbols: &Symbols, options: Options) {
    transform::expand_fused(func);
    transform::remove_unreachable_blocks(func);
    transform::to_ssa(func);
    if options.sibling_calls {
        super::sibling_calls::make_jumps(func, symbols, options.machine.convention());
        transform::remove_unreachable_blocks(func);
    }
    transform::share_slots(func);
    for block in func.block_list() {
        prepare_block(func, block, symbols, options.machine);
    }
    // The types that handlers name are numbered once, so no `invoke` may go after that.
    lower_switches(func);
    super::handlers::prepare(func, symbols);
    transform::setjmp::save_all(func);
    super::shrink_wrap::separate_returns(func);
    transform::split_critical_edges(func);
}

/// Makes the edits that stay within one block.
fn prepare_block(func: &mut Function, block: Block, symbols: &Symbols, machine: Machine) {
    let mut sums = Sums::new();
    let mut next = func.first_inst(block);
    while let Some(inst) = next {
        next = func.next_inst(inst);
        match func.op(inst) {
            Op::Add | Op::Ptradd => sums.push(inst),
            Op::Alloca(align, _) if align > STACK_ALIGN => align_by_hand(func, inst, align),
            Op::Br => settle_branch(func, inst, &mut sums),
            Op::Jump => sink_steps(func, inst, &mut sums),
            Op::Ret if machine.convention() == Convention::SystemV => {
                return_result_pointer(func, inst)
            }
            _ if floats::is_expandable(func, inst) && !machine.supports(func, inst, symbols) => {
                floats::expand(func, inst)
            }
            _ => {}
        }
    }
}

/// Allocates more than was asked for, and rounds the address up.
fn align_by_hand(func: &mut Function, alloca: Inst, align: u32) {
    let (size, slack) = (func.operands(alloca)[0], i64::from(align - 1));
    let known = func.as_int(size);
    let mut build = func.before(alloca);
    // A size too large for any stack must not wrap around to a small one.
    let padded = match known {
        Some(size) => build.int(Type::I64, (size as u64).saturating_add(slack as u64) as i64),
        None => {
            let (sum, wraps) =
                (build.binary(Op::Add, size, slack), build.binary(Op::UaddOverflow, size, slack));
            build.select(wraps, size, sum)
        }
    };
    let start = build.alloca_bytes(padded, STACK_ALIGN);
    let number = build.cast(Op::Ptrtoint, start, Type::I64);
    let above = build.binary(Op::Add, number, slack);
    let rounded = build.binary(Op::And, above, !slack);
    func.rewrite(alloca, Op::Inttoptr, &[rounded]);
}

/// The System V ABI wants the `sret` pointer back, like a result.
fn return_result_pointer(func: &mut Function, ret: Inst) {
    let has_sret = func.signature().params().first().is_some_and(|it| it.passing == Passing::Sret);
    if has_sret && func.operands(ret).is_empty() {
        func.rewrite(ret, Op::Ret, &[func.params()[0]]);
    }
}

fn settle_branch(func: &mut Function, branch: Inst, sums: &mut Sums) {
    match *func.block_operands(branch) {
        [first, second] if first == second => {
            func.set_terminator(func.block_of(branch), Op::Jump, &[], &[first]);
        }
        _ => sink_steps(func, branch, sums),
    }
}

/// Moves each `i + 1` that only the next iteration needs to the end of its block. Then `i` is dead by
/// the time it is made, and the two can share a register.
fn sink_steps(func: &mut Function, terminator: Inst, sums: &mut Sums) {
    let block = func.block_of(terminator);
    let condition = func.operands(terminator).first().filter(|&&value| func.use_count(value) == 1);
    let compare = condition.and_then(|&value| func.def(value));
    let compare =
        compare.filter(|&inst| func.block_of(inst) == block && func.is_speculatable(inst));
    let is_late = |user: Inst| matches!(func.op(user), Op::Phi) || Some(user) == compare;
    sums.retain(|&mut sum| {
        !func.is_register(func.operands(sum)[1]) && func.users(func.result(sum)).all(is_late)
    });
    for &inst in sums.iter().chain(&compare) {
        func.move_before(inst, terminator);
    }
}
