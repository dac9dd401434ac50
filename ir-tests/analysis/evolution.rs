//! What `Evolution` predicts for loops over a byte, against what the interpreter finds.

use fastrand::Rng;
use irtool::analysis::Evolution;
use irtool::exec::EngineKind;
use irtool::prelude::*;

use crate::support::engine_with;

const NUMBERS: [i8; 12] = [0, 1, 2, 5, 12, 100, 125, 126, 127, -128, -127, -1];
/// A loop that is still going by then is endless.
const MOST_TRIPS: i64 = 300;

/// It returns its trip count, zero if it is not entered, or -1 if it is endless.
fn random_loop(random: &mut Rng) -> String {
    let mut either = |param: &str| match random.bool() {
        true => param.to_owned(),
        false => random.choice(NUMBERS).unwrap().to_string(),
    };
    let (start, limit) = (either("%start"), either("%limit"));
    let cond = random.choice(IntCond::ALL).unwrap().name();
    let op = random.choice(["add", "add", "add", "sub", "shl"]).unwrap();
    let step = random.choice([1, 1, 1, -1, -1, 2, -2, 3, 4, 64, -128]).unwrap();
    let tested = random.choice(["%i", "%next", "%derived"]).unwrap();
    let entry = random.choice(["jump loop", "br %is_entered, loop, skipped"]).unwrap();
    format!(
        "func @f(%start: i8, %limit: i8) -> i64 {{
        entry:
          %is_entered = icmp {cond} i8 {start}, {limit}
          {entry}
        loop:
          %trips = phi i64 [1, entry], [%more_trips, latch]
          %i = phi i8 [{start}, entry], [%next, latch]
          %next = {op} i8 %i, {step}
          %scaled = mul i8 %i, 3
          %derived = sub i8 %scaled, %start
          %product = mul i8 %derived, %limit
          %signed = sext i8 %i to i64
          %unsigned = zext i8 %i to i64
          %goes_on = icmp {cond} i8 {tested}, {limit}
          br %goes_on, latch, done
        latch:
          %more_trips = add i64 %trips, 1
          %is_endless = icmp eq i64 %trips, {MOST_TRIPS}
          br %is_endless, endless, loop
        done:
          ret i64 %trips
        endless:
          ret i64 -1
        skipped:
          ret i64 0
        }}"
    )
}

/// Makes the function divide by zero where a prediction fails. Gives the names of those that were made.
fn add_checks(func: &mut Function) -> Vec<String> {
    let [entry, header, _, done, endless, _] = func.block_list()[..] else { panic!() };
    let loops = func.loops();
    let evolution = Evolution::new(func, &loops, loops.innermost(header).unwrap());
    let values = func.block_insts(header).flat_map(|inst| func.results(inst));
    let affine = Vec::from_iter(values.filter_map(|&it| Some((it, evolution.affine(it)?))));
    let (count, trips) = (evolution.trip_count_at(header), affine[0].0);
    let require = |build: &mut Builder, actual: Value, predicted: Value| {
        let holds = build.icmp(IntCond::Eq, actual, predicted);
        let divisor = build.cast(Op::Zext, holds, Type::I8);
        build.binary(Op::Udiv, divisor, divisor);
    };
    let mut made = Vec::new();
    for (value, affine) in affine {
        let [start, step] =
            [affine.start, affine.step].map(|it| it.build(&mut func.before_terminator(entry)));
        let ty = func.ty(value);
        let mut build = func.before_terminator(header);
        let index = build.binary(Op::Sub, trips, 1);
        let index = if ty == Type::I64 { index } else { build.cast(Op::Trunc, index, ty) };
        let distance = build.binary(Op::Mul, index, step);
        let predicted = build.binary(Op::Add, start, distance);
        require(&mut build, value, predicted);
        made.extend(func.value_name(value).map(str::to_owned));
    }
    if let Some(count) = count {
        let predicted = count.build(&mut func.before_terminator(entry));
        for block in [done, endless] {
            require(&mut func.before_terminator(block), trips, predicted);
        }
        made.push(if count.as_constant().is_some() { "constant" } else { "computed" }.to_owned());
    }
    made
}

#[test]
fn every_prediction_comes_true() {
    let (mut random, mut made) = (Rng::with_seed(1), Vec::new());
    for _ in 0..2000 {
        let text = random_loop(&mut random);
        let mut module = irtool::text::parse(&text, "loop.ir").unwrap();
        made.extend(add_checks(module.functions_mut().1.next().unwrap().1));
        let mut engine = engine_with(module, EngineKind::Vm).unwrap();
        for _ in 0..6 {
            let args =
                [(); 2].map(|()| Constant::int(Type::I8, random.choice(NUMBERS).unwrap().into()));
            engine.call("f", &args).unwrap_or_else(|error| panic!("{args:?}: {error}\n{text}"));
        }
    }
    for name in ["constant", "computed", "product", "signed", "unsigned"] {
        let count = made.iter().filter(|it| *it == name).count();
        assert!(count >= 80, "only {count} predictions of `{name}`");
    }
}
