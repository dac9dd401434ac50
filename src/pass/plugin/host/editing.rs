//! Running a pass in a plugin that replies with edits, and that can keep the function for its next pass.
//!
//! Our own function follows each pass, and is verified after each. So the instruments see what they would
//! with a built-in pass, and no pass gets the invalid work of another.

use super::{Held, Proxy, Understood, invalid, reply, take_output, verify};
use crate::Result;
use crate::ir::{Function, Numbering, Symbols};
use crate::pass::Context;
use crate::pass::plugin::wire::{self, Edit, Reply, Request, Subject};
use crate::pass::plugin::{decode, edits, encode};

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
        let sent;
        let (function, mut numbering) = match cx.stay.kept.take() {
            Some((held, numbering)) => (Subject::Kept(held.give_up()), numbering),
            None => {
                let numbering;
                (sent, numbering) = encode::numbered_function(func, &plugin.dialect);
                (Subject::Sent(&sent), numbering)
            }
        };
        let keep = cx.stay.goes_on;
        let request = Request::EditFunction { pass: self.held.handle, symbols, function, keep };
        let bytes = self.call_on(func, &request, cx);
        match reply(plugin.dialect.version, &bytes)? {
            (Reply::Edited { output, edits, kept }, extensions) => {
                let kept = kept.map(|handle| Held::new(plugin, handle));
                self.take_edits(func, function, &mut numbering, &edits, cx.symbols())?;
                cx.output.is_verified = !edits.list.is_empty();
                cx.stay.kept = kept.filter(|_| keep).map(|held| (held, numbering));
                take_output(&mut cx.output, output, &extensions).map(Ok)
            }
            other => self.take_function(other, func, cx),
        }
    }

    /// Leaves `func` as it was if the edits are wrong.
    fn take_edits(
        &self,
        func: &mut Function,
        subject: Subject,
        numbering: &mut Numbering,
        edits: &wire::Edits,
        symbols: &Symbols,
    ) -> Result<()> {
        let has_changed = !edits.list.is_empty();
        // Bytes that were just sent are a copy already.
        let copy = (has_changed && matches!(subject, Subject::Kept(_))).then(|| func.clone());
        let applied = edits::apply(func, numbering, edits).map_err(|fault| invalid(fault.into()));
        let outcome =
            applied.and_then(|()| match is_plainly_valid(func, numbering, edits, symbols) {
                true => Ok(()),
                false => verify(func, symbols),
            });
        match (&outcome, copy, subject) {
            (Err(_), Some(copy), _) => *func = copy,
            (Err(_), None, Subject::Sent(bytes)) => {
                *func = decode::function(&self.held.plugin.dialect, bytes)?;
            }
            _ => {}
        }
        outcome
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
