//! The built-in passes. Each uses only the public API, just as a plugin's would.

mod copy_prop;
mod cse;
mod dce;
mod dse;
mod early_cse;
mod fold;
mod globaldce;
mod inline;
mod libcalls;
mod licm;
mod load_elim;
mod loop_rotate;
mod mem2reg;
mod out_of_ssa;
mod partial_unroll;
mod pre;
mod preheaders;
mod print;
mod prune_eh;
mod scalarize;
mod sccp;
mod simplifycfg;
mod sroa;
mod superinst;
mod unroll;
mod verify;
