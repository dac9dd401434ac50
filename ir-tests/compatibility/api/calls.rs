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
