//! Giving back the room of what has been removed.

use super::{BlockData, Form, Function, ValueData, ValueKind};
use crate::ir::{Block, Id, IdMap, IdSet, Signature, Value};

impl Function {
    /// Numbers what is left afresh, if much has gone. Every table by id is smaller from then on.
    ///
    /// Values and blocks keep their order, so the function prints as before.
    pub(crate) fn compact(&mut self) {
        self.forget_analyses();
        let live = self.insts.iter().filter(|inst| inst.block.is_some()).count();
        if 4 * live <= 3 * self.insts.len() {
            self.renumber(self.signature.clone(), &self.params.clone(), live);
        }
    }

    /// Gives the function another signature, with these registers as its parameters. All ids change.
    pub(crate) fn set_signature(&mut self, signature: Signature, params: &[Value]) {
        self.renumber(signature, params, self.insts.len());
        self.revision += 1;
    }

    fn renumber(&mut self, signature: Signature, params: &[Value], room: usize) {
        let mut new = Self::new(&self.name, signature);
        new.reserve(room);
        let (values, blocks) = (self.copy_values(&mut new, params), self.copy_blocks(&mut new));
        let (mut operands, mut results, mut targets) = (Vec::new(), Vec::new(), Vec::new());
        for inst in self.insts() {
            translate(self.operands(inst), &values, &mut operands);
            translate(self.results(inst), &values, &mut results);
            translate(self.block_operands(inst), &blocks, &mut targets);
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

    /// Leaves only its name and its debug information.
    #[cfg(feature = "exec")]
    pub(crate) fn take_body(&mut self) -> Self {
        let rest = Self {
            debug_info: self.debug_info.clone(),
            ..Self::new(&self.name, Signature::default())
        };
        std::mem::replace(self, rest)
    }

    /// The same function, to be kept. The spare room of a small one would be most of its size.
    #[cfg(feature = "exec")]
    pub(crate) fn into_smallest(mut self) -> Self {
        const SMALL: usize = 64;
        self.compact();
        if self.insts.len() <= SMALL { self.clone() } else { self }
    }

    fn copy_values(&self, new: &mut Self, params: &[Value]) -> IdMap<Value, Value> {
        let mut results = IdSet::new();
        if self.form != Form::Ssa {
            results.extend(self.insts().flat_map(|inst| self.results(inst)).copied());
        }
        let mut values = IdMap::filled(Value::from_index(0));
        values.reserve(self.values.len());
        new.values.clear();
        let is_param: IdSet<_> = params.iter().copied().collect();
        let others =
            (0..self.values.len()).map(Value::from_index).filter(|&it| !is_param.contains(it));
        let is_kept = |&value: &Value| {
            self.use_count(value) > 0 || self.def(value).is_some() || results.contains(value)
        };
        for old in params.iter().copied().chain(others.filter(is_kept)) {
            values[old] = Value::from_index(new.values.len());
            new.values.push(match self.values[old.index()] {
                ValueData::Register { ty, name, .. } => ValueData::Register { ty, name, def: None },
                fixed => fixed,
            });
            if self.kind(old) != ValueKind::Register {
                new.interned.insert(self.kind(old), values[old]);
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

#[inline]
fn translate<T: Id>(old: &[T], map: &IdMap<T, T>, new: &mut Vec<T>) {
    new.clear();
    old.iter().for_each(|&it| new.push(map[it]));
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
