//! Finds a sequence of parts as POSIX does: the leftmost match, and of those the longest. Within it,
//! from left to right, each subexpression takes as much as leaves a match for the rest.
//!
//! The `regex` crate finds where a match can start. It prefers an earlier alternative to a longer
//! one, so the ends come from automata that prefer none. Back-references are matched part by part.

use std::ops::Range;

use regex::bytes::{Captures, Regex};
use regex_automata::util::syntax;
use regex_automata::{Anchored, Input, MatchKind, meta};

use super::ere;

/// About how many bytes may be compared for one place where a match could start. With repeats, the
/// ways to cut a line into parts grow exponentially.
const MAX_WORK: usize = 50_000_000;

pub enum Part {
    Text(Vec<u8>),
    Regex(String),
    /// The same text as the part with this index matched.
    Repeat(usize),
}

/// Where each part of the first match starts, and then where the last one ends.
pub fn find(parts: &[Part], input: &[u8], ignore_case: bool) -> Result<Option<Vec<usize>>, String> {
    if let ([Part::Text(text)], false) = (parts, ignore_case) {
        return Ok(memchr::memmem::find(input, text).map(|start| vec![start, start + text.len()]));
    }
    let regexes: Vec<_> = parts.iter().map(|part| loosely(part, parts)).collect();
    let groups = in_sequence(&regexes);
    let whole = ere::compile(&groups, ignore_case)?;
    if parts.iter().any(|part| matches!(part, Part::Repeat(_))) {
        return find_with_repeats(parts, &regexes, &whole, input, ignore_case);
    }
    let Some(first) = whole.captures(input) else { return Ok(None) };
    // Where only single characters repeat, the greedy match is the longest in each of its parts.
    if !["|", ")?", ")*", ")+", "){"].iter().any(|choice| groups.contains(choice)) {
        return Ok(Some(bounds(&first)));
    }
    dissect(&regexes, input, first.get_match().start(), ignore_case).map(Some)
}

/// The bounds of the parts of the longest match from `start`, where there is one.
fn dissect(
    regexes: &[String],
    input: &[u8],
    start: usize,
    ignore_case: bool,
) -> Result<Vec<usize>, String> {
    let parts: Vec<_> = regexes.iter().map(|regex| ere::factors(regex)).collect();
    let factors = parts.concat();
    let rest_from = |index: usize| Longest::new(&in_sequence(&factors[index..]), ignore_case);
    let end = rest_from(0)?.end(input, start..input.len()).expect("a match starts here");
    let mut cuts = vec![start];
    for (index, factor) in factors.iter().enumerate() {
        let factor = Longest::new(factor, ignore_case)?;
        let rest = rest_from(index + 1)?;
        let mut ends = factor.ends(input, cuts[index]..end);
        let cut = ends.find(|&cut| rest.end(input, cut..end) == Some(end));
        cuts.push(cut.expect("the factors match in sequence"));
    }
    let mut done = 0;
    let ends = parts.iter().map(|part| {
        done += part.len();
        cuts[done]
    });
    Ok([start].into_iter().chain(ends).collect())
}

fn find_with_repeats(
    parts: &[Part],
    regexes: &[String],
    whole: &Regex,
    input: &[u8],
    ignore_case: bool,
) -> Result<Option<Vec<usize>>, String> {
    let longest = Longest::new(whole.as_str(), ignore_case)?;
    let automata = regexes.iter().map(|regex| Longest::new(regex, ignore_case));
    let automata: &Vec<_> = &automata.collect::<Result<_, _>>()?;
    let mut from = 0;
    while let Some(found) = (from <= input.len()).then(|| whole.find_at(input, from)).flatten() {
        let limit = longest.end(input, found.start()..input.len()).unwrap_or(found.end());
        let mut search = Search { parts, automata, input, limit, best: Vec::new(), work: 0 };
        search.extend(&mut vec![found.start()]);
        if search.work > MAX_WORK {
            return Err("there are too many ways to match the variables that this line reuses; give them narrower patterns".into());
        }
        if !search.best.is_empty() {
            return Ok(Some(search.best));
        }
        from = found.start() + 1;
    }
    Ok(None)
}

fn bounds(groups: &Captures) -> Vec<usize> {
    let ends = groups.iter().skip(1).flatten().map(|group| group.end());
    [groups.get_match().start()].into_iter().chain(ends).collect()
}

fn in_sequence(regexes: &[impl AsRef<str>]) -> String {
    regexes.iter().map(|regex| format!("({})", regex.as_ref())).collect()
}

/// A regular expression for all that `part` could match.
fn loosely(part: &Part, parts: &[Part]) -> String {
    match part {
        Part::Text(text) => ere::literal(text),
        Part::Regex(regex) => regex.clone(),
        Part::Repeat(index) => loosely(&parts[*index], parts),
    }
}

/// Matches at the start of a range, as far as it can. `^` and `$` see the input around the range.
struct Longest(meta::Regex);

impl Longest {
    fn new(regex: &str, ignore_case: bool) -> Result<Self, String> {
        let syntax = syntax::Config::new().unicode(false).utf8(false).multi_line(true);
        meta::Builder::new()
            .syntax(syntax.case_insensitive(ignore_case))
            .configure(meta::Config::new().match_kind(MatchKind::All).utf8_empty(false))
            .build(regex)
            .map(Self)
            .map_err(|error| format!("bad regular expression: {error}"))
    }

    fn end(&self, input: &[u8], range: Range<usize>) -> Option<usize> {
        let input = Input::new(input).range(range).anchored(Anchored::Yes);
        self.0.search_half(&input).map(|found| found.offset())
    }

    /// Where each of the matches ends, the longest first.
    fn ends(&self, input: &[u8], range: Range<usize>) -> impl Iterator<Item = usize> {
        let start = range.start;
        let shorter = move |&end: &usize| (end > start).then(|| self.end(input, start..end - 1))?;
        std::iter::successors(self.end(input, range), shorter)
    }
}

struct Search<'a> {
    parts: &'a [Part],
    automata: &'a [Longest],
    input: &'a [u8],
    /// No match goes past this offset.
    limit: usize,
    best: Vec<usize>,
    work: usize,
}

impl Search<'_> {
    /// Tries each end for the next part, longest first, given the bounds of those before it.
    fn extend(&mut self, bounds: &mut Vec<usize>) {
        let index = bounds.len() - 1;
        let start = bounds[index];
        let input = self.input;
        match self.parts.get(index) {
            None if self.best.last() < Some(&start) => self.best.clone_from(bounds),
            None => {}
            Some(&Part::Repeat(earlier)) => {
                let text = &input[bounds[earlier]..bounds[earlier + 1]];
                if input[start..self.limit].starts_with(text) {
                    self.try_end(bounds, start + text.len());
                }
            }
            Some(Part::Text(_) | Part::Regex(_)) => {
                for end in self.automata[index].ends(input, start..self.limit) {
                    if self.best.last() == Some(&self.limit) || self.work > MAX_WORK {
                        return;
                    }
                    self.try_end(bounds, end);
                }
            }
        }
    }

    fn try_end(&mut self, bounds: &mut Vec<usize>, end: usize) {
        self.work += 100 + bounds.len() + (end - bounds[bounds.len() - 1]);
        bounds.push(end);
        self.extend(bounds);
        bounds.pop();
    }
}
