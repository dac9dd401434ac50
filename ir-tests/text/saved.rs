//! Files as people save them, and files that are no IR at all.

use super::SQUARES;
use crate::support::{Folder, assert_contains};

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

fn ways_to_save(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    vec![
        ("CRLF", text.replace('\n', "\r\n").into()),
        ("CR", text.replace('\n', "\r").into()),
        ("a byte-order mark", windows.clone().into()),
        ("UTF-16", utf16(&windows, u16::to_le_bytes)),
        ("UTF-16, big end first", utf16(&windows, u16::to_be_bytes)),
        ("UTF-16 without a mark", utf16(text, u16::to_le_bytes)),
        ("tabs", text.replace("  ", "\t").replace(", ", ",\t").into()),
        ("trailing spaces", text.replace('\n', " \t \n").into()),
        ("no final newline", text.trim_end().into()),
        ("blank lines", format!("\n\n{}", text.replace('\n', "\n\n \n")).into()),
    ]
}

#[test]
fn every_way_to_save_gives_the_same_module() {
    let names = SQUARES.replace("%sum", "%\"сумма 和\"").replace("body", "\"σώμα\"");
    let source = format!("{names}global @\"счётчик 数\" = i8 0\n");
    let folder = Folder::with(&[("clean.ir", &source)]);
    for format in ["ir", "json", "llvm"] {
        let text = folder.run(&format!("clean.ir -emit={format}"), 0);
        folder.write("saved", text.as_bytes());
        let expected = folder.run("saved", 0);
        for name in ["@\"счётчик 数\"", "%\"сумма 和\"", "\"σώμα\":"] {
            assert_contains(&expected, name);
        }
        for (way, bytes) in ways_to_save(&text) {
            folder.write("saved", &bytes);
            assert_eq!(folder.run("saved", 0), expected, "{format}, {way}");
        }
    }
}

#[test]
fn every_way_to_save_a_check_file_or_its_input_gives_the_same_verdict() {
    let checks =
        "; CHECK-LABEL: @\"数\", 1\n;  CHECK-NEXT: [[X:b.*]], 2{{ *$}}\n; CHECK-NOT: bad\n";
    let inputs = [("@\"数\", 1\n  b, 2\n", 0), ("@\"数\", 1\n  b, 2\nbad\n", 1)];
    let folder = Folder::with(&[]);
    let check = |checks: &[u8], input: &[u8], status| {
        folder.write("checks", checks);
        folder.write("input", input);
        folder.run("filecheck checks -input-file=input", status)
    };
    for (input, status) in inputs {
        ways_to_save(checks)
            .iter()
            .for_each(|(_, saved)| _ = check(saved, input.as_bytes(), status));
        // What a program prints is taken as it is, but for what a shell adds in saving it.
        let is_a_shells =
            |way: &str| !["CR", "blank lines", "UTF-16 without a mark"].contains(&way);
        for (_, saved) in ways_to_save(input).iter().filter(|(way, _)| is_a_shells(way)) {
            check(checks.as_bytes(), saved, status);
        }
    }
}

#[test]
fn comments_may_be_in_any_encoding() {
    let folder = Folder::with(&[]);
    let comments: [&[u8]; 3] =
        ["числа 数 🙂".as_bytes(), b"gr\xf6\xdfe", b"\x93\xfa\x96\x7b\x95\x5c"];
    for comment in comments {
        folder.write("a.ir", &[b"; ", comment, b"\nfunc @f() { ;", comment, b"\nret\n}"].concat());
        let llvm = [b"; ", comment, b"\ndefine void @f() { ;", comment, b"\nentry:\nret void\n}"];
        folder.write("a.ll", &llvm.concat());
        for file in ["a.ir", "a.ll"] {
            assert_eq!(folder.run(file, 0), "func @f() {\nentry:\n  ret\n}\n");
        }
        folder.write("checks", &[b"; ", comment, b"\n; CHECK: ret"].concat());
        folder.run("filecheck checks -input-file=a.ir", 0);
    }
}

