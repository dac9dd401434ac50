; LLVM gives an access of `null` its greatest alignment. Zig's standard library has one.
; RUN: irtool %s | FileCheck %s

; CHECK: store volatile i8 0, null
define void @crash() {
  store volatile i8 0, ptr null, align 4294967296
  ret void
}
