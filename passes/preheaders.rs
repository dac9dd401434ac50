//! `preheaders`: gives each loop one block from which it is entered, for code that runs once before it.
//!
//! The built-in loop passes do that themselves. This is for a pipeline that expects LLVM's `loop-simplify`.

use irtool::prelude::*;

struct Preheaders;

register_pass!(function "preheaders", "Gives each loop a preheader", Preheaders);

impl FunctionPass for Preheaders {
    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        cx.count("preheaders inserted", transform::insert_preheaders(func));
        Ok(())
    }
}
