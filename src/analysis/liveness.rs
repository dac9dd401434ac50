//! Liveness, one register at a time: walk back from its reads until its writes.
//!
//! The work is in step with the size of the answer, where bit vectors would cost blocks × registers.

use super::{Cfg, Lists};
use crate::ir::{Block, Function, Id, Inst, Value, those};

/// The registers whose value may yet be read, at the top and the bottom of each block.
///
/// A phi reads each input at the bottom of that predecessor, and writes just below the top of its
/// own block.
#[derive(Clone, Debug)]
pub struct Liveness {
    live_in: Lists<Block, Value>,
    live_out: Lists<Block, Value>,
}

impl Liveness {
    pub(super) fn new(func: &Function) -> Self {
        let (insts, wanted) = (|block| func.block_insts(block), |value| func.is_register(value));
        let blocks = those(func.block_bound(), |block| func.has_block(block));
        let accesses = Accesses::new(func, &blocks, insts, wanted);
        let by_register = accesses.phi_reads.iter().map(|&(block, value)| (value, block));
        let phi_reads = Lists::group(func.value_bound(), by_register);
        let cfg = func.cfg();
        let mut search = LiveSearch::new(func);
        let (mut live_in, mut live_out) = (Vec::new(), Vec::new());
        let mut last_out = vec![None; func.block_bound()];
        let registers = (0..func.value_bound()).map(Value::from_index);
        for register in registers.filter(|&value| func.is_register(value)) {
            let blocks = search.live_in(&cfg, &accesses, register);
            live_in.extend(blocks.iter().map(|&block| (block, register)));
            let before = blocks.iter().flat_map(|&block| cfg.predecessors(block));
            for &block in before.chain(phi_reads.get(register)) {
                if last_out[block.index()].replace(register) != Some(register) {
                    live_out.push((block, register));
                }
            }
        }
        let group = |pairs: Vec<_>| Lists::group(func.block_bound(), pairs.iter().copied());
        Self { live_in: group(live_in), live_out: group(live_out) }
    }

    /// The registers live at the top of `block`, in the order of their ids.
    pub fn live_in(&self, block: Block) -> &[Value] {
        self.live_in.get(block)
    }

    /// The registers live at the bottom of `block`, in the order of their ids.
    pub fn live_out(&self, block: Block) -> &[Value] {
        self.live_out.get(block)
    }

    /// Whether `register` is live at the top of `block`.
    pub fn is_live_in(&self, block: Block, register: Value) -> bool {
        self.live_in(block).binary_search(&register).is_ok()
    }

    /// Whether `register` is live at the bottom of `block`.
    pub fn is_live_out(&self, block: Block, register: Value) -> bool {
        self.live_out(block).binary_search(&register).is_ok()
    }
}

#[cfg(feature = "exec")]
impl Function {
    /// The registers that are live just before `inst` or, for a call that is `under_way`, within it.
    pub(crate) fn live_at(&self, inst: Inst, under_way: bool) -> crate::ir::IdSet<Value> {
        let (liveness, block) = (self.liveness(), self.block_of(inst));
        let mut live = crate::ir::IdSet::from_iter(liveness.live_out(block).iter().copied());
        for later in self.block_insts_rev(block) {
            self.results(later).iter().for_each(|&result| _ = live.remove(result));
            if later != inst || !under_way {
                live.extend(
                    self.operands(later).iter().copied().filter(|&it| self.is_register(it)),
                );
            }
            if later == inst {
                break;
            }
        }
        live
    }
}

/// The blocks in which registers are read and written.
pub(crate) struct Accesses {
    /// Blocks that read the register before they write it, with repeats.
    pub reads: Lists<Value, Block>,
    pub writes: Lists<Value, Block>,
    /// Each block at whose bottom a phi reads a register.
    phi_reads: Vec<(Block, Value)>,
}

impl Accesses {
    /// Covers the registers that are `wanted`. All that name one are among the `insts` of the sorted `blocks`.
    pub fn new<I: Iterator<Item = Inst>>(
        func: &Function,
        blocks: &[Block],
        insts: impl Fn(Block) -> I,
        wanted: impl Fn(Value) -> bool,
    ) -> Self {
        let [mut reads, mut writes] = [(); 2].map(|()| Vec::with_capacity(2 * blocks.len() + 8));
        let mut phi_reads = Vec::new();
        // The last block to have touched each register, and the last to have written it.
        let mut latest = vec![(None, None); func.value_bound()];
        for &block in blocks {
            let mut touch = |value: Value, write: bool| {
                let (touched, written) = &mut latest[value.index()];
                if touched.replace(block) != Some(block) && !write {
                    reads.push((value, block));
                }
                if write && written.replace(block) != Some(block) {
                    writes.push((value, block));
                }
            };
            for inst in insts(block) {
                if func.is_phi(inst) {
                    phi_reads.extend(func.phi_inputs(inst).filter(|&(_, value)| wanted(value)));
                } else {
                    func.operands(inst)
                        .iter()
                        .filter(|&&v| wanted(v))
                        .for_each(|&v| touch(v, false));
                }
                func.results(inst).iter().filter(|&&v| wanted(v)).for_each(|&v| touch(v, true));
            }
        }
        let writes = Lists::group(func.value_bound(), writes.iter().copied());
        let from_above =
            phi_reads.iter().filter(|(from, it)| writes.get(*it).binary_search(from).is_err());
        reads.extend(from_above.map(|&(from, value)| (value, from)));
        Self { reads: Lists::group(func.value_bound(), reads.iter().copied()), writes, phi_reads }
    }
}

/// Finds where one register after another is live, without clearing anything in between.
pub(crate) struct LiveSearch {
    /// The last register found to be written in each block, and the last live at its top.
    written: Vec<Option<Value>>,
    live: Vec<Option<Value>>,
    found: Vec<Block>,
}

impl LiveSearch {
    pub fn new(func: &Function) -> Self {
        let blank = vec![None; func.block_bound()];
        Self { written: blank.clone(), live: blank, found: Vec::new() }
    }

    /// The blocks at whose top `register` is live. Ask once for each register.
    pub fn live_in(&mut self, cfg: &Cfg, accesses: &Accesses, register: Value) -> &[Block] {
        let mark = Some(register);
        accesses.writes.get(register).iter().for_each(|block| self.written[block.index()] = mark);
        accesses.reads.get(register).clone_into(&mut self.found);
        self.found.retain(|block| self.live[block.index()].replace(register) != mark);
        let mut done = 0;
        while let Some(&block) = self.found.get(done) {
            done += 1;
            for &from in cfg.predecessors(block) {
                if self.written[from.index()] != mark && self.live[from.index()] != mark {
                    self.live[from.index()] = mark;
                    self.found.push(from);
                }
            }
        }
        &self.found
    }

    /// Whether the register last asked about, `register`, is live at the top of `block`.
    pub fn is_live_in(&self, block: Block, register: Value) -> bool {
        self.live[block.index()] == Some(register)
    }
}
