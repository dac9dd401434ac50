use super::{Folder, assert_contains};

#[track_caller]
fn run_test(options: &str, text: &str, status: i32) -> String {
    Folder::with(&[("a.test", text)]).run(&format!("test a.test {options}"), status)
}

#[test]
fn finds_and_filters_tests() {
    let (good, bad) = ("; RUN: true", "; RUN: false");
    let files =
        [("a.ir", good), ("x/b.ll", good), ("x/c.test", bad), ("inputs/d.ir", bad), ("e.c", bad)];
    let folder = Folder::with(&files);
    assert_contains(&folder.run("test .", 1), "2 passed, 1 failed\n");
    assert_eq!(folder.run(r"test . -j1 -filter b\.", 0), "1 passed, 0 failed\n");
    assert_contains(&folder.run("test . -filter=nothing", 1), "matches -filter");
    assert_contains(&folder.run("test missing", 1), "missing: error:");
    folder.run("test", 2);
}

#[test]
fn paths_with_spaces_stay_one_word() {
    Folder::with(&[("it's here/a b.ir", "; RUN: cat %s > %t && cmp %t %S/'a b.ir'")])
        .run("test .", 0);
}

#[test]
fn says_why_a_test_fails() {
    for (text, reason) in [
        ("; nothing", "no RUN line"),
        ("; RUN: true\n; RUN false %s", "a.test:2:3: error: `RUN` needs a colon"),
        ("; RUN: true \\", "none continues it"),
        ("; RUN: echo 'a", "not closed"),
        ("; RUN: true |", "a command is missing"),
        ("; RUN: irtool -passes=default<O2> %s", "put the option in quotes"),
        ("; RUN: true\n; RUN: false | true", "a.test:2: error: the command failed"),
        ("; RUN: not true", "succeeded"),
        ("; RUN: not sh -c 'kill -9 $$'", "crashed"),
        ("; RUN: not sh -c 'echo panicked at x >&2; exit 101'", "crashed"),
        ("; RUN: not no-such-program\n; XFAIL: *", "no-such-program: "),
        ("; RUN: true\n; XFAIL: *", "has an XFAIL line"),
    ] {
        assert_contains(&run_test("", text, 1), reason);
    }
    assert_contains(&run_test("-timeout=0.1", "; RUN: not sleep 1000", 1), "timed out");
    assert_contains(&run_test("", "; RUN: false\n; XFAIL: *", 0), "1 failed as expected");
}

#[test]
fn plugins_reach_every_irtool_but_not_filecheck() {
    let outer = "; RUN: not irtool test %S/inputs | FileCheck %s\n; CHECK: 0 passed, 1 failed";
    let folder = Folder::with(&[("a.test", outer), ("inputs/b.test", "; RUN: false")]);
    folder.run("test a.test -load-pass-plugin=missing.so", 0);
    let text = "; RUN: irtool -passes=cse %s";
    assert_contains(&run_test("-load-pass-plugin=missing.so", text, 1), "missing.so");
}

#[test]
fn a_closed_pipe_is_quiet() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let folder = Folder::with(&[("a.test", "; RUN: true")]);
    let output = folder.command("test .").stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn update_puts_checks_above_each_function_and_names_what_it_removes() {
    let run = "; RUN: cat %S/out | FileCheck %s\n";
    let before = format!("{run}; Why.\nfunc @f() {{ ; CHECK: stale\n}}\nfunc @g() {{\n}}");
    let output = "func @f() {\n  [[a]] {{b}}\n\n}\n\nfunc @g() {\n}\n";
    let folder = Folder::with(&[("a.ir", &before), ("out", output)]);
    assert_contains(&folder.run("test -update a.ir", 0), "removed CHECK: stale");
    let after = r"; Why.
; CHECK-LABEL: func @f() {
; CHECK-NEXT:   {{\[\[}}a]] {{\{\{}}b}}
; CHECK-EMPTY:
; CHECK-NEXT: }
func @f() {
}
; CHECK-LABEL: func @g() {
; CHECK-NEXT: }
func @g() {
}";
    assert_eq!(String::from_utf8(folder.read("a.ir")).unwrap(), format!("{run}{after}"));
    assert_eq!(folder.run("test -update a.ir", 0), "1 passed, 0 failed\n");
}

#[test]
fn update_finds_a_function_whatever_its_linkage() {
    let functions = ["func @f", "internal func @g", "weak func @h"]
        .map(|head| format!("{head}() {{\n  ret\n}}\n"));
    let folder = Folder::with(&[(
        "a.ir",
        &format!("; RUN: irtool %s | FileCheck %s\n{}", functions.concat()),
    )]);
    folder.run("test -update a.ir", 0);
    let text = String::from_utf8(folder.read("a.ir")).unwrap();
    for function in functions {
        let head = function.lines().next().unwrap();
        assert_contains(
            &text,
            &format!(
                "; CHECK-LABEL: {head}\n; CHECK-NEXT: entry:\n; CHECK-NEXT:   ret\n; CHECK-NEXT: }}\n{function}"
            ),
        );
    }
}

#[test]
fn update_leaves_alone_what_it_cannot_improve() {
    for (text, status, reason) in [
        ("; RUN: echo a | FileCheck %s\n; CHECK-NOT: b\n", 0, "hand-written"),
        ("; RUN: false | FileCheck %s\n; CHECK: b\n", 1, "the command failed"),
        ("; RUN: echo a | FileCheck %s\n; RUN: echo b | FileCheck %s\n; CHECK: c\n", 1, "differ"),
        ("; RUN: true | FileCheck %s\n; CHECK: c\n", 1, "would still fail"),
    ] {
        let folder = Folder::with(&[("a.test", text)]);
        assert_contains(&folder.run("test -update a.test", status), reason);
        assert_eq!(folder.read("a.test"), text.as_bytes());
    }
}

#[test]
fn files_work_and_keep_their_form_however_they_were_saved() {
    fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.replace('\n', "\r\n").encode_utf16().flat_map(bytes).collect()
    }
    let ways_to_save: [fn(&str) -> Vec<u8>; 7] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace('\n', "\r").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| utf16(&format!("\u{feff}{text}"), u16::to_le_bytes),
        |text| utf16(&format!("\u{feff}{text}"), u16::to_be_bytes),
        |text| utf16(text, u16::to_le_bytes),
        |text| text.chars().map(|latin1| latin1 as u8).collect(),
    ];
    let test = |word| format!("; RUN: echo new | FileCheck %s\n; café\n; CHECK: {word}\n; end\n");
    for save in ways_to_save {
        let folder = Folder::with(&[]);
        folder.write("a.ir", &save(&test("old")));
        assert_contains(&folder.run("test a.ir", 1), "a.ir:3:3: error: CHECK: expected text");
        folder.run("test -update a.ir", 0);
        assert_eq!(folder.read("a.ir"), save(&test("new")));
    }
}
