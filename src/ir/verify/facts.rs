//! Checks the facts about symbols, and the lists of constructors and destructors.

use super::{check_align, declaration, require};
use crate::ir::assembly::is_plain_name;
use crate::ir::{
    Declaration, Extension, HookSection, Linkage, Module, Param, Passing, Symbol, Symbols, Type,
};
use crate::{Error, Result};

pub(super) fn check_facts(symbols: &Symbols, declared: &Declaration) -> Result<()> {
    declared.extensions().iter().try_for_each(|fact| match fact {
        Extension::Alias(target, offset) => check_alias(symbols, declared, target, *offset),
        Extension::Align(align) => check_function(declared, fact).and(check_align(*align)),
        Extension::Assembly(_) => check_assembly(declared),
        Extension::Comdat(key) => check_name(key, fact),
        Extension::Common => require(declared.can_be_common(), || {
            "only a weak variable of zeros, in no section, can be `common`".into()
        }),
        Extension::Builtin | Extension::Priorities(..) => check_function(declared, fact),
        Extension::Section(name) => check_name(name, fact).and(check_section(name)),
        Extension::ThreadLocal => {
            require(declared.signature().is_none(), || "a function cannot be thread-local".into())
        }
        _ => Ok(()),
    })
}

fn check_function(declared: &Declaration, fact: &Extension) -> Result<()> {
    require(declared.signature().is_some(), || format!("only a function has `{}(…)`", fact.word()))
}

fn check_assembly(declared: &Declaration) -> Result<()> {
    require(!declared.is_defined_or_alias(), || "only an `extern` has `assembly(…)`".into())?;
    require(is_plain_name(declared.name()), || {
        "`assembly` needs a name that starts with a letter and takes no quotes".into()
    })
}

fn check_name(name: &str, fact: &Extension) -> Result<()> {
    require(!name.is_empty() && !name.contains('\0'), || {
        format!("`{}` needs a name, without a zero byte", fact.word())
    })
}

fn check_section(name: &str) -> Result<()> {
    require(HookSection::from_name(name).is_none(), || {
        format!("the section `{name}` is made from the `constructor` and `destructor` lines")
    })
}

fn check_alias(symbols: &Symbols, alias: &Declaration, name: &str, offset: i64) -> Result<()> {
    require(!alias.is_defined(), || "an alias has no body or contents: write `extern`".into())?;
    let target = symbols.find(name).map(|symbol| &symbols[symbol]);
    let Some(target) = target.filter(|it| it.is_defined() && !it.is_common()) else {
        let fault = format!("its target `@{name}` must be defined in the module, and not `common`");
        return Err(Error::new(fault));
    };
    if alias.is_thread_local() || target.is_thread_local() {
        let is_plain = |it: &Declaration| it.is_thread_local() && it.linkage() != Linkage::Weak;
        return require(is_plain(alias) && is_plain(target) && offset == 0, || {
            format!("it and `@{name}` must both be thread-local, with neither weak and no offset")
        });
    }
    let is_same_function = alias.signature() == target.signature() && offset == 0;
    require(alias.signature().is_none() || is_same_function, || {
        format!("an alias with a signature must have that of `@{name}`, and no offset")
    })
}

/// Checks a symbol that an instruction or a constant names.
#[inline]
pub(super) fn check_named(symbols: &Symbols, symbol: Symbol) -> Result<()> {
    let declared = declaration(symbols, symbol)?;
    check_shared(declared)?;
    check_no_data_alias(declared)
}

pub(super) fn may_be_named(symbols: &Symbols, symbol: Symbol) -> bool {
    symbols.get(symbol).is_some_and(|it| !it.is_thread_local() && !it.is_data_alias())
}

/// Checks the operand of a `thread_address`, if that is a symbol.
pub(super) fn check_thread_local(symbols: &Symbols, symbol: Option<Symbol>) -> Result<()> {
    match symbol.map(|it| declaration(symbols, it)).transpose()? {
        Some(declared) if declared.is_thread_local() => check_no_data_alias(declared),
        _ => Err(Error::new("`thread_address` needs a global that is `thread_local()`")),
    }
}

/// Checks that a symbol has one address for all threads.
#[inline]
pub(super) fn check_shared(declared: &Declaration) -> Result<()> {
    require(!declared.is_thread_local(), || {
        format!("`@{}` is thread-local, so only `thread_address` can name it", declared.name())
    })
}

#[inline]
fn check_no_data_alias(declared: &Declaration) -> Result<()> {
    require(!declared.is_data_alias(), || {
        let name = declared.name();
        format!("only a variable can hold `@{name}`, which is an alias of data: name its target")
    })
}

pub(super) fn check_hooks(module: &Module) -> Result<()> {
    const ARGUMENTS: &[Type] = &[Type::I32, Type::Ptr, Type::Ptr];
    let symbols = module.symbols();
    let lists = [
        (
            module.constructors(),
            ARGUMENTS,
            "a constructor",
            "whose parameters are the first of `(i32, ptr, ptr)`, or none",
        ),
        (module.destructors(), &[], "a destructor", "without parameters"),
    ];
    for (list, arguments, role, rule) in lists {
        for &symbol in list {
            let declared = declaration(symbols, symbol)?;
            if !takes_first_of(declared, arguments) {
                let error = Error::new(format!("`@{}` must be a function {rule}", declared.name()));
                return Err(symbols.locate(error.context(role), declared.position()));
            }
        }
    }
    Ok(())
}

fn takes_first_of(declared: &Declaration, arguments: &[Type]) -> bool {
    let Some(signature) = declared.signature() else { return false };
    let fits = |(param, &ty): (&Param, &Type)| {
        param.ty == ty && !matches!(param.passing, Passing::ByVal { .. } | Passing::Sret)
    };
    signature.params().len() <= arguments.len()
        && signature.params().iter().zip(arguments).all(fits)
}
