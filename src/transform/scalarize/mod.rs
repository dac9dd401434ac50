//! Vector instructions, written out lane by lane. This is the definition of what they mean.
//!
//! Each instruction becomes `extract`s, scalar code and a `vector`. Where an `extract` reads a `vector`,
//! the lane is then passed directly, and so both go.
//!
//! ```text
//! %s = splat i64x2 %x                %v0 = extract i64x2 %v, 0
//! %t = add i64x2 %v, %s       =>     %v1 = extract i64x2 %v, 1
//! %r = reduce xor i64x2 %t           %t0 = add i64 %v0, %x
//!                                    %t1 = add i64 %v1, %x
//!                                    %r = xor i64 %t0, %t1
//! ```

mod lanes;
mod registers;
mod signatures;
mod variadic;
#[cfg(feature = "exec")]
mod words;

use lanes::Scalars;
pub(crate) use signatures::{split_signature, without_vectors};
#[cfg(feature = "exec")]
pub(crate) use words::to_words;

use crate::ir::{Constant, Form, Function, Inst, Lanes, Op, Value};

/// Replaces the vector instructions by scalar ones. Works in any form, and takes linear time.
///
/// Vectors remain only where they cross a call: a `vector` makes each argument or returned value,
/// and `extract` reads each parameter or result of a call.
pub fn scalarize(func: &mut Function) {
    if !mentions_vectors(func) {
        return;
    }
    if func.form() == Form::Ssa {
        // Only then is it safe to read a lane in place of its vector.
        super::setjmp::save_changing(func);
    }
    scalarize_where(func, |_, _| true);
    if func.form() != Form::Ssa {
        registers::split_registers(func);
    }
    for inst in func.inst_list() {
        if let Some(align) = vector_slot(func.op(inst)) {
            func.set_op(inst, Op::Alloca(align, None));
        }
    }
}

/// Whether a vector type is written anywhere in `func`.
pub(crate) fn mentions_vectors(func: &Function) -> bool {
    func.has_vectors() || func.insts().any(|inst| vector_slot(func.op(inst)).is_some())
}

/// The alignment of an `alloca` that is written with a vector type.
fn vector_slot(op: Op) -> Option<u32> {
    match op {
        Op::Alloca(align, Some(ty)) if ty.is_vector() => Some(align),
        _ => None,
    }
}

/// The lanes that a vector instruction gives, or its one scalar, if it is pure and all lanes of its
/// operands are constants. It does for vectors what [`Op::eval`] does for scalars.
pub fn evaluate_lanes(func: &mut Function, inst: Inst) -> Option<Vec<Constant>> {
    let is_known =
        |&it: &Value| func.as_constant(it).is_some() || func.constant_lanes(it).is_some();
    let is_fixed = func.is_speculatable(inst) && func.operands(inst).iter().all(is_known);
    let lanes = (is_fixed && func.is_vector_inst(inst)).then(|| compute_lanes(func, inst))?;
    lanes.into_iter().map(|lane| func.as_constant(lane)).collect()
}

/// Replaces the vector instructions that `is_chosen` by `extract`s, scalar code and a `vector`.
/// It is asked about all of them before the first is replaced.
pub(crate) fn scalarize_where(func: &mut Function, is_chosen: impl Fn(&Function, Inst) -> bool) {
    if !func.has_vectors() {
        return;
    }
    let mut chosen = definitions_first(func);
    chosen.retain(|&inst| func.is_vector_inst(inst) && is_chosen(func, inst));
    let mut phis = Vec::new();
    for inst in chosen {
        match func.op(inst) {
            Op::Phi => phis.push(inst),
            _ => expand(func, inst),
        }
    }
    split_phis(func, &phis);
    let insts = definitions_first(func);
    insts.iter().for_each(|&inst| forward_lane(func, inst));
    for inst in insts {
        if func.has_inst(inst) && func.op(inst) == Op::Vector && func.is_dead(inst) {
            func.remove(inst);
        }
    }
}

