//! Turning a `tail_call` into a call and a `ret`, and back.

use crate::ir::{Function, Inst, Op, Symbols};

/// Puts a call and a `ret` in the place of a `tail_call`, and gives the call. It then takes stack.
///
/// This is wrong for one that [forwards variadic arguments](Function::forwards_variadic).
pub fn demote_tail_call(func: &mut Function, inst: Inst, symbols: &Symbols) -> Inst {
    let Op::TailCall(id, attrs) = func.op(inst) else { return inst };
    let (op, operands) = match func.callee(inst, symbols) {
        Some(callee) => (Op::Call(callee, attrs | symbols[callee].attrs()), func.call_args(inst)),
        None => (Op::CallIndirect(id, attrs), func.operands(inst)),
    };
    let (operands, results) = (operands.to_vec(), func.signature_of(id).results().to_vec());
    let results: Vec<_> = results.iter().map(|result| func.add_register(result.ty)).collect();
    let call = func.before(inst).inst(op, &operands, &[], &results);
    func.set_hints(call, func.hints(inst));
    func.rewrite(inst, Op::Ret, &results[..func.signature().results().len()]);
    call
}

/// Ends the block of `call` with a `tail_call` in its place, and gives that. The call's results must be
/// used only by the rest of the block, which is dropped. The block must have no successors.
pub(crate) fn promote_tail_call(func: &mut Function, call: Inst, symbols: &Symbols) -> Inst {
    let signature = func.call_signature(call, symbols).into_owned();
    let callee = match func.op(call) {
        Op::Call(callee, _) => func.address(callee),
        _ => func.operands(call)[0],
    };
    let operands = [&[callee], func.call_args(call)].concat();
    let op = Op::TailCall(func.add_signature(&signature), func.op(call).attrs());
    let new = func.before(call).effect(op, &operands);
    func.set_hints(new, func.hints(call));
    let rest: Vec<_> =
        func.block_insts_rev(func.block_of(new)).take_while(|&it| it != new).collect();
    rest.into_iter().for_each(|inst| func.remove(inst));
    new
}
