//! Extensions: what a symbol or an instruction carries beyond the fields that every release has.
//!
//! Each is a word with arguments. The text, JSON and wire forms store just that, so a new one needs
//! only its lines in this file and its rule in the verifier.

use std::sync::Arc;

use super::{Hook, Priority, Visibility};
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
    /// The symbol is another name for this one's address, plus an offset.
    Alias(String, i64),
    /// Of a function's address.
    Align(u32),
    /// Text for the system's assembler: a function's body, or else what stands by itself.
    Assembly(String),
    /// The key of the group of sections that holds a weak symbol.
    Comdat(String),
    /// C's tentative definition: it overrides a weak one, and merges with its like.
    Common,
    /// The function is the C library's of that name.
    Builtin,
    /// Each module that uses the weak symbol defines it, so one that does not use it may drop it.
    Linkonce,
    /// All definitions of the weak symbol do the same: C++'s one-definition rule.
    Odr,
    /// One for each time that a function is a constructor, or a destructor.
    Priorities(Hook, Vec<Priority>),
    /// Neither a pass nor the linker may remove the symbol.
    Retain,
    Section(String),
    /// Each thread has its own copy of the global.
    ThreadLocal,
    /// No pass may remove the symbol.
    Used,
    Visibility(Visibility),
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
        ("alias", Importance::Meaning),
        ("align", Importance::Meaning),
        ("assembly", Importance::Meaning),
        ("comdat", Importance::Meaning),
        ("common", Importance::Meaning),
        ("constructor_priority", Importance::Meaning),
        ("destructor_priority", Importance::Meaning),
        ("builtin", Importance::Meaning),
        ("linkonce", Importance::Meaning),
        ("odr", Importance::Meaning),
        ("retain", Importance::Meaning),
        ("section", Importance::Meaning),
        ("thread_local", Importance::Meaning),
        ("used", Importance::Meaning),
        ("visibility", Importance::Meaning),
    ];

    pub fn word(&self) -> &'static str {
        match self {
            Self::Annotation(_) => "annotation",
            Self::Weights(_) => "weights",
            Self::Alias(..) => "alias",
            Self::Align(_) => "align",
            Self::Assembly(_) => "assembly",
            Self::Comdat(_) => "comdat",
            Self::Common => "common",
            Self::Builtin => "builtin",
            Self::Priorities(Hook::Constructor, _) => "constructor_priority",
            Self::Priorities(Hook::Destructor, _) => "destructor_priority",
            Self::Linkonce => "linkonce",
            Self::Odr => "odr",
            Self::Retain => "retain",
            Self::Section(_) => "section",
            Self::ThreadLocal => "thread_local",
            Self::Used => "used",
            Self::Visibility(_) => "visibility",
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
            Self::Alias(name, 0)
            | Self::Assembly(name)
            | Self::Comdat(name)
            | Self::Section(name) => {
                vec![Argument::Text(name.clone())]
            }
            Self::Alias(name, offset) => {
                vec![Argument::Text(name.clone()), Argument::Number(offset.cast_unsigned())]
            }
            Self::Align(align) => vec![Argument::Number((*align).into())],
            Self::Common | Self::Builtin | Self::Retain | Self::ThreadLocal | Self::Used => {
                Vec::new()
            }
            Self::Linkonce | Self::Odr => Vec::new(),
            Self::Priorities(_, list) => list.iter().filter_map(priority_argument).collect(),
            Self::Visibility(visibility) => vec![Argument::Text(visibility.name().into())],
        }
    }

    /// The inverse of [`word`](Self::word) and [`arguments`](Self::arguments).
    pub fn from_parts(word: &str, arguments: &[Argument]) -> Result<Self> {
        let only = arguments.first().filter(|_| arguments.len() == 1);
        let text = || only.and_then(Argument::text);
        let bare = |extension| arguments.is_empty().then_some(extension);
        let (extension, form) = match word {
            "annotation" => (annotation(arguments), "one string or more"),
            "weights" => (weights(arguments), "numbers below 2^32"),
            "alias" => (alias(arguments), "a symbol's name as a string, and perhaps an offset"),
            "align" => (only.and_then(Argument::small).map(Self::Align), "a number below 2^32"),
            "assembly" => (text().map(Self::Assembly), "a string"),
            "comdat" => (text().map(Self::Comdat), "a string"),
            "common" => (bare(Self::Common), "nothing"),
            "constructor_priority" => {
                (priorities(Hook::Constructor, arguments), "numbers below 2^32, or \"preinit\"")
            }
            "destructor_priority" => {
                (priorities(Hook::Destructor, arguments), "numbers below 2^32")
            }
            "builtin" => (bare(Self::Builtin), "nothing"),
            "linkonce" => (bare(Self::Linkonce), "nothing"),
            "odr" => (bare(Self::Odr), "nothing"),
            "retain" => (bare(Self::Retain), "nothing"),
            "section" => (text().map(Self::Section), "a string"),
            "thread_local" => (bare(Self::ThreadLocal), "nothing"),
            "used" => (bare(Self::Used), "nothing"),
            "visibility" => {
                let visibility = text().and_then(|name| Visibility::from_name(&name));
                (visibility.map(Self::Visibility), "\"hidden\" or \"protected\"")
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
    arguments.iter().map(Argument::small).collect::<Option<_>>().map(Extension::Weights)
}

fn alias(arguments: &[Argument]) -> Option<Extension> {
    match arguments {
        [name] => Some(Extension::Alias(name.text()?, 0)),
        [name, offset] => Some(Extension::Alias(name.text()?, offset.number()?.cast_signed())),
        _ => None,
    }
}

fn priorities(hook: Hook, arguments: &[Argument]) -> Option<Extension> {
    let priority = |argument: &Argument| match argument {
        Argument::Text(text) if text == "preinit" && hook == Hook::Constructor => {
            Some(Priority::Preinit)
        }
        _ => argument.small().map(Priority::Numbered),
    };
    Some(Extension::Priorities(hook, arguments.iter().map(priority).collect::<Option<_>>()?))
}

fn priority_argument(priority: &Priority) -> Option<Argument> {
    match *priority {
        Priority::Preinit => Some(Argument::Text("preinit".into())),
        Priority::Numbered(number) => Some(Argument::Number(number.into())),
        Priority::Default => None,
    }
}

impl Argument {
    fn number(&self) -> Option<u64> {
        match *self {
            Self::Number(number) => Some(number),
            Self::Text(_) => None,
        }
    }

    fn small(&self) -> Option<u32> {
        self.number()?.try_into().ok()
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
