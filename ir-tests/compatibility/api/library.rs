//! Library functions, and the importer's warnings.

use irtool::ir::*;
use irtool::llvm::{Warning, import_with_warnings};

use super::comparable;

fn nobuiltin(module: &mut Module, symbol: Symbol) {
    let _: bool = Declaration::is_nobuiltin(&module.symbols()[symbol]);
    let () = module.set_nobuiltin(symbol, true);
}

fn warnings(warning: Warning) {
    _ = comparable::<Warning>;
    let _: irtool::Result<(Module, Vec<Warning>)> = import_with_warnings("", "");
    let _: &str = warning.message();
    let _: (&str, u32, u32) = warning.location();
    let _: String = warning.to_string();
}
