//! What has to be impossible for two versions to be equal, and asking the solver whether it is.

use rustc_hash::FxHashMap;

use super::encode::{Access, Risk, Runs, What};
use super::smt::{Answer, Query};
use super::term::{Cone, Term, Terms};
use crate::ir::{IdSet, IntCond, Op, Type};

/// How far a query looks into what both sides share, in one attempt after another.
const DEPTHS: [usize; 3] = [0, 4, usize::MAX];
/// No query has more terms.
pub(super) const MAX_TERMS: usize = 6_000;
/// With how many of the source's accesses one is compared, if none has its address.
const MAX_ACCESSES: usize = 48;

/// Two terms that must be equal if the guard holds.
#[derive(Clone, Copy)]
pub(super) struct Goal {
    pub guard: Term,
    pub sides: [Term; 2],
    /// Whether any NaN is as good as another.
    pub is_float: bool,
}

/// Why a goal was not proved.
pub(super) enum Doubt {
    /// It may be false, or only need more effort.
    Open,
    /// The solver has given up, or a counterexample cannot show it, for this reason.
    TooHard(String),
}

impl Goal {
    pub fn new(guard: Term, sides: [Term; 2]) -> Self {
        Self { guard, sides, is_float: false }
    }

    pub fn is_evident(&self, terms: &Terms) -> bool {
        self.sides[0] == self.sides[1] || terms.is_false(self.guard)
    }

    pub fn violation(&self, terms: &mut Terms) -> Term {
        let mut differ = terms.differ(self.sides[0], self.sides[1]);
        if self.is_float && !terms.is_false(differ) {
            let [first, second] = self.sides.map(|side| terms.is_nan(side));
            let both = terms.binary(Op::And, first, second);
            let not_both = terms.not(both);
            differ = terms.binary(Op::And, differ, not_both);
        }
        terms.and(self.guard, differ)
    }

    /// Most of what the two sides are made of is the same, and is first taken to be any value.
    pub fn prove(&self, terms: &mut Terms) -> Result<(), Doubt> {
        let violation = self.violation(terms);
        if terms.is_false(violation) {
            return Ok(());
        }
        let mut last_size = 0;
        for depth in DEPTHS {
            let cone = self.cone(terms, violation, depth);
            if cone.terms.len() > MAX_TERMS {
                return Err(Doubt::TooHard("the function is too large for one query".into()));
            }
            // A term that is no longer cut may add no other.
            let size = 2 * cone.terms.len() - cone.cut.iter().count();
            let is_new = std::mem::replace(&mut last_size, size) < size;
            if is_new && terms.witness(&cone, &[violation]).is_none() {
                let mut query = Query::new(terms, &cone);
                query.assert(violation);
                match terms.session.ask(&query, &[]) {
                    Answer::Impossible => return Ok(()),
                    Answer::Possible(_) => {}
                    Answer::Unknown(reason) => return Err(Doubt::TooHard(reason)),
                }
            }
        }
        Err(Doubt::Open)
    }

    /// All that only one side has, and so many levels of the rest.
    fn cone(&self, terms: &Terms, violation: Term, depth: usize) -> Cone {
        let parts = |root| IdSet::from_iter(terms.cone(&[root], |_, _| false).terms);
        let ([first, second], of_guard) = (self.sides.map(parts), parts(self.guard));
        let is_shared = |term| match (first.contains(term), second.contains(term)) {
            (false, false) => of_guard.contains(term),
            (in_first, in_second) => in_first && in_second,
        };
        let own = terms.cone(&[violation], |term, _| is_shared(term));
        let near = terms.cone(&Vec::from_iter(own.cut.iter()), |_, below| below >= depth);
        let mut all = [own.terms, near.terms].concat();
        all.sort_unstable();
        all.dedup();
        Cone { terms: all, cut: near.cut }
    }
}

/// That both end in the same way, if `both` holds.
pub(super) fn outcome(terms: &mut Terms, [source, target]: &[Runs; 2], both: Term) -> Vec<Goal> {
    let mut goals = vec![Goal::new(both, [source.ended, target.ended])];
    let guard = terms.and(both, source.ended);
    for (&(before, is_float), &(after, _)) in source.outcome.iter().zip(&target.outcome) {
        goals.push(Goal { guard, sides: [before, after], is_float });
    }
    goals
}

/// That the target touches no memory but what is there for certain, or what the source touches
/// between the same two effects.
pub(super) fn accesses(terms: &mut Terms, [source, target]: &[Runs; 2], both: Term) -> Vec<Goal> {
    let mut by_address = FxHashMap::<Term, Vec<(Term, Access)>>::default();
    let all: Vec<_> = accesses_of(source).collect();
    all.iter().for_each(|&(guard, it)| by_address.entry(it.address).or_default().push((guard, it)));
    let mut goals = Vec::new();
    for (guard, access) in accesses_of(target) {
        let same = by_address.get(&access.address).map_or(&[][..], Vec::as_slice);
        let is_repeated = |&(known, other): &(Term, Access)| {
            other.world == access.world
                && allows(other, access)
                && terms.enclosing(guard).any(|it| it == known)
        };
        if is_always_valid(terms, access) || same.iter().any(is_repeated) {
            continue;
        }
        let base = terms.split_offset(access.address).0;
        let mut others: Vec<_> = all
            .iter()
            .filter(|(_, it)| it.address != access.address && it.world == access.world)
            .collect();
        others.sort_by_key(|(_, it)| terms.split_offset(it.address).0 != base);
        let others =
            Vec::from_iter(same.iter().chain(others.into_iter().take(MAX_ACCESSES)).copied());
        let (is_valid, guard) = (is_covered(terms, &others, access), terms.and(both, guard));
        goals.push(Goal::new(guard, [is_valid, terms.truth(true)]));
    }
    goals
}

