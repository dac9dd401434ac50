//! `reduce -prove` and `stress -prove`: the fault is a step that the solver refutes.

use std::rc::Rc;

use indicatif::ProgressBar;
use irtool::ir::Module;
use irtool::prove::{Change, Prover};

use super::Hunt;
use super::fault::Kind;
use crate::check::bench::Bench;
use crate::check::passes::{self, Plan};
use crate::failure::Failure;
use crate::optimize::remark;
use crate::prove::{self, Proofs};

/// This pass is wrong on this function.
#[derive(Clone)]
pub struct Refuted {
    prover: Rc<Prover>,
    pass: Option<String>,
    pub function: String,
}

impl Refuted {
    pub fn new(prover: &Rc<Prover>, change: &Change) -> Self {
        let pass = change.pass().map(str::to_owned);
        Self { prover: prover.clone(), pass, function: change.function().to_owned() }
    }

    /// The verdicts on the steps of that pass on that function.
    pub fn proofs(&self, bench: &Bench, module: &Module) -> Result<Proofs, Failure> {
        let mut changes = changes(bench, module)?.unwrap_or_default();
        changes.retain(|it| it.pass() == self.pass.as_deref() && it.function() == self.function);
        Ok(Proofs::new(&self.prover, changes, &ProgressBar::hidden()))
    }
}

/// Gives `None` if a pass breaks. A child process finds that out, since it may crash.
pub fn changes(bench: &Bench, module: &Module) -> Result<Option<Vec<Change>>, Failure> {
    let plan = Plan { verify_each: true, ..bench.plan() };
    if passes::run(bench.pipeline, module, plan)?.result.is_err() {
        return Ok(None);
    }
    Ok(Some(Change::of_pipeline(bench.pipeline, &mut module.clone())?))
}

impl Hunt {
    /// The prover, if `-prove` asks for one.
    pub fn prover(&self) -> Result<Option<Rc<Prover>>, Failure> {
        self.prove.then(|| self.solver.start(self.limit.timeout).map(Rc::new)).transpose()
    }

    /// Shrinks a module with a wrong step, writes it, and explains what is left.
    pub fn reduce_refuted(
        &self,
        bench: &Bench,
        module: &Module,
        refuted: Refuted,
    ) -> Result<(), Failure> {
        let module = self.shrink(bench, module, Kind::Refuted(refuted.clone()))?;
        let proofs = refuted.proofs(bench, &module)?;
        let (change, counterexample) = proofs
            .first_wrong()
            .ok_or_else(|| Failure::error("the solver does not find the fault in every run"))?;
        remark(&format!("what is left: {}", prove::explain(change, counterexample)));
        remark(&self.solver.save(counterexample, true)?);
        Ok(())
    }
}
