; What the linker decides for the facts of two modules.
; RUN: irtool %s %S/inputs/other.ll -run -engine=interp | FileCheck %s -match-full-lines
; RUN: irtool %s %S/inputs/other.ll -O2 -run | FileCheck %s -match-full-lines
; RUN: irtool %s %S/inputs/other.ll | FileCheck %s -check-prefix=TEXT

@format = private constant [5 x i8] c"%ld\0A\00"
declare i32 @printf(ptr, ...)

define internal void @show(i64 %x) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i64 %x)
  ret void
}

; TEXT: weak global @tentative align 64 common() visibility("hidden") = zero 16
@tentative = common global [2 x i64] zeroinitializer, align 8
@overridden = weak global i64 7
@data = weak global i64 1
@of_data = alias i64, ptr @data
@their_data = external global i64
@their_alias = external global i64

$shared = comdat any
@their_member = external global i64
@member = global i64 10, section "members"
@shared = linkonce_odr global i64 20, section "members", comdat
@__start_members = external global i64
@__stop_members = external global i64

define internal i64 @own() { ret i64 1 }
@handler = weak alias i64 (), ptr @own
define weak i64 @function() { ret i64 1 }
@of_function = alias i64 (), ptr @function
define available_externally i64 @inline() alwaysinline { ret i64 1 }
declare i64 @is_inline(ptr)

define internal void @at_200() { call void @show(i64 200) ret void }
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 200, ptr @at_200, ptr null }]
@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 200, ptr @at_200, ptr null }]
@show_number = alias void (i64), ptr @show

; CHECK: 101
; CHECK-NEXT: 200
; CHECK-NEXT: 300
define i32 @main() {
  ; CHECK-NEXT: 0
  %v1 = load i64, ptr @overridden
  call void @show(i64 %v1)
  ; CHECK-NEXT: 2
  %v2 = load i64, ptr @data
  call void @show(i64 %v2)
  ; CHECK-NEXT: 1
  %v3 = load i64, ptr @of_data
  call void @show(i64 %v3)
  store i64 5, ptr @their_data
  call void @show_alias()
  ; CHECK-NEXT: 5
  ; CHECK-NEXT: 2
  %v4 = call i64 @handler()
  call void @show(i64 %v4)
  ; CHECK-NEXT: 2
  %v5 = call i64 @function()
  call void @show(i64 %v5)
  ; CHECK-NEXT: 1
  %v6 = call i64 @of_function()
  call void @show(i64 %v6)
  ; CHECK-NEXT: 1
  %v7 = call i64 @is_inline(ptr @inline)
  call void @show(i64 %v7)
  ; CHECK-NEXT: 10
  %v8 = load i64, ptr @__start_members
  call void @show(i64 %v8)
  ; CHECK-NEXT: 30
  %v9 = load i64, ptr getelementptr (i64, ptr @__stop_members, i64 -1)
  call void @show(i64 %v9)
  %start = ptrtoint ptr @__start_members to i64
  %stop = ptrtoint ptr @__stop_members to i64
  ; CHECK-NEXT: 24
  %v10 = sub i64 %stop, %start
  call void @show(i64 %v10)
  ret i32 0
}
; CHECK-NEXT: 300
; CHECK-NEXT: 200
; CHECK-NEXT: 101

define internal void @show_alias() noinline {
  %found = load i64, ptr @their_alias
  call void @show(i64 %found)
  ret void
}
