//! Every vector opcode at every type, and the patterns that a target treats specially.

use fastrand::Rng;
use irtool::ir::{FloatCond, IntCond, Reduction, Type};

use super::cases::{Case, case, float_arithmetic};

const INTS: [Type; 4] = [Type::I8x16, Type::I16x8, Type::I32x4, Type::I64x2];
const FLOATS: [(Type, Type); 2] = [(Type::F32x4, Type::I32x4), (Type::F64x2, Type::I64x2)];

pub fn arithmetic() -> Vec<Case> {
    let mut cases = Vec::new();
    for ty in INTS {
        let codes = [int_codes(), shift_codes(ty), comparison_codes()].concat();
        cases.extend(codes.iter().map(|code| case(ty, ty, code)));
        let reduce = |how| case(ty, ty.lane(), format!("%r = reduce {how} T %x"));
        cases.extend(Reduction::ALL.iter().map(reduce));
    }
    for (ty, mask) in FLOATS {
        cases.extend(float_arithmetic(ty));
        cases.extend(float_cases(ty, mask));
    }
    for pair in INTS.windows(2) {
        cases.extend(width_cases(pair[0], pair[1]));
        cases.extend(widening_operations(pair[0], pair[1]));
        cases.extend(narrowing_shifts(pair[0], pair[1]));
    }
    cases.extend(quadword_products());
    cases.extend(word_products());
    cases.extend(x86_idioms());
    cases.push(case(Type::I16x8, Type::I32x4, "%r = dot T %x, %y"));
    cases.push(case(Type::I8x16, Type::I64x2, "%r = sad T %x, %y"));
    cases
}

fn int_codes() -> Vec<String> {
    let binary = "add sub mul smulh umulh and or xor smin smax umin umax \
        sadd_sat uadd_sat ssub_sat usub_sat uavg";
    let mut codes = Vec::new();
    for op in binary.split(' ') {
        codes.extend(["%x, %y", "%x, %x", "%x, 100"].map(|it| format!("%r = {op} T {it}")));
    }
    codes.extend(["ctpop", "ctlz", "cttz", "bswap"].map(|op| format!("%r = {op} T %x")));
    let patterns = [
        "%r = xor T %x, -1",
        "%n = xor T %x, -1; %r = and T %n, %y",
        "%n = xor T %y, -1; %r = and T %x, %n",
        "%n = sub T 0, %x; %r = smax T %x, %n",
        "%n = sub T 0, %x; %r = umax T %n, %x",
        "%m = mul T %x, %y; %r = add T %m, %z",
        "%m = mul T %x, %y; %r = sub T %z, %m",
        "%r = blend T %x, %y, %z",
        "%r = blend T %x, %y, 0",
        "%r = blend T %x, 0, %z",
        "%r = blend T %x, -1, %z",
    ];
    codes.extend(patterns.map(String::from));
    codes
}

fn shift_codes(ty: Type) -> Vec<String> {
    let bits = ty.lane().bits();
    let ramp = list(ty, |lane| 5 * lane + 3);
    let mut codes = Vec::new();
    for op in ["shl", "lshr", "ashr", "rotl", "rotr"] {
        let counts = [0, 1, 8, 16, bits / 2, bits - 1, bits + 3];
        codes.extend(counts.map(|count| format!("%r = {op} T %x, {count}")));
        codes.push(format!("%r = {op} T %x, %y"));
        codes.push(format!("%c = vector T {ramp}; %r = {op} T %x, %c"));
        codes.push(format!("%n = extract T %y, 1; %c = splat T %n; %r = {op} T %x, %c"));
    }
    codes
}

fn comparison_codes() -> Vec<String> {
    let forms = |cond| {
        [
            format!("%r = icmp {cond} T %x, %y"),
            // These differ only in their low bits.
            format!("%b = and T %y, 3; %w = xor T %x, %b; %r = icmp {cond} T %x, %w"),
            format!("%c = icmp {cond} T %x, 0; %r = blend T %c, %y, %z"),
            format!("%c = icmp {cond} T %x, %y; %r = blend T %c, %x, %y"),
            format!("%c = icmp {cond} T %x, %y; %r = blend T %c, %y, %x"),
        ]
    };
    IntCond::ALL.iter().flat_map(forms).collect()
}

