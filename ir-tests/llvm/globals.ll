; Initial values, aliases, weak symbols, and the order of constructors and destructors.
; RUN: irtool %s -run -engine=interp | FileCheck %s -match-full-lines
; RUN: irtool %s -run -engine=native | FileCheck %s -match-full-lines
; RUN: irtool %s -O2 -emit=llvm | irtool -run | FileCheck %s -match-full-lines

@format = private constant [5 x i8] c"%ld\0A\00"
declare i32 @printf(ptr, ...)

define internal void @show(i64 %x) {
  call i32 (ptr, ...) @printf(ptr @format, i64 %x)
  ret void
}

@"two words" = global [2 x i64] [i64 10, i64 20]
@0 = private constant i64 30
@1 = private constant i64 40
@second = alias i64, ptr @middle
@middle = internal alias i64, getelementptr (i64, ptr @"two words", i64 1)
@print = alias void (i64), ptr @show
@number = global i64 add (i64 ptrtoint (ptr @"two words" to i64), i64 8)
@missing = extern_weak global i32
; Only the size of a `long double` is needed here.
@aligned = global { i8, x86_fp80, i64 } { i8 1, x86_fp80 undef, i64 50 }
@table = private unnamed_addr constant [2 x i32] [
  i32 trunc (i64 sub (i64 ptrtoint (ptr @0 to i64), i64 ptrtoint (ptr @table to i64)) to i32),
  i32 trunc (i64 sub (i64 ptrtoint (ptr @1 to i64), i64 ptrtoint (ptr @table to i64)) to i32)]

@llvm.used = appending global [1 x ptr] [ptr @number], section "llvm.metadata"
@llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [
  { i32, ptr, ptr } { i32 300, ptr @three, ptr null }, { i32, ptr, ptr } { i32 101, ptr @one, ptr null }]
@llvm.global_dtors = appending global [2 x { i32, ptr, ptr }] [
  { i32, ptr, ptr } { i32 101, ptr @one, ptr null }, { i32, ptr, ptr } { i32 300, ptr @three, ptr null }]
@early = constant ptr @two, section ".init_array.00200"

define internal void @one() { call void @show(i64 1) ret void }
define internal void @two() { call void @show(i64 2) ret void }
define internal void @three() { call void @show(i64 3) ret void }

; CHECK: 1
; CHECK-NEXT: 2
; CHECK-NEXT: 3
define i32 @main() {
  ; CHECK-NEXT: 20
  %aliased = load i64, ptr @second
  call void @print(i64 %aliased)
  ; CHECK-NEXT: 20
  %address = load ptr, ptr @number
  %found = load i64, ptr %address
  call void @show(i64 %found)
  ; CHECK-NEXT: 0
  call void @show(i64 ptrtoint (ptr @missing to i64))
  ; CHECK-NEXT: 40
  %entry = call ptr @llvm.load.relative.i32(ptr @table, i32 4)
  %forty = load i64, ptr %entry
  call void @show(i64 %forty)
  ; CHECK-NEXT: 50
  %fifty = load i64, ptr getelementptr (i8, ptr @aligned, i64 32)
  call void @show(i64 %fifty)
  ret i32 0
}
; CHECK-NEXT: 3
; CHECK-NEXT: 1
