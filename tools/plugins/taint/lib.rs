//! `taint`: warns where data from a source can reach a sink. Annotations say which functions those are:
//!
//! ```c
//! __attribute__((annotate("source"))) char *ask(void) { … }           // Its results and buffers are tainted.
//! __attribute__((annotate("sink"))) void run(char *command) { … }     // Its arguments must not be.
//! __attribute__((annotate("sanitizer"))) char *escape(char *s) { … }  // Its result is clean.
//! ```
//!
//! Within a function, a dataflow problem tracks the tainted values, where a pointer also stands for what it
//! points to. Callees come first, so a function that returns taint is a source for its callers, and one
//! that hands a parameter to a sink is a sink. Taint in globals, and in the path taken, is not followed.

use std::collections::BTreeSet;

use irtool::analysis::Dataflow;
use irtool::prelude::*;

irtool::export_plugin!();

struct Taint;

register_pass!(module "taint", "Warns where data from a `source` reaches a `sink`", Taint);

type Tainted = BTreeSet<Value>;

struct Flow<'a> {
    symbols: &'a Symbols,
    sources: IdSet<Symbol>,
    sinks: IdSet<Symbol>,
    sanitizers: IdSet<Symbol>,
    /// Whether the taint starts at the parameters, and not at the sources.
    taints_params: bool,
}

impl ModulePass for Taint {
    fn run(&self, module: &mut Module, cx: &mut ModuleContext) -> Result<()> {
        let symbols = module.symbols();
        let [sources, sinks, sanitizers] = ["source", "sink", "sanitizer"].map(|role| {
            let marked =
                symbols.iter().filter(|(_, it)| it.annotations().any(|it| it.name() == role));
            marked.map(|(symbol, _)| symbol).collect()
        });
        let mut flow = Flow { symbols, sources, sinks, sanitizers, taints_params: false };
        for component in module.call_graph().components() {
            let functions = || component.iter().filter_map(|&it| Some((it, module.function(it)?)));
            while functions().any(|(symbol, func)| flow.learn_roles(symbol, func)) {}
            for (_, func) in functions() {
                for call in flow.leaks(func, false).0 {
                    cx.print(warning(func, call, symbols));
                    cx.count("leaks", 1);
                }
            }
        }
        Ok(())
    }
}

impl Flow<'_> {
    /// Says whether the function has turned out to be a new source or sink.
    fn learn_roles(&mut self, symbol: Symbol, func: &Function) -> bool {
        let returns_taint = self.leaks(func, false).1;
        let leaks_params = !self.leaks(func, true).0.is_empty();
        !self.sanitizers.contains(symbol)
            && (returns_taint && self.sources.insert(symbol)
                || leaks_params && self.sinks.insert(symbol))
    }

    /// The calls that hand taint to a sink, and whether the function may hand any back.
    fn leaks(&mut self, func: &Function, taints_params: bool) -> (Vec<Inst>, bool) {
        self.taints_params = taints_params;
        let (mut calls, mut returns_taint) = (Vec::new(), false);
        let concerned = if taints_params { &self.sinks } else { &self.sources };
        if !func.insts().any(|inst| self.calls(func, inst, concerned)) {
            return (calls, returns_taint);
        }
        func.solve(self).replay(|inst, tainted| {
            let reads_taint = reads_taint(func, inst, tainted);
            calls.extend((reads_taint && self.calls(func, inst, &self.sinks)).then_some(inst));
            let fills_buffer = || func.params().iter().any(|param| tainted.contains(param));
            returns_taint |= func.op(inst) == Op::Ret && (reads_taint || fills_buffer());
        });
        (calls, returns_taint)
    }

    fn calls(&self, func: &Function, inst: Inst, functions: &IdSet<Symbol>) -> bool {
        func.callee(inst, self.symbols).is_some_and(|callee| functions.contains(callee))
    }
}

impl Dataflow for Flow<'_> {
    type State = Tainted;

    fn boundary(&self, func: &Function) -> Tainted {
        func.params().iter().copied().filter(|_| self.taints_params).collect()
    }

    fn join(&self, tainted: &mut Tainted, other: &Tainted) {
        tainted.extend(other);
    }

    fn transfer(&self, func: &Function, inst: Inst, tainted: &mut Tainted) {
        let spreads = !self.taints_params && self.calls(func, inst, &self.sources)
            || reads_taint(func, inst, tainted) && !self.calls(func, inst, &self.sanitizers);
        let written = match func.view(inst) {
            // This store replaces all that a scalar slot held.
            (Op::Store(_), &[value, slot])
                if fills(func, value, slot) && !is_tainted(func, value, tainted) =>
            {
                tainted.remove(&slot);
                return;
            }
            (Op::Store(_), [_, address @ ..]) => address,
            (Op::Memcpy | Op::Memset, operands) => &operands[..1],
            (op, _) if op.is_call() && func.effects(inst).writes_memory() => func.call_args(inst),
            _ => &[],
        };
        if spreads {
            let is_buffer =
                |&&it: &&Value| func.ty(it) == Type::Ptr && func.is_register(func.origin(it));
            tainted.extend(written.iter().filter(is_buffer).map(|&address| func.origin(address)));
            tainted.extend(func.results(inst));
        }
    }
}

fn warning(func: &Function, call: Inst, symbols: &Symbols) -> String {
    let place = func.position(call).map_or(String::new(), |at| {
        format!("{}:{}:{}: ", symbols.files()[at.file() as usize], at.line(), at.column())
    });
    format!("{place}warning: tainted data reaches a sink in @{}", func.name())
}

fn reads_taint(func: &Function, inst: Inst, tainted: &Tainted) -> bool {
    func.operands(inst).iter().any(|&value| is_tainted(func, value, tainted))
}

fn is_tainted(func: &Function, value: Value, tainted: &Tainted) -> bool {
    tainted.contains(&value) || tainted.contains(&func.origin(value))
}

fn fills(func: &Function, value: Value, slot: Value) -> bool {
    let size = func.def(slot).and_then(|def| func.static_alloca(def)).map(|(size, _)| size);
    size == Some(func.ty(value).bytes().into())
}
