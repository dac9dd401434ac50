//! Loading a module together with the libraries of its link line, which may use what it defines.
//!
//! Each side needs the other's addresses first. So the module is loaded as if what it imports were weak,
//! the libraries are loaded, and the imports are bound before any constructor runs.

use std::path::PathBuf;

use super::load::Loaded;
use super::resolve::{Uses, undefined_symbols};
use super::{Definition, Program, c_names, cpp};
use crate::exec::system::{self, lock};
use crate::ir::{Declaration, Linkage, Module, Symbol, Symbols};
use crate::{Error, Result};

impl Program {
    /// After an error, the program must not be run.
    ///
    /// # Safety
    /// As for [`Engine::add`](crate::exec::Engine::add) and `load_library`.
    pub unsafe fn load_with_libraries(
        &self,
        mut module: Module,
        paths: &[PathBuf],
    ) -> Result<Loaded> {
        module.verify()?;
        system::aside(system::enable_unwinding);
        let cpp = cpp::library(module.symbols());
        let paths = &[paths, cpp.map(|library| library.name().into()).as_slice()].concat();
        let imports = Imports::weaken(&mut module);
        let declarations = module.symbols().iter().map(|(_, declared)| declared);
        // The dynamic loader cannot be told of our threads' copies.
        let exports: Vec<_> = declarations
            .filter(|it| it.is_exported() && !it.is_thread_local())
            .map(|it| it.name().to_owned())
            .collect();
        // An address in a global is written once, so it must wait for the library that has the last word.
        lock(&self.tables).libraries.expect_link_line(stored_imports(&module));
        // SAFETY: the caller vouches for the module.
        let loaded = unsafe { self.load(module) }?;

        let with_address = |name| self.address(name).map(|address| (name, address));
        let exports = exports.iter().map(String::as_str).filter(|name| !name.contains('\0'));
        let exports = exports.map(with_address).collect::<Result<Vec<_>>>()?;
        let mut bound = Err(Error::new("the dynamic loader did not let the libraries be linked"));
        // The libraries' constructors may call the program, so no lock is held.
        system::open_for_program(paths, &exports, |handle| {
            bound = self.bind_imports(&imports, handle)
        })?;
        bound.map(|()| loaded)
    }

    fn bind_imports(&self, imports: &Imports, link_line: usize) -> Result<()> {
        self.change(|tables| {
            tables.libraries.set_link_line(link_line);
            let mut missing = Vec::new();
            for &symbol in &imports.used {
                let declared = &imports.symbols[symbol];
                let Some(entry) = tables.names.find(declared.name()).cloned() else { continue };
                let is_import = matches!(entry.definition(), None | Some(Definition::Address(_)));
                match tables.libraries.find(declared.name()).filter(|_| is_import) {
                    // One that has an image by now is an earlier module's, or has been found.
                    Some(_) if entry.is_thread_local && entry.address() != 0 => {}
                    Some(_) if entry.is_thread_local => {
                        let image = self.import_thread_local(tables, declared)?;
                        self.redefine(tables, entry, Definition::Address(image));
                    }
                    Some(address) => self.redefine(tables, entry, Definition::Address(address)),
                    None if entry.address() == 0 && declared.linkage() != Linkage::Weak => {
                        missing.push(declared)
                    }
                    None => {}
                }
            }
            undefined_symbols(&imports.symbols, &missing)
        })
    }
}

/// What a module only declares, as it was declared.
struct Imports {
    symbols: Symbols,
    used: Vec<Symbol>,
}

impl Imports {
    fn weaken(module: &mut Module) -> Self {
        let symbols = module.symbols().clone();
        let uses = Uses::of(module);
        let used: Vec<_> =
            uses.used.iter().filter(|&symbol| !symbols[symbol].is_defined_or_alias()).collect();
        used.iter().for_each(|&symbol| module.set_linkage(symbol, Linkage::Weak));
        Self { symbols, used }
    }
}

/// The names of the imports that globals hold the address of, but for those that an engine must know of.
fn stored_imports(module: &Module) -> Vec<String> {
    let symbols = module.symbols();
    let stored = symbols.referenced_by_data().map(|symbol| &symbols[symbol]);
    let names = stored.filter(|declared| !declared.is_defined_or_alias()).map(Declaration::name);
    names.filter(|name| !c_names::is_special(name)).map(str::to_owned).collect()
}
