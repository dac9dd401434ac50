//! Blocks, the edges between them, and the phis that must follow when those change.
//!
//! A phi has one input for each predecessor, however many edges come from it. So here an "edge"
//! is all the ways from one block straight to another.

use smallvec::SmallVec;

use super::{BlockData, Function};
use crate::ir::{Block, Id, Inst, Op, Value};

impl Function {
    /// The targets of the terminator of `block`, with repeats. [`Function::cfg`] has them without.
    #[inline(always)]
    pub fn successors(&self, block: Block) -> &[Block] {
        let last = self.blocks[block.index()].last.map(|inst| &self.insts[inst.index()]);
        last.filter(|it| it.effects.ends_block())
            .map_or(&[], |it| self.block_operands.get(it.blocks))
    }

    /// The blocks that branch to `block`, once for each time they name it, in no fixed order. Unlike
    /// [`Function::cfg`], this is cheap between edits.
    #[inline]
    pub fn predecessors(&self, block: Block) -> impl Iterator<Item = Block> + '_ {
        let branches = self.block_operands.users(block).filter(|&inst| !self.is_phi(inst));
        branches.map(|inst| self.block_of(inst))
    }

    /// The one block that branches to `block`, if there is just one. This may look at every edge from
    /// a `switch`: to check a block that you have, see whether all [predecessors](Self::predecessors)
    /// are that one.
    pub fn single_predecessor(&self, block: Block) -> Option<Block> {
        let mut predecessors = self.predecessors(block);
        predecessors.next().filter(|&first| predecessors.all(|other| other == first))
    }

    /// The phis at the top of `block`.
    #[inline]
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Inst> + '_ {
        self.block_insts(block).take_while(|&inst| self.is_phi(inst))
    }

    #[inline]
    pub(crate) fn is_phi(&self, inst: Inst) -> bool {
        matches!(self.op(inst), Op::Phi)
    }

    /// Each predecessor that `phi` names, with the value that comes from it.
    #[inline]
    pub fn phi_inputs(&self, phi: Inst) -> impl Iterator<Item = (Block, Value)> + '_ {
        self.block_operands(phi).iter().copied().zip(self.operands(phi).iter().copied())
    }

    /// The value that `phi` takes when control comes from `predecessor`.
    pub fn phi_input(&self, phi: Inst, predecessor: Block) -> Option<Value> {
        self.input_index(phi, predecessor).map(|index| self.operands(phi)[index])
    }

    /// Sets or adds the value that `phi` takes when control comes from `predecessor`.
    pub fn set_phi_input(&mut self, phi: Inst, predecessor: Block, value: Value) {
        if let Some(index) = self.input_index(phi, predecessor) {
            return self.set_operand(phi, index, value);
        }
        let data = &mut self.insts[phi.index()];
        self.operands.push(phi, &mut data.operands, value);
        self.block_operands.push(phi, &mut data.blocks, predecessor);
        self.edited(false);
    }

    /// Drops what the phis of `block` take from `predecessor`. The last input takes its place.
    pub fn remove_phi_inputs(&mut self, block: Block, predecessor: Block) {
        for phi in self.phi_list(block) {
            if let Some(index) = self.input_index(phi, predecessor) {
                let data = &mut self.insts[phi.index()];
                self.operands.swap_remove(&mut data.operands, index);
                self.block_operands.swap_remove(&mut data.blocks, index);
                self.edited(false);
            }
        }
    }

    /// Makes the phis of `block` take from `new` what they took from `old`.
    pub fn rename_phi_inputs(&mut self, block: Block, old: Block, new: Block) {
        for phi in self.phi_list(block) {
            if let Some(index) = self.input_index(phi, old) {
                self.retarget(phi, index, new);
            }
        }
    }

    /// Changes one of the [`block_operands`](Self::block_operands), and no phi with it. If two
    /// calls swap the targets of a branch, its [`weights`](Self::weights) follow them.
    pub fn set_block_operand(&mut self, inst: Inst, index: usize, block: Block) {
        if self.weights(inst).is_some()
            && self.block_operands(inst)[index] != block
            && !self.mentions(inst, block).is_empty()
        {
            self.prepare_weights_for_swap(inst);
        }
        self.retarget(inst, index, block);
    }

    fn retarget(&mut self, inst: Inst, index: usize, block: Block) {
        self.block_operands.set(self.insts[inst.index()].blocks, index, block);
        self.edited(!self.is_phi(inst));
    }

    /// A new, empty block at the end of the function.
    pub fn add_block(&mut self) -> Block {
        self.add_block_after(self.last_block)
    }

    /// A new, empty block that is printed after `prev`.
    pub fn add_block_after(&mut self, prev: Block) -> Block {
        let block = Block::from_index(self.blocks.len());
        self.blocks.push(BlockData::default());
        self.link_block(block, prev);
        block
    }

    /// Moves `block`, which is not the entry, to be printed after `prev`.
    pub fn move_block_after(&mut self, block: Block, prev: Block) {
        if block != prev {
            self.unlink_block(block);
            self.link_block(block, prev);
        }
    }

    /// Removes `block` with its instructions and its inputs to phis. No block that stays may branch
    /// to it.
    pub fn remove_block(&mut self, block: Block) {
        for successor in self.successor_list(block) {
            self.remove_phi_inputs(successor, block);
        }
        while let Some(inst) = self.first_inst(block) {
            self.remove(inst);
        }
        self.unlink_block(block);
        self.blocks[block.index()].removed = true;
    }

    /// Makes `from` branch to `new` wherever it branched to `old`. The phis of `old` lose their
    /// input; the caller gives those of `new` theirs.
    pub fn redirect_edge(&mut self, from: Block, old: Block, new: Block) {
        if let Some(branch) = self.terminator(from).filter(|_| old != new) {
            self.replace_block_operand(branch, old, new);
            self.remove_phi_inputs(old, from);
        }
    }

    /// Ends `block` with another terminator, one without results. Blocks that are no longer its
    /// successors lose their phi inputs from it; the caller gives new successors theirs.
    ///
    /// The hints stay. Weights follow their targets, and are dropped if there is a new target.
    pub fn set_terminator(
        &mut self,
        block: Block,
        op: Op,
        operands: &[Value],
        targets: &[Block],
    ) -> Inst {
        let (old, old_targets) = (self.terminator(block), self.successor_list(block));
        let new = self.insert((block, None), op, operands, targets, &[]);
        if let Some(old) = old {
            self.set_position(new, self.position(old));
            self.inherit_hints(new, old);
            self.remove(old);
        }
        for target in old_targets {
            if self.mentions(new, target).is_empty() {
                self.remove_phi_inputs(target, block);
            }
        }
        new
    }

    /// Puts a new block, which only jumps on, on the edge between two blocks.
    pub fn split_edge(&mut self, from: Block, to: Block) -> Block {
        let branch = self.terminator(from).expect("an edge starts at a terminator");
        let middle = self.add_block_after(from);
        self.replace_block_operand(branch, to, middle);
        self.rename_phi_inputs(to, from, middle);
        let position = self.position(branch);
        self.append(middle).with_position(position).jump(to);
        middle
    }

    /// Moves `first`, which is no phi, and all after it into a new block, to which the old one jumps.
    /// An `alloca` that is part of the frame stays in the entry block.
    pub fn split_block(&mut self, first: Inst) -> Block {
        let head = self.block_of(first);
        let rest = std::iter::successors(Some(first), |&inst| self.next_inst(inst));
        let rest = rest.take_while(|_| head == self.entry() && self.has_slots());
        let slots: Vec<_> = rest.filter(|&inst| self.static_alloca(inst).is_some()).collect();
        let tail = self.add_block_after(head);
        self.move_rest(first, tail);
        slots.into_iter().for_each(|slot| self.move_to_end(slot, head));
        let position = self.position(first);
        self.append(head).with_position(position).jump(tail);
        tail
    }

    /// Appends `tail` to `head` in place of its terminator. Each must be the other's only neighbour
    /// on that side.
    pub fn merge_blocks(&mut self, head: Block, tail: Block) {
        for phi in self.phi_list(tail) {
            self.replace_with_value(phi, self.operands(phi)[0]);
        }
        if let Some(jump) = self.terminator(head) {
            self.remove(jump);
        }
        if let Some(first) = self.first_inst(tail) {
            self.move_rest(first, head);
        }
        self.remove_block(tail);
    }

    /// Moves `first` and all after it to the end of `to`, which takes over the outgoing edges.
    fn move_rest(&mut self, first: Inst, to: Block) {
        let from = self.block_of(first);
        assert_ne!(from, to, "a block is not merged with itself");
        let mut next = Some(first);
        while let Some(inst) = next {
            let data = &mut self.insts[inst.index()];
            (data.block, next) = (Some(to), data.next);
        }
        let last = self.blocks[from.index()].last;
        let joined = std::mem::replace(&mut self.blocks[to.index()].last, last);
        let left = std::mem::replace(&mut self.insts[first.index()].prev, joined);
        self.blocks[from.index()].last = left;
        for (block, prev, next) in [(from, left, None), (to, joined, Some(first))] {
            match prev {
                Some(prev) => self.insts[prev.index()].next = next,
                None => self.blocks[block.index()].first = next,
            }
        }
        self.edited(true);
        for successor in self.successor_list(to) {
            self.rename_phi_inputs(successor, from, to);
        }
    }

    fn replace_block_operand(&mut self, inst: Inst, old: Block, new: Block) {
        for index in self.mentions(inst, old) {
            self.retarget(inst, index, new);
        }
    }

    fn mentions(&self, inst: Inst, block: Block) -> SmallVec<[usize; 2]> {
        self.block_operands.positions(self.insts[inst.index()].blocks, block)
    }

    #[inline]
    fn input_index(&self, phi: Inst, predecessor: Block) -> Option<usize> {
        self.block_operands.position(self.insts[phi.index()].blocks, predecessor)
    }

    #[inline]
    fn phi_list(&self, block: Block) -> SmallVec<[Inst; 8]> {
        let mut list = SmallVec::new();
        self.phis(block).for_each(|phi| list.push(phi));
        list
    }

    fn successor_list(&self, block: Block) -> SmallVec<[Block; 4]> {
        let mut list = SmallVec::from_slice(self.successors(block));
        list.sort_unstable();
        list.dedup();
        list
    }

    fn link_block(&mut self, block: Block, prev: Block) {
        let next = self.blocks[prev.index()].next.replace(block);
        match next {
            Some(next) => self.blocks[next.index()].prev = Some(block),
            None => self.last_block = block,
        }
        let data = &mut self.blocks[block.index()];
        (data.prev, data.next) = (Some(prev), next);
        self.edited(true);
    }

    fn unlink_block(&mut self, block: Block) {
        let BlockData { prev, next, .. } = self.blocks[block.index()];
        let prev = prev.expect("the entry block stays first");
        self.blocks[prev.index()].next = next;
        match next {
            Some(next) => self.blocks[next.index()].prev = Some(prev),
            None => self.last_block = prev,
        }
        self.edited(true);
    }
}
