//! The text files here run their programs in `interp` and `native`. This runs them in the other engines.

use std::fs;

use crate::support::Folder;

#[test]
fn the_results_are_the_same_in_every_engine() {
    let folder = Folder::with(&[]);
    let entries = |path| fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path());
    let topics = entries(concat!(env!("CARGO_MANIFEST_DIR"), "/ir-tests/passes").into());
    for file in topics.filter(|path: &std::path::PathBuf| path.is_dir()).flat_map(entries) {
        let text = fs::read_to_string(&file).unwrap_or_default();
        let name: Vec<_> = file.iter().rev().take(2).map(|part| part.to_string_lossy()).collect();
        let others =
            ["vm", "trace", "auto"].into_iter().filter(|_| text.contains("-engine=native"));
        for engine in others {
            let text =
                text.replace("-engine=native", &format!("-engine={engine} -trace-threshold=1"));
            folder.write(&format!("{engine}/{}/{}", name[1], name[0]), text.as_bytes());
        }
    }
    folder.run("test vm trace auto", 0);
}
