//! Joining paths: Chevalier-Boisvert and Feeley, "Simple and Effective Type Check Removal through Lazy Basic Block
//! Versioning".
//!
//! What follows a join is made once for each *version* of it: a state whose values are constants or phis. A path goes
//! to a version if it knows all that this assumes. Otherwise it starts another, with phis for the constants that have
//! differed. So a loop is unrolled once, and then runs with the cells that it has loaded. A function of the guest is
//! copied for each caller, as long as the cell with the position to return to tells them apart.

use std::cmp::Reverse;
use std::sync::Arc;

use smallvec::SmallVec;

use super::Specializer;
use super::state::{Cell, State};
use crate::exec::meta::subject::Subject;
use crate::ir::{Inst, Op, Type, Value};

/// Up to so many versions for one caller, a path gives up none of its cells. Up to twice as many, it gives up half.
const EXACT: usize = 3;
/// From so many versions for all callers on, new ones assume as good as nothing.
const MAX_VERSIONS: usize = 16;
/// The same once the trace has so many instructions, and so many more for each of its positions.
const SIZE: usize = 1500;
const SIZE_PER_POSITION: usize = 100;

/// The position, and the function and the instruction of each frame.
pub(super) type Point = (Option<u64>, SmallVec<[(*const Subject, Inst); 2]>);

pub(super) struct Version {
    /// Its block is that of the phis.
    state: State,
    links: Links,
}

type Links = Vec<(u64, Value)>;

