//! A lemma in linear integer arithmetic, for division by a constant.
//!
//! Compilers divide by multiplying with a reciprocal. On bits, no solver can check that beyond some 20
//! of them; on whole numbers it is linear. Each term is its unsigned value here. One that is not linear
//! may be any number of its width, so what is impossible here is also impossible on bits.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use crate::ir::{Constant, IntCond, Op, Type};
use crate::prove::term::{Cone, Kind, Sort, Term, Terms};

/// Whether the term divides by a constant that is no power of two.
pub(in crate::prove) fn is_hard_division(terms: &Terms, term: Term) -> bool {
    matches!(terms.view(term), (Kind::Op(op), &[_, y]) if op.is_division()
        && terms.ty(y).bits() > 8
        && terms.as_constant(y).is_some_and(|divisor| !divisor.is_power_of_two()))
}

/// The script that asks whether two terms can differ.
pub(in crate::prove) fn difference(
    terms: &Terms,
    cone: &Cone,
    [first, second]: [Term; 2],
) -> String {
    let mut names = FxHashMap::<Term, String>::default();
    let mut script = "(set-logic ALL)\n".to_owned();
    for &term in cone.terms.iter().filter(|&&term| terms.sort(term) != Sort::Memory) {
        let name = format!("t{}", names.len());
        let operand = |&it: &Term| Operand {
            name: &names[&it],
            ty: terms.ty(it),
            constant: terms.as_constant(it),
        };
        let value = match terms.view(term) {
            (Kind::Constant(bits), _) => Some(bits.to_string()),
            (Kind::Op(op), operands) if !cone.cut.contains(term) => {
                formula(op, terms.ty(term), &Vec::from_iter(operands.iter().map(operand)))
            }
            _ => None,
        };
        _ = match value {
            Some(value) => writeln!(script, "(define-fun {name} () Int {value})"),
            None => {
                let greatest = terms.ty(term).mask();
                writeln!(script, "(declare-fun {name} () Int)\n(assert (<= 0 {name} {greatest}))")
            }
        };
        names.insert(term, name);
    }
    script + &format!("(assert (distinct {} {}))\n(check-sat)\n", names[&first], names[&second])
}

#[derive(Clone, Copy)]
struct Operand<'a> {
    name: &'a str,
    ty: Type,
    constant: Option<u64>,
}

impl Operand<'_> {
    fn signed(self) -> String {
        let (name, width) = (self.name, self.ty.bits());
        match self.constant.map(|bits| Constant::from_bits(self.ty, bits).signed()) {
            Some(number) if number < 0 => format!("(- {})", number.unsigned_abs()),
            Some(number) => number.to_string(),
            None => {
                format!("(ite (< {name} {}) {name} (- {name} {}))", power(width - 1), power(width))
            }
        }
    }
}

fn power(exponent: u32) -> u128 {
    1 << exponent
}

/// SMT-LIB's `div` and `mod` leave a remainder that is not negative.
fn formula(op: Op, to: Type, operands: &[Operand]) -> Option<String> {
    let modulus = power(to.bits());
    let exact = match (op, operands) {
        (Op::Zext, [x]) => return Some(x.name.to_owned()),
        (Op::Select, [c, x, y]) => {
            return Some(format!("(ite (= {} 1) {} {})", c.name, x.name, y.name));
        }
        (Op::Icmp(cond), &[x, y]) => return Some(format!("(ite {} 1 0)", compare(cond, x, y)?)),
        (Op::Trunc, [x]) => x.name.to_owned(),
        (Op::Sext, [x]) => x.signed(),
        (Op::Add, [x, y]) => format!("(+ {} {})", x.name, y.name),
        (Op::Sub, [x, y]) => format!("(- {} {})", x.name, y.name),
        (_, &[x, y]) => return with_constant(op, x, y, y.constant?),
        _ => return None,
    };
    Some(format!("(mod {exact} {modulus})"))
}

