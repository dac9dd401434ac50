//! Objects in shared libraries.

use std::process::Command;

use crate::support::{Folder, cc};

const LIBRARY: &str = "
global @counter = i32 1
const @table = { ptr @counter, ptr @bump }

func @bump() -> i32 noinline {
  %old = load i32 @counter
  %step = call i32 @step()
  %new = add i32 %old, %step
  store i32 %new, @counter
  ret i32 %new
}

weak func @step() -> i32 {
  ret i32 1000
}

func @is_bump(%function: ptr) -> i32 {
  %is_same = icmp eq ptr %function, @bump
  %answer = zext i1 %is_same to i32
  ret i32 %answer
}";

/// Without `-fPIC`, this copies `counter` and gives `bump` an address in the executable.
const MAIN: &str = r#"
int printf(const char *, ...), bump(void), is_bump(int (*)(void));
extern int counter;
extern void *const table[2];
int step(void) { return 2; }
int main(void) {
    counter = 40;
    bump();
    printf("%d %d %d %d", counter, is_bump(bump), table[0] == &counter, table[1] == (void *)bump);
}"#;

fn succeed(command: &mut Command, folder: &Folder) -> String {
    let output = command.current_dir(folder.path()).output().unwrap();
    let complaints = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && complaints.is_empty(), "{command:?}: {complaints}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_library_and_its_executable_agree_on_each_symbol() {
    let folder = Folder::with(&[("library.ir", LIBRARY), ("main.c", MAIN)]);
    for output in ["library.o", "library.s"] {
        folder.run(&format!("library.ir -O2 -g -o {output}"), 0);
        succeed(cc().args(["-shared", "-Wl,-z,text", output, "-o", "library.so"]), &folder);
        for flags in [["-fno-pic", "-no-pie"], ["-fpie", "-pie"]] {
            succeed(cc().args(flags).args(["main.c", "./library.so"]), &folder);
            let printed = succeed(&mut Command::new(folder.path().join("a.out")), &folder);
            assert_eq!(printed, "42 1 1 1", "{output} {flags:?}");
        }
    }
}
