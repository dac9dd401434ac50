//! Linking: two modules become one.

use rustc_hash::FxHashSet;

use super::{
    Attrs, Declaration, Extension, Function, Global, Hook, Id, IdMap, Linkage, Module, Op,
    Position, Signature, Symbol,
};
use crate::{Error, Result};

impl Module {
    /// Adds all of `other` to this module, as a linker would. After an error, this one is unchanged.
    ///
    /// A definition takes the place of a declaration, and a strong one that of a weak one. Internal
    /// symbols stay apart, and get a new name if theirs is taken. A call that was written for another
    /// signature than the one that wins goes through the function's address. Of one priority, the
    /// constructors of `other` run after ours, and its destructors before ours.
    ///
    /// ```
    /// let mut module = irtool::text::parse("extern @answer() -> i32", "a.ir")?;
    /// let other = "func @answer() -> i32 {\nentry:\n  ret i32 42\n}";
    /// module.link(irtool::text::parse(other, "b.ir")?)?;
    /// assert_eq!(module.functions().count(), 1);
    /// # Ok::<(), irtool::Error>(())
    /// ```
    pub fn link(&mut self, mut other: Module) -> Result<()> {
        self.check_link(&other)?;
        self.check_abis(&other)?;
        self.check_assembly(&other)?;
        self.check_thread_locals(&other)?;
        let hooks = Hook::ALL.map(|hook| (hook, self.hooks(hook), other.hooks(hook)));
        self.detach_weak_targets(|name| other.defines(name));
        other.detach_weak_targets(|name| self.defines(name));
        self.separate_internals(&mut other)?;
        let their_files = other.symbols().file_table();
        let add_file =
            |(file, name): (u32, &String)| self.add_file_in(their_files.directory(file), name);
        let files: Vec<u32> = (0..).zip(their_files.names()).map(add_file).collect();
        let moved = |at: Position| Some(at.in_file(*files.get(at.file() as usize)?));

        let mut renamed = IdMap::<Symbol, Option<Symbol>>::new();
        // The signatures that each side's calls were written for, where another has won.
        let [mut our_old, mut their_old] = [IdMap::new(), IdMap::new()];
        let mut taken = Vec::new();
        let old_count = self.symbols().entries.len();
        for (theirs, declared) in other.symbols().iter() {
            let known = self.symbols().find(declared.name());
            let ours = match known {
                Some(ours) => ours,
                None => self.declare(declared.name(), declared.signature().cloned())?,
            };
            renamed[theirs] = Some(ours);
            let incoming =
                Declaration { position: declared.position().and_then(moved), ..declared.clone() };
            let wins = known.is_none() || overrides(declared, &self.symbols()[ours]);
            let loser = self.merge(ours, incoming, wins);
            let old = if wins { &mut our_old } else { &mut their_old };
            if loser.signature() != self.symbols()[ours].signature() {
                old[ours] = loser.signature;
            }
            taken.extend(wins.then_some((theirs, ours)));
        }

        let rename = |symbol| renamed[symbol].unwrap_or(symbol);
        self.functions_mut().1.for_each(|(_, func)| call_by_address(func, &our_old));
        for &(theirs, ours) in &taken {
            if let Some(global) = &mut self.declaration_mut(ours).global {
                global.map_symbols(rename);
            }
            if let Some(mut func) = other.take_function(theirs) {
                func.map_symbols(rename);
                call_by_address(&mut func, &their_old);
                func.map_positions(moved);
                self.define_function(func)?;
            }
        }
        for (hook, mut list, theirs) in hooks {
            list.extend(theirs.into_iter().map(|(priority, symbol)| (priority, rename(symbol))));
            self.set_hooks(hook, list);
        }
        self.order_sections(taken.into_iter().map(|(_, ours)| ours), old_count);
        self.resolve_aliases();
        self.spread_attrs();
        Ok(())
    }

    fn defines(&self, name: &str) -> bool {
        let declared = self.symbols().find(name).map(|symbol| &self.symbols()[symbol]);
        declared.is_some_and(|it| it.is_defined_or_alias() && it.linkage() != Linkage::Internal)
    }

    /// The members of a section lie in the order of their definitions, though the first `old_count`
    /// symbols may have declared some of those that were `added`.
    fn order_sections(&mut self, added: impl Iterator<Item = Symbol>, old_count: usize) {
        let is_member = |it: &Declaration| it.global().is_some() && it.section().is_some();
        let members: Vec<_> = added.filter(|&it| is_member(&self.symbols()[it])).collect();
        if members.iter().any(|member| member.index() < old_count) {
            self.move_to_end(&members);
        }
    }

