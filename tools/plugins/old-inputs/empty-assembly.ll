; Inline assembly without text, which is all that release 0.1 imported.
; RUN: irtool %s -passes=builtin-passes::inline,builtin-passes::globaldce | FileCheck %s -implicit-check-not=@hide
; CHECK: func @main
; CHECK: barrier

@format = private constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)

define internal i32 @hide(i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  call void asm sideeffect "", "r,~{memory}"(ptr %slot)
  %stored = load i32, ptr %slot
  %hidden = call i32 asm "", "=r,0"(i32 %stored)
  call void asm sideeffect "", "~{memory}"()
  ret i32 %hidden
}

define i32 @main() {
  %x = call i32 @hide(i32 42)
  call i32 (ptr, ...) @printf(ptr @format, i32 %x)
  ret i32 0
}
