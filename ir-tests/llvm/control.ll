; Computed jumps, phis, and values that are used above their definition.
; RUN: irtool %s -run -engine=interp | FileCheck %s -match-full-lines
; RUN: irtool %s -run -engine=native | FileCheck %s -match-full-lines
; RUN: irtool %s -O2 -emit=llvm | irtool -run | FileCheck %s -match-full-lines

@format = private constant [5 x i8] c"%ld\0A\00"
declare i32 @printf(ptr, ...)

define internal void @show(i64 %x) {
  call i32 (ptr, ...) @printf(ptr @format, i64 %x)
  ret void
}

@labels = constant [2 x ptr] [ptr blockaddress(@dispatch, %one), ptr blockaddress(@dispatch, %two)]
@cell = global i32 6

define internal i64 @dispatch(i64 %index) {
entry:
  %slot = getelementptr ptr, ptr @labels, i64 %index
  %target = load ptr, ptr %slot
  indirectbr ptr %target, [label %two, label %never, label %one, label %two]
one:
  ret i64 1
two:
  %both = phi i64 [ 2, %entry ], [ 2, %entry ]
  ret i64 %both
never:
  %unused = phi i64 [ 3, %entry ]
  ret i64 %unused
}

define i32 @main() {
entry:
  br label %above
below:
  ; `%same` is only another name for `%late`, which is defined further down.
  %same = freeze i64 %late
  ; CHECK: 2
  call void @show(i64 %same)
  ; `nand` needs a loop, which splits this block under the phi that names it.
  %old = atomicrmw nand ptr @cell, i32 3 seq_cst
  br label %last
above:
  %late = call i64 @dispatch(i64 1)
  br label %below
last:
  %from = phi i32 [ %old, %below ]
  %address = phi ptr [ getelementptr (i8, ptr @cell, i64 1), %below ]
  ; CHECK-NEXT: 6
  %from.wide = sext i32 %from to i64
  call void @show(i64 %from.wide)
  ; CHECK-NEXT: -1
  %byte = load i8, ptr %address
  %byte.wide = sext i8 %byte to i64
  call void @show(i64 %byte.wide)
  ; CHECK-NEXT: 1
  %one = call i64 @dispatch(i64 0)
  call void @show(i64 %one)
  ret i32 0
}
