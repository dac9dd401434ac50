//! The first, quick pass: finds where each definition starts and ends, without reading it.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr2, memchr3, memmem, memrchr};
use rustc_hash::{FxHashMap, FxHashSet};

use super::cursor::{Cursor, Name, line_end};
use super::lexer::Token;
use super::nodes::{self, Node};
use crate::{Result, parallel};

/// A larger text is shared out in pieces of about so many bytes, which fit a cache.
const PIECE: usize = 1 << 18;

/// The definitions of a file by kind. Each cursor's text ends where its definition does.
#[derive(Default)]
pub(super) struct Outline<'t> {
    /// `target` and `module asm` lines.
    pub settings: Vec<Cursor<'t>>,
    pub types: Vec<Cursor<'t>>,
    pub attribute_groups: Vec<Cursor<'t>>,
    /// Globals, aliases and functions.
    pub symbols: Vec<Cursor<'t>>,
    /// The numbered nodes of metadata.
    pub nodes: Vec<Node>,
    /// The numbers of those that name a source file.
    pub files: Vec<u32>,
    pub comdats: Comdats<'t>,
    /// The metadata that has a name.
    pub named_nodes: Vec<Cursor<'t>>,
    /// Whether some function may handle exceptions.
    pub has_personality: bool,
    /// The offsets of the words `blockaddress` and `asm`, also in comments and strings.
    pub block_addresses: Vec<usize>,
    pub assembly: Vec<usize>,
}

/// The keys of the comdats of which a linker keeps one copy.
pub(super) type Comdats<'t> = FxHashSet<Cow<'t, str>>;

/// `start` is at the first token of `text`.
pub(super) fn outline<'t>(text: &'t str, start: Cursor<'t>) -> Result<Outline<'t>> {
    if u32::try_from(text.len()).is_err() {
        return Err(start.error("the input is over the limit of 4 GiB"));
    }
    in_pieces(text, start).map_or_else(|| Ok(piece(text, start, 0..text.len())?.0), Ok)
}

/// Guesses where some definitions start. Gives up if a piece has an error, or shows the guess to be wrong.
fn in_pieces<'t>(text: &'t str, start: Cursor<'t>) -> Option<Outline<'t>> {
    let windows = (0..).step_by(PIECE).zip(text.as_bytes().chunks(PIECE)).skip(1);
    let guesses = windows.filter_map(|(offset, window)| Some(offset + likely_start(window)?));
    let cuts: Vec<_> = [0].into_iter().chain(guesses).chain([text.len()]).collect();
    let read = |ends: &[usize]| {
        let first = if ends[0] == 0 { start } else { start.restarted_at(ends[0]) };
        piece(text, first, ends[0]..ends[1]).ok().filter(|(_, next)| next.offset() == ends[1])
    };
    let pieces: Vec<_> = parallel::map(cuts.windows(2).collect(), |_| PIECE, read)
        .into_iter()
        .collect::<Option<_>>()?;
    let (mut all, mut lines) = (Outline::default(), 0);
    all.nodes.reserve(pieces.iter().map(|(piece, _)| piece.nodes.len()).sum());
    all.symbols.reserve(pieces.iter().map(|(piece, _)| piece.symbols.len()).sum());
    all.comdats.reserve(pieces.iter().map(|(piece, _)| piece.comdats.len()).sum());
    for (piece, next) in pieces {
        all.append(piece, lines);
        lines += next.line() - 1;
    }
    Some(all)
}

fn likely_start(text: &[u8]) -> Option<usize> {
    let is_start = |&at: &usize| {
        matches!(
            text[at..],
            [b'd', b'e', b'f', b'i', b'n', b'e', b' ', ..] | [b'!' | b'@' | b'$', ..]
        )
    };
    memchr::memchr_iter(b'\n', text).map(|at| at + 1).find(is_start)
}

