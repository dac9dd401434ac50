//! Files that are made once, and that several threads or processes may ask for at once.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// Returns `folder/name`, first having `make` write it under a temporary path if it is missing.
pub fn file(folder: &Path, name: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let path = folder.join(name);
    if !path.exists() {
        let _lock = lock(&folder.join(format!(".{name}.lock")))?;
        if !path.exists() {
            let scratch = tempfile::tempdir_in(folder)?;
            let partial = scratch.path().join(name);
            make(&partial).with_context(|| format!("cannot make {}", path.display()))?;
            fs::rename(partial, &path)?;
        }
    }
    Ok(path)
}

/// Creates `folder`, or empties it if its files were made from another recipe.
pub fn folder(folder: &Path, recipe: &str) -> Result<()> {
    let _lock = lock(&folder.with_extension("lock"))?;
    let stamp = folder.join(".recipe");
    if fs::read_to_string(&stamp).ok().as_deref() != Some(recipe) {
        if stamp.exists() {
            fs::remove_dir_all(folder)?;
        }
        fs::create_dir_all(folder)?;
        fs::write(stamp, recipe)?;
    }
    Ok(())
}

fn lock(path: &Path) -> Result<File> {
    path.parent().map(fs::create_dir_all).transpose()?;
    let file = File::create(path).with_context(|| format!("cannot write {}", path.display()))?;
    file.lock()?;
    Ok(file)
}
