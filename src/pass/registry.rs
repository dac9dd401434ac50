//! The passes that a pipeline can name.

use std::sync::Arc;

use super::{FunctionPass, ModulePass, Needs, Params};
use crate::Result;

/// A pass of either kind, ready to run.
#[derive(Clone)]
#[doc(hidden)]
pub enum Pass {
    Function(Arc<dyn FunctionPass>),
    Module(Arc<dyn ModulePass>),
}

#[doc(hidden)]
impl Pass {
    pub fn function(pass: impl FunctionPass + 'static) -> Self {
        Self::Function(Arc::new(pass))
    }

    pub fn module(pass: impl ModulePass + 'static) -> Self {
        Self::Module(Arc::new(pass))
    }

    pub(super) fn needs(&self) -> Needs {
        match self {
            Pass::Function(pass) => pass.needs(),
            Pass::Module(pass) => pass.needs(),
        }
    }
}

type Make = fn(&mut Params) -> Result<Pass>;

/// What [`register_pass!`](crate::register_pass) leaves for the registry to find.
#[doc(hidden)]
pub struct Registration {
    name: &'static str,
    description: &'static str,
    /// The Rust module that registered the pass.
    origin: &'static str,
    is_module_pass: bool,
    make: Make,
}

inventory::collect!(Registration);

#[doc(hidden)]
impl Registration {
    pub const fn function(
        name: &'static str,
        description: &'static str,
        origin: &'static str,
        make: Make,
    ) -> Self {
        Self { name, description, origin, is_module_pass: false, make }
    }

    pub const fn module(
        name: &'static str,
        description: &'static str,
        origin: &'static str,
        make: Make,
    ) -> Self {
        Self { name, description, origin, is_module_pass: true, make }
    }
}

/// The passes that a pipeline can name.
#[derive(Clone)]
pub struct Registry {
    passes: Vec<PassInfo>,
}

/// A pass in a [`Registry`].
#[derive(Clone)]
pub struct PassInfo {
    name: String,
    description: String,
    is_module_pass: bool,
    make: Make,
}

impl Registry {
    /// The built-in passes, and those that this program registers.
    pub fn new() -> Self {
        let mut found: Vec<_> = inventory::iter::<Registration>().collect();
        // The order of registration is up to the linker. Among equal names, a built-in pass wins.
        found.sort_by_key(|pass| (pass.name, !pass.origin.starts_with("irtool::"), pass.origin));
        let info = |pass: &Registration| PassInfo {
            name: pass.name.to_owned(),
            description: pass.description.to_owned(),
            is_module_pass: pass.is_module_pass,
            make: pass.make,
        };
        Self { passes: found.into_iter().map(info).collect() }
    }

    /// Every pass, by name.
    pub fn passes(&self) -> impl Iterator<Item = &PassInfo> {
        self.passes.iter()
    }

    pub(super) fn find(&self, name: &str) -> Option<&PassInfo> {
        self.passes.iter().find(|pass| pass.name == name)
    }
}

impl Default for Registry {
    fn default() -> Self {
        Self::new()
    }
}

impl PassInfo {
    /// The name in a pipeline.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the pass does, in a line.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// Whether it is a [`ModulePass`].
    pub fn is_module_pass(&self) -> bool {
        self.is_module_pass
    }

    pub(super) fn make(&self, params: &str) -> Result<Pass> {
        let mut params = Params::new(params);
        let pass = (self.make)(&mut params)?;
        params.finish().map(|()| pass)
    }
}
