//! A module made for another C ABI runs, until the difference matters.

use crate::support::{Folder, assert_contains};

const FOREIGN: &str =
    if cfg!(target_arch = "aarch64") { "x86_64-pc-linux-gnu" } else { "aarch64-unknown-linux-gnu" };
const LIBRARY: &str = if cfg!(target_vendor = "apple") { "libSystem.dylib" } else { "libm.so.6" };

/// A program that exits with 7. `code` goes in its `main`, and `first` on line 2.
fn folder(first: &str, code: &str) -> Folder {
    let text = format!(
        "target triple = \"{FOREIGN}\"\n{first}\n\
         define i32 @main(i32 %count, ptr %words) {{\n{code}\nret i32 7\n}}"
    );
    Folder::with(&[("a.ll", &text)])
}

#[track_caller]
fn refused(folder: &Folder, options: &str, line: u32, fault: &str) {
    let text = folder.run(&format!("a.ll {options}"), 1);
    assert!(text.starts_with(&format!("a.ll:{line}:")), "{text}");
    assert_contains(&text, &format!("{fault}, but was made for the C ABI of"));
    assert_contains(&text, "--target=");
}

#[test]
fn functions_from_outside() {
    for (declaration, call, name) in [
        ("declare void @cabsf(<2 x float>)", "call void @cabsf(<2 x float> undef)", "cabsf"),
        (
            "declare void @printf(ptr, ...)",
            "call void (ptr, ...) @printf(ptr null, i128 1)",
            "printf",
        ),
        ("declare void @vprintf(ptr, ptr)", "call void @vprintf(ptr null, ptr null)", "vprintf"),
        ("declare void @stat(ptr, ptr)", "call void @stat(ptr null, ptr null)", "stat"),
    ] {
        for options in ["-run", "-engine=interp", "-emit=asm", "-o a.o"] {
            let fault = format!("`@{name}` is defined outside the module");
            refused(&folder(declaration, call), options, 2, &fault);
        }
        folder(declaration, "").run("a.ll -run", 7);
    }
}

#[test]
fn variadic_definitions_keep_their_mark_in_every_format() {
    let folder = folder(
        "define internal void @f(ptr %list, ...) { call void @llvm.va_start(ptr %list) ret void }",
        "",
    );
    refused(&folder, "-run", 2, "`@f` uses `va_start`");
    for file in ["b.ir", "b.json", "b.ll"] {
        folder.run(&format!("a.ll -o {file}"), 0);
        assert_contains(&folder.run(&format!("{file} -run"), 1), "uses `va_start`");
    }
}

#[test]
fn definitions_matter_once_others_can_call_them() {
    let (open, call) = (format!("-run -dlopen={LIBRARY}"), "call void @f(i128 1)");
    let visible = folder("define void @f(i128) { ret void }", call);
    visible.run(&format!("a.ll {open}"), 7);
    refused(&visible, "-o a.o", 2, "`@f` is visible from the object");

    let internal = "define internal void @f(i128) { ret void }";
    folder(internal, call).run("a.ll -o a.o", 0);
    for escaping in [
        folder(internal, "store ptr @f, ptr %words"),
        folder(&format!("{internal} @table = global ptr @f"), ""),
    ] {
        escaping.run("a.ll -run", 7);
        for options in [&open, "-o a.o"] {
            refused(&escaping, options, 2, "`@f` may be called from outside by its address");
        }
    }
    refused(
        &folder("", "call void %words(i128 1)"),
        &open,
        4,
        "this call may lead outside the module",
    );
}

#[test]
fn an_object_has_the_abi_of_its_target() {
    let code = "define void @f(i128) { ret void }";
    let host = std::env::consts::ARCH;
    let visible = folder(code, "");
    visible.run(&format!("a.ll -target={FOREIGN} -o a.o"), 0);
    refused(&visible, &format!("-target={host} -o a.o"), 2, "`@f` is visible from the object");

    // Text with no triple is for the target, and keeps that mark once it is converted.
    visible.write("b.ll", code.as_bytes());
    visible.run(&format!("b.ll -target={FOREIGN} -o b.o"), 0);
    visible.run("b.ll -o b.ir", 0);
    let text = visible.run(&format!("b.ir -target={FOREIGN} -o b.o"), 1);
    assert_contains(&text, "`@f` is visible from the object, but was made for the C ABI of");
}

#[test]
fn linking_needs_one_abi_for_each_function() {
    let folder = folder("declare void @f(i128)", "call void @f(i128 1)");
    folder.write("host.ll", b"define void @f(i128) { ret void }");
    let text = folder.run("a.ll host.ll", 1);
    assert!(text.starts_with("host.ll:1:") && text.contains("for the same target"), "{text}");

    // An unmarked declaration does not wash out the mark.
    folder.write("first.ir", b"extern @f(i64, i64)");
    assert_contains(&folder.run("first.ir a.ll -run", 1), "`@f` is defined outside the module");
}
