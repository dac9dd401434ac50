//! Programs that run small computations on boundary and random values, and print a hash for each.

use std::fmt::Write;

use fastrand::Rng;
use irtool::ir::{Constant, FloatCond, Type};

/// Code that computes `%r` from `%x`, `%y` and `%z`, which were loaded from `%p`, `%q` and `%s`.
/// Its statements are separated by `;`, and `T` stands for the type of the inputs.
pub struct Case {
    input: Type,
    result: Type,
    code: String,
}

pub fn case(input: Type, result: Type, code: impl AsRef<str>) -> Case {
    Case { input, result, code: code.as_ref().replace('T', input.name()) }
}

pub fn floats() -> Vec<Case> {
    let mut cases = Vec::new();
    for ty in [Type::F32, Type::F64] {
        cases.extend(float_arithmetic(ty));
        for cond in FloatCond::ALL {
            for (y, choices) in [("%y", "%x, %y"), ("%y", "%y, %x"), ("%y", "%z, %x")]
                .into_iter()
                .chain([("0.0", "%x, 0.0"), ("1.5", "%x, 1.5"), ("1.5", "1.5, %x")])
            {
                let code = format!("%c = fcmp {cond} T %x, {y}; %r = select T %c, {choices}");
                cases.push(case(ty, ty, code));
            }
        }
    }
    cases
}

pub fn float_arithmetic(ty: Type) -> Vec<Case> {
    let mut codes = Vec::new();
    for op in ["floor", "ceil", "ftrunc", "rint"] {
        codes.push(format!("%r = {op} T %x"));
    }
    for op in ["fmin", "fmax"] {
        let operands = ["%x, %y", "%x, %x", "%x, 0.0", "-0.0, %x", "%x, 1.5", "nan, %x"];
        codes.extend(operands.map(|operands| format!("%r = {op} T {operands}")));
    }
    codes.extend(["%x, %y, %z", "%x, %y, 1.0", "%x, 0.1, %x"].map(|it| format!("%r = fma T {it}")));
    // The error of a product, and a sum in which the terms overlap.
    codes.push("%m = fmul T %x, %y; %n = fneg T %m; %r = fma T %x, %y, %n".into());
    codes.push("%m = fmul T %x, %y; %n = fmul T %m, %z; %r = fma T %x, %y, %n".into());
    codes.iter().map(|code| case(ty, ty, code)).collect()
}

/// How many values each table of inputs has.
const INPUTS: usize = 512;

/// Runs `%case` on inputs that are `%size` bytes apart, so that few vectors are aligned.
const DRIVER: &str = r#"
extern @printf(ptr, ...) -> i32
const @format = "%016llx %s\n\00"

func @check(%name: ptr, %case: ptr, %hash: ptr, %inputs: ptr, %size: i64, %left: i64) nonssa {
entry:
  %out = alloca 16
  %total = copy i64 0
  %seed = copy i64 1
  jump again
again:
  %seed = mul i64 %seed, 6364136223846793005
  %seed = add i64 %seed, 1442695040888963407
  %p = call ptr @pick(ptr %inputs, i64 %size, i64 %seed, i64 55)
  %q = call ptr @pick(ptr %inputs, i64 %size, i64 %seed, i64 46)
  %s = call ptr @pick(ptr %inputs, i64 %size, i64 %seed, i64 37)
  memset %out, 0, 16
  call void %case(ptr %out, ptr %p, ptr %q, ptr %s)
  %high = ptradd %out, 8
  %total = call i64 %hash(i64 %total, ptr %out)
  %total = call i64 %hash(i64 %total, ptr %high)
  %left = sub i64 %left, 1
  %more = icmp ne i64 %left, 0
  br %more, again, done
done:
  call i32 @printf(ptr @format, i64 %total, ptr %name)
  ret
}

func @pick(%inputs: ptr, %size: i64, %seed: i64, %shift: i64) -> ptr {
entry:
  %bits = lshr i64 %seed, %shift
  %index = and i64 %bits, 511
  %offset = mul i64 %index, %size
  %address = ptradd %inputs, %offset
  ret ptr %address
}

func @hash(%total: i64, %at: ptr) -> i64 {
entry:
  %word = load i64 %at
  %mixed = xor i64 %total, %word
  %spread = mul i64 %mixed, 0x9e3779b97f4a7c15
  %next = rotl i64 %spread, 29
  ret i64 %next
}

