//! Deciding one change: the cheapest means first.

use std::fmt;

use super::bounded::{self, Reach};
use super::encode::Models;
use super::goal::Doubt;
use super::induction::{self, Effort};
use super::pair::Pair;
use super::replay::{self, Counterexample};
use super::smt::Session;
use super::steps::Change;

/// How many back edges a run may take, in one bounded attempt after another.
const BOUNDS: [usize; 3] = [0, 2, 6];

/// What is known of one change.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Verdict {
    /// Both versions do the same on every input.
    Proved,
    /// They do on every input for which they take at most this many back edges.
    Bounded(usize),
    /// Neither could be shown, for this reason.
    Undecided(String),
    /// They differ.
    Wrong(Box<Counterexample>),
}

/// The verdict in a few words, without a counterexample.
impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Proved => write!(out, "proved"),
            Self::Bounded(bound) => {
                write!(out, "bounded: right where both versions end within {bound} iterations")
            }
            Self::Undecided(reason) => write!(out, "undecided: {reason}"),
            Self::Wrong(_) => write!(out, "wrong"),
        }
    }
}

pub(super) fn decide(change: &Change, session: &Session) -> Verdict {
    if let Some(reason) = change.obstacle() {
        return Verdict::Undecided(reason);
    }
    let pair = Pair::new(change.versions());
    let mut models = Models::new(&pair.objects);
    for effort in [Effort::SameTerms, Effort::Lemmas, Effort::Queries] {
        match induction::prove(&pair, &mut models, session, effort) {
            Ok(()) => return Verdict::Proved,
            Err(Doubt::Open) => {}
            Err(Doubt::TooHard(_)) => break,
        }
    }
    session.renew();
    let mut verdict = Verdict::Undecided("no run ends within the bound on its loops".into());
    for bound in BOUNDS {
        let doubt = match bounded::prove(&pair, &mut models, session, bound) {
            Ok(Reach::All) => return Verdict::Proved,
            Ok(Reach::Some) if bound > 0 => {
                verdict = Verdict::Bounded(bound);
                continue;
            }
            Ok(Reach::Some | Reach::None) => continue,
            Err(doubt) => doubt,
        };
        session.renew();
        let refutation = match change.unknown_inputs() {
            Some(reason) => Err(reason),
            None => replay::refute(&pair, &mut models, session, bound, change.modules()),
        };
        return match (refutation, doubt, verdict) {
            (Ok(counterexample), ..) => Verdict::Wrong(Box::new(counterexample)),
            (Err(_), Doubt::TooHard(_), bounded @ Verdict::Bounded(_)) => bounded,
            (Err(_), Doubt::TooHard(reason), _) | (Err(reason), ..) => Verdict::Undecided(reason),
        };
    }
    verdict
}
