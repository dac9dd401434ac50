//! The intermediate representation: modules, functions, operations and what they compute.
//!
//! A [`Module`] holds [`Function`]s and [`Global`]s, each named by a [`Symbol`]. A function is a
//! list of [`Block`]s, a block a list of [`Inst`]s, and an instruction an [`Op`] applied to
//! [`Value`]s. These four ids are small `Copy` handles; the function answers questions about them.
//!
//! ```
//! use irtool::prelude::*;
//!
//! let mut func = Function::new("next", Signature::new(&[Type::I32], &[Type::I32]));
//! let x = func.params()[0];
//! let sum = func.append(func.entry()).binary(Op::Add, x, 1);
//! func.append(func.entry()).ret(&[sum]);
//!
//! let Some((Op::Add, &[_, step])) = func.def_view(sum) else { panic!() };
//! assert_eq!(func.as_int(step), Some(1));
//! assert_eq!(func.use_count(x), 1);
//!
//! let mut module = Module::new();
//! module.define_function(func)?;
//! module.verify()?;
//! # Ok::<(), irtool::Error>(())
//! ```

mod alias;
pub(crate) mod assembly;
mod builder;
mod cond;
mod debug_info;
mod eval;
mod extension;
mod facts;
mod files;
#[cfg(any(feature = "exec", feature = "llvm"))]
pub(crate) mod foreign;
mod function;
mod global;
mod hooks;
mod id;
mod link;
mod module;
mod op;
mod op_numbers;
mod position;
mod shape;
mod signature;
mod symbols;
mod tail_call;
mod trace_hints;
mod types;
mod vector;
mod verify;
pub(crate) mod weights;
#[cfg(any(feature = "exec", feature = "llvm"))]
pub(crate) mod whole_program;
pub(crate) mod x87;

pub use builder::{Builder, IntoValue};
pub use cond::{FloatCond, IntCond};
pub use debug_info::Inlining;
pub use eval::Trap;
pub use extension::Annotation;
pub use function::{Clause, Form, Function, Handlers, Hints, Labels, ValueKind};
pub use global::{Datum, Global};
pub use id::{Block, Id, IdMap, IdSet, Inst, SignatureId, Symbol, Value};
#[cfg(feature = "llvm")]
pub(crate) use link::call_by_address;
pub use module::Module;
pub use op::{Access, Effects, Op, Rmw};
pub use position::Position;
pub use signature::{Attrs, Param, Passing, Signature};
pub use symbols::{Declaration, Linkage, Symbols};
pub use trace_hints::TraceHint;
pub use types::{Constant, Type};
pub use vector::{Narrowing, Reduction, Widening};
pub use x87::X87;

#[cfg(feature = "exec")]
pub(crate) use alias::Alias;
#[cfg(any(feature = "exec", feature = "llvm"))]
pub(crate) use debug_info::SubprogramKey;
pub(crate) use debug_info::{DebugInfo, InlinedCall, Subprogram};
pub(crate) use extension::{Argument, Extension, Extensions, Importance};
pub(crate) use facts::Visibility;
pub(crate) use files::{Files, path_in};
pub(crate) use function::{
    Change, Columns, DependsOn, ENTRY_NOT_FIRST, Numbering, Numbers, Rows, STRAY_ID,
};
pub(crate) use hooks::{Hook, HookSection, Priority};
pub(crate) use id::{define_id, those};
pub(crate) use op_numbers::Field;
#[cfg(all(test, feature = "prove"))]
pub(crate) use shape::Slot;
pub(crate) use shape::{Class, Layout, Shape};
pub(crate) use vector::Lanes;
#[cfg(feature = "llvm")]
pub(crate) use verify::check_align;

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
