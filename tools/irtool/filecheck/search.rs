//! Finds a sequence of parts as POSIX does: the leftmost match, and of those the longest.
//!
//! The `regex` crate finds where a match can start. It prefers an earlier alternative to a longer
//! one and has no back-references, so a pattern with either is then matched part by part.

use regex::bytes::Regex;

use super::ere;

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
    let groups: String = parts.iter().map(|part| format!("({})", loosely(part, parts))).collect();
    let whole = ere::compile(&groups, ignore_case)?;
    if !groups.contains('|') && !parts.iter().any(|part| matches!(part, Part::Repeat(_))) {
        return Ok(whole.captures(input).map(|groups| {
            let ends = groups.iter().skip(1).flatten().map(|group| group.end());
            groups.get(0).map(|all| all.start()).into_iter().chain(ends).collect()
        }));
    }
    let exactly = |part| format!(r"\A(?s:.)(?:{})(?s:.)\z", loosely(part, parts));
    let exact = parts.iter().map(|part| ere::compile(&exactly(part), ignore_case));
    let exact = exact.collect::<Result<_, _>>()?;
    let padded = [b"\n", input, b"\n"].concat();
    let mut search = Search { parts, exact, padded, limit: 0, best: Vec::new() };
    let mut from = 0;
    while let Some(found) = (from <= input.len()).then(|| whole.find_at(input, from)).flatten() {
        let line_end = memchr::memchr(b'\n', &input[found.end()..]);
        search.limit = line_end.map_or(input.len(), |length| found.end() + length);
        search.extend(&mut vec![found.start()]);
        if !search.best.is_empty() {
            return Ok(Some(search.best));
        }
        from = found.start() + 1;
    }
    Ok(None)
}

/// A regular expression for all that `part` could match.
fn loosely(part: &Part, parts: &[Part]) -> String {
    match part {
        Part::Text(text) => ere::literal(text),
        Part::Regex(regex) => regex.clone(),
        Part::Repeat(index) => loosely(&parts[*index], parts),
    }
}

struct Search<'a> {
    parts: &'a [Part],
    /// Each part with one byte to either side, so that `^` and `$` see their surroundings.
    exact: Vec<Regex>,
    /// The input between two line ends.
    padded: Vec<u8>,
    /// No match goes past this offset.
    limit: usize,
    best: Vec<usize>,
}

impl Search<'_> {
    /// Tries each end for the next part, longest first, given the bounds of those before it.
    fn extend(&mut self, bounds: &mut Vec<usize>) {
        let index = bounds.len() - 1;
        let start = bounds[index];
        let ends = match self.parts.get(index) {
            None => {
                if self.best.last() < Some(&start) {
                    self.best.clone_from(bounds);
                }
                return;
            }
            Some(Part::Regex(_)) => start..=self.limit,
            Some(Part::Text(text)) => start + text.len()..=start + text.len(),
            Some(&Part::Repeat(earlier)) => {
                let text = &self.padded[bounds[earlier] + 1..bounds[earlier + 1] + 1];
                if !self.padded[start + 1..].starts_with(text) {
                    return;
                }
                start + text.len()..=start + text.len()
            }
        };
        for end in ends.rev() {
            if self.best.last() == Some(&self.limit) {
                return;
            }
            if end <= self.limit && self.exact[index].is_match(&self.padded[start..end + 2]) {
                bounds.push(end);
                self.extend(bounds);
                bounds.pop();
            }
        }
    }
}
