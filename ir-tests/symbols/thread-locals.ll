; Each thread has its own copy of a thread-local global, which outlasts the thread's destructors.
; RUN: irtool %s -jit | FileCheck %s -match-full-lines
; RUN: irtool %s -O2 -emit=json | irtool -engine=native | FileCheck %s -match-full-lines
; RUN: irtool %s -O2 -emit=llvm | irtool -passes='exec<cat>' | irtool -jit | FileCheck %s -match-full-lines

@format = private constant [5 x i8] c"%ld\0A\00"
declare i32 @printf(ptr, ...)
declare i32 @atexit(ptr)
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_join(i64, ptr)
declare i32 @pthread_key_create(ptr, ptr)
declare i32 @pthread_setspecific(i32, ptr)
declare extern_weak i32 @__cxa_thread_atexit_impl(ptr, ptr, ptr)
@__dso_handle = external hidden global i8

@counter = thread_local global i64 7
@other_name = thread_local alias i64, ptr @counter
@zeros = internal thread_local(localexec) global [4 x i64] zeroinitializer, align 256
@pointer = hidden thread_local(initialexec) unnamed_addr constant ptr @shared
@shared = global i64 100
@key = internal global i32 0

define internal void @show(i64 %x) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i64 %x)
  ret void
}

define internal void @destroy(ptr %step) {
  %old = load i64, ptr @counter
  %more = ptrtoint ptr %step to i64
  %new = add i64 %old, %more
  store i64 %new, ptr @other_name
  call void @show(i64 %new)
  ret void
}

define internal void @last() {
  call void @destroy(ptr inttoptr (i64 1000 to ptr))
  ret void
}

define internal ptr @work(ptr %unused) {
  %own = call ptr @llvm.threadlocal.address.p0(ptr @counter)
  %first = load i64, ptr %own
  call void @show(i64 %first)
  %zero = load i64, ptr getelementptr (i64, ptr @zeros, i64 3)
  %misaligned = and i64 ptrtoint (ptr @zeros to i64), 255
  %nothing = or i64 %zero, %misaligned
  call void @show(i64 %nothing)
  %target = load ptr, ptr @pointer
  %value = load i64, ptr %target
  store i64 %value, ptr getelementptr (i64, ptr @zeros, i64 3)
  store i64 %value, ptr %own
  call i32 @__cxa_thread_atexit_impl(ptr @destroy, ptr inttoptr (i64 1 to ptr), ptr @__dso_handle)
  call i32 @__cxa_thread_atexit_impl(ptr @destroy, ptr inttoptr (i64 10 to ptr), ptr @__dso_handle)
  %key = load i32, ptr @key
  call i32 @pthread_setspecific(i32 %key, ptr inttoptr (i64 500 to ptr))
  ret ptr null
}

define i32 @main() {
  %thread = alloca i64
  call i32 @pthread_key_create(ptr @key, ptr @destroy)
  ; CHECK: 7
  ; CHECK-NEXT: 0
  call ptr @work(ptr null)
  call i32 @atexit(ptr @last)
  store i64 200, ptr @shared
  ; CHECK-NEXT: 7
  ; CHECK-NEXT: 0
  ; CHECK-NEXT: 210
  ; CHECK-NEXT: 211
  ; CHECK-NEXT: 711
  call i32 @pthread_create(ptr %thread, ptr null, ptr @work, ptr null)
  %id = load i64, ptr %thread
  call i32 @pthread_join(i64 %id, ptr null)
  ; The first thread's destructors come before the exit handlers.
  ; CHECK-NEXT: 110
  ; CHECK-NEXT: 111
  ; CHECK-NEXT: 1111
  ret i32 0
}

declare ptr @llvm.threadlocal.address.p0(ptr)
