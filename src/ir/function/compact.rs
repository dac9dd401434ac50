//! Giving back the room of what has been removed.

use std::mem::{replace, take};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{BlockData, Form, Function, InstData, Pool, ValueData, hints};
use crate::ir::{Block, Id, IdSet, Inst, Position, Signature, Value, those};

impl Function {
    /// Numbers what is left afresh, if much has gone. Every table by id is smaller from then on.
    ///
    /// Values and blocks keep their order, so the function prints as before.
    pub(crate) fn compact(&mut self) {
        self.forget_analyses();
        let live = self.live_size();
        if 4 * live.insts <= 3 * self.insts.len() {
            let signature = take(&mut self.signature);
            let params = take(&mut self.params);
            self.renumber(signature, params, live);
        }
    }

    /// Gives the function another signature, with these registers as its parameters. All ids change.
    pub(crate) fn set_signature(&mut self, signature: Signature, params: &[Value]) {
        self.forget_analyses();
        self.renumber(signature, params.to_vec(), self.live_size());
        self.revision += 1;
    }

    fn live_size(&self) -> Size {
        let mut size = Size::default();
        // One that has been removed has no operands.
        for inst in &self.insts {
            size.insts += usize::from(inst.block.is_some());
            size.operands += self.operands.get(inst.operands).len();
            size.block_operands += self.block_operands.get(inst.blocks).len();
        }
        size
    }

    fn renumber(&mut self, signature: Signature, mut params: Vec<Value>, live: Size) {
        let order = self.inst_list();
        let values = self.renumber_values(&params);
        params.iter_mut().for_each(|param| *param = values[param.index()]);
        (self.signature, self.params) = (signature, params);
        let blocks = self.renumber_blocks();
        let old = Instructions {
            insts: replace(&mut self.insts, Vec::with_capacity(with_room(live.insts))),
            positions: replace(&mut self.positions, Vec::with_capacity(with_room(live.insts))),
            operands: replace(&mut self.operands, Pool::new()),
            block_operands: replace(&mut self.block_operands, Pool::new()),
            result_lists: take(&mut self.result_lists),
            hints: self.hints.take(),
        };
        self.operands.reserve(with_room(live.operands), self.values.capacity());
        self.block_operands.reserve(with_room(live.block_operands), self.blocks.capacity());
        self.append_all(old, &order, &values, &blocks);
        self.forget_empty_calls();
    }

    /// Adds the instructions in this `order`, which is that of their blocks too.
    fn append_all(
        &mut self,
        mut old: Instructions,
        order: &[Inst],
        values: &[Value],
        blocks: &[Block],
    ) {
        let new_value = |value: Value| values[value.index()];
        let new_block = |block: Block| blocks[block.index()];
        for (index, &was) in order.iter().enumerate() {
            let (inst, data) = (Inst::from_index(index), old.insts[was.index()]);
            let block = new_block(data.block.expect("it is in a block"));
            let operands = old.operands.get(data.operands);
            let targets = old.block_operands.get(data.blocks);
            self.insts.push(InstData {
                operands: self.operands.allocate_with(inst, operands, new_value),
                blocks: self.block_operands.allocate_with(inst, targets, new_block),
                result: data.result.map(new_value),
                block: Some(block),
                prev: self.blocks[block.index()].last.replace(inst),
                next: data.next.map(|_| Inst::from_index(index + 1)),
                ..data
            });
            self.blocks[block.index()].first.get_or_insert(inst);
            self.positions.push(old.positions[was.index()]);
            if data.has_several_results {
                let results = old.result_lists[&was].iter().copied().map(new_value);
                self.result_lists.insert(inst, results.collect());
            }
            for index in 0..self.results(inst).len() {
                self.set_def(self.results(inst)[index], Some(inst));
            }
            if let Some(table) = old.hints.as_mut().filter(|_| data.has_hints) {
                self.hints.get_or_insert_default().extend(table.remove(&was).map(|it| (inst, it)));
            }
        }
    }

