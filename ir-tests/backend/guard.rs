//! Frames on a thread whose stack has a guard below it, and below that memory that can be written.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use crate::support::{Folder, cc};

/// A library, since an engine gives a stack of its own to each thread that the program starts.
const LIBRARY: &str = "
    #include <pthread.h>
    #include <sys/mman.h>

    enum { BELOW = 1 << 20, GUARD = 64 << 10, STACK = 256 << 10 };

    void run_in_thread(void *work(void *)) {
      int flags = MAP_PRIVATE | MAP_ANONYMOUS;
      char *memory = mmap(0, BELOW + GUARD + STACK, PROT_READ | PROT_WRITE, flags, -1, 0);
      mprotect(memory + BELOW, GUARD, PROT_NONE);
      pthread_attr_t attributes;
      pthread_attr_init(&attributes);
      pthread_attr_setstack(&attributes, memory + BELOW + GUARD, STACK);
      pthread_t thread;
      pthread_create(&thread, &attributes, work, 0);
      pthread_join(thread, 0);
    }";

const PROGRAM: &str = "
    extern @run_in_thread(ptr)
    global @size = i64 SIZE
    global @record = zero SIZE

    func @touch(%bytes: ptr) noinline {
      store volatile i8 1, %bytes
      ret
    }
    func @take(%bytes: ptr byval(SIZE, 8)) noinline {
      ret
    }
    func @work(%unused: ptr) -> ptr {
      WORK
      ret ptr null
    }
    func @main() -> i32 {
      call void @run_in_thread(ptr @work)
      ret i32 0
    }";

const WORKS: [&str; 3] = [
    "%slot = alloca SIZE\ncall void @touch(ptr %slot)",
    "%size = load i64 @size\n%slot = alloca %size\ncall void @touch(ptr %slot)",
    // The room for the argument is made, but not filled.
    "call void @touch(ptr @record)\nbr false, call, done\n\
     call: call void @take(ptr @record)\njump done\ndone:",
];

#[test]
fn a_frame_that_does_not_fit_meets_the_guard() {
    const SIGSEGV: i32 = 11;
    let folder = Folder::with(&[("library.c", LIBRARY)]);
    let compile = |arguments: &str| {
        let status = cc().args(arguments.split(' ')).current_dir(folder.path()).status();
        assert!(status.unwrap().success(), "{arguments}");
    };
    compile("library.c -pthread -shared -fPIC -o library.so");
    for work in WORKS {
        for (size, fits) in [("100000", true), ("500000", false)] {
            folder.write("in.ir", PROGRAM.replace("WORK", work).replace("SIZE", size).as_bytes());
            folder.run("in.ir -o out.o", 0);
            compile("out.o library.c -pthread");
            let in_engine = folder.command("in.ir -engine=native -dlopen=./library.so");
            for mut program in [Command::new(folder.path().join("a.out")), in_engine] {
                let status = program.output().unwrap().status;
                let faults =
                    status.signal() == Some(SIGSEGV) || status.code() == Some(128 + SIGSEGV);
                assert!(
                    if fits { status.success() } else { faults },
                    "{program:?}: {status}\n{work}"
                );
            }
        }
    }
}
