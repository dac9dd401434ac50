//! Numbers without gaps for what a function has.

use crate::ir::{Block, Function, Id, Inst, Value, those};

/// What each number stands for. Values and blocks go from the oldest on, since age settles who keeps a contested
/// name. Instructions are in the order in which they are printed.
pub(crate) struct Numbering {
    pub values: Vec<Value>,
    pub blocks: Vec<Block>,
    pub insts: Vec<Inst>,
}

impl Numbering {
    /// Shows each instruction to `visit` on the way. Also gives each block with the number of its instructions, in the
    /// order in which they are printed.
    #[inline]
    pub fn of(func: &Function, mut visit: impl FnMut(Inst)) -> (Self, Vec<(Block, usize)>) {
        let mut insts = Vec::with_capacity(func.inst_bound());
        let mut layout = Vec::with_capacity(func.block_bound());
        // Off by one, so that an instruction without a result needs no branch.
        let mut is_written = vec![false; 1 + func.value_bound()];
        is_written[..=func.params().len()].fill(true);
        for block in func.blocks() {
            let start = insts.len();
            for inst in func.block_insts(block) {
                insts.push(inst);
                visit(inst);
                is_written[func.insts[inst.index()].result.map_or(0, |it| 1 + it.index())] = true;
            }
            layout.push((block, insts.len() - start));
        }
        for &inst in func.result_lists.keys().filter(|&&inst| func.has_inst(inst)) {
            func.results(inst).iter().for_each(|result| is_written[1 + result.index()] = true);
        }
        let is_live = |value: Value| is_written[1 + value.index()] | (func.use_count(value) > 0);
        let values = those(func.value_bound(), is_live);
        let blocks = those(func.block_bound(), |block| func.has_block(block));
        (Self { values, blocks, insts }, layout)
    }
}

/// The inverse of one list of a [`Numbering`].
pub(crate) struct Numbers(Vec<u32>);

impl Numbers {
    /// Stands for a block or value that is not in the function.
    const MISSING: u32 = u32::MAX;

    /// The `ids` are in rising order.
    pub fn new(ids: &[impl Id]) -> Self {
        let mut numbers = vec![Self::MISSING; ids.last().map_or(0, |last| last.index() + 1)];
        for (number, id) in ids.iter().enumerate() {
            numbers[id.index()] = number as u32;
        }
        Self(numbers)
    }

    #[inline]
    pub fn get(&self, id: impl Id) -> u32 {
        self.0.get(id.index()).copied().unwrap_or(Self::MISSING)
    }
}