    /// Leaves only its name and its debug information.
    #[cfg(feature = "exec")]
    pub(crate) fn take_body(&mut self) -> Self {
        let rest = Self {
            debug_info: self.debug_info.clone(),
            ..Self::with_shared_name(self.name.clone(), Signature::default())
        };
        replace(self, rest)
    }

    /// The same function, to be kept. The spare room of a small one would be most of its size.
    #[cfg(feature = "exec")]
    pub(crate) fn into_smallest(mut self) -> Self {
        const SMALL: usize = 64;
        self.compact();
        if self.insts.len() <= SMALL { self.clone() } else { self }
    }

    /// Keeps the `params`, and then the values that are in use. Gives the new id of each.
    fn renumber_values(&mut self, params: &[Value]) -> Vec<Value> {
        let mut results = IdSet::new();
        if self.form != Form::Ssa {
            results.extend(self.insts().flat_map(|inst| self.results(inst)).copied());
        }
        let is_param: IdSet<_> = params.iter().copied().collect();
        let others = those(self.values.len(), |value| {
            let is_written = self.def(value).is_some() | results.contains(value);
            ((self.use_count(value) > 0) | is_written) & !is_param.contains(value)
        });
        let mut ids = vec![Value::from_index(0); self.values.len()];
        let mut kept = Vec::with_capacity(with_room(params.len() + others.len()));
        for &old in params.iter().chain(&others) {
            ids[old.index()] = Value::from_index(kept.len());
            kept.push(match self.values[old.index()] {
                ValueData::Register { ty, name, .. } => ValueData::Register { ty, name, def: None },
                fixed => fixed,
            });
        }
        self.interned
            .retain(|_, value| self.operands.use_count(replace(value, ids[value.index()])) > 0);
        self.values = kept;
        ids
    }

    /// Leaves them empty, and gives the new id of each.
    fn renumber_blocks(&mut self) -> Vec<Block> {
        let kept = those(self.blocks.len(), |block| self.has_block(block));
        let mut ids = vec![self.entry(); self.blocks.len()];
        for (number, old) in kept.iter().enumerate() {
            ids[old.index()] = Block::from_index(number);
        }
        let copy = |old: &Block| {
            let old = self.blocks[old.index()];
            let [prev, next] = [old.prev, old.next].map(|link| link.map(|it| ids[it.index()]));
            BlockData { prev, next, name: old.name, ..BlockData::default() }
        };
        let mut blocks = Vec::with_capacity(with_room(kept.len()));
        blocks.extend(kept.iter().map(copy));
        (self.blocks, self.last_block) = (blocks, ids[self.last_block.index()]);
        ids
    }
}

#[derive(Clone, Copy, Default)]
struct Size {
    insts: usize,
    operands: usize,
    block_operands: usize,
}

/// All that a function has by the id of an instruction.
struct Instructions {
    insts: Vec<InstData>,
    positions: Vec<Option<Position>>,
    operands: Pool<Value>,
    block_operands: Pool<Block>,
    result_lists: FxHashMap<Inst, SmallVec<[Value; 4]>>,
    hints: hints::Table,
}

/// The next pass is not to double a table for its first edit.
pub(super) fn with_room(count: usize) -> usize {
    count + count / 8
}

#[cfg(all(test, feature = "passes"))]
mod tests {
    use crate::pass::Pipeline;

    #[test]
    fn only_the_ids_change() {
        let mut has_shrunk = false;
        for seed in 0..20 {
            let mut module = crate::unstable::random_module(seed);
            let passes = if seed % 2 == 0 { "sroa,fold,dce" } else { "sroa,fold,out-of-ssa" };
            Pipeline::parse(passes).unwrap().run(&mut module).unwrap();
            let text = module.to_string();
            for (_, func) in module.functions_mut().1 {
                let bound = func.value_bound();
                func.compact();
                has_shrunk |= func.value_bound() < bound;
            }
            module.verify().unwrap();
            assert_eq!(module.to_string(), text, "seed {seed}");
        }
        assert!(has_shrunk);
    }
}
