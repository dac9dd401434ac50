//! A pass that does not know `tail_call` sees a call and a `ret`. An annotation, which is hidden and put
//! back like any other, tells afterwards which calls those were.

use crate::ir::{Annotation, Function, Inst, Module, Op, Symbols};
use crate::transform::{demote_tail_call, promote_tail_call};

const MARK: &str = "irtool.tail_call";

/// How many tail calls were hidden.
#[must_use]
pub(in super::super) struct PlainCalls(usize);

impl PlainCalls {
    pub fn in_function(func: &mut Function, symbols: &Symbols) -> Self {
        let calls: Vec<_> = func.tail_calls().filter(|&it| !func.forwards_variadic(it)).collect();
        for &inst in &calls {
            let call = demote_tail_call(func, inst, symbols);
            let marked = func.annotations(call).cloned().chain([Annotation::new(MARK)]);
            func.set_annotations(call, marked.collect());
        }
        Self(calls.len())
    }

    pub fn in_module(module: &mut Module) -> Self {
        let (symbols, functions) = module.functions_mut();
        Self(functions.map(|(_, func)| Self::in_function(func, symbols).0).sum())
    }

    /// Gives a warning if some are missing.
    pub fn restore_function(self, func: &mut Function, symbols: &Symbols) -> Option<String> {
        (self.0 > 0).then(|| restore(func, symbols)).and_then(|count| self.warning(count))
    }

    pub fn restore_module(self, module: &mut Module) -> Option<String> {
        let (symbols, functions) = (self.0 > 0).then(|| module.functions_mut())?;
        self.warning(functions.map(|(_, func)| restore(func, symbols)).sum())
    }

    fn warning(&self, restored: usize) -> Option<String> {
        let lost = self.0.checked_sub(restored).filter(|&lost| lost > 0)?;
        Some(format!("does not know `tail_call`, and {lost} of {} may now take stack", self.0))
    }
}

fn restore(func: &mut Function, symbols: &Symbols) -> usize {
    let mut count = 0;
    for call in func.hinted_insts() {
        if !func.has_inst(call) {
            continue;
        }
        let (marks, others): (Vec<_>, _) =
            func.annotations(call).cloned().partition(|it| it.name() == MARK);
        if !marks.is_empty() {
            func.set_annotations(call, others);
            if can_promote(func, call, symbols) {
                promote_tail_call(func, call, symbols);
                count += 1;
            }
        }
    }
    count
}

fn can_promote(func: &Function, call: Inst, symbols: &Symbols) -> bool {
    let returns_results = |next| match func.view(next) {
        (Op::Ret, values) => values.is_empty() || values == func.results(call),
        _ => false,
    };
    matches!(func.op(call), Op::Call(..) | Op::CallIndirect(..))
        && func.next_inst(call).is_some_and(returns_results)
        && func.signature().check_tail_call(&func.call_signature(call, symbols)).is_ok()
}