fn float_cases(ty: Type, mask: Type) -> Vec<Case> {
    let mut cases = Vec::new();
    for op in ["fadd", "fsub", "fmul", "fdiv"] {
        cases.extend(["%x, %y", "0.1, %x"].map(|it| case(ty, ty, format!("%r = {op} T {it}"))));
    }
    cases.extend(["fneg", "fabs", "sqrt"].map(|op| case(ty, ty, format!("%r = {op} T %x"))));
    for cond in FloatCond::ALL {
        cases.push(case(ty, mask, format!("%r = fcmp {cond} T %x, %y")));
        for (y, choices) in [("%y", "%x, %y"), ("%y", "%z, 0.0"), ("1.5", "1.5, %x")] {
            cases.push(case(
                ty,
                ty,
                format!("%c = fcmp {cond} T %x, {y}; %r = blend T %c, {choices}"),
            ));
        }
    }
    cases
        .extend(["fptosi", "fptoui"].map(|op| case(ty, mask, format!("%r = {op} T %x to {mask}"))));
    cases.extend(["sitofp", "uitofp"].map(|op| case(mask, ty, format!("%r = {op} T %x to {ty}"))));
    if ty == Type::F32x4 {
        for half in ["low", "high"] {
            cases.push(case(ty, Type::F64x2, format!("%r = widen f{half} T %x to f64x2")));
            let code = format!("%w = widen s{half} T %x to i64x2; %r = sitofp i64x2 %w to f64x2");
            cases.push(case(mask, Type::F64x2, code));
        }
    } else {
        let narrow = |y| case(ty, Type::F32x4, format!("%r = narrow float T %x, {y} to f32x4"));
        cases.extend(["%y", "%x", "0.0"].map(narrow));
    }
    cases
}

fn width_cases(narrow: Type, wide: Type) -> Vec<Case> {
    let product = |how: &str, name: &str| {
        format!(
            "%{name}x = widen {how} T %x to {wide}; %{name}y = widen {how} T %y to {wide}; \
             %{name} = mul {wide} %{name}x, %{name}y"
        )
    };
    let mut cases = Vec::new();
    for how in ["slow", "shigh", "ulow", "uhigh"] {
        let sum = format!("%a = bitcast T %z to {wide}; %r = add {wide} %a, %m");
        let codes = [
            format!("%r = widen {how} T %x to {wide}"),
            product(how, "r"),
            format!("{}; {sum}", product(how, "m")),
        ];
        cases.extend(codes.map(|code| case(narrow, wide, code)));
    }
    for how in ["wrap", "ssat", "usat"] {
        let code = |y| format!("%r = narrow {how} T %x, {y} to {narrow}");
        cases.extend(["%y", "%x", "0"].map(|y| case(wide, narrow, code(y))));
    }
    for [low, high] in [["slow", "shigh"], ["ulow", "uhigh"], ["slow", "uhigh"]] {
        let bits = narrow.lane().bits();
        let code = format!(
            "{}; {}; %a = lshr {wide} %l, {bits}; %b = lshr {wide} %h, {bits}; \
             %r = narrow wrap {wide} %a, %b to T",
            product(low, "l"),
            product(high, "h"),
        );
        cases.push(case(narrow, narrow, code));
    }
    cases
}

fn widening_operations(narrow: Type, wide: Type) -> Vec<Case> {
    let bits = narrow.lane().bits();
    let down = list(narrow, |at| at ^ (narrow.lanes() / 2));
    let mut codes = Vec::new();
    for (how, other) in [("slow", "slow"), ("uhigh", "uhigh"), ("ulow", "slow"), ("shigh", "slow")]
    {
        let start = format!(
            "%d = shuffle T %x, %y, {down}; %a = widen {how} T %d to W; \
             %b = widen {other} T %y to W; %c = bitcast T %z to W"
        );
        let mut ends = ["add W %a, %b", "sub W %a, %b", "add W %a, %c", "sub W %c, %a"]
            .map(String::from)
            .to_vec();
        ends.extend([1, bits - 1, bits].map(|count| format!("shl W %a, {count}")));
        ends.extend([-3, 3, 1i64 << (bits - 1), 1 << bits].map(|it| format!("mul W %a, {it}")));
        codes.extend(ends.iter().map(|end| format!("{start}; %r = {end}")));
        codes.push(format!("{start}; %m = mul W %a, %b; %r = sub W %c, %m"));
    }
    codes.iter().map(|code| case(narrow, wide, code.replace('W', wide.name()))).collect()
}

