//! The verifier. What it accepts, every pass and engine must take.

mod edits;
mod extensions;
mod facts;
mod flow;
mod types;

use super::{
    Declaration, Function, IdSet, Inst, Linkage, Module, Param, Passing, Signature, Symbol,
    Symbols, Type, Value, ValueKind, X87,
};
use crate::{Error, Result};

/// The greatest alignment of a global, a stack slot or a by-value argument.
const MAX_ALIGN: u32 = 1 << 16;
/// The greatest size of a global, and of a by-value argument.
const MAX_SIZE: u64 = 1 << 30;
/// The most bytes in all globals of a module. Machine code must reach them by 32-bit offsets.
const MAX_DATA: u64 = 3 << 29;

impl Module {
    /// Checks every rule of the IR, and reports the first fault.
    pub fn verify(&self) -> Result<()> {
        self.verify_except(&IdSet::new())
    }

    /// The same, where the bodies of the `known` functions have been verified as they are.
    pub(crate) fn verify_except(&self, known: &IdSet<Symbol>) -> Result<()> {
        if self.verified.get().is_some() {
            return Ok(());
        }
        self.verify_declarations()?;
        let check = |symbol: Symbol, func: &Function| {
            let declared = &self.symbols()[symbol];
            if declared.name() != func.name() || declared.signature() != Some(func.signature()) {
                let name = declared.name();
                return Some(Error::new(format!("the body of `@{name}` is another function's")));
            }
            if known.contains(symbol) { None } else { func.verify(self.symbols()).err() }
        };
        self.search(check).next().map_or(Ok(()), Err).map(|()| _ = self.verified.set(()))
    }

    /// Checks all but the bodies of the functions.
    pub(crate) fn verify_declarations(&self) -> Result<()> {
        let symbols = self.symbols();
        let mut data = 0;
        for (_, declared) in symbols.iter() {
            check_declaration(symbols, declared, &mut data).map_err(|error| {
                symbols
                    .locate(error.context(format!("`@{}`", declared.name())), declared.position())
            })?;
        }
        facts::check_hooks(self)
    }
}

impl Function {
    /// Checks every rule of the IR for this function, whose module has these `symbols`.
    pub fn verify(&self, symbols: &Symbols) -> Result<()> {
        self.verify_except(symbols, &IdSet::new())
    }

    /// The same, where each of the `known` instructions has the right types, and a result of its own.
    pub(crate) fn verify_except(&self, symbols: &Symbols, known: &IdSet<Inst>) -> Result<()> {
        let mut named = self.symbol_operands().map(|(_, symbol)| symbol);
        let has_odd_symbol = named.any(|symbol| !facts::may_be_named(symbols, symbol));
        let verifier = Verifier { func: self, symbols, has_odd_symbol };
        // Whoever checked the types did not ask where such a symbol may stand.
        let none = IdSet::new();
        verifier.check_blocks(if has_odd_symbol { &none } else { known })?;
        verifier.check_personalities()?;
        verifier.check_hints()?;
        verifier.check_flow()
    }
}

struct Verifier<'a> {
    func: &'a Function,
    symbols: &'a Symbols,
    /// Whether some operand is a symbol that not every instruction may name.
    has_odd_symbol: bool,
}

impl Verifier<'_> {
    /// Says where the fault is: by source position if there is one, or else by function and block.
    #[cold]
    fn locate(&self, error: Error, inst: Inst) -> Error {
        let func = self.func;
        match func.position(inst) {
            Some(position) => {
                self.symbols.locate(error.context(format!("in `@{}`", func.name())), Some(position))
            }
            None => {
                let block = func.labels().block(func.block_of(inst)).to_owned();
                error.context(format!("in `@{}`, block `{block}`", func.name()))
            }
        }
    }

    fn describe(&self, value: Value) -> String {
        match self.func.kind(value) {
            ValueKind::Register => format!("`%{}`", self.func.labels().value(value)),
            ValueKind::Constant(constant) => format!("`{constant}`"),
            ValueKind::Symbol(symbol) => {
                format!("`@{}`", self.symbols.get(symbol).map_or("?", Declaration::name))
            }
        }
    }
}

