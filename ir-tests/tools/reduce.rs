use irtool::ir::Module;

use super::{Folder, assert_contains, hidden, paste, workshop};

/// The reduced module, which must be valid.
fn result(folder: &Folder) -> Module {
    irtool::text::parse(&String::from_utf8(folder.read("small.ir")).unwrap(), "small.ir").unwrap()
}

fn size(module: &Module) -> usize {
    module.functions().map(|(_, func)| func.insts().count()).sum()
}

/// Reduces the victims, and sees that the same pass is still at fault.
#[track_caller]
fn shrinks(pass: &str, options: &str, verdict: &str) {
    let (folder, passes) = (workshop(), hidden(pass));
    let text = folder.run(&format!("reduce victims.ir {passes} {options} -o small.ir"), 0);
    assert_contains(&text, &format!("what is left: pass `faulty::{pass}` {verdict}"));
    let small = result(&folder);
    assert!(size(&small) <= 12, "{small}");
}

#[test]
fn wrong_arithmetic_shrinks() {
    shrinks("wrong-arithmetic", "", "miscompiles");
}

#[test]
fn the_file_that_its_commands_name_is_written() {
    let folder = workshop();
    let mut command =
        folder.command("reduce victims.ir -load-pass-plugin=faulty -p mem2reg,wrong-arithmetic");
    let output = command.env("TMPDIR", folder.path()).output().unwrap();
    let text = String::from_utf8(output.stderr).unwrap();
    let named =
        text.split_whitespace().find(|word| word.contains("reduced") && word.ends_with(".ir"));
    assert_eq!(std::fs::read(folder.path().join(named.unwrap())).unwrap(), output.stdout, "{text}");
}

#[test]
fn cse_that_ignores_dominance_shrinks() {
    shrinks("wrong-cse", "", "fails on");
}

#[test]
fn a_dropped_store_shrinks() {
    shrinks("wrong-dse", "", "miscompiles");
}

#[test]
fn an_endless_program_shrinks() {
    shrinks("wrong-loop", "", "miscompiles");
}

#[test]
fn an_endless_pass_shrinks() {
    shrinks("wrong-walk", "-timeout=1", "never finishes");
}

#[test]
fn a_crash_shrinks() {
    shrinks("wrong-crash", "", "crashes on");
}

#[test]
fn a_callee_need_not_stay_too_large_to_inline() {
    let ballast = "  call i32 @rand()\n".repeat(400);
    let program = format!(
        "extern @rand() -> i32\nglobal @g = i32 0\nfunc @set() {{\n{ballast} store i32 7, @g\n ret\n}}\n\
         func @main() -> i32 {{\n call void @set()\n %x = load i32 @g\n ret i32 %x\n}}"
    );
    let folder = workshop();
    folder.write("program.ir", program.as_bytes());
    folder.run("reduce program.ir -load-pass-plugin=faulty -p inline,wrong-dse -o small.ir", 0);
    let small = result(&folder);
    assert_eq!(size(&small), 5, "{small}");
}

/// The interpreter's stack grows upwards and the machine's downwards, which stands in for a fault.
#[test]
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
fn a_disagreement_between_engines_shrinks() {
    let program = "
        func @is_above(%outer: ptr) -> i1 noinline {
          %inner = alloca i8
          %above = icmp ugt ptr %inner, %outer
          ret i1 %above
        }
        func @main() -> i1 {
          %ballast = call i32 @getchar()
          %outer = alloca i8
          %above = call i1 @is_above(ptr %outer)
          ret i1 %above
        }
        extern @getchar() -> i32";
    let folder = Folder::with(&[("program.ir", program)]);
    let text = folder.run("reduce program.ir -engine=native -o small.ir", 0);
    assert_contains(&text, "what is left: `native` and `interp` disagree");
    assert!(!result(&folder).to_string().contains("getchar"));
}

#[test]
fn an_engine_is_not_blamed_for_a_pass() {
    shrinks("wrong-dse", "-engine=vm -trace-threshold=2", "miscompiles");
}

#[test]
fn a_command_decides_what_is_kept() {
    let folder = workshop();
    let text = paste(&folder, "irtool reduce victims.ir -test='grep -q xor %s' -o small.ir");
    assert_contains(&text, "reduced 32 instructions to 2 ");
    assert_contains(&result(&folder).to_string(), "xor");
}