/// The instructions, in an order in which few are met before their operands.
fn definitions_first(func: &Function) -> Vec<Inst> {
    let cfg = func.cfg();
    let unreachable = func.blocks().filter(|&block| !cfg.is_reachable(block));
    let blocks = cfg.reverse_postorder().iter().copied().chain(unreachable);
    blocks.flat_map(|block| func.block_insts(block)).collect()
}

fn expand(func: &mut Function, inst: Inst) {
    match func.view(inst) {
        (Op::Vector, _) => {}
        (Op::Extract(_), &[vector]) if func.is_register(vector) => {}
        (op, _) if op.is_call() || op.is_terminator() => spell_out_constants(func, inst),
        _ => {
            let lanes = compute_lanes(func, inst);
            match *func.results(inst) {
                [] => func.remove(inst),
                [result] if func.ty(result).is_vector() => func.rewrite(inst, Op::Vector, &lanes),
                _ if func.form() == Form::Ssa => replace(func, inst, lanes[0]),
                _ => func.rewrite(inst, Op::Copy, &lanes),
            }
        }
    }
}

/// Inserts the scalar code for `inst` before it, and gives the lanes of its result. Operands that
/// are constant give constants, and no code.
fn compute_lanes(func: &mut Function, inst: Inst) -> Lanes {
    let (op, operands) = (func.op(inst), func.operands(inst).to_vec());
    let result = func.results(inst).first().map(|&result| func.ty(result));
    let mut scalars = Scalars(func.before(inst));
    let operands: Vec<_> = operands.iter().map(|&operand| scalars.lanes_of(operand)).collect();
    match result {
        Some(ty) => scalars.compute(op, ty, &operands),
        None => {
            scalars.store(op, &operands[0], operands[1][0]);
            Lanes::new()
        }
    }
}

/// Gives a call or a `ret` a `vector` in place of each vector constant.
fn spell_out_constants(func: &mut Function, inst: Inst) {
    func.map_operands(inst, |func, operand| {
        let ty = func.ty(operand);
        if !ty.is_vector() || func.is_register(operand) {
            return operand;
        }
        let lanes = Scalars(func.before(inst)).lanes_of(operand);
        func.before(inst).vector(ty, &lanes)
    });
}

/// Gives each lane a phi of its own, and makes each vector phi the `vector` of those.
fn split_phis(func: &mut Function, phis: &[Inst]) {
    let mut gathered = Vec::new();
    for &phi in phis {
        let ty = func.ty(func.result(phi));
        let mut inputs = vec![Vec::new(); ty.lanes() as usize];
        for (from, input) in func.phi_inputs(phi).collect::<Vec<_>>() {
            let lanes = Scalars(func.before_terminator(from)).lanes_of(input);
            inputs.iter_mut().zip(lanes).for_each(|(list, lane)| list.push((from, lane)));
        }
        let mut build = func.before(phi);
        let lanes: Lanes = inputs.iter().map(|list| build.phi(ty.lane(), list)).collect();
        gathered.push((phi, lanes));
    }
    // The phis of one block are together in the list, so its top is searched for once.
    let blocks: Vec<_> = phis.iter().map(|&phi| func.block_of(phi)).collect();
    let mut gathered = gathered.into_iter();
    for group in blocks.chunk_by(|a, b| a == b) {
        let first = func.block_insts(group[0]).find(|&inst| func.op(inst) != Op::Phi);
        let first = first.expect("a block ends with a terminator");
        for (phi, lanes) in gathered.by_ref().take(group.len()) {
            let result = func.result(phi);
            func.remove(phi);
            func.before(first).inst(Op::Vector, &lanes, &[], &[result]);
        }
    }
}

/// Replaces an `extract` from a `vector` by that lane.
fn forward_lane(func: &mut Function, inst: Inst) {
    if let (Op::Extract(lane), &[vector]) = func.view(inst)
        && let Some((Op::Vector, lanes)) = func.def_view(vector)
    {
        replace(func, inst, lanes[usize::from(lane)]);
    }
}

fn replace(func: &mut Function, inst: Inst, value: Value) {
    // Only in unreachable code can a value be defined as itself.
    let is_circular = value == func.result(inst);
    let value = if is_circular { func.constant(Constant::zero(func.ty(value))) } else { value };
    func.replace_with_value(inst, value);
}
