//! Optimizing with a profile: what `auto` does to hot functions, and `-profile-use` to a module.
//!
//! A profile counts the blocks of functions as the pipeline has left them, and the usual callee of each call
//! through a pointer. From that, branches get [weights], such calls a test for their usual callee, and hot
//! [calls] the attribute `always_inline`. The ordinary passes and the backend do the rest.

mod calls;
mod counters;
mod osr;
mod stored;
mod weights;

use std::sync::LazyLock;

pub(super) use counters::Counters;
pub(super) use osr::Handover;
pub use stored::use_profile;

use crate::Result;
use crate::ir::{Block, Function, IdMap, Inst, Module, Symbol, Symbols};
use crate::pass::Pipeline;

/// A function is hot if it has this share of all that was executed.
const HOT: f64 = 0.0005;

/// What one function was seen to do.
#[derive(Clone, Default)]
pub(super) struct Observed {
    pub blocks: IdMap<Block, u64>,
    /// Calls through a pointer, each with its usual callee and how often it called that.
    pub targets: Vec<(Inst, Symbol, u64)>,
}

impl Observed {
    /// How many instructions of `func` were executed.
    pub fn heat(&self, func: &Function) -> u64 {
        func.blocks()
            .map(|it| self.blocks[it].saturating_mul(func.block_insts(it).count() as u64))
            .fold(0, u64::saturating_add)
    }
}

/// Gives the functions their weights, and inlines their hot calls. Gives those that are worth [finishing](finish),
/// the hottest first.
pub(super) fn guide(
    module: &mut Module,
    observed: &mut [(Symbol, Observed)],
) -> Result<Vec<Symbol>> {
    static INLINE: LazyLock<Pipeline> = LazyLock::new(|| built_in("inline<threshold=0>"));
    let heat =
        |(symbol, seen): &(Symbol, Observed)| Some((seen.heat(module.function(*symbol)?), *symbol));
    let mut heats: Vec<_> = observed.iter().filter_map(heat).collect();
    let total = heats.iter().map(|it| it.0 as f64).sum();
    let symbols = module.symbols().clone();
    for (symbol, seen) in &mut *observed {
        if let Some(func) = module.function_mut(*symbol) {
            weights::set_weights(func, seen);
            calls::test_usual_callees(func, &symbols, seen);
        }
    }
    let callers = calls::force_hot_calls(module, observed, total);
    INLINE.run_unverified(module)?;
    heats.retain(|&(heat, symbol)| heat as f64 >= HOT * total || callers.contains(symbol));
    heats.sort_unstable_by_key(|&it| std::cmp::Reverse(it));
    Ok(heats.into_iter().map(|(_, symbol)| symbol).collect())
}

/// Cleans up after [`guide`]. Loops have had their passes already.
pub(super) fn finish(func: &mut Function, symbols: &Symbols) -> Result<()> {
    static PASSES: LazyLock<Pipeline> = LazyLock::new(|| {
        built_in(
            "sroa,fold,cse,correlate,simplifycfg,move-elim,licm,load-elim,copy-prop,correlate,fold,dse,dce,simplifycfg<no-thread>",
        )
    });
    PASSES.run_on_function(func, symbols)
}

fn built_in(passes: &str) -> Pipeline {
    Pipeline::parse(passes).expect("these are built in")
}
