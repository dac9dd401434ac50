//! The heads of definitions: all of a function before its body, and of a global before its value.

use smallvec::SmallVec;

use super::Unit;
use super::abi::Convention;
use super::attributes::{Facts, Manner, manner};
use super::cursor::Cursor;
use super::lexer::Token;
use super::placement::{Placement, leading_facts};
use super::target::Target;
use super::type_table::{address_space, keyword_type};
use super::types::Ty;
use super::vocabulary::Kind;
use crate::Result;
use crate::ir::{Attrs, Extension, Linkage, Passing, Signature};

pub(super) struct FunctionHeader<'t> {
    pub name: Cursor<'t>,
    pub linkage: Linkage,
    pub symbol_facts: Vec<Extension>,
    pub placement: Placement,
    /// Whether the body is a copy of a definition elsewhere.
    pub is_copy: bool,
    pub attrs: Attrs,
    pub params: Vec<Parameter<'t>>,
    pub result: (Ty, Passing),
    is_variadic: bool,
    /// At its type.
    pub personality: Option<Cursor<'t>>,
    /// Whether `nounwind` counts, on the function and on the calls in it.
    pub keeps_nounwind: bool,
    /// At the opening brace.
    pub body: Option<Cursor<'t>>,
}

/// How a function is declared in our IR.
pub(super) type Lowering = (Signature, Attrs);

pub(super) struct Parameter<'t> {
    pub ty: Ty,
    manner: Manner,
    pub name: Option<Cursor<'t>>,
}

impl<'t> FunctionHeader<'t> {
    pub fn parse(mut cursor: Cursor<'t>, unit: &Unit) -> Result<Self> {
        let is_definition = cursor.word() == "define";
        cursor.advance();
        while cursor.token == Token::Metadata {
            skip_attachment(&mut cursor, unit)?;
        }
        let linkage_word = cursor.word();
        let symbol_facts = leading_facts(cursor);
        let result_manner = manner(&mut cursor, unit)?;
        let result = (unit.types.parse(&mut cursor)?, result_manner.passing);
        let name = cursor.take(Token::Global)?;
        let (params, is_variadic) = parameters(&mut cursor, unit)?;

        let mut facts = Facts::default();
        let end = if is_definition { Token::OpenBrace } else { Token::End };
        let mut placement = Placement::default();
        let mut personality = None;
        while cursor.token != end {
            if cursor.word() == "personality" {
                personality = Some(cursor.next());
            }
            if placement.read(&mut cursor, &name, &unit.comdats)? {
                continue;
            }
            match cursor.token {
                Token::Metadata => skip_attachment(&mut cursor, unit)?,
                Token::Global if !is_definition => {
                    return Err(cursor.expected("`declare` or `define` before this"));
                }
                Token::OpenBrace => {
                    return Err(cursor.error("a function with a body needs `define`"));
                }
                _ => facts.read(&mut cursor, unit)?,
            }
        }
        let (linkage, has_body) = match linkage_word {
            // The body is only a copy of one elsewhere, unless it is meant always to be inlined.
            "available_externally" if facts.always_inline => (Linkage::Internal, is_definition),
            "available_externally" => (Linkage::External, false),
            word => (linkage(word).unwrap_or(Linkage::External), is_definition),
        };
        if facts.no_builtin {
            unit.no_builtins.add(&name.name());
        }
        // clang puts `nounwind` on every function of C, yet exceptions pass through those.
        let may_be_c = is_definition && personality.is_none() && !is_mangled(&name.name());
        let keeps_nounwind = unit.has_personality && !may_be_c;
        let attrs = facts.attrs(keeps_nounwind)
            | facts.convention.max(result_manner.convention).mark(has_body);
        let body = has_body.then_some(cursor);
        let is_copy = has_body && linkage_word == "available_externally";
        Ok(Self {
            name,
            linkage,
            symbol_facts,
            placement,
            is_copy,
            attrs,
            params,
            result,
            is_variadic,
            personality,
            keeps_nounwind,
            body,
        })
    }

    /// About how many instructions the body has.
    pub fn estimated_size(&self) -> usize {
        const BYTES_PER_INSTRUCTION: usize = 48;
        self.body.map_or(0, |body| body.rest().len() / BYTES_PER_INSTRUCTION)
    }

    /// `None` if its convention is refused.
    pub fn lowering(&self, target: &Target) -> Option<Lowering> {
        let convention = self.convention(target).ok()?;
        Some((convention.signature(), convention.honest(self.attrs) | convention.binding))
    }

