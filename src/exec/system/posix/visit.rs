//! Which threads are inside which program, so that replaced code can be freed once they have left.
//!
//! A *visit* is a call from the host, or the life of a thread that the program started. This is
//! epoch-based reclamation with the cost moved to the rare side: a visit begins and ends with plain
//! stores, and whoever wants to free something has all threads pass a fence before reading them.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::ffi::c_int;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use super::pages::{heavy_fence, light_fence};
use super::stack::{MachineStack, StackBounds};
use super::state::{errno_location, keeping_errno};
use crate::exec::system::{OwnFrames, Process, Unwind, lock, stack_overflow};

static EPOCH: AtomicU64 = AtomicU64::new(0);
/// Every presence, and whether a thread has it.
static PRESENCES: Mutex<Vec<(&'static Presence, bool)>> = Mutex::new(Vec::new());

/// A visit that began in this epoch or a later one cannot have found what was replaced before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Epoch(u64);

impl Epoch {
    /// Starts a new epoch.
    pub fn next() -> Self {
        Self(EPOCH.fetch_add(1, AcqRel) + 1)
    }
}

/// What one thread shows the others. It has cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
struct Presence {
    /// The id of the process that it visits, zero for none, or [`SEVERAL`].
    process: AtomicUsize,
    /// When the outermost visit began.
    epoch: AtomicU64,
    /// Whether a program has started the thread.
    is_programs_own: AtomicBool,
}

const SEVERAL: usize = usize::MAX;

/// What a thread needs to begin a visit, ready at hand.
#[derive(Clone, Copy)]
struct Equipment {
    presence: &'static Presence,
    errno: *mut c_int,
}

/// Gives a thread's equipment back when it ends.
struct Owner(RefCell<Option<MachineStack>>);

thread_local! {
    static EQUIPMENT: Cell<Option<Equipment>> = const { Cell::new(None) };
    static STACK: Cell<StackBounds> = const { Cell::new(StackBounds::NONE) };
    static OWNER: Owner = const { Owner(RefCell::new(None)) };
}

/// A visit under way. It is ended by hand, since a non-local exit must find nothing to drop.
#[must_use]
pub(crate) struct Visit {
    equipment: Equipment,
    outer_process: usize,
    /// The stack to move to, or zero to stay.
    pub(super) new_stack: usize,
}

impl Visit {
    pub fn begin(process: &Process) -> Result<Self, Unwind> {
        let equipment = EQUIPMENT.get().map_or_else(equip_anew, Ok)?;
        if let Some(visit) = Self::begin_outermost(process) {
            return Ok(visit);
        }
        if !has_room(0) {
            return Err(stack_overflow("a call from a host function"));
        }
        let outer_process = equipment.presence.process.load(Relaxed);
        if outer_process != process.id() {
            equipment.presence.process.store(SEVERAL, Release);
            light_fence();
        }
        Ok(Self { equipment, outer_process, new_stack: 0 })
    }

    /// The usual case: the thread has made a visit before, and none is under way. Stores are what this
    /// costs, so it makes only those that change something.
    #[inline(always)]
    pub fn begin_outermost(process: &Process) -> Option<Self> {
        let equipment = EQUIPMENT.get().filter(|it| it.presence.process.load(Relaxed) == 0)?;
        let presence = equipment.presence;
        let epoch = EPOCH.load(Acquire);
        if presence.epoch.load(Relaxed) != epoch {
            presence.epoch.store(epoch, Relaxed);
        }
        presence.process.store(process.id(), Release);
        light_fence();
        Some(Self { equipment, outer_process: 0, new_stack: STACK.get().start() })
    }

    #[inline(always)]
    pub(super) fn clear_errno(&self) {
        // SAFETY: this is the place of the thread's own `errno`.
        unsafe {
            if self.equipment.errno.read_volatile() != 0 {
                self.equipment.errno.write_volatile(0);
            }
        }
    }

    #[inline(always)]
    pub(super) fn end(self) {
        self.equipment.presence.process.store(self.outer_process, Release);
    }
}

#[cold]
fn equip_anew() -> Result<Equipment, Unwind> {
    keeping_errno(|| MachineStack::new().map(|stack| equip(stack, false)))?;
    Ok(EQUIPMENT.get().expect("the thread was just equipped"))
}

/// Prepares this thread for visits, on `stack`.
pub(super) fn equip(stack: MachineStack, is_programs_own: bool) {
    let mut presences = lock(&PRESENCES);
    let index = presences.iter().position(|&(_, is_taken)| !is_taken).unwrap_or_else(|| {
        presences.push((Box::leak(Box::default()), false));
        presences.len() - 1
    });
    presences[index].1 = true;
    presences[index].0.is_programs_own.store(is_programs_own, Relaxed);
    // SAFETY: this only gives an address.
    let errno = unsafe { errno_location() };
    EQUIPMENT.set(Some(Equipment { presence: presences[index].0, errno }));
    STACK.set(stack.bounds());
    // On a thread whose destructors have run already, nothing will give the stack back.
    let mut stack = std::mem::ManuallyDrop::new(Some(stack));
    _ = OWNER.try_with(|owner| owner.0.replace(stack.take()));
}

/// Has any equipment of this thread outlast the thread-local values that are first used from now on.
pub(super) fn keep_equipment_longer() {
    _ = OWNER.try_with(|_| ());
}

impl Drop for Owner {
    fn drop(&mut self) {
        if is_visiting() {
            // C's `exit` runs this, on that very stack.
            return std::mem::forget(self.0.take());
        }
        STACK.set(StackBounds::NONE);
        let own = EQUIPMENT.take().map(|it| std::ptr::from_ref(it.presence));
        for (presence, is_taken) in lock(&PRESENCES).iter_mut() {
            *is_taken &= own != Some(*presence);
        }
    }
}

fn own_process() -> usize {
    EQUIPMENT.get().map_or(0, |it| it.presence.process.load(Relaxed))
}

fn is_visiting() -> bool {
    own_process() != 0
}

/// Whether the caller may take `bytes` more of its stack.
#[inline]
pub(crate) fn has_room(bytes: u64) -> bool {
    STACK.get().has_room(bytes)
}

/// Gives back the memory that this thread's visits have used, unless one is under way.
pub(crate) fn release_stack() {
    if !is_visiting() {
        _ = OWNER.try_with(|owner| owner.0.borrow().as_ref().map(MachineStack::release));
    }
}

/// The epoch of the oldest visit to `process` by another thread.
pub(crate) fn oldest_other_visit(process: &Process) -> Option<Epoch> {
    let own = EQUIPMENT.get().map(|it| std::ptr::from_ref(it.presence));
    let presences = lock(&PRESENCES);
    let others = presences.iter().filter(|&&(it, is_taken)| is_taken && own != Some(it));
    if others.clone().next().is_some() && !heavy_fence() {
        return Some(Epoch(0));
    }
    let visiting = others.filter(|(it, _)| may_be(it.process.load(Acquire), process));
    visiting.map(|(it, _)| Epoch(it.epoch.load(Relaxed))).min()
}

/// The ids of the processes that the host has calls of under way, each once.
pub(super) fn processes_called_by_host() -> BTreeSet<usize> {
    let presences = lock(&PRESENCES);
    let hosts = presences.iter().filter(|(it, _)| !it.is_programs_own.load(Relaxed));
    hosts.map(|(it, _)| it.process.load(Acquire)).collect()
}

pub(crate) fn own_frames(process: &Process) -> OwnFrames {
    match may_be(own_process(), process) {
        true => STACK.get().in_use().map_or(OwnFrames::Unknown, OwnFrames::Within),
        false => OwnFrames::None,
    }
}

fn may_be(visited: usize, process: &Process) -> bool {
    visited == process.id() || visited == SEVERAL
}
