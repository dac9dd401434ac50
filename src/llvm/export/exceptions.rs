//! `invoke` and `resume`.
//!
//! When LLVM inlines a function, its landing pads are also entered for the caller's clauses, and must
//! resume with the selector that they got. So each pad keeps a selector that is not its own in a slot.

use super::function::Writer;
use super::spelling::join;
use crate::ir::{Block, Clause, Function, Handlers, Inst, IntCond, Op, Symbols, Type, Value};
use crate::transform;

/// Gives each `invoke` a pad that resumes what it does not want. Gives the slot, if there is an `invoke`.
pub(super) fn prepare(func: &mut Function, symbols: &Symbols) -> Option<Value> {
    transform::add_landing_pads(func, symbols);
    func.personality()?;
    for invoke in Vec::from_iter(func.invokes()) {
        if func.handlers(invoke).is_some_and(|it| !it.cleanup && !it.catches_all(func)) {
            resume_unmatched(func, invoke);
        }
    }
    Some(func.prepend(func.entry()).alloca(Type::I32))
}

fn resume_unmatched(func: &mut Function, invoke: Inst) {
    let [pad, _] = transform::invoke_targets(func, invoke);
    let copies = func.block_insts(pad).filter(|&inst| func.op(inst) == Op::Copy);
    let mut caught: Vec<_> = copies.map(|copy| func.result(copy)).collect();
    caught.sort_by_key(|&value| func.ty(value) != Type::Ptr);
    let (handler, onward) = (func.successors(pad)[0], func.add_block_after(pad));
    let matches = func.before_terminator(pad).icmp(IntCond::Ne, caught[1], 0);
    func.set_terminator(pad, Op::Br, &[matches], &[handler, onward]);
    func.append(onward).effect(Op::Resume, &[caught[0]]);
}

impl Writer<'_> {
    /// What follows a function's attributes.
    pub(super) fn personality(&self) -> String {
        let named = self.func.personality().map(|it| format!(" personality {}", self.typed(it)));
        named.unwrap_or_default()
    }

    /// Writes `invoke`, for which `call` is the code from the result's type on.
    pub(super) fn invoke(&mut self, invoke: Inst, call: &str) {
        let [pad, next] = transform::invoke_targets(self.func, invoke).map(|to| self.label(to));
        let code = format!("invoke {call} to {next} unwind {pad}");
        match self.func.invoke_results(invoke).0 {
            [] => self.line(format_args!("{code}")),
            &[only] => self.assign(only, &code),
            // The selector's register is not needed, and can stand for the struct.
            _ => self.assign(self.func.invoke_results(invoke).1[1], &code),
        }
    }

    /// Starts a block that an `invoke` leads to, by giving the `invoke`'s results their values.
    pub(super) fn receive(&mut self, block: Block) {
        let func = self.func;
        let first = func.first_inst(block).filter(|&inst| func.op(inst) == Op::Copy);
        let source = first.and_then(|copy| func.def(func.operands(copy)[0]));
        let Some((invoke, handlers)) = source.and_then(|it| Some((it, func.handlers(it)?))) else {
            return;
        };
        let (own, [exception, selector]) = func.invoke_results(invoke);
        if block == transform::invoke_targets(func, invoke)[0] {
            let caught =
                self.step(&format!("landingpad {{ ptr, i32 }} {}", self.clauses(&handlers)));
            self.assign(exception, &format!("extractvalue {{ ptr, i32 }} {caught}, 0"));
            let theirs = self.step(&format!("extractvalue {{ ptr, i32 }} {caught}, 1"));
            self.selector = self.our_selector(&handlers, &theirs);
        } else if func.call_signature(invoke, self.symbols).x87_results() > 0 {
            self.split_x87_results(&self.value(selector), own);
        } else if own.len() > 1 {
            let ty = super::spelling::result(&func.call_signature(invoke, self.symbols));
            for (index, &result) in own.iter().enumerate() {
                self.assign(
                    result,
                    &format!("extractvalue {ty} {}, {index}", self.value(selector)),
                );
            }
        }
    }

    /// The code for `copy`, if that takes the selector in a pad.
    pub(super) fn copied_selector(&self, copy: Inst) -> Option<String> {
        let (Op::Copy, &[x]) = self.func.view(copy) else { return None };
        let invoke = self.func.def(x).filter(|&it| matches!(self.func.op(it), Op::Invoke(..)))?;
        let is_selector = self.func.invoke_results(invoke).1[1] == x;
        is_selector.then(|| format!("bitcast i32 {} to i32", self.selector))
    }

    fn clauses(&self, handlers: &Handlers) -> String {
        let clause = |clause: &Clause| match clause {
            Clause::Catch(ty) => format!("catch {}", self.typed(*ty)),
            // LLVM reads `[]` as poison.
            Clause::Filter(types) if types.is_empty() => "filter [0 x ptr] zeroinitializer".into(),
            Clause::Filter(types) => {
                format!(
                    "filter [{} x ptr] [{}]",
                    types.len(),
                    join(types.iter().map(|&it| self.typed(it)))
                )
            }
        };
        let cleanup = handlers.cleanup.then(|| "cleanup".to_owned());
        Vec::from_iter(cleanup.into_iter().chain(handlers.clauses.iter().map(clause))).join(" ")
    }

    /// Writes the steps from LLVM's selector, which tells the type, to ours, which tells the clause.
    fn our_selector(&mut self, handlers: &Handlers, theirs: &str) -> String {
        let mut ours = handlers.default_selector(self.func).to_string();
        if handlers.has_filter() {
            let is_filter = self.step(&format!("icmp slt i32 {theirs}, 0"));
            ours = self.step(&format!("select i1 {is_filter}, i32 -1, i32 {ours}"));
        }
        for (ty, position) in Vec::from_iter(handlers.catches().zip(1..)).into_iter().rev() {
            let call = self.intrinsic("i32", "eh.typeid.for", &[(Type::Ptr, &self.value(ty))]);
            let id = self.step(&call);
            let matches = self.step(&format!("icmp eq i32 {theirs}, {id}"));
            ours = self.step(&format!("select i1 {matches}, i32 {position}, i32 {ours}"));
        }
        let slot = self.value(self.selector_slot.expect("a function with an `invoke` has one"));
        let is_ours = self.step(&format!("icmp ne i32 {ours}, 0"));
        let waiting = self.step(&format!("load i32, ptr {slot}"));
        let newest = self.step(&format!("select i1 {is_ours}, i32 {waiting}, i32 {theirs}"));
        self.line(format_args!("store i32 {newest}, ptr {slot}"));
        ours
    }

    pub(super) fn resume(&mut self, exception: Value, slot: Value) {
        let selector = self.step(&format!("load i32, ptr {}", self.value(slot)));
        let half =
            self.step(&format!("insertvalue {{ ptr, i32 }} poison, {}, 0", self.typed(exception)));
        let caught = self.step(&format!("insertvalue {{ ptr, i32 }} {half}, i32 {selector}, 1"));
        self.line(format_args!("resume {{ ptr, i32 }} {caught}"));
    }
}
