//! Where a thread was when a signal stopped it.
//!
//! Each function here is unsafe for one reason: `context` must be a handler's third argument. On a
//! damaged stack, [`caller`] may fault.

use std::ffi::{c_int, c_void};

/// The address of the instruction.
pub unsafe fn pc(context: *mut c_void) -> usize {
    // SAFETY: see the top of the file.
    unsafe { registers(context).0 }
}

/// The first return address that `is_wanted`. `address` is the one that was bad.
pub unsafe fn caller(
    context: *mut c_void,
    address: Option<usize>,
    is_wanted: fn(usize) -> bool,
) -> Option<usize> {
    // SAFETY: see the top of the file.
    let (pc, link) = unsafe { registers(context) };
    if address == Some(pc) {
        // SAFETY: as above.
        unsafe { return_address(pc, link) }
    } else {
        // The instruction itself is among them.
        first_unwound(is_wanted).filter(|&first| first != pc)
    }
}

/// The program counter, and the register that leads to the return address just after a call.
unsafe fn registers(context: *mut c_void) -> (usize, usize) {
    // SAFETY: see the top of the file.
    let state = unsafe { &(*context.cast::<libc::ucontext_t>()).uc_mcontext };
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    let (pc, link) = (state.gregs[libc::REG_RIP as usize], state.gregs[libc::REG_RSP as usize]);
    #[cfg(all(target_os = "linux", target_arch = "aarch64"))]
    let (pc, link) = (state.pc, state.regs[30]);
    #[cfg(target_os = "macos")]
    // SAFETY: there, the context points to the registers.
    let (pc, link) = unsafe { ((**state).__ss.__pc, (**state).__ss.__lr) };
    (pc as usize, link as usize)
}

/// Where the call that led to the bad address `pc` would return, unless it was a return that led there.
unsafe fn return_address(pc: usize, link: usize) -> Option<usize> {
    if cfg!(target_arch = "aarch64") {
        return (link != pc).then_some(link);
    }
    // SAFETY: `link` is the stack pointer. If what is there is no address of code, this faults.
    unsafe {
        let [popped, top] = (link as *const usize).sub(1).cast::<[usize; 2]>().read_unaligned();
        // Null is often on the stack by chance, and then `call` with a register must come before `top`.
        let follows_call =
            || matches!(*(top.wrapping_sub(2) as *const [u8; 2]), [0xff, 0xd0..0xd8]);
        (popped != pc || follows_call()).then_some(top)
    }
}

/// Walks up the stack, from the handler on, with the unwinder that Rust's panics use.
fn first_unwound(is_wanted: fn(usize) -> bool) -> Option<usize> {
    /// A damaged stack may lead round in a circle.
    const MAX_FRAMES: usize = 1 << 22;
    const GO_ON: c_int = 0;
    const STOP: c_int = 4;
    struct Walk {
        is_wanted: fn(usize) -> bool,
        found: Option<usize>,
        frames: usize,
    }
    type Visit = extern "C" fn(frame: *mut c_void, walk: *mut c_void) -> c_int;
    unsafe extern "C" {
        fn _Unwind_Backtrace(visit: Visit, walk: *mut c_void) -> c_int;
        fn _Unwind_GetIP(frame: *mut c_void) -> usize;
    }
    extern "C" fn visit(frame: *mut c_void, walk: *mut c_void) -> c_int {
        // SAFETY: the unwinder gives its own frame, and our `Walk`.
        let (walk, address) = unsafe { (&mut *walk.cast::<Walk>(), _Unwind_GetIP(frame)) };
        walk.found = (walk.is_wanted)(address).then_some(address);
        walk.frames += 1;
        if walk.found.is_none() && walk.frames < MAX_FRAMES { GO_ON } else { STOP }
    }
    let mut walk = Walk { is_wanted, found: None, frames: 0 };
    // SAFETY: `visit` takes a `Walk`.
    unsafe { _Unwind_Backtrace(visit, (&raw mut walk).cast()) };
    walk.found
}