/// Shifts, rounded or not, whose halves are narrowed apart and then joined.
fn narrowing_shifts(narrow: Type, wide: Type) -> Vec<Case> {
    let bits = narrow.lane().bits();
    let half = narrow.lanes() / 2;
    let join = list(narrow, |at| at + at / half * half);
    let mut cases = Vec::new();
    for (shift, last) in [("lshr", "lshr"), ("ashr", "ashr"), ("ashr", "lshr")] {
        for count in [0, bits - 1, bits] {
            let start = format!(
                "%a = {shift} T %x, {count}; %h = {last} T %a, 1; %b = sub T %a, %h; %c = {shift} T %y, {count}"
            );
            cases.push(case(wide, wide, format!("{start}; %r = copy T %b")));
            for how in ["wrap", "ssat", "usat"] {
                let code = format!(
                    "{start}; %l = narrow {how} T %b, %z to {narrow}; %u = narrow {how} T %c, %c to {narrow}; \
                     %r = shuffle {narrow} %l, %u, {join}"
                );
                cases.push(case(wide, narrow, code));
            }
        }
    }
    cases
}

/// Products of every two ways in which a factor may fit 32 bits, or just miss.
fn quadword_products() -> Vec<Case> {
    let factors = [
        "%F = copy T %V",
        "%F = and T %V, 4294967295",
        "%F = and T %V, 65535",
        "%F = and T %V, 8589934591",
        "%F.in = bitcast T %V to i32x4; %F.out = shuffle i32x4 %F.in, 0, 1, 4, 3, 4; %F = bitcast i32x4 %F.out to T",
        "%F.in = bitcast T %V to i32x4; %F = widen slow i32x4 %F.in to T",
        "%F.in = bitcast T %V to i32x4; %F = widen uhigh i32x4 %F.in to T",
        "%F.in = bitcast T %V to i32x4; %F.less = lshr i32x4 %F.in, 3; %F.out = and i32x4 %F.less, 0x00000000ffffffff; %F = bitcast i32x4 %F.out to T",
        "%F = lshr T %V, 32",
        "%F = lshr T %V, 31",
        "%F = ashr T %V, 32",
        "%F.up = shl T %V, 32; %F = ashr T %F.up, 32",
        "%F.up = shl T %V, 32; %F = ashr T %F.up, 33",
    ];
    products(Type::I64x2, &factors, &["2654435761", "7", "-7"])
}

/// The same for 15 and 16 bits in lanes of 32.
fn word_products() -> Vec<Case> {
    let factors = [
        "%F = and T %V, 32767",
        "%F = and T %V, 65535",
        "%F = ashr T %V, 16",
        "%F = ashr T %V, 15",
        "%F.in = bitcast T %V to i16x8; %F = widen shigh i16x8 %F.in to T",
        "%F.in = bitcast T %V to i16x8; %F = widen ulow i16x8 %F.in to T",
        "%F.in = bitcast T %V to i8x16; %F.half = widen uhigh i8x16 %F.in to i16x8; %F = widen ulow i16x8 %F.half to T",
    ];
    products(Type::I32x4, &factors, &["32767", "32768", "-32768", "-32769"])
}

/// Each of the `factors` makes `%F` from `%V`.
fn products(ty: Type, factors: &[&str], constants: &[&str]) -> Vec<Case> {
    let named = |code: &str, name, input| code.replace('F', name).replace('V', input);
    let mut codes = Vec::new();
    for first in factors.iter().map(|it| named(it, "a", "x")) {
        let seconds = factors.iter().map(|it| named(it, "b", "y"));
        codes.extend(seconds.map(|second| format!("{first}; {second}; %r = mul T %a, %b")));
        codes.extend(constants.iter().map(|it| format!("{first}; %r = mul T %a, {it}")));
    }
    codes.iter().map(|code| case(ty, ty, code)).collect()
}