#[inline(always)]
fn require(holds: bool, fault: impl FnOnce() -> String) -> Result<()> {
    #[cold]
    #[inline(never)]
    fn fail(fault: impl FnOnce() -> String) -> Error {
        Error::new(fault())
    }
    if holds { Ok(()) } else { Err(fail(fault)) }
}

fn declaration(symbols: &Symbols, symbol: Symbol) -> Result<&Declaration> {
    symbols.get(symbol).ok_or_else(|| Error::new("a symbol is used that is not in the module"))
}

/// `data` counts the bytes of the globals so far.
fn check_declaration(symbols: &Symbols, declared: &Declaration, data: &mut u64) -> Result<()> {
    require(!declared.name().is_empty(), || "a symbol needs a name".into())?;
    require(declared.is_defined() || declared.linkage() != Linkage::Internal, || {
        "an internal symbol must be defined in its module".into()
    })?;
    extensions::check_extensions(declared)?;
    facts::check_facts(symbols, declared)?;
    if let Some(signature) = declared.signature() {
        check_signature(signature)?;
        let last = signature.variadic_from().is_none_or(|at| at == signature.params().len());
        require(last, || "`...` must come after all parameters".into())?;
    }
    if let Some(global) = declared.global() {
        check_align(global.align())?;
        check_size(global.size())?;
        *data = data.next_multiple_of(global.align().into()) + global.size().max(1);
        require(*data <= MAX_DATA, || {
            format!("with this one, the globals are over the limit of {MAX_DATA} bytes in all")
        })?;
        for symbol in global.referenced_symbols() {
            match global.is_constant() {
                true => facts::check_named(symbols, symbol)?,
                false => facts::check_shared(declaration(symbols, symbol)?)?,
            }
        }
    }
    Ok(())
}

fn check_signature(signature: &Signature) -> Result<()> {
    let results = signature.results();
    let is_x87 = results == X87::RESULT || results == [X87::RESULT; 2].as_flattened();
    let is_like_first = |result: &Param| {
        (result.ty.is_float() || result.ty.is_vector()) && result.ty == results[0].ty
    };
    let most = if results.iter().all(is_like_first) { Signature::MAX_RESULTS } else { 2 };
    require(results.len() <= most || is_x87, || {
        "a function has at most two results, or four of one float or vector type".into()
    })?;
    let mut by_value = 0;
    for (index, param) in signature.params().iter().enumerate() {
        check_passing(param)?;
        match param.passing {
            Passing::ByVal { size, align } => {
                check_align(align)?;
                by_value += u64::from(size) + u64::from(align);
            }
            Passing::Sret => {
                require(index == 0, || "only the first parameter can be `sret`".into())?
            }
            _ => {}
        }
    }
    check_size(by_value)?;
    results.iter().filter(|_| !is_x87).try_for_each(|result| {
        check_passing(result)?;
        let in_memory = matches!(result.passing, Passing::ByVal { .. } | Passing::Sret);
        require(!in_memory, || format!("a result cannot be `{result}`"))
    })
}

fn check_passing(param: &Param) -> Result<()> {
    match param.passing {
        Passing::Direct => Ok(()),
        Passing::X87 => require(false, || {
            "`x87` is only for the results `(i64 x87, i16 x87)`, once or twice".into()
        }),
        Passing::SignExt | Passing::ZeroExt => {
            require(param.ty.is_int(), || format!("`{param}`: only an integer can be extended"))
        }
        Passing::ByVal { .. } | Passing::Sret => {
            require(param.ty == Type::Ptr, || format!("`{param}`: the type must be `ptr`"))
        }
    }
}

pub(crate) fn check_align(align: u32) -> Result<()> {
    require(align.is_power_of_two() && align <= MAX_ALIGN, || {
        format!("the alignment {align} is not a power of two up to {MAX_ALIGN}")
    })
}

fn check_size(size: u64) -> Result<()> {
    require(size <= MAX_SIZE, || format!("{size} bytes is over the limit of {MAX_SIZE}"))
}
