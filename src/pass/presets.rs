//! The pipelines behind `default<…>` and the `-O` options.

/// A place in every `default<…>` pipeline, at which a plugin can [put a pass](crate::export_plugin).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Point {
    /// Before any pass. Variables are still in stack slots.
    Start,
    /// After a first clean-up, with the calls as they were written.
    BeforeInlining,
    /// After inlining and another clean-up.
    BeforeLoops,
    /// After loops have been rotated and their invariants hoisted. Vectorizing, unrolling and a last clean-up follow.
    AfterLoops,
    /// After every pass.
    End,
}

impl Point {
    /// In their order, each with its word on the wire.
    pub(super) const ALL: [(Self, &str); 5] = [
        (Self::Start, "start"),
        (Self::BeforeInlining, "before_inlining"),
        (Self::BeforeLoops, "before_loops"),
        (Self::AfterLoops, "after_loops"),
        (Self::End, "end"),
    ];
}

/// The passes that follow each of [`Point::ALL`].
pub(super) fn default_pipeline(level: &str) -> Option<[&'static str; 5]> {
    match level {
        "O0" => Some([""; 5]),
        "O1" => Some(["sroa,fold,libcalls,simplifycfg<no-thread>", "cse", "", "dce", ""]),
        "O2" | "O3" | "Os" | "Oz" => Some([
            // What precedes `globaldce` is done for each function of LLVM IR as it is read.
            "sroa,fold,simplifycfg<no-thread;no-select>,globaldce,prune-eh",
            // With `-run`, what follows `switch-tables` can wait until a function is called.
            "inline<drop-unused>,globaldce,ipconst,infer-effects,switch-tables,sroa,fold,libcalls,cse,correlate,simplifycfg,move-elim",
            // Another `cse`, `correlate` and `simplifycfg` would add 5% to the time, and save 0.4% of the instructions that run.
            "loop-rotate,unroll,licm,promote-scalars,load-elim,copy-prop,loop-unswitch",
            "loop-idiom,vectorize,partial-unroll,fold,indvars,dse,dce,simplifycfg<no-thread>",
            "",
        ]),
        _ => None,
    }
}
