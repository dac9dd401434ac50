//! What stands in for the reports of crashes on a host that has no signals.

pub struct PluginReporter;

impl PluginReporter {
    pub fn start(_plugins: &[std::path::PathBuf]) -> Self {
        Self
    }
}

pub fn prepare_for_program() {}

pub struct TemporaryFile;

impl TemporaryFile {
    pub fn watch() -> Self {
        Self
    }

    pub fn set_path(&self, _path: &std::path::Path) {}
}
