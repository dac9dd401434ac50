//! Asks the solver for a run in which the two versions differ, and that a program can act out.
//!
//! Each object gets a fixed address, so that a number in the model tells what it points to.

use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::{MEMORY_SIZE, start_of, usable_size};
use crate::ir::{IntCond, Type};
use crate::prove::bounded::Unrolled;
use crate::prove::encode::{self, Access, Runs, What};
use crate::prove::goal;
use crate::prove::smt::{Answer, Query};
use crate::prove::term::{Kind, Object, Term, Terms};

/// A pointer of unknown origin may also point into so many of the globals.
const MAX_ALIASED: usize = 3;
/// How long to go on looking for smaller inputs.
const SHRINKING_TIME: Duration = Duration::from_secs(3);

/// The value of each term that a replay needs.
pub(super) type Model = FxHashMap<Term, u64>;

/// `params` are the types of the parameters. Gives the reason if there is no model.
pub(super) fn find(unrolled: &mut Unrolled, params: &[Type]) -> Result<Model, String> {
    let Unrolled { terms, runs, is_short } = unrolled;
    let memory = add_memory(terms);
    let mut facts = vec![*is_short, difference(terms, runs, memory)];
    facts.extend(assumptions(terms, runs, memory));
    let inputs = inputs(terms, runs, params);
    let mut wanted = observed(terms, runs);
    wanted.extend(inputs.iter().map(|&(term, _)| term));

    let cone = terms.cone(&[&facts[..], &wanted].concat(), |_, _| false);
    if cone.terms.len() > 3 * goal::MAX_TERMS {
        return Err("the function is too large to look for a counterexample".into());
    }
    let mut query = Query::new(terms, &cone);
    facts.iter().for_each(|&fact| query.assert(fact));
    for &term in &cone.terms {
        if let Kind::Address(object) = terms.node(term).kind {
            query.assert_range(term, Type::I64, start_of(object), 0);
        }
    }
    // Read as floats, small numbers would be strange ones.
    let are_integers = params.iter().all(|ty| ty.lane().is_int());
    let witness = terms.witness(&terms.cone(&facts, |_, _| false), &facts).filter(|_| are_integers);
    for (leaf, bits) in witness.into_iter().flatten() {
        query.assert_range(leaf, terms.ty(leaf), bits, 0);
    }
    wanted.sort_unstable();
    wanted.dedup();
    wanted.retain(|&term| terms.as_constant(term).is_none());
    let mut search = Search { terms, query, wanted, model: Model::default() };
    terms.session.renew();
    match terms.session.ask(&search.query, &search.wanted) {
        Answer::Possible(values) => search.take(values),
        Answer::Impossible => {
            return Err("it could differ only on inputs that cannot be replayed".into());
        }
        Answer::Unknown(reason) => return Err(reason),
    }
    search.shrink(&inputs, start_of(memory));
    Ok(search.model)
}

/// What the function's pointers point to.
fn add_memory(terms: &mut Terms) -> u32 {
    terms.objects.push(Object {
        name: "@memory".into(),
        size: MEMORY_SIZE,
        align: 64,
        is_slot: false,
        is_writable: true,
        may_share: false,
        is_distinct: true,
    });
    terms.objects.len() as u32 - 1
}

fn difference(terms: &mut Terms, runs: &[Runs; 2], memory: u32) -> Term {
    let always = terms.truth(true);
    let goals = goal::outcome(terms, runs, always);
    let mut ways: Vec<_> = goals.iter().map(|goal| goal.violation(terms)).collect();
    ways.extend(
        goal::accesses_of(&runs[1]).map(|(guard, access)| strays(terms, guard, access, memory)),
    );
    terms.or(ways)
}

/// Whether the access happens, and misses the memory that the replay has for it.
fn strays(terms: &mut Terms, guard: Term, access: Access, memory: u32) -> Term {
    let is_variable = |&object: &u32| {
        let described = &terms.objects[object as usize];
        described.is_writable && !described.is_slot
    };
    let objects: Vec<_> = match terms.origin(access.address) {
        Some(object) => vec![object],
        None => (0..memory).filter(is_variable).take(MAX_ALIASED).chain([memory]).collect(),
    };
    let within = |object: u32| {
        let size = usable_size(&terms.objects[object as usize]);
        goal::is_within(terms, access, object, Some(size))
    };
    let places: Vec<_> = objects.into_iter().map(within).collect();
    let is_valid = terms.or(places);
    let is_invalid = terms.not(is_valid);
    terms.and(guard, is_invalid)
}

