//! The backend: one function's IR to position-independent machine code, for any target on any host.
//!
//! ```text
//! prepare → layout → checked → spill → legalize → lower → regalloc → steps → emit
//! ```
//!
//! It knows nothing of where the code will live, or whether the function is a trace.
//!
//! The stages are generic over a [`Target`], which `x64` and `a64` implement. A [`Machine`] is the value
//! that chooses one.

// An arm for "all others" would choose an instruction for an opcode or a type that it has never seen.
#![deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

mod a64;
mod assembler;
mod call_plan;
mod cfi;
#[allow(clippy::wildcard_enum_match_arm, reason = "it chooses no instruction")]
mod checked;
mod code;
mod emit;
mod frame;
mod handlers;
mod inst;
#[allow(clippy::wildcard_enum_match_arm, reason = "it chooses no instruction")]
mod layout;
mod lines;
mod listing;
mod lower;
mod machine;
mod operation;
#[allow(clippy::wildcard_enum_match_arm, reason = "it chooses no instruction")]
mod prepare;
#[allow(clippy::wildcard_enum_match_arm, reason = "it chooses no instruction")]
mod regalloc;
pub(super) mod room;
mod select;
mod shrink_wrap;
#[allow(clippy::wildcard_enum_match_arm, reason = "it chooses no instruction")]
mod sibling_calls;
mod source;
#[allow(clippy::wildcard_enum_match_arm, reason = "it chooses no instruction")]
mod spill;
pub(super) mod stack;
mod steps;
mod switch;
mod target;
pub(super) mod va_list;
mod vcode;
mod vector;
mod x64;

pub(super) use a64::A64;
pub(super) use call_plan::CallPlan;
pub use call_plan::{Convention, Location};
pub(super) use cfi::{Cfi, Described, EhFrame};
pub(super) use code::{Code, Helper, Note, Reference, Relocation, ReturnPoint, TrapSite};
pub(super) use handlers::HandlerTable;
pub(super) use layout::Layout;
pub(super) use lines::{Line, line_table};
pub(super) use machine::Machine;
#[cfg_attr(not(backend), allow(unused_imports, reason = "no code is installed"))]
pub(super) use machine::{HOST_CODE_ALIGN, relocate};
pub(super) use spill::spill_long_lived;
pub(super) use x64::X64;

use crate::ir::{Function, Symbols, x87};
use crate::{Error, Result};
use emit::Emitter;
use lower::Lower;
use target::{Emit, Select, Target};

#[derive(Clone, Copy)]
pub(crate) struct Options {
    pub machine: Machine,
    /// Whether the code runs without an engine: it checks no stack, and a trap ends the process.
    pub standalone: bool,
    /// Whether to fill [`Code::notes`], for a listing.
    pub notes: bool,
    /// Whether to fill [`Code::lines`], for a debugger.
    pub lines: bool,
    /// Whether every frame is to be in the chain that a profiler follows.
    pub frame_pointer: bool,
    pub sibling_calls: bool,
}

impl Options {
    /// For code that an engine runs in this process.
    pub fn for_engine(baseline_cpu: bool) -> Self {
        Self {
            machine: Machine::host(baseline_cpu),
            standalone: false,
            notes: false,
            lines: false,
            frame_pointer: false,
            sibling_calls: false,
        }
    }
}

/// Compiles a valid function in any form.
pub(super) fn compile(mut func: Function, symbols: &Symbols, options: Options) -> Result<Code> {
    if let Machine::A64(_) = options.machine {
        x87::check_unused(&func, symbols)?;
    }
    prepare::prepare(&mut func, symbols, options);
    let layout = Layout::new(&func);
    checked::pair_with_results(&mut func, &layout);
    spill::spill_prepared(&mut func, &layout.order);
    vector::legalize(&mut func, symbols, options.machine);
    let outcome = match options.machine {
        Machine::X64(target) => compile_prepared(target, &func, &layout, symbols, options),
        Machine::A64(target) => compile_prepared(target, &func, &layout, symbols, options),
    };
    outcome.map_err(|error| error.context(format!("cannot compile `@{}`", func.name())))
}

fn compile_prepared<T: Target>(
    target: T,
    func: &Function,
    layout: &Layout,
    symbols: &Symbols,
    options: Options,
) -> Result<Code>
where
    for<'a> Lower<'a, T>: Select<T>,
    for<'a> Emitter<'a, T>: Emit<T>,
{
    let (mut selected, needs) = lower::lower(target, func, symbols, layout, options);
    shrink_wrap::plan(&mut selected, &needs);
    let allocation = selected.allocate(&needs);
    let code = emit::emit::<T>(func, symbols, &selected, &allocation, needs, options);
    if code.bytes.len() > T::MAX_CODE {
        return Err(Error::new(format!("its code exceeds {} MiB", T::MAX_CODE >> 20)));
    }
    Ok(code)
}
