//! Which tail calls every engine and target can make in constant stack.

use super::{Param, Passing, Signature};
use crate::{Error, Result};

impl Signature {
    /// The most bytes of arguments in a tail call, unless they are like the function's own parameters.
    pub(crate) const MAX_TAIL_ARGUMENTS: u32 = 1024;

    /// Checks that a function with this signature may end with a `tail_call` of the signature `callee`.
    pub fn check_tail_call(&self, callee: &Signature) -> Result<()> {
        let has_sret =
            |it: &Self| it.params().first().is_some_and(|it| it.passing == Passing::Sret);
        let bytes = || callee.params().iter().map(most_bytes).fold(0, u32::saturating_add);
        // Nobody would take a result off the x87's stack, and the lanes of a vector may go through memory.
        let can_drop = |it: &Param| it.passing != Passing::X87 && !it.ty.is_vector();
        let can_drop_results = self.results().is_empty() && callee.results().iter().all(can_drop);
        let fault = if self.results() != callee.results() && !can_drop_results {
            "the callee of a `tail_call` must have the function's results".to_owned()
        } else if has_sret(self) && !has_sret(callee) {
            "the callee of a `tail_call` must take over the function's `sret` pointer".to_owned()
        } else if self.params() != callee.params() && bytes() > Self::MAX_TAIL_ARGUMENTS {
            format!(
                "a `tail_call` with other parameters than the function's can pass only {} bytes, \
                 aligned to 16 at most",
                Self::MAX_TAIL_ARGUMENTS
            )
        } else {
            return Ok(());
        };
        Err(Error::new(fault)
            .with_help(format!("the function is `{self}`, and the call `{callee}`")))
    }
}

/// The most stack that an argument takes on any target, also if it is taken apart into lanes.
fn most_bytes(param: &Param) -> u32 {
    match param.passing {
        Passing::ByVal { size, align: ..=8 } => size.saturating_add(7) & !7,
        Passing::ByVal { size, align: 16 } => size.saturating_add(15) & !7,
        Passing::ByVal { .. } => u32::MAX,
        _ if param.ty.is_vector() => 8 * param.ty.lanes() + 8,
        _ => 8,
    }
}
