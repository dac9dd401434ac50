//! Turning calls into `invoke`s and back, and giving an `invoke` its two edges.

use smallvec::SmallVec;

use crate::analysis::DomTree;
use crate::ir::{
    Attrs, Block, Constant, Function, Handlers, Inst, IntCond, Op, Symbols, Type, Value,
};

type Values = SmallVec<[Value; 8]>;

/// Puts an `invoke` with these handlers in the place of a call or of another `invoke`, and gives it.
/// It keeps the old results. The caller adds the branch on the exception.
pub fn set_handlers(
    func: &mut Function,
    call: Inst,
    handlers: &Handlers,
    symbols: &Symbols,
) -> Inst {
    let signature = func.call_signature(call, symbols).into_owned();
    let op = Op::Invoke(func.add_signature(&signature), func.op(call).attrs());
    let mut operands = Values::from_slice(func.call_args(call));
    let callee = match func.op(call) {
        Op::Call(callee, _) => func.address(callee),
        _ => func.operands(call)[0],
    };
    operands.insert(0, callee);
    operands.extend(handlers.to_operands(func));
    let mut results = Values::from_slice(func.results(call));
    if !matches!(func.op(call), Op::Invoke(..)) {
        results.extend(op.extra_results().iter().map(|&ty| func.add_register(ty)));
    }
    replace(func, call, op, &operands, &results)
}

/// Puts a plain call in the place of an `invoke`, and gives it. In SSA form, the exception becomes null.
pub fn remove_handlers(func: &mut Function, invoke: Inst, symbols: &Symbols) -> Inst {
    let Op::Invoke(id, attrs) = func.op(invoke) else { return invoke };
    let mut operands = Values::from_slice(func.call_args(invoke));
    let op = match func.callee(invoke, symbols) {
        Some(callee) => Op::Call(callee, attrs | symbols[callee].attrs()),
        None => {
            operands.insert(0, func.operands(invoke)[0]);
            Op::CallIndirect(id, attrs)
        }
    };
    let (own, caught) = func.invoke_results(invoke);
    let own = Values::from_slice(own);
    for result in caught {
        let zero = func.constant(Constant::zero(func.ty(result)));
        func.replace_all_uses(result, zero);
    }
    replace(func, invoke, op, &operands, &own)
}

fn replace(func: &mut Function, old: Inst, op: Op, operands: &[Value], results: &[Value]) -> Inst {
    let new = func.before(old).inst(op, operands, &[], results);
    func.set_hints(new, func.hints(old));
    func.remove(old);
    new
}

/// Whether an exception may come out of the instruction.
pub fn may_unwind(func: &Function, inst: Inst, symbols: &Symbols) -> bool {
    let declared = || func.callee(inst, symbols).map_or(Attrs::NONE, |it| symbols[it].attrs());
    match func.op(inst) {
        Op::Resume => true,
        op if op.is_call() || op.signature().is_some() => (op.attrs() | declared()).may_unwind(),
        _ => false,
    }
}

/// Makes each `invoke` of a function in plain SSA form end its block like this:
///
/// ```text
/// %result, %exception, %selector = invoke …
/// %threw = icmp ne ptr %exception, null
/// br %threw, handler, next
/// ```
///
/// The exception and the selector are then used only behind the first edge, and the callee's results
/// only behind the second. Imported code is in this form already, and most passes keep it.
pub fn isolate_invokes(func: &mut Function) {
    let invokes: Vec<_> = func.invokes().collect();
    if invokes.is_empty() {
        return;
    }
    let dom_tree = func.dom_tree();
    let found: Vec<_> = invokes.iter().map(|&it| find_branch(func, &dom_tree, it)).collect();
    // Last first, so that splitting a block never moves an instruction twice.
    for (invoke, branch) in invokes.into_iter().zip(found).rev() {
        match branch {
            Some(branch) => tidy(func, invoke, branch),
            None => add_branch(func, invoke),
        }
    }
}

/// The targets of an [isolated](isolate_invokes) `invoke`: for an exception, and for a return.
pub fn invoke_targets(func: &Function, invoke: Inst) -> [Block; 2] {
    func.successors(func.block_of(invoke)).try_into().expect("the `invoke` is isolated")
}

/// The branch on an exception.
#[derive(Clone, Copy)]
struct Branch {
    test: Inst,
    /// Whether its first target is for a return.
    is_inverted: bool,
}

fn find_branch(func: &Function, dom_tree: &DomTree, invoke: Inst) -> Option<Branch> {
    let (block, (own, caught)) = (func.block_of(invoke), func.invoke_results(invoke));
    let end = func.terminator(block)?;
    let ((Op::Br, &[threw]), &[first, second]) = (func.view(end), func.block_operands(end)) else {
        return None;
    };
    let test = func.def(threw).filter(|&it| func.block_of(it) == block)?;
    let (Op::Icmp(cond @ (IntCond::Eq | IntCond::Ne)), &[tested, null]) = func.view(test) else {
        return None;
    };
    let is_test = tested == caught[0] && func.as_int(null) == Some(0) && func.use_count(threw) == 1;
    let can_move = |inst| func.is_speculatable(inst) || func.static_alloca(inst).is_some();
    let is_inverted = cond == IntCond::Eq;
    let (handler, next) = if is_inverted { (second, first) } else { (first, second) };
    let stays_behind = |values: &[Value], to: Block| {
        let edge = Edge { func, dom_tree, from: block, to };
        values.iter().all(|&value| edge.dominates_uses(value, test))
    };
    let is_isolated = is_test
        && first != second
        && between(func, invoke, test).all(can_move)
        && stays_behind(&caught, handler)
        && stays_behind(own, next);
    is_isolated.then_some(Branch { test, is_inverted })
}

