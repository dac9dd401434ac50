; An alias is the same memory as its target, and has the same address.
; RUN: irtool %s -run -engine=interp | FileCheck %s -match-full-lines
; RUN: irtool %s -O2 -run -engine=vm | FileCheck %s -match-full-lines
; RUN: irtool %s -O2 -emit=json | irtool -run -engine=native | FileCheck %s -match-full-lines
; RUN: irtool %s -O2 -emit=llvm | irtool -O2 | irtool -run | FileCheck %s -match-full-lines

@format = private constant [5 x i8] c"%ld\0A\00"
declare i32 @printf(ptr, ...)

define internal void @show(i64 %x) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i64 %x)
  ret void
}

@pair = internal global [2 x i64] [i64 1, i64 2]
@second = alias i64, getelementptr (i64, ptr @pair, i64 1)
@first = weak alias i64, ptr @pair
@table = internal constant [1 x ptr] [ptr @first]
@fallback = weak global i64 3
@of_fallback = alias i64, ptr @fallback
@private = internal alias i64, ptr @fallback
; Only its alias keeps it.
@unnamed = internal global i64 4
@only_name = alias i64, ptr @unnamed

define internal i64 @variadic(i64 %x, ...) { ret i64 %x }
@handler = weak alias i64 (i64, ...), ptr @variadic
define internal double @seven(double %x) { ret double 7.0 }
@sqrt = weak alias double (double), ptr @seven

define internal void @write_both(ptr %one, ptr %other) alwaysinline {
  store i64 10, ptr %one
  store i64 20, ptr %other
  %found = load i64, ptr %one
  call void @show(i64 %found)
  ret void
}

define i32 @main() {
  ; CHECK: 20
  call void @write_both(ptr getelementptr (i64, ptr @pair, i64 1), ptr @second)
  ; CHECK-NEXT: 20
  call void @write_both(ptr @pair, ptr @first)
  ; CHECK-NEXT: 20
  %listed = load ptr, ptr @table
  call void @write_both(ptr %listed, ptr @pair)
  ; CHECK-NEXT: 20
  call void @write_both(ptr @fallback, ptr @of_fallback)
  ; CHECK-NEXT: 20
  call void @write_both(ptr @private, ptr @fallback)
  ; CHECK-NEXT: 10
  call void @write_both(ptr @first, ptr @second)
  ; CHECK-NEXT: 5
  %five = call i64 (i64, ...) @handler(i64 5, double 1.0)
  call void @show(i64 %five)
  ; CHECK-NEXT: 1
  %same = icmp eq ptr @handler, @variadic
  %flag = zext i1 %same to i64
  call void @show(i64 %flag)
  ; CHECK-NEXT: 7
  %root = call double @sqrt(double 4.0)
  %whole = fptosi double %root to i64
  call void @show(i64 %whole)
  ret i32 0
}