/// The definitions that start within `range`, of which `cursor` is at the first, and the cursor after them.
fn piece<'t>(
    text: &'t str,
    mut cursor: Cursor<'t>,
    range: Range<usize>,
) -> Result<(Outline<'t>, Cursor<'t>)> {
    let bytes = &text.as_bytes()[range.clone()];
    let offsets = |word: &str| memmem::find_iter(bytes, word).map(|at| range.start + at).collect();
    let ends_word = |at| bytes.get(at + "personality".len()).is_some_and(u8::is_ascii_whitespace);
    let mut outline = Outline {
        has_personality: memmem::find_iter(bytes, "personality").any(ends_word),
        block_addresses: offsets("blockaddress"),
        assembly: offsets("asm "),
        ..Outline::default()
    };
    while cursor.offset() < range.end {
        if !starts_definition(cursor) {
            return Err(cursor.expected("`define`, `declare`, a global or a type"));
        }
        let start = cursor;
        let end = match (start.token, start.word()) {
            (_, "define") => skip_function(&mut cursor)?,
            (Token::Metadata, _) => {
                skip_metadata(&mut cursor, range.end, &mut outline)?;
                continue;
            }
            (Token::Linker, _) | (_, "source_filename") => {
                skip_assignment(&mut cursor, &mut outline.comdats)?;
                continue;
            }
            _ => skip_definition(&mut cursor)?,
        };
        let list = match (start.token, start.word()) {
            (Token::Global, _) | (_, "define" | "declare") => &mut outline.symbols,
            (Token::Local, _) => &mut outline.types,
            (_, "attributes") => &mut outline.attribute_groups,
            (_, "target" | "module") => &mut outline.settings,
            _ => continue,
        };
        list.push(start.until(end));
    }
    Ok((outline, cursor))
}

pub(super) fn starts_definition(cursor: Cursor) -> bool {
    match cursor.token {
        Token::Global | Token::Local | Token::Metadata | Token::Linker => {
            cursor.next().token == Token::Equals
        }
        Token::Word => match cursor.word() {
            "define" | "declare" | "attributes" | "module" | "source_filename" => true,
            "uselistorder" | "uselistorder_bb" => true,
            "target" => cursor.next().token == Token::Word,
            _ => false,
        },
        _ => false,
    }
}

/// Moves to the next definition, and gives the end of this one's last token.
fn skip_definition(cursor: &mut Cursor) -> Result<usize> {
    loop {
        cursor.refuse_pasted()?;
        let end = cursor.offset() + cursor.spelling().len();
        cursor.advance();
        if cursor.token == Token::End || starts_definition(*cursor) {
            return Ok(end);
        }
    }
}

/// With `-g` most of a file is metadata, one node to a line, so such lines are not split into tokens.
fn skip_metadata<'t>(cursor: &mut Cursor<'t>, end: usize, outline: &mut Outline<'t>) -> Result<()> {
    let (text, mut skipped) = (cursor.rest(), 0);
    while cursor.offset() + skipped < end
        && let Some((length, id, node)) = whole_node(&text[skipped..])
    {
        outline.add_node(id, node, cursor.offset() + skipped + length);
        skipped += length + 1;
    }
    if skipped > 0 {
        cursor.jump_to(cursor.offset() + skipped);
        return Ok(());
    }
    match cursor.id() {
        Some(id) => {
            let line = &text[..line_end(text.as_bytes(), 0)];
            let node = line.split_once('=').map_or("", |(_, node)| node);
            outline.add_node(id, node, cursor.offset() + line.len());
        }
        None => outline.named_nodes.push(*cursor),
    }
    *cursor = cursor.next().next();
    cursor.eat_word("distinct");
    cursor.skip_metadata()
}

/// Reads a line `!1 = …` as LLVM writes it, if more metadata follows. Gives its length, the number and the node.
fn whole_node(text: &str) -> Option<(usize, u32, &str)> {
    let (line, after) = text.split_at(line_end(text.as_bytes(), 0));
    let rest = line.strip_prefix('!').filter(|_| after.starts_with("\n!"))?;
    let (number, rest) = rest.split_at(rest.bytes().position(|it| !it.is_ascii_digit())?);
    let node = rest.strip_prefix(" = ").filter(|node| node.ends_with([')', '}']))?;
    Some((line.len(), number.parse().ok()?, node))
}

