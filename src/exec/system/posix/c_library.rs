//! Finding the host's C functions, and standing in for those that leave or outlive a program's frames.

use std::ffi::{CStr, CString, c_void};
use std::path::Path;

use super::long_jump::{Setjmp, longjmp};
use super::{exit, threads};
use crate::{Error, Result};

const MATHS_LIBRARY: &str =
    if cfg!(target_os = "macos") { "libSystem.B.dylib" } else { "libm.so.6" };

static DSO_HANDLE: usize = 0;

/// The shared libraries in which declarations are looked up. They are never unloaded.
#[derive(Default)]
pub(crate) struct Libraries(Vec<usize>);

impl Libraries {
    /// What to do about a symbol that is not found.
    pub const ADVICE: &str = "add the file that defines it, or a library with `-dlopen`";

    pub fn add(&mut self, path: &Path) -> Result<()> {
        // A bare file name means a file here if there is one, and else one of the system's.
        let nearby = Path::new(".").join(path);
        open(if nearby.exists() { &nearby } else { path }).map(|handle| self.0.push(handle))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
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
            .or_else(|| look_in(open(Path::new(MATHS_LIBRARY)).ok()?))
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

fn stand_in(name: &str) -> Option<usize> {
    let function = match name {
        "_setjmp" => return Some(Setjmp::Plain.address()),
        "setjmp" => return Some(Setjmp::Bsd.address()),
        "sigsetjmp" | "__sigsetjmp" => return Some(Setjmp::WithSignals.address()),
        "longjmp" | "_longjmp" | "siglongjmp" | "__longjmp_chk" => longjmp as *const (),
        "exit" => exit::exit as *const (),
        "atexit" => exit::atexit as *const (),
        "__cxa_atexit" => exit::atexit_with as *const (),
        // C++ only passes its address to the function above.
        "__dso_handle" => std::ptr::from_ref(&DSO_HANDLE).cast(),
        #[cfg(target_env = "gnu")]
        "on_exit" => exit::on_exit as *const (),
        "pthread_create" => threads::pthread_create as *const (),
        "thrd_create" if cfg!(target_os = "linux") => threads::thrd_create as *const (),
        "pthread_exit" | "thrd_exit" => threads::pthread_exit as *const (),
        "pthread_cancel" | "__pthread_register_cancel" => threads::refuse_cancellation as *const (),
        // A child that shared our stack would overwrite the engine's frames.
        "vfork" => libc::fork as *const (),
        // SAFETY: this only gives the address, which macOS does not promise to `dlsym`.
        #[cfg(target_os = "macos")]
        "environ" => unsafe { libc::_NSGetEnviron() as *const () },
        _ => return None,
    };
    Some(function.expose_provenance())
}

pub(crate) fn flush_c_streams() {
    // SAFETY: a null stream means all of them.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

/// C's `environ`.
pub(crate) fn environment() -> Option<u64> {
    // SAFETY: the C library's `environ` is a pointer.
    Libraries::default().find("environ").map(|address| unsafe { *(address as *const u64) })
}
