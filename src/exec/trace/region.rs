//! What a trace covers: blocks of a loop, and of the functions that it calls.
//!
//! The first recording is one path around the loop. A side trace adds the path from a hot exit up to
//! the first block that is covered already. So branches that join again share what follows, an outer
//! loop joins its inner loop's trace, and the whole is compiled as one function.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::strongly_connected;
use crate::exec::vm::Bytecode;
use crate::ir::{Access, Block, Id, Inst, Op, define_id};

define_id! {
    /// The loop's own function, or one call that is inlined into the trace.
    pub(super) FrameId
}

#[derive(Clone)]
pub(super) struct Region {
    /// The first is the loop's own function.
    frames: Vec<Frame>,
    /// The header comes first.
    pub blocks: Vec<(FrameId, Block)>,
    covered: FxHashSet<(FrameId, Block)>,
    /// What each call has been seen to do.
    calls: FxHashMap<(FrameId, Inst), Callees>,
    /// Whether this is all of a loop, with nothing inlined, and not a set of recorded paths.
    pub is_whole: bool,
    /// In IR instructions.
    pub size: usize,
}

#[derive(Clone)]
pub(super) struct Frame {
    code: Rc<Bytecode>,
    /// The call that this frame is for.
    pub call: Option<(FrameId, Inst)>,
    /// Where the VM would have made this frame: so many bytes after the top of its stack on entry.
    pub offset: u32,
}

#[derive(Clone, Default)]
pub(super) struct Callees {
    pub inlined: Vec<FrameId>,
    /// Whether it has called C or machine code.
    pub leaves_the_vm: bool,
}

impl Frame {
    pub fn code(&self) -> &Bytecode {
        &self.code
    }

    /// Where the frame after this one would start.
    pub fn end(&self) -> u32 {
        if self.call.is_some() { self.offset + self.code().frame_size } else { 0 }
    }
}

impl Region {
    pub fn root() -> FrameId {
        FrameId::from_index(0)
    }

    /// A region with no blocks yet, for a loop in `code`.
    pub fn new(code: &Bytecode) -> Self {
        Self {
            frames: vec![Frame { code: code.shared(), call: None, offset: 0 }],
            blocks: Vec::new(),
            covered: FxHashSet::default(),
            calls: FxHashMap::default(),
            is_whole: false,
            size: 0,
        }
    }

    /// All of the loop at `header`. It is entered there, so the loops inside it stay natural.
    pub fn whole(code: &Bytecode, header: Block) -> Self {
        let mut region = Self { is_whole: true, ..Self::new(code) };
        for block in [header].into_iter().chain(loop_blocks(code, header)) {
            region.add_block(Self::root(), block);
        }
        region
    }

    pub fn frame(&self, id: FrameId) -> &Frame {
        &self.frames[id.index()]
    }

    /// `id`, its caller, and so on up to the root.
    pub fn callers(&self, id: FrameId) -> impl Iterator<Item = FrameId> {
        std::iter::successors(Some(id), |&id| self.frame(id).call.map(|(caller, _)| caller))
    }

    /// How much of the VM's stack the inlined frames take.
    pub fn stack_size(&self) -> u32 {
        self.frames.iter().map(Frame::end).max().unwrap_or(0)
    }

    pub fn covers(&self, frame: FrameId, block: Block) -> bool {
        self.covered.contains(&(frame, block))
    }

    pub fn add_block(&mut self, frame: FrameId, block: Block) {
        if self.covered.insert((frame, block)) {
            self.blocks.push((frame, block));
            self.size += self.frame(frame).code().func.block_insts(block).count();
        }
    }

    pub fn callees(&self, frame: FrameId, call: Inst) -> Option<&Callees> {
        self.calls.get(&(frame, call))
    }

    /// The frame for `callee` at this call, made now if there is none.
    pub fn inline(&mut self, frame: FrameId, call: Inst, callee: &Bytecode) -> FrameId {
        let inlined = &mut self.calls.entry((frame, call)).or_default().inlined;
        let known =
            inlined.iter().copied().find(|id| std::ptr::eq(self.frames[id.index()].code(), callee));
        known.unwrap_or_else(|| {
            let offset = self.frames[frame.index()].end();
            self.frames.push(Frame { code: callee.shared(), call: Some((frame, call)), offset });
            inlined.push(FrameId::from_index(self.frames.len() - 1));
            inlined[inlined.len() - 1]
        })
    }

    pub fn note_call_out(&mut self, frame: FrameId, call: Inst) {
        self.calls.entry((frame, call)).or_default().leaves_the_vm = true;
    }

    /// Whether it could learn that a function has been replaced: from code that it does not cover, or by
    /// synchronizing with another thread.
    pub fn can_meet_changes(&self) -> bool {
        let synchronizes = |&(frame, block): &(FrameId, Block)| {
            let func = &self.frame(frame).code().func;
            func.block_insts(block).any(|inst| {
                matches!(
                    func.op(inst),
                    Op::Load(Access::Atomic) | Op::AtomicRmw(_) | Op::Cmpxchg | Op::Fence
                )
            })
        };
        self.calls.values().any(|callees| callees.leaves_the_vm)
            || self.blocks.iter().any(synchronizes)
    }

    /// A number that each addition raises.
    pub fn extent(&self) -> usize {
        self.blocks.len() + self.calls.values().filter(|callees| callees.leaves_the_vm).count()
    }
}

/// The natural loop at `header` or, if it has several ways in, all that is on a cycle through it.
pub(super) fn loop_blocks(code: &Bytecode, header: Block) -> Vec<Block> {
    let (cfg, loops) = (code.func.cfg(), code.func.loops());
    let is_natural = |id: &_| {
        let closes_cycle = |from: &&Block| cfg.closes_cycle(**from, header);
        let mut back_edges = cfg.predecessors(header).iter().filter(closes_cycle);
        loops.header(*id) == header && back_edges.all(|&from| loops.contains(*id, from))
    };
    if let Some(id) = loops.innermost(header).filter(is_natural) {
        return loops.blocks(id).to_vec();
    }
    let cycles =
        strongly_connected(cfg.reverse_postorder(), |block| cfg.successors(block).iter().copied());
    cycles.into_iter().find(|cycle| cycle.contains(&header)).unwrap_or_default()
}
