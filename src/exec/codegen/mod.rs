//! The backend: one function's IR to position-independent machine code.
//!
//! ```text
//! prepare → layout → lower → regalloc2 → steps → emit
//! ```
//!
//! It knows nothing of where the code will live, or whether the function is a trace.
//!
//! One folder is compiled as `target`, and each has the same files and exports the same names:
//!
//! | File | Supplies |
//! |---|---|
//! | `registers` | The registers and their roles |
//! | `inst` | Its instructions and conditions |
//! | `lower` | The methods of `Lower` that choose instructions, and `Address` |
//! | `emit`, `frame` | The methods of `Emitter` that write them, and that make and leave the frame |
//! | `jump` | What depends on where it is: jumps, padding, relocations |
//! | `abi`, `glue` | The structures and the hand-written code between Rust, C and compiled functions |
//! | `disassemble`, `elf` | What listings and objects need |

mod assembler;
mod call_plan;
mod code;
mod emit;
mod frame;
mod inst;
mod layout;
mod listing;
mod lower;
mod prepare;
mod select;
mod source;
mod steps;
mod switch;
mod vcode;

#[cfg_attr(target_arch = "x86_64", path = "x64/mod.rs")]
#[cfg_attr(target_arch = "aarch64", path = "a64/mod.rs")]
pub(super) mod target;

pub(super) use call_plan::CallPlan;
pub use call_plan::{Convention, Location};
pub(super) use code::{Code, Helper, Note, Reference, Relocation, TrapSite};
pub(super) use layout::Layout;
pub(super) use listing::listing;

use crate::ir::{Function, Symbols};
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub(crate) struct Options {
    /// Whether the code runs without an engine: it checks no stack, and a trap ends the process.
    pub standalone: bool,
    /// Whether to do without the extensions of the host's CPU.
    pub baseline_cpu: bool,
    /// Whether to fill [`Code::notes`], for a listing.
    pub notes: bool,
}

/// Compiles a valid function in any form.
pub(super) fn compile(mut func: Function, symbols: &Symbols, options: Options) -> Result<Code> {
    prepare::prepare(&mut func);
    let layout = Layout::new(&func);
    let (code, needs) = lower::lower(&func, symbols, &layout, options);
    let emit = |allocation: &_| emit::emit(&func, symbols, &code, allocation, needs, options);
    let fits = |code: Code| match code.bytes.len() <= target::MAX_CODE {
        true => Ok(code),
        false => Err(Error::new(format!("its code exceeds {} MiB", target::MAX_CODE >> 20))),
    };
    let outcome = code.allocate(&needs, emit).and_then(fits);
    outcome.map_err(|error| error.context(format!("cannot compile `@{}`", func.name())))
}
