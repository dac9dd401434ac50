; `llvm.lifetime` is kept only where it can save much stack.
; RUN: irtool %s | FileCheck %s -implicit-check-not=lifetime_

declare void @use(ptr)
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)
declare void @llvm.lifetime.start.p0i8(i64, ptr)

; CHECK-LABEL: func @large
; CHECK: lifetime_start %buffer
; CHECK: lifetime_start %escapes
; CHECK: lifetime_end %buffer
define void @large() {
  %buffer = alloca [256 x i8]
  %escapes = alloca i32
  %variable = alloca i32
  call void @llvm.lifetime.start.p0(ptr %variable)
  call void @llvm.lifetime.start.p0(ptr nonnull %buffer)
  call void @llvm.lifetime.start.p0i8(i64 4, ptr %escapes)
  store i32 0, ptr %variable
  call void @use(ptr %buffer)
  call void @use(ptr %escapes)
  call void @llvm.lifetime.end.p0(ptr %buffer)
  ret void
}

; CHECK-LABEL: func @small
define void @small() {
  %buffer = alloca [64 x i8]
  call void @llvm.lifetime.start.p0(ptr %buffer)
  call void @use(ptr %buffer)
  call void @llvm.lifetime.end.p0(ptr %buffer)
  ret void
}

; CHECK-LABEL: func @through_a_pointer
define void @through_a_pointer(i1 %c) {
  %a = alloca [256 x i8]
  %b = alloca [256 x i8]
  call void @llvm.lifetime.start.p0(ptr %a)
  call void @use(ptr %a)
  call void @llvm.lifetime.end.p0(ptr %a)
  %either = select i1 %c, ptr %a, ptr %b
  call void @llvm.lifetime.start.p0i8(i64 256, ptr %either)
  call void @use(ptr %either)
  ret void
}
