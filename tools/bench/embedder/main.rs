//! Uses the library as a language would, and prints what one thing costs: `embedder MEASURE ENGINE`.
//!
//! `bench` runs it once for each row, since memory can only be measured in a process of its own.

mod program;

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use irtool::exec::{Engine, EngineKind};

const CALLS: i64 = 2_000_000;
const RUNS: usize = 20;

const ADD: &str = "
    func @add(%x: i64, %y: i64) -> i64 {
      %sum = add i64 %x, %y
      ret i64 %sum
    }";

const CALL_HOST: &str = "
    extern @host(i64, i64) -> i64
    func @sum(%n: i64) -> i64 nonssa {
    entry:
      jump loop
    loop:
      %sum = call i64 @host(i64 %sum, i64 %i)
      %i = br_step slt i64 %i, 1, %n, loop, done
    done:
      ret i64 %sum
    }";

fn main() -> Result<()> {
    let words: Vec<_> = std::env::args().skip(1).collect();
    if let Some(mode @ ("polled" | "plain")) = words.first().map(String::as_str) {
        return program::run(mode == "polled", &words[1..]);
    }
    let [measure, kind] = &words[..] else { bail!("usage: embedder MEASURE ENGINE") };
    let engine = Engine::with_options(kind.parse::<EngineKind>()?.into())?;
    let figures = match measure.as_str() {
        "handle" => handle(engine)?,
        "invoke" => invoke(engine)?,
        "host" => host(engine)?,
        "threads" => threads(engine)?,
        "engines" => engines(kind.parse()?)?,
        "redefinitions" => memory(engine, 100_000, |_| "f".into())?,
        "functions" => memory(engine, 20_000, |number| format!("f{number}"))?,
        _ => bail!("unknown measure `{measure}`"),
    };
    println!("{} {}", figures[0], figures[1]);
    Ok(())
}

fn add(engine: &mut Engine, source: &str) -> Result<()> {
    let module = irtool::text::parse(source, "input.ir")?;
    // SAFETY: the modules here only compute, and call our closure.
    Ok(unsafe { engine.add(module) }?)
}

fn handle(mut engine: Engine) -> Result<[f64; 2]> {
    add(&mut engine, ADD)?;
    let handle = engine.function::<(i64, i64), i64>("add")?;
    against_pointer(|| sum_by(|x, y| handle.call((x, y))))
}

fn invoke(mut engine: Engine) -> Result<[f64; 2]> {
    add(&mut engine, ADD)?;
    against_pointer(|| sum_by(|x, y| engine.invoke(black_box("add"), (x, y))))
}

fn host(mut engine: Engine) -> Result<[f64; 2]> {
    engine.define_host("host", |x: i64, y: i64| Ok(x.wrapping_add(y)))?;
    add(&mut engine, CALL_HOST)?;
    against_pointer(|| Ok(engine.invoke("sum", CALLS)?))
}

/// The nanoseconds of a call while two threads make them, and while one does.
fn threads(mut engine: Engine) -> Result<[f64; 2]> {
    add(&mut engine, ADD)?;
    let handle = engine.function::<(i64, i64), i64>("add")?;
    let work = || sum_by(|x, y| handle.call((x, y)));
    let together = || {
        std::thread::scope(|scope| {
            let other = scope.spawn(work);
            work().and(other.join().ok().context("the thread panicked")?)
        })
    };
    in_turn(together, work)
}

/// The nanoseconds of each of the calls that `work` makes, and of a call through a function pointer.
fn against_pointer(work: impl FnMut() -> Result<i64>) -> Result<[f64; 2]> {
    extern "C" fn add(x: i64, y: i64) -> i64 {
        x.wrapping_add(y)
    }
    let pointer = black_box(add as extern "C" fn(i64, i64) -> i64);
    in_turn(work, || sum_by(|x, y| Ok(pointer(x, y))))
}

#[inline(never)]
fn sum_by(mut add: impl FnMut(i64, i64) -> irtool::Result<i64>) -> Result<i64> {
    Ok((0..CALLS).try_fold(0, &mut add)?)
}

fn in_turn(
    mut first: impl FnMut() -> Result<i64>,
    mut second: impl FnMut() -> Result<i64>,
) -> Result<[f64; 2]> {
    let mut best = [f64::INFINITY; 2];
    for _ in 0..RUNS {
        best = [best[0].min(time(&mut first)?), best[1].min(time(&mut second)?)];
    }
    Ok(best)
}

fn time(work: &mut impl FnMut() -> Result<i64>) -> Result<f64> {
    let start = Instant::now();
    ensure!(work()? == CALLS * (CALLS - 1) / 2, "wrong sum");
    Ok(start.elapsed().as_secs_f64() * 1e9 / CALLS as f64)
}

/// How many engines are alive at once, each having run a function, and the bytes of each.
fn engines(kind: EngineKind) -> Result<[f64; 2]> {
    let before = resident()?;
    let start = |number: i64| {
        let mut engine = Engine::with_options(kind.into())?;
        add(&mut engine, ADD)?;
        ensure!(engine.invoke::<i64>("add", (number, 1i64))? == number + 1, "wrong sum");
        Ok(engine)
    };
    let alive = (0..10_000).map(start).collect::<Result<Vec<_>>>()?;
    Ok([alive.len() as f64, (resident()? - before) / alive.len() as f64])
}

/// Defines and calls `count` functions, a module each. Gives the bytes that this took, in all and for each.
fn memory(mut engine: Engine, count: i64, name: fn(i64) -> String) -> Result<[f64; 2]> {
    let mut define = |number: i64| {
        let name = name(number);
        let body = format!("%y = mul i64 %x, 3\n %z = add i64 %y, {number}\n ret i64 %z");
        add(&mut engine, &format!("func @{name}(%x: i64) -> i64 {{\n {body}\n}}"))?;
        ensure!(engine.invoke::<i64>(&name, 1i64)? == 3 + number, "wrong result");
        Ok(())
    };
    // The first one pages the compiler in.
    define(0)?;
    let before = resident()?;
    (1..=count).try_for_each(define)?;
    let grown = resident()? - before;
    Ok([grown, grown / count as f64])
}

fn resident() -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).context("no VmRSS")?;
    Ok(line.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0)
}
