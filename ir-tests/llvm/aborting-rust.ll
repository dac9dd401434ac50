; A whole Rust program that cannot raise an exception keeps the landing pads of its libraries.
; RUN: irtool %s -run -engine=interp | FileCheck %s
; RUN: irtool %s -run -engine=native | FileCheck %s

@text = constant [5 x i8] c"fine\00"
declare i32 @puts(ptr)

declare i32 @rust_eh_personality(...)

; It also keeps functions that nothing calls, which may be of a kind that has no lowering.
@formatters = private constant [1 x ptr] [ptr @_RNvC4core5debug]
define internal void @_RNvC4core5debug() {
  call void @_RNvC4core5print(ppc_fp128 undef)
  ret void
}
define internal void @_RNvC4core5print(ppc_fp128 %x) {
  ret void
}

; CHECK: fine
define i32 @main() personality ptr @rust_eh_personality {
start:
  %count = invoke i32 @puts(ptr @text) nounwind to label %done unwind label %cleanup
done:
  ret i32 0
cleanup:
  %state = phi i32 [ 1, %start ]
  %exception = landingpad { ptr, i32 } cleanup filter [0 x ptr] zeroinitializer
  resume { ptr, i32 } %exception
}
