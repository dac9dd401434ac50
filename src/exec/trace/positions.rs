//! Gives a trace the positions that it would have if `inline` had made it.
//!
//! Its functions may come from several modules, so it has a table of files of its own. The passes know
//! nothing of that: while they run, an instruction's line is its number among the [`Origins`].

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::region::{FrameId, Region};
use crate::exec::system::Places;
use crate::exec::vm::Bytecode;
use crate::ir::{DebugInfo, Files, Function, Inlining, Position, Subprogram};

/// What each instruction was copied from.
#[derive(Default)]
pub(super) struct Origins(Vec<(FrameId, Option<Position>)>);

impl Origins {
    /// The position that stands for this one until [`resolve`](Self::resolve).
    pub fn add(&mut self, frame: FrameId, position: Option<Position>) -> Option<Position> {
        self.0.push((frame, position));
        Position::new(u32::MAX, self.0.len() as u32, 0)
    }

    /// Also gives the indexes of the calls that the tracer has inlined.
    pub fn resolve(&self, func: &mut Function, region: &Region) -> (Places, Box<[usize]>) {
        let root = region.frame(Region::root()).code();
        let mut resolver = Resolver {
            region,
            info: root.func.debug_info().clone(),
            files: root.origin.symbols.file_table().clone(),
            inlinings: FxHashMap::default(),
        };
        for inst in func.inst_list() {
            let origin = func.position(inst).and_then(|it| self.0.get(it.line() as usize - 1));
            func.set_position(inst, origin.and_then(|&(frame, it)| resolver.position(frame, it)));
        }
        func.set_debug_info(resolver.info);
        let traced = resolver.inlinings.values().map(|it| it.call).collect();
        (Places { files: resolver.files, ..root.origin.places(func) }, traced)
    }
}

struct Resolver<'a> {
    region: &'a Region,
    info: DebugInfo,
    files: Arc<Files>,
    inlinings: FxHashMap<FrameId, Inlining>,
}

impl Resolver<'_> {
    /// The trace's position for one in the function of `frame`.
    fn position(&mut self, frame: FrameId, position: Option<Position>) -> Option<Position> {
        let Some(inlining) = self.inlining(frame) else { return position };
        let code = self.region.frame(frame).code();
        let known = self.in_own_file(code, position.or(code.origin.start()));
        inlining.position(known.or(Some(Position::UNKNOWN)))
    }

    /// `None` for the loop's own function.
    fn inlining(&mut self, frame: FrameId) -> Option<Inlining> {
        if let Some(&known) = self.inlinings.get(&frame) {
            return Some(known);
        }
        let region = self.region;
        let (caller, call) = region.frame(frame).call?;
        let position = self.position(caller, region.frame(caller).code().func.position(call));
        let code = region.frame(frame).code();
        let mut callee = code.func.debug_info().clone();
        callee.positions_mut().for_each(|it| *it = self.in_own_file(code, *it));
        let symbol = code.origin.name.clone();
        let subprogram = match callee.subprogram {
            Some(stated) => Arc::new(Subprogram { symbol, ..Arc::unwrap_or_clone(stated) }),
            None => Subprogram::new(symbol, None),
        };
        let inlining = self.info.add_inlining(subprogram, position, &callee.calls);
        self.inlinings.insert(frame, inlining);
        Some(inlining)
    }

    fn in_own_file(&mut self, code: &Bytecode, position: Option<Position>) -> Option<Position> {
        let (theirs, file) = (code.origin.symbols.file_table(), position?.file());
        let name = theirs.name(file)?;
        let directory = theirs.directory(file);
        let count = self.files.names().len() as u32;
        let is_same =
            |&it: &u32| (self.files.name(it), self.files.directory(it)) == (Some(name), directory);
        let own = [file].into_iter().chain(0..count).find(is_same).unwrap_or_else(|| {
            let files = Arc::make_mut(&mut self.files);
            directory.inspect(|directory| files.set_directory(count, directory));
            files.add(name)
        });
        Some(position?.in_file(own))
    }
}
