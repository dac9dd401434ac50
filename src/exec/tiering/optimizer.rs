//! Compiling hot functions again, with what they have been seen to do.
//!
//! Ordinary code counts nothing, so a short run pays nothing. In a longer one, a thread of the engine gives each
//! function that is still being called a twin that counts. In a *burst*, it lets the calls go to the twins for a moment, many times over, and
//! then hands the counts to [`feedback`]. There is one each time that the program's age has doubled, and one when
//! it turns to functions that have not been improved yet.
//!
//! A call that is under way stays in the code in which it began, unless that has a [`Handover`]. So no code is ever
//! freed here.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;

use super::{Ahead, Runtime};
use crate::Result;
use crate::exec::EngineKind;
use crate::exec::feedback::{self, Counters, Handover, Observed};
use crate::exec::program::{Body, Ir, Program};
use crate::exec::system::{Code, aside};
use crate::ir::{Function, Module, Symbol, Symbols};
use crate::signals::without_signals;

/// A burst has so many windows. Each is open for this share of the first delay, and then shut for `PAUSE` times as long.
const WINDOWS: u32 = 16;
const WINDOW_SHARE: u32 = 100;
const PAUSE: u32 = 3;

/// Between bursts, the functions that have not been improved get a window after a pause of so many. If they
/// execute `BUSY` instructions a microsecond there, the program has turned to them.
const PROBE_PAUSE: u32 = 25;
const BUSY: u64 = 150;

/// The first burst is put off by at most so many pauses.
const MAX_WAITS: u32 = 300;

/// Twins and better code take longer to make than the first code did, and save a tenth at best. So the first burst
/// also waits until the program is so many times as old as its own thread has spent compiling.
const PAYBACK: u32 = 4;

/// The age, in first delays, after which a program is left alone.
const MAX_AGE: u32 = 1024;

struct Optimizer<'a> {
    program: &'a Program,
    ahead: &'a Ahead,
    /// The functions that are watched, which are of the first module that has any.
    known: FxHashSet<Symbol>,
    /// The rest, as of the latest burst.
    others: Vec<Arc<Body>>,
    /// Those whose calls were sent back to the engine, to see whether another comes.
    unlinked: FxHashSet<Symbol>,
    watched: Vec<Watched>,
    retired: Vec<Watched>,
    replaced: Vec<Code>,
}

/// A function, or the rest of one from its dispatch loop on.
struct Watched {
    body: Arc<Body>,
    ir: Arc<Ir>,
    rest: Option<Function>,
    counters: Counters,
    counting: Code,
    seen: Observed,
    /// Where its best code starts, and how many of its blocks had been seen to run when that was made.
    best: usize,
    known_blocks: usize,
}

impl Runtime {
    pub fn start_optimizer(&self, delay: Duration) {
        let (Some(runtime), EngineKind::Auto) = (self.this.upgrade(), self.program.options.kind)
        else {
            return;
        };
        self.program.recompiles.store(true, Ordering::Relaxed);
        let work = move || {
            let mut optimizer = Optimizer {
                program: &runtime.program,
                ahead: &runtime.ahead,
                known: FxHashSet::default(),
                others: Vec::new(),
                unlinked: FxHashSet::default(),
                watched: Vec::new(),
                retired: Vec::new(),
                replaced: Vec::new(),
            };
            // If it fails, the program goes on with the code that it has.
            _ = catch_unwind(AssertUnwindSafe(|| optimizer.run(delay)));
            std::mem::forget(optimizer);
            std::mem::forget(runtime);
        };
        // In a pool of its own, its passes take no other core.
        _ = without_signals(|| {
            rayon::ThreadPoolBuilder::new().num_threads(1).build().map(|it| it.spawn(work))
        });
    }
}