/// What some intrinsics become, and sequences that are nearly the same.
fn x86_idioms() -> Vec<Case> {
    let mut cases = Vec::new();
    for (rounding, limit) in [("rint", "2147483648.0"), ("copy", "2147483648.0"), ("rint", "8.0")] {
        let code = format!(
            "%n = {rounding} T %x; %w = fptosi T %n to i32x4; %c = fcmp olt T %n, {limit}; \
             %r = blend i32x4 %c, %w, -2147483648"
        );
        cases.push(case(Type::F32x4, Type::I32x4, code));
    }
    for masked in ["%x", "%z"] {
        let code = format!(
            "%a = and T {masked}, 255; %u = shl T %y, 8; %b = ashr T %u, 8; %even = mul T %a, %b; \
             %c = lshr T %x, 8; %d = ashr T %y, 8; %odd = mul T %c, %d; %r = sadd_sat T %even, %odd"
        );
        cases.push(case(Type::I16x8, Type::I16x8, code));
    }
    for sign in ['s', 'u'] {
        let [low, high] = ["low", "high"].map(|half| {
            "%Hx = widen SH T %x to i32x4; %Hy = widen SH T %y to i32x4; %Hp = mul i32x4 %Hx, %Hy; \
             %Ht = ashr i32x4 %Hp, 14; %Hh = ashr i32x4 %Ht, 1; %H = sub i32x4 %Ht, %Hh"
                .replace('H', half)
                .replace('S', &sign.to_string())
        });
        let code = format!("{low}; {high}; %r = narrow wrap i32x4 %low, %high to T");
        cases.push(case(Type::I16x8, Type::I16x8, code));
    }
    cases
}

/// Random chains of operations, in which some lanes are known to be zero and others are never read.
pub fn chains(count: usize) -> Vec<Case> {
    let rng = &mut Rng::with_seed(0);
    let chain = |_| {
        let mut code = "%v0 = copy T %x; %v1 = copy T %y".to_owned();
        let last = rng.usize(3..9);
        for at in 2..=last {
            let ty = INTS[rng.usize(..4)];
            for (name, from) in [("a", at - 1), ("b", rng.usize(..at))] {
                code +=
                    &format!("; %{name}{at} = {}", recast(Type::I8x16, ty, &format!("%v{from}")));
            }
            let (link, result) = link(rng, ty);
            let link = link.replace('A', &format!("%a{at}")).replace('B', &format!("%b{at}"));
            code += &format!(
                "; %c{at} = {link}; %v{at} = {}",
                recast(result, Type::I8x16, &format!("%c{at}"))
            );
        }
        case(Type::I8x16, Type::I8x16, format!("{code}; %r = copy T %v{last}"))
    };
    (0..count).map(chain).collect()
}

fn recast(from: Type, to: Type, value: &str) -> String {
    if from == to {
        format!("copy {to} {value}")
    } else {
        format!("bitcast {from} {value} to {to}")
    }
}

/// An instruction on `A` and `B`, and the type of its result.
fn link(rng: &mut Rng, ty: Type) -> (String, Type) {
    let index = INTS.iter().position(|&it| it == ty).unwrap();
    let half = ty.lane().bits() / 2;
    let code = match rng.u8(..10) {
        0 => format!(
            "and {ty} A, {:#018x}",
            u64::from_le_bytes([(); 8].map(|()| rng.i8(-1..1) as u8))
        ),
        1 => format!("and {ty} A, {}", (1u64 << (half - rng.u32(..2))) - 1),
        2 => format!("{} {ty} A, {}", ["lshr", "ashr", "shl"][rng.usize(..3)], half + rng.u32(..2)),
        3 | 4 => {
            let second = ["A", "B", "0"][rng.usize(..3)];
            format!("shuffle {ty} A, {second}, {}", list(ty, |_| rng.u32(..2 * ty.lanes())))
        }
        5 => format!("insert {ty} A, 5, {}", rng.u32(..ty.lanes())),
        6 if index < 3 => {
            let how = ["slow", "shigh", "ulow", "uhigh"][rng.usize(..4)];
            return (format!("widen {how} {ty} A to {}", INTS[index + 1]), INTS[index + 1]);
        }
        7 if index > 0 => {
            let how = ["wrap", "ssat", "usat"][rng.usize(..3)];
            return (format!("narrow {how} {ty} A, B to {}", INTS[index - 1]), INTS[index - 1]);
        }
        8 => format!("{} {ty} A, B", ["add", "or", "umin", "icmp sgt"][rng.usize(..4)]),
        _ => format!("mul {ty} A, {}", ["A", "B", "-100", "100"][rng.usize(..4)]),
    };
    (code, ty)
}

pub fn moves() -> Vec<Case> {
    let rng = &mut Rng::with_seed(0);
    let mut cases = Vec::new();
    for ty in INTS.into_iter().chain(FLOATS.map(|it| it.0)) {
        cases.extend(lane_cases(ty));
        cases.push(case(ty, Type::I32, "%r = bitmask T %x"));
    }
    for ty in INTS {
        cases.extend([["%y", "7"], ["-1", "%y"]].map(|it| call_case(ty, it)));
        for indices in shuffles(rng, ty) {
            let inputs = ["%x, %y", "%x, %x", "%x, 0", "0, %x"];
            cases.extend(inputs.map(|it| case(ty, ty, format!("%r = shuffle T {it}, {indices}"))));
        }
    }
    let masks = ["-1", "-113", "15", "31"];
    let swizzle = |mask| format!("%i = and T %y, {mask}; %r = swizzle T %x, %i");
    cases.extend(masks.map(|mask| case(Type::I8x16, Type::I8x16, swizzle(mask))));
    cases
}

