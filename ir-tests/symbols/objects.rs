//! The programs of this folder as objects and as assembly text, judged by the system's linker.

use std::process::Command;

use crate::support::{Folder, assert_contains, cc};

/// Compiles each source by itself, and expects the output that the first one's checks spell out.
fn check(sources: &[&str]) {
    let checks = sources[0].lines().filter_map(|line| line.trim().strip_prefix("; CHECK"));
    let expected: Vec<_> = checks.filter_map(|check| Some(check.split_once(": ")?.1)).collect();
    for extension in ["o", "s"] {
        let folder = Folder::with(&[]);
        let mut link = cc();
        for (number, source) in sources.iter().enumerate() {
            folder.write("in.ll", source.as_bytes());
            folder.run(&format!("in.ll -O2 -o {number}.{extension}"), 0);
            link.arg(format!("{number}.{extension}"));
        }
        let linked = link.current_dir(folder.path()).output().unwrap();
        assert!(linked.status.success(), "{}", String::from_utf8_lossy(&linked.stderr));
        let run = Command::new(folder.path().join("a.out")).output().unwrap();
        let output = String::from_utf8_lossy(&run.stdout);
        assert_eq!(Vec::from_iter(output.lines()), expected, "{extension}");
    }
}

#[test]
fn aliases() {
    check(&[include_str!("aliases.ll")]);
}

#[test]
fn sections() {
    check(&[include_str!("sections.ll")]);
}

#[test]
fn hooks() {
    check(&[include_str!("hooks.ll")]);
}

#[cfg(target_env = "gnu")]
#[test]
fn thread_locals() {
    check(&[include_str!("thread-locals.ll")]);
}

#[test]
fn linking() {
    check(&[include_str!("linking.ll"), include_str!("inputs/other.ll")]);
}

#[test]
fn a_hidden_reference_needs_a_definition_in_the_same_program() {
    let source = "extern @puts(ptr) -> i32 visibility(\"hidden\")\n\
                  func @main() -> i32 {\n%n = call i32 @puts(ptr null)\nret i32 %n\n}";
    let folder = Folder::with(&[("in.ir", source)]);
    for output in ["out.o", "out.s"] {
        folder.run(&format!("in.ir -o {output}"), 0);
        let linked = cc().arg(output).current_dir(folder.path()).output().unwrap();
        assert_contains(&String::from_utf8_lossy(&linked.stderr), "hidden symbol");
    }
}

/// An emulator would count its own memory.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[test]
fn the_zeros_of_a_large_global_take_no_memory() {
    use std::io::{self, Read};
    const SIZE: u64 = 256 << 20;
    for kind in ["global @g = { i8 1,", "const @g = {"] {
        let folder = Folder::with(&[("in.ir", &format!("{kind} zero {SIZE} }}"))]);
        let mut command = folder.command("in.ir -emit=obj");
        let mut child = command.stdout(std::process::Stdio::piped()).spawn().unwrap();
        let mut output = child.stdout.take().unwrap();
        // The command waits to write the rest.
        io::copy(&mut output.by_ref().take(SIZE / 8 * 7), &mut io::sink()).unwrap();
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        io::copy(&mut output, &mut io::sink()).unwrap();
        assert!(child.wait().unwrap().success());
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        let kilobytes: u64 = peak.trim_end_matches("kB").trim().parse().unwrap();
        assert!(kilobytes << 10 < SIZE / 2, "{kind}: {peak}");
    }
}

#[test]
fn the_linker_collects_a_used_section_but_not_a_retained_one() {
    let source = "internal const @a retain() section(\"kept\") = \"kept text\"\n\
                  internal const @b section(\"lost\") used() = \"lost text\"\n\
                  func @main() -> i32 {\nret i32 0\n}";
    let folder = Folder::with(&[("in.ir", source)]);
    for output in ["out.o", "out.s"] {
        folder.run(&format!("in.ir -O2 -o {output}"), 0);
        let mut link = cc();
        link.args([output, "-Wl,--gc-sections"]).current_dir(folder.path());
        assert!(link.status().unwrap().success());
        let program = String::from_utf8_lossy(&folder.read("a.out")).into_owned();
        assert!(program.contains("kept text") && !program.contains("lost text"), "{output}");
    }
}
