//! Giving back the room of what has been removed.

use smallvec::SmallVec;

use super::{BlockData, Function, ValueData, ValueKind};
use crate::ir::{Block, Id, IdMap, IdSet, Value};

impl Function {
    /// Numbers what is left afresh, if much has gone. Every table by id is smaller from then on.
    ///
    /// Values and blocks keep their order, so the function prints as before.
    pub(crate) fn compact(&mut self) {
        self.forget_analyses();
        let live = self.insts.iter().filter(|inst| inst.block.is_some()).count();
        if 4 * live > 3 * self.insts.len() {
            return;
        }
        let mut new = Self::new(&self.name, self.signature.clone());
        new.reserve(live);
        let (values, blocks) = (self.copy_values(&mut new), self.copy_blocks(&mut new));
        for inst in self.insts() {
            let [operands, results] = [self.operands(inst), self.results(inst)]
                .map(|list| list.iter().map(|&it| values[it]).collect::<SmallVec<[_; 4]>>());
            let targets: SmallVec<[_; 2]> =
                self.block_operands(inst).iter().map(|&it| blocks[it]).collect();
            let end = (blocks[self.block_of(inst)], None);
            let copy = new.insert(end, self.op(inst), &operands, &targets, &results);
            new.set_position(copy, self.position(inst));
            new.set_hints(copy, self.hints(inst));
        }
        std::mem::swap(&mut new.names, &mut self.names);
        std::mem::swap(&mut new.call_signatures, &mut self.call_signatures);
        new.debug_info = self.debug_info.take();
        new.forget_empty_calls();
        *self = Self { form: self.form, revision: self.revision, ..new };
    }

    /// The same function, to be kept. The spare room of a small one would be most of its size.
    #[cfg(feature = "exec")]
    pub(crate) fn into_smallest(mut self) -> Self {
        const SMALL: usize = 64;
        self.compact();
        if self.insts.len() <= SMALL { self.clone() } else { self }
    }

    fn copy_values(&self, new: &mut Self) -> IdMap<Value, Value> {
        let results: IdSet<_> = self.insts().flat_map(|inst| self.results(inst)).copied().collect();
        let mut values = IdMap::filled(Value::from_index(0));
        new.values.clear();
        for (index, &data) in self.values.iter().enumerate() {
            let old = Value::from_index(index);
            if self.is_param(old) || self.use_count(old) > 0 || results.contains(old) {
                values[old] = Value::from_index(new.values.len());
                new.values.push(match data {
                    ValueData::Register { ty, name, .. } => {
                        ValueData::Register { ty, name, def: None }
                    }
                    fixed => fixed,
                });
                if self.kind(old) != ValueKind::Register {
                    new.interned.insert(self.kind(old), values[old]);
                }
            }
        }
        values
    }

    fn copy_blocks(&self, new: &mut Self) -> IdMap<Block, Block> {
        let kept = || self.blocks.iter().enumerate().filter(|(_, block)| !block.removed);
        let mut blocks = IdMap::filled(self.entry());
        for (number, (old, _)) in kept().enumerate() {
            blocks[Block::from_index(old)] = Block::from_index(number);
        }
        let copy = |(_, old): (usize, &BlockData)| {
            let [prev, next] = [old.prev, old.next].map(|link| link.map(|block| blocks[block]));
            BlockData { prev, next, name: old.name, ..BlockData::default() }
        };
        (new.blocks, new.last_block) = (kept().map(copy).collect(), blocks[self.last_block]);
        blocks
    }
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
