//! The intermediate representation: modules, functions, operations and what they compute.
//!
//! A [`Module`] holds [`Function`]s and [`Global`]s, each named by a [`Symbol`]. A function is a
//! list of [`Block`]s, a block a list of [`Inst`]s, and an instruction an [`Op`] applied to
//! [`Value`]s. These four ids are small `Copy` handles; the function answers questions about them.

mod builder;
mod cond;
mod eval;
mod function;
mod global;
mod id;
mod link;
mod module;
mod op;
mod shape;
mod signature;
mod symbols;
mod types;
mod verify;

pub use builder::{Builder, IntoValue};
pub use cond::{FloatCond, IntCond};
pub use eval::Trap;
pub use function::{Form, Function, Labels, Position, ValueKind};
pub use global::{Datum, Global};
pub use id::{Block, Id, IdMap, IdSet, Inst, SignatureId, Symbol, Value};
pub use module::Module;
pub use op::{Access, Effects, Op, Rmw};
pub use signature::{Attrs, Param, Passing, Signature};
pub use symbols::{Declaration, Linkage, Symbols};
pub use types::{Constant, Type};

pub(crate) use function::DependsOn;
pub(crate) use id::define_id;
pub(crate) use shape::{Class, Layout, Shape, Slot};

/// Defines an enum whose variants each have one word in the text form.
macro_rules! words {
    ($(#[$doc:meta])* pub enum $name:ident { $($(#[$about:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$about])* $variant,)*
        }

        impl $name {
            /// Every variant.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The word in the text form.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }

            /// The variant that a word in the text form stands for.
            pub fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($word => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                out.write_str(self.name())
            }
        }
    };
}
use words;
