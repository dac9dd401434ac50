; Atomic access to 128 bits needs no library, and no update is lost between threads.
; RUN: irtool %s -passes=globaldce -engine=interp -entry=each | FileCheck %s -check-prefix=EACH
; RUN: irtool %s -O2 -engine=native -entry=each | FileCheck %s -check-prefix=EACH
; RUN: irtool %s -jit | FileCheck %s -check-prefix=THREADS

@cell = global i128 0, align 16
@format = constant [9 x i8] c"%lx %lx\0A\00"
declare i32 @printf(ptr, ...)
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_join(i64, ptr)

define void @show(i128 %x) {
  %low = trunc i128 %x to i64
  %upper = lshr i128 %x, 64
  %high = trunc i128 %upper to i64
  call i32 (ptr, ...) @printf(ptr @format, i64 %high, i64 %low)
  ret void
}

define void @each() {
  store atomic i128 u0xffffffffffffffff, ptr @cell seq_cst, align 16
  atomicrmw add ptr @cell, i128 2 seq_cst
  ; EACH: 1 1
  %carried = atomicrmw nand ptr @cell, i128 -1 seq_cst
  call void @show(i128 %carried)
  ; EACH-NEXT: fffffffffffffffe fffffffffffffffe
  %inverted = atomicrmw max ptr @cell, i128 5 seq_cst
  call void @show(i128 %inverted)
  ; The low halves alone agree.
  ; EACH-NEXT: 0 0
  %failed = cmpxchg ptr @cell, i128 u0x10000000000000005, i128 7 seq_cst seq_cst
  %is_stored = extractvalue { i128, i1 } %failed, 1
  %flag = zext i1 %is_stored to i128
  call void @show(i128 %flag)
  ; EACH-NEXT: 0 5
  %last = load atomic i128, ptr @cell seq_cst, align 16
  call void @show(i128 %last)
  ret void
}

define ptr @count(ptr %unused) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  atomicrmw add ptr @cell, i128 u0x10000000000000001 monotonic
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 65536
  br i1 %more, label %loop, label %done
done:
  ret ptr null
}

; THREADS: 20000 20000
define internal i32 @main() {
  %slot = alloca i64
  call i32 @pthread_create(ptr %slot, ptr null, ptr @count, ptr null)
  call ptr @count(ptr null)
  %thread = load i64, ptr %slot
  call i32 @pthread_join(i64 %thread, ptr null)
  %total = load i128, ptr @cell
  call void @show(i128 %total)
  ret i32 0
}
