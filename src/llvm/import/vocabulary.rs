//! The one table of LLVM's attributes, flags, conventions, linkages and kinds of metadata, with what
//! becomes of each. It follows LLVM 22, and has the words that LLVM 14 to 21 write too.

/// The sets of words that LLVM keeps apart.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    /// A bare word on a symbol, a parameter or a call.
    Keyword,
    /// A bare word after an opcode.
    Flag,
    StringAttribute,
    Bundle,
    ModuleFlag,
    /// What is attached to an instruction or a symbol, and named metadata.
    Metadata,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Treatment {
    /// The IR says it too, or the lowering follows it.
    Kept,
    /// It only permits an optimization, or informs. The program does the same without it.
    Dropped,
    /// Dropped with a warning: the program computes the same, but lacks a check or a tool's support.
    Lost,
    /// A convention that we do not follow, so the caller and the callee must both be ours.
    Private,
    /// C's convention, but that the callee saves more registers. Only a definition is private.
    Preserving,
    Refused,
}

impl Kind {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Keyword | Self::StringAttribute => "attribute",
            Self::Flag => "flag",
            Self::Bundle => "operand bundle",
            Self::ModuleFlag => "module flag",
            Self::Metadata => "metadata",
        }
    }
}

/// `None` for a word that is not in the table.
#[inline(always)]
#[rustfmt::skip]
pub(super) fn treatment(kind: Kind, word: &str) -> Option<Treatment> {
    use Treatment::*;
    Some(match kind {
        Kind::Keyword => match word {
            // Linkage, visibility and placement.
            "private" | "internal" | "external" | "extern_weak" | "weak" | "weak_odr" | "linkonce"
            | "linkonce_odr" | "common" | "available_externally" | "appending" | "default" | "hidden"
            | "protected" | "section" | "align" | "comdat" | "addrspace" | "thread_local"
            | "ifunc" => Kept,
            "dso_local" | "dso_preemptable" | "dllimport" | "dllexport" | "unnamed_addr"
            | "local_unnamed_addr" | "externally_initialized" | "partition" | "code_model"
            | "personality" => Dropped,
            "gc" | "prefix" | "prologue" => Refused,

            // Calling conventions. On our targets, LLVM compiles the first group as C's.
            "ccc" | "fastcc" | "x86_64_sysvcc" | "x86_stdcallcc" | "x86_fastcallcc"
            | "x86_thiscallcc" => Kept,
            "coldcc" | "preserve_mostcc" | "preserve_allcc" | "cxx_fast_tlscc"
            | "aarch64_vector_pcs" | "aarch64_sve_vector_pcs" => Preserving,
            "cc" | "tailcc" | "preserve_nonecc" | "ghccc" | "anyregcc" | "graalcc" | "webkit_jscc"
            | "hhvmcc" | "hhvm_ccc" | "intel_ocl_bicc" | "cfguard_checkcc"
            | "aarch64_sme_preservemost_from_x0" | "aarch64_sme_preservemost_from_x1"
            | "aarch64_sme_preservemost_from_x2" | "arm_apcscc" | "arm_aapcscc" | "arm_aapcs_vfpcc"
            | "msp430_intrcc" | "avr_intrcc" | "avr_signalcc" | "m68k_rtdcc" | "riscv_vector_cc"
            | "riscv_vls_cc" | "ptx_kernel" | "ptx_device" | "spir_kernel" | "spir_func"
            | "amdgpu_vs" | "amdgpu_ls" | "amdgpu_hs" | "amdgpu_es" | "amdgpu_gs" | "amdgpu_ps"
            | "amdgpu_cs" | "amdgpu_cs_chain" | "amdgpu_cs_chain_preserve" | "amdgpu_kernel"
            | "amdgpu_gfx" | "amdgpu_gfx_whole_wave" | "cheriot_compartmentcallcc"
            | "cheriot_compartmentcalleecc" | "cheriot_librarycallcc" => Private,
            "win64cc" | "swiftcc" | "swifttailcc" | "x86_regcallcc" | "x86_vectorcallcc"
            | "x86_intrcc" => Refused,

            // Parameters and results.
            "signext" | "zeroext" | "byval" | "sret" | "alignstack" | "elementtype" => Kept,
            "noundef" | "nonnull" | "noalias" | "nocapture" | "captures" | "dereferenceable"
            | "dereferenceable_or_null" | "range" | "nofpclass" | "returned" | "immarg" | "noext"
            | "inreg" | "byref" | "writeonly" | "writable" | "initializes" | "dead_on_unwind"
            | "dead_on_return" | "allocalign" | "allocptr" => Dropped,
            "swiftself" | "swifterror" | "swiftasync" => Private,
            "inalloca" | "preallocated" | "nest" => Refused,

            // Functions and calls.
            "returns_twice" | "noreturn" | "cold" | "noinline" | "alwaysinline" | "inlinehint"
            | "memory" | "readnone" | "readonly" | "willreturn" | "nobuiltin" => Kept,
            "nounwind" | "uwtable" | "mustprogress" | "nofree" | "nosync" | "norecurse"
            | "nocallback" | "speculatable" | "argmemonly" | "inaccessiblememonly"
            | "inaccessiblemem_or_argmemonly" | "allockind" | "allocsize" | "builtin" | "hot"
            | "optnone" | "optsize" | "minsize" | "optdebug" | "optforfuzzing" | "nomerge"
            | "noduplicate" | "convergent" | "nodivergencesource" | "nocreateundeforpoison"
            | "null_pointer_is_valid" | "strictfp" | "noimplicitfloat" | "noredzone" | "nonlazybind"
            | "jumptable" | "vscale_range" | "nocf_check" | "noprofile" | "skipprofile"
            | "presplitcoroutine" | "coro_only_destroy_when_complete" | "coro_elide_safe"
            | "disable_sanitizer_instrumentation" | "nosanitize_bounds" | "nosanitize_coverage"
            | "no_sanitize_address" | "no_sanitize_hwaddress" | "sanitize_address_dyninit" => Dropped,
            "ssp" | "sspstrong" | "sspreq" | "safestack" | "shadowcallstack"
            | "speculative_load_hardening" | "fn_ret_thunk_extern" | "hybrid_patchable" | "naked"
            | "sanitize_address" | "sanitize_hwaddress" | "sanitize_memory" | "sanitize_memtag"
            | "sanitize_thread" | "sanitize_type" | "sanitize_numerical_stability"
            | "sanitize_realtime" | "sanitize_realtime_blocking" | "sanitize_alloc_token" => Lost,

            // Inline assembly, which is empty.
            "sideeffect" | "inteldialect" | "unwind" => Dropped,
            _ => return None,
        },
        // `volatile`, `atomic`, the orderings and the marks of tail calls are part of the syntax.
        Kind::Flag => match word {
            "nuw" | "nsw" | "nusw" | "inbounds" | "inrange" | "exact" | "disjoint" | "nneg"
            | "samesign" | "fast" | "nnan" | "ninf" | "nsz" | "arcp" | "contract" | "afn"
            | "reassoc" => Dropped,
            _ => return None,
        },
        Kind::StringAttribute => match word {
            "no-builtins" | "probe-stack" | "bss-section" | "data-section" | "rodata-section"
            | "relro-section" | "disable-tail-calls" => Kept,
            _ if word.starts_with("no-builtin-") => Kept,
            "target-cpu" | "target-features" | "tune-cpu" | "target-abi" | "fmv-features"
            | "min-legal-vector-width" | "prefer-vector-width" | "vector-function-abi-variant"
            | "frame-pointer" | "no-frame-pointer-elim" | "no-frame-pointer-elim-non-leaf"
            | "no-trapping-math" | "no-infs-fp-math" | "no-nans-fp-math" | "no-signed-zeros-fp-math"
            | "unsafe-fp-math" | "approx-func-fp-math" | "less-precise-fpmad" | "denormal-fp-math"
            | "denormal-fp-math-f32" | "correctly-rounded-divide-sqrt-fp-math"
            | "reciprocal-estimates" | "no-jump-tables" | "nooutline"
            | "no-inline-line-tables" | "no-realign-stack" | "stack-protector-buffer-size"
            | "stack-probe-size" | "no-stack-arg-probe" | "darwin-stkchk-strong-link"
            | "sign-return-address-key" | "alloc-family" | "alloc-variant-zeroed" | "modular-format"
            | "dontcall-error" | "dontcall-warn" | "warn-stack-size" | "thunk"
            | "function-inline-cost" | "function-inline-cost-multiplier" | "function-inline-threshold"
            | "profile-sample-accurate" | "use-sample-profile" | "sample-profile-suffix-elision-policy"
            | "coroutine.presplit" | "uniform-work-group-size" | "loader-replaceable"
            | "marked_for_windows_hot_patching" | "allow_direct_access_in_hot_patch_function" => Dropped,
            "stackrealign" | "split-stack" | "zero-call-used-regs" | "trap-func-name"
            | "patchable-function" | "patchable-function-entry" | "patchable-function-prefix"
            | "patchable-function-entry-section" | "fentry-call" | "function-instrument"
            | "xray-instruction-threshold" | "instrument-function-entry-inlined"
            | "instrument-function-exit-inlined" | "sign-return-address" | "branch-target-enforcement"
            | "branch-protection-pauth-lr" | "guarded-control-stack" | "ptrauth-calls"
            | "ptrauth-returns" | "ptrauth-auth-traps" | "ptrauth-indirect-gotos"
            | "implicit-section-name" => Lost,
            "no_caller_saved_registers" => Preserving,
            "no_callee_saved_registers" | "use-soft-float" => Private,
            // The program would miss the calls of its own hooks.
            "instrument-function-entry" | "instrument-function-exit" => Refused,
            _ => return None,
        },
        Kind::Bundle => match word {
            "align" | "convergencectrl" | "funclet" => Dropped,
            "deopt" | "gc-live" | "gc-transition" | "kcfi" | "cfguardtarget"
            | "deactivation-symbol" => Lost,
            "preallocated" | "ptrauth" | "clang.arc.attachedcall" => Refused,
            _ => return None,
        },
        Kind::ModuleFlag => match word {
            "wchar_size" | "min_enum_size" | "PIC Level" | "PIE Level" | "Code Model"
            | "Large Data Threshold" | "RtLibUseGOT" | "direct-access-external-data"
            | "SemanticInterposition" | "uwtable" | "frame-pointer" | "target-abi" | "SDK Version"
            | "MaxTLSAlign" | "SkipRaxSetup" | "NumRegisterParameters" | "Dwarf Version" | "DWARF64"
            | "CodeView" | "Debug Info Version" | "debug-info-assignment-tracking" | "ThinLTO"
            | "UnifiedLTO" | "EnableSplitLTOUnit" | "LTOPostLink" | "Virtual Function Elim"
            | "StrictVTablePointers" | "StrictVTablePointersRequirement" | "ProfileSummary"
            | "CSProfileSummary" | "CG Profile" | "openmp" | "stack-protector-guard"
            | "stack-protector-guard-reg" | "stack-protector-guard-offset"
            | "stack-protector-guard-symbol" | "CFI Canonical Jump Tables" | "cfi-normalize-integers"
            | "kcfi-offset" | "sign-return-address-all" | "sign-return-address-with-bkey"
            | "nosanitize_address" | "nosanitize_hwaddress" | "nosanitize_memory"
            | "nosanitize_thread" | "probe-stack" | "stack-probe-size" => Dropped,
            "cf-protection-branch" | "cf-protection-return" | "branch-target-enforcement"
            | "branch-protection-pauth-lr" | "guarded-control-stack" | "sign-return-address"
            | "ptrauth-elf-got" | "ptrauth-sign-personality" | "kcfi" | "Cross-DSO CFI" | "cfguard"
            | "ehcontguard" | "function_return_thunk_extern" | "indirect_branch_cs_prefix"
            | "override-stack-alignment" => Lost,
            _ => return None,
        },
        Kind::Metadata => match word {
            "dbg" | "prof" | "irtool.annotations" | "llvm.module.flags" => Kept,
            "tbaa" | "tbaa.struct" | "alias.scope" | "noalias" | "noalias.addrspace" | "range"
            | "nonnull" | "noundef" | "nofpclass" | "nofree" | "captures" | "align"
            | "dereferenceable" | "dereferenceable_or_null" | "invariant.load" | "invariant.group"
            | "fpmath" | "nontemporal" | "mmra" | "unpredictable" | "make.implicit" | "irr_loop"
            | "llvm.loop" | "llvm.access.group" | "llvm.mem.parallel_loop_access"
            | "llvm.preserve.access.index" | "callees" | "callee_type" | "callback" | "callsite"
            | "memprof" | "heapallocsite" | "alloc_token" | "inline_history" | "type"
            | "vcall_visibility" | "section_prefix" | "absolute_symbol" | "associated" | "exclude"
            | "implicit.ref" | "annotation" | "srcloc" | "DIAssignID" | "PGOFuncName" | "PGOName"
            | "nosanitize" | "coro.outside.frame" | "llvm.ident" | "llvm.commandline" | "llvm.dbg.cu"
            | "llvm.errno.tbaa" | "llvm.asan.globals" | "llvm.embedded.objects"
            | "llvm.pseudo_probe_desc" => Dropped,
            "func_sanitize" | "kcfi_type" | "pcsections" | "llvm.gcov" | "llvm.linker.options"
            | "llvm.dependent-libraries" => Lost,
            _ => return None,
        },
    })
}
