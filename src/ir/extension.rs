//! Extensions: what a symbol or an instruction carries beyond the fields that every release has.
//!
//! Each is a word with arguments. The text, JSON and wire forms store just that, so a new one needs
//! only its lines in this file and its rule in the verifier.

use std::sync::Arc;

use crate::{Error, Result};

/// A name with arguments that a user has put on a function, a global or an instruction. It means
/// nothing to irtool.
///
/// ```
/// let limit = irtool::ir::Annotation::new("limit").with_arg(8);
/// assert_eq!((limit.name(), limit.args()), ("limit", &["8".to_owned()][..]));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Annotation {
    name: String,
    args: Vec<String>,
}

impl Annotation {
    /// An annotation without arguments.
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), args: Vec::new() }
    }

    /// Adds an argument, which is kept as text.
    pub fn with_arg(mut self, arg: impl ToString) -> Self {
        self.args.push(arg.to_string());
        self
    }

    /// The name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The arguments.
    pub fn args(&self) -> &[String] {
        &self.args
    }
}

/// What a reader must do with an extension that it does not know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Importance {
    /// Stop: the program depends on it. Only a symbol carries this kind. What an instruction means
    /// is all in its `Op`, so that a pass cannot lose it by copying the instruction.
    Meaning,
    /// Skip it.
    Hint,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Extension {
    Annotation(Annotation),
    /// One for each target of a terminator.
    Weights(Vec<u32>),
    /// Lets the tests follow a fact that has meaning through the formats and the plugins.
    #[cfg(test)]
    TestFact(u64),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Argument {
    Number(u64),
    Text(String),
}

impl Extension {
    pub const WORDS: &[(&str, Importance)] = &[
        ("annotation", Importance::Hint),
        ("weights", Importance::Hint),
        #[cfg(test)]
        ("test_fact", Importance::Meaning),
    ];

    pub fn word(&self) -> &'static str {
        match self {
            Self::Annotation(_) => "annotation",
            Self::Weights(_) => "weights",
            #[cfg(test)]
            Self::TestFact(_) => "test_fact",
        }
    }

    pub fn arguments(&self) -> Vec<Argument> {
        match self {
            Self::Annotation(Annotation { name, args }) => {
                [name].into_iter().chain(args).cloned().map(Argument::Text).collect()
            }
            Self::Weights(weights) => {
                weights.iter().map(|&weight| Argument::Number(weight.into())).collect()
            }
            #[cfg(test)]
            Self::TestFact(number) => vec![Argument::Number(*number)],
        }
    }

    /// The inverse of [`word`](Self::word) and [`arguments`](Self::arguments).
    pub fn from_parts(word: &str, arguments: &[Argument]) -> Result<Self> {
        let (extension, form) = match word {
            "annotation" => (annotation(arguments), "one string or more"),
            "weights" => (weights(arguments), "numbers below 2^32"),
            #[cfg(test)]
            "test_fact" => {
                (arguments.first().and_then(Argument::number).map(Self::TestFact), "a number")
            }
            _ => return Err(Error::new(format!("unknown attribute `{word}`"))),
        };
        extension.ok_or_else(|| Error::new(format!("`{word}` takes {form}")))
    }

    /// `None` for a word that this release does not know.
    pub fn importance_of(word: &str) -> Option<Importance> {
        Self::WORDS.iter().find(|(known, _)| *known == word).map(|&(_, importance)| importance)
    }

    pub fn is_hint(&self) -> bool {
        Self::importance_of(self.word()) == Some(Importance::Hint)
    }
}

fn annotation(arguments: &[Argument]) -> Option<Extension> {
    let (name, args) = arguments.split_first()?;
    let args = args.iter().map(Argument::text).collect::<Option<_>>()?;
    Some(Extension::Annotation(Annotation { name: name.text()?, args }))
}

fn weights(arguments: &[Argument]) -> Option<Extension> {
    let weights = arguments.iter().map(|argument| argument.number()?.try_into().ok());
    weights.collect::<Option<_>>().map(Extension::Weights)
}

impl Argument {
    fn number(&self) -> Option<u64> {
        match *self {
            Self::Number(number) => Some(number),
            Self::Text(_) => None,
        }
    }

    fn text(&self) -> Option<String> {
        match self {
            Self::Text(text) => Some(text.clone()),
            Self::Number(_) => None,
        }
    }
}

/// The extensions of one symbol or instruction, sorted by their words. Copies share the list.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Extensions(Option<Arc<Vec<Extension>>>);

impl Extensions {
    pub const NONE: Self = Self(None);

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    #[inline]
    pub fn iter(&self) -> std::slice::Iter<'_, Extension> {
        self.0.as_deref().map_or(&[][..], Vec::as_slice).iter()
    }

    pub fn annotations(&self) -> impl Iterator<Item = &Annotation> {
        self.iter().filter_map(|extension| match extension {
            Extension::Annotation(annotation) => Some(annotation),
            _ => None,
        })
    }

    pub fn weights(&self) -> Option<&[u32]> {
        self.iter().find_map(|extension| match extension {
            Extension::Weights(weights) => Some(weights.as_slice()),
            _ => None,
        })
    }

    pub fn with_annotations(&self, annotations: impl IntoIterator<Item = Annotation>) -> Self {
        let others = self.iter().filter(|it| !matches!(it, Extension::Annotation(_))).cloned();
        others.chain(annotations.into_iter().map(Extension::Annotation)).collect()
    }

    pub fn with_weights(&self, weights: Option<Vec<u32>>) -> Self {
        let others = self.iter().filter(|it| !matches!(it, Extension::Weights(_))).cloned();
        others.chain(weights.map(Extension::Weights)).collect()
    }
}

impl FromIterator<Extension> for Extensions {
    fn from_iter<I: IntoIterator<Item = Extension>>(extensions: I) -> Self {
        let mut list = Vec::from_iter(extensions);
        list.sort_by_key(Extension::word);
        Self((!list.is_empty()).then(|| Arc::new(list)))
    }
}
