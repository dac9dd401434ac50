//! Runs a whole program, with or without the polls for interrupts: `embedder polled|plain FILE ARGUMENT…`.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use irtool::exec::{Engine, EngineKind, EngineOptions};

/// `args` start with the file, which holds optimized IR. The program's output is followed by a line with the
/// seconds that it ran, once it was compiled.
pub fn run(is_polled: bool, args: &[String]) -> Result<()> {
    let file = args.first().context("expected a file")?;
    let module = irtool::text::parse(&std::fs::read_to_string(file)?, file)?;
    let mut options = EngineOptions::from(EngineKind::Native);
    options.interruptible = is_polled;
    let mut engine = Engine::with_options(options)?;
    // SAFETY: whoever names the program vouches for it.
    unsafe { engine.add(module) }?;
    engine.compile()?;
    let start = Instant::now();
    let status = engine.run_main(args)?;
    ensure!(status == 0, "the program ended with status {status}");
    println!("{}", start.elapsed().as_secs_f64());
    Ok(())
}
