//! Bodies that are `available_externally` and `alwaysinline`. Calls go to an internal copy, since the
//! function itself may exist nowhere. Its address is still that of the definition elsewhere.

use crate::Result;
use crate::ir::{Function, Global, IdMap, IdSet, IntCond, Linkage, Module, Symbol};

/// Declares the external function for each of the `copies` whose address is taken.
pub(super) fn use_external_addresses(copies: &IdSet<Symbol>, module: &mut Module) -> Result<()> {
    if copies.is_unused() {
        return Ok(());
    }
    let in_data: IdSet<_> = module.symbols().referenced_by_data().collect();
    let mut taken = in_data.clone();
    let in_code =
        |user, func: &_| Some((user, escaping(func, copies))).filter(|it| !it.1.is_empty());
    let users: Vec<_> = module.search(in_code).collect();
    taken.extend(users.iter().flat_map(|(_, escaping)| escaping.iter().copied()));

    let mut externals = IdMap::new();
    for copy in copies.iter().filter(|&copy| taken.contains(copy)) {
        let linkage = if in_data.contains(copy) { Linkage::External } else { Linkage::Weak };
        externals[copy] = declare_external(copy, linkage, module)?;
    }
    for (user, escaping) in users {
        let func = module.function_mut(user).expect("it has a body");
        for copy in escaping {
            externals[copy].into_iter().for_each(|external| prefer(external, copy, func));
        }
    }
    let holds_copy = |it: &&Global| it.referenced_symbols().any(|to| copies.contains(to));
    let holders = module.symbols().iter().filter_map(|(_, declared)| {
        Some((declared.name().to_owned(), declared.global().filter(holds_copy)?.clone()))
    });
    for (name, mut global) in Vec::from_iter(holders) {
        global.map_symbols(|symbol| externals[symbol].unwrap_or(symbol));
        module.define_global(&name, global)?;
    }
    Ok(())
}

pub(super) fn is_any_in_data(copies: &IdSet<Symbol>, module: &Module) -> bool {
    !copies.is_unused() && module.symbols().referenced_by_data().any(|it| copies.contains(it))
}

/// The copies whose addresses `func` does more with than to call them.
pub(super) fn escaping(func: &Function, copies: &IdSet<Symbol>) -> Vec<Symbol> {
    if copies.is_unused() {
        return Vec::new();
    }
    let mut found: Vec<_> = func.taken_addresses().filter(|&it| copies.contains(it)).collect();
    found.sort_unstable();
    found
}

/// The copy gives up its name. `None` if it has been removed.
fn declare_external(copy: Symbol, linkage: Linkage, module: &mut Module) -> Result<Option<Symbol>> {
    let Some(declared) = module.symbols().get(copy).cloned() else { return Ok(None) };
    let name = declared.name();
    module.rename(copy, &module.unused_name(&format!("{name}.inline")))?;
    let external =
        module.declare_function(name, declared.signature().cloned().unwrap_or_default())?;
    module.set_linkage(external, linkage);
    module.set_position(external, declared.position());
    module.add_attrs(external, declared.attrs().abi());
    Ok(Some(external))
}

/// LLVM may inline even a call through the address, and then needs no definition. So the copy stands
/// in if there is none.
fn prefer(external: Symbol, copy: Symbol, func: &mut Function) {
    let own = func.address(copy);
    let outside = func.address(external);
    let users: Vec<_> = func.users(own).collect();
    let mut build = func.prepend(func.entry());
    let exists = build.icmp(IntCond::Ne, outside, 0);
    let address = build.select(exists, outside, own);
    for user in users {
        let (op, operands) = func.view(user);
        let callees = usize::from(op.signature().is_some());
        for index in callees..operands.len() {
            if func.operands(user)[index] == own {
                func.set_operand(user, index, address);
            }
        }
    }
}
