//! Checks that each extension stands where it can.

use super::{Verifier, require};
use crate::Result;
use crate::ir::{Declaration, Extension, Extensions, Inst};

impl Verifier<'_> {
    pub(super) fn check_hints(&self) -> Result<()> {
        let check = |inst| self.check_hints_of(inst).map_err(|error| self.locate(error, inst));
        self.func.hinted_insts().into_iter().try_for_each(check)
    }

    fn check_hints_of(&self, inst: Inst) -> Result<()> {
        let hints = self.func.extensions(inst);
        check_repeats(hints)?;
        if let Some(fact) = hints.iter().find(|extension| !extension.is_hint()) {
            return require(false, || format!("an instruction cannot have `{}`", fact.word()));
        }
        let Some(weights) = hints.weights() else { return Ok(()) };
        let (op, targets) = (self.func.op(inst), self.func.block_operands(inst).len());
        require(op.is_terminator() && targets > 1, || NOT_A_BRANCH.into())?;
        require(weights.len() == targets, || {
            format!("`{}` needs {targets} weights, one for each target", op.name())
        })
    }
}

const NOT_A_BRANCH: &str = "only a branch with several targets can have weights";

pub(super) fn check_extensions(declared: &Declaration) -> Result<()> {
    check_repeats(declared.extensions())?;
    require(declared.extensions().weights().is_none(), || NOT_A_BRANCH.into())
}

fn check_repeats(extensions: &Extensions) -> Result<()> {
    extensions.iter().zip(extensions.iter().skip(1)).try_for_each(|(first, second)| {
        let may_follow = first.word() != second.word() || matches!(first, Extension::Annotation(_));
        require(may_follow, || format!("`{}` is given twice", first.word()))
    })
}
