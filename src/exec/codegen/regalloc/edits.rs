//! Turns a plan into the moves that the emitter writes.

use regalloc2::{Allocation, RegClass};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::file::{Mask, Reg};
use super::scan::{Move, Place, Plan, Shuffle, Store};
use super::slots::Slots;
use super::{Edit, Input, Live, Output};
use crate::exec::codegen::vcode::part;

pub(super) fn finish(input: &Input, live: &Live, mut plan: Plan) -> Output {
    let slots = Slots::new(input, live, &plan);
    let edits = Vec::with_capacity(plan.moves.len() + plan.evictions.len());
    let mut editor = Editor { input, slots, edits, spare: FxHashMap::default() };
    let shuffles: Vec<_> = std::mem::take(&mut plan.shuffles);
    shuffles.iter().for_each(|it| editor.store_shared(it, &mut plan));
    editor.store(&mut plan);
    shuffles.iter().for_each(|it| editor.shuffle(it, &plan));
    editor.edits.sort_by_key(|edit| edit.before);
    for (place, operand) in plan.operands.iter_mut().zip(input.operands) {
        if place.is_none() {
            *place = editor.slots.of(operand.vreg());
        }
    }
    Output { places: plan.operands, edits: editor.edits, spill_words: editor.slots.words as u32 }
}

struct Editor<'a> {
    input: &'a Input<'a>,
    slots: Slots,
    edits: Vec<Edit>,
    /// The slots that stand in for a free register.
    spare: FxHashMap<(RegClass, Purpose), Allocation>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Purpose {
    BreakCycle,
    FreeRegister,
}

/// A move between real places.
#[derive(Clone, Copy)]
struct Transfer {
    from: Allocation,
    to: Allocation,
    class: RegClass,
}

impl Editor<'_> {
    /// To pass a value to a parameter that shares its place is to store it.
    fn store_shared(&self, shuffle: &Shuffle, plan: &mut Plan) {
        let &Shuffle { before, frequency, .. } = shuffle;
        for step in &mut plan.moves[shuffle.moves.start as usize..shuffle.moves.end as usize] {
            if let (Place::Register(from), Place::Memory(param)) = (step.from, step.to)
                && self.slots.share(step.value, param)
            {
                let store = Store { before, value: step.value, from, frequency };
                plan.evictions.extend((!step.is_stored).then_some(store));
                step.from = step.to;
            }
        }
    }

    /// Stores each value once when it is defined, unless its evictions are rarer than that.
    fn store(&mut self, plan: &mut Plan) {
        plan.evictions.sort_by_key(|it| it.value);
        for evictions in plan.evictions.chunk_by(|a, b| a.value == b.value) {
            let total: f32 = evictions.iter().map(|it| it.frequency).sum();
            let definition = plan.definitions[evictions[0].value.vreg()];
            let definition = definition.filter(|it| it.frequency <= 1.1 * total);
            for store in if definition.is_some() { definition.as_slice() } else { evictions } {
                self.push(store.before, register(store.from), self.slots.of(store.value));
            }
        }
    }

    fn shuffle(&mut self, shuffle: &Shuffle, plan: &Plan) {
        let real = |place| match place {
            Place::Register(it) => register(it),
            Place::Memory(value) => self.slots.of(value),
        };
        let transfer = |&Move { value, from, to, .. }: &Move| Transfer {
            from: real(from),
            to: real(to),
            class: value.class(),
        };
        let all = part(&plan.moves, &shuffle.moves).iter().map(transfer);
        let mut transfers = SmallVec::<[_; 8]>::new();
        transfers.extend(all.filter(|it| it.from != it.to));
        let free = self.input.registers.all - self.input.registers.callee_saved - shuffle.busy;
        match transfers[..] {
            [only] => self.transfer(only, shuffle.before, free),
            _ => self.in_order(&mut transfers, shuffle.before, free),
        }
    }

    /// Writes no place before all that read it have. What remains then is cycles.
    fn in_order(&mut self, transfers: &mut [Transfer], before: u32, free: Mask) {
        transfers.sort_unstable_by_key(|it| it.to);
        let writer =
            |it: &Transfer| transfers.binary_search_by_key(&it.from, |other| other.to).ok();
        let writers: SmallVec<[_; 8]> = transfers.iter().map(writer).collect();
        let mut readers: SmallVec<[Option<u32>; 8]> = transfers.iter().map(|_| Some(0)).collect();
        for &writer in writers.iter().flatten() {
            readers[writer] = readers[writer].map(|count| count + 1);
        }
        for first in 0..transfers.len() {
            let mut next = Some(first);
            while let Some(index) = next.filter(|&it| readers[it] == Some(0)) {
                self.transfer(transfers[index], before, free);
                readers[index] = None;
                next = writers[index];
                next.inspect(|&writer| readers[writer] = readers[writer].map(|count| count - 1));
            }
        }
        for (first, &Transfer { to, class, .. }) in transfers.iter().enumerate() {
            if readers[first].is_none() {
                continue;
            }
            let scratch = (free & Mask::of_class(class)).first();
            let free = scratch.map_or(free, |it| free - it);
            let aside = scratch.map_or_else(|| self.spare(class, Purpose::BreakCycle), register);
            self.transfer(Transfer { from: to, to: aside, class }, before, free);
            let mut index = first;
            while readers[index].take().is_some() {
                let step = transfers[index];
                let from = if step.from == to { aside } else { step.from };
                self.transfer(Transfer { from, ..step }, before, free);
                index = writers[index].expect("it is in a cycle");
            }
        }
    }

    /// From memory to memory, a value goes through a register, which may have to be borrowed.
    fn transfer(&mut self, Transfer { from, to, class }: Transfer, before: u32, free: Mask) {
        if from.is_reg() || to.is_reg() {
            return self.push(before, from, to);
        }
        let pool = self.input.registers;
        let cheap = (pool.all - pool.callee_saved) & Mask::of_class(class);
        let through = cheap.prefer(free).first().expect("each bank has such a register");
        let saved = (!free.has(through)).then(|| self.spare(class, Purpose::FreeRegister));
        let through = register(through);
        saved.inspect(|&saved| self.push(before, through, saved));
        self.push(before, from, through);
        self.push(before, through, to);
        saved.inspect(|&saved| self.push(before, saved, through));
    }

    fn spare(&mut self, class: RegClass, purpose: Purpose) -> Allocation {
        *self.spare.entry((class, purpose)).or_insert_with(|| self.slots.add(class))
    }

    fn push(&mut self, before: u32, from: Allocation, to: Allocation) {
        self.edits.push(Edit { before, from, to });
    }
}

fn register(register: Reg) -> Allocation {
    Allocation::reg(register.into())
}
