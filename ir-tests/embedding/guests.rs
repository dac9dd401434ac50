//! Meta-tracing, with the interpreter in `inputs/guest.ir`.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use irtool::exec::{Engine, EngineKind, EngineOptions};
use irtool::pass::Pipeline;
use irtool::{ErrorKind, Result};

use super::{every_setting, message, parse};
use crate::support::{Load, assert_contains};

const INTERPRETER: &str = include_str!("inputs/guest.ir");

const HALT: u8 = 0;
const SET: u8 = 1;
const ADD: u8 = 2;
const STEP: u8 = 3;
const DIVIDE: u8 = 4;
const GET: u8 = 5;
const PUT: u8 = 6;
const PROMOTE: u8 = 7;
const ASK: u8 = 8;
const BELOW: u8 = 9;
const ENTER: u8 = 10;
const RETURN: u8 = 11;

/// The fuel, and the registers.
type State = [i64; 9];
type Code = Vec<AtomicU32>;

fn assemble(program: &[[u8; 4]]) -> Code {
    program.iter().map(|&it| u32::from_le_bytes(it).into()).collect()
}

fn engine(mut options: EngineOptions, host: impl Fn(i64) -> i64 + Send + Sync + 'static) -> Engine {
    println!("{} at threshold {}", options.kind, options.trace_threshold);
    options.log_traces = true;
    let mut engine = Engine::with_options(options).unwrap();
    engine.define_host("host", move |value: i64| Ok(host(value))).unwrap();
    engine.load(parse(INTERPRETER)).unwrap();
    engine
}

fn hint(engine: &Engine, name: &str, code: &[AtomicU32]) {
    let hint = engine.reference().function::<(*const AtomicU32, i64), ()>(name).unwrap();
    hint.call((code.as_ptr(), size_of_val(code) as i64)).unwrap();
}

fn run(engine: &Engine, code: &[AtomicU32], state: &mut State) -> Result<i64> {
    let run = engine.reference().function::<(*const AtomicU32, *mut i64), i64>("run")?;
    run.call((code.as_ptr(), state.as_mut_ptr()))
}

/// The last register holds `limit`, and the fuel is as good as endless.
fn up_to(limit: i64) -> State {
    [0, 0, 0, 0, 0, 0, 0, 0, limit]
}

fn run_frozen(engine: &Engine, code: &[AtomicU32], state: &mut State) -> Result<i64> {
    hint(engine, "freeze", code);
    let outcome = run(engine, code, state);
    hint(engine, "thaw", code);
    outcome
}

#[cfg(backend)]
fn tracing() -> Engine {
    let mut options = EngineOptions::from(EngineKind::Auto);
    options.trace_threshold = 10;
    engine(options, |value| value)
}

/// Adds up `j` for each `j` below 20, in a function, as often as the limit says.
const NESTED: [[u8; 4]; 10] = [
    [SET, 3, 0, 20],
    [SET, 2, 0, 0],
    [ENTER, 0, 0, 8],
    [STEP, 2, 2, 1],
    [BELOW, 2, 3, 2],
    [STEP, 1, 1, 1],
    [BELOW, 1, 7, 1],
    [HALT, 0, 0, 0],
    [ADD, 0, 2, 0],
    [RETURN, 0, 0, 0],
];

#[test]
fn hints_change_no_result() {
    for options in every_setting() {
        let (engine, code) = (engine(options, |value| value), assemble(&NESTED));
        assert_eq!(run_frozen(&engine, &code, &mut up_to(150)), Ok(150 * 190));
    }
}

#[cfg(backend)]
#[test]
fn a_trace_follows_nested_loops_and_calls_with_no_decoding() {
    let (engine, code) = (tracing(), assemble(&NESTED));
    assert_eq!(run_frozen(&engine, &code, &mut up_to(100_000)), Ok(100_000 * 190));
    let exits: u64 = engine.stats().exits_taken.values().sum();
    assert!(exits < 20_000, "the outer loop is in the trace too, but it was left {exits} times");
    let last = engine.traces().pop().unwrap();
    assert!(last.position.is_some_and(|it| it < NESTED.len() as u64));
    assert_eq!(last.notes, [""; 0]);
    for word in ["switch", "call", "load i32"] {
        assert!(!last.after.contains(word), "{}", last.after);
    }
}