; These two take all NaNs for one.
func @hash.f64(%total: i64, %at: ptr) -> i64 {
entry:
  %x = load f64 %at
  %bits = load i64 %at
  %is_nan = fcmp uno f64 %x, %x
  %same = select i64 %is_nan, -1, %bits
  store i64 %same, %at
  %next = call i64 @hash(i64 %total, ptr %at)
  ret i64 %next
}

func @hash.f32(%total: i64, %at: ptr) -> i64 {
entry:
  %second = ptradd %at, 4
  call void @settle(ptr %at)
  call void @settle(ptr %second)
  %next = call i64 @hash(i64 %total, ptr %at)
  ret i64 %next
}

func @settle(%at: ptr) {
entry:
  %x = load f32 %at
  %bits = load i32 %at
  %is_nan = fcmp uno f32 %x, %x
  %same = select i32 %is_nan, -1, %bits
  store i32 %same, %at
  ret
}
"#;

/// A module whose `main` runs each case so many `times`.
pub fn program(cases: &[Case], times: u32) -> String {
    let mut text = DRIVER.to_owned();
    let rng = &mut Rng::with_seed(0);
    for ty in [Type::I8, Type::I16, Type::I32, Type::I64, Type::F32, Type::F64] {
        let values: Vec<_> = (0..INPUTS + 16).map(|_| format!("{ty} {}", input(rng, ty))).collect();
        _ = writeln!(text, "const @inputs.{ty} = {{ {} }}", values.join(", "));
    }
    let mut main = "func @main() -> i32 {\n".to_owned();
    for (index, Case { input, result, code }) in cases.iter().enumerate() {
        _ = writeln!(
            text,
            "const @name{index} = \"{code}\\00\"
             func @case{index}(%out: ptr, %p: ptr, %q: ptr, %s: ptr) {{
               %x = load {input} %p\n%y = load {input} %q\n%z = load {input} %s
               {}
               store {result} %r, %out
               ret
             }}",
            code.replace(';', "\n")
        );
        let lane = input.lane();
        let kind = Some(result.lane()).filter(|it| it.is_float());
        _ = writeln!(
            main,
            "call void @check(ptr @name{index}, ptr @case{index}, ptr @hash{}, ptr @inputs.{lane}, i64 {}, i64 {times})",
            kind.map_or(String::new(), |it| format!(".{it}")),
            lane.bytes(),
        );
    }
    text + &main + "ret i32 0\n}\n"
}

fn input(rng: &mut Rng, ty: Type) -> Constant {
    let sign = u64::from(rng.bool()) << (ty.bits() - 1);
    let power = 1 << rng.u32(..ty.bits());
    let bits = match rng.u8(..8) {
        0 => rng.u64(..),
        1..6 if ty.is_float() => float_input(rng, ty) | sign,
        // Zeros and subnormal floats, or the least integer.
        1 | 6 => rng.u64(..2) | sign,
        2 => power,
        3 => power - 1,
        4 => !(power - 1),
        5 => rng.u64(..20),
        // NaNs, or the greatest integer.
        _ => (ty.mask() >> 1) | sign,
    };
    Constant::from_bits(ty, bits)
}

/// The bits of a positive float.
fn float_input(rng: &mut Rng, ty: Type) -> u64 {
    let bits = |x: f64| if ty == Type::F32 { (x as f32).to_bits().into() } else { x.to_bits() };
    let greatest = if ty == Type::F32 { 127 } else { 1023 };
    let near = |rng: &mut Rng, x: f64| bits(x) + rng.u64(..3) - 1;
    match rng.u8(..8) {
        0 => near(rng, f64::INFINITY),
        1 | 2 => bits(f64::from(rng.u8(..12)) / 2.0),
        3 => {
            let exponent = [-1, 0, 22, 23, 24, 31, 32, 51, 52, 63, 64][rng.usize(..11)];
            near(rng, 2f64.powi(exponent))
        }
        // Products of these overflow, or are subnormal.
        4 => bits((1.0 + rng.f64()) * 2f64.powi(greatest / 2 + rng.i32(-2..3))),
        5 => bits((1.0 + rng.f64()) * 2f64.powi(-greatest / 2 + rng.i32(-14..3))),
        _ => bits((1.0 + rng.f64()) * 2f64.powi(rng.i32(-70..35))),
    }
}
