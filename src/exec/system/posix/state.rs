//! The state of a thread that the engine shares with the program: `errno`, and the floating-point
//! environment.

use std::ffi::c_int;

#[cfg(target_os = "linux")]
pub(super) use libc::__errno_location as errno_location;
#[cfg(target_os = "macos")]
pub(super) use libc::__error as errno_location;

use super::glue::FloatEnvironment;

/// Runs work of the engine's own. Even waiting for a lock may set `errno`.
#[inline]
pub(crate) fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    let before = errno();
    let result = work();
    set_errno(before);
    result
}

fn errno() -> c_int {
    // SAFETY: this is the place of the thread's own `errno`.
    unsafe { *errno_location() }
}

pub(crate) fn set_errno(value: c_int) {
    // SAFETY: as above.
    unsafe { *errno_location() = value };
}

/// What the program gets back when this is dropped.
pub(crate) struct ProgramState {
    errno: c_int,
    floats: FloatEnvironment,
}

impl ProgramState {
    pub fn set_aside() -> Self {
        Self { errno: errno(), floats: FloatEnvironment::DEFAULT.install() }
    }
}

impl Drop for ProgramState {
    fn drop(&mut self) {
        self.floats.install();
        set_errno(self.errno);
    }
}

/// Runs `program` from the default floating-point environment, and then gives the host its own back. Unlike
/// [`ProgramState`], this includes what only C uses, such as the x87's.
pub(crate) fn keeping_float_environment<T>(program: impl FnOnce() -> T) -> T {
    /// Larger than any host's `fenv_t`.
    type Environment = [u64; 8];
    unsafe extern "C" {
        fn fegetenv(environment: *mut Environment) -> c_int;
        fn fesetenv(environment: *const Environment) -> c_int;
    }
    let mut environment = Environment::default();
    // SAFETY: there is room, and what is set is what was got.
    unsafe {
        fegetenv(&raw mut environment);
        FloatEnvironment::DEFAULT.install();
        let outcome = program();
        fesetenv(&raw const environment);
        outcome
    }
}

#[cfg(test)]
mod tests {
    use std::io::Error;

    #[test]
    fn compiling_keeps_errno() {
        super::set_errno(7);
        crate::exec::system::aside(|| std::fs::metadata("")).unwrap_err();
        assert_eq!(Error::last_os_error().raw_os_error(), Some(7));
    }
}
