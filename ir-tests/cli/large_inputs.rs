//! The bodies of a large input that nothing can reach are not read.

use crate::support::{Folder, assert_contains};

/// Each function that `main` needs is reached in another way.
const REACHED: &str = r#"
@table = internal constant [1 x ptr] [ptr @"by table"]
@count = internal global i32 0
@other_name = internal alias i32 (), ptr @by_alias
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @start, ptr null }]
define internal void @start() {
  store i32 1, ptr @count
  ret void
}
define internal i32 @"by table"() {
  ret i32 2
}
define internal i32 @by_alias() {
  ret i32 4
}
define i32 @exported() noinline {
  ret i32 8
}
define i32 @main() {
  %slot = alloca i32
  %first = load i32, ptr @count
  store i32 %first, ptr %slot
  %callee = load volatile ptr, ptr @table
  %second = call i32 %callee()
  %third = call i32 @other_name()
  %fourth = call i32 @exported()
  %kept = load i32, ptr %slot
  %low = add i32 %kept, %second
  %high = add i32 %third, %fourth
  %sum = add i32 %low, %high
  ret i32 %sum
}
"#;

fn with_file(more: &str) -> Folder {
    let padding = format!(";{}\n", "-".repeat(1023)).repeat(1024);
    Folder::with(&[("large.ll", &format!("{padding}{REACHED}{more}"))])
}

fn malformed(linkage: &str) -> String {
    format!("define {linkage} i32 @unused() {{\n  ret i32 %nothing\n}}\n")
}

#[test]
fn an_unreached_body_is_read_only_if_the_result_or_the_user_could_see_it() {
    let (internal, exported) = (with_file(&malformed("internal")), with_file(&malformed("")));
    for folder in [&internal, &exported] {
        folder.run("large.ll -O2 -run", 15);
        folder.run("large.ll -run -engine=interp", 15);
        for options in ["-disable-output", "-passes=mem2reg", "-O2 -run -verify-each"] {
            assert_contains(&folder.run(&format!("large.ll {options}"), 1), "`%nothing` is not");
        }
    }
    assert!(!internal.run("large.ll -O2", 0).contains("unused"));
    assert_contains(&exported.run("large.ll -O2", 1), "`%nothing` is not defined");
}

#[test]
fn what_assembly_or_a_lookup_may_name_is_read() {
    let by_assembly = r#"module asm "call\09unused""#;
    let by_lookup = "declare ptr @dlsym(ptr, ptr)\n@find = global ptr @dlsym, section \"kept\"";
    for way in [by_assembly, by_lookup] {
        let folder = with_file(&format!("{way}\n{}", malformed("")));
        assert_contains(&folder.run("large.ll -O2 -run", 1), "`%nothing` is not defined");
    }
}

#[test]
fn a_name_in_assembly_may_be_quoted_or_have_a_dollar() {
    for (template, name) in [(r"jmp \22a-b\22", "a-b"), ("call a$$b", "a$b")] {
        let function = malformed("").replace("@unused", &format!("@\"{name}\""));
        let folder = with_file(&format!("module asm \"{template}\"\n{function}"));
        assert_contains(&folder.run("large.ll -O2 -run", 1), "`%nothing` is not defined");
    }
}

#[test]
fn a_library_function_that_only_the_lowering_calls_is_read() {
    let folder = with_file(
        "declare i32 @llvm.get.rounding()
        define i32 @fegetround() {
          ret i32 0
        }
        define i32 @mode() {
          %mode = call i32 @llvm.get.rounding()
          ret i32 %mode
        }",
    );
    assert_eq!(folder.run("large.ll -entry=mode", 0), "1\n");
}

#[test]
fn the_output_is_the_same_as_when_all_is_read() {
    let folder =
        with_file("define internal i32 @unused() {\n  %x = call i32 @by_alias()\n  ret i32 %x\n}");
    for passes in ["-O2", "-passes=mem2reg,cse"] {
        let output = |more| folder.run(&format!("large.ll -emit=ir {passes} {more}"), 0);
        assert_eq!(output(""), output("-verify-each"));
    }
}

/// Many functions, of which the one in the middle holds `line`.
fn many_functions(line: &str) -> String {
    let function = |number: usize| {
        let line = if number == 10_000 { line } else { "" };
        format!(
            "define i32 @f{number}(i32 %x) {{\n  %y = add i32 %x, {number}\n{line}\n  ret i32 %y\n}}\n"
        )
    };
    (0..20_000).map(function).collect()
}

#[test]
fn an_error_far_into_the_file_has_its_line() {
    for (line, place) in [("  %z = add i32 %w, 1", "50003:16"), ("}\nstray", "50004:1")] {
        let folder = Folder::with(&[("large.ll", &many_functions(line))]);
        assert_contains(
            &folder.run("large.ll -disable-output", 1),
            &format!("large.ll:{place}: error"),
        );
    }
}

#[test]
fn definitions_in_a_long_comment_or_string_are_none() {
    let functions = many_functions("");
    for text in [
        format!("/*\n{functions}*/"),
        format!("@text = constant [{} x i8] c\"{functions}\"", functions.len()),
    ] {
        let folder = Folder::with(&[("large.ll", &format!("{REACHED}{text}\n"))]);
        assert!(!folder.run("large.ll", 0).contains("func @f1"));
        folder.run("large.ll -O2 -run", 15);
    }
}

#[test]
fn an_error_names_its_register_although_an_object_needs_no_names() {
    let text = "define i32 @f() {\n  %early = add i32 %late, 1\n  %late = add i32 1, 2\n  ret i32 %early\n}";
    let folder = Folder::with(&[("a.ll", text)]);
    assert_contains(&folder.run("a.ll -O2 -target=x86_64 -o a.o", 1), "`%late`");
}

#[test]
fn a_constructor_that_only_a_section_lists_is_read() {
    let folder = with_file(
        "@hook = internal global ptr @first, section \".init_array\"
        define internal void @first() {\n  store i32 1, ptr @count\n  ret void\n}\n",
    );
    folder.run("large.ll -O2 -run", 15);
    assert!(!folder.run("large.ll -O2", 0).contains("unreachable"));
}

#[test]
fn what_a_library_may_call_is_read_although_it_is_linkonce() {
    let folder = with_file("define linkonce_odr ptr @_Znwm(i64 %size) {\n  ret ptr %nothing\n}\n");
    assert_contains(&folder.run("large.ll -run", 1), "`%nothing` is not defined");
}

#[test]
fn an_address_in_a_slot_is_not_folded_to_that_of_an_inline_copy() {
    let text = "define available_externally i32 @abs(i32 %x) alwaysinline {\n  ret i32 9\n}
        define i32 @main() {\n  %slot = alloca ptr\n  store ptr @abs, ptr %slot
          %f = load ptr, ptr %slot\n  %y = call i32 %f(i32 2)\n  ret i32 %y\n}";
    Folder::with(&[("a.ll", text)]).run("a.ll -run -O2", 2);
}

#[test]
fn an_address_in_a_table_is_not_folded_to_that_of_an_inline_copy() {
    let text = "@table = internal constant ptr @abs
        define available_externally i32 @abs(i32 %x) alwaysinline {\n  ret i32 9\n}
        define i32 @main() {\n  %f = load ptr, ptr @table\n  %y = call i32 %f(i32 2)\n  ret i32 %y\n}";
    let folder = Folder::with(&[("a.ll", text)]);
    for options in ["-O2", "-O2 -verify-each"] {
        folder.run(&format!("a.ll -run {options}"), 2);
    }
}
