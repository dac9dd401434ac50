//! Names the function in which the running program crashes. The signal then ends the process.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::fmt;
use std::mem::zeroed;
use std::ptr::null_mut;

use irtool::unstable::{Culprit, culprit, with_running_plugin};

use super::{current_action, die, frames, handle, say, take_last_word};

/// Rust's own second stack is too small for the unwinder.
const STACK_SIZE: usize = 256 << 10;

#[derive(Clone, Copy)]
struct Fault {
    signal: c_int,
    address: Option<usize>,
}

thread_local! {
    /// The fault that this thread is reporting.
    static FIRST: Cell<Option<Fault>> = const { Cell::new(None) };
}

/// Sets the signals up for a program on this thread. It is free to change them.
pub fn prepare_for_program() {
    let stack = Vec::<u8>::with_capacity(STACK_SIZE).leak().as_mut_ptr();
    // SAFETY: zeros are valid settings, and the stack is never freed.
    unsafe {
        let mut second: libc::stack_t = zeroed();
        (second.ss_sp, second.ss_size) = (stack.cast(), STACK_SIZE);
        libc::sigaltstack(&second, null_mut());
        // Rust ignores this signal, but a C program expects to end when its reader has gone.
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
    }
    for signal in [libc::SIGSEGV, libc::SIGBUS] {
        // The search for the function may fault too, and must then come back here.
        handle(signal, on_fault, libc::SA_NODEFER);
    }
}

extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    if let Some(first) = FIRST.get() {
        first.report(None);
    }
    if !gets_details(signal) {
        take_last_word();
        Fault { signal, address: None }.report(None);
    }
    // SAFETY: the system has filled this in.
    let (code, address) = unsafe { ((*info).si_code, (*info).si_addr() as usize) };
    if code <= 0 {
        // Somebody sent the signal, and nothing has faulted.
        die(signal);
    }
    // With any other code, as for an address that no page could have, there is none to show.
    let fault = Fault { signal, address: (code <= 3).then_some(address) };
    take_last_word();
    FIRST.set(Some(fault));
    // SAFETY: this is the handler's context, and the handler never returns.
    fault.report(unsafe {
        culprit(frames::pc(context), |test| frames::caller(context, fault.address, test))
    })
}

/// Whether a handler has its last two arguments. It does not if `signal` was used to put ours back.
fn gets_details(signal: c_int) -> bool {
    current_action(signal).sa_flags as c_int & libc::SA_SIGINFO != 0
}

impl Fault {
    fn report(self, culprit: Option<Culprit>) -> ! {
        with_running_plugin(|plugin| match (plugin, culprit) {
            (Some(plugin), _) => say(format_args!("error: {plugin} crashed: {self}\n")),
            (_, None) => say(format_args!("error: the program crashed: {self}\n")),
            (_, Some(Culprit::Compiler)) => say(format_args!(
                "error: irtool crashed while compiling: {self}\n\
                 help: unless the program has overwritten memory, this is a fault in irtool\n"
            )),
            (_, Some(Culprit::Function { name, location, is_exact, is_trace, is_in_call })) => {
                if let Some((file, line, column)) = location {
                    say(format_args!("{file}:{line}:{column}: "));
                }
                let call = if is_in_call { "a call from " } else { "" };
                let trace = if is_trace { "a trace of " } else { "" };
                say(format_args!("error: the program crashed in {call}{trace}`@{name}`: {self}\n"));
                if location.is_some() && !is_exact {
                    say(format_args!("help: `-engine=interp` tells the instruction\n"));
                }
            }
        });
        die(self.signal)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(if self.signal == libc::SIGBUS {
            "bus error"
        } else {
            "segmentation fault"
        })?;
        self.address.map_or(Ok(()), |address| write!(out, " at address {address:#x}"))
    }
}
