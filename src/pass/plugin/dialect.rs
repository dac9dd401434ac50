//! What one plugin understands.

use super::debug_info;
use super::wire::{self, Argument, Fault, Version};
use crate::ir::{Attrs, Extension, Op, X87};
use crate::pass::Point;
use crate::transform::floats;

/// The extension of `Described` that lists the extensions which the plugin knows.
const KNOWS: &str = "knows";

const TAIL_CALL: &str = "tail_call";

pub struct Dialect {
    pub version: Version,
    /// The words of the extensions that the plugin is sent. The others are hidden from it.
    pub words: Vec<String>,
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
        payload: wire::to_bytes(&arguments),
    }
}

impl Dialect {
    /// All that this release can say in `version`.
    pub fn ours(version: Version) -> Self {
        let ops = [Op::LifetimeStart, Op::Vector, Op::X87(X87::Add)]
            .into_iter()
            .chain(floats::EXPANDABLE)
            .map(Op::name);
        let words = Extension::WORDS.iter().map(|&(word, _)| word).chain(ops);
        let words = words.chain([debug_info::WORD, TAIL_CALL]);
        let words = words.filter(|_| version.has_extensions());
        Self { version, words: words.map(str::to_owned).collect() }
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
        Ok(Self { version, words })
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
        self.words.iter().any(|word| word == op.name())
    }

    pub fn knows_x87(&self) -> bool {
        self.knows_op(Op::X87(X87::Add))
    }

    pub fn knows_tail_calls(&self) -> bool {
        self.words.iter().any(|word| word == TAIL_CALL)
    }

    pub fn knows_debug_info(&self) -> bool {
        self.words.iter().any(|word| word == debug_info::WORD)
    }

    /// Release 0.1 lacks `nounwind`, and it is always right to drop.
    pub fn shown(&self, attrs: Attrs) -> Attrs {
        if self.version.has_extensions() { attrs } else { attrs.without(Attrs::NOUNWIND) }
    }

    pub fn knows(&self, extension: &Extension) -> bool {
        self.words.iter().any(|word| word == extension.word())
    }
}
