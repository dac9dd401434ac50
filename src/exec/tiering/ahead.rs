//! Optimizing and compiling on a second core what the program will probably need soon.
//!
//! The helper only fills the cells that the program's own thread would fill on demand. So nothing but
//! the time depends on how far it gets.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;

use super::Runtime;
use crate::exec::program::Body;
use crate::exec::system::{aside, lock};
use crate::ir::{Function, Op};
use crate::signals::without_signals;

/// A program with fewer values than this compiles too quickly to be worth a thread.
pub(super) const MIN_SIZE: usize = 10_000;

/// In rising order of urgency: a function that is not optimized yet cannot run at all.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Work {
    Compile,
    Optimize,
}

/// By urgency, size and address, so that the largest function comes last, as the longest wait.
type Wishes = BTreeMap<(Work, usize, usize), Arc<Body>>;

#[derive(Default)]
pub(super) struct Ahead {
    has_helper: AtomicBool,
    wishes: Mutex<Wishes>,
    changed: Condvar,
}

impl Runtime {
    /// Runs `program`, which must not panic, with a helper beside it.
    pub(super) fn with_helper<T>(&self, program: impl FnOnce() -> T) -> T {
        let ahead = &self.ahead;
        if crate::parallel::threads() < 2 || ahead.has_helper.swap(true, Ordering::Relaxed) {
            return program();
        }
        thread::scope(|scope| {
            // If it cannot start, the program does its own work. If a pass panics there, a call of
            // that function is an error.
            let help = || _ = catch_unwind(AssertUnwindSafe(|| self.help()));
            _ = without_signals(|| thread::Builder::new().spawn_scoped(scope, help));
            let outcome = program();
            let _unfulfilled = {
                let mut wishes = lock(&ahead.wishes);
                ahead.has_helper.store(false, Ordering::Relaxed);
                std::mem::take(&mut *wishes)
            };
            ahead.changed.notify_all();
            outcome
        })
    }

    /// Compiles these functions. An error is kept, and reported if the function is ever called.
    pub(super) fn compile_in_parallel(&self, bodies: Vec<Arc<Body>>) {
        let program = &self.program;
        let compile = |body: Arc<Body>| {
            if aside(|| program.compile(&body, |_| {})).is_ok() {
                _ = program.use_machine_code(&body, |_| {});
            }
        };
        program.timed(|| crate::parallel::map(bodies, |body| body.size, compile));
    }

    fn help(&self) {
        while let Some((work, body)) = self.ahead.next_wish() {
            // An error is kept, and reported if the function is ever called.
            aside(|| match work {
                Work::Optimize => _ = self.program.optimize(&body, |_| {}),
                Work::Compile => _ = self.program.compile(&body, |it| self.on_compile(&body, it)),
            });
        }
    }
}

impl Ahead {
    fn next_wish(&self) -> Option<(Work, Arc<Body>)> {
        let is_idle =
            |wishes: &mut Wishes| wishes.is_empty() && self.has_helper.load(Ordering::Relaxed);
        let wishes = self.wishes.lock().unwrap_or_else(PoisonError::into_inner);
        let wishes = self.changed.wait_while(wishes, is_idle);
        let ((work, ..), body) = wishes.unwrap_or_else(PoisonError::into_inner).pop_last()?;
        Some((work, body))
    }

    /// Asks for `work` on these functions, if there is a helper.
    pub fn wish(&self, work: Work, bodies: impl IntoIterator<Item = Arc<Body>>) {
        if !self.has_helper.load(Ordering::Relaxed) {
            return;
        }
        let is_open = |body: &Arc<Body>| match work {
            Work::Optimize => !body.is_optimized(),
            Work::Compile => !body.is_compiled(),
        };
        let with_key = |body: Arc<Body>| ((work, body.size, Arc::as_ptr(&body).addr()), body);
        let open: Vec<_> = bodies.into_iter().filter(is_open).map(with_key).collect();
        if !open.is_empty() {
            aside(|| {
                lock(&self.wishes).extend(open);
                self.changed.notify_one();
            });
        }
    }

    /// The same for what `func`, the IR of `body`, calls by name.
    pub fn wish_for_callees(&self, work: Work, body: &Body, func: &Function) {
        let callee = |inst| match func.op(inst) {
            Op::Call(callee, _) => body.unit.entry(callee).body(),
            op if op.may_name_callee() => body.unit.body(func.as_symbol(func.operands(inst)[0])?),
            _ => None,
        };
        self.wish(work, func.insts().filter_map(callee));
    }
}
