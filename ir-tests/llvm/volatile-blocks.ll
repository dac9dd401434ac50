; A volatile copy or fill stays, though nothing reads what it writes.
; RUN: irtool %s -O2 | FileCheck %s

; CHECK-LABEL: func @copy
; CHECK: memcpy {{.*}}, 64
define void @copy(ptr %device) {
  %unused = alloca [64 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %unused, ptr %device, i64 64, i1 true)
  ret void
}

; CHECK-LABEL: func @wipe
; CHECK: memset {{.*}}, 0, 32
; CHECK: memset {{.*}}, 0, 32
define void @wipe() {
  %secret = alloca [32 x i8]
  call void @llvm.memset.p0.i64(ptr %secret, i8 0, i64 32, i1 true)
  call void @llvm.memset.p0.i64(ptr %secret, i8 0, i64 32, i1 true)
  ret void
}

; CHECK-LABEL: func @pattern
; CHECK: store volatile i32 7
define void @pattern(ptr %device) {
  call void @llvm.experimental.memset.pattern.p0.i32.i64(ptr %device, i32 7, i64 100, i1 true)
  ret void
}
