//! Fused instructions, written out as their parts. This is the definition of what they mean.

use crate::ir::{Access, Builder, Function, Inst, Op, Value};

/// Replaces each fused instruction by the plain ones that it stands for. Works in any form.
pub fn expand_fused(func: &mut Function) {
    if !func.has_fused() {
        return;
    }
    for inst in func.inst_list() {
        if func.op(inst).is_fused() {
            let (op, operands) = expand(func, inst);
            func.rewrite(inst, op, &operands);
        }
    }
}

/// Inserts all parts but the last, and gives that one.
fn expand(func: &mut Function, inst: Inst) -> (Op, Vec<Value>) {
    let (op, operands) = (func.op(inst), func.operands(inst).to_vec());
    let is_float = func.ty(operands[0]).is_float();
    let mut build = func.before(inst);
    match (op, operands.as_slice()) {
        (Op::MulAdd, &[x, y, z]) if is_float => (Op::Fadd, vec![build.binary(Op::Fmul, x, y), z]),
        (Op::MulAdd, &[x, y, z]) => (Op::Add, vec![build.binary(Op::Mul, x, y), z]),
        (Op::LoadAt(scale, offset), parts) => {
            (Op::Load(Access::Plain), vec![address(&mut build, parts, scale, offset)])
        }
        (Op::StoreAt(scale, offset), &[value, ref parts @ ..]) => {
            (Op::Store(Access::Plain), vec![value, address(&mut build, parts, scale, offset)])
        }
        (Op::BrIcmp(cond), &[x, y]) => (Op::Br, vec![build.icmp(cond, x, y)]),
        (Op::BrFcmp(cond), &[x, y]) => (Op::Br, vec![build.fcmp(cond, x, y)]),
        (Op::BrStep(cond), &[x, step, mut limit]) => {
            let result = build.func().result(inst);
            if limit == result {
                limit = build.unary(Op::Copy, limit);
            }
            build.inst(Op::Add, &[x, step], &[], &[result]);
            let condition = build.icmp(cond, result, limit);
            func.clear_results(inst);
            (Op::Br, vec![condition])
        }
        _ => unreachable!("`{}` is fused, but has no expansion", op.name()),
    }
}

fn address(build: &mut Builder, parts: &[Value], scale: u8, offset: i32) -> Value {
    let mut address = parts[0];
    if let Some(mut index) = parts.get(1).copied() {
        if scale > 1 {
            index = build.binary(Op::Shl, index, i64::from(scale.ilog2()));
        }
        address = build.ptradd(address, index);
    }
    if offset == 0 { address } else { build.ptradd(address, i64::from(offset)) }
}
