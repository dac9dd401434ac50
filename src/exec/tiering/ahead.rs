//! Optimizing and compiling on a second core what the program will probably need soon, and then the rest.
//!
//! The helper only fills the cells that the program's own thread would fill on demand. So nothing but
//! the time depends on how far it gets.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::{self, JoinHandle};

use rustc_hash::FxHashMap;

use super::Runtime;
use crate::exec::EngineKind;
use crate::exec::program::Body;
use crate::exec::system::{aside, give_way_to_fork, lock};
use crate::ir::{Attrs, Function, Op};
use crate::parallel;
use crate::signals::without_signals;

/// In rising order of urgency.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Work {
    /// Compile a function that no running code is known to call by name. An interpreter has many in its tables.
    Spare,
    Compile,
    /// For an interpreter.
    Optimize,
}

impl Work {
    /// The largest function would be the longest wait. But spare work is not to keep the helper from other work, or
    /// a program from ending.
    fn rank(self, body: &Body) -> usize {
        if self == Self::Spare { usize::MAX - body.size } else { body.size }
    }
}

/// By urgency, rank and address. The last is done first.
type Wishes = BTreeMap<(Work, usize, usize), Arc<Body>>;

#[derive(Default)]
pub(super) struct Ahead {
    has_helper: AtomicBool,
    wishes: Mutex<Wishes>,
    changed: Condvar,
    /// The address of the body that the helper is at, or zero.
    current: AtomicUsize,
    /// The callees of each function that was compiled as spare work and has not been called yet, by its address.
    callees: Mutex<FxHashMap<usize, Vec<Arc<Body>>>>,
}

impl Runtime {
    /// Runs `program`, which must not panic, with a helper beside it.
    pub(super) fn with_helper<T>(&self, program: impl FnOnce() -> T) -> T {
        let Some(helper) = self.start_helper() else { return program() };
        let outcome = program();
        if parallel::has_lost_threads() {
            // The program has forked, and the helper has stayed in the parent.
            std::mem::forget(helper);
        } else {
            self.ahead.dismiss_helper();
            _ = helper.join();
        }
        outcome
    }

    /// If it cannot start, the program does its own work.
    fn start_helper(&self) -> Option<JoinHandle<()>> {
        let runtime = self.this.upgrade()?;
        if parallel::threads() < 2 || self.ahead.has_helper.swap(true, Ordering::Relaxed) {
            return None;
        }
        let help = move || {
            // If a pass panics there, a call of that function is an error.
            _ = catch_unwind(AssertUnwindSafe(|| runtime.help()));
            runtime.ahead.current.store(0, Ordering::Relaxed);
        };
        let helper = without_signals(|| thread::Builder::new().spawn(help));
        helper.inspect_err(|_| self.ahead.dismiss_helper()).ok()
    }

    /// Compiles these functions. An error is kept, and reported if the function is ever called.
    pub(super) fn compile_in_parallel(&self, bodies: Vec<Arc<Body>>) {
        let program = &self.program;
        let compile =
            |body: Arc<Body>| aside(|| program.compile(&body, |_| {}).is_ok()).then_some(body);
        program.timed(|| {
            let compiled = parallel::map(bodies, |body| body.size, compile);
            compiled.iter().flatten().for_each(|body| _ = program.use_machine_code(body, |_| {}));
        });
    }

    /// Compiles a function that has been called, and has the helper go on with what that calls.
    pub(super) fn compile_for_call(&self, body: &Arc<Body>) -> crate::Result<()> {
        let Self { ahead, program, .. } = self;
        while ahead.has_helper()
            && ahead.current.load(Ordering::Relaxed) == address(body)
            && !body.is_compiled()
            && let Some(other) = ahead.shortest_wish()
        {
            program.timed(|| self.fulfil(Work::Compile, &other));
        }
        program.use_machine_code(body, |func| ahead.wish_for_callees(Work::Compile, body, func))?;
        if ahead.has_helper() {
            aside(|| {
                let callees = lock(&ahead.callees).remove(&address(body));
                ahead.wish(Work::Compile, callees.unwrap_or_default());
            });
        }
        Ok(())
    }

    fn help(&self) {
        let compiles = matches!(self.program.kind(), EngineKind::Native | EngineKind::Auto);
        // A user's pass may do more than optimize, so it gets only what is likely to run.
        if compiles && self.program.options.passes.is_built_in() {
            self.ahead.wish(Work::Spare, aside(|| self.program.bodies()));
        }
        while let Some((work, body)) = self.ahead.next_wish() {
            give_way_to_fork();
            self.ahead.current.store(address(&body), Ordering::Relaxed);
            aside(|| self.fulfil(work, &body));
        }
    }

