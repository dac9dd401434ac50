//! Finding the host's C functions, and standing in for those that leave or outlive a program's frames.

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::long_jump::{Setjmp, longjmp};
use super::{exit, keys, signals, thread_end, threads, trace_hints};
use crate::exec::system::CppLibrary;
use crate::{Error, Result};

pub(super) const MATHS_LIBRARY: &str =
    if cfg!(target_os = "macos") { "libSystem.B.dylib" } else { "libm.so.6" };

static DSO_HANDLE: usize = 0;

/// The shared libraries in which declarations are looked up. They are never unloaded.
#[derive(Clone, Default)]
pub(crate) struct Libraries {
    handles: Vec<usize>,
    /// A handle that has all the libraries of a link line in their order, C's too.
    link_line: Option<usize>,
    /// While that is expected: the names that must wait for it.
    withheld: Option<FxHashSet<String>>,
    /// That of the C++ library, which comes after C's.
    cpp: Option<usize>,
}

impl Libraries {
    /// What to do about a symbol that is not found.
    pub const ADVICE: &str = "add the file that defines it, or a library with `-dlopen`";

    pub fn add(&mut self, path: &Path) -> Result<()> {
        let fail = |why: String| cannot_open(path, &why);
        self.handles.push(open_with(&as_for_dlopen(path), libc::RTLD_NOW).map_err(fail)?);
        Ok(())
    }

    /// If it cannot be opened, its symbols are reported as undefined.
    pub fn add_cpp(&mut self, library: CppLibrary) {
        // A link line has it in its place, where it can use what the program defines.
        if self.cpp.is_none() && !self.expects_link_line() {
            self.cpp = open_with(Path::new(library.name()), libc::RTLD_NOW).ok();
        }
    }

    pub fn expects_link_line(&self) -> bool {
        self.withheld.is_some()
    }

    /// The system's library of this name, if the process has it already.
    pub(super) fn loaded(name: &str) -> Option<Self> {
        let handle = open_with(Path::new(name), libc::RTLD_NOW | libc::RTLD_NOLOAD).ok()?;
        Some(Self { handles: vec![handle], ..Self::default() })
    }

    /// Until the link line is there, finds none of these names.
    #[cfg(target_env = "gnu")]
    pub fn expect_link_line(&mut self, names: Vec<String>) {
        self.withheld = Some(names.into_iter().collect());
    }

    #[cfg(target_env = "gnu")]
    pub fn set_link_line(&mut self, handle: usize) {
        self.link_line = Some(handle);
        self.withheld = None;
    }

    pub fn is_empty(&self) -> bool {
        self.handles.is_empty() && self.link_line.is_none() && self.withheld.is_none()
    }

    /// Finds what `.symver` asks for.
    #[cfg(target_env = "gnu")]
    fn find_version(&self, name: &str, version: &str) -> Option<usize> {
        let (name, version) = (CString::new(name).ok()?, CString::new(version).ok()?);
        let maths = open_with(Path::new(MATHS_LIBRARY), libc::RTLD_NOW).ok();
        let own = self.link_line.iter().chain(&self.handles).copied();
        own.chain([libc::RTLD_DEFAULT.addr()]).chain(maths).find_map(|handle| {
            // SAFETY: the handle is open, and both names end in a zero.
            let address = unsafe { libc::dlvsym(handle as _, name.as_ptr(), version.as_ptr()) };
            (!address.is_null()).then(|| address.expose_provenance())
        })
    }

    /// Looks in the order of a link line: the libraries themselves, C's, and then what they depend on.
    pub fn find(&self, name: &str) -> Option<usize> {
        #[cfg(target_env = "gnu")]
        if let Some((name, version)) = name.split_once('@') {
            return stand_in(name).or_else(|| self.find_version(name, version.trim_matches('@')));
        }
        let c_name = CString::new(name).ok()?;
        let look_from = |handle: usize| {
            // SAFETY: the handle is open, and the name ends in a zero.
            let address = unsafe { libc::dlsym(handle as *mut c_void, c_name.as_ptr()) };
            (!address.is_null()).then(|| address.expose_provenance())
        };
        if self.withheld.as_ref().is_some_and(|names| names.contains(name)) {
            return stand_in(name);
        }
        let in_c = || {
            let maths = || open_with(Path::new(MATHS_LIBRARY), libc::RTLD_NOW).ok();
            let in_cpp = || look_from(self.cpp?);
            look_from(libc::RTLD_DEFAULT.addr())
                .or_else(in_cpp)
                .or_else(|| look_from(maths()?))
                .or_else(|| look_from(atomics_library(name)?))
        };
        stand_in(name).or_else(|| self.link_line.and_then(look_from)).or_else(|| {
            let found: Vec<_> =
                self.handles.iter().filter_map(|&it| Some((it, look_from(it)?))).collect();
            let otherwise = in_c().or(found.first().map(|&(_, address)| address));
            // Asking where an address is takes time for each symbol there, so it needs a reason.
            if found.iter().all(|&(_, address)| Some(address) == otherwise) {
                return otherwise;
            }
            let own =
                found.into_iter().find(|&(handle, address)| library_at(address) == Some(handle));
            own.map(|(_, address)| address).or(otherwise)
        })
    }
}

/// The library with the atomic operations that a compiler does not do in line, if `name` may be one.
fn atomics_library(name: &str) -> Option<usize> {
    let open = || open_with(Path::new("libatomic.so.1"), libc::RTLD_NOW).ok();
    name.starts_with("__atomic_").then(open)?
}

pub(super) fn cannot_open(path: &Path, why: &str) -> Error {
    Error::new(format!("cannot open the library `{}`: {why}", path.display()))
}

