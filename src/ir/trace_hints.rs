//! The functions by which an interpreter tells the tracer about its guest program.

use super::{Attrs, Declaration, Module, Signature, Symbol, Type};
#[cfg(any(feature = "exec", feature = "llvm"))]
use super::{Function, Inst, Linkage, Op, Symbols};
use crate::Result;

/// A hint for meta-tracing, as `docs/meta-tracing.md` describes it. It is a call of an external function, and never
/// changes what a program does.
///
/// ```
/// use irtool::ir::TraceHint;
/// use irtool::prelude::*;
///
/// let mut module = Module::new();
/// let position = TraceHint::Position.declare(&mut module)?;
/// let mut func = Function::new("step", Signature::new(&[Type::I64], &[]));
/// let pc = func.params()[0];
/// let mut build = func.append(func.entry());
/// build.call(module.symbols(), position, &[pc]);
/// build.ret(&[]);
/// module.define_function(func)?;
/// assert!(module.to_string().contains("call void @irtool_position("));
/// # Ok::<(), irtool::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TraceHint {
    /// `(position: i64)`: the guest is about to run the instruction here.
    Position,
    /// `(value: i64) -> i64` gives back its value. A trace may assume it, behind a guard.
    Promote,
    /// `(start: ptr, size: i64)`: these bytes will not change until they are thawed.
    Freeze,
    /// `(start: ptr, size: i64)`: drops the traces that have read these bytes.
    Thaw,
}

impl TraceHint {
    const ALL: [Self; 4] = [Self::Position, Self::Promote, Self::Freeze, Self::Thaw];

    /// Declares its function, unless the module has done so.
    pub fn declare(self, module: &mut Module) -> Result<Symbol> {
        let symbol = module.declare_function(self.name(), self.signature())?;
        if self == Self::Promote {
            module.add_attrs(symbol, Attrs::READNONE);
        }
        Ok(symbol)
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Position => "irtool_position",
            Self::Promote => "irtool_promote",
            Self::Freeze => "irtool_freeze",
            Self::Thaw => "irtool_thaw",
        }
    }

    pub(crate) fn signature(self) -> Signature {
        match self {
            Self::Position => Signature::new(&[Type::I64], &[]),
            Self::Promote => Signature::new(&[Type::I64], &[Type::I64]),
            Self::Freeze | Self::Thaw => Signature::new(&[Type::Ptr, Type::I64], &[]),
        }
    }

    /// The hint whose name is declared, and not defined, whatever its signature.
    #[cfg_attr(not(any(feature = "exec", feature = "llvm")), expect(dead_code))]
    pub(crate) fn named_by(declared: &Declaration) -> Option<Self> {
        let named = Self::ALL.into_iter().find(|it| it.name() == declared.name());
        named.filter(|_| !declared.is_defined_or_alias())
    }
}

#[cfg(any(feature = "exec", feature = "llvm"))]
impl TraceHint {
    /// A position or a promoted value may also be a pointer, or a narrower integer.
    pub(crate) fn of(declared: &Declaration) -> Option<Self> {
        let (hint, signature) = (Self::named_by(declared)?, declared.signature()?);
        let types = |params: &[super::Param]| Vec::from_iter(params.iter().map(|it| it.ty));
        let is_word = |ty: Type| ty.is_int() || ty == Type::Ptr;
        let fits = match (hint, &types(signature.params())[..], &types(signature.results())[..]) {
            (Self::Position, &[position], []) => is_word(position),
            (Self::Promote, &[value], &[result]) => is_word(value) && result == value,
            (Self::Freeze | Self::Thaw, [Type::Ptr, Type::I64], []) => true,
            _ => false,
        };
        fits.then_some(hint)
    }

    pub(crate) fn called_by(func: &Function, inst: Inst, symbols: &Symbols) -> Option<Self> {
        let Op::Call(callee, _) = func.op(inst) else { return None };
        Self::of(&symbols[callee])
    }

    pub(crate) fn declared_in(symbols: &Symbols) -> impl Iterator<Item = (Symbol, Self)> {
        let found = Self::ALL.into_iter().filter_map(|it| symbols.find(it.name()));
        found.filter_map(|symbol| Some((symbol, Self::of(&symbols[symbol])?)))
    }

    /// Takes the calls of the chosen hints out of `func`.
    pub(crate) fn remove(func: &mut Function, symbols: &Symbols, is_chosen: impl Fn(Self) -> bool) {
        for call in func.inst_list() {
            match Self::called_by(func, call, symbols).filter(|&it| is_chosen(it)) {
                Some(Self::Promote) => {
                    let value = func.operands(call)[0];
                    func.rewrite(call, Op::Copy, &[value]);
                }
                Some(_) => func.remove(call),
                None => {}
            }
        }
    }
}

#[cfg(any(feature = "exec", feature = "llvm"))]
impl Module {
    /// The module as it runs where nothing traces. A hint whose address is taken gets an empty body.
    pub(crate) fn without_trace_hints(&self) -> Result<std::borrow::Cow<'_, Self>> {
        let hints: Vec<_> = TraceHint::declared_in(self.symbols()).collect();
        if hints.is_empty() {
            return Ok(std::borrow::Cow::Borrowed(self));
        }
        self.verify()?;
        let mut module = self.clone();
        let (symbols, functions) = module.functions_mut();
        functions.for_each(|(_, func)| TraceHint::remove(func, symbols, |_| true));
        for (symbol, hint) in hints {
            let signature = module.symbols()[symbol].signature().cloned().unwrap_or_default();
            let mut func = Function::new(hint.name(), signature);
            let results = func.params()[..func.signature().results().len()].to_vec();
            func.append(func.entry()).ret(&results);
            module.define_function(func)?;
            module.remove_facts(symbol, |_| true);
            module.set_linkage(symbol, Linkage::Internal);
        }
        Ok(std::borrow::Cow::Owned(module))
    }
}
