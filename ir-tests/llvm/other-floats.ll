; `half`, `bfloat` and `fp128` round once and to even, also at the ends of their ranges.
; RUN: irtool %s -run -engine=interp | FileCheck %s -match-full-lines
; RUN: irtool %s -run -engine=vm | FileCheck %s -match-full-lines
; RUN: irtool %s -run -engine=native | FileCheck %s -match-full-lines
; RUN: irtool %s -O2 -emit=llvm | irtool -jit | FileCheck %s -match-full-lines

@format = constant [5 x i8] c"%lx\0A\00"
@table = global { <2 x half>, bfloat, fp128 } { <2 x half> <half 1.5, half 0xH0001>, bfloat 0xR4040, fp128 0xL00000000000000013FFF000000000000 }
declare i32 @printf(ptr, ...)

define void @show(i64 %x) {
  call i32 (ptr, ...) @printf(ptr @format, i64 %x)
  ret void
}

define void @show_half(half %x) {
  %bits = bitcast half %x to i16
  %wide = zext i16 %bits to i64
  call void @show(i64 %wide)
  ret void
}

define void @show_quad(fp128 %x) {
  %halves = bitcast fp128 %x to <2 x i64>
  %high = extractelement <2 x i64> %halves, i32 1
  %low = extractelement <2 x i64> %halves, i32 0
  call void @show(i64 %high)
  call void @show(i64 %low)
  ret void
}

define void @narrow(double %x) {
  %half = fptrunc double %x to half
  call void @show_half(half %half)
  ret void
}

define fp128 @second(i32 %count, ...) {
  %list = alloca [32 x i8], align 16
  call void @llvm.va_start(ptr %list)
  va_arg ptr %list, fp128
  %x = va_arg ptr %list, fp128
  ret fp128 %x
}

define i32 @main() {
  ; A tie, and just above it by less than a `float` could tell.
  ; CHECK: 6800
  ; CHECK-NEXT: 6801
  call void @narrow(double 2049.0)
  call void @narrow(double 2049.000001)
  ; CHECK-NEXT: 7bff
  ; CHECK-NEXT: fc00
  call void @narrow(double 65519.0)
  call void @narrow(double -65520.0)
  ; Half of the least number, and a little more.
  ; CHECK-NEXT: 0
  ; CHECK-NEXT: 1
  call void @narrow(double 0x3E60000000000000)
  call void @narrow(double 0x3E60000000000001)
  ; CHECK-NEXT: 7e00
  call void @narrow(double 0x7FF0000000000001)

  ; CHECK-NEXT: 4080
  ; CHECK-NEXT: 2
  %pair = load <2 x half>, ptr @table
  %product = fmul <2 x half> %pair, splat (half 1.5)
  %first = extractelement <2 x half> %product, i32 0
  %last = extractelement <2 x half> %product, i32 1
  call void @show_half(half %first)
  call void @show_half(half %last)
  ; CHECK-NEXT: be00
  %root = call half @llvm.sqrt.f16(half %first)
  %negative = fneg half %root
  %least = call half @llvm.minnum.f16(half %negative, half 0xH7E00)
  call void @show_half(half %least)

  ; CHECK-NEXT: c080
  %signed = call half @llvm.copysign.f16(half %first, half %least)
  %stored = bitcast half %signed to i16
  %single = call float @llvm.convert.from.fp16.f32(i16 %stored)
  %restored = call i16 @llvm.convert.to.fp16.f32(float %single)
  %same = bitcast i16 %restored to half
  call void @show_half(half %same)

  ; CHECK-NEXT: 3eab
  %at = getelementptr i8, ptr @table, i64 4
  %three = load bfloat, ptr %at
  %third = fdiv bfloat 1.0, %three
  %bits = bitcast bfloat %third to half
  call void @show_half(half %bits)

  ; CHECK-NEXT: 3fff000000000000
  ; CHECK-NEXT: 2
  %field = getelementptr i8, ptr @table, i64 16
  %above = load fp128, ptr %field
  %square = fmul fp128 %above, %above
  %larger = call fp128 @llvm.maximum.f128(fp128 %above, fp128 %square)
  %passed = call fp128 (i32, ...) @second(i32 2, fp128 %above, fp128 %larger)
  call void @show_quad(fp128 %passed)
  ; CHECK-NEXT: 1
  %is_less = fcmp olt fp128 %above, %square
  %flag = zext i1 %is_less to i64
  call void @show(i64 %flag)

  ; 2^200 + 2^147 + 1 is just above a tie of `double`s.
  ; CHECK-NEXT: 4c70000000000001
  ; CHECK-NEXT: 10000000000001
  %one = zext i1 %is_less to i256
  %top = shl i256 u0x20000000000001, 147
  %vast = or i256 %top, %one
  %double = uitofp i256 %vast to double
  %pattern = bitcast double %double to i64
  call void @show(i64 %pattern)
  %back = fptoui double %double to i256
  %upper = lshr i256 %back, 148
  %word = trunc i256 %upper to i64
  call void @show(i64 %word)
  ret i32 0
}