/// What stands between an `invoke` and the end of its block, but for the `test`.
fn between(func: &Function, invoke: Inst, test: Inst) -> impl Iterator<Item = Inst> {
    let rest = std::iter::successors(func.next_inst(invoke), |&inst| func.next_inst(inst));
    rest.filter(move |&inst| inst != test && !func.op(inst).is_terminator())
}

struct Edge<'a> {
    func: &'a Function,
    dom_tree: &'a DomTree,
    from: Block,
    to: Block,
}

impl Edge<'_> {
    /// Whether each path to a use of `value`, other than the one by `except`, takes this edge.
    fn dominates_uses(&self, value: Value, except: Inst) -> bool {
        let Self { func, dom_tree, from, to } = *self;
        let is_only_entry = std::cell::LazyCell::new(|| {
            func.predecessors(to).all(|other| other == from || dom_tree.dominates(to, other))
        });
        let dominates = |block| block != from && *is_only_entry && dom_tree.dominates(to, block);
        let mut users: SmallVec<[Inst; 8]> = func.users(value).filter(|&it| it != except).collect();
        users.sort_unstable();
        users.chunk_by(PartialEq::eq).all(|uses| {
            let (user, block) = (uses[0], func.block_of(uses[0]));
            let is_on_edge = |source| source == from && block == to;
            match func.op(user) {
                // A handler may have an input from each of thousands of calls.
                Op::Phi if uses.len() == 1 && func.phi_input(user, from) == Some(value) => {
                    block == to
                }
                Op::Phi => (func.phi_inputs(user).filter(|&(_, input)| input == value))
                    .all(|(source, _)| is_on_edge(source) || dominates(source)),
                _ => dominates(block),
            }
        })
    }
}

fn tidy(func: &mut Function, invoke: Inst, Branch { test, is_inverted }: Branch) {
    for inst in Vec::from_iter(between(func, invoke, test)) {
        func.move_before(inst, invoke);
    }
    if is_inverted {
        let [next, handler] = invoke_targets(func, invoke);
        func.set_op(test, Op::Icmp(IntCond::Ne));
        func.set_terminator(func.block_of(invoke), Op::Br, &[func.result(test)], &[handler, next]);
    }
}

/// Branches on the exception at once, and joins again. Each result is zero on the other edge.
fn add_branch(func: &mut Function, invoke: Inst) {
    let head = func.block_of(invoke);
    let tail = func.split_block(func.next_inst(invoke).expect("a block ends with a terminator"));
    // The split leaves the slots of the frame in the entry block.
    while let Some(slot) = func.next_inst(invoke).filter(|&it| func.op(it) != Op::Jump) {
        func.move_before(slot, invoke);
    }
    let (handler, next) = (func.add_block_after(head), func.add_block_after(head));
    let own_count = func.invoke_results(invoke).0.len();
    for (index, old) in Values::from_slice(func.results(invoke)).into_iter().enumerate() {
        let (new, zero) =
            (func.add_register(func.ty(old)), func.constant(Constant::zero(func.ty(old))));
        func.set_result(invoke, index, new);
        let blocks = if index < own_count { [next, handler] } else { [handler, next] };
        func.prepend(tail).inst(Op::Phi, &[new, zero], &blocks, &[old]);
    }
    let (_, [exception, _]) = func.invoke_results(invoke);
    let null = func.int(Type::Ptr, 0);
    let threw = func.after(invoke).icmp(IntCond::Ne, exception, null);
    func.set_terminator(head, Op::Br, &[threw], &[handler, next]);
    func.append(handler).jump(tail);
    func.append(next).jump(tail);
}

/// Isolates each `invoke` that may unwind, and gives it two blocks of its own. Its results are used only
/// by the copies that start those. The other `invoke`s become calls.
#[cfg(any(feature = "exec", feature = "llvm"))]
pub(crate) fn add_landing_pads(func: &mut Function, symbols: &Symbols) {
    for invoke in Vec::from_iter(func.invokes()) {
        let catches = func.handler_operands(invoke).len() > 1;
        if !catches || !may_unwind(func, invoke, symbols) {
            remove_handlers(func, invoke, symbols);
        }
    }
    isolate_invokes(func);
    for invoke in Vec::from_iter(func.invokes()) {
        let head = func.block_of(invoke);
        let [pad, next] = invoke_targets(func, invoke).map(|to| func.split_edge(head, to));
        let own_count = func.invoke_results(invoke).0.len();
        for (index, old) in Values::from_slice(func.results(invoke)).into_iter().enumerate() {
            let new = func.add_register(func.ty(old));
            func.set_result(invoke, index, new);
            let position = func.position(invoke);
            let mut build = func.prepend(if index < own_count { next } else { pad });
            build.with_position(position).inst(Op::Copy, &[new], &[], &[old]);
        }
        let (_, [exception, _]) = func.invoke_results(invoke);
        func.set_operand(func.next_inst(invoke).expect("the test follows"), 0, exception);
    }
}
