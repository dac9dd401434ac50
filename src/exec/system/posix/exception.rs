//! How an exception gets past the engine's own frames, which are Rust's and must never be unwound.
//!
//! ```text
//! caller → stub → Rust: an interpreter → landing → callee, which throws
//! ```
//!
//! The unwinder first searches for a handler. A landing's unwind table says that it was called by the
//! stub's caller, so the search skips the Rust frames. Then the unwinder runs the cleanups, and the
//! landing's personality stops it. The exception travels through Rust as [`Unwind::Exception`], and the
//! stub hands it back to the unwinder.
//!
//! A landing that the host called has no such caller. It is the last handler, and makes an error.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_void};

use super::{Libraries, glue, landing};
use crate::exec::system::{CppLibrary, Unwind};
use crate::{Error, ErrorKind};

/// The registers that a call must keep and the return address, as the glue of a stub has saved them.
#[repr(C)]
pub(super) struct Caller([usize; glue::CALLER_WORDS]);

/// For the unwinder, the stack ends at these two, as their return address is zero.
pub(super) static HOST: Caller = Caller([0; _]);
pub(super) static NOBODY: Caller = Caller([0; _]);

thread_local! {
    /// On whose behalf Rust code is running.
    static CALLER: Cell<*const Caller> = const { Cell::new(&NOBODY) };
}

#[inline]
pub(super) fn caller() -> *const Caller {
    CALLER.get()
}

/// Runs `work`, whose calls pass their exceptions on to `caller`.
#[inline]
pub(super) fn on_behalf_of<T>(caller: *const Caller, work: impl FnOnce() -> T) -> T {
    let outer = CALLER.replace(caller);
    let outcome = work();
    CALLER.set(outer);
    outcome
}

/// The start of every exception, as the Itanium C++ ABI lays it out.
#[repr(C, align(16))]
struct Header {
    class: u64,
    cleanup: usize,
    private: [usize; 2],
}

type Stop = unsafe extern "C" fn(c_int, c_int, u64, *mut Header, *mut c_void, usize) -> c_int;

unsafe extern "C" {
    fn _Unwind_GetGR(frame: *mut c_void, register: c_int) -> usize;
}

unsafe extern "C-unwind" {
    pub(super) fn _Unwind_Resume(exception: usize) -> !;
    fn _Unwind_ForcedUnwind(exception: *mut Header, stop: Stop, argument: usize) -> c_int;
}

const SEARCH_PHASE: c_int = 1;
const HANDLER_FRAME: c_int = 4;
const END_OF_STACK: c_int = 16;
const NO_REASON: c_int = 0;
const HANDLER_FOUND: c_int = 6;
const CONTINUE_UNWIND: c_int = 8;

/// That of a landing's frame.
pub(super) unsafe extern "C" fn personality(
    _version: c_int,
    actions: c_int,
    class: u64,
    exception: usize,
    frame: *mut c_void,
) -> c_int {
    // SAFETY: the glue keeps the landing in that register. While cleanups run, it is the innermost one,
    // and the frames down to here are the unwinder's and the program's.
    unsafe {
        let (caller, catches) = landing::describe(_Unwind_GetGR(frame, glue::LANDING_REGISTER));
        let is_last = [&raw const HOST, &raw const NOBODY].contains(&caller);
        if actions & SEARCH_PHASE != 0 {
            if std::ptr::eq(caller, &HOST) && catches { HANDLER_FOUND } else { CONTINUE_UNWIND }
        } else if actions & HANDLER_FRAME != 0 {
            let error = uncaught(class, exception);
            landing::raise(error.into())
        } else if is_last {
            CONTINUE_UNWIND
        } else {
            landing::raise(Unwind::Exception(exception))
        }
    }
}

/// Ends an exception of C++. Another language's is leaked: Rust's would abort if it were deleted.
unsafe fn uncaught(class: u64, exception: usize) -> Error {
    let is_cpp = class.to_be_bytes()[4..7] == *b"C++";
    // SAFETY: the class says whose it is.
    let name = is_cpp.then(|| unsafe { catch_in_cpp(class, exception) }).flatten();
    let message = match name {
        Some(name) => format!("uncaught exception of type `{name}`"),
        None => "uncaught exception".to_owned(),
    };
    Error::new(message).with_kind(ErrorKind::Exception)
}

/// Does what `catch (...) {}` does, and gives the name of the type.
unsafe fn catch_in_cpp(class: u64, exception: usize) -> Option<String> {
    type Demangle = extern "C" fn(*const c_char, usize, usize, usize) -> *mut c_char;
    /// The start of a `std::type_info`.
    #[repr(C)]
    struct TypeInfo(usize, *const c_char);

    let is_gnu = class.to_be_bytes().starts_with(b"GNU");
    let library =
        Libraries::loaded(if is_gnu { CppLibrary::Gnu } else { CppLibrary::Llvm }.name())?;
    let names =
        ["__cxa_begin_catch", "__cxa_current_exception_type", "__cxa_demangle", "__cxa_end_catch"];
    let [begin, current_type, demangle, end] = names.map(|name| library.find(name));
    // SAFETY: the C++ ABI gives the functions these signatures. A name may start with `*`.
    unsafe {
        let begin = std::mem::transmute::<usize, extern "C" fn(usize) -> usize>(begin?);
        let current_type =
            std::mem::transmute::<usize, extern "C" fn() -> *const TypeInfo>(current_type?);
        let demangle = std::mem::transmute::<usize, Demangle>(demangle?);
        let end = std::mem::transmute::<usize, extern "C" fn()>(end?);
        begin(exception);
        let mangled = (*current_type()).1;
        let text = demangle(mangled.add(usize::from(*mangled as u8 == b'*')), 0, 0, 0);
        end();
        let name = text.as_ref().map(|text| CStr::from_ptr(text).to_string_lossy().into_owned());
        libc::free(text.cast());
        name
    }
}

/// Runs the cleanups of all the program's frames on this thread, and then `finish` with `argument`.
///
/// # Safety
/// The caller must be the program, and `finish` must not return.
pub(super) unsafe fn unwind_thread(finish: extern "C" fn(usize), argument: usize) {
    #[repr(C)]
    struct Forced(Header, extern "C" fn(usize));

    unsafe extern "C" fn stop(
        _version: c_int,
        actions: c_int,
        _class: u64,
        exception: *mut Header,
        _frame: *mut c_void,
        argument: usize,
    ) -> c_int {
        if actions & END_OF_STACK != 0 {
            // SAFETY: it is the box from below, and the unwinder is done with it.
            let Forced(_, finish) = *unsafe { Box::from_raw(exception.cast()) };
            finish(argument);
        }
        NO_REASON
    }
    let header = Header { class: 0, cleanup: 0, private: [0; 2] };
    // SAFETY: the exception outlives the frames that it leaves, and this one owns nothing.
    unsafe {
        _Unwind_ForcedUnwind(Box::into_raw(Box::new(Forced(header, finish))).cast(), stop, argument)
    };
}
