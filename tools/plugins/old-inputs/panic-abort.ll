; Rust without `std` and with `panic=abort`, where `core` still has landing pads that nothing reaches.
; RUN: irtool %s -passes=builtin-passes::inline,builtin-passes::globaldce | FileCheck %s -implicit-check-not=@guarded
; CHECK: func @main

@format = private constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...) nounwind
declare void @abort() noreturn nounwind
declare i32 @rust_eh_personality(i32, i32, i64, ptr, ptr) nounwind

define internal i32 @checked(i32 %x) {
  %is_negative = icmp slt i32 %x, 0
  br i1 %is_negative, label %panic, label %done
panic:
  call void @abort()
  unreachable
done:
  ret i32 %x
}

define internal i32 @guarded(i32 %x) personality ptr @rust_eh_personality {
  %result = invoke i32 @checked(i32 %x) to label %done unwind label %cleanup
cleanup:
  %exception = landingpad { ptr, i32 } cleanup
  call i32 (ptr, ...) @printf(ptr @format, i32 -1)
  resume { ptr, i32 } %exception
done:
  ret i32 %result
}

define i32 @main() nounwind {
  %x = call i32 @guarded(i32 7) nounwind
  call i32 (ptr, ...) @printf(ptr @format, i32 %x)
  ret i32 0
}
