//! Proves two versions equal for any number of iterations, if their loops run in step.
//!
//! Each loop is entered once, in an arbitrary state in which some variables are assumed to be equal, within
//! a side or across both. At first that is all of them: each keeps the value that it has before the loop.
//! Whatever one more iteration does not keep equal is then set apart, until the assumptions reproduce
//! themselves. This is van Eijk's method for circuits, and optimistic value numbering for programs.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::encode::{self, Iteration, LAST_LOOP, Loops, Models, Runs, State, WORLD};
use super::goal::{self, Doubt, Goal};
use super::pair::Pair;
use super::smt::Session;
use super::term::{Kind, Term, Terms};
use crate::ir::{Block, Function, IntCond, Op, Type};

const MAX_ROUNDS: usize = 100;
/// How many goals may go to the solver for one function.
const MAX_QUERIES: usize = 60;

/// How much is asked of the solver. Most steps need none of it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Effort {
    SameTerms,
    /// Lemmas about a few operations.
    Lemmas,
    /// Whole goals too.
    Queries,
}

/// A loop's number, a side and a variable.
type Member = (usize, usize, usize);

struct Induction<'a> {
    pair: &'a Pair<'a>,
    terms: Terms<'a>,
    effort: Effort,
    loops: Vec<[Option<Block>; 2]>,
    /// The variables that change in their loop. Those of one class are assumed to be equal.
    classes: FxHashMap<Member, usize>,
    class_count: usize,
    /// The loops whose back edge can be taken. The others are no loops.
    repeating: FxHashSet<usize>,
    /// The source's variables that are never negative at their header, once they have been looked for.
    counters: Option<FxHashSet<Member>>,
    queries: usize,
}

/// `models` may be refined, which a later attempt need not repeat.
pub(super) fn prove(
    pair: &Pair,
    models: &mut Models,
    session: &Session,
    effort: Effort,
) -> Result<(), Doubt> {
    if !pair.sides.iter().all(|side| is_reducible(&side.func)) {
        return Err(Doubt::Open);
    }
    let mut terms = Terms::new(session, effort >= Effort::Lemmas);
    terms.objects = pair.objects.clone();
    let mut this = Induction {
        pair,
        terms,
        effort,
        loops: pair.loops(),
        classes: FxHashMap::default(),
        class_count: 0,
        repeating: FxHashSet::default(),
        counters: None,
        queries: 0,
    };
    for _ in 0..MAX_ROUNDS {
        let mut wanted = models.clone();
        let runs = [0, 1].map(|side| this.encode(side, [models, &mut wanted]));
        if wanted != *models {
            // The variables are numbered anew.
            (*models, this.classes, this.counters) = (wanted, FxHashMap::default(), None);
        } else if this.refine(&runs)? {
            continue;
        } else if this.should_look_for_counters(&runs) && this.find_counters(&runs[0], models) {
            // More variables may stay equal now.
            this.classes.clear();
        } else {
            return this.prove_goals(&runs);
        }
    }
    Err(Doubt::Open)
}

/// Whether each cycle is entered through one block.
fn is_reducible(func: &Function) -> bool {
    let (cfg, dom_tree) = (func.cfg(), func.dom_tree());
    cfg.reverse_postorder().iter().all(|&from| {
        cfg.successors(from)
            .iter()
            .all(|&to| !cfg.closes_cycle(from, to) || dom_tree.dominates(to, from))
    })
}

