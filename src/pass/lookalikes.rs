//! What becomes of the names that people bring from LLVM and from textbooks.

/// How a name from elsewhere relates to our passes.
#[derive(Clone, Copy)]
pub(super) enum Lookalike {
    /// LLVM's name for this pass.
    Alias(&'static str),
    /// This pipeline does the most of it. It runs, and a note says so.
    Nearest(&'static str),
    /// There is nothing to do, for this reason.
    Needless(&'static str),
    /// Another word for this pass, which is answered with a suggestion.
    Synonym(&'static str),
    /// No pass is like it, and this is what to use.
    Missing(&'static str),
}

pub(super) fn lookalike(name: &str) -> Option<Lookalike> {
    use Lookalike::*;
    Some(match name {
        "instsimplify" => Alias("fold"),
        "adce" => Alias("dce"),
        "scalarizer" => Alias("scalarize"),

        "gvn" | "newgvn" => Nearest("cse"),
        "instcombine" | "aggressive-instcombine" | "reassociate" => Nearest("fold"),
        "correlated-propagation" | "constraint-elimination" => Nearest("early-cse,correlate"),
        "bdce" => Nearest("dce"),
        "ipsccp" => Nearest("sccp"),
        "memcpyopt" => Nearest("move-elim,load-elim,dse"),
        "jump-threading" | "dfa-jump-threading" | "flatten-cfg" | "flattencfg" => {
            Nearest("simplifycfg")
        }
        "loop-simplify" => Nearest("preheaders"),
        "loop-simplifycfg" => Nearest("simplifycfg<no-thread;no-select>"),
        "loop-instsimplify" => Nearest("fold"),
        "loop-unroll" | "loop-unroll-full" => Nearest("loop-rotate,unroll"),
        "reg2mem" => Nearest("out-of-ssa"),
        "always-inline" => Nearest("inline<threshold=0>"),
        "loop-vectorize" => Nearest("loop-rotate,vectorize"),
        "simple-loop-unswitch" => Nearest("loop-unswitch"),
        "loop-reduce" => Nearest("indvars"),
        "globalopt" => Nearest("ipconst,globaldce"),
        "strip-dead-prototypes" => Nearest("globaldce"),
        "function-attrs" | "inferattrs" => Nearest("prune-eh,libcalls,infer-effects"),
        "print-callgraph" => Nearest("print<callgraph>"),
        "print-cfg-sccs" => Nearest("print<loops>"),
        "lint" => Nearest("verify"),

        "lcssa" => Needless("`transform::repair_ssa` adds the phis that an edit needs"),
        "instnamer" => Needless("`func.labels()` names every value"),
        "require" | "invalidate" => {
            Needless("analyses are computed on demand, and edits drop them")
        }
        "lower-expect" => Needless("the importer has made branch weights"),

        "folding" | "const-fold" | "constfold" | "constant-folding" | "constprop" => {
            Synonym("fold")
        }
        "ssa-destruction" | "ssa-destruct" | "unssa" | "from-ssa" | "phi-elim" => {
            Synonym("out-of-ssa")
        }
        "copy-propagation" | "copyprop" | "copy-elim" => Synonym("copy-prop"),
        "ssa" | "to-ssa" | "ssa-construction" | "promote" => Synonym("mem2reg"),
        "superinstructions" | "superinstruction" | "superinst-select" | "fuse" => {
            Synonym("superinst")
        }
        "dead-code-elimination" | "deadcode" => Synonym("dce"),
        "value-numbering" | "common-subexpression-elimination" => Synonym("cse"),

        "dot-cfg" | "dot-cfg-only" | "view-cfg" | "view-cfg-only" => {
            Missing("`-emit=dot` draws the control flow")
        }
        "dot-dom" | "dot-dom-only" | "view-dom" => {
            Missing("`-report=out.html` draws the dominator tree")
        }
        "dot-callgraph" => Missing("`print<callgraph>` lists the calls"),
        "tailcallelim" => Missing(
            "a `tail_call`, or C's `musttail`, takes no stack; in an object, `-O2` makes jumps of other last calls too",
        ),
        "deadargelim" | "argpromotion" => {
            Missing("the example plugin `dead-args` changes signatures")
        }
        "asan" | "bounds-checking" => Missing("the example plugin `bounds-check` checks accesses"),
        "break-crit-edges" => Missing("a pass calls `transform::split_critical_edges`"),
        "lower-switch" | "lowerswitch" | "mergereturn" => {
            Missing("a pass takes any terminator: `func.successors(block)` lists its targets")
        }
        "slp-vectorizer" => Missing("`vectorize` takes loops; vectors that are in the input stay"),
        "loop-deletion" => Missing("a loop may be endless, so it stays; `dce` empties it"),
        "aa-eval" => Missing("a pass asks `func.aliases()`"),
        "instcount" => Missing("`-stats` shows the counters, and `-report=out.html` the sizes"),
        _ => return None,
    })
}
