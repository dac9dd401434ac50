//! `setjmp` and `longjmp`, across machine code, C and the interpreters.

use std::{mem, ptr};

use super::{glue, landing};
use crate::exec::system::Unwind;

/// What we keep in a program's `jmp_buf`. It fits Apple's, which is the smallest and least aligned.
#[repr(C, packed(4))]
pub(crate) struct JumpBuffer {
    /// Machine registers, or an interpreter's [`Resume`]. First, where `glue::setjmp` writes them.
    state: [usize; glue::JUMP_WORDS],
    /// The `catch` around the machine code that called `setjmp`; zero for an interpreter.
    landing: usize,
    /// The blocked signals, if they are to be restored.
    signals: Option<u64>,
}

const _: () = assert!(size_of::<JumpBuffer>() <= 192);

/// Where an interpreter goes on: first a number that identifies the run, then its own affair.
pub(crate) type Resume = [usize; 4];

impl JumpBuffer {
    /// Does `setjmp` for an interpreter. `args` are the call's.
    ///
    /// # Safety
    /// The first argument must point to a `jmp_buf`.
    pub unsafe fn set_by_interpreter(args: [u64; 2], kind: Setjmp, resume: Resume) {
        let mut state = [0; glue::JUMP_WORDS];
        state[..resume.len()].copy_from_slice(&resume);
        let is_asked = kind == Setjmp::WithSignals && args[1] as i32 != 0;
        let signals = (is_asked || kind == Setjmp::Bsd).then(blocked_signals);
        // SAFETY: the caller promises room.
        unsafe { (args[0] as *mut Self).write(Self { state, landing: 0, signals }) };
    }

    /// Goes on in the machine code that called `setjmp`, if no Rust frame is in the way.
    ///
    /// # Safety
    /// The function that called `setjmp` must not have returned.
    pub(super) unsafe fn resume_if_native(&self, value: i32) {
        if self.landing == landing::landing_id() + 1 {
            // SAFETY: only machine code and C lie between here and that function. The aligned copy is
            // read in full before the stack pointer leaves it.
            unsafe { glue::long_jump(&{ self.state }, value) }
        }
    }
}

impl Unwind {
    /// If this is a `longjmp` into the interpreter run `run`: where to, and the value for `setjmp`.
    pub fn resume_in(&self, run: usize) -> Option<(Resume, i32)> {
        let Unwind::LongJump(buffer, value) = *self else { return None };
        // SAFETY: the program gave `longjmp` this buffer, which lives as long as its target.
        let buffer = unsafe { &*buffer };
        let resume: Resume = *{ buffer.state }.first_chunk()?;
        (buffer.landing == 0 && resume[0] == run).then_some((resume, value))
    }
}

/// The functions behind the `setjmp` family.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Setjmp {
    Plain,
    /// Always keeps the blocked signals. glibc's header avoids that, and Apple's does not.
    Bsd,
    /// Keeps them if its second argument says so.
    WithSignals,
}

impl Setjmp {
    pub fn address(self) -> usize {
        match self {
            Setjmp::Plain => glue::setjmp as *const () as usize,
            Setjmp::Bsd => glue::bsd_setjmp as *const () as usize,
            Setjmp::WithSignals => glue::sigsetjmp as *const () as usize,
        }
    }

    /// Which of them is at `address`. An interpreter must not call them: its frames are not C's.
    #[inline]
    pub fn at(address: usize) -> Option<Self> {
        [Setjmp::Plain, Setjmp::Bsd, Setjmp::WithSignals]
            .into_iter()
            .find(|kind| kind.address() == address)
    }
}

/// The rest of `setjmp` for machine code, once the registers are saved.
pub(crate) unsafe extern "C" fn finish_setjmp(buffer: *mut JumpBuffer, keep_signals: i32) -> i32 {
    // SAFETY: the program passed a `jmp_buf`.
    unsafe {
        // Off by one, so that it is never zero, even on a thread without a `catch`.
        (&raw mut (*buffer).landing).write_unaligned(landing::landing_id() + 1);
        (&raw mut (*buffer).signals).write_unaligned((keep_signals != 0).then(blocked_signals));
    }
    0
}

pub(super) unsafe extern "C" fn longjmp(buffer: *const JumpBuffer, value: i32) {
    // SAFETY: the program passed a buffer that `setjmp` filled.
    if let Some(signals) = unsafe { (*buffer).signals } {
        block_signals(signals);
    }
    landing::from_c(|| Err(Unwind::LongJump(buffer, if value == 0 { 1 } else { value })))
}

const SIGNALS: i32 = if cfg!(target_os = "macos") { 31 } else { 64 };

/// One bit for each signal. The C library's own set is too large for some of its buffers.
fn blocked_signals() -> u64 {
    // SAFETY: an all-zero set is valid, and the calls touch nothing else.
    unsafe {
        let mut set = mem::zeroed();
        libc::pthread_sigmask(libc::SIG_BLOCK, ptr::null(), &mut set);
        (0..SIGNALS).map(|bit| u64::from(libc::sigismember(&set, bit + 1) == 1) << bit).sum()
    }
}

fn block_signals(signals: u64) {
    // SAFETY: as above.
    unsafe {
        let mut set = mem::zeroed();
        for bit in (0..SIGNALS).filter(|bit| signals >> bit & 1 == 1) {
            libc::sigaddset(&mut set, bit + 1);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &set, ptr::null_mut());
    }
}
