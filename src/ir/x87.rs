//! The 80-bit floats of x86-64, which are C's `long double` there.
//!
//! No type holds one. It is ten bytes of memory, or an `i64` and an `i16`, so to a pass it is nothing new.

use super::{Function, Inst, Op, Param, Passing, Signature, Symbols, Type, words};
#[cfg(feature = "exec")]
use crate::{Error, Result};

words! {
    /// What `x87` does with the 80-bit floats `x` and `y`, which are at its operand and 16 bytes after.
    /// The result takes the place of `x`, and is rounded as the x87's control word says.
    pub enum X87 {
        /// `x + y`.
        Add = "add",
        /// `x - y`.
        Sub = "sub",
        /// `x * y`.
        Mul = "mul",
        /// `x / y`.
        Div = "div",
        /// The square root of `x`.
        Sqrt = "sqrt",
        /// Widens an `f64` that is in the place of `x`.
        FromF64 = "from_f64",
        /// Converts a signed `i64` that is in the place of `x`.
        FromI64 = "from_i64",
        /// Rounds `x` to an `f32`.
        ToF32 = "to_f32",
        /// Rounds `x` to an `f64`.
        ToF64 = "to_f64",
    }
}

impl X87 {
    /// How far `y` is from `x`.
    #[cfg(any(feature = "exec", feature = "llvm"))]
    pub(crate) const STRIDE: u32 = 16;

    /// The results that make one float: its significand, and then its sign and exponent.
    pub(crate) const RESULT: [Param; 2] = [
        Param { ty: Type::I64, passing: Passing::X87 },
        Param { ty: Type::I16, passing: Passing::X87 },
    ];
}

impl Signature {
    /// How many floats a call leaves on the x87's stack.
    #[inline]
    pub(crate) fn x87_results(&self) -> usize {
        match self.results() {
            all @ [first, ..] if first.passing == Passing::X87 => all.len() / X87::RESULT.len(),
            _ => 0,
        }
    }
}

/// Whether `func` needs the x87.
pub(crate) fn is_used(func: &Function, symbols: &Symbols) -> bool {
    func.signature().x87_results() > 0 || first_use(func, symbols).is_some()
}

fn first_use(func: &Function, symbols: &Symbols) -> Option<Inst> {
    func.insts().find(|&inst| match func.op(inst) {
        Op::X87(_) => true,
        Op::Ret => func.signature().x87_results() > 0,
        Op::Call(callee, _) => symbols[callee].signature().is_some_and(|it| it.x87_results() > 0),
        op => op.signature().is_some_and(|id| func.signature_of(id).x87_results() > 0),
    })
}

/// Refuses a function that needs the x87, for a machine that has none.
#[cfg(feature = "exec")]
pub(crate) fn check_unused(func: &Function, symbols: &Symbols) -> Result<()> {
    if !is_used(func, symbols) {
        return Ok(());
    }
    let error = Error::new(format!("`@{}` uses 80-bit floats, which only x86-64 has", func.name()))
        .with_help("compile it again for this target, whose `long double` is another type");
    Err(symbols.locate(error, first_use(func, symbols).and_then(|inst| func.position(inst))))
}
