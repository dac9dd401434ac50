//! The sets of programs that the tables measure, each with a mean of its own.

use conformance::catalog::{self, APPLICATIONS, ARRAY_LOOPS, Group, KERNELS, LIBRARIES};
use conformance::program::Language;

use crate::Bench;
use crate::table::summarize;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    C,
    CxxAndRust,
    Kernels,
    ArrayLoops,
    Choices,
}

/// The applications and the libraries.
pub const REAL: [Kind; 2] = [Kind::C, Kind::CxxAndRust];

impl Kind {
    fn label(self) -> &'static str {
        match self {
            Self::C => "C libraries",
            Self::CxxAndRust => "C++ and Rust",
            Self::Kernels => "Kernels",
            Self::ArrayLoops => "Array loops",
            Self::Choices => "Unpredictable choices",
        }
    }

    fn names(self) -> Vec<&'static str> {
        let libraries = |is_c| {
            let all = LIBRARIES.iter();
            all.filter(move |it| (it.language == Language::C) == is_c).map(|it| it.name)
        };
        let loops = |is_choice| {
            ARRAY_LOOPS.iter().filter(move |it| it.is_choice == is_choice).map(|it| it.name)
        };
        match self {
            Self::C => APPLICATIONS.into_iter().chain(libraries(true)).collect(),
            Self::CxxAndRust => libraries(false).collect(),
            Self::Kernels => KERNELS.iter().map(|kernel| kernel.name).collect(),
            Self::ArrayLoops => loops(false).collect(),
            Self::Choices => loops(true).collect(),
        }
    }
}

/// The groups that the options select, each with the words for it in a title.
pub fn groups(bench: &Bench) -> impl Iterator<Item = (Group, &'static str)> {
    let all = [(Group::Tuned, "tuned on"), (Group::Aside, "set aside")];
    all.into_iter().filter(|it| bench.options.group.is_none_or(|group| group == it.0))
}

/// A ratio for each program that was measured.
pub struct Ratios(Vec<(Kind, Vec<f64>)>);

impl Ratios {
    pub fn measure(group: Group, kinds: &[Kind], mut row: impl FnMut(&str) -> Option<f64>) -> Self {
        let mut measure = |kind: Kind| {
            let names = kind.names().into_iter().filter(|name| catalog::group(name) == group);
            names.filter_map(&mut row).collect()
        };
        Self(kinds.iter().map(|&kind| (kind, measure(kind))).collect())
    }

    pub fn summarize_each(&self, goal: impl Fn(Kind) -> Option<&'static str>) {
        for (kind, ratios) in &self.0 {
            summarize(kind.label(), ratios, goal(*kind));
        }
    }

    /// The mean of each kind, and then of all, which has the `goal`.
    pub fn summarize_all(&self, goal: Option<&str>) {
        self.summarize_each(|_| None);
        let all: Vec<_> = self.0.iter().flat_map(|(_, ratios)| ratios).copied().collect();
        summarize("All", &all, goal);
    }
}