/// Reduces a function whose entry block is `entry`, and of whose 24 other blocks one divides.
#[track_caller]
fn keeps_only_the_division(entry: &str, successor: fn(usize) -> String, blocks_left: usize) {
    let block = |n| {
        let op = if n == 13 { "udiv" } else { "xor" };
        format!("b{n}:\n %v{n} = {op} i64 {n}, %x\n store i64 %v{n}, %p\n {}\n", successor(n))
    };
    let blocks: String = (0..24).map(block).collect();
    let program = format!("func @f(%x: i64, %p: ptr) {{\nentry:\n {entry}\n{blocks}}}");
    let folder = Folder::with(&[("program.ir", &program)]);
    paste(&folder, "irtool reduce program.ir -test='grep -q udiv' -o small.ir");
    let small = result(&folder);
    assert_contains(&small.to_string(), "udiv");
    assert_eq!(small.find_function("f").unwrap().blocks().count(), blocks_left, "{small}");
}

#[test]
fn unreachable_blocks_go_one_by_one() {
    keeps_only_the_division("ret", |n| format!("jump b{}", (n + 1) % 24), 2);
    keeps_only_the_division("ret", |_| "ret".into(), 2);
}

#[test]
fn the_cases_before_the_faulty_one_go_too() {
    let cases: String = (1..24).map(|n| format!(", [{n}, b{n}]")).collect();
    keeps_only_the_division(&format!("switch i64 %x, b0{cases}"), |_| "ret".into(), 1);
}

#[test]
fn an_internal_entry_is_not_taken_for_unused() {
    let program = "internal func @third(%x: i64) -> i64 {\n %y = sdiv i64 %x, 3\n ret i64 %y\n}";
    let folder = workshop();
    folder.write("program.ir", program.as_bytes());
    let passes = "-load-pass-plugin=faulty -p globaldce,wrong-arithmetic";
    let text = folder.run(&format!("reduce program.ir {passes} -entry=third -o small.ir -- -9"), 0);
    assert_contains(&text, "what is left: pass `faulty::wrong-arithmetic` miscompiles");
}

#[test]
fn only_the_hints_that_matter_are_kept() {
    let folder = Folder::with(&[("program.ir", include_str!("../plugins/inputs/hinted.ir"))]);
    paste(&folder, "irtool reduce program.ir -test='grep -q second.call %s' -o small.ir");
    let small = result(&folder).to_string();
    assert_eq!(small.matches('!').count(), 1, "{small}");
}

#[test]
fn only_the_facts_that_matter_are_kept() {
    let folder = Folder::with(&[("program.ir", include_str!("../symbols/spelling.ir"))]);
    paste(&folder, "irtool reduce program.ir -test='grep -q @inside.alias %s' -o small.ir");
    let expected = "weak const @member = i8 1\n\
                    extern @inside alias(\"member\", 1) visibility(\"hidden\")\n";
    assert_eq!(result(&folder).to_string(), expected);
}

#[test]
fn the_result_does_not_come_to_read_unwritten_memory() {
    let program = "func @main() -> i64 {\n %slot = alloca i64\n store i64 7, %slot\n \
                   %x = load i64 %slot\n ret i64 %x\n}";
    let folder = Folder::with(&[("program.ir", program)]);
    let test = r#"grep -q "load i64 %.lot" %s && grep -q "ret i64 %x" %s"#;
    paste(&folder, &format!("irtool reduce program.ir -test='{test}' -o small.ir"));
    assert_contains(&result(&folder).to_string(), "store");
}

#[test]
fn without_a_fault_nothing_is_written() {
    let folder = workshop();
    for options in ["-O2", "-engine=vm", "-test=false"] {
        let text = folder.run(&format!("reduce victims.ir {options} -o small.ir"), 1);
        assert_contains(&text, "error: nothing to reduce");
    }
    assert!(!folder.path().join("small.ir").exists());
    assert_contains(&folder.run("reduce victims.ir", 2), "say what to try");
    assert_contains(&folder.run("reduce victims.ir -O2 -o ./victims.ir", 2), "would be lost");
}

#[test]
fn stress_reduces_the_first_failure() {
    let folder = workshop();
    let text = folder.run("stress -O1 -count=3", 0);
    assert_contains(&text, "no fault in 3 programs\nthe passes changed 3 of the 3 programs");
    assert_contains(
        &folder.run("stress -p verify -count=3", 0),
        "warning: the passes changed none",
    );
    let text = folder.run("stress -load-pass-plugin=faulty -p wrong-arithmetic -o small.ir", 1);
    assert_contains(&text, "what is left: pass `faulty::wrong-arithmetic` miscompiles");
    assert!(size(&result(&folder)) < 30, "{text}");
}
