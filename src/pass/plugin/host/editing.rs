//! Running a pass in a plugin that replies with edits, and that can keep the function for its next pass.
//!
//! Our own function follows each pass, and is verified after each. So the instruments see what they would
//! with a built-in pass, and no pass gets the invalid work of another.

use super::{Held, Proxy, Understood, invalid, reply, take_output, verify};
use crate::Result;
use crate::ir::{Function, Numbering, Symbols};
use crate::pass::Context;
use crate::pass::plugin::wire::{self, Edit, Reply, Request, Subject};
use crate::pass::plugin::{columns, decode, edits, encode};

/// A function's stay in one plugin, which the runner hands from a pass to the next.
#[derive(Default)]
pub struct Stay {
    /// Whether the pass after this one is the same plugin's.
    pub goes_on: bool,
    /// The plugin's copy, which is equal to our function.
    kept: Option<(Held, Numbering)>,
}

impl Stay {
    /// Drops the plugin's copy, if there is one and our function `will_change` without it.
    pub fn end_if(&mut self, will_change: impl FnOnce() -> bool) {
        self.kept.take_if(|_| will_change());
    }
}

impl Proxy {
    pub(super) fn edit_function(
        &self,
        func: &mut Function,
        symbols: wire::Handle,
        cx: &mut Context,
    ) -> Result<Understood<()>> {
        let plugin = &self.held.plugin;
        let (pass, keep, kept) = (self.held.handle, cx.stay.goes_on, cx.stay.kept.take());
        let is_kept = kept.is_some();
        let message = |function: Subject| {
            self.message(&Request::EditFunction { pass, symbols, function, keep }, cx)
        };
        let (request, mut numbering) = match kept {
            Some((held, numbering)) => (message(Subject::Kept(held.give_up())), numbering),
            None if plugin.dialect.has_columns => {
                columns::encode(func, |sent| message(Subject::Columns(Box::new(sent))))
            }
            None => {
                let (bytes, numbering) = encode::numbered_function(func, &plugin.dialect);
                (message(Subject::Sent(&bytes)), numbering)
            }
        };
        let bytes = self.send(&request, func, symbols, cx);
        match reply(plugin.dialect.version, &bytes)? {
            (Reply::Edited { output, edits, kept }, extensions) => {
                let kept = kept.map(|handle| Held::new(plugin, handle));
                // A request that has the function is a copy already.
                let copy = (is_kept && !edits.list.is_empty()).then(|| func.clone());
                if let Err(error) = take_edits(func, &mut numbering, &edits, cx.symbols()) {
                    copy.or_else(|| self.sent_in(&request)).into_iter().for_each(|it| *func = it);
                    return Err(error);
                }
                cx.output.is_verified = !edits.list.is_empty();
                cx.stay.kept = kept.filter(|_| keep).map(|held| (held, numbering));
                take_output(&mut cx.output, output, &extensions).map(Ok)
            }
            other => self.take_function(other, func, cx),
        }
    }

    /// The function that one of our requests has, unless it only names a kept one.
    fn sent_in(&self, request: &[u8]) -> Option<Function> {
        let dialect = &self.held.plugin.dialect;
        let (request, _) = wire::from_message(dialect.version, request).ok()?;
        let Request::EditFunction { function, .. } = request else { return None };
        match function {
            Subject::Sent(bytes) => decode::function(dialect, bytes).ok(),
            Subject::Columns(sent) => columns::decode(&sent, None).ok().map(|it| it.func),
            Subject::Kept(_) => None,
        }
    }
}

/// After an error `func` may have some of the edits.
fn take_edits(
    func: &mut Function,
    numbering: &mut Numbering,
    edits: &wire::Edits,
    symbols: &Symbols,
) -> Result<()> {
    edits::apply(func, numbering, edits).map_err(|fault| invalid(fault.into()))?;
    match is_plainly_valid(func, numbering, edits, symbols) {
        true => Ok(()),
        false => verify(func, symbols),
    }
}

/// Whether the `edits`, which have been made, can be seen to be right without verifying all of `func`.
fn is_plainly_valid(
    func: &Function,
    numbering: &Numbering,
    edits: &wire::Edits,
    symbols: &Symbols,
) -> bool {
    let (mut removed, mut changed) = (Vec::new(), Vec::new());
    for edit in &edits.list {
        match *edit {
            Edit::Remove(inst) => removed.push(numbering.insts[inst as usize]),
            Edit::SetOperand { inst, .. } => changed.push(numbering.insts[inst as usize]),
            Edit::Insert(_) => return false,
        }
    }
    changed.dedup();
    edits.list.is_empty() || func.is_still_valid(symbols, &removed, &changed)
}
