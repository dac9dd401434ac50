//! An engine is to a program what a process would be: in how it links, forks and ends.

use crate::support::{Folder, assert_contains, cc};

const ENGINES: [&str; 4] = ["interp", "trace", "native", "auto"];

/// A folder with `main.ir`, and a shared library `NAME.so` made from each piece of C.
fn folder(program: &str, libraries: &[(&str, &str)]) -> Folder {
    let folder = Folder::with(&[("main.ir", program)]);
    for (name, source) in libraries {
        folder.write(&format!("{name}.c"), source.as_bytes());
        let mut command = cc();
        command.args(["-w", "-shared", "-fPIC", "-pthread", &format!("{name}.c"), "-o"]);
        assert!(
            command
                .arg(format!("{name}.so"))
                .current_dir(folder.path())
                .status()
                .unwrap()
                .success()
        );
    }
    folder
}

const FIRST: (&str, &str) =
    ("first", "int puts(const char *); int hello(void) { return puts(\"hello\"); }");
const SECOND: (&str, &str) = ("second", "int rand(void) { return 22; }");
const USES_BOTH: &str = "
    extern @hello() -> i32
    extern @rand() -> i32
    global @stored = ptr @rand
    func @main() -> i32 {
      call i32 @hello()
      %direct = call i32 @rand()
      %callee = load ptr @stored
      %indirect = call i32 %callee()
      %sum = add i32 %direct, %indirect
      ret i32 %sum
    }";

#[test]
fn each_library_comes_before_what_the_earlier_ones_depend_on() {
    let folder = folder(USES_BOTH, &[FIRST, SECOND]);
    for engine in ENGINES {
        let options = format!("main.ir -dlopen=first.so -dlopen=second.so -engine={engine}");
        assert_eq!(folder.run(&options, 44), "hello\n");
    }
    let mut engine = super::every_engine().next().unwrap();
    // SAFETY: the libraries and the module only compute, and print a line.
    unsafe {
        for name in ["first.so", "second.so"] {
            engine.load_library(folder.path().join(name)).unwrap();
        }
        engine.add(irtool::text::parse(USES_BOTH, "main.ir").unwrap()).unwrap();
    }
    assert_eq!(engine.invoke("rand", ()), Ok(22));
}

#[test]
fn dlsym_finds_what_a_declaration_would() {
    for name in ["exit", "hello"] {
        let program = format!(
            "extern @dlsym(ptr, ptr) -> ptr
            extern @{name}()
            const @name = \"{name}\\00\"
            func @main() -> i1 {{
              %found = call ptr @dlsym(ptr null, ptr @name)
              %is_other = icmp ne ptr %found, @{name}
              ret i1 %is_other
            }}"
        );
        folder(&program, &[FIRST]).run("main.ir -jit -dlopen=first.so", 0);
    }
}

