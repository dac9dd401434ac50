//! What the library and a client of it define, and what a path or a type in them stands for.

use std::collections::HashSet;

use syn::{Attribute, ImplItem, Item, ReturnType, TraitItem, Type, UseTree, Visibility};

use super::source::{contents, has};

/// An index into the definitions.
pub type Id = usize;

const LIBRARY: Id = 0;
pub const CLIENT: Id = 1;

/// Types whose contents are reached with `.`, `?` or `unwrap`.
const WRAPPERS: [&str; 5] = ["Arc", "Box", "Option", "Rc", "Result"];

pub struct Names(Vec<Definition>);

struct Definition {
    name: String,
    kind: Kind,
    is_public: bool,
    parent: Id,
    /// The module in which it is written.
    module: Id,
    children: Vec<Id>,
}

enum Kind {
    Module,
    /// A type, trait, variant or macro.
    Type,
    /// A function or constant, with the type that it gives.
    Value(Option<Type>),
    Field(Type),
    Import(Vec<String>),
    Glob(Vec<String>),
}

impl Names {
    pub fn new(library: &[Item], client: &[Item]) -> Self {
        let root = |id| Definition {
            name: String::new(),
            kind: Kind::Module,
            is_public: true,
            parent: id,
            module: id,
            children: Vec::new(),
        };
        let mut names = Self(vec![root(LIBRARY), root(CLIENT)]);
        let mut blocks = Vec::new();
        library.iter().for_each(|item| names.add_item(LIBRARY, item, &mut blocks));
        client.iter().for_each(|item| names.add_item(CLIENT, item, &mut blocks));
        blocks.into_iter().for_each(|(module, block)| names.add_members(module, block));
        names
    }

    /// Each item and export that a user can reach, with a path to it.
    pub fn public_items(&self) -> Vec<(Id, String)> {
        let mut items = Vec::new();
        self.list(LIBRARY, "irtool", &mut HashSet::new(), &mut items);
        items
    }

    /// All that `path` stands for in `module`. `passed` gets that, and each step on the way there.
    pub fn resolve(&self, module: Id, path: &[String], passed: &mut Vec<Id>) -> Vec<Id> {
        self.follow(module, path, &[], passed)
    }

    /// The definition whose members a value of this type has. `owner` is what `Self` stands for.
    pub fn type_named(&self, module: Id, ty: &Type, owner: Option<Id>) -> Option<Id> {
        let path = match ty {
            Type::Reference(reference) => return self.type_named(module, &reference.elem, owner),
            Type::Path(named) => &named.path,
            Type::TraitObject(syn::TypeTraitObject { bounds, .. })
            | Type::ImplTrait(syn::TypeImplTrait { bounds, .. }) => match bounds.first()? {
                syn::TypeParamBound::Trait(bound) => &bound.path,
                _ => return None,
            },
            _ => return None,
        };
        match wrapped(path) {
            Some(inner) => self.type_named(module, inner, owner),
            None if path.is_ident("Self") => owner,
            None => (self.resolve(module, &segments(path), &mut Vec::new()).into_iter())
                .find(|&id| matches!(self.0[id].kind, Kind::Type)),
        }
    }

    /// The type that a function, constant or field gives.
    pub fn type_of(&self, id: Id) -> Option<Id> {
        let Definition { kind, module, parent, .. } = &self.0[id];
        match kind {
            Kind::Value(Some(ty)) | Kind::Field(ty) => self.type_named(*module, ty, Some(*parent)),
            _ => None,
        }
    }

    /// There is more than one where `cfg` chooses between them.
    pub fn members(&self, owner: Id, name: &str, is_field: bool) -> Vec<Id> {
        let is_it =
            |it: &Definition| it.name == name && matches!(it.kind, Kind::Field(_)) == is_field;
        self.0[owner].children.iter().copied().filter(|&id| is_it(&self.0[id])).collect()
    }

    /// The paths that a module imports by name.
    pub fn imports(&self, module: Id) -> impl Iterator<Item = &Vec<String>> {
        self.0[module].children.iter().filter_map(|&id| match &self.0[id].kind {
            Kind::Import(path) => Some(path),
            _ => None,
        })
    }

