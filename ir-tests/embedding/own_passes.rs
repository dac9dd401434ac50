//! An embedder's own passes in an engine, which are safe code and may do anything to the IR.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use irtool::exec::Engine;
use irtool::pass::Pipeline;
use irtool::prelude::*;

use super::{factorial, message, parse};
use crate::engines::every_setting;
use crate::support::{Load, assert_contains};

register_pass!(function "test-edit", "Makes the edit that its parameter names", |params| {
    Ok(Edit(params.text().to_owned()))
});

struct Edit(String);

impl FunctionPass for Edit {
    fn run(&self, func: &mut Function, context: &mut Context) -> Result<()> {
        let entry = func.entry();
        match self.0.as_str() {
            "count" => {
                let counter = context.symbols().find("count").unwrap();
                func.prepend(entry).call(context.symbols(), counter, &[]);
            }
            "root" => {
                let missing = || irtool::Error::new("there is no marker");
                let marker = context.symbols().find("irtool_root").ok_or_else(missing)?;
                let slot = func.first_inst(entry).unwrap();
                let address = func.result(slot);
                func.after(slot).call(context.symbols(), marker, &[address]);
            }
            "break" => func.remove(func.terminator(entry).unwrap()),
            "swap" => {
                *func = Function::new(func.name(), Signature::default());
                func.append(entry).ret(&[]);
            }
            // Other tests run every registered pass, without parameters.
            _ => {}
        }
        Ok(())
    }
}

fn engines_with(passes: &str) -> impl Iterator<Item = Engine> {
    every_setting().map(move |mut options| {
        options.passes = Pipeline::parse(passes).unwrap();
        let mut engine = Engine::with_options(options).unwrap();
        engine.load(factorial()).unwrap();
        engine
    })
}

#[test]
fn a_pass_may_call_what_only_the_engine_has() {
    for mut engine in engines_with("test-edit<count>") {
        let calls = Arc::new(AtomicU32::new(0));
        let counter = calls.clone();
        engine
            .define_host("count", move || Ok(_ = counter.fetch_add(1, Ordering::Relaxed)))
            .unwrap();
        (0..20).for_each(|_| assert_eq!(engine.invoke("factorial", 4i64), Ok(24i64)));
        assert_eq!(calls.load(Ordering::Relaxed), 20);
    }
}

#[test]
fn a_pass_may_mark_roots_in_a_module_that_declares_the_marker() {
    let source = "
        extern @irtool_root(ptr)
        extern @roots() -> i64
        func @keep() -> i64 {
          %slot = alloca i64
          store i64 1, %slot
          %roots = call i64 @roots()
          ret i64 %roots
        }";
    for mut engine in engines_with("test-edit<root>") {
        let this = engine.reference();
        engine.define_host("roots", move || Ok(this.roots().len() as i64)).unwrap();
        engine.load(parse(source)).unwrap();
        assert_eq!(engine.invoke("keep", ()), Ok(1i64));
        assert_contains(&message(engine.invoke::<i64>("factorial", 4i64)), "there is no marker");
    }
}

#[test]
fn invalid_ir_never_runs() {
    for (passes, fault) in
        [("test-edit<break>", "terminator"), ("test-edit<swap>", "another function's")]
    {
        for mut engine in engines_with(passes) {
            let message = message(engine.invoke::<i64>("factorial", 4i64));
            assert_contains(&message, &format!("`{passes}` left invalid IR"));
            assert_contains(&message, fault);
        }
    }
}
