//! Reads attributes. The [`vocabulary`](super::vocabulary) says which are kept.

use rustc_hash::FxHashMap;

use super::Unit;
use super::cursor::Cursor;
use super::lexer::Token;
use super::spelled::{Promise, Spelled};
use super::type_table::{TypeTable, address_space, keyword_type};
use super::vocabulary::{Kind, Treatment, treatment};
use crate::Result;
use crate::ir::{Attrs, Passing};

/// What the attributes of a function or call say.
#[derive(Clone, Copy, Default)]
pub(super) struct Facts {
    attrs: Attrs,
    will_return: bool,
    optnone: bool,
    pub always_inline: bool,
    pub no_builtin: bool,
    pub convention: Departure,
}

/// How far a calling convention is from C's.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Departure {
    #[default]
    None,
    /// The callee saves more registers.
    Preserving,
    Private,
}

impl Departure {
    #[inline]
    fn add(&mut self, treatment: Treatment) {
        match treatment {
            Treatment::Preserving => *self = Self::Preserving.max(*self),
            Treatment::Private => *self = Self::Private,
            _ => {}
        }
    }

    /// The mark for a definition with this convention, or else for a declaration or a call.
    pub fn mark(self, is_definition: bool) -> Attrs {
        let is_private = self == Self::Private || self == Self::Preserving && is_definition;
        if is_private { Attrs::ABI_PRIVATE } else { Attrs::NONE }
    }
}

/// The `attributes #0 = { … }` of a module. One that is refused is an error where it is used.
pub(super) type Groups = FxHashMap<u32, Result<Facts>>;

pub(super) fn groups(definitions: &[Cursor], unit: &Unit) -> Result<Groups> {
    let mut groups = Groups::default();
    for definition in definitions {
        let mut cursor = definition.next();
        let id = cursor.take(Token::AttributeGroup)?.id();
        cursor.expect(Token::Equals)?;
        cursor.expect(Token::OpenBrace)?;
        match group(cursor, unit) {
            Err(error) if !error.is_refusal() => return Err(error),
            facts => groups.extend(id.map(|id| (id, facts))),
        }
    }
    Ok(groups)
}

fn group(mut cursor: Cursor, unit: &Unit) -> Result<Facts> {
    let mut facts = Facts::default();
    while !cursor.eat(Token::CloseBrace) {
        facts.read(&mut cursor, unit)?;
    }
    cursor.expect(Token::End).map(|()| facts)
}

impl Facts {
    /// Reads one attribute, or one piece of what else may follow the parameters.
    pub fn read(&mut self, cursor: &mut Cursor, unit: &Unit) -> Result<()> {
        match cursor.token {
            Token::AttributeGroup => {
                // Like LLVM, take a group that is not defined as empty.
                let group = cursor.id().and_then(|id| unit.groups.get(&id));
                self.add(group.cloned().transpose()?.unwrap_or_default());
            }
            Token::String => {
                self.convention.add(string_attribute(cursor, unit)?);
                return Ok(());
            }
            Token::Word => self.keyword(cursor, unit)?,
            _ => {}
        }
        cursor.skip()?;
        cursor.skip_arguments()
    }

    fn add(&mut self, group: Self) {
        self.attrs = self.attrs | group.attrs;
        self.will_return |= group.will_return;
        self.optnone |= group.optnone;
        self.always_inline |= group.always_inline;
        self.no_builtin |= group.no_builtin;
        self.convention = self.convention.max(group.convention);
    }

    /// Leaves the cursor on the attribute's last token, or before its parentheses.
    fn keyword(&mut self, cursor: &mut Cursor, unit: &Unit) -> Result<()> {
        let word = cursor.word();
        // These are part of a personality.
        if starts_constant(word) || keyword_type(word).is_some() {
            return Ok(());
        }
        self.convention.add(unit.warnings.check(Kind::Keyword, word, cursor)?);
        self.will_return |= word == "willreturn";
        self.optnone |= word == "optnone";
        self.always_inline |= word == "alwaysinline";
        self.no_builtin |= word == "nobuiltin";
        let attrs = match word {
            "alwaysinline" => Attrs::ALWAYS_INLINE,
            "inlinehint" => Attrs::INLINE,
            "memory" => memory_effects(cursor.next()),
            "returns_twice" | "noreturn" | "nounwind" | "noinline" | "cold" | "readonly"
            | "readnone" => Attrs::from_name(word).unwrap_or_default(),
            _ => Attrs::NONE,
        };
        self.attrs = self.attrs | attrs;
        if matches!(word, "section" | "partition" | "code_model") {
            cursor.advance();
        }
        Ok(())
    }

    pub fn attrs(self, keeps_nounwind: bool) -> Attrs {
        let mut attrs = self.attrs;
        if !keeps_nounwind {
            attrs = attrs.without(Attrs::NOUNWIND);
        }
        // Ours also promise that the call returns.
        if !self.will_return {
            attrs = attrs.without(Attrs::READNONE | Attrs::READONLY);
        }
        // `clang -O0` puts these two on every function, and they turn nothing off here.
        if self.optnone { attrs.without(Attrs::NOINLINE) } else { attrs }
    }
}

/// Reads `"key"` or `"key"="value"`.
fn string_attribute(cursor: &mut Cursor, unit: &Unit) -> Result<Treatment> {
    let at = cursor.take(Token::String)?;
    let key = at.name();
    let value =
        if cursor.eat(Token::Equals) { cursor.take(Token::String)?.name() } else { "".into() };
    let is_off = matches!(&*value, "false" | "none" | "0");
    if is_off && treatment(Kind::StringAttribute, &key).is_some() {
        return Ok(Treatment::Dropped);
    }
    unit.no_builtins.read_attribute(&key);
    unit.warnings.check(Kind::StringAttribute, &key, &at)
}

