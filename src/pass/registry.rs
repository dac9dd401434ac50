//! The passes that a pipeline can name.

use std::path::Path;
use std::sync::Arc;

use super::pipeline::ends_name;
use super::plugin::host::Plugin;
use super::plugin::library::Library;
use super::{FunctionPass, ModulePass, Needs, Params, Point};
use crate::{Error, Result};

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

    pub(super) fn knows_vectors(&self) -> bool {
        match self {
            Pass::Function(pass) => pass.knows_vectors(),
            Pass::Module(pass) => pass.knows_vectors(),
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

    fn is_built_in(&self) -> bool {
        self.origin.starts_with("irtool::")
    }
}

/// The passes that a pipeline can name.
#[derive(Clone)]
pub struct Registry {
    passes: Vec<PassInfo>,
    /// What the plugins put into the presets, each as it would stand in a pipeline.
    placed: Vec<(Point, String)>,
}

/// A pass in a [`Registry`].
#[derive(Clone)]
pub struct PassInfo {
    name: String,
    description: String,
    is_module_pass: bool,
    pub(super) is_built_in: bool,
    home: Home,
}

#[derive(Clone)]
enum Home {
    ThisProgram(Make),
    Plugin(Arc<Plugin>),
}

impl Registry {
    /// The built-in passes, and those that this program registers.
    pub fn new() -> Self {
        Self::of(|_| true)
    }

    /// A plugin's own passes. Its copy of this crate may have the built-in ones too.
    pub(super) fn without_built_in_passes() -> Self {
        Self::of(|pass| !pass.is_built_in())
    }

    fn of(wanted: fn(&&Registration) -> bool) -> Self {
        let mut found: Vec<_> = inventory::iter::<Registration>().filter(wanted).collect();
        // The order of registration is up to the linker. Among equal names, a built-in pass wins.
        found.sort_by_key(|pass| (pass.name, !pass.is_built_in(), pass.origin));
        let info = |pass: &Registration| PassInfo {
            name: pass.name.to_owned(),
            description: pass.description.to_owned(),
            is_module_pass: pass.is_module_pass,
            is_built_in: pass.is_built_in(),
            home: Home::ThisProgram(pass.make),
        };
        Self { passes: found.into_iter().map(info).collect(), placed: Vec::new() }
    }

    /// Adds the passes of the plugin at `path`, unless they are here already. The library stays
    /// loaded until the process ends.
    ///
    /// ```no_run
    /// # let mut module = irtool::ir::Module::new();
    /// let mut registry = irtool::pass::Registry::new();
    /// // SAFETY: we built this plugin ourselves.
    /// unsafe { registry.load_plugin("target/debug/libmy_pass.so")? };
    /// registry.parse("mem2reg,my-pass<limit=3>")?.run(&mut module)?;
    /// # Ok::<(), irtool::Error>(())
    /// ```
    ///
    /// # Safety
    ///
    /// The library's code runs in this process, now and whenever its passes do. It must be sound.
    #[expect(unsafe_code, reason = "this opens the plugin boundary")]
    pub unsafe fn load_plugin(&mut self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        // SAFETY: the caller vouches for the library.
        let library = unsafe { Library::open(path) };
        let added = library.and_then(Plugin::new).and_then(|plugin| self.add(Arc::new(plugin)));
        added.map_err(|error| error.context(format!("cannot load the plugin `{}`", path.display())))
    }

    fn add(&mut self, plugin: Arc<Plugin>) -> Result<()> {
        for known in self.passes.iter().filter_map(PassInfo::loaded_from) {
            if known.library.is(&plugin.library) {
                return Ok(());
            } else if known.name == plugin.name {
                let (path, name) = (known.library.path().display(), &plugin.name);
                return Err(Error::new(format!("`{path}` is also named `{name}`")));
            }
        }
        check_names(&plugin)?;
        let qualify =
            |(point, pass): &(Point, String)| (*point, format!("{}::{pass}", plugin.name));
        self.placed.extend(plugin.placed.iter().map(qualify));
        self.passes.extend(plugin.passes.iter().map(|offer| PassInfo {
            name: offer.name.clone(),
            description: offer.description.clone(),
            is_module_pass: offer.is_module_pass,
            is_built_in: false,
            home: Home::Plugin(plugin.clone()),
        }));
        Ok(())
    }

    /// Every pass: this program's by name, and then each plugin's.
    pub fn passes(&self) -> impl Iterator<Item = &PassInfo> {
        self.passes.iter()
    }

    pub(super) fn placed_at(&self, point: Point) -> impl Iterator<Item = &str> {
        self.placed.iter().filter(move |(at, _)| *at == point).map(|(_, pass)| pass.as_str())
    }

    /// Every pass that `name`, or `plugin::name`, could mean. This program's come first.
    pub(super) fn candidates(&self, name: &str) -> Vec<&PassInfo> {
        let is_meant = |pass: &&PassInfo| match name.split_once("::") {
            Some((plugin, name)) => pass.plugin() == Some(plugin) && pass.name == name,
            None => pass.name == name,
        };
        self.passes.iter().filter(is_meant).collect()
    }

    pub(super) fn find(&self, name: &str) -> Result<Option<&PassInfo>> {
        match *self.candidates(name) {
            [first, second, ..] if first.plugin().is_some() => {
                let (first, second) = (first.full_name(), second.full_name());
                Err(Error::new(format!("several plugins have a pass `{name}`"))
                    .with_help(format!("write `{first}` or `{second}`")))
            }
            ref found => Ok(found.first().copied()),
        }
    }
}

/// A pipeline must be able to name each pass of a plugin.
fn check_names(plugin: &Plugin) -> Result<()> {
    let names: Vec<_> = plugin.passes.iter().map(|offer| offer.name.as_str()).collect();
    let is_bad = |name: &&str| name.is_empty() || name.contains(|c| ends_name(c) || c == ':');
    if let Some(name) = names.iter().copied().chain([&*plugin.name]).find(is_bad) {
        return Err(Error::new(format!("a pipeline cannot hold the name `{name}`")));
    }
    let mut placed = plugin.placed.iter().map(|(_, text)| text);
    let is_own = |text: &str| {
        let name = text.split_once('<').filter(|_| text.ends_with('>')).map_or(text, |it| it.0);
        names.contains(&name)
    };
    if let Some(text) = placed.find(|text| !is_own(text)) {
        return Err(Error::new(format!("it places `{text}`, which is not one of its passes")));
    }
    match (1..names.len()).find(|&at| names[..at].contains(&names[at])) {
        Some(at) => Err(Error::new(format!("two of its passes are named `{}`", names[at]))),
        None if names.is_empty() => {
            Err(Error::new("it has no passes").with_help("add one with `register_pass!`"))
        }
        None => Ok(()),
    }
}

impl Default for Registry {
    fn default() -> Self {
        Self::new()
    }
}

impl PassInfo {
    /// The name under which the pass is registered.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name of the plugin that has the pass, if one does.
    pub fn plugin(&self) -> Option<&str> {
        self.loaded_from().map(|plugin| &*plugin.name)
    }

    /// What always means this pass in a pipeline: its name, or `plugin::name`.
    pub fn full_name(&self) -> String {
        self.plugin().map_or(self.name.clone(), |plugin| format!("{plugin}::{}", self.name))
    }

    /// What the pass does, in a line.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// Whether it is a [`ModulePass`].
    pub fn is_module_pass(&self) -> bool {
        self.is_module_pass
    }

    /// Whether it is in a plugin that cannot read a vector type.
    pub(super) fn is_older_than_vectors(&self) -> bool {
        self.loaded_from().is_some_and(|plugin| !plugin.reads_vectors())
    }

    fn loaded_from(&self) -> Option<&Plugin> {
        match &self.home {
            Home::ThisProgram(_) => None,
            Home::Plugin(plugin) => Some(plugin),
        }
    }

    pub(super) fn make(&self, params: &str) -> Result<Pass> {
        match &self.home {
            Home::Plugin(plugin) => plugin.make(&self.name, self.is_module_pass, params),
            Home::ThisProgram(make) => {
                let mut params = Params::new(params);
                let pass = make(&mut params)?;
                params.finish().map(|()| pass)
            }
        }
    }
}
