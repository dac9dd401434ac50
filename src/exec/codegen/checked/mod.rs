//! Checked arithmetic: one machine instruction gives both a result and whether it overflowed.
//!
//! The IR has an instruction for each, and passes move and rewrite the two apart. Here the result is
//! made again just before its test, and that just before what reads it, so no code between them can
//! change the flags. Instruction selection then finds the three in a row.
//!
//! ```text
//!        %o = ssub_overflow i64 %x, 8               %r = sub i64 %x, 8
//!        br %o, fail, fits                  =>      %o = ssub_overflow i64 %x, 8
//! fits:  %r = add i64 %x, -8                        br %o, fail, fits
//! ```

mod comparisons;
mod twins;

use super::Layout;
use super::inst::Bank;
use crate::ir::{Access, Function, Inst, Op, Type, Value};

/// Bounds on the work for one test: the uses of its result, and the instructions after its reader.
const MAX_USES: usize = 256;
const MAX_DISTANCE: usize = 32;

/// An overflow test, and the arithmetic that it is about.
#[derive(Clone, Copy)]
struct Check {
    test: Op,
    operands: [Value; 2],
    /// Whether the condition that it stands for holds if there is no overflow.
    is_negated: bool,
}

impl Check {
    fn operation(self) -> Op {
        tested_operation(self.test).expect("it is an overflow test")
    }
}

/// What has to have a condition in the flags.
#[derive(Clone, Copy)]
struct Reader {
    /// A branch or a `select`. Otherwise the condition's own definition, which keeps it in a register.
    inst: Inst,
    /// The `xor` through which it reads the condition.
    negation: Option<Inst>,
}

/// For plain SSA without critical edges. No block or edge changes.
pub(super) fn pair_with_results(func: &mut Function, layout: &Layout) {
    let is_candidate = |&inst: &Inst| match func.view(inst) {
        (op, &[x, _]) if tested_operation(op).is_some() || comparisons::may_check(func, inst) => {
            fills_register(func, x)
        }
        _ => false,
    };
    let conditions: Vec<_> = func.insts().filter(is_candidate).collect();
    // A result that is made earlier might be kept in a register across a `setjmp`.
    if !conditions.is_empty() && !func.calls_returns_twice() {
        // Last first, while each operand still has the form that `fold` saw.
        conditions.into_iter().rev().for_each(|condition| pair(func, layout, condition));
    }
}

/// If `test` is in a row with its result and its reader: that reader, and the result.
pub(super) fn paired(func: &Function, test: Inst) -> Option<(Inst, Value)> {
    let (operation, operands) = (tested_operation(func.op(test))?, func.operands(test));
    let arithmetic = func.prev_inst(test).filter(|&it| func.view(it) == (operation, operands))?;
    let Reader { inst, negation } = reader(func, test);
    let is_in_row = match negation {
        Some(negation) => {
            [test, negation].map(|it| func.next_inst(it)) == [negation, inst].map(Some)
        }
        None => inst == test || func.next_inst(test) == Some(inst),
    };
    (is_in_row && fills_register(func, operands[0])).then(|| (inst, func.result(arithmetic)))
}

fn pair(func: &mut Function, layout: &Layout, condition: Inst) {
    let reader = reader(func, condition);
    let Some(check) = check_of(func, condition, reader) else { return };
    let is_comparison = check.test != func.op(condition);
    let mut twins = twins::of(func, check);
    twins.retain(|&mut twin| {
        (!is_comparison || comparisons::pays(func, layout, check, twin, reader.inst))
            && can_be_made_at(func, twin, reader.inst, condition)
    });
    let Some(&first) = twins.first() else { return };
    let store = twins.iter().find_map(|&twin| last_store(func, func.result(twin), reader.inst));
    if let Some(store) = store {
        sink_store(func, store, reader.inst);
    }
    let [x, y] = check.operands;
    let position = func.position(first);
    let result = func.before(reader.inst).with_position(position).binary(check.operation(), x, y);
    replace_condition(func, condition, reader, check);
    twins.into_iter().for_each(|twin| func.replace_with_value(twin, result));
}

fn check_of(func: &mut Function, condition: Inst, reader: Reader) -> Option<Check> {
    let operands = func.operands(condition).try_into().ok()?;
    match (func.op(condition), func.op(reader.inst)) {
        (Op::Icmp(cond), Op::Br) => comparisons::as_check(func, cond, operands),
        (Op::Icmp(_), _) => None,
        (test, _) => Some(Check { test, operands, is_negated: false }),
    }
}

