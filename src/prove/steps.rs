//! The changes that there are to prove: those of a pipeline's steps, or those between two modules.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::surroundings::{changed_around, hook_names, private_data_of_one};
use crate::ir::{Declaration, Function, Linkage, Module, Symbol, Symbols};
use crate::pass::Pipeline;
use crate::pass::observer::{Observer, Subject};
use crate::pass::runner::run_observed;
use crate::text::print_function;
use crate::{Error, Result};

/// A function before and after a pass, or in two modules.
#[derive(Clone)]
pub struct Change {
    /// Its number and its pass.
    step: Option<(usize, String)>,
    name: String,
    scope: Scope,
}

#[derive(Clone)]
enum Scope {
    /// A function pass knows only the declarations of other functions.
    Function([Arc<Function>; 2], Arc<Symbols>),
    Module([Arc<Module>; 2]),
}

impl Change {
    /// Runs `pipeline` on `module`, and gives a change for each step and each function that it changed.
    pub fn of_pipeline(pipeline: &Pipeline, module: &mut Module) -> Result<Vec<Self>> {
        module.verify()?;
        let recorder = Recorder::default();
        let outcome = run_observed(pipeline, module, usize::MAX, &recorder);
        let Recording { changes, fault, .. } =
            recorder.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        fault.map_or(outcome, Err).map(|()| changes)
    }

    /// A change for each function that differs, each visible definition that differs or is gone, and each
    /// constructor or destructor if those differ.
    pub fn between(before: &Module, after: &Module) -> Result<Vec<Self>> {
        before.verify()?;
        after.verify()?;
        Ok(differing(None, [before, after].map(|module| Arc::new(module.clone()))))
    }

    /// The pass that made the change, as the pipeline writes it.
    pub fn pass(&self) -> Option<&str> {
        self.step.as_ref().map(|(_, pass)| pass.as_str())
    }

    /// Which run of a pass made the change. They count from 1, as `-opt-bisect-limit` does.
    pub fn step(&self) -> Option<usize> {
        self.step.as_ref().map(|&(number, _)| number)
    }

    /// The name of the function, without its `@`.
    pub fn function(&self) -> &str {
        &self.name
    }

    /// The text of the function before and after. It is empty where there is none.
    pub fn texts(&self) -> [String; 2] {
        [0, 1].map(|side| {
            self.version(side)
                .map_or(String::new(), |(func, symbols)| print_function(func, symbols))
        })
    }

    fn version(&self, side: usize) -> Option<(&Function, &Symbols)> {
        match &self.scope {
            Scope::Function(functions, symbols) => Some((&functions[side], symbols)),
            Scope::Module(modules) => {
                Some((modules[side].find_function(&self.name)?, modules[side].symbols()))
            }
        }
    }

    /// For a change without an [obstacle](Self::obstacle).
    pub(super) fn versions(&self) -> [(&Function, &Symbols); 2] {
        [0, 1].map(|side| self.version(side).expect("both are there"))
    }

    pub(super) fn modules(&self) -> Option<[&Module; 2]> {
        match &self.scope {
            Scope::Function(..) => None,
            Scope::Module([before, after]) => Some([before, after]),
        }
    }

    /// Why the versions cannot be compared.
    pub(super) fn obstacle(&self) -> Option<String> {
        let surroundings = self.modules().and_then(|modules| changed_around(&self.name, modules));
        let Some(((before, _), (after, _))) = self.version(0).zip(self.version(1)) else {
            return surroundings.or(Some("it is gone".into()));
        };
        if before.signature() != after.signature() {
            return Some("its signature has changed".into());
        } else if before.calls_returns_twice() || after.calls_returns_twice() {
            return Some("it calls a function that returns twice".into());
        }
        surroundings
    }

    /// Why an input that the solver finds may be one that the pass knew could not occur.
    pub(super) fn unknown_inputs(&self) -> Option<String> {
        let [before, after] = self.modules()?;
        let symbol = before.symbols().find(&self.name)?;
        let is_internal = |symbol| before.symbols()[symbol].linkage() == Linkage::Internal;
        if is_internal(symbol)
            && before.functions().any(|(_, it)| it.referenced_symbols().any(|it| it == symbol))
        {
            return Some("it is internal, and the change may rely on its callers".into());
        }
        if let Some(name) = private_data_of_one(&self.name, [before, after]) {
            return Some(format!("the change may rely on who else uses `@{name}`"));
        }
        let has_changed = |&callee: &Symbol| {
            let name = before.symbols()[callee].name();
            is_internal(callee)
                && after.find_function(name).is_some()
                && differs(name, [before, after])
        };
        let callee = before.function(symbol)?.referenced_symbols().find(has_changed)?;
        Some(format!("the change may rely on that of `@{}`", before.symbols()[callee].name()))
    }
}

