//! `loop-idiom`: replaces a loop that only fills or copies memory by `memset` or `memcpy`.
//!
//! ```text
//! do { a[i] = 0; } while (++i < n);     =>     memset(a + i, 0, (n - i) * 4);
//! ```
//!
//! The loop stays for a few bytes, which do not pay for a call, and for a copy that reads what it has
//! written.

use irtool::analysis::{Loop, Loops};
use irtool::prelude::*;

use super::counted::{self, Counted, Front, Overlap, Refusal, Transfer};

const LEAST_COUNT: i64 = 4;

struct LoopIdiom;

register_pass!(function "loop-idiom", "Replaces loops that fill or copy memory by `memset` and `memcpy`", LoopIdiom);

struct Plan {
    counted: Counted,
    overlaps: Vec<Overlap>,
    store: Transfer,
    stride: i64,
    source: Source,
}

enum Source {
    /// Of type `i8`, or a constant whose bytes are all the same.
    Byte(Value),
    Load(Transfer),
}

impl FunctionPass for LoopIdiom {
    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        let replaced = counted::rewrite_loops(func, cx, "replaced", plan, rebuild);
        cx.count("loops replaced", replaced);
        Ok(())
    }
}

fn plan(func: &Function, loops: &Loops, id: Loop, symbols: &Symbols) -> Result<Plan, Refusal> {
    const DOES_MORE: Refusal = "it does not just fill or copy an array";
    let insts = || loops.blocks(id).iter().flat_map(|&block| func.block_insts(block));
    if insts()
        .filter(|&it| !func.effects(it).is_removable() && !func.op(it).is_terminator())
        .count()
        != 1
    {
        return Err(DOES_MORE);
    }
    let counted = Counted::find(func, loops, id, true)?;
    let store = *counted.accesses.iter().find(|it| it.is_store).ok_or(DOES_MORE)?;
    let is_dense =
        |stride: &i64| stride.abs() == i64::from(store.ty.bytes()) && store.ty != Type::I1;
    let stride = counted.stride(&store).filter(is_dense).ok_or(DOES_MORE)?;
    let source = source(func, &counted, &store).ok_or(DOES_MORE)?;
    if !counted.carried.is_empty() || counted.certain.len() < counted.blocks.len() {
        return Err(DOES_MORE);
    }
    let overlaps = counted.overlaps(func, symbols, 1, &[])?;
    Ok(Plan { counted, overlaps, store, stride, source })
}

fn source(func: &Function, counted: &Counted, store: &Transfer) -> Option<Source> {
    let value = func.operands(store.inst)[0];
    if counted.defines(value) && !counted.is_fixed(value) {
        let load = counted.accesses.iter().find(|it| func.def(value) == Some(it.inst))?;
        return (counted.stride(load) == counted.stride(store)).then_some(Source::Load(*load));
    }
    let repeats = |it: Constant| it.bits() == (it.bits() & 0xff) * (it.ty().mask() / 0xff);
    (store.ty == Type::I8 || func.as_constant(value).is_some_and(repeats))
        .then_some(Source::Byte(value))
}

fn rebuild(func: &mut Function, plan: &Plan, variables: &mut IdSet<Value>) {
    let mut front = Front::open(func, &plan.counted, variables, &plan.overlaps, LEAST_COUNT, false);
    let count = front.count;
    let bytes = front.build().binary(Op::Mul, count, plan.stride.abs());
    let lowest = match plan.stride > 0 {
        true => front.done,
        false => front.build().binary(Op::Sub, count, 1),
    };
    let to = front.address_at(&plan.store, lowest);
    let (op, from) = match plan.source {
        Source::Byte(value) => {
            let constant = front.func.as_constant(value);
            (Op::Memset, constant.map_or(value, |it| front.func.int(Type::I8, it.bits() as i64)))
        }
        Source::Load(load) => {
            let from = front.address_at(&load, lowest);
            require_behind(
                &mut front,
                if plan.stride > 0 { [to, from] } else { [from, to] },
                bytes,
            );
            (Op::Memcpy, from)
        }
    };
    front.build().effect(op, &[to, from, bytes]);
    front.done = count;
    front.close();
}

/// A loop upwards copies as `memcpy` does, unless it writes `ahead` of where it reads.
fn require_behind(front: &mut Front, pair: [Value; 2], bytes: Value) {
    let mut build = front.build();
    let [ahead, behind] = pair.map(|it| build.cast(Op::Ptrtoint, it, Type::I64));
    let distance = build.binary(Op::Sub, ahead, behind);
    let is_clear = build.icmp(IntCond::Uge, distance, bytes);
    front.require(is_clear);
}