    pub fn convention(&self, target: &Target) -> Result<Convention> {
        let params = self.params.iter().map(|param| (&param.ty, param.manner));
        let fixed = self.is_variadic.then_some(self.params.len());
        Convention::new(target, params, fixed, (&self.result.0, self.result.1))
            .map_err(|error| self.name.locate(error))
    }
}

/// Whether this is a name of C++ or Rust.
fn is_mangled(name: &str) -> bool {
    name.starts_with("_Z") || name.starts_with("_R")
}

/// Steps over `!kind !1`, or the same after a comma.
fn skip_attachment(cursor: &mut Cursor, unit: &Unit) -> Result<()> {
    unit.warnings.check_metadata(cursor)?;
    cursor.advance();
    cursor.skip_metadata()
}

/// Steps over a piece of what follows a global, and checks its word.
pub(super) fn skip_clause(cursor: &mut Cursor, unit: &Unit) -> Result<()> {
    match cursor.token {
        Token::Attachment => skip_attachment(cursor, unit),
        _ => Facts::default().read(cursor, unit),
    }
}

fn parameters<'t>(cursor: &mut Cursor<'t>, unit: &Unit) -> Result<(Vec<Parameter<'t>>, bool)> {
    let mut params = SmallVec::<[_; 6]>::new();
    // They are kept for every function at once.
    let exact = |params: SmallVec<_>| {
        let mut list = Vec::with_capacity(params.len());
        list.extend(params);
        list
    };
    cursor.expect(Token::OpenParen)?;
    while !cursor.eat(Token::CloseParen) {
        if !params.is_empty() {
            cursor.expect(Token::Comma)?;
        }
        if cursor.eat(Token::Ellipsis) {
            return cursor.expect(Token::CloseParen).map(|()| (exact(params), true));
        }
        let ty = unit.types.parse(cursor)?;
        let manner = manner(cursor, unit)?;
        let name = Some(*cursor).filter(|_| cursor.eat(Token::Local));
        params.push(Parameter { ty, manner, name });
    }
    Ok((exact(params), false))
}

pub(super) struct GlobalHeader<'t> {
    pub name: Cursor<'t>,
    pub linkage: Linkage,
    pub symbol_facts: Vec<Extension>,
    pub kind: GlobalKind,
    pub ty: Ty,
    /// Just after the type.
    pub value: Cursor<'t>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum GlobalKind {
    Declaration,
    Variable,
    Constant,
    Alias,
    Ifunc,
}

impl<'t> GlobalHeader<'t> {
    pub fn parse(name: Cursor<'t>, unit: &Unit) -> Result<Self> {
        let mut cursor = name.next().next();
        let linkage_word = cursor.word();
        let symbol_facts = leading_facts(cursor);
        let kind = loop {
            match cursor.word() {
                "global" => break GlobalKind::Variable,
                "constant" => break GlobalKind::Constant,
                "alias" => break GlobalKind::Alias,
                "thread_local" => {
                    cursor.advance();
                    // A model only permits a shorter sequence.
                    if cursor.token == Token::OpenParen {
                        cursor.skip()?;
                    }
                }
                "ifunc" => break GlobalKind::Ifunc,
                "addrspace" => address_space(&mut cursor)?,
                word if word.is_empty() || keyword_type(word).is_some() => {
                    return Err(cursor.expected("`global`, `constant` or `alias`"));
                }
                word => {
                    unit.warnings.check(Kind::Keyword, word, &cursor)?;
                    cursor.advance();
                }
            }
        };
        cursor.advance();
        let is_elsewhere =
            matches!(linkage_word, "external" | "extern_weak" | "available_externally");
        let is_data = matches!(kind, GlobalKind::Variable | GlobalKind::Constant);
        let kind = if is_elsewhere && is_data { GlobalKind::Declaration } else { kind };
        let linkage = linkage(linkage_word).unwrap_or(Linkage::External);
        let ty = unit.types.parse(&mut cursor)?;
        if matches!(linkage_word, "external" | "extern_weak") && kind == GlobalKind::Declaration {
            let mut rest = cursor;
            while rest.token != Token::End {
                skip_clause(&mut rest, unit)?;
            }
        }
        Ok(Self { name, linkage, symbol_facts, kind, ty, value: cursor })
    }
}

pub(super) fn linkage(word: &str) -> Option<Linkage> {
    match word {
        "private" | "internal" => Some(Linkage::Internal),
        "weak" | "weak_odr" | "linkonce" | "linkonce_odr" | "common" | "extern_weak" => {
            Some(Linkage::Weak)
        }
        _ => None,
    }
}
