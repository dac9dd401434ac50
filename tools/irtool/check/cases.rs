//! The calls by which a module is judged.

use std::fmt;

use irtool::prelude::*;

/// One way to run a module.
#[derive(Clone)]
pub enum Case {
    Main,
    Call { function: String, args: Vec<Constant> },
}

/// How many inputs of each sort a function gets.
const MIXED_BOUNDARIES: usize = 16;
const SEEDED: usize = 16;

/// The calls to make of a function in a module without `main`, or why there are none.
pub fn calls(func: &Function, symbols: &Symbols) -> Result<Vec<Case>, &'static str> {
    let signature = func.signature();
    let types: Vec<_> = signature.params().iter().map(|param| param.ty).collect();
    if symbols.find(func.name()).is_some_and(|it| symbols[it].linkage() == Linkage::Internal) {
        return Err("it is internal, so only its callers exercise it");
    } else if types.contains(&Type::Ptr) {
        return Err("it takes a pointer");
    } else if signature.variadic_from().is_some() {
        return Err("it is variadic");
    } else if signature.results().iter().any(|result| result.ty == Type::Ptr) {
        return Err("it gives a pointer");
    } else if signature.params().iter().chain(signature.results()).any(|it| it.ty.is_vector()) {
        return Err("it takes or gives a vector");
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
    Ok(inputs.into_iter().map(case).collect())
}

fn number(ty: Type, value: i64) -> Constant {
    if ty.is_float() { float(ty, value as f64 / 4.0) } else { Constant::int(ty, value) }
}

const BOUNDARIES: u8 = 10;

fn boundary(ty: Type, index: u8) -> Constant {
    let (index, max) = (usize::from(index), (ty.mask() >> 1) as i64);
    if ty.is_int() {
        let half = 1 << (ty.bits() / 2);
        return Constant::int(
            ty,
            [0, 1, -1, 2, ty.bits().into(), half, max, !max, -max, -2][index],
        );
    }
    let (tiny, huge) = if ty == Type::F32 { (1e-45, f32::MAX.into()) } else { (5e-324, f64::MAX) };
    let infinity = f64::INFINITY;
    float(ty, [0.0, 1.0, -1.0, -0.0, 0.1, tiny, huge, infinity, -infinity, f64::NAN][index])
}

fn float(ty: Type, value: f64) -> Constant {
    if ty == Type::F32 { (value as f32).into() } else { value.into() }
}

impl Case {
    pub fn function(&self) -> &str {
        match self {
            Case::Main => "main",
            Case::Call { function, .. } => function,
        }
    }
}

impl fmt::Display for Case {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Case::Call { function, args } = self else { return out.write_str("the program") };
        let args: Vec<_> = args.iter().map(Constant::to_string).collect();
        write!(out, "@{function}({})", args.join(", "))
    }
}
