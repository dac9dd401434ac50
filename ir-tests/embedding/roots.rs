//! Slots that are marked for a collector. The one here "moves" each root by adding one to it.

use irtool::ErrorKind;
use irtool::exec::{Engine, EngineKind};
use irtool::ir::Trap;
use irtool::pass::Pipeline;

use super::{every_engine, every_setting, message, parse};
use crate::support::{Load, assert_contains};

const DECLARATIONS: &str = "
    extern @irtool_root(ptr)
    extern @collect() -> i64
";

const PIPELINES: [&str; 5] = [
    "",
    "default<O2>",
    "inline<threshold=100>",
    "inline<threshold=100>,sroa,mem2reg,load-elim,dse,licm,promote-scalars,simplifycfg,dce",
    "mem2reg,superinst,out-of-ssa",
];

/// Defines `@collect`, which gives the number of roots.
fn add_collector(engine: &mut Engine) {
    let this = engine.reference();
    let collect = move || {
        let roots = this.roots();
        // SAFETY: the roots are valid during this call, and the programs take them as numbers.
        roots.iter().for_each(|&root| unsafe { *root += 1 });
        Ok(roots.len() as i64)
    };
    engine.define_host("collect", collect).unwrap();
}

fn engines_with(source: &str, pipelines: &[&str]) -> impl Iterator<Item = Engine> + use<> {
    let optimize = |passes: &&str| {
        let mut module = parse(&format!("{source}{DECLARATIONS}"));
        Pipeline::parse(passes).unwrap().run(&mut module).unwrap();
        module
    };
    let modules: Vec<_> = pipelines.iter().map(optimize).collect();
    modules.into_iter().flat_map(|module| {
        println!("{module}");
        every_engine().map(move |mut engine| {
            add_collector(&mut engine);
            engine.load(module.clone()).unwrap();
            engine
        })
    })
}

/// Each iteration collects twice. `@hold` and `@scratch` have slots that could be shared once inlined.
const NESTED: &str = "
    internal func @hold(%x: i64) -> i64 {
      %pair = alloca 16
      call void @irtool_root(ptr %pair)
      %second = ptradd %pair, 8
      store i64 %x, %pair
      store i64 1000, %second
      call i64 @collect()
      %a = load i64 %pair
      %b = load i64 %second
      %sum = add i64 %a, %b
      ret i64 %sum
    }
    internal func @scratch(%x: i64) -> i64 {
      %plain = alloca 16
      store volatile i64 %x, %plain
      %count = call i64 @collect()
      %same = load volatile i64 %plain
      %sum = add i64 %same, %count
      ret i64 %sum
    }
    func @run(%n: i64) -> (i64, i64) nonssa {
    entry:
      %kept = alloca i64
      store i64 7, %kept
      call void @irtool_root(ptr %kept)
      jump loop
    loop:
      %held = call i64 @hold(i64 10)
      %plain = call i64 @scratch(i64 %held)
      %total = add i64 %total, %plain
      %i = br_step slt i64 %i, 1, %n, loop, done
    done:
      %moved = load i64 %kept
      ret i64 %moved, i64 %total
    }";

const NESTED_RESULTS: (i64, i64) = (7 + 2 * 100, 100 * (11 + 1001 + 1));

#[test]
fn a_collector_rewrites_the_roots_and_nothing_else() {
    for mut engine in engines_with(NESTED, &PIPELINES) {
        assert_eq!(engine.invoke("run", 100i64), Ok(NESTED_RESULTS));
        assert_eq!(engine.invoke("collect", ()), Ok(0i64));
    }
}

#[test]
fn roots_survive_a_plugin_that_the_engine_runs_and_traces() {
    let registry = crate::plugins::registry_with(&["peephole"]);
    for mut options in every_setting() {
        let must_trace = options.kind == EngineKind::Trace && options.trace_threshold <= 10;
        options.passes = registry.parse("sroa,peephole,load-elim,dse").unwrap();
        options.interruptible = true;
        let mut engine = Engine::with_options(options).unwrap();
        add_collector(&mut engine);
        engine.load(parse(&format!("{NESTED}{DECLARATIONS}"))).unwrap();
        assert_eq!(engine.invoke("run", 100i64), Ok(NESTED_RESULTS));
        assert!(!must_trace || engine.stats().traces > 0);
    }
}

