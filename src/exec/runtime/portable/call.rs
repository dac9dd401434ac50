//! Calls that leave an interpreter: of a host function, a variadic one, or one that takes memory by
//! value. Each takes some of the thread's own stack.

use std::cell::Cell;
use std::thread;

use crate::exec::runtime::abi::Registers;
use crate::exec::runtime::unwind::{Activity, Unwind, without_panic};
use crate::ir::Trap;
use crate::{Error, Result};

thread_local! {
    static ACTIVITY: Cell<Option<Activity>> = const { Cell::new(None) };
}

/// What this thread is running, if it came here through [`enter`].
pub(crate) fn activity() -> Option<Activity> {
    ACTIVITY.get()
}

pub(crate) fn enter<T>(
    activity: Activity,
    work: impl FnOnce() -> Result<T, Unwind>,
) -> Result<T, Unwind> {
    let outer = ACTIVITY.replace(Some(activity));
    let outcome = without_panic(work);
    ACTIVITY.set(outer);
    outcome
}

pub(crate) fn catch(work: impl FnOnce()) -> Result<(), Unwind> {
    work();
    Ok(())
}

/// Calls `address` with the arguments in `registers`, and leaves the results there.
///
/// # Safety
/// If a function is there, it must take those arguments.
pub(crate) unsafe fn call(address: usize, registers: &mut Registers) -> Result<(), Unwind> {
    let outer = activity().expect("only a running program calls");
    // SAFETY: an engine outlives every call into it.
    let runtime = unsafe { &*outer.runtime };
    let symbol = runtime.image.symbol_at(address).filter(|&it| runtime.address(it) == address);
    let symbol = symbol.ok_or_else(|| {
        Error::new(format!("the program called {address:#x}, which is no function"))
    })?;
    let mut answer = |stack| {
        let activity = Activity { stack, depth: outer.depth + 1, ..outer };
        enter(activity, || runtime.dispatch(symbol, registers).map(drop))
    };
    if !outer.stack.must_move() {
        return answer(outer.stack);
    }
    on_large_stack(answer).unwrap_or_else(|| Err(runtime.trap(Trap::StackOverflow, symbol, None)))
}

pub(crate) fn returns_from_call(_address: usize) -> bool {
    false
}

/// Does `work` on a new thread, if there can be one, and waits for it.
fn on_large_stack<T>(work: impl FnOnce(StackBounds) -> T) -> Option<T> {
    struct Lent<T>(T);
    // SAFETY: one thread waits while the other works, and a host function may run on any.
    unsafe impl<T> Send for Lent<T> {}

    let work = Lent(work);
    let run = move || Lent({ work }.0(StackBounds::here(false)));
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(MachineStack::SIZE).spawn_scoped(scope, run);
        Some(thread.ok()?.join().ok()?.0)
    })
}

/// The caller's stack, whose size is unknown. Deep calls move on from it to a thread of ours.
pub(crate) struct MachineStack;

#[derive(Clone, Copy)]
pub(crate) struct StackBounds {
    start: usize,
    is_borrowed: bool,
}

impl MachineStack {
    /// How much of the caller's stack the calls may take.
    const BORROWED: usize = 128 << 10;
    const SIZE: usize = 64 << 20;
    /// Kept at the end for passes and host functions.
    const RESERVE: usize = 1 << 20;

    pub fn new() -> Result<Self> {
        Ok(Self)
    }

    pub fn bounds(&self) -> StackBounds {
        StackBounds::here(true)
    }
}

impl StackBounds {
    fn here(is_borrowed: bool) -> Self {
        Self { start: stack_pointer(), is_borrowed }
    }

    fn must_move(self) -> bool {
        self.is_borrowed && self.used() > MachineStack::BORROWED
    }

    /// Whether the caller may take `bytes` more.
    pub fn has_room(self, bytes: u64) -> bool {
        (MachineStack::SIZE - MachineStack::RESERVE).saturating_sub(self.used()) as u64 > bytes
    }

    fn used(self) -> usize {
        self.start.abs_diff(stack_pointer())
    }
}

fn stack_pointer() -> usize {
    let marker = 0u8;
    (&raw const marker).addr()
}