impl Optimizer<'_> {
    fn run(&mut self, delay: Duration) -> Result<()> {
        let start = Instant::now();
        let (window, mut pause) = (delay / WINDOW_SHARE, PROBE_PAUSE);
        sleep(delay - window * PROBE_PAUSE);
        self.wait_for_calm(start, window * PAUSE);
        self.list_others();
        self.watch_new_code()?;
        sleep(window * PROBE_PAUSE);
        while start.elapsed() < delay * MAX_AGE {
            // A probe that leads to nothing is made less often.
            pause = if self.burst(window)? { PROBE_PAUSE } else { pause.saturating_mul(2) };
            let next = 2 * start.elapsed();
            while let Some(left) = next.checked_sub(start.elapsed()) {
                sleep(left.min(window * pause));
                if self.probe(window)? {
                    break;
                }
            }
        }
        Ok(())
    }

    /// While the program still gets its first code, a third thread would take a core from it or from the helper.
    fn wait_for_calm(&self, start: Instant, pause: Duration) {
        for _ in 0..MAX_WAITS {
            let compiled = self.program.stats().functions_compiled;
            sleep(pause);
            let stats = self.program.stats();
            let is_calm = stats.functions_compiled == compiled && !self.ahead.is_busy();
            if is_calm && start.elapsed() >= stats.compile_time * PAYBACK {
                break;
            }
        }
    }

    /// Says whether any function has got better code.
    fn burst(&mut self, window: Duration) -> Result<bool> {
        self.list_others();
        for _ in 0..WINDOWS {
            self.count(window, |_| true)?;
            for it in &mut self.watched {
                let seen = std::mem::take(&mut it.seen);
                it.seen = it.with_counts(seen, self.program);
            }
            sleep(window * PAUSE);
        }
        self.retired.extend(self.watched.extract_if(.., |it| it.has_only_long_calls()));
        let before = self.replaced.len();
        self.improve().map(|()| self.replaced.len() > before)
    }

    /// Whether the functions that have not been improved are busy. If they are not, this costs the program nothing.
    fn probe(&mut self, window: Duration) -> Result<bool> {
        let is_new = |it: &Watched| it.known_blocks == 0;
        self.count(window, is_new)?;
        let heat = |it: &Watched| it.with_counts(Observed::default(), self.program).heat(it.func());
        let heat: u64 = self.watched.iter().filter(|it| is_new(it)).map(heat).sum();
        Ok(u128::from(heat) > u128::from(BUSY) * window.as_micros())
    }

    /// Has the chosen functions count afresh, for so long.
    fn count(&mut self, window: Duration, is_chosen: impl Fn(&Watched) -> bool) -> Result<()> {
        self.watch_new_code()?;
        let chosen = || self.watched.iter().filter(|it| is_chosen(it));
        chosen().try_for_each(|it| it.counting.publish())?;
        chosen().for_each(|it| it.counters.clear());
        chosen().for_each(|it| it.lead_to(it.counting.addresses().start));
        sleep(window);
        chosen().for_each(|it| it.lead_to(it.best));
        Ok(())
    }

    fn list_others(&mut self) {
        self.others = aside(|| self.program.bodies());
        self.others.retain(|body| !self.known.contains(&body.symbol));
    }

    fn watch_new_code(&mut self) -> Result<()> {
        for body in std::mem::take(&mut self.others) {
            match self.unlink_or_find_in_use(&body) {
                Some(start) => aside(|| self.watch(body, start))?,
                None => self.others.push(body),
            }
        }
        Ok(())
    }

    /// Where the code of `body` starts, if it has been called since it was first seen to have any.
    fn unlink_or_find_in_use(&mut self, body: &Body) -> Option<usize> {
        let (start, stub) = (body.start()?, &body.entry().stub);
        let is_akin = self.watched.first().is_none_or(|it| Arc::ptr_eq(&it.body.unit, &body.unit));
        (is_akin && stub.target().load(Ordering::Relaxed) == start).then_some(())?;
        // Under `native`, a call may come where it cannot ask the engine.
        let has_handover = body.handover.get().is_some_and(Option::is_some);
        let may_unlink = self.program.kind() == EngineKind::Auto && !has_handover;
        if may_unlink && self.unlinked.insert(body.symbol) {
            stub.lead_to(None);
            return None;
        }
        Some(start)
    }

    fn watch(&mut self, body: Arc<Body>, start: usize) -> Result<()> {
        self.known.insert(body.symbol);
        let Some(ir) = self.program.optimize(&body, |_| {})? else { return Ok(()) };
        let install = |func: &Function| self.program.install_function(func, &body, &ir.origin);
        let mut forms = vec![(None, start)];
        if let Some(handover) = self.program.handover(&body, &ir.func) {
            let rest = handover.rest(&ir.func, &ir.origin.symbols);
            let code = install(&rest)?;
            code.publish()?;
            forms.push((Some(rest), code.addresses().start));
            self.replaced.push(code);
        }
        for (rest, best) in forms {
            let func = rest.as_ref().unwrap_or(&ir.func);
            let counters = Counters::new(func);
            let counting = install(&counters.instrument(func))?;
            let (body, ir, seen) = (body.clone(), ir.clone(), Observed::default());
            self.watched.push(Watched {
                body,
                ir,
                rest,
                counters,
                counting,
                seen,
                best,
                known_blocks: 0,
            });
        }
        Ok(())
    }

    fn improve(&mut self) -> Result<()> {
        let mut running: Vec<_> =
            self.watched.iter_mut().filter(|it| it.blocks_seen() > 0).collect();
        let Some(first) = running.first().filter(|_| running.iter().any(|it| it.has_news())) else {
            return Ok(());
        };
        let mut module = Module::declaring(Symbols::clone(&first.ir.origin.symbols));
        let observed = running.iter().map(|it| Ok((it.add_to(&mut module)?, it.seen.clone())));
        let mut observed = observed.collect::<Result<Vec<_>>>()?;
        for symbol in aside(|| feedback::guide(&mut module, &mut observed))? {
            let index = observed.iter().position(|it| it.0 == symbol).expect("it has counts");
            if let Some(func) = module.take_function(symbol).filter(|_| running[index].has_news()) {
                self.replaced.push(aside(|| running[index].replace(func, self.program))?);
            }
        }
        Ok(())
    }
}

