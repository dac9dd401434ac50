//! `scalarize`: writes out vector instructions lane by lane, as the runner does by itself for a pass
//! that does not know them.

use irtool::prelude::*;

struct Scalarize;

register_pass!(function "scalarize", "Replaces vector instructions by scalar ones", Scalarize);

impl FunctionPass for Scalarize {
    fn needs(&self) -> Needs {
        Needs::Any
    }

    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, func: &mut Function, _: &mut Context) -> Result<()> {
        transform::scalarize(func);
        Ok(())
    }
}
