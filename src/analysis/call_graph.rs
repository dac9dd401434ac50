//! Which function calls which.

use super::strongly_connected;
use crate::ir::{Function, IdMap, IdSet, Linkage, Module, Symbol, Symbols};

/// The direct calls between the functions of a module, as they were when [`Module::call_graph`] made it.
///
/// ```
/// let source = "
///     func @main() {\n call void @ping()\n ret\n}
///     internal func @ping() {\n call void @pong()\n ret\n}
///     internal func @pong() {\n call void @ping()\n ret\n}";
/// let module = irtool::text::parse(source, "a.ir")?;
/// let [main, ping, pong] = ["main", "ping", "pong"].map(|it| module.symbols().find(it).unwrap());
/// let graph = module.call_graph();
/// assert_eq!(graph.callers(ping), [main, pong]);
/// assert_eq!(graph.components(), [vec![ping, pong], vec![main]]);
/// assert!(graph.has_unknown_callers(main) && !graph.has_unknown_callers(ping));
/// # Ok::<(), irtool::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct CallGraph {
    callees: IdMap<Symbol, Vec<Symbol>>,
    callers: IdMap<Symbol, Vec<Symbol>>,
    components: Vec<Vec<Symbol>>,
    recursive: IdSet<Symbol>,
    with_unknown_callers: IdSet<Symbol>,
    with_unknown_callees: IdSet<Symbol>,
}

impl Module {
    /// Finds the calls between the functions. Unlike a function's analyses, this is not cached.
    pub fn call_graph(&self) -> CallGraph {
        let mut graph = CallGraph {
            callees: IdMap::new(),
            callers: IdMap::new(),
            components: Vec::new(),
            recursive: IdSet::new(),
            with_unknown_callers: self.pinned_symbols().collect(),
            with_unknown_callees: IdSet::new(),
        };
        for (symbol, declared) in self.symbols().iter() {
            let is_visible = declared.linkage() != Linkage::Internal;
            let in_data = declared.global().into_iter().flat_map(|it| it.referenced_symbols());
            graph.with_unknown_callers.extend(in_data.chain(is_visible.then_some(symbol)));
            match self.function(symbol) {
                Some(func) => graph.add_calls(symbol, func, self.symbols()),
                None => _ = graph.with_unknown_callees.insert(symbol),
            }
        }
        graph.find_components(&Vec::from_iter(self.functions().map(|(symbol, _)| symbol)));
        graph
    }
}

impl CallGraph {
    fn add_calls(&mut self, caller: Symbol, func: &Function, symbols: &Symbols) {
        self.with_unknown_callers.extend(func.taken_addresses());
        for call in func.insts().filter(|&it| func.op(it).is_call() || func.op(it).is_tail_call()) {
            match func.callee(call, symbols) {
                Some(callee) if self.callers[callee].last() == Some(&caller) => {}
                Some(callee) => {
                    self.callers[callee].push(caller);
                    self.callees[caller].push(callee);
                }
                None => {
                    self.with_unknown_callees.insert(caller);
                    // It may name a function, and call it with another signature.
                    self.with_unknown_callers.extend(func.as_symbol(func.operands(call)[0]));
                }
            }
        }
    }

    fn find_components(&mut self, functions: &[Symbol]) {
        self.components = strongly_connected(functions, |it| self.callees[it].iter().copied());
        for component in &self.components {
            if component.len() > 1 || self.callees[component[0]].contains(&component[0]) {
                self.recursive.extend(component.iter().copied());
            }
        }
    }

    /// The functions that `caller` calls [directly](Function::callee), each once.
    pub fn callees(&self, caller: Symbol) -> &[Symbol] {
        &self.callees[caller]
    }

    /// The functions that call `callee` directly, each once.
    pub fn callers(&self, callee: Symbol) -> &[Symbol] {
        &self.callers[callee]
    }

    /// The defined functions, in groups that call each other in a cycle. Callees come before their callers.
    pub fn components(&self) -> &[Vec<Symbol>] {
        &self.components
    }

    /// Whether direct calls lead from the function back to itself.
    pub fn is_recursive(&self, function: Symbol) -> bool {
        self.recursive.contains(function)
    }

    /// Whether other modules can see the function, or its address is taken.
    pub fn has_unknown_callers(&self, function: Symbol) -> bool {
        self.with_unknown_callers.contains(function)
    }

    /// Whether the function calls through a pointer, or has no body here.
    pub fn has_unknown_callees(&self, function: Symbol) -> bool {
        self.with_unknown_callees.contains(function)
    }
}
