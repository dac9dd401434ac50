//! What one plugin understands.

use std::sync::LazyLock;

use super::wire::{self, Argument, Fault, Version};
use super::{columns, debug_info};
use crate::ir::{Attrs, Extension, Op, X87};
use crate::pass::Point;
use crate::transform::floats;

/// The extension of `Described` that lists the extensions which the plugin knows.
const KNOWS: &str = "knows";

const TAIL_CALL: &str = "tail_call";

/// Stands for the request `EditFunction`.
const EDITS: &str = "edits";

/// The extension of `Described` with the plugin's [vocabulary](columns::vocabulary), and that of a request whose
/// functions are columns, as are those of its reply.
const COLUMNS: &str = "columns";

#[derive(Clone)]
pub struct Dialect {
    pub version: Version,
    /// The words of the extensions that the plugin is sent. The others are hidden from it.
    pub words: Vec<String>,
    /// Whether those are all that this release has.
    is_complete: bool,
    /// Whether functions cross as columns, and not as records.
    pub has_columns: bool,
}

/// The extension of `Created` for a pass that is right on vector instructions.
const KNOWS_VECTORS: &str = "knows_vectors";

/// The extensions of a `Created`.
pub fn pass_statement(knows_vectors: bool) -> Option<wire::Extension<'static>> {
    knows_vectors.then(|| statement(KNOWS_VECTORS, &[]))
}

/// The inverse of [`pass_statement`].
pub fn states_vectors(extensions: &[wire::Extension]) -> bool {
    extensions.iter().any(|extension| extension.word == KNOWS_VECTORS)
}

/// The extension of `Described` that puts a pass into the presets.
const PLACES: &str = "places";

pub fn placement(&(point, pass): &(Point, &str)) -> wire::Extension<'static> {
    let (_, word) = Point::ALL.into_iter().find(|&(it, _)| it == point).expect("all are listed");
    statement(PLACES, &[Argument::Text(word), Argument::Text(pass)])
}

/// The inverse of [`placement`], for all that a `Described` has.
pub fn placements(extensions: &[wire::Extension]) -> Result<Vec<(Point, String)>, Fault> {
    let read = |extension: &wire::Extension| {
        let [Argument::Text(word), Argument::Text(pass)] = extension.arguments()?[..] else {
            return Err(Fault::Malformed("a placement lacks its point or its pass"));
        };
        let known = Point::ALL.into_iter().find(|&(_, it)| it == word);
        Ok((known.ok_or_else(|| Fault::Unknown(word.to_owned()))?.0, pass.to_owned()))
    };
    extensions.iter().filter(|extension| extension.word == PLACES).map(read).collect()
}

/// An extension of a whole message, which its reader may skip.
pub fn statement(word: &'static str, arguments: &[Argument]) -> wire::Extension<'static> {
    wire::Extension {
        word,
        is_required: false,
        record: wire::MESSAGE,
        path: wire::Indexes::new(),
        payload: wire::payload(arguments),
    }
}

fn our_words() -> impl Iterator<Item = &'static str> {
    let ops = [Op::LifetimeStart, Op::Vector, Op::X87(X87::Add)].into_iter();
    let ops = ops.chain(floats::EXPANDABLE).map(Op::name);
    let extensions = Extension::WORDS.iter().map(|&(word, _)| word);
    extensions.chain(ops).chain([debug_info::WORD, TAIL_CALL, EDITS])
}

impl Dialect {
    pub fn new(version: Version, words: Vec<String>) -> Self {
        let is_complete = our_words().all(|ours| words.iter().any(|word| word == ours));
        Self { version, words, is_complete, has_columns: false }
    }

    /// All that this release can say in `version`, with functions as records.
    pub fn ours(version: Version) -> &'static Self {
        static FIRST: Dialect = Dialect {
            version: Version::FIRST,
            words: Vec::new(),
            is_complete: false,
            has_columns: false,
        };
        static NEWEST: LazyLock<Dialect> = LazyLock::new(|| {
            Dialect::new(Version::NEWEST, our_words().map(str::to_owned).collect())
        });
        if version.has_extensions() { &NEWEST } else { &FIRST }
    }

    /// That of a plugin which is built with this release.
    pub fn quickest() -> &'static Self {
        static QUICKEST: LazyLock<Dialect> = LazyLock::new(|| Dialect {
            has_columns: true,
            ..Dialect::ours(Version::NEWEST).clone()
        });
        &QUICKEST
    }

    /// The extension of a request that has functions.
    pub fn layout(&self) -> Option<wire::Extension<'static>> {
        self.has_columns.then(|| statement(COLUMNS, &[]))
    }

    /// That of a request with these `extensions`.
    pub fn of_request(version: Version, extensions: &[wire::Extension]) -> &'static Self {
        match extensions.iter().any(|extension| extension.word == COLUMNS) {
            true => Self::quickest(),
            false => Self::ours(version),
        }
    }

    /// The dialect that the extensions of a `Described` state.
    pub fn stated(version: Version, extensions: &[wire::Extension]) -> Result<Self, Fault> {
        let mut words = Vec::new();
        for list in extensions.iter().filter(|extension| extension.word == KNOWS) {
            words.extend(list.arguments()?.iter().filter_map(|argument| match *argument {
                Argument::Text(word) => Some(word.to_owned()),
                Argument::Number(_) => None,
            }));
        }
        let dialect = Self::new(version, words);
        let ours = Self::vocabulary();
        let is_ours = |it: &wire::Extension| (it.word, &it.payload) == (ours.word, &ours.payload);
        Ok(Self { has_columns: dialect.is_complete && extensions.iter().any(is_ours), ..dialect })
    }

    /// The extension of a `Described` that asks for columns.
    pub fn vocabulary() -> wire::Extension<'static> {
        statement(COLUMNS, &[Argument::Text(&columns::vocabulary())])
    }

    /// The inverse of [`stated`](Self::stated).
    pub fn statement(&self) -> wire::Extension<'static> {
        let words: Vec<_> = self.words.iter().map(|word| Argument::Text(word)).collect();
        statement(KNOWS, &words)
    }

    pub fn knows_lifetime_markers(&self) -> bool {
        self.knows_op(Op::LifetimeStart)
    }

    /// Only for the operations that a plugin lists: those that can be hidden from it.
    pub fn knows_op(&self, op: Op) -> bool {
        self.has(op.name())
    }

    pub fn knows_x87(&self) -> bool {
        self.knows_op(Op::X87(X87::Add))
    }

    pub fn knows_tail_calls(&self) -> bool {
        self.has(TAIL_CALL)
    }

    pub fn knows_debug_info(&self) -> bool {
        self.has(debug_info::WORD)
    }

    /// Release 0.1 lacks `nounwind`, and it is always right to drop.
    pub fn shown(&self, attrs: Attrs) -> Attrs {
        if self.version.has_extensions() { attrs } else { attrs.without(Attrs::NOUNWIND) }
    }

    pub fn knows(&self, extension: &Extension) -> bool {
        self.has(extension.word())
    }

    /// Edits refer to the function as we have it, so nothing in it may be hidden.
    pub fn can_edit(&self) -> bool {
        self.is_complete
    }

    /// `word` is one of ours.
    fn has(&self, word: &str) -> bool {
        self.is_complete || self.words.iter().any(|known| known == word)
    }
}
