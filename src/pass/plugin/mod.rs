//! Passes in shared libraries: see `docs/plugin-abi.md`.
//!
//! A plugin has its own copy of this crate, perhaps an older one from another compiler. So nothing
//! crosses the boundary but bytes: the [`host`] sends a request, and the [`guest`] one reply. Before
//! that it may [ask for the symbols](lazy_symbols).

mod bits;
mod bytes;
mod columns;
pub(super) mod debug_info;
mod decode;
mod dialect;
mod edits;
mod encode;
mod guest;
pub(super) mod host;
mod lazy_symbols;
pub(crate) mod library;
mod records;
mod remarks;
mod spare;
#[cfg(test)]
mod tests;
mod wire;
mod x87;

use std::ffi::c_void;

use crate::Result;
use crate::ir::Module;
use dialect::Dialect;
use wire::Version;

/// Takes a plugin's reply. The bytes are only borrowed.
pub type Receiver = unsafe extern "C" fn(context: *mut c_void, reply: *const u8, len: usize);

/// The host, as a plugin sees it during one call.
pub struct Caller {
    receiver: Receiver,
    context: *mut c_void,
}

// SAFETY: only `WantsSymbols` may come from another thread, and a host that has said `DeclareLater` expects that.
unsafe impl Sync for Caller {}

impl Caller {
    /// # Safety
    ///
    /// `receiver` takes `context` for as long as this lives.
    pub unsafe fn new(receiver: Receiver, context: *mut c_void) -> Self {
        Self { receiver, context }
    }

    fn send(&self, message: &[u8]) {
        // SAFETY: as `new` was promised, and the receiver only borrows the bytes.
        unsafe { (self.receiver)(self.context, message.as_ptr(), message.len()) }
    }
}

/// Makes this crate, a `cdylib`, a plugin. It offers every pass that the crate
/// [registers](crate::register_pass), under the name of its package.
///
/// ```standalone_crate
/// use irtool::prelude::*;
///
/// irtool::export_plugin!();
///
/// struct CountBlocks;
///
/// register_pass!(function "count-blocks", "Counts the blocks, for -stats", CountBlocks);
///
/// impl FunctionPass for CountBlocks {
///     fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
///         cx.count("blocks", func.blocks().count());
///         Ok(())
///     }
/// }
/// ```
///
/// It can also put passes, with their parameters, at [points](crate::pass::Point) of the presets. Then
/// `-O2 -load-pass-plugin=…` alone runs them:
///
/// ```standalone_crate
/// use irtool::pass::Point;
///
/// irtool::export_plugin!(Point::AfterLoops => "unswitch<limit=50>", Point::End => "count-blocks");
/// ```
#[macro_export]
macro_rules! export_plugin {
    ($($point:expr => $pass:expr),* $(,)?) => {
        const _: () = {
            #[unsafe(no_mangle)]
            extern "C" fn irtool_plugin_version() -> u32 {
                $crate::pass::__plugin::VERSION
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn irtool_plugin_call(
                request: *const u8,
                len: usize,
                receiver: $crate::pass::__plugin::Receiver,
                context: *mut ::std::ffi::c_void,
            ) {
                // SAFETY: the ABI has the host lend `len` bytes for the time of the call.
                let request = unsafe { ::std::slice::from_raw_parts(request, len) };
                let name = ::std::env!("CARGO_PKG_NAME");
                // SAFETY: the ABI has `receiver` take its own `context` until this call returns.
                let host = unsafe { $crate::pass::__plugin::Caller::new(receiver, context) };
                $crate::pass::__plugin::answer(name, &[$(($point, $pass)),*], request, &host);
            }
        };
    };
}

/// A whole module, as a plugin of this release gets it.
pub fn to_wire(module: &Module) -> Vec<u8> {
    encode_in(module, Dialect::quickest())
}

/// A whole module in records, with as much as that `version` can hold. Panics if there is no such version.
pub fn to_wire_at(module: &Module, version: u32) -> Vec<u8> {
    encode_in(module, Dialect::ours(Version::new(version).expect("the version exists")))
}

fn encode_in(module: &Module, dialect: &Dialect) -> Vec<u8> {
    let bodies = module.functions().map(|(symbol, func)| (symbol, encode::function(func, dialect)));
    let bodies = Vec::from_iter(bodies);
    let mut extensions = encode::symbol_extensions(module.symbols(), dialect);
    extensions.extend(dialect.layout());
    wire::to_extended(dialect.version, &encode::module(module, &bodies, dialect), &extensions)
}

/// Decodes and verifies a module of any version, as the host does with one that a plugin sends.
pub fn from_wire(bytes: &[u8]) -> Result<Module> {
    let module = decode_any(bytes)?;
    module.verify().map(|()| module)
}

/// There is no header, but only the first version has nothing after the module.
fn decode_any(bytes: &[u8]) -> std::result::Result<Module, wire::Fault> {
    let read = |version| wire::from_extended(version, bytes).map(|sent| (version, sent));
    let (version, (sent, extensions)) = read(Version::NEWEST).or_else(|_| read(Version::FIRST))?;
    decode::module(Dialect::of_request(version, &extensions), &sent, &extensions)
}

/// What [`export_plugin!`] expands to.
pub mod exported {
    pub use super::guest::answer;
    pub use super::wire::VERSION;
    pub use super::{Caller, Receiver};
}