fn differing(step: Option<(usize, String)>, modules: [Arc<Module>; 2]) -> Vec<Change> {
    let [before, after] = modules.each_ref().map(|module| &**module);
    let hooks = [before, after].map(hook_names);
    let is_hook = |name: &str| hooks.iter().flatten().flatten().any(|&it| it == name);
    let has_changed = |declared: &&Declaration| {
        let name = declared.name();
        let is_visible = declared.is_defined_or_alias() && !declared.is_discardable();
        match after.symbols().find(name) {
            None if is_visible => true,
            Some(_) if [before, after].iter().all(|it| it.find_function(name).is_some()) => {
                differs(name, [before, after]) || changed_around(name, [before, after]).is_some()
            }
            _ => (is_visible || is_hook(name)) && changed_around(name, [before, after]).is_some(),
        }
    };
    let added = after.symbols().iter().filter(|(_, it)| before.symbols().find(it.name()).is_none());
    let candidates = before.symbols().iter().chain(added.filter(|(_, it)| is_hook(it.name())));
    let change = |declared: &Declaration| Change {
        step: step.clone(),
        name: declared.name().to_owned(),
        scope: Scope::Module(modules.clone()),
    };
    candidates.map(|(_, declared)| declared).filter(has_changed).map(change).collect()
}

/// The header counts only for its signature: attributes and linkage are taken on trust.
fn differs(name: &str, modules: [&Module; 2]) -> bool {
    let [before, after] = modules.map(|module| {
        let func = module.find_function(name)?;
        let text = print_function(func, module.symbols());
        Some((func.signature(), func.form(), text.split_once('\n')?.1.to_owned()))
    });
    before != after
}

#[derive(Default)]
struct Recorder(Mutex<Recording>);

#[derive(Default)]
struct Recording {
    changes: Vec<Change>,
    steps: usize,
    /// The latest version of each function, with its text, and the symbols, since the last module pass.
    functions: FxHashMap<String, (Arc<Function>, String)>,
    symbols: Option<Arc<Symbols>>,
    module: Option<Arc<Module>>,
    /// The first step that left invalid IR.
    fault: Option<Error>,
}

impl Observer for Recorder {
    fn before(&self, _: &str, subject: Subject) {
        let mut recording = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match subject {
            Subject::Function(func, symbols) => {
                // The runner may have numbered the ids afresh, and those help to pair the two versions.
                let known = recording.functions.remove(func.name()).map(|(_, text)| text);
                let text = known.unwrap_or_else(|| print_function(func, symbols));
                recording.functions.insert(func.name().to_owned(), (Arc::new(func.clone()), text));
            }
            Subject::Module(module) => {
                (recording.functions, recording.symbols) = Default::default();
                recording.module = Some(Arc::new(module.clone()));
            }
        }
    }

    fn after(&self, pass: &str, subject: Subject, outcome: Result<Duration, &Error>) {
        let recording = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        recording.steps += 1;
        if outcome.is_err() || recording.fault.is_some() {
            return;
        }
        if let Err(error) = subject.verify() {
            recording.fault = Some(error.context(format!("pass `{pass}` left invalid IR")));
            return;
        }
        match subject {
            Subject::Function(func, symbols) => recording.add_function(pass, func, symbols),
            Subject::Module(module) => {
                let before = recording.module.take().expect("it was seen before the pass");
                let step = Some((recording.steps, pass.to_owned()));
                recording.changes.extend(differing(step, [before, Arc::new(module.clone())]));
            }
        }
    }
}

impl Recording {
    fn add_function(&mut self, pass: &str, func: &Function, symbols: &Symbols) {
        let (before, text) =
            self.functions.get_mut(func.name()).expect("it was seen before the pass");
        let new_text = print_function(func, symbols);
        if std::mem::replace(text, new_text) != *text {
            let symbols = self.symbols.get_or_insert_with(|| Arc::new(symbols.clone())).clone();
            let scope = Scope::Function([before.clone(), Arc::new(func.clone())], symbols);
            self.changes.push(Change {
                step: Some((self.steps, pass.to_owned())),
                name: func.name().to_owned(),
                scope,
            });
        }
    }
}
