use super::{Folder, assert_contains, hidden, paste, run_with_input, workshop};

const CHECK: &str = "-check-each -disable-output";

/// What `-check-each` says about a program and these options.
#[track_caller]
fn check(program: &str, options: &str, status: i32) -> String {
    let folder = workshop();
    folder.write("program.ir", program.as_bytes());
    folder.run(&format!("program.ir {CHECK} -load-pass-plugin=faulty {options}"), status)
}

#[track_caller]
fn blames(pass: &str, options: &str, verdict: &str) -> String {
    let text = workshop().run(&format!("victims.ir {CHECK} {} {options}", hidden(pass)), 1);
    assert_contains(&text, &format!("error: pass `faulty::{pass}` {verdict} (step "));
    text
}

#[test]
fn right_passes_are_cleared_and_their_output_is_written() {
    let folder = workshop();
    let text = folder.run("victims.ir -O2 -check-each -o out.ir", 0);
    assert_contains(&text, "the program prints the same 11 bytes and returns 0");
    assert_eq!(folder.read("out.ir"), folder.run("victims.ir -O2", 0).as_bytes());
}

#[test]
fn wrong_arithmetic_is_named_with_its_diff_and_both_results() {
    blames("wrong-arithmetic", "", "miscompiles @third");
    let options = "-load-pass-plugin=faulty -p dce,wrong-arithmetic,dce -check-each -o out.ir";
    let folder = workshop();
    insta::assert_snapshot!(folder.run(&format!("victims.ir {options}"), 1));
    assert!(!folder.path().join("out.ir").exists());
}

#[test]
fn cse_that_ignores_dominance_is_named() {
    assert_contains(&blames("wrong-cse", "", "fails on @either"), "dominate");
}

#[test]
fn a_dropped_store_is_named() {
    assert_contains(&blames("wrong-dse", "", "miscompiles @remember"), "\n-  store i64 %x, @last");
}

#[test]
fn an_endless_program_is_named() {
    assert_contains(&blames("wrong-loop", "", "miscompiles @count"), "does not end in time");
}

#[test]
fn an_endless_pass_is_named() {
    blames("wrong-walk", "-timeout=2", "never finishes with @count");
}

#[test]
fn a_crash_is_named() {
    blames("wrong-crash", "", "crashes on @mix");
    blames("overflow", "", "crashes on @main");
    blames("exit", "", "crashes on @main");
    assert_contains(&blames("panic", "", "fails on @main"), "no plan for @main");
}

#[test]
fn a_command_is_blamed_for_one_function_and_the_advice_can_be_pasted() {
    let folder = workshop();
    let text =
        paste(&folder, &format!("irtool victims.ir {CHECK} -p 'dce,exec<sed s/sdiv/udiv/>'"));
    assert_contains(&text, "pass `exec<sed s/sdiv/udiv/>` miscompiles @third");
    let commands: Vec<_> = text.lines().filter(|line| line.starts_with("  irtool")).collect();
    assert_contains(&paste(&folder, commands[0]), "\n6148914691236517202\n");
    assert_contains(&paste(&folder, commands[1]), "what is left: pass `exec<sed s/sdiv/udiv/>`");
}

#[test]
fn a_trap_that_goes_is_a_difference() {
    let program = "func @main() -> i64 {\n %x = sdiv i64 -9223372036854775808, -1\n ret i64 %x\n}";
    let text = check(program, "-p wrong-arithmetic", 1);
    assert_contains(&text, "before: traps: ");
    assert_contains(&text, "after:  returns 0");
}

#[test]
fn every_run_gets_the_arguments_and_the_input() {
    let program = "
        extern @getchar() -> i32
        func @main(%count: i32, %words: ptr) -> i32 {
          %byte = call i32 @getchar()
          %less = sub i32 %count, %byte
          %half = sdiv i32 %less, -2
          ret i32 %half
        }";
    let folder = workshop();
    folder.write("program.ir", program.as_bytes());
    let text = run_with_input(&folder, "program.ir -O2 -check-each -run -- a b", "A", 31);
    assert_contains(&text, "exits with status 31");
    let wrong = "program.ir -load-pass-plugin=faulty -p wrong-arithmetic -check-each -- a b";
    assert_contains(&run_with_input(&folder, wrong, "A", 1), "before: exits with status 31");
}

#[test]
fn an_unsound_program_is_blamed_on_no_pass() {
    let cases = [
        ("%slot = alloca i64\n %x = load i64 %slot", "reads memory that it has not written"),
        ("%x = call i64 @main()", "overflows the stack"),
        ("%id = call i32 @getpid()\n %x = zext i32 %id to i64", "differs from itself"),
        ("%x = load i64 null", "crashes"),
        ("jump loop\nloop:\n %x = copy i64 0\n br true, loop, end\nend:", "does not end in time"),
    ];
    for (body, reason) in cases {
        let program = format!(
            "extern @getpid() -> i32\nfunc @main() -> i64 {{\nentry:\n {body}\n ret i64 %x\n}}"
        );
        let timeout = if reason.contains("time") { 1 } else { 60 };
        let text = check(&program, &format!("-O2 -timeout={timeout}"), 1);
        assert_contains(&text, &format!("inconclusive: before any pass, the program {reason}"));
    }
}

#[test]
fn a_dropped_store_of_zero_is_seen() {
    let program = "func @main() -> i64 {\n %slot = alloca i64\n store i64 0, %slot\n \
                   %x = load i64 %slot\n ret i64 %x\n}";
    let folder = Folder::with(&[("program.ir", program)]);
    let text = paste(&folder, &format!("irtool program.ir {CHECK} -p 'exec<grep -v store>'"));
    assert_contains(&text, "miscompiles @main");
    assert_contains(&text, "only when unwritten memory holds something other than zeros");
}

#[test]
fn without_main_each_function_is_called() {
    let pointer = "func @get(%p: ptr) -> i8 {\n %x = load i8 %p\n ret i8 %x\n}\n";
    let half = "func @half(%x: i32) -> i32 {\n %y = ashr i32 %x, 1\n ret i32 %y\n}\n";
    let setter = "global @g = i64 0\nfunc @set(%x: i64) {\n store i64 %x, @g\n ret\n}\n";
    let library = [pointer, half, setter].concat();

    let text = check(&library, "-O2", 0);
    assert_contains(&text, "of 3 of the 3 functions agree");
    assert_contains(&check(&library, "-p wrong-arithmetic", 1), "in the call @half(-");
    assert_contains(&check(&library, "-p wrong-dse", 1), "leaves something else in @g");
    assert_contains(&check("extern @f()", "-O2", 1), "error: nothing was checked");
    assert_contains(&check(&library, "-p wrong-arithmetic -entry=half -- 8", 0), "@half(8)");
}

#[test]
fn a_plugin_may_optimize_traces() {
    let options = "-engine=trace -trace-threshold=2 -trace-passes=wrong-arithmetic -print-traces";
    let folder = workshop();
    let program = "
        func @main() -> i32 {
        entry:
          jump loop
        loop:
          %n = phi i32 [1000000, entry], [%next, loop]
          %next = ashr i32 %n, 1
          %more = icmp ne i32 %next, 0
          br %more, loop, done
        done:
          ret i32 0
        }";
    folder.write("program.ir", program.as_bytes());
    let text = folder.run(&format!("program.ir -load-pass-plugin=faulty {options}"), 0);
    assert_contains(&text, "= lshr i32");
}
