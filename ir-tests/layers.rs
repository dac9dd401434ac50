//! The imports between the parts of `src/exec/` run one way.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use syn::visit::Visit;

/// From the top. A part may use only those in later rows.
const LAYERS: &[&[&str]] = &[
    &["engine"],
    &["tiering"],
    &["meta"],
    &["interp", "trace"],
    &["vm"],
    &["program"],
    &["system", "aot"],
    &["assembler"],
    &["codegen", "feedback"],
    &["options", "profile", "stats", "trace_log"],
];

/// Collects each path that a file mentions, in a `use` or elsewhere, and how deep in inline modules.
#[derive(Default)]
struct Paths {
    found: Vec<(usize, Vec<String>)>,
    depth: usize,
}

impl Paths {
    fn add_tree(&mut self, prefix: &[String], tree: &syn::UseTree) {
        let with = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        match tree {
            syn::UseTree::Path(it) => self.add_tree(&with(&it.ident), &it.tree),
            syn::UseTree::Name(it) => self.found.push((self.depth, with(&it.ident))),
            syn::UseTree::Rename(it) => self.found.push((self.depth, with(&it.ident))),
            syn::UseTree::Glob(_) => self.found.push((self.depth, prefix.to_vec())),
            syn::UseTree::Group(it) => it.items.iter().for_each(|tree| self.add_tree(prefix, tree)),
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_tree(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let names = path.segments.iter().map(|segment| segment.ident.to_string());
        self.found.push((self.depth, names.collect()));
        syn::visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        self.depth += 1;
        syn::visit::visit_item_mod(self, item);
        self.depth -= 1;
    }
}

fn paths(file: &Path) -> Vec<(usize, Vec<String>)> {
    let mut paths = Paths::default();
    paths.visit_file(&syn::parse_file(&fs::read_to_string(file).unwrap()).unwrap());
    paths.found
}

fn files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path())).collect(),
        Err(_) => {
            Vec::from_iter(path.extension().filter(|it| *it == "rs").map(|_| path.to_owned()))
        }
    }
}

/// The names that `file`, which is `depth` modules below `exec`, takes from `exec` itself.
fn names_from_exec(file: &Path, depth: usize) -> BTreeSet<String> {
    let name = |(inline, path): (usize, Vec<String>)| {
        let supers = path.iter().take_while(|&name| name == "super").count();
        let is_absolute = path.starts_with(&["crate".into(), "exec".into()]);
        let at = if is_absolute { 2 } else { (supers == depth + inline).then_some(supers)? };
        path.get(at).cloned()
    };
    paths(file).into_iter().filter_map(name).collect()
}

fn layer(part: &str) -> usize {
    let found = LAYERS.iter().position(|row| row.contains(&part));
    found.unwrap_or_else(|| panic!("`{part}` is in no layer"))
}

#[test]
fn imports_run_one_way() {
    let exec = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/exec");
    let reexports = paths(&exec.join("mod.rs")).into_iter().filter(|(_, path)| path.len() == 2);
    let homes: BTreeMap<_, _> = reexports.map(|(_, it)| (it[1].clone(), it[0].clone())).collect();
    let mut edges = BTreeSet::new();
    for file in files(&exec) {
        let module = file.strip_prefix(&exec).unwrap().with_extension("");
        let names: Vec<_> =
            module.iter().filter(|&it| it != "mod").map(|it| it.display()).collect();
        let Some(part) = names.first().map(ToString::to_string).filter(|it| it != "tests") else {
            continue;
        };
        for name in names_from_exec(&file, names.len()) {
            let used = homes.get(&name).cloned().unwrap_or(name);
            assert!(
                used == part || layer(&used) > layer(&part),
                "{} uses `{used}`",
                file.display()
            );
            edges.insert((part.clone(), used));
        }
    }
    for (from, to) in [("engine", "tiering"), ("trace", "vm"), ("program", "options")] {
        assert!(edges.contains(&(from.into(), to.into())), "`{from}` was not seen to use `{to}`");
    }
}

#[test]
fn the_rest_of_the_library_does_not_use_the_engines() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    // The prover has the interpreter confirm each counterexample.
    let exempt = ["src/exec", "src/unstable.rs", "src/prove/replay"];
    let is_exempt = |file: &PathBuf| exempt.iter().any(|it| file.starts_with(root.join(it)));
    for file in
        ["src", "passes"].iter().flat_map(|it| files(&root.join(it))).filter(|it| !is_exempt(it))
    {
        let uses_exec =
            |(_, path): &(_, Vec<String>)| path.get(1).is_some_and(|name| name == "exec");
        assert!(!paths(&file).iter().any(uses_exec), "{}", file.display());
    }
}
