//! Instruction selection and encoding, judged by the interpreter and by the system's assembler.

mod cases;
mod checked;
mod far;
#[cfg(target_os = "linux")]
mod guard;
mod operations;
mod setjmp;
mod targets;
mod trees;
mod vector_cases;

use irtool::exec::EngineKind;

use crate::support::engine_with;

/// A tree of operations invites every cover of several by one machine instruction.
#[test]
fn trees_of_operations_keep_their_value() {
    for seed in crate::random::seeds().step_by(10) {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let module = trees::module(rng, 400);
        let [mut judge, mut native] = [EngineKind::Interp, EngineKind::Native]
            .map(|kind| engine_with(module.clone(), kind).unwrap());
        for (_, func) in module.functions() {
            for _ in 0..8 {
                let params = func.signature().params().iter();
                let args: Vec<_> = params.map(|param| trees::number(rng, param.ty)).collect();
                let [expected, found] = [&mut judge, &mut native]
                    .map(|engine| engine.call(func.name(), &args).map_err(|error| error.kind()));
                let text = || irtool::text::print_function(func, module.symbols());
                assert_eq!(found, expected, "seed {seed}, {args:?}\n{}", text());
            }
        }
    }
}

/// Where instructions have one encoding each, the text must give back the very same bytes.
#[test]
#[cfg(all(target_arch = "aarch64", target_os = "linux"))]
fn assembly_text_is_what_the_object_holds() {
    use crate::support::{Folder, cc};

    let module = trees::module(&mut fastrand::Rng::with_seed(0), 600);
    // Unwind tables can say the same in several ways.
    let script = "SECTIONS { /DISCARD/ : { *(.eh_frame) } } INSERT BEFORE .text;";
    let folder = Folder::with(&[("trees.ir", &module.to_string()), ("code.ld", script)]);
    let [direct, assembled] = ["trees.o", "trees.s"].map(|output| {
        folder.run(&format!("trees.ir -o {output}"), 0);

        // No symbols stay, since their order is free. The linker must find the same errata in both.
        let flags = [
            "-static",
            "-nostdlib",
            "-Wl,-T,code.ld,-e,tree0,--build-id=none,-s",
            "-o",
            "trees",
            output,
        ];
        let link = cc().args(flags).current_dir(folder.path()).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&link.stderr), "", "{output}");
        folder.read("trees")
    });
    let words = |file: &[u8]| -> Vec<u32> {
        let all = file.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
        // An assembler pads between functions with `nop`.
        all.map(|word| if word == 0xd503_201f { 0 } else { word }).collect()
    };
    let pairs = words(&direct).into_iter().zip(words(&assembled));
    let different: Vec<_> = pairs.filter(|(ours, theirs)| ours != theirs).take(10).collect();
    assert!(different.is_empty(), "{different:08x?}");
}