impl<'t> Outline<'t> {
    /// Adds that of a later piece, which so many `lines` precede.
    fn append(&mut self, piece: Self, lines: u32) {
        for (all, mut more) in [
            (&mut self.settings, piece.settings),
            (&mut self.types, piece.types),
            (&mut self.attribute_groups, piece.attribute_groups),
            (&mut self.symbols, piece.symbols),
            (&mut self.named_nodes, piece.named_nodes),
        ] {
            more.iter_mut().for_each(|cursor| cursor.add_lines(lines));
            all.extend(more);
        }
        self.nodes.extend(piece.nodes);
        self.files.extend(piece.files);
        self.comdats.extend(piece.comdats);
        self.has_personality |= piece.has_personality;
        self.block_addresses.extend(piece.block_addresses);
        self.assembly.extend(piece.assembly);
    }

    /// `node` is the rest of a line, up to the offset `end`.
    fn add_node(&mut self, id: u32, node: &str, end: usize) {
        self.files.extend(nodes::bare(node).starts_with("!DIFile(").then_some(id));
        self.nodes.push((id, (end - node.len()) as u32));
    }
}

/// Steps over `source_filename = "a.c"`, `$name = comdat any` or `^1 = kind: (…)`.
fn skip_assignment<'t>(cursor: &mut Cursor<'t>, comdats: &mut Comdats<'t>) -> Result<()> {
    let name = *cursor;
    cursor.advance();
    cursor.expect(Token::Equals)?;
    if cursor.eat_word("comdat") && !matches!(cursor.word(), "nodeduplicate" | "noduplicates") {
        comdats.insert(name.name());
    }
    cursor.eat(Token::Label);
    cursor.skip()
}

fn skip_function(cursor: &mut Cursor) -> Result<usize> {
    let start = *cursor;
    // Braces also enclose structs, before the name and among the parameters, and metadata.
    for wanted in [Token::Global, Token::OpenBrace] {
        while cursor.token != wanted {
            if cursor.token == Token::End
                || cursor.offset() > start.offset() && starts_definition(*cursor)
            {
                return Err(start.error("a definition needs a name with `@` and a body in braces"));
            }
            if cursor.token == Token::Metadata { cursor.skip_metadata()? } else { cursor.skip()? }
        }
    }
    let length = braced_length(cursor.rest().as_bytes());
    let end = cursor.offset() + length.ok_or_else(|| cursor.error("this `{` is never closed"))?;
    cursor.jump_to(end);
    Ok(end)
}

/// The length of `text` up to the partner of its first brace. Few lines of a body have a brace or a
/// slash, and only those need a look for strings and comments.
fn braced_length(text: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (0, 0usize);
    loop {
        let mark = at + memchr3(b'{', b'}', b'/', &text[at..])?;
        at += memrchr(b'\n', &text[at..mark]).map_or(0, |line_break| line_break + 1);
        while at <= mark {
            at += 1;
            match text[at - 1] {
                b'"' => at += memchr2(b'"', b'\n', &text[at..])? + 1,
                b';' => at = line_end(text, at),
                b'/' if text[at..].starts_with(b"*") => at += memmem::find(&text[at..], b"*/")? + 2,
                b'{' => depth += 1,
                b'}' if depth == 1 => return Some(at),
                b'}' => depth -= 1,
                _ => {}
            }
        }
    }
}

/// The numbers that stand for the blocks whose address is taken, by function. They count from one,
/// so that no block's address is null and a `switch` over them is dense.
pub(super) type BlockNumbers<'t> = FxHashMap<String, FxHashMap<Name<'t>, i64>>;

pub(super) fn number_blocks<'t>(text: &'t str, outline: &Outline) -> BlockNumbers<'t> {
    let mut numbers = BlockNumbers::default();
    for &at in &outline.block_addresses {
        // The word may also be in a comment or a string. A spare number does no harm.
        if let Ok((function, block)) = block_address(&mut Cursor::new(&text[at..], "")) {
            let blocks = numbers.entry(function.name().into_owned()).or_default();
            let next = blocks.len() as i64 + 1;
            blocks.entry(block.local_name()).or_insert(next);
        }
    }
    numbers
}

/// Reads `blockaddress(@function, %block)`, and gives the places of the two names.
pub(super) fn block_address<'t>(cursor: &mut Cursor<'t>) -> Result<(Cursor<'t>, Cursor<'t>)> {
    cursor.expect_word("blockaddress")?;
    cursor.expect(Token::OpenParen)?;
    let function = cursor.take(Token::Global)?;
    cursor.expect(Token::Comma)?;
    let block = cursor.take(Token::Local)?;
    cursor.expect(Token::CloseParen)?;
    Ok((function, block))
}
