//! The source files that positions refer to.

use super::Position;

/// By their numbers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Files {
    names: Vec<String>,
    /// Only a file that a front end's debug information names has one. The list ends with the last such.
    pub(super) directories: Vec<Option<String>>,
}

impl Files {
    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn name(&self, file: u32) -> Option<&str> {
        self.names.get(file as usize).map(String::as_str)
    }

    /// What the name is relative to.
    pub fn directory(&self, file: u32) -> Option<&str> {
        self.directories.get(file as usize)?.as_deref()
    }

    /// Each file that has a directory, with that.
    pub fn directories(&self) -> impl Iterator<Item = (u32, &str)> {
        (0..).zip(&self.directories).filter_map(|(file, it)| Some((file, it.as_deref()?)))
    }

    /// The directory in which a debugger should look for the file.
    #[cfg(any(feature = "exec", feature = "llvm"))]
    pub fn base(&self, file: u32) -> String {
        let current = || std::env::current_dir().unwrap_or_default().display().to_string();
        self.directory(file).map_or_else(current, str::to_owned)
    }

    /// The file's name, the line and the column.
    pub fn location(&self, position: Position) -> Option<(&str, u32, u32)> {
        Some((self.name(position.file())?, position.line(), position.column()))
    }

    pub fn add(&mut self, name: &str) -> u32 {
        // Most modules have just one, which an engine keeps for as long as their code.
        self.names.reserve_exact(usize::from(self.names.is_empty()));
        self.names.push(name.to_owned());
        self.names.len() as u32 - 1
    }

    pub fn set_directory(&mut self, file: u32, directory: &str) {
        let count = self.directories.len().max(file as usize + 1);
        self.directories.resize(count, None);
        self.directories[file as usize] = Some(directory.to_owned());
    }
}

/// The path of the file `name` in `directory`, as the machine that compiled it spelt it.
pub(crate) fn path_in(directory: &str, name: &str) -> String {
    match directory.is_empty() || name.starts_with('/') {
        true => name.to_owned(),
        false => format!("{}/{name}", directory.trim_end_matches('/')),
    }
}
