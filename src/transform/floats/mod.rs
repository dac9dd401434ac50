//! Rounding, `fma`, `fmin` and `fmax`, written out with plainer instructions and without a branch.
//!
//! This is for a CPU that lacks them, and for a plugin, a command or an LLVM that does not know them.

mod fma;

use crate::ir::{Builder, Constant, FloatCond, Function, Inst, Op, Type, Value};

/// The operations that have an expansion.
pub(crate) const EXPANDABLE: [Op; 7] =
    [Op::Floor, Op::Ceil, Op::Ftrunc, Op::Rint, Op::Fma, Op::Fmin, Op::Fmax];

/// Whether `inst` is one of those, on a scalar.
pub(crate) fn is_expandable(func: &Function, inst: Inst) -> bool {
    let gives_float = func.results(inst).first().is_some_and(|&it| func.ty(it).is_float());
    gives_float && EXPANDABLE.contains(&func.op(inst))
}

/// Whether a backend, ours or LLVM's, may call the C library for `inst`, and would reach something
/// of the module's own instead.
#[cfg(any(feature = "exec", feature = "llvm"))]
pub(crate) fn is_shadowed(func: &Function, inst: Inst, symbols: &crate::ir::Symbols) -> bool {
    let stem = if func.op(inst) == Op::Ftrunc { "trunc" } else { func.op(inst).name() };
    let suffix = if func.ty(func.result(inst)).lane() == Type::F32 { "f" } else { "" };
    symbols.find(&format!("{stem}{suffix}")).is_some_and(|it| symbols[it].is_defined_or_alias())
}

/// Expands each instruction that [can be](is_expandable) and is `chosen`. Works in any form.
pub(crate) fn expand_where(func: &mut Function, chosen: impl Fn(&Function, Inst) -> bool) {
    let is_due = |&inst: &Inst| is_expandable(func, inst) && chosen(func, inst);
    for inst in Vec::from_iter(func.insts().filter(is_due)) {
        expand(func, inst);
    }
}

/// Turns `inst` into the `select` that ends its expansion.
pub(crate) fn expand(func: &mut Function, inst: Inst) {
    let (op, operands) = (func.op(inst), func.operands(inst).to_vec());
    let build = &mut func.before(inst);
    let choice = match (op, operands.as_slice()) {
        (Op::Fma, &[x, y, z]) => fma::expand(build, [x, y, z]),
        (Op::Fmin, &[x, y]) => extreme(build, FloatCond::Olt, Op::Or, [x, y]),
        (Op::Fmax, &[x, y]) => extreme(build, FloatCond::Ogt, Op::And, [x, y]),
        (_, &[x]) => round(build, op, x),
        _ => unreachable!("`{}` has no expansion", op.name()),
    };
    func.rewrite(inst, Op::Select, &choice);
}

/// Only `rint` depends on the rounding mode, as it should.
fn round(build: &mut Builder, op: Op, x: Value) -> [Value; 3] {
    let format = Format::of(build.func().ty(x));
    let size = build.unary(Op::Fabs, x);
    // From here on, every float is an integer. So a sum with it has no room for a fraction.
    let limit = build.int(format.float, 1 << format.fraction);
    let (number, shift) = match op {
        Op::Ftrunc => (size, limit),
        _ => (x, format.with_sign_of(build, limit, x)),
    };
    let shifted = build.binary(Op::Fadd, number, shift);
    let near = build.binary(Op::Fsub, shifted, shift);
    let mut step_back = |overshoots, step| {
        let is_past = build.fcmp(overshoots, near, number);
        let other = build.binary(Op::Fadd, near, Constant::int(format.float, step));
        build.select(is_past, other, near)
    };
    let whole = match op {
        Op::Rint => near,
        Op::Ceil => step_back(FloatCond::Olt, 1),
        _ => step_back(FloatCond::Ogt, -1),
    };
    let whole = build.unary(Op::Fabs, whole);
    let whole = format.with_sign_of(build, whole, x);
    [build.fcmp(FloatCond::Olt, size, limit), whole, x]
}

/// Equal operands differ at most in the sign of a zero, which `merge` settles.
fn extreme(build: &mut Builder, wins: FloatCond, merge: Op, [x, y]: [Value; 2]) -> [Value; 3] {
    let format = Format::of(build.func().ty(x));
    let [x_bits, y_bits] = [x, y].map(|it| build.cast(Op::Bitcast, it, format.int));
    let merged = build.binary(merge, x_bits, y_bits);
    let merged = build.cast(Op::Bitcast, merged, format.float);
    let x_wins = build.fcmp(wins, x, y);
    let winner = build.select(x_wins, x, y);
    let are_equal = build.fcmp(FloatCond::Oeq, x, y);
    let winner = build.select(are_equal, merged, winner);
    [build.fcmp(FloatCond::Uno, y, y), x, winner]
}

/// The layout of a float.
#[derive(Clone, Copy)]
struct Format {
    float: Type,
    /// The integer of the same width.
    int: Type,
    /// How many bits each field has.
    fraction: i64,
    exponent: i64,
}

impl Format {
    fn of(float: Type) -> Self {
        match float {
            Type::F32 => Self { float, int: Type::I32, fraction: 23, exponent: 8 },
            _ => Self { float, int: Type::I64, fraction: 52, exponent: 11 },
        }
    }

    /// `size`, whose sign bit is clear, with that of `x`.
    fn with_sign_of(self, build: &mut Builder, size: Value, x: Value) -> Value {
        let [size, x] = [size, x].map(|it| build.cast(Op::Bitcast, it, self.int));
        let sign = build.binary(Op::And, x, -1 << (self.fraction + self.exponent));
        let bits = build.binary(Op::Or, size, sign);
        build.cast(Op::Bitcast, bits, self.float)
    }
}
