; The floating-point intrinsics. A library function keeps its name even if the module has used it.
; RUN: irtool %s -run -engine=interp | FileCheck %s -match-full-lines
; RUN: irtool %s -run -engine=native | FileCheck %s -match-full-lines
; RUN: irtool %s -O2 -emit=llvm | irtool -run | FileCheck %s -match-full-lines

@format = private constant [5 x i8] c"%ld\0A\00"
declare i32 @printf(ptr, ...)

define internal void @show(i64 %x) {
  call i32 (ptr, ...) @printf(ptr @format, i64 %x)
  ret void
}

define internal i64 @floor() {
  ret i64 99
}

define internal void @show_tenths(double %x) {
  %tenths = fmul double %x, 10.0
  %whole = call i64 @llvm.lround.i64.f64(double %tenths)
  call void @show(i64 %whole)
  ret void
}

define i32 @main() {
  ; CHECK: -30
  %floor = call double @llvm.floor.f64(double -2.5)
  call void @show_tenths(double %floor)
  ; CHECK-NEXT: 99
  %ours = call i64 @floor()
  call void @show(i64 %ours)
  ; CHECK-NEXT: -15
  %remainder = frem fast float 7.5, 2.0
  %signed = call float @llvm.copysign.f32(float %remainder, float -0.0)
  %double = fpext float %signed to double
  call void @show_tenths(double %double)
  ; CHECK-NEXT: 20
  %number = call double @llvm.maxnum.f64(double 0x7FF8000000000000, double 2.0)
  call void @show_tenths(double %number)
  ; CHECK-NEXT: -9223372036854775808
  %zero = call double @llvm.minimum.f64(double 0.0, double -0.0)
  %bits = bitcast double %zero to i64
  call void @show(i64 %bits)
  ; CHECK-NEXT: 4
  %parts = call { double, i32 } @llvm.frexp.f64.i32(double 12.0)
  %exponent = extractvalue { double, i32 } %parts, 1
  %exponent.wide = sext i32 %exponent to i64
  call void @show(i64 %exponent.wide)
  ; CHECK-NEXT: 1
  %is_subnormal = call i1 @llvm.is.fpclass.f64(double 4.0e-320, i32 128)
  %flag = zext i1 %is_subnormal to i64
  call void @show(i64 %flag)
  ; A `float` NaN keeps its payload.
  ; CHECK-NEXT: 2139095041
  %nan = bitcast float 0x7FF0000020000000 to i32
  %nan.wide = zext i32 %nan to i64
  call void @show(i64 %nan.wide)
  ret i32 0
}
