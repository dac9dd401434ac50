//! Makes a module of the items of a file. All symbols are declared first, so that order does not matter.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::body::{BYTES_PER_LINE, Unparsed, parse_body};
use super::item::{Content, Item, Piece};
use super::syntax::{LineCounter, Source};
use crate::ir::{Datum, Global, Module, Position, Symbol, Symbols};
use crate::{Result, parallel};

/// The cores share a text in at most so many parts, of about this length or more.
const MAX_PARTS: usize = 128;
const SHORTEST_PART: usize = 16 << 10;

/// Also gives what the verifier says of the functions.
pub(super) fn parse_module(text: &str, file: &str) -> Result<(Module, Result<()>)> {
    let source = Source { file, text };
    let parts = all_items(source);
    let count = parts.iter().map(Vec::len).sum();
    let mut module = Module::new();
    module.reserve(count);
    let mut builder = ModuleBuilder {
        source,
        file: module.add_file(file),
        module,
        lines: LineCounter::START,
        bodies: Vec::with_capacity(count),
        deferred: Vec::new(),
    };
    for item in parts.into_iter().flatten() {
        builder.add(item?)?;
    }
    for (token, content) in std::mem::take(&mut builder.deferred) {
        builder.finish(token, content)?;
    }

    let ModuleBuilder { mut module, bodies, .. } = builder;
    let size = |body: &Unparsed| body.text.len() / BYTES_PER_LINE;
    // Each function is verified while it is still in the processor's cache.
    let read = |body: Unparsed| {
        let symbol = body.symbol;
        let func = parse_body(source, module.symbols(), body)?;
        Ok((func.verify(module.symbols()), symbol, Box::new(func)))
    };
    let mut verdict = Ok(());
    for outcome in parallel::map::<_, Result<_>>(bodies, size, read) {
        let (verified, symbol, func) = outcome?;
        verdict = verdict.and(verified);
        module.set_body(symbol, func);
    }
    Ok((module, verdict))
}

/// The items of each part, up to the first error. A part starts where an item seems to, and is read again if the
/// part before it shows that guess to be wrong.
fn all_items(source: Source<'_>) -> Vec<Vec<Result<Item<'_>>>> {
    let text = source.text.as_bytes();
    let length = (text.len() / MAX_PARTS).max(SHORTEST_PART);
    let windows = (0..).step_by(length).zip(text.chunks(length)).skip(1);
    let guesses = windows.filter_map(|(offset, window)| Some(offset + likely_start(window)?));
    let cuts: Vec<_> = [0].into_iter().chain(guesses).chain([text.len()]).collect();
    // An error takes a search for its line, and only the first is of use.
    let has_failed = AtomicBool::new(false);
    let read = |ends: &[usize]| {
        let part = (!has_failed.load(Relaxed)).then(|| items_between(source, ends[0], ends[1]))?;
        has_failed.fetch_or(part.0.last().is_some_and(Result::is_err), Relaxed);
        Some(part)
    };
    let parts = parallel::map(cuts.windows(2).collect(), |_| length / BYTES_PER_LINE, read);
    let (mut all, mut at) = (Vec::new(), 0);
    for (ends, part) in cuts.windows(2).zip(parts) {
        let part = part.filter(|_| ends[0] == at);
        let (items, next) = part.unwrap_or_else(|| items_between(source, at, ends[1]));
        all.push(items);
        at = next;
    }
    all
}

fn likely_start(text: &[u8]) -> Option<usize> {
    const WORDS: [&str; 6] = ["func ", "internal ", "weak ", "extern ", "global ", "const "];
    let is_start = |&at: &usize| WORDS.iter().any(|word| text[at..].starts_with(word.as_bytes()));
    memchr::memchr_iter(b'\n', text).map(|at| at + 1).find(is_start)
}

/// The items from `start` on that begin before `end`, and where the next does.
fn items_between(source: Source<'_>, start: usize, end: usize) -> (Vec<Result<Item<'_>>>, usize) {
    let (mut items, mut rest) = (Vec::new(), &source.text[start..]);
    while source.offset(rest) < end {
        match source.item(rest) {
            Ok(Some((item, after))) => {
                items.push(Ok(item));
                rest = without_gap(after);
            }
            last => {
                items.extend(last.err().map(Err));
                return (items, source.text.len());
            }
        }
    }
    (items, source.offset(rest))
}

/// `text` without the white space and comments at its start.
fn without_gap(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches([' ', '\n', '\t', '\r']);
        if !text.starts_with(';') {
            return text;
        }
        text = &text[text.find('\n').unwrap_or(text.len())..];
    }
}

