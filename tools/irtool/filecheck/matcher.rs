//! Decides where in the input each directive must, or must not, match.

use std::ops::Range;

use super::directive::Kind;
use super::pattern::Pattern;
use super::{Options, Variables};
use crate::source::Place;

#[derive(Clone)]
pub struct Check {
    pub name: String,
    pub kind: Kind,
    /// `None` for a pattern from the command line.
    pub place: Option<Place>,
    pub pattern: Pattern,
}

/// A check that holds.
pub struct Hit<'a> {
    pub check: &'a Check,
    /// Where it matches, unless it is one that must not.
    pub offset: Option<usize>,
}

/// A check that failed.
pub struct Miss<'a> {
    pub check: &'a Check,
    pub message: String,
    /// The part of the input that was searched.
    pub searched: Range<usize>,
    pub evidence: Evidence,
    pub substitutions: Vec<String>,
}

pub enum Evidence {
    /// A match that should not be, or not be at this offset.
    FoundAt(usize),
    /// No match, and text that one would resemble.
    Wanted(String),
}

type Outcome<'a, T> = Result<T, Box<Miss<'a>>>;

/// Labels cut the input into sections. Returns the checks that hold, and the first miss of each section.
pub fn check<'a>(
    checks: &'a [Check],
    input: &'a [u8],
    variables: Variables,
    options: &Options,
) -> (Vec<Hit<'a>>, Vec<Miss<'a>>) {
    let may_overlap = options.allow_deprecated_dag_overlap;
    let mut matcher = Matcher { input, variables, may_overlap, hits: Vec::new() };
    let mut misses = Vec::new();
    let mut start = 0;
    for section in checks.split_inclusive(|check| check.kind == Kind::Label) {
        let mut end = input.len();
        if let Some(label) = section.last().filter(|check| check.kind == Kind::Label) {
            match matcher.require(label, start..end) {
                Ok(found) => end = found.end,
                Err(miss) => {
                    misses.push(*miss);
                    break;
                }
            }
        }
        misses.extend(matcher.section(section, start..end).err().map(|miss| *miss));
        if options.enable_var_scope {
            matcher.variables.strings.retain(|name, _| name.starts_with('$'));
            matcher.variables.numbers.retain(|name, _| name.starts_with('$'));
        }
        start = end;
    }
    (matcher.hits, misses)
}

struct Matcher<'a> {
    input: &'a [u8],
    variables: Variables,
    /// Whether two `DAG` lines may match the same text.
    may_overlap: bool,
    hits: Vec<Hit<'a>>,
}

impl<'a> Matcher<'a> {
    fn section(&mut self, checks: &'a [Check], mut rest: Range<usize>) -> Outcome<'a, ()> {
        let mut forbidden: &[Check] = &[];
        for group in checks.chunk_by(|a, b| a.kind == b.kind && !a.kind.is_ordered()) {
            let found = match group[0].kind {
                Kind::Not => {
                    forbidden = group;
                    continue;
                }
                Kind::Dag => self.in_any_order(group, rest.clone())?,
                _ => self.in_order(&group[0], rest.clone())?,
            };
            self.forbid(std::mem::take(&mut forbidden), rest.start..found.start)?;
            rest.start = found.end;
        }
        self.forbid(forbidden, rest)
    }

    fn in_order(&mut self, check: &'a Check, rest: Range<usize>) -> Outcome<'a, Range<usize>> {
        let mut found = self.require(check, rest.clone())?;
        if let Kind::Plain(count) = check.kind {
            for seen in 1..count {
                let next = self.require(check, found.end..rest.end).map_err(|mut miss| {
                    miss.message = format!("found only {seen} of {count} matches");
                    miss
                });
                let before = std::mem::replace(&mut found.end, next?.end);
                // An empty match would be found again, however great the count.
                if found.end == before {
                    break;
                }
            }
        }
        // An empty line is found by the line end before it.
        found.start += usize::from(check.kind == Kind::Empty);
        let lines = memchr::memchr_iter(b'\n', &self.input[rest.start..found.start]).count();
        let message = match (check.kind, lines) {
            (Kind::Next | Kind::Empty, 0) => "the match is on the same line as the previous one",
            (Kind::Next | Kind::Empty, 2..) => {
                "the match is not on the line after the previous one"
            }
            (Kind::Same, 1..) => "the match is not on the same line as the previous one",
            _ => {
                self.hits.push(Hit { check, offset: Some(found.start) });
                return Ok(found);
            }
        };
        Err(self.miss(check, message, rest, Some(found.start)))
    }

    /// Gives each check its first match that overlaps no earlier one. Returns the span of them all.
    fn in_any_order(
        &mut self,
        group: &'a [Check],
        rest: Range<usize>,
    ) -> Outcome<'a, Range<usize>> {
        let mut taken: Vec<Range<usize>> = Vec::new();
        for check in group {
            let mut from = rest.start;
            loop {
                let found = self.require(check, from..rest.end)?;
                let index = taken.partition_point(|other| other.end <= found.start);
                match taken.get(index) {
                    Some(other) if other.start < found.end && !self.may_overlap => from = other.end,
                    _ => {
                        self.hits.push(Hit { check, offset: Some(found.start) });
                        break taken.insert(index, found);
                    }
                }
            }
        }
        let span = taken.into_iter().reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
        Ok(span.expect("a group has a check"))
    }

    fn forbid(&mut self, checks: &'a [Check], gap: Range<usize>) -> Outcome<'a, ()> {
        for check in checks {
            if let Some(found) = self.find(check, gap.clone())? {
                return Err(self.miss(check, "found excluded text", gap, Some(found.start)));
            }
            self.hits.push(Hit { check, offset: None });
        }
        Ok(())
    }

    fn require(&mut self, check: &'a Check, range: Range<usize>) -> Outcome<'a, Range<usize>> {
        let found = self.find(check, range.clone())?;
        found.ok_or_else(|| self.miss(check, "expected text not found", range, None))
    }

    fn find(&mut self, check: &'a Check, range: Range<usize>) -> Outcome<'a, Option<Range<usize>>> {
        match check.pattern.find(&self.input[range.clone()], &mut self.variables) {
            Ok(found) => Ok(found.map(|found| range.start + found.start..range.start + found.end)),
            Err(message) => Err(self.miss(check, &message, range, None)),
        }
    }

    fn miss(
        &self,
        check: &'a Check,
        message: &str,
        searched: Range<usize>,
        found: Option<usize>,
    ) -> Box<Miss<'a>> {
        let wanted = || Evidence::Wanted(check.pattern.example(&self.variables));
        let evidence = found.map_or_else(wanted, Evidence::FoundAt);
        let substitutions = check.pattern.substitutions(&self.variables);
        Box::new(Miss { check, message: message.into(), searched, evidence, substitutions })
    }
}