fn lane_cases(ty: Type) -> Vec<Case> {
    let lane = ty.lane();
    let mut cases = Vec::new();
    let mut codes = vec![
        "%t = load i1 %s; %r = select T %t, %x, %y".to_owned(),
        "%v = load volatile T %q; store volatile T %v, %out; %r = load volatile T %out".to_owned(),
    ];
    for scalar in [format!("%a = load {lane} %q"), "%a = extract T %y, 1".to_owned()] {
        codes.push(format!("{scalar}; %r = splat T %a"));
        for at in [0, 1, ty.lanes() - 1] {
            codes.push(format!("{scalar}; %r = insert T %x, %a, {at}"));
            for other in ["0", "3"] {
                let lanes = list(ty, |it| if it == at { "%a" } else { other });
                codes.push(format!("{scalar}; %r = vector T {lanes}"));
            }
        }
    }
    let parts = (0..ty.lanes()).map(|at| format!("%a{at} = extract T %x, {at}; "));
    let parts: String = parts.collect();
    codes.push(format!("{parts}%r = vector T {}", list(ty, |at| format!("%a{}", at ^ 1))));
    cases.extend(codes.iter().map(|code| case(ty, ty, code)));
    for at in 0..ty.lanes() {
        cases.push(case(ty, lane, format!("%r = extract T %x, {at}")));
        if lane.bits() < 64 && lane.is_int() {
            let code = format!("%a = extract T %x, {at}; %r = zext {lane} %a to i64");
            cases.push(case(ty, Type::I64, code));
        }
    }
    cases
}

/// Two vectors go on the stack, each after a scalar, and `%z` lives across the call.
fn call_case(ty: Type, on_stack: [&str; 2]) -> Case {
    let in_registers = "T %x, ".repeat(8);
    let [first, second] = on_stack;
    let call = format!("call T @last.T({in_registers}f64 1.0, T {first}, f32 2.0, T {second})");
    case(ty, ty, format!("%v = {call}; %r = add T %v, %z"))
}

/// What the cases call.
pub fn callees() -> String {
    let callee = |ty| {
        let params: String = (0..8).map(|index| format!("%v{index}: {ty}, ")).collect();
        format!(
            "func @last.{ty}({params}%d: f64, %x: {ty}, %f: f32, %y: {ty}) -> {ty} {{
               %a = sub {ty} %x, %y
               %b = mul {ty} %a, %v7
               %c = add {ty} %b, %v0
               ret {ty} %c
             }}\n"
        )
    };
    INTS.map(callee).concat()
}

/// The indices of the regular shuffles, and of some random ones.
fn shuffles(rng: &mut Rng, ty: Type) -> Vec<String> {
    let count = ty.lanes();
    let mut all = Vec::new();
    for second in [0, 1] {
        all.push(list(ty, |at| at / 2 + at % 2 * count + second * count / 2));
        all.push(list(ty, |at| 2 * at + second));
        all.push(list(ty, |at| (at & !1) + second + at % 2 * count));
        all.push(list(ty, |at| if at == second { count } else { at }));
        all.push(list(ty, |_| second * (count - 1)));
    }
    all.extend([1, count / 2, count - 1].map(|start| list(ty, |at| at + start)));
    all.extend((0..=count.ilog2()).map(|power| list(ty, |at| at ^ ((1 << power) - 1))));
    for _ in 0..count.min(8) {
        all.push(list(ty, |_| rng.u32(..2 * count)));
        all.push(list(ty, |at| at + rng.u32(..2) * count));
        all.push(list(ty, |at| (at & (count / 2)) + rng.u32(..count / 2)));
        all.push(list(ty, |at| at / (count / 2) * count + rng.u32(..count)));
    }
    all.sort();
    all.dedup();
    all
}

/// An operand for each lane.
fn list<T: ToString>(ty: Type, mut lane: impl FnMut(u32) -> T) -> String {
    (0..ty.lanes()).map(|at| lane(at).to_string()).collect::<Vec<_>>().join(", ")
}
