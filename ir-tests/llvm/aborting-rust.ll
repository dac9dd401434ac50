; A whole Rust program that cannot raise an exception keeps the landing pads of its libraries.
; RUN: irtool %s -run -engine=interp | FileCheck %s
; RUN: irtool %s -run -engine=native | FileCheck %s

@text = constant [5 x i8] c"fine\00"
declare i32 @puts(ptr)

define void @rust_eh_personality() {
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
