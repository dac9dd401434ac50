//! Checked arithmetic at the edges of each type, in each shape that the backend joins or must not join.

use irtool::exec::EngineKind;
use irtool::pass::Pipeline;
use irtool::prelude::*;

use crate::support::engine_with;

const TYPES: [Type; 3] = [Type::I16, Type::I32, Type::I64];

/// `R` computes `%r`, and `C` the condition `%c`. Each leaves `%out`, and may use the slot `%p`.
const SHAPES: [&str; 11] = [
    "C; br %c, bad, good; bad:; ret T 77; good:; R; %out = xor T %r, %x",
    "R; C; br %c, bad, good; good:; ret T %r; bad:; %out = xor T %r, 77",
    "R; C; %n = xor i1 %c, true; br %n, good, bad; bad:; trap 1; good:; %out = copy T %r",
    "R; C; store T %r, %p; br %c, bad, join; bad:; jump join; join:; \
     %k = phi T [77, bad], [0, entry]; %l = load T %p; %out = xor T %l, %k",
    // The load keeps the store in its place.
    "R; C; store T %r, %p; %l = load T %p; br %c, bad, good; good:; ret T %l; bad:; %out = xor T %l, 77",
    // These instructions change the flags.
    "R; C; %m = mul T %r, %y; %d = sub T %m, %x; br %c, bad, good; good:; ret T %d; bad:; %out = xor T %d, 77",
    "R; C; %out = select T %c, 0, %r",
    "R; C; %w = zext i1 %c to T; %out = xor T %r, %w",
    "R; C; %w = sext i1 %c to T; br %c, bad, good; good:; ret T %r; bad:; %out = xor T %r, %w",
    // The result's own sign is no part of a product's flags.
    "R; C; br %c, bad, good; bad:; ret T 77; good:; %s = icmp slt T %r, 0; %out = select T %s, 1, 2",
    // One path to the result avoids the test.
    "R; %e = icmp slt T %y, 0; br %e, good, test; test:; C; br %c, bad, good; bad:; ret T 77; good:; %out = copy T %r",
];

#[test]
fn overflow_tests_match_the_interpreter() {
    for ty in TYPES {
        let mut pairs = Vec::new();
        for test in ["sadd", "uadd", "ssub", "usub", "smul", "umul"] {
            let least = format!("%x, {}", i64::MIN >> (64 - ty.bits()));
            for operands in
                ["%x, %y", "%x, %loaded", "%x, %x", "%next, 2", "%x, -1", "3, %x", &least]
            {
                let result = format!("%r = {} T {operands}", &test[1..]);
                pairs.push((result, format!("%c = {test}_overflow T {operands}")));
            }
        }
        // A narrow type is never joined, so the shape makes no difference to it.
        check(ty, &pairs, if ty == Type::I16 { &SHAPES[..2] } else { &SHAPES });
    }
}

#[test]
fn comparisons_that_test_for_overflow_match_the_interpreter() {
    let comparisons = [
        ("add T %x, %y", ["%r, %x", "%y, %r"]),
        ("sub T %x, %y", ["%x, %y", "%y, %x"]),
        ("add T %x, -1", ["%x, 0", "%x, 1"]),
        ("add T %x, 1", ["%x, -1", "%x, -2"]),
        ("add T %x, 5", ["%x, -6", "%r, 5"]),
        ("add T %x, 0", ["%x, -1", "%x, 0"]),
        ("sub T 9, %x", ["9, %x", "%x, 9"]),
    ];
    let mut pairs = Vec::new();
    for (result, operands) in comparisons {
        for cond in ["eq", "ne", "ult", "ule", "ugt", "uge"] {
            pairs.extend(
                operands.map(|it| (format!("%r = {result}"), format!("%c = icmp {cond} T {it}"))),
            );
        }
    }
    TYPES[1..].iter().for_each(|&ty| check(ty, &pairs, &SHAPES[1..4]));
}

/// Runs each of the `pairs` of a result and a condition in each of the `shapes`, as it is and after `-O2`.
fn check(ty: Type, pairs: &[(String, String)], shapes: &[&str]) {
    let bodies = shapes.iter().flat_map(|shape| {
        pairs.iter().map(|(result, condition)| shape.replace('R', result).replace('C', condition))
    });
    let source: String =
        bodies.enumerate().map(|(index, body)| function(index, ty, &body)).collect();
    let module = irtool::text::parse(&source, "checked.ir").unwrap();
    let mut optimized = module.clone();
    Pipeline::parse("default<O2>").unwrap().run(&mut optimized).unwrap();
    let mut judge = engine_with(module.clone(), EngineKind::Interp).unwrap();
    let mut engines =
        [module.clone(), optimized].map(|it| engine_with(it, EngineKind::Native).unwrap());
    let edges = edges(ty);
    for (_, func) in module.functions() {
        for args in edges.iter().flat_map(|&x| edges.iter().map(move |&y| [x, y])) {
            let expected = judge.call(func.name(), &args).map_err(|error| error.kind());
            for engine in &mut engines {
                let found = engine.call(func.name(), &args).map_err(|error| error.kind());
                let text = || irtool::text::print_function(func, module.symbols());
                assert_eq!(found, expected, "{args:?}\n{}", text());
            }
        }
    }
}

fn function(index: usize, ty: Type, body: &str) -> String {
    let start = "%p = alloca 8; store T %y, %p; %loaded = load T %p; %next = add T %x, 1";
    let text =
        format!("func @f{index}(%x: T, %y: T) -> T {{; entry:; {start}; {body}; ret T %out; }};");
    text.replace('T', ty.name()).replace(';', "\n")
}

/// The ends of both ranges, and the factors whose products are just inside and outside them.
fn edges(ty: Type) -> Vec<Constant> {
    let (least, root) = (i64::MIN >> (64 - ty.bits()), 1 << (ty.bits() / 2));
    let numbers =
        [0, 1, -1, -2, -5, -6, 9, least, !least, !least / 2, root, root - 1, root / 2, -root];
    numbers.map(|number| Constant::int(ty, number)).into()
}