#[test]
fn a_library_uses_the_program_and_the_other_libraries() {
    let library = "
        extern int base;
        int twice(int), later(void), atoi(const char *);
        int early;
        int replaced(void) { return 0; }
        __attribute__((constructor)) static void start(void) { early = twice(base); }
        int sum(void) { return early + replaced() + later() + atoi(\"0\"); }";
    let program = "
        extern @sum() -> i32
        global @base = i32 1
        func @twice(%x: i32) -> i32 {\n %y = add i32 %x, %x\n ret i32 %y\n}
        func @replaced() -> i32 {\n ret i32 4\n}
        func @atoi(%text: ptr) -> i32 {\n ret i32 16\n}
        func @main() -> i32 {\n %sum = call i32 @sum()\n ret i32 %sum\n}";
    let folder = folder(program, &[("uses", library), ("later", "int later(void) { return 8; }")]);
    for engine in ENGINES {
        folder.run(&format!("main.ir -O2 -dlopen=uses.so -dlopen=later.so -engine={engine}"), 30);
    }
    let text = folder.run("main.ir -jit -dlopen=uses.so", 1);
    assert_contains(&text, "error: cannot open the library `uses.so`: ");
    assert_contains(&text, "undefined symbol: later");
    assert_contains(
        &folder.run("main.ir -jit -dlopen=later.so", 1),
        "main.ir:2:16: error: undefined symbol `@sum`",
    );
}

#[test]
fn a_thread_of_a_library_ends_the_program_properly() {
    let library = "
        #include <pthread.h>
        #include <stdio.h>
        #include <stdlib.h>
        __attribute__((destructor)) static void end(void) { puts(\"library\"); }
        void *leave(void *unused) { exit(5); }
        void on_thread(void *(*work)(void *)) {
          pthread_t thread;
          pthread_create(&thread, 0, work, 0);
          pthread_join(thread, 0);
        }";
    for work in ["leave", "own"] {
        let program = format!(
            "extern @puts(ptr) -> i32
            extern @atexit(ptr) -> i32
            extern @exit(i32) noreturn
            extern @leave(ptr) -> ptr
            extern @on_thread(ptr)
            const @word = \"program\\00\"
            destructor @say
            func @say() {{\n call i32 @puts(ptr @word)\n ret\n}}
            func @own(%unused: ptr) -> ptr {{\n call void @exit(i32 5)\n unreachable\n}}
            func @main() {{\n call i32 @atexit(ptr @say)\n call void @on_thread(ptr @{work})\n ret\n}}"
        );
        let folder = folder(&program, &[("threads", library)]);
        for engine in ENGINES {
            let text = folder.run(&format!("main.ir -dlopen=threads.so -engine={engine}"), 5);
            assert_eq!(text, "program\nprogram\nlibrary\n", "{work} under {engine}");
        }
    }
}

/// The child calls the function that the other thread has begun to compile, or gives up after a while.
#[test]
fn a_fork_does_not_catch_a_compilation_halfway() {
    let program = format!(
        "extern @pthread_create(ptr, ptr, ptr, ptr) -> i32
        extern @usleep(i32) -> i32
        extern @alarm(i32) -> i32
        extern @fork() -> i32
        extern @wait(ptr) -> i32
        extern @_exit(i32) noreturn
        global @cell = i64 0
        func @long(%unused: ptr) -> ptr {{\n {} ret ptr null\n}}
        func @main() -> i32 {{
        entry:
          %place = alloca i64
          call i32 @pthread_create(ptr %place, ptr null, ptr @long, ptr null)
          call i32 @usleep(i32 10000)
          %child = call i32 @fork()
          br_icmp eq i32 %child, 0, child, parent
        child:
          call i32 @alarm(i32 60)
          call ptr @long(ptr null)
          call void @_exit(i32 0)
          unreachable
        parent:
          call i32 @wait(ptr %place)
          %status = load i32 %place
          ret i32 %status
        }}",
        "store volatile i64 1, @cell\n".repeat(5000)
    );
    folder(&program, &[]).run("main.ir -jit", 0);
}

/// Each child calls all functions and returns from `main`, or gives up after a while.
#[test]
fn a_child_goes_on_without_the_thread_that_compiles_ahead() {
    const FUNCTIONS: usize = 60;
    let sums: String = (0..200).map(|i| format!("%x{} = add i32 %x{i}, 1\n", i + 1)).collect();
    let function = |i| format!("func @f{i}(%x0: i32) -> i32 {{\n{sums} ret i32 %x200\n}}\n");
    let call = |i| format!("%sum = call i32 @f{i}(i32 %sum)\n");
    let program = format!(
        "extern @alarm(i32) -> i32
        extern @fork() -> i32
        extern @wait(ptr) -> i32
        {functions}
        func @main() -> i32 nonssa {{
        entry:
          %place = alloca i32
          jump spawn
        spawn:
          %child = call i32 @fork()
          br_icmp eq i32 %child, 0, child, more
        more:
          %i = br_step slt i32 %i, 1, 8, spawn, collect
        collect:
          call i32 @wait(ptr %place)
          %status = load i32 %place
          %failures = or i32 %failures, %status
          %i = br_step sgt i32 %i, -1, 0, collect, done
        done:
          %has_failed = icmp ne i32 %failures, 0
          %code = zext i1 %has_failed to i32
          ret i32 %code
        child:
          call i32 @alarm(i32 60)
          {calls}
          %is_wrong = icmp ne i32 %sum, {total}
          %code = zext i1 %is_wrong to i32
          ret i32 %code
        }}",
        functions = String::from_iter((0..FUNCTIONS).map(function)),
        calls = String::from_iter((0..FUNCTIONS).map(call)),
        total = 200 * FUNCTIONS,
    );
    folder(&program, &[]).run("main.ir -jit -threads=2", 0);
}

#[test]
fn what_the_c_library_would_have_to_share_is_refused() {
    let free = "func @free(%block: ptr) {\n ret\n}\nfunc @main() {\n ret\n}\n";
    let options = "global @opterr = i32 0\nfunc @main() {\n ret\n}\n";
    for (own, name, import) in [(free, "free", "strdup"), (options, "opterr", "getopt")] {
        folder(own, &[]).run("main.ir -jit", 0);
        let program = format!("{own}extern @{import}()\nglobal @use = ptr @{import}");
        let expected = format!(
            "error: the program defines `@{name}`, which the C library's `@{import}` cannot use in an engine"
        );
        assert_contains(&folder(&program, &[]).run("main.ir -jit", 1), &expected);
    }
}

#[test]
fn the_host_gets_its_rounding_mode_back_from_main() {
    let program = "
        extern @fesetround(i32) -> i32
        extern @fegetround() -> i32
        func @mode() -> i32 {\n %mode = call i32 @fegetround()\n ret i32 %mode\n}
        func @main() -> i32 {
          call i32 @fesetround(i32 2048)
          call i32 @fesetround(i32 4194304)
          %mode = call i32 @mode()
          ret i32 %mode
        }";
    for mut engine in super::every_engine_with(program) {
        assert_ne!(engine.run_main(&["name"]), Ok(0));
        assert_eq!(std::hint::black_box(1.0f64) / 3.0, 1.0 / 3.0);
        assert_eq!(engine.invoke("mode", ()), Ok(0));
    }
}

#[test]
fn a_library_and_the_program_take_turns_as_in_a_process() {
    let library = "
        #include <pthread.h>
        #include <stdio.h>
        #include <stdlib.h>
        void hook(void), *work(void *);
        static void first(void) { puts(\"registered first\"); }
        static void last(void) { puts(\"registered last\"); }
        __attribute__((constructor)) static void start(void) { atexit(first); hook(); }
        void greet(void) { puts(\"greeting\"); }
        long run(void) {
          pthread_t thread;
          void *result;
          atexit(last);
          pthread_create(&thread, 0, work, 0);
          pthread_join(thread, &result);
          return (long)result;
        }";
    let program = "
        extern @puts(ptr) -> i32
        extern @atexit(ptr) -> i32
        extern @pthread_exit(ptr) noreturn
        extern @greet()
        extern @run() -> i64
        const @word = \"program\\00\"
        global @stored = ptr @puts
        func @say() {\n call i32 @puts(ptr @word)\n ret\n}
        func @hook() {\n call void @greet()\n call void @say()\n ret\n}
        func @work(%unused: ptr) -> ptr {\n call void @pthread_exit(ptr 6)\n unreachable\n}
        func @main() -> i64 {\n call i32 @atexit(ptr @say)\n %x = call i64 @run()\n ret i64 %x\n}";
    let folder = folder(program, &[("turns", library)]);
    // The tests under an emulator have a preloaded library.
    let handlers = match std::env::var_os("LD_PRELOAD") {
        None => "registered last\nprogram\nregistered first\n",
        Some(_) => "program\nregistered last\nregistered first\n",
    };
    for engine in ENGINES {
        let text = folder.run(&format!("main.ir -dlopen=turns.so -engine={engine}"), 6);
        assert_eq!(text, format!("greeting\nprogram\n{handlers}"), "{engine}");
    }
}
