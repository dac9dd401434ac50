//! Standing in for `exit`, and for the functions that register handlers for the end or for `fork`.
//!
//! The C library's own lists would outlive an engine. So each engine has its own, and one handler of ours
//! in the library's list runs them.

use std::cell::Cell;
use std::ffi::c_int;
use std::mem::ManuallyDrop;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use super::landing;
use super::processes::{self, Held};
use crate::exec::system::process::{ExitHandler, Handlers};
use crate::exec::system::{Process, Unwind, call_handler, lock};
use crate::{Error, ErrorKind};

/// Whether C's own `exit` is under way.
pub(super) static IS_EXITING: AtomicBool = AtomicBool::new(false);

/// Has the handlers run also when C ends the process by itself, as `errx` does.
pub(super) fn watch_for_exit() {
    extern "C" fn at_real_exit() {
        // The status matters only after `on_exit`, whose own watch comes before this one.
        finish_at_real_exit(libc::EXIT_FAILURE, 0);
    }
    // SAFETY: the handler may run at any time.
    unsafe { libc::atexit(at_real_exit) };
}

extern "C" fn finish_at_real_exit(status: c_int, _: usize) {
    IS_EXITING.store(true, Ordering::Relaxed);
    for_the_c_library(&processes::concerned(), |process| process.finish(status));
}

/// Does `work` for each program, from a handler that the C library has called.
fn for_the_c_library(processes: &[Held], work: impl Fn(&Process) -> Result<(), Unwind>) {
    for process in processes {
        // The library is in the middle of something that cannot be left.
        if let Err(unwind) = landing::enter(process, || work(process)) {
            landing::fatal(&unwind.into_error());
        }
    }
}

/// The handlers run first, while the frames that they may point into still live.
pub(super) extern "C" fn exit(status: c_int) {
    landing::from_c(|| {
        if let Some(process) = processes::current() {
            landing::enter(&process, || process.finish(status))?;
        }
        let error = Error::new(format!("the program exited with status {status}"));
        Err(error.with_kind(ErrorKind::Exit(status)).into())
    })
}

pub(super) extern "C" fn atexit(address: usize) -> c_int {
    atexit_with(address, 0)
}

pub(super) extern "C" fn atexit_with(address: usize, argument: u64) -> c_int {
    register(|handlers| handlers.exit.push(ExitHandler { address, argument, takes_status: false }))
}

/// For the libraries of a link line. What they register while the program runs takes its turn among the
/// program's handlers. What their constructors register comes after all of those.
#[cfg(target_env = "gnu")]
pub(super) unsafe extern "C" fn atexit_for_library(
    address: usize,
    argument: u64,
    library: usize,
) -> c_int {
    unsafe extern "C" {
        fn __cxa_atexit(address: usize, argument: u64, library: usize) -> c_int;
    }
    match landing::running() {
        Some(_) => atexit_with(address, argument),
        // SAFETY: the arguments are the library's own.
        None => unsafe { __cxa_atexit(address, argument, library) },
    }
}

#[cfg(target_env = "gnu")]
pub(super) extern "C" fn on_exit(address: usize, argument: u64) -> c_int {
    unsafe extern "C" {
        #[link_name = "on_exit"]
        fn real_on_exit(handler: extern "C" fn(c_int, usize), argument: usize) -> c_int;
    }
    // Only on demand: unlike `atexit`, this would outlive a shared library that holds irtool.
    static ONCE: Once = Once::new();
    // SAFETY: the handler may run at any time.
    ONCE.call_once(|| _ = unsafe { real_on_exit(finish_at_real_exit, 0) });
    register(|handlers| handlers.exit.push(ExitHandler { address, argument, takes_status: true }))
}

/// `quick_exit` itself is the library's, since it must flush nothing.
#[cfg(target_os = "linux")]
pub(super) extern "C" fn at_quick_exit(address: usize) -> c_int {
    unsafe extern "C" {
        #[link_name = "at_quick_exit"]
        fn real_at_quick_exit(handler: extern "C" fn()) -> c_int;
    }
    extern "C" fn run_all() {
        for_the_c_library(&processes::concerned(), |process| {
            let next = || lock(&process.handlers).quick_exit.pop();
            // SAFETY: the program registered functions without parameters.
            std::iter::from_fn(next).try_for_each(|address| unsafe { call_handler(address, []) })
        });
    }
    static ONCE: Once = Once::new();
    // SAFETY: the handler may run at any time.
    ONCE.call_once(|| _ = unsafe { real_at_quick_exit(run_all) });
    register(|handlers| handlers.quick_exit.push(address))
}

pub(super) extern "C" fn pthread_atfork(before: usize, in_parent: usize, in_child: usize) -> c_int {
    extern "C" fn run_all<const MOMENT: usize>() {
        // Whoever was prepared for the fork is told of its outcome.
        let processes = if MOMENT == 0 {
            processes::concerned()
        } else {
            ManuallyDrop::into_inner(PREPARED.take())
        };
        for_the_c_library(&processes, |process| {
            let mut handlers = lock(&process.handlers).fork.clone();
            if MOMENT == 0 {
                handlers.reverse();
            }
            let mut addresses = handlers.iter().map(|all| all[MOMENT]).filter(|&it| it != 0);
            // SAFETY: the program registered functions without parameters.
            addresses.try_for_each(|address| unsafe { call_handler(address, []) })
        });
        if MOMENT == 0 {
            PREPARED.set(ManuallyDrop::new(processes));
        }
    }
    thread_local! {
        /// With no destructor, it can be used at any time.
        static PREPARED: Cell<ManuallyDrop<Vec<Held>>> = const { Cell::new(ManuallyDrop::new(Vec::new())) };
    }
    static ONCE: Once = Once::new();
    // SAFETY: the handlers may run at any time.
    ONCE.call_once(|| unsafe {
        libc::pthread_atfork(Some(run_all::<0>), Some(run_all::<1>), Some(run_all::<2>));
    });
    match register(|handlers| handlers.fork.push([before, in_parent, in_child])) {
        0 => 0,
        _ => libc::ENOMEM,
    }
}

fn register(add: impl FnOnce(&mut Handlers)) -> c_int {
    let Some(process) = processes::current() else { return -1 };
    add(&mut lock(&process.handlers));
    0
}
