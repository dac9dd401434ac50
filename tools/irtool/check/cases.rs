//! The calls by which a module is judged.

use std::fmt;

use irtool::prelude::*;

use super::model::Probe;
use super::values::{BOUNDARIES, boundary, number};

/// One way to run a module.
#[derive(Clone)]
pub enum Case {
    Main,
    Call {
        function: String,
        args: Vec<Constant>,
    },
    /// A call in a made-up world, which no engine runs.
    Probe(Probe),
}

/// How many inputs of each sort a function gets.
const MIXED_BOUNDARIES: usize = 16;
const SEEDED: usize = 16;

/// The calls that an engine can make of a function in a module without `main`.
pub fn calls(func: &Function, symbols: &Symbols) -> Vec<Case> {
    let signature = func.signature();
    let types: Vec<_> = signature.params().iter().map(|param| param.ty).collect();
    let mut values = signature.params().iter().chain(signature.results());
    if symbols.find(func.name()).is_some_and(|it| symbols[it].linkage() == Linkage::Internal)
        || signature.variadic_from().is_some()
        || values.any(|it| it.ty == Type::Ptr || it.ty.is_vector())
    {
        return Vec::new();
    }
    let mut rng = fastrand::Rng::with_seed(1);
    let mut inputs: Vec<Vec<Constant>> = Vec::new();
    let mut add = |pick: &mut dyn FnMut(Type) -> Constant| {
        let args = types.iter().copied().map(pick).collect();
        if !inputs.contains(&args) {
            inputs.push(args);
        }
    };
    // Small numbers come first: they make the plainest report, and loops over them end.
    (0..SEEDED / 2).for_each(|_| add(&mut |ty| number(ty, rng.i64(-8..100))));
    (0..BOUNDARIES).for_each(|index| add(&mut |ty| boundary(ty, index)));
    (0..MIXED_BOUNDARIES).for_each(|_| add(&mut |ty| boundary(ty, rng.u8(..BOUNDARIES))));
    (0..SEEDED / 2).for_each(|_| add(&mut |ty| Constant::from_bits(ty, rng.u64(..))));
    let case = |args| Case::Call { function: func.name().to_owned(), args };
    inputs.into_iter().map(case).collect()
}

impl Case {
    pub fn function(&self) -> &str {
        match self {
            Case::Main => "main",
            Case::Call { function, .. } | Case::Probe(Probe { function, .. }) => function,
        }
    }
}

impl fmt::Display for Case {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Case::Main => out.write_str("the program"),
            Case::Call { function, args } => {
                let args: Vec<_> = args.iter().map(Constant::to_string).collect();
                write!(out, "@{function}({})", args.join(", "))
            }
            Case::Probe(probe) => probe.fmt(out),
        }
    }
}
