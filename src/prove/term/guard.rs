//! Guards: the conditions under which control comes to some point.

use super::{Kind, Sort, Term, Terms};

/// How many enclosing guards are searched for a condition.
const MAX_SEARCH: usize = 200;

impl Terms<'_> {
    pub fn is_false(&self, guard: Term) -> bool {
        self.as_constant(guard) == Some(0)
    }

    /// The guard, and then those that are known to hold whenever it does.
    pub fn enclosing(&self, guard: Term) -> impl Iterator<Item = Term> + '_ {
        std::iter::successors(Some(guard), |&guard| self.parents[guard])
    }

    pub fn and(&mut self, guard: Term, condition: Term) -> Term {
        let opposite = self.not(condition);
        let decides = |outer| match self.view(outer) {
            (Kind::And, &[_, known]) if known == condition => Some(1),
            (Kind::And, &[_, known]) if known == opposite => Some(0),
            _ => None,
        };
        let known = self.as_constant(condition);
        match known.or_else(|| self.enclosing(guard).take(MAX_SEARCH).find_map(decides)) {
            _ if self.is_false(guard) => guard,
            Some(0) => self.truth(false),
            Some(_) => guard,
            None => {
                let both = self.make(Kind::And, Sort::BOOL, &[guard, condition]);
                self.parents[both] = Some(guard);
                both
            }
        }
    }

    pub fn or(&mut self, guards: impl IntoIterator<Item = Term>) -> Term {
        let mut pending: Vec<_> = guards.into_iter().filter(|&it| !self.is_false(it)).collect();
        pending.sort_unstable();
        let mut kept = std::collections::BTreeSet::new();
        // The two arms of a branch together are what came before it.
        while let Some(guard) = pending.pop() {
            match self.other_arm(guard).filter(|(other, _)| kept.remove(other)) {
                Some((_, outer)) => pending.push(outer),
                None => _ = kept.insert(guard),
            }
        }
        match Vec::from_iter(kept)[..] {
            [] => self.truth(false),
            [only] => only,
            ref several if several.iter().any(|&it| self.as_constant(it).is_some()) => {
                self.truth(true)
            }
            ref several => {
                let either = self.make(Kind::Or, Sort::BOOL, several);
                let common = several[1..].iter().try_fold(several[0], |a, &b| self.common(a, b));
                self.parents[either] = common;
                either
            }
        }
    }

    /// The guard of the branch's other arm, and that of the branch.
    fn other_arm(&mut self, guard: Term) -> Option<(Term, Term)> {
        let (Kind::And, &[outer, condition]) = self.view(guard) else { return None };
        let opposite = self.not(condition);
        Some((self.and(outer, opposite), outer))
    }

    /// The nearest guard that encloses both. It is older than they are.
    fn common(&self, mut first: Term, mut second: Term) -> Option<Term> {
        while first != second {
            let later = if first > second { &mut first } else { &mut second };
            *later = self.parents[*later]?;
        }
        Some(first)
    }

    /// The value that comes by whichever of these guards holds. No two hold at once.
    pub fn merge(&mut self, inputs: &[(Term, Term)]) -> Term {
        let (&(_, last), others) = inputs.split_last().expect("control comes from somewhere");
        let differing = others.iter().filter(|&&(_, value)| value != last);
        differing.fold(last, |rest, &(guard, value)| self.choose(guard, value, rest))
    }

    pub fn choose(&mut self, guard: Term, x: Term, y: Term) -> Term {
        if x == y { x } else { self.make(Kind::Merge, self.sort(x), &[guard, x, y]) }
    }
}
