; The members of a section lie together and in order, and a function has its alignment.
; RUN: irtool %s -run -engine=interp | FileCheck %s -match-full-lines
; RUN: irtool %s -O2 -run -engine=vm | FileCheck %s -match-full-lines
; RUN: irtool %s -O2 -emit=json | irtool -run -engine=native | FileCheck %s -match-full-lines
; RUN: irtool %s -O2 -emit=llvm | irtool -O2 | irtool -run | FileCheck %s -match-full-lines
; RUN: irtool %s -emit=llvm | FileCheck %s -check-prefix=LLVM
; LLVM: @__stop_counts.address = internal externally_initialized global ptr @__stop_counts

@format = private constant [5 x i8] c"%ld\0A\00"
declare i32 @printf(ptr, ...)

define internal void @show(i64 %x) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i64 %x)
  ret void
}

@one = internal global i64 1, section "counts"
@between = global [3 x i8] c"abc"
@marker = internal global [0 x i8] zeroinitializer, section "counts", align 1
@zero = internal global i64 0, section "counts"
@three = global i64 3, section "counts"
@llvm.compiler.used = appending global [2 x ptr] [ptr @one, ptr @marker], section "llvm.metadata"
@llvm.used = appending global [1 x ptr] [ptr @zero], section "llvm.metadata"
@__start_counts = external global i64
@__stop_counts = external hidden global i64
@__start_code = external global i8
@__stop_code = external global i8
@__start_nothing = extern_weak global i8

define void @inside() section "code" { ret void }
define void @outside() { ret void }
define void @aligned() section "code" align 4096 { ret void }

define internal void @show_if_in_code(ptr %function) noinline {
  %after = icmp uge ptr %function, @__start_code
  %before = icmp ult ptr %function, @__stop_code
  %both = and i1 %after, %before
  %flag = zext i1 %both to i64
  call void @show(i64 %flag)
  ret void
}

define i32 @main() {
  ; CHECK: 24
  %start = ptrtoint ptr @__start_counts to i64
  %stop = ptrtoint ptr @__stop_counts to i64
  %size = sub i64 %stop, %start
  call void @show(i64 %size)
  ; CHECK-NEXT: 1
  %first = load i64, ptr @__start_counts
  call void @show(i64 %first)
  ; CHECK-NEXT: 8
  store i64 7, ptr @three
  store i64 8, ptr getelementptr (i64, ptr @__stop_counts, i64 -1)
  %last = load i64, ptr @three
  call void @show(i64 %last)
  ; CHECK-NEXT: 0
  call void @show(i64 ptrtoint (ptr @__start_nothing to i64))
  ; CHECK-NEXT: 1
  ; CHECK-NEXT: 0
  ; CHECK-NEXT: 1
  call void @show_if_in_code(ptr @inside)
  call void @show_if_in_code(ptr @outside)
  call void @show_if_in_code(ptr @aligned)
  ; CHECK-NEXT: 0
  %address = ptrtoint ptr @aligned to i64
  %rest = and i64 %address, 4095
  call void @show(i64 %rest)
  ret i32 0
}
