//! Reads a crate as one tree: with its modules inline, its own macros expanded, and no tests.

use std::path::Path;

use quote::ToTokens;
use syn::{Attribute, ImplItem, Item, ItemMod};

use super::macros::{Macros, many};

/// `root` is relative to the repository.
pub fn read(root: &str) -> Vec<Item> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(root);
    expand_all(read_file(&root, root.parent().unwrap()))
}

pub fn parse(text: &str) -> Vec<Item> {
    expand_all(syn::parse_file(text).unwrap().items)
}

/// The items of the module at `path`, such as `text::json`, and of all modules in it but `skipped`.
pub fn items_in<'a>(mut items: &'a [Item], path: &str, skipped: &[&str]) -> Vec<&'a Item> {
    for name in path.split("::") {
        let module = modules(items).find(|module| module.ident == name);
        items = contents(module.unwrap_or_else(|| panic!("there is no module `{path}`")));
    }
    let mut found = Vec::new();
    let mut pending = vec![items];
    while let Some(items) = pending.pop() {
        found.extend(items.iter().filter(|item| !matches!(item, Item::Mod(_))));
        let wanted = modules(items).filter(|module| !skipped.iter().any(|it| module.ident == it));
        pending.extend(wanted.map(contents));
    }
    found
}

pub fn contents(module: &ItemMod) -> &[Item] {
    module.content.as_ref().map_or(&[], |(_, items)| items)
}

/// Whether one of the attributes is this one, which is written without spaces.
pub fn has(attrs: &[Attribute], wanted: &str) -> bool {
    attrs.iter().any(|attr| attr.meta.to_token_stream().to_string().replace(' ', "") == wanted)
}

fn modules(items: &[Item]) -> impl Iterator<Item = &ItemMod> {
    items.iter().filter_map(|item| if let Item::Mod(module) = item { Some(module) } else { None })
}

/// `folder` holds the files of its modules.
fn read_file(file: &Path, folder: &Path) -> Vec<Item> {
    let text = std::fs::read_to_string(file).unwrap_or_else(|it| panic!("{file:?}: {it}"));
    let mut items = syn::parse_file(&text).unwrap_or_else(|it| panic!("{file:?}: {it}")).items;
    read_modules(&mut items, file, folder);
    items
}

fn read_modules(items: &mut Vec<Item>, file: &Path, folder: &Path) {
    items.retain(|item| !matches!(item, Item::Mod(module) if has(&module.attrs, "cfg(test)")));
    for item in items {
        let Item::Mod(module) = item else { continue };
        let own_folder = folder.join(module.ident.to_string());
        if let Some((_, items)) = &mut module.content {
            read_modules(items, file, &own_folder);
            continue;
        }
        let usual = [own_folder.join("mod.rs"), own_folder.with_extension("rs")];
        let items = match usual.iter().find(|file| file.exists()) {
            Some(file) => read_file(file, &own_folder),
            None => {
                let file = file.with_file_name(path_attribute(module));
                read_file(&file, file.parent().unwrap())
            }
        };
        module.content = Some((Default::default(), items));
    }
}

/// Where `cfg_attr` chooses between files with one interface, this is the first.
fn path_attribute(module: &ItemMod) -> String {
    let attrs: String = module.attrs.iter().map(|it| it.to_token_stream().to_string()).collect();
    let path = attrs.split("path = \"").nth(1).and_then(|rest| rest.split('"').next());
    path.unwrap_or_else(|| panic!("cannot find the module `{}`", module.ident)).to_owned()
}

fn expand_all(items: Vec<Item>) -> Vec<Item> {
    let mut macros = Macros::default();
    let mut pending = vec![items.as_slice()];
    while let Some(items) = pending.pop() {
        macros.define_all(items);
        pending.extend(modules(items).map(contents));
    }
    expand(items, &macros)
}

/// Of two macros with one name, that of the nearer module counts.
fn expand(items: Vec<Item>, outer: &Macros) -> Vec<Item> {
    let mut macros = outer.clone();
    macros.define_all(&items);
    let mut expanded = Vec::new();
    for mut item in items {
        match &mut item {
            Item::Macro(call) => {
                expanded.extend(expand(macros.expand(&call.mac, many).unwrap_or_default(), &macros))
            }
            Item::Mod(ItemMod { content: Some((_, items)), .. }) => {
                *items = expand(std::mem::take(items), &macros)
            }
            Item::Impl(block) => {
                let made = block.items.iter().filter_map(|member| match member {
                    ImplItem::Macro(call) => macros.expand(&call.mac, many::<ImplItem>),
                    _ => None,
                });
                let made: Vec<_> = made.flatten().collect();
                block.items.extend(made);
            }
            _ => {}
        }
        expanded.push(item);
    }
    expanded
}
