//! Finding LLVM's programs, which distributions install with their version in their names.

use std::cmp::Reverse;
use std::env::consts::EXE_SUFFIX;
use std::path::PathBuf;

/// Each `STEM-N` on the path with its number, the newest first, and then each `STEM`, whose age is not known.
pub fn versions(stem: &str) -> Vec<(Option<u32>, PathBuf)> {
    let version = |name: &str| match name.strip_suffix(EXE_SUFFIX)?.strip_prefix(stem)? {
        "" => Some(None),
        suffix => suffix.strip_prefix('-')?.parse().ok().map(Some),
    };
    let path = std::env::var_os("PATH").unwrap_or_default();
    let entries = std::env::split_paths(&path).flat_map(|folder| folder.read_dir()).flatten();
    let mut found: Vec<_> = entries
        .flatten()
        .filter_map(|entry| Some((version(entry.file_name().to_str()?)?, entry.path())))
        .collect();
    found.sort_by_key(|&(version, _)| Reverse(version));
    found
}
