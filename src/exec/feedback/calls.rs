//! What a profile does to calls.

use super::Observed;
use crate::analysis::strongly_connected;
use crate::ir::weights::narrowed;
use crate::ir::{
    Attrs, Function, IdMap, IdSet, Inst, IntCond, Module, Op, Passing, Symbol, Symbols,
};

/// About how many instructions it saves to inline a call.
const CALL_COST: f64 = 12.0;

/// Each instruction that is copied must save this share of all that was executed.
const PRICE: f64 = 3e-6;

/// The most instructions in a callee with what it has inlined, and that one caller may gain.
const MAX_CALLEE: usize = 500;
const MAX_GROWTH: usize = 5_000;

/// The most bytes of slots that one caller may gain. It may be recursive, and have them at each level.
const MAX_FRAME_GROWTH: u64 = 512;

const LEAST_CALLS: u64 = 16;

/// Makes `p(x)` into `p == f ? f(x) : p(x)`, where `f` had most of the calls.
pub(super) fn test_usual_callees(func: &mut Function, symbols: &Symbols, seen: &mut Observed) {
    let counted =
        |&(call, callee, hits): &_| (call, callee, hits, seen.blocks[func.block_of(call)]);
    for (call, callee, hits, count) in Vec::from_iter(seen.targets.iter().map(counted)) {
        let fits = symbols[callee].signature() == Some(&func.call_signature(call, symbols));
        if fits && hits >= LEAST_CALLS.max(count / 2) {
            let misses = count.saturating_sub(hits);
            let direct = add_direct_call(func, call, callee, symbols, [hits, misses]);
            let join = func.successors(func.block_of(call))[0];
            for (block, count) in
                [(func.block_of(direct), hits), (func.block_of(call), misses), (join, count)]
            {
                seen.blocks[block] = count;
            }
        }
    }
}

fn add_direct_call(
    func: &mut Function,
    call: Inst,
    callee: Symbol,
    symbols: &Symbols,
    counts: [u64; 2],
) -> Inst {
    let head = func.block_of(call);
    let other = func.split_block(call);
    let join = func.split_block(func.next_inst(call).expect("a call is no terminator"));
    let usual = func.add_block_after(head);
    let (op, mut operands) = (func.op(call), func.operands(call).to_vec());
    let named = func.address(callee);
    let pointer = std::mem::replace(&mut operands[0], named);
    let is_usual = func.before_terminator(head).icmp(IntCond::Eq, pointer, named);
    let branch = func.set_terminator(head, Op::Br, &[is_usual], &[usual, other]);
    func.set_weights(branch, Some(&narrowed(&counts.map(|it| it + 1))));

    let attrs = op.attrs() | symbols[callee].attrs();
    let (op, operands) = match op {
        Op::CallIndirect(..) => (Op::Call(callee, attrs), &operands[1..]),
        _ => (op.with_attrs(attrs), &operands[..]),
    };
    let (old, position) = (func.results(call).to_vec(), func.position(call));
    let [direct, indirect] =
        [(); 2].map(|()| Vec::from_iter(old.iter().map(|&it| func.add_register(func.ty(it)))));
    let copy = func.append(usual).with_position(position).inst(op, operands, &[], &direct);
    func.append(usual).jump(join);
    for (index, &result) in old.iter().enumerate() {
        func.set_result(call, index, indirect[index]);
        func.prepend(join).inst(
            Op::Phi,
            &[direct[index], indirect[index]],
            &[usual, other],
            &[result],
        );
    }
    copy
}

/// Marks the calls that are worth their copies, out of a `total` of instructions executed, and gives their callers.
pub(super) fn force_hot_calls(
    module: &mut Module,
    observed: &[(Symbol, Observed)],
    total: f64,
) -> IdSet<Symbol> {
    let mut profiles = IdMap::<Symbol, Option<&Observed>>::new();
    let mut sizes = IdMap::<Symbol, Option<usize>>::new();
    let mut frames = IdMap::<Symbol, u64>::new();
    for (symbol, seen) in observed {
        frames[*symbol] = module.function(*symbol).map_or(0, frame);
        profiles[*symbol] = Some(seen);
        sizes[*symbol] = module.function(*symbol).map(|func| func.insts().count());
    }
    let sites = |caller: Symbol| {
        let (func, seen) = module.function(caller).zip(profiles[caller])?;
        let site = |call| {
            Some((seen.blocks[func.block_of(call)], call, func.callee(call, module.symbols())?))
        };
        let mut sites: Vec<_> = func.insts().filter_map(site).collect();
        sites.retain(|&(count, _, callee)| {
            sizes[callee].is_some_and(|size| is_worth(count, size, total))
        });
        sites.sort_unstable_by_key(|&it| std::cmp::Reverse(it));
        Some(sites)
    };
    let mut candidates = IdMap::<Symbol, Vec<(u64, Inst, Symbol)>>::new();
    observed.iter().for_each(|&(caller, _)| candidates[caller] = sites(caller).unwrap_or_default());
    let functions: Vec<_> = observed.iter().map(|it| it.0).collect();
    let order = strongly_connected(&functions, |it| candidates[it].iter().map(|site| site.2));
    let mut callers = IdSet::new();
    for caller in order.into_iter().flatten() {
        let Some(func) = module.function_mut(caller) else { continue };
        let (mut growth, mut room) = (0, MAX_FRAME_GROWTH);
        for &(count, call, callee) in &candidates[caller] {
            if let Some(size) =
                sizes[callee].filter(|&it| is_worth(count, it, total) && growth + it <= MAX_GROWTH)
                && frames[callee] <= room
            {
                growth += size;
                room -= frames[callee];
                func.set_op(
                    call,
                    func.op(call).with_attrs(func.op(call).attrs() | Attrs::ALWAYS_INLINE),
                );
                callers.insert(caller);
            }
        }
        sizes[caller] = sizes[caller].map(|size| size + growth);
        frames[caller] = frames[caller].saturating_add(MAX_FRAME_GROWTH - room);
    }
    callers
}

/// The bytes of slots that a copy of `func` brings.
fn frame(func: &Function) -> u64 {
    let slots = func.block_insts(func.entry()).filter_map(|inst| Some(func.static_alloca(inst)?.0));
    let copies = func.signature().params().iter().filter_map(|param| match param.passing {
        Passing::ByVal { size, .. } => Some(size.into()),
        _ => None,
    });
    slots.chain(copies).fold(0, u64::saturating_add)
}

fn is_worth(count: u64, size: usize, total: f64) -> bool {
    size <= MAX_CALLEE
        && count >= LEAST_CALLS
        && count as f64 * CALL_COST >= PRICE * total * size as f64
}
