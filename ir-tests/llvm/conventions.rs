//! A convention that we do not follow is accepted just where both sides are ours.

use crate::support::{Folder, assert_contains};

/// What stands before `@f`, and its parameter.
const PRIVATE: [(&str, &str); 7] = [
    ("preserve_nonecc i64", "i64"),
    ("tailcc i64", "i64"),
    ("cc 10 i64", "i64"),
    ("novelcc i64", "i64"),
    ("{ i64, i64, i64 }", "i64"),
    ("[9 x i32]", "i64"),
    ("i64", "ptr swiftself"),
];

const LIBRARY: &str = if cfg!(target_vendor = "apple") { "libSystem.dylib" } else { "libm.so.6" };

/// A `main` on line 2 that exits with 7.
fn program(first: &str, code: &str) -> Folder {
    let main = format!("define i32 @main(i32 %count, ptr %words) {{ {code} ret i32 7 }}");
    Folder::with(&[("a.ll", &format!("{first}\n{main}"))])
}

fn definition(result: &str, param: &str) -> String {
    let ty = result.rsplit_once("cc ").map_or(result, |(_, ty)| ty.trim_start_matches("10 "));
    format!("define {result} @f({param} %x) {{ ret {ty} zeroinitializer }}")
}

#[track_caller]
fn refused(folder: &Folder, options: &str, line: u32, fault: &str) {
    let text = folder.run(&format!("a.ll {options}"), 1);
    let error = text.lines().find(|line| line.contains("error")).unwrap();
    assert!(error.starts_with(&format!("a.ll:{line}:")), "{text}");
    assert_contains(error, fault);
}

#[test]
fn a_callee_must_be_in_some_input() {
    for (result, param) in PRIVATE {
        let call = format!("call {result} @f({param} zeroinitializer)");
        let folder = program(&format!("declare {result} @f({param})"), &call);
        folder.write("b.ll", definition(result, param).as_bytes());
        for options in ["-o a.o", "-o out.ll"] {
            refused(&folder, options, 1, "`@f` is defined outside the module");
            folder.run(&format!("a.ll b.ll {options}"), 0);
        }
        folder.run("a.ll b.ll -run", 7);
    }
    let folder = program("declare tailcc i32 @abs(i32)", "call tailcc i32 @abs(i32 1)");
    refused(&folder, "-run", 1, "`@abs` is defined outside the module");
}

#[test]
fn other_code_must_not_reach_a_definition() {
    let open = format!("-run -dlopen={LIBRARY}");
    let more = [("preserve_mostcc i64", "i64"), ("i64", "<8 x i32>"), ("i64", "<2 x i16>")];
    for (result, param) in PRIVATE.into_iter().chain(more) {
        let visible = format!("{} declare void @other(ptr)", definition(result, param));
        let internal = visible.replacen("define", "define internal", 1);
        let call = format!("call {result} @f({param} zeroinitializer)");
        for options in ["-o a.o", "-o out.ll"] {
            program(&internal, &call).run(&format!("a.ll {options}"), 0);
        }
        for options in ["-o a.o", "-o out.ll", &open] {
            refused(&program(&visible, ""), options, 1, "`@f` is visible");
            let escaping = program(&internal, "store ptr @f, ptr %words");
            refused(&escaping, options, 1, "by its address");
        }
    }
}

#[test]
fn a_pointer_is_ours_in_a_whole_program() {
    let code = "%p = load ptr, ptr @table call i64 %p(<8 x i32> zeroinitializer)";
    let whole =
        format!("{} @table = global ptr @f declare i32 @puts(ptr)", definition("i64", "<8 x i32>"));
    program(&whole, code).run("a.ll -run", 7);
    for options in ["-o a.o", "-o out.ll"] {
        program(&whole, code).run(&format!("a.ll {options}"), 0);
        refused(&program("@table = external global ptr", code), options, 2, "may lead outside");
    }
}

#[test]
fn a_call_that_c_would_make_alike_is_accepted() {
    for result in ["fastcc i64", "cc 0 i64", "preserve_mostcc i64", "coldcc i64", "[9 x i64]"] {
        let folder = program(&format!("declare {result} @f()"), &format!("call {result} @f()"));
        folder.run("a.ll -o a.o", 0);
    }
}
