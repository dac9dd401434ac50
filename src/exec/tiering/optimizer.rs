//! Compiling hot functions again, with what they have been seen to do.
//!
//! Ordinary code counts nothing, so a short run pays nothing. In a longer one, a thread of the engine gives each
//! function a twin that counts, and lets the calls go to the twins for a few milliseconds now and then. Each time
//! that the program's age has doubled, it hands the counts to [`feedback`]. A call that is under way stays in the
//! code in which it began, so no code is ever freed here.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::Runtime;
use crate::Result;
use crate::exec::EngineKind;
use crate::exec::feedback::{self, Counters, Observed};
use crate::exec::program::{Body, Ir, Program};
use crate::exec::system::{Code, aside};
use crate::ir::{Function, Module, Symbol, Symbols};
use crate::signals::without_signals;

/// So many windows open while the program's age doubles. Each is this share of the first delay.
const WINDOWS: u32 = 8;
const WINDOW_SHARE: u32 = 50;

/// The age, in first delays, after which a program is left alone.
const MAX_AGE: u32 = 1024;

struct Optimizer<'a> {
    program: &'a Program,
    /// The functions of the first module that has run as machine code.
    watched: FxHashMap<Symbol, Watched>,
    replaced: Vec<Code>,
}

struct Watched {
    body: Arc<Body>,
    ir: Arc<Ir>,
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
        self.program.keeps_ir.store(true, Ordering::Relaxed);
        let work = move || {
            let mut optimizer = Optimizer {
                program: &runtime.program,
                watched: FxHashMap::default(),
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
        sleep(delay);
        while start.elapsed() < delay * MAX_AGE {
            let pause = start.elapsed() / WINDOWS;
            for _ in 0..WINDOWS {
                let next = Instant::now() + pause;
                self.watch_new_code()?;
                self.sample(delay / WINDOW_SHARE);
                sleep(next.saturating_duration_since(Instant::now()));
            }
            self.improve()?;
        }
        Ok(())
    }

    fn watch_new_code(&mut self) -> Result<()> {
        let program = self.program;
        for body in aside(|| program.bodies()) {
            let is_akin = self
                .watched
                .values()
                .next()
                .is_none_or(|it| Arc::ptr_eq(&it.body.unit, &body.unit));
            let Some(best) =
                body.start().filter(|_| is_akin && !self.watched.contains_key(&body.symbol))
            else {
                continue;
            };
            let Some(ir) = aside(|| program.optimize(&body, |_| {}))? else { continue };
            let counters = Counters::new(&ir.func);
            let counting = aside(|| {
                program.install_function(&counters.instrument(&ir.func), &body, &ir.origin)
            })?;
            let seen = Observed::default();
            self.watched.insert(
                body.symbol,
                Watched { body, ir, counters, counting, seen, best, known_blocks: 0 },
            );
        }
        Ok(())
    }

    /// A function that has never been seen to run keeps its twin, since its calls may be few and long.
    fn sample(&mut self, window: Duration) {
        for it in self.watched.values() {
            it.counters.clear();
            it.lead_to(it.counting.addresses().start);
        }
        sleep(window);
        for it in self.watched.values_mut() {
            it.counters
                .add_to(&mut it.seen, |address| self.program.symbol_at(address, &it.body.unit));
            if it.has_run() {
                it.lead_to(it.best);
            }
        }
    }

    fn improve(&mut self) -> Result<()> {
        let mut running: Vec<_> = self.watched.values().filter(|it| it.has_run()).collect();
        running.sort_unstable_by_key(|it| it.body.symbol);
        let Some(first) = running.first().filter(|_| running.iter().any(|it| it.has_news())) else {
            return Ok(());
        };
        let symbols = first.ir.origin.symbols.clone();
        let mut module = Module::declaring(Symbols::clone(&symbols));
        running.iter().try_for_each(|it| module.define_function(it.ir.func.clone()).map(drop))?;
        let mut observed: Vec<_> =
            running.iter().map(|it| (it.body.symbol, it.seen.clone())).collect();
        for symbol in aside(|| feedback::guide(&mut module, &mut observed))? {
            if let Some(func) =
                module.take_function(symbol).filter(|_| self.watched[&symbol].has_news())
            {
                aside(|| self.replace(symbol, func, &symbols))?;
            }
        }
        Ok(())
    }

    fn replace(&mut self, symbol: Symbol, mut func: Function, symbols: &Symbols) -> Result<()> {
        let watched = self.watched.get_mut(&symbol).expect("it has counts");
        feedback::finish(&mut func, symbols)?;
        func.verify(symbols)?;
        let code = self.program.install_function(&func, &watched.body, &watched.ir.origin)?;
        watched.best = code.addresses().start;
        watched.known_blocks = watched.blocks_seen();
        watched.lead_to(watched.best);
        self.replaced.push(code);
        self.program.stats().functions_reoptimized += 1;
        Ok(())
    }
}

impl Watched {
    fn lead_to(&self, code: usize) {
        self.body.entry().stub.lead_to(Some(code));
    }

    fn blocks_seen(&self) -> usize {
        self.ir.func.blocks().filter(|&block| self.seen.blocks[block] > 0).count()
    }

    fn has_run(&self) -> bool {
        self.ir.func.blocks().any(|block| self.seen.blocks[block] > 0)
    }

    /// Whether it has taken paths that its best code holds to be rare.
    fn has_news(&self) -> bool {
        self.blocks_seen() > self.known_blocks + self.known_blocks / 8
    }
}