/// Reads the `(argmem: read, …)` after `memory`.
fn memory_effects(mut cursor: Cursor) -> Attrs {
    let mut attrs = Attrs::READNONE;
    while !matches!(cursor.token, Token::CloseParen | Token::End) {
        match cursor.word() {
            "" | "none" => {}
            "read" => attrs = Attrs::READONLY,
            _ => return Attrs::NONE,
        }
        cursor.advance();
    }
    attrs
}

/// What the attributes of a parameter or an argument say.
#[derive(Clone, Copy)]
pub(super) struct Manner {
    pub passing: Passing,
    /// From `alignstack`, or else zero.
    pub stack_align: u32,
    /// `noundef`.
    pub is_defined: bool,
    /// It points to the caller's copy of a struct.
    pub is_copy: bool,
    /// The width of the `elementtype`, if it is a scalar or a vector or fits a word. Else zero.
    pub element_bits: u32,
    /// Its size in bytes, or zero if it has none.
    pub element_size: u32,
    pub convention: Departure,
}

impl Manner {
    pub const PLAIN: Self = Self {
        passing: Passing::Direct,
        stack_align: 0,
        is_defined: true,
        is_copy: false,
        element_bits: 0,
        element_size: 0,
        convention: Departure::None,
    };
}

/// Reads the attributes of a parameter or an argument, or all that comes before a result's type.
#[inline]
pub(super) fn manner(cursor: &mut Cursor, unit: &Unit) -> Result<Manner> {
    let (mut passing, mut stated_align) = (Passing::Direct, None);
    let mut manner = Manner { is_defined: false, ..Manner::PLAIN };
    loop {
        match cursor.word() {
            "noundef" | "nonnull" | "dereferenceable" | "noalias"
                if skip_promises(cursor, &mut manner, &mut stated_align) =>
            {
                continue;
            }
            "noundef" => manner.is_defined = true,
            "" if cursor.token == Token::String => {
                string_attribute(cursor, unit)?;
                continue;
            }
            "" => break,
            "signext" => passing = Passing::SignExt,
            "zeroext" => passing = Passing::ZeroExt,
            "sret" => passing = Passing::Sret,
            "byval" => passing = by_value(cursor.next(), &unit.types)?,
            "align" if cursor.next().token == Token::Integer => {
                cursor.advance();
                stated_align = Some(cursor.alignment()?);
                continue;
            }
            "alignstack" => manner.stack_align = cursor.next().next().number()?,
            "dead_on_return" => manner.is_copy = true,
            "elementtype" => {
                let measures = element(cursor.next().next(), &unit.types);
                (manner.element_bits, manner.element_size) = measures.unwrap_or_default();
            }
            "addrspace" => {
                address_space(cursor)?;
                continue;
            }
            word if keyword_type(word).is_some() || starts_constant(word) => break,
            _ => manner.convention.add(other_word(cursor, unit)?),
        }
        cursor.advance();
        cursor.skip_arguments()?;
    }
    manner.passing = match (passing, stated_align) {
        (Passing::ByVal { size, .. }, Some(align)) => Passing::ByVal { size, align },
        _ => passing,
    };
    Ok(manner)
}

/// Steps over a run of what C++ and Rust say of nearly every pointer, if there is one.
fn skip_promises<'t>(
    cursor: &mut Cursor<'t>,
    manner: &mut Manner,
    align: &mut Option<u32>,
) -> bool {
    let (mut text, mut has_any) = (Spelled::at(cursor), false);
    while let Some(promise) = text.promise() {
        has_any = true;
        match promise {
            Promise::Defined => manner.is_defined = true,
            Promise::Align(bytes) => *align = Some(bytes),
            Promise::Other => {}
        }
    }
    if has_any {
        *cursor = text.cursor(cursor);
    }
    has_any
}

/// Checks a word that [`manner`] takes nothing else from. Leaves the cursor on its last token.
fn other_word(cursor: &mut Cursor, unit: &Unit) -> Result<Treatment> {
    let mut word = cursor.word();
    if let Some(flag) = treatment(Kind::Flag, word) {
        return Ok(flag);
    }
    if let Some(mut number) =
        word.strip_prefix("cc").filter(|it| it.bytes().all(|it| it.is_ascii_digit()))
    {
        if number.is_empty() && cursor.next().token == Token::Integer {
            cursor.advance();
            number = cursor.spelling();
        }
        word = match number {
            "0" => "ccc",
            "8" => "fastcc",
            "9" => "coldcc",
            _ => "cc",
        };
    }
    unit.warnings.check(Kind::Keyword, word, cursor)
}

/// The width and the size of the type at `cursor`, as a [`Manner`] has them.
fn element(mut cursor: Cursor, types: &TypeTable) -> Option<(u32, u32)> {
    let ty = types.parse(&mut cursor).ok()?;
    let size = u32::try_from(types.layout(&ty).ok()?.0).ok()?;
    Some((if ty.bits() == 0 && size <= 8 { 8 * size } else { ty.bits() }, size))
}

fn by_value(mut cursor: Cursor, types: &TypeTable) -> Result<Passing> {
    cursor.expect(Token::OpenParen)?;
    let start = cursor;
    let (size, align) = types.layout(&types.parse(&mut cursor)?).map_err(|e| start.locate(e))?;
    let size = u32::try_from(size).map_err(|_| start.error("the argument is too large"))?;
    Ok(Passing::ByVal { size, align: align as u32 })
}

fn starts_constant(word: &str) -> bool {
    matches!(word, "true" | "false" | "null" | "none" | "undef" | "poison" | "zeroinitializer")
        || matches!(word, "blockaddress" | "splat" | "dso_local_equivalent" | "no_cfi")
        || super::body::is_expression(word)
}
