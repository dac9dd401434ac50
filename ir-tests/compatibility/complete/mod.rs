//! Fails when irtool has something that is not stored here. The lists come from irtool's sources.

mod commands;
mod formats;
mod macros;
mod names;
mod source;
mod uses;

use std::collections::BTreeSet;

use names::Names;

/// `advice` says where what is missing belongs. In it, `NEXT` is the folder of the coming release.
#[track_caller]
fn assert_none_missing(missing: impl IntoIterator<Item = String>, advice: &str) {
    let missing: BTreeSet<_> = missing.into_iter().collect();
    let list: String = missing.iter().map(|line| format!("\n{line}")).collect();
    let advice = advice.replace("NEXT", "ir-tests/compatibility/inputs/<the coming release>");
    assert!(missing.is_empty(), "ir-tests/compatibility lacks:\n{list}\n\n{advice}\n");
}

fn unnamed_items(library: &[syn::Item], client: &[syn::Item]) -> Vec<String> {
    let names = Names::new(library, client);
    let used = uses::named_by(client, &names);
    let items = names.public_items().into_iter();
    items.filter(|(item, _)| !used.contains(item)).map(|(_, path)| path).collect()
}

#[test]
fn every_public_item_is_named() {
    let client = source::read("ir-tests/compatibility/api/mod.rs");
    assert_none_missing(
        unnamed_items(&source::read("src/lib.rs"), &client),
        "Name each, with its type, in a file of ir-tests/compatibility/api. A method or field counts \
         as `Type::name`, or on a variable whose type is written, or on a chain of calls from one.",
    );
}

#[test]
fn the_search_follows_exports_macros_and_types() {
    let library = source::parse(
        "mod private {
            macro_rules! flags { ($($name:ident),*) => { pub enum Flag { $($name),* } }; }
            flags!(On, Off);
            pub struct Cat { pub name: u8, secret: u8 }
            pub struct Dog;
            pub struct Stray;
            impl Cat { pub fn name(&self) {} pub fn friend(&self) -> Box<Dog> {} pub(crate) fn nap() {} }
        }
        mod methods {
            impl crate::Dog { pub const LEGS: u8 = 4; pub fn name(&self) {} #[doc(hidden)] pub fn dig() {} }
        }
        pub use private::{Cat, Dog, Flag};
        pub trait Pet { fn feed(&self); fn wash(&self) {} }
        pub mod prelude { pub use crate::Cat; }
        #[doc(hidden)] pub mod unstable { pub fn hook() {} }",
    );
    let client = source::parse(
        "use irtool::*;
        fn pets(cat: &Cat, _: Dog) { _ = (cat.name, cat.friend().name(), Flag::On); }
        impl Pet for Mine { fn feed(&self) {} }",
    );
    let mut missing = unnamed_items(&library, &client);
    missing.sort();
    let expected = ["Cat::name", "Dog::LEGS", "Flag::Off", "Pet::wash", "prelude::Cat"];
    assert_eq!(missing, expected.map(|path| format!("irtool::{path}")));
}
