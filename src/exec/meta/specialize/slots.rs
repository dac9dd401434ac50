//! The stack slots of the functions that a trace goes into.
//!
//! They lie in a buffer of the trace's own. So their addresses are constants, and stay good after an exit.

use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicBool, Ordering};

use super::state::State;
use super::{Flow, Specializer};
use crate::exec::meta::guest::{MAX_DEPTH, MAX_SLOTS};
use crate::ir::Type;

const ALIGN: u64 = size_of::<u128>() as u64;

pub(crate) struct Slots {
    bytes: UnsafeCell<[u128; MAX_DEPTH * (MAX_SLOTS / ALIGN) as usize]>,
    is_claimed: AtomicBool,
}

// SAFETY: only the thread with the claim touches the bytes.
unsafe impl Sync for Slots {}

pub(crate) struct Claim<'a>(&'a Slots);

impl Slots {
    pub fn claim(&self) -> Option<Claim<'_>> {
        (!self.is_claimed.swap(true, Ordering::Acquire)).then(|| Claim(self))
    }

    fn start(&self) -> u64 {
        self.bytes.get().expose_provenance() as u64
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.0.is_claimed.store(false, Ordering::Release);
    }
}

impl Specializer<'_> {
    pub(super) fn alloca(&mut self, state: &mut State) -> Flow {
        let (func, inst) = state.at();
        let (size, _) = func.static_alloca(inst).expect("no other is traced");
        let new = || Box::new(Slots { bytes: [0; _].into(), is_claimed: false.into() });
        let start = self.out.slots.get_or_insert_with(new).start();
        let slots = &mut state.frame_mut().slots;
        let address = self.constant(Type::Ptr, start + slots.end);
        slots.end += size.max(1).next_multiple_of(ALIGN);
        state.complete(&[address])
    }

    /// Before the innermost frame returns. The stores that were put off are never made.
    pub(super) fn free_slots(&mut self, state: &mut State) {
        if let Some(start) = self.out.slots.as_ref().map(|it| it.start()) {
            let own = &state.frame().slots;
            let own = start + own.start..start + own.end;
            state.cells.retain(|at, _| !own.contains(at));
        }
    }
}
