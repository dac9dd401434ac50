//! Library functions, and the importer's warnings.

use irtool::ir::*;
use irtool::llvm::{Warning, import_with_warnings};

use super::comparable;

fn builtin(module: &mut Module, symbol: Symbol) {
    let _: bool = Declaration::is_builtin(&module.symbols()[symbol]);
    let () = module.set_builtin(symbol, true);
}

fn warnings(warning: Warning) {
    _ = comparable::<Warning>;
    let _: irtool::Result<(Module, Vec<Warning>)> = import_with_warnings("", "");
    let _: &str = warning.message();
    let _: (&str, u32, u32) = warning.location();
    let _: String = warning.to_string();
}
