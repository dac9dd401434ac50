//! Finds the definitions that a client names.
//!
//! A method or field counts only where its receiver's type can be read off the source, so one of
//! another type with the same name cannot stand in for it.

use std::collections::{HashMap, HashSet};

use syn::visit::{self, Visit};
use syn::{Expr, ImplItem, Item, Pat, Type};

use super::macros::Macros;
use super::names::{CLIENT, Id, Names, field_name, segments};
use super::source::contents;

pub fn named_by(client: &[Item], names: &Names) -> HashSet<Id> {
    let mut uses = Uses {
        names,
        module: CLIENT,
        macros: Macros::default(),
        variables: HashMap::new(),
        named: Vec::new(),
    };
    uses.visit_module(client);
    uses.named.into_iter().collect()
}

struct Uses<'a> {
    names: &'a Names,
    module: Id,
    macros: Macros,
    /// Those of this function, with their types where they are known.
    variables: HashMap<String, Option<Id>>,
    named: Vec<Id>,
}

impl Uses<'_> {
    fn visit_module(&mut self, items: &[Item]) {
        self.macros.define_all(items);
        for path in self.names.imports(self.module) {
            self.names.resolve(self.module, path, &mut self.named);
        }
        items.iter().for_each(|item| self.visit_item(item));
    }

    fn resolve(&self, path: &syn::Path) -> Vec<Id> {
        self.names.resolve(self.module, &segments(path), &mut Vec::new())
    }

    fn variable(&self, path: &syn::Path) -> Option<Option<Id>> {
        self.variables.get(&path.get_ident()?.to_string()).copied()
    }

    /// The method or field that `expr` ends in.
    fn members(&self, expr: &Expr) -> Vec<Id> {
        let (receiver, name, is_field) = match expr {
            Expr::MethodCall(call) => (&call.receiver, call.method.to_string(), false),
            Expr::Field(field) => (&field.base, field_name(&field.member), true),
            _ => return Vec::new(),
        };
        let owner = self.type_of(receiver);
        owner.map_or_else(Vec::new, |owner| self.names.members(owner, &name, is_field))
    }

    fn type_of(&self, expr: &Expr) -> Option<Id> {
        let given_by = |ids: Vec<Id>| ids.into_iter().find_map(|id| self.names.type_of(id));
        match expr {
            Expr::Path(it) => {
                self.variable(&it.path).unwrap_or_else(|| given_by(self.resolve(&it.path)))
            }
            Expr::MethodCall(call) if call.method == "clone" || call.method == "unwrap" => {
                self.type_of(&call.receiver)
            }
            Expr::Call(syn::ExprCall { func: inner, .. })
            | Expr::Paren(syn::ExprParen { expr: inner, .. })
            | Expr::Reference(syn::ExprReference { expr: inner, .. })
            | Expr::Try(syn::ExprTry { expr: inner, .. }) => self.type_of(inner),
            _ => given_by(self.members(expr)),
        }
    }

    /// The types that the variables of `pattern` get from `value`.
    fn infer(&self, pattern: &Pat, value: &Expr) -> Vec<(String, Id)> {
        match (pattern, value) {
            (Pat::Ident(variable), _) => {
                Vec::from_iter(self.type_of(value).map(|ty| (variable.ident.to_string(), ty)))
            }
            (Pat::Type(typed), _) => self.infer(&typed.pat, value),
            (Pat::Tuple(tuple), Expr::Tuple(values)) => {
                let pairs = tuple.elems.iter().zip(&values.elems);
                pairs.flat_map(|(pattern, value)| self.infer(pattern, value)).collect()
            }
            _ => Vec::new(),
        }
    }

    fn declare(&mut self, pattern: &Pat, ty: &Type) {
        match (pattern, ty) {
            (Pat::Ident(variable), _) => {
                let ty = self.names.type_named(self.module, ty, None);
                self.variables.insert(variable.ident.to_string(), ty);
            }
            (Pat::Tuple(tuple), Type::Tuple(types)) => {
                tuple.elems.iter().zip(&types.elems).for_each(|(it, ty)| self.declare(it, ty))
            }
            (Pat::Slice(slice), Type::Array(array)) => {
                slice.elems.iter().for_each(|it| self.declare(it, &array.elem))
            }
            _ => {}
        }
    }

    fn name_members(&mut self, owner: &syn::Path, name: &str, is_field: bool) {
        for owner in self.resolve(owner) {
            self.named.extend(self.names.members(owner, name, is_field));
        }
    }
}

impl Visit<'_> for Uses<'_> {
    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        let outer = self.module;
        self.module = self.names.members(outer, &module.ident.to_string(), false)[0];
        self.visit_module(contents(module));
        self.module = outer;
    }

    fn visit_item(&mut self, item: &Item) {
        let outer = std::mem::take(&mut self.variables);
        visit::visit_item(self, item);
        self.variables = outer;
    }

    fn visit_item_impl(&mut self, block: &syn::ItemImpl) {
        for member in &block.items {
            let name = match member {
                ImplItem::Fn(it) => &it.sig.ident,
                ImplItem::Const(it) => &it.ident,
                ImplItem::Type(it) => &it.ident,
                _ => continue,
            };
            if let Some((_, implemented, _)) = &block.trait_ {
                self.name_members(implemented, &name.to_string(), false);
            }
        }
        visit::visit_item_impl(self, block);
    }

    fn visit_stmt_macro(&mut self, call: &syn::StmtMacro) {
        self.visit_path(&call.mac.path);
        let statements = self.macros.expand(&call.mac, syn::Block::parse_within);
        statements.iter().flatten().for_each(|statement| self.visit_stmt(statement));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if self.variable(path).is_none() {
            self.names.resolve(self.module, &segments(path), &mut self.named);
        }
        visit::visit_path(self, path);
    }

    fn visit_expr(&mut self, expr: &Expr) {
        self.named.extend(self.members(expr));
        if let Expr::Struct(literal) = expr {
            for field in &literal.fields {
                self.name_members(&literal.path, &field_name(&field.member), true);
            }
        }
        visit::visit_expr(self, expr);
    }

    fn visit_pat_struct(&mut self, pattern: &syn::PatStruct) {
        for field in &pattern.fields {
            self.name_members(&pattern.path, &field_name(&field.member), true);
        }
        visit::visit_pat_struct(self, pattern);
    }

    /// The value comes first, since it cannot see the new variables.
    fn visit_local(&mut self, local: &syn::Local) {
        let inferred = local.init.iter().flat_map(|init| self.infer(&local.pat, &init.expr));
        let inferred: Vec<_> = inferred.collect();
        local.init.iter().for_each(|init| self.visit_local_init(init));
        self.visit_pat(&local.pat);
        for (variable, ty) in inferred {
            self.variables.entry(variable).or_default().get_or_insert(ty);
        }
    }

    fn visit_pat_ident(&mut self, variable: &syn::PatIdent) {
        self.variables.insert(variable.ident.to_string(), None);
    }

    fn visit_pat_type(&mut self, typed: &syn::PatType) {
        visit::visit_pat_type(self, typed);
        self.declare(&typed.pat, &typed.ty);
    }
}