impl Watched {
    fn func(&self) -> &Function {
        self.rest.as_ref().unwrap_or(&self.ir.func)
    }

    fn with_counts(&self, mut seen: Observed, program: &Program) -> Observed {
        self.counters.add_to(&mut seen, |address| program.symbol_at(address, &self.body.unit));
        seen
    }

    fn add_to(&self, module: &mut Module) -> Result<Symbol> {
        let mut func = self.func().clone();
        if self.rest.is_some() {
            func.rename(&module.unused_name(func.name()));
        }
        module.define_function(func)
    }

    fn replace(&mut self, mut func: Function, program: &Program) -> Result<Code> {
        feedback::finish(&mut func, &self.ir.origin.symbols)?;
        func.verify(&self.ir.origin.symbols)?;
        let code = program.install_function(&func, &self.body, &self.ir.origin)?;
        code.publish()?;
        self.best = code.addresses().start;
        self.known_blocks = self.blocks_seen();
        self.lead_to(self.best);
        program.stats().functions_reoptimized += 1;
        Ok(code)
    }

    fn lead_to(&self, code: usize) {
        match self.handover().filter(|_| self.rest.is_some()) {
            Some(handover) => handover.lead_to(code),
            None => self.body.entry().stub.lead_to(Some(code)),
        }
    }

    fn handover(&self) -> Option<&Handover> {
        self.body.handover.get()?.as_deref()
    }

    /// Such calls are better off in the rest, where they can still be reached.
    fn has_only_long_calls(&self) -> bool {
        let calls = self.seen.blocks[self.ir.func.entry()];
        self.rest.is_none() && self.handover().is_some() && calls < WINDOWS.into()
    }

    fn blocks_seen(&self) -> usize {
        self.func().blocks().filter(|&block| self.seen.blocks[block] > 0).count()
    }

    /// Whether it has taken paths that its best code holds to be rare.
    fn has_news(&self) -> bool {
        self.blocks_seen() > self.known_blocks + self.known_blocks / 8
    }
}