/// A bare file name means a file here if there is one, and else one of the system's.
pub(super) fn as_for_dlopen(path: &Path) -> PathBuf {
    Some(Path::new(".").join(path)).filter(|nearby| nearby.exists()).unwrap_or(path.to_owned())
}

/// Gives the handle, or the loader's message.
pub(super) fn open_with(path: &Path, flags: c_int) -> Result<usize, String> {
    let name = CString::new(path.as_os_str().as_encoded_bytes()).map_err(|_| "a bad name")?;
    // SAFETY: the name ends in a zero, and `dlerror` gives a string or null.
    unsafe {
        match libc::dlopen(name.as_ptr(), flags).expose_provenance() {
            0 => Err(libc::dlerror()
                .as_ref()
                .map_or("".into(), |it| CStr::from_ptr(it).to_string_lossy().into())),
            handle => Ok(handle),
        }
    }
}

/// The handle of the library that holds `address`.
fn library_at(address: usize) -> Option<usize> {
    // SAFETY: zeros are a valid description, and `dladdr` fills in a name if it succeeds.
    let name = unsafe {
        let mut found = std::mem::zeroed::<libc::Dl_info>();
        let is_found = libc::dladdr(address as *const c_void, &raw mut found) != 0;
        is_found.then(|| CStr::from_ptr(found.dli_fname))?
    };
    open_with(Path::new(OsStr::from_bytes(name.to_bytes())), libc::RTLD_NOW | libc::RTLD_NOLOAD)
        .ok()
}

fn stand_in(name: &str) -> Option<usize> {
    let function = match name {
        "_setjmp" => return Some(Setjmp::Plain.address()),
        "setjmp" => return Some(Setjmp::Bsd.address()),
        "sigsetjmp" | "__sigsetjmp" => return Some(Setjmp::WithSignals.address()),
        "longjmp" | "_longjmp" | "siglongjmp" | "__longjmp_chk" => longjmp as *const (),
        "dlsym" => dlsym as *const (),
        "irtool_position" => trace_hints::position as *const (),
        "irtool_promote" => trace_hints::promote as *const (),
        "irtool_freeze" => trace_hints::freeze as *const (),
        "irtool_thaw" => trace_hints::thaw as *const (),
        "sigaction" => signals::sigaction as *const (),
        "signal" => signals::signal as *const (),
        "exit" => exit::exit as *const (),
        "atexit" => exit::atexit as *const (),
        "__cxa_atexit" => exit::atexit_with as *const (),
        // C++ only passes its address to the function above.
        "__dso_handle" => std::ptr::from_ref(&DSO_HANDLE).cast(),
        "__cxa_thread_atexit" | "__cxa_thread_atexit_impl" | "_tlv_atexit" => {
            thread_end::thread_atexit as *const ()
        }
        #[cfg(target_env = "gnu")]
        "on_exit" => exit::on_exit as *const (),
        #[cfg(target_os = "linux")]
        "at_quick_exit" | "__cxa_at_quick_exit" => exit::at_quick_exit as *const (),
        "pthread_atfork" => exit::pthread_atfork as *const (),
        "pthread_key_create" => keys::create as *const (),
        "tss_create" if cfg!(target_os = "linux") => keys::tss_create as *const (),
        "pthread_key_delete" | "tss_delete" => keys::delete as *const (),
        "pthread_join" => threads::pthread_join as *const (),
        "thrd_join" if cfg!(target_os = "linux") => threads::thrd_join as *const (),
        "pthread_create" => threads::pthread_create as *const (),
        "thrd_create" if cfg!(target_os = "linux") => threads::thrd_create as *const (),
        "pthread_exit" | "thrd_exit" => threads::pthread_exit as *const (),
        "pthread_cancel" | "__pthread_register_cancel" => threads::refuse_cancellation as *const (),
        #[cfg(all(target_arch = "x86_64", target_env = "gnu"))]
        "__cpu_model" | "__cpu_indicator_init" => super::cpu_model::in_libgcc(name)?,
        #[cfg(all(target_arch = "x86_64", target_env = "gnu"))]
        "__cpu_features2" => super::cpu_model::more_features(),
        // A child that shared our stack would overwrite the engine's frames.
        "vfork" => libc::fork as *const (),
        // SAFETY: this only gives the address, which macOS does not promise to `dlsym`.
        #[cfg(target_os = "macos")]
        "environ" => unsafe { libc::_NSGetEnviron() as *const () },
        _ => return None,
    };
    Some(function.expose_provenance())
}

/// A function that is looked up in the whole process must be the one that a declaration would get.
unsafe extern "C" fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void {
    let is_everywhere = [libc::RTLD_DEFAULT, libc::RTLD_NEXT].contains(&handle);
    // SAFETY: the arguments are the program's own.
    unsafe {
        let text = CStr::from_ptr(name).to_str().ok().filter(|_| is_everywhere);
        let ours = text.and_then(stand_in);
        ours.map_or_else(|| libc::dlsym(handle, name), |address| address as *mut c_void)
    }
}

pub(crate) fn flush_c_streams() {
    unsafe extern "C" {
        #[cfg_attr(target_os = "macos", link_name = "__stdoutp")]
        static mut stdout: *mut libc::FILE;
    }
    // Flushing all takes each stream's lock, which a thread holds while it waits for input. C's `exit`
    // takes none, and sees to the rest.
    // SAFETY: a null stream means all of them.
    unsafe { libc::fflush(if threads::are_any_running() { stdout } else { std::ptr::null_mut() }) };
}

/// C's `environ`.
pub(crate) fn environment() -> Option<u64> {
    // SAFETY: the C library's `environ` is a pointer.
    Libraries::default().find("environ").map(|address| unsafe { *(address as *const u64) })
}
