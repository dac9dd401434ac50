//! Keeps long-lived values in memory, in a function that has too many for the register allocator.
//!
//! The allocator, and `out-of-ssa` for the VM, take time for each value in each block where it is live.
//! That is quadratic in thousands of nested loops, or of exits that each hand on a value. So many values
//! would be spilled anyway, and in memory they cost no such time.
//!
//! ```text
//! a:  %x = mul i64 %y, 3          a:  %x = mul i64 %y, 3
//!     …                     =>        store i64 %x, %place
//! z:  ret i64 %x                      …
//!                                 z:  %x.1 = load i64 %place
//!                                     ret i64 %x.1
//! ```

use super::Layout;
use crate::analysis::Loop;
use crate::ir::{Block, Builder, Form, Function, Id, IdMap, Inst, Op, Value};
use crate::transform;

/// The most blocks that all values together may span. The unit tests spill all that they can.
const MAX_SPANS: usize = if cfg!(test) { 1 } else { 2_000_000 };
/// Past that, a value that spans more than this many is spilled.
const MAX_SPAN: usize = if cfg!(test) { 1 } else { 64 };
/// How many of the loops around a use are looked at.
const MAX_LOOPS: usize = 8;

/// For a function in any form, all of whose blocks are reachable.
pub(crate) fn spill_long_lived(func: &mut Function) {
    let is_suspect = func.form() == Form::Ssa && is_vast(func);
    if is_suspect && !long_lived(func, &Layout::new(func).order).is_empty() {
        transform::expand_fused(func);
        transform::split_critical_edges(func);
        spill_prepared(func, &Layout::new(func).order);
    }
}

/// For plain SSA without critical edges, whose layout is `order`. No block or edge changes.
pub(super) fn spill_prepared(func: &mut Function, order: &[Block]) {
    let values = if is_vast(func) { long_lived(func, order) } else { Vec::new() };
    if values.is_empty() {
        return;
    }
    let place = if values.iter().any(|&value| func.ty(value).is_vector()) { 16 } else { 8 };
    let area = func.prepend(func.entry()).alloca_bytes(place * values.len() as i64, place as u32);
    let mut spiller = Spiller { area, offsets: IdMap::new(), at_hand: IdMap::new() };
    (0..).zip(&values).for_each(|(index, &value)| spiller.offsets[value] = Some(place * index));
    order.iter().for_each(|&block| spiller.rewrite_block(func, block));
    for value in values {
        match func.def(value).or(func.def(area)).expect("the area has a definition") {
            phi if is_join(func, phi) => func.remove(phi),
            phi if func.op(phi) == Op::Phi => {
                spiller.store(&mut func.prepend(func.block_of(phi)), value, value)
            }
            def => spiller.store(&mut func.after(def), value, value),
        }
    }
}

fn is_vast(func: &Function) -> bool {
    func.value_bound().saturating_mul(func.block_bound()) > MAX_SPANS
}

/// None, unless there are too many.
fn long_lived(func: &Function, order: &[Block]) -> Vec<Value> {
    let spans = spans(func, order);
    let values = (0..func.value_bound()).map(Value::from_index);
    let values = values.filter(|&value| takes_register(func, value));
    if values.clone().map(|value| spans[value]).sum::<usize>() <= MAX_SPANS {
        return Vec::new();
    }
    values.filter(|&value| spans[value] > MAX_SPAN).collect()
}

