//! Each pure opcode in SMT-LIB. Every value is a bit-vector there, an `i1` too.

use crate::ir::{FloatCond, IntCond, Op, Type};

pub(super) enum Formula {
    Bits(String),
    /// SMT-LIB cannot take the bits of a float, so the query must ask for bits that stand for this one.
    Float(String),
}

/// `op` of the `operands`, which are `from`s but for a `select`'s first. It gives a `to`.
pub(super) fn formula(op: Op, from: Type, to: Type, operands: &[String]) -> Formula {
    match float(op, from, to, operands) {
        Some(formula) => Formula::Float(formula),
        None => Formula::Bits(bits(op, from, to, operands)),
    }
}

pub(super) fn literal(ty: Type, bits: u64) -> String {
    format!("(_ bv{} {})", bits & ty.mask(), ty.bits())
}

pub(super) fn as_bit(truth: &str) -> String {
    format!("(ite {truth} #b1 #b0)")
}

/// The float whose bits are `x`.
pub(super) fn as_float(ty: Type, x: &str) -> String {
    format!("({} {x})", to_float("to_fp", ty))
}

fn to_float(conversion: &str, ty: Type) -> String {
    format!("(_ {conversion} {})", if ty.bits() == 32 { "8 24" } else { "11 53" })
}

fn bits(op: Op, from: Type, to: Type, operands: &[String]) -> String {
    let [x, y, z] = [0, 1, 2].map(|index| operands.get(index).map_or("", String::as_str));
    let width = from.bits();
    let binary = |name: &str| format!("({name} {x} {y})");
    let count = || format!("(bvand {y} {})", literal(from, (width - 1).into()));
    let back = || format!("(bvsub {} {})", literal(from, width.into()), count());
    match op {
        Op::Add | Op::Ptradd => binary("bvadd"),
        Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor => binary(&format!("bv{}", op.name())),
        Op::Sdiv | Op::Udiv | Op::Srem | Op::Urem => binary(&format!("bv{}", op.name())),
        Op::Shl | Op::Lshr | Op::Ashr => format!("(bv{} {x} {})", op.name(), count()),
        Op::Rotl => format!("(bvor (bvshl {x} {}) (bvlshr {x} {}))", count(), back()),
        Op::Rotr => format!("(bvor (bvlshr {x} {}) (bvshl {x} {}))", count(), back()),
        Op::Smulh => extract(2 * width - 1, width, &doubled("sign", "bvmul", width, x, y)),
        Op::Umulh => extract(2 * width - 1, width, &doubled("zero", "bvmul", width, x, y)),
        Op::SaddOverflow => overflows("sign", "bvadd", width, x, y),
        Op::UaddOverflow => overflows("zero", "bvadd", width, x, y),
        Op::SsubOverflow => overflows("sign", "bvsub", width, x, y),
        Op::UsubOverflow => overflows("zero", "bvsub", width, x, y),
        Op::SmulOverflow => overflows("sign", "bvmul", width, x, y),
        Op::UmulOverflow => overflows("zero", "bvmul", width, x, y),
        Op::Ctpop => (0..width).fold(literal(from, 0), |sum, bit| {
            format!("(bvadd {sum} {})", extend("zero", width - 1, &extract(bit, bit, x)))
        }),
        Op::Ctlz => zeros_before(from, x, |count| width - 1 - count),
        Op::Cttz => zeros_before(from, x, |count| count),
        Op::Bswap if width <= 8 => x.to_owned(),
        Op::Bswap => (1..width / 8).fold(extract(7, 0, x), |high, byte| {
            format!("(concat {high} {})", extract(8 * byte + 7, 8 * byte, x))
        }),
        Op::Icmp(IntCond::Eq) => as_bit(&binary("=")),
        Op::Icmp(IntCond::Ne) => as_bit(&binary("distinct")),
        Op::Icmp(cond) => as_bit(&binary(&format!("bv{cond}"))),
        Op::Fcmp(cond) => as_bit(&compare_floats(cond, &as_float(from, x), &as_float(from, y))),
        Op::Trunc => extract(to.bits() - 1, 0, x),
        Op::Zext => extend("zero", to.bits() - width, x),
        Op::Sext => extend("sign", to.bits() - width, x),
        Op::Fptosi => saturated(true, from, to, x),
        Op::Fptoui => saturated(false, from, to, x),
        Op::Select => format!("(ite (= {x} #b1) {y} {z})"),
        _ => unreachable!("`{}` is no term", op.name()),
    }
}

