//! In an optimized object, a call that only a return follows becomes a jump. An engine keeps the frame, for the
//! stack of a trap and for its check of the stack's depth.

use super::Convention;
use super::shrink_wrap::{only_returns, return_from};
use crate::ir::{Attrs, Block, Function, Inst, Op, Param, Passing, Symbols, Value};
use crate::transform::promote_tail_call;

pub(super) fn make_jumps(func: &mut Function, symbols: &Symbols, convention: Convention) {
    let is_in_frame = |it: &Param| matches!(it.passing, Passing::ByVal { .. });
    let signature = func.signature();
    if signature.params().iter().any(is_in_frame)
        || signature.variadic_from().is_some()
        || func.calls_returns_twice()
        || func.has_slots()
        || func.looks_at_frame()
    {
        return;
    }
    for block in func.block_list() {
        let Some(call) = last_call(func, block).filter(|&it| fits(func, it, symbols, convention))
        else {
            continue;
        };
        if let &[next] = func.successors(block) {
            let own = return_from(func, block, next);
            func.merge_blocks(block, own);
        }
        promote_tail_call(func, call, symbols);
    }
}

/// The call with which `block` ends, if the function then returns just its results, or nothing.
fn last_call(func: &Function, block: Block) -> Option<Inst> {
    let end = func.terminator(block)?;
    let call = func
        .prev_inst(end)
        .filter(|&it| matches!(func.op(it), Op::Call(..) | Op::CallIndirect(..)))?;
    let returned: Vec<Value> = match (func.view(end), func.successors(block)) {
        ((Op::Ret, values), _) => values.to_vec(),
        ((Op::Jump, _), &[next]) if only_returns(func, next) => {
            let phi = |value| func.def(value).filter(|&def| func.block_of(def) == next);
            let on_edge = |&value: &Value| {
                phi(value).and_then(|it| func.phi_input(it, block)).unwrap_or(value)
            };
            func.operands(func.terminator(next)?).iter().map(on_edge).collect()
        }
        _ => return None,
    };
    (returned.is_empty() || returned == func.results(call)).then_some(call)
}

fn fits(func: &Function, call: Inst, symbols: &Symbols, convention: Convention) -> bool {
    let callee = func.call_signature(call, symbols);
    let has_sret = |params: &[Param]| params.first().is_some_and(|it| it.passing == Passing::Sret);
    let hands_on_sret = !has_sret(func.signature().params())
        || func.call_args(call).first() == func.params().first();
    !func.op(call).attrs().contains(Attrs::NORETURN)
        && func.signature().check_tail_call(&callee).is_ok()
        && convention.plan(&callee).stack_end == 0
        && hands_on_sret
}
