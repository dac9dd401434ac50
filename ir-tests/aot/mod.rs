//! `-emit=obj` and `-emit=asm`, judged by the system's linker and assembler.

mod shared;

use std::process::{Command, Output};

use irtool::exec::EngineKind;
use irtool::unstable::random_module;

use crate::support::{Folder, cc, engine_with};

const OUTPUTS: [&str; 2] = ["program.o", "program.s"];

fn build_and_run(folder: &Folder, flags: &str, output: &str, args: &[&str]) -> Output {
    folder.run(&format!("{flags} -o {output}"), 0);

    // The C++ library is named in full, which needs no development files.
    let link =
        cc().args([output, "-l:libstdc++.so.6"]).current_dir(folder.path()).output().unwrap();
    let complaints = String::from_utf8_lossy(&link.stderr);
    assert!(link.status.success() && complaints.is_empty(), "{output}: {complaints}");
    Command::new(folder.path().join("a.out")).args(args).output().unwrap()
}

#[test]
fn a_linked_program_does_what_the_interpreter_does() {
    let folder = Folder::with(&[("program.ir", include_str!("program.ir"))]);
    let expected = "two\nzero\none\n42 2.25 3 1\none\ntwo\n";
    assert_eq!(folder.run("program.ir -engine=interp -- x", 5), expected);
    for output in OUTPUTS {
        for flags in ["program.ir", "program.ir -O2 -baseline-cpu"] {
            let run = build_and_run(&folder, flags, output, &["x"]);
            assert_eq!(String::from_utf8_lossy(&run.stdout), expected, "{flags} -o {output}");
            assert_eq!(run.status.code(), Some(5));
        }
    }
}

#[test]
fn a_trap_ends_the_process_by_a_signal() {
    let folder = Folder::with(&[("program.ir", include_str!("program.ir"))]);
    assert_eq!(build_and_run(&folder, "program.ir", "program.o", &["x"; 9]).status.code(), None);
}

#[test]
fn random_programs_give_their_checksum() {
    let main = "extern @printf(ptr, ...) -> i32
        extern @checksum.main() -> i64
        const @format = \"%lu\\00\"
        func @main() -> i32 {
          %sum = call i64 @checksum.main()
          call i32 @printf(ptr @format, i64 %sum)
          ret i32 0
        }";
    let folder = Folder::with(&[("main.ir", main)]);
    for seed in 0..12 {
        let mut module = random_module(seed);
        let outcome = engine_with(module.clone(), EngineKind::Interp).unwrap().call("main", &[]);
        let expected = outcome.map_or(String::new(), |results| results[0].bits().to_string());
        module.rename(module.symbols().find("main").unwrap(), "checksum.main").unwrap();
        folder.write("random.ir", module.to_string().as_bytes());
        for output in OUTPUTS {
            let run = build_and_run(&folder, "-O1 main.ir random.ir", output, &[]);
            assert_eq!(String::from_utf8_lossy(&run.stdout), expected, "seed {seed}, {output}");
        }
    }
}