#[cfg(backend)]
#[test]
fn the_load_that_stopped_a_fold_is_named() {
    let engine = tracing();
    assert_eq!(run(&engine, &assemble(&NESTED), &mut up_to(100)), Ok(100 * 190));
    let line = INTERPRETER.lines().position(|it| it.contains("load i32")).unwrap() + 1;
    let note =
        format!("the load at test.ir:{line}:3 stopped the fold of a switch: its bytes are not");
    assert_contains(&engine.traces()[0].to_string(), &note);
    assert_contains(&engine.stats().to_string(), &note);
}

#[cfg(backend)]
#[test]
fn a_promoted_value_is_assumed_until_it_keeps_changing() {
    for (promoted, changes) in [(7, false), (1, true)] {
        let program =
            [[PROMOTE, 0, promoted, 0], [STEP, 1, 1, 1], [BELOW, 1, 7, 0], [HALT, 0, 0, 0]];
        let engine = tracing();
        let expected = (0..5003).fold(0, |sum, count| sum ^ if changes { count } else { 5003 });
        assert_eq!(run_frozen(&engine, &assemble(&program), &mut up_to(5003)), Ok(expected));
        let last = engine.traces().pop().unwrap();
        assert_eq!(last.notes.iter().any(|it| it.ends_with("keeps changing")), changes);
        assert_eq!(last.after.contains(", 5003"), !changes, "{}", last.after);
    }
}

#[test]
fn code_that_is_thawed_in_mid_run_is_read_again() {
    for options in every_setting() {
        let must_trace = options.kind == EngineKind::Trace;
        let program = [[STEP, 1, 1, 1], [ASK, 2, 1, 0], [STEP, 0, 0, 1], [BELOW, 1, 7, 0], [0; 4]];
        let code = Arc::new(assemble(&program));
        let mut engine = Engine::with_options(options).unwrap();
        let (this, own) = (engine.reference(), code.clone());
        let rewrite = move |count: i64| {
            if count == 5000 {
                let hint = |name| this.function::<(*const AtomicU32, i64), ()>(name);
                hint("thaw")?.call((&raw const own[2], 4))?;
                own[2].store(u32::from_le_bytes([STEP, 0, 0, 100]), Ordering::Relaxed);
                hint("freeze")?.call((&raw const own[2], 4))?;
            }
            Ok(0i64)
        };
        engine.define_host("host", rewrite).unwrap();
        engine.load(parse(INTERPRETER)).unwrap();
        assert_eq!(run_frozen(&engine, &code, &mut up_to(6000)), Ok(4999 + 1001 * 100));
        let stats = engine.stats().to_string();
        assert!(!must_trace || stats.contains("bytes that it had read were thawed"), "{stats}");
    }
}

#[test]
fn a_trap_leaves_the_guest_as_the_interpreter_would() {
    let program = [[STEP, 7, 7, 1], [STEP, 1, 1, 3], [DIVIDE, 2, 7, 0], [BELOW, 0, 1, 0]];
    for options in every_setting() {
        let (engine, mut state) = (engine(options, |value| value), up_to(-4000));
        let error = run_frozen(&engine, &assemble(&program), &mut state).unwrap_err();
        assert_eq!(error.message(), "trap: division by zero in `@run`");
        assert_eq!(state, [-3999, 0, 12_000, 0, 0, 0, 0, 0, 0]);
    }
}

#[test]
fn the_stack_is_the_same_from_a_trace_and_a_recording() {
    let line = |text| INTERPRETER.lines().position(|it| it.contains(text)).unwrap() as u32 + 1;
    let expected = [("ask", line("call i64 @host")), ("run", line("call i64 @ask"))];
    let program = [[STEP, 1, 1, 1], [ASK, 2, 1, 0], [BELOW, 1, 7, 0], [HALT, 2, 0, 0]];
    for options in every_setting() {
        let mut engine = Engine::with_options(options).unwrap();
        let (this, walks) = (engine.reference(), Arc::new(Mutex::new(Vec::new())));
        let seen = walks.clone();
        let look = move |count: i64| {
            seen.lock().unwrap().push(this.stack());
            Ok(count)
        };
        engine.define_host("host", look).unwrap();
        engine.load(parse(INTERPRETER)).unwrap();
        assert_eq!(run_frozen(&engine, &assemble(&program), &mut up_to(2500)), Ok(2500));
        for walk in walks.lock().unwrap().iter() {
            let frames = walk.iter().map(|it| (it.function(), it.location().unwrap().1));
            assert_eq!(Vec::from_iter(frames), expected);
        }
    }
}

