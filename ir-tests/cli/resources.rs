//! The command when the system interrupts it, or denies it memory or threads.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Output};

use super::many_functions;
use crate::support::{Folder, assert_contains};

fn hidden_files(folder: &Folder) -> usize {
    let names = folder.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    names.filter(|name| name.to_string_lossy().starts_with('.')).count()
}

/// Runs irtool after the shell's `ulimit` with these options.
fn limited(folder: &Folder, limit: &str, arguments: &str) -> Output {
    let script = format!("ulimit -c 0; ulimit {limit}; exec \"$0\" {arguments}");
    let mut shell = Command::new("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_irtool")]).current_dir(folder.path());
    shell.output().unwrap()
}

/// Sends `signal` while the temporary file exists. The command starts with `action` for it.
fn interrupt_writing(signal: i32, action: libc::sighandler_t) -> (Folder, ExitStatus) {
    let source = format!("global @g = {{ {} }}", "i8 1, ".repeat(20_000));
    // A try is lost if the command has finished before it can be stopped.
    for _ in 0..200 {
        let folder = Folder::with(&[("in.ir", &source), ("out.json", "precious")]);
        let mut command = folder.command("in.ir -o out.json");
        // SAFETY: a child may make this call.
        unsafe {
            command.pre_exec(move || {
                libc::signal(signal, action);
                Ok(())
            })
        };
        let mut child = command.spawn().unwrap();
        while child.try_wait().unwrap().is_none() {
            if hidden_files(&folder) > 0 && signal_if_writing(&folder, child.id() as i32, signal) {
                return (folder, child.wait().unwrap());
            }
        }
    }
    panic!("the command was never caught writing");
}

fn signal_if_writing(folder: &Folder, child: i32, signal: i32) -> bool {
    // SAFETY: zeros are a valid record. Nobody has reaped the child, so the number is still its own.
    unsafe {
        libc::kill(child, libc::SIGSTOP);
        let flags = libc::WSTOPPED | libc::WEXITED | libc::WNOWAIT;
        libc::waitid(libc::P_PID, child as _, &mut std::mem::zeroed(), flags);
        let is_writing = hidden_files(folder) > 0;
        if is_writing {
            libc::kill(child, signal);
        }
        libc::kill(child, libc::SIGCONT);
        is_writing
    }
}

#[test]
fn a_signal_leaves_no_temporary_file() {
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        let (folder, status) = interrupt_writing(signal, libc::SIG_DFL);
        assert_eq!(status.signal(), Some(signal));
        assert_eq!(hidden_files(&folder), 0, "signal {signal}");
    }
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let (folder, status) = interrupt_writing(libc::SIGHUP, libc::SIG_IGN);
    assert!(status.success(), "{status}");
    assert!(folder.read("out.json").starts_with(b"{"));
}

#[test]
fn a_limit_on_the_size_of_files_leaves_the_old_output() {
    let folder = Folder::with(&[("in.ir", &many_functions()), ("out.ir", "precious")]);
    assert!(!limited(&folder, "-f 1", "in.ir -o out.ir").status.success());
    assert_eq!(folder.read("out.ir"), b"precious");
    assert_eq!(hidden_files(&folder), 0);
}

/// An emulator would itself run out.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[test]
fn running_out_of_memory_is_an_error() {
    let folder = Folder::with(&[]);
    let sparse = std::fs::File::create(folder.path().join("huge.ir")).unwrap();
    sparse.set_len(900 << 20).unwrap();
    let output = limited(&folder, "-v 500000", "huge.ir");
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    assert_contains(&String::from_utf8_lossy(&output.stderr), "error: out of memory");
}

#[test]
fn works_where_no_thread_can_be_started() {
    let folder = Folder::with(&[("in.ir", &many_functions()), ("a.test", "RUN: true")]);
    // No system has room for such a stack.
    let stack = (1_u64 << 60).to_string();
    let run = |arguments| folder.command(arguments).env("RUST_MIN_STACK", &stack).output().unwrap();
    for arguments in [
        "in.ir -O2",
        "in.ir -O2 -threads=1",
        "in.ir -O2 -threads=1 -report=out.html -entry=f0 -- 1",
        "in.ir -O2 -report=out.html -entry=f0 -- 1",
        "test a.test -threads=1",
    ] {
        let output = run(arguments);
        assert!(output.status.success(), "{arguments}: {output:?}");
    }
    let output = run("in.ir -O2 -threads=2");
    assert_eq!(output.status.code(), Some(1));
    assert_contains(&String::from_utf8_lossy(&output.stderr), "help: `-threads=1`");
}

#[test]
fn any_number_of_threads_may_be_asked_for() {
    let folder = Folder::with(&[("in.ir", &many_functions())]);
    assert!(folder.run("in.ir -O2 -threads=4000000000", 0) == folder.run("in.ir -O2", 0));
}