    fn list(&self, owner: Id, path: &str, seen: &mut HashSet<Id>, items: &mut Vec<(Id, String)>) {
        if !self.0[owner].is_public || !seen.insert(owner) {
            return;
        }
        for &id in self.0[owner].children.iter().filter(|&&id| self.0[id].is_public) {
            let Definition { name, kind, .. } = &self.0[id];
            let path = match kind {
                Kind::Glob(_) => path.to_owned(),
                Kind::Field(_) => format!("{path}.{name}"),
                _ => format!("{path}::{name}"),
            };
            if !matches!(kind, Kind::Module | Kind::Glob(_)) {
                items.push((id, path.clone()));
            }
            let targets = match kind {
                Kind::Import(to) | Kind::Glob(to) => self.resolve(owner, to, &mut Vec::new()),
                _ => vec![id],
            };
            targets.into_iter().for_each(|target| self.list(target, &path, seen, items));
        }
    }

    /// `open` holds the imports that are being followed, which cannot lead to themselves.
    fn follow(&self, module: Id, path: &[String], open: &[Id], passed: &mut Vec<Id>) -> Vec<Id> {
        let mut found = vec![module];
        for name in path {
            let step = |scope: Id| match name.as_str() {
                "crate" | "irtool" => vec![LIBRARY],
                "self" => vec![scope],
                "super" => vec![self.0[scope].parent],
                _ => self.look_up(scope, name, open, passed),
            };
            found = found.into_iter().flat_map(step).collect();
        }
        found
    }

    fn look_up(&self, scope: Id, name: &str, open: &[Id], passed: &mut Vec<Id>) -> Vec<Id> {
        let mut found = Vec::new();
        let named = self.members(scope, name, false);
        let candidates = if named.is_empty() { self.members(scope, "*", false) } else { named };
        for id in candidates.into_iter().filter(|id| !open.contains(id)) {
            let open = &[open, &[id]].concat();
            passed.push(id);
            match &self.0[id].kind {
                Kind::Import(path) => found.extend(self.follow(scope, path, open, passed)),
                Kind::Glob(path) => {
                    for source in self.follow(scope, path, open, passed) {
                        let is_exported = |&id: &Id| self.0[id].is_public;
                        let is_visible = self.members(source, name, false).iter().any(is_exported);
                        if is_visible || path[0] == "super" {
                            found.extend(self.look_up(source, name, open, passed));
                        }
                    }
                }
                _ => found.push(id),
            }
        }
        found
    }

    fn add(
        &mut self,
        parent: Id,
        module: Id,
        name: impl ToString,
        kind: Kind,
        is_public: bool,
    ) -> Id {
        let id = self.0.len();
        let name = name.to_string();
        self.0.push(Definition { name, kind, is_public, parent, module, children: Vec::new() });
        self.0[parent].children.push(id);
        id
    }

    /// Leaves the `impl` blocks in `blocks`, since their types may not be known yet.
    fn add_item<'a>(
        &mut self,
        module: Id,
        item: &'a Item,
        blocks: &mut Vec<(Id, &'a syn::ItemImpl)>,
    ) {
        let (name, vis, attrs, kind) = match item {
            Item::Mod(it) => (&it.ident, &it.vis, &it.attrs, Kind::Module),
            Item::Struct(it) => (&it.ident, &it.vis, &it.attrs, Kind::Type),
            Item::Enum(it) => (&it.ident, &it.vis, &it.attrs, Kind::Type),
            Item::Trait(it) => (&it.ident, &it.vis, &it.attrs, Kind::Type),
            Item::Type(it) => (&it.ident, &it.vis, &it.attrs, Kind::Type),
            Item::Fn(it) => (&it.sig.ident, &it.vis, &it.attrs, function(&it.sig)),
            Item::Const(it) => (&it.ident, &it.vis, &it.attrs, constant(&it.ty)),
            Item::Static(it) => (&it.ident, &it.vis, &it.attrs, constant(&it.ty)),
            Item::Use(it) => {
                return self.add_use(module, &it.tree, &[], is_public(&it.vis, &it.attrs));
            }
            Item::Impl(it) if it.trait_.is_none() => return blocks.push((module, it)),
            Item::Macro(syn::ItemMacro { ident: Some(name), attrs, .. })
                if has(attrs, "macro_export") =>
            {
                self.add(LIBRARY, module, name, Kind::Type, is_shown(attrs));
                return;
            }
            _ => return,
        };
        let id = self.add(module, module, name, kind, is_public(vis, attrs));
        match item {
            Item::Mod(it) => contents(it).iter().for_each(|item| self.add_item(id, item, blocks)),
            Item::Struct(it) => self.add_fields(id, &it.fields, false),
            Item::Enum(it) => {
                for variant in &it.variants {
                    let id =
                        self.add(id, module, &variant.ident, Kind::Type, is_shown(&variant.attrs));
                    self.add_fields(id, &variant.fields, true);
                }
            }
            Item::Trait(it) => it.items.iter().for_each(|member| self.add_trait_item(id, member)),
            // What a function imports counts for its whole module.
            Item::Fn(it) => {
                for statement in &it.block.stmts {
                    if let syn::Stmt::Item(import @ Item::Use(_)) = statement {
                        self.add_item(module, import, blocks);
                    }
                }
            }
            _ => {}
        }
    }