/// Each copy only moves a value, so its two slots could be one if neither were a root.
#[test]
fn a_plain_slot_is_not_merged_with_a_root() {
    let source = "
        func @fill(%pair: ptr) noinline {
          memset %pair, 1, 160
          ret
        }
        func @after_collection(%pair: ptr) -> i64 noinline {
          call i64 @collect()
          %first = load i8 %pair
          %wide = zext i8 %first to i64
          ret i64 %wide
        }
        func @out_of_root() -> i64 {
          %root = alloca 160, align 8
          %plain = alloca 160, align 8
          lifetime_start %root
          call void @irtool_root(ptr %root)
          call void @fill(ptr %root)
          memcpy %plain, %root, 160
          lifetime_end %root
          %first = call i64 @after_collection(ptr %plain)
          ret i64 %first
        }
        func @into_root() -> i64 {
          %plain = alloca 160, align 8
          %root = alloca 160, align 8
          lifetime_start %plain
          call void @fill(ptr %plain)
          call i64 @collect()
          memcpy %root, %plain, 160
          lifetime_end %plain
          call void @irtool_root(ptr %root)
          %first = call i64 @after_collection(ptr %root)
          ret i64 %first
        }";
    for mut engine in engines_with(source, &["", "move-elim,fold", "default<O2>"]) {
        assert_eq!(engine.invoke("out_of_root", ()), Ok(1i64));
        assert_eq!(engine.invoke("into_root", ()), Ok(2i64));
    }
}

#[test]
fn a_root_starts_as_zero_and_may_be_chosen_at_run_time() {
    let source = "
        func @fresh(%first: i1) -> (i64, i64) {
          %small = alloca i64
          %large = alloca 400
          %either = select ptr %first, %small, %large
          call void @irtool_root(ptr %either)
          %before = call i64 @collect()
          memset %large, 1, 400
          store i64 1, %small
          %after = call i64 @collect()
          ret i64 %before, i64 %after
        }";
    for mut engine in engines_with(source, &[""]) {
        assert_eq!(engine.invoke("fresh", true), Ok((0i64, 51i64)));
        assert_eq!(engine.invoke("fresh", false), Ok((0i64, 51i64)));
    }
}

#[test]
fn a_tail_call_gives_up_its_roots() {
    let source = "
        func @count(%n: i64, %x: i64) -> i64 noinline {
        entry:
          %slot = alloca i64
          store i64 %x, %slot
          call void @irtool_root(ptr %slot)
          %roots = call i64 @collect()
          %moved = load i64 %slot
          %next = mul i64 %moved, %roots
          %fewer = br_step sgt i64 %n, -1, 0, again, done
        again:
          tail_call i64 @count(i64 %fewer, i64 %next)
        done:
          ret i64 %next
        }";
    for mut engine in engines_with(source, &PIPELINES[..2]) {
        assert_eq!(engine.invoke("count", (50i64, 1i64)), Ok(51i64));
    }
}

/// `@fail` has a root when it runs `escape`.
fn failing(escape: &str) -> String {
    format!(
        "func @fail() noinline {{
          %slot = alloca i64
          store i64 5, %slot
          call void @irtool_root(ptr %slot)
          call i64 @collect()
          {escape}
          unreachable
        }}
        "
    )
}

#[test]
fn an_error_frees_the_roots_of_the_frames_that_it_ends() {
    let source = failing("")
        + "extern @attempt()
        func @outer() -> (i64, i64) {
          %slot = alloca i64
          store i64 100, %slot
          call void @irtool_root(ptr %slot)
          call void @attempt()
          %roots = call i64 @collect()
          %moved = load i64 %slot
          ret i64 %roots, i64 %moved
        }";
    for mut engine in every_engine() {
        add_collector(&mut engine);
        let this = engine.reference();
        let attempt =
            move || this.function::<(), ()>("fail").map(|it| _ = it.call(()).unwrap_err());
        engine.define_host("attempt", attempt).unwrap();
        engine.load(parse(&format!("{source}{DECLARATIONS}"))).unwrap();
        assert_eq!(engine.invoke("outer", ()), Ok((1i64, 102i64)));
        engine.invoke::<()>("fail", ()).unwrap_err();
        assert_eq!(engine.reference().roots(), []);
        engine.call("fail", &[]).unwrap_err();
        assert_eq!(engine.reference().roots(), []);
    }
}