    /// An error is kept, and reported if the function is ever called.
    fn fulfil(&self, work: Work, body: &Arc<Body>) {
        let Self { ahead, program, .. } = self;
        let note = |func: &Function| {
            let callees = likely_callees(body, func);
            lock(&ahead.callees).insert(address(body), callees);
        };
        match work {
            Work::Optimize => _ = program.optimize(body, |_| {}),
            Work::Compile => _ = program.compile(body, |it| ahead.wish_for_callees(work, body, it)),
            Work::Spare => _ = program.compile(body, note),
        }
    }
}

impl Ahead {
    /// The child of a fork has none, and must leave the wishes alone: the helper may have held their lock.
    fn has_helper(&self) -> bool {
        self.has_helper.load(Ordering::Relaxed) && !parallel::has_lost_threads()
    }

    /// It ends once it has done the work at hand.
    fn dismiss_helper(&self) {
        let _unfulfilled = {
            let mut wishes = lock(&self.wishes);
            self.has_helper.store(false, Ordering::Relaxed);
            (std::mem::take(&mut *wishes), std::mem::take(&mut *lock(&self.callees)))
        };
        self.changed.notify_all();
    }

    /// Whether the helper has work.
    pub fn is_busy(&self) -> bool {
        self.current.load(Ordering::Relaxed) != 0
    }

    fn next_wish(&self) -> Option<(Work, Arc<Body>)> {
        let is_idle = |wishes: &mut Wishes| wishes.is_empty() && self.has_helper();
        let wishes = self.wishes.lock().unwrap_or_else(PoisonError::into_inner);
        if wishes.is_empty() {
            self.current.store(0, Ordering::Relaxed);
        }
        let wishes = self.changed.wait_while(wishes, is_idle);
        let ((work, ..), body) = wishes.unwrap_or_else(PoisonError::into_inner).pop_last()?;
        Some((work, body))
    }

    /// Something to compile for a thread that would otherwise wait for the helper.
    fn shortest_wish(&self) -> Option<Arc<Body>> {
        let mut wishes = lock(&self.wishes);
        let key = *wishes.range((Work::Compile, 0, 0)..(Work::Optimize, 0, 0)).next()?.0;
        wishes.remove(&key)
    }

    fn wish(&self, work: Work, mut bodies: Vec<Arc<Body>>) {
        bodies.retain(|body| {
            if work == Work::Optimize { !body.is_optimized() } else { !body.is_compiled() }
        });
        if !bodies.is_empty() {
            aside(|| {
                let mut wishes = lock(&self.wishes);
                if self.has_helper() {
                    let keyed = |body: Arc<Body>| ((work, work.rank(&body), address(&body)), body);
                    wishes.extend(bodies.into_iter().map(keyed));
                    self.changed.notify_one();
                }
            });
        }
    }

    /// Asks for `work` on what `func`, the IR of `body`, calls by name, if there is a helper.
    pub fn wish_for_callees(&self, work: Work, body: &Body, func: &Function) {
        if self.has_helper() {
            self.wish(work, likely_callees(body, func));
        }
    }
}

fn address(body: &Arc<Body>) -> usize {
    Arc::as_ptr(body).addr()
}

/// What `func`, the IR of `body`, calls by name, other than to report an error or to unwind.
fn likely_callees(body: &Body, func: &Function) -> Vec<Arc<Body>> {
    let goes_on = |&call: &_| {
        let end = func.terminator(func.block_of(call));
        !matches!(end.map(|it| func.op(it)), Some(Op::Unreachable | Op::Resume))
    };
    let callee = |inst| match func.op(inst) {
        op if op.attrs().contains(Attrs::COLD) => None,
        Op::Call(callee, _) => Some(callee),
        op if op.may_name_callee() => func.as_symbol(func.operands(inst)[0]),
        _ => None,
    };
    let calls = func.find_insts(|op| matches!(op, Op::Call(..)) | op.may_name_callee());
    let mut symbols: Vec<_> = calls.into_iter().filter(goes_on).filter_map(callee).collect();
    symbols.sort_unstable();
    symbols.dedup();
    symbols.into_iter().filter_map(|symbol| body.unit.body(symbol)).collect()
}
