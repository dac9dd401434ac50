//! Parses one item at the top level of a file. That needs no other item, so all cores can do it.

use super::extension;
use super::syntax::{Pair, Rule, Source};
use crate::Result;
use crate::ir::{
    Attrs, Datum, Extension, Extensions, Form, Linkage, Param, Passing, Signature, Type,
};

pub(super) struct Item<'t> {
    /// The `@name`.
    pub token: &'t str,
    pub linkage: Linkage,
    pub attrs: Attrs,
    pub extensions: Extensions,
    /// That of a function.
    pub signature: Option<Signature>,
    pub content: Content<'t>,
}

pub(super) enum Content<'t> {
    /// The symbol is defined elsewhere.
    None,
    /// `text` reaches from after the opening brace to after the closing one.
    Body {
        form: Form,
        params: Vec<Option<&'t str>>,
        text: &'t str,
    },
    Data {
        is_constant: bool,
        align: Option<u32>,
        pieces: Vec<Piece<'t>>,
    },
    /// These two declare nothing, but list a function.
    Constructor,
    Destructor,
}

pub(super) enum Piece<'t> {
    Known(Datum),
    /// An `@name`, and an offset.
    Address(&'t str, i64),
}

impl<'t> Source<'t> {
    /// The item at the start of `slice`, and the text after it; `None` at the end of the file.
    pub fn item(&self, slice: &'t str) -> Result<Option<(Item<'t>, &'t str)>> {
        let mut linkage = Linkage::External;
        for pair in self.parse(Rule::item, slice)? {
            let rest = &slice[pair.as_span().end()..];
            match pair.as_rule() {
                Rule::linkage => linkage = Linkage::from_name(pair.as_str()).unwrap_or(linkage),
                Rule::function => return self.function(&pair, linkage, rest).map(Some),
                Rule::hook | Rule::global | Rule::external => {
                    let item = Item { content: self.content(&pair)?, ..self.head(&pair, linkage)? };
                    return Ok(Some((item, rest)));
                }
                _ => {}
            }
        }
        Ok(None)
    }

