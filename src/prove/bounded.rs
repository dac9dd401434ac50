//! Compares the runs that take only a few back edges. This needs no likeness between the two versions.

use super::encode::{self, Loops, Models, Runs};
use super::goal::{self, Doubt, Goal};
use super::pair::Pair;
use super::smt::Session;
use super::term::{Term, Terms};

/// Both sides, unrolled.
pub(super) struct Unrolled<'s> {
    pub terms: Terms<'s>,
    pub runs: [Runs; 2],
    /// Whether both end within the bound.
    pub is_short: Term,
}

pub(super) enum Reach {
    /// No run is longer.
    All,
    Some,
    None,
}

impl<'s> Unrolled<'s> {
    /// `terms` are empty.
    pub fn new(pair: &Pair, models: &mut Models, mut terms: Terms<'s>, bound: usize) -> Self {
        terms.objects = pair.objects.clone();
        loop {
            let mut wanted = models.clone();
            let encode = |side| {
                encode::encode(
                    &mut terms,
                    pair,
                    side,
                    [models, &mut wanted],
                    Loops::Unrolled(bound),
                )
            };
            let runs = [0, 1].map(encode);
            if wanted == *models {
                let is_long = terms.or(runs.iter().map(|it| it.is_cut_short));
                return Self { is_short: terms.not(is_long), terms, runs };
            }
            *models = wanted;
        }
    }
}

/// Proves the runs within the bound equal, and says how many of all runs those are.
pub(super) fn prove(
    pair: &Pair,
    models: &mut Models,
    session: &Session,
    bound: usize,
) -> Result<Reach, Doubt> {
    let Unrolled { mut terms, runs, is_short } =
        Unrolled::new(pair, models, Terms::new(session, true), bound);
    let mut goals = goal::outcome(&mut terms, &runs, is_short);
    goals.extend(goal::accesses(&mut terms, &runs, is_short));
    goals.iter().try_for_each(|goal| goal.prove(&mut terms))?;
    for (risk, goal) in goal::risks(&mut terms, &runs, is_short) {
        goal.prove(&mut terms).map_err(|doubt| match doubt {
            Doubt::Open => Doubt::TooHard(risk.describe().into()),
            too_hard => too_hard,
        })?;
    }

    let [always, never] = [true, false].map(|holds| terms.truth(holds));
    if Goal::new(always, [is_short, always]).prove(&mut terms).is_ok() {
        return Ok(Reach::All);
    }
    match Goal::new(always, [is_short, never]).prove(&mut terms) {
        Ok(()) => Ok(Reach::None),
        Err(Doubt::Open) => Ok(Reach::Some),
        Err(doubt) => Err(doubt),
    }
}