/// `@outer` has a root, and `@catch`, which has none, counts the roots after `@fail`.
#[cfg(backend)]
fn check_catcher(source: String) {
    let outer = "
        func @outer() -> (i64, i64) {
          %slot = alloca i64
          store i64 100, %slot
          call void @irtool_root(ptr %slot)
          %roots = call i64 @catch()
          %moved = load i64 %slot
          ret i64 %roots, i64 %moved
        }";
    for mut engine in engines_with(&(source + outer), &PIPELINES) {
        assert_eq!(engine.invoke("outer", ()), Ok((1i64, 102i64)));
    }
}

#[cfg(backend)]
#[test]
fn a_longjmp_frees_the_roots_that_it_skips() {
    let catcher = "
        extern @setjmp(ptr) -> i32
        extern @longjmp(ptr, i32) noreturn
        global @buffer align 16 = zero 512
        func @catch() -> i64 {
        entry:
          %code = call i32 @setjmp(ptr @buffer)
          br_icmp eq i32 %code, 0, attempt, caught
        attempt:
          call void @fail()
          unreachable
        caught:
          %roots = call i64 @collect()
          ret i64 %roots
        }";
    check_catcher(failing("call void @longjmp(ptr @buffer, i32 1)") + catcher);
}

#[cfg(backend)]
#[test]
fn an_exception_frees_the_roots_that_it_skips() {
    let catcher = "
        extern @__gxx_personality_v0()
        extern @__cxa_allocate_exception(i64) -> ptr
        extern @__cxa_throw(ptr, ptr, ptr) noreturn
        extern @__cxa_begin_catch(ptr) -> ptr nounwind
        extern @__cxa_end_catch() nounwind
        extern @_ZTIl
        ; Once this is inlined, its mark is an `invoke`.
        func @attempt() {
          %unused = alloca i64
          call void @irtool_root(ptr %unused)
          call void @fail()
          ret
        }
        func @catch() -> i64 {
          %exception, %selector = invoke void @attempt() personality @__gxx_personality_v0, catch null
          call ptr @__cxa_begin_catch(ptr %exception)
          call void @__cxa_end_catch()
          %roots = call i64 @collect()
          ret i64 %roots
        }";
    let throw = "%object = call ptr @__cxa_allocate_exception(i64 8)
          call void @__cxa_throw(ptr %object, ptr @_ZTIl, ptr null)";
    check_catcher(failing(throw) + catcher);
}

#[test]
fn each_thread_and_each_engine_has_its_own() {
    let source = "
        extern @meanwhile() -> i64
        func @outer() -> i64 {
          %slot = alloca i64
          store i64 100, %slot
          call void @irtool_root(ptr %slot)
          %roots = call i64 @meanwhile()
          ret i64 %roots
        }";
    let other = engines_with(NESTED, &[""]).next().unwrap();
    for mut engine in every_engine() {
        add_collector(&mut engine);
        let (this, other) = (engine.reference(), other.reference());
        let meanwhile = move || {
            let elsewhere =
                std::thread::scope(|it| it.spawn(|| this.roots().len()).join().unwrap());
            Ok((100 * this.roots().len() + 10 * other.roots().len() + elsewhere) as i64)
        };
        engine.define_host("meanwhile", meanwhile).unwrap();
        engine.load(parse(&format!("{source}{DECLARATIONS}"))).unwrap();
        assert_eq!(engine.invoke("outer", ()), Ok(100i64));
    }
}

#[test]
fn too_many_are_a_stack_overflow() {
    let source = "func @endless() {
          %slots = alloca 1048576
          call void @irtool_root(ptr %slots)
          call void @endless()
          ret
        }";
    for mut engine in engines_with(source, &[""]) {
        let error = engine.invoke::<()>("endless", ()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Trap(Trap::StackOverflow));
        assert_eq!(error.message(), "trap: stack overflow in `@endless`");
        assert_eq!((error.location().unwrap().1, error.stack().len()), (1, 33));
    }
}

