//! `-target` and `-mcpu`, as far as they depend on the host. The text files here have the rest.

use irtool::exec::{self, Architecture, CodeOptions, Cpu};
use irtool::unstable::random_module;

use crate::support::{Folder, assert_contains};

const SEVEN: &str = "func @main() -> i32 {\n ret i32 7\n}";
const HOST: &str = std::env::consts::ARCH;
const OTHER: &str = if cfg!(target_arch = "aarch64") { "x86_64" } else { "aarch64" };

#[test]
fn an_object_is_for_the_target() {
    let folder = Folder::with(&[("a.ir", SEVEN)]);
    let machine_of = |options: &str| {
        folder.run(&format!("a.ir {options} -o a.o"), 0);
        folder.read("a.o")[18]
    };
    const EM_X86_64: u8 = 62;
    const EM_AARCH64: u8 = 183;
    for name in ["x86_64", "x86-64", "amd64", "x86_64-unknown-linux-gnu"] {
        assert_eq!(machine_of(&format!("-target={name}")), EM_X86_64, "{name}");
    }
    for name in ["aarch64", "arm64", "aarch64-linux-musl"] {
        assert_eq!(machine_of(&format!("-target={name}")), EM_AARCH64, "{name}");
    }
    assert_eq!(machine_of(""), machine_of(&format!("-target={HOST}")));
}

#[test]
fn an_object_for_aarch64_marks_its_instructions_and_its_data() {
    let constant = "func @f() -> f64 {\n ret f64 1.234\n}";
    let folder = Folder::with(&[("plain.ir", SEVEN), ("constant.ir", constant)]);
    let marks = |arguments: &str| {
        folder.run(&format!("{arguments} -o a.o"), 0);
        let object = folder.read("a.o");
        [b"$x\0", b"$d\0"].map(|name| object.windows(3).any(|bytes| bytes == name))
    };
    assert_eq!(marks("plain.ir -target=aarch64"), [true, false]);
    assert_eq!(marks("constant.ir -target=aarch64"), [true, true]);
    assert_eq!(marks("constant.ir -target=x86_64"), [false, false]);
}

#[test]
fn only_code_for_the_host_runs() {
    let folder = Folder::with(&[("a.ir", SEVEN)]);
    folder.run(&format!("a.ir -jit -target={HOST} -mcpu=native"), 7);
    for options in ["-jit", "-run -o a.o", "-engine=interp", "-entry=main"] {
        let text = folder.run(&format!("a.ir -target={OTHER} {options}"), 2);
        assert_contains(&text, &format!("code for `-target={OTHER}` cannot run on this machine"));
    }
    let text = folder.run(&format!("a.ir -target={OTHER} -mcpu=native -emit=asm"), 2);
    assert_contains(&text, &format!("the CPU `native` is this machine's, which is not `{OTHER}`"));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn an_engine_takes_no_level() {
    let text = Folder::with(&[("a.ir", SEVEN)]).run("a.ir -jit -mcpu=x86-64-v2", 2);
    assert_contains(&text, "`-mcpu=x86-64-v2` is for `-emit=asm` and `-emit=obj`");
}

#[test]
fn the_default_cpu_is_the_hosts_or_else_the_baseline() {
    let source = "func @count(%x: i64) -> i64 {\n %n = ctpop i64 %x\n ret i64 %n\n}";
    let text = Folder::with(&[("a.ir", source)]).run("a.ir -target=x86_64 -emit=asm", 0);
    #[cfg(target_arch = "x86_64")]
    assert_eq!(text.contains("popcnt"), is_x86_feature_detected!("popcnt"), "{text}");
    #[cfg(not(target_arch = "x86_64"))]
    assert!(!text.contains("popcnt"), "{text}");
}

#[test]
fn contradictory_settings_are_an_error_in_rust_too() {
    let mut options = CodeOptions::default();
    options.target = Some(Architecture::Aarch64);
    options.cpu = Some(Cpu::X86_64V3);
    let error = exec::object(&random_module(0), &options).unwrap_err();
    assert_eq!(error.message(), "the CPU `x86-64-v3` is not one of the target `aarch64`");
}

/// The decoders are not ours, so this finds an encoding that is no instruction, on any host.
#[test]
fn all_code_decodes() {
    let trees = super::trees::module(&mut fastrand::Rng::with_seed(1), 300);
    let settings = [
        (Architecture::Aarch64, None),
        (Architecture::X86_64, Some(Cpu::X86_64)),
        (Architecture::X86_64, Some(Cpu::X86_64V3)),
    ];
    for module in [trees, random_module(1)] {
        for (target, cpu) in settings {
            let mut options = CodeOptions::default();
            options.target = Some(target);
            options.cpu = cpu;
            let text = exec::assembly(&module, &options).unwrap();
            let is_bad = |line: &&str| line.starts_with("\t.inst") || line.contains("(bad)");
            assert_eq!(text.lines().find(is_bad), None, "{target}, {cpu:?}");
        }
    }
}
