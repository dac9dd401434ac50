//! A profile as `-profile-json` writes it, which names blocks by their labels.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Observed;
use super::counters::calls_through_pointers;
use crate::exec::profile::{FunctionProfile, Target};
use crate::ir::{Function, IdSet, Module, Symbol, Symbols};
use crate::{Error, Result};

#[derive(Deserialize)]
struct Stored {
    functions: BTreeMap<String, StoredFunction>,
}

#[derive(Deserialize)]
struct StoredFunction {
    #[serde(default)]
    blocks: BTreeMap<String, u64>,
    #[serde(default)]
    calls: Vec<Target>,
}

/// Optimizes `module` by the profile in `json`, which is from the `file` of that name. Gives the names of the
/// profile's functions that do not fit the module.
pub fn use_profile(module: &mut Module, json: &str, file: &str) -> Result<Vec<String>> {
    let stored: Stored = serde_json::from_str(json).map_err(|error| {
        Error::new(format!("`{file}` is not a profile: {error}"))
            .with_help("`-profile-json` writes one")
    })?;
    if stored.functions.values().all(|it| it.blocks.is_empty()) {
        return Err(Error::new(format!("`{file}` has no counts of blocks"))
            .with_help("write it with `-jit` or `-engine=interp`"));
    }
    let (mut observed, mut strangers) = (Vec::new(), Vec::new());
    for (name, counts) in stored.functions {
        let symbol = module.symbols().find(&name);
        let seen = symbol.and_then(|it| counts.about(module.function(it)?, module.symbols()));
        match symbol.zip(seen) {
            Some(found) => observed.push(found),
            None => strangers.push(name),
        }
    }
    let hot = IdSet::from_iter(super::guide(module, &mut observed)?);
    let (symbols, functions) = module.functions_mut();
    let hot = functions.filter(|(symbol, _)| hot.contains(*symbol)).map(|(_, func)| func).collect();
    let outcomes =
        crate::parallel::map(hot, |func| func.value_bound(), |func| super::finish(func, symbols));
    outcomes.into_iter().collect::<Result<()>>()?;
    module.verify().map(|()| strangers)
}

impl StoredFunction {
    /// `None` if `func` lacks one of the blocks.
    fn about(&self, func: &Function, symbols: &Symbols) -> Option<Observed> {
        let (labels, mut seen) = (func.labels(), Observed::default());
        let counted =
            func.blocks().filter_map(|block| Some((block, *self.blocks.get(labels.block(block))?)));
        let found = counted.map(|(block, count)| seen.blocks[block] = count).count();
        let calls: Vec<_> = calls_through_pointers(func).collect();
        let target =
            |it: &Target| Some((*calls.get(it.index)?, symbols.find(&it.callee)?, it.count));
        seen.targets.extend(self.calls.iter().filter_map(target));
        (found == self.blocks.len()).then_some(seen)
    }
}

impl Observed {
    pub fn to_profile(&self, func: &Function, symbols: &Symbols) -> FunctionProfile {
        let (labels, mut profile) = (func.labels(), FunctionProfile::default());
        for block in func.blocks().filter(|&block| self.blocks[block] > 0) {
            profile.blocks.insert(labels.block(block).to_owned(), self.blocks[block]);
            for inst in func.block_insts(block) {
                *profile.opcodes.entry(func.op(inst).name()).or_default() += self.blocks[block];
            }
        }
        for (index, call) in calls_through_pointers(func).enumerate() {
            let targets = self.targets.iter().filter(|it| it.0 == call);
            let target = |&(_, callee, count): &(_, Symbol, _)| Target {
                index,
                callee: symbols[callee].name().to_owned(),
                count,
            };
            profile.calls.extend(targets.map(target));
        }
        profile
    }
}
