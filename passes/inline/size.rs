//! About how many machine instructions a body takes, and what is left of that with certain arguments.

use irtool::prelude::*;

/// What an argument settles about a value of the callee.
#[derive(Clone, Copy)]
enum Known {
    Constant(Constant),
    /// An address in a slot of the caller, which `sroa` may then turn into registers.
    InSlot,
    Function,
}

/// Code that ends the program or unwinds counts half, as it is kept out of the way.
pub fn of_block(func: &Function, block: Block, mut counts: impl FnMut(Inst) -> bool) -> usize {
    let insts = func.block_insts(block).filter(|&inst| counts(inst));
    let size: usize = insts.map(|inst| of_inst(func, inst)).sum();
    let end = func.terminator(block).map(|it| func.op(it));
    if matches!(end, Some(Op::Unreachable | Op::Resume | Op::Trap(_))) { size / 2 } else { size }
}

#[inline]
pub fn of_inst(func: &Function, inst: Inst) -> usize {
    match func.view(inst) {
        (Op::Ptradd, &[_, offset]) if !func.is_register(offset) => 0,
        (Op::Jump | Op::Ret | Op::Phi | Op::Alloca(..) | Op::Copy | Op::Trunc | Op::Zext, _) => 0,
        (Op::LifetimeStart | Op::LifetimeEnd | Op::Ptrtoint | Op::Inttoptr, _) => 0,
        (op, _) if op.is_call() || op.is_tail_call() => func.call_args(inst).len() + 2,
        (Op::Switch, operands) => operands.len(),
        _ => 1,
    }
}

/// The size of `callee` in the place of `call`, if that has arguments which may make it smaller. It stops
/// counting once the size `is_too_large`.
pub fn at_call(
    callee: &Function,
    caller: &Function,
    call: Inst,
    symbols: &Symbols,
    is_too_large: impl Fn(usize) -> bool,
) -> Option<usize> {
    let about = |&arg: &Value| {
        let is_slot = || matches!(caller.def_view(caller.origin(arg)), Some((Op::Alloca(..), _)));
        match (caller.as_constant(arg), caller.as_symbol(arg)) {
            (Some(constant), _) => Some(Known::Constant(constant)),
            (_, Some(symbol)) => symbols[symbol].signature().map(|_| Known::Function),
            _ => is_slot().then_some(Known::InSlot),
        }
    };
    let args = caller.call_args(call).iter().map(about);
    args.clone().flatten().next()?;
    let mut known = IdMap::<Value, Option<Known>>::new();
    callee.params().iter().zip(args).for_each(|(&param, arg)| known[param] = arg);
    let mut reached = IdSet::from_iter([callee.entry()]);
    let mut size = 0;
    for &block in callee.cfg().reverse_postorder() {
        if is_too_large(size) {
            break;
        } else if !reached.contains(block) {
            continue;
        }
        let (end, mut taken) = (callee.terminator(block)?, None);
        size += of_block(callee, block, |inst| match inst == end {
            true => {
                taken = taken_target(callee, end, &known);
                taken.is_none()
            }
            false => !vanishes(callee, inst, &mut known),
        });
        reached.extend(
            callee.successors(block).iter().copied().filter(|&it| taken.is_none_or(|to| to == it)),
        );
    }
    Some(size)
}

/// Whether `inst` will be folded away, in which case its result may be known too.
fn vanishes(func: &Function, inst: Inst, known: &mut IdMap<Value, Option<Known>>) -> bool {
    let of = |value| known[value].or_else(|| func.as_constant(value).map(Known::Constant));
    let constant = |value| match of(value)? {
        Known::Constant(constant) => Some(constant),
        _ => None,
    };
    let is_in_slot = |value| matches!(of(value), Some(Known::InSlot));
    let evaluate = |op: Op, operands: &[Constant]| {
        Some(Known::Constant(op.eval(func.ty(*func.results(inst).first()?), operands)?.ok()?))
    };
    let found = match func.view(inst) {
        (Op::Load(Access::Plain), &[address]) | (Op::Store(Access::Plain), &[_, address]) => {
            return is_in_slot(address);
        }
        (Op::CallIndirect(..), &[callee, ..]) => {
            return matches!(of(callee), Some(Known::Function));
        }
        (Op::Ptradd, &[base, offset]) if is_in_slot(base) => {
            constant(offset).map(|_| Known::InSlot)
        }
        (Op::Phi, _) => None,
        (op, &[x]) => constant(x).and_then(|x| evaluate(op, &[x])),
        (op, &[x, y]) => constant(x).zip(constant(y)).and_then(|(x, y)| evaluate(op, &[x, y])),
        _ => None,
    };
    found.inspect(|_| known[func.result(inst)] = found).is_some()
}

fn taken_target(func: &Function, end: Inst, known: &IdMap<Value, Option<Known>>) -> Option<Block> {
    let (op @ (Op::Br | Op::Switch), [x, cases @ ..]) = func.view(end) else { return None };
    let Known::Constant(x) = known[*x]? else { return None };
    let case =
        || cases.iter().position(|&it| func.as_constant(it) == Some(x)).map_or(0, |at| at + 1);
    Some(func.block_operands(end)[if op == Op::Br { usize::from(x.bits() == 0) } else { case() }])
}
