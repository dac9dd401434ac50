//! The built-in passes. Each uses only the public API, just as a plugin's would.

mod copy_prop;
mod cse;
mod dce;
mod fold;
mod mem2reg;
mod out_of_ssa;
mod print;
mod superinst;
mod verify;
