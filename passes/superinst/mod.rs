//! `superinst`: fuses instructions, so that an interpreter dispatches fewer.
//!
//! ```text
//! %bytes = shl i64 %i, 3
//! %p = ptradd %a, %bytes
//! %x = load i64 %p                   %x = load_at i64 [%a + %i * 8]
//! %product = mul i64 %x, %y    =>    %new = muladd i64 %x, %y, %sum
//! %new = add i64 %sum, %product      %next = br_step slt i64 %i, 1, %n, loop, done
//! %next = add i64 %i, 1
//! %more = icmp slt i64 %next, %n
//! br %more, loop, done
//! ```
//!
//! An instruction absorbs the *parts* that compute its operands, provided that their own operands have
//! not changed since, and that nothing needs them but instructions which can absorb them too.

mod parts;

use irtool::prelude::*;
use parts::Parts;

struct Superinst;

register_pass!(function "superinst", "Fuses common sequences into one instruction each", Superinst);

impl FunctionPass for Superinst {
    fn needs(&self) -> Needs {
        Needs::Plain
    }

    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        // After a `longjmp`, a part's operands may have changed on a path that no edge shows.
        if func.calls_returns_twice() {
            return Ok(());
        }
        let mut parts = Parts::new(func);
        for &block in func.cfg().reverse_postorder() {
            for inst in func.block_inst_list(block) {
                let fused = match func.op(inst) {
                    _ if is_on_vectors(func, inst) => None,
                    Op::Add | Op::Fadd => fuse_multiply_add(func, &mut parts, inst),
                    Op::Load(Access::Plain) => fuse_address(func, &mut parts, inst, 0),
                    Op::Store(Access::Plain) => fuse_address(func, &mut parts, inst, 1),
                    Op::Br => fuse_compare(func, &mut parts, inst)
                        .map(|branch| fuse_step(func, &parts, branch).unwrap_or(branch)),
                    _ => None,
                };
                if let Some(fused) = fused {
                    cx.count(func.op(fused).name(), 1);
                }
                parts.pass(func, fused.unwrap_or(inst));
            }
        }
        Ok(())
    }
}

/// No fused instruction takes or gives a vector.
fn is_on_vectors(func: &Function, inst: Inst) -> bool {
    let value = func.results(inst).first().or(func.operands(inst).first());
    value.is_some_and(|&value| func.ty(value).is_vector())
}

fn fuse_multiply_add(func: &mut Function, parts: &mut Parts, add: Inst) -> Option<Inst> {
    let &[first, second] = func.operands(add) else { return None };
    let (part, operands) =
        [(first, second), (second, first)].into_iter().find_map(|(term, z)| {
            let part = parts.only_for(func, term, add)?;
            match func.view(part) {
                (Op::Mul | Op::Fmul, &[x, y]) => Some((part, [x, y, z])),
                _ => None,
            }
        })?;
    func.rewrite(add, Op::MulAdd, &operands);
    func.remove(part);
    Some(add)
}

/// Takes apart the address that is operand `at` of a load or store, one `ptradd` at a time.
fn fuse_address(func: &mut Function, parts: &mut Parts, access: Inst, at: usize) -> Option<Inst> {
    /// The most `ptradd`s to look through, which keeps a long chain of them linear.
    const DEPTH: usize = 4;
    let mut operands = func.operands(access).to_vec();
    let (mut scale, mut offset) = (1, 0i32);
    let mut absorbed = Vec::new();
    while absorbed.len() < DEPTH
        && let Some(part) = parts.for_addresses(func, operands[at], access)
        && let (Op::Ptradd, &[base, bytes]) = func.view(part)
    {
        let sum = func.as_int(bytes).and_then(|bytes| offset.checked_add(bytes.try_into().ok()?));
        if sum.is_none() && operands.len() > at + 1 {
            break;
        }
        operands[at] = base;
        absorbed.push(part);
        if let Some(sum) = sum {
            offset = sum;
        } else if let Some(part) = parts.for_addresses(func, bytes, access)
            && let Some((index, factor)) = scaled_index(func, part)
        {
            operands.push(index);
            absorbed.push(part);
            scale = factor;
        } else {
            operands.push(bytes);
        }
    }
    absorbed.first()?;
    let op = if at == 0 { Op::LoadAt(scale, offset) } else { Op::StoreAt(scale, offset) };
    func.rewrite(access, op, &operands);
    absorbed.into_iter().for_each(|part| parts.absorb(func, part));
    Some(access)
}

fn scaled_index(func: &Function, part: Inst) -> Option<(Value, u8)> {
    let (op, &[index, amount]) = func.view(part) else { return None };
    match (op, func.as_int(amount)?) {
        (Op::Shl, count @ 0..=3) => Some((index, 1 << count)),
        (Op::Mul, factor @ (1 | 2 | 4 | 8)) => Some((index, factor as u8)),
        _ => None,
    }
}

fn fuse_compare(func: &mut Function, parts: &mut Parts, branch: Inst) -> Option<Inst> {
    let part = parts.only_for(func, func.operands(branch)[0], branch)?;
    let (op, operands) = match func.view(part) {
        (Op::Icmp(cond), &[x, y]) => (Op::BrIcmp(cond), [x, y]),
        (Op::Fcmp(cond), &[x, y]) => (Op::BrFcmp(cond), [x, y]),
        _ => return None,
    };
    func.rewrite(branch, op, &operands);
    func.remove(part);
    Some(branch)
}

/// Moves the addition that a `br_icmp` tests into it. Its result may be read in other blocks.
fn fuse_step(func: &mut Function, parts: &Parts, branch: Inst) -> Option<Inst> {
    let (Op::BrIcmp(cond), &[left, right]) = func.view(branch) else { return None };
    let sides = [(cond, left, right), (cond.swapped(), right, left)];
    let (cond, part, limit) = sides.into_iter().find_map(|(cond, stepped, limit)| {
        let part = parts.read_once_in_block(func, stepped, branch)?;
        match func.view(part) {
            (Op::Add, _) => Some((cond, part, limit)),
            (Op::Sub, &[_, step]) if func.as_int(step).is_some() => Some((cond, part, limit)),
            _ => None,
        }
    })?;
    let (&[x, mut step], result) = (func.operands(part), func.result(part)) else { return None };
    if func.op(part) == Op::Sub {
        step = func.int(func.ty(x), func.as_int(step)?.wrapping_neg());
    }
    let targets = func.block_operands(branch).to_vec();
    func.remove(part);
    let fused = func.before(branch).inst(Op::BrStep(cond), &[x, step, limit], &targets, &[result]);
    func.set_hints(fused, func.hints(branch));
    func.remove(branch);
    Some(fused)
}
