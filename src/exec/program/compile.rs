//! Making machine code, and linking it to the program.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::{Body, Definition, Origin, Program, Scale, Unit};
use crate::exec::EngineOptions;
use crate::exec::aot::DebuggerImage;
use crate::exec::codegen::{self, Reference};
use crate::exec::feedback::{Counters, Handover};
use crate::exec::system::{Code, CodeInfo, CodeKind, Places, Publishing, aside};
use crate::ir::{Function, Symbols};
use crate::{Error, Result};

impl Program {
    /// Sends all later calls of a function straight to its machine code, which is compiled now if need
    /// be. `before` sees the IR if this is the call that compiles it.
    pub fn use_machine_code(&self, body: &Arc<Body>, before: impl FnOnce(&Function)) -> Result<()> {
        match body.code.get() {
            Some(Ok(code)) => aside(|| code.publish())?,
            _ => self.timed(|| self.compile(body, before)?.publish())?,
        }
        body.entry().lead_to_code_of(&Definition::Ir(body.clone()));
        Ok(())
    }

    /// Only compiles, for a caller that is [`aside`] already.
    pub fn compile<'a>(&self, body: &'a Body, before: impl FnOnce(&Function)) -> Result<&'a Code> {
        let compile = || {
            let mut before = Some(before);
            let mut show = |func: &Function| _ = before.take().map(|before| before(func));
            let ir = self.optimize(body, &mut show)?.expect("the IR stays until there is code");
            show(&ir.func);
            let counters = || body.counters.get_or_init(|| Box::new(Counters::new(&ir.func)));
            let counting = self.options.profile.then(|| counters().instrument(&ir.func));
            let changed =
                counting.or_else(|| Some(self.handover(body, &ir.func)?.with_exit(&ir.func)));
            let code =
                self.install_function(changed.as_ref().unwrap_or(&ir.func), body, &ir.origin)?;
            self.stats().functions_compiled += 1;
            Ok(Arc::new(code))
        };
        let code = body.code.get_or_init(compile).as_ref().map_err(Error::clone)?;
        let may_be_traced = self.process.frozen.is_on.load(Ordering::Relaxed);
        if !self.options.profile && !self.recompiles.load(Ordering::Relaxed) && !may_be_traced {
            body.forget_ir();
        }
        Ok(code)
    }

    /// Where `func`, the IR of `body`, is to look for better code.
    pub fn handover<'a>(&self, body: &'a Body, func: &Function) -> Option<&'a Handover> {
        let find = || self.recompiles.load(Ordering::Relaxed).then(|| Handover::find(func))?;
        body.handover.get_or_init(|| find().map(Box::new)).as_deref()
    }

    /// Compiles one form of `body`, which the caller is to [publish](Code::publish).
    pub fn install_function(&self, func: &Function, body: &Body, origin: &Origin) -> Result<Code> {
        self.install(func, &body.unit, &origin.symbols, origin.places(func), CodeKind::Function)
    }

    /// Compiles a function whose symbols are those of `unit`. A trace is published at once.
    pub fn install(
        &self,
        func: &Function,
        unit: &Unit,
        symbols: &Symbols,
        places: Places,
        kind: CodeKind,
    ) -> Result<Code> {
        let EngineOptions { baseline_cpu, debug, .. } = self.options;
        let options = codegen::Options {
            lines: debug,
            frame_pointer: debug,
            ..codegen::Options::for_engine(baseline_cpu)
        };
        let publishing = match (&kind, unit.scale) {
            (CodeKind::Function, Scale::Large) => Publishing::WhenNeeded,
            _ => Publishing::AtOnce,
        };
        let attempt = |is_far: bool| {
            let mut copy = func.clone();
            if is_far {
                unit.detach(&mut copy, |_| true);
            }
            let code = codegen::compile(copy, symbols, options)?;
            let info = CodeInfo {
                places: places.clone(),
                kind: kind.clone(),
                traps: code.traps.as_slice().into(),
                calls: code.calls.as_slice().into(),
            };
            let lines = codegen::line_table(&code.lines, func.debug_info(), &places.files);
            let installed = Code::install(code, info, publishing, |it| resolve(unit, it))?;
            if let Some(code) = installed.as_ref().filter(|_| debug) {
                let image = DebuggerImage {
                    func,
                    files: &places.files,
                    lines: &lines,
                    code: code.addresses(),
                };
                code.show_to_debugger(|eh_frame| image.write(options.machine, eh_frame));
            }
            Ok::<_, Error>(installed)
        };
        // Code and data are mapped apart. They nearly always end up within reach of a short offset.
        let mut code = attempt(unit.is_far.load(Ordering::Relaxed))?;
        if code.is_none() {
            unit.is_far.store(true, Ordering::Relaxed);
            code = attempt(true)?;
        }
        let code = code.ok_or_else(|| Error::new("machine code cannot reach its helpers"))?;
        self.stats().code_size += code.addresses().len() as u64;
        if self.options.perf_map {
            code.list_for_perf(func.name())?;
        }
        Ok(code)
    }
}

fn resolve(unit: &Unit, reference: Reference) -> usize {
    match reference {
        Reference::Address(symbol) => unit.address(symbol),
        Reference::Slot(symbol) => unit.entry(symbol).address_word(),
        Reference::Callee(symbol) => unit.entry(symbol).stub.target().as_ptr().expose_provenance(),
        Reference::ThreadLocal(_) => unreachable!("only standalone code has it"),
        Reference::Helper(_) => unreachable!("a helper is no symbol"),
    }
}
