//! Names that stand for other passes.

/// The pipelines behind `default<…>` and the `-O` options.
pub(super) fn default_pipeline(level: &str) -> Option<&'static str> {
    match level {
        "O0" => Some(""),
        "O1" => Some("sroa,fold,libcalls,simplifycfg<no-thread>,cse,dce"),
        "O2" | "O3" | "Os" | "Oz" => Some(concat!(
            // With `-run`, this part is done for every function, and the rest only for those that run.
            "prune-eh,sroa,fold,libcalls,simplifycfg<no-thread;no-select>,inline,globaldce,",
            "sroa,fold,cse,simplifycfg,loop-rotate,unroll,licm,load-elim,copy-prop,partial-unroll,",
            "fold,cse,dse,dce,simplifycfg<no-thread>"
        )),
        _ => None,
    }
}

/// How a name from elsewhere relates to one of our passes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Likeness {
    /// LLVM's name for the same thing.
    Alias,
    /// An LLVM pass that does more. Ours runs, and says so.
    Nearest,
    /// Another word for it, which is answered with a suggestion.
    Synonym,
}

pub(super) fn lookalike(name: &str) -> Option<(&'static str, Likeness)> {
    use Likeness::*;
    Some(match name {
        "early-cse" => ("cse", Alias),
        "instsimplify" => ("fold", Alias),
        "adce" => ("dce", Alias),
        "scalarizer" => ("scalarize", Alias),
        "gvn" | "newgvn" => ("cse", Nearest),
        "instcombine" => ("fold", Nearest),
        "folding" | "const-fold" | "constfold" | "constant-folding" | "constprop" => {
            ("fold", Synonym)
        }
        "ssa-destruction" | "ssa-destruct" | "unssa" | "from-ssa" | "phi-elim" | "reg2mem" => {
            ("out-of-ssa", Synonym)
        }
        "copy-propagation" | "copyprop" | "copy-elim" => ("copy-prop", Synonym),
        "ssa" | "to-ssa" | "ssa-construction" | "promote" => ("mem2reg", Synonym),
        "superinstructions" | "superinstruction" | "superinst-select" | "fuse" => {
            ("superinst", Synonym)
        }
        "loop-unroll" | "loop-unroll-full" => ("unroll", Synonym),
        "jump-threading" => ("simplifycfg", Synonym),
        "dead-code-elimination" | "deadcode" => ("dce", Synonym),
        "value-numbering" | "common-subexpression-elimination" => ("cse", Synonym),
        _ => return None,
    })
}