impl Specializer<'_> {
    /// Takes paths that are at one point, and gives those that go on from there.
    pub(super) fn join(&mut self, mut paths: Vec<State>) -> Vec<State> {
        let frames = paths[0].frames.iter().map(|it| (Arc::as_ptr(&it.subject), it.inst));
        let point = (paths[0].position, frames.collect());
        let mut versions = self.versions.remove(&point).unwrap_or_default();
        let known = versions.len();
        paths.iter_mut().for_each(forget_dead_registers);
        paths.sort_by_key(|path| path.cells.len());
        while let Some(richest) = paths.pop() {
            // A path that has forgotten its cells, as after a call, must not cost the others theirs.
            let is_akin = |it: &mut State| {
                links(it) == links(&richest) && 2 * it.cells.len() >= richest.cells.len()
            };
            let mut group: Vec<_> = paths.extract_if(.., is_akin).collect();
            group.push(richest);
            let common = self.common(&group);
            let index = self.find(&versions, &common).unwrap_or_else(|| {
                versions.push(self.new_version(&versions, common));
                versions.len() - 1
            });
            group.into_iter().for_each(|path| self.connect(path, &versions[index].state));
        }
        let new = versions[known..].iter().map(|it| it.state.clone()).collect();
        self.versions.insert(point, versions);
        new
    }

    /// What holds on all `paths`. Which register a value is means nothing here.
    fn common(&mut self, paths: &[State]) -> State {
        let (last, others) = paths.split_last().expect("there is a path");
        let mut common = last.clone();
        for other in others {
            keep_shared_cells(&mut common, other);
            self.widen(&mut common, other);
        }
        common
    }

    /// Forgets the constants of `state` that `other` has different values for.
    fn widen(&mut self, state: &mut State, other: &State) {
        let frames = state.frames.iter_mut().zip(&other.frames);
        let registers = frames.flat_map(|(own, other)| {
            own.values.iter_mut().map(|(it, own)| (own, other.values[it]))
        });
        let cells = state.cells.iter_mut().filter_map(|(at, own)| {
            Some((&mut own.value, counterpart(other, *at, own.size)?.value))
        });
        let mut pairs: Vec<_> = registers.chain(cells).collect();
        pairs.retain(|(own, other)| {
            self.bits(**own).is_some() && self.bits(**own) != self.bits(*other)
        });
        for (own, other) in pairs {
            // The bits of a constant may have been stored as any type.
            let ty = self.out.func.ty(if self.bits(other).is_none() { other } else { *own });
            *own = self.out.func.add_register(ty);
        }
    }

    fn is_exhausted(&self, versions: &[Version]) -> bool {
        let is_large = self.out.func.inst_bound() > SIZE + SIZE_PER_POSITION * self.region.len();
        versions.len() >= if is_large { 1 } else { MAX_VERSIONS }
    }

    fn find(&self, versions: &[Version], path: &State) -> Option<usize> {
        let own_links = links(path);
        let kin = versions.iter().filter(|it| it.links == own_links).count();
        let is_rich_enough = |version: &Version| match kin / EXACT {
            _ if self.is_exhausted(versions) => true,
            0 => {
                path.cells.iter().all(|(&at, cell)| {
                    let is_free = self.bits(cell.value).is_some();
                    counterpart(&version.state, at, cell.size)
                        .is_some_and(|it| it.is_dirty || !cell.is_dirty || is_free && kin > 1)
                }) && version.links == own_links
            }
            1 => 2 * version.state.cells.len() >= path.cells.len(),
            _ => true,
        };
        let fitting = versions
            .iter()
            .enumerate()
            .filter(|(_, it)| self.implies(path, &it.state) && is_rich_enough(it));
        fitting
            .min_by_key(|(index, it)| Reverse((it.state.cells.len(), *index)))
            .map(|(index, _)| index)
    }

    /// A version may put off only stores that the program has made.
    fn implies(&self, path: &State, version: &State) -> bool {
        let fits = |own: Value, assumed: Value| {
            self.bits(assumed).is_none_or(|it| self.bits(own) == Some(it))
        };
        let mut frames = path.frames.iter().zip(&version.frames);
        frames.all(|(own, assumed)| {
            assumed.values.iter().all(|(register, &value)| fits(own.values[register], value))
        }) && version.cells.iter().all(|(&at, assumed)| {
            counterpart(path, at, assumed.size).is_some_and(|own| {
                fits(own.value, assumed.value) && (own.is_dirty || !assumed.is_dirty)
            })
        })
    }

    fn new_version(&mut self, earlier: &[Version], mut state: State) -> Version {
        let (own_links, is_last_resort) = (links(&state), self.is_exhausted(earlier));
        let is_kin = |it: &&Version| is_last_resort || it.links == own_links;
        let kin: Vec<_> = earlier.iter().filter(is_kin).collect();
        if is_last_resort {
            state.cells.clear();
        } else if let Some(latest) = kin.last().filter(|_| kin.len() >= 2 * EXACT) {
            keep_shared_cells(&mut state, &latest.state);
        }
        kin.iter().for_each(|it| self.widen(&mut state, &it.state));
        let func = &mut self.out.func;
        state.block = func.add_block_after(state.block);
        state.misses.clear();
        state.steps = (func.add_register(Type::I64), 0);
        let block = state.block;
        for value in values_mut(&mut state) {
            if func.is_register(*value) {
                let phi = func.add_phi(block, func.ty(*value));
                *value = func.result(phi);
            }
        }
        Version { state, links: own_links }
    }

    /// Ends `path` with a jump to `version`, which it implies.
    fn connect(&mut self, mut path: State, version: &State) {
        for at in path.overlapping(0, u64::MAX) {
            if version.cells.get(&at).is_none_or(|cell| !cell.is_dirty) {
                self.write_back(&mut path, at);
            }
        }
        let steps = self.build(&path).binary(Op::Add, path.steps.0, path.steps.1 as i64);
        let frames = version.frames.iter().zip(&path.frames);
        let registers = frames
            .flat_map(|(theirs, own)| theirs.values.iter().map(|(it, &phi)| (phi, own.values[it])));
        let cells = version.cells.iter().map(|(at, cell)| (cell.value, path.cells[at].value));
        for (result, input) in registers.chain(cells).chain([(version.steps.0, steps)]) {
            if let Some(phi) = self.out.func.def(result) {
                let input = self.reinterpret(&path, input, 0, self.out.func.ty(result));
                self.out.func.set_phi_input(phi, path.block, input);
            }
        }
        self.build(&path).jump(version.block);
    }
}

fn forget_dead_registers(state: &mut State) {
    let live: Vec<_> = state.live().collect();
    state
        .frames
        .iter_mut()
        .zip(live)
        .for_each(|(frame, live)| frame.values = live.into_iter().collect());
}

fn links(state: &State) -> Links {
    state
        .cells
        .iter()
        .filter(|(_, cell)| cell.is_link)
        .map(|(&at, cell)| (at, cell.value))
        .collect()
}

fn counterpart(state: &State, at: u64, size: u64) -> Option<&Cell> {
    state.cells.get(&at).filter(|cell| cell.size == size)
}

fn keep_shared_cells(state: &mut State, other: &State) {
    state.cells.retain(|&at, cell| {
        counterpart(other, at, cell.size)
            .inspect(|theirs| cell.is_dirty &= theirs.is_dirty)
            .is_some()
    });
}

fn values_mut(state: &mut State) -> impl Iterator<Item = &mut Value> {
    let registers = state.frames.iter_mut().flat_map(|frame| frame.values.values_mut());
    registers
        .chain(state.cells.values_mut().map(|cell| &mut cell.value))
        .chain([&mut state.steps.0])
}
