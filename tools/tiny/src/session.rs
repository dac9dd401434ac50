//! A live engine, to which one input after another is added.

use std::collections::HashSet;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use irtool::exec::{Engine, EngineKind, EngineOptions, EngineRef, Interrupter};
use irtool::ir::Trap;
use irtool::pass::Pipeline;
use irtool::{Error, ErrorKind, Result};

use crate::ctrl_c;
use crate::heap::Heap;
use crate::lexer::tokens;
use crate::lower::{NO_ITEMS, NO_LIST, NO_NUMBER, OVERFLOW, TOP_LEVEL, global_name, lower};
use crate::parser::parse;
use crate::value::{Pair, Word, show};

#[derive(Default)]
pub struct Settings {
    pub kind: EngineKind,
    pub prints_ir: bool,
    pub stresses_heap: bool,
}

pub struct Session {
    engine: Engine,
    interrupter: Interrupter,
    heap: Arc<Mutex<Heap>>,
    globals: HashSet<String>,
    prints_ir: bool,
}

impl Session {
    pub fn new(Settings { kind, prints_ir, stresses_heap }: Settings) -> Result<Self> {
        let mut options = EngineOptions::from(kind);
        // Each function goes through these at its first call. `default<O2>` would also inline, and
        // the copies would outlive a redefinition.
        options.passes = Pipeline::parse("copy-prop,fold,simplifycfg,loop-rotate,licm,cse,dce")?;
        options.interruptible = true;
        let mut engine = Engine::with_options(options)?;
        let heap = Arc::new(Mutex::new(Heap::default()));
        heap.lock().unwrap().is_stressed = stresses_heap;
        define_hosts(&mut engine, heap.clone())?;
        let interrupter = engine.interrupter()?;
        ctrl_c::forward_to(interrupter.clone());
        Ok(Self { engine, interrupter, heap, globals: HashSet::new(), prints_ir })
    }

    pub fn run(&mut self, source: &str, file: &str) -> Result<()> {
        // An earlier Ctrl-C was not meant for this input.
        self.interrupter.clear();
        self.load(source, file)
            .and_then(|()| self.engine.invoke(TOP_LEVEL, ()).map(|_: Word| ()).map_err(explain))
            .map_err(|error| error.with_source(file, source))
    }

    /// An input with a mistake leaves the session as it was.
    fn load(&mut self, source: &str, file: &str) -> Result<()> {
        let mut globals = self.globals.clone();
        let module = lower(&parse(&tokens(source, file))?, &self.engine, &mut globals)?;
        if self.prints_ir {
            print(&module)?;
        }
        // SAFETY: the IR touches only its own globals and the pairs that it has checked, which its roots
        // keep up to date. And `lower` declares only what the engine has.
        unsafe { self.engine.add(module)? };
        for name in globals.difference(&self.globals) {
            let address = self.engine.address(&global_name(name))?;
            self.heap.lock().unwrap().globals.push(address.expose_provenance());
        }
        self.globals = globals;
        Ok(())
    }
}

fn define_hosts(engine: &mut Engine, heap: Arc<Mutex<Heap>>) -> Result<()> {
    // SAFETY: only the program calls this, with one of its values.
    engine.define_host("print", |value: Word| print(unsafe { show(value) }).map(|()| value))?;
    let this = engine.reference();
    engine.define_host("pair", move |head: Word, tail: Word| {
        // SAFETY: `lower` has put all other values into roots.
        Ok(unsafe { heap.lock().unwrap().allocate(Pair { head, tail }, &this) })
    })?;
    let this = engine.reference();
    engine.define_host("backtrace", move || print_stack(&this).map(|()| 0 as Word))
}

fn print_stack(engine: &EngineRef) -> Result<()> {
    engine.stack().iter().try_for_each(|frame| match frame.location() {
        Some((file, line, column)) => {
            print(format!("{} at {file}:{line}:{column}", frame.function()))
        }
        None => print(frame.function()),
    })
}

fn print(value: impl std::fmt::Display) -> Result<()> {
    writeln!(io::stdout(), "{value}").map_err(|error| Error::new(error.to_string()))
}

/// Puts a trap into the words of our language.
fn explain(error: Error) -> Error {
    let message = match error.kind() {
        ErrorKind::Trap(Trap::Code(OVERFLOW)) => "integer overflow",
        ErrorKind::Trap(Trap::Code(NO_NUMBER)) => "this needs numbers",
        ErrorKind::Trap(Trap::Code(NO_LIST)) => "this needs a list",
        ErrorKind::Trap(Trap::Code(NO_ITEMS)) => "this needs a list with items",
        ErrorKind::Trap(Trap::DivisionByZero) => "division by zero",
        ErrorKind::Trap(Trap::StackOverflow) => "the recursion is too deep",
        ErrorKind::Interrupted => "interrupted",
        _ => return error,
    };
    match error.location() {
        Some((file, line, column)) => Error::new(message).at(file, line, column),
        None => Error::new(message),
    }
}
