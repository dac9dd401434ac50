; What C's arguments become for AArch64. Its functions agree with each other on any host.
; RUN: irtool %s | FileCheck %s -match-full-lines
; RUN: irtool %s -passes=globaldce -entry=all_on_stack -engine=interp | FileCheck %s -check-prefix=STACK
; RUN: irtool %s -passes=globaldce -emit=llvm | irtool -O2 -entry=all_on_stack -engine=native | FileCheck %s -check-prefix=STACK
; RUN: irtool %s -passes=globaldce -entry=walk_list -engine=interp | FileCheck %s -check-prefix=LIST
target triple = "aarch64-unknown-linux-gnu"

; CHECK: extern @even_pair(i32, i64, i64, i64) abi_aarch64
declare void @even_pair(i32, i128)
; CHECK-NEXT: extern @any_pair(i32, i64, i64) abi_aarch64
declare void @any_pair(i32, [2 x i64])
; The last register stays unused.
; CHECK-NEXT: extern @no_room(i64, i64, i64, i64, i64, i64, i64, i64, ptr, ptr, i32) abi_aarch64
declare void @no_room([7 x i64], [2 x ptr], i32)
; CHECK-NEXT: extern @aligned(f64, f64, f64, f64, f64, f64, f64, f64, f32, f64, f64, f64) abi_aarch64
declare void @aligned([4 x double], [4 x double], float, [2 x double] alignstack(16))
; CHECK-NEXT: extern @four() -> (f32, f32, f32, f32) abi_aarch64
declare { [2 x float], [2 x float] } @four()
; CHECK-NEXT: extern @short_vectors(f64, f64, f64) -> f64 abi_aarch64
declare <1 x i64> @short_vectors([2 x <8 x i8>], <1 x i64>)
; CHECK-NEXT: extern @vectors(i32x4, i32x4, i64x2) -> (f32x4, f32x4, f32x4) abi_aarch64
declare [3 x <4 x float>] @vectors([2 x <4 x i32>], <2 x ptr>)
; CHECK-NEXT: extern @no_vector_room(f64, f64, f64, f64, f64, f64, f64, f64, i8x16, i8x16) abi_aarch64
declare void @no_vector_room([4 x double], [3 x double], [2 x <16 x i8>])
; CHECK-NEXT: extern @unextended(i16) abi_aarch64
declare void @unextended(i16)
; CHECK-NEXT: extern @bool(i1 zeroext) -> i1 zeroext
declare i1 @bool(i1)
; CHECK-NEXT: extern @copied(ptr) abi_aarch64
declare void @copied(ptr dead_on_return)
; CHECK-NEXT: extern @variadic(i32, ...) abi_aarch64
declare void @variadic(i32, ...)
; CHECK-NEXT: extern @plain(i32, ...)
declare void @plain(i32, ...)

define internal void @call_variadics() {
  call void (i32, ...) @variadic(i32 1, i128 2)
  call void (i32, ...) @plain(i32 1, double 2.0)
  call void @llvm.aarch64.hint(i32 1)
  ret void
}

; Two registers are left for three floats, which take two slots instead.
; CHECK: func @crowded({{(%[^:]+: f64, ){10}%last: f32}}) -> (f32, f32, f32) abi_aarch64 {
define [3 x float] @crowded([4 x double], [2 x double], [3 x float] alignstack(8) %three, float %last) {
  %middle = extractvalue [3 x float] %three, 1
  %sum = fadd float %middle, %last
  %all = insertvalue [3 x float] %three, float %sum, 1
  ret [3 x float] %all
}

; STACK: 40.0
define float @all_on_stack() {
  %all = call [3 x float] @crowded([4 x double] zeroinitializer, [2 x double] zeroinitializer,
      [3 x float] alignstack(8) [float 1.0, float 2.0, float 4.0], float 8.0)
  %middle = extractvalue [3 x float] %all, 1
  %third = extractvalue [3 x float] %all, 2
  %product = fmul float %middle, %third
  ret float %product
}

; A `va_list` with one register of each class left, and then the stack.
@slots = global { i64, double, i64, i64, double } { i64 1, double 20.0, i64 0, i64 300, double 4000.0 }
@list = global { ptr, ptr, ptr, i32, i32 } { ptr getelementptr (i8, ptr @slots, i64 24),
    ptr getelementptr (i8, ptr @slots, i64 8), ptr getelementptr (i8, ptr @slots, i64 24), i32 -8, i32 -16 }

; LIST: 4321.0
define double @walk_list() {
  %copy = alloca [32 x i8], align 8
  call void @llvm.va_copy.p0(ptr %copy, ptr @list)
  %a = va_arg ptr %copy, i32
  %b = va_arg ptr %copy, i32
  %x = va_arg ptr %copy, double
  %y = va_arg ptr %copy, double
  %ints = add i32 %a, %b
  %floats = fadd double %x, %y
  %converted = sitofp i32 %ints to double
  %sum = fadd double %converted, %floats
  ret double %sum
}