/// `y` is the constant `bits`.
fn with_constant(op: Op, x: Operand, y: Operand, bits: u64) -> Option<String> {
    let (name, signed, modulus) = (x.name, x.signed(), power(x.ty.bits()));
    let scale = power(bits as u32 & (x.ty.bits() - 1));
    let towards_zero = |operation: &str| {
        let divisor = y.signed();
        format!(
            "(ite (< {signed} 0) (- ({operation} (- {signed}) {divisor})) ({operation} {signed} {divisor}))"
        )
    };
    let exact = match op {
        _ if op.is_division() && bits == 0 => return None,
        Op::Udiv => return Some(format!("(div {name} {bits})")),
        Op::Urem => return Some(format!("(mod {name} {bits})")),
        Op::Lshr => return Some(format!("(div {name} {scale})")),
        Op::Umulh => return Some(format!("(div (* {name} {bits}) {modulus})")),
        Op::And if bits & bits.wrapping_add(1) == 0 => {
            return Some(format!("(mod {name} {})", u128::from(bits) + 1));
        }
        Op::Xor if bits == x.ty.mask() => return Some(format!("(- {bits} {name})")),
        Op::Mul => format!("(* {name} {})", y.signed()),
        Op::Shl => format!("(* {name} {scale})"),
        Op::Ashr => format!("(div {signed} {scale})"),
        Op::Smulh => format!("(div (* {signed} {}) {modulus})", y.signed()),
        Op::Sdiv => towards_zero("div"),
        Op::Srem => towards_zero("mod"),
        _ => return None,
    };
    Some(format!("(mod {exact} {modulus})"))
}

fn compare(cond: IntCond, x: Operand, y: Operand) -> Option<String> {
    match cond {
        IntCond::Eq => Some(format!("(= {} {})", x.name, y.name)),
        IntCond::Ult => Some(format!("(< {} {})", x.name, y.name)),
        IntCond::Slt => Some(format!("(< {} {})", x.signed(), y.signed())),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::prove::smt::Solver;
    use crate::prove::term::evaluate;

    /// `x == value ? x OP constant : expected` is `expected`, and not one more.
    #[test]
    #[ignore = "it needs z3"]
    fn whole_numbers_give_what_eval_does() {
        use Op::*;
        let solver = Solver::new(vec!["z3".into()], Duration::from_secs(60)).unwrap();
        let (session, mut random) = (solver.session(), fastrand::Rng::with_seed(1));
        let binary =
            [Add, Sub, Mul, Smulh, Umulh, Sdiv, Udiv, Srem, Urem, Shl, Lshr, Ashr, And, Xor];
        let others = [Icmp(IntCond::Sle), Icmp(IntCond::Ugt), Trunc, Zext, Sext];
        for (op, _) in binary.into_iter().chain(others).flat_map(|op| [(op, ()); 12]) {
            let ty =
                if op.is_cast() { Type::I32 } else { [Type::I16, Type::I64][random.usize(..2)] };
            let mut any = || {
                [1, 7, ty.mask(), ty.mask() / 2 + 1, random.u64(..)][random.usize(..5)] & ty.mask()
            };
            let (value, constant) = (any(), any());
            let (to, constant) = match op {
                Icmp(_) => (Type::I1, Some(constant)),
                Trunc => (Type::I8, None),
                Zext | Sext => (Type::I64, None),
                And => (ty, Some(ty.mask() >> (constant % 16))),
                Xor => (ty, Some(ty.mask())),
                Sdiv | Srem if constant == ty.mask() => (ty, Some(constant - 2)),
                _ => (ty, Some(constant)),
            };
            let known: Vec<_> =
                [value].into_iter().chain(constant).map(|bits| (ty, bits)).collect();
            for error in [0, 1] {
                let mut terms = Terms::new(&session, false);
                let x = terms.variable("x", [0; 2], Sort::of(ty));
                let operands = [x].into_iter().chain(constant.map(|it| terms.constant(ty, it)));
                let result = terms.op(op, to, &Vec::from_iter(operands));
                let expected = terms.constant(to, evaluate(op, to, &known).wrapping_add(error));
                let is_value = terms.test(IntCond::Eq, x, value);
                let chosen = terms.op(Select, to, &[is_value, result, expected]);
                let script =
                    difference(&terms, &terms.cone(&[chosen], |_, _| false), [chosen, expected]);
                assert_eq!(session.is_impossible(script), error == 0, "{op:?} of {known:?}");
            }
        }
    }
}