    /// A variant cannot be written without its unnamed fields, so those need no mention.
    fn add_fields(&mut self, owner: Id, fields: &syn::Fields, is_variant: bool) {
        for (field, member) in fields.iter().zip(fields.members()) {
            let is_public = match is_variant {
                true => field.ident.is_some() && is_shown(&field.attrs),
                false => is_public(&field.vis, &field.attrs),
            };
            let kind = Kind::Field(field.ty.clone());
            self.add(owner, self.0[owner].module, field_name(&member), kind, is_public);
        }
    }

    fn add_trait_item(&mut self, owner: Id, member: &TraitItem) {
        let (name, attrs, kind) = match member {
            TraitItem::Fn(it) => (&it.sig.ident, &it.attrs, function(&it.sig)),
            TraitItem::Const(it) => (&it.ident, &it.attrs, constant(&it.ty)),
            TraitItem::Type(it) => (&it.ident, &it.attrs, Kind::Type),
            _ => return,
        };
        self.add(owner, self.0[owner].module, name, kind, is_shown(attrs));
    }

    fn add_members(&mut self, module: Id, block: &syn::ItemImpl) {
        let owner = self.type_named(module, &block.self_ty, None);
        for member in &block.items {
            let (name, vis, attrs, kind) = match member {
                ImplItem::Fn(it) => (&it.sig.ident, &it.vis, &it.attrs, function(&it.sig)),
                ImplItem::Const(it) => (&it.ident, &it.vis, &it.attrs, constant(&it.ty)),
                _ => continue,
            };
            if is_public(vis, attrs) && is_shown(&block.attrs) {
                let owner =
                    owner.unwrap_or_else(|| panic!("cannot find the type that has `{name}`"));
                self.add(owner, module, name, kind, true);
            }
        }
    }

    fn add_use(&mut self, module: Id, tree: &UseTree, before: &[String], is_public: bool) {
        let to = |name: &syn::Ident| [before, &[name.to_string()]].concat();
        let (name, kind) = match tree {
            UseTree::Path(it) => return self.add_use(module, &it.tree, &to(&it.ident), is_public),
            UseTree::Group(it) => {
                return it
                    .items
                    .iter()
                    .for_each(|tree| self.add_use(module, tree, before, is_public));
            }
            UseTree::Name(it) if it.ident == "self" => {
                (before[before.len() - 1].clone(), Kind::Import(before.to_vec()))
            }
            UseTree::Name(it) => (it.ident.to_string(), Kind::Import(to(&it.ident))),
            UseTree::Rename(it) => (it.rename.to_string(), Kind::Import(to(&it.ident))),
            UseTree::Glob(_) => ("*".to_owned(), Kind::Glob(before.to_vec())),
        };
        self.add(module, module, name, kind, is_public);
    }
}

pub fn segments(path: &syn::Path) -> Vec<String> {
    path.segments.iter().map(|segment| segment.ident.to_string()).collect()
}

pub fn field_name(member: &syn::Member) -> String {
    quote::ToTokens::to_token_stream(member).to_string()
}

fn wrapped(path: &syn::Path) -> Option<&Type> {
    let last = path.segments.last().filter(|last| WRAPPERS.iter().any(|it| last.ident == it))?;
    let syn::PathArguments::AngleBracketed(arguments) = &last.arguments else { return None };
    let syn::GenericArgument::Type(inner) = arguments.args.first()? else { return None };
    Some(inner)
}

fn function(signature: &syn::Signature) -> Kind {
    match &signature.output {
        ReturnType::Default => Kind::Value(None),
        ReturnType::Type(_, ty) => constant(ty),
    }
}

fn constant(ty: &Type) -> Kind {
    Kind::Value(Some(ty.clone()))
}

fn is_shown(attrs: &[Attribute]) -> bool {
    !has(attrs, "doc(hidden)") && !has(attrs, "cfg(test)")
}

fn is_public(vis: &Visibility, attrs: &[Attribute]) -> bool {
    matches!(vis, Visibility::Public(_)) && is_shown(attrs)
}
