//! `verify`: stops the pipeline here if a function is not valid.

use irtool::prelude::*;

struct Verify;

register_pass!(function "verify", "Checks every rule of the IR", Verify);

impl FunctionPass for Verify {
    fn needs(&self) -> Needs {
        Needs::Any
    }

    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        func.verify(cx.symbols())
    }
}