/// That the target takes no risk but where the source takes the same.
pub(super) fn risks(
    terms: &mut Terms,
    [source, target]: &[Runs; 2],
    both: Term,
) -> Vec<(Risk, Goal)> {
    let mut guards = FxHashMap::<(Risk, Term), Vec<Term>>::default();
    risks_of(source)
        .for_each(|(guard, risk, what)| guards.entry((risk, what)).or_default().push(guard));
    let mut goals = Vec::new();
    for (guard, risk, what) in risks_of(target) {
        let same = guards.get(&(risk, what)).map_or(&[][..], Vec::as_slice);
        if terms.enclosing(guard).any(|outer| same.contains(&outer)) {
            continue;
        }
        let mut reasons = same.to_vec();
        let others = risks_of(source).filter(|&(_, kind, other)| kind == risk && other != what);
        for (known, _, other) in others.take(MAX_ACCESSES) {
            let is_same = terms.op(Op::Icmp(IntCond::Eq), Type::I1, &[what, other]);
            reasons.push(terms.and(known, is_same));
        }
        let (is_taken, guard) = (terms.or(reasons), terms.and(both, guard));
        goals.push((risk, Goal::new(guard, [is_taken, terms.truth(true)])));
    }
    goals
}

fn risks_of(runs: &Runs) -> impl Iterator<Item = (Term, Risk, Term)> + '_ {
    runs.events.iter().filter_map(|event| match event.what {
        What::Risk(risk, what) => Some((event.guard, risk, what)),
        _ => None,
    })
}

pub(super) fn accesses_of(runs: &Runs) -> impl Iterator<Item = (Term, Access)> + '_ {
    runs.events.iter().filter_map(|event| match event.what {
        What::Access(access) => Some((event.guard, access)),
        _ => None,
    })
}

fn allows(earlier: Access, access: Access) -> bool {
    earlier.ty.bytes() >= access.ty.bytes() && (earlier.writes || !access.writes)
}

fn is_always_valid(terms: &Terms, access: Access) -> bool {
    let object = terms.origin(access.address).map(|object| &terms.objects[object as usize]);
    terms.offset_within_object(access.address, access.ty).is_some()
        && object.is_some_and(|it| it.is_writable || !access.writes)
}

/// Whether the access is valid if the `others` are. If it joins narrower ones, that is asked of each byte.
fn is_covered(terms: &mut Terms, others: &[(Term, Access)], access: Access) -> Term {
    let base = terms.split_offset(access.address).0;
    let is_part = |(_, it): &(Term, Access)| {
        it.ty.bytes() < access.ty.bytes() && terms.split_offset(it.address).0 == base
    };
    let parts: Vec<_> = others.iter().copied().filter(is_part).collect();
    let mut reasons: Vec<_> =
        others.iter().map(|&(known, other)| covers(terms, known, other, access)).collect();
    reasons
        .extend(terms.origin(access.address).map(|object| is_within(terms, access, object, None)));
    if parts.len() > 1 {
        let mut each_byte = terms.truth(true);
        for byte in 0..access.ty.bytes() {
            let address = terms.offset(access.address, byte.into());
            let is_valid = is_covered(terms, &parts, Access { address, ty: Type::I8, ..access });
            each_byte = terms.binary(Op::And, each_byte, is_valid);
        }
        reasons.push(each_byte);
    }
    terms.or(reasons)
}

/// Whether `other` happens, and shows that `access` is valid.
fn covers(terms: &mut Terms, guard: Term, other: Access, access: Access) -> Term {
    if !allows(other, access) {
        return terms.truth(false);
    }
    let distance = terms.binary(Op::Sub, access.address, other.address);
    let inside = terms.test(IntCond::Ule, distance, (other.ty.bytes() - access.ty.bytes()).into());
    let same_world = terms.op(Op::Icmp(IntCond::Eq), Type::I1, &[other.world, access.world]);
    let guard = terms.and(guard, same_world);
    if other.address == access.address { guard } else { terms.and(guard, inside) }
}

/// Whether the access lies in an object, which has its own size unless one is given.
pub(super) fn is_within(terms: &mut Terms, access: Access, object: u32, size: Option<u64>) -> Term {
    let described = &terms.objects[object as usize];
    let last = size.unwrap_or(described.size).checked_sub(access.ty.bytes().into());
    let Some(last) = last.filter(|_| described.is_writable || !access.writes) else {
        return terms.truth(false);
    };
    let start = terms.address(object);
    let offset = terms.binary(Op::Sub, access.address, start);
    terms.test(IntCond::Ule, offset, last)
}
