" Syntax highlighting for irtool's IR.

if exists('b:current_syntax')
  finish
endif

syntax iskeyword @,48-57,_,.,$

syntax keyword irtoolOpcode add alloca and ashr atomicrmw barrier bitcast bitmask blend br br_fcmp
syntax keyword irtoolOpcode br_icmp br_step bswap call caller_stack ceil cmpxchg copy ctlz ctpop cttz
syntax keyword irtoolOpcode dot extract fabs fadd fcmp fdiv fence floor fma fmax fmin fmul fneg fpext
syntax keyword irtoolOpcode fptosi fptoui fptrunc frame_address fsub ftrunc icmp insert inttoptr invoke
syntax keyword irtoolOpcode jump lifetime_end lifetime_start load load_at lshr memcpy memset mul muladd
syntax keyword irtoolOpcode narrow or phi ptradd ptrtoint reduce resume ret return_address rint rotl
syntax keyword irtoolOpcode rotr sad sadd_overflow sadd_sat sdiv select sext shl shuffle sitofp smax
syntax keyword irtoolOpcode smin smul_overflow smulh splat sqrt srem ssub_overflow ssub_sat stackrestore
syntax keyword irtoolOpcode stacksave store store_at sub switch swizzle tail_call thread_address trap
syntax keyword irtoolOpcode trunc uadd_overflow uadd_sat uavg udiv uitofp umax umin umul_overflow umulh
syntax keyword irtoolOpcode unreachable urem usub_overflow usub_sat va_start vector widen x87 xor zext
syntax keyword irtoolType i1 i8 i16 i32 i64 f32 f64 ptr i8x16 i16x8 i32x4 i64x2 f32x4 f64x2 void
syntax keyword irtoolKeyword func extern global const internal weak constructor destructor
syntax keyword irtoolModifier nonssa align zero to signext zeroext sret byval volatile atomic personality
syntax keyword irtoolModifier catch filter cleanup returns_twice noreturn nounwind noinline inline
syntax keyword irtoolModifier always_inline cold readonly readnone abi_x86_64 abi_aarch64 abi_apple eq ne
syntax keyword irtoolModifier slt sle sgt sge ult ule ugt uge oeq one olt ole ogt oge ord uno ueq une
syntax keyword irtoolConstant true false null inf nan

syntax match irtoolNumber /-\?\<\(0x\x\+\|\d[0-9.]*\([eE][-+]\?\d\+\)\?\)\>/
syntax region irtoolString start=/"/ skip=/\\./ end=/"/ oneline
syntax match irtoolRegister /%\(\k\+\|"\([^"\\]\|\\.\)*"\)/
syntax match irtoolSymbol /@\(\k\+\|"\([^"\\]\|\\.\)*"\)/
syntax match irtoolLabel /^\s*\(\k\+\|"\([^"\\]\|\\.\)*"\):/
syntax match irtoolHint /!\k\+/
syntax match irtoolComment /;.*$/ contains=irtoolDirective
syntax match irtoolDirective /\<\(RUN\|XFAIL\|CHECK[A-Z0-9-]*\):/ contained

highlight default link irtoolOpcode Statement
highlight default link irtoolType Type
highlight default link irtoolKeyword Keyword
highlight default link irtoolModifier StorageClass
highlight default link irtoolConstant Constant
highlight default link irtoolNumber Number
highlight default link irtoolString String
highlight default link irtoolRegister Identifier
highlight default link irtoolSymbol Function
highlight default link irtoolLabel Label
highlight default link irtoolHint PreProc
highlight default link irtoolComment Comment
highlight default link irtoolDirective SpecialComment

let b:current_syntax = 'irtool'
