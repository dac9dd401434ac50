//! The module of a counterexample: both versions, what they refer to, and stand-ins for what they call.

use rustc_hash::FxHashMap;

use super::script::{Script, is_pure};
use super::{MEMORY_SIZE, UNKNOWN_SIZE};
use crate::Result;
use crate::ir::{
    Attrs, Constant, Datum, Declaration, Function, Global, Inst, Linkage, Module, Op, Signature,
    Symbol, Symbols, Type,
};
use crate::prove::pair::{Pair, Side};

/// The functions that run each version.
pub(super) const ENTRIES: [&str; 2] = ["before", "after"];
pub(super) const OBSERVE: &str = "replay.observe";
pub(super) const SHOW_MEMORY: &str = "replay.show_memory";

/// What a line of output says, and the type of its value.
pub(super) type Label = (String, Type);

pub(super) struct Program<'a> {
    pub module: Module,
    pub script: &'a Script,
    /// If a pass has seen the whole module: that before it, and that after it.
    modules: Option<[&'a Module; 2]>,
    /// By the name that it has in the function's own module.
    pub copies: FxHashMap<String, Symbol>,
    /// The functions that are still to be copied, with their symbols here.
    pending: Vec<(Symbol, Side<'a>)>,
    /// The functions under test, and those that they call in earnest.
    pub bodies: Vec<Symbol>,
    /// For the calls of each signature that are pure, or are not.
    pub stubs: Vec<(Signature, bool, Symbol)>,
    pub labels: Vec<Label>,
}

/// Whether the call is made in earnest: that of a function whose body or meaning the pass may know.
pub(super) fn is_real(side: &Side, call: Inst, modules: Option<[&Module; 2]>) -> bool {
    let callee = side.func.callee(call, side.symbols).map(|callee| &side.symbols[callee]);
    callee.is_some_and(|callee| is_known(callee, modules))
}

fn is_known(declared: &Declaration, modules: Option<[&Module; 2]>) -> bool {
    declared.is_builtin() && !declared.is_defined() || modules.is_some() && declared.is_defined()
}

impl<'a> Program<'a> {
    pub fn new(
        pair: &Pair<'a>,
        script: &'a Script,
        modules: Option<[&'a Module; 2]>,
    ) -> Result<Self> {
        let (module, copies, pending, bodies, stubs, labels) = Default::default();
        let mut this = Self { module, script, modules, copies, pending, bodies, stubs, labels };
        this.reserve_names()?;
        let memory = this.module.define_global("memory", zeros(MEMORY_SIZE))?;
        this.copies.insert(String::new(), memory);
        let mut tested = Vec::new();
        for (side, entry) in pair.sides.iter().zip(ENTRIES) {
            let name = this.module.unused_name(&format!("{}.{entry}", side.func.name()));
            tested.push(this.module.declare_function(&name, side.func.signature().clone())?);
            this.copy_body(tested[tested.len() - 1], side)?;
        }
        while let Some((symbol, side)) = this.pending.pop() {
            this.copy_body(symbol, &side)?;
        }
        this.add_harness(&tested)?;
        this.module.verify().map(|()| this)
    }

    fn reserve_names(&mut self) -> Result<()> {
        let printf = Signature::new(&[Type::Ptr], &[Type::I32]).variadic();
        self.module.declare_function("printf", printf)?;
        self.module.declare_function("main", Signature::default())?;
        self.module.declare_function(OBSERVE, Signature::new(&[Type::I64; 2], &[]))?;
        let others = ENTRIES.into_iter().chain([SHOW_MEMORY]);
        { others }
            .try_for_each(|name| self.module.declare_function(name, Signature::default()).map(drop))
    }

    fn copy_body(&mut self, symbol: Symbol, side: &Side<'a>) -> Result<()> {
        let mut func = side.func.clone();
        func.rename(self.module.symbols()[symbol].name());
        let mut copies = FxHashMap::default();
        for used in side.func.referenced_symbols() {
            copies.insert(used, self.copy_symbol(used, side.symbols)?);
        }
        func.map_symbols(|used| copies[&used]);
        for inst in func.inst_list() {
            func.set_position(inst, None);
            match func.op(inst) {
                Op::ThreadAddress => func.set_op(inst, Op::Copy),
                Op::Resume => func.rewrite(inst, Op::Unreachable, &[]),
                op if op.is_call() || op.is_tail_call() => self.redirect(&mut func, inst, side)?,
                _ => {}
            }
        }
        self.bodies.push(symbol);
        self.module.define_function(func).map(drop)
    }

    /// Makes it a plain call, of a stand-in unless it is real.
    fn redirect(&mut self, func: &mut Function, call: Inst, side: &Side) -> Result<()> {
        let signature = side.func.call_signature(call, side.symbols);
        let address = match func.op(call) {
            Op::Call(callee, _) => func.address(callee),
            _ => func.operands(call)[0],
        };
        let mut args = func.call_args(call).to_vec();
        let callee = match func.as_symbol(address).filter(|_| is_real(side, call, self.modules)) {
            Some(callee) => callee,
            None => {
                args.insert(0, address);
                self.stub(&signature, is_pure(side, call))?
            }
        };
        let (is_tail_call, mut results) =
            (func.op(call).is_tail_call(), func.results(call).to_vec());
        if is_tail_call {
            results = signature.results().iter().map(|it| func.add_register(it.ty)).collect();
        }
        let (own, caught) = results.split_at(signature.results().len());
        let mut build = func.before(call);
        build.inst(Op::Call(callee, Attrs::NONE), &args, &[], own);
        for &register in caught {
            let zero = Constant::zero(build.func().ty(register));
            let zero = build.func().constant(zero);
            build.inst(Op::Copy, &[zero], &[], &[register]);
        }
        match is_tail_call {
            true => func.rewrite(call, Op::Ret, own),
            false => func.remove(call),
        }
        Ok(())
    }

    /// A stand-in takes the callee, and then its arguments.
    fn stub(&mut self, signature: &Signature, is_pure: bool) -> Result<Symbol> {
        let known = self.stubs.iter().find(|it| (&it.0, it.1) == (signature, is_pure));
        if let Some(&(_, _, stub)) = known {
            return Ok(stub);
        }
        let types = |list: &[crate::ir::Param]| Vec::from_iter(list.iter().map(|it| it.ty));
        let params = [vec![Type::Ptr], types(signature.params())].concat();
        let name =
            self.module.unused_name(if is_pure { "replay.pure_call" } else { "replay.call" });
        let stub = self
            .module
            .declare_function(&name, Signature::new(&params, &types(signature.results())))?;
        self.stubs.push((signature.clone(), is_pure, stub));
        Ok(stub)
    }

    /// Also copies all that a constant points to.
    fn copy_symbol(&mut self, first: Symbol, symbols: &'a Symbols) -> Result<Symbol> {
        let (mut pending, mut with_contents) = (vec![first], Vec::new());
        while let Some(declared) = pending.pop().map(|symbol| &symbols[symbol]) {
            if !self.copies.contains_key(declared.name()) {
                let copy = self.declare_copy(declared)?;
                self.copies.insert(declared.name().to_owned(), copy);
                let contents = declared.global().filter(|_| self.has_own_contents(declared));
                pending.extend(contents.iter().flat_map(|global| global.referenced_symbols()));
                with_contents.extend(contents.map(|global| (copy, global.clone())));
            }
        }
        for (copy, mut global) in with_contents {
            global.map_symbols(|symbol| self.copies[symbols[symbol].name()]);
            let name = self.module.symbols()[copy].name().to_owned();
            self.module.define_global(&name, global)?;
        }
        Ok(self.copies[symbols[first].name()])
    }

    /// A pass may know what a constant holds, and a module pass also what an internal variable does.
    fn has_own_contents(&self, declared: &Declaration) -> bool {
        let is_private = self.modules.is_some() && declared.linkage() == Linkage::Internal;
        declared.global().is_some_and(|global| global.is_constant() || is_private)
    }

    /// Whether the script may say what the object of this name holds.
    pub fn is_scripted(&self, name: &str) -> bool {
        let symbols = self.modules.map(|[before, _]| before.symbols());
        let declared = symbols.and_then(|symbols| Some(&symbols[symbols.find(name)?]));
        !declared.is_some_and(|declared| self.has_own_contents(declared))
    }

    /// A function that is not called in earnest is only an address.
    fn declare_copy(&mut self, declared: &Declaration) -> Result<Symbol> {
        let name = self.module.unused_name(declared.name());
        let Some(signature) = declared.signature().filter(|_| is_known(declared, self.modules))
        else {
            let size = declared.global().map_or(UNKNOWN_SIZE, Global::size);
            return match self.has_own_contents(declared) {
                true => self.module.declare_global(&name),
                false => self.module.define_global(&name, zeros(size)),
            };
        };
        let copy = self.module.declare_function(&name, signature.clone())?;
        // The callee's own change is judged by itself, so both sides get its first version.
        let modules = self.modules.into_iter().flatten();
        let mut bodies =
            modules.filter_map(|it| Some((it.find_function(declared.name())?, it.symbols())));
        if let Some((func, symbols)) = bodies.find(|(func, _)| func.signature() == signature) {
            self.pending.push((copy, Side::new((func, symbols))));
        }
        Ok(copy)
    }
}

fn zeros(size: u64) -> Global {
    Global::variable([Datum::Zero(size)]).with_align(64)
}