#[test]
fn an_interrupt_stops_a_guest() {
    let program = [[STEP, 1, 1, 1], [ASK, 2, 1, 0], [BELOW, 0, 1, 0]];
    for mut options in every_setting() {
        options.interruptible = true;
        let mut engine = Engine::with_options(options).unwrap();
        let interrupter = engine.interrupter().unwrap();
        let stop = move |count: i64| {
            (count == 5000).then(|| interrupter.interrupt());
            Ok(count)
        };
        engine.define_host("host", stop).unwrap();
        engine.load(parse(INTERPRETER)).unwrap();
        let (code, mut state) = (assemble(&program), up_to(0));
        hint(&engine, "freeze", &code);
        assert_eq!(run(&engine, &code, &mut state).unwrap_err().kind(), ErrorKind::Interrupted);
        assert_eq!(state[2..4], [5000, 5000]);
    }
}

#[test]
fn threads_share_the_traces_but_not_the_registers() {
    for options in every_setting() {
        let (engine, code) = (engine(options, |value| value), assemble(&NESTED));
        hint(&engine, "freeze", &code);
        let work = |limit| assert_eq!(run(&engine, &code, &mut up_to(limit)), Ok(limit * 190));
        std::thread::scope(|scope| (80..83).for_each(|limit| _ = scope.spawn(move || work(limit))));
    }
}

fn random_program(seed: u64) -> Code {
    let mut state = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
    let mut below = |bound: u8| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 40) as u8 % bound
    };
    let opcodes = [SET, ADD, STEP, STEP, GET, PUT, PROMOTE, ASK, BELOW, BELOW, ENTER, RETURN];
    let length = 4 + below(12);
    let instruction = |_| [opcodes[usize::from(below(12))], below(8), below(8), below(length)];
    let mut program: Vec<_> = (0..length).map(instruction).collect();
    program.extend([[ENTER, 0, 0, 0], [HALT, 0, 0, 0]]);
    assemble(&program)
}

#[test]
fn random_guests_do_the_same_in_every_engine() {
    let outcomes = |mut options: EngineOptions, passes| {
        options.passes = Pipeline::parse(passes).unwrap();
        let engine = engine(options, |value| value.rotate_left(7) ^ 5);
        let outcome = |seed| {
            let mut state = [300, 1, 2, 3, 4, 5, 6, 7, 8];
            (run_frozen(&engine, &random_program(seed), &mut state).unwrap(), state)
        };
        Vec::from_iter((0..25).map(outcome))
    };
    let expected = outcomes(EngineKind::Interp.into(), "");
    for (options, passes) in every_setting().zip(["", "mem2reg,fold,cse,licm"].into_iter().cycle())
    {
        assert_eq!(outcomes(options, passes), expected);
    }
}

#[test]
fn a_hint_with_other_types_is_refused() {
    let source = "extern @irtool_position(f64)
        func @f() {
          call void @irtool_position(f64 1.0)
          ret
        }";
    let outcome = Engine::with_options(EngineKind::Interp.into()).unwrap().load(parse(source));
    assert_eq!(message(outcome), "the hint `@irtool_position` must be `(i64)`");
}

#[cfg(backend)]
#[test]
fn a_hint_in_no_loop_is_reported() {
    let source = "extern @irtool_position(i64)
        func @step() {
          call void @irtool_position(i64 1)
          ret
        }";
    let mut engine = tracing();
    engine.load(parse(source)).unwrap();
    engine.invoke::<()>("step", ()).unwrap();
    assert_contains(&engine.stats().to_string(), "@step is not traced: its position hint is in no");
}
