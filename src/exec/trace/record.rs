//! Recording: the VM runs one instruction at a time, and the blocks that it passes join a region.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::region::{FrameId, Region, loop_blocks};
use crate::exec::system::Unwind;
use crate::exec::vm::{Bytecode, Machine, Opcode};
use crate::ir::{IdSet, Inst, Op};

/// In IR instructions.
const MAX_REGION_SIZE: usize = 12_000;
const MAX_DEPTH: usize = 12;
/// Of the VM's stack, for all inlined frames.
const MAX_STACK_SIZE: u32 = 1 << 20;

/// Why a recording was dropped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum GiveUp {
    /// The first recording happened to catch the loop's last round.
    LeftLoop,
    /// The path led out of the loop's function.
    Returned,
    Recursion,
    TooDeep,
    TooLong,
    /// The callee may be returned to twice.
    Setjmp,
    /// A dynamic `alloca` or the like, which only the VM's own frames can serve.
    MovesStack,
    /// An `invoke`. A trace could join functions with different personalities.
    Catches,
    /// A `tail_call`, which gives up a frame that the trace would need.
    TailCall,
    /// The thread has made all the traces that it has room for.
    CodeFull,
}

impl GiveUp {
    pub fn name(self) -> &'static str {
        match self {
            GiveUp::LeftLoop => "left the loop",
            GiveUp::Returned => "returned",
            GiveUp::Recursion => "recursion",
            GiveUp::TooDeep => "calls too deep",
            GiveUp::TooLong => "too long",
            GiveUp::Setjmp => "setjmp",
            GiveUp::MovesStack => "moves the stack",
            GiveUp::Catches => "catches exceptions",
            GiveUp::TailCall => "tail call",
            GiveUp::CodeFull => "code limit",
        }
    }
}

/// Runs the machine, which is in `frame`, and adds its path to `region`. The path ends at a block that
/// it has passed before, or that `compiled` covers.
pub(super) fn record(
    machine: &mut Machine,
    region: &mut Region,
    compiled: Option<&Region>,
    mut frame: FrameId,
) -> Result<Result<(), GiveUp>, Unwind> {
    let mut passed = FxHashSet::default();
    let mut has_moved = false;
    // The first recording has to stay within its loop.
    let mut bounds: Option<IdSet<_>> = None;
    loop {
        let code = machine.code();
        let at = code.index_of(machine.at.pc);
        let (instr, source) = (code.instrs[at].get(), code.sources[at]);
        if source.starts_block {
            let block = code.func.block_of(source.inst);
            // An exit may be at the top of a block that is covered, if that starts with a call.
            let is_known = has_moved && compiled.is_some_and(|it| it.covers(frame, block));
            if is_known || !passed.insert((frame, block)) {
                return Ok(Ok(()));
            }
            if compiled.is_none() && frame == Region::root() {
                let bounds =
                    bounds.get_or_insert_with(|| loop_blocks(code, block).into_iter().collect());
                if !bounds.contains(block) {
                    return Ok(Err(GiveUp::LeftLoop));
                }
            }
            region.add_block(frame, block);
        }
        has_moved = true;
        let caller = region.frame(frame).call.map(|(caller, _)| caller);
        match instr.opcode {
            _ if region.size > MAX_REGION_SIZE => return Ok(Err(GiveUp::TooLong)),
            _ if matches!(code.func.op(source.inst), Op::Invoke(..)) => {
                return Ok(Err(GiveUp::Catches));
            }
            _ if !is_traceable(code, source.inst) && !code.func.op(source.inst).is_terminator() => {
                return Ok(Err(GiveUp::MovesStack));
            }
            Opcode::TailCall => return Ok(Err(GiveUp::TailCall)),
            Opcode::Return if caller.is_none() => return Ok(Err(GiveUp::Returned)),
            _ => {}
        }

        let before = machine.at.frame;
        machine.step()?;
        match (instr.opcode, caller) {
            (Opcode::Call, _) if machine.at.frame == before => {
                region.note_call_out(frame, source.inst)
            }
            (Opcode::Call, _) => match objection(region, frame, machine.code()) {
                Some(reason) => return Ok(Err(reason)),
                None => frame = region.inline(frame, source.inst, machine.code()),
            },
            (Opcode::Return, Some(caller)) => frame = caller,
            _ => {}
        }
    }
}

/// Why `callee` cannot be inlined into `frame`.
fn objection(region: &Region, frame: FrameId, callee: &Bytecode) -> Option<GiveUp> {
    if region.callers(frame).any(|id| Arc::ptr_eq(&region.frame(id).code().body, &callee.body)) {
        Some(GiveUp::Recursion)
    } else if callee.func.calls_returns_twice() {
        Some(GiveUp::Setjmp)
    } else {
        let is_deep = region.callers(frame).count() > MAX_DEPTH;
        (is_deep || region.frame(frame).end() + callee.frame_size > MAX_STACK_SIZE)
            .then_some(GiveUp::TooDeep)
    }
}

/// Whether a trace can do what `inst` does, and need not leave it to the VM.
pub(super) fn is_traceable(code: &Bytecode, inst: Inst) -> bool {
    match code.func.op(inst) {
        Op::Alloca(..) => code.allocas[inst].is_some(),
        Op::StackSave | Op::StackRestore | Op::VaStart | Op::Trap(_) | Op::Unreachable => false,
        Op::Invoke(..) | Op::Resume | Op::TailCall(..) => false,
        op => !op.describes_frame(),
    }
}