#[test]
fn a_comment_in_json_is_named() {
    for comment in ["// why", "/* why */", "# why", "; why"] {
        let module = ["{", r#""irtool": 1,"#, r#""symbols": []"#, "}"];
        for at in 0..=module.len() {
            let text = [&module[..at], &[comment], &module[at..]].concat().join("\n");
            let report = Folder::with(&[("a.json", &text)]).run("a.json", 1);
            assert_contains(&report, "help: JSON has no comments");
        }
    }
}

#[test]
fn a_library_user_need_not_decode() {
    let saved = format!("\u{feff}{}", SQUARES.replace('\n', "\r\n"));
    let parse = |text| irtool::text::parse(text, "a.ir").unwrap().to_string();
    assert_eq!(parse(&saved), parse(SQUARES));
}

#[test]
fn an_empty_file_is_an_empty_module() {
    for text in ["", "\n \n", "\u{feff}", "; nothing"] {
        assert_eq!(Folder::with(&[("empty.ir", text)]).run("empty.ir -p mem2reg", 0), "");
    }
}

#[test]
fn paths_may_hold_spaces() {
    let folder = Folder::with(&[("my files/größe 1.ir", "extern @x\n")]);
    let mut command = folder.command("");
    command.args(["my files/größe 1.ir", "-o", "my files/out 1.ir"]);
    assert!(command.status().unwrap().success());
    assert_eq!(folder.read("my files/out 1.ir"), b"extern @x\n");
    folder
        .write("my files/größe 1.ir", b"; RUN: irtool %s | FileCheck %s\n; CHECK: @x\nextern @x\n");
    let output = folder.command("test").arg("my files/größe 1.ir").output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn a_typo_that_looks_like_c_is_located() {
    let folder = Folder::with(&[
        ("a.ir", "extern @x\nvoid @main() {\n  ret\n}\n"),
        ("a.ll", "declare void @f()\nvoid @main() {\n  ret void\n}\n"),
        ("unnamed", "extern @x\nint @main()\n"),
    ]);
    for file in ["a.ir", "a.ll", "unnamed"] {
        let text = folder.run(file, 1);
        assert!(text.starts_with(&format!("{file}:2:")), "{text}");
        assert_contains(&text, "\nhelp: if this is C source, ");
    }
    folder.write("nul.ir", b"extern @x\n\0");
    assert_contains(&folder.run("nul.ir", 1), "nul.ir:2:1: error: ");
}

#[test]
fn wrong_files_are_named_for_what_they_are() {
    let files: [(&str, &[u8]); 13] = [
        ("hello.c", b"/* Greets. */\nstatic char *greeting;\n"),
        ("hello.cpp", b"#include <iostream>\n"),
        ("hello.txt", b"int main(void) { return 0; }\n"),
        ("hello.o", b"\x7fELF\x02\x01\x01\0"),
        ("libpass.so", b"\x7fELF\x02\x01\x01\0"),
        ("hello.ir.gz", b"\x1f\x8b\x08\0"),
        ("picture.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"),
        ("utf32.ir", b"\xff\xfe\0\0;\0\0\0"),
        ("cut.ir", b"\xff\xfe;\0a"),
        ("latin1.ir", b"const @s = \"gr\xf6\xdfe\"\n"),
        ("latin1.json", b"{\"irtool\": 1, \"files\": [\"gr\xf6\xdfe\"], \"symbols\": []}"),
        ("coloured.ir", b"\x1b[1mextern\x1b[0m @x\n"),
        ("pasted.ir", "extern\u{a0}@x\n".as_bytes()),
    ];
    let folder = Folder::with(&[]);
    let refuse = |(name, bytes)| {
        folder.write(name, bytes);
        folder.run(name, 1)
    };
    insta::assert_snapshot!(files.map(refuse).join("\n"));
}
