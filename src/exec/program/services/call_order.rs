//! Which calls could lead to a long run of further calls, and so need a poll.
//!
//! The functions of a module are ranked with callees first. Each cycle of calls then has one that does not go
//! down in rank. That holds across modules too: a redefinition only leads to a newer module, and the way
//! back is through a declaration or a weak symbol, which have no rank.

use crate::ir::{IdMap, IdSet, Linkage, Module, Symbol};

/// The most calls that one call may lead to without a poll. Even with no cycle, they can double at each level.
const MAX_CALLS: usize = 256;

#[derive(Default)]
pub(super) struct CallOrder {
    ranks: IdMap<Symbol, usize>,
    /// The functions that soon return or poll.
    brief: IdSet<Symbol>,
}

impl CallOrder {
    pub fn of(module: &Module) -> Self {
        let (mut order, symbols) = (Self::default(), module.symbols());
        let mut calls = IdMap::<Symbol, usize>::new();
        for (rank, &caller) in module.call_graph().components().iter().flatten().enumerate() {
            order.ranks[caller] = rank;
            let func = module.function(caller).expect("the components are of defined functions");
            let callees = func.insts().filter_map(|inst| func.callee(inst, symbols));
            let unpolled = callees.filter(|&callee| !order.needs_poll(caller, callee));
            calls[caller] = 1 + unpolled.map(|callee| calls[callee]).sum::<usize>();
            if calls[caller] <= MAX_CALLS && symbols[caller].linkage() != Linkage::Weak {
                order.brief.insert(caller);
            }
        }
        order
    }

    pub fn needs_poll(&self, caller: Symbol, callee: Symbol) -> bool {
        !self.brief.contains(callee) || self.ranks[callee] >= self.ranks[caller]
    }
}
