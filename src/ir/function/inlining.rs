//! The calls that have been inlined into a function, which its positions refer to.

use std::sync::Arc;

use super::Function;
use crate::ir::{DebugInfo, InlinedCall, Inlining, Inst, Position, Subprogram};

/// The most calls that a copy is known to have inlined in turn, and how many more for each instruction.
const MAX_CALLS: usize = 256;
const MAX_CALLS_PER_INST: usize = 8;

impl Function {
    /// Records that `call` is about to be replaced by a copy of `callee`, so that traps and debuggers
    /// still show it. To forget that is no fault.
    ///
    /// ```
    /// let source = "func @f() {\n ret\n}\nfunc @g() {\n call void @f()\n ret\n}";
    /// let module = irtool::text::parse(source, "a.ir")?;
    /// let callee = module.find_function("f").unwrap();
    /// let mut caller = module.find_function("g").unwrap().clone();
    /// let call = caller.inst_list()[0];
    ///
    /// let inlining = caller.note_inlining(call, callee);
    /// let of_copy = inlining.position(callee.position(callee.inst_list()[0])).unwrap();
    /// assert_eq!(of_copy.line(), 2);
    /// assert_eq!(caller.inlined_at(of_copy), Some(("f", caller.position(call))));
    /// # Ok::<(), irtool::Error>(())
    /// ```
    pub fn note_inlining(&mut self, call: Inst, callee: &Function) -> Inlining {
        let position = self.position(call);
        // Down a chain of calls that all melt away, the records alone would grow with the square.
        let within = &callee.debug_info().calls[..];
        let is_bounded = within.len() <= MAX_CALLS + MAX_CALLS_PER_INST * callee.inst_bound();
        let within = if is_bounded { within } else { &[] };
        self.debug_info_mut().add_inlining(callee.subprogram(), position, within)
    }

    /// If the instruction at `position` was inlined: the function in which it was written, and the
    /// position of the call, which may have been inlined in turn.
    pub fn inlined_at(&self, position: Position) -> Option<(&str, Option<Position>)> {
        let call = self.debug_info().calls.get(position.call()?)?;
        Some((&call.callee.symbol, call.position))
    }

    /// How a copy of it in another function is known.
    pub(crate) fn subprogram(&self) -> Arc<Subprogram> {
        let stated = self.debug_info().subprogram.clone();
        stated.unwrap_or_else(|| Subprogram::new(self.name.clone(), None))
    }

    #[inline]
    pub(crate) fn debug_info(&self) -> &DebugInfo {
        static NONE: DebugInfo = DebugInfo::NONE;
        self.debug_info.as_deref().unwrap_or(&NONE)
    }

    #[cfg(feature = "exec")]
    pub(crate) fn shared_debug_info(&self) -> Option<Arc<DebugInfo>> {
        self.debug_info.clone()
    }

    pub(crate) fn debug_info_mut(&mut self) -> &mut DebugInfo {
        Arc::make_mut(self.debug_info.get_or_insert_default())
    }

    pub(crate) fn set_debug_info(&mut self, info: DebugInfo) {
        self.debug_info = (!info.is_empty()).then(|| Arc::new(info));
    }

    /// Changes the positions of the instructions, and those in the debug information.
    pub(crate) fn map_positions(&mut self, map: impl Fn(Position) -> Option<Position>) {
        let in_info = self.debug_info.iter_mut().flat_map(|it| Arc::make_mut(it).positions_mut());
        self.positions.iter_mut().chain(in_info).for_each(|it| *it = it.and_then(&map));
    }

    /// Drops the calls of which no instruction is left, and numbers the others afresh.
    pub(super) fn forget_empty_calls(&mut self) {
        let old = self.debug_info();
        if old.calls.is_empty() {
            return;
        }
        let mut is_used = vec![false; old.calls.len()];
        for &position in &self.positions {
            _ = old.calls_around(position).any(|call| std::mem::replace(&mut is_used[call], true));
        }
        if !is_used.contains(&false) {
            return;
        }
        let mut new = DebugInfo { subprogram: old.subprogram.clone(), calls: Vec::new() };
        let keep = |(call, is_used): (&InlinedCall, bool)| {
            new.calls.extend(is_used.then(|| call.clone()));
            is_used.then(|| new.calls.len() - 1)
        };
        let numbers: Vec<_> = old.calls.iter().zip(is_used).map(keep).collect();
        let of_calls = new.calls.iter_mut().map(|it| &mut it.position);
        for position in self.positions.iter_mut().chain(of_calls).flatten() {
            *position = position.within(position.call().and_then(|call| *numbers.get(call)?));
        }
        self.set_debug_info(new);
    }
}
