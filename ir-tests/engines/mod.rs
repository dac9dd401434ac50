//! The engines, which must all do the same.

#[cfg(backend)]
mod c_calls;
#[cfg(unix)]
mod faults;
#[cfg(backend)]
mod options;
#[cfg(all(backend, target_os = "linux"))]
mod process;
#[cfg(backend)]
mod programs;
#[cfg(backend)]
mod recompiling;
mod traps;
#[cfg(backend)]
mod vectors;
mod without_c;

use irtool::exec::{Engine, EngineKind, EngineOptions};

use crate::support::Load;

/// Each kind of engine, and those with tiers also so that they move up at once and soon.
pub fn every_setting() -> impl Iterator<Item = EngineOptions> {
    let eager = [EngineKind::Trace, EngineKind::Auto].into_iter().flat_map(|kind| {
        [1, 10].map(|threshold| {
            let mut options = EngineOptions::from(kind);
            options.trace_threshold = threshold;
            options
        })
    });
    EngineKind::ALL.iter().map(|&kind| kind.into()).chain(eager).filter(is_available)
}

/// Whether this host has that engine.
pub fn is_available(options: &EngineOptions) -> bool {
    cfg!(backend) || !matches!(options.kind, EngineKind::Trace | EngineKind::Native)
}

/// An empty engine with each setting. A failed test shows which one it had reached.
pub fn every_engine() -> impl Iterator<Item = Engine> {
    every_setting().map(|options| {
        println!("{} at threshold {}", options.kind, options.trace_threshold);
        Engine::with_options(options).unwrap()
    })
}

/// An engine with each setting, and `source` loaded as `test.ir`.
pub fn every_engine_with(source: &str) -> impl Iterator<Item = Engine> {
    let module = irtool::text::parse(source, "test.ir").unwrap();
    every_engine().map(move |mut engine| {
        engine.load(module.clone()).unwrap();
        engine
    })
}
