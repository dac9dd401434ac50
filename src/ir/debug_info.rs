//! What a function knows of its source beyond positions: its name there, and the calls inlined into it.

use std::sync::Arc;

use super::{Module, Position};

/// A function as it was written.
#[derive(Clone, Debug)]
pub(crate) struct Subprogram {
    /// The name of the symbol that it had, or would have had.
    pub symbol: Arc<str>,
    /// Its name in the source, if that is another.
    pub name: Option<Arc<str>>,
    pub position: Option<Position>,
}

#[cfg(any(feature = "exec", feature = "llvm"))]
pub(crate) type SubprogramKey = (Arc<str>, Option<(u32, u32, u32)>);

impl Subprogram {
    pub fn new(symbol: Arc<str>, position: Option<Position>) -> Arc<Self> {
        Arc::new(Self { symbol, name: None, position })
    }

    /// Equal for all copies of one function.
    #[cfg(any(feature = "exec", feature = "llvm"))]
    pub fn identity(&self) -> SubprogramKey {
        (self.symbol.clone(), self.position.map(Position::place))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct InlinedCall {
    /// Shared by all copies of the call, of which inlining C++ and Rust makes very many.
    pub callee: Arc<Subprogram>,
    /// Of the call. It may be within another, which is always an earlier one.
    pub position: Option<Position>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct DebugInfo {
    /// Only a function that has one gets lines in an object, an export or a debugger.
    pub subprogram: Option<Arc<Subprogram>>,
    pub calls: Vec<InlinedCall>,
}

impl DebugInfo {
    pub const NONE: Self = Self { subprogram: None, calls: Vec::new() };

    pub fn is_empty(&self) -> bool {
        self.subprogram.is_none() && self.calls.is_empty()
    }

    /// The index of the call that `position` is within. A pass may have brought one from another function.
    pub fn call_of(&self, position: Position) -> Option<usize> {
        position.call().filter(|&call| call < self.calls.len())
    }

    /// The indexes of all calls that `position` is within, from the innermost.
    pub fn calls_around(&self, position: Option<Position>) -> impl Iterator<Item = usize> {
        let innermost = position.and_then(|it| self.call_of(it));
        std::iter::successors(innermost, |&call| self.calls[call].position?.call())
    }

    /// Adds a call, and gives its index.
    pub fn add_call(&mut self, callee: Arc<Subprogram>, position: Option<Position>) -> usize {
        let position = position.map(|it| it.within(self.call_of(it)));
        self.calls.push(InlinedCall { callee, position });
        self.calls.len() - 1
    }

    /// Adds a call of `callee`, and those that are inlined `within` it.
    pub fn add_inlining(
        &mut self,
        callee: Arc<Subprogram>,
        position: Option<Position>,
        within: &[InlinedCall],
    ) -> Inlining {
        let inlining = Inlining { call: self.add_call(callee, position), inner: within.len() };
        self.calls.extend(within.iter().map(|InlinedCall { callee, position }| InlinedCall {
            callee: callee.clone(),
            position: inlining.position(*position),
        }));
        inlining
    }

    pub fn positions_mut(&mut self) -> impl Iterator<Item = &mut Option<Position>> {
        let calls = self.calls.iter_mut();
        let calls =
            calls.flat_map(|it| [&mut it.position, &mut Arc::make_mut(&mut it.callee).position]);
        calls.chain(self.subprogram.iter_mut().map(|it| &mut Arc::make_mut(it).position))
    }

    /// What a debugger should show for `position`. The importer leaves an instruction that has no
    /// source line at its place in the `.ll` file, and then the nearest call around it that has one counts.
    #[cfg(any(feature = "exec", feature = "llvm"))]
    pub fn source_line(&self, position: Position, files: &super::Files) -> Option<Position> {
        let has_directory = |it: Position| files.directory(it.file()).is_some();
        let is_from_front_end = has_directory(self.subprogram.as_ref()?.position?);
        let counts = |&it: &Position| {
            files.name(it.file()).is_some() && (has_directory(it) || !is_from_front_end)
        };
        let outer = self.calls_around(Some(position)).filter_map(|it| self.calls[it].position);
        std::iter::once(position.within(self.call_of(position))).chain(outer).find(counts)
    }
}

/// One copy of a callee within its caller, from [`Function::note_inlining`](super::Function::note_inlining).
#[derive(Clone, Copy, Debug)]
pub struct Inlining {
    pub(crate) call: usize,
    /// How many calls were inlined into the callee. They follow this one.
    inner: usize,
}

impl Inlining {
    /// The position for the copy of an instruction that has the position `original` in the callee.
    #[inline]
    pub fn position(self, original: Option<Position>) -> Option<Position> {
        let inner = original?.call().filter(|&inner| inner < self.inner);
        Some(original?.within(Some(self.call + inner.map_or(0, |inner| inner + 1))))
    }
}

impl Module {
    /// Makes the positions of each function its debug information, unless it has some from a front end's `-g`.
    /// Objects and exports then have its lines.
    pub fn add_debug_info(&mut self) {
        let (symbols, functions) = self.functions_mut();
        for (symbol, func) in functions.filter(|(_, it)| it.debug_info().subprogram.is_none()) {
            let first = || func.insts().find_map(|inst| func.position(inst));
            let position = symbols[symbol].position().or_else(first).map(|it| it.within(None));
            func.debug_info_mut().subprogram = Some(Subprogram::new(func.name().into(), position));
        }
    }
}