    fn check_link(&self, other: &Module) -> Result<()> {
        let is_strong =
            |it: &&Declaration| it.is_defined_or_alias() && it.linkage() == Linkage::External;
        for theirs in other.symbols().iter().map(|(_, declared)| declared).filter(is_strong) {
            let ours = self.symbols().find(theirs.name()).map(|symbol| &self.symbols()[symbol]);
            let Some(ours) = ours.filter(is_strong) else { continue };
            let mut error = Error::new(format!("`@{}` is defined twice", theirs.name()));
            let first = self.symbols().locate(Error::new(""), ours.position());
            if let Some((file, line, column)) = first.location() {
                error =
                    error.with_help(format!("the first definition is at {file}:{line}:{column}"));
            }
            let error = error.with_help("make one of them `internal` or `weak`");
            return Err(other.symbols().locate(error, theirs.position()));
        }
        Ok(())
    }

    /// Two modules must not have made a function that they share for different C ABIs.
    fn check_abis(&self, other: &Module) -> Result<()> {
        let abi = |it: &Declaration| {
            let counts =
                it.linkage() != Linkage::Internal && it.attrs().abi() != Attrs::ABI_PRIVATE;
            it.attrs().abi().names().next().filter(|_| counts)
        };
        for (_, theirs) in other.symbols().iter() {
            let Some(new) = abi(theirs) else { continue };
            let name = theirs.name();
            let old = self.symbols().find(name).and_then(|ours| abi(&self.symbols()[ours]));
            if let Some(old) = old.filter(|&old| old != new) {
                let error = Error::new(format!("`@{name}` is `{new}` here, but `{old}` before"))
                    .with_help("compile all inputs for the same target");
                return Err(other.symbols().locate(error, theirs.position()));
            }
        }
        Ok(())
    }

    /// Two modules must agree on whether a symbol that they share is thread-local.
    fn check_thread_locals(&self, other: &Module) -> Result<()> {
        let is_visible = |it: &&Declaration| it.linkage() != Linkage::Internal;
        for theirs in other.symbols().iter().map(|(_, declared)| declared).filter(is_visible) {
            let name = theirs.name();
            let ours = self.symbols().find(name).map(|it| &self.symbols()[it]).filter(is_visible);
            if ours.is_some_and(|ours| ours.is_thread_local() != theirs.is_thread_local()) {
                let error = Error::new(format!("`@{name}` is thread-local in only one module"));
                return Err(other.symbols().locate(error, theirs.position()));
            }
        }
        Ok(())
    }

    /// Renames each internal symbol whose name the other module has too.
    fn separate_internals(&mut self, other: &mut Module) -> Result<()> {
        let clashes = other.symbols().iter().filter_map(|(theirs, declared)| {
            Some((self.symbols().find(declared.name())?, theirs, declared.name().to_owned()))
        });
        // Strings are `.str`, `.str.1` and so on in every file, so the count goes on across names.
        let mut numbers = self.symbols().entries.len()..;
        let named = other.names_in_assembly();
        let clashes =
            clashes.map(|(ours, theirs, name)| (ours, theirs, named.contains(&*name), name));
        for (ours, theirs, must_stay, name) in clashes.collect::<Vec<_>>() {
            let is_free =
                |name: &String| self.symbols().find(name).or(other.symbols().find(name)).is_none();
            let mut fresh =
                || numbers.by_ref().map(|number| format!("{name}.{number}")).find(is_free);
            if other.symbols()[theirs].linkage() == Linkage::Internal && !must_stay {
                other.rename(theirs, &fresh().unwrap_or_default())?;
            } else if self.symbols()[ours].linkage() == Linkage::Internal {
                self.rename(ours, &fresh().unwrap_or_default())?;
            }
        }
        Ok(())
    }

    /// Settles `symbol` on its own declaration or on `incoming`, and gives back the other.
    fn merge(
        &mut self,
        symbol: Symbol,
        mut incoming: Declaration,
        incoming_wins: bool,
    ) -> Declaration {
        let both_define =
            self.symbols()[symbol].is_defined_or_alias() && incoming.is_defined_or_alias();
        if incoming_wins {
            self.take_function(symbol);
            std::mem::swap(self.declaration_mut(symbol), &mut incoming);
        }
        if !self.symbols()[symbol].is_defined_or_alias() {
            self.merge_declarations(symbol, &incoming);
        }
        if !both_define && !incoming.extensions().is_empty() {
            self.add_new_annotations(symbol, &incoming);
        }
        if both_define {
            // Each of these is a promise about all the definitions.
            let is_promise =
                |fact: &Extension| matches!(fact, Extension::Linkonce | Extension::Odr);
            self.remove_facts(symbol, |fact| is_promise(fact) && !incoming.has(fact));
        }
        self.merge_facts(symbol, &incoming);
        incoming
    }

