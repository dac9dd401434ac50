//! `ipconst`: finds what is constant across functions.
//!
//! ```text
//! internal global @limit = i32 8                 internal const @limit = i32 8
//! internal func @f(%mode: i32) {…}       =>      internal func @f(%mode: i32) {… 1 in place of %mode …}
//! call void @f(i32 1)                            call void @f(i32 1)
//! ```
//!
//! A parameter of an `internal` function is constant if all calls agree on it, and nothing takes the
//! function's address. An `internal` global is constant if its address is only ever offset and read from.

use irtool::ir::Passing;
use irtool::prelude::*;

struct IpConst;

register_pass!(module "ipconst", "Finds constant arguments, and globals that are never written", IpConst);

/// What one function does with symbols.
#[derive(Default)]
struct Uses {
    /// Each call of an `internal` function with the arguments that are constants.
    calls: Vec<(Symbol, Vec<Option<ValueKind>>)>,
    /// Those that it does more with than to call or read them.
    escaping: Vec<Symbol>,
}

impl ModulePass for IpConst {
    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, module: &mut Module, cx: &mut ModuleContext) -> Result<()> {
        let symbols = module.symbols();
        let in_data =
            symbols.iter().filter_map(|(_, it)| it.global()).flat_map(Global::referenced_symbols);
        let mut escaping: IdSet<Symbol> = in_data.chain(module.pinned_symbols()).collect();
        let mut arguments = IdMap::<Symbol, Option<Vec<Option<ValueKind>>>>::new();
        for uses in cx.in_parallel(module.functions().collect(), |(_, func)| uses(func, symbols)) {
            escaping.extend(uses.escaping);
            for (callee, args) in uses.calls {
                let agreed = arguments[callee].get_or_insert_with(|| args.clone());
                agreed
                    .iter_mut()
                    .zip(args)
                    .for_each(|(known, arg)| *known = known.filter(|_| *known == arg));
            }
        }
        let own =
            symbols.iter().filter(|&(it, _)| is_internal(symbols, it) && !escaping.contains(it));
        for symbol in Vec::from_iter(own.map(|(symbol, _)| symbol)) {
            match arguments[symbol].take().filter(|args| args.iter().any(Option::is_some)) {
                Some(args) => cx.count(
                    "arguments",
                    module.function_mut(symbol).map_or(0, |it| bind(it, &args)),
                ),
                None => cx.count("globals", make_constant(module, symbol)?.into()),
            }
        }
        Ok(())
    }
}

fn is_internal(symbols: &Symbols, symbol: Symbol) -> bool {
    symbols[symbol].linkage() == Linkage::Internal && symbols[symbol].is_defined()
}

fn uses(func: &Function, symbols: &Symbols) -> Uses {
    let mut uses = Uses::default();
    for inst in func.insts() {
        let callee = func.callee(inst, symbols);
        if let Some(callee) = callee.filter(|&it| is_internal(symbols, it)) {
            let args = func.call_args(inst).iter();
            uses.calls.push((
                callee,
                args.map(|&it| (!func.is_register(it)).then(|| func.kind(it))).collect(),
            ));
        }
        let names_callee = callee.is_some() && !matches!(func.op(inst), Op::Call(..));
        for (index, &operand) in func.operands(inst).iter().enumerate().skip(names_callee.into()) {
            let symbol = func.as_symbol(operand).filter(|&it| is_internal(symbols, it));
            let escapes =
                |&it: &Symbol| symbols[it].global().is_none() || !only_reads(func, inst, index, 4);
            uses.escaping.extend(symbol.filter(escapes));
        }
    }
    uses
}

/// Whether the address that `inst` takes as its operand of this index is only read from.
fn only_reads(func: &Function, inst: Inst, index: usize, depth: usize) -> bool {
    match (func.op(inst), index) {
        (Op::Load(Access::Plain), _) | (Op::Memcpy, 1) => true,
        (Op::Ptradd, _) if depth > 0 => func.users(func.result(inst)).all(|user| {
            let mut operands = func.operands(user).iter().enumerate();
            operands.all(|(index, &it)| {
                it != func.result(inst) || only_reads(func, user, index, depth - 1)
            })
        }),
        _ => false,
    }
}

/// Says how many parameters were in use.
fn bind(func: &mut Function, args: &[Option<ValueKind>]) -> usize {
    let mut bound = 0;
    for (index, param) in func.params().to_vec().into_iter().enumerate() {
        let is_copied = matches!(func.signature().params()[index].passing, Passing::ByVal { .. });
        let value = match args[index].filter(|_| !is_copied && func.use_count(param) > 0) {
            Some(ValueKind::Constant(constant)) => func.constant(constant),
            Some(ValueKind::Symbol(symbol)) => func.address(symbol),
            _ => continue,
        };
        func.replace_all_uses(param, value);
        bound += 1;
    }
    bound
}

fn make_constant(module: &mut Module, symbol: Symbol) -> Result<bool> {
    /// Zeros take room in an object once they are constant.
    const MAX_SIZE: u64 = 1 << 16;
    let symbols = module.symbols();
    let declared = &symbols[symbol];
    let is_plain = declared.section().is_none() && !declared.is_thread_local();
    let is_variable = |it: &&Global| is_plain && !it.is_constant() && it.size() <= MAX_SIZE;
    // An alias or the bound of a section is a second name for some bytes, which a variable hides from the passes.
    let is_distinct = |it: Symbol| symbols[it].is_defined() || symbols[it].signature().is_some();
    let global =
        declared.global().filter(is_variable).filter(|it| it.referenced_symbols().all(is_distinct));
    let Some(global) = global else { return Ok(false) };
    let constant =
        Global::constant(global.pieces().map(|(_, it)| it.clone())).with_align(global.align());
    let name = declared.name().to_owned();
    module.define_global(&name, constant).map(|_| true)
}
