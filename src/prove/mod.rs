//! Proving that a pass has kept what a function does, with an SMT solver.
//!
//! ```no_run
//! use irtool::pass::Pipeline;
//! use irtool::prove::{Change, Prover, ProverOptions, Verdict};
//!
//! let source = "func @f(%x: i32) -> i32 {\n %y = mul i32 %x, 8\n ret i32 %y\n}";
//! let mut module = irtool::text::parse(source, "f.ir")?;
//! let prover = Prover::new(ProverOptions::default())?;
//! for change in Change::of_pipeline(&Pipeline::parse("fold")?, &mut module)? {
//!     assert!(matches!(prover.prove(&change), Verdict::Proved));
//! }
//! # Ok::<(), irtool::Error>(())
//! ```

mod bounded;
mod encode;
mod goal;
mod induction;
mod pair;
mod replay;
mod smt;
mod steps;
mod surroundings;
mod term;
mod verdict;

use std::time::Duration;

pub use replay::Counterexample;
pub use steps::Change;
pub use verdict::Verdict;

use crate::Result;

/// Which solver to ask, and for how long.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ProverOptions {
    /// A program that reads SMT-LIB from its standard input, and its arguments. `z3` and `cvc5` need none.
    pub solver: Vec<String>,
    /// The limit for each query.
    pub timeout: Duration,
}

impl Default for ProverOptions {
    fn default() -> Self {
        Self { solver: vec!["z3".into()], timeout: Duration::from_secs(10) }
    }
}

/// Decides changes. Several threads may use it at once, and each gets a solver of its own.
pub struct Prover(smt::Solver);

impl Prover {
    /// Starts the solver. If there is none, the error says how to install one.
    pub fn new(ProverOptions { solver, timeout }: ProverOptions) -> Result<Self> {
        smt::Solver::new(solver, timeout).map(Self)
    }

    /// Proves the change right, or finds inputs on which it is wrong.
    pub fn prove(&self, change: &Change) -> Verdict {
        verdict::decide(change, &self.0.session())
    }
}
