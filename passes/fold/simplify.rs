//! The rules of `fold` for another pass, which wants no new instruction.

use std::collections::VecDeque;

use irtool::prelude::*;

use super::{Folder, branches};

/// How many rules may apply in turn, as in `(x + 1) - 1`, `(x + 1) + -1`, `x + 0`, `x`.
const MAX_STEPS: usize = 4;

pub struct Simplifier<'a> {
    symbols: &'a Symbols,
    /// Only kept for its room.
    is_pending: IdSet<Inst>,
}

impl<'a> Simplifier<'a> {
    pub fn new(symbols: &'a Symbols) -> Self {
        Self { symbols, is_pending: IdSet::new() }
    }

    /// A constant or an earlier value that equals the result of `inst`, which must be reachable.
    pub fn simplify(&mut self, func: &mut Function, inst: Inst) -> Option<Value> {
        let mut folder = Folder {
            flow: branches::Flow::new(func),
            func,
            symbols: self.symbols,
            pending: VecDeque::new(),
            is_pending: std::mem::take(&mut self.is_pending),
            released: Vec::new(),
            current: inst,
        };
        let mut found = None;
        for _ in 0..MAX_STEPS {
            let Some(value) = folder.fold(folder.current) else { break };
            match folder.func.def(value).filter(|def| folder.pending.contains(def)) {
                Some(new) => folder.current = new,
                None => {
                    found = Some(value);
                    break;
                }
            }
        }
        // All that the rules have built is pending, and nothing older uses it.
        folder.pending.iter().for_each(|&new| folder.func.remove(new));
        self.is_pending = folder.is_pending;
        found
    }
}
