//! Finding the host's C functions, and standing in for those that leave or outlive a program's frames.

use std::ffi::{CStr, CString, c_int, c_void};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use super::long_jump::{Setjmp, longjmp};
use super::stack::MachineStack;
use super::unwind::{self, Activity, Unwind};
use super::{Runtime, lock};
use crate::{Error, ErrorKind, Result};

/// The shared libraries in which declarations are looked up. They are never unloaded.
pub(super) struct Libraries(Vec<usize>);

impl Libraries {
    pub fn open(paths: &[PathBuf]) -> Result<Self> {
        // A bare file name means a file here if there is one, and else one of the system's.
        let nearby = |path: &PathBuf| Some(Path::new(".").join(path)).filter(|path| path.exists());
        let handles = paths.iter().map(|path| open(nearby(path).as_ref().unwrap_or(path)));
        handles.collect::<Result<_>>().map(Self)
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        let c_name = CString::new(name).ok()?;
        let look_in = |handle: usize| {
            // SAFETY: the handle is open, and the name ends in a zero.
            let address = unsafe { libc::dlsym(handle as *mut c_void, c_name.as_ptr()) };
            (!address.is_null()).then(|| address.expose_provenance())
        };
        stand_in(name)
            .or_else(|| self.0.iter().copied().chain([libc::RTLD_DEFAULT.addr()]).find_map(look_in))
            .or_else(|| look_in(open(Path::new("libm.so.6")).ok()?))
    }
}

fn open(path: &Path) -> Result<usize> {
    let fail =
        |why: &str| Error::new(format!("cannot open the library `{}`: {why}", path.display()));
    let name = CString::new(path.as_os_str().as_encoded_bytes()).map_err(|_| fail("a bad name"))?;
    // SAFETY: the name ends in a zero, and `dlerror` gives a string after a failure.
    unsafe {
        match libc::dlopen(name.as_ptr(), libc::RTLD_NOW).expose_provenance() {
            0 => Err(fail(&CStr::from_ptr(libc::dlerror()).to_string_lossy())),
            handle => Ok(handle),
        }
    }
}

/// What a program does by calling the C function `name`, if only machine code can do that.
pub(super) fn needs_machine_code(name: &str) -> Option<&'static str> {
    match name {
        "pthread_create" | "thrd_create" | "clone" => Some("starts threads"),
        "getcontext" | "setcontext" | "makecontext" | "swapcontext" => Some("switches stacks"),
        _ => None,
    }
}

/// Whether the C function `name` lets a signal call the program at any moment.
pub(super) fn installs_handler(name: &str) -> bool {
    matches!(name, "signal" | "sigaction" | "__sysv_signal")
}

/// Whether the C function `name` may return in a child process.
pub(super) fn forks(name: &str) -> bool {
    matches!(name, "fork" | "vfork" | "_Fork" | "forkpty" | "daemon" | "clone" | "syscall")
}

fn stand_in(name: &str) -> Option<usize> {
    let function = match name {
        "setjmp" | "_setjmp" => return Some(Setjmp::Plain.address()),
        "sigsetjmp" | "__sigsetjmp" => return Some(Setjmp::WithSignals.address()),
        "longjmp" | "_longjmp" | "siglongjmp" | "__longjmp_chk" => longjmp as *const (),
        "exit" => exit as *const (),
        "atexit" => atexit as *const (),
        "__cxa_atexit" => atexit_with as *const (),
        "pthread_create" => pthread_create as *const (),
        "pthread_exit" => pthread_exit as *const (),
        // A child that shared our stack would overwrite the engine's frames.
        "vfork" => libc::fork as *const (),
        _ => return None,
    };
    Some(function.expose_provenance())
}

fn running() -> Option<&'static Runtime> {
    // SAFETY: an engine outlives every call into it and every thread that it started.
    unwind::activity().map(|activity| unsafe { &*activity.runtime })
}

/// The handlers run first, while the frames that they may point into still live.
extern "C" fn exit(status: c_int) {
    unwind::from_c(|| {
        running().map_or(Ok(()), Runtime::run_exit_handlers)?;
        let error = Error::new(format!("the program exited with status {status}"));
        Err(error.with_kind(ErrorKind::Exit(status)).into())
    })
}

extern "C" fn atexit(handler: usize) -> c_int {
    atexit_with(handler, 0)
}

extern "C" fn atexit_with(handler: usize, argument: usize) -> c_int {
    let Some(runtime) = running() else { return -1 };
    lock(&runtime.exit_handlers).push((handler, argument));
    0
}

struct ThreadStart {
    runtime: &'static Runtime,
    stack: MachineStack,
    routine: extern "C" fn(usize) -> usize,
    argument: usize,
}

/// Starts the thread on a stack of ours, so that traps and overflow work there too.
unsafe extern "C" fn pthread_create(
    thread: *mut libc::pthread_t,
    attributes: *const libc::pthread_attr_t,
    routine: extern "C" fn(usize) -> usize,
    argument: usize,
) -> c_int {
    let (Some(runtime), Ok(stack)) = (running(), MachineStack::new()) else { return libc::EAGAIN };
    let start = Box::into_raw(Box::new(ThreadStart { runtime, stack, routine, argument }));
    runtime.threads.fetch_add(1, Ordering::SeqCst);
    // SAFETY: the first two arguments are the program's own, and `run_thread` takes over the box.
    let status = unsafe { libc::pthread_create(thread, attributes, run_thread, start.cast()) };
    if status != 0 {
        runtime.threads.fetch_sub(1, Ordering::SeqCst);
        // SAFETY: no thread took it over.
        drop(unsafe { Box::from_raw(start) });
    }
    status
}

extern "C" fn run_thread(start: *mut c_void) -> *mut c_void {
    // SAFETY: `pthread_create` made this box for us.
    let start = unsafe { Box::from_raw(start.cast::<ThreadStart>()) };
    let activity =
        Activity { runtime: start.runtime, stack: start.stack.bounds(), is_caller: false };
    let result = match unwind::enter(activity, || Ok((start.routine)(start.argument))) {
        Ok(result) | Err(Unwind::ThreadExit(result)) => result,
        Err(other) => unwind::fatal(&other.into_error()),
    };
    start.runtime.threads.fetch_sub(1, Ordering::SeqCst);
    result as *mut c_void
}

extern "C" fn pthread_exit(result: usize) {
    unwind::from_c(|| {
        // When the first thread leaves this way, the program lasts until the others have ended.
        if let Some(runtime) =
            running().filter(|_| unwind::activity().is_some_and(|it| it.is_caller))
        {
            while runtime.has_threads() {
                std::thread::sleep(std::time::Duration::from_millis(1));
            }
            runtime.run_exit_handlers()?;
        }
        Err(Unwind::ThreadExit(result))
    })
}

pub(super) fn flush_c_streams() {
    // SAFETY: a null stream means all of them.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

/// C's `environ`.
pub(crate) fn environment() -> u64 {
    // SAFETY: the C library's `environ` is a pointer.
    Libraries(Vec::new()).find("environ").map_or(0, |address| unsafe { *(address as *const u64) })
}
