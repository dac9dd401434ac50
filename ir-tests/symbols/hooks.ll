; Constructors and destructors run in the order in which a linker lists them.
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

@old = constant [2 x ptr] [ptr @f6, ptr @f5], section ".ctors"
@plain = constant ptr @f7, section ".init_array"
@old_400 = constant ptr @f4, section ".ctors.65135"
@numbered = constant ptr @f2, section ".init_array.00200"
@earliest = constant ptr @count_arguments, section ".preinit_array"
@old_last = constant [2 x ptr] [ptr @f2, ptr @f3], section ".dtors"
@llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [
  { i32, ptr, ptr } { i32 65535, ptr @f3, ptr null }, { i32, ptr, ptr } { i32 300, ptr @f3, ptr null }]
@llvm.global_dtors = appending global [2 x { i32, ptr, ptr }] [
  { i32, ptr, ptr } { i32 101, ptr @f5, ptr null }, { i32, ptr, ptr } { i32 300, ptr @f4, ptr null }]

define internal void @count_arguments(i32 %count, ptr %arguments, ptr %environment) {
  %wide = zext i32 %count to i64
  call void @show(i64 %wide)
  ret void
}
define internal void @f2() { call void @show(i64 2) ret void }
define internal void @f3() { call void @show(i64 3) ret void }
define internal void @f4() { call void @show(i64 4) ret void }
define internal void @f5() { call void @show(i64 5) ret void }
define internal void @f6() { call void @show(i64 6) ret void }
define internal void @f7() { call void @show(i64 7) ret void }

; CHECK: 1
; CHECK-NEXT: 2
; CHECK-NEXT: 3
; CHECK-NEXT: 4
; CHECK-NEXT: 5
; CHECK-NEXT: 6
; CHECK-NEXT: 7
; CHECK-NEXT: 3
; CHECK-NEXT: 0
; CHECK-NEXT: 2
; CHECK-NEXT: 3
; CHECK-NEXT: 4
; CHECK-NEXT: 5
define i32 @main() {
  call void @show(i64 0)
  ret i32 0
}
