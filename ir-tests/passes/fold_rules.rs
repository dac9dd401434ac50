//! `fold` keeps the value of small expressions, for many inputs each.

use fastrand::Rng;
use irtool::ir::Trap;
use irtool::pass::Pipeline;
use irtool::prelude::*;

const INTS: [Type; 5] = [Type::I1, Type::I8, Type::I16, Type::I32, Type::I64];

#[test]
fn random_expressions_keep_their_value() {
    let fold = Pipeline::parse("fold").unwrap();
    for seed in crate::random::seeds().flat_map(|seed| 300 * seed..300 * (seed + 1)) {
        let rng = &mut Rng::with_seed(seed);
        let ty = *rng.choice(&INTS).unwrap();
        let func = random_expression(rng, ty);
        check(&fold, &func, (0..12).map(|_| [number(rng, ty), number(rng, ty)]));
    }
}

#[test]
fn division_by_a_constant_is_exact() {
    let (fold, rng) = (Pipeline::parse("fold").unwrap(), &mut Rng::with_seed(0));
    for &ty in &INTS[1..] {
        let mut divisors: Vec<_> = (-128..128).map(|n| Constant::int(ty, n)).collect();
        divisors.extend((0..150).map(|_| number(rng, ty)));
        for divisor in divisors {
            // Errors show next to the greatest multiples of the divisor.
            let step = divisor.signed().unsigned_abs().max(1);
            let tops =
                [ty.mask() / divisor.bits().max(1) * divisor.bits(), ty.mask() / 2 / step * step];
            let edges =
                tops.into_iter().flat_map(|top| [top, top.wrapping_neg(), 0, ty.mask() / 2]);
            let near = edges.flat_map(|edge| [-1, 0, 1].map(|d| edge.wrapping_add_signed(d)));
            let mut dividends: Vec<_> = near.map(|bits| Constant::from_bits(ty, bits)).collect();
            dividends.extend((0..10).map(|_| number(rng, ty)));
            for op in [Op::Sdiv, Op::Udiv, Op::Srem, Op::Urem] {
                let mut func = Function::new("f", Signature::new(&[ty, ty], &[ty]));
                let (x, mut build) = (func.params()[0], func.append(func.entry()));
                let result = build.binary(op, x, divisor);
                build.ret(&[result]);
                let folded = check(&fold, &func, dividends.iter().map(|&x| [x, x]));
                let may_trap = divisor.bits() == 0
                    || divisor.signed() == -1 && matches!(op, Op::Sdiv | Op::Srem);
                assert_eq!(folded.insts().any(|inst| folded.op(inst).is_division()), may_trap);
            }
        }
    }
}

fn check(
    fold: &Pipeline,
    func: &Function,
    inputs: impl Iterator<Item = [Constant; 2]>,
) -> Function {
    let (mut folded, symbols) = (func.clone(), &Symbols::default());
    fold.run_on_function(&mut folded, symbols).unwrap();
    folded.verify(symbols).unwrap();
    let text = |func| irtool::text::print_function(func, symbols);
    for args in inputs {
        let (expected, found) = (evaluate(func, args), evaluate(&folded, args));
        assert_eq!(found, expected, "{args:?}\n{}{}", text(func), text(&folded));
    }
    folded
}

fn evaluate(func: &Function, args: [Constant; 2]) -> Result<Constant, Trap> {
    let mut values = IdMap::<Value, Option<Constant>>::new();
    func.params().iter().zip(args).for_each(|(&param, arg)| values[param] = Some(arg));
    let mut operands = Vec::new();
    for inst in func.insts() {
        operands.clear();
        operands
            .extend(func.operands(inst).iter().filter_map(|&v| func.as_constant(v).or(values[v])));
        if let &[result] = func.results(inst) {
            values[result] = Some(func.op(inst).eval(func.ty(result), &operands).unwrap()?);
        }
    }
    Ok(operands[0])
}

/// A few instructions that mostly build on each other, with constants that are often related.
fn random_expression(rng: &mut Rng, ty: Type) -> Function {
    use Op::*;
    let mut func = Function::new("f", Signature::new(&[ty, ty], &[Type::I64]));
    let mut values = func.params().to_vec();
    let mut build = func.append(func.entry());
    let favourite = number(rng, ty).signed();
    for _ in 0..rng.usize(1..7) {
        let x =
            if rng.u8(..3) > 0 { values[values.len() - 1] } else { *rng.choice(&values).unwrap() };
        let ty = build.func().ty(x);
        let mut pick = |rng: &mut Rng, ty: Type| {
            let fitting: Vec<_> =
                values.iter().copied().filter(|&v| build.func().ty(v) == ty).collect();
            let choices =
                [favourite, i64::from(ty.bits()).wrapping_sub(favourite), number(rng, ty).signed()];
            let constant = build.int(ty, rng.choice(choices).unwrap());
            rng.choice(fitting).filter(|_| rng.bool()).unwrap_or(constant)
        };
        let (y, condition) = (pick(rng, ty), pick(rng, Type::I1));
        let (to, extend) = (*rng.choice(&INTS).unwrap(), rng.choice([Zext, Sext]).unwrap());
        let (a, b) = if rng.u8(..5) == 0 { (y, x) } else { (x, y) };
        values.push(match rng.u8(..16) {
            0..3 if to != ty => {
                build.cast(if to.bits() < ty.bits() { Trunc } else { extend }, x, to)
            }
            3..6 => build.icmp(*rng.choice(IntCond::ALL).unwrap(), a, b),
            6 => build.select(condition, a, b),
            7 => build.binary(rng.choice([Sdiv, Udiv, Srem, Urem, Rotl, Rotr]).unwrap(), a, b),
            8 if rng.bool() => build.unary(rng.choice([Ctpop, Ctlz, Cttz, Bswap]).unwrap(), x),
            _ => build.binary(
                rng.choice([Add, Sub, Mul, And, Or, Xor, Shl, Lshr, Ashr]).unwrap(),
                a,
                b,
            ),
        });
    }
    let last = values[values.len() - 1];
    let wide =
        if build.func().ty(last) == Type::I64 { last } else { build.cast(Zext, last, Type::I64) };
    build.ret(&[wide]);
    func
}

fn number(rng: &mut Rng, ty: Type) -> Constant {
    let power = 1i64 << rng.u32(..ty.bits());
    let near = [power, power.wrapping_neg(), 1 << (ty.bits() - 1), 0][rng.usize(..4)];
    let choices =
        [near, near.wrapping_add(rng.i64(-1..2)), rng.i64(0..34), rng.i64(..) >> rng.u32(..64)];
    Constant::int(ty, rng.choice(choices).unwrap())
}