/// How many blocks lie between each value's definition and its last use. A use in a loop that does not
/// hold the definition lasts to the end of that loop.
fn spans(func: &Function, order: &[Block]) -> IdMap<Value, usize> {
    let loops = func.loops();
    let around = |block| {
        std::iter::successors(loops.innermost(block), |&id| loops.parent(id)).take(MAX_LOOPS)
    };
    let mut places = IdMap::<Block, usize>::new();
    let mut ends = IdMap::<Loop, usize>::new();
    for (place, &block) in order.iter().enumerate() {
        places[block] = place;
        around(block).for_each(|id| ends[id] = place);
    }
    let mut spans = IdMap::<Value, usize>::new();
    let mut note = |value: Value, block: Block| {
        let home = home(func, value);
        if home != block && func.is_register(value) {
            let entered = around(block).take_while(|&id| !loops.contains(id, home)).last();
            let end = entered.map_or(places[block], |id| ends[id]);
            spans[value] = spans[value].max(end.saturating_sub(places[home]));
        }
    };
    for inst in func.insts() {
        match func.op(inst) {
            Op::Phi => func.phi_inputs(inst).for_each(|(from, value)| note(value, from)),
            _ => func.operands(inst).iter().for_each(|&value| note(value, func.block_of(inst))),
        }
    }
    spans
}

/// The address of a slot or a symbol is made anew for each use, also with a constant offset.
fn takes_register(func: &Function, value: Value) -> bool {
    let base = match func.def_view(value) {
        // The results of an `invoke` are copied at once, on its edges.
        Some((Op::Invoke(..), _)) => return false,
        Some((Op::Ptradd, &[base, offset])) if !func.is_register(offset) => base,
        _ => value,
    };
    func.is_register(base) && func.def(base).is_none_or(|def| func.static_alloca(def).is_none())
}

fn home(func: &Function, value: Value) -> Block {
    func.def(value).map_or(func.entry(), |def| func.block_of(def))
}

/// Whether `inst` is a phi with a choice. Each predecessor then has no other successor, so it can store
/// its input straight into the phi's place.
fn is_join(func: &Function, inst: Inst) -> bool {
    func.op(inst) == Op::Phi && func.operands(inst).len() > 1
}

struct Spiller {
    area: Value,
    /// Where each spilled value is in the area.
    offsets: IdMap<Value, Option<i64>>,
    /// The latest load of each spilled value, and its block.
    at_hand: IdMap<Value, Option<(Block, Value)>>,
}

impl Spiller {
    fn rewrite_block(&mut self, func: &mut Function, block: Block) {
        for inst in func.block_inst_list(block) {
            if func.op(inst) != Op::Phi {
                func.map_operands(inst, |func, operand| self.read(func, operand, inst));
            }
        }
        let end = func.terminator(block).expect("a block ends with a terminator");
        let cfg = func.cfg();
        let phis: Vec<_> = cfg.successors(block).iter().flat_map(|&to| func.phis(to)).collect();
        let mut stores = Vec::new();
        for phi in phis {
            let input = func.phi_input(phi, block).expect("a phi names each predecessor");
            let result = func.result(phi);
            if self.offsets[result].is_none() || !is_join(func, phi) {
                let input = self.read(func, input, end);
                func.set_phi_input(phi, block, input);
            } else if input != result {
                stores.push((self.read(func, input, end), result));
            }
        }
        // Phis take their values at the same time, so no store may come before a load.
        stores.into_iter().for_each(|(value, phi)| self.store(&mut func.before(end), value, phi));
    }

    /// What `user` is to read in place of `value`.
    fn read(&mut self, func: &mut Function, value: Value, user: Inst) -> Value {
        let Some(offset) = self.offsets[value] else { return value };
        let block = func.block_of(user);
        if home(func, value) == block && func.def(value).is_none_or(|def| !is_join(func, def)) {
            return value;
        }
        if let Some((_, loaded)) = self.at_hand[value].filter(|&(place, _)| place == block) {
            return loaded;
        }
        let ty = func.ty(value);
        let mut build = func.before(user);
        let address = build.ptradd(self.area, offset);
        let loaded = build.load(ty, address);
        self.at_hand[value] = Some((block, loaded));
        loaded
    }

    /// Stores `value` in the place of `spilled`.
    fn store(&self, build: &mut Builder, value: Value, spilled: Value) {
        let address = build.ptradd(self.area, self.offsets[spilled].expect("it has a place"));
        build.store(value, address);
    }
}
