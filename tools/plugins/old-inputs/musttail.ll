; Guaranteed tail calls. Release 0.1 imported them as plain calls.
; RUN: irtool %s -passes=builtin-passes::superinst,builtin-passes::globaldce | FileCheck %s
; CHECK: br_icmp eq
; CHECK: tail_call i64 @odd
; CHECK: tail_call i64 %callee

@format = private constant [5 x i8] c"%ld\0A\00"
@next = global ptr @even
declare i32 @printf(ptr, ...)

define internal i64 @even(i64 %n, i64 %sum) {
  %is_done = icmp eq i64 %n, 0
  br i1 %is_done, label %done, label %more
more:
  %less = sub i64 %n, 1
  %result = musttail call i64 @odd(i64 %less, i64 %sum)
  ret i64 %result
done:
  ret i64 %sum
}

define internal i64 @odd(i64 %n, i64 %sum) {
  %less = sub i64 %n, 1
  %more = add i64 %sum, %n
  %callee = load ptr, ptr @next
  %result = musttail call i64 %callee(i64 %less, i64 %more)
  ret i64 %result
}

define i32 @main() {
  %sum = call i64 @even(i64 100, i64 0)
  call i32 (ptr, ...) @printf(ptr @format, i64 %sum)
  ret i32 0
}
