//! The system layer on Linux and on Apple silicon.

mod arena;
mod backtrace;
mod c_library;
mod code;
#[cfg(all(target_arch = "x86_64", target_env = "gnu"))]
mod cpu_model;
mod debugger;
mod exception;
mod exit;
#[cfg(target_env = "gnu")]
mod exports;
mod fork;
mod free_ranges;
#[cfg_attr(target_arch = "x86_64", path = "glue/x64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "glue/a64.rs")]
mod glue;
mod held_signals;
mod keys;
mod landing;
pub(crate) mod long_jump;
mod pages;
mod processes;
mod signals;
mod stack;
mod state;
mod stub;
mod thread_end;
mod threads;
mod thunk;
mod trace_hints;
mod unwind_groups;
mod unwind_table;
mod visit;
mod words;

pub(super) use backtrace::add_all_frames;
pub(crate) use c_library::{Libraries, environment, flush_c_streams};
pub(crate) use code::{Code, enable_unwinding, with_code_at};
#[cfg(target_env = "gnu")]
pub(crate) use exports::open_for_program;
pub(super) use fork::NoFork;
pub(crate) use fork::give_way_to_fork;
pub(crate) use held_signals::{has_signal_handlers, holding_signals, releasing_signals};
pub(super) use landing::{SPARE_ROOM, call, call_catching, has_argument_room};
pub(crate) use landing::{
    call_in_registers, call_with_words, calling_glue, catch, depth, enter, is_inside,
    returns_from_call,
};
pub(crate) use pages::Pages;
pub(crate) use processes::{register, unregister};
pub(super) use state::{ProgramState, keeping_errno};
pub(crate) use state::{keeping_float_environment, set_errno};
pub(crate) use stub::{Stub, Unowned};
pub(crate) use thread_end::forget_thread_destructors;
pub(super) use thread_end::{release_table_at_thread_end, run_thread_destructors};
pub(crate) use threads::enter_by_address;
pub(crate) use thunk::{InRegisters, thunk};
pub(crate) use unwind_groups::group_unwind_tables;
pub(crate) use visit::{Epoch, Visit, has_room, oldest_other_visit, own_frames, release_stack};
pub(crate) use words::{Arguments, Returned, fits_in_registers};

/// The nanoseconds at the system's last tick, which is much quicker to read than the exact time.
#[inline]
pub(crate) fn rough_time() -> u64 {
    #[cfg(target_os = "linux")]
    use libc::CLOCK_MONOTONIC_COARSE as CLOCK;
    #[cfg(target_os = "macos")]
    use libc::CLOCK_MONOTONIC_RAW_APPROX as CLOCK;
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: this only fills in the time.
    unsafe { libc::clock_gettime(CLOCK, &raw mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// Sets up what must be in place before any program runs.
pub(crate) fn prepare() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| {
        exit::watch_for_exit();
        fork::watch_for_fork();
    });
}