/// The source does nothing undefined or unspecified, slots start as zeros, and no callee throws.
fn assumptions(terms: &mut Terms, runs: &[Runs; 2], memory: u32) -> Vec<Term> {
    let mut excluded = Vec::new();
    for (side, runs) in runs.iter().enumerate() {
        excluded.extend(runs.unwritten.iter().map(|&cell| terms.test(IntCond::Ne, cell, 0)));
        for event in &runs.events {
            let condition = match &event.what {
                What::Access(access) if side == 0 => {
                    Some(strays(terms, event.guard, *access, memory))
                }
                What::FloatBits(float) if side == 0 => Some(terms.is_nan(*float)),
                What::Call(call) => call.exception.map(|it| terms.test(IntCond::Ne, it, 0)),
                _ => None,
            };
            excluded.extend(condition.map(|condition| terms.and(event.guard, condition)));
        }
    }
    excluded.into_iter().map(|it| terms.not(it)).collect()
}

/// What memory held at the address when the function was called, or when its last call returned.
pub(super) fn given(terms: &mut Terms, access: Access) -> Term {
    terms.load(access.given_memory, access.address, access.ty)
}

fn observed(terms: &mut Terms, runs: &[Runs; 2]) -> Vec<Term> {
    let mut wanted = Vec::new();
    for event in runs.iter().flat_map(|runs| &runs.events) {
        wanted.push(event.guard);
        match &event.what {
            What::Access(access) => wanted.extend([access.address, given(terms, *access)]),
            What::Call(call) => wanted.extend(call.operands.iter().chain(&call.results)),
            What::Marker(_) | What::FloatBits(_) | What::Risk(..) => {}
        }
    }
    wanted
}

/// The terms that a reader would like to be small, the most wanted first.
fn inputs(terms: &mut Terms, runs: &[Runs; 2], params: &[Type]) -> Vec<(Term, Type)> {
    let mut inputs = Vec::new();
    for (index, &ty) in params.iter().enumerate() {
        inputs.extend(encode::parameter(terms, index, ty).into_iter().zip(encode::word_types(ty)));
    }
    for event in runs.iter().flat_map(|runs| &runs.events) {
        match &event.what {
            What::Access(access) => inputs.push((given(terms, *access), access.ty)),
            What::Call(call) => inputs.extend(call.results.iter().map(|&it| (it, terms.ty(it)))),
            What::Marker(_) | What::FloatBits(_) | What::Risk(..) => {}
        }
    }
    inputs
}

struct Search<'a> {
    terms: &'a Terms<'a>,
    query: Query,
    wanted: Vec<Term>,
    model: Model,
}

impl Search<'_> {
    fn take(&mut self, values: Vec<u64>) {
        self.model = self.wanted.iter().copied().zip(values).collect();
    }

    /// Narrows each input in turn to the first of its ranges in which there is still a model.
    fn shrink(&mut self, inputs: &[(Term, Type)], memory: u64) {
        const MAX_INPUTS: usize = 10;
        let start = Instant::now();
        for (index, &(term, ty)) in inputs.iter().enumerate().take(MAX_INPUTS) {
            let Some(&value) = self.model.get(&term) else { continue };
            let is_pointer = ty == Type::Ptr || value.wrapping_sub(memory) < MEMORY_SIZE;
            let ranges = if is_pointer { pointers(memory, index) } else { numbers(ty) };
            let mut ranges = ranges.into_iter().take_while(|_| start.elapsed() < SHRINKING_TIME);
            if let Some((least, count)) = ranges.find(|&range| self.narrow(term, range)) {
                self.bisect(term, least, count, start);
            }
        }
    }

    /// Finds the least value of a range that is known to have one.
    fn bisect(&mut self, term: Term, mut least: u64, count: u64, start: Instant) {
        let is_from_zero = least == 0 && count < 1 << 16;
        while is_from_zero && least < self.model[&term] && start.elapsed() < SHRINKING_TIME {
            let half = (self.model[&term] - least - 1) / 2;
            if !self.narrow(term, (least, half)) {
                least += half + 1;
            }
        }
    }

    fn narrow(&mut self, term: Term, (least, count): (u64, u64)) -> bool {
        let ty = self.terms.ty(term);
        let mut narrower = self.query.clone();
        narrower.assert_range(term, ty, least, count);
        if self.model[&term].wrapping_sub(least) & ty.mask() > count {
            let answer = self.terms.session.ask_within(&narrower, &self.wanted, SHRINKING_TIME);
            let Answer::Possible(values) = answer else { return false };
            self.take(values);
        }
        self.query = narrower;
        true
    }
}

/// Ranges, each as its least value and the distance to its greatest.
fn numbers(ty: Type) -> Vec<(u64, u64)> {
    let exactly = |number: i64| (crate::ir::Constant::int(ty, number).bits(), 0);
    let below = |count: u64| (count.wrapping_neg(), count);
    match ty.is_float() {
        true => vec![exactly(0), exactly(1), exactly(-1), (1 << (ty.bits() - 1), 0), exactly(2)],
        false => vec![
            (0, 0),
            (0, 127.min(ty.mask())),
            below(1),
            below(128),
            (0, 0xffff & ty.mask() >> 1),
        ],
    }
}

fn pointers(memory: u64, index: usize) -> Vec<(u64, u64)> {
    vec![(memory + 256 * index as u64, 0), (memory, 0), (0, 0), (memory, 4095)]
}
