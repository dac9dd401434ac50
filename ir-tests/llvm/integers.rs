//! Every integer operation at many widths, against Rust's own 128-bit arithmetic.

use std::fmt::Write;

use crate::support::Folder;

const WIDTHS: [u32; 12] = [1, 3, 8, 12, 24, 32, 40, 64, 65, 96, 127, 128];

#[test]
fn agree_with_rust_at_every_width() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut program = "@slot = global i128 0\ndeclare i32 @puts(ptr)\n".to_owned();
    let mut main = String::new();
    for (index, bits) in WIDTHS.into_iter().cycle().take(8 * WIDTHS.len()).enumerate() {
        let mask = u128::MAX >> (128 - bits);
        let [x, y] = [(); 2].map(|()| {
            let any = random.u128(..);
            [mask, mask / 2 + 1, any & mask, any & mask, (any & mask) >> random.u32(..bits)]
                [random.usize(..5)]
        });
        program += &function(index, bits, x, y);
        writeln!(main, "  call void @case{index}()").unwrap();
    }
    write!(program, "define i32 @main() {{\n{main}  ret i32 0\n}}").unwrap();

    let folder = Folder::with(&[("widths.ll", &program)]);
    for engine in ["interp", "native"] {
        assert_eq!(folder.run(&format!("widths.ll -run -engine={engine}"), 0), "", "{engine}");
    }
}

/// A function that prints each operation whose result is wrong.
fn function(index: usize, bits: u32, x: u128, y: u128) -> String {
    let (mut messages, mut body) = (String::new(), String::new());
    let count = y % u128::from(bits);
    for (name, value) in [("x", x), ("y", y), ("count", count)] {
        writeln!(body, "  store i{bits} {value}, ptr @slot\n  %{name} = load i{bits}, ptr @slot")
            .unwrap();
    }
    for (n, (code, width, wanted)) in cases(bits, x, y).into_iter().enumerate() {
        let message = format!("{code} with {x} and {y}");
        writeln!(
            messages,
            "@m{index}.{n} = constant [{} x i8] c\"{message}\\00\"",
            message.len() + 1
        )
        .unwrap();
        let wanted = wanted & u128::MAX >> (128 - width);
        writeln!(
            body,
            "  %r{n} = {code}
  %ok{n} = icmp eq i{width} %r{n}, {wanted}
  br i1 %ok{n}, label %next{n}, label %wrong{n}
wrong{n}:
  call i32 @puts(ptr @m{index}.{n})
  br label %next{n}
next{n}:"
        )
        .unwrap();
    }
    format!("{messages}define void @case{index}() {{\n{body}  ret void\n}}\n")
}

/// The code of each operation, with the width and the value of its result.
fn cases(bits: u32, x: u128, y: u128) -> Vec<(String, u32, u128)> {
    let (spare, ty) = (128 - bits, format!("i{bits}"));
    let [a, b] = [x, y].map(|value| (value << spare) as i128 >> spare);
    let (mask, least, greatest) = (u128::MAX >> spare, i128::MIN >> spare, i128::MAX >> spare);
    let count = (y % u128::from(bits)) as u32;
    let binary = |op: &str, y: &str, wanted| (format!("{op} {ty} %x, %{y}"), bits, wanted);
    let call = |name: &str, args: &[&str], wanted| {
        let args: Vec<_> = args.iter().map(|arg| format!("{ty} %{arg}")).collect();
        (format!("call {ty} @llvm.{name}.{ty}({})", args.join(", ")), bits, wanted)
    };
    let compare = |cond: &str, holds: bool| (format!("icmp {cond} {ty} %x, %y"), 1, holds.into());
    let mut cases = vec![
        binary("add", "y", x.wrapping_add(y)),
        binary("sub", "y", x.wrapping_sub(y)),
        binary("mul", "y", x.wrapping_mul(y)),
        binary("xor", "y", x ^ y),
        binary("shl", "count", x << count),
        binary("lshr", "count", x >> count),
        binary("ashr", "count", (a >> count) as u128),
        compare("slt", a < b),
        compare("uge", x >= y),
        compare("ne", x != y),
        call("ctpop", &["x"], x.count_ones().into()),
        call("ctlz", &["x"], (x.leading_zeros() - spare).into()),
        call("cttz", &["x"], x.trailing_zeros().min(bits).into()),
        call("bitreverse", &["x"], x.reverse_bits() >> spare),
        call("abs", &["x"], a.unsigned_abs()),
        call("smax", &["x", "y"], a.max(b) as u128),
        call("umin", &["x", "y"], x.min(y)),
        call("uadd.sat", &["x", "y"], x.saturating_add(y).min(mask)),
        call("usub.sat", &["x", "y"], x.saturating_sub(y)),
        call("sadd.sat", &["x", "y"], a.saturating_add(b).clamp(least, greatest) as u128),
        call("ssub.sat", &["x", "y"], a.saturating_sub(b).clamp(least, greatest) as u128),
        call("fshl", &["x", "y", "y"], x << count | y.unbounded_shr(bits - count)),
        call("fshr", &["x", "y", "y"], y >> count | x.unbounded_shl(bits - count)),
    ];
    if let Some(quotient) = x.checked_div(y) {
        cases.extend([binary("udiv", "y", quotient), binary("urem", "y", x % y)]);
    }
    if b != 0 && (a, b) != (least, -1) {
        cases.extend([binary("sdiv", "y", (a / b) as u128), binary("srem", "y", (a % b) as u128)]);
    }
    for to in WIDTHS.into_iter().filter(|&to| to != bits) {
        let op = if to < bits { "trunc" } else { "sext" };
        cases.push((format!("{op} {ty} %x to i{to}"), to, a as u128));
    }
    cases
}
