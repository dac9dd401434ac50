//! Thread-local globals, tail calls and the addresses of a frame.

use irtool::ir::*;

fn thread_locals(module: &mut Module, declared: &Declaration, symbol: Symbol) {
    let _: bool = declared.is_thread_local();
    let _: () = module.set_thread_local(symbol, true);
    let _: Op = Op::ThreadAddress;
}

fn frames(op: Op) {
    let _: bool = op.describes_frame();
    _ = [Op::FrameAddress, Op::ReturnAddress, Op::CallerStack];
}

fn tail_calls(func: &mut Function, inst: Inst, symbols: &Symbols, signature: &Signature, x: Value) {
    let _: fn(SignatureId, Attrs) -> Op = Op::TailCall;
    let _: [bool; 2] = [func.op(inst).is_tail_call(), func.forwards_variadic(inst)];
    let _: Option<Inst> = func.tail_calls().next();
    let _: irtool::Result<()> = signature.check_tail_call(signature);
    let _: Inst = func.before(inst).tail_call(signature, x, &[x]);
    let _: Inst = irtool::transform::demote_tail_call(func, inst, symbols);
}
