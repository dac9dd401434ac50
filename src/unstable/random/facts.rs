//! Random facts about symbols. None changes what the program computes.

use super::Rng;
use crate::ir::{Extension, Module, Op, Symbol, Visibility};

pub fn add_facts(module: &mut Module, rng: &mut Rng) {
    let defined = module.symbols().iter().filter(|(_, declared)| declared.is_defined());
    for symbol in defined.map(|(symbol, _)| symbol).collect::<Vec<_>>() {
        let is_function = module.function(symbol).is_some();
        let section = if is_function { "code" } else { rng.pick(&["first", "second.data"]) };
        match rng.below(12) {
            0 | 1 => module.set_fact(symbol, Extension::Section(section.into())),
            2 => module.set_fact(symbol, Extension::Used),
            3 => module.set_fact(symbol, Extension::Visibility(Visibility::Hidden)),
            4 if is_function => module.set_fact(symbol, Extension::Align(rng.pick(&[2, 64, 512]))),
            5 if module.symbols()[symbol].name() != "main" => add_alias(module, symbol),
            _ => {}
        }
    }
}

/// No global may hold the address of `global`, and it must have no alias.
pub fn make_thread_local(module: &mut Module, global: Symbol) {
    module.set_thread_local(global, true);
    for (_, func) in module.functions_mut().1 {
        let shared = func.address(global);
        for user in Vec::from_iter(func.users(shared)) {
            let own = func.before(user).unary(Op::ThreadAddress, shared);
            let index = func.operands(user).iter().position(|&it| it == shared);
            func.set_operand(user, index.expect("it is a user"), own);
        }
    }
}

/// The code uses the alias of a function in its place. It may not name one of data.
fn add_alias(module: &mut Module, target: Symbol) {
    let declared = module.symbols()[target].clone();
    let name = format!("{}.alias", declared.name());
    let alias = match declared.signature() {
        Some(signature) => module.declare_function(&name, signature.clone()),
        None => module.declare_global(&name),
    };
    let alias = alias.expect("the names are distinct");
    module.set_fact(alias, Extension::Alias(declared.name().to_owned(), 0));
    if declared.signature().is_some() {
        let main = module.symbols().find("main").and_then(|main| module.function_mut(main));
        let main = main.expect("each program has one");
        main.map_symbols(|symbol| if symbol == target { alias } else { symbol });
    }
}
