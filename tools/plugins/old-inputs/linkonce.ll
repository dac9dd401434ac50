; The inline functions and variables of C++. Release 0.1 imported them as plainly weak.
; RUN: irtool %s -passes=builtin-passes::dce,builtin-passes::globaldce | FileCheck %s
; CHECK: weak func @twice({{.*}} linkonce() odr()
; CHECK: weak func @get({{.*}} odr()

$twice = comdat any
$count = comdat any
@format = private constant [4 x i8] c"%d\0A\00"
@count = linkonce_odr global i32 21, comdat
declare i32 @printf(ptr, ...) nounwind

define linkonce_odr i32 @twice(i32 %x) nounwind comdat {
  %sum = add i32 %x, %x
  ret i32 %sum
}

define weak_odr i32 @get() nounwind {
  %count = load i32, ptr @count
  ret i32 %count
}

define linkonce void @unused() {
  ret void
}

define i32 @main() {
  %count = call i32 @get()
  %x = call i32 @twice(i32 %count)
  call i32 (ptr, ...) @printf(ptr @format, i32 %x) nounwind
  ret i32 0
}
