//! Facts about symbols.

use irtool::ir::*;

fn facts(module: &Module, declared: &Declaration) {
    let _: Option<&str> = declared.section();
    let _: Option<(&str, i64)> = declared.alias();
    let _: Option<Symbol> = module.pinned_symbols().next();
}
