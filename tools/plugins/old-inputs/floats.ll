; Rounding, `fma`, minimum and maximum. Release 0.1 had no instructions for them.
; RUN: irtool %s -passes=builtin-passes::inline,builtin-passes::globaldce | FileCheck %s -implicit-check-not=@round_all
; CHECK: func @main

@format = private constant [13 x i8] c"%g %g %g %g\0A\00"
@input = global double -2.5
declare i32 @printf(ptr, ...)
declare double @llvm.floor.f64(double)
declare double @llvm.ceil.f64(double)
declare double @llvm.trunc.f64(double)
declare double @llvm.rint.f64(double)
declare double @llvm.fma.f64(double, double, double)
declare double @llvm.minnum.f64(double, double)
declare double @llvm.maximum.f64(double, double)

define internal double @round_all(double %x) alwaysinline {
  %down = call double @llvm.floor.f64(double %x)
  %up = call double @llvm.ceil.f64(double %x)
  %whole = call double @llvm.trunc.f64(double %x)
  %sum = call double @llvm.fma.f64(double %down, double %up, double %whole)
  ret double %sum
}

define i32 @main() {
  %x = load double, ptr @input
  %sum = call double @round_all(double %x)
  %near = call double @llvm.rint.f64(double %x)
  %least = call double @llvm.minnum.f64(double %x, double %near)
  %most = call double @llvm.maximum.f64(double %x, double %near)
  call i32 (ptr, ...) @printf(ptr @format, double %sum, double %near, double %least, double %most)
  ret i32 0
}
