//! Exceptions, and weak symbols that passes may trust.

use irtool::ErrorKind;
use irtool::ir::*;
use irtool::transform;

fn instructions(id: SignatureId, value: Value) {
    _ = (Op::Invoke(id, Attrs::NOUNWIND), Op::Resume, ErrorKind::Exception);
    _ = (Clause::Catch(value), Clause::Filter(vec![value]));
    _ = (super::comparable::<Handlers>, super::comparable::<Clause>);
    let _: fn(Attrs) -> bool = Attrs::may_unwind;
    let _: fn(Op) -> Option<SignatureId> = Op::signature;
    let _: fn(&Function, Inst, &Symbols) -> Option<Symbol> = Function::callee;
    let _: fn(&mut Function, Op, &Function) -> Op = Function::import_op;
}

fn handlers(func: &Function, inst: Inst, handlers: Handlers) {
    let _: Option<Handlers> = func.handlers(inst);
    let _: (&[Value], [Value; 2]) = func.invoke_results(inst);
    let _: (Option<Inst>, Option<Value>) = (func.invokes().next(), func.personality());
    let _: fn(Value) -> Handlers = Handlers::new;
    let _: Option<Value> = handlers.catches().next_back();
    let _: [bool; 2] = [handlers.catches_all(func), handlers.has_filter()];
    let _: (Value, bool, Vec<Clause>) = (handlers.personality, handlers.cleanup, handlers.clauses);
}

fn edits() {
    let _: fn(&mut Function, Inst, &Handlers, &Symbols) -> Inst = transform::set_handlers;
    let _: fn(&mut Function, Inst, &Symbols) -> Inst = transform::remove_handlers;
    let _: fn(&Function, Inst, &Symbols) -> bool = transform::may_unwind;
    let _: fn(&mut Function) = transform::isolate_invokes;
    let _: fn(&Function, Inst) -> [Block; 2] = transform::invoke_targets;
}

fn linkage(declared: &Declaration) {
    let _: [bool; 2] = [declared.is_interposable(), declared.is_discardable()];
}