#[test]
fn a_wrong_mark_is_an_error() {
    let run = |declaration: &str, body: &str| {
        let source = format!("{declaration}\nfunc @f(%p: ptr) {{\n {body}\n ret\n}}");
        let mut engine = Engine::with_options(EngineKind::Auto.into())?;
        engine.load(parse(&source))?;
        engine.invoke::<()>("f", std::ptr::null::<u8>())
    };
    let marker = "extern @irtool_root(ptr)";
    let mark = |slot| run(marker, &format!("%slot = {slot}\n call void @irtool_root(ptr %slot)"));
    for slot in ["copy ptr %p", "copy ptr null", "ptradd %p, 8"] {
        let error = mark(slot).unwrap_err();
        let wanted = "an `alloca` of constant size in the entry block";
        assert_eq!(error.message(), format!("`@irtool_root` in `@f` must be given {wanted}"));
        assert_eq!(error.location().unwrap().1, 4);
    }
    for slot in ["alloca i32", "alloca 8, align 32", "alloca 33554440"] {
        assert_contains(&message(mark(slot)), "must be given whole 64-bit words");
    }
    for wrong in
        ["extern @irtool_root", "extern @irtool_root(i64)", "extern @irtool_root(ptr) readnone"]
    {
        assert_contains(&message(run(wrong, "")), "must be declared as `extern @irtool_root(ptr)`");
    }
    let defined = run("func @irtool_root(%slot: ptr) {\n ret\n}", "");
    assert_eq!(message(defined), "`@irtool_root` is the engine's, and cannot be defined");
    let taken = run(marker, "store ptr @irtool_root, %p");
    assert_eq!(message(taken), "`@irtool_root` can only be called by name");
}

#[cfg(all(backend, target_env = "gnu"))]
#[test]
fn a_program_that_switches_stacks_is_refused() {
    let switches = "
        extern @swapcontext(ptr, ptr) -> i32
        func @switch(%a: ptr) {
          call i32 @swapcontext(ptr %a, ptr %a)
          ret
        }";
    for [first, second] in
        [[switches, "extern @irtool_root(ptr)"], ["extern @irtool_root(ptr)", switches]]
    {
        let mut engine = Engine::with_options(EngineKind::Native.into()).unwrap();
        engine.load(parse(first)).unwrap();
        let refusal = "a program that switches stacks cannot have roots";
        assert_eq!(message(engine.load(parse(second))), refusal);
    }
}

#[test]
fn an_export_needs_no_library_and_keeps_its_marks() {
    let in_turn = "
        func @in_turn() -> i64 {
          %root = alloca i64
          %plain = alloca i64
          lifetime_start %root
          call void @irtool_root(ptr %root)
          lifetime_end %root
          lifetime_start %plain
          store volatile i64 5, %plain
          call i64 @collect()
          %same = load volatile i64 %plain
          lifetime_end %plain
          ret i64 %same
        }";
    let text = irtool::llvm::export(&parse(&format!("{NESTED}{in_turn}{DECLARATIONS}"))).unwrap();
    assert_contains(&text, "define weak void @irtool_root(");
    let mut module = irtool::llvm::import(&text, "test.ll").unwrap();
    Pipeline::parse("default<O2>").unwrap().run(&mut module).unwrap();
    let mut engine = Engine::with_options(EngineKind::Auto.into()).unwrap();
    add_collector(&mut engine);
    engine.load(module).unwrap();
    assert_eq!(engine.invoke("run", 100i64), Ok(NESTED_RESULTS));
    assert_eq!(engine.invoke("in_turn", ()), Ok(5i64));
}

#[cfg(all(backend, target_os = "linux"))]
#[test]
fn an_object_needs_no_library() {
    let source = "
        extern @irtool_root(ptr)
        func @main() -> i32 {
          %slot = alloca i64
          store i64 42, %slot
          call void @irtool_root(ptr %slot)
          %status = load i32 %slot
          ret i32 %status
        }";
    let folder = crate::support::Folder::with(&[("main.ir", source)]);
    for output in ["main.o", "main.s"] {
        folder.run(&format!("-O2 main.ir -o {output}"), 0);
        let linked = crate::support::cc().arg(output).current_dir(folder.path()).status().unwrap();
        assert!(linked.success());
        let status = std::process::Command::new(folder.path().join("a.out")).status().unwrap();
        assert_eq!(status.code(), Some(42));
    }
}
