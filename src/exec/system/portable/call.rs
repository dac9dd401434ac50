//! Calls that leave an interpreter: of a host function, a variadic one, or one that takes memory by
//! value. Each takes some of the thread's own stack, whose size is unknown, so deep calls move on to a
//! thread of ours.

use std::cell::Cell;
use std::thread;

use super::Stub;
use crate::Error;
use crate::exec::system::thread_storage::Table;
use crate::exec::system::unwind::without_panic;
use crate::exec::system::{Process, Registers, Unwind, stack_overflow, walk};

/// How much of the caller's stack the calls may take.
const BORROWED: usize = 128 << 10;
const SIZE: usize = 64 << 20;
/// Kept at the end for passes and host functions.
const RESERVE: usize = 1 << 20;

/// What a thread is running.
#[derive(Clone, Copy)]
struct Activity {
    process: usize,
    stack_start: usize,
    is_stack_borrowed: bool,
    depth: usize,
}

thread_local! {
    static ACTIVITY: Cell<Option<Activity>> = const { Cell::new(None) };
}

/// Whether this thread's innermost call from the host is to `process`.
pub(crate) fn is_inside(process: &Process) -> bool {
    ACTIVITY.get().is_some_and(|activity| activity.process == process.id())
}

/// Identifies how deep this thread is in calls: now, and before the innermost of them.
pub(crate) fn depth() -> [usize; 2] {
    ACTIVITY.get().map_or([0; 2], |activity| [activity.depth, activity.depth - 1])
}

pub(crate) fn enter<T>(
    process: &Process,
    work: impl FnOnce() -> Result<T, Unwind>,
) -> Result<T, Unwind> {
    let first =
        Activity { process: 0, stack_start: stack_pointer(), is_stack_borrowed: true, depth: 0 };
    within(Activity { process: process.id(), ..ACTIVITY.get().unwrap_or(first) }, work)
}

fn within<T>(activity: Activity, work: impl FnOnce() -> Result<T, Unwind>) -> Result<T, Unwind> {
    let outer = ACTIVITY.replace(Some(Activity { depth: activity.depth + 1, ..activity }));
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
pub(crate) unsafe fn call(mut address: usize, registers: &mut Registers) -> Result<(), Unwind> {
    let mut answer = || loop {
        let no_function =
            || Error::new(format!("the program called {address:#x}, which is no function"));
        address = Stub::owner_at(address).ok_or_else(no_function)?.answer(registers)?;
        if address == 0 {
            return Ok(());
        }
    };
    let outer = ACTIVITY.get().expect("only a running program calls");
    if !outer.is_stack_borrowed || outer.stack_used() <= BORROWED {
        return within(outer, answer);
    }
    let (table, call_out) = (Table::current(), walk::INNERMOST.get());
    let moved = on_large_stack(|| {
        Table::borrow(table);
        walk::INNERMOST.set(call_out);
        let activity = Activity { stack_start: stack_pointer(), is_stack_borrowed: false, ..outer };
        within(activity, &mut answer)
    });
    moved.unwrap_or_else(|| Err(stack_overflow("a call")))
}

/// How much more than its arguments the stack of a [`Registers`] must hold, for tail calls.
pub(crate) const SPARE_ROOM: u32 = crate::exec::codegen::room::MAX;

/// Whether the stack of a call that is being answered can hold so many `bytes` of arguments.
pub(crate) unsafe fn has_argument_room(_registers: &Registers, bytes: u32) -> bool {
    bytes <= SPARE_ROOM
}

pub(crate) fn returns_from_call(_address: usize) -> bool {
    false
}

/// Does `work` on a new thread, if there can be one, and waits for it.
fn on_large_stack<T>(work: impl FnOnce() -> T) -> Option<T> {
    struct Lent<T>(T);
    // SAFETY: the work and its outcome hold only pointers into the stack of the thread that waits.
    unsafe impl<T> Send for Lent<T> {}

    let work = Lent(work);
    let run = move || Lent({ work }.0());
    thread::scope(|scope| {
        Some(thread::Builder::new().stack_size(SIZE).spawn_scoped(scope, run).ok()?.join().ok()?.0)
    })
}

/// Whether the caller may take `bytes` more of its stack.
pub(crate) fn has_room(bytes: u64) -> bool {
    let used = ACTIVITY.get().map_or(0, Activity::stack_used);
    (SIZE - RESERVE).saturating_sub(used) as u64 > bytes
}

impl Activity {
    fn stack_used(self) -> usize {
        self.stack_start.abs_diff(stack_pointer())
    }
}

fn stack_pointer() -> usize {
    let marker = 0u8;
    (&raw const marker).addr()
}