impl Induction<'_> {
    fn encode(&mut self, side: usize, [models, wanted]: [&mut Models; 2]) -> Runs {
        let numbers: FxHashMap<_, _> =
            self.loops.iter().map(|headers| headers[side]).zip(0..).collect();
        let counters = self.counters.iter().flatten();
        let counting: FxHashSet<_> = counters.filter_map(|it| self.classes.get(it)).collect();
        let mut enter = |terms: &mut Terms, header, before: &State| {
            let (number, mut start) = (numbers[&Some(header)], before.clone());
            for (variable, value) in before.variables.iter().enumerate() {
                let class = self.classes.get(&(number, side, variable));
                let Some((class, &value)) = class.zip(value.as_ref()) else { continue };
                let mut any = terms.variable("loop", [*class, 0], terms.sort(value));
                if counting.contains(class) {
                    any = terms.with_constant(Op::And, any, terms.ty(any).mask() >> 1);
                }
                start.set(variable, any);
            }
            if self.repeating.contains(&number) {
                start.set(LAST_LOOP, terms.word(number as u64 + 1));
            }
            start
        };
        let runs = encode::encode(
            &mut self.terms,
            self.pair,
            side,
            [models, wanted],
            Loops::Cut(&mut enter),
        );
        // Nobody knows what a loop's variable points into.
        let mut carried = Vec::new();
        for (header, iteration) in &runs.loops {
            let changes = |&(at, ..): &(usize, _, _)| {
                self.classes.contains_key(&(numbers[&Some(*header)], side, at))
            };
            carried.extend(values(iteration).filter(changes).flat_map(|(_, _, ends)| ends));
        }
        wanted.note_escapes(&self.terms, carried);
        runs
    }

    /// Sets apart the variables that have not stayed equal, and says whether there were any.
    fn refine(&mut self, runs: &[Runs; 2]) -> Result<bool, Doubt> {
        let mut has_changed = false;
        for number in 0..self.loops.len() {
            // By old class, and then by the values before the loop and at the end of an iteration.
            let mut groups = BTreeMap::<_, BTreeMap<_, Vec<Member>>>::new();
            let iterations = self.iterations(number, runs);
            if iterations.iter().flatten().any(|iteration| iteration.end.is_some()) {
                has_changed |= self.repeating.insert(number);
            }
            for (side, iteration) in iterations.iter().enumerate() {
                for (variable, start, ends) in iteration.iter().flat_map(|it| values(it)) {
                    let class = self.classes.get(&(number, side, variable)).copied();
                    if variable != LAST_LOOP && (class.is_some() || ends[1] != start) {
                        groups
                            .entry(class)
                            .or_default()
                            .entry(ends)
                            .or_default()
                            .push((number, side, variable));
                    }
                }
            }
            for (old, groups) in groups {
                let groups =
                    self.join_equal(groups.into_iter().collect(), iterations[0], old.is_none())?;
                for members in groups.into_iter().skip(usize::from(old.is_some())) {
                    self.class_count += 1;
                    self.classes
                        .extend(members.into_iter().map(|member| (member, self.class_count)));
                    has_changed = true;
                }
            }
        }
        Ok(has_changed)
    }

    fn iterations<'r>(&self, number: usize, runs: &'r [Runs; 2]) -> [Option<&'r Iteration>; 2] {
        [0, 1].map(|side| runs[side].loops.get(&self.loops[number][side]?))
    }

    /// Joins each group that has only the target's variables to one that the solver finds equal. What has
    /// only just been seen to change is joined without that, to be checked in the next round.
    fn join_equal(
        &mut self,
        mut groups: Vec<([Term; 2], Vec<Member>)>,
        source: Option<&Iteration>,
        is_new: bool,
    ) -> Result<Vec<Vec<Member>>, Doubt> {
        let has = |members: &[Member], side| members.iter().any(|member| member.1 == side);
        let guards = source.and_then(|it| Some([it.before.guard, it.end.as_ref()?.guard]));
        let Some(guards) = guards.filter(|_| self.effort == Effort::Queries) else {
            return Ok(groups.into_iter().map(|(_, members)| members).collect());
        };
        for lone in 0..groups.len() {
            for other in 0..groups.len() {
                let ((ours, own), (theirs, others)) = (&groups[lone], &groups[other]);
                let is_candidate = has(own, 1)
                    && !has(own, 0)
                    && has(others, 0)
                    && self.terms.sort(ours[0]) == self.terms.sort(theirs[0]);
                let goals = [0, 1].map(|at| Goal::new(guards[at], [theirs[at], ours[at]]));
                let is_joined = match is_new {
                    true => {
                        is_candidate
                            && (!has(others, 1) || goals[0].is_evident(&self.terms))
                            && self.holds(goals[0])?
                    }
                    false => is_candidate && self.holds(goals[0])? && self.holds(goals[1])?,
                };
                if is_joined {
                    let members = std::mem::take(&mut groups[lone].1);
                    groups[other].1.extend(members);
                }
            }
        }
        Ok(groups.into_iter().map(|(_, members)| members).filter(|it| !it.is_empty()).collect())
    }

    /// That takes queries, so only if the terms do not agree without it.
    fn should_look_for_counters(&mut self, runs: &[Runs; 2]) -> bool {
        self.effort > Effort::SameTerms
            && self.counters.is_none()
            && !self.goals(runs).iter().all(|goal| goal.is_evident(&self.terms))
    }

    /// Assumes that each variable which counts upwards is never negative, and drops those for which that
    /// does not follow from the others. Passes rely on it to widen an index. Says whether any is left.
    fn find_counters(&mut self, source: &Runs, models: &mut Models) -> bool {
        let mut counters = FxHashSet::default();
        for (number, headers) in self.loops.iter().enumerate() {
            let iteration = headers[0].and_then(|header| source.loops.get(&header));
            let counting = iteration.into_iter().flat_map(values);
            let counting =
                counting.filter(|&(_, start, [_, end])| counts_up(&self.terms, start, end));
            counters.extend(counting.map(|(variable, ..)| (number, 0, variable)));
        }
        loop {
            self.counters = Some(counters.clone());
            if counters.is_empty() {
                return false;
            }
            let mut wanted = models.clone();
            let source = self.encode(0, [models, &mut wanted]);
            let assumed = counters.len();
            counters
                .retain(|&counter| wanted == *models && self.stays_non_negative(counter, &source));
            if counters.len() == assumed {
                return true;
            }
        }
    }

    fn stays_non_negative(&mut self, (number, _, variable): Member, source: &Runs) -> bool {
        let iteration = self.loops[number][0].and_then(|header| source.loops.get(&header));
        let Some(Iteration { before, end, .. }) = iteration else { return false };
        [before].into_iter().chain(end).all(|state| {
            let is_negative = self.terms.test(IntCond::Slt, state.get(variable), 0);
            self.terms.is_excluded(state.guard, is_negative)
        })
    }

    fn prove_goals(&mut self, runs: &[Runs; 2]) -> Result<(), Doubt> {
        self.goals(runs).into_iter().try_for_each(|goal| self.prove(goal))?;
        let always = self.terms.truth(true);
        let mut goals = goal::accesses(&mut self.terms, runs, always);
        goals.extend(goal::risks(&mut self.terms, runs, always).into_iter().map(|(_, goal)| goal));
        goals.into_iter().try_for_each(|goal| self.prove(goal))
    }

    /// The two sides pass the same headers, in the same order and after the same effects.
    fn goals(&mut self, runs: &[Runs; 2]) -> Vec<Goal> {
        let (always, never) = (self.terms.truth(true), self.terms.truth(false));
        let mut goals = Vec::new();
        for number in (0..self.loops.len()).filter(|number| self.repeating.contains(number)) {
            let iterations = self.iterations(number, runs);
            let ends = iterations.map(|it| it.and_then(|it| it.end.as_ref()));
            for states in [iterations.map(|it| it.map(|it| &it.before)), ends] {
                goals.push(Goal::new(always, states.map(|it| it.map_or(never, |it| it.guard))));
                if let [Some(source), Some(target)] = states {
                    let same = |at| Goal::new(source.guard, [source.get(at), target.get(at)]);
                    goals.extend([WORLD, LAST_LOOP].map(same));
                }
            }
        }
        goals.extend(goal::outcome(&mut self.terms, runs, always));
        goals
    }

    fn holds(&mut self, goal: Goal) -> Result<bool, Doubt> {
        match self.prove(goal) {
            Err(Doubt::Open) => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    fn prove(&mut self, goal: Goal) -> Result<(), Doubt> {
        if goal.is_evident(&self.terms) {
            return Ok(());
        }
        self.queries += 1;
        match self.effort == Effort::Queries && self.queries <= MAX_QUERIES {
            true => goal.prove(&mut self.terms),
            false => Err(Doubt::Open),
        }
    }
}

/// Whether `end` is `start` plus a positive constant.
fn counts_up(terms: &Terms, start: Term, end: Term) -> bool {
    matches!(terms.view(end), (Kind::Op(Op::Add), &[same, step]) if same == start
        && terms.ty(step) != Type::I1
        && terms.as_constant(step).is_some_and(|bits| bits <= terms.ty(step).mask() >> 1))
}

/// Each variable of a loop, with its value at the start of an iteration, and those that it may get it
/// from: before the loop, and at the end of an iteration.
fn values(iteration: &Iteration) -> impl Iterator<Item = (usize, Term, [Term; 2])> + '_ {
    let Iteration { before, start, end } = iteration;
    let end = end.as_ref().unwrap_or(start);
    (0..start.variables.len()).filter_map(move |at| {
        Some((at, start.variables[at]?, [before.variables[at]?, end.variables[at]?]))
    })
}
