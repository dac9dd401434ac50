; Two files become one program, in either order.
; RUN: irtool %s %S/inputs/library.ll -run -engine=interp | FileCheck %s -match-full-lines
; RUN: irtool %S/inputs/library.ll %s -run -engine=native | FileCheck %s -match-full-lines
; RUN: irtool %s %S/inputs/library.ll -emit=llvm | irtool -O2 -run | FileCheck %s -match-full-lines
; RUN: not irtool %s %s 2>&1 | FileCheck %s -check-prefix=TWICE

@text = private constant [19 x i8] c"%d %d %d %d %d %d\0A\00"
@shared = common global i32 0
@ready = external global i32

declare i32 @printf(ptr, ...)
; Its definition has a parameter.
declare i32 @unprototyped(...)
declare i32 @alias_of_own()
declare i32 @call_hook()

define internal i32 @own() { ret i32 1 }
define weak i32 @fallback() { ret i32 -1 }
; TWICE: link.ll:[[@LINE+2]]:12: error: `@hook` is defined twice
; TWICE: help: the first definition is at {{.*}}link.ll:[[@LINE+1]]:12
define i32 @hook() { ret i32 5 }

; CHECK: 1 2 3 4 5 6
define i32 @main() {
  %1 = call i32 @own()
  %2 = call i32 @alias_of_own()
  %3 = call i32 @fallback()
  %4 = call i32 (...) @unprototyped(i32 3)
  %5 = call i32 @call_hook()
  %6 = load i32, ptr @ready
  call i32 (ptr, ...) @printf(ptr @text, i32 %1, i32 %2, i32 %3, i32 %4, i32 %5, i32 %6)
  ret i32 0
}