    /// All but the content.
    fn head(&self, item: &Pair<'t>, linkage: Linkage) -> Result<Item<'t>> {
        let (mut token, mut signature, mut attrs) = ("", None, Attrs::NONE);
        let mut extensions = Vec::new();
        for part in item.clone().into_inner() {
            match part.as_rule() {
                Rule::symbol => token = part.as_str(),
                Rule::signature => signature = Some(self.signature(&part)?),
                Rule::extension => extensions.extend(self.extension(part)?),
                Rule::word if part.as_str() == "nonssa" && item.as_rule() == Rule::function => {}
                Rule::word => attrs = attrs | self.attribute(part.as_str())?,
                Rule::equals => break,
                _ => {}
            }
        }
        let extensions = extensions.into_iter().collect();
        Ok(Item { token, linkage, attrs, extensions, signature, content: Content::None })
    }

    fn extension(&self, pair: Pair<'t>) -> Result<Option<Extension>> {
        let name = pair.clone().into_inner().next().map_or("", |name| name.as_str());
        let arguments: Vec<_> = parts(&pair, Rule::argument).map(|it| it.as_str()).collect();
        extension::read(self, name, &arguments)
    }

    /// Sets the body aside, which starts `rest`, and gives the text after it.
    fn function(
        &self,
        item: &Pair<'t>,
        linkage: Linkage,
        rest: &'t str,
    ) -> Result<(Item<'t>, &'t str)> {
        let head = self.head(item, linkage)?;
        let is_ssa = parts(item, Rule::word).all(|word| word.as_str() != "nonssa");
        let params = parts(&part(item, Rule::signature), Rule::param);
        let name = |param: Pair<'t>| parts(&param, Rule::register).next().map(|name| name.as_str());
        let end = body_end(rest).ok_or_else(|| {
            self.error(part(item, Rule::open_brace).as_str(), "this `{` is never closed")
        })?;
        let content = Content::Body {
            form: if is_ssa { Form::Ssa } else { Form::NonSsa },
            params: params.filter(|param| param.as_str() != "...").map(name).collect(),
            text: &rest[..end],
        };
        Ok((Item { content, ..head }, &rest[end..]))
    }

    fn signature(&self, pair: &Pair<'t>) -> Result<Signature> {
        let mut signature = Signature::default();
        for param in parts(pair, Rule::param) {
            if signature.variadic_from().is_some() {
                return Err(self.error(param.as_str(), "no parameter may follow `...`"));
            }
            signature = match parts(&param, Rule::typed).next() {
                Some(typed) => signature.with_param(self.param(&typed)?),
                None => signature.variadic(),
            };
        }
        let results = parts(pair, Rule::results).filter(|results| results.as_str() != "void");
        for typed in results.flat_map(|results| parts(&results, Rule::typed)) {
            signature = signature.with_result(self.param(&typed)?);
        }
        Ok(signature)
    }

    fn param(&self, typed: &Pair<'t>) -> Result<Param> {
        let ty = self.ty(part(typed, Rule::word).as_str())?;
        let Some(passing) = parts(typed, Rule::passing).next() else {
            return Ok(ty.into());
        };
        let numbers = parts(&passing, Rule::word).map(|word| self.number(word.as_str()));
        let passing = match (passing.as_str(), numbers.collect::<Result<Vec<_>>>()?.as_slice()) {
            (_, &[size, align]) => Passing::ByVal { size, align },
            ("signext", _) => Passing::SignExt,
            ("zeroext", _) => Passing::ZeroExt,
            ("x87", _) => Passing::X87,
            _ => Passing::Sret,
        };
        Ok(Param::new(ty, passing))
    }

    /// That of any item but a function.
    fn content(&self, item: &Pair<'t>) -> Result<Content<'t>> {
        Ok(match item.clone().into_inner().next().map_or("", |keyword| keyword.as_str()) {
            "extern" => Content::None,
            "constructor" => Content::Constructor,
            "destructor" => Content::Destructor,
            keyword => {
                let align =
                    item.clone().into_inner().nth(2).filter(|it| it.as_rule() == Rule::align);
                let align = align.map(|it| self.number(part(&it, Rule::word).as_str()));
                let pieces = parts(item, Rule::datum).map(|datum| self.piece(datum));
                Content::Data {
                    is_constant: keyword == "const",
                    align: align.transpose()?,
                    pieces: pieces.collect::<Result<_>>()?,
                }
            }
        })
    }

    fn piece(&self, datum: Pair<'t>) -> Result<Piece<'t>> {
        let tokens: smallvec::SmallVec<[_; 4]> = datum.into_inner().map(|t| t.as_str()).collect();
        Ok(match *tokens.as_slice() {
            [string] => Piece::Known(Datum::Bytes(self.string(string)?)),
            ["zero", count] => Piece::Known(Datum::Zero(self.number(count)?)),
            [ty, word] if !word.starts_with('@') => {
                Piece::Known(Datum::Scalar(self.constant(self.ty(ty)?, word)?))
            }
            [ty, symbol, ref offset @ ..] if self.ty(ty)? == Type::Ptr => {
                let offset = match *offset {
                    ["-", size] => self.constant(Type::I64, size)?.signed().wrapping_neg(),
                    [_, size] => self.number(size)?,
                    _ => 0,
                };
                Piece::Address(symbol, offset)
            }
            _ => return Err(self.error(tokens[0], "an address has the type `ptr`")),
        })
    }
}

/// The length of a function's body with its closing brace. A body holds no other braces.
fn body_end(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut at = 0;
    loop {
        at += memchr::memchr3(b'}', b';', b'"', bytes.get(at..)?)? + 1;
        match bytes[at - 1] {
            b'}' => return Some(at),
            b';' => at += memchr::memchr(b'\n', &bytes[at..])?,
            _ => {
                while !matches!(bytes.get(at)?, b'"' | b'\n') {
                    at += if bytes[at] == b'\\' { 2 } else { 1 };
                }
                at += 1;
            }
        }
    }
}

fn parts<'t>(pair: &Pair<'t>, rule: Rule) -> impl Iterator<Item = Pair<'t>> + use<'t> {
    pair.clone().into_inner().filter(move |part| part.as_rule() == rule)
}

fn part<'t>(pair: &Pair<'t>, rule: Rule) -> Pair<'t> {
    parts(pair, rule).next().expect("the grammar requires this part")
}
