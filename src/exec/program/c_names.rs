//! What an engine must expect of a program that calls certain C functions.

#[derive(Clone, Copy, Default)]
pub(super) struct Habits {
    /// The child of a fork would wait for ever for a helper thread.
    pub may_fork: bool,
    /// It may be called at any moment, or on a small stack of its own. Nothing can be compiled there.
    pub is_called_anywhere: bool,
    pub may_switch_stacks: bool,
}

impl Habits {
    /// Notes that the program uses the C function `name`.
    pub fn note(&mut self, name: &str) {
        self.may_fork |=
            matches!(name, "fork" | "vfork" | "_Fork" | "forkpty" | "daemon" | "clone" | "syscall");
        self.is_called_anywhere |= calls_anywhere(name);
        self.may_switch_stacks |= switches_stacks(name) || name == "clone";
    }
}

/// What a program does by calling the C function `name`, if only machine code can do that.
pub(super) fn needs_machine_code(name: &str) -> Option<&'static str> {
    match name {
        "pthread_create" | "thrd_create" | "clone" => Some("starts threads"),
        _ => switches_stacks(name).then_some("switches stacks"),
    }
}

pub(super) fn calls_anywhere(name: &str) -> bool {
    matches!(name, "sigaction" | "sigset" | "makecontext" | "signal" | "ssignal")
        || matches!(name, "__sysv_signal" | "sysv_signal" | "bsd_signal")
}

fn switches_stacks(name: &str) -> bool {
    matches!(name, "getcontext" | "setcontext" | "makecontext" | "swapcontext")
}
