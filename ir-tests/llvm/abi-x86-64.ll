; What C's arguments become for x86-64.
; RUN: irtool %s | FileCheck %s -match-full-lines
target triple = "x86_64-pc-linux-gnu"

; Five registers are taken, so the `i128` is on the stack, and the sixth is left unused.
; CHECK: extern @crowded(i64, i64, i64, i64, i64, i64, i64, i64) abi_x86_64
declare void @crowded(i64, i64, i64, i64, i64, i128)
; CHECK-NEXT: extern @three_floats(ptr sret) abi_x86_64 abi_aarch64 abi_apple
declare { float, float, float } @three_floats()
; CHECK-NEXT: extern @two_floats(f64) -> f64 abi_x86_64
declare <2 x float> @two_floats(<2 x float>)
; CHECK-NEXT: extern @vectors(f32x4, i64x2) -> i16x8 abi_x86_64
declare <8 x i16> @vectors(<3 x float>, <2 x ptr>)
; CHECK-NEXT: extern @large(ptr byval(24, 8)) abi_x86_64
declare void @large(ptr byval([3 x i64]))
; The two halves of a struct, which clang does not call `noundef`.
; CHECK-NEXT: extern @mixed(i64, f64) abi_x86_64
declare void @mixed(i64, double)
; CHECK-NEXT: extern @fstat64(i32, ptr) -> i32 abi_x86_64
declare i32 @fstat64(i32, ptr)

; These are the same everywhere.
; CHECK-NEXT: extern @ldiv(i64, i64) -> (i64, i64)
declare { i64, i64 } @ldiv(i64, i64)
; CHECK-NEXT: extern @open(ptr, i32, ...) -> i32
declare i32 @open(ptr, i32, ...)
; CHECK: func @scalars(%n: i64, %x: f64, %c: i8 signext) {
define void @scalars(i64 noundef %n, double noundef %x, i8 noundef signext %c) {
  ret void
}