fn float(op: Op, from: Type, to: Type, operands: &[String]) -> Option<String> {
    let floats = || Vec::from_iter(operands.iter().map(|x| as_float(from, x)));
    let call = |name: &str| format!("({name} {})", floats().join(" "));
    Some(match op {
        Op::Fadd | Op::Fsub | Op::Fmul | Op::Fdiv => call(&format!("fp.{} RNE", &op.name()[1..])),
        Op::Sqrt | Op::Fma => call(&format!("fp.{} RNE", op.name())),
        Op::Floor => call("fp.roundToIntegral RTN"),
        Op::Ceil => call("fp.roundToIntegral RTP"),
        Op::Ftrunc => call("fp.roundToIntegral RTZ"),
        Op::Rint => call("fp.roundToIntegral RNE"),
        Op::Fmin => extreme("fp.lt", "fp.isNegative", &floats()),
        Op::Fmax => extreme("fp.gt", "fp.isPositive", &floats()),
        Op::Fptrunc | Op::Fpext => call(&format!("{} RNE", to_float("to_fp", to))),
        Op::Sitofp => {
            format!("({} RNE {})", to_float("to_fp", to), extend("sign", 1, &operands[0]))
        }
        Op::Uitofp => {
            format!("({} RNE {})", to_float("to_fp", to), extend("zero", 1, &operands[0]))
        }
        _ => return None,
    })
}

pub(super) fn extract(high: u32, low: u32, x: &str) -> String {
    format!("((_ extract {high} {low}) {x})")
}

fn extend(with: &str, by: u32, x: &str) -> String {
    format!("((_ {with}_extend {by}) {x})")
}

/// The exact result, in twice the width.
fn doubled(with: &str, name: &str, width: u32, x: &str, y: &str) -> String {
    format!("({name} {} {})", extend(with, width, x), extend(with, width, y))
}

fn overflows(with: &str, name: &str, width: u32, x: &str, y: &str) -> String {
    let wrapped = extend(with, width, &format!("({name} {x} {y})"));
    as_bit(&format!("(distinct {} {wrapped})", doubled(with, name, width, x, y)))
}

/// `position` gives the bit that comes after so many zeros.
fn zeros_before(ty: Type, x: &str, position: impl Fn(u32) -> u32) -> String {
    (0..ty.bits()).rfold(literal(ty, ty.bits().into()), |otherwise, count| {
        let bit = extract(position(count), position(count), x);
        format!("(ite (= {bit} #b1) {} {otherwise})", literal(ty, count.into()))
    })
}

fn compare_floats(cond: FloatCond, x: &str, y: &str) -> String {
    let unordered = format!("(or (fp.isNaN {x}) (fp.isNaN {y}))");
    let (prefix, relation) = cond.name().split_at(1);
    let ordered = match (cond, relation) {
        (FloatCond::Ord, _) => format!("(not {unordered})"),
        (FloatCond::Uno, _) => "false".to_owned(),
        (_, "ne") => format!("(or (fp.lt {x} {y}) (fp.gt {x} {y}))"),
        (_, "le") => format!("(fp.leq {x} {y})"),
        (_, "ge") => format!("(fp.geq {x} {y})"),
        _ => format!("(fp.{relation} {x} {y})"),
    };
    if prefix == "u" { format!("(or {unordered} {ordered})") } else { ordered }
}

/// A NaN loses. Of two zeros, the one with the `sign` wins.
fn extreme(beats: &str, sign: &str, operands: &[String]) -> String {
    let (x, y) = (&operands[0], &operands[1]);
    format!(
        "(ite (or ({beats} {x} {y}) (fp.isNaN {y}) (and (fp.eq {x} {y}) ({sign} {x}))) {x} {y})"
    )
}

fn saturated(is_signed: bool, from: Type, to: Type, x: &str) -> String {
    let (x, digits) = (as_float(from, x), to.bits() - u32::from(is_signed));
    let greatest = to.mask() >> u32::from(is_signed);
    let limit = 2f64.powi(digits as i32);
    let bits = if from.bits() == 32 { (limit as f32).to_bits().into() } else { limit.to_bits() };
    let above = as_float(from, &literal(from, bits));
    let (below, least, conversion) = match is_signed {
        true => (format!("(fp.neg {above})"), !greatest, "fp.to_sbv"),
        false => (as_float(from, &literal(from, 0)), 0, "fp.to_ubv"),
    };
    let [zero, least, greatest] = [0, least, greatest].map(|bits| literal(to, bits));
    // SMT-LIB leaves open what does not fit, so the conversion has bits to spare.
    let within =
        extract(to.bits() - 1, 0, &format!("((_ {conversion} {}) RTZ {x})", to.bits() + 2));
    format!(
        "(ite (fp.isNaN {x}) {zero} (ite (fp.geq {x} {above}) {greatest} (ite (fp.leq {x} {below}) {least} {within})))"
    )
}