struct ModuleBuilder<'t> {
    source: Source<'t>,
    file: u32,
    module: Module,
    lines: LineCounter,
    bodies: Vec<Unparsed<'t>>,
    /// The items that can name symbols.
    deferred: Vec<(&'t str, Content<'t>)>,
}

impl<'t> ModuleBuilder<'t> {
    fn add(&mut self, mut item: Item<'t>) -> Result<()> {
        let token = item.token;
        match std::mem::replace(&mut item.content, Content::None) {
            Content::None => _ = self.declare(item)?,
            Content::Body { form, params, text } => {
                let symbol = self.declare(item)?;
                let Self { file, lines, .. } = *self;
                self.bodies.push(Unparsed { symbol, form, params, text, file, lines });
            }
            data @ Content::Data { .. } => {
                self.declare(item)?;
                self.deferred.push((token, data));
            }
            hook @ (Content::Constructor | Content::Destructor) => {
                self.deferred.push((token, hook))
            }
        }
        Ok(())
    }

    fn declare(&mut self, item: Item<'t>) -> Result<Symbol> {
        let token = item.token;
        let name = self.source.name(token)?;
        if let Some(earlier) = self.module.symbols().find(&name) {
            let line = self.module.symbols()[earlier].position().map_or(0, Position::line);
            return Err(self
                .source
                .error(token, format!("`{token}` is declared twice"))
                .with_help(format!(
                    "the first is in line {line}; a name may be used before its line"
                )));
        }
        let symbol = match item.signature {
            Some(signature) => self.module.declare_function(&name, signature)?,
            None => self.module.declare_global(&name)?,
        };
        let (line, column) = self.lines.leap(&self.source, token);
        self.module.set_position(symbol, Position::new(self.file, line, column));
        self.module.set_linkage(symbol, item.linkage);
        self.module.set_extensions(symbol, item.extensions);
        self.module.add_attrs(symbol, item.attrs);
        Ok(symbol)
    }

    /// Fills in a global, or lists a constructor or destructor.
    fn finish(&mut self, token: &'t str, content: Content<'t>) -> Result<()> {
        let find = |token| find_symbol(&self.source, self.module.symbols(), token);
        let symbol = find(token)?;
        match content {
            Content::Constructor => self.module.constructors_mut().push(symbol),
            Content::Destructor => self.module.destructors_mut().push(symbol),
            Content::Data { is_constant, align, pieces } => {
                let datum = |piece| match piece {
                    Piece::Known(datum) => Ok(datum),
                    Piece::Address(token, offset) => Ok(Datum::Address(find(token)?, offset)),
                };
                let data = pieces.into_iter().map(datum).collect::<Result<Vec<_>>>()?;
                let global =
                    if is_constant { Global::constant(data) } else { Global::variable(data) };
                let global = align.into_iter().fold(global, Global::with_align);
                self.module.define_global(&self.source.name(token)?, global)?;
            }
            Content::None | Content::Body { .. } => {}
        }
        Ok(())
    }
}

pub(super) fn find_symbol<'t>(
    source: &Source<'t>,
    symbols: &Symbols,
    token: &'t str,
) -> Result<Symbol> {
    symbols.find(&source.name(token)?).ok_or_else(|| {
        let known = symbols.iter().map(|(_, declared)| format!("@{}", declared.name()));
        let error = source.error(token, format!("`{token}` is not declared"));
        error.with_suggestion(token, known).with_help(format!(
            "declare a function from outside with a line such as `extern {token}(ptr) -> i32`"
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Long enough for several parts. `{}` in `item` is a number.
    fn many(item: &str) -> String {
        (0..SHORTEST_PART / 4).map(|number| item.replace("{}", &number.to_string())).collect()
    }

    #[test]
    fn a_line_that_only_looks_like_an_item_changes_nothing() {
        let misleading =
            many("func @f{}() {\n  jump func\nfunc : jump const\nconst : ret\n} ; }\n");
        let plain = misleading.replace(" :", ":");
        let [misleading, plain] =
            [misleading, plain].map(|it| crate::text::parse(&it, "a.ir").unwrap());
        assert_eq!(plain.functions().count(), SHORTEST_PART / 4);
        assert_eq!(misleading.to_string(), plain.to_string());
    }

    #[test]
    fn the_first_error_of_all_parts_is_given() {
        let text = many("global @g{} = i8 0\n").replace("@g4000 =", "@g4000 ?");
        let line = |text: &str| crate::text::parse(text, "a.ir").unwrap_err().location().unwrap().1;
        assert_eq!(line(&text), 4001);
        assert_eq!(line(&text.replace("@g2000 = i8", "@g2000 = i9")), 2001);
        assert_eq!(line(&text.replace("@g2000 ", "@g1 ")), 2001);
    }
}