    /// Makes the declaration of `symbol` true of the calls that were written for `other` too.
    fn merge_declarations(&mut self, symbol: Symbol, other: &Declaration) {
        // One side may ignore `errno`. Its calls keep that promise, and the other side's do not get it.
        let one_sided = (Attrs::READNONE | Attrs::READONLY).without(other.attrs());
        let declaration = self.declaration_mut(symbol);
        declaration.attrs = declaration.attrs.without(one_sided) | other.attrs().abi();
        if !other.is_builtin() && self.symbols()[symbol].is_builtin() {
            self.set_builtin(symbol, false);
        }
    }

    /// Adds what still counts of a declaration that has lost.
    fn merge_facts(&mut self, symbol: Symbol, loser: &Declaration) {
        let winner = &self.symbols()[symbol];
        let visibility = winner.visibility().max(loser.visibility());
        let commons = winner.global().zip(loser.global());
        let commons = commons.filter(|_| winner.is_common() && loser.is_common());
        let aligned =
            commons.map(|(ours, theirs)| ours.clone().with_align(ours.align().max(theirs.align())));
        // This also tells the module of an alias that is new to it.
        self.set_extensions(symbol, winner.extensions().clone());
        if let Some(visibility) = visibility {
            self.set_fact(symbol, Extension::Visibility(visibility));
        }
        if let Some(text) =
            loser.assembly().filter(|_| !self.symbols()[symbol].is_defined_or_alias())
        {
            self.set_fact(symbol, Extension::Assembly(text.to_owned()));
        }
        if aligned.is_some() {
            self.declaration_mut(symbol).global = aligned;
        }
    }

    /// What one module notes on a declaration holds for the definition too.
    fn add_new_annotations(&mut self, symbol: Symbol, other: &Declaration) {
        let known = &self.symbols()[symbol];
        let mut seen: FxHashSet<_> = known.annotations().collect();
        let new = other.annotations().filter(|&annotation| seen.insert(annotation));
        let all = known.annotations().chain(new).cloned().collect();
        self.set_annotations(symbol, all);
    }

    /// Gives each call the attributes of the declaration that it now has.
    fn spread_attrs(&mut self) {
        let (symbols, functions) = self.functions_mut();
        for (_, func) in functions {
            for inst in func.inst_list() {
                let Some(callee) = func.callee(inst, symbols) else { continue };
                let op = func.op(inst);
                let attrs = op.attrs() | symbols[callee].attrs();
                let indirect = op.signature().map(|id| op.with_signature(id, attrs));
                func.set_op(inst, indirect.unwrap_or(Op::Call(callee, attrs)));
            }
        }
    }
}

/// Whether `new` takes the place of `old`.
fn overrides(new: &Declaration, old: &Declaration) -> bool {
    let size = |declared: &Declaration| declared.global().map(|global| global.size());
    let is_zero = |it: &Declaration| it.global().is_some_and(Global::is_zero);
    // A symbol may be missing only if every module allows that, so strong beats weak among
    // declarations too. A function's declaration says more than a global's, which is only an address.
    let rank = |it: &Declaration| {
        (
            it.is_defined_or_alias(),
            it.linkage() != Linkage::Weak,
            it.is_common(),
            !it.is_defined_or_alias() && it.signature().is_some(),
        )
    };
    // Of common symbols the largest counts. Release 0.1 wrote them as weak zeros.
    rank(new) > rank(old)
        || rank(new) == rank(old) && is_zero(new) && is_zero(old) && size(new) > size(old)
}

/// Makes the calls that were written for a signature in `old` indirect, so that they keep it.
pub(crate) fn call_by_address(func: &mut Function, old: &IdMap<Symbol, Option<Signature>>) {
    for inst in func.inst_list() {
        let (Op::Call(callee, attrs), args) = func.view(inst) else { continue };
        let Some(declared) = &old[callee] else { continue };
        let extra = &args[declared.params().len()..];
        let signature =
            extra.iter().fold(declared.clone(), |all, &arg| all.with_param(func.ty(arg)));
        let mut operands = args.to_vec();
        operands.insert(0, func.address(callee));
        let op = Op::CallIndirect(func.add_signature(&signature), attrs);
        func.rewrite(inst, op, &operands);
    }
}
