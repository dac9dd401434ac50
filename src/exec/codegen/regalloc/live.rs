//! The values that are live into each block, found by walking up from each use to the definition.

use regalloc2::{OperandKind, VReg};

use super::Input;

/// A value that a block gets from above, other than as a parameter.
#[derive(Clone, Copy)]
pub(super) struct LiveIn {
    pub value: VReg,
    /// As [`Demand`](super::Demand) finds it.
    pub urgency: f32,
}

pub(super) struct Live {
    /// By block, and then by value.
    entries: Vec<LiveIn>,
    starts: Vec<u32>,
}

impl Live {
    pub fn new(input: &Input) -> Self {
        if input.blocks.len() == 1 {
            return Self::by_block(1, &[]);
        }
        let (homes, mut uses) = homes_and_distant_uses(input);
        uses.sort_unstable_by_key(|&(value, _)| value.vreg());
        let mut last_seen = vec![VReg::invalid(); input.blocks.len()];
        let mut found = Vec::with_capacity(4 * uses.len());
        for (value, block) in uses {
            // What has been found for this value is also the list of the blocks to go on from.
            let (home, mut next) = (homes[value.vreg()] as usize, found.len());
            let mut reach = |block: usize, found: &mut Vec<_>| {
                if block != home && std::mem::replace(&mut last_seen[block], value) != value {
                    found.push((block as u32, value));
                }
            };
            reach(block as usize, &mut found);
            while let Some(&(block, _)) = found.get(next) {
                next += 1;
                input.predecessors(block as usize).for_each(|from| reach(from, &mut found));
            }
        }
        Self::by_block(input.blocks.len(), &found)
    }

    fn by_block(blocks: usize, found: &[(u32, VReg)]) -> Self {
        let mut starts = vec![0; blocks + 1];
        found.iter().for_each(|&(block, _)| starts[block as usize] += 1);
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut entries = vec![LiveIn { value: VReg::invalid(), urgency: 0.0 }; found.len()];
        for &(block, value) in found.iter().rev() {
            starts[block as usize] -= 1;
            entries[starts[block as usize] as usize].value = value;
        }
        Self { entries, starts }
    }

    pub fn at_top(&self, block: usize) -> &[LiveIn] {
        &self.entries[self.starts[block] as usize..self.starts[block + 1] as usize]
    }

    pub fn at_top_mut(&mut self, block: usize) -> &mut [LiveIn] {
        &mut self.entries[self.starts[block] as usize..self.starts[block + 1] as usize]
    }

    /// `None` if `value` is not live into `block`.
    pub fn urgency(&self, block: usize, value: VReg) -> Option<f32> {
        let entries = self.at_top(block);
        let index = entries.binary_search_by_key(&value.vreg(), |it| it.value.vreg()).ok()?;
        Some(entries[index].urgency)
    }
}

/// The block that defines each value, and the uses in other blocks.
fn homes_and_distant_uses(input: &Input) -> (Vec<u32>, Vec<(VReg, u32)>) {
    let mut homes = vec![u32::MAX; input.vreg_count];
    let mut uses = Vec::with_capacity(input.blocks.len());
    for (block, data) in (0..).zip(input.blocks) {
        input.params(block as usize).iter().for_each(|param| homes[param.vreg()] = block);
        for inst in data.insts.clone() {
            for operand in input.operands_of(inst) {
                let value = operand.vreg();
                match operand.kind() {
                    OperandKind::Def => homes[value.vreg()] = block,
                    OperandKind::Use if homes[value.vreg()] != block => uses.push((value, block)),
                    OperandKind::Use => {}
                }
            }
        }
        let args = input.passed(block as usize).map(|(arg, _)| (arg, block));
        uses.extend(args.filter(|(arg, _)| homes[arg.vreg()] != block));
    }
    (homes, uses)
}