/// Makes the test of `check` just before `reader`, which reads that from now on.
fn replace_condition(func: &mut Function, condition: Inst, reader: Reader, check: Check) {
    let [x, y] = check.operands;
    let mut build = func.before(reader.inst);
    let overflows = build.binary(check.test, x, y);
    if reader.inst == condition {
        return func.replace_with_value(condition, overflows);
    }
    let negates = check.is_negated != reader.negation.is_some();
    let read = if negates { build.binary(Op::Xor, overflows, -1) } else { overflows };
    func.set_operand(reader.inst, 0, read);
    reader.negation.into_iter().chain([condition]).for_each(|old| func.remove(old));
}

fn reader(func: &Function, condition: Inst) -> Reader {
    let sole_user = |inst: Inst| {
        let value = func.result(inst);
        func.users(value).next().filter(|_| func.use_count(value) == 1)
    };
    let negation = sole_user(condition).filter(
        |&it| matches!(func.view(it), (Op::Xor, &[_, ones]) if func.as_int(ones) == Some(-1)),
    );
    let last = negation.unwrap_or(condition);
    let reads_flags = |&user: &Inst| match func.view(user) {
        (Op::Br, _) => true,
        (Op::Select, &[read, x, _]) => {
            read == func.result(last) && Bank::of(func.ty(x)) == Bank::Int
        }
        _ => false,
    };
    let is_in_same_loop = |&user: &Inst| {
        let [from, to] = [condition, user].map(|inst| func.block_of(inst));
        from == to || func.loops().innermost(from) == func.loops().innermost(to)
    };
    match sole_user(last).filter(reads_flags).filter(is_in_same_loop) {
        Some(inst) => Reader { inst, negation },
        None => Reader { inst: condition, negation: None },
    }
}

/// Whether every use of `twin` but `condition` comes after the start of `reader`, or can be made to.
fn can_be_made_at(func: &Function, twin: Inst, reader: Inst, condition: Inst) -> bool {
    let (value, home) = (func.result(twin), func.block_of(reader));
    let dominators = func.dom_tree();
    let onward = std::iter::successors(Some(reader), |&inst| func.next_inst(inst));
    let is_late = |user: Inst| match func.block_of(user) {
        _ if func.op(user) == Op::Phi => func
            .phi_inputs(user)
            .all(|(from, input)| input != value || dominators.dominates(home, from)),
        block if block != home => dominators.dominates(home, block),
        _ => onward.clone().take(MAX_DISTANCE).any(|inst| inst == user),
    };
    let store = last_store(func, value, reader);
    func.use_count(value) <= MAX_USES
        && func.users(value).all(|user| user == condition || Some(user) == store || is_late(user))
}

/// The store of `value` that is the last effect before `reader`, if that is a branch.
fn last_store(func: &Function, value: Value, reader: Inst) -> Option<Inst> {
    let before = func.block_insts_rev(func.block_of(reader)).skip(1);
    let last = before.take(MAX_DISTANCE).find(|&inst| !func.effects(inst).is_pure())?;
    let stores = matches!(func.view(last), (Op::Store(Access::Plain), &[it, _]) if it == value);
    (stores && func.op(reader) == Op::Br).then_some(last)
}

/// C's `__builtin_add_overflow` stores the result before the branch. Each side now does that.
fn sink_store(func: &mut Function, store: Inst, branch: Inst) {
    let (value, address) = (func.operands(store)[0], func.operands(store)[1]);
    let position = func.position(store);
    for index in 0..2 {
        let side = func.block_operands(branch)[index];
        func.prepend(side).with_position(position).store(value, address);
    }
    func.remove(store);
}

fn tested_operation(test: Op) -> Option<Op> {
    match test {
        Op::SaddOverflow | Op::UaddOverflow => Some(Op::Add),
        Op::SsubOverflow | Op::UsubOverflow => Some(Op::Sub),
        Op::SmulOverflow | Op::UmulOverflow => Some(Op::Mul),
        _ => None,
    }
}

/// A narrower integer is shifted for its test, so the result would take another instruction anyway.
fn fills_register(func: &Function, value: Value) -> bool {
    matches!(func.ty(value), Type::I32 | Type::I64)
}
